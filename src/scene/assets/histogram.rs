//! The values that set a volume's default look.

use rayon::prelude::*;

use super::texels::{interpolate, positions};

/// Outside its circle of view, a CT scan is padded with a value far below that of air.
const CT_PADDING: f64 = -1500.0;
/// This share of the voxels that are not the commonest is taken for outliers, at each end.
pub(crate) const OUTLIERS: f64 = 0.001;

/// Typical values of a volume, in rising order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Landmarks {
    pub least: f64,
    /// The mean of the background, and the value that parts it from the subject.
    pub background: f64,
    pub surface: f64,
    /// The value that parts the subject's softer stuff from its denser.
    pub dense: f64,
    pub densest: f64,
    pub most: f64,
}

/// A value, and how many voxels have it.
pub(crate) type Bin = (f64, f64);

/// The values that occur, in rising order. Voxels with no data have the first bin.
pub(crate) fn bins(codes: &[u16], values: &[f64]) -> Vec<Bin> {
    let count = |codes: &[u16]| {
        let mut counts = vec![0u32; 1 << 16];
        codes.iter().for_each(|&code| counts[usize::from(code)] += 1);
        counts
    };
    let add = |a: Vec<u32>, b: Vec<u32>| a.iter().zip(b).map(|(a, b)| a + b).collect();
    let counts = codes.par_chunks(1 << 22).map(count).reduce_with(add).unwrap_or_default();
    let all = values.iter().zip(counts).filter(|(_, count)| *count > 0);
    let bins: Vec<Bin> = all.map(|(&value, count)| (value, count.into())).collect();
    let merged = |same: &[Bin]| (same[0].0, voxels(same));
    bins.chunk_by(|a, b| a.0 == b.0).map(merged).collect()
}

impl Landmarks {
    /// The landmarks are found among the bins' [`positions`], on which outliers have less pull than
    /// on values.
    pub(crate) fn of(bins: &[Bin]) -> Self {
        let (missing, known) = bins.split_at(usize::from(bins[0].0 == f64::NEG_INFINITY));
        let (least, most) = (known[0].0, known[known.len() - 1].0);
        // No data mostly stands where a background of 0 was masked out.
        let mut bins = known.to_vec();
        match missing {
            [(_, count)] if least > 0.0 => bins.insert(0, (0.0, *count)),
            [(_, count)] => bins[0].1 += count,
            _ => {}
        }
        let positions = &positions(&bins);
        if bins.len() == 1 {
            let below = least - 1e-5 * least.abs().max(1.0);
            return Self {
                least,
                background: below,
                surface: below,
                dense: most,
                densest: most,
                most,
            };
        }
        let knots: Vec<_> =
            bins.iter().zip(positions).map(|(bin, &position)| [position, bin.0]).collect();
        let all: Vec<Bin> =
            bins.iter().zip(positions).map(|(bin, &position)| (position, bin.1)).collect();

        let commonest = all.iter().map(|bin| bin.1).fold(0.0, f64::max);
        let few = OUTLIERS * (voxels(&all) - commonest);
        let mut bins =
            &all[count_within(all.iter(), few)..all.len() - count_within(all.iter().rev(), few)];
        let densest = bins[bins.len() - 1].0;
        if least <= CT_PADDING
            && bins.len() > 2
            && bins[1].0 - bins[0].0 > 0.1 * (densest - bins[0].0)
        {
            bins = &bins[1..];
        }
        let (background, subject) = bins.split_at(otsu(bins));
        let (soft, hard) = subject.split_at(otsu(subject));
        let between =
            |low: &[Bin], high: &[Bin]| (low.last().unwrap_or(&high[0]).0 + high[0].0) / 2.0;
        let (surface, dense) = (between(background, subject), between(soft, hard));
        let [background, surface, dense, densest] =
            [mean(background), surface, dense, densest].map(|at| interpolate(&knots, 0, at));
        Self { least, background, surface, dense, densest, most }
    }
}

/// How many of the first bins have fewer than so many voxels between them.
fn count_within<'a>(bins: impl Iterator<Item = &'a Bin>, mut voxels: f64) -> usize {
    bins.take_while(|(_, count)| {
        voxels -= count;
        voxels > 0.0
    })
    .count()
}

fn voxels(bins: &[Bin]) -> f64 {
    bins.iter().map(|(_, count)| count).sum()
}

fn mean(bins: &[Bin]) -> f64 {
    bins.iter().map(|(value, count)| value * count).sum::<f64>() / voxels(bins)
}

/// How many bins to put in the lower of two classes, so that the variance between those is greatest
/// (Otsu, "A Threshold Selection Method from Gray-Level Histograms", 1979).
fn otsu(bins: &[Bin]) -> usize {
    let (total, mean) = (voxels(bins), mean(bins));
    let (mut below, mut shortfall, mut best) = (0.0, 0.0, (0.0, 0));
    for (index, (value, count)) in bins[..bins.len() - 1].iter().enumerate() {
        (below, shortfall) = (below + count, shortfall + count * (mean - value));
        let variance = shortfall * shortfall / (below * (total - below));
        best = if variance > best.0 { (variance, index + 1) } else { best };
    }
    best.1
}
