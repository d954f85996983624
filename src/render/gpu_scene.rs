//! A scene on a device: its SDFs, media and lights.

use std::sync::Arc;
use std::time::Duration;

use super::ambient_probe::ProbeUse;
use super::kernel_config::KernelConfig;
use super::lights::Lights;
use super::media::Media;
use super::view::View;
use super::{Camera, Motion, RenderSettings};
use crate::accel::Evaluator;
use crate::gpu::cl::{self, Argument, Context, Program, Queue};
use crate::math::{Aabb, Size, Vec3};
use crate::scene::graph::Lens;
use crate::sdf::Revision;

#[derive(Debug)]
pub(super) struct GpuScene {
    /// One evaluator for the opaque SDF, then one for any glass.
    evaluators: Vec<Evaluator>,
    media: Media,
    pub lights: Lights,
    pub lens: Lens,
    motion: Motion,
    /// See [`SceneGraph::backdrop`](crate::scene::graph::SceneGraph::backdrop).
    pub backdrop: Option<Vec3>,
    /// Where render space has its origin, in the world.
    pub origin: Vec3,
    /// What a default camera would frame, in render space.
    subject: Aabb,
    /// Where a camera may have walls all around it, in render space.
    indoors: Aabb,
}

impl GpuScene {
    /// It holds no shapes and no lights until [`Self::load`].
    pub fn new(context: &Context, config: &KernelConfig) -> cl::Result<Self> {
        let evaluators = config.parts.iter().map(|_| Evaluator::new(context));
        Ok(Self {
            evaluators: evaluators.collect::<cl::Result<_>>()?,
            media: Media::new(context)?,
            lights: Lights::new(context)?,
            lens: Lens::default(),
            motion: Motion::default(),
            backdrop: None,
            origin: Vec3::zeros(),
            subject: Aabb::EMPTY,
            indoors: Aabb::EMPTY,
        })
    }

    /// Replaces the scene with one that has the same program, and reuses the buffers. Returns the
    /// time that went on compiling the grid's kernels.
    pub fn load(&mut self, queue: &Queue, config: &KernelConfig) -> cl::Result<Duration> {
        self.media.load(queue, config.compiled)?;
        self.load_lights_and_view(queue, config)?;
        let parts = self.evaluators.iter_mut().zip(&config.parts);
        parts.map(|(evaluator, &(sdf, method))| evaluator.load(queue, sdf, method)).sum()
    }

    /// Like [`Self::load`], where it holds what the scene was before [`CompiledScene::revise`](super::CompiledScene::revise).
    pub fn revise(
        &mut self,
        queue: &Queue,
        config: &KernelConfig,
        revisions: &[Revision; 2],
    ) -> cl::Result<()> {
        self.load_lights_and_view(queue, config)?;
        let ((sdf, method), has_glass) = (config.parts[0], config.parts.len() > 1);
        self.evaluators[0].revise(queue, sdf, method, &revisions[usize::from(has_glass)])
    }

    fn load_lights_and_view(&mut self, queue: &Queue, config: &KernelConfig) -> cl::Result<()> {
        let compiled = config.compiled;
        (self.lens, self.origin) = (compiled.graph.lens, compiled.sdf.origin);
        (self.motion, self.backdrop) = (compiled.motion, compiled.graph.backdrop());
        self.subject = compiled.sdf.subject;
        let opaque = config.parts[0].0;
        self.indoors = if opaque.plane_count > 1 { Aabb::INFINITE } else { opaque.bounds };
        self.lights.load(queue, compiled, config.settings)
    }

    /// Makes it fit for a launch that casts no ray.
    pub fn load_blank(&mut self, context: &Context, config: &KernelConfig) -> cl::Result<()> {
        if config.compiled.graph.media.is_empty() { Ok(()) } else { self.media.load_blank(context) }
    }

    /// Gets the kernels that would build a grid for the scene.
    pub fn compile(&mut self, queue: &Queue, config: &KernelConfig) -> cl::Result<()> {
        self.evaluators[0].compile(queue, config.parts[0].0)
    }

    /// Gets the kernels that its grids would need after an edit that keeps the program.
    pub fn compile_for_edits(
        &mut self,
        context: &Context,
        config: &KernelConfig,
    ) -> cl::Result<()> {
        let mut parts = self.evaluators.iter_mut().zip(&config.parts);
        parts.try_for_each(|(evaluator, &(sdf, _))| evaluator.compile_for_edits(context, sdf))
    }

    pub fn programs(&self) -> impl Iterator<Item = Arc<Program>> {
        self.evaluators.iter().flat_map(Evaluator::programs).chain(self.lights.probe.program())
    }

    /// `camera` is in the world.
    pub fn view(
        &self,
        camera: Camera,
        lens: Lens,
        settings: RenderSettings,
        picture: Size,
    ) -> View {
        let camera = camera.measured_from(self.origin);
        let is_probed = settings.is_preview() && self.indoors.holds(camera.from);
        let probe = if is_probed { ProbeUse::IsRead } else { ProbeUse::None };
        let view = View::new(&camera, lens, settings, picture, &self.subject);
        View { probe: probe as u32, ..view.moving(self.motion) }
    }

    /// The values of the kernels' `SCENE_PARAMETERS`.
    pub fn arguments(&self) -> Vec<Argument<'_>> {
        let sdfs = self.evaluators.iter().flat_map(Evaluator::arguments);
        sdfs.chain(self.media.arguments()).chain(self.lights.arguments()).collect()
    }

    pub fn bake_time(&self) -> Duration {
        self.evaluators.iter().map(Evaluator::bake_time).sum()
    }

    pub fn device_bytes(&self) -> usize {
        self.evaluators.iter().map(Evaluator::device_bytes).sum::<usize>()
            + self.media.device_bytes()
            + self.lights.device_bytes()
    }
}
