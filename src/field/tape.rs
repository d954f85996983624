//! A field as instructions for a machine with an accumulator and a small stack.
//!
//! Each instruction blends one operand into the accumulator. The operand is a leaf, so a chain of
//! any length needs no stack. A right operand that is itself a tree is bracketed: its first
//! instruction has [`OPEN`] and saves the accumulator, and a [`CLOSE`] blends the two.
//!
//! A scope is a bracket with an instruction of the scope's kind at each end. The first saves the
//! point as well, and may skip to the last. The last may go back for a repeat's next copy.

use std::ops::Range;

use super::instruction::{CLOSE, Instruction, LAST, NEGATE, OPEN, Operation};
use super::kind::{self, REPEAT};
use super::leaf::Word;
use super::scope::ScopeKind;
use super::shape::LeafKind;
use super::tree::{Blend, Style, Term, Tree};
use crate::scene::catalog::Modifier;

/// Whether a kind of scope is costly, or grows steep, away from its children.
pub(super) fn needs_guard(kind: u32) -> bool {
    let guarded = Modifier::ALL.iter().filter(|modifier| modifier.traits().distorts);
    guarded
        .map(|&modifier| ScopeKind::Modify(modifier))
        .chain([ScopeKind::Guard])
        .any(|op| op.number() == kind)
}

/// What a machine needs to run a tape, and whatever is pruned from it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Needs {
    /// The most brackets, scopes and repeats that are open at once.
    pub brackets: u32,
    pub scopes: u32,
    pub loops: u32,
    pub has_cuts: bool,
    pub has_maxima: bool,
    /// Whether a scope among them is guarded even in a compound.
    pub has_guards: bool,
    /// A bit for each kind of leaf.
    kinds: [u128; 2],
    pub has_styles: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tape {
    pub instructions: Vec<Instruction>,
}

enum Task {
    /// Leaves the term's value in the accumulator; the flags go on its first instruction.
    Start(usize, u32),
    BlendIn(usize, Blend),
    Close(Blend),
    /// Ends the scope that starts at this position.
    Leave(usize, Instruction),
}

impl Tape {
    /// Writes the tree whose root is the last of `terms`, over the shapes and scopes of `tree`.
    pub(super) fn write(terms: &[Term], tree: &Tree, kinds: &[LeafKind]) -> Self {
        Self::with_leaves(terms, tree, kinds, |slot| tree.planes.len() + slot)
    }

    /// The same for a scope's terms, which start at `first`, with its leaves counted from 0 and its sign left out.
    pub(super) fn of_subtree(
        terms: &[Term],
        first: usize,
        tree: &Tree,
        kinds: &[LeafKind],
    ) -> Self {
        let Term::Shape { index, .. } = terms[0] else {
            unreachable!("a subtree starts with a shape")
        };
        let moved = |(at, term): (usize, &Term)| match *term {
            Term::Shape { .. } => *term,
            Term::Join { left, right, blend } => {
                Term::Join { left: left - first, right: right - first, blend }
            }
            Term::Scope { index, child, negated, .. } => Term::Scope {
                index,
                first: 0,
                child: child - first,
                negated: negated && at + 1 < terms.len(),
            },
        };
        let terms: Vec<_> = terms.iter().enumerate().map(moved).collect();
        Self::with_leaves(&terms, tree, kinds, |slot| slot - tree.shapes[index].slot)
    }

