//! Host memory that a device reaches by DMA, several times faster than the heap.

use std::ptr;
use std::sync::Arc;

use cl3::command_queue::{enqueue_map_buffer, enqueue_unmap_mem_object};
use cl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, create_buffer};
use cl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

use super::{Event, Extent, Memory, Queue, Result, call};
use crate::console::log;

pub(crate) struct Pinned {
    /// The buffer's mapping.
    bytes: *mut [u8],
    /// A read that may still be writing them.
    arriving: Option<Event>,
    buffer: Memory,
    queue: Arc<Queue>,
}

impl Pinned {
    pub fn new(queue: &Arc<Queue>, length: usize) -> Result<Self> {
        let (context, access) = (queue.context().raw(), CL_MAP_READ | CL_MAP_WRITE);
        let mut start = ptr::null_mut();
        // SAFETY: the driver allocates the buffer, which is new. The blocking call maps all of it
        // at `start`, which is then initialised.
        let buffer = unsafe {
            let raw = call("clCreateBuffer", || {
                create_buffer(context, CL_MEM_ALLOC_HOST_PTR, length, ptr::null_mut())
            })?;
            let buffer = Memory::own(raw, Extent::Bytes(length));
            queue.enqueue("clEnqueueMapBuffer", |queue| {
                let waits = ptr::null();
                enqueue_map_buffer(queue, raw, CL_BLOCKING, access, 0, length, &mut start, 0, waits)
            })?;
            start.cast::<u8>().write_bytes(0, length);
            buffer
        };
        let bytes = ptr::slice_from_raw_parts_mut(start.cast(), length);
        Ok(Self { bytes, arriving: None, buffer, queue: queue.clone() })
    }

    /// Starts to read `memory`, behind all that is queued, and does not wait.
    pub fn fetch(&mut self, memory: &Memory) -> Result<()> {
        // SAFETY: `bytes` and `drop` wait for this event. The queue is in order, so an earlier
        // read has ended by then too.
        let event = unsafe { memory.enqueue_read(&self.queue, CL_NON_BLOCKING, self.bytes) }?;
        self.arriving = Some(event);
        self.queue.flush()
    }

    /// Waits for what is being fetched.
    pub fn bytes(&mut self) -> Result<&mut [u8]> {
        self.arriving.as_ref().map_or(Ok(()), Event::complete)?;
        self.arriving = None;
        // SAFETY: the mapping lasts until `drop`, and the device has finished with it.
        Ok(unsafe { &mut *self.bytes })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: this is the buffer's one mapping, and the queue ends any read first.
        let unmapped = unsafe {
            self.queue.enqueue("clEnqueueUnmapMemObject", |queue| {
                let (buffer, start) = (self.buffer.raw(), self.bytes.cast());
                enqueue_unmap_mem_object(queue, buffer, start, 0, ptr::null())
            })
        };
        if let Err(error) = unmapped.and(self.queue.finish()) {
            log!("warning: {error}");
        }
    }
}
