//! The commonest large tree: shapes that are united one after another.
//!
//! Any other tree is walked term by term, on one core. Here each term's place is known, so all cores can work.

use rayon::prelude::*;

use super::instruction::Instruction;
use super::shape::LeafKind;
use super::tape::Tape;
use super::tree::{BlendOp, BlendStyle, Term, Tree};
use crate::math::Aabb;
use crate::parallel::{GRAIN, MIN_PER_CORE};

/// So many shapes in a row are taken to have the same reach.
const CHUNK: usize = 1024;

pub(super) struct Row {
    /// For each chunk, the widest blend in it or after it. No blend before it matters to its shapes.
    widths: Vec<f64>,
}

/// The blend that joins the shape with this index to those before it, if the terms are those of a row there.
fn blend_of(terms: &[Term], shape: usize) -> Option<BlendOp> {
    let is_own = |term| matches!(term, Term::Shape { index, negated: false } if index == shape);
    let Some(at) = (2 * shape).checked_sub(1) else {
        return is_own(terms[0]).then_some(BlendOp::SHARP_MIN);
    };
    match terms[at + 1] {
        Term::Join {
            blend: blend @ BlendOp { is_min: true, style: BlendStyle::Blend(_) }, ..
        } => is_own(terms[at]).then_some(blend),
        _ => None,
    }
}

impl Row {
    /// `None` unless the tree is a long row.
    pub fn of(tree: &Tree) -> Option<Self> {
        let count = tree.shapes.len();
        if count < GRAIN || !tree.ops.is_empty() || tree.terms.len() != 2 * count - 1 {
            return None;
        }
        let widest = |chunk: usize| {
            let mut shapes = chunk * CHUNK..count.min((chunk + 1) * CHUNK);
            shapes
                .try_fold(0.0, |most, shape| Some(blend_of(&tree.terms, shape)?.width().max(most)))
        };
        let mut widths: Vec<f64> =
            (0..count.div_ceil(CHUNK)).into_par_iter().map(widest).collect::<Option<_>>()?;
        for chunk in (1..widths.len()).rev() {
            widths[chunk - 1] = widths[chunk - 1].max(widths[chunk]);
        }
        Some(Self { widths })
    }

    /// A chain of blends lies less than the widest beyond its operands; see [`super::bounds`].
    pub fn bounds(&self, tree: &Tree) -> Aabb {
        let chunks = tree.shapes.par_chunks(CHUNK).zip(&self.widths);
        let of_chunks = chunks.map(|(shapes, &width)| {
            shapes.iter().fold(Aabb::EMPTY, |all, shape| all.hull(&shape.bounds(width)))
        });
        of_chunks.reduce(|| Aabb::EMPTY, |a, b| a.hull(&b))
    }

    /// The reach of each term: that depth, and two widths beyond it.
    pub fn reaches(&self, tree: &Tree) -> Vec<f64> {
        let terms = (0..tree.terms.len()).into_par_iter().with_min_len(MIN_PER_CORE);
        terms.map(|term| 3.0 * self.widths[term.div_ceil(2) / CHUNK]).collect()
    }

    pub fn tape(&self, tree: &Tree, kinds: &[LeafKind]) -> Tape {
        let instructions = tree.par_shapes().enumerate().map(|(index, shape)| {
            let blend = blend_of(&tree.terms, index).expect("the tree is a row");
            Instruction::new(shape.kind.number(kinds), tree.planes.len() + shape.slot, 0, blend)
        });
        Tape::ended(instructions.collect())
    }
}
