//! The ratio of the true distance to the children's value, on a grid near a boundary.
//!
//! Away from creases that ratio is 1, or changes slowly. So a device multiplies the value by it, and
//! searches the patches only in the cells where that would not do.

use nalgebra::Vector3;
use rayon::prelude::*;

use super::host_tape::{Step, prune};
use super::level_set::LevelSet;
use super::{BAND_MARGIN, Boundary};
use crate::math::{Vec3, cube};

/// The most points that a grid has, and about the most that are near enough to be sampled.
const MAX_POINTS: f64 = 500_000.0;
const MAX_SAMPLED: f64 = 100_000.0;
/// The most cells along a side: in space, and in the plane.
const MAX_SIDES: [f64; 2] = [128.0, 384.0];
/// A longer tape takes too long to prune to each block.
const MAX_STEPS: usize = 20_000;
/// The points along the side of a block, which share one pruned tape.
const BLOCK: usize = 4;
/// Gradients with a smaller cosine have a crease between them.
const SMOOTH_COSINE: f64 = 0.8;
/// Interpolating may move the surface by this share of a cell. Its normals then turn by four times that.
const MAX_BULGE: f64 = 0.004;

type Index = Vector3<usize>;

#[derive(Default)]
pub(super) struct RatioGrid {
    pub origin: Vec3,
    pub spacing: f64,
    pub counts: Index,
    /// X changes fastest. A ratio is negative unless it holds in all the cells around its point.
    pub ratios: Vec<f32>,
}

#[derive(Clone, Copy)]
struct Ratio {
    value: f64,
    /// The directions in which the children's value and the true distance grow.
    gradients: [Vec3; 2],
}

struct Sampler<'a> {
    grid: &'a RatioGrid,
    surface: LevelSet<'a>,
    boundary: &'a Boundary,
    /// Points that are further from the boundary get no ratio.
    range: f64,
}

impl RatioGrid {
    /// `surface` is what `boundary` is the contour of. The solid's surface is up to `depth` from it, and
    /// blends read distances up to `beyond` that.
    pub fn new(surface: LevelSet, boundary: &Boundary, depth: f64, beyond: f64) -> Self {
        if boundary.aabb.is_empty() || surface.steps.len() > MAX_STEPS {
            return Self::default();
        }
        let reach =
            (depth + beyond) * boundary.lipschitz.min(2.0) + 3.0 * BAND_MARGIN * boundary.size;
        let mut grid = Self::around(boundary, reach);
        let range = reach + 2.0 * grid.spacing;
        let sampler = Sampler { grid: &grid, surface, boundary, range };
        let ratios = sampler.map(|surface, index| sampler.ratio(surface, grid.point(index)));
        let holds = sampler.map(|surface, cell| sampler.holds_in(surface, cell, &ratios, depth));
        let signed = |at: usize| {
            let (index, ratio) = (grid.index(at), ratios[at].map_or(1.0, |own| own.value as f32));
            let is_inner = grid.corners(Index::zeros()).all(|corner| corner <= index);
            let holds_before = |corner: Index| holds[grid.place(index - corner)].is_some();
            if is_inner && grid.corners(Index::zeros()).all(holds_before) { ratio } else { -ratio }
        };
        grid.ratios = (0..ratios.len()).into_par_iter().map(signed).collect();
        grid
    }

    fn around(boundary: &Boundary, reach: f64) -> Self {
        let mut aabb = boundary.aabb.grown(reach);
        let extent = |patch: &super::Patch| match patch.corners() {
            [a, b, _] if boundary.is_flat => (b - a).norm(),
            [a, b, c] => (b - a).cross(&(c - a)).norm() / 2.0,
        };
        let band = 2.0 * reach * boundary.bvh.patches.iter().map(extent).sum::<f64>();
        let (whole, dimensions) = match boundary.is_flat {
            true => (aabb.size().xy().product(), 2.0),
            false => (aabb.size().product(), 3.0),
        };
        let cell = (whole / MAX_POINTS).max(band.min(whole) / MAX_SAMPLED);
        let finest = aabb.finite_size() / MAX_SIDES[usize::from(boundary.is_flat)];
        let spacing = cell.powf(1.0 / dimensions).max(finest);
        aabb = aabb.grown(1.37 * spacing);
        let mut counts = aabb.size().map(|side| (side / spacing).min(1e4) as usize + 2);
        if boundary.is_flat {
            (aabb.min.z, counts.z) = (0.0, 1);
        }
        Self { origin: aabb.min, spacing, counts, ratios: Vec::new() }
    }

    fn place(&self, index: Index) -> usize {
        index.x + self.counts.x * (index.y + self.counts.y * index.z)
    }

    fn index(&self, place: usize) -> Index {
        index_among(place, self.counts)
    }

