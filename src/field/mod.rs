//! A model's shapes in the form that a device evaluates.
//!
//! Transforms are folded into the leaves, and subtraction into signs, so that a field is a binary
//! tree of smooth minima and maxima over signed [`Leaf`]s. What cannot be folded, such as a twist,
//! a shell or a repeat, is a scope around a subtree. Written out in postfix order, that tree is a
//! [`Tape`].
//!
//! Without scopes a field changes by at most 1 for each unit of length. With them, each value
//! comes with a limit on its slope. Either makes both sphere tracing and pruning exact.

mod aabb;
mod bounds;
pub(crate) mod cpu;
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
mod unrolled;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use aabb::Aabb;
use formulas::Formulas;
pub(crate) use leaf::{Leaf, Word};
pub(crate) use paint::Material;
use scope::{Scope, ScopeKind};
use shape::{LeafKind, Shape};
use tape::Needs;
pub(crate) use tape::{Instruction, Tape};
use tree::{Term, Tree};
pub(crate) use unrolled::unrolled;

use crate::error::Result;
use crate::scene::catalog::Pattern;
use crate::scene::model::{Model, Vec3};
use crate::scene::{Problem, Span, limits};

/// A field is never taken to be shallower, so that a hit stays above the rounding error.
const SHALLOWEST: f64 = 1e-3;

#[derive(Debug)]
pub(crate) struct Field {
    /// The leaves of the `plane_count` planes that rays meet analytically, of the body's
    /// `shape_count` shapes and of its scopes, then the words that they point to.
    pub records: Vec<Word>,
    pub plane_count: usize,
    pub shape_count: usize,
    pub materials: Vec<Material>,
    /// Everything but those planes.
    pub body: Tape,
    /// Holds the body.
    pub bounds: Aabb,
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
        let tree = Tree::new(model)?;
        let shapes = || tree.planes.iter().chain(&tree.shapes);
        let kinds: BTreeSet<_> = shapes().map(|shape| &shape.kind).collect();
        let kinds: Vec<_> = kinds.into_iter().cloned().collect();
        limits::PROGRAMS
            .check(kinds.iter().filter(|kind| kind.is_estimate()).count(), Span::default())?;

        let mut records = leaf::Records::new(shapes().count() + tree.scopes.len());
        shapes().for_each(|shape| shape.record(&mut records));
        tree.scopes.iter().for_each(|scope| scope.record(&mut records));
        let materials = tree.palette.record(&model.materials, &mut records);

        let pattern = |shape: &Shape| tree.palette.pattern(&model.materials, shape.material);
        let write = |terms: &[Term]| Tape::write(terms, &tree, &kinds);
        let root = tree.terms.len().checked_sub(1);
        let bounds = root.map_or(Aabb::EMPTY, |root| bounds::of_terms(&tree, 0..=root, 0.0));
        let (detail, outskirts) =
            if bounds.is_endless() { outskirts::split(&tree) } else { (bounds, Vec::new()) };
        let body = write(&tree.terms);
        limits::BRACKETS.check(Needs::of([&body]).brackets as usize, Span::default())?;
        let repeated = |&(solid, scope, cell): &(usize, usize, Vec3)| {
            let Scope { window, placement, .. } = &tree.scopes[scope];
            (solid, Repeated { cell, window: window.scaled(placement.scale.recip()) })
        };
        Ok(Self {
            records: records.words,
            plane_count: tree.planes.len(),
            shape_count: tree.shapes.len(),
            materials,
            body,
            bounds,
            detail,
            outskirts: write(&outskirts),
            subject: if detail.is_empty() { endless_subject(&tree) } else { detail },
            shallowest: tree.shallowest.max(SHALLOWEST),
            reach: bounds::reaches(&tree).into_iter().fold(0.0, f64::max),
            formulas: Formulas::of(&tree.shapes),
            scope_kinds: tree.scopes.iter().map(|scope| scope.action.kind()).collect(),
            has_patterns: shapes().any(|shape| pattern(shape).is_some()),
            has_checker: tree.shapes.iter().any(|shape| pattern(shape) == Some(Pattern::Checker)),
            kinds,
            repeated: tree.repeats.iter().map(repeated).collect(),
        })
    }

    /// Whether it has a fractal or a formula, whose steps must not be lengthened.
    pub fn has_estimates(&self) -> bool {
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
