//! What the nodes around a formula need of it.

use crate::scene::graph::{self, Blend, Formula, Geometry, NodeKind, SceneGraph};

#[derive(Clone, Copy, Default)]
pub(super) struct Role {
    /// How far from zero its value can be and still shape the scene, in its own units.
    pub reach: f64,
    /// A repeat cuts an endless shape to its cell, and a morph reads values at any distance. A box
    /// that the user has not given must change neither.
    pub must_stay_endless: bool,
}

/// Each formula, with the index of its node.
pub(super) fn of_formulas(graph: &SceneGraph) -> Vec<(usize, &Formula, Role)> {
    // The nodes around the present one, each with its end and its children's role.
    let (mut around, mut found) = (Vec::<(usize, Role)>::new(), Vec::new());
    if !graph::has_formulas(&graph.nodes) {
        return found;
    }
    for (index, node) in graph.nodes.iter().enumerate() {
        while around.pop_if(|(end, _)| *end <= index).is_some() {}
        let role = around.last().map_or_else(Role::default, |(_, role)| *role);
        match &node.kind {
            NodeKind::Shape(Geometry::Formula(formula)) => found.push((index, &**formula, role)),
            NodeKind::Shape(_) => {}
            kind => around.push((node.end as usize, role.inside(kind))),
        }
    }
    found
}

impl Role {
    fn inside(self, kind: &NodeKind) -> Self {
        let reach = match kind {
            NodeKind::Scale(factor) => self.reach / factor,
            NodeKind::Stretch(factors) => self.reach / factors.min(),
            NodeKind::Combine(_, Blend::Smooth(width) | Blend::Chamfer(width)) => {
                self.reach + 2.0 * width
            }
            // The first number of each such modifier is its depth.
            NodeKind::Modify(modifier, numbers) if modifier.reads_value() => {
                self.reach + numbers[0].abs()
            }
            NodeKind::Morph(_) => f64::from(f32::MAX),
            _ => self.reach,
        };
        let is_copied = matches!(kind, NodeKind::Repeat(_) | NodeKind::Morph(_));
        Self { reach, must_stay_endless: self.must_stay_endless || is_copied }
    }
}
