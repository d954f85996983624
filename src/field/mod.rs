//! A model's shapes in the form that a device evaluates.
//!
//! Transforms are folded into the leaves, and subtraction into signs, so that a field is a binary
//! tree of smooth minima and maxima over signed [`Leaf`]s. What cannot be folded, such as a twist,
//! a shell or a repeat, is a scope around a subtree. Written out in postfix order, that tree is a
//! [`Tape`].
//!
//! Without scopes a field changes by at most 1 for each unit of length. With them, each value
//! comes with a limit on its slope. Sphere tracing and pruning both rest on that.

mod bounds;
mod compound;
pub(crate) mod cpu;
mod extent;
mod fold;
mod formulas;
mod glass;
mod glow;
mod instruction;
mod kind;
mod leaf;
mod modifier;
mod outskirts;
mod paint;
mod placement;
#[cfg(test)]
pub(crate) mod random_scene;
mod render_space;
pub(crate) mod sampled;
mod scope;
mod shape;
pub(crate) mod source;
mod tape;
#[cfg(test)]
mod tests;
mod tree;
pub(crate) mod unrolled;
mod vocabulary;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::error::Result;
use crate::math::{Aabb, Vec3};
use crate::scene::model::{self, Model, Sampled};
use crate::scene::{Problem, Span, limits};
pub(crate) use glow::Glow;
pub(crate) use instruction::Instruction;
pub(crate) use leaf::{Leaf, Word};
pub(crate) use paint::Material;
pub(crate) use sampled::BakedHeader;
use scope::Scope;
use shape::LeafKind;
use tape::Needs;
pub(crate) use tape::Tape;
use tree::{Origin, Repeat, Term, Tree};
use vocabulary::Vocabulary;
#[cfg(test)]
pub(crate) use {
    paint::{ColorRamp, ColorStop},
    scope::{GuardBox, RepeatGrid},
};

/// Up to this many shapes, generated code beats a grid.
pub(crate) const FEW_SHAPES: usize = 8;
/// A field is never taken to be shallower, so that a hit stays above the rounding error.
const SHALLOWEST: f64 = 1e-3;

#[derive(Debug)]
pub(crate) struct Field {
    /// Of [render space](render_space), in the world. All positions here are measured from it.
    pub origin: Vec3,
    /// How far from that an endless shape has its own origin. Its rounding error is as large everywhere.
    pub furthest_endless: f64,
    /// The leaves of the `plane_count` planes that rays meet analytically, then those of the body's
    /// `shape_count` shapes and its scopes in postfix order, then the words that they point to.
    pub records: Vec<Word>,
    /// What is to be baked, each with the word that is to say where it is on a device.
    pub sampled: Vec<(Arc<Sampled>, usize)>,
    /// For each of those leaves.
    pub origins: Vec<Origin>,
    pub plane_count: usize,
    pub shape_count: usize,
    pub materials: Vec<Material>,
    /// Everything but those planes.
    pub body: Tape,
    /// Holds the body.
    pub bounds: Aabb,
    /// Of a ball at the centre of `bounds` that holds it too, if that cuts off much of their corners.
    pub radius: Option<f64>,
    /// Where the body's bounded parts shape its surface.
    pub detail: Aabb,
    /// Has the body's surface outside `detail`; empty if there is none.
    pub outskirts: Tape,
    /// What a default camera shows.
    pub subject: Aabb,
    /// A value is at least this share of the distance to the surface, so hits must be that much closer.
    pub shallowest: f64,
    /// The furthest from zero that any part's value can be, and still shape the surface.
    pub reach: f64,
    pub glows: Vec<Glow>,
    pub vocabulary: Arc<Vocabulary>,
    /// By the index of the repeat among the model's solids.
    repeated: BTreeMap<usize, Repeated>,
}

/// What only boxes can tell of a repeat, in its own units.
#[derive(Debug)]
struct Repeated {
    /// The sides of the slab that its children are cut to: 0 along an axis where they have an end.
    cell: Vec3,
    window: Aabb,
}

impl Field {
    /// `focus` takes the subject in the world, and gives what must be precise.
    pub fn new(model: &Model, focus: impl FnOnce(Aabb) -> Aabb) -> Result<Self> {
        let measured_from = |origin| {
            let fields =
                fold::fold(model, origin, &[], false).and_then(|tree| Self::of(model, [tree]));
            fields.map(|[field]| field).map_err(|problem| problem.report(&model.sources))
        };
        let field = measured_from(Vec3::zeros())?;
        match render_space::origin(model, &focus(field.subject)) {
            origin if origin == field.origin => Ok(field),
            origin => measured_from(origin),
        }
    }

    /// The model's opaque parts and its glass, if it has any, for one program to run.
    pub fn parted(model: &Model, origin: Vec3) -> Result<Option<[Self; 2]>> {
        let is_glass = |material: &model::Material| material.finish.transmission > 0.0;
        let parts =
            if model.materials.iter().any(is_glass) { glass::parts(model) } else { Vec::new() };
        if !parts.contains(&Some(true)) {
            return Ok(None);
        }
        let tree = |is_glass: bool| {
            let others: Vec<_> = parts.iter().map(|&part| part == Some(!is_glass)).collect();
            fold::fold(model, origin, &others, is_glass)
        };
        let fields = tree(false).and_then(|opaque| Self::of(model, [opaque, tree(true)?]));
        fields.map(Some).map_err(|problem| problem.report(&model.sources))
    }

