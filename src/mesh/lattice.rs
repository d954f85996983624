//! The lattice of points that an SDF is sampled at.

use super::Point;
use crate::error::{ErrorKind, Result};
use crate::math::{Aabb, Vec3};
use crate::sdf::Sdf;

/// The lattice's offset, in cells. Round coordinates, and diagonals through them, then miss the
/// lattice's points.
const LATTICE_OFFSET: [f64; 3] = [0.4721, 0.5137, 0.5413];
/// A cell must be this many times the rounding error of its corners.
const FINEST_CELL: f64 = 32.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Lattice {
    /// The origin of render space, which the other positions are in.
    pub(super) sdf_origin: Vec3,
    pub(super) origin: Vec3,
    pub(super) cell: f64,
    /// The solid is cut to this box, and so the outermost points are outside.
    pub(super) cut: Aabb,
    /// A box around the solid, and so around its vertices.
    pub(super) region: Aabb,
    pub(super) resolution: u32,
}

impl Lattice {
    /// A lattice with `resolution` cells along the longest side of the part of `sdf` that is
    /// `within` a finite box.
    pub fn new(sdf: &Sdf, within: &Aabb, resolution: u32) -> Result<Self> {
        let within = &within.moved(-sdf.origin);
        let bounds = if sdf.plane_count > 0 { Aabb::INFINITE } else { sdf.bounds };
        let region = bounds.overlap(within);
        let cell = region.size().max() / f64::from(resolution);
        if cell <= 0.0 {
            return Err(ErrorKind::InvalidInput
                .error("there is nothing to mesh: no shape is left within the bounds"));
        }
        if cell < finest_cell(&region.hull(&Aabb::cube(sdf.furthest_infinite))) {
            return Err(ErrorKind::InvalidInput.error(
                "single precision runs out for cells this small; lower --resolution, or bring the \
                 shapes in a warp or a repeat near its origin",
            ));
        }
        let cut = bounds.grown(cell / 4.0).overlap(within);
        Ok(Self { sdf_origin: sdf.origin, origin: region.min, cell, cut, region, resolution }
            .with_cell(cell))
    }

    pub(super) fn with_cell(self, cell: f64) -> Self {
        let (cell, region) = (cell.max(finest_cell(&self.region)), self.region);
        let cut = self.cut.overlap(&region.grown(cell / 4.0));
        Self { origin: region.min - cell * Vec3::from(LATTICE_OFFSET), cell, cut, ..self }
    }

    /// The same, with so many more cells before the solid.
    pub(super) fn padded(self, cells: Vec3) -> Self {
        Self { origin: self.origin - self.cell * cells, ..self }
    }

    /// How many cells reach beyond the solid, along each axis.
    pub(super) fn cells(&self) -> [u32; 3] {
        ((self.cut.max - self.origin) / self.cell).map(|cells| (cells + 1.0) as u32).into()
    }

    /// Whether single precision can hold the vertices where they are in the world.
    pub(super) fn fits_in_world(&self) -> bool {
        self.cell >= finest_cell(&self.region.moved(self.sdf_origin))
    }

    pub(super) fn position(&self, point: Point, offset: Vec3) -> Vec3 {
        let position = self.origin + self.cell * (Vec3::from(point.map(f64::from)) + offset);
        position.sup(&self.region.min).inf(&self.region.max)
    }

    /// How many cells a position is from a point.
    pub(super) fn offset(&self, point: Point, position: Vec3) -> Vec3 {
        (position - self.origin) / self.cell - Vec3::from(point.map(f64::from))
    }
}

fn finest_cell(region: &Aabb) -> f64 {
    FINEST_CELL * f64::from(f32::EPSILON) * region.magnitude()
}
