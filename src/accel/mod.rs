//! An SDF made ready on a device.
//!
//! An [`Evaluator`] holds the SDF's buffers, and a [`EvalMethod`] gives a program `lookup_cell`,
//! `eval_sdf` and `surface_at`. Kernels built on those work with every method.

mod bake;
mod calibrate;
mod cloud;
#[cfg(test)]
mod device_tests;
mod grid;
mod grid_extent;

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use crate::gpu::cl::{self, Argument, Buffer, Context, Program, Queue};
use crate::gpu::layout::{DeviceStruct, device_struct, float3, float4, kernel_arguments};
use crate::gpu::{ProgramKey, Switch};
use crate::math::{Aabb, Vec3};
use crate::sdf::{FEW_SHAPES, GlassNode, Instruction, Material, Sdf, Tape, source, unrolled};
use bake::LeafBuffer;
#[cfg(test)]
pub(crate) use bake::{BakeLevel, BrickSeed, BvhNode};
pub(crate) use calibrate::Calibrator;
#[cfg(test)]
pub(crate) use calibrate::{CellSample, Sampling, ViewRay};
#[cfg(test)]
pub(crate) use cloud::CloudLattice;
use grid::Grid;
#[cfg(test)]
pub(crate) use grid::{ParentCell, PruneLevel};
use grid_extent::GridExtent;

/// Up to this many instructions, straight-line code compiles in seconds.
const MAX_UNROLLED: usize = 64;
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

static LAYOUT: LazyLock<String> = LazyLock::new(|| {
    Material::declaration()
        + &GlassNode::typedef()
        + &SdfInfo::typedef()
        + &SdfArguments::declaration()
});

impl SdfInfo {
    fn place_grid(&mut self, grid_extent: &GridExtent) {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EvalMethod {
    /// The whole tree at every step, with no clipping to its box and no analytic planes.
    Plain,
    /// Straight-line code for the whole body.
    Generated,
    /// An interpreter over a grid of pruned tapes.
    Grid,
}

impl EvalMethod {
    pub fn fastest_for(sdf: &Sdf) -> Self {
        if sdf.shape_count <= FEW_SHAPES || sdf.detail.is_empty() {
            Self::Generated
        } else {
            Self::Grid
        }
    }

    fn tape(self, sdf: &Sdf) -> Cow<'_, Tape> {
        if self == Self::Plain { Cow::Owned(sdf.whole()) } else { Cow::Borrowed(&sdf.body) }
    }
}

/// Gives `key` what `kernels/accel/evaluator.cl` needs for the opaque SDF, and for any glass after it,
/// once each is loaded by its method.
pub(crate) fn configure(key: &mut ProgramKey, parts: &[(&Sdf, EvalMethod)]) {
    source::configure(key, parts[0].0);
    let is_general = parts[0].0.shader_key.is_general;
    let has_grid = |part: &(&Sdf, EvalMethod)| is_general || part.1 == EvalMethod::Grid;
    let has_far_field = |part: &(&Sdf, _)| {
        is_general || has_grid(part) && !part.0.far_field.instructions.is_empty()
    };
    key.set(Switch::HasGlass, parts.len() > 1)
        .set(Switch::HasGrid, has_grid(&parts[0]))
        .set(Switch::HasGlassGrid, parts.get(1).is_some_and(has_grid))
        .set(Switch::HasFarField, parts.iter().any(has_far_field))
        .generate("generated/evaluator_layout.h", LAYOUT.clone());
    for (name, part) in [("eval_opaque_tape", parts.first()), ("eval_glass_tape", parts.get(1))] {
        let tape = part.filter(|part| !has_grid(part)).map(|(sdf, method)| method.tape(sdf));
        let function = match tape {
            Some(tape) if tape.instructions.len() <= MAX_UNROLLED => unrolled::whole(&tape, name),
            _ => format!("#define {name} interpret_tape\n"),
        };
        key.generate("generated/tapes.cl", function);
    }
}

#[derive(Debug)]
pub(crate) struct Evaluator {
    leaves: LeafBuffer,
    materials: Buffer<Material>,
    /// The whole tape comes first. A grid keeps its pruned tapes here too.
    tapes: Buffer<Instruction>,
    grid: Grid,
    info: SdfInfo,
}

impl Evaluator {
    /// An evaluator with no SDF yet.
    pub fn new(context: &Context) -> cl::Result<Self> {
        Ok(Self {
            leaves: LeafBuffer::new(context)?,
            materials: Buffer::new(context, 0)?,
            tapes: Buffer::new(context, 0)?,
            grid: Grid::new(context)?,
            info: SdfInfo::default(),
        })
    }

    /// Replaces the SDF, reusing what buffers and programs it can. Returns the time that went on
    /// compiling.
    pub fn load(&mut self, queue: &Queue, sdf: &Sdf, method: EvalMethod) -> cl::Result<Duration> {
        self.materials.write(queue, &sdf.materials)?;
        self.leaves.load(queue, sdf)?;

        let is_plain = method == EvalMethod::Plain;
        let bounds =
            if is_plain && !sdf.records.is_empty() { Aabb::INFINITE } else { padded(sdf.bounds) };
        let corner = |corner: Vec3| float4(corner.map(|x| x.clamp(-INFINITE, INFINITE)));
        let radius = sdf.radius.filter(|_| !is_plain);
        self.info = SdfInfo {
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
            ..SdfInfo::default()
        };

        if method != EvalMethod::Grid {
            self.tapes.write(queue, &followed(&[&method.tape(sdf)]))?;
            return Ok(Duration::ZERO);
        }
        let start = Instant::now();
        self.grid.compile(queue, sdf)?;
        let compiling = start.elapsed();
        let grid_extent = self.grid.build(queue, sdf, &self.leaves.words, &mut self.tapes)?;
        self.info.place_grid(&grid_extent);
        Ok(compiling)
    }

    /// Gets the kernels that would build this SDF's grid, and loads nothing.
    pub fn compile(&mut self, queue: &Queue, sdf: &Sdf) -> cl::Result<()> {
        self.grid.compile(queue, sdf)?;
        self.grid.launch_empty(queue, &self.leaves.words, &self.tapes)
    }

    pub fn program(&self) -> Option<Arc<Program>> {
        self.grid.program()
    }

    pub fn arguments(&self) -> Vec<Argument<'_>> {
        SdfArguments {
            leaves: self.leaves.words.argument(),
            tapes: self.tapes.argument(),
            materials: self.materials.argument(),
            cells: self.grid.cells.argument(),
            bricks: self.grid.bricks.argument(),
            info: Argument::value(&self.info),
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
