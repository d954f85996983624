//! A picture in the making: what it shows, and how far it has got.

use std::ops::Range;
use std::time::Duration;

use super::launch::Launch;
use super::{Camera, GROUP};
use crate::gpu::cl::{self, Timing};
use crate::math::Size;

#[derive(Debug)]
pub(crate) struct Frame {
    pub(super) camera: Camera,
    pub(super) picture: Size,
    /// The part of the picture that goes into the image.
    pub(super) tile_origin: [u32; 2],
    pub(super) tile: Size,
    pub(super) samples: u32,
    /// Whether it is a window's draft, which has sample points of its own.
    pub(super) is_draft: bool,
    is_scattered: bool,
    /// Whether the accumulation buffer is kept to the end, for a job to read.
    pub(super) keeps_accumulators: bool,
    reached: FrameProgress,
    rays_traced: u64,
    time_spent: Duration,
    longest_launch: Duration,
    /// The launch that may still be running, and its camera rays.
    running: Option<(Timing, u64)>,
}

/// Every pixel has so many samples, and so many rows have one more.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct FrameProgress {
    pub samples: u32,
    pub rows: u32,
}

/// One launch's share of a frame.
#[derive(Debug)]
pub(super) struct LaunchRange {
    pub rows: Range<u32>,
    pub samples: Range<u32>,
}

impl LaunchRange {
    fn rays(&self, frame: &Frame) -> u64 {
        u64::from(frame.tile.width) * self.rows.len() as u64 * self.samples.len() as u64
    }
}

impl Frame {
    pub fn new(camera: Camera, picture: Size, samples: u32) -> Self {
        Self {
            camera,
            picture,
            tile_origin: [0, 0],
            tile: picture,
            samples,
            is_draft: false,
            is_scattered: false,
            keeps_accumulators: false,
            reached: FrameProgress::default(),
            rays_traced: 0,
            time_spent: Duration::ZERO,
            longest_launch: Duration::ZERO,
            running: None,
        }
    }

    pub fn cropped(self, tile_origin: [u32; 2], tile: Size) -> Self {
        Self { tile_origin, tile, ..self }
    }

    /// Makes the launches take rows from all over, so that sky above a costly scene does not
    /// mislead the launch budget.
    pub fn scattered(self) -> Self {
        Self { is_scattered: true, ..self }
    }

    /// A frame whose accumulation buffer a job will read, and which has got this far.
    pub fn resumed_at(self, reached: FrameProgress) -> Self {
        Self { keeps_accumulators: true, reached, ..self.scattered() }
    }

    pub fn reached(&self) -> FrameProgress {
        self.reached
    }

    /// Makes it complete as soon as all pixels have the same number of samples, and at least one.
    pub fn end_early(&mut self) {
        self.samples = (self.reached.samples + u32::from(self.reached.rows > 0)).max(1);
    }

    /// How many strips of this height are taken out of order, and a stride that visits each once.
    fn strips(&self, height: u32) -> [u32; 2] {
        let count = if self.is_scattered { self.tile.height / height } else { 0 };
        let is_coprime = |&stride: &u32| (2..=stride).all(|n| stride % n != 0 || count % n != 0);
        // The golden section spreads any run of them evenly.
        [
            count,
            (count * 618 / 1000..).find(|stride| *stride > 0 && is_coprime(stride)).unwrap_or(1),
        ]
    }

    pub(super) fn draft(self) -> Self {
        Self { is_draft: true, ..self }
    }

    pub fn is_begun(&self) -> bool {
        self.rays_traced > 0
    }

    /// Whether all of its work has been started.
    pub fn is_complete(&self) -> bool {
        self.reached.samples == self.samples
    }

    pub fn samples_done(&self) -> u32 {
        self.reached.samples
    }

    /// The device time of the launches that have been waited for.
    pub fn time_spent(&self) -> Duration {
        self.time_spent
    }

    pub fn longest_launch(&self) -> Duration {
        self.longest_launch
    }

    /// The next launch, of about `rays` camera rays.
    pub(super) fn next_range(&self, rays: u64) -> LaunchRange {
        let Size { width, height } = self.tile;
        let affordable_samples =
            u32::try_from(rays / self.tile.pixels() as u64).unwrap_or(u32::MAX);
        let first = self.reached.samples;
        if self.reached.rows == 0 && affordable_samples > 0 {
            let count = affordable_samples.min(self.samples - first);
            LaunchRange { rows: 0..height, samples: first..first + count }
        } else {
            let rows = (rays / u64::from(width)).clamp(1, height.into()) as u32;
            let end = height.min(self.reached.rows + rows.next_multiple_of(GROUP[1] as u32));
            LaunchRange { rows: self.reached.rows..end, samples: first..first + 1 }
        }
    }

    pub(super) fn launch(&self, range: &LaunchRange, strip_height: u32) -> Launch {
        // Neighbouring strips share what they read, so a launch of all rows keeps them in order.
        let is_whole = range.rows.len() == self.tile.height as usize;
        let [strip_count, strip_stride] = if is_whole { [0, 1] } else { self.strips(strip_height) };
        Launch {
            tile_origin: self.tile_origin,
            start: [0, range.rows.start],
            end: [self.tile.width, range.rows.end],
            first_sample: range.samples.start,
            end_sample: range.samples.end,
            accumulates: 1,
            strip_count,
            strip_stride,
            strip_height,
        }
    }

    /// A launch over every pixel and sample of the tile.
    pub(super) fn whole_launch(&self) -> Launch {
        self.launch(&LaunchRange { rows: 0..self.tile.height, samples: 0..self.samples }, 1)
    }

    /// Waits for the running launch, and returns its camera rays and device time.
    pub fn wait(&mut self) -> cl::Result<Option<(u64, Duration)>> {
        let Some((timing, rays)) = self.running.take() else { return Ok(None) };
        let time = timing.wait()?;
        self.time_spent += time;
        self.longest_launch = self.longest_launch.max(time);
        Ok(Some((rays, time)))
    }

    /// `other_rays` were timed along with the range's own.
    pub(super) fn record(&mut self, range: &LaunchRange, other_rays: u64, timing: Timing) {
        let rays = range.rays(self);
        self.rays_traced += rays;
        self.running = Some((timing, rays + other_rays));
        self.reached = match range.rows.end {
            end if end == self.tile.height => FrameProgress { samples: range.samples.end, rows: 0 },
            rows => FrameProgress { rows, ..self.reached },
        };
    }
}
