//! Adds the light of lamps to the ambient probe; see `kernels/integrators/light_path.cl`.
//!
//! It is a program of its own. Within the tracer's, it slows every picture with a lamp by up to a tenth.

use std::sync::Arc;

use super::ambient_probe;
use super::gpu_scene::GpuScene;
use super::view::View;
use crate::gpu::ProgramKey;
use crate::gpu::cl::{self, Argument, Event, Kernel, Program, Queue};

#[derive(Debug)]
pub(super) struct LightPaths {
    key: ProgramKey,
    /// It is compiled when it is first needed.
    kernel: Option<Kernel>,
}

impl LightPaths {
    pub fn new(key: ProgramKey) -> Self {
        Self { key, kernel: None }
    }

    /// Follows the probe's rays from the eye. Unless the view is probing, it only compiles.
    pub fn trace(&mut self, queue: &Queue, scene: &GpuScene, view: &View) -> cl::Result<Event> {
        let kernel = match &mut self.kernel {
            Some(kernel) => kernel,
            none => none
                .insert(queue.context().program(&self.key.link())?.kernel(c"trace_light_paths")?),
        };
        let arguments = [scene.arguments(), vec![Argument::value(view)]].concat();
        let size = ambient_probe::SIZE;
        kernel.launch(queue, &arguments, [size.pixels()], [size.width as usize])
    }

    pub fn program(&self) -> Option<Arc<Program>> {
        self.kernel.as_ref().map(Kernel::program)
    }
}
