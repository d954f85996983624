//! What a job does with a frame's sums: saves them, restores them, denoises and develops them.

use super::denoise::Denoiser;
use super::frame::Work;
use super::lattice::Lattice;
use super::uniforms::Keeps;
use super::{Frame, Renderer};
use crate::cl::{self, Image, Queue};

impl Renderer {
    /// For each pixel of the tile: its light and its hits; with guides, also its albedo and squared
    /// brightness, and its normal and depth.
    pub fn sums(&self, queue: &Queue, frame: &Frame) -> cl::Result<Vec<[f32; 4]>> {
        self.sums.read_first(queue, self.look.words() * frame.tile.pixels())
    }

    /// For a frame that goes on from where they were read.
    pub fn restore(&mut self, queue: &Queue, sums: &[[f32; 4]]) -> cl::Result<()> {
        self.sums.write(queue, sums)
    }

    /// Of a complete frame, with guides.
    pub fn denoise(&mut self, queue: &Queue, frame: &Frame) -> cl::Result<()> {
        let denoiser = match &mut self.denoiser {
            Some(denoiser) => denoiser,
            none => none.insert(Denoiser::new(queue.context())?),
        };
        denoiser.run(queue, &self.sums, frame.tile, frame.samples)
    }

    /// Writes a complete frame to `image` again, and replaces each pixel's light and hits with its
    /// colour and opacity. The kernel is the window's, so that the bytes are too.
    pub fn develop(&mut self, queue: &Queue, frame: &Frame, image: &Image) -> cl::Result<()> {
        let work = Work {
            rows: 0..frame.tile.height,
            samples: frame.samples..frame.samples,
            lattice: Lattice::ALL,
        };
        self.trace(queue, frame, &work, Keeps::Colors, image).map(drop)
    }

    /// How many samples were not finite, since this was last asked.
    pub fn take_dropped(&mut self, queue: &Queue) -> cl::Result<u32> {
        let count = self.dropped.read(queue)?[0];
        self.dropped.write(queue, &[0]).map(|()| count)
    }
}
