//! The rounds of sampling that one formula takes, each in the box that the last one has found.

use super::role::Role;
use super::sampler::Job;
use super::samples::Samples;
use super::slopes;
use crate::math::{Aabb, Vec3};
use crate::scene::graph::{Calibration, Formula, NestedCells};

/// The cells along the longest side of a box, for a scene with few formulas and for one with many.
const SIDES: [f64; 2] = [32.0, 8.0];
/// Up to so many formulas get the finest cells. More share about the same number of samples.
const FEW_FORMULAS: f64 = 4.0;
/// The cells along a level of nested grids, and up to how many formulas get that many.
const NESTED_SIDES: [(usize, usize); 3] = [(12, 128), (8, 512), (4, usize::MAX)];
/// The cells along a box whose slope is given, which is sampled only for a loop that never ends.
const TRIAL_SIDE: f64 = 4.0;
/// The cells along the box that is fitted to a speck, those to spare included.
const SPECK_CELLS: f64 = 4.0;
/// The rounds end when they could have made a box this many times smaller.
const MAX_SHRINKING: f64 = 262_144.0;

/// How many cells lie along the side of a box, and along a level of nested grids.
#[derive(Clone, Copy, Debug)]
pub(super) struct Density {
    side: f64,
    nested_side: usize,
}

impl Density {
    /// For a scene with so many different formulas.
    pub fn among(count: usize) -> Self {
        let side = SIDES[0] * (FEW_FORMULAS / count as f64).cbrt();
        let nested = NESTED_SIDES.into_iter().find(|&(_, most)| count <= most);
        Self {
            side: side.clamp(SIDES[1], SIDES[0]).round(),
            nested_side: nested.map_or(0, |it| it.0),
        }
    }
}

pub(super) struct Fit<'a> {
    pub job: Job<'a>,
    role: Role,
    side: f64,
    /// A box around the formula, which is infinite until one is sure.
    bounds: Aabb,
    round: i32,
}

pub(super) enum Outcome<'a> {
    Again(Fit<'a>),
    Done { calibration: Calibration, is_empty: bool },
}

impl<'a> Fit<'a> {
    pub fn new(formula: &'a Formula, role: Role, Density { side, nested_side }: Density) -> Self {
        let layout = formula.half_extent.map_or(all_space(nested_side), |half| {
            let side = if formula.slope.is_some() { TRIAL_SIDE } else { side };
            cells_in(&Aabb::around(Vec3::zeros(), half), side)
        });
        let job = Job { formula, reach: role.reach, layout };
        Self { job, role, side, bounds: Aabb::INFINITE, round: 0 }
    }

    /// `samples` are those of its job.
    pub fn after(self, samples: &Samples) -> Outcome<'a> {
        let (Job { formula, layout, .. }, occupied) = (self.job, samples.occupied());
        let finest = NESTED_SIDES[0].0;
        if occupied.is_empty() && layout.levels > 1 && layout.counts[0] < finest {
            return Outcome::Again(Self {
                job: Job { layout: all_space(finest), ..self.job },
                ..self
            });
        }
        let (fitted, mut bounds) = (occupied.overlap(&self.bounds), self.bounds);
        if self.may_shrink(samples, &occupied) && !fitted.is_empty() && !fitted.is_infinite() {
            // Coarse cells shrink a box slowly, so a smaller gain is worth another round of them.
            let least_gain = 0.5 * self.side / SIDES[0];
            if fitted.size().max() <= (1.0 - least_gain) * bounds.size().max() {
                let job = Job { layout: cells_in(&fitted, self.side), ..self.job };
                return Outcome::Again(Self { job, bounds: fitted, round: self.round + 1, ..self });
            }
            bounds = fitted;
        }
        let measured = || slopes::calibration(samples, self.role.reach == 0.0);
        let own = formula.slope.map_or_else(measured, Calibration::of_slope);
        let is_empty = formula.slope.is_none() && occupied.is_empty();
        Outcome::Done { calibration: Calibration { bounds, ..own }, is_empty }
    }

    fn may_shrink(&self, samples: &Samples, occupied: &Aabb) -> bool {
        let formula = self.job.formula;
        // A cap on the value can hide a further part, unless it leaves room for all that has been found.
        let may_hide_parts = || {
            let slope = formula.slope.or_else(|| samples.capped_slope());
            let room = samples.flat_value().zip(slope).map(|(value, slope)| value / slope);
            room.is_some_and(|room| room < occupied.size().max())
        };
        match self.round {
            0 => formula.half_extent.is_none() && !self.role.must_stay_endless && !may_hide_parts(),
            round => (self.side / SPECK_CELLS).powi(round) < MAX_SHRINKING,
        }
    }
}

/// Nested grids that reach from an eighth of a unit to 32,768 units.
fn all_space(side: usize) -> NestedCells {
    NestedCells {
        centre: Vec3::zeros(),
        cell_size: 0.25 / side as f64,
        counts: [side; 3],
        levels: 19,
    }
}

/// One level of cells that covers a box, with `side` of them along its longest side.
fn cells_in(aabb: &Aabb, side: f64) -> NestedCells {
    let cell_size = aabb.size().max() / side;
    let counts = aabb.size().map(|length| (length / cell_size).ceil().clamp(1.0, side) as usize);
    NestedCells { centre: aabb.centre(), cell_size, counts: counts.into(), levels: 1 }
}
