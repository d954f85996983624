//! Writes params and the camera back into a scene's text, and changes nothing around them.

use std::path::Path;

use super::atom::Value;
use super::syntax::{self, Element, Entry};
use crate::error::{ErrorKind, Result};
use crate::math::Vec3;
use crate::scene::graph::{Lens, Viewpoint};
use crate::scene::source::Source;
use crate::scene::{Scene, Span};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Changes {
    pub params: Vec<(String, f64)>,
    pub viewpoint: Viewpoint,
    pub lens: Lens,
}

pub(crate) struct Rewritten<'a> {
    /// The scene's own, and each other that changes.
    pub files: Vec<RewrittenFile<'a>>,
    /// What an expression or the camera's keys decide. Those are never overwritten.
    pub left: Vec<String>,
}

pub(crate) struct RewrittenFile<'a> {
    pub path: &'a Path,
    pub before: &'a str,
    pub after: String,
}

struct Rewriter<'a> {
    scene: &'a Scene,
    /// Each span to replace, with its new text. No two overlap.
    edits: Vec<(Span, String)>,
    left: Vec<String>,
}

impl Scene {
    pub(crate) fn rewritten(&self, changes: &Changes) -> Result<Rewritten<'_>> {
        if !self.is_rewritable {
            return Err(ErrorKind::Scene
                .error(format!("{} is JSON, which has no camera or params", self.name())));
        }
        let mut rewriter = Rewriter { scene: self, edits: Vec::new(), left: Vec::new() };
        for param in &self.ast.params {
            match changes.params.iter().rfind(|(name, _)| *name == param.name) {
                Some((_, value)) if param.value.is_literal() => {
                    rewriter.replace(param.value.span, value)
                }
                Some((name, _)) => rewriter.left.push(name.clone()),
                None => {}
            }
        }
        rewriter.camera(changes)?;
        Ok(rewriter.finish())
    }
}

impl<'a> Rewriter<'a> {
    fn camera(&mut self, Changes { viewpoint, lens, .. }: &Changes) -> Result<()> {
        let numbers = [
            ("fov", viewpoint.fov),
            ("aperture", lens.aperture),
            ("focus", lens.focus),
            ("exposure", lens.exposure),
        ];
        let projection = lens.projection.map(<&str>::from);
        let properties: Vec<_> = (numbers.into_iter())
            .filter_map(|(name, number)| Some((name, number?.to_string())))
            .chain(projection.map(|name| ("projection", format!("\"{name}\""))))
            .collect();
        let points = [("from", viewpoint.from), ("to", viewpoint.to)];
        let points: Vec<_> =
            points.into_iter().filter_map(|(name, at)| Some((name, at?))).collect();
        if properties.is_empty() && points.is_empty() {
            return Ok(());
        }

        let sources = &self.scene.sources;
        let Some(camera) = &self.scene.ast.camera else {
            self.add_camera(sources.main(), &properties, &points);
            return Ok(());
        };
        let nodes = syntax::parse(sources.find(camera.span).0)
            .map_err(|diagnostic| diagnostic.report(sources))?;
        let node =
            nodes.iter().find(|node| node.span == camera.span).expect("the text is the same");
        let keys = || node.children().iter().filter(|child| child.name == "key");
        for (name, value) in &properties {
            match property(node, name) {
                own if keys().any(|key| property(key, name).is_some())
                    || (*name != "projection" && own.is_some_and(|own| !is_number(own))) =>
                {
                    self.left.push((*name).to_owned())
                }
                Some(own) => self.replace(own.span, value),
                None => self.insert(node.span, format!(" {name}={value}")),
            }
        }

        // `from` and `to` are written together or not at all.
        let is_decided = |(name, _): &(&str, Vec3)| {
            keys().any(|key| child(key, name).is_some())
                || child(node, name).is_some_and(|own| !own.entries.iter().all(is_number))
        };
        if points.iter().any(is_decided) {
            self.left.push("the camera's position".to_owned());
        } else {
            self.place(node, &points);
        }
        Ok(())
    }

    fn add_camera(
        &mut self,
        source: &Source,
        properties: &[(&str, String)],
        points: &[(&str, Vec3)],
    ) {
        let newline = if source.text.contains("\r\n") { "\r\n" } else { "\n" };
        let gap = if source.text.ends_with(['\n', '\r']) { "" } else { newline };
        let properties: String =
            properties.iter().map(|(name, value)| format!(" {name}={value}")).collect();
        let line = format!("{gap}{newline}camera{properties}{}{newline}", block(points));
        self.insert(Span::new(source.base, source.text.len()), line);
    }

    fn place(&mut self, node: &Element, points: &[(&str, Vec3)]) {
        let mut missing = Vec::new();
        for &(name, point) in points {
            match child(node, name) {
                Some(own) => own
                    .entries
                    .iter()
                    .zip(&point)
                    .for_each(|(entry, number)| self.replace(entry.span, number)),
                None => missing.push((name, point)),
            }
        }
        if node.block.is_none() {
            return self.insert(
                node.entries.last().map_or(node.span, |entry| entry.span),
                block(&missing),
            );
        }
        // A block over several lines gets lines of its own, indented as its first is.
        let (source, brace) = self.scene.sources.find(node.brace);
        let rest = &source.text[brace.end..];
        let gap = &rest[..rest.len() - rest.trim_start().len()];
        let line = |point| match gap.contains('\n') {
            true => format!("{gap}{}", spelt(point)),
            false => format!(" {};", spelt(point)),
        };
        self.insert(node.brace, missing.iter().map(line).collect());
    }

