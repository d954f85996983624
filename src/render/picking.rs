//! Asks the device what is under the pointer and around the camera. Only a device can run a formula.

use super::gpu_scene::GpuScene;
use super::kernel_config::KernelConfig;
use super::media::FIRST_MEDIUM;
use super::view::View;
use super::{Camera, CompiledScene, RenderSettings, Renderer};
use crate::accel::EvalMethod;
use crate::gpu::ProgramKey;
use crate::gpu::cl::{self, Argument, Buffer, Event, Kernel, Queue};
use crate::gpu::layout::{device_struct, float4, kernel_arguments};
use crate::math::{Size, Vec2, Vec3};
use crate::scene::Span;
use crate::scene::graph::Lens;

/// One ray for the pointer, one for the heading, and the rest in all directions.
const RAYS: usize = 32;

device_struct! {
    struct PickRays {
        /// The pointer's position on the film, in pixels.
        pointer: [f32; 2],
        /// A launch with none only makes the driver finish compiling.
        count: u32,
        unused: u32,
        heading: [f32; 4],
    }
}

device_struct! {
    struct PickHit {
        position: [f32; 3],
        distance: f32,
        normal: [f32; 4],
        albedo: [f32; 4],
        is_found: u32,
        is_glass: u32,
        leaf: u32,
        unused: u32,
    }
}

kernel_arguments! {
    struct PickArguments as PICK {
        view: "View",
        rays: "PickRays",
        hits: "global PickHit*",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PickQuery {
    pub camera: Camera,
    /// The pointer's offset from the middle of the picture, rightwards and downwards, in its heights.
    pub place: Vec2,
    /// The direction that the camera is about to move in.
    pub heading: Vec3,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PickResult {
    /// The surface under the pointer.
    pub surface: Option<PickedSurface>,
    /// The distance to the nearest surface that any ray from the camera has met.
    pub clearance: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PickedSurface {
    pub position: Vec3,
    pub normal: Vec3,
    pub albedo: Vec3,
    /// An index into the scene's materials, or `u32::MAX` for a medium.
    pub material: u32,
    /// The shape's node. A section's face has none.
    pub node: Option<Span>,
}

#[derive(Debug)]
pub(crate) struct Picker {
    pub key: ProgramKey,
    kernel: Kernel,
    hits: Buffer<PickHit>,
    /// The settings decide whether glass is an SDF of its own, and so which leaves a hit refers to.
    settings: RenderSettings,
}

impl Picker {
    /// A picker serves every renderer whose scene gives its key.
    pub fn key_for(
        compiled: &CompiledScene,
        settings: RenderSettings,
        method: Option<EvalMethod>,
    ) -> ProgramKey {
        KernelConfig::new(compiled, settings, method).pick_key()
    }

    pub fn compile(
        queue: &Queue,
        compiled: &CompiledScene,
        settings: RenderSettings,
        method: Option<EvalMethod>,
    ) -> cl::Result<Self> {
        let (context, config) = (queue.context(), KernelConfig::new(compiled, settings, method));
        let key = config.pick_key();
        let kernel = context.program(&key.link())?.kernel(c"pick")?;
        let mut picker = Self { key, kernel, hits: Buffer::new(context, RAYS)?, settings };
        let mut scene = GpuScene::new(context, &config)?;
        scene.load_blank(context, &config)?;
        picker.launch(queue, &scene, &View::default(), &PickRays::default())?.wait()?;
        Ok(picker)
    }

    /// Casts the query's rays, and does not wait. `picture` sets their hit tolerance.
    pub fn start(
        &mut self,
        queue: &Queue,
        Renderer { scene, .. }: &Renderer,
        query: &PickQuery,
        picture: Size,
    ) -> cl::Result<()> {
        let lens = Lens { aperture: None, ..scene.lens };
        let view = scene.view(query.camera, lens, RenderSettings::DEFAULT, picture);
        let pointer =
            (query.place + Vec2::new(picture.aspect(), 1.0) / 2.0) * f64::from(picture.height);
        let rays = PickRays {
            pointer: pointer.cast().into(),
            count: RAYS as u32,
            unused: 0,
            heading: float4(query.heading),
        };
        self.launch(queue, scene, &view, &rays).map(drop)
    }

    fn launch(
        &mut self,
        queue: &Queue,
        scene: &GpuScene,
        view: &View,
        rays: &PickRays,
    ) -> cl::Result<Event> {
        let own = PickArguments {
            view: Argument::value(view),
            rays: Argument::value(rays),
            hits: self.hits.argument(),
        };
        let arguments = [scene.arguments(), own.to_vec()].concat();
        self.kernel.launch(queue, &arguments, [RAYS], [RAYS])
    }

    /// The result of the last query. `compiled` is the scene that its renderer holds.
    pub fn result(&self, queue: &Queue, compiled: &CompiledScene) -> cl::Result<PickResult> {
        let config = &KernelConfig::new(compiled, self.settings, None);
        let hits = self.hits.read(queue)?;
        let is_found = |hit: &&PickHit| {
            hit.is_found != 0
                && hit.distance >= 0.0
                && hit.position.iter().chain([&hit.distance]).all(|part| part.is_finite())
        };
        Ok(PickResult {
            surface: hits.first().filter(is_found).and_then(|hit| surface_of(hit, config)),
            clearance: hits[1..]
                .iter()
                .filter(is_found)
                .map(|hit| hit.distance.into())
                .reduce(f64::min),
        })
    }
}

/// Traces a hit's leaf back to the node in the scene's file.
fn surface_of(hit: &PickHit, config: &KernelConfig) -> Option<PickedSurface> {
    let vector = |lanes: &[f32]| Vec3::from_iterator(lanes.iter().map(|&lane| lane.into()));
    let compiled = config.compiled;
    let surface = PickedSurface {
        position: compiled.sdf.origin + vector(&hit.position),
        normal: vector(&hit.normal),
        albedo: vector(&hit.albedo),
        material: u32::MAX,
        node: None,
    };
    if let Some(medium) = hit.leaf.checked_sub(FIRST_MEDIUM) {
        return Some(PickedSurface {
            node: Some(compiled.graph.media.get(medium as usize)?.span),
            ..surface
        });
    }
    let origin = config.parts.get(hit.is_glass as usize)?.0.leaf_source(hit.leaf as usize)?;
    let node = &compiled.graph.nodes[origin.node as usize];
    let span = (origin.node > 0).then_some(origin.group.unwrap_or(node.span));
    Some(PickedSurface { material: node.material, node: span, ..surface })
}
