//! Builds the grid of pruned tapes on the device.
//!
//! One cell with the whole tape is split 4 x 4 x 4, again and again, and each child keeps what
//! matters in it of its parent's tape (`kernels/prune.cl`). Only the last two levels are stored:
//! a dense array of coarse cells, and a brick of fine cells for each coarse one near a surface.

use std::time::{Duration, Instant};

use super::lattice::Lattice;
use crate::cl::{self, Argument, Buffer, Context, Kernel, Queue};
use crate::field::{Field, Instruction, Word, source};
use crate::layout::{DeviceStruct, defines, device_struct, kernel_file};

const CELLS_PER_BRICK: usize = 64;
const VERDICTS_PER_WORD: u32 = 16;
const COARSE_CELLS_PER_LEAF: usize = 2048;
const MAX_COARSE_CELLS: usize = 64 * 64 * 64;
/// Bounds a launch's scratch memory, and with it the launch's duration.
const SCRATCH_WORDS: usize = 4 << 20;
/// A cell has 30 bits for the start of its tape.
const MAX_POOL_INSTRUCTIONS: usize = 1 << 28;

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
    struct Parent {
        x: u32,
        y: u32,
        z: u32,
        tape: u32,
        length: u32,
        /// The field at its centre, and how far from there no surface is.
        value: f32,
        clearance: f32,
    }
}

device_struct! {
    struct Level {
        /// The grid's least corner, then the side of this level's cells.
        origin: [f32; 4],
        cells: [u32; 4],
        rounding: f32,
        role: u32,
        first_parent: u32,
        /// Scratch words for each cell.
        verdict_words: u32,
        pool_capacity: u32,
        /// How far from the field's value an operand can be, and still shape it.
        reach: f32,
        unused: [u32; 2],
    }
}

#[derive(Debug)]
pub(super) struct Grid {
    pub cells: Buffer<u32>,
    pub bricks: Buffer<u32>,
    /// The most instructions that pruned tapes may take.
    pub pool_limit: usize,
    parents: Buffer<Parent>,
    children: Buffer<Parent>,
    scratch: Buffer<u32>,
    pub counters: Buffer<u32>,
    /// The `prune` kernel, with the source that it was built from.
    kernel: Option<(Kernel, String)>,
}

/// What splitting a level leaves for the next.
#[derive(Clone, Copy)]
struct Frontier {
    parent_count: usize,
    longest_tape: u32,
    pool_used: u32,
    reach: f32,
}

impl Grid {
    pub fn new(context: &Context) -> cl::Result<Self> {
        let device = context.device();
        let pool_bytes = device.max_buffer_bytes.min(device.memory_bytes / 4) as usize;
        Ok(Self {
            cells: Buffer::new(context, 0)?,
            bricks: Buffer::new(context, 0)?,
            pool_limit: (pool_bytes / size_of::<Instruction>()).min(MAX_POOL_INSTRUCTIONS),
            parents: Buffer::new(context, 0)?,
            children: Buffer::new(context, 0)?,
            scratch: Buffer::new(context, 0)?,
            counters: Buffer::new(context, 3)?,
            kernel: None,
        })
    }

    pub fn bytes(&self) -> usize {
        let words = [&self.cells, &self.bricks, &self.scratch, &self.counters].map(Buffer::bytes);
        words.iter().sum::<usize>() + self.parents.bytes() + self.children.bytes()
    }

    /// Gets the kernel for this field's structure, and returns how long that took.
    pub fn compile(&mut self, queue: &Queue, field: &Field) -> cl::Result<Duration> {
        let start = Instant::now();
        let source = [
            &source::interpreter(field),
            &Parent::typedef(),
            &Level::typedef(),
            &defines(&[
                ("VERDICTS_PER_WORD", VERDICTS_PER_WORD),
                ("UPPER_LEVEL", UPPER_LEVEL),
                ("BRICK_LEVEL", BRICK_LEVEL),
                ("POOL_USED", POOL_USED as u32),
                ("CHILD_COUNT", CHILD_COUNT as u32),
                ("LONGEST_TAPE", LONGEST_TAPE as u32),
            ]),
            kernel_file!("cell.cl"),
            kernel_file!("prune.cl"),
        ]
        .concat();
        if self.kernel.as_ref().is_none_or(|(_, built)| *built != source) {
            self.kernel = Some((queue.context().program(&source)?.kernel(c"prune")?, source));
        }
        Ok(start.elapsed())
    }

