//! `bench --orbit`: the pictures that a window shows while its camera moves, and how right they are.

use std::time::{Duration, Instant};

use image::{RgbaImage, imageops};
use serde::Serialize;

use super::frames::{FrameTime, Frames};
use crate::error::Result;
use crate::gpu::cl::{self, Image, Queue};
use crate::math::Size;
use crate::render::{Budgets, Camera, Refinement, Renderer, Shown};

/// The display that the orbit is made for shows 60 frames a second.
const PERIOD: Duration = Duration::from_micros(16_667);
/// Enough frames for the drafts' size to settle and the history to fill.
const SETTLING_FRAMES: usize = 30;

#[derive(Clone, Copy, Debug, Serialize)]
pub(super) struct OrbitResult {
    pub degrees_per_second: f64,
    /// The size that the last frame was traced at, and its samples a pixel.
    pub draft_width: u32,
    pub draft_height: u32,
    pub draft_samples: u32,
    /// That frame against the converged picture.
    pub psnr_db: f64,
}

pub(super) struct Orbit {
    camera: Camera,
    size: Size,
    degrees_per_second: f64,
    budgets: Budgets,
    refinement: Option<Refinement>,
    last_start: Option<Instant>,
}

impl Orbit {
    pub fn new(queue: &Queue, camera: Camera, size: Size, degrees_per_second: f64) -> Self {
        let budgets = Budgets::new(queue.context().device(), PERIOD);
        Self { camera, size, degrees_per_second, budgets, refinement: None, last_start: None }
    }

    /// Waits for the draft, and returns it with its device time.
    fn wait(&mut self) -> cl::Result<(Shown, Duration)> {
        let refinement = self.refinement.as_mut().expect("a draft has been started");
        let launched = refinement.finish(&mut self.budgets)?;
        Ok((launched.shown.expect("a first launch gives a picture"), launched.time))
    }

    /// Goes on for some frames, and returns the last as a window would show it.
    fn settle(&mut self, renderer: &mut Renderer, queue: &Queue) -> cl::Result<(Shown, RgbaImage)> {
        let image = Image::new(queue.context(), self.size)?;
        let mut frame = || self.start(renderer, queue, &image).and_then(|()| self.wait());
        (1..SETTLING_FRAMES).try_for_each(|_| frame().map(drop))?;
        let (shown @ Shown { part, .. }, _) = frame()?;
        let mut picture = RgbaImage::new(part.width, part.height);
        image.read(queue, part, &mut picture, 4 * part.width as usize)?;
        let Size { width, height } = self.size;
        Ok((shown, imageops::resize(&picture, width, height, imageops::FilterType::Triangle)))
    }

    /// `converged` renders the right picture for a camera.
    pub fn judge(
        &mut self,
        renderer: &mut Renderer,
        queue: &Queue,
        converged: impl FnOnce(Camera) -> Result<RgbaImage>,
    ) -> Result<OrbitResult> {
        let (shown, picture) = self.settle(renderer, queue)?;
        let right = converged(self.camera)?;
        let psnr_db = psnr(&picture, &right);
        self.last_start = None;
        Ok(OrbitResult {
            degrees_per_second: self.degrees_per_second,
            draft_width: shown.traced.width,
            draft_height: shown.traced.height,
            draft_samples: shown.samples,
            psnr_db,
        })
    }
}

impl Frames for Orbit {
    /// Moves the camera on by the last frame's time, or by the display's period, and starts a draft.
    fn start(&mut self, renderer: &mut Renderer, queue: &Queue, image: &Image) -> cl::Result<()> {
        let step = self.last_start.replace(Instant::now()).map_or(PERIOD, |last| last.elapsed());
        self.camera =
            self.camera.turned(self.degrees_per_second * step.max(PERIOD).as_secs_f64() / 360.0);
        let refinement = self.refinement.insert(Refinement::new(self.camera, self.size, u32::MAX));
        refinement.advance(renderer, &self.budgets, queue, image)
    }

    fn finish(&mut self, _: &mut Renderer) -> cl::Result<FrameTime> {
        self.wait().map(|(_, all)| FrameTime { all, longest_launch: all })
    }
}

/// The error of rounding to 8 bits is taken for the least, so that equal pictures have a figure too.
fn psnr(picture: &RgbaImage, right: &RgbaImage) -> f64 {
    let channels = picture
        .pixels()
        .zip(right.pixels())
        .flat_map(|(a, b)| [0, 1, 2].map(|at| a[at].abs_diff(b[at])));
    let squares: f64 = channels.map(|difference| f64::from(difference).powi(2)).sum();
    let mean = squares / (3 * picture.pixels().len()) as f64;
    10.0 * (255.0 * 255.0 / mean.max(1.0 / 12.0)).log10()
}

#[cfg(test)]
mod tests {
    use image::Rgba;

    use super::*;

    #[test]
    fn an_error_of_a_fifth_everywhere_is_14_db() {
        let [a, b] = [100, 151].map(|grey| RgbaImage::from_pixel(3, 2, Rgba([grey; 4])));
        assert!((psnr(&a, &b) - 13.98).abs() < 0.01 && psnr(&a, &a).is_finite());
    }
}
