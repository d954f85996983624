//! Device memory as bytes, whether it is a buffer or an image.

use std::ptr;

use cl3::command_queue::{
    enqueue_read_buffer, enqueue_read_image, enqueue_write_buffer, enqueue_write_image,
};
use cl3::memory::{
    CL_MEM_OBJECT_IMAGE2D, CL_MEM_READ_WRITE, CL_RGBA, CL_UNORM_INT8, create_buffer, create_image,
    release_mem_object,
};
use cl3::types::{CL_BLOCKING, cl_bool, cl_image_desc, cl_image_format, cl_mem};

use super::{Argument, Context, Event, Handle, Queue, Result, call};
use crate::math::Size;

pub(super) const RGBA8: cl_image_format =
    cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };

#[derive(Clone, Copy, Debug)]
pub(crate) enum Extent {
    /// A buffer of this many bytes.
    Bytes(usize),
    /// An image of four 8-bit channels.
    Pixels(Size),
}

impl Extent {
    pub fn bytes(self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Pixels(size) => 4 * size.pixels(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Memory {
    handle: Handle,
    extent: Extent,
    /// OpenGL's `RGBA8` may appear in this order. Kernels see no difference, but the host does.
    pub(super) is_bgra: bool,
}

impl Memory {
    pub fn new(context: &Context, extent: Extent) -> Result<Self> {
        context.device().check_host_memory("clCreateBuffer", extent.bytes())?;
        let (context, flags, host) = (context.raw(), CL_MEM_READ_WRITE, ptr::null_mut());
        // SAFETY: no host memory is involved, and the object is newly created.
        unsafe {
            let raw = match extent {
                Extent::Bytes(bytes) => {
                    call("clCreateBuffer", || create_buffer(context, flags, bytes, host))
                }
                Extent::Pixels(size) => call("clCreateImage", || {
                    create_image(context, flags, &RGBA8, &description(size), host)
                }),
            };
            Ok(Self::own(raw?, extent))
        }
    }

    /// # Safety
    /// `raw` has just been created, and is no larger than `extent`.
    pub(super) unsafe fn own(raw: cl_mem, extent: Extent) -> Self {
        // SAFETY: creating a memory object hands its one reference to the caller.
        let handle = unsafe { Handle::new(raw, release_mem_object, "clReleaseMemObject") };
        Self { handle, extent, is_bgra: false }
    }

    pub fn extent(&self) -> Extent {
        self.extent
    }

    pub fn argument(&self) -> Argument<'_> {
        Argument::memory(&self.handle)
    }

    pub fn raw(&self) -> cl_mem {
        self.handle.raw
    }

    /// Fills `bytes` with all of an image, red first, or with the start of a buffer.
    pub fn read(&self, queue: &Queue, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: the call blocks, so `bytes` outlives it.
        unsafe { self.enqueue_read(queue, CL_BLOCKING, bytes) }?;
        if self.is_bgra {
            bytes.chunks_exact_mut(4).for_each(|pixel| pixel.swap(0, 2));
        }
        Ok(())
    }

    /// # Safety
    /// `bytes` stays allocated, and is left alone, until the event has completed.
    pub(super) unsafe fn enqueue_read(
        &self,
        queue: &Queue,
        blocks: cl_bool,
        bytes: *mut [u8],
    ) -> Result<Event> {
        self.assert_fits(bytes.len());
        let (raw, target, waits) = (self.raw(), bytes.cast(), ptr::null());
        // SAFETY: `bytes` has room, as asserted, and the caller keeps it.
        unsafe {
            match self.extent {
                Extent::Bytes(_) => queue.enqueue("clEnqueueReadBuffer", |queue| {
                    enqueue_read_buffer(queue, raw, blocks, 0, bytes.len(), target, 0, waits)
                }),
                Extent::Pixels(size) => queue.enqueue("clEnqueueReadImage", |queue| {
                    let region = region(size);
                    let (origin, region) = (ORIGIN.as_ptr(), region.as_ptr());
                    enqueue_read_image(queue, raw, blocks, origin, region, 0, 0, target, 0, waits)
                }),
            }
        }
    }

    /// Replaces all of an image from [`Self::new`], or the start of a buffer.
    pub fn write(&self, queue: &Queue, bytes: &[u8]) -> Result<()> {
        self.write_at(queue, 0, bytes)
    }

    /// Like [`Self::write`], from `start` bytes into a buffer.
    pub(super) fn write_at(&self, queue: &Queue, start: usize, bytes: &[u8]) -> Result<()> {
        self.assert_fits(start + bytes.len());
        let (raw, source, waits) = (self.raw(), bytes.as_ptr().cast_mut().cast(), ptr::null());
        let blocks = CL_BLOCKING;
        // SAFETY: `bytes` holds all that is read, as asserted, and outlives the blocking call.
        let event = unsafe {
            match self.extent {
                Extent::Bytes(_) => queue.enqueue("clEnqueueWriteBuffer", |queue| {
                    enqueue_write_buffer(queue, raw, blocks, start, bytes.len(), source, 0, waits)
                }),
                Extent::Pixels(size) => queue.enqueue("clEnqueueWriteImage", |queue| {
                    let region = region(size);
                    let (origin, region) = (ORIGIN.as_ptr(), region.as_ptr());
                    enqueue_write_image(queue, raw, blocks, origin, region, 0, 0, source, 0, waits)
                }),
            }
        };
        event.map(drop)
    }

    fn assert_fits(&self, bytes: usize) {
        match self.extent {
            Extent::Bytes(capacity) => assert!(bytes <= capacity),
            Extent::Pixels(_) => assert_eq!(bytes, self.extent.bytes()),
        }
    }
}

pub(super) static ORIGIN: [usize; 3] = [0; 3];

pub(super) fn region(size: Size) -> [usize; 3] {
    [size.width as usize, size.height as usize, 1]
}

pub(super) fn description(size: Size) -> cl_image_desc {
    cl_image_desc {
        image_type: CL_MEM_OBJECT_IMAGE2D,
        image_width: size.width as usize,
        image_height: size.height as usize,
        image_depth: 1,
        image_array_size: 1,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: ptr::null_mut(),
    }
}
