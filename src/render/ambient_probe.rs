//! Measures the light around the camera for `preview`; see `kernels/shading/ambient_probe.cl`.

use std::sync::Arc;

use crate::gpu::cl::{self, Argument, Buffer, Context, Event, Program, Queue};
use crate::gpu::layout::{DeviceStruct, defines, device_enum, device_struct, kernel_arguments};
use crate::gpu::{LazyKernel, ProgramKey};
use crate::math::Size;

/// The tracer takes the probe's rays for the pixels of a picture of this size.
pub(super) const SIZE: Size = Size { width: 64, height: 32 };

device_enum! {
    /// What a launch has to do with the probe.
    enum ProbeUse {
        None = "PROBE_IS_UNUSED",
        Measures = "PROBE_MEASURES",
        IsRead = "PROBE_IS_READ",
    }
}

device_struct! {
    /// What one ray has found, or the sum over many. All but `enclosed` are multiplied by `area`.
    struct ProbeSample {
        /// What the wall reflects of the lights.
        direct: [f32; 3],
        /// 1 if a second ray, from the wall, has met another.
        enclosed: f32,
        albedo: [f32; 3],
        /// How much wall the ray stands for, or 0 if it has met none.
        area: f32,
        /// What the second ray brings of the sky, and what a light path brings.
        incoming: [f32; 3],
        occluded_area: f32,
    }
}

kernel_arguments! {
    struct SumArguments as PROBE_SUM {
        samples: "global ProbeSample*",
        stride: "uint",
        count: "uint",
    }
}

pub(super) fn declaration() -> String {
    let sizes = defines(&[("PROBE_WIDTH", SIZE.width), ("PROBE_RAYS", SIZE.width * SIZE.height)]);
    sizes + &ProbeUse::declaration() + &ProbeSample::typedef()
}

#[derive(Debug)]
pub(super) struct AmbientProbe {
    pub samples: Buffer<ProbeSample>,
    sum: LazyKernel,
}

impl AmbientProbe {
    pub fn new(context: &Context) -> cl::Result<Self> {
        let mut key = ProgramKey::new("shading/probe_sum.cl");
        key.generate("generated/probe_layout.h", declaration() + &SumArguments::declaration());
        Ok(Self { samples: Buffer::new(context, 0)?, sum: LazyKernel::new(key, c"sum_probe") })
    }

    pub fn reserve(&mut self, context: &Context) -> cl::Result<()> {
        self.samples.reserve(context, SIZE.pixels())
    }

    /// Leaves the sum of all samples in the first.
    pub fn sum(&mut self, queue: &Queue) -> cl::Result<Vec<Event>> {
        let kernel = self.sum.get(queue.context())?;
        let pass = |[stride, count]: [u32; 2]| {
            let arguments = SumArguments {
                samples: self.samples.argument(),
                stride: Argument::value(&stride),
                count: Argument::value(&count),
            };
            kernel.launch(queue, &arguments.to_vec(), [stride as usize], [SIZE.width as usize])
        };
        [[SIZE.width, SIZE.height], [1, SIZE.width]].into_iter().map(pass).collect()
    }

    pub fn program(&self) -> Option<Arc<Program>> {
        self.sum.program()
    }
}
