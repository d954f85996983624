//! Runs the à-trous filter of `kernels/film/denoise.cl` over a tile's accumulation buffer.

use super::{GROUP, film};
use crate::gpu::ProgramKey;
use crate::gpu::cl::{self, Argument, Buffer, Context, Kernel, Queue};
use crate::gpu::layout::kernel_arguments;
use crate::math::Size;

/// The distance between the taps at each level of the filter, in pixels.
const SPACINGS: [i32; 5] = [1, 2, 4, 8, 16];
/// How far away a pixel can affect another: two taps at each spacing, and two for the variance.
pub(crate) const DENOISE_MARGIN: u32 = 64;

kernel_arguments! {
    struct DenoiseArguments as DENOISE {
        accumulators: "global Accumulator*",
        size: "int2",
        samples: "float",
        spacing: "int",
        from: "global const float4*",
        to: "global float4*",
    }
}

#[derive(Debug)]
pub(super) struct Denoiser {
    demodulate: Kernel,
    atrous_level: Kernel,
    remodulate: Kernel,
    /// Each level reads one and writes the other.
    irradiance: [Buffer<[f32; 4]>; 2],
}

impl Denoiser {
    pub fn new(context: &Context) -> cl::Result<Self> {
        let program =
            context.program(&film::declare(&mut ProgramKey::new("film/denoise.cl")).link())?;
        Ok(Self {
            demodulate: program.kernel(c"demodulate")?,
            atrous_level: program.kernel(c"atrous_level")?,
            remodulate: program.kernel(c"remodulate")?,
            irradiance: [Buffer::new(context, 0)?, Buffer::new(context, 0)?],
        })
    }

    /// `sums` holds `samples` samples of each pixel, with AOVs.
    pub fn run(
        &mut self,
        queue: &Queue,
        accumulators: &Buffer<[f32; 4]>,
        tile: Size,
        samples: u32,
    ) -> cl::Result<()> {
        for buffer in &mut self.irradiance {
            buffer.reserve(queue.context(), tile.pixels())?;
        }
        let (size, samples) = (<[u32; 2]>::from(tile), samples as f32);
        let [mut from, mut to] = self.irradiance.each_ref().map(Buffer::argument);
        let mut launch = |kernel: &mut Kernel, spacing: i32| {
            let arguments = DenoiseArguments {
                accumulators: accumulators.argument(),
                size: Argument::value(&size),
                samples: Argument::value(&samples),
                spacing: Argument::value(&spacing),
                from,
                to,
            }
            .to_vec();
            let launched = kernel.launch(queue, &arguments, size.map(|side| side as usize), GROUP);
            std::mem::swap(&mut from, &mut to);
            launched.map(drop)
        };
        launch(&mut self.demodulate, 0)?;
        for spacing in SPACINGS {
            launch(&mut self.atrous_level, spacing)?;
        }
        launch(&mut self.remodulate, 0)
    }
}
