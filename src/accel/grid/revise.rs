//! Mends a grid after a few shapes have moved, by building only the cells around them again.
//!
//! The new bricks and tapes go behind the old ones, which stay where they are. Once they have used up the room
//! that is kept for them, the whole grid is built again.

use std::collections::BTreeSet;

use super::{Attempt, CELLS_PER_BRICK, Grid};
use crate::accel::grid_extent::GridExtent;
use crate::accel::pool::Pool;
use crate::gpu::cl::{self, Argument, Buffer, Queue};
use crate::gpu::layout::{float4, kernel_arguments};
use crate::gpu::{LazyKernel, ProgramKey};
use crate::progress::Stage;
use crate::sdf::{Footprint, Sdf, Word};

/// A coarse cell near a surface has no value beyond so many times its side.
const NEAR_VALUES: f64 = 2.0;
/// Mending may add one brick or instruction for each so many, and may take one cell in so many at once.
const SPARE_SHARE: usize = 4;

kernel_arguments! {
    struct ShrinkArguments as SHRINK {
        cells: "global uint*",
        corners: "global const float4*",
        counts: "uint4",
        box_count: "uint",
    }
}

/// `shrink_far_cells`, which is the same for every SDF.
pub(super) fn shrink_kernel() -> LazyKernel {
    let mut key = ProgramKey::new("accel/shrink.cl");
    key.generate("generated/shrink_layout.h", ShrinkArguments::declaration());
    LazyKernel::new(key, c"shrink_far_cells")
}

/// How many instructions and bricks a grid has.
#[derive(Clone, Copy, Debug)]
pub(super) struct Usage {
    pub instructions: usize,
    pub bricks: usize,
}

/// What is kept of a grid's building.
#[derive(Clone, Copy, Debug)]
pub(super) struct Built {
    grid_extent: GridExtent,
    used: Usage,
    /// What it may come to by mending.
    limit: Usage,
}

impl Built {
    pub fn new(grid_extent: GridExtent, used: Usage) -> Self {
        let with_spare = |count: usize| count + count / SPARE_SHARE;
        let limit =
            Usage { instructions: with_spare(used.instructions), bricks: with_spare(used.bricks) };
        Self { grid_extent, used, limit }
    }

    /// How many coarse cells there are, and how many in bricks.
    pub fn cell_counts(&self) -> [usize; 2] {
        [self.grid_extent.cell_count(0), self.used.bricks * CELLS_PER_BRICK]
    }
}

impl Grid {
    /// `footprints` are where the shapes were, and where they are in `sdf` and `leaves`. With `None`, the grid
    /// must be built again.
    pub fn revise(
        &mut self,
        queue: &Queue,
        sdf: &Sdf,
        leaves: &Buffer<Word>,
        pool: &mut Pool,
        footprints: &[Footprint],
    ) -> cl::Result<Option<GridExtent>> {
        let Some(Built { grid_extent, used, limit }) = self.built.take() else { return Ok(None) };
        let level = sdf.reach + NEAR_VALUES * grid_extent.size(0);
        let most = grid_extent.cell_count(1) / SPARE_SHARE;
        let mut places = BTreeSet::new();
        for footprint in footprints {
            places.extend(grid_extent.places_in(1, &footprint.bounds(level)).take(most + 1));
        }
        let has_room = used.instructions <= limit.instructions
            && used.bricks <= limit.bricks
            && limit.instructions < self.pool_limit();
        if places.len() > most
            || !has_room
            || !grid_extent.covers(&crate::accel::padded(sdf.detail))
        {
            return Ok(None);
        }

        let bricks = places.len() * CELLS_PER_BRICK;
        pool.grow(queue, limit.instructions)?;
        self.bricks.grow(queue, limit.bricks * CELLS_PER_BRICK)?;
        self.shrink_far_cells(queue, &grid_extent, footprints, sdf.reach)?;
        let mut attempt = Attempt {
            queue,
            sdf,
            leaves,
            pool,
            grid_extent,
            budget: used.bricks + 4 * bricks,
            parent_count: 0,
            longest_tape: 0,
            pool_used: used.instructions,
            bricks_used: used.bricks,
            top_doublings: 2,
            stage: &mut Stage::start("building the grid"),
        };
        let fits = self.fits(&mut attempt, places.into_iter())?;
        self.built = fits.then(|| Built { grid_extent, used: attempt.usage(), limit });
        Ok(fits.then_some(grid_extent))
    }

    /// No surface has come or gone further than `reach` from a footprint.
    fn shrink_far_cells(
        &mut self,
        queue: &Queue,
        grid_extent: &GridExtent,
        footprints: &[Footprint],
        reach: f64,
    ) -> cl::Result<()> {
        let boxes = footprints.iter().map(|own| crate::accel::padded(own.bounds(reach)));
        let in_cells = |corner| float4(grid_extent.in_coarse_cells(corner));
        let corners: Vec<_> = boxes.flat_map(|own| [own.min, own.max].map(in_cells)).collect();
        let (corners, box_count) = (Buffer::with(queue, &corners)?, footprints.len() as u32);
        let counts @ [x, y, z, _] = grid_extent.cells(0);
        let arguments = ShrinkArguments {
            cells: self.cells.argument(),
            corners: corners.argument(),
            counts: Argument::value(&counts),
            box_count: Argument::value(&box_count),
        };
        let kernel = self.shrink.get(queue.context())?;
        let items = [x, y, z].map(|count| count as usize);
        kernel.launch(queue, &arguments.to_vec(), items, [16, 4, 1])?.complete()
    }
}
