//! Renders that run to their end, away from any window.
//!
//! A picture is traced in tiles and encoded band by band, so its size does not matter. Work that is
//! not finished waits in a folder of [`parts`]. That one mechanism gives checkpoints and shards.

mod animation;
mod assembly;
pub(crate) mod command;
pub(crate) mod flags;
mod merge;
mod parts;
mod parts_folder;
mod picture;
mod pixels;
mod progress;
mod recipe;
mod settings;
mod tiling;

use std::path::Path;
use std::time::Duration;

pub(crate) use animation::{Animation, is_pattern, numbered};
pub(crate) use merge::merge;
pub(crate) use parts::Start;
pub(crate) use progress::{Progress, hear_interrupts, is_interrupted};
pub(crate) use recipe::Recipe;
pub(crate) use settings::PictureSettings;
pub(crate) use tiling::Shard;

use crate::error::Result;
use crate::evaluate::Method;
use crate::gpu::cl::Queue;
use crate::output::Encoding;
use crate::render::{Camera, Look, World};
use assembly::Assembly;
use picture::Tracer;

/// What holds for every picture of a job.
#[derive(Clone, Copy)]
pub(crate) struct Order {
    pub encoding: Encoding,
    pub look: Look,
    pub method: Option<Method>,
    pub samples: u32,
    pub denoises: bool,
    /// For each picture.
    pub time_limit: Option<Duration>,
    pub checkpoint_interval: Duration,
    pub start: Start,
    pub shard: Option<Shard>,
}

/// What one picture shows.
pub(crate) struct Shot {
    pub world: World,
    pub camera: Camera,
    pub recipe: Recipe,
}

/// Makes one file, or a shard's bands of it.
pub(crate) fn picture(order: &Order, queue: &Queue, shot: &Shot, path: &Path) -> Result<()> {
    let mut tracer = Tracer::new(order, queue, 1);
    let assembly = tracer.picture(shot, path, order.start, order.shard)?;
    assembly.map_or(Ok(()), Assembly::finish).map(|()| tracer.finish())
}
