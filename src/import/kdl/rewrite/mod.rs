//! Writes what the viewer has changed back into a scene's text, and changes nothing around it.

mod keys;
mod values;

use std::path::Path;

use super::atom::Value;
use super::syntax::{self, Element, Entry};
use crate::error::{ErrorKind, Result};
use crate::math::Vec3;
use crate::scene::edits::{Edits, Track};
use crate::scene::graph::{Lens, Viewpoint};
use crate::scene::source::Source;
use crate::scene::{Scene, Span};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Changes {
    pub params: Vec<(String, f64)>,
    pub viewpoint: Viewpoint,
    pub lens: Lens,
    pub edits: Edits,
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
            let keys = changes.edits.keys.get(&Track::Param(param.name.clone()));
            let has_keys = keys.map_or(param.keys.len(), Vec::len) > 0;
            if let Some(keys) = keys {
                rewriter.keys(&rewriter.node(param.span)?, keys, Vec::new());
            }
            match changes.params.iter().rfind(|(name, _)| *name == param.name) {
                Some((_, value)) if param.value.is_literal() && !has_keys => {
                    rewriter.replace(param.value.span, value)
                }
                Some((name, _)) => rewriter.left.push(name.clone()),
                None => {}
            }
        }
        rewriter.camera(changes)?;
        rewriter.values(&changes.edits)?;
        Ok(rewriter.finish())
    }
}

impl<'a> Rewriter<'a> {
    fn camera(&mut self, Changes { viewpoint, lens, edits, .. }: &Changes) -> Result<()> {
        let numbers = [
            ("fov", viewpoint.fov),
            ("roll", viewpoint.roll),
            ("aperture", lens.aperture),
            ("focus", lens.focus),
            ("exposure", lens.exposure),
            ("bloom", lens.bloom),
            ("shutter", lens.shutter),
        ];
        let projection = lens.projection.map(<&str>::from);
        let properties: Vec<_> = (numbers.into_iter())
            .filter_map(|(name, number)| Some((name, number?.to_string())))
            .chain(projection.map(|name| ("projection", format!("\"{name}\""))))
            .collect();
        let points = [("from", viewpoint.from), ("to", viewpoint.to)];
        let mut points: Vec<_> =
            points.into_iter().filter_map(|(name, at)| Some((name, at?))).collect();
        let edited = edits.keys.get(&Track::Camera);
        if properties.is_empty() && points.is_empty() && edited.is_none() {
            return Ok(());
        }

        let node =
            self.scene.ast.camera.as_ref().map(|camera| self.node(camera.span)).transpose()?;
        let is_keyed = |name: &str| keys::decide(node.as_ref(), edited.map(Vec::as_slice), name);
        let is_decided = |name: &str| {
            let Some(node) = &node else { return is_keyed(name) };
            let entries = property(node, name)
                .into_iter()
                .chain(child(node, name).iter().flat_map(|own| &own.entries))
                .collect::<Vec<_>>();
            is_keyed(name) || name != "projection" && !entries.into_iter().all(is_number)
        };
        let (left, properties): (Vec<_>, Vec<_>) =
            properties.into_iter().partition(|(name, _)| is_decided(name));
        self.left.extend(left.into_iter().map(|(name, _)| name.to_owned()));
        // `from` and `to` are written together or not at all.
        if points.iter().any(|(name, _)| is_decided(name)) {
            self.left.push("the camera's position".to_owned());
            points.clear();
        }
        let Some(node) = &node else {
            let keys = edited.into_iter().flatten().filter_map(keys::spelt);
            self.add_camera(
                &properties,
                points.iter().map(spelt).chain(keys).collect(),
                edited.is_some(),
            );
            return Ok(());
        };
        properties.iter().for_each(|(name, value)| self.set_property(node, name, value));
        let missing = self.place(node, &points);
        match edited {
            Some(keys) => self.keys(node, keys, missing),
            None => self.add_children(node, &missing, false),
        }
        Ok(())
    }

    /// The node whose name has this span.
    fn node(&self, span: Span) -> Result<Element> {
        let sources = &self.scene.sources;
        let mut nodes = syntax::parse(sources.find(span).0).map_err(|it| it.report(sources))?;
        loop {
            let is_around = |node: &Element| node.whole.range().contains(&span.range().start);
            match nodes.into_iter().find(is_around).expect("the text is the same") {
                node if node.span == span => return Ok(node),
                node => nodes = node.block.unwrap_or_default().into(),
            }
        }
    }

