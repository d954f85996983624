//! Builds the grid of pruned tapes on the device.
//!
//! A few large cells with the whole tape are split 4 x 4 x 4, again and again, and each child keeps
//! what matters in it of its parent's tape (`kernels/accel/prune.cl`). The upper levels are not
//! stored. Below them is a dense array of coarse cells, and a brick of smaller cells for each one
//! near a surface. A cell that is still crowded gets a brick in turn, so detail is found at any
//! scale.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use super::grid_extent::{GridExtent, MIN_CELLS, ROUNDING, cells_for};
use crate::gpu::ProgramKey;
use crate::gpu::batches::Batches;
use crate::gpu::cl::{self, Argument, Buffer, Context, Kernel, Program, Queue};
use crate::gpu::layout::{DeviceStruct, defines, device_struct, float3, float4, kernel_arguments};
use crate::sdf::{Instruction, Sdf, Word, source};

const CELLS_PER_BRICK: usize = 64;
const CHOICES_PER_WORD: u32 = 16;
/// A small cell is split again if this many of its blends are undecided.
const CROWDED: u32 = 6;
/// [`CROWDED`] for a level that has so few cells that splitting them all costs little.
const CROWDED_IF_SPARSE: u32 = 2;
/// `precull` cuts a tape into about this many parts, of at least this many instructions.
const PRECULL_PARTS: u32 = 48;
const SHORTEST_PART: u32 = 128;
/// Levels of bricks. Single precision ends the splitting sooner.
const MAX_DEPTH: i32 = 10;
/// Bounds a launch's scratch memory.
const SCRATCH_WORDS_PER_UNIT: usize = 640 << 10;
/// A cell has 30 bits for the start of its tape.
const MAX_POOL_INSTRUCTIONS: usize = 1 << 28;
/// A device that cannot spare this much has no room for a picture either.
const MIN_MEMORY: usize = 1 << 16;
/// What one coarse cell of the budget can take, if it has a brick: all but tapes and scratch.
const BYTES_PER_BRICK: usize = 4 * (1 + CELLS_PER_BRICK) + 2 * size_of::<ParentCell>();

// What `prune` does with the cells of a level.
const UPPER_LEVEL: u32 = 0;
const COARSE_LEVEL: u32 = 1;
const BRICK_LEVEL: u32 = 2;

// Places in the buffer of counters.
pub(super) const POOL_USED: usize = 0;
const CHILD_COUNT: usize = 1;
const LONGEST_TAPE: usize = 2;

device_struct! {
    /// A cell that is to be split.
    struct ParentCell {
        centre: [f32; 4],
        tape: u32,
        length: u32,
        /// The SDF at its centre, and how far from there no surface is.
        value: f32,
        clearance: f32,
    }
}

device_struct! {
    struct PruneLevel {
        /// The grid's least corner.
        origin: [f32; 3],
        /// The side of the grid's coarse cells.
        coarse_size: f32,
        /// How many of this level's cells it has, unless they are in bricks.
        cells: [u32; 4],
        size: f32,
        role: u32,
        first_parent: u32,
        /// Scratch words for each cell.
        choice_words: u32,
        pool_capacity: u32,
        child_capacity: u32,
        /// Where this level's bricks start, and the next level's.
        first_brick: u32,
        next_brick: u32,
        crowded: u32,
        /// How far from the SDF's value an operand can be, and still shape it.
        reach: f32,
        is_first: u32,
        /// The instructions that a work-item of `precull` takes, or 0 if the tapes are not preculled.
        part_length: u32,
    }
}

kernel_arguments! {
    struct PrecullArguments as PRECULL {
        leaves: "global const Leaf* restrict",
        pool: "global const Instruction* restrict",
        parents: "global const ParentCell*",
        scratch: "global uint*",
        level: "PruneLevel",
    }
}

kernel_arguments! {
    struct PruneArguments as PRUNE {
        leaves: "global const Leaf* restrict",
        pool: "global Instruction*",
        parents: "global const ParentCell*",
        children: "global ParentCell*",
        cells: "global uint*",
        scratch: "global uint*",
        counters: "global uint*",
        level: "PruneLevel",
    }
}

