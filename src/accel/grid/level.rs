//! Makes one level of the grid, by splitting the cells of the level above.

use std::ops::Range;
use std::sync::LazyLock;

use super::cull::{CullArguments, CullPass};
use super::{Attempt, CELLS_PER_BRICK, Grid, MAX_DEPTH};
use crate::accel::grid_extent::{MIN_CELLS, ROUNDING};
use crate::gpu::batches::Batches;
use crate::gpu::cl::{self, Argument};
use crate::gpu::layout::{DeviceStruct, defines, device_struct, float3, kernel_arguments};
use crate::sdf::TapeSegment;

const CHOICES_PER_WORD: u32 = 16;
/// A small cell is split again if this many of its blends are undecided.
const CROWDED: u32 = 6;
/// [`CROWDED`] for a level that has so few cells that splitting them all costs little.
const CROWDED_IF_SPARSE: u32 = 2;
/// Where there is room to split fewer than one cell in so many, [`CROWDED`] would most likely overflow it, and is doubled.
const SCARCE_SHARE: usize = 256;
/// Bounds a launch's scratch memory.
const SCRATCH_WORDS_PER_UNIT: usize = 640 << 10;
/// About how many levels of bricks take long to build.
const SLOW_BRICK_LEVELS: i32 = 2;

// What `prune` does with the cells of a level.
const UPPER_LEVEL: u32 = 0;
const COARSE_LEVEL: u32 = 1;
const BRICK_LEVEL: u32 = 2;

// Places in the buffer of counters.
pub(in crate::accel) const POOL_USED: usize = 0;
const CHILD_COUNT: usize = 1;
pub(super) const LONGEST_TAPE: usize = 2;

device_struct! {
    /// A cell that is to be split.
    struct ParentCell {
        centre: [f32; 3],
        /// How far from there its tape is right.
        valid_radius: f32,
        tape: u32,
        /// It is 0 for an upper cell that is far from all surfaces.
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
        /// The first of the groups of 64 cells that this launch makes.
        first_group: u32,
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
        /// A parent has 2 to this power of them along a side.
        side_bits: u32,
    }
}

impl PruneLevel {
    /// How many groups of 64 cells these parents have. Where each has 8 cells, 8 of them share a group.
    fn group_count(&self, parent_count: usize) -> usize {
        (parent_count << (3 * self.side_bits)) / CELLS_PER_BRICK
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

pub(super) static LAYOUT: LazyLock<String> = LazyLock::new(|| {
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
        TapeSegment::typedef(),
        CullPass::typedef(),
        CullArguments::declaration(),
        PruneArguments::declaration(),
    ]
    .concat()
});

impl Grid {
    /// Makes the cells at `height`. What they need shows only in making them, so it tries again
    /// with fewer cells to be split, until they fit.
    pub(super) fn descend(&mut self, attempt: &mut Attempt, height: i32) -> cl::Result<()> {
        let (queue, grid_extent) = (attempt.queue, attempt.grid_extent);
        let is_first = height + 1 == attempt.top();
        let mut level = PruneLevel {
            origin: float3(grid_extent.aabb().min),
            coarse_size: grid_extent.size(0) as f32,
            size: grid_extent.size(height) as f32,
            is_first: is_first.into(),
            side_bits: if is_first { 2 - attempt.top_doublings % 2 } else { 2 },
            choice_words: attempt.longest_tape.div_ceil(CHOICES_PER_WORD).max(1),
            reach: attempt.sdf.reach as f32,
            ..PruneLevel::default()
        };
        let most_children = if height >= 0 {
            level.role = if height == 0 { COARSE_LEVEL } else { UPPER_LEVEL };
            level.cells = grid_extent.cells(height);
            grid_extent.cell_count(height)
        } else {
            (level.role, level.first_brick) = (BRICK_LEVEL, attempt.bricks_used as u32);
            attempt.bricks_used += attempt.parent_count;
            self.bricks.grow(queue, attempt.bricks_used * CELLS_PER_BRICK)?;

            let spare = attempt.budget.saturating_sub(attempt.bricks_used) / 2;
            level.crowded = match attempt.parent_count * CELLS_PER_BRICK {
                _ if height == -MAX_DEPTH => u32::MAX,
                cells if cells <= spare => CROWDED_IF_SPARSE,
                cells if cells <= SCARCE_SHARE * spare => CROWDED,
                _ => 2 * CROWDED,
            };
            spare
        };
        self.children.reserve(queue.context(), most_children)?;
        (level.child_capacity, level.next_brick) =
            (most_children as u32, attempt.bricks_used as u32);

        let counters = loop {
            let counters = self.split(attempt, level, attempt.top() - height)?;
            if counters[CHILD_COUNT] <= level.child_capacity {
                break counters;
            }
            level.crowded = level.crowded.saturating_mul(2);
        };
        std::mem::swap(&mut self.parents, &mut self.children);
        attempt.parent_count = counters[CHILD_COUNT] as usize;
        attempt.longest_tape = counters[LONGEST_TAPE];
        attempt.pool_used = counters[POOL_USED] as usize;
        Ok(())
    }

