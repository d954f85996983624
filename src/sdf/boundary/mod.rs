//! The real surface of a subtree, as curved patches that distances can be measured to.
//!
//! The value of `union { a; b }` is 0 on a face where `a` touches `b`, deep in the solid. Its boundary has
//! no patch there. So a node that needs true distances takes their size from the boundary, and only their
//! sign from its children's value.
//!
//! The host contours a boundary once for each state of the children. The [`octree`] prunes their
//! [`host_tape`] to each [`cell`], and splits the cell until its patches match the [`level_set`].
//! Then [`grid_fit`] samples the [`distance_grid`] that spares a device most searches of them.

mod cell;
mod distance_grid;
mod fill;
mod grid_fit;
mod host_leaf;
mod host_tape;
mod level_set;
mod octree;
mod patch;
mod patch_bvh;
mod sites;
mod soup;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;
pub(super) use sites::sites;
pub(super) use soup::Soup;

use super::leaf::{Records, Word};
use super::tree::Tree;
use crate::gpu::layout::{device_struct, float3};
use crate::math::{Aabb, Vec2, Vec3};
use crate::scene::graph::Purpose;
use distance_grid::DistanceGrid;
pub(super) use grid_fit::Demand;
use host_tape::{Step, Subtree};
use level_set::LevelSet;
pub(crate) use patch::Patch;
pub(crate) use patch_bvh::PatchNode;
use patch_bvh::{ClosestPoint, PatchBvh};

/// How far a patch may be from the surface, as a share of the solid's size: in space, and in the plane.
const TOLERANCES: [f64; 2] = [1.0 / 8000.0, 1.0 / 64_000.0];
/// For an export, a patch is within this share of the mesh's tolerance. A mesh leaves an eighth of that spare.
const EXPORT_SHARE: f64 = 0.08;
/// In a picture, a value that is within this share of the solid's size from the true distance is left as it is.
const ALLOWED_ERROR: f64 = 1.0 / 1500.0;
/// Interpolating distances may move a surface by this many tolerances: in a picture, and in an export.
pub(super) const GRID_ERROR: f64 = 4.0;
const EXPORT_GRID_ERROR: f64 = 1.5;
/// The leaves are in single precision, so faces that are this share of their coordinates apart touch.
const HAIRLINE: f64 = 1.5e-7;
/// Values are true for this share of the solid's size beyond the surface, for normals and for the mesher.
const BAND_MARGIN: f64 = 0.004;

device_struct! {
    /// An [`Isolevel`] on a device. A domain op's are just before its other words.
    struct IsolevelHeader {
        /// How many words before this the nodes start, and the patches.
        nodes: u32,
        patches: u32,
        level: f32,
        /// Values outside this range cannot shape the surface, and beyond the margin they stay as they are.
        low: f32,
        high: f32,
        /// A value that is this near to the level may have the wrong sign.
        sign_tolerance: f32,
        /// Patches whose distances differ by less than this meet at a crease.
        crease_tolerance: f32,
        /// 0 for a flat boundary, and otherwise 1.
        z_scale: f32,
        /// The [`DistanceGrid`], whose ratios and tangents start so many words before this.
        grid_origin: [f32; 3],
        cells_per_unit: f32,
        grid_counts: [u32; 3],
        ratios: u32,
        tangents: u32,
        /// The grid's range, and the distance that stands for any outside the grid, or 0.
        range: f32,
        far: f32,
        margin: f32,
    }
}

pub(super) struct Boundary {
    bvh: PatchBvh,
    /// A box around the patches. For a flat boundary it has no end along Z.
    pub aabb: Aabb,
    /// The size of the solid that the tolerance was chosen for.
    pub size: f64,
    pub tolerance: f64,
    /// The most that the children's value may change in a unit of length, near the surface.
    pub lipschitz: f64,
    is_flat: bool,
    is_for_export: bool,
}

/// The surface on which the value so far is `level`. The value is measured afresh from there.
pub(super) struct Isolevel {
    pub boundary: Arc<Boundary>,
    pub level: f64,
    grid: Arc<DistanceGrid>,
}

/// Faces in this box that are this near each other touch.
fn hairline(aabb: &Aabb) -> f64 {
    HAIRLINE * (aabb.finite_size() + aabb.magnitude())
}

/// What is to be contoured: a subtree, perhaps measured from an isolevel of its own.
#[derive(Clone)]
pub(super) struct Solid<'a> {
    pub tree: &'a Tree<'a>,
    pub terms: RangeInclusive<usize>,
    pub measured_from: Option<&'a Isolevel>,
    pub is_flat: bool,
    /// A box around the solid.
    pub aabb: Aabb,
    /// No boundary within it is finer than this.
    pub least_tolerance: f64,
    /// The radius of a ball that is to roll on the solid. A small one makes the tolerance finer.
    pub radius: f64,
    pub purpose: Purpose,
}

