//! Shared textures.

use std::fmt;

use super::object::Object;
use super::opengl::Framebuffer;
use super::scope::{Shareable, Token};
use super::{ClImage, GlName, Link, Origin, Route, Writer};
use crate::error::{Error, ErrorKind};
use crate::math::Size;

/// An `RGBA8` texture of one level, with a framebuffer, that kernels see as a [`ClImage`].
///
/// Its size and its GL names never change, even if its route does. To resize it, make another.
pub struct SharedTexture(Object);

impl Link {
    /// A texture of this width and height, each from 1 to 16,384, in transparent black.
    pub fn texture(
        &self,
        [width, height]: [u32; 2],
        writer: Writer,
    ) -> Result<SharedTexture, Error> {
        let size =
            Size::checked(width, height).map_err(|why| ErrorKind::InvalidInput.error(why))?;
        Ok(SharedTexture(self.texture_object(size, writer)?))
    }
}

impl SharedTexture {
    /// The texture's width and height.
    pub fn size(&self) -> [u32; 2] {
        self.gl_side().size().into()
    }

    /// The route that it takes now.
    pub fn route(&self) -> Route {
        self.0.route
    }

    /// The texture, to sample.
    pub fn gl_name(&self) -> GlName {
        GlName(self.gl_side().texture())
    }

    /// The framebuffer that it is attached to, to draw into. That needs a [`Writer`] with OpenGL.
    pub fn framebuffer(&self) -> GlName {
        GlName(self.gl_side().name())
    }

    /// Stretches it over this many pixels of the framebuffer that is bound for drawing, which is
    /// the window's unless you have bound another. GL refuses one that is multisampled.
    pub fn blit(&self, [width, height]: [u32; 2], origin: Origin) -> Result<(), Error> {
        let size =
            Size::checked(width, height).map_err(|why| ErrorKind::InvalidInput.error(why))?;
        Ok(self.gl_side().blit(None, size, origin)?)
    }

    /// The pixels as OpenGL has them: red, green, blue and alpha, row by row from `y` = 0.
    pub fn read(&self) -> Result<Vec<[u8; 4]>, Error> {
        let mut pixels = vec![[0; 4]; self.gl_side().size().pixels()];
        self.0.storage.read(pixels.as_flattened_mut())?;
        Ok(pixels)
    }

    /// Replaces every pixel, in the order of [`Self::read`]. It needs a [`Writer`] with OpenGL.
    pub fn write(&mut self, pixels: &[[u8; 4]]) -> Result<(), Error> {
        let (size, given) = (self.gl_side().size(), pixels.len());
        if given != size.pixels() {
            return Err(ErrorKind::InvalidInput
                .error(format!("{given} pixels do not make a {size} texture")));
        }
        self.0.write(pixels.as_flattened())
    }

    pub(super) fn gl_side(&self) -> &Framebuffer {
        self.0.texture()
    }
}

impl Shareable for SharedTexture {
    type Acquired = ClImage;

    fn objects(&mut self, _: Token) -> Vec<&mut Object> {
        vec![&mut self.0]
    }

    fn view(&self, _: Token) -> ClImage {
        ClImage::new(&self.0, self.size())
    }
}

impl fmt::Debug for SharedTexture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a {} texture by `{}`", self.gl_side().size(), self.route())
    }
}
