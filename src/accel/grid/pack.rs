//! Shrinks a finished grid's pool of tapes.
//!
//! Building leaves the tapes of all the upper levels in the pool, and one for each cell, though most neighbours
//! have equal ones. `kernels/accel/pack.cl` finds the different tapes that cells use, and copies only those.

use std::ffi::CStr;
use std::sync::Arc;

use crate::gpu::ProgramKey;
use crate::gpu::batches::Batches;
use crate::gpu::cl::{self, Argument, Buffer, Context, Program, Queue};
use crate::gpu::layout::{defines, kernel_arguments};
use crate::sdf::Instruction;

const GROUP: usize = 64;
/// Far cells cost nothing, so the time of one launch says little of the next.
const MAX_ITEMS_PER_UNIT: usize = 1 << 15;
/// A cell has 30 bits for its slot.
const MAX_SLOTS: usize = 1 << 30;

kernel_arguments! {
    struct PackArguments as PACK {
        pool: "global const uint2* restrict",
        packed: "global uint2*",
        cells: "global uint*",
        slots: "global uint*",
        used: "global uint*",
        slot_count: "uint",
        range: "uint2",
    }
}

#[derive(Debug)]
pub(super) struct Packer {
    program: Arc<Program>,
    /// What each kernel's launches have cost.
    batches: [Batches; 4],
}

/// The first so many cells of a buffer.
pub(super) type Cells<'a> = (&'a Buffer<u32>, usize);

impl Packer {
    pub fn new(context: &Context) -> cl::Result<Self> {
        let layout = defines(&[("LAST", Instruction::LAST)]) + &PackArguments::declaration();
        let source =
            ProgramKey::new("accel/pack.cl").generate("generated/pack_layout.h", layout).link();
        Ok(Self {
            program: context.program(&source)?,
            batches: [(); 4].map(|()| Batches::new(context.device())),
        })
    }

    /// Returns a pool that starts with `first`, and that the cells now point into.
    pub fn pack(
        &mut self,
        queue: &Queue,
        pool: &Buffer<Instruction>,
        first: &[Instruction],
        all_cells: [Cells; 2],
    ) -> cl::Result<Buffer<Instruction>> {
        let context = queue.context();
        // With more slots than cells, every search of them ends.
        let cell_count = all_cells[0].1 + all_cells[1].1;
        let slot_count = (cell_count + cell_count / 8 + 1).min(MAX_SLOTS);
        let (slots, used) =
            (Buffer::<u32>::new(context, slot_count)?, Buffer::with(queue, &[0u32])?);
        let max_run = MAX_ITEMS_PER_UNIT * context.device().compute_units as usize;
        let mut run =
            |pass: usize, name: &CStr, packed: &Buffer<Instruction>, (cells, count): Cells| {
                let (mut kernel, slot_count) = (self.program.kernel(name)?, slot_count as u32);
                self.batches[pass].run(queue, count, 1, max_run, |run| {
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
        let (none, all_slots) = (Buffer::new(context, 0)?, (all_cells[0].0, slot_count));
        run(0, c"clear_slots", &none, all_slots)?;
        all_cells.into_iter().try_for_each(|cells| run(1, c"find_slots", &none, cells))?;

        let length = used.read(queue)?[0] as usize;
        if length > pool.capacity() {
            return Err(cl::Error::Impossible("counts for the grid"));
        }
        // The interpreter reads one instruction past a tape.
        let packed = Buffer::new(context, first.len() + length + 1)?;
        packed.write_at(queue, 0, first)?;
        packed.write_at(queue, first.len() + length, &[Instruction::default()])?;
        used.write_at(queue, 0, &[first.len() as u32])?;
        run(2, c"move_tapes", &packed, all_slots)?;
        all_cells.into_iter().try_for_each(|cells| run(3, c"restore_starts", &packed, cells))?;
        Ok(packed)
    }
}
