//! Lipschitz bounds from the samples of a formula.

use rayon::prelude::*;

use super::samples::Samples;
use crate::math::quantile;
use crate::scene::graph::{Calibration, Implicit, NestedCells, SlopeGrid};

/// Rounding makes the sampled slopes of a true distance differ by up to this factor.
const NOISE: f64 = 1.03;
/// The steepest place may lie between the samples.
const MARGIN: f64 = 1.25;
/// A value that is never shallower than this share of its steepest slope can stand for a distance.
const SHALLOWEST: f64 = 0.25;
/// A value that stands for a distance may be this many times as steep inside the solid as outside.
const STEEPEST_INSIDE: f64 = 4.0;
/// A bound is taken over a neighbourhood of 1, 2, 4 and so on, up to so many cells each way.
const MAX_RADIUS: usize = 16;
/// The typical slope of an endless surface is that of so many of its finest cells.
const INMOST_CELLS: usize = 256;
const BOUND_LIMITS: [f64; 2] = [1e-12, 1e15];

/// `is_sign_enough` says that nothing reads the value, which may then be scaled.
pub(super) fn calibration(samples: &Samples, is_sign_enough: bool) -> Calibration {
    let steepest =
        |side: usize| f64::from(samples.cells.iter().map(|it| it.slopes[side]).fold(0.0, f32::max));
    let (outer, inner) = (steepest(0), steepest(1));
    let at_surface =
        (0..samples.cells.len()).filter(|&it| samples.has_surface(it) && !samples.is_refined(it));
    let slopes = at_surface.clone().map(|index| samples.cells[index].surface_slope);
    let slopes: Vec<_> = slopes.filter(|&slope| slope > 0.0).collect();
    let slope_at = |slopes, share| quantile(slopes, share).map_or(outer.max(inner), f64::from);
    let [low, high] = [0.02, 0.9].map(|share| slope_at(&slopes[..], share));
    // An endless surface may grow ever steeper, and the part that is looked at is near the middle.
    let inmost =
        if samples.layout.levels > 1 { slopes.len().min(INMOST_CELLS) } else { slopes.len() };
    let typical = slope_at(&slopes[..inmost], 0.5);

    let only_jumps = slopes.is_empty() && at_surface.clone().next().is_some();
    let is_even = !only_jumps
        && outer <= NOISE * high
        && low >= SHALLOWEST * outer
        && inner <= STEEPEST_INSIDE * outer;
    let usual = if is_even { outer } else { typical };
    let is_scaled = is_sign_enough && usual > 0.0 && !(1.0 / NOISE..=NOISE).contains(&usual);
    let gain = if is_scaled { usual.recip().clamp(1e-30, 1e30) } else { 1.0 };
    let own = Calibration { gain, is_sign_enough, ..Calibration::of_slope(1.0) };
    if is_even && (0.5..=NOISE).contains(&(gain * outer)) {
        let inner = if gain * inner <= NOISE { 1.0 } else { MARGIN * gain * inner };
        return Calibration { lipschitz: [if is_sign_enough { 1.0 } else { inner }, inner], ..own };
    }
    let steepest = bound(gain * outer.max(inner));
    let grid = Some(grid(samples, gain, is_sign_enough));
    let solid = at_surface.clone().filter(|&index| samples.has_inside(index)).count();
    let has_inside = 4 * solid > at_surface.count();
    let implicit = Some(Implicit { least_slope: gain * low, has_inside, only_jumps });
    Calibration { lipschitz: [steepest; 2], grid, implicit, ..own }
}

fn bound(slope: f64) -> f64 {
    (MARGIN * slope).clamp(BOUND_LIMITS[0], BOUND_LIMITS[1])
}

/// The slope outside the solid, the slope inside it, and 1 if the surface is there.
type Maxima = [f32; 3];

fn greatest(a: Maxima, b: Maxima) -> Maxima {
    std::array::from_fn(|lane| if a[lane] > b[lane] { a[lane] } else { b[lane] })
}

