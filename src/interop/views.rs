//! Objects as kernels see them.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use super::object::Object;
use super::{Link, Writer};
use crate::error::{Error, ErrorKind};
use crate::gpu::cl::{self, Context, Extent, Memory};

/// OpenCL's side of an object. Public only because a sealed trait names it.
#[derive(Debug)]
pub struct View {
    pub(super) memory: Arc<Memory>,
    pub(super) context: Context,
    pub(super) is_read_only: bool,
}

impl View {
    fn of(object: &Object) -> Self {
        Self {
            memory: object.memory.clone(),
            context: object.connection.queue.0.context().clone(),
            is_read_only: object.writer == Writer::OpenGl,
        }
    }
}

/// An acquired [`SharedTexture`](super::SharedTexture), for a kernel's `image2d_t`.
///
/// Kernels use `read_imagef` and `write_imagef` on it. It can only be borrowed, within its scope.
#[derive(Debug)]
pub struct ClImage {
    pub(super) view: View,
    size: [u32; 2],
}

impl ClImage {
    pub(super) fn new(texture: &Object, size: [u32; 2]) -> Self {
        Self { view: View::of(texture), size }
    }

    /// The image's width and height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// The `cl_mem`, for OpenCL calls of your own. It may differ in the next scope.
    pub fn raw(&self) -> *mut c_void {
        self.view.memory.raw()
    }

    pub(super) fn for_renderer(&self) -> cl::Image {
        cl::Image::over(self.view.memory.clone())
    }
}

/// A buffer for a kernel's `global` or `constant` pointer.
///
/// An acquired [`SharedBuffer`](super::SharedBuffer) is borrowed as one, within its scope. One from
/// [`Link::private_buffer`] is yours, on any thread.
#[derive(Debug)]
pub struct ClBuffer<T> {
    pub(super) view: View,
    element: PhantomData<fn() -> T>,
}

impl Link {
    /// A buffer that only kernels see, and that needs no acquiring. It may not be empty.
    pub fn private_buffer<T: Pod>(&self, contents: &[T]) -> Result<ClBuffer<T>, Error> {
        let (queue, bytes) = (&self.queue().0, nonempty_bytes(contents)?);
        let context = queue.context().clone();
        let memory = Arc::new(Memory::new(&context, Extent::Bytes(bytes.len()))?);
        memory.write(queue, bytes)?;
        Ok(ClBuffer { view: View { memory, context, is_read_only: false }, element: PhantomData })
    }
}

impl<T: Pod> ClBuffer<T> {
    pub(super) fn new(buffer: &Object) -> Self {
        Self { view: View::of(buffer), element: PhantomData }
    }

    /// How many elements it has.
    pub fn count(&self) -> usize {
        self.view.memory.extent().bytes() / size_of::<T>()
    }

    /// The `cl_mem`, for OpenCL calls of your own. A shared one may differ in the next scope.
    pub fn raw(&self) -> *mut c_void {
        self.view.memory.raw()
    }
}

pub(super) fn nonempty_bytes<T: Pod>(contents: &[T]) -> Result<&[u8], Error> {
    match size_of_val(contents) {
        0 => Err(ErrorKind::InvalidInput.error("a buffer cannot be empty")),
        _ => Ok(bytemuck::cast_slice(contents)),
    }
}

pub(super) fn exact_bytes<T: Pod>(contents: &[T], count: usize) -> Result<&[u8], Error> {
    match contents.len() {
        given if given == count => Ok(bytemuck::cast_slice(contents)),
        given => Err(ErrorKind::InvalidInput
            .error(format!("the buffer holds {count} elements, not {given}"))),
    }
}
