//! Shrinks a finished grid's pool of tapes.
//!
//! Building leaves the tapes of all the upper levels in the pool, and one for each cell, though most neighbours
//! have equal ones. `kernels/accel/pack.cl` finds the different tapes that cells use, and copies only those.

use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::Arc;

use crate::accel::pool::Pool;
use crate::gpu::ProgramKey;
use crate::gpu::batches::Batches;
use crate::gpu::cl::{self, Argument, Buffer, Context, Program, Queue};
use crate::gpu::layout::kernel_arguments;
use crate::sdf::{Encoding, source};

const GROUP: usize = 64;
/// Far cells cost nothing, so the time of one launch says little of the next.
const MAX_ITEMS_PER_UNIT: usize = 1 << 17;
/// A cell has 30 bits for its slot.
const MAX_SLOTS: usize = 1 << 30;

kernel_arguments! {
    struct PackArguments as PACK {
        pool: "global const Instruction* restrict",
        packed: "global Instruction*",
        cells: "global uint*",
        slots: "global uint*",
        used: "global uint*",
        slot_count: "uint",
        range: "uint2",
    }
}

#[derive(Debug)]
pub(super) struct Packer {
    pub encoding: Encoding,
    program: Arc<Program>,
    /// What each kernel's launches have cost.
    batches: HashMap<&'static CStr, Batches>,
}

/// The first so many cells of a buffer.
pub(super) type Cells<'a> = (&'a Buffer<u32>, usize);

impl Packer {
    pub fn new(context: &Context, encoding: Encoding) -> cl::Result<Self> {
        let mut key = ProgramKey::new("accel/pack.cl");
        source::configure_encoding(&mut key, encoding);
        key.generate("generated/pack_layout.h", PackArguments::declaration());
        Ok(Self { encoding, program: context.program(&key.link())?, batches: HashMap::new() })
    }

    /// Returns a pool that starts with the same `kept` instructions, and that the cells now point into.
    pub fn pack(
        &mut self,
        queue: &Queue,
        pool: &Pool,
        kept: usize,
        all_cells: [Cells; 2],
    ) -> cl::Result<Pool> {
        let (context, used) = (queue.context(), Buffer::with(queue, &[0u32])?);
        let max_run = MAX_ITEMS_PER_UNIT * context.device().compute_units as usize;
        let mut run = |name: &'static CStr,
                       (slots, slot_count): Cells,
                       packed: &Pool,
                       (cells, count): Cells| {
            let (mut kernel, slot_count) = (self.program.kernel(name)?, slot_count as u32);
            let batches =
                self.batches.entry(name).or_insert_with(|| Batches::new(context.device()));
            batches.run(queue, count, 1, max_run, |run| {
                cl::Error::if_interrupted()?;
                let range = [run.start as u32, run.end as u32];
                let arguments = PackArguments {
                    pool: pool.argument(),
                    packed: packed.argument(),
                    cells: cells.argument(),
                    slots: slots.argument(),
                    used: used.argument(),
                    slot_count: Argument::value(&slot_count),
                    range: Argument::value(&range),
                };
                Ok(vec![kernel.launch(queue, &arguments.to_vec(), [run.len()], [GROUP])?])
            })
        };
        // What the kernels have counted, which is at most `most`. They go on from `next`.
        let take_count = |most: usize, next: usize| match used.read(queue)?[0] as usize {
            count if count <= most => used.write_at(queue, 0, &[next as u32]).map(|()| count),
            _ => Err(cl::Error::Impossible("counts for the grid")),
        };
        // These stand in for the buffers that are not made yet.
        let (no_slots, no_pool) = (Buffer::new(context, 0)?, Pool::new(context, pool.encoding, 0)?);

        all_cells
            .into_iter()
            .try_for_each(|cells| run(c"count_tapes", (&no_slots, 0), &no_pool, cells))?;
        // With more slots than tapes, every search of them ends.
        let tape_count = take_count(all_cells[0].1 + all_cells[1].1, 0)?;
        let slot_count = (tape_count + tape_count / 8 + 1).min(MAX_SLOTS);
        let slots = (&Buffer::new(context, slot_count)?, slot_count);
        let all_slots = (all_cells[0].0, slot_count);
        run(c"clear_slots", slots, &no_pool, all_slots)?;
        all_cells.into_iter().try_for_each(|cells| run(c"find_slots", slots, &no_pool, cells))?;

        // The interpreter reads one instruction past a tape.
        let packed = pool.with_first(queue, kept, kept + take_count(pool.capacity(), kept)? + 1)?;
        run(c"move_tapes", slots, &packed, all_slots)?;
        all_cells
            .into_iter()
            .try_for_each(|cells| run(c"restore_starts", slots, &packed, cells))?;
        Ok(packed)
    }
}