    fn with_leaves(
        terms: &[Term],
        tree: &Tree,
        kinds: &[LeafKind],
        leaf: impl Fn(usize) -> usize,
    ) -> Self {
        let needs = stack_needs(terms);
        let sign = |negated: bool| if negated { NEGATE } else { 0 };
        let mut instructions: Vec<Instruction> = Vec::new();
        let mut tasks: Vec<_> =
            terms.len().checked_sub(1).map(|root| Task::Start(root, 0)).into_iter().collect();
        while let Some(task) = tasks.pop() {
            let (term, flags, blend) = match task {
                Task::Start(term, flags) => (term, flags, None),
                Task::BlendIn(term, blend) => (term, 0, Some(blend)),
                Task::Close(blend) => {
                    instructions.push(Instruction::new(0, 0, CLOSE, blend));
                    continue;
                }
                Task::Leave(entry, instruction) => {
                    let length = instructions.len() - entry - 1;
                    instructions[entry].set_body_length(length);
                    instructions.push(instruction);
                    continue;
                }
            };
            let blended = |kind, slot, flags| {
                Instruction::new(kind, leaf(slot), flags, blend.unwrap_or(Blend::SHARP_MIN))
            };
            match (terms[term], blend) {
                (Term::Shape { index, negated }, _) => {
                    let shape = &tree.shapes[index];
                    instructions.push(blended(
                        shape.kind.number(kinds),
                        shape.slot,
                        sign(negated) | flags,
                    ));
                }
                (Term::Scope { index, negated, .. }, _)
                    if let Some(fusion) = &tree.scopes[index].fusion =>
                {
                    let kind = kind::FIRST_COMPOUND + fusion.compound as u32;
                    instructions.push(blended(
                        kind,
                        tree.scopes[index].slot,
                        sign(negated) | flags,
                    ));
                }
                (Term::Scope { index, child, negated, .. }, _) => {
                    let (kind, slot) = (tree.scopes[index].action.kind(), tree.scopes[index].slot);
                    let exit = blended(kind.number(), slot, CLOSE | sign(negated));
                    tasks.push(Task::Leave(instructions.len(), exit));
                    tasks.push(match kind {
                        ScopeKind::Repeat => {
                            Task::BlendIn(child, Blend { is_min: true, style: Style::Copies })
                        }
                        _ => Task::Start(child, 0),
                    });
                    instructions.push(Instruction::entry(kind.number(), leaf(slot), flags));
                }
                (Term::Join { .. }, Some(blend)) => {
                    tasks.extend([Task::Close(blend), Task::Start(term, OPEN)])
                }
                // One blend is commutative, so the needier side can go first (Sethi and Ullman,
                // 1970). The stack then grows with the logarithm of the tree's size.
                (Term::Join { left, right, blend }, None) if needs[right] > needs[left] => {
                    tasks.extend([Task::BlendIn(left, blend.swapped()), Task::Start(right, flags)]);
                }
                (Term::Join { left, right, blend }, None) => {
                    tasks.extend([Task::BlendIn(right, blend), Task::Start(left, flags)]);
                }
            }
        }
        Self::ended(instructions)
    }

    /// This tape, then a sharp union with each of the planes that are these leaves.
    pub(super) fn with_planes(&self, leaves: Range<usize>) -> Self {
        let body =
            self.instructions.iter().map(|&own| Instruction { blend: own.blend & !LAST, ..own });
        let planes = leaves
            .map(|leaf| Instruction::new(LeafKind::PLANE.number(&[]), leaf, 0, Blend::SHARP_MIN));
        Self::ended(body.chain(planes).collect())
    }

    /// What generated code depends on: the tape without its blends' widths.
    pub(super) fn structure(&self) -> Self {
        Self { instructions: self.instructions.iter().map(|own| own.without_width()).collect() }
    }

    pub(super) fn words(&self) -> Vec<Word> {
        let word = |pair: &[Instruction]| bytemuck::cast([pair[0], pair[pair.len() - 1]]);
        self.instructions.chunks(2).map(word).collect()
    }

    fn ended(mut instructions: Vec<Instruction>) -> Self {
        if let Some(last) = instructions.last_mut() {
            last.blend |= LAST;
        }
        Self { instructions }
    }
}

impl Needs {
    pub fn has_kind(&self, kind: u32) -> bool {
        self.kinds[kind as usize / 128] >> (kind % 128) & 1 == 1
    }

    pub fn of<'a>(tapes: impl IntoIterator<Item = &'a Tape>) -> Self {
        let (mut needs, mut open) = (Self::default(), [0u32; 3]);
        for instruction in tapes.into_iter().flat_map(|tape| &tape.instructions) {
            let operation = instruction.operation();
            let change = match operation {
                Operation::Leaf { .. } => [0, 0, 0],
                Operation::Close => [-1, 0, 0],
                Operation::Enter { kind, .. } => [1, 1, i32::from(kind == REPEAT)],
                Operation::Leave { kind, .. } => [-1, -1, -i32::from(kind == REPEAT)],
            };
            open[0] += u32::from(instruction.has(OPEN));
            open = [0, 1, 2].map(|stack| open[stack].strict_add_signed(change[stack]));
            if let Operation::Leaf { kind, .. } = operation {
                needs.kinds[kind as usize / 128] |= 1 << (kind % 128);
            }
            needs = Self {
                brackets: needs.brackets.max(open[0]),
                scopes: needs.scopes.max(open[1]),
                loops: needs.loops.max(open[2]),
                has_cuts: needs.has_cuts || instruction.has(NEGATE),
                has_maxima: needs.has_maxima || !instruction.is_minimum(),
                has_guards: needs.has_guards
                    || matches!(operation, Operation::Enter { kind, .. } if needs_guard(kind)),
                kinds: needs.kinds,
                has_styles: needs.has_styles || instruction.is_styled(),
            };
        }
        needs
    }
}

/// How many partial results each term holds at once, where a leaf or a scope, which need no
/// bracket, count as holding none.
fn stack_needs(terms: &[Term]) -> Vec<u32> {
    let mut needs: Vec<u32> = Vec::with_capacity(terms.len());
    for term in terms {
        needs.push(match *term {
            Term::Shape { .. } | Term::Scope { .. } => 0,
            Term::Join { left, right, .. } if needs[left] == needs[right] => needs[left] + 1,
            Term::Join { left, right, .. } => needs[left].max(needs[right]),
        });
    }
    needs
}
