//! A window's use of a link. Kernels paint one texture while the window shows a copy of the last
//! frame, so its thread never waits for the device.

use std::sync::Arc;
use std::time::{Duration, Instant};

use image::RgbaImage;

use super::handover::Delivery;
use super::scope::Scope;
use super::{Framebuffer, Link, Origin, Route, SharedTexture, Writer};
use crate::error::Result;
use crate::gpu::cl::{self, Image, Queue};
use crate::math::Size;

/// Whatever else is made in the link's context must be dropped before the swapchain is.
pub(crate) struct Swapchain {
    /// At most one of these two has the texture. A failure can lose it.
    acquired: Option<Scope<SharedTexture>>,
    texture: Option<SharedTexture>,
    /// The part of it that has been painted, and is not yet copied.
    drawn: Option<Size>,
    shown: Option<Framebuffer>,
    hand_over: Duration,
    pub link: Link,
}

impl Swapchain {
    pub fn new(link: Link) -> Self {
        Self {
            acquired: None,
            texture: None,
            drawn: None,
            shown: None,
            hand_over: Duration::ZERO,
            link,
        }
    }

    pub fn queue(&self) -> &Arc<Queue> {
        &self.link.queue().0
    }

    /// Lends `draw` an image of this size, which keeps its pixels while the size stays. Call
    /// [`Self::finish`] once the queue is idle.
    pub fn start(
        &mut self,
        size: Size,
        draw: impl FnOnce(&Queue, &Image) -> cl::Result<()>,
    ) -> Result<()> {
        let fits = |texture: &SharedTexture| texture.gl_side().size() == size;
        if self.link.route() != Route::Copy || !self.texture.as_ref().is_some_and(fits) {
            self.catch_up()?;
        }
        let mut texture = match self.texture.take().filter(fits) {
            Some(texture) => texture,
            None => self.link.texture(size.into(), Writer::Kernels)?,
        };
        // The wait for the display is no part of the hand-over.
        self.link.connection.gl.finish()?;
        self.timed(|swapchain| {
            if texture.route() == Route::Copy {
                // OpenGL gets the last frame while the kernels make this one.
                swapchain.link.acquire_overlapped(&mut texture, |queue, image| {
                    Ok(draw(&queue.0, &image.for_renderer())?)
                })?;
                swapchain.texture = Some(texture);
                swapchain.keep()?;
            } else {
                let scope = swapchain.acquired.insert(Scope::begin(&swapchain.link, texture)?);
                draw(&swapchain.link.queue().0, &scope.view().for_renderer())?;
            }
            Ok(swapchain.queue().flush()?)
        })
    }

    /// If `part` of the image is given, that is shown from now on.
    pub fn finish(&mut self, part: Option<Size>) -> Result<()> {
        if let Some(mut scope) = self.acquired.take() {
            self.texture = Some(self.timed(|_| scope.end(Delivery::Now))?);
        }
        self.drawn = part.or(self.drawn);
        Ok(())
    }

    /// Stretches the latest frame over a rectangle of the window's back buffer, which is given by its
    /// lower left corner and its size. Returns whether there is one.
    pub fn blit(&mut self, rectangle: ([u32; 2], Size)) -> Result<bool> {
        self.catch_up()?;
        let Some(shown) = &self.shown else { return Ok(false) };
        shown.blit_part(shown.size(), None, rectangle, Origin::TopLeft)?;
        Ok(true)
    }

    /// The latest frame, as OpenGL has it.
    pub fn picture(&mut self) -> Result<Option<RgbaImage>> {
        self.catch_up()?;
        let Some(shown) = &self.shown else { return Ok(None) };
        let mut picture = RgbaImage::new(shown.size().width, shown.size().height);
        shown.read([0, 0], shown.size(), &mut picture)?;
        Ok(Some(picture))
    }

    /// The time spent on passing the texture to and fro, since this was last asked.
    pub fn take_hand_over(&mut self) -> Duration {
        std::mem::take(&mut self.hand_over)
    }

    fn catch_up(&mut self) -> Result<()> {
        self.timed(|swapchain| {
            if let (Some(texture), Some(_)) = (&mut swapchain.texture, swapchain.drawn) {
                swapchain.link.catch_up(texture)?;
            }
            swapchain.keep()
        })
    }

    fn keep(&mut self) -> Result<()> {
        let (Some(texture), Some(part)) = (&self.texture, self.drawn.take()) else {
            return Ok(());
        };
        // Its size is the part's, so that stretching it takes in no pixel from beyond.
        let shown = match self.shown.take().filter(|shown| shown.size() == part) {
            Some(shown) => shown,
            None => Framebuffer::new(&self.link.connection.gl, part)?,
        };
        Ok(texture.gl_side().blit_part(
            part,
            Some(self.shown.insert(shown)),
            ([0, 0], part),
            Origin::BottomLeft,
        )?)
    }

    fn timed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let result = work(self);
        self.hand_over += start.elapsed();
        result
    }
}
