//! Buffers and images.

use std::marker::PhantomData;
use std::ptr;

use bytemuck::Pod;
use cl3::command_queue::{
    enqueue_copy_buffer, enqueue_read_buffer, enqueue_read_image, enqueue_write_buffer,
};
use cl3::gl::{create_from_gl_texture, enqueue_acquire_gl_objects, enqueue_release_gl_objects};
use cl3::memory::{
    CL_BGRA, CL_IMAGE_FORMAT, CL_MEM_OBJECT_IMAGE2D, CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, CL_RGBA,
    CL_UNORM_INT8, create_buffer, create_image, get_image_info, release_mem_object,
};
use cl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format, cl_mem};

use super::{Argument, Context, Error, Event, Handle, Queue, Result, Status};
use crate::size::Size;

/// # Safety
/// `raw` has just been created.
unsafe fn own(raw: cl_mem) -> Handle {
    // SAFETY: creating a memory object hands its one reference to the caller.
    unsafe { Handle::new(raw, release_mem_object, "clReleaseMemObject") }
}

#[derive(Debug)]
pub(crate) struct Buffer<T> {
    handle: Handle,
    capacity: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Room for `capacity` elements, or for one, since OpenCL has no empty buffers.
    pub fn new(context: &Context, capacity: usize) -> Result<Self> {
        let capacity = capacity.max(1);
        // SAFETY: no host memory is involved, and the buffer is newly created.
        let handle = unsafe {
            let raw = create_buffer(
                context.raw(),
                CL_MEM_READ_WRITE,
                capacity * size_of::<T>(),
                ptr::null_mut(),
            );
            own(raw.of("clCreateBuffer")?)
        };
        Ok(Self { handle, capacity, element: PhantomData })
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn bytes(&self) -> usize {
        self.capacity * size_of::<T>()
    }

    pub fn argument(&self) -> Argument<'_> {
        Argument::memory(&self.handle)
    }

    /// Makes room for `capacity` elements. The contents are lost if it has to grow.
    pub fn reserve(&mut self, context: &Context, capacity: usize) -> Result<()> {
        if capacity > self.capacity {
            *self = Self::new(context, capacity)?;
        }
        Ok(())
    }

    /// Makes room for `capacity` elements, and keeps the contents.
    pub fn grow(&mut self, queue: &Queue, capacity: usize) -> Result<()> {
        if capacity <= self.capacity {
            return Ok(());
        }
        let larger = Self::new(queue.context(), capacity)?;
        // SAFETY: both buffers hold that many bytes, and OpenCL keeps the old one alive until it
        // has been read; the event is new.
        unsafe {
            let (from, to) = (self.handle.raw, larger.handle.raw);
            let event =
                enqueue_copy_buffer(queue.raw(), from, to, 0, 0, self.bytes(), 0, ptr::null());
            Event::new(event.of("clEnqueueCopyBuffer")?);
        }
        *self = larger;
        Ok(())
    }

    /// Puts `data` at the start, growing if need be.
    pub fn write(&mut self, queue: &Queue, data: &[T]) -> Result<()> {
        self.reserve(queue.context(), data.len())?;
        if data.is_empty() {
            return Ok(());
        }
        // SAFETY: the call blocks, so `data` outlives it; the event is new.
        unsafe {
            let (bytes, source) = (size_of_val(data), data.as_ptr().cast());
            let event = enqueue_write_buffer(
                queue.raw(),
                self.handle.raw,
                CL_BLOCKING,
                0,
                bytes,
                source,
                0,
                ptr::null(),
            );
            Event::new(event.of("clEnqueueWriteBuffer")?);
        }
        Ok(())
    }

    pub fn read(&self, queue: &Queue) -> Result<Vec<T>> {
        let mut data = vec![T::zeroed(); self.capacity];
        // SAFETY: `data` is as large as the buffer and outlives the blocking call; the event is new.
        unsafe {
            let (bytes, target) = (self.bytes(), data.as_mut_ptr().cast());
            let event = enqueue_read_buffer(
                queue.raw(),
                self.handle.raw,
                CL_BLOCKING,
                0,
                bytes,
                target,
                0,
                ptr::null(),
            );
            Event::new(event.of("clEnqueueReadBuffer")?);
        }
        Ok(data)
    }
}

