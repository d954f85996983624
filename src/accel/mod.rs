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
mod info;
mod pool;
mod prototypes;

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use crate::gpu::cl::{self, Argument, Buffer, Context, Program, Queue};
use crate::gpu::layout::{DeviceStruct, kernel_arguments};
use crate::gpu::{ProgramKey, Switch};
use crate::sdf::{
    Encoding, FEW_SHAPES, GlassNode, Instruction, Material, Revision, Sdf, Tape, source, unrolled,
};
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
pub(crate) use grid::{CullPass, ParentCell, PruneLevel};
pub(crate) use info::SdfInfo;
use info::padded;
use pool::Pool;

/// Up to this many instructions, straight-line code compiles in seconds.
const MAX_UNROLLED: usize = 64;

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
        if sdf.unrolled_shapes - sdf.plane_count <= FEW_SHAPES || sdf.detail.is_empty() {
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
        let tape = part.filter(|part| !has_grid(part) && part.0.prototypes.is_empty());
        let tape = tape.map(|(sdf, method)| method.tape(sdf));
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
    tapes: Pool,
    grid: Grid,
    /// What builds the grids of any prototypes.
    builder: Option<Box<Evaluator>>,
    info: SdfInfo,
}

impl Evaluator {
    /// An evaluator with no SDF yet.
    pub fn new(context: &Context) -> cl::Result<Self> {
        Ok(Self {
            leaves: LeafBuffer::new(context)?,
            materials: Buffer::new(context, 0)?,
            tapes: Pool::new(context, Encoding::Full, 0)?,
            grid: Grid::new(context)?,
            builder: None,
            info: SdfInfo::default(),
        })
    }

    /// Replaces the SDF, reusing what buffers and programs it can. Returns the time that went on
    /// compiling.
    pub fn load(&mut self, queue: &Queue, sdf: &Sdf, method: EvalMethod) -> cl::Result<Duration> {
        self.materials.write(queue, &sdf.materials)?;
        self.leaves.load(queue, sdf)?;
        self.tapes.encoding = sdf.shader_key.encoding;

        self.info = SdfInfo::of(sdf, method);
        if method != EvalMethod::Grid {
            self.load_prototypes(queue, sdf, method)?;
            self.tapes.write(queue, &followed(&[&method.tape(sdf)]))?;
            return Ok(Duration::ZERO);
        }
        let start = Instant::now();
        self.grid.compile(queue, sdf)?;
        let compiling = start.elapsed();
        self.load_prototypes(queue, sdf, method)?;
        let grid_extent = self.grid.build(queue, sdf, &self.leaves.words, &mut self.tapes)?;
        self.info.place_grid(&grid_extent);
        Ok(compiling)
    }

    fn load_prototypes(&mut self, queue: &Queue, sdf: &Sdf, method: EvalMethod) -> cl::Result<()> {
        if sdf.prototypes.is_empty() {
            return Ok(());
        }
        let builder = match &mut self.builder {
            Some(builder) => builder,
            none => none.insert(Box::new(Self::new(queue.context())?)),
        };
        prototypes::load(queue, sdf, method, builder, &mut self.leaves)
    }

    /// Like [`Self::load`], where it holds what `sdf` was before `revision`.
    pub fn revise(
        &mut self,
        queue: &Queue,
        sdf: &Sdf,
        method: EvalMethod,
        revision: &Revision,
    ) -> cl::Result<()> {
        let Revision { leaves, footprints } = revision;
        if leaves.is_empty() {
            return Ok(());
        }
        self.leaves.revise(queue, sdf, leaves)?;
        self.info = SdfInfo::of(sdf, method);
        if method == EvalMethod::Grid {
            let (leaves, pool) = (&self.leaves.words, &mut self.tapes);
            let grid_extent = match self.grid.revise(queue, sdf, leaves, pool, footprints) {
                Ok(Some(grid_extent)) => grid_extent,
                Err(error) if !error.is_lack_of_memory() => return Err(error),
                _ => self.grid.build(queue, sdf, leaves, pool)?,
            };
            self.info.place_grid(&grid_extent);
        }
        Ok(())
    }

    /// Gets the kernels that would build this SDF's grid, and loads nothing.
    pub fn compile(&mut self, queue: &Queue, sdf: &Sdf) -> cl::Result<()> {
        self.grid.compile(queue, sdf)?;
        self.grid.launch_empty(queue, &self.leaves.words, &self.tapes)
    }

    /// If it has a grid, gets the kernels that edits of this SDF could need.
    pub fn compile_for_edits(&mut self, context: &Context, sdf: &Sdf) -> cl::Result<()> {
        self.grid.compile_for_edits(context, sdf)
    }

    pub fn programs(&self) -> impl Iterator<Item = Arc<Program>> {
        self.grid.programs()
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
        let buffers = self.leaves.words.bytes() + self.materials.bytes() + self.tapes.bytes();
        buffers + self.grid.bytes() + self.builder.as_ref().map_or(0, |own| own.device_bytes())
    }
}

/// The tapes in a row, then the spare instruction that the interpreter reads ahead.
fn followed(tapes: &[&Tape]) -> Vec<Instruction> {
    let mut parts: Vec<_> = tapes.iter().map(|tape| &tape.instructions[..]).collect();
    let spare = [Instruction::default()];
    parts.push(&spare);
    parts.concat()
}
