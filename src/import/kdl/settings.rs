//! The top-level nodes that are not shapes.

use std::collections::BTreeMap;

use super::Reader;
use super::entries::{Entries, given_twice};
use super::syntax::Element;
use crate::scene::ast::Param;
use crate::scene::diagnostic::abridged;
use crate::scene::expression::Names;
use crate::scene::expression::is_name;
use crate::scene::graph::Up;
use crate::scene::schema::LightKind;
use crate::scene::schema::settings::{KEYED_PARAM, PARAM_KEY, Setting};
use crate::scene::{Diagnostic, Span, limits};

const FORMAT_VERSION: f64 = 1.0;

/// A top-level node, and the file that it is in.
pub(super) type Placed<'a> = (usize, &'a Element);

impl<'a> Reader<'a, '_> {
    /// Reads all but the bodies of the defines, which it returns.
    pub(super) fn settings(&mut self) -> Result<Vec<Placed<'a>>, Diagnostic> {
        // A newer version may define in ways that this one cannot read.
        for (_, node) in self.in_force(Setting::Version)? {
            version(Entries::new(node, Setting::Version.declaration(), Names::NONE))?;
        }
        let defines = self.in_force(Setting::Define)?;
        for (index, (_, node)) in defines.iter().enumerate() {
            self.declare(node, self.files.count() + index)?;
        }
        for (_, node) in self.in_force(Setting::Function)? {
            let (name, arguments) = Self::signature(node)?;
            self.names.functions.push((name, arguments.len()));
            limits::PARAMS.check(self.names.functions.len(), node.span)?;
        }
        for &setting in Setting::ALL {
            let nodes = self.in_force(setting)?;
            match setting {
                Setting::Let => self.global_variables(&nodes, &self.in_force(Setting::Param)?)?,
                Setting::Param => self.params(&nodes)?,
                _ => nodes.into_iter().try_for_each(|placed| self.setting(setting, placed))?,
            }
        }
        for &kind in LightKind::ALL {
            let all = self.files.top_level().filter(|(_, node)| self.light_of(node) == Some(kind));
            for (_, node) in of_first_file(all.collect()) {
                self.ast.local_lights.push(self.light(kind, node)?);
                limits::LOCAL_LIGHTS.check(self.ast.local_lights.len(), node.span)?;
            }
        }
        Ok(defines)
    }

    /// The nodes of a setting that count. Where files set the same thing, the earliest file to be
    /// opened has its way, so a scene overrides what it includes.
    fn in_force(&self, setting: Setting) -> Result<Vec<Placed<'a>>, Diagnostic> {
        let all = self.files.top_level().filter(|(_, node)| self.setting_of(node) == Some(setting));
        let nodes: Vec<Placed> = all.collect();
        match setting {
            Setting::Version | Setting::Let => return Ok(nodes),
            Setting::Sun => return Ok(of_first_file(nodes)),
            _ => {}
        }

        let (mut chosen, mut places, mut seen) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
        for (file, node) in nodes {
            let (name, span) = match setting {
                Setting::Param | Setting::Material | Setting::Define => {
                    Entries::new(node, setting.declaration(), Names::NONE).label("a name")?
                }
                Setting::Function => (Self::signature(node)?.0, node.span),
                _ => (node.name.as_str(), node.span),
            };
            if seen.insert((file, name), ()).is_some() {
                return Err(given_twice(name, span));
            }
            let place = *places.entry(name).or_insert(chosen.len());
            match chosen.get_mut(place) {
                None => chosen.push((file, node)),
                Some(earlier) if file < earlier.0 => *earlier = (file, node),
                Some(_) => {}
            }
        }
        Ok(chosen)
    }

    fn setting(
        &mut self,
        setting: Setting,
        placed @ (_, node): Placed<'a>,
    ) -> Result<(), Diagnostic> {
        let span = node.span;
        let mut entries = Entries::new(node, setting.declaration(), &self.names);
        match setting {
            Setting::Version | Setting::Define | Setting::Param | Setting::Let => {}
            Setting::Function => self.ast.functions.push(self.function(node)?),
            Setting::Up => {
                let front = entries.text("front")?;
                self.ast.up = match entries.label("an axis")? {
                    ("y" | "Y", _) if front.is_none() => Up::Y,
                    ("z" | "Z", _) if matches!(front, None | Some(("-y", _))) => Up::Z,
                    ("z" | "Z", _) if matches!(front, Some(("+y" | "y", _))) => Up::TurnedZ,
                    _ if let Some((_, span)) = front => {
                        let hint = "with `up \"z\"`, it is \"-y\" or \"+y\"";
                        return Err(Diagnostic::new("this cannot be the front", span, hint));
                    }
                    (_, span) => return Err(entries.misuse("up is \"y\" or \"z\"".into(), span)),
                };
                entries.finish::<0>()?;
            }
            Setting::Material => self.declare_material(placed)?,
            Setting::Camera => self.ast.camera = Some(self.camera(node)?),
            Setting::Environment => self.ast.environment = Some(self.environment(placed)?),
            Setting::Sun => {
                self.ast.suns.push(self.sun(node)?);
                limits::SUNS.check(self.ast.suns.len(), span)?;
            }
        }
        Ok(())
    }

    /// The scene's own, and then those of its designs that it has none of the name of.
    fn params(&mut self, nodes: &[Placed<'a>]) -> Result<(), Diagnostic> {
        for &(_, node) in nodes {
            let (name, param) = self.param(node)?;
            self.add_param(name, param)?;
        }
        self.params_of_designs()
    }

    /// `name` is what expressions call it.
    pub(super) fn add_param(&mut self, name: &'a str, param: Param) -> Result<(), Diagnostic> {
        self.names.variables.push(name);
        let span = self.ast.params.push_mut(param).span;
        limits::PARAMS.check(self.ast.params.len(), span)
    }

    fn param(&self, node: &'a Element) -> Result<(&'a str, Param), Diagnostic> {
        let has_keys = node.children().iter().any(|child| child.name == PARAM_KEY.name);
        let declaration = if has_keys { &KEYED_PARAM } else { Setting::Param.declaration() };
        let mut entries = Entries::new(node, declaration, &self.names);
        let (name, span) = entries.label("a name")?;
        check_variable_name(name, span)?;
        let keys = entries.children(&[PARAM_KEY.name]);
        limits::KEYS.check(keys.len(), node.span)?;
        let keys = keys.into_iter().map(|key| entries.of_child(key, &PARAM_KEY).finish());
        let keys = keys.collect::<Result<_, _>>()?;
        let [value, range @ ..] = entries.finish::<4>()?;
        Ok((
            name,
            Param { name: name.to_owned(), value, range, keys, has_slider: true, span: node.span },
        ))
    }
}

/// A scene's lights of one kind replace all those of that kind in the files that it includes.
fn of_first_file(mut nodes: Vec<Placed>) -> Vec<Placed> {
    let first_file = nodes.iter().map(|(file, _)| *file).min();
    nodes.retain(|(file, _)| Some(*file) == first_file);
    nodes
}

pub(super) fn check_variable_name(name: &str, span: Span) -> Result<(), Diagnostic> {
    if is_name(name) {
        return Ok(());
    }
    let message = format!("an expression could not use the name `{}`", abridged(name));
    Err(Diagnostic::new(message, span, "use letters, digits and `_`, and start with a letter"))
}

fn version(entries: Entries) -> Result<(), Diagnostic> {
    let [number] = entries.finish()?;
    match number.evaluate(&Default::default())? {
        FORMAT_VERSION => Ok(()),
        other => Err(Diagnostic::new(
            format!("this isolume cannot read scenes of version {other}"),
            number.span,
            format!("it reads version {FORMAT_VERSION}; a newer isolume may read this one"),
        )),
    }
}