fn grid(samples: &Samples, gain: f64, is_sign_enough: bool) -> SlopeGrid {
    let (layout, count) = (samples.layout, samples.layout.cells_a_level());
    let capped_slope = samples.capped_slope().unwrap_or(0.0) as f32;
    let own = |index: usize| {
        let [outer, inner] = samples.cells[index].slopes;
        let outer = if outer > 0.0 { outer } else { capped_slope };
        let slopes = if is_sign_enough { [outer, inner] } else { [outer.max(inner); 2] };
        [slopes[0], slopes[1], u8::from(samples.has_surface(index)).into()]
    };
    let mut maxima: Vec<Maxima> = (0..samples.cells.len()).map(own).collect();
    // A coarse cell's few samples miss what the finer levels have seen in it.
    for index in 0..count * (layout.levels - 1) {
        let (level, place) = layout.place_of(index);
        let coarser = layout.index_of(level + 1, place.map(|at| layout.counts[0] / 4 + at / 2));
        maxima[coarser] = greatest(maxima[coarser], maxima[index]);
    }
    let levels = maxima.par_chunks(count).zip(samples.cells.par_chunks(count)).enumerate();
    let cells = levels.flat_map_iter(|(level, (maxima, cells))| {
        let least = cells.iter().map(|cell| cell.least);
        level_of_grid(&layout, level, maxima.to_vec(), &least.collect::<Vec<_>>(), gain)
    });
    SlopeGrid { layout, cells: cells.collect() }
}

/// Each cell takes the neighbourhood that gives its `least` values the longest step. A large one has no
/// surface in its inner half, so that a value which overrates the distance cannot carry a ray far.
fn level_of_grid(
    layout: &NestedCells,
    level: usize,
    mut maxima: Vec<Maxima>,
    least: &[[f32; 2]],
    gain: f64,
) -> Vec<[f32; 4]> {
    let (size, gain) = (layout.size_at(level) as f32, gain as f32);
    // Beyond the edge of any level but the last, there is more that this one has not seen.
    let room: Vec<_> = (0..maxima.len())
        .map(|index| {
            let to_edges =
                layout.place_of(index).1.map(|at| at.min(layout.counts[0].max(at + 1) - 1 - at));
            if level + 1 < layout.levels {
                to_edges.into_iter().min().unwrap_or(0)
            } else {
                MAX_RADIUS
            }
        })
        .collect();
    let mut cells = vec![[0.0; 4]; maxima.len()];
    for radius in (0..=MAX_RADIUS.ilog2()).map(|power| 1 << power) {
        let has_surface_nearer: Vec<_> =
            maxima.iter().map(|[.., surface]| *surface > 0.0).collect();
        dilate(&mut maxima, layout.counts, (radius / 2).max(1));
        for (index, cell) in cells.iter_mut().enumerate() {
            let [outer, inner, _] = maxima[index];
            if radius > 1 && (radius > 2 && has_surface_nearer[index] || radius > room[index]) {
                continue;
            }
            for (side, (slope, best)) in
                [outer, inner].into_iter().zip(cell.as_chunks_mut().0).enumerate()
            {
                let step =
                    |[bound, radius]: [f32; 2]| (gain * least[index][side] / bound).min(radius);
                let own = [bound((gain * slope).into()) as f32, radius as f32 * size];
                if radius == 1 || step(own) > step(*best) {
                    *best = own;
                }
            }
        }
    }
    cells
}

/// Gives each cell the greatest of its own maxima and those of the cells `shift` away along each axis.
fn dilate(maxima: &mut [Maxima], counts: [usize; 3], shift: usize) {
    let mut stride = 1;
    for count in counts {
        let before = maxima.to_vec();
        for (rows, before) in maxima.chunks_mut(stride * count).zip(before.chunks(stride * count)) {
            for (at, row) in rows.chunks_mut(stride).enumerate() {
                let [low, high] = [at.saturating_sub(shift), (at + shift).min(count - 1)]
                    .map(|at| &before[at * stride..]);
                for ((own, low), high) in row.iter_mut().zip(low).zip(high) {
                    *own = greatest(*own, greatest(*low, *high));
                }
            }
        }
        stride *= count;
    }
}
