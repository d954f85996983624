//! A benchmark's use of a link: one texture that follows the picture's size.

use super::{Framebuffer, Link, Origin, Route, SharedTexture, Writer};
use crate::error::Result;
use crate::gpu::cl::{self, Image, Queue};
use crate::math::Size;

/// Whatever else is made in [`Self::queue`]'s context must be dropped before the presenter is.
pub(crate) struct Presenter {
    texture: SharedTexture,
    /// Whether nothing has been drawn in the texture.
    is_blank: bool,
    link: Link,
}

impl Presenter {
    pub fn new(link: Link) -> Result<Self> {
        Ok(Self { texture: link.texture([1, 1], Writer::Kernels)?, is_blank: true, link })
    }

    pub fn queue(&self) -> &Queue {
        &self.link.queue().0
    }

    pub fn route(&self) -> Route {
        self.link.route()
    }

    /// Lends `paint` an image of this size, which keeps its pixels while the size stays. A copied
    /// picture reaches OpenGL with the next one, or at [`Self::catch_up`].
    pub fn draw(
        &mut self,
        size: Size,
        draw: impl FnOnce(&Queue, &Image) -> cl::Result<()>,
    ) -> Result<()> {
        if self.texture.size() != <[u32; 2]>::from(size) {
            self.texture = self.link.texture(size.into(), Writer::Kernels)?;
            self.is_blank = true;
        }
        self.link.acquire_overlapped(&mut self.texture, |queue, image| {
            Ok(draw(&queue.0, &image.for_renderer())?)
        })?;
        // There is no earlier picture to show meanwhile.
        if std::mem::take(&mut self.is_blank) { self.catch_up() } else { Ok(()) }
    }

    pub fn catch_up(&mut self) -> Result<()> {
        self.link.catch_up(&mut self.texture)
    }

    pub fn blit(&self, target: &Framebuffer) -> Result<()> {
        let texture = self.texture.gl_side();
        Ok(texture.blit(Some(target), texture.size(), Origin::TopLeft)?)
    }
}
