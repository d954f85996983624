//! The command line.

mod bench;
mod check;
mod devices;
mod flags;
mod mesh;
mod recipe;
mod render;
mod view;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::{Error, Result};
use crate::scene::Scene;
use crate::scene::model::Vec3;

/// A GPU ray marcher for signed distance fields
#[derive(Parser)]
#[command(
    version,
    args_override_self = true,
    after_help = "\
Examples:
  isolume view                                    explore the built-in showpiece
  isolume render cup.kdl -o cup.png --size 4k     make a picture
  isolume bench cup.kdl --size 1080p,4k           time it"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Explore a scene in a window, which reloads when the file is saved
    #[command(after_help = crate::viewer::help())]
    View(view::Arguments),
    /// Render a picture, frames or a film; needs no display and no OpenGL
    Render(Box<render::Arguments>),
    /// Export a scene's shapes as a watertight STL, PLY or OBJ
    Mesh(mesh::Arguments),
    /// Join what the shards of a picture or a film have rendered
    Merge {
        /// What the shards had after -o
        #[arg(value_name = "FILE")]
        output: PathBuf,
    },
    /// Print the command that made a picture
    Recipe(recipe::Arguments),
    /// Time scenes at one or more resolutions
    Bench(bench::Arguments),
    /// Read and validate scenes; needs no OpenCL
    Check(check::Arguments),
    /// List OpenCL devices, and try each route from them to OpenGL
    Devices(devices::Arguments),
}

/// Runs the `isolume` command with the process's arguments.
pub fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::View(arguments) => view::run(arguments),
        Command::Render(arguments) => render::run(&arguments),
        Command::Mesh(arguments) => mesh::run(&arguments),
        Command::Merge { output } => crate::job::merge(&output),
        Command::Recipe(arguments) => recipe::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Devices(arguments) => devices::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// The SCENE that stands for standard input.
const STDIN: &str = "-";

fn load(path: &Path) -> Result<Scene> {
    let scene =
        if path == STDIN { Scene::read("stdin", std::io::stdin()) } else { Scene::load(path) };
    scene.inspect(Scene::print_warnings)
}

/// Prints a line of results. A reader that has seen enough, as `head` has, is no failure.
fn print(line: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{line}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot print: {error}")))
        }
        _ => Ok(()),
    }
}

fn four_figures(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

fn sides(size: Vec3) -> String {
    let [x, y, z] = size.map(four_figures).into();
    format!("{x} x {y} x {z}")
}