/// OpenGL's `RGBA8` may appear to OpenCL in either channel order; kernels see no difference.
pub(super) fn is_rgba8(format: &cl_image_format) -> bool {
    matches!(format.image_channel_order, CL_RGBA | CL_BGRA)
        && format.image_channel_data_type == CL_UNORM_INT8
}

/// An image of four 8-bit channels that kernels write, with its top row first.
#[derive(Debug)]
pub(crate) struct Image {
    handle: Handle,
    size: Size,
}

impl Image {
    pub fn new(context: &Context, size: Size) -> Result<Self> {
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNORM_INT8,
        };
        let description = cl_image_desc {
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
        };
        // SAFETY: no host memory is involved, and the image is newly created.
        let handle = unsafe {
            let raw = create_image(
                context.raw(),
                CL_MEM_WRITE_ONLY,
                &format,
                &description,
                ptr::null_mut(),
            );
            own(raw.of("clCreateImage")?)
        };
        Ok(Self { handle, size })
    }

    /// # Safety
    /// `texture` is a complete 2D `RGBA8` texture of this size, in the current GL context, which
    /// `context` was made to share with. It outlives the image and is never specified again.
    pub unsafe fn from_gl_texture(
        context: &Context,
        target: u32,
        texture: u32,
        size: Size,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the texture, and the image is newly created.
        let handle = unsafe {
            own(create_from_gl_texture(context.raw(), CL_MEM_WRITE_ONLY, target, 0, texture)
                .of("clCreateFromGLTexture")?)
        };
        let format =
            get_image_info(handle.raw, CL_IMAGE_FORMAT).of("clGetImageInfo")?.to_vec_image_format();
        if !format.first().is_some_and(is_rgba8) {
            return Err(Error::Unsupported("OpenCL sees the RGBA8 texture in another format"));
        }
        Ok(Self { handle, size })
    }

    /// # Safety
    /// The image is from a texture on which GL, current on this thread, has finished all work.
    pub unsafe fn acquire_from_gl(&self, queue: &Queue) -> Result<Event> {
        // SAFETY: the list is one image long, and the event is new.
        unsafe {
            let event =
                enqueue_acquire_gl_objects(queue.raw(), 1, &self.handle.raw, 0, ptr::null());
            Ok(Event::new(event.of("clEnqueueAcquireGLObjects")?))
        }
    }

    /// # Safety
    /// The image is acquired, and GL leaves it alone until `queue` has finished.
    pub unsafe fn release_to_gl(&self, queue: &Queue) -> Result<Event> {
        // SAFETY: the list is one image long, and the event is new.
        unsafe {
            let event =
                enqueue_release_gl_objects(queue.raw(), 1, &self.handle.raw, 0, ptr::null());
            Ok(Event::new(event.of("clEnqueueReleaseGLObjects")?))
        }
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn argument(&self) -> Argument<'_> {
        Argument::memory(&self.handle)
    }

    /// Reads the top left `part` into `pixels`, whose rows are `row_bytes` apart.
    pub fn read(
        &self,
        queue: &Queue,
        part: Size,
        pixels: &mut [u8],
        row_bytes: usize,
    ) -> Result<()> {
        let (width, height) = (part.width as usize, part.height as usize);
        assert!(4 * width <= row_bytes && (height - 1) * row_bytes + 4 * width <= pixels.len());
        // SAFETY: `pixels` has room for the rows, as asserted, and outlives the blocking call; the
        // event is new.
        unsafe {
            let (origin, region, target) = ([0; 3], [width, height, 1], pixels.as_mut_ptr().cast());
            let (queue, image, waits) = (queue.raw(), self.handle.raw, ptr::null());
            let event = enqueue_read_image(
                queue,
                image,
                CL_BLOCKING,
                origin.as_ptr(),
                region.as_ptr(),
                row_bytes,
                0,
                target,
                0,
                waits,
            );
            Event::new(event.of("clEnqueueReadImage")?);
        }
        Ok(())
    }
}
