//! Shared buffers.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::object::Object;
use super::scope::{Shareable, Token};
use super::storage::Storage;
use super::views::{exact_bytes, nonempty_bytes};
use super::{ClBuffer, GlName, Link, Route, Writer};
use crate::error::Error;

/// An OpenGL buffer object of `T`s, such as vertices, that kernels see as a [`ClBuffer`].
///
/// Its length and its GL name never change, even if its route does.
pub struct SharedBuffer<T> {
    object: Object,
    element: PhantomData<T>,
}

impl Link {
    /// A buffer that starts with these contents, which may not be empty.
    ///
    /// A kernel's `float3` is as large as a `float4`, so give it `[f32; 4]`.
    pub fn buffer<T: Pod>(&self, contents: &[T], writer: Writer) -> Result<SharedBuffer<T>, Error> {
        let object = self.buffer_object(nonempty_bytes(contents)?, writer)?;
        Ok(SharedBuffer { object, element: PhantomData })
    }
}

impl<T: Pod> SharedBuffer<T> {
    /// How many elements it has.
    pub fn count(&self) -> usize {
        self.object.memory.extent().bytes() / size_of::<T>()
    }

    /// The route that it takes now: never [`Route::External`].
    pub fn route(&self) -> Route {
        self.object.route
    }

    /// The buffer object, to bind to any target.
    pub fn gl_name(&self) -> GlName {
        let Storage::Buffer(buffer) = &self.object.storage else { unreachable!("it was made so") };
        GlName(buffer.name())
    }

    /// The contents as OpenGL has them.
    pub fn read(&self) -> Result<Vec<T>, Error> {
        let mut contents = vec![T::zeroed(); self.count()];
        self.object.storage.read(bytemuck::cast_slice_mut(&mut contents))?;
        Ok(contents)
    }

    /// Replaces every element. It needs a [`Writer`] with OpenGL.
    pub fn write(&mut self, contents: &[T]) -> Result<(), Error> {
        self.object.write(exact_bytes(contents, self.count())?)
    }
}

impl<T: Pod> Shareable for SharedBuffer<T> {
    type Acquired = ClBuffer<T>;

    fn objects(&mut self, _: Token) -> Vec<&mut Object> {
        vec![&mut self.object]
    }

    fn view(&self, _: Token) -> ClBuffer<T> {
        ClBuffer::new(&self.object)
    }
}

impl<T: Pod> fmt::Debug for SharedBuffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a buffer of {} by `{}`", self.count(), self.route())
    }
}
