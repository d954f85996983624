//! The accumulation buffer, and the kernels that turn it into an image.
//!
//! The tracer only adds linear radiance here. Filters such as the denoiser work on those sums, and
//! the tone map comes last, in a small program of its own.

use std::sync::{Arc, LazyLock};

use super::denoise::{DenoiseArguments, Denoiser};
use super::launch::Launch;
use super::{Frame, GROUP, Pass, RenderSettings, Shading, Tonemap};
use crate::gpu::ProgramKey;
use crate::gpu::cl::{self, Argument, Buffer, Event, Image, Kernel, Program, Queue};
use crate::gpu::layout::{DeviceStruct, device_enum, device_struct, kernel_arguments};
use crate::scene::graph::Lens;

device_struct! {
    /// The sums over one pixel's samples. Without AOVs, the buffer has only the first word of each.
    struct Accumulator {
        radiance: [f32; 3],
        coverage: f32,
        albedo: [f32; 3],
        squared_brightness: f32,
        normal: [f32; 3],
        depth: f32,
    }
}

device_enum! {
    /// Turns the mean of a pixel's samples into its colour.
    enum DisplayTransform {
        Linear = "DISPLAY_LINEAR",
        Srgb = "DISPLAY_SRGB",
        Agx = "DISPLAY_AGX",
        Aces = "DISPLAY_ACES",
        Heat = "DISPLAY_HEAT",
    }
}

impl DisplayTransform {
    pub fn of(settings: RenderSettings) -> Self {
        match (settings.pass, settings.tonemap) {
            (Pass::Mask | Pass::Depth | Pass::Normal, _) => Self::Linear,
            (Pass::Steps, _) => Self::Heat,
            (Pass::Albedo, _) | (_, Tonemap::None) => Self::Srgb,
            _ if settings.shading == Shading::Classic => Self::Srgb,
            (_, Tonemap::Agx) => Self::Agx,
            (_, Tonemap::Aces) => Self::Aces,
        }
    }
}

device_struct! {
    struct Display {
        /// A [`DisplayTransform`].
        transform: u32,
        /// A factor on the radiance.
        exposure: f32,
        /// The step between the image's values, or 0 to round to them.
        dither: f32,
        is_transparent: u32,
        /// The words of the accumulation buffer for each pixel.
        words: u32,
        /// Whether each pixel's radiance and coverage are replaced by its unrounded colour.
        writes_back: u32,
    }
}

impl Display {
    pub fn new(settings: RenderSettings, lens: Lens) -> Self {
        let stops = lens.exposure.filter(|_| settings.is_lit()).unwrap_or(0.0);
        Self {
            transform: DisplayTransform::of(settings) as u32,
            exposure: stops.exp2() as f32,
            dither: if settings.is_lit() && settings.is_dithered() { 1.0 / 255.0 } else { 0.0 },
            is_transparent: settings.is_transparent.into(),
            words: settings.words() as u32,
            writes_back: 0,
        }
    }
}

kernel_arguments! {
    struct TonemapArguments as TONEMAP {
        accumulators: "global float4*",
        launch: "Launch",
        display: "Display",
        image: "write_only image2d_t",
    }
}

/// Gives `key` the declarations that the kernels in `kernels/film/` share with this module.
pub(super) fn declare(key: &mut ProgramKey) -> &mut ProgramKey {
    static LAYOUT: LazyLock<String> = LazyLock::new(|| {
        [
            Launch::typedef(),
            Accumulator::typedef(),
            DisplayTransform::declaration(),
            Display::typedef(),
            TonemapArguments::declaration(),
            DenoiseArguments::declaration(),
        ]
        .concat()
    });
    key.generate("generated/film_layout.h", LAYOUT.clone())
}

#[derive(Debug)]
pub(super) struct Film {
    /// An [`Accumulator`] for each pixel of a tile, or its first word.
    pub accumulator: Buffer<[f32; 4]>,
    /// How many samples were left out because they were not finite.
    pub dropped: Buffer<u32>,
    /// The tone map and the denoiser are each compiled when it is first needed.
    tonemap: Option<Kernel>,
    denoiser: Option<Denoiser>,
}

impl Film {
    pub fn new(queue: &Queue) -> cl::Result<Self> {
        let context = queue.context();
        let mut dropped = Buffer::new(context, 1)?;
        dropped.write(queue, &[0])?;
        Ok(Self { accumulator: Buffer::new(context, 0)?, dropped, tonemap: None, denoiser: None })
    }

    /// Writes the mean of each of the launch's pixels to `image`.
    pub fn tonemap(
        &mut self,
        queue: &Queue,
        launch: &Launch,
        display: &Display,
        image: &Image,
    ) -> cl::Result<Event> {
        let kernel = match &mut self.tonemap {
            Some(kernel) => kernel,
            none => {
                let source = declare(&mut ProgramKey::new("film/tonemap.cl")).link();
                none.insert(queue.context().program(&source)?.kernel(c"tonemap")?)
            }
        };
        let arguments = TonemapArguments {
            accumulators: self.accumulator.argument(),
            launch: Argument::value(launch),
            display: Argument::value(display),
            image: image.argument(),
        };
        kernel.launch(queue, &arguments.to_vec(), launch.items(), GROUP)
    }

    /// `frame` must be complete, and have AOVs.
    pub fn denoise(&mut self, queue: &Queue, frame: &Frame) -> cl::Result<()> {
        let denoiser = match &mut self.denoiser {
            Some(denoiser) => denoiser,
            none => none.insert(Denoiser::new(queue.context())?),
        };
        denoiser.run(queue, &self.accumulator, frame.tile, frame.samples)
    }

    pub fn program(&self) -> Option<Arc<Program>> {
        self.tonemap.as_ref().map(Kernel::program)
    }

    pub fn take_dropped(&mut self, queue: &Queue) -> cl::Result<u32> {
        let count = self.dropped.read(queue)?[0];
        self.dropped.write(queue, &[0]).map(|()| count)
    }
}
