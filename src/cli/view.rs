//! `isolume view`

use std::path::PathBuf;

use super::flags::{CameraFlags, RenderFlags, RouteFlag, SceneFlags};
use super::{STDIN, load};
use crate::error::Result;
use crate::render::World;
use crate::scene::builtin::SHOWPIECE;
use crate::scene::model::Viewpoint;
use crate::size::Size;
use crate::viewer::{self, Opened, Settings, Source};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A scene, mesh or volume file, or - for standard input [default: the built-in showpiece]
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
    let source = match path {
        None => Source::Builtin(SHOWPIECE),
        Some(path) if path.as_path() != STDIN && path.is_file() => Source::File(path),
        Some(path) => Source::Stream(path),
    };
    let opened = Opened::new(source.clone(), || match source {
        Source::Builtin(builtin) => builtin.read(),
        _ => load(&source.path()),
    })?;
    // The window shows the file's mistakes, but no edit will put the flags' right.
    let bindings = camera.bindings(&scene);
    if let Ok(scene) = &opened.scene {
        scene.check_names(&bindings)?;
        if camera.overrides() != Viewpoint::default()
            && let Ok(world) = World::new(scene, &bindings)
        {
            camera.camera(&world, size)?;
        }
    }
    // A missing device should not flash a window.
    rendering.device.choose()?;
    let settings = Settings {
        bindings,
        overrides: camera.overrides(),
        size,
        samples: rendering.samples,
        look: rendering.look(),
        method: rendering.method(),
        link: rendering.link(route),
    };
    viewer::run(settings, opened)
}