    fn add_camera(
        &mut self,
        properties: &[(&str, String)],
        children: Vec<String>,
        has_lines: bool,
    ) {
        let source = self.scene.sources.main();
        let newline = newline(source);
        let gap = if source.text.ends_with(['\n', '\r']) { "" } else { newline };
        let properties: String =
            properties.iter().map(|(name, value)| format!(" {name}={value}")).collect();
        let block = block(&children, has_lines.then_some(newline));
        let line = format!("{gap}{newline}camera{properties}{block}{newline}");
        self.insert(Span::new(source.base, source.text.len()), line);
    }

    /// A property that is missing comes after the node's name and its label.
    fn set_property(&mut self, node: &Element, name: &str, value: &str) {
        match property(node, name) {
            Some(own) => self.replace(own.span, &value),
            None => {
                let after = node.arguments().last().map_or(node.span, |label| label.span);
                self.insert(after, format!(" {name}={value}"))
            }
        }
    }

    /// Sets the triples that the node has, and returns the text of the others.
    fn place(&mut self, node: &Element, points: &[(&str, Vec3)]) -> Vec<String> {
        let mut missing = Vec::new();
        for point @ (name, numbers) in points {
            let Some(own) = child(node, name) else {
                missing.push(spelt(point));
                continue;
            };
            own.entries
                .iter()
                .zip(numbers)
                .for_each(|(entry, number)| self.replace(entry.span, number));
        }
        missing
    }

    /// Puts children first in a node's block. A new block has a line for each if it `has_lines`.
    fn add_children(&mut self, node: &Element, children: &[String], has_lines: bool) {
        if node.block.is_none() {
            let newline = has_lines.then(|| newline(self.scene.sources.find(node.span).0));
            let last = node.entries.last().map_or(node.span, |entry| entry.span);
            return self.insert(last, block(children, newline));
        }
        // A block over several lines gets lines of its own, indented as its first is.
        let (source, brace) = self.scene.sources.find(node.brace);
        let rest = &source.text[brace.end..];
        let gap = &rest[..rest.len() - rest.trim_start().len()];
        let line =
            |child| if gap.contains('\n') { format!("{gap}{child}") } else { format!(" {child};") };
        self.insert(node.brace, children.iter().map(line).collect());
    }

    /// Replaces an entry. Of a property, only the value is replaced.
    fn replace(&mut self, entry: Span, value: &impl ToString) {
        let (source, range) = self.scene.sources.find(entry);
        let (span, value) = (syntax::value_of(source, range), value.to_string());
        // A truth value stays one, since OpenSCAD tells it from a number.
        let old = &source.text[self.scene.sources.find(span).1];
        let text =
            match (old.trim_start_matches('#'), ["0", "1"].iter().position(|own| *own == value)) {
                ("true" | "false", Some(truth)) => {
                    old.replace(char::is_alphabetic, "") + ["false", "true"][truth]
                }
                _ => value,
            };
        self.edits.push((span, text));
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
        self.edits.sort_by_key(|(span, _)| (span.range().start, span.range().end));
        for (span, text) in self.edits.iter().rev() {
            let (source, range) = self.scene.sources.find(*span);
            let file = match files.iter().position(|file| std::ptr::eq(file.before, &*source.text))
            {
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

/// With a `newline`, each child has a line of its own.
fn block(children: &[String], newline: Option<&str>) -> String {
    match newline {
        _ if children.is_empty() => String::new(),
        Some(newline) => {
            let lines: String =
                children.iter().map(|child| format!("    {child}{newline}")).collect();
            format!(" {{{newline}{lines}}}")
        }
        None => format!(" {{ {} }}", children.join("; ")),
    }
}

fn newline(source: &Source) -> &'static str {
    if source.text.contains("\r\n") { "\r\n" } else { "\n" }
}

#[cfg(test)]
mod tests {
    use nalgebra::vector;

    use super::*;
    use crate::scene::Bindings;
    use crate::scene::graph::Projection;

    const MOVED: Viewpoint = Viewpoint {
        roll: None,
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
            bloom: None,
            shutter: None,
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
