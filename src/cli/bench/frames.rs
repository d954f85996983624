//! The frames that are timed.

use std::time::Duration;

use crate::gpu::cl::{self, Image, Queue};
use crate::math::Size;
use crate::render::{Camera, Frame, Renderer};

/// A frame's time on the device.
pub(super) struct FrameTime {
    pub all: Duration,
    pub longest_launch: Duration,
}

pub(super) trait Frames {
    /// Returns when the next frame's last launch has been started.
    fn start(&mut self, renderer: &mut Renderer, queue: &Queue, image: &Image) -> cl::Result<()>;

    /// Waits for that frame.
    fn finish(&mut self, renderer: &mut Renderer) -> cl::Result<FrameTime>;
}

/// The same whole picture, again and again.
pub(super) struct Still {
    pub camera: Camera,
    pub size: Size,
    pub samples: u32,
    pub frame: Option<Frame>,
}

impl Frames for Still {
    fn start(&mut self, renderer: &mut Renderer, queue: &Queue, image: &Image) -> cl::Result<()> {
        let frame = Frame::new(self.camera, self.size, self.samples).scattered();
        renderer.complete(queue, self.frame.insert(frame), image)
    }

    fn finish(&mut self, renderer: &mut Renderer) -> cl::Result<FrameTime> {
        let mut frame = self.frame.take().expect("a frame has been started");
        renderer.wait(&mut frame)?;
        Ok(FrameTime { all: frame.time_spent(), longest_launch: frame.longest_launch() })
    }
}
