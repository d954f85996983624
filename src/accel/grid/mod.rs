//! Builds the grid of pruned tapes on the device.
//!
//! A few large cells with the whole tape are split 4 x 4 x 4, again and again, and each child keeps
//! what matters in it of its parent's tape (`kernels/accel/prune.cl`). The upper levels are not
//! stored. Below them is a dense array of coarse cells, and a brick of smaller cells for each one
//! near a surface. A cell that is still crowded gets a brick in turn, so detail is found at any
//! scale. A long tape is culled first, for more and smaller cells to start from.

mod cull;
mod level;
mod pack;
mod revise;

use std::collections::HashMap;
use std::sync::Arc;

use super::grid_extent::{GridExtent, MIN_CELLS, cells_for};
use super::pool::Pool;
use crate::gpu::batches::Batches;
use crate::gpu::cl::{self, Argument, Buffer, Context, Kernel, Program, Queue};
use crate::gpu::layout::float3;
use crate::gpu::{LazyKernel, ProgramKey};
use crate::progress::Stage;
use crate::sdf::{Instruction, Sdf, TapeSegment, Word, source};
use cull::CullKernels;
#[cfg(test)]
pub(crate) use cull::CullPass;
#[cfg(test)]
pub(super) use level::POOL_USED;
use level::{LAYOUT, PruneArguments};
pub(crate) use level::{ParentCell, PruneLevel};
use pack::Packer;
use revise::{Built, Usage};

const CELLS_PER_BRICK: usize = 64;
/// Levels of bricks. Single precision ends the splitting sooner.
const MAX_DEPTH: i32 = 10;
/// A cell has 30 bits for the start of its tape.
const MAX_POOL_INSTRUCTIONS: usize = 1 << 30;
/// With so many shapes, packing the tapes and giving back the scratch memory is worth its time.
const MANY_SHAPES: usize = 32_768;
/// Stands for the radius in which the whole tape is right.
const EVERYWHERE: f32 = 1e30;
/// A device that cannot spare this much has no room for a picture either.
const MIN_MEMORY: usize = 1 << 16;
/// What one coarse cell of the budget can take, if it has a brick: all but tapes and scratch.
const BYTES_PER_BRICK: usize = 4 * (1 + CELLS_PER_BRICK) + 2 * size_of::<ParentCell>();

#[derive(Debug)]
pub(super) struct Grid {
    pub cells: Buffer<u32>,
    pub bricks: Buffer<u32>,
    /// The most bytes to take: half for tapes, a quarter for cells and a quarter for scratch.
    pub memory: usize,
    /// A grid of so many shapes is packed.
    pub many_shapes: usize,
    /// It has so many times fewer cells than its SDF would get alone.
    pub coarsening: usize,
    packer: Option<Packer>,
    /// The instructions that the last packed grid took to build.
    last_pool_used: usize,
    parents: Buffer<ParentCell>,
    children: Buffer<ParentCell>,
    scratch: Buffer<u32>,
    pub counters: Buffer<u32>,
    segments: Buffer<TapeSegment>,
    built: Option<Built>,
    kernels: Option<Kernels>,
    shrink: LazyKernel,
    /// What launches have cost, by their level's depth and the bits of its longest tape's length.
    batches: HashMap<(i32, u32), Batches>,
    cull_batches: Batches,
}

#[derive(Debug)]
struct Kernels {
    prune: Kernel,
    /// Only long tapes are culled, and these take as long to compile as `prune`.
    culling: Option<CullKernels>,
    /// What `prune` was built from.
    key: ProgramKey,
}

impl Kernels {
    fn compile_culling(&mut self, context: &Context, sdf: &Sdf) -> cl::Result<()> {
        if self.culling.is_none() {
            self.culling = Some(CullKernels::new(context, sdf)?);
        }
        Ok(())
    }
}

/// The key of a program that runs the tapes of SDFs with this one's structure.
fn program_key(entry: &'static str, sdf: &Sdf) -> ProgramKey {
    let mut key = ProgramKey::new(entry);
    source::configure(&mut key, sdf);
    key.generate("generated/prune_layout.h", LAYOUT.clone());
    key
}

/// One try at building a grid.
struct Attempt<'a> {
    queue: &'a Queue,
    sdf: &'a Sdf,
    leaves: &'a Buffer<Word>,
    pool: &'a mut Pool,
    grid_extent: GridExtent,
    /// How many bricks there may be.
    budget: usize,
    /// How many cells are to be split.
    parent_count: usize,
    longest_tape: u32,
    pool_used: usize,
    bricks_used: usize,
    /// The size of the blocks that start with the whole tape; see [`GridExtent`].
    top_doublings: u32,
    stage: &'a mut Stage,
}

impl Attempt<'_> {
    /// The height above the first cells that are made.
    fn top(&self) -> i32 {
        self.top_doublings.div_ceil(2) as i32
    }

    fn usage(&self) -> Usage {
        Usage { instructions: self.pool_used, bricks: self.bricks_used }
    }
}

