//! A part of a field that has a point or a value of its own: a modifier, a repeat, or just a guard.

use std::f64::consts::{FRAC_PI_2, TAU};

use nalgebra::vector;

use super::Aabb;
use super::leaf::{Leaf, Numbers, Records, Word};
use super::placement::Placement;
use crate::layout::float4;
use crate::scene::Span;
use crate::scene::catalog::Modifier;
use crate::scene::model::{Repetition, Vec3};

/// A taper keeps at least this share of its children's width, so that its slope is finite.
pub(super) const NARROWEST: f64 = 1e-3;
/// A copy is evaluated from this share of a cell outside its window, which bounds the steps there.
pub(super) const COPY_MARGIN: f64 = 0.125;
/// The same for a guard, as a share of its box.
const GUARD_MARGIN: f64 = 0.05;
/// An endless repeat ends this many cells out, where single precision still counts them.
const LAST_CELL: f64 = 4e6;
const FAR: f64 = 1e16;

/// Its numbers are in the world's units.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Guard,
    Repeat(Repetition),
    Modify(Modifier, Numbers),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ScopeKind {
    Guard,
    Repeat,
    Modify(Modifier),
}

#[derive(Debug)]
pub(super) struct Scope {
    pub action: Action,
    pub placement: Placement,
    /// The largest value of the scope that can still shape the field's surface.
    pub reach: f64,
    /// Along the placement's axes, and outside it the scope's value is beyond its reach.
    pub guard: Aabb,
    /// A repeat evaluates a copy for the points in this box around that copy's origin.
    pub window: Aabb,
    pub span: Span,
    /// The place of its leaf among those of the tree's terms.
    pub slot: usize,
    /// If it is run as one leaf.
    pub fusion: Option<Fusion>,
}

#[derive(Debug)]
pub(super) struct Fusion {
    /// Which of the field's compounds it is.
    pub compound: usize,
    pub material: u32,
    pub grain: f32,
    /// The compound's tape with this scope's widths.
    pub words: Vec<Word>,
}

impl ScopeKind {
    pub const fn number(self) -> u32 {
        match self {
            Self::Guard => 0,
            Self::Repeat => 1,
            Self::Modify(modifier) => 2 + modifier as u32,
        }
    }
}

impl Modifier {
    pub(super) fn warps(self) -> bool {
        !matches!(self, Self::Offset | Self::Shell | Self::Displace)
    }

    pub(super) fn finishes(self) -> bool {
        !self.warps() || self == Self::Extrude
    }
}

impl Action {
    pub fn kind(&self) -> ScopeKind {
        match *self {
            Self::Guard => ScopeKind::Guard,
            Self::Repeat(_) => ScopeKind::Repeat,
            Self::Modify(modifier, _) => ScopeKind::Modify(modifier),
        }
    }

    /// How far the value can lie below the children's.
    pub fn growth(&self) -> f64 {
        match *self {
            Self::Modify(Modifier::Offset, n) => n[0],
            Self::Modify(Modifier::Shell, n) => n[0] / 2.0,
            Self::Modify(Modifier::Displace, n) => n[0].abs(),
            _ => 0.0,
        }
    }

    /// How much further from zero than the value the children's can be, and still matter.
    pub fn added_reach(&self) -> f64 {
        match *self {
            Self::Modify(Modifier::Extrude, n) => n[1],
            _ => self.growth().abs(),
        }
    }

    /// Holds the points that the children see in `inner`, as far as the value is up to `level`.
    pub fn image(&self, inner: &Aabb, level: f64) -> Aabb {
        let (Aabb { min, max }, upright) = (*inner, |radius: f64| Aabb {
            min: vector![-radius, inner.min.y, -radius],
            max: vector![radius, inner.max.y, radius],
        });
        match *self {
            _ if inner.is_empty() => Aabb::EMPTY,
            Self::Repeat(repetition) if !repetition.is_wound => inner.grown_by(
                repetition.spacing.component_mul(&repetition.counts.add_scalar(-1.0)) / 2.0,
            ),
            Self::Guard | Self::Repeat(_) => *inner,
            Self::Modify(modifier, n) => match modifier {
                Modifier::Offset | Modifier::Shell | Modifier::Displace => *inner,
                Modifier::Elongate => inner.grown_by(vector![n[0], n[1], n[2]] / 2.0),
                Modifier::Twist => upright(min.abs().sup(&max.abs()).xz().norm()),
                Modifier::Bend => bent(inner, n[0].to_radians()),
                Modifier::Taper => {
                    let at = |width: f64| {
                        let factors = vector![width, 1.0, width];
                        // Zero times an endless width is still zero.
                        let scaled = |end: Vec3| {
                            end.zip_map(&factors, |x, by| if x == 0.0 { x } else { x * by })
                        };
                        Aabb { min: scaled(min), max: scaled(max) }
                    };
                    let [low, high] = taper_widths(inner, n[0]).map(at);
                    low.hull(&high)
                }
                Modifier::Extrude => {
                    let half = n[0] / 2.0 + level;
                    Aabb { min: min.xy().push(-half), max: max.xy().push(half) }
                }
                Modifier::Revolve if max.x + n[0] < 0.0 => Aabb::EMPTY,
                Modifier::Revolve => upright(max.x + n[0]),
            },
        }
    }
}