    /// Replaces an entry. Of a property, only the value is replaced.
    fn replace(&mut self, entry: Span, value: &impl ToString) {
        let (source, range) = self.scene.sources.find(entry);
        self.edits.push((syntax::value_of(source, range), value.to_string()));
    }

    fn insert(&mut self, after: Span, text: String) {
        self.edits.push((Span::new(after.range().end, 0), text));
    }

    fn finish(mut self) -> Rewritten<'a> {
        let unchanged = |source: &'a Source| RewrittenFile {
            path: &source.path,
            before: &source.text,
            after: source.text.clone(),
        };
        let mut files = vec![unchanged(self.scene.sources.main())];
        self.edits.sort_by_key(|(span, _)| span.range().start);
        for (span, text) in self.edits.iter().rev() {
            let (source, range) = self.scene.sources.find(*span);
            let file = match files.iter().position(|file| file.path == source.path) {
                Some(index) => &mut files[index],
                None => files.push_mut(unchanged(source)),
            };
            file.after.replace_range(range, text);
        }
        Rewritten { files, left: self.left }
    }
}

fn property<'a>(node: &'a Element, name: &str) -> Option<&'a Entry> {
    node.entries.iter().find(|entry| entry.key.as_deref() == Some(name))
}

fn child<'a>(node: &'a Element, name: &str) -> Option<&'a Element> {
    node.children().iter().find(|child| child.name == name)
}

fn is_number(entry: &Entry) -> bool {
    matches!(entry.value, Value::Number(_))
}

fn spelt((name, point): &(&str, Vec3)) -> String {
    format!("{name} {} {} {}", point.x, point.y, point.z)
}

fn block(points: &[(&str, Vec3)]) -> String {
    let nodes: Vec<_> = points.iter().map(spelt).collect();
    if nodes.is_empty() { String::new() } else { format!(" {{ {} }}", nodes.join("; ")) }
}

#[cfg(test)]
mod tests {
    use nalgebra::vector;

    use super::*;
    use crate::scene::Bindings;
    use crate::scene::graph::Projection;

    const MOVED: Viewpoint = Viewpoint {
        from: Some(vector![1.5, -2.0, 3.0]),
        to: Some(vector![0.0, 1.0, 0.0]),
        fov: Some(30.0),
    };

    fn rewrite(kdl: &str, changes: &Changes) -> (String, Vec<String>) {
        let scene = Scene::from_kdl("", kdl).unwrap();
        let Rewritten { mut files, left } = scene.rewritten(changes).unwrap();
        (files.remove(0).after, left)
    }

    #[test]
    fn only_the_numbers_change() {
        let before = "// größe\r\nparam \"a\"   0.5 /* x */ max=9 // 0.5\r\nparam b value = 1; param c \"2 * a\"\r\nsphere 0.5";
        let params =
            [("a", 0.25), ("b", -7.0), ("c", 1.0)].map(|(name, value)| (name.to_owned(), value));
        let (after, left) =
            rewrite(before, &Changes { params: params.into(), ..Changes::default() });
        assert_eq!(after, before.replace("   0.5", "   0.25").replace("= 1", "= -7"));
        assert_eq!(left, ["c"]);
    }

    #[test]
    fn the_camera_is_written_however_it_is_laid_out() {
        for (before, after) in [
            (
                "camera fov=40 { from 0 0 5; to 0  0 0 } // here",
                "camera fov=30 { from 1.5 -2 3; to 0  1 0 } // here",
            ),
            (
                "camera fov /* a=b */ = /* c=d */ 9",
                "camera fov /* a=b */ = /* c=d */ 30 { from 1.5 -2 3; to 0 1 0 }",
            ),
            ("camera", "camera fov=30 { from 1.5 -2 3; to 0 1 0 }"),
            ("camera fov=9 // wide", "camera fov=30 { from 1.5 -2 3; to 0 1 0 } // wide"),
            (
                "camera /-{ to 9 9 9 } {}",
                "camera fov=30 /-{ to 9 9 9 } { from 1.5 -2 3; to 0 1 0;}",
            ),
            (
                "camera { // side\n  to 1 1 1\n}",
                "camera fov=30 { from 1.5 -2 3; // side\n  to 0 1 0\n}",
            ),
            (
                "camera {\r\n\tto 1 1 1\r\n}",
                "camera fov=30 {\r\n\tfrom 1.5 -2 3\r\n\tto 0 1 0\r\n}",
            ),
            ("// none", "// none\n\ncamera fov=30 { from 1.5 -2 3; to 0 1 0 }\n"),
        ] {
            let changes = Changes { viewpoint: MOVED, ..Changes::default() };
            let (found, left) = rewrite(&format!("sphere 1\n{before}"), &changes);
            assert_eq!((&found, left.len()), (&format!("sphere 1\n{after}"), 0));
            assert_eq!(
                Scene::from_kdl("", &found).unwrap().sliders(&Bindings::default()).viewpoint,
                MOVED
            );
        }
    }

    #[test]
    fn keys_and_expressions_are_left_alone() {
        let lens = Lens {
            projection: Some(Projection::Orthographic),
            exposure: Some(1.0),
            ..Lens::default()
        };
        for camera in
            ["fov=\"9 + t\" { from 0 \"t\" 5 }", "{ from 0 0 5; key 1 fov=9 { to 1 1 1 } }"]
        {
            let changes = Changes { viewpoint: MOVED, lens, ..Changes::default() };
            let (after, left) = rewrite(&format!("sphere 1; camera {camera}"), &changes);
            assert_eq!(
                after,
                format!("sphere 1; camera exposure=1 projection=\"orthographic\" {camera}")
            );
            assert_eq!(left, ["fov", "the camera's position"]);
        }
    }
}
