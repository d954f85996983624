//! The compiled kernel that traces rays and adds their radiance to a film.

use super::GROUP;
use super::film::Film;
use super::gpu_scene::GpuScene;
use super::kernel_config::KernelConfig;
use super::launch::Launch;
use super::view::View;
use crate::gpu::ProgramKey;
use crate::gpu::cl::{self, Argument, Context, Event, Image, Kernel, Queue};
use crate::gpu::layout::kernel_arguments;

kernel_arguments! {
    struct TraceArguments as TRACE {
        view: "View",
        launch: "Launch",
        accumulators: "global float4*",
        dropped: "volatile global uint*",
        /// Only an unlit integrator writes the image. Otherwise the film's tone map does.
        image: "write_only image2d_t",
    }
}

#[derive(Debug)]
pub(super) struct Pipeline {
    pub key: ProgramKey,
    kernel: Kernel,
    strata: u32,
}

impl Pipeline {
    pub fn compile(context: &Context, config: &KernelConfig) -> cl::Result<Self> {
        let key = config.trace_key();
        let kernel = context.program_within(&key.link(), config.registers())?.kernel(c"trace")?;
        Ok(Self { key, kernel, strata: config.strata() })
    }

    /// The rows of pixels that a row of work-groups covers.
    pub fn strip_height(&self) -> u32 {
        GROUP[1] as u32 * self.strata
    }

    pub fn trace(
        &mut self,
        queue: &Queue,
        scene: &GpuScene,
        view: &View,
        launch: &Launch,
        film: &Film,
        image: &Image,
    ) -> cl::Result<Event> {
        let own = TraceArguments {
            view: Argument::value(view),
            launch: Argument::value(launch),
            accumulators: film.accumulator.argument(),
            dropped: film.dropped.argument(),
            image: image.argument(),
        };
        let arguments = [scene.arguments(), own.to_vec()].concat();
        let items =
            launch.items().map(|count| count.next_multiple_of(self.strip_height() as usize));
        self.kernel.launch(queue, &arguments, items, GROUP)
    }
}
