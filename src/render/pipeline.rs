//! The compiled kernel that traces rays and adds their radiance to a film.

use std::sync::Arc;

use super::gpu_scene::GpuScene;
use super::kernel_config::KernelConfig;
use super::launch::Launch;
use super::sums::SumBuffers;
use super::view::View;
use super::{DOUBLE_GROUP, GROUP};
use crate::gpu::cl::{self, Argument, Buffer, Context, Event, Image, Kernel, Program, Queue};
use crate::gpu::layout::kernel_arguments;
use crate::gpu::{ProgramKey, Switch};

kernel_arguments! {
    struct TraceArguments as TRACE {
        view: "View",
        launch: "Launch",
        /// How many items the launch has along each axis, in whole blocks of strata.
        items: "uint2",
        /// The counter from which refilling work-items take items. It is 0 between launches.
        next_item: "volatile global uint*",
        accumulators: "global float4*",
        guides: "global Guides*",
        dropped: "volatile global uint*",
        /// Only an unlit integrator writes the image. Otherwise the film's tone map does.
        image: "write_only image2d_t",
    }
}

/// What a launch of the tracer writes to.
pub(super) struct Outputs<'a> {
    pub sums: &'a SumBuffers,
    pub dropped: &'a Buffer<u32>,
    pub image: &'a Image,
}

/// As many work-items as any compute unit can hold. Those that start late find nothing left, and end.
const REFILLING_ITEMS_PER_UNIT: usize = 2048;
/// How many refilling work-items keep in step.
const REFILLING_GROUP: usize = 256;

#[derive(Debug)]
pub(super) struct Pipeline {
    pub key: ProgramKey,
    kernel: Kernel,
    strata: u32,
    refills: bool,
    next_item: Buffer<u32>,
}

impl Pipeline {
    pub fn compile(queue: &Queue, config: &KernelConfig) -> cl::Result<Self> {
        let (context, key) = (queue.context(), config.trace_key());
        let refills = config.refills(context.device());
        let source = source(key.clone(), refills);
        let program = context.program_within(&source, config.registers(context.device()))?;
        let mut next_item = Buffer::new(context, 1)?;
        next_item.write(queue, &[0])?;
        Ok(Self {
            key,
            kernel: program.kernel(c"trace")?,
            strata: config.strata(),
            refills,
            next_item,
        })
    }

    pub fn is_cached(context: &Context, config: &KernelConfig) -> bool {
        let source = source(config.trace_key(), config.refills(context.device()));
        context.has_cached(&source, config.registers(context.device()))
    }

    pub fn program(&self) -> Arc<Program> {
        self.kernel.program()
    }

    /// The rows of pixels that a row of blocks of 8 x 8 work-items covers.
    pub fn strip_height(&self) -> u32 {
        GROUP[1] as u32 * self.strata
    }

    pub fn trace(
        &mut self,
        queue: &Queue,
        scene: &GpuScene,
        view: &View,
        launch: &Launch,
        Outputs { sums, dropped, image }: Outputs,
    ) -> cl::Result<Event> {
        let items =
            launch.items().map(|count| count.next_multiple_of(self.strip_height() as usize));
        let counts = items.map(|count| count as u32);
        let own = TraceArguments {
            view: Argument::value(view),
            launch: Argument::value(launch),
            items: Argument::value(&counts),
            next_item: self.next_item.argument(),
            accumulators: sums.accumulators.argument(),
            guides: sums.guides.argument(),
            dropped: dropped.argument(),
            image: image.argument(),
        };
        let arguments = [scene.arguments(), own.to_vec()].concat();
        if !self.refills {
            return self.kernel.launch(queue, &arguments, items, DOUBLE_GROUP);
        }
        let resident = REFILLING_ITEMS_PER_UNIT * queue.context().device().compute_units as usize;
        self.kernel.launch(
            queue,
            &arguments,
            [resident.min(items[0] * items[1])],
            [REFILLING_GROUP],
        )
    }
}

fn source(mut key: ProgramKey, refills: bool) -> String {
    key.set(Switch::Refills, refills).link()
}
