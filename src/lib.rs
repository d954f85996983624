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

// These macros panic when the stream is closed; `console` has what takes their place.
#![cfg_attr(not(test), warn(clippy::print_stderr, clippy::print_stdout))]

mod cli;
mod console;
mod error;
mod evaluate;
mod facade;
mod field;
mod gpu;
pub mod interop;
mod job;
mod mesher;
mod output;
mod process;
mod render;
mod scene;
mod sets;
mod shared;
mod size;
#[cfg(test)]
mod testing;
mod viewer;
mod watchdog;

#[doc(hidden)]
pub use cli::main as run_command_line;
pub use error::Error;
pub use facade::{Options, Picture, render};
#[doc(hidden)]
pub use process::memory::Allocator;
pub use render::Shading;
pub use scene::Scene;

/// Sums are single precision, which would stop registering samples not far beyond this.
const MAX_SAMPLES: u32 = 65_536;
