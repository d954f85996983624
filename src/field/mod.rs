//! A model's shapes in the form that a device evaluates.
//!
//! Transforms are folded into the leaves, and subtraction into signs, so that a field is a binary
//! tree of smooth minima and maxima over signed [`Leaf`]s. What cannot be folded, such as a twist,
//! a shell or a repeat, is a scope around a subtree. Written out in postfix order, that tree is a
//! [`Tape`].
//!
//! Without scopes a field changes by at most 1 for each unit of length. With them, each value
//! comes with a limit on its slope. Sphere tracing and pruning both rest on that.

mod aabb;
mod bounds;
mod compound;
pub(crate) mod cpu;
mod fold;
mod formulas;
mod leaf;
mod outskirts;
mod paint;
mod placement;
#[cfg(test)]
pub(crate) mod random_scene;
mod scope;
mod shape;
pub(crate) mod source;
mod tape;
#[cfg(test)]
mod tests;
mod tree;
pub(crate) mod unrolled;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use aabb::Aabb;
use formulas::Formulas;
pub(crate) use leaf::{Leaf, Word};
pub(crate) use paint::Material;
use scope::{Scope, ScopeKind};
use shape::{LeafKind, Shape};
use tape::Needs;
pub(crate) use tape::{Instruction, Tape};
use tree::{Repeat, Term, Tree};

use crate::error::Result;
use crate::scene::catalog::Pattern;
use crate::scene::model::{Model, Vec3};
use crate::scene::{Problem, Span, limits};

/// Up to this many shapes, generated code beats a grid.
pub(crate) const FEW_SHAPES: usize = 8;
/// A field is never taken to be shallower, so that a hit stays above the rounding error.
const SHALLOWEST: f64 = 1e-3;

#[derive(Debug)]
pub(crate) struct Field {
    /// The leaves of the `plane_count` planes that rays meet analytically, then those of the body's
    /// `shape_count` shapes and its scopes in postfix order, then the words that they point to.
    pub records: Vec<Word>,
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
    pub formulas: Formulas,
    kinds: Vec<LeafKind>,
    /// The kinds of leaf that come after those.
    compounds: Vec<Tape>,
    /// Of `body` and `outskirts`.
    needs: Needs,
    scope_kinds: BTreeSet<ScopeKind>,
    has_patterns: bool,
    /// On the body; an analytic plane needs no help with one.
    has_checker: bool,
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
    pub fn new(model: &Model) -> Result<Self> {
        Self::of(model).map_err(|problem| problem.report(&model.sources))
    }

    fn of(model: &Model) -> Result<Self, Problem> {
        let mut tree = fold::fold(model)?;
        let mut kinds = BTreeSet::new();
        kinds.extend(tree.planes.iter().chain(&tree.shapes).map(|shape| &shape.kind));
        let kinds: Vec<_> = kinds.into_iter().cloned().collect();
        limits::PROGRAMS
            .check(kinds.iter().filter(|kind| kind.is_estimate()).count(), Span::default())?;

        let compounds = compound::fuse(&mut tree, &kinds, &model.materials);

        let shapes = || tree.planes.iter().chain(&tree.shapes);
        let mut records = leaf::Records::new(shapes().count() + tree.scopes.len());
        tree.planes.iter().for_each(|plane| plane.record(&mut records));
        for term in &tree.terms {
            match *term {
                Term::Shape { index, .. } => tree.shapes[index].record(&mut records),
                Term::Scope { index, .. } => tree.scopes[index].record(&mut records),
                Term::Join { .. } => {}
            }
        }
        let materials = tree.palette.record(&model.materials, &mut records);

        let pattern = |shape: &Shape| tree.palette.pattern(&model.materials, shape.leaf.material);
        let write = |terms: &[Term]| Tape::write(terms, &tree, &kinds);
        let root = tree.terms.len().checked_sub(1);
        let bounds = root.map_or(Aabb::EMPTY, |root| bounds::of_terms(&tree, 0..=root, 0.0));
        let (detail, outskirts) =
            if bounds.is_endless() { outskirts::split(&tree) } else { (bounds, Vec::new()) };
        let (body, outskirts) = (write(&tree.terms), write(&outskirts));
        let needs = Needs::of([&body, &outskirts]);
        limits::BRACKETS.check(needs.brackets as usize, Span::default())?;
        let repeated = |&Repeat { solid, scope, cell }: &Repeat| {
            let window = scope.map_or(Aabb::ENDLESS, |scope| {
                let Scope { window, placement, .. } = &tree.scopes[scope];
                window.scaled(placement.scale.recip())
            });
            (solid, Repeated { cell, window })
        };
        Ok(Self {
            records: records.words,
            plane_count: tree.planes.len(),
            shape_count: tree.shapes.len(),
            materials,
            body,
            bounds,
            radius: bounds::radius(&tree, &bounds),
            detail,
            outskirts,
            subject: if detail.is_empty() { endless_subject(&tree) } else { detail },
            shallowest: tree.shallowest.max(SHALLOWEST),
            reach: tree.reaches.iter().copied().fold(0.0, f64::max),
            formulas: Formulas::of(&tree.shapes),
            scope_kinds: tree.scopes.iter().map(|scope| scope.action.kind()).collect(),
            has_patterns: shapes().any(|shape| pattern(shape).is_some()),
            has_checker: tree.shapes.iter().any(|shape| pattern(shape) == Some(Pattern::Checker)),
            kinds,
            compounds,
            needs,
            repeated: tree.repeats.iter().map(repeated).collect(),
        })
    }

    /// Whether slopes can be other than 1, and guards can leave values out.
    pub fn has_slopes(&self) -> bool {
        self.needs.scopes > 0 || Needs::of(&self.compounds).has_guards
    }

    /// Whether it has a fractal or a formula.
    fn has_estimates(&self) -> bool {
        self.kinds.iter().any(LeafKind::is_estimate)
    }

    /// The body and the planes in one tape.
    pub fn whole(&self) -> Tape {
        let plane = self.kinds.iter().position(|kind| *kind == LeafKind::PLANE).unwrap_or_default();
        self.body.united_with(0..self.plane_count, plane)
    }
}

/// A few times the size of what is repeated, where nothing in the world has an end.
fn endless_subject(tree: &Tree) -> Aabb {
    let size = tree.shapes.iter().map(|shape| shape.bounds(0.0).finite_size()).fold(0.0, f64::max);
    if size > 0.0 { Aabb::cube(3.0 * size) } else { Aabb::UNIT }
}
