//! What a kernel is told of an SDF besides its buffers.

use super::EvalMethod;
use super::grid_extent::GridExtent;
use crate::gpu::layout::{device_struct, float3, float4};
use crate::math::{Aabb, Vec3};
use crate::sdf::Sdf;

/// Stands for the bounds of an infinite SDF.
const INFINITE: f64 = 1e16;

device_struct! {
    /// An SDF's bounds, and where its grid lies.
    struct SdfInfo {
        bounds_min: [f32; 4],
        bounds_max: [f32; 4],
        /// A ball that also holds the body. With a radius of 0, there is none.
        ball_centre: [f32; 3],
        ball_radius: f32,
        /// The centre of the grid's first coarse cell.
        grid_min: [f32; 3],
        cell_size: f32,
        /// The centre of the grid's last coarse cell.
        grid_max: [f32; 3],
        cells_per_unit: f32,
        /// The index of the first, counted from the origin.
        grid_first: [f32; 4],
        /// How many coarse cells there are along each axis.
        grid_cells: [u32; 3],
        last_cell: u32,
        plane_count: u32,
        /// Where the tape for points outside the grid starts.
        far_field_tape: u32,
        /// See [`Sdf::min_lipschitz`].
        min_lipschitz: f32,
        has_grid: u32,
        has_far_field: u32,
        /// See [`Sdf::glass_nodes`]. It is 0 if there are none.
        glass_nodes: u32,
        /// See [`Sdf::secant_tolerance`]. It is 0 if there is none.
        secant_tolerance: f32,
        unused: u32,
    }
}

impl SdfInfo {
    /// It has no grid yet.
    pub(super) fn of(sdf: &Sdf, method: EvalMethod) -> Self {
        let is_plain = method == EvalMethod::Plain;
        let bounds =
            if is_plain && !sdf.records.is_empty() { Aabb::INFINITE } else { padded(sdf.bounds) };
        let corner = |corner: Vec3| float4(corner.map(|x| x.clamp(-INFINITE, INFINITE)));
        let radius = sdf.radius.filter(|_| !is_plain);
        Self {
            bounds_min: corner(bounds.min),
            bounds_max: corner(bounds.max),
            ball_centre: radius.map_or([0.0; 3], |_| float3(sdf.bounds.centre())),
            ball_radius: radius.map_or(0.0, |radius| radius + 2.0 * padding(&sdf.bounds)) as f32,
            plane_count: if is_plain { 0 } else { sdf.plane_count as u32 },
            far_field_tape: sdf.body.instructions.len() as u32,
            has_far_field: (!sdf.far_field.instructions.is_empty()).into(),
            glass_nodes: sdf.glass_nodes.unwrap_or(0),
            min_lipschitz: sdf.min_lipschitz as f32,
            secant_tolerance: sdf.secant_tolerance.unwrap_or(0.0) as f32,
            ..Self::default()
        }
    }

    pub(super) fn place_grid(&mut self, grid_extent: &GridExtent) {
        let centres = grid_extent.aabb().grown(-grid_extent.size(0) / 2.0);
        (self.grid_min, self.grid_max) = (float3(centres.min), float3(centres.max));
        (self.cell_size, self.cells_per_unit) =
            (grid_extent.size(0) as f32, grid_extent.size(0).recip() as f32);
        self.grid_first = float4(grid_extent.first.cast());
        let [cells @ .., _] = grid_extent.cells(0);
        (self.grid_cells, self.last_cell) = (cells, grid_extent.cell_count(0) as u32 - 1);
        self.has_grid = 1;
    }
}

/// Grown so that a ray clipped to it starts clear of the surface, whatever the rounding.
pub(super) fn padded(bounds: Aabb) -> Aabb {
    bounds.grown(padding(&bounds))
}

fn padding(bounds: &Aabb) -> f64 {
    1e-3 * bounds.finite_size() + 1e-6 * bounds.magnitude()
}