impl Grid {
    pub fn new(context: &Context) -> cl::Result<Self> {
        let device = context.device();
        Ok(Self {
            cells: Buffer::new(context, 0)?,
            bricks: Buffer::new(context, 0)?,
            memory: (2 * device.max_buffer_bytes).min(device.memory_bytes / 2) as usize,
            many_shapes: MANY_SHAPES,
            coarsening: 1,
            packer: None,
            last_pool_used: 0,
            parents: Buffer::new(context, 0)?,
            children: Buffer::new(context, 0)?,
            scratch: Buffer::new(context, 0)?,
            counters: Buffer::new(context, 3)?,
            segments: Buffer::new(context, 0)?,
            built: None,
            kernels: None,
            shrink: revise::shrink_kernel(),
            batches: HashMap::new(),
            cull_batches: Batches::new(device),
        })
    }

    pub fn bytes(&self) -> usize {
        let words = [&self.cells, &self.bricks, &self.scratch, &self.counters].map(Buffer::bytes);
        let cells = [&self.parents, &self.children].map(Buffer::bytes);
        words.iter().chain(&cells).sum::<usize>() + self.segments.bytes()
    }

    /// The buffers of the coarse cells and of the bricks, each with how many cells it has.
    pub fn used(&self) -> [(&Buffer<u32>, usize); 2] {
        let [cells, bricks] = self.built.map_or([0; 2], |own| own.cell_counts());
        [(&self.cells, cells), (&self.bricks, bricks)]
    }

    /// Gets the kernels for this SDF's structure.
    pub fn compile(&mut self, queue: &Queue, sdf: &Sdf) -> cl::Result<()> {
        let (context, key) = (queue.context(), program_key("accel/prune.cl", sdf));
        let kernels = match &mut self.kernels {
            Some(kernels) if kernels.key == key => kernels,
            other => {
                let prune = context.program(&key.link())?.kernel(c"prune")?;
                self.batches.clear();
                self.cull_batches = Batches::new(context.device());
                other.insert(Kernels { prune, culling: None, key })
            }
        };
        if !sdf.segments.is_empty() {
            kernels.compile_culling(context, sdf)?;
        }
        Ok(())
    }

    /// Also gets those that only another SDF of this structure, or a revision, would need.
    pub fn compile_for_edits(&mut self, context: &Context, sdf: &Sdf) -> cl::Result<()> {
        let Some(kernels) = &mut self.kernels else { return Ok(()) };
        kernels.compile_culling(context, sdf)?;
        self.shrink.get(context).map(drop)
    }

    /// Launches `prune` over nothing, as some drivers finish compiling only then. Follows [`Self::compile`].
    pub fn launch_empty(
        &mut self,
        queue: &Queue,
        leaves: &Buffer<Word>,
        pool: &Pool,
    ) -> cl::Result<()> {
        let prune = &mut self.kernels.as_mut().expect("`compile` comes first").prune;
        let level = PruneLevel::default();
        let arguments = PruneArguments {
            leaves: leaves.argument(),
            pool: pool.argument(),
            parents: self.parents.argument(),
            children: self.children.argument(),
            cells: self.cells.argument(),
            scratch: self.scratch.argument(),
            counters: self.counters.argument(),
            level: Argument::value(&level),
        };
        prune.launch(queue, &arguments.to_vec(), [1], [CELLS_PER_BRICK])?.wait().map(drop)
    }

    pub fn programs(&self) -> impl Iterator<Item = Arc<Program>> {
        let kernels = self.kernels.as_ref();
        let culling = kernels.and_then(|own| own.culling.as_ref()).map(CullKernels::program);
        [kernels.map(|own| own.prune.program()), culling, self.shrink.program()]
            .into_iter()
            .flatten()
    }

    /// Builds the grid, with its tapes in `pool`, after the SDF's own. Follows [`Self::compile`].
    pub fn build(
        &mut self,
        queue: &Queue,
        sdf: &Sdf,
        leaves: &Buffer<Word>,
        pool: &mut Pool,
    ) -> cl::Result<GridExtent> {
        self.with_free_memory(queue, pool, |grid, pool| {
            grid.build_within_limit(queue, sdf, leaves, pool)
        })
    }

    /// No driver says how much memory other programs have left. So whenever `build` is refused some,
    /// this gives back all that the grid has, and tries again with a lower limit.
    pub fn with_free_memory<T>(
        &mut self,
        queue: &Queue,
        pool: &mut Pool,
        mut build: impl FnMut(&mut Self, &mut Pool) -> cl::Result<T>,
    ) -> cl::Result<T> {
        loop {
            match build(self, pool) {
                Err(error) if error.is_lack_of_memory() && self.memory > MIN_MEMORY => {}
                other => return other,
            }
            let memory = (self.bytes() + pool.bytes()).clamp(self.memory / 64, self.memory) / 2;
            let Self { many_shapes, coarsening, .. } = *self;
            *self = Self {
                memory,
                many_shapes,
                coarsening,
                kernels: self.kernels.take(),
                shrink: std::mem::replace(&mut self.shrink, revise::shrink_kernel()),
                ..Self::new(queue.context())?
            };
            *pool = Pool::new(queue.context(), pool.encoding, 0)?;
        }
    }

