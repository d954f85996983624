//! `isolume check`

use std::path::{Path, PathBuf};

use super::flags::SceneFlags;
use super::{load, print};
use crate::error::{Error, Result};
use crate::render::World;
use crate::scene::model::Viewpoint;
use crate::size::Size;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// .kdl or .json files, or - for standard input
    #[arg(value_name = "SCENE", required = true)]
    scenes: Vec<PathBuf>,
    #[command(flatten)]
    scene: SceneFlags,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let mut failures = 0;
    for path in &arguments.scenes {
        match summary(path, arguments) {
            Ok(summary) => print(&format!("{}: ok, {summary}", path.display()))?,
            Err(error) if arguments.scenes.len() == 1 => return Err(error),
            Err(error) => {
                eprintln!("error: {error}\n");
                failures += 1;
            }
        }
    }
    match failures {
        0 => Ok(()),
        _ => Err(Error::new(format!(
            "{failures} of {} scenes failed the check",
            arguments.scenes.len()
        ))),
    }
}

fn summary(path: &Path, arguments: &Arguments) -> Result<String> {
    let world = World::new(&load(path)?, &arguments.scene.bindings())?;
    world.camera(Viewpoint::default(), Size::FULL_HD.aspect())?;
    let count = world.field.plane_count + world.field.shape_count;
    let shapes = format!("{count} shape{}", if count == 1 { "" } else { "s" });
    let bounds = world.field.bounds;
    Ok(if bounds.is_endless() || world.field.plane_count > 0 {
        format!("{shapes}, endless")
    } else if bounds.is_empty() {
        format!("{shapes}, with nothing left of them")
    } else {
        let [x, y, z] = [0, 1, 2].map(|axis| four_figures(bounds.size()[axis]));
        format!("{shapes}, within {x} x {y} x {z}")
    })
}

fn four_figures(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}
