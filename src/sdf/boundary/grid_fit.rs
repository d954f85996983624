//! Samples a [`DistanceGrid`], and finds where each of its models is right.
//!
//! A model is tried at each cell's centre. Features that are smaller than a cell have patches of their own,
//! so it is also tried where the patches say that the new surface is.

use foldhash::HashMap;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::distance_grid::{DistanceGrid, GridLayout, GridPoint, Index, Model, index_among};
use super::host_tape::{Step, prune};
use super::level_set::{LevelSet, Vertex};
use super::{BAND_MARGIN, Boundary, Patch};
use crate::math::{Vec2, Vec3, cube};

/// The most points that a grid has, and about the most that are near enough to be sampled.
const MAX_POINTS: f64 = 500_000.0;
const MAX_SAMPLED: f64 = 70_000.0;
/// The most cells along a side: in space, and in the plane.
const MAX_SIDES: [f64; 2] = [128.0, 384.0];
/// A longer tape takes too long to prune to each block.
const MAX_STEPS: usize = 20_000;
/// The points along the side of a block, which share one pruned tape.
const BLOCK: usize = 4;
/// Gradients with a smaller cosine have a crease between them.
const SMOOTH_COSINE: f64 = 0.8;
/// Interpolating may move the surface by this share of a cell. More would show in its normals.
const MAX_BULGE: f64 = 0.05;
/// It may also be off by this share of the way to the surface. `GRID_LIPSCHITZ` in the kernel shortens
/// the steps by as much.
const STEP_ERROR: f64 = 0.15;

/// Which distances from a boundary must be exact. The others only guide steps.
#[derive(Clone, Debug)]
pub(in crate::sdf) struct Demand {
    /// The signed distances at which the new surface lies.
    pub surfaces: Vec<f64>,
    /// How far from those a distance can still shape the scene's surface.
    pub reach: f64,
}

impl Demand {
    /// For a surface that may lie at any distance from 0 to `deepest`. Each half of that range is
    /// probed at its middle.
    pub fn up_to(deepest: f64, reach: f64) -> Self {
        Self { surfaces: vec![deepest / 4.0, deepest * 0.75], reach: reach + deepest.abs() / 4.0 }
    }

    pub(super) fn depth(&self) -> f64 {
        self.surfaces.iter().fold(0.0, |most, own| own.abs().max(most))
    }

    /// How far a distance is from all that must be exact.
    fn gap(&self, distance: f64) -> f64 {
        let gaps = self.surfaces.iter().map(|own| (distance - own).abs() - self.reach);
        gaps.fold(f64::INFINITY, f64::min).max(0.0)
    }

    /// How far off the distances from `least` to `most` may be, in the form of [`Sampler::errors`].
    /// Those that must be exact are `allowed` a length.
    fn limits(&self, least: f64, most: f64, allowed: f64) -> Vec2 {
        let ends = self.surfaces.iter().flat_map(|own| [own - self.reach, own + self.reach]);
        let limits = ends.chain([least, most]).map(|distance| {
            let distance = distance.clamp(least, most);
            let length = allowed + STEP_ERROR * self.gap(distance);
            Vec2::new(length / distance.abs(), length)
        });
        limits.fold(Vec2::new(STEP_ERROR, f64::INFINITY), |all, own| all.inf(&own))
    }
}

#[derive(Clone, Copy)]
struct Sample {
    p: Vec3,
    /// The children's value and the true distance, and the directions in which they grow.
    value: f64,
    distance: f64,
    normal: Vec3,
    gradient: Vec3,
    ratio: f64,
    /// Whether it is out of range, so that `distance` is only a bound.
    is_far: bool,
}

/// How far off each model is in a cell, as a share of what is allowed there.
#[derive(Clone, Copy)]
struct Misfit {
    ratio: f32,
    tangents: f32,
}

const NO_FIT: Misfit = Misfit { ratio: f32::INFINITY, tangents: f32::INFINITY };

struct Sampler<'a> {
    layout: GridLayout,
    surface: LevelSet<'a>,
    boundary: &'a Boundary,
    demand: &'a Demand,
    /// Points that are further into the boundary, or out of it, are not sampled.
    ranges: [f64; 2],
    /// Whether every distance that must be exact is in range.
    spans_demand: bool,
    /// Whether a device's value of the children is the host's.
    has_ratios: bool,
}

