//! How a device stores instructions. `fetch` in `kernels/sdf/instruction.cl` reads either way.
//!
//! The tapes of a large scene's grid take most of its memory. Where the scene is one row of united leaves, pruning
//! only leaves instructions out, so each can name its kind and its blend by their place in a small table.

use std::borrow::Cow;

use super::instruction::{Instruction, LAST, LEAF_MASK};
use super::tape::{Tape, VmRequirements};
use crate::gpu::layout::defines;

/// Tapes of fewer instructions than this make a small grid anyway.
const MIN_SHORT: usize = 4096;
const FORM_SHIFT: u32 = 25;
const SHORT_LAST: u32 = 1 << 24;
const FORMS: usize = 1 << (32 - FORM_SHIFT);
const TABLE_WORDS: usize = 2 * FORMS;
/// The planes of a plain tape, and the spare instruction at the end, each take a form.
const SPARE_FORMS: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// Two words, as an [`Instruction`] has them.
    #[default]
    Full,
    /// One word, with the leaf's index and that of a form: an instruction with no leaf. The forms come first.
    Short,
}

impl Encoding {
    /// For a program that runs only this tape, and parts of it.
    pub(super) fn of(tape: &Tape, requirements: &VmRequirements) -> Self {
        let is_row = requirements.brackets == 0 && !requirements.has_maxima;
        let mut forms = Forms::default();
        let fits = |&instruction: &Instruction| forms.index(instruction) < FORMS - SPARE_FORMS;
        let is_short =
            is_row && tape.instructions.len() >= MIN_SHORT && tape.instructions.iter().all(fits);
        if is_short { Self::Short } else { Self::Full }
    }

    /// The words before the first instruction, and those of each.
    fn sizes(self) -> (usize, usize) {
        match self {
            Self::Full => (0, 2),
            Self::Short => (TABLE_WORDS, 1),
        }
    }

    pub fn words_for(self, instructions: usize) -> usize {
        self.sizes().0 + self.sizes().1 * instructions
    }

    pub fn instructions_in(self, words: usize) -> usize {
        words.saturating_sub(self.sizes().0) / self.sizes().1
    }

    pub fn encode(self, instructions: &[Instruction]) -> Cow<'_, [u32]> {
        if self == Self::Full {
            return bytemuck::cast_slice(instructions).into();
        }
        let (mut forms, mut words) = (Forms::default(), vec![0; TABLE_WORDS]);
        words.extend(instructions.iter().map(|&own| {
            let last = if own.has(LAST) { SHORT_LAST } else { 0 };
            (forms.index(own) as u32) << FORM_SHIFT | last | own.code & LEAF_MASK
        }));
        words[..2 * forms.0.len()].copy_from_slice(bytemuck::cast_slice(&forms.0));
        words.into()
    }

    pub(super) fn declaration() -> String {
        defines(&[
            ("FORM_SHIFT", FORM_SHIFT),
            ("SHORT_LAST", SHORT_LAST),
            ("TABLE_WORDS", TABLE_WORDS as u32),
        ])
    }
}

#[derive(Default)]
struct Forms(Vec<Instruction>);

impl Forms {
    fn index(&mut self, Instruction { code, blend }: Instruction) -> usize {
        let form = Instruction { code: code & !LEAF_MASK, blend: blend & !LAST };
        self.0.iter().rposition(|own| *own == form).unwrap_or_else(|| {
            self.0.push(form);
            self.0.len() - 1
        })
    }
}
