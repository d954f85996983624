//! A field as instructions for a machine with an accumulator and a small stack.
//!
//! Each instruction blends one operand into the accumulator. The operand is a leaf, so a chain of
//! any length needs no stack. A right operand that is itself a tree is bracketed: its first
//! instruction has [`OPEN`] and saves the accumulator, and a [`CLOSE`] blends the two.
//!
//! A scope is a bracket with an instruction of the scope's kind at each end. The first saves the
//! point as well, and may skip to the last. The last may go back for a repeat's next copy.

use std::ops::Range;

use super::leaf::Word;
use super::scope::ScopeKind;
use super::shape::LeafKind;
use super::tree::{Blend, Style, Term, Tree};
use crate::layout::{defines, device_struct};
use crate::scene::catalog::{Modifier, Primitive};
use crate::scene::limits::{MAX_NODES, PROGRAMS};
use crate::scene::model::Joint;

const NEGATE: u32 = 1 << 31;
const LAST: u32 = 1 << 30;
const OPEN: u32 = 1 << 29;
const CLOSE: u32 = 1 << 28;
const KIND_SHIFT: u32 = 21;
const KIND_MASK: u32 = 0x7f;
const LEAF_MASK: u32 = (1 << KIND_SHIFT) - 1;
/// Kinds from here on are scopes'.
pub(super) const FIRST_SCOPE: u32 = 112;
const _: () = assert!(
    MAX_NODES <= LEAF_MASK as usize
        && 2 * Primitive::ALL.len() + 2 + PROGRAMS.0 <= FIRST_SCOPE as usize
        && FIRST_SCOPE as usize + 2 + Modifier::ALL.len() <= KIND_MASK as usize
);

// The lowest bits of a blend. Pruning keeps both operands of the last two.
const SMOOTH: u32 = 0;
const CHAMFER: u32 = 1;
const MORPH: u32 = 2;
const COPIES: u32 = 3;
const STYLE_MASK: u32 = 3;

/// The width that stands for a sharp join: too small to show, yet safe to divide by.
const SHARP: f32 = 1.0 / (1u128 << 66) as f32;

device_struct! {
    struct Instruction {
        /// Flags, the leaf's kind and the leaf's index.
        code: u32,
        /// The blend's width, positive for a minimum and negative for a maximum; for a morph, 1
        /// plus the operand's share. At the start of a scope, the length of its body.
        blend: f32,
    }
}

/// An instruction, taken apart.
pub(super) enum Operation {
    Leaf { kind: u32, index: u32 },
    Enter { kind: u32, index: u32 },
    Leave { kind: u32, index: u32 },
    Close,
}

impl Instruction {
    fn new(code: u32, blend: Blend) -> Self {
        let wide = |width: f64| (width as f32).max(2.0 * SHARP);
        let (width, style) = match blend.style {
            Style::Joint(Joint::Sharp) => (SHARP, SMOOTH),
            Style::Joint(Joint::Smooth(width)) => (wide(width), SMOOTH),
            Style::Joint(Joint::Chamfer(width)) => (wide(width), CHAMFER),
            Style::Morph(share) => (1.0 + share as f32, MORPH),
            Style::Copies => (SHARP, COPIES),
        };
        let width = f32::from_bits(width.to_bits() & !STYLE_MASK | style);
        Self { code, blend: if blend.is_min { width } else { -width } }
    }

    pub(super) fn opens(self) -> bool {
        self.code & OPEN != 0
    }

    pub(super) fn cuts(self) -> bool {
        self.code & NEGATE != 0
    }

    pub(super) fn is_sharp(self) -> bool {
        self.blend.abs() < 1.5 * SHARP
    }

    pub(super) fn operation(self) -> Operation {
        let (kind, index) = (self.code >> KIND_SHIFT & KIND_MASK, self.code & LEAF_MASK);
        match (kind >= FIRST_SCOPE, self.code & CLOSE != 0) {
            (false, false) => Operation::Leaf { kind, index },
            (false, true) => Operation::Close,
            (true, false) => Operation::Enter { kind, index },
            (true, true) => Operation::Leave { kind, index },
        }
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
            ("FIRST_SCOPE", FIRST_SCOPE),
            ("REPEAT", REPEAT),
            ("SMOOTH", SMOOTH),
            ("CHAMFER", CHAMFER),
            ("MORPH", MORPH),
            ("STYLE_MASK", STYLE_MASK),
        ]);
        format!("{bits}#define SHARP {SHARP:e}f\n")
    }
}

pub(super) const REPEAT: u32 = FIRST_SCOPE + ScopeKind::Repeat.number();

