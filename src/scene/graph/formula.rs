//! A user's function as a shape, and what a device has measured of it.

use std::sync::Arc;

use crate::math::{Aabb, Vec3};
use crate::scene::Code;

#[derive(Clone, Debug)]
pub(crate) struct Formula {
    pub code: Arc<Code>,
    /// The values of the code's variables.
    pub values: Vec<f64>,
    /// Half the sides of the box that it is cut to.
    pub half_extent: Option<Vec3>,
    pub slope: Option<f64>,
    /// The ids that it may give, each with the material that it stands for.
    pub materials: Vec<(f64, u32)>,
    /// `None` until a device has run it.
    pub calibration: Option<Arc<Calibration>>,
}

/// All is in the formula's own units, and slopes are those of its value times `gain`.
#[derive(Clone, Debug)]
pub(crate) struct Calibration {
    /// A box around all that matters of it. It is infinite where the node's own box is all that is
    /// known.
    pub bounds: Aabb,
    /// Makes its value about as steep as a distance. It is 1 where anything reads that value.
    pub gain: f64,
    /// The Lipschitz bounds outside the solid and inside it, where there is no grid.
    pub lipschitz: [f64; 2],
    pub grid: Option<SlopeGrid>,
    /// Set if its value is no measure of the distance.
    pub implicit: Option<Implicit>,
    /// Whether only its sign shapes the scene.
    pub is_sign_enough: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Implicit {
    /// Little of its surface has a lower slope.
    pub least_slope: f64,
    /// Whether its value is negative behind most of its surface. Many fractals' never is.
    pub has_inside: bool,
    /// Whether its value has no slope at the surface, and so no gradient to give a normal.
    pub only_jumps: bool,
}

impl Calibration {
    /// For a formula whose slope is taken on trust.
    pub fn of_slope(slope: f64) -> Self {
        Self {
            bounds: Aabb::INFINITE,
            gain: 1.0,
            lipschitz: [slope; 2],
            grid: None,
            implicit: None,
            is_sign_enough: false,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct SlopeGrid {
    pub layout: NestedCells,
    /// For each cell: a Lipschitz bound outside the solid and how far from the cell that holds, and
    /// then the same inside it.
    pub cells: Vec<[f32; 4]>,
}

/// Grids of cubic cells around one centre. Each level's cells are twice the size of the last one's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NestedCells {
    pub centre: Vec3,
    pub cell_size: f64,
    pub counts: [usize; 3],
    pub levels: usize,
}

impl NestedCells {
    pub fn cells_a_level(&self) -> usize {
        self.counts.iter().product()
    }

    pub fn size_at(&self, level: usize) -> f64 {
        self.cell_size * (level as f64).exp2()
    }

    /// The level of the cell with this index, and its place there. X runs fastest.
    pub fn place_of(&self, index: usize) -> (usize, [usize; 3]) {
        let [x, y, z] = self.counts;
        (index / (x * y * z), [index % x, index / x % y, index / (x * y) % z])
    }

    pub fn index_of(&self, level: usize, [x, y, z]: [usize; 3]) -> usize {
        x + self.counts[0] * (y + self.counts[1] * (z + self.counts[2] * level))
    }

    pub fn cell(&self, index: usize) -> Aabb {
        let (level, place) = self.place_of(index);
        let steps = Vec3::from_fn(|axis, _| place[axis] as f64 - self.counts[axis] as f64 / 2.0);
        let min = self.centre + self.size_at(level) * steps;
        Aabb { min, max: min.add_scalar(self.size_at(level)) }
    }
}
