//! Builds the grid of pruned tapes on the device.
//!
//! A few large cells with the whole tape are split 4 x 4 x 4, again and again, and each child keeps
//! what matters in it of its parent's tape (`kernels/accel/prune.cl`). The upper levels are not
//! stored. Below them is a dense array of coarse cells, and a brick of smaller cells for each one
//! near a surface. A cell that is still crowded gets a brick in turn, so detail is found at any
//! scale.

mod level;
mod pack;

use std::collections::HashMap;
use std::sync::Arc;

use super::grid_extent::{GridExtent, MIN_CELLS, cells_for};
use crate::gpu::ProgramKey;
use crate::gpu::batches::Batches;
use crate::gpu::cl::{self, Argument, Buffer, Context, Kernel, Program, Queue};
use crate::gpu::layout::float4;
use crate::progress::Stage;
use crate::sdf::{Instruction, Sdf, Word, source};
#[cfg(test)]
pub(super) use level::POOL_USED;
use level::{LAYOUT, PruneArguments};
pub(crate) use level::{ParentCell, PruneLevel};
use pack::Packer;

const CELLS_PER_BRICK: usize = 64;
/// Levels of bricks. Single precision ends the splitting sooner.
const MAX_DEPTH: i32 = 10;
/// A cell has 30 bits for the start of its tape.
const MAX_POOL_INSTRUCTIONS: usize = 1 << 30;
/// With so many shapes, packing the tapes and giving back the scratch memory is worth its time.
const MANY_SHAPES: usize = 32_768;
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
    packer: Option<Packer>,
    /// The instructions that the last packed grid took to build.
    last_pool_used: usize,
    parents: Buffer<ParentCell>,
    children: Buffer<ParentCell>,
    scratch: Buffer<u32>,
    pub counters: Buffer<u32>,
    /// `precull` and `prune`, with the key that they were built from.
    kernels: Option<([Kernel; 2], ProgramKey)>,
    /// What launches have cost, by their level's depth and the bits of its longest tape's length.
    batches: HashMap<(i32, u32), Batches>,
}

/// One try at building a grid.
struct Attempt<'a> {
    queue: &'a Queue,
    leaves: &'a Buffer<Word>,
    pool: &'a mut Buffer<Instruction>,
    grid_extent: GridExtent,
    /// How many bricks there may be.
    budget: usize,
    parent_count: usize,
    longest_tape: u32,
    pool_used: usize,
    bricks_used: usize,
    /// The height of the cells that start with the whole tape.
    top: i32,
    has_lipschitz: bool,
    reach: f32,
    stage: &'a mut Stage,
}

impl Grid {
    pub fn new(context: &Context) -> cl::Result<Self> {
        let device = context.device();
        Ok(Self {
            cells: Buffer::new(context, 0)?,
            bricks: Buffer::new(context, 0)?,
            memory: (2 * device.max_buffer_bytes).min(device.memory_bytes / 2) as usize,
            many_shapes: MANY_SHAPES,
            packer: None,
            last_pool_used: 0,
            parents: Buffer::new(context, 0)?,
            children: Buffer::new(context, 0)?,
            scratch: Buffer::new(context, 0)?,
            counters: Buffer::new(context, 3)?,
            kernels: None,
            batches: HashMap::new(),
        })
    }

    pub fn bytes(&self) -> usize {
        let words = [&self.cells, &self.bricks, &self.scratch, &self.counters].map(Buffer::bytes);
        words.iter().sum::<usize>() + self.parents.bytes() + self.children.bytes()
    }

    /// Gets the kernels for this SDF's structure.
    pub fn compile(&mut self, queue: &Queue, sdf: &Sdf) -> cl::Result<()> {
        let mut key = ProgramKey::new("accel/prune.cl");
        source::configure(&mut key, sdf);
        key.generate("generated/prune_layout.h", LAYOUT.clone());
        if self.kernels.as_ref().is_none_or(|(_, built)| *built != key) {
            let program = queue.context().program(&key.link())?;
            self.kernels = Some(([program.kernel(c"precull")?, program.kernel(c"prune")?], key));
            self.batches.clear();
        }
        Ok(())
    }

