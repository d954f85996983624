//! Gives each cell that a grid starts from the part of a long tape that is near it.
//!
//! `prune` has one work-item go through a whole tape, which is slow for a million shapes.
//! `kernels/accel/cull.cl` has one for each segment, and needs no value of the whole SDF.

use std::sync::Arc;

use super::level::{LONGEST_TAPE, POOL_USED};
use super::{Attempt, CELLS_PER_BRICK, Grid, program_key};
use crate::accel::grid_extent::ROUNDING;
use crate::gpu::cl::{self, Argument, Context, Kernel, Program};
use crate::gpu::layout::{device_struct, kernel_arguments};
use crate::sdf::Sdf;

/// A culled tape is right in a ball of so many half-diagonals of its cell. That holds the ball of each cell
/// below, and all the values that one near a surface can have.
const RADIUS_SHARE: f64 = 1.6;
/// The most cells that a tape is culled for. Each runs all of it, and with few their own tapes stay long.
const CELLS_PER_UNIT: usize = 32;
const MIN_CELLS: usize = 512;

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

#[derive(Debug)]
pub(super) struct CullKernels {
    cull: Kernel,
    place_tapes: Kernel,
}

impl CullKernels {
    pub fn program(&self) -> Arc<Program> {
        self.cull.program()
    }

    pub fn new(context: &Context, sdf: &Sdf) -> cl::Result<Self> {
        let program = context.program(&program_key("accel/cull.cl", sdf).link())?;
        Ok(Self { cull: program.kernel(c"cull")?, place_tapes: program.kernel(c"place_tapes")? })
    }
}

impl Grid {
    /// How many cells to cull a tape for, on a device with so many compute units. A cell takes a word of scratch for each segment.
    pub(super) fn culled_cells(&self, segment_count: usize, units: usize) -> usize {
        (CELLS_PER_UNIT * units).max(MIN_CELLS).min(self.scratch_limit() / segment_count)
    }

    /// Culls the whole tape for each of the parents, which are at the attempt's top.
    pub(super) fn cull(&mut self, attempt: &mut Attempt) -> cl::Result<()> {
        let Attempt { queue, sdf, parent_count, grid_extent, .. } = *attempt;
        let half_diagonal = grid_extent.block_size(attempt.top_doublings) * 0.75f64.sqrt();
        let radius = RADIUS_SHARE * half_diagonal + ROUNDING * grid_extent.aabb().magnitude();
        self.segments.write(queue, &sdf.segments)?;
        self.scratch.reserve(queue.context(), parent_count * sdf.segments.len())?;
        self.counters.write(queue, &[attempt.pool_used as u32, 0, 0])?;
        let counting = CullPass {
            cell_count: parent_count as u32,
            segment_count: sdf.segments.len() as u32,
            pool_capacity: attempt.pool.capacity() as u32,
            radius: radius as f32,
            ..CullPass::default()
        };

        let kernels = self.kernels.as_mut().and_then(|own| own.culling.as_mut());
        let CullKernels { cull, place_tapes } = kernels.expect("`compile` comes first");
        let launch = |kernel: &mut Kernel, pass: CullPass, segment_count: usize| {
            let arguments = CullArguments {
                leaves: attempt.leaves.argument(),
                pool: attempt.pool.argument(),
                segments: self.segments.argument(),
                cells: self.parents.argument(),
                counts: self.scratch.argument(),
                counters: self.counters.argument(),
                pass: Argument::value(&pass),
            };
            let items = [parent_count, segment_count];
            kernel.launch(queue, &arguments.to_vec(), items, [CELLS_PER_BRICK, 1])
        };
        let mut cull_segments = |pass: CullPass| {
            let count = sdf.segments.len();
            self.cull_batches.run(queue, count, parent_count, count, |run| {
                cl::Error::if_interrupted()?;
                let pass = CullPass { first_segment: run.start as u32, ..pass };
                Ok(vec![launch(cull, pass, run.len())?])
            })
        };
        cull_segments(counting)?;
        launch(place_tapes, counting, 1)?;
        cull_segments(CullPass { is_writing: 1, ..counting })?;

        let counters = self.read_counters(attempt, 0)?;
        attempt.pool_used = counters[POOL_USED] as usize;
        attempt.longest_tape = counters[LONGEST_TAPE];
        Ok(())
    }
}
