//! An RGBA8 texture, attached to a framebuffer object.

use super::{Gl, GlBuffer};
use crate::interop::{Result, SharingError};
use crate::math::Size;

/// Which corner of the screen a texture's first pixel belongs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// As in picture files: `y` runs down.
    TopLeft,
    /// As in what OpenGL draws: `y` runs up.
    BottomLeft,
}

/// Its storage is immutable: specifying a shared texture again would silently detach OpenCL.
pub(crate) struct Framebuffer {
    gl: Gl,
    texture: u32,
    framebuffer: u32,
    size: Size,
}

impl Framebuffer {
    pub fn new(gl: &Gl, size: Size) -> Result<Self> {
        Self::with_storage(gl, size, "glTexStorage2D", |width, height| {
            // SAFETY: the context is current, and no pointer is passed.
            unsafe { gl::TexStorage2D(gl::TEXTURE_2D, 1, gl::RGBA8, width, height) }
        })
    }

    /// `specify` makes the call of that name, which gives the bound texture one immutable level.
    pub(in crate::interop) fn with_storage(
        gl: &Gl,
        size: Size,
        name: &'static str,
        specify: impl FnOnce(i32, i32),
    ) -> Result<Self> {
        Self::check_size(gl, size)?;
        let mut own = Self { gl: gl.clone(), texture: 0, framebuffer: 0, size };
        let (texture, target) = (gl::TEXTURE_2D, gl::FRAMEBUFFER);
        // SAFETY: the context is current. Each `Gen` call writes one name, and the query one integer.
        let (format, status) = gl.run(name, || unsafe {
            gl::GenTextures(1, &mut own.texture);
            gl::BindTexture(texture, own.texture);
            specify(size.width as i32, size.height as i32);
            // The default filter wants mipmaps, and an incomplete texture cannot be shared.
            gl::TexParameteri(texture, gl::TEXTURE_MIN_FILTER, gl::NEAREST as i32);
            gl::GenFramebuffers(1, &mut own.framebuffer);
            gl::BindFramebuffer(target, own.framebuffer);
            gl::FramebufferTexture2D(target, gl::COLOR_ATTACHMENT0, texture, own.texture, 0);
            let mut format = 0;
            gl::GetTexLevelParameteriv(texture, 0, gl::TEXTURE_INTERNAL_FORMAT, &mut format);
            (format as u32, gl::CheckFramebufferStatus(target))
        })?;
        // A driver may substitute another format without an error.
        match (format, status) {
            (gl::RGBA8, gl::FRAMEBUFFER_COMPLETE) => Ok(own),
            (gl::RGBA8, _) => Err(SharingError::Unsuitable(
                "OpenGL cannot attach an RGBA8 texture to a framebuffer",
            )),
            _ => Err(SharingError::Unsuitable("OpenGL made the RGBA8 texture in another format")),
        }
    }

    pub(in crate::interop) fn check_size(gl: &Gl, size: Size) -> Result<()> {
        match gl.integer(gl::MAX_TEXTURE_SIZE) as u32 {
            limit if size.width.max(size.height) > limit => {
                Err(SharingError::TooLarge { size, limit })
            }
            _ => Ok(()),
        }
    }

    pub(in crate::interop) fn size(&self) -> Size {
        self.size
    }

    pub(in crate::interop) fn texture(&self) -> u32 {
        self.texture
    }

    pub(in crate::interop) fn name(&self) -> u32 {
        self.framebuffer
    }

    pub(in crate::interop) fn write(&self, pixels: &[u8]) -> Result<()> {
        assert_eq!(pixels.len(), 4 * self.size.pixels());
        // SAFETY: `pixels` holds the whole texture, as asserted.
        unsafe { self.unpack(0, pixels.as_ptr()) }
    }

    /// GL does this in its own time.
    pub(in crate::interop) fn copy_from(&self, pixels: &GlBuffer) -> Result<()> {
        // SAFETY: GL checks an offset against its buffer.
        unsafe { self.unpack(pixels.name(), std::ptr::null()) }
    }

    /// # Safety
    /// `pixels` is an offset into `buffer`; if that is 0, the address of a whole texture.
    unsafe fn unpack(&self, buffer: u32, pixels: *const u8) -> Result<()> {
        let (width, height) = (self.size.width as i32, self.size.height as i32);
        let (format, kind) = (gl::RGBA, gl::UNSIGNED_BYTE);
        // SAFETY: the context is current with packed rows, and the caller vouches for `pixels`.
        self.gl.run("glTexSubImage2D", || unsafe {
            gl::BindBuffer(gl::PIXEL_UNPACK_BUFFER, buffer);
            gl::BindTexture(gl::TEXTURE_2D, self.texture);
            gl::TexSubImage2D(gl::TEXTURE_2D, 0, 0, 0, width, height, format, kind, pixels.cast());
        })
    }

    /// Reads a rectangle, with its lowest texture row first.
    pub(in crate::interop) fn read(
        &self,
        corner: [u32; 2],
        part: Size,
        pixels: &mut [u8],
    ) -> Result<()> {
        assert_eq!(pixels.len(), 4 * part.pixels());
        let [x, y, width, height] =
            [corner[0], corner[1], part.width, part.height].map(|n| n as i32);
        let target = pixels.as_mut_ptr().cast();
        // SAFETY: the context is current with packed rows, and `pixels` has room, as asserted.
        self.gl.run("glReadPixels", || unsafe {
            gl::BindFramebuffer(gl::READ_FRAMEBUFFER, self.framebuffer);
            gl::ReadPixels(x, y, width, height, gl::RGBA, gl::UNSIGNED_BYTE, target);
        })
    }

    /// Stretches the texture over `size` pixels of `target`, or of what is bound for drawing.
    pub(in crate::interop) fn blit(
        &self,
        target: Option<&Self>,
        size: Size,
        origin: Origin,
    ) -> Result<()> {
        self.blit_part(self.size, target, ([0, 0], size), origin)
    }

    /// Like [`Self::blit`], for the `part` that starts at the first pixel. It goes to a rectangle,
    /// which is given by its lower left corner and its size.
    pub(in crate::interop) fn blit_part(
        &self,
        part: Size,
        target: Option<&Self>,
        ([left, bottom], size): ([u32; 2], Size),
        origin: Origin,
    ) -> Result<()> {
        let [width, height, left, bottom, right, top] =
            [part.width, part.height, left, bottom, left + size.width, bottom + size.height]
                .map(|n| n as i32);
        let (first, last) = if origin == Origin::TopLeft { (top, bottom) } else { (bottom, top) };
        let filter = if size == part { gl::NEAREST } else { gl::LINEAR };
        let color = gl::COLOR_BUFFER_BIT;
        // SAFETY: the context is current, and no pointer is passed.
        self.gl.run("glBlitFramebuffer", || unsafe {
            gl::BindFramebuffer(gl::READ_FRAMEBUFFER, self.framebuffer);
            if let Some(target) = target {
                gl::BindFramebuffer(gl::DRAW_FRAMEBUFFER, target.framebuffer);
            }
            gl::BlitFramebuffer(0, 0, width, height, left, first, right, last, color, filter);
        })
    }
}

impl Drop for Framebuffer {
    fn drop(&mut self) {
        // SAFETY: `self.gl` keeps the context current, and GL ignores a name that is still 0.
        self.gl.delete("glDeleteTextures", || unsafe {
            gl::DeleteFramebuffers(1, &self.framebuffer);
            gl::DeleteTextures(1, &self.texture);
        });
    }
}