    fn point(&self, index: Index) -> Vec3 {
        self.origin + self.spacing * index.cast()
    }

    /// A cell has the index of its least corner.
    fn corners(&self, cell: Index) -> impl Iterator<Item = Index> {
        let count = if self.counts.z == 1 { 4 } else { 8 };
        (0..count).map(move |corner| cell + Index::from(cube::offset(corner)))
    }

    /// The centre and the radius of a cube with this many cells along its side.
    fn ball(&self, least: Index, cells: usize) -> (Vec3, f64) {
        let half =
            self.counts.map(|count| f64::from(count > 1) * self.spacing * cells as f64 / 2.0);
        (self.point(least) + half, half.norm())
    }
}

fn index_among(place: usize, counts: Index) -> Index {
    Index::new(place % counts.x, place / counts.x % counts.y, place / counts.x / counts.y)
}

impl Sampler<'_> {
    /// What `find` gives for each index in a block that is in range.
    fn map<T: Copy + Send>(
        &self,
        find: impl Fn(LevelSet, Index) -> Option<T> + Sync,
    ) -> Vec<Option<T>> {
        let (grid, blocks) = (self.grid, self.grid.counts.map(|count| count.div_ceil(BLOCK)));
        let in_block = |block: usize| {
            let least = BLOCK * index_among(block, blocks);
            let (centre, radius) = grid.ball(least, BLOCK);
            if self.boundary.bvh.closest(centre).distance > self.range + radius {
                return Vec::new();
            }
            let steps = &prune(self.surface.steps, centre, radius).0;
            let indices = (0..BLOCK.pow(3)).map(|at| least + index_among(at, Index::repeat(BLOCK)));
            let found =
                |index| Some((grid.place(index), find(LevelSet { steps, ..self.surface }, index)?));
            indices.filter(|index| *index < grid.counts).filter_map(found).collect()
        };
        let found: Vec<Vec<_>> = (0..blocks.product()).into_par_iter().map(in_block).collect();
        let mut all = vec![None; grid.counts.product()];
        found.into_iter().flatten().for_each(|(place, own)| all[place] = Some(own));
        all
    }

    fn ratio(&self, surface: LevelSet, p: Vec3) -> Option<Ratio> {
        let closest = self.boundary.bvh.closest_within(p, self.range)?;
        let (sample, tolerance) = (surface.sample(p), self.boundary.tolerance);
        let (slope, normal) = (sample.gradient.norm(), sample.vertex().normal);
        // So near the boundary, the patches' own error would swamp the distance.
        let is_near = closest.distance < 16.0 * tolerance;
        let is_exact = (closest.distance - sample.value.abs()).abs() < tolerance / 2.0;
        let value = match (is_exact && (slope - 1.0).abs() < 1e-3, is_near) {
            (true, _) => 1.0,
            (false, true) => slope.recip(),
            (false, false) => closest.distance / sample.value.abs(),
        };
        let away =
            if is_near { normal } else { closest.offset / closest.distance.copysign(sample.value) };
        (1e-3..1e3).contains(&value).then_some(Ratio { value, gradients: [normal, away] })
    }

    /// `Some` if interpolating the ratios of a cell's corners is right all over it.
    fn holds_in(
        &self,
        surface: LevelSet,
        cell: Index,
        ratios: &[Option<Ratio>],
        depth: f64,
    ) -> Option<()> {
        let at =
            |index: Index| (index < self.grid.counts).then(|| ratios[self.grid.place(index)])?;
        let corners =
            self.grid.corners(cell).map(at).collect::<Option<smallvec::SmallVec<[_; 8]>>>()?;
        let (centre, radius) = self.grid.ball(cell, 1);
        let (steps, bound) = prune(surface.steps, centre, radius);
        // A sharp join may hide a face between the samples, and so may the parts of an outline.
        let may_hide = |step: &Step| match step {
            Step::Join(blend) => blend.width() > 0.0 && blend.width() < radius,
            Step::Leaf(leaf) => leaf.is_soup(),
            _ => false,
        };
        if bound.has_small_features || steps.iter().any(may_hide) {
            return None;
        }
        let middle = self.ratio(LevelSet { steps: &steps, ..surface }, centre)?;
        let is_alike = |own: &Ratio| {
            (0..2).all(|at| own.gradients[at].dot(&middle.gradients[at]) > SMOOTH_COSINE)
        };
        let is_exact =
            !bound.is_composite && corners.iter().chain([&middle]).all(|own| own.value == 1.0);
        let mean = corners.iter().map(|own| own.value).sum::<f64>() / corners.len() as f64;
        let allowed = self.boundary.tolerance.min(MAX_BULGE * self.grid.spacing);
        let is_linear = (mean / middle.value - 1.0).abs() * depth <= allowed;
        (is_exact || is_linear && corners.iter().all(is_alike)).then_some(())
    }
}
