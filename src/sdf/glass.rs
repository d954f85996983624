//! Tells a scene graph's glass from the rest. In one SDF, a union would erase what lies inside
//! glass.

use std::ops::RangeInclusive;

use super::bounds;
use super::tree::{BlendOp, BlendStyle, Term, Tree};
use crate::math::Aabb;
use crate::scene::graph::{Blend, Material, NodeKind, SceneGraph};
use crate::scene::schema::Operator;

/// More solids than this are not compared pair by pair, and are taken to touch.
const MAX_COMPARED: usize = 256;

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

/// Whether a ray inside the tree's solids may pass from one colour to another.
pub(super) fn is_mixed(tree: &Tree, materials: &[Material]) -> bool {
    let Some(root) = tree.terms.len().checked_sub(1) else { return false };
    if sole_material(tree, 0..=root, materials).is_some() {
        return false;
    }
    let ranges = united_solids(tree, root);
    if ranges.len() > MAX_COMPARED {
        return true;
    }
    let solid = |terms: RangeInclusive<usize>| {
        let material = sole_material(tree, terms.clone(), materials)?;
        let aabb = bounds::of_terms(tree, terms.clone(), 0.0);
        let radius = match tree.terms[terms] {
            [Term::Shape { index, .. }] => tree.shapes[index].radius(),
            _ => None,
        };
        Some(Solid { material, aabb, radius: radius.unwrap_or(aabb.radius()) })
    };
    let Some(solids) = ranges.into_iter().map(solid).collect::<Option<Vec<_>>>() else {
        return true;
    };
    solids.iter().any(|a| solids.iter().any(|b| a.material != b.material && a.may_touch(b)))
}

struct Solid {
    material: u32,
    aabb: Aabb,
    /// The radius of a ball around it, at the centre of its box.
    radius: f64,
}

impl Solid {
    fn may_touch(&self, other: &Self) -> bool {
        // Rays take solids for a little larger than they are.
        let margin = 0.02 * self.radius.min(other.radius);
        let gap = (self.aabb.centre() - other.aabb.centre()).norm() - self.radius - other.radius;
        let are_apart = gap > margin || self.aabb.grown(margin).overlap(&other.aabb).is_empty();
        !are_apart
    }
}

/// The material of all shapes among the terms, if that is one and has no pattern.
fn sole_material(tree: &Tree, terms: RangeInclusive<usize>, materials: &[Material]) -> Option<u32> {
    let mut used = tree.terms[terms].iter().filter_map(|term| match *term {
        Term::Shape { index, .. } => Some(tree.shapes[index].leaf.material),
        _ => None,
    });
    let first = used.next()?;
    let is_plain = tree.material_table.pattern(materials, first).is_none();
    (is_plain && used.all(|own| own == first)).then_some(first)
}

/// The subtrees that the tree is a sharp union of.
fn united_solids(tree: &Tree, root: usize) -> Vec<RangeInclusive<usize>> {
    let (mut open, mut solids) = (vec![(0, root)], Vec::new());
    while let Some((first, last)) = open.pop() {
        match tree.terms[last] {
            Term::Join {
                left,
                right,
                blend: BlendOp { is_min: true, style: BlendStyle::Blend(Blend::Sharp) },
            } => open.extend([(first, left), (left + 1, right)]),
            _ => solids.push(first..=last),
        }
    }
    solids
}
