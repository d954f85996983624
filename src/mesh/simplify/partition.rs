//! Cuts space into boxes that each hold few of a mesh's triangles.

use nalgebra::Vector3;
use rayon::prelude::*;

use super::Surface;

/// A mesh is cut into about this many boxes, so that all cores have work. Each has a count of triangles
/// within these limits, where it can.
const BOXES: usize = 48;
const FEW_BOXES: usize = 6;
const TRIANGLE_LIMITS: [usize; 2] = [1024, 16_384];
/// Long edges need large boxes, so a mesh of up to this many is then one box.
const MAX_WHOLE: usize = 40_000;
/// Where each pass cuts a box, as a share of its triangles.
const CUTS: [f64; 4] = [0.5, 0.37, 0.61, 0.44];
/// So many triangles decide where a box is cut.
const SAMPLE: usize = 512;

#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub min: Vector3<f32>,
    pub max: Vector3<f32>,
}

impl Bounds {
    pub const EMPTY: Self = Self::cube(f32::NEG_INFINITY);

    const fn cube(half: f32) -> Self {
        Self { min: Vector3::new(-half, -half, -half), max: Vector3::new(half, half, half) }
    }

    pub fn around(points: impl IntoIterator<Item = Vector3<f32>>) -> Self {
        points
            .into_iter()
            .fold(Self::EMPTY, |all, point| all.hull(&Self { min: point, max: point }))
    }

    pub fn hull(&self, other: &Self) -> Self {
        Self {
            min: self.min.zip_map(&other.min, f32::min),
            max: self.max.zip_map(&other.max, f32::max),
        }
    }

    /// The far faces belong to the next box.
    pub fn holds(&self, point: Vector3<f32>) -> bool {
        (0..3).all(|axis| self.min[axis] <= point[axis] && point[axis] < self.max[axis])
    }

    pub fn meets(&self, other: &Self) -> bool {
        let ([low, high], [min, max]) = (
            [self.min, self.max].map(<[f32; 3]>::from),
            [other.min, other.max].map(<[f32; 3]>::from),
        );
        (low[0] <= max[0])
            & (low[1] <= max[1])
            & (low[2] <= max[2])
            & (min[0] <= high[0])
            & (min[1] <= high[1])
            & (min[2] <= high[2])
    }

    pub fn longest_axis(&self) -> usize {
        (self.max - self.min).imax()
    }
}

/// A box, and every triangle that reaches into it.
pub(super) struct Region {
    pub bounds: Bounds,
    pub triangles: Vec<[u32; 3]>,
}

impl Region {
    pub fn whole(surface: &Surface) -> Self {
        Self { bounds: Bounds::cube(f32::INFINITY), triangles: surface.triangles.clone() }
    }
}

/// How long a pass's edges are. An edge can collapse only within a box.
#[derive(Clone, Copy)]
pub(super) enum Span {
    Short,
    /// Many of them are still there, so a few boxes share the work.
    FirstLong,
    Long,
}

pub(super) fn regions(surface: &Surface, pass: usize, span: Span) -> Vec<Region> {
    let (count, [least, most]) = (surface.triangles.len(), TRIANGLE_LIMITS);
    let max_triangles = match span {
        Span::Short => (count / BOXES).clamp(least, most),
        Span::FirstLong => (count / FEW_BOXES).clamp(least, most),
        Span::Long if count <= MAX_WHOLE => count,
        Span::Long => most,
    };
    split(surface, Region::whole(surface), CUTS[pass % CUTS.len()], max_triangles)
}

fn split(surface: &Surface, region: Region, share: f64, max_triangles: usize) -> Vec<Region> {
    let (count, position) =
        (region.triangles.len(), |index: u32| surface.nodes[index as usize].position);
    if count <= max_triangles {
        return vec![region];
    }
    let sample =
        region.triangles.iter().step_by(count / SAMPLE).map(|triangle| position(triangle[0]));
    let mut sample: Vec<_> = sample.filter(|&point| region.bounds.holds(point)).collect();
    let axis = Bounds::around(sample.iter().copied()).longest_axis();
    sample.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
    let Some(cut) = sample.get((share * sample.len() as f64) as usize).map(|point| point[axis])
    else {
        return vec![region];
    };

    let count_below = |triangle: &[u32; 3]| {
        triangle.iter().filter(|&&index| position(index)[axis] < cut).count() as u8
    };
    let triangles = || region.triangles.par_iter().with_min_len(1 << 14);
    let counts: Vec<_> = triangles().map(count_below).collect();
    // Each side leaves out the triangles that have so many corners below the cut.
    let [mut lower, mut upper] = [0, 3].map(|left_out| {
        let own = triangles().zip(&counts).filter(|&(_, &below)| below != left_out);
        Region { bounds: region.bounds, triangles: own.map(|(&triangle, _)| triangle).collect() }
    });
    (lower.bounds.max[axis], upper.bounds.min[axis]) = (cut, cut);
    // Long triangles reach into both.
    if lower.triangles.len().max(upper.triangles.len()) > count / 10 * 9 {
        return vec![region];
    }
    drop(region);
    let (mut lower, upper) = rayon::join(
        || split(surface, lower, share, max_triangles),
        || split(surface, upper, share, max_triangles),
    );
    lower.extend(upper);
    lower
}
