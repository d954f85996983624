//! The accumulation buffer, and the kernels that turn it into an image.
//!
//! The tracer only adds linear radiance here. Filters such as the denoiser work on those sums, and
//! the tone map comes last, in a small program of its own.

use std::sync::{Arc, LazyLock};

use super::bloom::Glow;
use super::denoise::{FilterScratch, Filters};
use super::gpu_scene::GpuScene;
use super::history::History;
use super::launch::Launch;
use super::sums::{Accumulator, Guides, SumBuffers};
use super::{DOUBLE_GROUP, Pass, RenderSettings, Shading, Tonemap};
use crate::gpu::ProgramKey;
use crate::gpu::cl::{self, Argument, Buffer, Event, Image, Kernel, Program, Queue};
use crate::gpu::layout::{DeviceStruct, device_enum, device_struct, float3, kernel_arguments};
use crate::math::Size;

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

device_enum! {
    /// What the tone map leaves in the accumulation buffer.
    enum WriteBack {
        Nothing = "WRITES_NOTHING",
        /// Each pixel's unrounded colour and its opacity.
        Color = "WRITES_COLOR",
        /// Each pixel's radiance, with the glow and the backdrop in it.
        Radiance = "WRITES_RADIANCE",
    }
}

device_struct! {
    struct Display {
        /// The linear colour behind all that is covered. It shows as it is, with no exposure and no tone map.
        backdrop: [f32; 3],
        /// The share of the light that is in the glow.
        bloom: f32,
        glow_size: [u32; 2],
        picture_size: [u32; 2],
        /// A [`DisplayTransform`].
        transform: u32,
        /// A factor on the radiance.
        exposure: f32,
        /// The step between the image's values, or 0 to round to them.
        dither: f32,
        is_transparent: u32,
        has_backdrop: u32,
        /// The words of the accumulation buffer for each pixel.
        words: u32,
        /// A [`WriteBack`].
        writes_back: u32,
        unused: u32,
    }
}

impl Display {
    pub fn new(
        settings: RenderSettings,
        GpuScene { lens, backdrop, .. }: &GpuScene,
        picture: Size,
    ) -> Self {
        let if_lit = |number: Option<f64>| number.filter(|_| settings.is_lit()).unwrap_or(0.0);
        Self {
            backdrop: float3(backdrop.unwrap_or_default()),
            bloom: if_lit(lens.bloom) as f32,
            picture_size: picture.into(),
            transform: DisplayTransform::of(settings) as u32,
            exposure: if_lit(lens.exposure).exp2() as f32,
            dither: if settings.is_lit() && settings.is_dithered() { 1.0 / 255.0 } else { 0.0 },
            is_transparent: settings.is_transparent.into(),
            has_backdrop: (backdrop.is_some() && settings.is_lit() && !settings.is_transparent)
                .into(),
            words: settings.words() as u32,
            writes_back: WriteBack::Nothing as u32,
            ..Self::default()
        }
    }
}

kernel_arguments! {
    struct TonemapArguments as TONEMAP {
        accumulators: "global float4*",
        glow: "global const float4*",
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
            Guides::typedef(),
            DisplayTransform::declaration(),
            WriteBack::declaration(),
            Display::typedef(),
            TonemapArguments::declaration(),
        ]
        .concat()
    });
    key.generate("generated/film_layout.h", LAYOUT.clone())
}

/// The memory that grows with the picture.
#[derive(Debug)]
pub(super) struct FilmBuffers {
    pub sums: SumBuffers,
    pub history: History,
    pub scratch: FilterScratch,
}

/// The kernel that writes the mean of each of a launch's pixels to an image.
#[derive(Debug)]
pub(super) struct Tonemapper {
    kernel: Option<Kernel>,
    pub glow: Glow,
}

impl Tonemapper {
    pub fn run(
        &mut self,
        queue: &Queue,
        accumulators: &Buffer<[f32; 4]>,
        launch: &Launch,
        display: &Display,
        image: &Image,
    ) -> cl::Result<Event> {
        let kernel = match &mut self.kernel {
            Some(kernel) => kernel,
            none => {
                let source = declare(&mut ProgramKey::new("film/tonemap.cl")).link();
                none.insert(queue.context().program(&source)?.kernel(c"tonemap")?)
            }
        };
        let display = &match self.glow.source {
            Some(source) => Display { glow_size: source.size.into(), ..*display },
            None => Display { bloom: 0.0, ..*display },
        };
        let arguments = TonemapArguments {
            glow: self.glow.pixels.argument(),
            accumulators: accumulators.argument(),
            launch: Argument::value(launch),
            display: Argument::value(display),
            image: image.argument(),
        };
        kernel.launch(queue, &arguments.to_vec(), launch.items(), DOUBLE_GROUP)
    }
}

#[derive(Debug)]
pub(super) struct Film {
    pub buffers: FilmBuffers,
    /// How many samples were left out because they were not finite.
    pub dropped: Buffer<u32>,
    /// The tone map and the filters are each compiled when it is first needed.
    pub tonemapper: Tonemapper,
    pub filters: Option<Filters>,
}

impl Film {
    pub fn new(queue: &Queue) -> cl::Result<Self> {
        let context = queue.context();
        let buffers = FilmBuffers {
            sums: SumBuffers::new(context)?,
            history: History::new(context)?,
            scratch: FilterScratch::new(context)?,
        };
        let dropped = Buffer::with(queue, &[0])?;
        Ok(Self {
            buffers,
            dropped,
            tonemapper: Tonemapper { kernel: None, glow: Glow::new(context)? },
            filters: None,
        })
    }

    pub fn programs(&self) -> impl Iterator<Item = Arc<Program>> {
        let tonemap = self.tonemapper.kernel.as_ref().map(Kernel::program);
        tonemap.into_iter().chain(self.filters.as_ref().map(Filters::program))
    }

    pub fn take_dropped(&mut self, queue: &Queue) -> cl::Result<u32> {
        let count = self.dropped.read(queue)?[0];
        self.dropped.write(queue, &[0]).map(|()| count)
    }
}
