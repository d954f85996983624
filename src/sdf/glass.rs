//! Tells a scene graph's glass from the rest. In one SDF, a union would erase what lies inside
//! glass.

use crate::scene::graph::{Blend, NodeKind, SceneGraph};
use crate::scene::schema::Operator;

/// For each node: whether it is glass, if it is one of the parts that the scene graph is a plain
/// union of. A part is glass if any shape in it is.
pub(super) fn parts(graph: &SceneGraph) -> Vec<Option<bool>> {
    let mut has_glass = vec![false; graph.nodes.len()];
    for (index, node) in graph.nodes.iter().enumerate().rev() {
        has_glass[index] = match node.kind {
            NodeKind::Shape(_) => graph.materials[node.material as usize].params.transmission > 0.0,
            _ => graph.children(index).any(|child| has_glass[child]),
        };
    }
    let (mut parts, mut index) = (vec![None; graph.nodes.len()], 0);
    while let Some(node) = graph.nodes.get(index) {
        if has_glass[index] && only_unites(&node.kind) {
            index += 1;
        } else {
            (parts[index], index) = (Some(has_glass[index]), node.end as usize);
        }
    }
    parts
}

/// Whether it does to each child alone what it does to them all.
fn only_unites(kind: &NodeKind) -> bool {
    match kind {
        NodeKind::Move(_)
        | NodeKind::Rotate(_)
        | NodeKind::Scale(_)
        | NodeKind::Stretch(_)
        | NodeKind::Repeat(_) => true,
        NodeKind::Combine(operator, blend) => {
            matches!((operator, blend), (Operator::Union, Blend::Sharp))
        }
        NodeKind::Modify(modifier, _) => !modifier.traits().finishes,
        NodeKind::Shape(_) | NodeKind::Morph(_) => false,
    }
}