/// The least share of its children's slope that a taper keeps, if they lie in `inner`.
pub(super) fn flattening(inner: &Aabb, rate: f64) -> f64 {
    if inner.is_empty() {
        1.0
    } else {
        taper_widths(inner, rate).into_iter().fold(1.0, f64::max).recip()
    }
}

fn taper_widths(inner: &Aabb, rate: f64) -> [f64; 2] {
    [inner.min.y, inner.max.y]
        .map(|y| if rate == 0.0 { 1.0 } else { (1.0 - rate * y).max(NARROWEST) })
}

/// The box of the ring sector that `inner` is bent into.
fn bent(inner: &Aabb, curvature: f64) -> Aabb {
    let mut image = Aabb {
        min: Aabb::EMPTY.min.xy().push(inner.min.z),
        max: Aabb::EMPTY.max.xy().push(inner.max.z),
    };
    // What would lie beyond the centre is never seen.
    let sides =
        [inner.min.x, inner.max.x].map(|x| if curvature * x > 1.0 { curvature.recip() } else { x });
    if sides.iter().any(|x| x.is_infinite()) {
        return Aabb {
            min: Aabb::ENDLESS.min.xy().push(inner.min.z),
            max: Aabb::ENDLESS.max.xy().push(inner.max.z),
        };
    }
    let [a, b] = [inner.min.y, inner.max.y].map(|y| y * curvature);
    let (first, last) = if (b - a).abs() < TAU { (a.min(b), a.max(b)) } else { (0.0, TAU) };
    let quarters = (0..5).map(|turn| ((first / FRAC_PI_2).ceil() + f64::from(turn)) * FRAC_PI_2);
    for angle in quarters.filter(|angle| *angle < last).chain([first, last]) {
        for x in sides {
            let rise = 2.0 * (angle / 2.0).sin().powi(2) / curvature;
            let point =
                vector![x * angle.cos() + rise, (curvature.recip() - x) * angle.sin(), inner.min.z];
            image = image.hull(&Aabb { min: point, max: point });
        }
    }
    image
}

impl Scope {
    pub fn new(action: Action, placement: Placement, span: Span, slot: usize) -> Self {
        Self {
            action,
            placement,
            reach: 0.0,
            guard: Aabb::ENDLESS,
            window: Aabb::EMPTY,
            span,
            slot,
            fusion: None,
        }
    }

    /// Whether its value is no true distance, even where its children's are.
    pub fn distorts(&self) -> bool {
        use Modifier::{Bend, Displace, Taper, Twist};
        self.placement.is_stretched
            || matches!(self.action, Action::Modify(Bend | Displace | Taper | Twist, _))
    }

    /// The most copies that one evaluation walks over.
    pub fn overlap(&self) -> f64 {
        let Action::Repeat(Repetition { spacing, counts, is_wound }) = self.action else {
            return 1.0;
        };
        let cells = self.window.size().component_div(&spacing);
        // Pruning a large cell may add a neighbour. A bend's is a whole circle away, and seldom is.
        let extra = 2.0 * COPY_MARGIN + if is_wound { 1.0 } else { 2.0 };
        cells.zip_map(&counts, |cells, count| (cells + extra).floor().min(count)).product()
    }

    /// The guard's two words, then a repeat's seven or a compound's tape, as `kernels/scope.cl` reads them.
    pub fn record(&self, records: &mut Records) {
        let size = Some(self.guard.finite_size()).filter(|size| *size > 0.0);
        let margin = GUARD_MARGIN * size.unwrap_or(self.placement.scale);
        let corner = |corner: Vec3| corner.map(|x| x.clamp(-FAR, FAR));
        let words = records.add_words([
            float4(corner(self.guard.min), margin.min(FAR / 10.0)),
            float4(corner(self.guard.max), 0.0),
        ]);
        let mut numbers = Numbers::default();
        match self.action {
            Action::Guard => {}
            Action::Modify(_, own) => numbers = own,
            Action::Repeat(repetition @ Repetition { spacing, .. }) => {
                let density =
                    spacing.map(|spacing| if spacing > 0.0 { spacing.recip() } else { 0.0 });
                let in_cells =
                    |end: Vec3| end.zip_map(&density, |x, by| if by > 0.0 { x * by } else { 0.0 });
                let [least, most] = repetition
                    .indices()
                    .map(|ends| ends.map(|end| end.clamp(-LAST_CELL, LAST_CELL)));
                let (low, high) = (in_cells(self.window.min), in_cells(self.window.max));
                let lanes = [spacing, density, repetition.start(), low, high, least, most];
                records.add_words(lanes.map(|xyz| float4(xyz, 0.0)));
            }
        }
        records.add_words(self.fusion.iter().flat_map(|fusion| &fusion.words).copied());
        let (material, grain) =
            self.fusion.as_ref().map_or((0, 0.0), |own| (own.material, own.grain));
        records.add_leaf(Leaf { grain, ..Leaf::new(&self.placement, &numbers, material) }, words);
    }
}
