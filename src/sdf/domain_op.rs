//! A part of an SDF that has a point or a value of its own: a modifier, a repeat, or just a guard.

use super::leaf::{Leaf, Numbers, Records, Word};
use super::transform::Transform;
use crate::gpu::layout::{device_struct, float3, float4};
use crate::math::{Aabb, Vec3};
use crate::scene::Span;
use crate::scene::graph::Repetition;
use crate::scene::schema::Modifier;

/// A copy is evaluated from this share of a cell outside its window, which bounds the steps there.
pub(super) const COPY_MARGIN: f64 = 0.125;
/// A guarded op is evaluated from this share of its box's size outside it.
const GUARD_MARGIN: f64 = 0.05;
/// An infinite repeat ends this many cells out, where single precision still counts them.
const LAST_CELL: f64 = 4e6;
const FAR: f64 = 1e16;

device_struct! {
    /// Outside this box a domain op cannot shape the surface.
    struct GuardBox {
        low: [f32; 3],
        /// The op is still evaluated this far outside, which bounds the steps there.
        margin: f32,
        high: [f32; 4],
    }
}

device_struct! {
    struct RepeatGrid {
        spacing: [f32; 4],
        cells_per_unit: [f32; 4],
        /// Where the copy with index 0 is.
        start: [f32; 4],
        /// In cells: a copy is evaluated for the points in this box around its origin.
        window_low: [f32; 4],
        window_high: [f32; 4],
        first_index: [f32; 4],
        last_index: [f32; 4],
    }
}

/// What a domain op does. Its numbers are in the world's units.
#[derive(Clone, Copy, Debug)]
pub(super) enum OpAction {
    Guard,
    Repeat(Repetition),
    Modify(Modifier, Numbers),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum OpKind {
    Guard,
    Repeat,
    Modify(Modifier),
}

#[derive(Debug)]
pub(super) struct DomainOp {
    pub action: OpAction,
    pub transform: Transform,
    /// The largest value of the domain op that can still shape the SDF's surface.
    pub reach: f64,
    /// A box along the transform's axes. Outside it, the op's value is beyond its reach.
    pub guard: Aabb,
    /// A repeat evaluates a copy for the points in this box around that copy's origin.
    pub window: Aabb,
    pub span: Span,
    /// The place of its leaf among those of the tree's terms.
    pub slot: usize,
    /// Set if the op is run as one compound leaf.
    pub fusion: Option<Fusion>,
}

#[derive(Debug)]
pub(super) struct Fusion {
    /// Which of the SDF's compounds it is.
    pub compound: usize,
    pub material: u32,
    pub grain: f32,
    /// The compound's tape with this domain op's widths.
    pub words: Vec<Word>,
}

impl OpAction {
    pub fn kind(&self) -> OpKind {
        match *self {
            Self::Guard => OpKind::Guard,
            Self::Repeat(_) => OpKind::Repeat,
            Self::Modify(modifier, _) => OpKind::Modify(modifier),
        }
    }

    /// How far the value can lie below the children's.
    pub fn growth(&self) -> f64 {
        if let Self::Modify(modifier, numbers) = self { modifier.growth(numbers) } else { 0.0 }
    }

    /// How much further from zero than the value the children's can be, and still matter.
    pub fn added_reach(&self) -> f64 {
        if let Self::Modify(modifier, numbers) = self { modifier.added_reach(numbers) } else { 0.0 }
    }

    /// A box around the points that the children see in `inner`, as far as the value is up to
    /// `level`.
    pub fn image(&self, inner: &Aabb, level: f64) -> Aabb {
        match self {
            _ if inner.is_empty() => Aabb::EMPTY,
            Self::Repeat(repetition) if !repetition.is_wound => inner.grown_by(
                repetition.spacing.component_mul(&repetition.counts.add_scalar(-1.0)) / 2.0,
            ),
            Self::Guard | Self::Repeat(_) => *inner,
            Self::Modify(modifier, numbers) => modifier.image(numbers, inner, level),
        }
    }
}

impl DomainOp {
    pub fn new(action: OpAction, transform: Transform, span: Span, slot: usize) -> Self {
        Self {
            action,
            transform,
            reach: 0.0,
            guard: Aabb::INFINITE,
            window: Aabb::EMPTY,
            span,
            slot,
            fusion: None,
        }
    }

    /// Whether its value is no true distance, even where its children's are.
    pub fn distorts(&self) -> bool {
        self.transform.is_stretched
            || matches!(self.action, OpAction::Modify(modifier, _) if modifier.traits().distorts)
    }

    /// The most copies that one evaluation walks over.
    pub fn overlap(&self) -> f64 {
        let OpAction::Repeat(Repetition { spacing, counts, is_wound }) = self.action else {
            return 1.0;
        };
        let cells = self.window.size().component_div(&spacing);
        // Pruning a large cell may add a neighbour. A bend's is a whole circle away, and seldom is.
        let extra = 2.0 * COPY_MARGIN + if is_wound { 1.0 } else { 2.0 };
        cells.zip_map(&counts, |cells, count| (cells + extra).floor().min(count)).product()
    }

    /// Writes the op's leaf. Its words are a [`GuardBox`], and then a repeat's [`RepeatGrid`] or a
    /// compound's tape.
    pub fn record(&self, records: &mut Records) {
        let size = Some(self.guard.finite_size()).filter(|size| *size > 0.0);
        let margin = GUARD_MARGIN * size.unwrap_or(self.transform.scale);
        let corner = |corner: Vec3| corner.map(|x| x.clamp(-FAR, FAR));
        let words = records.add_struct(GuardBox {
            low: float3(corner(self.guard.min)),
            margin: margin.min(FAR / 10.0) as f32,
            high: float4(corner(self.guard.max)),
        });
        let mut numbers = Numbers::default();
        match self.action {
            OpAction::Guard => {}
            OpAction::Modify(_, own) => numbers = own,
            OpAction::Repeat(repetition @ Repetition { spacing, .. }) => {
                let density =
                    spacing.map(|spacing| if spacing > 0.0 { spacing.recip() } else { 0.0 });
                let in_cells =
                    |end: Vec3| end.zip_map(&density, |x, by| if by > 0.0 { x * by } else { 0.0 });
                let [least, most] = repetition
                    .indices()
                    .map(|ends| ends.map(|end| end.clamp(-LAST_CELL, LAST_CELL)));
                records.add_struct(RepeatGrid {
                    spacing: float4(spacing),
                    cells_per_unit: float4(density),
                    start: float4(repetition.start()),
                    window_low: float4(in_cells(self.window.min)),
                    window_high: float4(in_cells(self.window.max)),
                    first_index: float4(least),
                    last_index: float4(most),
                });
            }
        }
        records.add_words(self.fusion.iter().flat_map(|fusion| &fusion.words).copied());
        let (material, grain) =
            self.fusion.as_ref().map_or((0, 0.0), |own| (own.material, own.grain));
        records.add_leaf(Leaf { grain, ..Leaf::new(&self.transform, &numbers, material) }, words);
    }
}