/// Whether a kind of scope is costly, or grows steep, away from its children.
pub(super) fn needs_guard(kind: u32) -> bool {
    use {Modifier::*, ScopeKind::*};
    [Guard, Modify(Twist), Modify(Taper), Modify(Bend), Modify(Displace)]
        .iter()
        .any(|guarded| FIRST_SCOPE + guarded.number() == kind)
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
    pub kinds: u128,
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
        let code = |kind: usize, slot: usize| (kind << KIND_SHIFT | leaf(slot)) as u32;
        let sign = |negated: bool| if negated { NEGATE } else { 0 };
        let mut instructions: Vec<Instruction> = Vec::new();
        let mut tasks: Vec<_> =
            terms.len().checked_sub(1).map(|root| Task::Start(root, 0)).into_iter().collect();
        while let Some(task) = tasks.pop() {
            let (term, flags, blend) = match task {
                Task::Start(term, flags) => (term, flags, None),
                Task::BlendIn(term, blend) => (term, 0, Some(blend)),
                Task::Close(blend) => {
                    instructions.push(Instruction::new(CLOSE, blend));
                    continue;
                }
                Task::Leave(entry, instruction) => {
                    instructions[entry].blend = (instructions.len() - entry - 1) as f32;
                    instructions.push(instruction);
                    continue;
                }
            };
            let blended = |code| Instruction::new(code, blend.unwrap_or(Blend::SHARP_MIN));
            match (terms[term], blend) {
                (Term::Shape { index, negated }, _) => {
                    let kind = kinds.partition_point(|kind| *kind < tree.shapes[index].kind);
                    instructions
                        .push(blended(code(kind, tree.shapes[index].slot) | sign(negated) | flags));
                }
                (Term::Scope { index, negated, .. }, _)
                    if let Some(fusion) = &tree.scopes[index].fusion =>
                {
                    let code = code(kinds.len() + fusion.compound, tree.scopes[index].slot);
                    instructions.push(blended(code | sign(negated) | flags));
                }
                (Term::Scope { index, child, negated, .. }, _) => {
                    let kind = tree.scopes[index].action.kind();
                    let code =
                        code((FIRST_SCOPE + kind.number()) as usize, tree.scopes[index].slot);
                    tasks.push(Task::Leave(
                        instructions.len(),
                        blended(code | CLOSE | sign(negated)),
                    ));
                    tasks.push(match kind {
                        ScopeKind::Repeat => {
                            Task::BlendIn(child, Blend { is_min: true, style: Style::Copies })
                        }
                        _ => Task::Start(child, 0),
                    });
                    instructions.push(Instruction { code: code | flags, blend: 0.0 });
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

    /// This tape, then a sharp union with each of `leaves`, which are all of one kind.
    pub(super) fn united_with(&self, leaves: Range<usize>, kind: usize) -> Self {
        let body = self
            .instructions
            .iter()
            .map(|&instruction| Instruction { code: instruction.code & !LAST, ..instruction });
        let added = leaves.map(|leaf| {
            Instruction::new((kind as u32) << KIND_SHIFT | leaf as u32, Blend::SHARP_MIN)
        });
        Self::ended(body.chain(added).collect())
    }

    /// What generated code depends on: the tape with every width, other than a sharp join's, made 1.
    pub(super) fn structure(&self) -> Self {
        let unit = |&instruction: &Instruction| match instruction.operation() {
            Operation::Enter { .. } => instruction,
            _ if instruction.is_sharp() => instruction,
            _ => {
                let bits = 1f32.copysign(instruction.blend).to_bits()
                    | instruction.blend.to_bits() & STYLE_MASK;
                Instruction { blend: f32::from_bits(bits), ..instruction }
            }
        };
        Self { instructions: self.instructions.iter().map(unit).collect() }
    }

    pub(super) fn words(&self) -> Vec<Word> {
        let word = |pair: &[Instruction]| bytemuck::cast([pair[0], pair[pair.len() - 1]]);
        self.instructions.chunks(2).map(word).collect()
    }

    fn ended(mut instructions: Vec<Instruction>) -> Self {
        if let Some(last) = instructions.last_mut() {
            last.code |= LAST;
        }
        Self { instructions }
    }
}

impl Needs {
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
            open[0] += u32::from(instruction.opens());
            open = [0, 1, 2].map(|stack| open[stack].strict_add_signed(change[stack]));
            let is_styled = instruction.blend.to_bits() & STYLE_MASK != SMOOTH;
            needs = Self {
                brackets: needs.brackets.max(open[0]),
                scopes: needs.scopes.max(open[1]),
                loops: needs.loops.max(open[2]),
                has_cuts: needs.has_cuts || instruction.cuts(),
                has_maxima: needs.has_maxima || instruction.blend < 0.0,
                has_guards: needs.has_guards
                    || matches!(operation, Operation::Enter { kind, .. } if needs_guard(kind)),
                kinds: needs.kinds
                    | if let Operation::Leaf { kind, .. } = operation { 1 << kind } else { 0 },
                has_styles: needs.has_styles
                    || (is_styled && !matches!(operation, Operation::Enter { .. })),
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
