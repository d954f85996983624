//! An SDF as instructions for a machine with an accumulator and a small stack.
//!
//! Each instruction blends one operand into the accumulator. The operand is a leaf, so a chain of
//! any length needs no stack. A right operand that is itself a tree is bracketed: its first
//! instruction has [`OPEN`] and saves the accumulator, and a [`CLOSE`] blends the two.
//!
//! A domain op is a bracket with an instruction of the domain op's kind at each end. The first
//! saves the point as well, and may skip to the last. The last may go back for a repeat's next
//! copy.

use std::ops::Range;

use super::domain_op::OpKind;
use super::instruction::{CLOSE, Instruction, LAST, NEGATE, OPEN, Operation};
use super::kind::{self, REPEAT};
use super::leaf::Word;
use super::shape::LeafKind;
use super::tree::{BlendOp, BlendStyle, Term, Tree, counted_from};
use crate::scene::schema::Modifier;

/// Whether a kind of domain op is costly, or grows steep, away from its children.
pub(super) fn needs_guard(kind: u32) -> bool {
    let guarded = Modifier::ALL.iter().filter(|modifier| modifier.traits().distorts);
    guarded
        .map(|&modifier| OpKind::Modify(modifier))
        .chain([OpKind::Guard])
        .any(|op| op.number() == kind)
}

/// What a machine needs to run a tape, and whatever is pruned from it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct VmRequirements {
    /// The most brackets, domain ops and repeats that are open at once.
    pub brackets: u32,
    pub ops: u32,
    pub loops: u32,
    pub has_cuts: bool,
    pub has_maxima: bool,
    /// Whether a domain op among them is guarded even in a compound.
    pub has_guards: bool,
    /// A bit for each kind of leaf.
    kinds: [u64; 4],
    pub has_styles: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tape {
    pub instructions: Vec<Instruction>,
}

enum Task {
    /// Leaves the term's value in the accumulator; the flags go on its first instruction.
    Start(usize, u32),
    BlendIn(usize, BlendOp),
    Close(BlendOp),
    /// Ends the domain op that starts at this position.
    Leave(usize, Instruction),
}

impl Tape {
    /// Writes the tree whose root is the last of `terms`, over the shapes and domain ops of `tree`.
    pub(super) fn write(terms: &[Term], tree: &Tree, kinds: &[LeafKind]) -> Self {
        Self::with_leaves(terms, tree, kinds, |slot| tree.planes.len() + slot)
    }

    /// The same for a domain op's terms, which start at `first`, with its leaves counted from 0 and
    /// its sign left out.
    pub(super) fn of_subtree(
        terms: &[Term],
        first: usize,
        tree: &Tree,
        kinds: &[LeafKind],
    ) -> Self {
        let Term::Shape { index, .. } = terms[0] else {
            unreachable!("a subtree starts with a shape")
        };
        let mut terms: Vec<_> = counted_from(first, 0, terms).collect();
        if let Some(Term::DomainOp { negated, .. }) = terms.last_mut() {
            *negated = false;
        }
        Self::with_leaves(&terms, tree, kinds, |slot| slot - tree.shapes[index].slot)
    }

