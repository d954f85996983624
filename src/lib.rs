//! A GPU ray marcher for signed distance fields.
//!
//! ```
//! use isolume::{Options, Scene};
//!
//! let scene = Scene::from_kdl("ball.kdl", "sphere 1")?;
//! let mut options = Options::default();
//! (options.width, options.height) = (64, 48);
//! let picture = isolume::render(&scene, &options)?;
//! assert_eq!(picture.rgba().len(), 4 * 64 * 48);
//! # Ok::<(), isolume::Error>(())
//! ```
//!
//! The Cargo features `cli` and `viewer` are on by default, and add only the `isolume` command. A
//! library needs neither, so it can ask for `default-features = false`.

// The command and the viewer use parts of the engine that the library's own API does not.
#![cfg_attr(not(feature = "viewer"), allow(dead_code, unused_imports))]
// These macros panic when the stream is closed; `console` has what takes their place.
#![cfg_attr(not(test), warn(clippy::print_stderr, clippy::print_stdout))]

mod accel;
#[cfg(feature = "cli")]
mod cli;
mod console;
mod error;
mod facade;
mod gpu;
mod import;
pub mod interop;
#[cfg(feature = "cli")]
mod job;
mod math;
#[cfg(feature = "cli")]
mod mesh;
mod output;
mod parallel;
mod process;
mod progress;
mod render;
mod scene;
mod sdf;
mod self_test;
mod shared;
#[cfg(test)]
mod testing;
#[cfg(feature = "viewer")]
mod viewer;
mod watchdog;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as run_command_line;
pub use error::{Error, ErrorKind};
pub use facade::{Options, Picture, render};
#[doc(hidden)]
pub use process::memory::Allocator;
pub use render::Shading;
pub use scene::Scene;

/// Sums are single precision, which would stop registering samples not far beyond this.
const MAX_SAMPLES: u32 = 65_536;
