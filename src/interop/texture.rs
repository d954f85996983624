//! A texture that kernels can write, by either route.

use super::{Error, Framebuffer, Gl, Result, Route};
use crate::cl::{self, Image, Queue};
use crate::size::Size;

pub(super) struct Texture {
    /// Declared first, so that it is released before the texture that it may stand for.
    image: Image,
    pub framebuffer: Framebuffer,
    /// Where the copy route holds a frame on its way; `None` when the image is the texture.
    staging: Option<Vec<u8>>,
    gl: Gl,
}

impl Texture {
    /// # Safety
    /// For the shared route, `queue`'s context was made to share with `gl`.
    pub unsafe fn new(gl: &Gl, queue: &Queue, route: Route, size: Size) -> Result<Self> {
        let context = queue.context();
        if !context.writes_rgba8()? {
            return Err(Error::Unsuitable("the OpenCL device cannot write RGBA8 images"));
        }
        let framebuffer = Framebuffer::new(gl, size)?;
        let (image, staging) = match route {
            Route::Copy => (Image::new(context, size)?, Some(vec![0; 4 * size.pixels()])),
            Route::Shared => {
                gl.finish()?;
                // SAFETY: `Framebuffer` has validated the texture and never specifies it again, the
                // field order drops the image first, and the caller vouches for the context.
                (
                    unsafe {
                        Image::from_gl_texture(context, gl::TEXTURE_2D, framebuffer.texture(), size)
                    }?,
                    None,
                )
            }
        };
        Ok(Self { image, framebuffer, staging, gl: gl.clone() })
    }

    /// Lends the image to `paint`. When this returns, GL has the texture back, with the picture.
    pub fn write<T>(
        &mut self,
        queue: &Queue,
        paint: impl FnOnce(&Image) -> cl::Result<T>,
    ) -> Result<T> {
        if let Some(staging) = &mut self.staging {
            let painted = paint(&self.image)?;
            let size = self.image.size();
            self.image.read(queue, size, staging, 4 * size.width as usize)?;
            self.framebuffer.upload(staging)?;
            return Ok(painted);
        }

        self.gl.finish()?;
        // SAFETY: the image is from a texture, and GL has just finished.
        unsafe { self.image.acquire_from_gl(queue) }?;
        let painted = paint(&self.image);
        // SAFETY: the image was acquired above, and the queue finishes before GL's next call.
        let released = unsafe { self.image.release_to_gl(queue) };
        let finished = queue.finish();
        let painted = painted?;
        released.and(finished)?;
        Ok(painted)
    }
}