    fn with_leaves(
        terms: &[Term],
        tree: &Tree,
        kinds: &[LeafKind],
        leaf: impl Fn(usize) -> usize,
    ) -> Self {
        let requirements = stack_needs(terms);
        let sign = |negated: bool| if negated { NEGATE } else { 0 };
        let mut instructions: Vec<Instruction> = Vec::with_capacity(terms.len() / 2 + 1);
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
                Instruction::new(kind, leaf(slot), flags, blend.unwrap_or(BlendOp::SHARP_MIN))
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
                (Term::DomainOp { index, negated, .. }, _)
                    if let Some(fusion) = &tree.ops[index].fusion =>
                {
                    let kind = kind::FIRST_COMPOUND + fusion.compound as u32;
                    instructions.push(blended(kind, tree.ops[index].slot, sign(negated) | flags));
                }
                (Term::DomainOp { index, child, negated, .. }, _) => {
                    let (kind, slot) = (tree.ops[index].action.kind(), tree.ops[index].slot);
                    let exit = blended(kind.number(), slot, CLOSE | sign(negated));
                    tasks.push(Task::Leave(instructions.len(), exit));
                    tasks.push(match kind {
                        OpKind::Repeat => Task::BlendIn(
                            child,
                            BlendOp { is_min: true, style: BlendStyle::Copies },
                        ),
                        _ => Task::Start(child, 0),
                    });
                    instructions.push(Instruction::entry(kind.number(), leaf(slot), flags));
                }
                (Term::Join { .. }, Some(blend)) => {
                    tasks.extend([Task::Close(blend), Task::Start(term, OPEN)])
                }
                // One blend is commutative, so the needier side can go first (Sethi and Ullman,
                // 1970). The stack then grows with the logarithm of the tree's size.
                (Term::Join { left, right, blend }, None)
                    if requirements[right] > requirements[left] =>
                {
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
            .map(|leaf| Instruction::new(LeafKind::PLANE.number(&[]), leaf, 0, BlendOp::SHARP_MIN));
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

    pub(super) fn ended(mut instructions: Vec<Instruction>) -> Self {
        if let Some(last) = instructions.last_mut() {
            last.blend |= LAST;
        }
        Self { instructions }
    }
}

impl VmRequirements {
    /// Those of a general program, which has room for nearly any scene, and for this one.
    pub fn generalized(self) -> Self {
        Self {
            brackets: self.brackets.max(16),
            ops: self.ops.max(8),
            loops: self.loops.max(3),
            has_cuts: true,
            has_maxima: true,
            has_guards: true,
            kinds: [u64::MAX; 4],
            has_styles: true,
        }
    }

    pub fn has_kind(&self, kind: u32) -> bool {
        self.kinds[kind as usize / 64] >> (kind % 64) & 1 == 1
    }

    pub fn of<'a>(tapes: impl IntoIterator<Item = &'a Tape>) -> Self {
        let (mut requirements, mut open) = (Self::default(), [0u32; 3]);
        for instruction in tapes.into_iter().flat_map(|tape| &tape.instructions) {
            let operation = instruction.operation();
            open[0] += u32::from(instruction.has(OPEN));
            match operation {
                Operation::Leaf { kind, .. } => {
                    requirements.kinds[kind as usize / 64] |= 1 << (kind % 64)
                }
                Operation::Close => open[0] -= 1,
                Operation::Enter { kind, .. } => {
                    open = [open[0] + 1, open[1] + 1, open[2] + u32::from(kind == REPEAT)];
                    requirements.ops = requirements.ops.max(open[1]);
                    requirements.loops = requirements.loops.max(open[2]);
                    requirements.has_guards |= needs_guard(kind);
                }
                Operation::Leave { kind, .. } => {
                    open = [open[0] - 1, open[1] - 1, open[2] - u32::from(kind == REPEAT)]
                }
            }
            requirements.brackets = requirements.brackets.max(open[0]);
            requirements.has_cuts |= instruction.has(NEGATE);
            requirements.has_maxima |= !instruction.is_minimum();
            requirements.has_styles |= instruction.is_styled();
        }
        requirements
    }
}

/// How many partial results each term holds at once, where a leaf or a domain op, which need no
/// bracket, count as holding none.
fn stack_needs(terms: &[Term]) -> Vec<u32> {
    let mut requirements: Vec<u32> = Vec::with_capacity(terms.len());
    for term in terms {
        requirements.push(match *term {
            Term::Shape { .. } | Term::DomainOp { .. } => 0,
            Term::Join { left, right, .. } if requirements[left] == requirements[right] => {
                requirements[left] + 1
            }
            Term::Join { left, right, .. } => requirements[left].max(requirements[right]),
        });
    }
    requirements
}