/// `surface` is what `boundary` is the contour of.
pub(super) fn fit(
    surface: LevelSet,
    boundary: &Boundary,
    demand: &Demand,
    has_ratios: bool,
) -> DistanceGrid {
    if boundary.aabb.is_empty() || surface.steps.len() > MAX_STEPS {
        return DistanceGrid::default();
    }
    let beyond = demand.reach.min(boundary.size / 4.0);
    let band = |side: f64| {
        let furthest =
            demand.surfaces.iter().fold(0.0, |most, own| (side * own + beyond).max(most));
        furthest + 2.0 * BAND_MARGIN * boundary.size
    };
    let bands = [-1.0, 1.0].map(band);
    let layout = layout_around(boundary, bands);
    let (ranges, spans_demand) =
        (bands.map(|band| band + 2.0 * layout.spacing), beyond == demand.reach);
    let sampler = Sampler { layout, surface, boundary, demand, ranges, spans_demand, has_ratios };

    let blocks = sampler.blocks();
    let sample = |block: Block<LevelSet>, index| match block {
        Block::Near(surface) => sampler.sample(surface, layout.point(index)),
        Block::Far(side) => sampler.far_sample(layout.point(index), side),
    };
    let (probes, samples) = rayon::join(|| sampler.probes(), || sampler.map(&blocks, sample));
    let misfits =
        sampler.map(&blocks, |block, cell| sampler.misfit(block, cell, &samples, &probes));
    let point = |(place, sample): (usize, &Sample)| {
        let Sample { ratio, distance, gradient, .. } = *sample;
        let model = best_model(&layout, index_among(place, layout.counts), &misfits);
        GridPoint { model, ratio, distance, gradient }
    };
    let points: Vec<_> = samples.par_iter().enumerate().map(point).collect();
    let far = if spans_demand { ranges[1] - layout.spacing } else { 0.0 };
    DistanceGrid::new(layout, ranges[0].max(ranges[1]), far, &points)
}

/// The grid must reach so far into the boundary, and out of it.
fn layout_around(boundary: &Boundary, [inner, outer]: [f64; 2]) -> GridLayout {
    let mut aabb = boundary.aabb.grown(outer);
    let extent = |patch: &Patch| match patch.corners() {
        [a, b, _] if boundary.is_flat => (b - a).norm(),
        [a, b, c] => (b - a).cross(&(c - a)).norm() / 2.0,
    };
    let sampled = (inner + outer) * boundary.bvh.patches.iter().map(extent).sum::<f64>();
    let (whole, dimensions) = match boundary.is_flat {
        true => (aabb.size().xy().product(), 2.0),
        false => (aabb.size().product(), 3.0),
    };
    let cell = (whole / MAX_POINTS).max(sampled.min(whole) / MAX_SAMPLED);
    let finest = aabb.finite_size() / MAX_SIDES[usize::from(boundary.is_flat)];
    let spacing = cell.powf(1.0 / dimensions).max(finest);
    // The outermost points must be out of range, and should lie on no face of a part.
    aabb = aabb.grown(2.37 * spacing);
    let mut counts = aabb.size().map(|side| (side / spacing).min(1e4) as usize + 2);
    if boundary.is_flat {
        (aabb.min.z, counts.z) = (0.0, 1);
    }
    GridLayout { origin: aabb.min, spacing, counts }
}

/// The model that is right in all the cells around a point. A ratio is the quicker to read, so it may
/// be a little worse.
fn best_model(layout: &GridLayout, index: Index, misfits: &[Misfit]) -> Model {
    let cells = layout.corners(Index::zeros()).filter(|corner| *corner <= index);
    let cells = cells.map(|corner| index - corner).filter(|cell| layout.has_cell(*cell));
    let mut worst = (0.0f32, 0.0f32);
    for cell in cells {
        let own = &misfits[layout.place(cell)];
        worst = (worst.0.max(own.ratio), worst.1.max(own.tangents));
    }
    match worst {
        (ratio, tangents) if ratio <= (tangents + 0.1).min(1.0) => Model::Ratio,
        (_, tangents) if tangents <= 1.0 => Model::Tangents,
        _ => Model::Search,
    }
}

#[derive(Clone, Copy)]
enum Block<T> {
    /// It has the tape that gives the value there.
    Near(T),
    /// It is out of range, on the side with this sign.
    Far(f64),
}

type Steps<'a> = Vec<Step<'a>>;
/// By the place of their cell.
type Probes = HashMap<usize, SmallVec<[Vec3; 2]>>;

