//! `isolume view`

use std::path::PathBuf;

use super::flags::{DeviceFlag, RenderFlags, RouteFlag};
use super::{STDIN, load};
use crate::error::Result;
use crate::import::builtin::SHOWPIECE;
use crate::math::Size;
use crate::render::CompiledScene;
use crate::scene::graph::Viewpoint;
use crate::viewer::{self, Opened, Settings, Source};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A scene, OpenSCAD, shader, mesh, volume or point file, or - for standard input [default: the built-in showpiece]
    #[arg(value_name = "SCENE")]
    path: Option<PathBuf>,
    /// The window's size before the display's scaling: WIDTHxHEIGHT, 720p, 1080p, 1440p, 4k or 8k
    #[arg(long, default_value = "720p")]
    size: Size,
    /// How frames reach OpenGL; a named route that fails is an error
    #[arg(long, default_value = "auto")]
    route: RouteFlag,
    #[command(flatten)]
    device: DeviceFlag,
    #[command(flatten)]
    settings: RenderFlags,
}

pub(super) fn run(arguments: Arguments) -> Result<()> {
    let Arguments { path, size, route, device, settings: flags } = arguments;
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
    let bindings = flags.bindings.clone();
    if let Ok(scene) = &opened.scene {
        scene.check_names(&bindings)?;
        if flags.bindings.viewpoint != Viewpoint::default()
            && let Ok(compiled) = CompiledScene::new(scene, &bindings)
        {
            flags.camera(&compiled, size)?;
        }
    }
    // A missing device should not flash a window.
    let (_, link) = device.choose_with_link(route)?;
    let settings = Settings {
        bindings,
        overrides: flags.bindings.viewpoint,
        size,
        samples: flags.samples,
        render_settings: flags.render_settings,
        method: flags.method(),
        link,
    };
    viewer::run(settings, opened)
}
