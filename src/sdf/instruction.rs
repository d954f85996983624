//! One instruction of a tape: two words, which `docs/architecture.md` draws bit by bit.

use super::kind;
use super::tree::{BlendOp, BlendStyle};
use crate::gpu::layout::{DeviceStruct, defines, device_struct};
use crate::scene::graph::Blend;
use crate::scene::limits::MAX_SHAPES;

const KIND_SHIFT: u32 = 24;
pub(super) const LEAF_MASK: u32 = (1 << KIND_SHIFT) - 1;
const _: () = assert!(MAX_SHAPES <= LEAF_MASK as usize && kind::COUNT <= 1 << (32 - KIND_SHIFT));

// The styles of blend. Pruning keeps both operands of the last two.
const SMOOTH: u32 = 0;
const CHAMFER: u32 = 1;
const MORPH: u32 = 2;
const COPIES: u32 = 3;
const STYLE_MASK: u32 = 3;

/// The operand is subtracted.
pub(super) const NEGATE: u32 = 1 << 2;
/// The tape ends here.
pub(super) const LAST: u32 = 1 << 3;
/// The accumulator is saved first, and a new one is begun.
pub(super) const OPEN: u32 = 1 << 4;
/// The accumulator is the operand, and is blended into the one that was saved last.
pub(super) const CLOSE: u32 = 1 << 5;
const FLAGS: u32 = NEGATE | LAST | OPEN | CLOSE;
const LENGTH_SHIFT: u32 = 6;

/// The width that stands for a sharp join: too small to show, yet safe to divide by.
const SHARP: f32 = 1.0 / (1u128 << 66) as f32;

device_struct! {
    struct Instruction {
        /// The kind in the top 8 bits, and the leaf's index in the other 24.
        code: u32,
        /// A float whose lowest six bits give way to the flags and the style. It is the blend's width,
        /// positive for a minimum and negative for a maximum, or for a morph 1 plus the operand's
        /// share. At the start of a domain op, the bits above those six are the length of its body.
        blend: u32,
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
    pub(super) fn new(kind: u32, leaf: usize, flags: u32, blend: BlendOp) -> Self {
        let wide = |width: f64| (width as f32).max(2.0 * SHARP);
        let (width, style) = match blend.style {
            BlendStyle::Blend(Blend::Sharp) => (SHARP, SMOOTH),
            BlendStyle::Blend(Blend::Smooth(width)) => (wide(width), SMOOTH),
            BlendStyle::Blend(Blend::Chamfer(width)) => (wide(width), CHAMFER),
            BlendStyle::Morph(share) => (1.0 + share as f32, MORPH),
            BlendStyle::Copies => (SHARP, COPIES),
        };
        let width = if blend.is_min { width } else { -width };
        let rounded = (width.to_bits() + (1 << (LENGTH_SHIFT - 1))) & !(FLAGS | STYLE_MASK);
        Self { code: kind << KIND_SHIFT | leaf as u32, blend: rounded | flags | style }
    }

    /// The start of a domain op, whose length is not yet known.
    pub(super) fn entry(kind: u32, leaf: usize, flags: u32) -> Self {
        Self { code: kind << KIND_SHIFT | leaf as u32, blend: flags }
    }

    pub(super) fn set_body_length(&mut self, length: usize) {
        self.blend |= (length as u32) << LENGTH_SHIFT;
    }

    pub(super) fn body_length(self) -> usize {
        (self.blend >> LENGTH_SHIFT) as usize
    }

    pub(super) fn leaf_index(self) -> usize {
        (self.code & LEAF_MASK) as usize
    }

    pub(super) fn has(self, flag: u32) -> bool {
        self.blend & flag != 0
    }

    pub(super) fn is_minimum(self) -> bool {
        self.width().is_sign_positive()
    }

    pub(super) fn is_sharp(self) -> bool {
        self.width().abs() < 1.5 * SHARP
    }

    pub(super) fn is_styled(self) -> bool {
        self.blend & STYLE_MASK != SMOOTH
    }

    /// The instruction with a width of 1, unless it is a sharp join or no blend at all.
    pub(super) fn without_width(self) -> Self {
        if self.is_sharp() || matches!(self.operation(), Operation::Enter { .. }) {
            return self;
        }
        Self {
            blend: 1f32.copysign(self.width()).to_bits() | self.blend & (FLAGS | STYLE_MASK),
            ..self
        }
    }

    pub(super) fn operation(self) -> Operation {
        let (kind, index) = (self.code >> KIND_SHIFT, self.code & LEAF_MASK);
        match (kind >= kind::FIRST_OP, self.has(CLOSE)) {
            (false, false) => Operation::Leaf { kind, index },
            (false, true) => Operation::Close,
            (true, false) => Operation::Enter { kind, index },
            (true, true) => Operation::Leave { kind, index },
        }
    }

    /// The struct and its constants, for the kernels.
    pub(super) fn declaration() -> String {
        let constants = defines(&[
            ("KIND_SHIFT", KIND_SHIFT),
            ("LEAF_MASK", LEAF_MASK),
            ("NEGATE", NEGATE),
            ("LAST", LAST),
            ("OPEN", OPEN),
            ("CLOSE", CLOSE),
            ("FLAGS", FLAGS),
            ("LENGTH_SHIFT", LENGTH_SHIFT),
            ("SMOOTH", SMOOTH),
            ("CHAMFER", CHAMFER),
            ("MORPH", MORPH),
            ("STYLE_MASK", STYLE_MASK),
        ]);
        format!("{constants}#define SHARP {SHARP:e}f\n{}", Self::typedef())
    }

    fn width(self) -> f32 {
        f32::from_bits(self.blend & !FLAGS)
    }
}
