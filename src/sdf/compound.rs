//! Small domain ops that are run as single leaves.
//!
//! Interpreting `twist { box }` takes three instructions and two stacks, and there is nothing in it
//! to prune. So each structure of such a domain op gets straight-line code, and becomes a kind of
//! leaf.

use super::domain_op::{Fusion, OpAction};
use super::kind::{FIRST_COMPOUND, FIRST_OP};
use super::shape::LeafKind;
use super::tape::Tape;
use super::tree::{Term, Tree};
use crate::scene::graph::Material;
use crate::scene::schema::Pattern;

const MAX_SHAPES: usize = 4;
const MAX_TERMS: usize = 16;
/// Every kernel holds the code of all compounds, several times.
const MAX_INSTRUCTIONS: usize = 96;

/// Marks the outermost domain ops that can be fused, and adds a tape for each new structure among
/// them. Its leaves are counted from the domain op's first, and its blends have no widths.
pub(super) fn fuse(
    tree: &mut Tree,
    kinds: &[LeafKind],
    materials: &[Material],
    compounds: &mut Vec<Tape>,
) {
    let mut instructions: usize = compounds.iter().map(|tape| tape.instructions.len()).sum();
    // The first term of each domain op around this one.
    let mut around: Vec<usize> = Vec::new();
    let mut next = if tree.ops.is_empty() { 0 } else { tree.terms.len() };
    while let Some(at) = next.checked_sub(1) {
        next = at;
        let Term::DomainOp { index, first, .. } = tree.terms[at] else { continue };
        around.retain(|&first| first <= at);
        let terms = &tree.terms[first..=at];
        let Some(material) = sole_material(tree, terms, materials, around.len()) else {
            around.push(first);
            continue;
        };
        let tape = Tape::of_subtree(terms, first, tree, kinds);
        let structure = tape.structure();
        let compound = compounds.iter().position(|known| *known == structure).or_else(|| {
            let total = instructions + structure.instructions.len();
            let fits =
                total <= MAX_INSTRUCTIONS && compounds.len() < (FIRST_OP - FIRST_COMPOUND) as usize;
            fits.then(|| {
                instructions = total;
                compounds.push(structure);
                compounds.len() - 1
            })
        });
        match compound {
            Some(compound) => {
                let grain = match terms[0] {
                    Term::Shape { index, .. } => tree.shapes[index].leaf.grain,
                    _ => 0.0,
                };
                tree.ops[index].fusion =
                    Some(Fusion { compound, material, grain, words: tape.words() });
                next = first;
            }
            None => around.push(first),
        }
    }
}

/// The material of a domain op that is small, has no loop, and can be painted from outside, where
/// `depth` domain ops are open.
fn sole_material(tree: &Tree, terms: &[Term], materials: &[Material], depth: usize) -> Option<u32> {
    if terms.len() > MAX_TERMS {
        return None;
    }
    let mut shapes = Vec::new();
    for term in terms {
        match *term {
            Term::Shape { index, .. } => shapes.push(&tree.shapes[index]),
            Term::DomainOp { index, .. }
                if matches!(tree.ops[index].action, OpAction::Repeat(_)) =>
            {
                return None;
            }
            _ => {}
        }
    }
    let material = shapes[0].leaf.material;
    // A compound has one grain, so a baked solid is fused with nothing but its guard.
    let is_fit = shapes.len() <= MAX_SHAPES
        && (terms.len() == 2 || shapes.iter().all(|shape| shape.leaf.grain == 0.0))
        && shapes.iter().all(|shape| shape.leaf.material == material && !shape.kind.is_estimate())
        && tree.material_table.depth(materials, material) <= depth
        && !tree.material_table.material(materials, material).has(Pattern::Orbit);
    is_fit.then_some(material)
}