    /// Launches `prune` over nothing, as some drivers finish compiling only then. Follows [`Self::compile`].
    pub fn launch_empty(
        &mut self,
        queue: &Queue,
        leaves: &Buffer<Word>,
        pool: &Buffer<Instruction>,
    ) -> cl::Result<()> {
        let ([_, prune], _) = self.kernels.as_mut().expect("`compile` comes first");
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

    pub fn program(&self) -> Option<Arc<Program>> {
        self.kernels.as_ref().map(|([_, prune], _)| prune.program())
    }

    /// Builds the grid, with its tapes in `pool`, after the SDF's own. Follows [`Self::compile`].
    pub fn build(
        &mut self,
        queue: &Queue,
        sdf: &Sdf,
        leaves: &Buffer<Word>,
        pool: &mut Buffer<Instruction>,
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
        pool: &mut Buffer<Instruction>,
        mut build: impl FnMut(&mut Self, &mut Buffer<Instruction>) -> cl::Result<T>,
    ) -> cl::Result<T> {
        loop {
            match build(self, pool) {
                Err(error) if error.is_lack_of_memory() && self.memory > MIN_MEMORY => {}
                other => return other,
            }
            let memory = (self.bytes() + pool.bytes()).clamp(self.memory / 64, self.memory) / 2;
            *self = Self { memory, kernels: self.kernels.take(), ..Self::new(queue.context())? };
            *pool = Buffer::new(queue.context(), 0)?;
        }
    }

    /// While the tapes do not fit, the grid gets coarser. In the coarsest, cells that find the pool
    /// full keep their parent's tape.
    pub fn build_within_limit(
        &mut self,
        queue: &Queue,
        sdf: &Sdf,
        leaves: &Buffer<Word>,
        pool: &mut Buffer<Instruction>,
    ) -> cl::Result<GridExtent> {
        let tapes = super::followed(&[&sdf.body, &sdf.far_field]);
        let wanted = cells_for(sdf, queue.context().device().is_gpu);
        let mut budget = wanted.min(self.memory / 4 / BYTES_PER_BRICK).max(MIN_CELLS);
        let is_packed = sdf.shape_count >= self.many_shapes;
        let last_pool_used = std::mem::take(&mut self.last_pool_used) * usize::from(is_packed);
        let expected = (8 * budget + 64 * tapes.len()).max(last_pool_used + last_pool_used / 8);
        pool.reserve(queue.context(), expected.min(self.pool_limit()))?;
        let mut stage = Stage::start("building the grid");
        pool.write(queue, &tapes)?;
        loop {
            let grid_extent = GridExtent::covering(super::padded(sdf.detail), budget);
            let mut attempt = Attempt {
                queue,
                leaves,
                pool,
                grid_extent,
                budget,
                parent_count: 0,
                longest_tape: sdf.body.instructions.len() as u32,
                pool_used: tapes.len(),
                bricks_used: 0,
                // Every cell of the first level runs the whole tape. Until they fill the device, many
                // take no longer than few.
                top: grid_extent.height_with(2 * queue.context().device().compute_units as usize),
                reach: sdf.reach as f32,
                has_lipschitz: sdf.shader_key.has_lipschitz(),
                stage: &mut stage,
            };
            if self.fits(&mut attempt)? {
                if is_packed {
                    self.pack(attempt, &tapes)?;
                }
                return Ok(grid_extent);
            }
            budget = (budget / 4).max(MIN_CELLS);
        }
    }

    /// Gives back all the memory that tracing does not need. The pool is to start with `first`.
    fn pack(&mut self, attempt: Attempt, first: &[Instruction]) -> cl::Result<()> {
        let (queue, context) = (attempt.queue, attempt.queue.context());
        (self.parents, self.children) = (Buffer::new(context, 0)?, Buffer::new(context, 0)?);
        (self.scratch, self.last_pool_used) = (Buffer::new(context, 0)?, attempt.pool_used);
        let packer = match &mut self.packer {
            Some(packer) => packer,
            none => none.insert(Packer::new(context)?),
        };
        let cells = [
            (&self.cells, attempt.grid_extent.cell_count(0)),
            (&self.bricks, attempt.bricks_used * CELLS_PER_BRICK),
        ];
        *attempt.pool = packer.pack(queue, attempt.pool, first, cells)?;
        Ok(())
    }

    fn pool_limit(&self) -> usize {
        (self.memory / 2 / size_of::<Instruction>()).min(MAX_POOL_INSTRUCTIONS)
    }

    fn fits(&mut self, attempt: &mut Attempt) -> cl::Result<bool> {
        let (queue, grid_extent) = (attempt.queue, attempt.grid_extent);
        let root = |centre| ParentCell {
            centre: float4(centre),
            length: attempt.longest_tape,
            ..ParentCell::default()
        };
        let roots: Vec<_> = grid_extent.centres(attempt.top).map(root).collect();
        attempt.parent_count = roots.len();
        self.parents.write(queue, &roots)?;
        self.cells.reserve(queue.context(), grid_extent.cell_count(0))?;

        for height in (-MAX_DEPTH..attempt.top).rev() {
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
