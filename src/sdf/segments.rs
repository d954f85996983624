//! Splits a long tape into segments that can be culled apart from one another (`kernels/accel/cull.cl`).
//!
//! A segment is a row of whole operands: leaves, and short brackets and domain ops. Any of them can be left out
//! without touching the rest. What cannot be, such as the first operand and the ends of a long bracket, is in
//! segments whose reach is infinite.

use std::ops::Range;

use super::instruction::{Instruction, OPEN, Operation};
use super::tree::{Term, Tree};
use crate::gpu::layout::device_struct;

/// A shorter tape is pruned as fast without culling.
const MIN_TAPE: usize = 4096;
/// A longer bracket is culled within.
const MAX_OPERAND: usize = 1024;
/// A tape is cut into about so many segments, of at least this many instructions.
const SEGMENTS: usize = 1024;
const MIN_LENGTH: usize = 128;
/// Culling does not pay where more than one instruction in so many must stay.
const FIXED_SHARE: usize = 16;

device_struct! {
    struct TapeSegment {
        first: u32,
        end: u32,
        /// The furthest from zero that any of its operands can be, and still shape the surface.
        reach: f32,
    }
}

impl TapeSegment {
    fn new(Range { start, end }: Range<usize>, reach: f64) -> Self {
        Self { first: start as u32, end: end as u32, reach: (reach as f32).min(f32::MAX) }
    }

    fn length(&self) -> usize {
        (self.end - self.first) as usize
    }

    fn is_fixed(&self) -> bool {
        self.reach == f32::MAX
    }
}

/// The segments of the tape of all of a tree's terms. There are none if it is not worth culling.
pub(super) fn of(tape: &[Instruction], tree: &Tree) -> Vec<TapeSegment> {
    if tape.len() < MIN_TAPE {
        return Vec::new();
    }
    let wanted = (tape.len() / SEGMENTS).max(MIN_LENGTH);
    if tree.row.is_some() {
        // Along a row, reaches only fall.
        let rest = (1..tape.len()).step_by(wanted).map(|first| {
            TapeSegment::new(first..tape.len().min(first + wanted), tree.reaches[2 * first])
        });
        return [TapeSegment::new(0..1, f64::INFINITY)].into_iter().chain(rest).collect();
    }
    let (mut reaches, mut segments) = (vec![0.0; tree.planes.len()], Vec::new());
    let leaves = tree.terms.iter().zip(&tree.reaches);
    reaches.extend(leaves.filter(|(term, _)| !matches!(term, Term::Join { .. })).map(|own| own.1));

    let mut first = 0;
    while first < tape.len() {
        // An operand's own reach is no more than that of a leaf in it.
        let (length, reach) = match operand_length(&tape[first..]).filter(|_| first > 0) {
            Some(length) => (length, reaches[tape[first].leaf_index()]),
            None => (fixed_length(tape[first]), f64::INFINITY),
        };
        let own = TapeSegment::new(first..first + length, reach);
        let takes =
            |last: &&mut TapeSegment| last.is_fixed() == own.is_fixed() && last.length() < wanted;
        match segments.last_mut().filter(takes) {
            Some(last) => (last.end, last.reach) = (own.end, last.reach.max(own.reach)),
            None => segments.push(own),
        }
        first += length;
    }
    let fixed: usize = segments.iter().filter(|own| own.is_fixed()).map(TapeSegment::length).sum();
    if FIXED_SHARE * fixed > tape.len() { Vec::new() } else { segments }
}

/// The length of the operand that `tape` starts with, if there is one and it is short.
fn operand_length(tape: &[Instruction]) -> Option<usize> {
    let mut depth = 0usize;
    for (position, instruction) in tape.iter().take(MAX_OPERAND).enumerate() {
        depth += usize::from(instruction.has(OPEN));
        depth = match instruction.operation() {
            Operation::Leaf { .. } => depth,
            Operation::Enter { .. } => depth + 1,
            Operation::Close | Operation::Leave { .. } => depth.checked_sub(1)?,
        };
        if depth == 0 {
            return Some(position + 1);
        }
    }
    None
}

/// The operands in a domain op see another point, so all of it stays.
fn fixed_length(instruction: Instruction) -> usize {
    match instruction.operation() {
        Operation::Enter { .. } => instruction.body_length() + 2,
        _ => 1,
    }
}
