//! From a [`World`] to the pixels of any OpenCL image.
//!
//! A [`Renderer`] has three parts. The `GpuScene` holds the SDFs, media and lights. The `Pipeline` is
//! the compiled tracer, which adds radiance to the `Film`, and the film tone-maps that to the image.
//!
//! A renderer never blocks for long. Each call traces as much of a [`Frame`] as the device manages in
//! some tens of milliseconds.

mod atmosphere;
mod camera;
mod denoise;
mod dome;
mod facets;
#[cfg(test)]
mod far_tests;
mod film;
mod frame;
mod gpu_scene;
mod kernel_config;
#[cfg(test)]
mod language_tests;
mod lattice;
mod launch;
mod lights;
mod look;
mod media;
#[cfg(test)]
mod media_tests;
mod pace;
#[cfg(test)]
mod path_tests;
mod picking;
mod pipeline;
mod renderer;
#[cfg(test)]
mod tests;
mod transfer;
mod view;
mod world;

pub(crate) use camera::Camera;
pub(crate) use denoise::DENOISE_MARGIN;
pub(crate) use frame::{Frame, Reached};
pub use look::Shading;
pub(crate) use look::{Look, Pass, Tonemap};
pub(crate) use pace::Pace;
pub(crate) use picking::{Answer, Question, Spot};
pub(crate) use renderer::Renderer;
pub(crate) use world::World;

use crate::math::Size;

/// The work-group of every kernel that has a work-item for each pixel.
const GROUP: [usize; 2] = [8, 8];
/// Tiles no larger than this keep device memory small, and images within what every device allows.
pub(crate) const LARGEST_TILE: Size = Size { width: 2048, height: 1152 };
