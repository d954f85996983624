//! The OpenGL side of a shared object.

use super::Result;
use super::opengl::{Framebuffer, GlBuffer};

pub(super) enum Storage {
    Texture(Framebuffer),
    Buffer(GlBuffer),
}

impl Storage {
    /// Reads all of a texture, or the start of a buffer.
    pub fn read(&self, bytes: &mut [u8]) -> Result<()> {
        match self {
            Self::Texture(texture) => texture.read([0, 0], texture.size(), bytes),
            Self::Buffer(buffer) => buffer.read(bytes),
        }
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Texture(texture) => texture.write(bytes),
            Self::Buffer(buffer) => buffer.write(bytes),
        }
    }

    pub fn copy_from(&self, source: &GlBuffer) -> Result<()> {
        match self {
            Self::Texture(texture) => texture.copy_from(source),
            Self::Buffer(buffer) => buffer.copy_from(source),
        }
    }
}
