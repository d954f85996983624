//! Where the pruned grid lies, and how fine it is.

use nalgebra::Vector3;

use crate::field::Aabb;
use crate::layout::float4;
use crate::scene::model::Vec3;

/// No axis has more coarse cells, so that a fine cell's coordinates are exact in a `float`.
const MAX_COARSE_CELLS_A_SIDE: f64 = 1024.0;

/// Cubic cells at several heights: the finest are at height 0, and each height joins 4 x 4 x 4.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lattice {
    origin: Vec3,
    coarse_size: f64,
    coarse_cells: Vector3<u32>,
    /// How far rounding can move a point, or a value, within the lattice.
    pub rounding: f64,
}

impl Lattice {
    /// Covers `aabb` with about `budget` coarse cells, and one more on every side.
    pub fn covering(aabb: Aabb, budget: usize) -> Self {
        let rounding = 8.0 * f64::from(f32::EPSILON) * aabb.magnitude();
        let cells_of = |size: f64| aabb.size().map(|side| (side / size).ceil().max(1.0) + 2.0);
        let mut coarse_size =
            (aabb.size().max() / MAX_COARSE_CELLS_A_SIDE).max(16.0 * rounding).max(1e-9);
        while cells_of(coarse_size).product() > budget.max(27) as f64 {
            coarse_size *= 1.02;
        }
        let cells = cells_of(coarse_size);
        let origin = aabb.centre() - cells * coarse_size / 2.0;
        let rounding = rounding + 1e-4 * coarse_size;
        Self { origin, coarse_size, coarse_cells: cells.map(|count| count as u32), rounding }
    }

    /// The least corner, then the side of a cell.
    pub fn origin(&self, height: u32) -> [f32; 4] {
        float4(self.origin, self.coarse_size / 4.0 * f64::from(4u32.pow(height)))
    }

    pub fn cells(&self, height: u32) -> [u32; 4] {
        let cells = self.coarse_cells.map(|count| (4 * count).div_ceil(4u32.pow(height)));
        [cells.x, cells.y, cells.z, 1]
    }

    pub fn cell_count(&self, height: u32) -> usize {
        self.cells(height).iter().map(|&count| count as usize).product()
    }

    /// The least height at which one cell covers everything; above the coarse cells at least.
    pub fn root_height(&self) -> u32 {
        (2..).find(|&height| self.cell_count(height) == 1).expect("each height has fewer cells")
    }
}
