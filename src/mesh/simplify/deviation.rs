//! Measures how far triangles are from the surface.
//!
//! Each is sampled along its edges and medians, most closely at its corners, where it may cut a crease off.
//! From a sample that is nearly too far, a search climbs to the worst point nearby.

use rayon::prelude::*;
use smallvec::SmallVec;

use super::triangle::normal_and_altitude;
use super::{Limits, MeshPoint, Offset, Solid};
use crate::error::Result;
use crate::math::Vec3;

/// A distance under this many tolerances is not measured.
const NEAR: f64 = 0.56;
/// A triangle that is this many tolerances off at some sample is searched more closely.
const SUSPECT: f64 = 0.6;
/// A distance costs nothing up to this many tolerances.
const FREE: f64 = 0.7;
/// A line from a corner is sampled so many tolerances along, and then at these shares of its length.
const CORNER_STEPS: [f64; 5] = [1.0, 2.2, 3.8, 6.2, 10.0];
const SHARES: [f64; 3] = [0.2, 0.35, 0.5];
/// A sample within this many tolerances of another is left out.
const MIN_GAP: f64 = 0.7;
/// In the cost, a line counts as a strip of this many tolerances, so that a sliver counts too.
const LINE_WIDTH: f64 = 0.15;
/// A point that faces into the solid costs as much as one that is this many tolerances too far.
const REVERSED: f64 = 0.3;
const LATTICE_STEPS: u32 = 5;
/// An audit's points are this many tolerances apart, but no row has more gaps than this.
const ROW_GAP: f64 = 0.4;
const MAX_ROW: f64 = 12.0;
const CLIMBS: i32 = 4;
/// Fewer triangles are not worth another thread.
const FEW: usize = 128;
const TRIANGLES_AT_ONCE: usize = 1 << 13;
const AUDITS_AT_ONCE: usize = 1 << 10;

#[derive(Clone, Copy)]
pub(super) struct Subject {
    pub corners: [Vec3; 3],
    /// Whether it lies on a smooth face, and so is furthest from it in the middle.
    pub is_smooth: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Deviation {
    /// The barycentric coordinates of the furthest point, and how that lies to the surface.
    weights: Vec3,
    pub offset: Offset,
    pub at_corners: [f32; 3],
    /// The squared excess, summed over the triangle's area and once more at its worst. Lengths are in tolerances.
    pub cost: f64,
}

impl Deviation {
    pub fn error(&self) -> f64 {
        self.offset.distance.abs()
    }

    pub fn furthest_point(&self, corners: [Vec3; 3]) -> Vec3 {
        point_of(corners, self.weights)
    }

