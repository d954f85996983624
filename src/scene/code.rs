//! A formula's code, as the OpenCL C that kernels call.

use std::sync::Arc;

use super::assets::Texture;
use super::{Diagnostic, Span};

/// What a formula was written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    OpenCl,
    Glsl,
}

#[derive(Debug)]
pub(crate) struct Code {
    /// Tells it from the scene's other formulas.
    pub id: usize,
    pub language: Language,
    /// The first node that has it.
    pub node: Span,
    /// Each name that it defines starts with a `$`, which stands for a prefix of its own. It defines:
    ///
    /// ```c
    /// float $distance(float3 p, global const float4* values);
    /// float8 $surface(float3 p, global const float4* values); // the colour, the id and the orbit
    /// ```
    ///
    /// The first of the `values` says how many words before it each picture is. The variables follow.
    pub text: String,
    /// Where each line of `text` was written.
    pub lines: Vec<Span>,
    /// The scene's variables that it mentions.
    pub variables: Vec<String>,
    /// Whether `$surface` gives a colour.
    pub has_color: bool,
    pub pictures: [Option<Arc<Texture>>; Self::CHANNELS.len()],
    /// Its bounded loops.
    pub loops: Vec<Span>,
    pub warnings: Vec<Diagnostic>,
}

impl Code {
    pub const CHANNELS: [&str; 4] = ["iChannel0", "iChannel1", "iChannel2", "iChannel3"];
    /// The index of the first variable among the `values`.
    pub const FIRST_VALUE: usize = 1;
    /// The most operations that the loops of a formula in GLSL may spend on one point.
    pub const MAX_WORK: usize = 1_000_000;
    /// Past that, its value is the NaN with these bits, plus the loop's number from 1.
    pub const ENDLESS_LOOP: u32 = 0x7fd0_0000;

    /// Whether the two would compute the same.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let pictures =
            |code: &Self| code.pictures.each_ref().map(|it| it.as_ref().map(Arc::as_ptr));
        self.text == other.text
            && self.variables == other.variables
            && pictures(self) == pictures(other)
    }
}
