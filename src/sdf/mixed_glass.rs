//! The solids that glass is a union of, for scenes in which different glasses meet.
//!
//! The union has no surface between them, and says nothing of which one a ray is in. So each solid gets
//! a tape of its own. Where they overlap, the smaller one holds: a drink in its glass, and ice in the drink
//! (Schmidt and Budge, "Simple Nested Dielectrics in Ray Traced Images", 2002).

use std::cmp::Ordering;

use super::leaf::Records;
use super::material::MaterialTable;
use super::shape::LeafKind;
use super::tape::Tape;
use super::tree::{Term, Tree};
use super::{bounds, solids};
use crate::gpu::layout::{device_struct, float3};
use crate::math::{Aabb, Bvh};
use crate::scene::graph::Material;
use crate::scene::{Diagnostic, Span, limits};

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
        /// Whether all within it has that material, with no pattern.
        is_uniform: u32,
        unused: u32,
    }
}

pub(super) struct MixedGlass {
    /// In the order of their ranks.
    solids: Vec<Solid>,
    bvh: Bvh,
    pub tapes: Vec<Tape>,
}

struct Solid {
    terms: Vec<Term>,
    aabb: Aabb,
    /// The radius of a ball around it, at the centre of its box.
    radius: f64,
    material: u32,
    is_uniform: bool,
}

impl MixedGlass {
    /// `None` unless a ray inside the tree's glass may pass from one material to another.
    pub fn of(
        tree: &Tree,
        materials: &[Material],
        kinds: &[LeafKind],
    ) -> Result<Option<Self>, Diagnostic> {
        if !tree.is_glass || has_one_material(tree, &tree.terms, materials) {
            return Ok(None);
        }
        let bodies = Body::of_each(tree, &tree.terms, materials);
        let has_glass = |term: usize| bodies[term].glass.is_some();
        let (mut found, mut size) = (Vec::new(), 0);
        for terms in solids::of(tree, usize::MAX, has_glass, |term, _| bodies[term].has_two_glasses)
        {
            size += terms.len();
            limits::GLASS_TERMS.check(size, Span::default())?;
            found.extend(Solid::of(tree, terms, materials));
        }
        // Of two equal solids, the later one holds, and it is found first.
        found.sort_by(Solid::compare_sizes);
        let bvh = Bvh::of(&found.iter().map(|solid| solid.aabb).collect::<Vec<_>>());
        let is_mixed = |solid: &Solid| {
            !has_one_material(tree, &solid.terms, materials)
                || bvh.overlapping(solid.aabb).any(|other| solid.may_meet(&found[other]))
        };
        if !found.iter().any(is_mixed) {
            return Ok(None);
        }
        let tapes = found.iter().map(|solid| Tape::write(&solid.terms, tree, kinds)).collect();
        Ok(Some(Self { solids: found, bvh, tapes }))
    }

    /// Returns the word at which the BVH starts.
    pub fn record(&self, records: &mut Records) -> u32 {
        let tapes: Vec<_> = self.tapes.iter().map(|tape| records.add_words(tape.words())).collect();
        let start = records.words.len();
        for node in &self.bvh.nodes {
            let [low, high] = [node.aabb.min, node.aabb.max]
                .map(|it| float3(it.map(|x| x.clamp(-ENDLESS, ENDLESS))));
            let interior = GlassNode { low, high, end: node.end as u32, ..GlassNode::default() };
            records.add_struct(node.item.map_or(interior, |rank| GlassNode {
                tape: tapes[rank] as u32,
                rank: rank as u32,
                material: self.solids[rank].material,
                is_uniform: self.solids[rank].is_uniform.into(),
                ..interior
            }));
        }
        start as u32
    }
}

impl Solid {
    fn of(tree: &Tree, terms: Vec<Term>, materials: &[Material]) -> Option<Self> {
        let body = Body::of_each(tree, &terms, materials).pop()?;
        let material = body.glass?;
        let is_uniform = !body.has_two_glasses
            && !body.has_others
            && !MaterialTable::is_patterned(materials, material);
        let aabb = Some(bounds::of_solid(tree, &terms)).filter(|it| !it.is_empty())?;
        let radius = match terms[..] {
            [Term::Shape { index, .. }] => tree.shapes[index].radius(),
            _ => None,
        };
        let margin = MARGIN * aabb.finite_size() + 1e-6 * aabb.magnitude();
        let radius = radius.unwrap_or(aabb.radius()) + margin;
        Some(Self { terms, aabb: aabb.grown(margin), radius, material, is_uniform })
    }

    fn compare_sizes(&self, other: &Self) -> Ordering {
        self.aabb.size().product().total_cmp(&other.aabb.size().product())
    }

    /// Their boxes are known to overlap.
    fn may_meet(&self, other: &Self) -> bool {
        let are_apart =
            (self.aabb.centre() - other.aabb.centre()).norm() > self.radius + other.radius;
        self.material != other.material && !are_apart
    }
}

/// The materials that fill a term. Those of its cutters are only on the cut faces.
#[derive(Clone, Copy, Default)]
struct Body {
    /// The first that is glass.
    glass: Option<u32>,
    has_two_glasses: bool,
    /// Whether any is opaque, or is a formula's own choice.
    has_others: bool,
}

impl Body {
    fn of_each(tree: &Tree, terms: &[Term], materials: &[Material]) -> Vec<Self> {
        let mut bodies: Vec<Self> = Vec::with_capacity(terms.len());
        for term in terms {
            bodies.push(match *term {
                Term::Shape { negated: true, .. } | Term::DomainOp { negated: true, .. } => {
                    Self::default()
                }
                Term::Shape { index, .. } if tree.shapes[index].is_section() => Self::default(),
                Term::Shape { index, .. } => {
                    let shape = &tree.shapes[index];
                    let glass = shape.materials().find(|&own| {
                        tree.material_table.material(materials, own).most.transmission > 0.0
                    });
                    let has_others = glass.is_none() || shape.colors_itself();
                    Self { glass, has_others, ..Self::default() }
                }
                Term::DomainOp { child, .. } => bodies[child],
                Term::Join { left, right, .. } => bodies[left].joined(bodies[right]),
            });
        }
        bodies
    }

    fn joined(self, other: Self) -> Self {
        let differ = self.glass.zip(other.glass).is_some_and(|(a, b)| a != b);
        Self {
            glass: self.glass.or(other.glass),
            has_two_glasses: self.has_two_glasses || other.has_two_glasses || differ,
            has_others: self.has_others || other.has_others,
        }
    }
}

/// Whether all the terms' shapes, cutters too, have the same material, with no pattern.
fn has_one_material(tree: &Tree, terms: &[Term], materials: &[Material]) -> bool {
    let mut used = tree.shapes_of(terms).map(|shape| shape.leaf.material);
    !tree.shapes_of(terms).any(|shape| shape.colors_itself())
        && used.next().is_none_or(|first| {
            !MaterialTable::is_patterned(materials, first) && used.all(|own| own == first)
        })
}
