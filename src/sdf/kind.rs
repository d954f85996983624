//! The number by which an instruction names a kind of leaf or of domain op.
//!
//! Built-in kinds have the same number in every scene. Only fractals, formulas and compounds, whose
//! code is made for the scene, are numbered within it.

use super::domain_op::OpKind;
use super::shape::LeafKind;
use crate::scene::limits::PROGRAMS;
use crate::scene::schema::{Modifier, Primitive};

// Below these, each primitive has two numbers: without its own axes, and with them.
pub(super) const INSTANCE: u32 = 106;
pub(super) const CURVE: u32 = 107;
pub(super) const OUTLINE: u32 = 108;
pub(super) const POLYHEDRON: u32 = 109;
pub(super) const BAKED: u32 = 110;
pub(super) const HEIGHTMAP: u32 = 111;
pub(super) const FIRST_ESTIMATE: u32 = 112;
pub(super) const FIRST_COMPOUND: u32 = 176;
pub(super) const FIRST_OP: u32 = 224;
pub(super) const COUNT: u32 = 256;

pub(super) const REPEAT: u32 = OpKind::Repeat.number();

const _: () = assert!(
    2 * Primitive::ALL.len() <= INSTANCE as usize
        && PROGRAMS.0 <= (FIRST_COMPOUND - FIRST_ESTIMATE) as usize
        && 2 + Modifier::ALL.len() <= (COUNT - FIRST_OP) as usize
);

impl LeafKind {
    /// `kinds` are the scene's, in order.
    pub fn number(&self, kinds: &[Self]) -> u32 {
        match *self {
            Self::Primitive { primitive, uses_axes } => 2 * primitive as u32 + u32::from(uses_axes),
            Self::Instance => INSTANCE,
            Self::Curve => CURVE,
            Self::Outline => OUTLINE,
            Self::Polyhedron => POLYHEDRON,
            Self::Heightmap => HEIGHTMAP,
            Self::BakedShape => BAKED,
            Self::Fractal { .. } | Self::AnyFractal | Self::Formula { .. } => {
                let estimates = &kinds[kinds.partition_point(|kind| !kind.is_estimate())..];
                FIRST_ESTIMATE + estimates.partition_point(|kind| kind < self) as u32
            }
        }
    }
}

impl OpKind {
    pub const fn number(self) -> u32 {
        FIRST_OP
            + match self {
                Self::Guard => 0,
                Self::Repeat => 1,
                Self::Modify(modifier) => 2 + modifier as u32,
            }
    }
}
