//! What the samples of a formula say of where its shape is.

use super::sampler::CellSample;
use crate::math::{Aabb, quantile};
use crate::scene::graph::NestedCells;

/// Stands for a value that was not seen.
const UNSEEN: f32 = 1e30;
/// A value is capped if nineteen in twenty of its slopes are at least this share of their median.
const CAPPED_SLOPE: f32 = 0.1;

pub(super) struct Samples {
    pub layout: NestedCells,
    pub cells: Vec<CellSample>,
    /// The median slope where the sign was seen to change.
    solid_slope: Option<f32>,
}

impl Samples {
    pub fn new(layout: NestedCells, cells: Vec<CellSample>) -> Self {
        let crossed = cells.iter().filter(|cell| has_both_sides(cell) && cell.surface_slope > 0.0);
        let slopes: Vec<_> = crossed.map(|cell| cell.surface_slope).collect();
        Self { layout, cells, solid_slope: quantile(&slopes, 0.5) }
    }

    /// A cell holds what a Newton step this long from inside it reaches. Far from its shape, a
    /// polynomial's steps are a small share of the distance, so nested grids ask for shorter ones.
    fn near(&self, index: usize) -> f32 {
        let share = if self.layout.levels > 1 { 1.0 / 16.0 } else { 0.5 };
        (share * self.layout.size_at(self.layout.place_of(index).0)) as f32
    }

    pub fn has_inside(&self, index: usize) -> bool {
        self.cells[index].least[1] < UNSEEN
    }

    pub fn has_surface(&self, index: usize) -> bool {
        let (cell, near) = (&self.cells[index], self.near(index));
        // A fractal's value levels off too, but at almost zero.
        let stays_clear = |slope| cell.has_levelled_off > 0 && cell.least[0] > slope * near / 8.0;
        let is_reached = cell.to_surface < near && !self.solid_slope.is_some_and(stays_clear);
        cell.least[0] == 0.0 || has_both_sides(cell) || is_reached
    }

    /// Whether the next finer level covers the cell too.
    pub fn is_refined(&self, index: usize) -> bool {
        let ((level, place), side) = (self.layout.place_of(index), self.layout.counts[0]);
        level > 0 && place.iter().all(|at| (side / 4..side - side / 4).contains(at))
    }

    /// A box around all that is inside the solid or within its reach, with a cell to spare. It is
    /// infinite if that comes to the coarsest of several levels.
    pub fn occupied(&self) -> Aabb {
        let is_occupied = |&index: &usize| {
            self.has_surface(index)
                || self.has_inside(index)
                || self.cells[index].to_level < self.near(index)
        };
        let own = |index: usize| match self.layout.place_of(index).0 {
            level if level > 0 && level + 1 == self.layout.levels => Aabb::INFINITE,
            level => self.layout.cell(index).grown(self.layout.size_at(level)),
        };
        let cells = (0..self.cells.len()).filter(|&index| !self.is_refined(index));
        cells.filter(is_occupied).fold(Aabb::EMPTY, |all, index| all.hull(&own(index)))
    }

    /// The least value outside the solid that is the same all over a cell.
    pub fn flat_value(&self) -> Option<f64> {
        let values = self.cells.iter().map(|cell| f64::from(cell.flat_value));
        values.filter(|&value| value > 0.0).reduce(f64::min)
    }

    /// The slope of a value such as `min(distance, 0.1)`, which is steep right up to where it is flat.
    /// There it promises that much room, and no more.
    pub fn capped_slope(&self) -> Option<f64> {
        self.flat_value()?;
        let slopes: Vec<_> =
            self.cells.iter().map(|cell| cell.surface_slope).filter(|&it| it > 0.0).collect();
        let (low, median) = (quantile(&slopes, 0.05)?, quantile(&slopes, 0.5)?);
        (low >= CAPPED_SLOPE * median).then_some(median.into())
    }

    /// The number of a loop that has not ended.
    pub fn endless_loop(&self) -> Option<usize> {
        self.cells.iter().map(|cell| cell.endless_loop as usize).find(|&number| number > 0)
    }
}

fn has_both_sides(cell: &CellSample) -> bool {
    cell.least.iter().all(|&least| least < UNSEEN)
}