impl Solid<'_> {
    pub fn tolerance(&self) -> f64 {
        let own = TOLERANCES[usize::from(self.is_flat)] * self.aabb.finite_size();
        let wanted = match self.purpose {
            Purpose::Picture => own,
            Purpose::Export { tolerance } => {
                EXPORT_SHARE
                    * tolerance.unwrap_or(Purpose::DEFAULT_TOLERANCE * self.aabb.finite_size())
            }
        };
        let own = wanted.max(own / 64.0).min((self.radius / 100.0).clamp(own / 16.0, own));
        own.max(self.least_tolerance).max(4.0 * self.hairline())
    }

    pub fn hairline(&self) -> f64 {
        hairline(&self.aabb)
    }

    /// Gives `work` the surface on which the value is `level`, as far as it lies in `region`.
    fn with_level_set<T>(
        &self,
        level: f64,
        region: &Aabb,
        work: impl FnOnce(LevelSet) -> Option<T>,
    ) -> Option<T> {
        let subtree = Subtree::new(self.tree, self.terms.clone(), self.hairline())?;
        let root = octree::root(region, self.is_flat);
        let mut steps = subtree.steps(root.centre(), root.radius())?;
        steps.extend(self.measured_from.map(Step::Measure));
        let (tolerance, smooth_cosine) = (self.tolerance(), octree::SMOOTH_COSINES[0]);
        work(LevelSet { steps: &steps, level, tolerance, smooth_cosine, is_flat: self.is_flat })
    }

    /// The surface in `region` on which the value is `level`. `None` if it is too intricate.
    pub fn boundary(&self, level: f64, region: &Aabb) -> Option<Boundary> {
        let contour =
            self.with_level_set(level, region, |surface| octree::contour(surface, region))?;
        let is_empty = contour.patches.is_empty();
        if is_empty && level == 0.0 {
            // A solid with no patches is thinner than the tolerance.
            let centre = self.aabb.centre();
            self.with_level_set(level, region, |surface| {
                (surface.value(centre) >= 0.0).then_some(())
            })?;
        }
        let bvh = PatchBvh::new(contour.patches);
        let depth = Vec3::z().map(|z| if self.is_flat && z > 0.0 { f64::INFINITY } else { 0.0 });
        Some(Boundary {
            aabb: if is_empty { Aabb::EMPTY } else { bvh.nodes[0].aabb().grown_by(depth) },
            bvh,
            size: self.aabb.finite_size(),
            tolerance: contour.tolerance,
            lipschitz: contour.lipschitz,
            is_for_export: self.purpose != Purpose::Picture,
            is_flat: self.is_flat,
        })
    }

    /// `boundary` is where the value is `level`.
    pub fn isolevel(&self, boundary: Arc<Boundary>, level: f64, demand: &Demand) -> Isolevel {
        // A device has a baked shape's lattice, whose values are not the host's.
        let has_ratios = self.measured_from.is_some() || self.lattice_cell() == 0.0;
        let fit = |surface: LevelSet| Some(grid_fit::fit(surface, &boundary, demand, has_ratios));
        let band = demand.depth() + demand.reach.min(boundary.size / 4.0);
        let region = self.aabb.grown(level.abs() + 2.0 * band + 0.1 * boundary.size);
        let grid = self.with_level_set(level, &region, fit).unwrap_or_default().into();
        Isolevel { boundary, level, grid }
    }

    /// The largest cell of any baked shape in it, or 0.
    pub fn lattice_cell(&self) -> f64 {
        let shapes = self.tree.shapes_of(&self.tree.terms[self.terms.clone()]);
        shapes.map(|shape| shape.leaf.grain).fold(0.0, f32::max).into()
    }

    /// Whether the value is `level` just where the distance to `boundary`, the solid's own, is.
    pub fn is_distance_at(&self, level: f64, boundary: &Boundary, region: &Aabb) -> bool {
        let is_strict = self.is_flat || self.purpose != Purpose::Picture;
        let allowed = if is_strict { 0.0 } else { ALLOWED_ERROR * boundary.size };
        let slack = allowed.min(0.1 * level.abs()).max(boundary.sign_tolerance());
        let check = |surface: LevelSet| {
            // This much is quick, and most values fail it.
            let patches = &boundary.bvh.patches;
            let is_met = |patch: &Patch| {
                let middle = Vec2::repeat(1.0 / 3.0);
                let p = patch.at(middle).0 + level * patch.normal_at(middle);
                let value = surface.value(p) + level;
                (value - boundary.signed_distance(value, p).0).abs() <= slack
            };
            let stride = 1 + patches.len() * surface.steps.len() / 100_000;
            patches.par_iter().step_by(stride).all(is_met).then_some(())?;

            let is_at_level = |patch: &Patch| {
                (boundary.bvh.closest(patch.corners()[0]).distance - level.abs()).abs() <= slack
            };
            octree::contour(surface, region)?.patches.par_iter().all(is_at_level).then_some(())
        };
        self.with_level_set(level, region, check).is_some()
    }
}

impl Boundary {
    /// How far the patches and the surface can be apart, with room to spare.
    pub fn sign_tolerance(&self) -> f64 {
        2.0 * self.tolerance
    }

    /// How far the surface that a [`DistanceGrid`] gives can be from that of the patches.
    pub fn grid_error(&self) -> f64 {
        self.tolerance * if self.is_for_export { EXPORT_GRID_ERROR } else { GRID_ERROR }
    }

