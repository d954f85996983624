//! Runs the filters of `kernels/film/` in launches as short as the caller wants.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use super::history::{ReprojectArguments, Reprojection};
use super::sums::SumBuffers;
use super::view::View;
use super::{GROUP, film};
use crate::gpu::cl::{self, Argument, Buffer, Context, Event, Kernel, Program, Queue};
use crate::gpu::layout::{DeviceStruct, device_struct, kernel_arguments};
use crate::gpu::{ProgramKey, Switch};
use crate::math::Size;

/// The distance between the taps at each level of the filter, in pixels. The last level removes the grid
/// that wide taps draw a speck out into.
pub(super) const SPACINGS: [u32; 6] = [1, 2, 4, 7, 14, 1];
/// How far away a pixel can affect another: two taps at each spacing, three for the variance, and two
/// for the blend. Checkpoints hold tiles with this margin.
pub(crate) const DENOISE_MARGIN: u32 = 64;

device_struct! {
    struct FilterLaunch {
        size: [u32; 2],
        first_row: u32,
        end_row: u32,
        spacing: u32,
        /// The words of the radiance's buffer for each pixel.
        words: u32,
        /// The most of the filtered picture that the result may have.
        strength: f32,
        /// Whether the result replaces the radiance's sums. Otherwise its means replace the features.
        writes_back: u32,
    }
}

impl FilterLaunch {
    fn items(&self) -> [usize; 2] {
        [self.size[0], self.end_row - self.first_row].map(|count| count as usize)
    }
}

device_struct! {
    struct FilterPixel {
        /// The radiance over the guide colour.
        irradiance: [f32; 3],
        variance: f32,
        color: [f32; 3],
        color_variance: f32,
    }
}

kernel_arguments! {
    struct DenoiseArguments as DENOISE {
        launch: "FilterLaunch",
        radiance: "global float4*",
        guides: "global const Guides*",
        /// Each pixel's mean normal and inverse depth.
        features: "global float4*",
        from: "global const FilterPixel*",
        to: "global FilterPixel*",
    }
}

/// One pass over the pixels. Each must have covered them all before the next begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FilterPass {
    Reproject,
    Demodulate,
    EstimateVariance,
    Level { spacing: u32 },
    Remodulate,
    BlendWithRaw,
    Tonemap,
}

impl FilterPass {
    pub fn of_denoiser(spacings: &[u32]) -> impl Iterator<Item = Self> {
        let levels = spacings.iter().map(|&spacing| Self::Level { spacing });
        [Self::Demodulate, Self::EstimateVariance]
            .into_iter()
            .chain(levels)
            .chain([Self::Remodulate, Self::BlendWithRaw])
    }
}

/// Some passes over a picture, and how far they have got.
#[derive(Debug)]
pub(crate) struct Filtering {
    pub(super) size: Size,
    passes: Vec<FilterPass>,
    /// The rows of all passes, counted on from one to the next.
    rows_done: usize,
}

/// One launch's share of a [`Filtering`].
pub(super) struct FilterStep {
    pub pass: FilterPass,
    pub rows: Range<u32>,
    /// Which of the two scratch buffers it reads.
    pub is_odd: bool,
}

impl Filtering {
    pub(super) fn new(size: Size, passes: impl IntoIterator<Item = FilterPass>) -> Self {
        Self { size, passes: Vec::from_iter(passes), rows_done: 0 }
    }

    pub fn is_complete(&self) -> bool {
        self.rows_done == self.passes.len() * self.size.height as usize
    }

    /// The pixels of all passes so far.
    pub fn pixels_done(&self) -> u64 {
        self.rows_done as u64 * u64::from(self.size.width)
    }

    /// The next launches, which together take about this many pixels through a pass.
    pub(super) fn take(&mut self, pixels: u64) -> Vec<FilterStep> {
        let (height, mut steps) = (self.size.height as usize, Vec::new());
        let rows = (pixels / u64::from(self.size.width)).clamp(1, u32::MAX.into()) as usize;
        let end =
            (self.rows_done + rows.next_multiple_of(GROUP[1])).min(self.passes.len() * height);
        while self.rows_done < end {
            let (index, first) = (self.rows_done / height, self.rows_done % height);
            let count = (height - first).min(end - self.rows_done);
            let rows = first as u32..(first + count) as u32;
            steps.push(FilterStep { pass: self.passes[index], rows, is_odd: index % 2 == 1 });
            self.rows_done += count;
        }
        steps
    }
}

