//! What textures and buffers have in common: a side in each API, and the route between them.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

use super::connection::Connection;
use super::opengl::{Framebuffer, GlBuffer};
use super::staging::Staging;
use super::storage::Storage;
use super::{Result, Route};
use crate::error::{Error, ErrorKind};
use crate::gpu::cl::{Extent, Memory};

/// Who changes an object. The `copy` route carries it only in the directions that this needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    /// Kernels write it, and may read it. OpenGL only reads.
    Kernels,
    /// OpenGL draws or writes it. Kernels only read.
    OpenGl,
    /// Kernels and OpenGL both write it, in turn.
    Both,
}

/// The number by which OpenGL knows an object. A kernel does not take one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GlName(pub(super) u32);

impl GlName {
    /// The bare number, for your own OpenGL calls.
    pub fn get(self) -> u32 {
        self.0
    }
}

/// Public only because a sealed trait names it.
pub struct Object {
    // Dropped in this order: OpenCL lets go before OpenGL, and both before Vulkan.
    /// `Some` on the `copy` route.
    pub(super) staging: Option<Staging>,
    /// OpenCL's side. Its other owners are views, which end with their scope.
    pub(super) memory: Arc<Memory>,
    pub(super) storage: Storage,
    _allocation: Option<Box<dyn Any>>,
    pub(super) connection: Rc<Connection>,
    pub(super) route: Route,
    pub(super) writer: Writer,
    /// OpenCL could not give it back, and nothing has taken the place of its route.
    pub(super) is_invalid: bool,
}

impl Object {
    /// Makes an object whose contents are undefined.
    pub(super) fn new(
        connection: &Rc<Connection>,
        extent: Extent,
        route: Route,
        writer: Writer,
    ) -> Result<Self> {
        let (gl, context) = (&connection.gl, connection.queue.0.context());
        let exporter = connection.exporter.as_ref().filter(|_| route == Route::External);
        let (memory, storage, allocation) =
            if let (Some(exporter), Extent::Pixels(size)) = (exporter, extent) {
                let (memory, texture, allocation) = exporter.texture(context, size)?;
                (memory, Storage::Texture(texture), Some(allocation))
            } else {
                let storage = match extent {
                    Extent::Pixels(size) => Storage::Texture(Framebuffer::new(gl, size)?),
                    Extent::Bytes(bytes) => Storage::Buffer(GlBuffer::for_sharing(gl, bytes)?),
                };
                let memory = match route {
                    Route::Shared => Self::share(connection, &storage, extent)?,
                    _ => Memory::new(context, extent)?,
                };
                (memory, storage, None)
            };
        let mut own = Self {
            staging: None,
            memory: Arc::new(memory),
            storage,
            _allocation: allocation,
            connection: connection.clone(),
            route,
            writer,
            is_invalid: false,
        };
        if route == Route::Copy {
            own.staging = Some(Staging::new(gl, &connection.queue.0, extent.bytes())?);
        }
        Ok(own)
    }

    fn share(connection: &Connection, storage: &Storage, extent: Extent) -> Result<Memory> {
        let context = connection.queue.0.context();
        connection.gl.finish()?;
        // SAFETY: a link takes this route only with a context that was made to share. The storage
        // is validated and never specified again, and the field order drops it last.
        Ok(unsafe {
            match storage {
                Storage::Texture(texture) => Memory::from_gl_texture(
                    context,
                    gl::TEXTURE_2D,
                    texture.texture(),
                    texture.size(),
                ),
                Storage::Buffer(buffer) => {
                    Memory::from_gl_buffer(context, buffer.name(), extent.bytes())
                }
            }
        }?)
    }

    pub(super) fn texture(&self) -> &Framebuffer {
        let Storage::Texture(texture) = &self.storage else { unreachable!("it was made so") };
        texture
    }

    /// Moves to the `copy` route with the contents that OpenGL has. Its GL names stay.
    pub(super) fn leave_route_from_gl(&mut self) -> Result<()> {
        let mut contents = vec![0; self.memory.extent().bytes()];
        self.storage.read(&mut contents)?;
        self.leave_route(&contents)
    }

    /// Like [`Self::leave_route_from_gl`], for an object that OpenCL cannot give back.
    pub(super) fn leave_route_from_cl(&mut self) -> Result<()> {
        let mut contents = vec![0; self.memory.extent().bytes()];
        self.memory.read(&self.connection.queue.0, &mut contents)?;
        self.leave_route(&contents)?;
        self.storage.write(&contents)
    }

    /// Frees OpenCL's side if it can, so that OpenGL may still read it.
    pub(super) fn invalidate(&mut self) {
        // The failure that has led here is the one to report.
        let _ = self.leave_route_from_cl();
        self.is_invalid = true;
    }

    fn leave_route(&mut self, contents: &[u8]) -> Result<()> {
        let queue = &self.connection.queue.0;
        let memory = Memory::new(queue.context(), self.memory.extent())?;
        memory.write(queue, contents)?;
        self.staging = Some(Staging::new(&self.connection.gl, queue, contents.len())?);
        (self.memory, self.route) = (Arc::new(memory), Route::Copy);
        Ok(())
    }

    /// Replaces the contents from OpenGL's side.
    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if self.writer == Writer::Kernels {
            return Err(ErrorKind::InvalidInput.error(
                "only kernels may write this object; make it with `Writer::OpenGl` or `Writer::Both`",
            ));
        }
        Ok(self.storage.write(bytes)?)
    }
}
