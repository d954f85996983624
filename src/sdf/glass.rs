//! Tells a scene graph's glass from the rest. In one SDF, a union would erase what lies inside
//! glass.

use super::domain_op::OpAction;
use super::shape::{LeafKind, Shape};
use super::tree::{Term, Tree};
use crate::scene::graph::{Blend, Geometry, Material, NodeKind, SceneGraph};
use crate::scene::schema::{Modifier, Operator, Primitive};

/// Rougher glass is no pane: it scatters the light that passes.
pub(crate) const PANE_ROUGHNESS: f64 = 0.05;

/// For each node: whether it is glass, if it is one of the parts that the scene graph is a plain
/// union of. A part is glass if any shape in it is.
pub(super) fn parts(graph: &SceneGraph) -> Vec<Option<bool>> {
    let is_glass = |material: u32| graph.materials[material as usize].most.transmission > 0.0;
    let mut has_glass = vec![false; graph.nodes.len()];
    for (index, node) in graph.nodes.iter().enumerate().rev() {
        has_glass[index] = match node.kind {
            NodeKind::Shape(Geometry::Formula(ref formula)) => {
                is_glass(node.material) || formula.materials.iter().any(|&(_, own)| is_glass(own))
            }
            NodeKind::Shape(_) => is_glass(node.material),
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

/// Whether any smooth glass may have flat faces. `kernels/shading/pane.cl` decides at each hit.
pub(super) fn may_have_panes(tree: &Tree, materials: &[Material]) -> bool {
    let may_be_pane = |shape: &Shape| {
        use Primitive::{Capsule, Ellipsoid, Link, RoundCone, Sphere, Torus};
        let is_clear = |material| {
            let own = tree.material_table.material(materials, material);
            // Layers may make it smooth in places.
            let is_layered = !own.layers.is_empty() && own.color_ramp().is_none();
            own.most.transmission > 0.999 && (is_layered || own.params.roughness <= PANE_ROUGHNESS)
        };
        let is_round = matches!(
            shape.kind,
            LeafKind::Primitive {
                primitive: Sphere | Capsule | Torus | Ellipsoid | RoundCone | Link,
                ..
            } | LeafKind::Curve
                | LeafKind::Fractal { .. }
        );
        shape.materials().any(is_clear) && !is_round
    };
    let mut end = tree.terms.len();
    while let Some(at) = end.checked_sub(1) {
        end = match tree.terms[at] {
            Term::Shape { index, .. } if may_be_pane(&tree.shapes[index]) => return true,
            Term::DomainOp { index, first, .. } if curves(tree.ops[index].action) => first,
            _ => at,
        };
    }
    false
}

fn curves(action: OpAction) -> bool {
    use Modifier::{Bend, Displace, Revolve, Twist};
    matches!(action, OpAction::Modify(Bend | Displace | Revolve | Twist, _))
}
