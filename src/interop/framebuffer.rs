//! An RGBA8 texture, attached to a framebuffer object.

use super::{Error, Gl, Result};
use crate::size::Size;

/// Its storage is immutable: specifying a shared texture again would silently detach OpenCL.
pub(crate) struct Framebuffer {
    gl: Gl,
    texture: u32,
    framebuffer: u32,
    size: Size,
}

impl Framebuffer {
    pub fn new(gl: &Gl, size: Size) -> Result<Self> {
        let mut limit = 0;
        // SAFETY: `gl` is current, and the query writes one integer.
        unsafe { gl::GetIntegerv(gl::MAX_TEXTURE_SIZE, &mut limit) };
        gl.check("glGetIntegerv")?;
        if size.width.max(size.height) > limit as u32 {
            return Err(Error::TooLarge { size, limit: limit as u32 });
        }

        let mut own = Self { gl: gl.clone(), texture: 0, framebuffer: 0, size };
        // SAFETY: `gl` is current, and each `Gen` call writes one name.
        unsafe {
            gl::GenTextures(1, &mut own.texture);
            gl::BindTexture(gl::TEXTURE_2D, own.texture);
            gl::TexStorage2D(gl::TEXTURE_2D, 1, gl::RGBA8, size.width as i32, size.height as i32);
            // The default filter wants mipmaps, and an incomplete texture cannot be shared.
            gl::TexParameteri(gl::TEXTURE_2D, gl::TEXTURE_MIN_FILTER, gl::NEAREST as i32);
            gl.check("glTexStorage2D")?;

            gl::GenFramebuffers(1, &mut own.framebuffer);
            gl::BindFramebuffer(gl::FRAMEBUFFER, own.framebuffer);
            gl::FramebufferTexture2D(
                gl::FRAMEBUFFER,
                gl::COLOR_ATTACHMENT0,
                gl::TEXTURE_2D,
                own.texture,
                0,
            );
            gl.check("glFramebufferTexture2D")?;
        }
        own.validate()?;
        Ok(own)
    }

    /// A driver may substitute another format without an error.
    fn validate(&self) -> Result<()> {
        let mut format = 0;
        // SAFETY: the context is current, with this texture and framebuffer bound by `new`; the
        // query writes one integer.
        let status = unsafe {
            gl::GetTexLevelParameteriv(gl::TEXTURE_2D, 0, gl::TEXTURE_INTERNAL_FORMAT, &mut format);
            gl::CheckFramebufferStatus(gl::FRAMEBUFFER)
        };
        self.gl.check("glCheckFramebufferStatus")?;
        match (format as u32, status) {
            (gl::RGBA8, gl::FRAMEBUFFER_COMPLETE) => Ok(()),
            (gl::RGBA8, _) => {
                Err(Error::Unsuitable("OpenGL cannot attach an RGBA8 texture to a framebuffer"))
            }
            _ => Err(Error::Unsuitable("OpenGL made the RGBA8 texture in another format")),
        }
    }

    pub(super) fn size(&self) -> Size {
        self.size
    }

    pub(super) fn texture(&self) -> u32 {
        self.texture
    }

    pub(super) fn upload(&self, pixels: &[u8]) -> Result<()> {
        assert_eq!(pixels.len(), 4 * self.size.pixels());
        let (width, height) = (self.size.width as i32, self.size.height as i32);
        // SAFETY: the context is current, and `pixels` holds the whole texture, as asserted.
        unsafe {
            gl::BindTexture(gl::TEXTURE_2D, self.texture);
            gl::TexSubImage2D(
                gl::TEXTURE_2D,
                0,
                0,
                0,
                width,
                height,
                gl::RGBA,
                gl::UNSIGNED_BYTE,
                pixels.as_ptr().cast(),
            );
        }
        self.gl.check("glTexSubImage2D")
    }

    /// The pixels, with texture row 0 first.
    pub(super) fn read(&self) -> Result<Vec<u8>> {
        let mut pixels = vec![0u8; 4 * self.size.pixels()];
        let (width, height) = (self.size.width as i32, self.size.height as i32);
        // SAFETY: the context is current, and `pixels` has room for the whole texture.
        unsafe {
            gl::BindFramebuffer(gl::READ_FRAMEBUFFER, self.framebuffer);
            gl::ReadPixels(
                0,
                0,
                width,
                height,
                gl::RGBA,
                gl::UNSIGNED_BYTE,
                pixels.as_mut_ptr().cast(),
            );
        }
        self.gl.check("glReadPixels").map(|()| pixels)
    }

    /// Copies to `target`, or to the back buffer, upside down: a picture's first row is its top,
    /// and a GL framebuffer's is its bottom.
    pub(super) fn blit(&self, target: Option<&Self>) -> Result<()> {
        let (width, height) = (self.size.width as i32, self.size.height as i32);
        // SAFETY: the context is current, and both framebuffers are alive.
        unsafe {
            gl::BindFramebuffer(gl::READ_FRAMEBUFFER, self.framebuffer);
            gl::BindFramebuffer(
                gl::DRAW_FRAMEBUFFER,
                target.map_or(0, |target| target.framebuffer),
            );
            gl::BlitFramebuffer(
                0,
                0,
                width,
                height,
                0,
                height,
                width,
                0,
                gl::COLOR_BUFFER_BIT,
                gl::NEAREST,
            );
        }
        self.gl.check("glBlitFramebuffer")
    }
}

impl Drop for Framebuffer {
    fn drop(&mut self) {
        // SAFETY: `self.gl` keeps the context current, and GL ignores a name that is still 0.
        unsafe {
            gl::DeleteFramebuffers(1, &self.framebuffer);
            gl::DeleteTextures(1, &self.texture);
        }
        if let Err(error) = self.gl.check("glDeleteTextures") {
            eprintln!("warning: {error}");
        }
    }
}
