//! Chooses a route by proving it, and carries frames along it.

use image::RgbaImage;

use super::texture::Texture;
use super::{Error, Framebuffer, Gl, Result, Route};
use crate::cl::{self, Argument, Context, Device, Image, Queue};
use crate::layout::kernel_file;
use crate::size::Size;

/// Odd sides, so that a wrong row pitch shows.
const PROOF_SIZE: Size = Size { width: 37, height: 23 };

/// An OpenCL context and a texture through which its pictures reach an OpenGL context.
///
/// Whatever else is made in [`Self::queue`]'s context must be dropped before the presenter is.
pub(crate) struct Presenter {
    // Dropped in this order: OpenCL lets go before OpenGL does.
    texture: Texture,
    queue: Queue,
    gl: Gl,
    route: Route,
    may_fall_back: bool,
    /// Why frames are copied, if sharing was tried.
    sharing_failure: Option<Error>,
}

impl Presenter {
    /// Opens the `wanted` route or fails; with none, the best one that works.
    pub fn open(gl: &Gl, device: &Device, wanted: Option<Route>) -> Result<Self> {
        let open = |route| {
            Self::proven(gl, device, route)
                .map_err(|cause| Error::Route { route, cause: cause.into() })
        };
        match wanted {
            Some(route) => open(route),
            None => match Self::proven(gl, device, Route::Shared) {
                Ok(shared) => Ok(Self { may_fall_back: true, ..shared }),
                Err(cause) => Ok(Self { sharing_failure: Some(cause), ..open(Route::Copy)? }),
            },
        }
    }

    fn proven(gl: &Gl, device: &Device, route: Route) -> Result<Self> {
        let context = match route {
            Route::Copy => Context::new(device)?,
            Route::Shared => {
                let platform =
                    if cfg!(target_os = "macos") { &[][..] } else { &device.platform_property() };
                // SAFETY: the presenter holds `gl`, and drops it after the context.
                unsafe {
                    Context::with_properties(device, &[platform, &gl.sharing_properties()].concat())
                }?
            }
        };
        let queue = Queue::new(&context)?;
        // SAFETY: for the shared route, the context was just made to share with `gl`.
        let texture = unsafe { Texture::new(gl, &queue, route, PROOF_SIZE) }?;
        let mut presenter = Self {
            texture,
            queue,
            gl: gl.clone(),
            route,
            may_fall_back: false,
            sharing_failure: None,
        };
        presenter.prove()?;
        Ok(presenter)
    }

    /// Sends two patterns the whole way, since a broken texture may still take the first.
    fn prove(&mut self) -> Result<()> {
        let mut kernel = self
            .queue
            .context()
            .program(kernel_file!("test_pattern.cl"))?
            .kernel(c"test_pattern")?;
        let target = Framebuffer::new(&self.gl, PROOF_SIZE)?;
        for seed in [17u32, 90] {
            self.draw(PROOF_SIZE, |queue, image| {
                let items = [PROOF_SIZE.width, PROOF_SIZE.height].map(|side| side as usize);
                kernel.launch(queue, &[image.argument(), Argument::value(&seed)], items, [8, 8])
            })?;
            self.blit(Some(&target))?;
            check_pattern(&target.read()?, seed)?;
        }
        Ok(())
    }

    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    pub fn route(&self) -> Route {
        self.route
    }

    /// Why frames are copied, in one line. It is handed out once, to be shown.
    pub fn take_fallback_reason(&mut self) -> Option<String> {
        let cause = self.sharing_failure.take()?;
        let device = &self.queue.context().device().name;
        Some(format!("{device} cannot share with {}: {cause}", self.gl.description()))
    }

    /// Tells the user, once, that frames are copied and why.
    pub fn announce_fallback(&mut self) {
        if let Some(reason) = self.take_fallback_reason() {
            eprintln!("note: frames take the `copy` route, because {reason}");
        }
    }

    /// Lends `paint` an image of this size. It keeps its pixels while its size and the route stay.
    pub fn draw<T>(
        &mut self,
        size: Size,
        paint: impl FnOnce(&Queue, &Image) -> cl::Result<T>,
    ) -> Result<T> {
        if self.texture.framebuffer.size() != size {
            self.resize(size)?;
        }
        self.texture.write(&self.queue, |image| paint(&self.queue, image))
    }

    fn resize(&mut self, size: Size) -> Result<()> {
        // SAFETY: the route is `Shared` only with a context that was made to share.
        match unsafe { Texture::new(&self.gl, &self.queue, self.route, size) } {
            Ok(texture) => self.texture = texture,
            Err(cause @ Error::Cl(_)) if self.may_fall_back => {
                (self.route, self.may_fall_back, self.sharing_failure) =
                    (Route::Copy, false, Some(cause));
                self.resize(size)?;
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Copies the picture to `target`, or to the window's back buffer.
    pub fn blit(&self, target: Option<&Framebuffer>) -> Result<()> {
        self.texture.framebuffer.blit(target)
    }

    /// The picture as OpenGL has it.
    pub fn picture(&self) -> Result<RgbaImage> {
        let Size { width, height } = self.texture.framebuffer.size();
        Ok(RgbaImage::from_raw(width, height, self.texture.framebuffer.read()?)
            .expect("`read` gives every pixel"))
    }
}

/// Compares a blitted frame, bottom row first, with what `kernels/test_pattern.cl` writes.
fn check_pattern(pixels: &[u8], seed: u32) -> Result<()> {
    let Size { width, height } = PROOF_SIZE;
    let expected = (0..height).rev().flat_map(|y| {
        (0..width).map(move |x| {
            [7 * x + seed, 11 * y + 3 * seed, x * y + 5 * seed, 255].map(|value| value as u8)
        })
    });
    match pixels.chunks_exact(4).zip(expected).filter(|(found, expected)| found != expected).count()
    {
        0 => Ok(()),
        wrong => Err(Error::WrongPixels { wrong, total: PROOF_SIZE.pixels() }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proof_catches_black_stale_flipped_and_swizzled_frames() {
        let queue = crate::testing::queue();
        let image = Image::new(queue.context(), PROOF_SIZE).unwrap();
        let program = queue.context().program(kernel_file!("test_pattern.cl")).unwrap();
        let arguments = [image.argument(), Argument::value(&17u32)];
        program
            .kernel(c"test_pattern")
            .unwrap()
            .launch(&queue, &arguments, [37, 23], [8, 8])
            .unwrap();
        let mut unflipped = vec![0; 4 * PROOF_SIZE.pixels()];
        image.read(&queue, PROOF_SIZE, &mut unflipped, 4 * 37).unwrap();
        let right: Vec<u8> = unflipped.chunks(4 * 37).rev().flatten().copied().collect();
        let swizzled: Vec<u8> =
            right.chunks(4).flat_map(|pixel| [pixel[2], pixel[1], pixel[0], pixel[3]]).collect();

        assert!(check_pattern(&right, 17).is_ok());
        assert!(check_pattern(&right, 90).is_err());
        for wrong in [vec![0; right.len()], unflipped, swizzled] {
            assert!(matches!(check_pattern(&wrong, 17), Err(Error::WrongPixels { .. })));
        }
    }
}
