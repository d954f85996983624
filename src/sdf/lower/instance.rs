//! A node that stands for a copy of a prototype.

use super::{Context, Lowerer, out_of_range};
use crate::scene::Diagnostic;
use crate::scene::graph::Node;
use crate::sdf::instances::PrototypeNodes;
use crate::sdf::shape::Shape;

impl Lowerer<'_, '_> {
    pub(super) fn add_instance(
        &mut self,
        node: usize,
        context: Context,
        index: usize,
        prototype: &PrototypeNodes,
    ) -> Result<(), Diagnostic> {
        let Node { ref kind, span, .. } = self.shapes.nodes[node];
        self.enter(node, context)?;
        let Context { transform, min_lipschitz, .. } = self.visit().context_of(node + 1, kind);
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
