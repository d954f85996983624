//! A repeat, as a loop or as unrolled copies.

use super::{Lengths, Lowerer, Visit};
use crate::math::{Aabb, Vec3};
use crate::scene::graph::Repetition;
use crate::scene::schema::Primitive;
use crate::sdf::domain_op::OpAction;
use crate::sdf::shape::Shape;
use crate::sdf::transform::Transform;
use crate::sdf::tree::{BlendOp, Repeat, Term};
use crate::sdf::{FEW_SHAPES, bounds};

/// Copies that are cut to their cells overlap by this share, so that no crack opens between them.
const CELL_OVERLAP: f64 = 1.001;
/// A grid prunes copies better than a loop over them, so a repeat is unrolled up to this size...
const UNROLLED_TERMS: usize = 4096;
const UNROLLED_NODES: usize = 8 * UNROLLED_TERMS;
/// ...while the whole tree stays under this one.
const MAX_TERMS_BY_UNROLLING: usize = 1 << 17;

impl Lowerer<'_, '_> {
    /// Called when a repeat's children have been visited. The first time shows their size, and if
    /// they are to be unrolled, it is undone.
    pub(super) fn takes_another_copy(&mut self, repetition: &Repetition) -> bool {
        let &Visit { node, before: Lengths { terms, shapes, ops, repeats }, copy, .. } =
            self.visit();
        let next = copy.map_or(0, |copy| copy + 1);
        let is_due = match copy {
            Some(_) => (next as f64) < repetition.counts.product(),
            None => self.is_worth_unrolling(repetition.counts.product()),
        };
        let (Some(visit), true) = (self.visits.last_mut(), is_due) else { return false };
        if copy.is_none() {
            self.tree.terms.truncate(terms);
            self.tree.shapes.truncate(shapes);
            self.tree.ops.truncate(ops);
            self.tree.repeats.truncate(repeats);
            self.tree.repeats.push(Repeat { node, op: None, cell: Vec3::zeros() });
            visit.joined = None;
            visit.context.only_sharp_unions_above = false;
        }
        (visit.copy, visit.next_child) = (Some(next), node + 1);
        true
    }

    /// Whether the repeat that has just been visited as a loop should be unrolled.
    fn is_worth_unrolling(&self, count: f64) -> bool {
        let &Visit { node, before, ref context, .. } = self.visit();
        let unrolled = |each: usize| count * each as f64;
        let room = UNROLLED_TERMS.min(MAX_TERMS_BY_UNROLLING.saturating_sub(before.terms));
        // A few shapes get generated code, which must not change with the count.
        let gets_a_grid = self.census.shapes > FEW_SHAPES
            || unrolled(self.tree.shapes.len() - before.shapes) > FEW_SHAPES as f64;
        gets_a_grid
            && context.is_pruned
            && count > 1.0
            && unrolled(self.tree.terms.len() - before.terms + 1) <= room as f64
            && unrolled(self.shapes.nodes[node].end as usize - node) <= UNROLLED_NODES as f64
            && !self.children_box().is_infinite()
    }

    fn children_box(&self) -> Aabb {
        bounds::of_terms(&self.tree, self.visit().before.terms..=self.tree.terms.len() - 1, 0.0)
    }

    /// Infinite children would reach every cell, so they are cut to their own: a slab with these
    /// sides.
    fn cell(&self, repetition: &Repetition) -> Vec3 {
        repetition.spacing.zip_map(&self.children_box().size(), |spacing, side| {
            if side == f64::INFINITY { CELL_OVERLAP * spacing } else { 0.0 }
        })
    }

    pub(super) fn add_repeat(&mut self, repetition: &Repetition) -> usize {
        let (material, cell, visit) = (self.material(), self.cell(repetition), self.visit());
        let (node, first, scale) = (visit.node, visit.before.terms, visit.context.transform.scale);
        self.tree.repeats.push(Repeat { node, op: Some(self.tree.ops.len()), cell });
        if cell != Vec3::zeros() {
            let (left, inside) = (self.tree.terms.len() - 1, Transform::scaled(scale));
            let right = self.add_term(
                Shape::primitive(Primitive::Slab, cell.as_slice(), material, &inside),
                false,
            );
            self.add(Term::Join {
                left,
                right,
                blend: BlendOp { is_min: false, ..BlendOp::SHARP_MIN },
            });
        }
        let spacing = repetition.spacing * scale;
        self.add_op(OpAction::Repeat(Repetition { spacing, ..*repetition }), first)
    }
}
