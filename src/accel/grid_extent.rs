//! Where the pruned grid lies, and how fine it is.

use nalgebra::Vector3;

use crate::math::{Aabb, Vec3};
use crate::sdf::Sdf;

/// How far rounding can move a point or a value, as a share of the point's largest coordinate.
pub(super) const ROUNDING: f64 = 8.0 * f32::EPSILON as f64;
/// One cell, and a spare one on every side.
pub(super) const MIN_CELLS: usize = 27;
const MAX_CELLS_A_SIDE: f64 = 1024.0;

const CELLS_PER_SHAPE: usize = 4096;
const DEFAULT_CELLS: usize = 262144;
/// With a brick each, these take a gigabyte.
const MAX_CELLS: usize = 1 << 22;
/// A CPU builds a grid about as slowly as it draws a picture, so it does better with a coarse one.
const CPU_COARSENING: usize = 8;

/// How many coarse cells pay for their building.
pub(super) fn cells_for(sdf: &Sdf, is_gpu: bool) -> usize {
    let shapes = sdf.shape_count;
    let cells = (CELLS_PER_SHAPE * shapes).min(DEFAULT_CELLS + 3 * shapes).min(MAX_CELLS);
    match (is_gpu, sdf.shader_key.is_general) {
        (true, _) => cells,
        (false, false) => cells / CPU_COARSENING,
        // A general program stands in for a few seconds, and is wanted at once.
        (false, true) => cells / (4 * CPU_COARSENING * CPU_COARSENING),
    }
}

/// Cubic cells at several heights. The coarse cells are at height 0, and each height joins
/// 4 x 4 x 4 of the one below. A block is a cube of coarse cells, whose side is doubled so many times.
///
/// Cells are counted from the world's origin, and their side has only a few bits. So their centres
/// are exact in a `float`, and a far-away shape costs those near the origin no precision.
#[derive(Clone, Copy, Debug)]
pub(super) struct GridExtent {
    coarse_size: f64,
    /// The index of the least coarse cell.
    pub first: Vector3<i32>,
    coarse_cells: Vector3<u32>,
}

impl GridExtent {
    /// Covers `aabb` with at most `budget` coarse cells, of which one on every side is spare.
    pub fn covering(aabb: Aabb, budget: usize) -> Self {
        let least = (aabb.size().max() / MAX_CELLS_A_SIDE)
            .max(16.0 * ROUNDING * aabb.magnitude())
            .max(1e-9);
        let octaves = (least.log2().ceil() as i32 - 5..).map(|exponent| 2f64.powi(exponent));
        let sizes = octaves.flat_map(|unit| (32..64).map(move |units| f64::from(units) * unit));
        let with_size = |coarse_size: f64| {
            let [first, last] = [aabb.min, aabb.max].map(|end| (end / coarse_size).map(f64::floor));
            let coarse_cells = (last - first).map(|span| span as u32 + 3);
            Self { coarse_size, first: first.map(|index| index as i32 - 1), coarse_cells }
        };
        // A box around the origin lies in two cells along each axis, however large they are.
        sizes
            .map(with_size)
            .find(|grid_extent| {
                grid_extent.cell_count(0) <= budget || grid_extent.coarse_size > aabb.size().max()
            })
            .expect("the sizes grow without end")
    }

    pub fn size(&self, height: i32) -> f64 {
        self.coarse_size * 4f64.powi(height)
    }

    pub fn aabb(&self) -> Aabb {
        let min: Vec3 = self.first.cast() * self.coarse_size;
        Aabb { min, max: min + self.coarse_cells.cast() * self.coarse_size }
    }

    /// The number of blocks along each axis.
    fn blocks(&self, doublings: u32) -> [u32; 4] {
        let blocks = self.coarse_cells.map(|count| count.div_ceil(1 << doublings));
        [blocks.x, blocks.y, blocks.z, 1]
    }

    pub fn block_count(&self, doublings: u32) -> usize {
        self.blocks(doublings).iter().map(|&count| count as usize).product()
    }

    pub fn block_size(&self, doublings: u32) -> f64 {
        self.coarse_size * f64::from(1 << doublings)
    }

    /// The number of cells along each axis, at height 0 or above.
    pub fn cells(&self, height: i32) -> [u32; 4] {
        self.blocks(2 * height as u32)
    }

    pub fn cell_count(&self, height: i32) -> usize {
        self.block_count(2 * height as u32)
    }

    /// The doublings of the least blocks of which there are at most `count`. Those are above the coarse cells by a
    /// height at least, and by a multiple of `step` doublings.
    pub fn doublings_with(&self, count: usize, step: usize) -> u32 {
        let mut all = (2..).step_by(step);
        all.find(|&own| self.block_count(own) <= count.max(1)).expect("larger blocks are fewer")
    }

    /// The centre of the block that has this place. Places past the last lie beyond the grid.
    pub fn centre(&self, doublings: u32, place: usize) -> Vec3 {
        let [x, y, ..] = self.blocks(doublings).map(|count| count as usize);
        let index = Vector3::new(place % x, place / x % y, place / x / y);
        self.aabb().min + index.cast().add_scalar(0.5) * self.block_size(doublings)
    }

    /// The places of the cells at height 0 or above that overlap a box.
    pub fn places_in(&self, height: i32, aabb: &Aabb) -> impl Iterator<Item = usize> + use<> {
        let counts = self.cells(height).map(|count| count as usize);
        let cells = aabb.moved(-self.aabb().min).scaled(self.size(height).recip());
        let along = move |axis: usize| {
            cells.min[axis] as usize..(cells.max[axis].ceil() as usize).min(counts[axis])
        };
        let rows = along(2).flat_map(move |z| along(1).map(move |y| z * counts[1] + y));
        rows.flat_map(move |row| along(0).map(move |x| row * counts[0] + x))
    }

    /// A point, in coarse cells from the centre of the first.
    pub fn in_coarse_cells(&self, point: Vec3) -> Vec3 {
        (point / self.coarse_size - self.first.cast()).add_scalar(-0.5)
    }

    /// Whether a box is clear of the spare cells.
    pub fn covers(&self, aabb: &Aabb) -> bool {
        let inner = self.aabb().grown(-self.coarse_size);
        inner.holds(aabb.min) && inner.holds(aabb.max)
    }
}