    /// While the tapes do not fit, the grid gets coarser. In the coarsest, cells that find the pool
    /// full keep their parent's tape.
    pub fn build_within_limit(
        &mut self,
        queue: &Queue,
        sdf: &Sdf,
        leaves: &Buffer<Word>,
        pool: &mut Pool,
    ) -> cl::Result<GridExtent> {
        self.built = None;
        let tapes = super::followed(&[&sdf.body, &sdf.far_field]);
        let wanted = cells_for(sdf, queue.context().device().is_gpu) / self.coarsening;
        let mut budget = wanted.min(self.memory / 4 / BYTES_PER_BRICK).max(MIN_CELLS);
        let is_packed = sdf.shape_count >= self.many_shapes;
        let last_pool_used = std::mem::take(&mut self.last_pool_used) * usize::from(is_packed);
        let expected = (8 * budget + 64 * tapes.len()).max(last_pool_used + last_pool_used / 8);
        pool.reserve(queue.context(), expected.min(self.pool_limit()))?;
        let mut stage = Stage::start("building the grid");
        pool.write(queue, &tapes)?;
        let units = queue.context().device().compute_units as usize;
        // Every cell of the first level runs its parent's tape. Until they fill the device, many take no longer
        // than few.
        let (top_cells, step) = match sdf.segments.len() {
            0 => (2 * units, 2),
            segment_count => (self.culled_cells(segment_count, units), 1),
        };
        loop {
            let grid_extent = GridExtent::covering(super::padded(sdf.detail), budget);
            let top_doublings = grid_extent.doublings_with(top_cells, step);
            // Where each has 8 children, 8 of them make a group.
            let roots = grid_extent
                .block_count(top_doublings)
                .next_multiple_of(1 << (top_doublings % 2 * 3));
            let mut attempt = Attempt {
                queue,
                sdf,
                leaves,
                pool,
                grid_extent,
                budget,
                parent_count: 0,
                longest_tape: 0,
                pool_used: tapes.len(),
                bricks_used: 0,
                top_doublings,
                stage: &mut stage,
            };
            if self.fits(&mut attempt, 0..roots)? {
                if is_packed {
                    self.pack(&mut attempt, tapes.len())?;
                }
                self.built = Some(Built::new(grid_extent, attempt.usage()));
                return Ok(grid_extent);
            }
            budget = (budget / 4).max(MIN_CELLS);
        }
    }

    /// Gives back all the memory that tracing does not need. The pool's first `kept` instructions stay where they are.
    fn pack(&mut self, attempt: &mut Attempt, kept: usize) -> cl::Result<()> {
        let (queue, context) = (attempt.queue, attempt.queue.context());
        (self.parents, self.children) = (Buffer::new(context, 0)?, Buffer::new(context, 0)?);
        (self.scratch, self.last_pool_used) = (Buffer::new(context, 0)?, attempt.pool_used);
        let encoding = attempt.pool.encoding;
        let known = self.packer.take().filter(|own| own.encoding == encoding);
        let packer = self.packer.insert(known.map_or_else(|| Packer::new(context, encoding), Ok)?);
        let cells = [
            (&self.cells, attempt.grid_extent.cell_count(0)),
            (&self.bricks, attempt.bricks_used * CELLS_PER_BRICK),
        ];
        *attempt.pool = packer.pack(queue, attempt.pool, kept, cells)?;
        attempt.pool_used = attempt.pool.capacity();
        Ok(())
    }

    /// The most words of scratch.
    fn scratch_limit(&self) -> usize {
        self.memory / 4 / size_of::<u32>()
    }

    fn pool_limit(&self) -> usize {
        (self.memory / 2 / size_of::<Instruction>()).min(MAX_POOL_INSTRUCTIONS)
    }

    /// Builds all that lies in the blocks of the attempt's top that have these places.
    fn fits(
        &mut self,
        attempt: &mut Attempt,
        places: impl Iterator<Item = usize>,
    ) -> cl::Result<bool> {
        let (queue, grid_extent) = (attempt.queue, attempt.grid_extent);
        attempt.longest_tape = attempt.sdf.body.instructions.len() as u32;
        let root = |place| ParentCell {
            centre: float3(grid_extent.centre(attempt.top_doublings, place)),
            valid_radius: EVERYWHERE,
            length: attempt.longest_tape,
            ..ParentCell::default()
        };
        let roots: Vec<_> = places.map(root).collect();
        attempt.parent_count = roots.len();
        self.parents.write(queue, &roots)?;
        self.cells.reserve(queue.context(), grid_extent.cell_count(0))?;
        if !attempt.sdf.segments.is_empty() && !roots.is_empty() {
            self.cull(attempt)?;
        }

        for height in (-MAX_DEPTH..attempt.top()).rev() {
            if attempt.parent_count == 0 {
                break;
            }
            self.descend(attempt, height)?;

            if attempt.pool_used >= attempt.pool.capacity() && attempt.budget > MIN_CELLS {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
