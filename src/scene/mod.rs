//! Scenes as plain data, whatever file they came from.
//!
//! A reader in `import` makes a [`Scene`], whose numbers are still expressions. [`Scene::bind`] gives
//! the params and the time their values and unrolls the loops, which yields a [`SceneGraph`].
//!
//! [`SceneGraph`]: graph::SceneGraph

pub(crate) mod assets;
pub(crate) mod ast;
mod bind;
mod code;
pub(crate) mod diagnostic;
pub(crate) mod edits;
pub(crate) mod expression;
pub(crate) mod graph;
pub(crate) mod limits;
pub(crate) mod number;
pub(crate) mod schema;
pub(crate) mod source;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use assets::{Mesh, Points, Volume};
use ast::Ast;
pub(crate) use bind::{
    Bindings, NodePath, ParamSliders, PartChoice, Rebinding, Slider, Subtree, baked_mesh,
    part_name, slider_range,
};
pub(crate) use code::{Code, Language};
pub(crate) use diagnostic::Diagnostic;
pub(crate) use expression::constant;
pub(crate) use number::Rule;
pub(crate) use source::{Sources, Span};

use crate::console::log;

/// A scene as its file describes it, ready to [`render`](crate::render).
#[derive(Debug)]
pub struct Scene {
    pub(crate) sources: Arc<Sources>,
    pub(crate) ast: Ast,
    /// Whether the viewer can write params and the camera into its text.
    pub(crate) is_rewritable: bool,
    digest: [u8; 32],
}

impl Scene {
    pub(crate) fn new(sources: Sources, ast: Ast, is_rewritable: bool) -> Self {
        Self { digest: sources.digest(), sources: Arc::new(sources), ast, is_rewritable }
    }

    /// What was amiss in its meshes, volumes, points and formulas, and has been worked around.
    pub fn warnings(&self) -> &[String] {
        &self.ast.warnings
    }

    pub(crate) fn print_warnings(&self) {
        self.warnings().iter().for_each(|warning| log!("warning: {warning}"));
    }

    /// Whether it has formulas or clouds, which only a device can compile.
    pub(crate) fn needs_device(&self) -> bool {
        use ast::AstKind::{Construct, Formula};
        self.ast
            .nodes
            .iter()
            .any(|node| matches!(node.kind, Formula(_) | Construct(schema::Construct::Cloud)))
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.sources.paths.iter().map(PathBuf::as_path)
    }

    pub(crate) fn meshes(&self) -> impl Iterator<Item = (&Path, &Mesh)> {
        self.ast.meshes.iter().map(|(path, mesh)| (path.as_path(), &**mesh))
    }

    pub(crate) fn volumes(&self) -> impl Iterator<Item = (&Path, &Volume)> {
        self.ast.volumes.iter().map(|(path, volume)| (path.as_path(), &**volume))
    }

    pub(crate) fn points(&self) -> impl Iterator<Item = (&Path, &Points)> {
        self.ast.points.iter().map(|(path, points)| (path.as_path(), &**points))
    }

    /// Whether its file is data or a shader, and so not its text.
    pub(crate) fn is_implied(&self) -> bool {
        self.sources.is_implied()
    }

    pub(crate) fn name(&self) -> &str {
        &self.sources.main().name
    }

    /// A digest that stays the same for as long as none of the scene's files changes.
    pub(crate) fn digest(&self) -> [u8; 32] {
        self.digest
    }

    /// The name of one of a scene graph's materials, if the file gives it one.
    pub(crate) fn material_name(&self, index: u32) -> Option<&str> {
        self.ast.materials.get(index as usize)?.name.as_deref()
    }
}
