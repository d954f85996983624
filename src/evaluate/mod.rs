//! A field made ready on a device.
//!
//! An [`Evaluator`] holds the field's buffers and gives the source that ends in `probe_field` and
//! `surface_at`. Kernels built on that source work with every [`Method`].

mod grid;
mod lattice;
#[cfg(test)]
mod tests;

use std::time::Duration;

use crate::cl::{self, Argument, Buffer, Context, Queue};
use crate::field::{Aabb, Field, Instruction, Material, Word, source, unrolled};
use crate::layout::{DeviceStruct, device_struct, float4, kernel_file};
use crate::scene::model::Vec3;
use grid::Grid;
#[cfg(test)]
pub(crate) use grid::{Level, Parent};

/// Up to this many leaves, generated code beat the grid for smoothly joined spheres on an H200.
const FEW_LEAVES: usize = 8;
/// Up to this many instructions, straight-line code compiles in seconds.
const MAX_UNROLLED: usize = 64;
/// Stands for the bounds of an endless field.
const ENDLESS: f64 = 1e16;

device_struct! {
    struct FieldExtent {
        bounds_min: [f32; 4],
        bounds_max: [f32; 4],
        /// The grid's least corner, then the side of its finest cells.
        grid_origin: [f32; 4],
        /// Coarse cells along each axis.
        grid_cells: [u32; 4],
        plane_count: u32,
        /// Where the tape for points outside the grid starts.
        outskirts: u32,
        shallowest: f32,
        unused: u32,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// The whole tree at every step, with no clipping to its box and no analytic planes.
    Plain,
    /// Straight-line code for the whole body.
    Generated,
    /// An interpreter over a grid of pruned tapes.
    Grid,
}

impl Method {
    pub fn fastest_for(field: &Field) -> Self {
        if field.shape_count <= FEW_LEAVES || field.detail.is_empty() {
            Self::Generated
        } else {
            Self::Grid
        }
    }
}

#[derive(Debug)]
pub(crate) struct Evaluator {
    leaves: Buffer<Word>,
    materials: Buffer<Material>,
    /// The whole tape comes first. A grid keeps its pruned tapes here too.
    tapes: Buffer<Instruction>,
    grid: Grid,
    extent: FieldExtent,
    source: String,
}

impl Evaluator {
    /// An evaluator with no field yet.
    pub fn new(context: &Context) -> cl::Result<Self> {
        Ok(Self {
            leaves: Buffer::new(context, 0)?,
            materials: Buffer::new(context, 0)?,
            tapes: Buffer::new(context, 0)?,
            grid: Grid::new(context)?,
            extent: FieldExtent::default(),
            source: String::new(),
        })
    }

    /// Replaces the field, reusing what buffers and programs it can. Returns the time that went
    /// on compiling.
    pub fn load(&mut self, queue: &Queue, field: &Field, method: Method) -> cl::Result<Duration> {
        self.materials.write(queue, &field.materials)?;
        self.leaves.write(queue, &field.records)?;

        let is_plain = method == Method::Plain;
        let bounds = if is_plain && !field.records.is_empty() {
            Aabb::ENDLESS
        } else {
            padded(field.bounds)
        };
        let corner = |corner: Vec3| float4(corner.map(|x| x.clamp(-ENDLESS, ENDLESS)), 0.0);
        self.extent = FieldExtent {
            bounds_min: corner(bounds.min),
            bounds_max: corner(bounds.max),
            plane_count: if is_plain { 0 } else { field.plane_count as u32 },
            outskirts: field.body.instructions.len() as u32,
            shallowest: field.shallowest as f32,
            ..FieldExtent::default()
        };

        let mut compiling = Duration::ZERO;
        let probe = if method == Method::Grid {
            compiling = self.grid.compile(queue, field)?;
            let lattice = self.grid.build(queue, field, &self.leaves, &mut self.tapes)?;
            (self.extent.grid_origin, self.extent.grid_cells) =
                (lattice.origin(0), lattice.cells(1));
            let has_outskirts = !field.outskirts.instructions.is_empty();
            let files = [kernel_file!("cell.cl"), kernel_file!("probe_grid.cl")].concat();
            format!("#define HAS_OUTSKIRTS {has_outskirts}\n{files}")
        } else {
            let tape = if is_plain { &field.whole() } else { &field.body };
            self.tapes.write(queue, &tape.instructions)?;
            let run = if tape.instructions.len() <= MAX_UNROLLED {
                unrolled(tape) + "#define RUN_WHOLE run_unrolled\n"
            } else {
                "#define RUN_WHOLE run_tape\n".to_owned()
            };
            run + kernel_file!("probe_whole.cl")
        };
        self.source = [
            &source::interpreter(field),
            &Material::typedef(),
            &FieldExtent::typedef(),
            kernel_file!("field.cl"),
            &probe,
            kernel_file!("surface.cl"),
        ]
        .concat();
        Ok(compiling)
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The values of the kernels' `FIELD_PARAMETERS`.
    pub fn arguments(&self) -> [Argument<'_>; 6] {
        [
            self.leaves.argument(),
            self.tapes.argument(),
            self.materials.argument(),
            self.grid.cells.argument(),
            self.grid.bricks.argument(),
            Argument::value(&self.extent),
        ]
    }

    pub fn device_bytes(&self) -> usize {
        self.leaves.bytes() + self.materials.bytes() + self.tapes.bytes() + self.grid.bytes()
    }
}

/// Grown so that a ray clipped to it starts clear of the surface, whatever the rounding.
fn padded(bounds: Aabb) -> Aabb {
    bounds.grown(1e-3 * bounds.finite_size() + 1e-6 * bounds.magnitude())
}
