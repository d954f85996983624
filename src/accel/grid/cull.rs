//! Gives each cell that a grid starts from the part of a long tape that is near it.
//!
//! `prune` has one work-item go through a whole tape, which for a million shapes takes a third of a second.
//! `kernels/accel/cull.cl` has one for each segment, and needs no value of the whole SDF.

use super::level::{LONGEST_TAPE, POOL_USED};
use super::{Attempt, CELLS_PER_BRICK, Grid};
use crate::accel::grid_extent::ROUNDING;
use crate::gpu::cl::{self, Argument};
use crate::gpu::layout::{device_struct, kernel_arguments};

/// A culled tape is right in a ball of so many half-diagonals of its cell. That holds the ball of each cell
/// below, and all the values that one near a surface can have.
const CULLED_RADIUS_SHARE: f64 = 1.6;

device_struct! {
    struct CullPass {
        cell_count: u32,
        segment_count: u32,
        first_segment: u32,
        pool_capacity: u32,
        radius: f32,
        /// Whether the instructions that stay are written, and not counted.
        is_writing: u32,
    }
}

kernel_arguments! {
    struct CullArguments as CULL {
        leaves: "global const Leaf* restrict",
        pool: "global Instruction*",
        segments: "global const TapeSegment* restrict",
        cells: "global ParentCell*",
        counts: "global uint*",
        counters: "global uint*",
        pass: "CullPass",
    }
}

impl Grid {
    /// Culls the whole tape for each of the parents, which are at the attempt's top.
    pub(super) fn cull(&mut self, attempt: &mut Attempt) -> cl::Result<()> {
        let (queue, segments) = (attempt.queue, &attempt.sdf.segments);
        let (size, aabb) =
            (attempt.grid_extent.block_size(attempt.top_doublings), attempt.grid_extent.aabb());
        let radius = CULLED_RADIUS_SHARE * size * 0.75f64.sqrt() + ROUNDING * aabb.magnitude();
        self.segments.write(queue, segments)?;
        self.scratch.reserve(queue.context(), attempt.parent_count * segments.len())?;
        self.counters.write(queue, &[attempt.pool_used as u32, 0, 0])?;
        let pass = CullPass {
            cell_count: attempt.parent_count as u32,
            segment_count: segments.len() as u32,
            pool_capacity: attempt.pool.capacity() as u32,
            radius: radius as f32,
            ..CullPass::default()
        };

        let kernels = self.kernels.as_mut().expect("`compile` comes first");
        let mut launch = |pass: &CullPass, segment_count: Option<usize>| {
            let arguments = CullArguments {
                leaves: attempt.leaves.argument(),
                pool: attempt.pool.argument(),
                segments: self.segments.argument(),
                cells: self.parents.argument(),
                counts: self.scratch.argument(),
                counters: self.counters.argument(),
                pass: Argument::value(pass),
            };
            let kernel = segment_count.map_or(&mut kernels.place_tapes, |_| &mut kernels.cull);
            let items = [attempt.parent_count, segment_count.unwrap_or(1)];
            kernel.launch(queue, &arguments.to_vec(), items, [CELLS_PER_BRICK, 1])
        };
        for is_writing in [0, 1] {
            if is_writing == 1 {
                launch(&pass, None)?;
            }
            let count = segments.len();
            self.cull_batches.run(queue, count, attempt.parent_count, count, |run| {
                cl::Error::if_interrupted()?;
                let pass = CullPass { first_segment: run.start as u32, is_writing, ..pass };
                Ok(vec![launch(&pass, Some(run.len()))?])
            })?;
        }

        let counters = self.counters.read(queue)?;
        let used = counters[POOL_USED] as usize;
        if used < attempt.pool_used || counters[LONGEST_TAPE] > attempt.longest_tape {
            return Err(cl::Error::Impossible("counts for the grid"));
        }
        (attempt.pool_used, attempt.longest_tape) = (used, counters[LONGEST_TAPE]);
        Ok(())
    }
}