#[derive(Debug)]
pub(super) struct FilterScratch {
    pub features: Buffer<[f32; 4]>,
    /// Each pass reads one and writes the other.
    pixels: [Buffer<FilterPixel>; 2],
}

impl FilterScratch {
    pub fn new(context: &Context) -> cl::Result<Self> {
        let pixels = [Buffer::new(context, 0)?, Buffer::new(context, 0)?];
        Ok(Self { features: Buffer::new(context, 0)?, pixels })
    }

    pub fn reserve(&mut self, context: &Context, pixels: usize) -> cl::Result<()> {
        self.features.reserve(context, pixels)?;
        self.pixels.iter_mut().try_for_each(|buffer| buffer.reserve(context, pixels))
    }
}

#[derive(Debug)]
pub(super) struct Filters {
    reproject: Kernel,
    demodulate: Kernel,
    estimate_variance: Kernel,
    atrous_level: Kernel,
    remodulate: Kernel,
    blend_with_raw: Kernel,
}

impl Filters {
    pub fn new(context: &Context) -> cl::Result<Self> {
        static SOURCE: LazyLock<String> = LazyLock::new(|| {
            let layout = [
                "#include \"generated/film_layout.h\"\n".to_owned(),
                FilterLaunch::typedef(),
                FilterPixel::typedef(),
                Reprojection::typedef(),
                DenoiseArguments::declaration(),
                ReprojectArguments::declaration(),
            ];
            film::declare(&mut ProgramKey::new("film/filter.cl"))
                .set(Switch::Strata, 1u32)
                .generate("generated/render_layout.h", View::declaration())
                .generate("generated/filter_layout.h", layout.concat())
                .link()
        });
        let program = context.program(&SOURCE)?;
        Ok(Self {
            reproject: program.kernel(c"reproject")?,
            demodulate: program.kernel(c"demodulate")?,
            estimate_variance: program.kernel(c"estimate_variance")?,
            atrous_level: program.kernel(c"atrous_level")?,
            remodulate: program.kernel(c"remodulate")?,
            blend_with_raw: program.kernel(c"blend_with_raw")?,
        })
    }

    pub fn program(&self) -> Arc<Program> {
        self.reproject.program()
    }

    pub fn reproject(
        &mut self,
        queue: &Queue,
        launch: &FilterLaunch,
        arguments: ReprojectArguments,
    ) -> cl::Result<Event> {
        self.reproject.launch(queue, &arguments.to_vec(), launch.items(), GROUP)
    }

    /// `step` is of one of [`FilterPass::of_denoiser`].
    pub fn denoise(
        &mut self,
        queue: &Queue,
        step: &FilterStep,
        mut launch: FilterLaunch,
        sums: &SumBuffers,
        scratch: &FilterScratch,
    ) -> cl::Result<Event> {
        let kernel = match step.pass {
            FilterPass::Demodulate => &mut self.demodulate,
            FilterPass::EstimateVariance => &mut self.estimate_variance,
            FilterPass::Level { spacing } => {
                launch.spacing = spacing;
                &mut self.atrous_level
            }
            FilterPass::Remodulate => &mut self.remodulate,
            FilterPass::BlendWithRaw => &mut self.blend_with_raw,
            pass => unreachable!("{pass:?} is no pass of the denoiser"),
        };
        let arguments = DenoiseArguments {
            launch: Argument::value(&launch),
            radiance: sums.accumulators.argument(),
            guides: sums.guides.argument(),
            features: scratch.features.argument(),
            from: scratch.pixels[usize::from(step.is_odd)].argument(),
            to: scratch.pixels[usize::from(!step.is_odd)].argument(),
        };
        kernel.launch(queue, &arguments.to_vec(), launch.items(), GROUP)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_margin_holds_all_that_a_pixel_depends_on() {
        assert!(2 * SPACINGS.iter().sum::<u32>() + 3 + 2 <= DENOISE_MARGIN);
    }

    #[test]
    fn steps_cover_each_pass_once_and_in_order() {
        let passes = [FilterPass::Demodulate, FilterPass::Tonemap];
        let mut filtering = Filtering::new(Size { width: 10, height: 20 }, passes);
        let mut take = |pixels| {
            Vec::from_iter(filtering.take(pixels).into_iter().map(|it| (it.pass, it.rows)))
        };
        assert_eq!(take(150), [(passes[0], 0..16)]);
        assert_eq!(take(0), [(passes[0], 16..20), (passes[1], 0..4)]);
        assert_eq!(take(u64::MAX), [(passes[1], 4..20)]);
        assert!(filtering.is_complete() && filtering.pixels_done() == 400);
    }
}