    /// The distance and its gradient, with the sign of `value`.
    fn signed_distance(&self, value: f64, mut p: Vec3) -> (f64, Vec3) {
        p.z *= f64::from(!self.is_flat);
        self.signed(value, p, self.bvh.closest(p))
    }

    /// The same, for a point that is in the plane of a flat boundary. `None` if it is beyond `range`.
    fn signed_distance_within(&self, value: f64, p: Vec3, range: f64) -> Option<(f64, Vec3)> {
        Some(self.signed(value, p, self.bvh.closest_within(p, range)?))
    }

    /// The sign of the distance.
    fn side(&self, value: f64, p: Vec3) -> f64 {
        if self.is_in_doubt(value) { self.signed_distance(value, p).0 } else { value }.signum()
    }

    /// A value near zero may be on a hidden face, or between the patches and the surface.
    fn is_in_doubt(&self, value: f64) -> bool {
        value.abs() <= self.lipschitz * self.sign_tolerance()
    }

    /// Where the value is in doubt, the patches' normals give the sign.
    fn signed<'a>(&'a self, value: f64, p: Vec3, closest: ClosestPoint<'a>) -> (f64, Vec3) {
        let direction = closest.offset / closest.distance;
        if !self.is_in_doubt(value) && closest.distance > 0.0 {
            return (closest.distance.copysign(value), value.signum() * direction);
        }
        // Of the patches that meet at a crease, the one that faces the point most squarely is right.
        let (mut best, mut least) = (closest, f64::INFINITY);
        self.bvh.search(p, closest.distance + self.sign_tolerance(), |found| {
            let cosine = found.offset.dot(&found.patch.mean_normal()) / found.distance.max(1e-30);
            let score = found.distance - self.sign_tolerance() * cosine.abs();
            if score < least {
                (best, least) = (found, score);
            }
            closest.distance + self.sign_tolerance()
        });
        let normal = best.patch.normal_at(best.weights);
        let height = normal.dot(&best.offset);
        // A plane goes on over the cracks between patches.
        if closest.distance < self.sign_tolerance() {
            return (height, normal);
        }
        (closest.distance.copysign(height), height.signum() * direction)
    }

    fn words(&self) -> impl Iterator<Item = Word> {
        let nodes: &[Word] = bytemuck::cast_slice(&self.bvh.nodes);
        nodes.iter().chain(bytemuck::cast_slice(&self.bvh.patches)).copied()
    }
}

impl fmt::Debug for Boundary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Boundary({} patches)", self.bvh.patches.len())
    }
}

impl fmt::Debug for Isolevel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Isolevel({:?} at {})", self.boundary, self.level)
    }
}

impl Isolevel {
    /// The value that takes the place of `value` at `p`, and its gradient.
    pub fn measure(&self, value: f64, p: Vec3) -> (f64, Vec3) {
        let (distance, gradient) = self.boundary.signed_distance(value - self.level, p);
        (self.level + distance, gradient)
    }

    /// A box around every point where that value is at most `level`.
    pub fn bounds(&self, level: f64) -> Aabb {
        let aabb = self.boundary.aabb.grown(level - self.level);
        if aabb.is_empty() { Aabb::EMPTY } else { aabb }
    }
}

/// Writes the boundaries, unless they are there already, and then a header for each. Values between the two
/// of `band` can shape the surface. A device's may be `error` from the host's.
pub(super) fn record(
    isolevels: &[Isolevel],
    band: [f64; 2],
    mut error: f64,
    records: &mut Records,
) {
    let add = |Isolevel { boundary, grid, .. }: &Isolevel| {
        [
            records.add_shared(Arc::as_ptr(boundary).addr(), || boundary.words()),
            records.add_shared(Arc::as_ptr(grid).addr(), || grid.words()),
        ]
    };
    let starts: Vec<_> = isolevels.iter().map(add).collect();
    for (Isolevel { boundary, level, grid }, [start, ratios]) in isolevels.iter().zip(starts) {
        let ratios = records.words.len() - ratios;
        let nodes = records.words.len() - start;
        records.add_struct(IsolevelHeader {
            nodes: nodes as u32,
            patches: (nodes - size_of_val(&*boundary.bvh.nodes) / size_of::<Word>()) as u32,
            level: *level as f32,
            low: band[0].max(-1e15) as f32,
            high: band[1].min(1e15) as f32,
            sign_tolerance: (boundary.sign_tolerance() + std::mem::take(&mut error)) as f32,
            crease_tolerance: boundary.sign_tolerance() as f32,
            z_scale: f32::from(!boundary.is_flat),
            grid_origin: float3(grid.layout.origin),
            cells_per_unit: grid.layout.spacing.recip().min(1e12) as f32,
            grid_counts: grid.layout.counts.map(|count| count as u32).into(),
            ratios: ratios as u32,
            tangents: (ratios - grid.ratio_words()) as u32,
            range: grid.range as f32,
            far: grid.far as f32,
            margin: (BAND_MARGIN * boundary.size) as f32,
        });
    }
}
