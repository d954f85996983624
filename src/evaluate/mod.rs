//! A field made ready on a device.
//!
//! An [`Evaluator`] holds the field's buffers, and a [`Method`] gives a program `lookup_cell`,
//! `eval_sdf` and `surface_at`. Kernels built on those work with every method.

mod bake;
mod grid;
mod lattice;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crate::field::{FEW_SHAPES, Field, Instruction, Material, Tape, source, unrolled};
use crate::gpu::cl::{self, Argument, Buffer, Context, Queue};
use crate::gpu::layout::{DeviceStruct, device_struct, float3, float4, kernel_arguments};
use crate::gpu::{ProgramKey, Switch};
use crate::math::{Aabb, Vec3};
use bake::Store;
#[cfg(test)]
pub(crate) use bake::{BakeLevel, BrickSeed, BvhNode};
use grid::Grid;
#[cfg(test)]
pub(crate) use grid::{ParentCell, PruneLevel};
use lattice::Lattice;

/// Up to this many instructions, straight-line code compiles in seconds.
const MAX_UNROLLED: usize = 64;
/// Stands for the bounds of an endless field.
const ENDLESS: f64 = 1e16;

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
        /// The centre of its last.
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
        /// See [`Field::shallowest`].
        min_lipschitz: f32,
        has_grid: u32,
        has_far_field: u32,
        unused: u32,
        unused_too: [u32; 2],
    }
}

kernel_arguments! {
    struct SdfArguments as SDF {
        leaves: "global const Leaf* restrict",
        tapes: "global const Instruction* restrict",
        materials: "global const Material* restrict",
        cells: "global const uint* restrict",
        bricks: "global const uint* restrict",
        info: "SdfInfo",
    }
}

static LAYOUT: LazyLock<String> =
    LazyLock::new(|| Material::declaration() + &SdfInfo::typedef() + &SdfArguments::declaration());

impl SdfInfo {
    fn place_grid(&mut self, lattice: &Lattice) {
        let centres = lattice.aabb().grown(-lattice.size(0) / 2.0);
        (self.grid_min, self.grid_max) = (float3(centres.min), float3(centres.max));
        (self.cell_size, self.cells_per_unit) =
            (lattice.size(0) as f32, lattice.size(0).recip() as f32);
        self.grid_first = float4(lattice.first.cast());
        let [cells @ .., _] = lattice.cells(0);
        (self.grid_cells, self.last_cell) = (cells, lattice.cell_count(0) as u32 - 1);
        self.has_grid = 1;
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

    /// Gives `key` what `kernels/accel/evaluator.cl` needs for `field`, and any `glass` beside it, once
    /// they are loaded by this method. With glass and [`Self::Grid`], either may have no grid.
    pub fn configure(self, key: &mut ProgramKey, field: &Field, glass: Option<&Field>) {
        source::configure(key, field);
        key.set(Switch::HasGlass, glass.is_some())
            .generate("generated/evaluator_layout.h", LAYOUT.clone());
        if self == Self::Grid {
            let has_far_field = [field]
                .into_iter()
                .chain(glass)
                .any(|part| !part.outskirts.instructions.is_empty());
            key.set(Switch::HasGrid, true).set(Switch::HasFarField, has_far_field);
            return;
        }
        for (name, part) in [("eval_opaque_tape", Some(field)), ("eval_glass_tape", glass)] {
            let function = match part.map(|part| self.tape(part)) {
                Some(tape) if tape.instructions.len() <= MAX_UNROLLED => {
                    unrolled::whole(&tape, name)
                }
                _ => format!("#define {name} interpret_tape\n"),
            };
            key.generate("generated/whole_tapes.cl", function);
        }
    }
}

#[derive(Debug)]
pub(crate) struct Evaluator {
    leaves: Store,
    materials: Buffer<Material>,
    /// The whole tape comes first. A grid keeps its pruned tapes here too.
    tapes: Buffer<Instruction>,
    grid: Grid,
    extent: SdfInfo,
}

impl Evaluator {
    /// An evaluator with no field yet.
    pub fn new(context: &Context) -> cl::Result<Self> {
        Ok(Self {
            leaves: Store::new(context)?,
            materials: Buffer::new(context, 0)?,
            tapes: Buffer::new(context, 0)?,
            grid: Grid::new(context)?,
            extent: SdfInfo::default(),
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
        let corner = |corner: Vec3| float4(corner.map(|x| x.clamp(-ENDLESS, ENDLESS)));
        let radius = field.radius.filter(|_| !is_plain);
        self.extent = SdfInfo {
            bounds_min: corner(bounds.min),
            bounds_max: corner(bounds.max),
            ball_centre: radius.map_or([0.0; 3], |_| float3(field.bounds.centre())),
            ball_radius: radius.map_or(0.0, |radius| radius + 2.0 * padding(&field.bounds)) as f32,
            plane_count: if is_plain { 0 } else { field.plane_count as u32 },
            far_field_tape: field.body.instructions.len() as u32,
            has_far_field: (!field.outskirts.instructions.is_empty()).into(),
            min_lipschitz: field.shallowest as f32,
            ..SdfInfo::default()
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

    pub fn arguments(&self) -> Vec<Argument<'_>> {
        SdfArguments {
            leaves: self.leaves.words.argument(),
            tapes: self.tapes.argument(),
            materials: self.materials.argument(),
            cells: self.grid.cells.argument(),
            bricks: self.grid.bricks.argument(),
            info: Argument::value(&self.extent),
        }
        .to_vec()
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
