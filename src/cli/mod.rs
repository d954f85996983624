//! The command line.

mod bench;
mod check;
mod devices;
mod examples;
mod flags;
mod mesh;
mod recipe;
mod render;
#[cfg(feature = "viewer")]
mod view;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use crate::console::{four_figures, log, print};
use crate::error::Result;
use crate::job::with_spinner;
use crate::math::{Aabb, Vec3};
use crate::process;
use crate::scene::Scene;

/// A GPU ray marcher for signed distance fields
#[derive(Parser)]
#[command(
    version,
    args_override_self = true,
    after_help = examples::ALL
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Explore a scene in a window, which reloads when the file is saved
    #[cfg(feature = "viewer")]
    #[command(after_help = format!("{}\n\n{}", examples::VIEW, crate::viewer::help()))]
    View(view::Arguments),
    /// Render a picture, frames or a film; needs no display and no OpenGL
    #[command(after_help = examples::RENDER)]
    Render(Box<render::Arguments>),
    /// Export a scene's shapes as a watertight STL, 3MF, PLY or OBJ
    #[command(after_help = examples::MESH)]
    Mesh(mesh::Arguments),
    /// Join what the shards of a picture or a film have rendered
    #[command(after_help = examples::MERGE)]
    Merge {
        /// What the shards had after -o
        #[arg(value_name = "FILE")]
        output: PathBuf,
    },
    /// Print the command that made a picture
    #[command(after_help = examples::RECIPE)]
    Recipe(recipe::Arguments),
    /// Time scenes at one or more resolutions
    #[command(after_help = examples::BENCH)]
    Bench(bench::Arguments),
    /// Read and validate scenes; needs no OpenCL
    #[command(after_help = examples::CHECK)]
    Check(check::Arguments),
    /// List OpenCL devices, and try each route from them to OpenGL
    #[command(after_help = examples::DEVICES)]
    Devices(devices::Arguments),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: Shell },
}

/// Runs the `isolume` command with the process's arguments. Call it before any thread is started.
pub fn main() -> ExitCode {
    let command = match Arguments::try_parse() {
        Ok(arguments) => arguments.command,
        // Wrong usage may quote a file's name.
        Err(error) if error.use_stderr() => {
            log!("{}", error.to_string().trim_end());
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    match run(command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            log!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result<()> {
    use Command::{Bench, Check, Completions, Devices, Merge, Mesh, Recipe, Render};
    let uses_device = !matches!(command, Merge { .. } | Recipe(_) | Check(_) | Completions { .. });
    let _prepared = process::prepare(uses_device)?;
    match command {
        #[cfg(feature = "viewer")]
        Command::View(arguments) => view::run(arguments),
        Render(arguments) => render::run(&arguments),
        Mesh(arguments) => mesh::run(&arguments),
        Merge { output } => crate::job::merge(&output),
        Recipe(arguments) => recipe::run(&arguments),
        Bench(arguments) => bench::run(&arguments),
        Check(arguments) => check::run(&arguments),
        Devices(arguments) => devices::run(&arguments),
        Completions { shell } => completions(shell),
    }
}

fn completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "isolume", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}

/// The SCENE that stands for standard input.
const STDIN: &str = "-";

fn load(path: &Path) -> Result<Scene> {
    let scene = if path == STDIN {
        Scene::read("stdin", std::io::stdin())
    } else {
        with_spinner("reading", || Scene::load(path))
    };
    scene.inspect(Scene::print_warnings)
}

fn counted(count: usize, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

fn sides(size: Vec3) -> String {
    let [x, y, z] = <[f64; 3]>::from(size).map(four_figures);
    format!("{x} x {y} x {z}")
}

/// A box's corners as `--bounds` takes them, rounded outwards.
fn corners(aabb: &Aabb) -> String {
    let decimals = 3 - aabb.size().max().max(1e-12).log10().floor() as i32;
    let (scale, decimals) = (10f64.powi(decimals), decimals.max(0) as usize);
    let [low, high] = [aabb.min * scale, aabb.max * scale];
    let ends = low
        .iter()
        .map(|end| (end + 1e-3).floor())
        .chain(high.iter().map(|end| (end - 1e-3).ceil()));
    let spelt = |end: f64| format!("{:.decimals$}", end / scale).parse().unwrap_or(end) + 0.0;
    ends.map(|end| spelt(end).to_string()).collect::<Vec<_>>().join(",")
}
