//! The solids that glass is a union of, for scenes in which different glasses meet.
//!
//! The union has no surface between them, and says nothing of which one a ray is in. So each solid gets
//! a tape of its own. Where they overlap, the smaller one holds: a drink in its glass, and ice in the drink
//! (Schmidt and Budge, "Simple Nested Dielectrics in Ray Traced Images", 2002).

use std::ops::RangeInclusive;

use super::bounds;
use super::leaf::Records;
use super::shape::LeafKind;
use super::tape::Tape;
use super::tree::{BlendOp, BlendStyle, Term, Tree};
use crate::gpu::layout::{device_struct, float3};
use crate::math::{Aabb, Bvh};
use crate::scene::graph::{Blend, Material};

/// Rays take solids for a little larger than they are. Boxes grow by this share of their size.
const MARGIN: f64 = 0.01;
/// Stands for the side of an endless box.
const ENDLESS: f64 = 1e16;

device_struct! {
    /// A node of the BVH of solids. Only a leaf has the fields from `tape` on.
    struct GlassNode {
        low: [f32; 3],
        /// The index after its last descendant.
        end: u32,
        high: [f32; 3],
        /// The word of the records at which its tape starts, or 0 if it has children.
        tape: u32,
        /// Where solids overlap, the one with the lowest rank holds.
        rank: u32,
        material: u32,
        /// Whether all of it has that material, with no pattern.
        is_uniform: u32,
        unused: u32,
    }
}

struct Solid {
    terms: RangeInclusive<usize>,
    aabb: Aabb,
    /// The radius of a ball around it, at the centre of its box.
    radius: f64,
    material: u32,
    is_uniform: bool,
}

/// If a ray inside the tree's glass may pass from one material to another, adds its solids to `records`,
/// and returns the word at which their BVH starts.
pub(super) fn record(
    tree: &Tree,
    materials: &[Material],
    kinds: &[LeafKind],
    records: &mut Records,
) -> Option<u32> {
    let root = tree.terms.len().checked_sub(1)?;
    if material_of(tree, 0..=root, materials)?.1 {
        return None;
    }
    let solid = |terms| Solid::of(tree, terms, materials);
    // Of two equal solids, the later one holds.
    let mut solids: Vec<_> = united(tree, root).into_iter().filter_map(solid).collect();
    solids.sort_by(|a, b| {
        let [own, other] = [a, b].map(|solid| solid.aabb.size().product());
        own.total_cmp(&other).then(b.terms.end().cmp(a.terms.end()))
    });
    let bvh = Bvh::of(&solids.iter().map(|solid| solid.aabb).collect::<Vec<_>>());
    let is_mixed = |solid: &Solid| {
        !solid.is_uniform || bvh.overlapping(solid.aabb).any(|other| solid.may_meet(&solids[other]))
    };
    if !solids.iter().any(is_mixed) {
        return None;
    }

    let tape = |solid: &Solid| Tape::of_operand(solid.terms.clone(), tree, kinds).words();
    let tapes: Vec<_> = solids.iter().map(|solid| records.add_words(tape(solid))).collect();
    let start = records.words.len();
    for node in &bvh.nodes {
        let [low, high] =
            [node.aabb.min, node.aabb.max].map(|it| float3(it.map(|x| x.clamp(-ENDLESS, ENDLESS))));
        let interior = GlassNode { low, high, end: node.end as u32, ..GlassNode::default() };
        records.add_struct(node.item.map_or(interior, |rank| GlassNode {
            tape: tapes[rank] as u32,
            rank: rank as u32,
            material: solids[rank].material,
            is_uniform: solids[rank].is_uniform.into(),
            ..interior
        }));
    }
    Some(start as u32)
}

impl Solid {
    fn of(tree: &Tree, terms: RangeInclusive<usize>, materials: &[Material]) -> Option<Self> {
        let (material, is_uniform) = material_of(tree, terms.clone(), materials)?;
        let aabb = Some(bounds::of_terms(tree, terms.clone(), 0.0)).filter(|it| !it.is_empty())?;
        let radius = match tree.terms[terms.clone()] {
            [Term::Shape { index, .. }] => tree.shapes[index].radius(),
            _ => None,
        };
        let margin = MARGIN * aabb.finite_size() + 1e-6 * aabb.magnitude();
        let radius = radius.unwrap_or(aabb.radius()) + margin;
        Some(Self { terms, aabb: aabb.grown(margin), radius, material, is_uniform })
    }

    /// Their boxes are known to overlap.
    fn may_meet(&self, other: &Self) -> bool {
        let are_apart =
            (self.aabb.centre() - other.aabb.centre()).norm() > self.radius + other.radius;
        self.material != other.material && !are_apart
    }
}

/// The first material of glass among the terms' shapes, and whether it is their only one, with no pattern.
fn material_of(
    tree: &Tree,
    terms: RangeInclusive<usize>,
    materials: &[Material],
) -> Option<(u32, bool)> {
    let mut used = tree.terms[terms].iter().filter_map(|term| match *term {
        Term::Shape { index, .. } => Some(tree.shapes[index].leaf.material),
        _ => None,
    });
    let table = &tree.material_table;
    let first =
        used.clone().find(|&own| table.material(materials, own).params.transmission > 0.0)?;
    Some((first, table.pattern(materials, first).is_none() && used.all(|own| own == first)))
}

/// The subtrees that the tree is a sharp union of.
fn united(tree: &Tree, root: usize) -> Vec<RangeInclusive<usize>> {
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
