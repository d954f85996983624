//! A model's shapes in the form that a device evaluates.
//!
//! Transforms are folded into the leaves, and subtraction into signs, so that a field is a binary
//! tree of smooth minima and maxima over signed [`Leaf`]s. Written out in postfix order, that tree
//! is a [`Tape`]. Every field here changes by at most 1 for each unit of length, which is what
//! makes both sphere tracing and pruning exact.

mod aabb;
mod bounds;
pub(crate) mod cpu;
mod leaf;
mod primitives;
#[cfg(test)]
pub(crate) mod random_scene;
pub(crate) mod source;
mod tape;
#[cfg(test)]
mod tests;
mod tree;

pub(crate) use aabb::Aabb;
pub(crate) use leaf::Leaf;
use leaf::LeafKind;
pub(crate) use tape::{Instruction, Tape};

use crate::error::Result;
use crate::scene::model::Model;

#[derive(Debug)]
pub(crate) struct Field {
    /// First the `plane_count` planes that rays meet analytically, then the body's leaves.
    pub leaves: Vec<Leaf>,
    pub plane_count: usize,
    /// Everything but those planes.
    pub body: Tape,
    /// Holds the body. Endless if it is blended with a plane or cut from one.
    pub bounds: Aabb,
    /// Where the body's bounded leaves shape its surface.
    pub detail: Aabb,
    /// Has the body's surface outside `detail`; empty if there is none.
    pub outskirts: Tape,
    /// What a default camera shows.
    pub subject: Aabb,
    kinds: Vec<LeafKind>,
}

impl Field {
    pub fn new(model: &Model) -> Result<Self> {
        let tree = tree::Tree::new(model).map_err(|problem| problem.report(&model.source))?;
        let mut kinds: Vec<_> =
            tree.shapes.iter().chain(&tree.planes).map(|shape| shape.kind).collect();
        kinds.sort_unstable();
        kinds.dedup();

        let plane_count = tree.planes.len();
        let write = |terms: &[tree::Term]| Tape::write(terms, &tree.shapes, plane_count, &kinds);
        let bounds = bounds::of_surface(&tree);
        let (detail, outskirts) = if bounds.is_endless() {
            let (margin, terms) = bounds::outskirts(&tree);
            (bounds::of_bounded_shapes(&tree, margin), write(&terms))
        } else {
            (bounds, Tape::default())
        };
        let subject = [bounds, bounds::of_bounded_shapes(&tree, 0.0)]
            .into_iter()
            .find(|aabb| !aabb.is_empty() && !aabb.is_endless())
            .unwrap_or(Aabb::UNIT);

        Ok(Self {
            leaves: tree.planes.iter().chain(&tree.shapes).map(|shape| shape.leaf()).collect(),
            plane_count,
            body: write(&tree.terms),
            bounds,
            detail,
            outskirts,
            subject,
            kinds,
        })
    }

    pub fn body_leaf_count(&self) -> usize {
        self.leaves.len() - self.plane_count
    }

    /// The body and the planes in one tape.
    pub fn whole(&self) -> Tape {
        let plane = self.kinds.iter().position(|kind| *kind == LeafKind::PLANE).unwrap_or_default();
        self.body.united_with(0..self.plane_count, plane)
    }
}
