//! Buffers of plain data.

use std::marker::PhantomData;
use std::ptr;

use bytemuck::Pod;
use cl3::command_queue::enqueue_copy_buffer;

use super::{Argument, Context, Extent, Memory, Queue, Result};

#[derive(Debug)]
pub(crate) struct Buffer<T> {
    memory: Memory,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Room for `capacity` elements, or for one, since OpenCL has no empty buffers.
    pub fn new(context: &Context, capacity: usize) -> Result<Self> {
        let extent = Extent::Bytes(capacity.max(1) * size_of::<T>());
        Ok(Self { memory: Memory::new(context, extent)?, element: PhantomData })
    }

    pub fn with(queue: &Queue, data: &[T]) -> Result<Self> {
        let buffer = Self::new(queue.context(), data.len())?;
        buffer.write_at(queue, 0, data).map(|()| buffer)
    }

    pub fn capacity(&self) -> usize {
        self.bytes() / size_of::<T>()
    }

    pub fn bytes(&self) -> usize {
        self.memory.extent().bytes()
    }

    pub fn argument(&self) -> Argument<'_> {
        self.memory.argument()
    }

    /// Makes room for `capacity` elements. The contents are lost if it has to grow.
    pub fn reserve(&mut self, context: &Context, capacity: usize) -> Result<()> {
        if capacity > self.capacity() {
            *self = Self::new(context, capacity)?;
        }
        Ok(())
    }

    /// Makes room for `capacity` elements, and keeps the contents.
    pub fn grow(&mut self, queue: &Queue, capacity: usize) -> Result<()> {
        if capacity <= self.capacity() {
            return Ok(());
        }
        let larger = Self::new(queue.context(), capacity)?;
        larger.copy_from(queue, 0, self, self.capacity())?;
        *self = larger;
        Ok(())
    }

    /// Writes the first `count` elements of `source` from element `start` on. Both must have them.
    pub fn copy_from<U: Pod>(
        &self,
        queue: &Queue,
        start: usize,
        source: &Buffer<U>,
        count: usize,
    ) -> Result<()> {
        let (offset, bytes) = (start * size_of::<T>(), count * size_of::<U>());
        assert!(bytes <= source.bytes() && offset + bytes <= self.bytes());
        if bytes == 0 {
            return Ok(());
        }
        let (from, to) = (source.memory.raw(), self.memory.raw());
        // SAFETY: both buffers hold those bytes, as asserted, and OpenCL keeps the source alive until it
        // has been read.
        let event = unsafe {
            queue.enqueue("clEnqueueCopyBuffer", |queue| {
                enqueue_copy_buffer(queue, from, to, 0, offset, bytes, 0, ptr::null())
            })
        };
        event.map(drop)
    }

    /// Puts `data` at the start, growing if need be.
    pub fn write(&mut self, queue: &Queue, data: &[T]) -> Result<()> {
        self.reserve(queue.context(), data.len())?;
        self.write_at(queue, 0, data)
    }

    /// Writes `data` from element `start` on. The buffer must have room.
    pub fn write_at(&self, queue: &Queue, start: usize, data: &[T]) -> Result<()> {
        if data.is_empty() {
            return Ok(());
        }
        self.memory.write_at(queue, start * size_of::<T>(), bytemuck::cast_slice(data))
    }

    pub fn read(&self, queue: &Queue) -> Result<Vec<T>> {
        self.read_first(queue, self.capacity())
    }

    pub fn read_first(&self, queue: &Queue, count: usize) -> Result<Vec<T>> {
        let mut data = vec![T::zeroed(); count];
        self.memory.read(queue, bytemuck::cast_slice_mut(&mut data)).map(|()| data)
    }
}