    fn add(&mut self, (weights, area): Sample, offset: Offset, normal: Vec3, tolerance: f64) {
        let error = offset.distance.abs();
        if error == 0.0 {
            self.cost +=
                if offset.way.dot(&normal) < 0.0 { area * REVERSED * REVERSED } else { 0.0 };
            return;
        }
        self.cost += area * excess(error, tolerance).powi(2);
        if error > self.error() {
            self.cost += excess(error, tolerance).powi(2) - excess(self.error(), tolerance).powi(2);
            (self.weights, self.offset) = (weights, offset);
        }
        if weights.max() == 1.0 {
            self.at_corners[weights.imax()] = error as f32;
        }
    }
}

/// A point's barycentric coordinates, and the area that it stands for, in tolerances.
type Sample = (Vec3, f64);
type Samples = SmallVec<[Sample; 6]>;

pub(super) fn measure(
    subjects: &[Subject],
    limits: &Limits,
    solid: &mut impl Solid,
) -> Result<Vec<Deviation>> {
    let mut all = vec![Deviation::default(); subjects.len()];
    for (batch, found) in subjects.chunks(TRIANGLES_AT_ONCE).zip(all.chunks_mut(TRIANGLES_AT_ONCE))
    {
        take_samples(batch, found, limits, solid, |own, _| first_samples(own, limits.tolerance))?;
        search(batch, found, limits, solid, |_| lattice().collect())?;
    }
    Ok(all)
}

/// Looks more closely at triangles that have been measured. The best of many edits is often one whose worst
/// point was missed.
pub(super) fn audit(
    subjects: &[Subject],
    found: &mut [Deviation],
    limits: &Limits,
    solid: &mut impl Solid,
) -> Result<()> {
    let batches = subjects.chunks(AUDITS_AT_ONCE).zip(found.chunks_mut(AUDITS_AT_ONCE));
    batches.into_iter().try_for_each(|(batch, found)| {
        search(batch, found, limits, solid, |own| rows(own, limits.tolerance))
    })
}

/// Takes more samples of each suspect triangle, and climbs from its worst.
fn search(
    subjects: &[Subject],
    found: &mut [Deviation],
    limits: &Limits,
    solid: &mut impl Solid,
    samples_of: impl Fn(&Subject) -> Samples + Sync,
) -> Result<()> {
    for round in 0..=CLIMBS {
        take_samples(subjects, found, limits, solid, |own, worst| match round {
            _ if worst.error() < SUSPECT * limits.tolerance => Samples::new(),
            0 => samples_of(own),
            _ => neighbours(own, worst, 0.5f64.powi(round - 1), limits.tolerance),
        })?;
    }
    Ok(())
}

fn take_samples(
    subjects: &[Subject],
    found: &mut [Deviation],
    limits: &Limits,
    solid: &mut impl Solid,
    samples_of: impl Fn(&Subject, &Deviation) -> Samples + Sync,
) -> Result<()> {
    let known = subjects.par_iter().zip(&*found).with_min_len(FEW);
    let samples: Vec<_> = known.map(|(own, old)| samples_of(own, old)).collect();
    let normal_of = |own: &Subject| {
        normal_and_altitude(own.corners).0.map(|x| if x.is_nan() { 0.0 } else { x })
    };
    let places =
        subjects.par_iter().zip(&samples).with_min_len(FEW).flat_map_iter(|(own, samples)| {
            let normal = normal_of(own);
            samples
                .iter()
                .map(move |sample| MeshPoint { point: point_of(own.corners, sample.0), normal })
        });
    let (tolerance, places) = (limits.tolerance, places.collect::<Vec<_>>());
    let offsets = solid.offsets(&places, NEAR * tolerance, 2.0 * tolerance + limits.reach())?;
    let mut answers = offsets.into_iter().zip(places);
    for (own, samples) in found.iter_mut().zip(samples) {
        for (sample, (offset, place)) in samples.into_iter().zip(&mut answers) {
            own.add(sample, offset, place.normal, tolerance);
        }
    }
    Ok(())
}

fn excess(error: f64, tolerance: f64) -> f64 {
    (error / tolerance - FREE).max(0.0)
}

fn point_of([a, b, c]: [Vec3; 3], weights: Vec3) -> Vec3 {
    a + weights.y * (b - a) + weights.z * (c - a)
}

fn first_samples(&Subject { corners, is_smooth }: &Subject, tolerance: f64) -> Samples {
    let scaled @ [a, b, c] = corners.map(|corner| corner / tolerance);
    let (area, mut samples) = (0.5 * (b - a).cross(&(c - a)).norm(), Samples::new());
    for own in 0..3 {
        let [corner, next, last] = [0, 1, 2].map(|step| Vec3::ith((own + step) % 3, 1.0));
        if is_smooth {
            samples.push((0.5 * (corner + next), area / 4.0));
            continue;
        }
        samples.push((corner, LINE_WIDTH));
        let first = samples.len() - 1;
        for end in [next, last, 0.5 * (next + last)] {
            let length = (point_of(scaled, end) - scaled[own]).norm();
            let steps = CORNER_STEPS.into_iter().map(|step| step / length);
            let mut before = 0.0;
            for share in steps.filter(|&share| share < 0.8 * SHARES[0]).chain(SHARES) {
                // The nine lines' halves share the triangle among them.
                let own_area = area * 4.0 / 9.0 * (share * share - before * before);
                let (weights, weight) =
                    (corner.lerp(&end, share), own_area + LINE_WIDTH * length * (share - before));
                let is_beside = |other: &&mut Sample| {
                    (point_of(scaled, other.0) - point_of(scaled, weights)).norm_squared()
                        < MIN_GAP * MIN_GAP
                };
                match samples[first..].iter_mut().find(is_beside) {
                    Some(other) => other.1 += weight,
                    None => samples.push((weights, weight)),
                }
                before = share;
            }
        }
    }
    samples.extend(is_smooth.then_some((Vec3::repeat(1.0 / 3.0), area / 4.0)));
    samples
}

/// Points all over a triangle, which count for no area.
fn lattice() -> impl Iterator<Item = Sample> {
    let pairs = (0..LATTICE_STEPS)
        .flat_map(|a| (0..=LATTICE_STEPS - a).map(move |b| [a, b, LATTICE_STEPS - a - b]));
    pairs
        .map(|steps| (Vec3::from(steps.map(f64::from)) / f64::from(LATTICE_STEPS), 0.0))
        .filter(|own| own.0.max() < 1.0)
}

/// Close rows of points across a triangle, which spread out away from its first corner.
fn rows(subject: &Subject, tolerance: f64) -> Samples {
    let [a, b, c] = subject.corners.map(|corner| corner / tolerance);
    let (length, width) = ((b - a).norm().max((c - a).norm()), (c - b).norm());
    let next =
        |share: &f64| Some(share + (ROW_GAP / length).max(0.07 * share)).filter(|&next| next < 1.0);
    let row = |share: f64| {
        let count = (share * width / ROW_GAP).ceil().clamp(1.0, MAX_ROW);
        let weights =
            move |across: f64| Vec3::new(1.0 - share, share * (1.0 - across), share * across);
        (0..=count as u32).map(move |index| (weights(f64::from(index) / count), 0.0))
    };
    std::iter::successors(next(&0.0), next).flat_map(row).collect()
}

/// The points beside the worst so far, both ways along each edge.
fn neighbours(subject: &Subject, worst: &Deviation, scale: f64, tolerance: f64) -> Samples {
    let (corners, p) = (subject.corners, worst.furthest_point(subject.corners));
    let to_corner = corners.iter().map(|corner| (corner - p).norm()).fold(f64::MAX, f64::min);
    let towards = |[from, to]: [usize; 2]| {
        let share = 0.5 * (to_corner + tolerance) / (corners[to] - corners[from]).norm();
        let step = (scale * share.min(0.15)).min(worst.weights[from]);
        (step > 0.0).then(|| (worst.weights + Vec3::ith(to, step) - Vec3::ith(from, step), 0.0))
    };
    [[0, 1], [1, 0], [1, 2], [2, 1], [2, 0], [0, 2]].into_iter().filter_map(towards).collect()
}
