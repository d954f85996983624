//! The calls of `cl_khr_gl_sharing` and `cl_khr_external_memory`.

use std::ffi::c_void;
use std::ptr;

use cl3::gl::{
    CL_DEVICES_FOR_GL_CONTEXT_KHR, create_from_gl_buffer, create_from_gl_texture,
    enqueue_acquire_gl_objects, enqueue_release_gl_objects,
};
use cl3::memory::{
    CL_BGRA, CL_IMAGE_FORMAT, CL_MEM_READ_WRITE, CL_RGBA, CL_UNORM_INT8, get_image_info,
};
use cl3::types::{cl_command_queue, cl_device_id, cl_event, cl_image_format, cl_mem};

use super::{Context, Device, Error, Event, Extent, Memory, Queue, Result, call};
use crate::math::Size;

pub(super) fn is_rgba8(format: &cl_image_format) -> bool {
    matches!(format.image_channel_order, CL_RGBA | CL_BGRA)
        && format.image_channel_data_type == CL_UNORM_INT8
}

fn status(code: i32) -> Result<(), i32> {
    if code == 0 { Ok(()) } else { Err(code) }
}

impl Device {
    /// Whether its driver names it for the GL context in `properties`; `None` if it does not say.
    ///
    /// # Safety
    /// The pairs in `properties` describe a GL context that is alive.
    pub unsafe fn serves_gl_context(&self, properties: &[isize]) -> Option<bool> {
        type Query =
            unsafe extern "system" fn(*const isize, u32, usize, *mut c_void, *mut usize) -> i32;
        // A driver that does not list the extension may have a stub that crashes.
        let query = self.function(c"clGetGLContextInfoKHR").filter(|_| self.lists_gl_sharing)?;
        let properties = [properties, &[0]].concat();
        let (mut devices, mut bytes): ([cl_device_id; 64], _) = ([ptr::null_mut(); 64], 0);
        // SAFETY: that is the function's type, and it writes no more than the room it is told of.
        call("clGetGLContextInfoKHR", || unsafe {
            status(std::mem::transmute::<*mut c_void, Query>(query)(
                properties.as_ptr(),
                CL_DEVICES_FOR_GL_CONTEXT_KHR,
                size_of_val(&devices),
                devices.as_mut_ptr().cast(),
                &mut bytes,
            ))
        })
        .ok()?;
        // "No device" comes back as success, with a size of 0.
        Some(devices.iter().take(bytes / size_of::<cl_device_id>()).any(|&id| id == self.id()))
    }
}

impl Memory {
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
        let mut image = unsafe {
            let raw = call("clCreateFromGLTexture", || {
                create_from_gl_texture(context.raw(), CL_MEM_READ_WRITE, target, 0, texture)
            })?;
            Self::own(raw, Extent::Pixels(size))
        };
        let formats = call("clGetImageInfo", || get_image_info(image.raw(), CL_IMAGE_FORMAT))?;
        let format = formats.to_vec_image_format().pop().filter(is_rgba8);
        let format =
            format.ok_or(Error::Unsupported("OpenCL sees the RGBA8 texture in another format"))?;
        image.is_bgra = format.image_channel_order == CL_BGRA;
        Ok(image)
    }

    /// # Safety
    /// As for [`Self::from_gl_texture`], with a buffer of this many bytes.
    pub unsafe fn from_gl_buffer(context: &Context, buffer: u32, bytes: usize) -> Result<Self> {
        // SAFETY: the caller vouches for GL's buffer, and OpenCL's is newly created.
        unsafe {
            let raw = call("clCreateFromGLBuffer", || {
                create_from_gl_buffer(context.raw(), CL_MEM_READ_WRITE, buffer)
            })?;
            Ok(Self::own(raw, Extent::Bytes(bytes)))
        }
    }

    /// # Safety
    /// `file` is the exported memory of an optimally tiled `RGBA8` Vulkan image of this size, on
    /// the context's device.
    #[cfg(target_os = "linux")]
    pub unsafe fn import_image(
        context: &Context,
        file: std::os::fd::OwnedFd,
        size: Size,
    ) -> Result<Self> {
        use std::os::fd::{AsRawFd, IntoRawFd};

        use super::memory::{RGBA8, description};

        const CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR: u64 = 0x2060;
        let properties = [CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, file.as_raw_fd() as u64, 0];
        // SAFETY: the caller vouches for the memory, and the image is newly created.
        unsafe {
            let raw = call("clCreateImageWithProperties", || {
                cl3::memory::create_image_with_properties(
                    context.raw(),
                    properties.as_ptr(),
                    CL_MEM_READ_WRITE,
                    &RGBA8,
                    &description(size),
                    ptr::null_mut(),
                )
            })?;
            // A successful import takes the descriptor over.
            let _ = file.into_raw_fd();
            Ok(Self::own(raw, Extent::Pixels(size)))
        }
    }
}

