//! A part of an SDF that has a point or a value of its own: a modifier, a repeat, or just a guard.

use std::sync::Arc;

use super::boundary::{self, Demand, Isolevel};
use super::cpu::modifiers;
use super::extent::Extent;
use super::leaf::{ISOLEVEL_COUNT, Leaf, Numbers, Records, Word};
use super::redistance::Redistancing;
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
/// Children that are steeper than this are still evaluated only this many times as far out.
const MAX_LIPSCHITZ: f64 = 4.0;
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

#[derive(Clone, Debug)]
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
    /// Its index among the scene graph's nodes, and where that node's origin is along the transform's axes.
    pub node: usize,
    pub shift: Vec3,
    /// Set if its children's value may be no true distance where it needs one.
    pub redistancing: Option<Arc<Redistancing>>,
    /// The place of its leaf among those of the tree's terms.
    pub slot: usize,
    /// Set if the op is run as one compound leaf.
    pub fusion: Option<Fusion>,
}

#[derive(Clone, Debug)]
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

    pub fn modifier(&self) -> Option<Modifier> {
        if let Self::Modify(modifier, _) = *self { Some(modifier) } else { None }
    }

    /// Whether it makes two surfaces of its children's one.
    pub fn has_two_sides(&self) -> bool {
        matches!(self.modifier(), Some(Modifier::Shell | Modifier::Hollow))
    }

    /// The levels other than 0 at which it takes its children's value for a true distance.
    pub fn levels_read(&self) -> Vec<f64> {
        if let Self::Modify(modifier, numbers) = self {
            modifier.levels_read(numbers)
        } else {
            Vec::new()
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
            node: 0,
            shift: Vec3::zeros(),
            redistancing: None,
            slot,
            fusion: None,
        }
    }

    /// What its children's value is measured from afresh, in turn.
    pub fn isolevels(&self) -> &[Isolevel] {
        self.redistancing.as_ref().map_or(&[], |own| &own.isolevels)
    }

    /// How many times its true distance a warped child's value may be, if it measures from a boundary.
    pub fn children_lipschitz(&self) -> f64 {
        self.isolevels().first().map_or(1.0, |own| own.boundary.lipschitz.min(MAX_LIPSCHITZ))
    }

    /// Where the children's value, once measured, can leave its own at most `level`. Without a boundary
    /// that is `unmeasured`.
    pub fn children_extent(&self, unmeasured: Extent, level: f64) -> Extent {
        let last = self.isolevels().last();
        last.map_or(unmeasured, |own| own.bounds(level + self.action.growth()).into())
    }

    /// Which of its children's values, once they are measured, must be exact.
    pub fn demand(&self) -> Demand {
        let (read, reach) = (self.action.levels_read(), self.reach);
        match (self.action.modifier(), &read[..]) {
            (Some(Modifier::Offset | Modifier::Shell), [_, ..]) => Demand { surfaces: read, reach },
            (Some(Modifier::Hollow), &[inner]) => Demand { surfaces: vec![inner, 0.0], reach },
            (Some(Modifier::Extrude), &[deepest, ..]) => Demand::up_to(deepest, reach),
            _ => Demand { surfaces: vec![0.0], reach },
        }
    }

    /// The least and the greatest of its children's values that can shape the surface.
    fn band(&self) -> [f64; 2] {
        let mut levels = self.action.levels_read();
        levels.extend(
            (self.action.modifier() != Some(Modifier::Offset) || levels.is_empty()).then_some(0.0),
        );
        let ends = [f64::min, f64::max].map(|end| levels.iter().copied().fold(levels[0], end));
        [ends[0] - self.reach, ends[1] + self.reach]
    }

    fn to_own_axes(&self, outer: Vec3) -> Vec3 {
        self.transform.axes * (outer - self.transform.origin)
    }

    /// The point that the children see, or that a repeat's copies are laid around.
    pub fn warp(&self, outer: Vec3) -> Vec3 {
        let p = self.to_own_axes(outer);
        if let OpAction::Modify(modifier, numbers) = &self.action {
            modifiers::warp(*modifier, p, numbers)
        } else {
            p
        }
    }

    /// The most that this point moves, while `outer` moves by `radius`.
    pub fn warped_radius(&self, outer: Vec3, radius: f64) -> f64 {
        let OpAction::Modify(modifier, numbers) = &self.action else { return radius };
        modifiers::warped_radius(*modifier, self.to_own_axes(outer), radius, numbers)
    }

    /// Its value, from its children's once that is measured.
    pub fn finish(&self, value: f64, outer: Vec3) -> f64 {
        let OpAction::Modify(modifier, numbers) = &self.action else { return value };
        modifiers::finish(*modifier, value, self.to_own_axes(outer), numbers)
    }

    /// The most that its value changes within `radius`, where its children's does by `change`.
    pub fn finished_change(&self, change: f64, radius: f64) -> f64 {
        let OpAction::Modify(modifier, numbers) = &self.action else { return change };
        modifiers::finished_change(*modifier, change, radius, numbers)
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
        if let Some(own) = &self.redistancing {
            boundary::record(&own.isolevels, self.band(), own.device_error, records);
        }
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
        numbers[ISOLEVEL_COUNT] = self.isolevels().len() as f64;
        records.add_words(self.fusion.iter().flat_map(|fusion| &fusion.words).copied());
        let (material, grain) =
            self.fusion.as_ref().map_or((0, 0.0), |own| (own.material, own.grain));
        records.set_leaf(
            self.slot,
            Leaf { grain, ..Leaf::new(&self.transform, &numbers, material) },
            words,
        );
    }
}
