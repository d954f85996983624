//! A field made ready on a device.
//!
//! An [`Evaluator`] holds the field's buffers, and a [`Method`] gives the source with `region_at`,
//! `probe_in` and `surface_at`. Kernels built on those work with every method.

mod bake;
mod grid;
mod lattice;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::time::{Duration, Instant};

use crate::cl::{self, Argument, Buffer, Context, Queue};
use crate::field::{Aabb, FEW_SHAPES, Field, Instruction, Material, Tape, source, unrolled};
use crate::layout::{DeviceStruct, defines, device_struct, float4, kernel_file};
use crate::scene::model::Vec3;
use bake::Store;
#[cfg(test)]
pub(crate) use bake::{Baking, Cluster, Seed};
use grid::Grid;
#[cfg(test)]
pub(crate) use grid::{Level, Parent};
use lattice::Lattice;

/// Up to this many instructions, straight-line code compiles in seconds.
const MAX_UNROLLED: usize = 64;
/// Stands for the bounds of an endless field.
const ENDLESS: f64 = 1e16;

device_struct! {
    struct FieldExtent {
        bounds_min: [f32; 4],
        bounds_max: [f32; 4],
        /// The centre and radius of a ball that also holds the body, or zeros.
        ball: [f32; 4],
        /// The centre of the grid's first coarse cell, then their side.
        grid_min: [f32; 4],
        /// The centre of its last, then how many go into a unit of length.
        grid_max: [f32; 4],
        /// The index of the first, counted from the world's origin.
        grid_first: [f32; 4],
        /// How many there are along each axis, then the place of the last.
        grid_cells: [u32; 4],
        plane_count: u32,
        /// Where the tape for points outside the grid starts.
        outskirts: u32,
        shallowest: f32,
        has_grid: u32,
        has_outskirts: u32,
        unused: u32,
        unused_too: [u32; 2],
    }
}

impl FieldExtent {
    fn place_grid(&mut self, lattice: &Lattice) {
        let centres = lattice.aabb().grown(-lattice.size(0) / 2.0);
        self.grid_min = float4(centres.min, lattice.size(0));
        self.grid_max = float4(centres.max, lattice.size(0).recip());
        self.grid_first = float4(lattice.first.cast(), 0.0);
        self.has_grid = 1;
        self.grid_cells = lattice.cells(0);
        self.grid_cells[3] = lattice.cell_count(0) as u32 - 1;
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
        if field.shape_count <= FEW_SHAPES || field.detail.is_empty() {
            Self::Generated
        } else {
            Self::Grid
        }
    }

    fn tape(self, field: &Field) -> Cow<'_, Tape> {
        if self == Self::Plain { Cow::Owned(field.whole()) } else { Cow::Borrowed(&field.body) }
    }

    /// The kernels' source for evaluators that have loaded `field`, and any `glass` beside it, by
    /// this method. With glass and [`Self::Grid`], either may have been loaded with no grid.
    pub fn source(self, field: &Field, glass: Option<&Field>) -> String {
        let probe = if self == Self::Grid {
            let has_outskirts = [field]
                .into_iter()
                .chain(glass)
                .any(|part| !part.outskirts.instructions.is_empty());
            let files = [kernel_file!("cell.cl"), kernel_file!("probe_grid.cl")].concat();
            format!("#define HAS_OUTSKIRTS {has_outskirts}\n{files}")
        } else {
            let runner = |name: &str, part: Option<&Field>| match part.map(|part| self.tape(part)) {
                Some(tape) if tape.instructions.len() <= MAX_UNROLLED => {
                    unrolled::whole(&tape, name)
                }
                _ => format!("#define {name} run_tape\n"),
            };
            runner("run_whole", Some(field))
                + &runner("run_glass", glass)
                + kernel_file!("probe_whole.cl")
        };
        [
            &source::interpreter(field),
            &Material::typedef(),
            &FieldExtent::typedef(),
            &defines(&[("HAS_GLASS", glass.is_some().into())]),
            kernel_file!("field.cl"),
            &probe,
            kernel_file!("surface.cl"),
        ]
        .concat()
    }
}

#[derive(Debug)]
pub(crate) struct Evaluator {
    leaves: Store,
    materials: Buffer<Material>,
    /// The whole tape comes first. A grid keeps its pruned tapes here too.
    tapes: Buffer<Instruction>,
    grid: Grid,
    extent: FieldExtent,
}

impl Evaluator {
    /// An evaluator with no field yet.
    pub fn new(context: &Context) -> cl::Result<Self> {
        Ok(Self {
            leaves: Store::new(context)?,
            materials: Buffer::new(context, 0)?,
            tapes: Buffer::new(context, 0)?,
            grid: Grid::new(context)?,
            extent: FieldExtent::default(),
        })
    }

    /// Replaces the field, reusing what buffers and programs it can. Returns the time that went
    /// on compiling.
    pub fn load(&mut self, queue: &Queue, field: &Field, method: Method) -> cl::Result<Duration> {
        self.materials.write(queue, &field.materials)?;
        self.leaves.load(queue, field)?;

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
            ball: match field.radius {
                Some(radius) if !is_plain => {
                    float4(field.bounds.centre(), radius + 2.0 * padding(&field.bounds))
                }
                _ => [0.0; 4],
            },
            plane_count: if is_plain { 0 } else { field.plane_count as u32 },
            outskirts: field.body.instructions.len() as u32,
            has_outskirts: (!field.outskirts.instructions.is_empty()).into(),
            shallowest: field.shallowest as f32,
            ..FieldExtent::default()
        };

        if method != Method::Grid {
            self.tapes.write(queue, &followed(&[&method.tape(field)]))?;
            return Ok(Duration::ZERO);
        }
        let start = Instant::now();
        self.grid.compile(queue, field)?;
        let compiling = start.elapsed();
        let lattice = self.grid.build(queue, field, &self.leaves.words, &mut self.tapes)?;
        self.extent.place_grid(&lattice);
        Ok(compiling)
    }

    /// The values of the kernels' `FIELD_PARAMETERS`.
    pub fn arguments(&self) -> [Argument<'_>; 6] {
        [
            self.leaves.words.argument(),
            self.tapes.argument(),
            self.materials.argument(),
            self.grid.cells.argument(),
            self.grid.bricks.argument(),
            Argument::value(&self.extent),
        ]
    }

    /// What has gone on getting baked solids onto the device.
    pub fn bake_time(&self) -> Duration {
        self.leaves.bake_time
    }

    pub fn device_bytes(&self) -> usize {
        self.leaves.words.bytes() + self.materials.bytes() + self.tapes.bytes() + self.grid.bytes()
    }
}

/// The tapes in a row, then the spare instruction that the interpreter reads ahead.
fn followed(tapes: &[&Tape]) -> Vec<Instruction> {
    let instructions = tapes.iter().flat_map(|tape| &tape.instructions).copied();
    instructions.chain([Instruction::default()]).collect()
}

/// Grown so that a ray clipped to it starts clear of the surface, whatever the rounding.
fn padded(bounds: Aabb) -> Aabb {
    bounds.grown(padding(&bounds))
}

fn padding(bounds: &Aabb) -> f64 {
    1e-3 * bounds.finite_size() + 1e-6 * bounds.magnitude()
}
