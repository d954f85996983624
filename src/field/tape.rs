//! A field as instructions for a machine with an accumulator and a small stack.
//!
//! Each instruction blends one operand into the accumulator. The operand is a leaf, so a chain of
//! any length needs no stack. A right operand that is itself a tree is bracketed: its first
//! instruction has [`OPEN`] and saves the accumulator, and a [`CLOSE`] blends the two.

use std::ops::Range;

use super::leaf::{LeafKind, Shape};
use super::tree::{Blend, Term};
use crate::layout::{defines, device_struct};
use crate::scene::limits::MAX_NODES;

const NEGATE: u32 = 1 << 31;
const LAST: u32 = 1 << 30;
const OPEN: u32 = 1 << 29;
const CLOSE: u32 = 1 << 28;
const KIND_SHIFT: u32 = 21;
const KIND_MASK: u32 = 0x7f;
const LEAF_MASK: u32 = (1 << KIND_SHIFT) - 1;
const _: () = assert!(MAX_NODES <= LEAF_MASK as usize);

/// The width that stands for a sharp join: too small to show, yet safe to divide by.
const SHARP: f32 = 1e-20;

device_struct! {
    struct Instruction {
        /// Flags, the leaf's kind and the leaf's index.
        code: u32,
        /// The blend's width: positive for a minimum, negative for a maximum.
        blend: f32,
    }
}

impl Instruction {
    fn new(code: u32, blend: Blend) -> Self {
        let width = blend.smooth.map_or(SHARP, |width| (width as f32).max(2.0 * SHARP));
        Self { code, blend: if blend.is_min { width } else { -width } }
    }

    pub(super) fn opens(self) -> bool {
        self.code & OPEN != 0
    }

    pub(super) fn is_sharp(self) -> bool {
        self.blend.abs() == SHARP
    }

    /// The operand's kind, its index and whether it is negated, unless this closes a bracket.
    pub(super) fn leaf(self) -> Option<(u32, u32, bool)> {
        let Self { code, .. } = self;
        (code & CLOSE == 0).then_some((
            code >> KIND_SHIFT & KIND_MASK,
            code & LEAF_MASK,
            code & NEGATE != 0,
        ))
    }

    pub(super) fn defines() -> String {
        let bits = defines(&[
            ("NEGATE", NEGATE),
            ("LAST", LAST),
            ("OPEN", OPEN),
            ("CLOSE", CLOSE),
            ("KIND_SHIFT", KIND_SHIFT),
            ("KIND_MASK", KIND_MASK),
            ("LEAF_MASK", LEAF_MASK),
        ]);
        format!("{bits}#define SHARP {SHARP:e}f\n")
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tape {
    pub instructions: Vec<Instruction>,
    /// The most brackets that are open at once.
    pub stack_size: u32,
}

impl Tape {
    /// Writes the tree whose root is the last of `terms`. Shape 0 is leaf `first_leaf`.
    pub(super) fn write(
        terms: &[Term],
        shapes: &[Shape],
        first_leaf: usize,
        kinds: &[LeafKind],
    ) -> Self {
        enum Task {
            /// Leaves the term's value in the accumulator; the flags go on its first instruction.
            Start(usize, u32),
            BlendIn(usize, Blend),
            Close(Blend),
        }

        let needs = stack_needs(terms);
        let leaf_code = |index: usize, negated: bool| {
            let kind = kinds.partition_point(|kind| *kind < shapes[index].kind);
            (kind as u32) << KIND_SHIFT
                | (first_leaf + index) as u32
                | if negated { NEGATE } else { 0 }
        };
        let mut instructions = Vec::new();
        let mut tasks: Vec<_> =
            terms.len().checked_sub(1).map(|root| Task::Start(root, 0)).into_iter().collect();
        while let Some(task) = tasks.pop() {
            match task {
                Task::Start(term, flags) => match terms[term] {
                    Term::Shape { index, negated } => {
                        instructions.push(Instruction::new(
                            leaf_code(index, negated) | flags,
                            Blend::SHARP_MIN,
                        ));
                    }
                    // One blend is commutative, so the needier side can go first (Sethi and
                    // Ullman, 1970). The stack then grows with the logarithm of the tree's size.
                    Term::Join { left, right, blend } => {
                        let (first, second) =
                            if needs[right] > needs[left] { (right, left) } else { (left, right) };
                        tasks.extend([Task::BlendIn(second, blend), Task::Start(first, flags)]);
                    }
                },
                Task::BlendIn(term, blend) => match terms[term] {
                    Term::Shape { index, negated } => {
                        instructions.push(Instruction::new(leaf_code(index, negated), blend));
                    }
                    Term::Join { .. } => {
                        tasks.extend([Task::Close(blend), Task::Start(term, OPEN)])
                    }
                },
                Task::Close(blend) => instructions.push(Instruction::new(CLOSE, blend)),
            }
        }
        Self::ended(instructions, needs.last().map_or(0, |need| need.saturating_sub(1)))
    }

    /// This tape, then a sharp union with each of `leaves`, which are all of one kind.
    pub(super) fn united_with(&self, leaves: Range<usize>, kind: usize) -> Self {
        let body = self
            .instructions
            .iter()
            .map(|&instruction| Instruction { code: instruction.code & !LAST, ..instruction });
        let added = leaves.map(|leaf| {
            Instruction::new((kind as u32) << KIND_SHIFT | leaf as u32, Blend::SHARP_MIN)
        });
        Self::ended(body.chain(added).collect(), self.stack_size)
    }

    fn ended(mut instructions: Vec<Instruction>, stack_size: u32) -> Self {
        if let Some(last) = instructions.last_mut() {
            last.code |= LAST;
        }
        Self { instructions, stack_size }
    }
}

/// How many partial results each term holds at once, the accumulator included. A leaf holds none.
fn stack_needs(terms: &[Term]) -> Vec<u32> {
    let mut needs: Vec<u32> = Vec::with_capacity(terms.len());
    for term in terms {
        needs.push(match *term {
            Term::Shape { .. } => 0,
            Term::Join { left, right, .. } if needs[left] == needs[right] => needs[left] + 1,
            Term::Join { left, right, .. } => needs[left].max(needs[right]),
        });
    }
    needs
}
