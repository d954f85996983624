//! The samples of a window's earlier frames, for `kernels/film/reproject.cl` to merge with the next.

use super::denoise::{FilterLaunch, FilterPixel};
use super::sums::{Guides, SumBuffers};
use super::view::View;
use super::{Camera, Frame, RenderSettings};
use crate::gpu::cl::{self, Argument, Buffer, Context, Device};
use crate::gpu::layout::{device_struct, kernel_arguments};
use crate::math::Size;
use crate::scene::graph::Lens;

/// The most that history counts for, in frames like the one that it is merged with. More would lag
/// behind highlights, and blur.
const MAX_FRAMES: f32 = 8.0;
/// The same just after the scene has changed. Noise hides a shadow that has moved, so only a short
/// memory keeps it from leaving a trail.
const MAX_FRAMES_AFTER_CHANGE: f32 = 2.0;

device_struct! {
    struct Reprojection {
        frame_size: [u32; 2],
        history_size: [u32; 2],
        /// A factor on the history's samples.
        history_weight: f32,
        /// They then count for no more than this many frames, of this many samples each.
        max_frames: f32,
        frame_samples: f32,
        unused: u32,
    }
}

kernel_arguments! {
    struct ReprojectArguments as REPROJECT {
        launch: "FilterLaunch",
        reprojection: "Reprojection",
        view: "View",
        old_view: "View",
        frame_radiance: "global const float4*",
        frame_guides: "global const Guides*",
        history_radiance: "global const float4*",
        history_guides: "global const Guides*",
        radiance: "global float4*",
        guides: "global Guides*",
        /// The radiance again, for a picture that is not denoised.
        means: "global float4*",
    }
}

/// Whether a device has room for the history and the filters of a window.
pub(crate) fn has_room_for_history(device: &Device, window: Size) -> bool {
    let (word, pixels) = (size_of::<[f32; 4]>(), window.pixels() as u64);
    let each = 3 * (word + size_of::<Guides>()) + 2 * size_of::<FilterPixel>() + word;
    each as u64 * pixels <= device.memory_bytes / 2
        && size_of::<Guides>() as u64 * pixels <= device.max_buffer_bytes
}

/// How a picture was taken.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shot {
    pub camera: Camera,
    pub lens: Lens,
    pub size: Size,
}

#[derive(Debug)]
pub(super) struct History {
    /// What is merged with a frame, and the result. Each has a shot once it is whole.
    earlier: (SumBuffers, Option<Shot>),
    latest: (SumBuffers, Option<Shot>),
    reprojection: Reprojection,
    /// How many drafts there have been. Each takes other sample points.
    pub drafts: u32,
    pub has_scene_changed: bool,
}

impl History {
    pub fn new(context: &Context) -> cl::Result<Self> {
        Ok(Self {
            earlier: (SumBuffers::new(context)?, None),
            latest: (SumBuffers::new(context)?, None),
            reprojection: Reprojection::default(),
            drafts: 0,
            has_scene_changed: false,
        })
    }

    /// Gets ready to merge `frame` into a picture of this size. If it `has_frame` already, with fewer
    /// samples, those are not counted again. `strength` is a factor on the earlier frames.
    pub fn begin(
        &mut self,
        context: &Context,
        frame: &Frame,
        size: Size,
        has_frame: bool,
        strength: f32,
    ) -> cl::Result<()> {
        if self.latest.1.is_some() && !has_frame {
            std::mem::swap(&mut self.earlier, &mut self.latest);
        }
        self.latest.1 = None;
        let old = self.earlier.1.map(|shot| shot.size);
        let share = |of: Size| (of.pixels() as f32 / size.pixels() as f32).min(1.0);
        let max_frames = if self.has_scene_changed { MAX_FRAMES_AFTER_CHANGE } else { MAX_FRAMES };
        let each =
            if frame.is_draft { frame.samples as f32 * share(frame.picture).sqrt() } else { 1.0 };
        self.reprojection = Reprojection {
            frame_size: frame.picture.into(),
            history_size: old.unwrap_or(size).into(),
            history_weight: strength * old.map_or(0.0, share),
            max_frames,
            frame_samples: strength * each,
            unused: 0,
        };
        let settings = RenderSettings { is_live: true, ..RenderSettings::DEFAULT };
        self.latest.0.reserve(context, settings, size.pixels())
    }

    pub fn earlier_shot(&self) -> Option<Shot> {
        self.earlier.1
    }

    /// `views` are those of the result and of the earlier shot.
    pub fn arguments<'a>(
        &'a self,
        launch: &'a FilterLaunch,
        [view, old_view]: &'a [View; 2],
        frame: &'a SumBuffers,
        means: &'a Buffer<[f32; 4]>,
    ) -> ReprojectArguments<'a> {
        ReprojectArguments {
            launch: Argument::value(launch),
            reprojection: Argument::value(&self.reprojection),
            view: Argument::value(view),
            old_view: Argument::value(old_view),
            frame_radiance: frame.accumulators.argument(),
            frame_guides: frame.guides.argument(),
            history_radiance: self.earlier.0.accumulators.argument(),
            history_guides: self.earlier.0.guides.argument(),
            radiance: self.latest.0.accumulators.argument(),
            guides: self.latest.0.guides.argument(),
            means: means.argument(),
        }
    }

    /// All rows have been merged.
    pub fn end(&mut self, shot: Shot) {
        (self.latest.1, self.has_scene_changed) = (Some(shot), false);
    }

    pub fn merged(&self) -> &SumBuffers {
        &self.latest.0
    }
}