    /// Builds the grid, with its tapes in `pool`, after the field's own. Follows [`Self::compile`].
    pub fn build(
        &mut self,
        queue: &Queue,
        field: &Field,
        leaves: &Buffer<Word>,
        pool: &mut Buffer<Instruction>,
    ) -> cl::Result<Lattice> {
        let budget = (COARSE_CELLS_PER_LEAF * field.shape_count).min(MAX_COARSE_CELLS);
        let lattice = Lattice::covering(super::padded(field.detail), budget);
        let tapes = [&field.body.instructions[..], &field.outskirts.instructions].concat();
        let root = Parent { length: field.body.instructions.len() as u32, ..Parent::default() };
        self.cells.reserve(queue.context(), lattice.cell_count(1))?;

        // What the pool must hold shows only in building, so start again whenever it proves small.
        let mut capacity = pool.capacity().max(8 * budget + 64 * tapes.len());
        'attempt: loop {
            pool.reserve(queue.context(), capacity.min(self.pool_limit).max(tapes.len()))?;
            pool.write(queue, &tapes)?;
            self.parents.write(queue, &[root])?;
            let mut frontier = Frontier {
                parent_count: 1,
                longest_tape: root.length,
                pool_used: tapes.len() as u32,
                // The root has no value for its children to go by.
                reach: f32::INFINITY,
            };
            for height in (0..lattice.root_height()).rev() {
                frontier = self.split(queue, &lattice, height, frontier, leaves, pool)?;
                frontier.reach = field.reach as f32;
                if frontier.pool_used as usize > pool.capacity()
                    && pool.capacity() < self.pool_limit
                {
                    capacity = 2 * pool.capacity();
                    continue 'attempt;
                }
            }
            return Ok(lattice);
        }
    }

    /// Makes the cells at `height` from their parents.
    fn split(
        &mut self,
        queue: &Queue,
        lattice: &Lattice,
        height: u32,
        frontier: Frontier,
        leaves: &Buffer<Word>,
        pool: &Buffer<Instruction>,
    ) -> cl::Result<Frontier> {
        let context = queue.context();
        let (role, cells) = match height {
            0 => {
                self.bricks.reserve(context, frontier.parent_count * CELLS_PER_BRICK)?;
                (BRICK_LEVEL, &self.bricks)
            }
            _ => {
                self.children.reserve(context, lattice.cell_count(height))?;
                (if height == 1 { COARSE_LEVEL } else { UPPER_LEVEL }, &self.cells)
            }
        };
        let verdict_words = frontier.longest_tape.div_ceil(VERDICTS_PER_WORD).max(1);
        let words_per_parent = verdict_words as usize * CELLS_PER_BRICK;
        let batch = (SCRATCH_WORDS / words_per_parent).min(frontier.parent_count).max(1);
        self.scratch.reserve(context, batch * words_per_parent)?;
        self.counters.write(queue, &[frontier.pool_used, 0, 0])?;

        let (prune, _) = self.kernel.as_mut().expect("`compile` comes first");
        for first_parent in (0..frontier.parent_count).step_by(batch) {
            let level = Level {
                origin: lattice.origin(height),
                cells: lattice.cells(height),
                rounding: lattice.rounding as f32,
                role,
                first_parent: first_parent as u32,
                verdict_words,
                pool_capacity: pool.capacity() as u32,
                reach: frontier.reach,
                ..Level::default()
            };
            let arguments = [
                leaves.argument(),
                pool.argument(),
                self.parents.argument(),
                self.children.argument(),
                cells.argument(),
                self.scratch.argument(),
                self.counters.argument(),
                Argument::value(&level),
            ];
            let items = batch.min(frontier.parent_count - first_parent) * CELLS_PER_BRICK;
            prune.launch(queue, &arguments, [items], [CELLS_PER_BRICK])?;
        }

        let counters = self.counters.read(queue)?;
        std::mem::swap(&mut self.parents, &mut self.children);
        Ok(Frontier {
            parent_count: counters[CHILD_COUNT] as usize,
            longest_tape: counters[LONGEST_TAPE],
            pool_used: counters[POOL_USED],
            ..frontier
        })
    }
}
