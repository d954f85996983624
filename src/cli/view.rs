//! `isolume view`

use std::path::PathBuf;

use super::flags::{CameraFlags, RenderFlags, RouteFlag, SceneFlags};
use super::{STDIN, load};
use crate::error::Result;
use crate::render::World;
use crate::scene::builtin;
use crate::size::Size;
use crate::viewer;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A .kdl or .json file, or - for standard input [default: the built-in showpiece]
    #[arg(value_name = "SCENE")]
    path: Option<PathBuf>,
    /// The window's size before the display's scaling: WIDTHxHEIGHT, 720p, 1080p, 1440p, 4k or 8k
    #[arg(long, default_value = "720p")]
    size: Size,
    /// How frames reach OpenGL; a named route that fails is an error
    #[arg(long, default_value = "auto")]
    route: RouteFlag,
    #[command(flatten)]
    rendering: RenderFlags,
    #[command(flatten)]
    camera: CameraFlags,
    #[command(flatten)]
    scene: SceneFlags,
}

pub(super) fn run(arguments: Arguments) -> Result<()> {
    let Arguments { path, size, route, rendering, camera, scene } = arguments;
    let bindings = camera.bindings(&scene);
    let world = World::new(&path.as_deref().map_or_else(builtin::showpiece, load)?, &bindings)?;
    camera.camera(&world, size)?;
    // A missing device should not flash a window.
    rendering.device()?;
    let settings = viewer::Settings {
        path: path.filter(|path| path != STDIN),
        bindings,
        overrides: camera.overrides(),
        size,
        samples: rendering.samples.unwrap_or(rendering.look().default_samples()),
        look: rendering.look(),
        method: rendering.method(),
        link: rendering.link(route),
    };
    viewer::run(settings, world)
}
