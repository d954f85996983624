//! Renders that run to their end, away from any window.
//!
//! A picture is traced in tiles and encoded band by band, so its size does not matter. Work that is
//! not finished waits in a folder of [`parts`]. That one mechanism gives checkpoints and shards.

mod animation;
mod assembly;
pub(crate) mod command;
mod merge;
mod parts;
mod parts_folder;
mod picture;
mod pixels;
mod progress;
mod recipe;
mod tiling;

use std::path::Path;
use std::time::Duration;

use image::RgbaImage;

pub(crate) use animation::{Animation, is_pattern, numbered};
pub(crate) use merge::merge;
pub(crate) use parts::Start;
pub(crate) use progress::{Progress, hear_interrupts, is_interrupted};
pub(crate) use recipe::Recipe;
pub(crate) use tiling::Shard;

use crate::error::{Error, Result};
use crate::evaluate::Method;
use crate::gpu::cl::{Image, Queue};
use crate::output::Encoding;
use crate::process::memory;
use crate::render::{Camera, Frame, Look, Renderer, World};
use crate::size::Size;
use assembly::Assembly;
use picture::Tracer;
use tiling::{Tile, Tiling};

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

impl Order {
    /// For one 8-bit PNG.
    pub fn simple(size: Size, look: Look, method: Option<Method>, samples: u32) -> Self {
        Self {
            encoding: Encoding { is_data: look.is_data(), ..Encoding::png(size) },
            look,
            method,
            samples,
            denoises: false,
            time_limit: None,
            checkpoint_interval: Duration::MAX,
            start: Start::Fresh,
            shard: None,
        }
    }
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

/// Renders one picture into memory, tile by tile.
pub(crate) fn still(
    renderer: &mut Renderer,
    queue: &Queue,
    camera: Camera,
    size: Size,
    samples: u32,
) -> Result<RgbaImage> {
    let tiling = Tiling::new(Encoding::png(size), None, false);
    let image = Image::new(queue.context(), tiling.tile)?;
    let mut bytes = memory::with_capacity(4 * size.pixels()).map_err(Error::other)?;
    bytes.resize(4 * size.pixels(), 0);
    let row_bytes = 4 * size.width as usize;
    for Tile { origin: origin @ [x, y], size: tile } in tiling.bands().flatten() {
        let mut frame = Frame::new(camera, size, samples).cropped(origin, tile);
        renderer.complete(queue, &mut frame, &image)?;
        renderer.wait(&mut frame)?;
        image.read(
            queue,
            tile,
            &mut bytes[y as usize * row_bytes + 4 * x as usize..],
            row_bytes,
        )?;
    }
    Ok(RgbaImage::from_raw(size.width, size.height, bytes).expect("it has four bytes a pixel"))
}
