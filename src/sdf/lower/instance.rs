//! A node that stands for a copy of a prototype.

use super::{Context, Lowerer, out_of_range};
use crate::scene::Diagnostic;
use crate::scene::graph::Node;
use crate::sdf::instances::PrototypeNodes;
use crate::sdf::shape::Shape;

impl Lowerer<'_, '_> {
    /// Ends the visit that has just begun, without visiting its children.
    pub(super) fn add_instance(
        &mut self,
        index: usize,
        prototype: &PrototypeNodes,
    ) -> Result<(), Diagnostic> {
        let mut visit = *self.visit();
        let Node { ref kind, span, .. } = self.shapes.nodes[visit.node];
        visit.descend(visit.node + 1, kind);
        let Context { transform, min_lipschitz, .. } = visit.context;
        let shape = Shape::instance(index, &prototype.bounds, prototype.material, &transform);
        if !transform.is_representable() || !shape.is_representable {
            return Err(out_of_range(span));
        }
        self.tree.min_lipschitz =
            self.tree.min_lipschitz.min(min_lipschitz * prototype.min_lipschitz);
        let term = self.add_term(shape, false);
        self.visits.pop();
        self.join(term)
    }
}
