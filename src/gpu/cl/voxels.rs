//! Three-dimensional images, for kernels to read with filtering.

use std::borrow::Cow;
use std::ptr;

use cl3::command_queue::enqueue_write_image;
use cl3::device::{self, get_device_info};
use cl3::memory::{
    CL_MEM_OBJECT_IMAGE3D, CL_MEM_READ_ONLY, CL_R, CL_RGBA, CL_UNORM_INT16, create_image,
    get_supported_image_formats, release_mem_object,
};
use cl3::types::{CL_BLOCKING, cl_channel_order, cl_image_desc, cl_image_format};

use super::memory::description;
use super::{Argument, Context, Error, Handle, Queue, Result, call};
use crate::math::Size;

/// The channel orders to try, each with its channels. OpenCL 1.2 promises only the last, which takes four times the memory.
const ORDERS: [(cl_channel_order, usize); 2] = [(CL_R, 1), (CL_RGBA, 4)];

#[derive(Debug)]
pub(crate) struct Voxels {
    handle: Handle,
    bytes: usize,
    channels: usize,
}

impl Voxels {
    pub fn new(context: &Context, size: [usize; 3]) -> Result<Self> {
        let device = context.device();
        let limits = [
            device::CL_DEVICE_IMAGE3D_MAX_WIDTH,
            device::CL_DEVICE_IMAGE3D_MAX_HEIGHT,
            device::CL_DEVICE_IMAGE3D_MAX_DEPTH,
        ];
        for (side, limit) in size.into_iter().zip(limits) {
            let limit = call("clGetDeviceInfo", || get_device_info(device.id(), limit))?.to_size();
            if side > limit {
                return Err(Error::TooLarge(format!(
                    "the scene's volumes come to {side} voxels a side, and {} takes {limit}",
                    device.name
                )));
            }
        }
        // OpenCL has no such image of one slice.
        let [width, height, depth] = [size[0], size[1], size[2].max(2)];
        let (format, channels) = format_in(context)?;
        let bytes = size_of::<u16>() * channels * width * height * depth;
        device.check_room("the scene's volumes", bytes)?;
        device.check_host_memory("clCreateImage", bytes)?;

        let flat = description(Size { width: width as u32, height: height as u32 });
        let solid = cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE3D, image_depth: depth, ..flat };
        // SAFETY: no host memory is involved, and the object is newly created.
        let handle = unsafe {
            let raw = call("clCreateImage", || {
                create_image(context.raw(), CL_MEM_READ_ONLY, &format, &solid, ptr::null_mut())
            })?;
            Handle::new(raw, release_mem_object, "clReleaseMemObject")
        };
        Ok(Self { handle, bytes, channels })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn argument(&self) -> Argument<'_> {
        Argument::memory(&self.handle)
    }

    /// Fills a box of this size, from the least corner of `slice`.
    pub fn write(
        &self,
        queue: &Queue,
        slice: usize,
        size: [usize; 3],
        codes: &[u16],
    ) -> Result<()> {
        assert_eq!(codes.len(), size.iter().product::<usize>());
        let widened =
            || codes.iter().flat_map(|&code| std::iter::repeat_n(code, self.channels)).collect();
        let codes = if self.channels == 1 { Cow::Borrowed(codes) } else { Cow::Owned(widened()) };
        let (raw, origin, from) =
            (self.handle.raw, [0, 0, slice], codes.as_ptr().cast_mut().cast());
        // SAFETY: `codes` holds all that is read, as asserted, and outlives the blocking call. The
        // driver refuses a box that is not within the image.
        let event = unsafe {
            queue.enqueue("clEnqueueWriteImage", |queue| {
                let (origin, size, waits) = (origin.as_ptr(), size.as_ptr(), ptr::null());
                enqueue_write_image(queue, raw, CL_BLOCKING, origin, size, 0, 0, from, 0, waits)
            })
        };
        event.map(drop)
    }
}

/// The smallest format with 16 bits a channel that the device has, and its channels.
fn format_in(context: &Context) -> Result<(cl_image_format, usize)> {
    let formats = call("clGetSupportedImageFormats", || {
        get_supported_image_formats(context.raw(), CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE3D)
    })?;
    let listed = |(order, channels)| {
        let is_it = |format: &&cl_image_format| {
            (format.image_channel_order, format.image_channel_data_type) == (order, CL_UNORM_INT16)
        };
        Some((*formats.iter().find(is_it)?, channels))
    };
    ORDERS.into_iter().find_map(listed).ok_or(Error::Unsupported(
        "the device has no 16-bit 3D images, so it can show a volume only as a solid; give it a `level`",
    ))
}