    fn of<const N: usize>(model: &Model, mut trees: [Tree; N]) -> Result<[Self; N], Problem> {
        let mut vocabulary = Vocabulary::of(&mut trees, &model.materials)?;
        let layouts = trees.each_ref().map(|tree| Layout::of(tree, &vocabulary.kinds));
        vocabulary.needs = Needs::of(layouts.iter().flat_map(|it| [&it.body, &it.outskirts]));
        limits::BRACKETS.check(vocabulary.needs.brackets as usize, Span::default())?;
        let (vocabulary, mut trees) = (Arc::new(vocabulary), trees.iter());
        Ok(layouts.map(|layout| {
            let tree = trees.next().expect("each layout has its tree");
            Self::assemble(model, tree, layout, vocabulary.clone())
        }))
    }

    fn assemble(model: &Model, tree: &Tree, layout: Layout, vocabulary: Arc<Vocabulary>) -> Self {
        let mut records =
            leaf::Records::new(tree.planes.len() + tree.shapes.len() + tree.scopes.len());
        tree.planes.iter().for_each(|plane| plane.record(&mut records));
        for term in &tree.terms {
            match *term {
                Term::Shape { index, .. } => tree.shapes[index].record(&mut records),
                Term::Scope { index, .. } => tree.scopes[index].record(&mut records),
                Term::Join { .. } => {}
            }
        }
        let materials = tree.palette.record(&model.materials, &mut records);
        let repeated = |&Repeat { solid, scope, cell }: &Repeat| {
            let window = scope.map_or(Aabb::ENDLESS, |scope| {
                let Scope { window, placement, .. } = &tree.scopes[scope];
                window.scaled(placement.scale.recip())
            });
            (solid, Repeated { cell, window })
        };
        let Layout { bounds, detail, body, outskirts } = layout;
        let subject = detail.hull(&model.media_bounds().moved(-tree.origin));
        Self {
            origin: tree.origin,
            furthest_endless: furthest_endless(tree),
            records: records.words,
            sampled: records.sampled,
            origins: tree.origins(),
            plane_count: tree.planes.len(),
            shape_count: tree.shapes.len(),
            materials,
            body,
            bounds,
            radius: bounds::radius(tree, &bounds),
            detail,
            outskirts,
            subject: if subject.is_empty() { endless_subject(tree) } else { subject },
            shallowest: tree.shallowest.max(SHALLOWEST),
            reach: tree.reaches.iter().copied().fold(0.0, f64::max),
            glows: if model.glows() { glow::glows(tree, &model.materials) } else { Vec::new() },
            vocabulary,
            repeated: tree.repeats.iter().map(repeated).collect(),
        }
    }

    /// Their leaves stay, and nothing looks at them.
    pub fn drop_planes(&mut self) {
        self.plane_count = 0;
    }

    /// The body and the planes in one tape.
    pub fn whole(&self) -> Tape {
        self.body.with_planes(0..self.plane_count)
    }
}

/// A tree's boxes and tapes, as [`Field`] describes them.
struct Layout {
    bounds: Aabb,
    detail: Aabb,
    body: Tape,
    outskirts: Tape,
}

impl Layout {
    fn of(tree: &Tree, kinds: &[LeafKind]) -> Self {
        let root = tree.terms.len().checked_sub(1);
        let bounds = root.map_or(Aabb::EMPTY, |root| bounds::of_terms(tree, 0..=root, 0.0));
        let (detail, outskirts) =
            if bounds.is_endless() { outskirts::split(tree) } else { (bounds, Vec::new()) };
        let [body, outskirts] =
            [&tree.terms, &outskirts].map(|terms| Tape::write(terms, tree, kinds));
        Self { bounds, detail, body, outskirts }
    }
}

/// Of the shapes with no end along any axis, such as a gyroid, and the guards around them.
fn furthest_endless(tree: &Tree) -> f64 {
    let fills_space = |aabb: Aabb| aabb.size().min() == f64::INFINITY;
    let shapes = tree
        .shapes
        .iter()
        .filter(|shape| shape.kind != LeafKind::PLANE && fills_space(shape.bounds(0.0)));
    let parts = shapes.flat_map(|shape| shape.leaf.origin).map(|part| f64::from(part.abs()));
    let scopes = tree.scopes.iter().filter(|scope| fills_space(scope.guard));
    parts.chain(scopes.map(|scope| scope.placement.origin.amax())).fold(0.0, f64::max)
}

/// A few times the size of what is repeated, where nothing in the world has an end.
fn endless_subject(tree: &Tree) -> Aabb {
    let size = tree.shapes.iter().map(|shape| shape.bounds(0.0).finite_size()).fold(0.0, f64::max);
    if size > 0.0 { Aabb::cube(3.0 * size) } else { Aabb::UNIT }
}