type EnqueueObjects = unsafe extern "system" fn(
    cl_command_queue,
    u32,
    *const cl_mem,
    u32,
    *const cl_event,
    *mut cl_event,
) -> i32;

/// The pair of calls by which OpenCL takes memory from its other user, and gives it back.
#[derive(Clone, Copy)]
pub(crate) enum AcquireKind {
    Gl,
    External { acquire: EnqueueObjects, release: EnqueueObjects },
}

impl AcquireKind {
    /// `None` if the device's driver lacks the calls.
    pub fn external(device: &Device) -> Option<Self> {
        let find = |name| {
            // SAFETY: that is the type of both functions.
            let cast = |raw| unsafe { std::mem::transmute::<*mut c_void, EnqueueObjects>(raw) };
            device.function(name).map(cast)
        };
        Some(Self::External {
            acquire: find(c"clEnqueueAcquireExternalMemObjectsKHR")?,
            release: find(c"clEnqueueReleaseExternalMemObjectsKHR")?,
        })
    }

    /// # Safety
    /// The objects are of this kind, and GL, current on this thread, has finished with them.
    pub unsafe fn acquire(self, queue: &Queue, objects: &[&Memory]) -> Result<Event> {
        let list: Vec<_> = objects.iter().map(|memory| memory.raw()).collect();
        // SAFETY: the list is as long as the call is told.
        unsafe {
            match self {
                Self::Gl => queue.enqueue("clEnqueueAcquireGLObjects", |queue| {
                    let count = list.len() as u32;
                    enqueue_acquire_gl_objects(queue, count, list.as_ptr(), 0, ptr::null())
                }),
                Self::External { acquire, .. } => {
                    enqueue(queue, "clEnqueueAcquireExternalMemObjectsKHR", acquire, &list)
                }
            }
        }
    }

    /// # Safety
    /// The objects are acquired, and GL leaves them alone until the event has completed.
    pub unsafe fn release(self, queue: &Queue, objects: &[&Memory]) -> Result<Event> {
        let list: Vec<_> = objects.iter().map(|memory| memory.raw()).collect();
        // SAFETY: the list is as long as the call is told.
        unsafe {
            match self {
                Self::Gl => queue.enqueue("clEnqueueReleaseGLObjects", |queue| {
                    let count = list.len() as u32;
                    enqueue_release_gl_objects(queue, count, list.as_ptr(), 0, ptr::null())
                }),
                Self::External { release, .. } => {
                    enqueue(queue, "clEnqueueReleaseExternalMemObjectsKHR", release, &list)
                }
            }
        }
    }
}

/// # Safety
/// `function` is from the queue's platform, and may be given these objects.
unsafe fn enqueue(
    queue: &Queue,
    name: &'static str,
    function: EnqueueObjects,
    list: &[cl_mem],
) -> Result<Event> {
    // SAFETY: the list is as long as the call is told, and the event is new.
    unsafe {
        queue.enqueue(name, |queue| {
            let (count, mut event) = (list.len() as u32, ptr::null_mut());
            status(function(queue, count, list.as_ptr(), 0, ptr::null(), &mut event))?;
            Ok(event)
        })
    }
}