impl<'a> Sampler<'a> {
    fn range(&self, side: f64) -> f64 {
        self.ranges[usize::from(side > 0.0)]
    }

    fn block_counts(&self) -> Index {
        self.layout.counts.map(|count| count.div_ceil(BLOCK))
    }

    fn blocks(&self) -> Vec<Block<Steps<'a>>> {
        let block = |place: usize| {
            let least = BLOCK * index_among(place, self.block_counts());
            let (centre, radius) = self.layout.ball(least, BLOCK);
            let (steps, bound) = prune(self.surface.steps, centre, radius);
            let side = self.boundary.side(bound.value - self.surface.level, centre);
            match self.boundary.bvh.closest_within(centre, self.range(side) + radius) {
                Some(_) => Block::Near(steps),
                None => Block::Far(side),
            }
        };
        (0..self.block_counts().product()).into_par_iter().map(block).collect()
    }

    /// What `find` gives for each index of the grid.
    fn map<T: Send>(
        &self,
        blocks: &[Block<Steps>],
        find: impl Fn(Block<LevelSet>, Index) -> T + Sync,
    ) -> Vec<T> {
        let counts = self.block_counts();
        let at = |place: usize| {
            let index = index_among(place, self.layout.counts);
            let block = index / BLOCK;
            let block = match &blocks[block.x + counts.x * (block.y + counts.y * block.z)] {
                Block::Near(steps) => Block::Near(LevelSet { steps, ..self.surface }),
                Block::Far(side) => Block::Far(*side),
            };
            find(block, index)
        };
        (0..self.layout.counts.product()).into_par_iter().with_max_len(256).map(at).collect()
    }

    /// Points of the new surface: straight over a patch, and aslant over one corner, where an edge would be
    /// rounded. Each eighth of a cell keeps the one from the smallest patch.
    fn probes(&self) -> Probes {
        // The boundary's own edges are sharper than any that is further out.
        let has_zero = self.demand.gap(0.0) < self.boundary.tolerance;
        let levels: Vec<_> =
            self.demand.surfaces.iter().copied().chain(has_zero.then_some(0.0)).collect();
        let mut kept = HashMap::<(usize, usize), (f64, Vec3)>::default();
        for (count, patch) in self.boundary.bvh.patches.iter().enumerate() {
            let middle = patch.at(Vec2::repeat(1.0 / 3.0)).0;
            let (corner, normal) = (patch.corners()[count % 3], patch.mean_normal());
            let (size, outwards) = ((corner - middle).norm(), (corner - middle).try_normalize(0.0));
            for &level in &levels {
                let aslant = level * normal + level.abs() * outwards.unwrap_or_default();
                for p in [middle + level * normal, corner + aslant / 2f64.sqrt()] {
                    let Some(at) = self.layout.locate(p) else { continue };
                    let eighth =
                        (0..3).map(|axis| usize::from(at[axis].fract() > 0.5) << axis).sum();
                    let place = self.layout.place(at.map(|x| x as usize));
                    let own = kept.entry((place, eighth)).or_insert((size, p));
                    *own = if size < own.0 { (size, p) } else { *own };
                }
            }
        }
        let mut probes = Probes::default();
        kept.into_iter().for_each(|((place, _), (_, p))| probes.entry(place).or_default().push(p));
        probes
    }

    /// Its distance is a cell short of the range, so that interpolating never overestimates.
    fn far_sample(&self, p: Vec3, side: f64) -> Sample {
        let (distance, none) = (side * (self.range(side) - self.layout.spacing), Vec3::zeros());
        Sample { p, value: 0.0, distance, normal: none, gradient: none, ratio: 1.0, is_far: true }
    }

    fn sample(&self, surface: LevelSet, p: Vec3) -> Sample {
        let (own, tolerance) = (surface.sample(p), self.boundary.tolerance);
        let (value, slope, Vertex { p: foot, normal }) =
            (own.value, own.gradient.norm(), own.vertex());
        let side = self.boundary.side(value, p);
        // A value that is nowhere steeper than a distance is exact if it leads to the boundary. That is
        // far quicker to find out than where the nearest patch is.
        let may_be_exact = self.boundary.lipschitz.max(slope) < 1.001 && slope > 0.999;
        let found =
            if may_be_exact && self.boundary.bvh.closest_within(foot, tolerance / 2.0).is_some() {
                (value.abs() < self.range(side)).then_some((value, normal))
            } else {
                self.boundary.signed_distance_within(value, p, self.range(side))
            };
        let Some((distance, gradient)) = found else { return self.far_sample(p, side) };
        // So near the boundary, the patches' own error would swamp the distance.
        let is_near = distance.abs() < 16.0 * tolerance && normal.dot(&gradient) > SMOOTH_COSINE;
        let is_exact = (distance - value).abs() < tolerance / 2.0 && (slope - 1.0).abs() < 1e-3;
        let (ratio, gradient) = match (is_exact, is_near) {
            (true, _) => (1.0, normal),
            (false, true) => (slope.recip(), normal),
            (false, false) => (distance / value, gradient),
        };
        let ratio = if ratio > 1e-3 { ratio.min(1e3) } else { 1e3 };
        Sample { p, value, distance, normal, gradient, ratio, is_far: false }
    }

    fn misfit(
        &self,
        block: Block<LevelSet>,
        cell: Index,
        samples: &[Sample],
        probes: &Probes,
    ) -> Misfit {
        if !self.layout.has_cell(cell) {
            return NO_FIT;
        }
        let corners = self.layout.corners(cell).map(|index| &samples[self.layout.place(index)]);
        let corners: SmallVec<[&Sample; 8]> = corners.collect();
        let surface = match block {
            Block::Near(surface) if corners.iter().all(|own| !own.is_far) => surface,
            _ if self.spans_demand => return Misfit { tangents: 0.0, ..NO_FIT },
            _ => return NO_FIT,
        };
        let middle = self.sample(surface, self.layout.ball(cell, 1).0);
        if middle.is_far {
            return Misfit {
                tangents: if self.spans_demand { 0.0 } else { f32::INFINITY },
                ..NO_FIT
            };
        }

        let allowed = self
            .boundary
            .grid_error()
            .min(MAX_BULGE * self.layout.spacing)
            .min(self.demand.depth() / 10.0);
        let distances = corners.iter().map(|own| own.distance);
        let [least, most] =
            [f64::min, f64::max].map(|end| distances.clone().fold(middle.distance, end));
        let limits = self.demand.limits(least, most, allowed);

        let mut errors =
            self.errors_at_creases(&corners, &middle).sup(&self.errors(&corners, &middle));
        for &p in probes.get(&self.layout.place(cell)).into_iter().flatten() {
            if errors.x <= limits.x || errors.y <= limits.y {
                errors = errors.sup(&self.errors(&corners, &self.sample(surface, p)));
            }
        }
        let [ratio, tangents] = errors.component_div(&limits).cast().into();
        Misfit { ratio: if self.has_ratios { ratio } else { f32::INFINITY }, tangents }
    }

    /// How far off the models are at a point of the cell with these corners: a ratio as a share of the
    /// distance, and tangents as a length.
    fn errors(&self, corners: &[&Sample], truth: &Sample) -> Vec2 {
        let share = (truth.p - corners[0].p) / self.layout.spacing;
        let mut sum = Vec2::zeros();
        for (number, corner) in corners.iter().enumerate() {
            let sides = Index::from(cube::offset(number));
            let weights = share.zip_map(&sides, |x, side| if side == 1 { x } else { 1.0 - x });
            let tangent = corner.distance + corner.gradient.dot(&(truth.p - corner.p)) / 2.0;
            sum += weights.product() * Vec2::new(corner.ratio * truth.value, tangent);
        }
        // An exact value is nearer to the truth than the patches are.
        let distance = if truth.ratio == 1.0 { truth.value } else { truth.distance };
        let errors = sum.add_scalar(-distance).abs();
        Vec2::new(errors.x / distance.abs().max(self.demand.depth()), errors.y)
    }

    /// A crease can cross a cell so that both models are right at its centre. This is about how far off
    /// they then are elsewhere.
    fn errors_at_creases(&self, corners: &[&Sample], middle: &Sample) -> Vec2 {
        let is_alike = |own: &&Sample| {
            own.normal.dot(&middle.normal).min(own.gradient.dot(&middle.gradient)) > SMOOTH_COSINE
        };
        let is_smooth = corners.iter().all(is_alike);
        let errors = corners.iter().map(|own| {
            let jump = if is_smooth { 0.0 } else { (own.ratio / middle.ratio).ln() };
            let rise = (own.gradient + middle.gradient).dot(&(middle.p - own.p)) / 2.0;
            Vec2::new(jump, own.distance + rise - middle.distance).abs()
        });
        errors.fold(Vec2::zeros(), |most, own| most.sup(&own)) / 2.0
    }
}
