//! `isolume render`

use std::path::PathBuf;

use super::flags::{CameraFlags, RenderFlags, SceneFlags};
use super::load;
use crate::cl::{Context, Queue};
use crate::error::Result;
use crate::render::{Renderer, World};
use crate::size::Size;
use crate::{DEFAULT_SAMPLES, job, output};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A .kdl or .json file, or - for standard input
    #[arg(value_name = "SCENE")]
    path: PathBuf,
    /// The PNG to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// WIDTHxHEIGHT, or 720p, 1080p, 1440p, 4k or 8k
    #[arg(long, default_value = "1080p")]
    size: Size,
    #[command(flatten)]
    rendering: RenderFlags,
    #[command(flatten)]
    camera: CameraFlags,
    #[command(flatten)]
    scene: SceneFlags,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { size, ref rendering, .. } = *arguments;
    let world = World::new(&load(&arguments.path)?, &arguments.scene.bindings())?;
    let camera = arguments.camera.camera(&world, size)?;
    output::check(&arguments.output, "png")?;

    let queue = Queue::new(&Context::new(&rendering.device()?)?)?;
    let mut renderer = Renderer::new(&queue, &world, rendering.look(), rendering.method())?;
    let picture = job::still(
        &mut renderer,
        &queue,
        camera,
        size,
        rendering.samples.unwrap_or(DEFAULT_SAMPLES),
    )?;
    output::save_png(&arguments.output, &picture)
}