static LAYOUT: LazyLock<String> = LazyLock::new(|| {
    let constants = defines(&[
        ("CHOICES_PER_WORD", CHOICES_PER_WORD),
        ("UPPER_LEVEL", UPPER_LEVEL),
        ("BRICK_LEVEL", BRICK_LEVEL),
        ("POOL_USED", POOL_USED as u32),
        ("CHILD_COUNT", CHILD_COUNT as u32),
        ("LONGEST_TAPE", LONGEST_TAPE as u32),
    ]);
    [
        constants,
        format!("#define ROUNDING {ROUNDING:e}f\n"),
        ParentCell::typedef(),
        PruneLevel::typedef(),
        PrecullArguments::declaration(),
        PruneArguments::declaration(),
    ]
    .concat()
});

#[derive(Debug)]
pub(super) struct Grid {
    pub cells: Buffer<u32>,
    pub bricks: Buffer<u32>,
    /// The most bytes to take: half for tapes, a quarter for cells and a quarter for scratch.
    pub memory: usize,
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
}

impl Grid {
    pub fn new(context: &Context) -> cl::Result<Self> {
        let device = context.device();
        Ok(Self {
            cells: Buffer::new(context, 0)?,
            bricks: Buffer::new(context, 0)?,
            memory: (2 * device.max_buffer_bytes).min(device.memory_bytes / 2) as usize,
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
        pool.reserve(queue.context(), (8 * budget + 64 * tapes.len()).min(self.pool_limit()))?;
        pool.write(queue, &tapes)?;
        loop {
            let grid_extent = GridExtent::covering(super::padded(sdf.detail), budget);
            let attempt = Attempt {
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
            };
            if self.fits(attempt)? {
                return Ok(grid_extent);
            }
            budget = (budget / 4).max(MIN_CELLS);
        }
    }

    fn pool_limit(&self) -> usize {
        (self.memory / 2 / size_of::<Instruction>()).min(MAX_POOL_INSTRUCTIONS)
    }

    fn fits(&mut self, mut attempt: Attempt) -> cl::Result<bool> {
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
            self.descend(&mut attempt, height)?;

            if attempt.pool_used >= attempt.pool.capacity() && attempt.budget > MIN_CELLS {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Makes the cells at `height`. What they need shows only in making them, so it tries again
    /// with a larger pool, or with fewer cells to be split, until they fit.
    fn descend(&mut self, attempt: &mut Attempt, height: i32) -> cl::Result<()> {
        let (queue, grid_extent) = (attempt.queue, attempt.grid_extent);
        let is_first = height + 1 == attempt.top;
        let mut level = PruneLevel {
            origin: float3(grid_extent.aabb().min),
            coarse_size: grid_extent.size(0) as f32,
            size: grid_extent.size(height) as f32,
            is_first: is_first.into(),
            choice_words: attempt.longest_tape.div_ceil(CHOICES_PER_WORD).max(1),
            reach: attempt.reach,
            ..PruneLevel::default()
        };
        if is_first && !attempt.has_lipschitz && attempt.longest_tape > 2 * SHORTEST_PART {
            level.part_length = (attempt.longest_tape / PRECULL_PARTS)
                .max(SHORTEST_PART)
                .next_multiple_of(CHOICES_PER_WORD);
        }
        let most_children = if height >= 0 {
            level.role = if height == 0 { COARSE_LEVEL } else { UPPER_LEVEL };
            level.cells = grid_extent.cells(height);
            grid_extent.cell_count(height)
        } else {
            (level.role, level.first_brick) = (BRICK_LEVEL, attempt.bricks_used as u32);
            attempt.bricks_used += attempt.parent_count;
            level.next_brick = attempt.bricks_used as u32;
            self.bricks.grow(queue, attempt.bricks_used * CELLS_PER_BRICK)?;

            let spare = attempt.budget.saturating_sub(attempt.bricks_used) / 2;
            level.crowded = match attempt.parent_count * CELLS_PER_BRICK {
                _ if height == -MAX_DEPTH => u32::MAX,
                cells if cells <= spare => CROWDED_IF_SPARSE,
                _ => CROWDED,
            };
            spare
        };
        self.children.reserve(queue.context(), most_children)?;
        level.child_capacity = most_children as u32;

        let counters = loop {
            level.pool_capacity = attempt.pool.capacity() as u32;
            let counters = self.split(attempt, level, attempt.top - height)?;
            let capacity = attempt.pool.capacity();
            if counters[POOL_USED] as usize >= capacity && capacity < self.pool_limit() {
                attempt.pool.grow(queue, (2 * capacity).min(self.pool_limit()))?;
            } else if height < 0 && counters[CHILD_COUNT] > level.child_capacity {
                level.crowded = level.crowded.saturating_mul(2);
            } else {
                break counters;
            }
        };
        std::mem::swap(&mut self.parents, &mut self.children);
        attempt.parent_count = counters[CHILD_COUNT] as usize;
        attempt.longest_tape = counters[LONGEST_TAPE];
        attempt.pool_used = counters[POOL_USED] as usize;
        Ok(())
    }

    /// Runs `prune` over all the parents, and returns the counters.
    fn split(
        &mut self,
        attempt: &Attempt,
        mut level: PruneLevel,
        depth: i32,
    ) -> cl::Result<Vec<u32>> {
        let Attempt { queue, parent_count, .. } = *attempt;
        let words_per_parent = level.choice_words as usize * CELLS_PER_BRICK;
        let words = (SCRATCH_WORDS_PER_UNIT * queue.context().device().compute_units as usize)
            .min(self.memory / 4 / size_of::<u32>());
        let batch = (words / words_per_parent).clamp(1, parent_count);
        self.scratch.reserve(queue.context(), batch * words_per_parent)?;
        self.counters.write(queue, &[attempt.pool_used as u32, 0, 0])?;

        let ([precull, prune], _) = self.kernels.as_mut().expect("`compile` comes first");
        let cells = if level.role == BRICK_LEVEL { &self.bricks } else { &self.cells };
        let batches = self.batches.entry((depth, attempt.longest_tape.leading_zeros()));
        let batches = batches.or_insert_with(|| Batches::new(queue.context().device()));
        batches.run(queue, parent_count, CELLS_PER_BRICK, batch, |run| {
            level.first_parent = run.start as u32;
            let (leaves, pool, parents) =
                (attempt.leaves.argument(), attempt.pool.argument(), self.parents.argument());
            let (scratch, own) = (self.scratch.argument(), Argument::value(&level));
            let (items, mut events) = (run.len() * CELLS_PER_BRICK, Vec::new());
            if level.part_length > 0 {
                let parts = attempt.longest_tape.div_ceil(level.part_length) as usize;
                events.push(precull.launch(
                    queue,
                    &PrecullArguments { leaves, pool, parents, scratch, level: own }.to_vec(),
                    [items, parts],
                    [CELLS_PER_BRICK, 1],
                )?);
            }
            let (children, counters) = (self.children.argument(), self.counters.argument());
            let cells = cells.argument();
            let arguments = PruneArguments {
                leaves,
                pool,
                parents,
                children,
                cells,
                scratch,
                counters,
                level: own,
            }
            .to_vec();
            events.push(prune.launch(queue, &arguments, [items], [CELLS_PER_BRICK])?);
            Ok(events)
        })?;
        let counters = self.counters.read(queue)?;
        // These size the next level's buffers, and end the retries.
        let may_overflow = level.role == BRICK_LEVEL && level.crowded < u32::MAX;
        let max_children = if may_overflow {
            parent_count * CELLS_PER_BRICK
        } else {
            level.child_capacity as usize
        };
        let is_possible = counters[CHILD_COUNT] as usize <= max_children
            && counters[LONGEST_TAPE] <= attempt.longest_tape
            && counters[POOL_USED] as usize >= attempt.pool_used.min(attempt.pool.capacity());
        if is_possible { Ok(counters) } else { Err(cl::Error::Impossible("counts for the grid")) }
    }
}