    /// Runs `prune` over the parents, and returns the counters. It stops once its work is bound to be thrown away.
    fn split(
        &mut self,
        attempt: &mut Attempt,
        mut level: PruneLevel,
        depth: i32,
    ) -> cl::Result<Vec<u32>> {
        let (queue, group_count) = (attempt.queue, level.group_count(attempt.parent_count));
        let may_overflow = level.role == BRICK_LEVEL && level.crowded < u32::MAX;
        let max_children = if may_overflow {
            group_count * CELLS_PER_BRICK
        } else {
            level.child_capacity as usize
        };
        let (mut start, mut counters) = (0, vec![attempt.pool_used as u32, 0, 0]);
        self.counters.write(queue, &counters)?;
        while start < group_count {
            cl::Error::if_interrupted()?;
            let levels = f64::from(depth - 1) + start as f64 / group_count as f64;
            attempt.stage.reach((levels / f64::from(attempt.top() + SLOW_BRICK_LEVELS)).min(0.99));

            let capacity = attempt.pool.capacity();
            (level.first_group, level.pool_capacity) = (start as u32, capacity as u32);
            let end = self.launch(attempt, level, start..group_count, depth)?;
            let found = self.read_counters(attempt, max_children)?;
            let is_full = found[POOL_USED] as usize >= capacity;
            // Only the launch that has filled the pool is made again.
            if is_full && capacity < self.pool_limit() {
                attempt.pool.grow(queue, (2 * capacity).min(self.pool_limit()))?;
                self.counters.write(queue, &counters)?;
                continue;
            }
            (start, counters) = (end, found);
            if counters[CHILD_COUNT] > level.child_capacity || is_full && attempt.budget > MIN_CELLS
            {
                break;
            }
        }
        Ok(counters)
    }

    /// Makes the first few of these groups of cells. Returns the first that is left.
    fn launch(
        &mut self,
        attempt: &Attempt,
        level: PruneLevel,
        groups: Range<usize>,
        depth: i32,
    ) -> cl::Result<usize> {
        let (queue, group_count) = (attempt.queue, level.group_count(attempt.parent_count));
        let words_per_group = level.choice_words as usize * CELLS_PER_BRICK;
        let words = (SCRATCH_WORDS_PER_UNIT * queue.context().device().compute_units as usize)
            .min(self.scratch_limit());
        let batch = (words / words_per_group).clamp(1, group_count);
        self.scratch.reserve(queue.context(), batch * words_per_group)?;

        let prune = &mut self.kernels.as_mut().expect("`compile` comes first").prune;
        let cells = if level.role == BRICK_LEVEL { &self.bricks } else { &self.cells };
        let batches = self.batches.entry((depth, attempt.longest_tape.leading_zeros()));
        let batches = batches.or_insert_with(|| Batches::new(queue.context().device()));
        batches.run_one(queue, groups, CELLS_PER_BRICK, batch, |run| {
            let arguments = PruneArguments {
                leaves: attempt.leaves.argument(),
                pool: attempt.pool.argument(),
                parents: self.parents.argument(),
                children: self.children.argument(),
                cells: cells.argument(),
                scratch: self.scratch.argument(),
                counters: self.counters.argument(),
                level: Argument::value(&level),
            };
            let items = [run.len() * CELLS_PER_BRICK];
            Ok(vec![prune.launch(queue, &arguments.to_vec(), items, [CELLS_PER_BRICK])?])
        })
    }

    /// They size the next level's buffers and end the retries, so a driver's are checked.
    pub(super) fn read_counters(
        &self,
        attempt: &Attempt,
        max_children: usize,
    ) -> cl::Result<Vec<u32>> {
        let counters = self.counters.read(attempt.queue)?;
        let is_possible = counters[CHILD_COUNT] as usize <= max_children
            && counters[LONGEST_TAPE] <= attempt.longest_tape
            && counters[POOL_USED] as usize >= attempt.pool_used.min(attempt.pool.capacity());
        if is_possible { Ok(counters) } else { Err(cl::Error::Impossible("counts for the grid")) }
    }
}
