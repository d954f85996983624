//! The reader of KDL scenes.

mod atom;
mod camera;
mod control;
mod data;
mod defines;
mod designs;
mod entries;
mod files;
mod formulas;
mod lights;
mod materials;
mod points;
pub(super) mod rewrite;
mod settings;
mod shapes;
mod syntax;
mod texts;
mod tokens;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::loader::AssetLoader;
use crate::scene::ast::Ast;
use crate::scene::expression::Names;
use crate::scene::schema::LightKind;
use crate::scene::schema::settings::Setting;
use crate::scene::{Code, Diagnostic, Span};
use defines::Define;
use files::Files;
use shapes::Block;
use syntax::Element;

struct Reader<'a, 'b> {
    ast: Ast,
    files: &'a Files,
    loader: &'a mut AssetLoader<'b>,
    /// The file and the routine that are being read.
    file: usize,
    routine: usize,
    /// What expressions can name here, in the order in which they are bound.
    names: Names<'a>,
    /// How many nodes around this one may leave it out.
    conditions: usize,
    /// How many params the KDL files have. Those of designs follow.
    own_params: usize,
    material_names: BTreeMap<&'a str, u32>,
    defines: BTreeMap<&'a str, Define<'a>>,
    /// For each routine, those that it calls, and where. Calls that may be left out are not listed.
    calls: Vec<Vec<(usize, Span)>>,
    formulas: Vec<Arc<Code>>,
    edge_count: usize,
}

/// Reads the loader's main file, and the files that it includes.
pub(super) fn read(loader: &mut AssetLoader) -> Result<Ast, Diagnostic> {
    let files = Files::load(loader)?;
    let mut reader = Reader {
        ast: Ast::default(),
        files: &files,
        loader,
        file: 0,
        routine: 0,
        names: Names { variables: vec!["t"], functions: Vec::new() },
        conditions: 0,
        own_params: 0,
        material_names: BTreeMap::new(),
        defines: BTreeMap::new(),
        calls: Vec::new(),
        formulas: Vec::new(),
        edge_count: 0,
    };
    // Settings first, so that a file can declare them in any order and anywhere.
    let defines = reader.settings()?;
    for file in 0..files.count() {
        let nodes = files.nodes(file).iter().filter(|node| !reader.is_top_level_only(node));
        let nodes: Vec<_> = nodes.collect();
        reader.routine(file, nodes)?;
    }
    for (file, node) in defines {
        reader.body_of_define(file, node)?;
    }
    reader.refuse_cycles()?;
    Ok(reader.ast)
}

impl<'a> Reader<'a, '_> {
    fn routine(
        &mut self,
        file: usize,
        nodes: impl IntoIterator<Item = &'a Element>,
    ) -> Result<(), Diagnostic> {
        (self.file, self.routine) = (file, self.ast.routines.len());
        self.calls.push(Vec::new());
        let shapes = self.block(nodes, Block::Shapes)?;
        self.ast.routines.push(shapes);
        Ok(())
    }

    fn is_top_level_only(&self, node: &Element) -> bool {
        self.setting_of(node).is_some() || self.light_of(node).is_some()
    }

    /// The light that a top-level node is, unless the scene has its own meaning for the name.
    fn light_of(&self, node: &Element) -> Option<LightKind> {
        let kind = LightKind::ALL.iter().find(|kind| kind.declaration().name == node.name);
        kind.copied().filter(|_| !self.defines.contains_key(node.name.as_str()))
    }

    /// The setting that a top-level node is, unless the scene has its own meaning for the name.
    fn setting_of(&self, node: &Element) -> Option<Setting> {
        let name = node.name.as_str();
        let setting = Setting::ALL.iter().find(|setting| setting.declaration().name == name);
        setting.copied().filter(|_| !self.defines.contains_key(name))
    }
}
