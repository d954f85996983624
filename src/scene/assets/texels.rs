//! A volume's values as a device's 16-bit image holds them.
//!
//! The device interpolates texels, so they are linear in the value where that leaves enough steps.
//! Where outliers would leave the other values few, the range between the two is squeezed. With
//! values from 0 to 1 and one of 1e9, the texels up to 43,690 stand for 0 to 1.

use super::histogram::{Bin, OUTLIERS};

const TOP: f64 = u16::MAX as f64;
/// Values that have less than this share of the range are crushed by those around them.
const CRUSHED: f64 = 1.0 / 256.0;
/// An empty range that is this many times as wide as a group of values sets the rest apart.
const APART: f64 = 16.0;
/// Up to so many whole numbers are labels, and each gets this share of an even spacing at least.
const MAX_LABELS: usize = 4096;
const MIN_LABEL_SHARE: f64 = 0.125;
/// Voxels with no data have texel 0, and the others then start here. A filtered value below half of
/// it is mostly of the first kind, and is empty.
const FIRST_WITH_MISSING: f64 = 32_768.0;

pub(crate) struct Texels {
    /// Each value that occurs, with its texel, and one more just beyond each end.
    knots: Vec<[f64; 2]>,
    /// Lower texels are empty, whatever the stops.
    pub empty_below: Option<f64>,
}

impl Texels {
    /// `bins` are the values that occur.
    pub(crate) fn new(bins: &[Bin], has_missing: bool) -> Self {
        let first = if has_missing { FIRST_WITH_MISSING } else { 0.0 };
        let knot =
            |(bin, position): (&Bin, f64)| [bin.0, (first + position * (TOP - first)).round()];
        let mut knots: Vec<_> = bins.iter().zip(positions(bins)).map(knot).collect();
        let ([least, low], [most, high]) = (knots[0], knots[knots.len() - 1]);
        let step = match knots.iter().find(|[_, texel]| *texel > low) {
            Some([value, texel]) => (value - least) / (texel - low),
            None => least.abs().max(1.0) / TOP,
        };
        knots.insert(0, [(least - step).min(least.next_down()), low - 1.0]);
        knots.push([(most + step).max(most.next_up()), high + 1.0]);
        Self { knots, empty_below: has_missing.then_some(first / 2.0) }
    }

    /// A value's texel. It is whole for a value that occurs, and at most 1 beyond the texels of
    /// those.
    pub fn texel_of(&self, value: f64) -> f64 {
        interpolate(&self.knots, 0, value)
    }

    pub fn value_of(&self, texel: f64) -> f64 {
        interpolate(&self.knots, 1, texel)
    }
}

/// Interpolates the knots from their part `from` to the other part. Both rise, and the ends hold.
pub(crate) fn interpolate(knots: &[[f64; 2]], from: usize, x: f64) -> f64 {
    let next = knots.partition_point(|knot| knot[from] <= x);
    let [low, high] = [next.saturating_sub(1), next.min(knots.len() - 1)].map(|at| knots[at]);
    let span = high[from] - low[from];
    let share = if span > 0.0 { (x - low[from]) / span } else { 0.0 };
    low[1 - from] + share * (high[1 - from] - low[1 - from])
}

/// A place from 0 to 1 for each of the rising values.
pub(crate) fn positions(bins: &[Bin]) -> Vec<f64> {
    let is_whole = bins.iter().all(|bin| bin.0.fract() == 0.0);
    let mut gaps = match is_whole && width(bins) <= TOP {
        true => plain_gaps(bins, 1.0),
        false => squeezed_gaps(bins, 1.0),
    };
    if is_whole && bins.len() <= MAX_LABELS && gaps.iter().any(|gap| gap * TOP < 0.99) {
        let least = MIN_LABEL_SHARE / bins.len() as f64;
        gaps.iter_mut().for_each(|gap| *gap = gap.max(least));
    }
    let (total, mut sum) = (gaps.iter().sum::<f64>(), 0.0);
    let ends = gaps.iter().map(|gap| {
        sum += gap;
        sum / total
    });
    [0.0].into_iter().chain(ends).collect()
}

fn width(bins: &[Bin]) -> f64 {
    bins[bins.len() - 1].0 - bins[0].0
}

/// The gaps from each value to the next, scaled to add up to `total`.
fn plain_gaps(bins: &[Bin], total: f64) -> Vec<f64> {
    bins.windows(2).map(|pair| total * (width(pair) / width(bins))).collect()
}

/// The same, but the outliers on a side get half as much as the bulk: one half of that for the way
/// to them, and the other among themselves.
fn squeezed_gaps(bins: &[Bin], total: f64) -> Vec<f64> {
    if bins.len() < 3 {
        return plain_gaps(bins, total);
    }
    let (first, last) = bulk(bins);
    let (below, above) = (&bins[..first], &bins[last + 1..]);
    let side =
        total / [below, above].iter().fold(2.0, |sum, side| sum + f64::from(!side.is_empty()));
    let outliers = |bins: &[Bin]| match bins.len() {
        0 => (None, Vec::new()),
        1 => (Some(side), Vec::new()),
        _ => (Some(side / 2.0), squeezed_gaps(bins, side / 2.0)),
    };
    let ((way_down, mut gaps), (way_up, higher)) = (outliers(below), outliers(above));
    gaps.extend(way_down);
    gaps.extend(plain_gaps(&bins[first..=last], 2.0 * side));
    gaps.extend(way_up.into_iter().chain(higher));
    gaps
}

/// The first and the last bin that are no outliers. The bulk grows from the densest quarter of the
/// values, over the nearest first. Unless it ends crushed, it is all of them.
fn bulk(bins: &[Bin]) -> (usize, usize) {
    let (count, end) = ((bins.len() / 4).max(2), bins.len() - 1);
    let widths = bins.windows(count).map(width).enumerate();
    let mut first = widths.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(first, _)| first);
    let mut last = first + count - 1;

    let voxels = |bins: &[Bin]| bins.iter().map(|bin| bin.1).sum::<f64>();
    let few = OUTLIERS * (voxels(bins) - bins.iter().map(|bin| bin.1).fold(0.0, f64::max));
    let (mut voxels_below, mut voxels_above) = (voxels(&bins[..first]), voxels(&bins[last + 1..]));
    loop {
        let extent = width(&bins[first..=last]);
        if extent >= CRUSHED * width(bins) {
            return (0, end);
        }
        let gap = |low: usize, beyond: f64| {
            Some(width(&bins[low..low + 2])).filter(|gap| *gap <= APART * extent && beyond > few)
        };
        let down = (first > 0).then(|| gap(first - 1, voxels_below)).flatten();
        let up = (last < end).then(|| gap(last, voxels_above)).flatten();
        match (down, up) {
            (None, None) => return (first, last),
            (Some(down), up) if up.is_none_or(|up| down < up) => {
                first -= 1;
                voxels_below -= bins[first].1;
            }
            _ => {
                last += 1;
                voxels_above -= bins[last].1;
            }
        }
    }
}
