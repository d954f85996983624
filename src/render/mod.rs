//! From a [`CompiledScene`] to the pixels of any OpenCL image.
//!
//! A [`Renderer`] has three parts. The `GpuScene` holds the SDFs, media and lights. The `Pipeline` is
//! the compiled tracer, which adds radiance to the `Film`, and the film tone-maps that to the image.
//!
//! A renderer never blocks for long. Each call traces as much of a [`Frame`] as the device manages in
//! some tens of milliseconds.

mod ambient_probe;
mod atmosphere;
mod bloom;
mod camera;
mod compiled_scene;
mod denoise;
#[cfg(test)]
mod device_tests;
mod environment_map;
mod film;
mod frame;
mod ggx_albedo;
mod gpu_scene;
mod history;
mod kernel_config;
mod launch;
mod launch_budget;
mod light_bvh;
mod lights;
mod media;
#[cfg(feature = "cli")]
mod oidn;
mod picking;
mod pipeline;
mod refinement;
mod renderer;
mod resolve;
mod settings;
mod sums;
mod transfer_function;
mod view;

pub(crate) use camera::{Camera, Motion};
pub(crate) use compiled_scene::CompiledScene;
pub(crate) use denoise::DENOISE_MARGIN;
pub(crate) use film::WriteBack;
pub(crate) use frame::{Frame, FrameProgress};
pub(crate) use history::has_room_for_history;
pub(crate) use launch_budget::LaunchBudget;
#[cfg(feature = "cli")]
pub(crate) use oidn::Oidn;
pub(crate) use picking::{PickQuery, PickResult, PickedSurface, Picker};
pub(crate) use refinement::{Budgets, Refinement, Shown};
pub(crate) use renderer::{Programs, Renderer};
pub use settings::Shading;
pub(crate) use settings::{Pass, RenderSettings, Tonemap};
pub(crate) use sums::Sums;

use crate::math::Size;

/// The work-group of a filter, and the block of pixels that a launch is cut by.
const GROUP: [usize; 2] = [8, 8];
/// The work-group of the tracer and the tone map. Where pixels take little work, as in the sky, a card
/// cannot start smaller groups fast enough to stay full.
const DOUBLE_GROUP: [usize; 2] = [GROUP[0], 2 * GROUP[1]];
/// Tiles no larger than this keep device memory small, and images within what every device allows.
pub(crate) const LARGEST_TILE: Size = Size { width: 2048, height: 1152 };
