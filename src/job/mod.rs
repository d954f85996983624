//! Renders that run to their end, away from any window.
//!
//! A picture is traced in tiles and encoded band by band, so its size does not matter. Work that is
//! not finished waits in a folder of [`checkpoint`]. That one mechanism gives checkpoints and shards.

mod animation;
mod checkpoint;
mod checkpoint_folder;
pub(crate) mod command;
mod encoder_thread;
pub(crate) mod flags;
mod merge;
mod picture;
mod pixels;
mod progress;
mod recipe;
mod settings;
mod tiling;

use std::path::Path;
use std::time::Duration;

pub(crate) use animation::{Animation, is_pattern, numbered};
pub(crate) use checkpoint::Start;
pub(crate) use merge::merge;
pub(crate) use progress::{Progress, catch_interrupts, with_spinner};
pub(crate) use recipe::Recipe;
pub(crate) use settings::{Denoiser, PictureSettings};
pub(crate) use tiling::Shard;

use crate::accel::EvalMethod;
use crate::error::Result;
use crate::gpu::cl::Queue;
use crate::output::Encoding;
use crate::render::{Camera, CompiledScene, RenderSettings};
use encoder_thread::EncoderThread;
use picture::Tracer;

/// What holds for every picture of a job.
#[derive(Clone, Copy)]
pub(crate) struct JobSpec {
    pub encoding: Encoding,
    pub render_settings: RenderSettings,
    pub method: Option<EvalMethod>,
    pub samples: u32,
    pub denoiser: Option<Denoiser>,
    /// How long each picture may take.
    pub time_limit: Option<Duration>,
    pub checkpoint_interval: Duration,
    pub start: Start,
    pub shard: Option<Shard>,
}

/// What one picture shows.
pub(crate) struct Shot {
    pub compiled: CompiledScene,
    pub camera: Camera,
    pub recipe: Recipe,
}

/// Makes one file, or a shard's bands of it.
pub(crate) fn picture(spec: &JobSpec, queue: &Queue, shot: &Shot, path: &Path) -> Result<()> {
    let mut tracer = Tracer::new(spec, queue, 1)?;
    let encoder = tracer.picture(shot, path, spec.start, spec.shard)?;
    encoder.map_or(Ok(()), EncoderThread::finish).map(|()| tracer.finish())
}
