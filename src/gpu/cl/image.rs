//! Images for kernels to write.

use std::ptr;
use std::sync::Arc;

use cl3::command_queue::enqueue_read_image;
use cl3::types::CL_BLOCKING;

use super::memory::{ORIGIN, region};
use super::{Argument, Context, Extent, Memory, Queue, Result};
use crate::math::Size;

/// An image of four 8-bit channels, with its top row first.
#[derive(Debug)]
pub(crate) struct Image(Arc<Memory>);

impl Image {
    pub fn new(context: &Context, size: Size) -> Result<Self> {
        Ok(Self(Arc::new(Memory::new(context, Extent::Pixels(size))?)))
    }

    pub fn over(memory: Arc<Memory>) -> Self {
        assert!(matches!(memory.extent(), Extent::Pixels(_)));
        Self(memory)
    }

    pub fn argument(&self) -> Argument<'_> {
        self.0.argument()
    }

    /// Reads the top left `part` into `pixels`, whose rows are `row_bytes` apart.
    pub fn read(
        &self,
        queue: &Queue,
        part: Size,
        pixels: &mut [u8],
        row_bytes: usize,
    ) -> Result<()> {
        let region @ [width, height, _] = region(part);
        assert!(4 * width <= row_bytes && (height - 1) * row_bytes + 4 * width <= pixels.len());
        let (raw, origin, region) = (self.0.raw(), ORIGIN.as_ptr(), region.as_ptr());
        let (blocks, to, waits) = (CL_BLOCKING, pixels.as_mut_ptr().cast(), ptr::null());
        // SAFETY: `pixels` has room for the rows, as asserted, and outlives the blocking call.
        let event = unsafe {
            queue.enqueue("clEnqueueReadImage", |queue| {
                enqueue_read_image(queue, raw, blocks, origin, region, row_bytes, 0, to, 0, waits)
            })
        };
        event.map(drop)
    }
}
