//! The reader of KDL scenes.

mod atom;
mod camera;
mod data;
mod defines;
mod entries;
mod files;
mod lights;
mod materials;
pub(super) mod rewrite;
mod settings;
mod shapes;
mod shelf;
mod syntax;
mod texts;
mod tokens;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::catalog::settings::Setting;
use super::content::Content;
use super::{Code, Herald, Problem, Sources, Span};
use defines::Define;
use files::Files;
use shapes::Block;
use shelf::Shelf;
use syntax::Element;

struct Reader<'a> {
    content: Content,
    files: &'a Files,
    shelf: Shelf<'a>,
    /// The file and the routine that are being read.
    file: usize,
    routine: usize,
    /// What expressions can name here, in the order in which they are bound.
    variables: Vec<&'a str>,
    material_names: BTreeMap<&'a str, u32>,
    defines: BTreeMap<&'a str, Define<'a>>,
    /// For each routine, those that it calls, and where.
    calls: Vec<Vec<(usize, Span)>>,
    formulas: Vec<Arc<Code>>,
    edge_count: usize,
}

/// Reads the main file of `sources`, and adds the files that it names.
pub(super) fn read(sources: &mut Sources, herald: Herald) -> Result<Content, Problem> {
    let mut shelf = Shelf::new(sources, herald);
    let files = Files::load(&mut shelf)?;
    let mut reader = Reader {
        content: Content::default(),
        files: &files,
        shelf,
        file: 0,
        routine: 0,
        variables: vec!["t"],
        material_names: BTreeMap::new(),
        defines: BTreeMap::new(),
        calls: Vec::new(),
        formulas: Vec::new(),
        edge_count: 0,
    };
    // Settings first, so that a file can declare them in any order and anywhere.
    let defines = reader.settings()?;
    for file in 0..files.count() {
        let nodes = files.nodes(file).iter().filter(|node| reader.setting_of(node).is_none());
        let nodes: Vec<_> = nodes.collect();
        reader.routine(file, nodes)?;
    }
    for (file, node) in defines {
        reader.body_of_define(file, node)?;
    }
    reader.refuse_cycles()?;
    let Shelf { warnings, meshes, volumes, .. } = reader.shelf;
    Ok(Content { warnings, meshes, volumes, ..reader.content })
}

impl<'a> Reader<'a> {
    fn routine(
        &mut self,
        file: usize,
        nodes: impl IntoIterator<Item = &'a Element>,
    ) -> Result<(), Problem> {
        (self.file, self.routine) = (file, self.content.routines.len());
        self.calls.push(Vec::new());
        let shapes = nodes.into_iter().map(|node| self.node(node, Block::Shapes));
        let shapes = shapes.collect::<Result<_, _>>()?;
        self.content.routines.push(shapes);
        Ok(())
    }

    /// The setting that a top-level node is, unless the scene has its own meaning for the name.
    fn setting_of(&self, node: &Element) -> Option<Setting> {
        let name = node.name.as_str();
        let setting = Setting::ALL.iter().find(|setting| setting.declaration().name == name);
        setting.copied().filter(|_| !self.defines.contains_key(name))
    }
}
