//! The buffer of all of an SDF's tapes.

use crate::gpu::cl::{self, Argument, Buffer, Context, Queue};
use crate::sdf::{Encoding, Instruction};

/// Its sizes are in instructions, whatever their encoding.
#[derive(Debug)]
pub(super) struct Pool {
    words: Buffer<u32>,
    pub encoding: Encoding,
}

impl Pool {
    pub fn new(context: &Context, encoding: Encoding, capacity: usize) -> cl::Result<Self> {
        Ok(Self { words: Buffer::new(context, encoding.words_for(capacity))?, encoding })
    }

    pub fn capacity(&self) -> usize {
        self.encoding.instructions_in(self.words.capacity())
    }

    pub fn bytes(&self) -> usize {
        self.words.bytes()
    }

    pub fn argument(&self) -> Argument<'_> {
        self.words.argument()
    }

    /// The contents are lost if it has to grow.
    pub fn reserve(&mut self, context: &Context, capacity: usize) -> cl::Result<()> {
        self.words.reserve(context, self.encoding.words_for(capacity))
    }

    pub fn grow(&mut self, queue: &Queue, capacity: usize) -> cl::Result<()> {
        self.words.grow(queue, self.encoding.words_for(capacity))
    }

    /// Puts an SDF's own tapes at the start, growing if need be.
    pub fn write(&mut self, queue: &Queue, instructions: &[Instruction]) -> cl::Result<()> {
        self.words.write(queue, &self.encoding.encode(instructions))
    }

    /// A pool with room for `capacity` instructions, whose first `count` are those of this one.
    pub fn with_first(&self, queue: &Queue, count: usize, capacity: usize) -> cl::Result<Self> {
        let pool = Self::new(queue.context(), self.encoding, capacity)?;
        pool.words.copy_from(queue, 0, &self.words, self.encoding.words_for(count))?;
        Ok(pool)
    }

    /// Its buffer, and all of its words.
    pub fn words(&self) -> (&Buffer<u32>, usize) {
        (&self.words, self.words.capacity())
    }
}
