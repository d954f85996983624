//! Asks the device what is under the pointer and around the camera. Only a device can run a formula.

use super::gpu_scene::GpuScene;
use super::kernel_config::KernelConfig;
use super::media::FIRST_MEDIUM;
use super::{Camera, Look};
use crate::gpu::cl::{self, Argument, Buffer, Kernel, Queue};
use crate::gpu::layout::{device_struct, float4, kernel_arguments};
use crate::math::{Size, Vec2, Vec3};
use crate::scene::Span;
use crate::scene::model::Lens;

/// One for the pointer, one for the heading, and the rest in all directions.
const RAYS: usize = 32;

device_struct! {
    struct PickRays {
        /// In pixels.
        pointer: [f32; 4],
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
pub(crate) struct Question {
    pub camera: Camera,
    /// The pointer's offset from the middle of the picture, rightwards and downwards, in its heights.
    pub place: Vec2,
    /// The direction that the camera is about to move in.
    pub heading: Vec3,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Answer {
    /// The surface under the pointer.
    pub spot: Option<Spot>,
    /// The distance to the nearest surface that any ray from the camera has met.
    pub clearance: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spot {
    pub position: Vec3,
    pub normal: Vec3,
    pub albedo: Vec3,
    /// An index into the scene's materials, or `u32::MAX` for a medium.
    pub material: u32,
    /// The shape's node. A section's face has none.
    pub node: Option<Span>,
}

#[derive(Debug)]
pub(super) struct Picker {
    kernel: Kernel,
    hits: Buffer<PickHit>,
}

impl Picker {
    pub fn compile(queue: &Queue, config: &KernelConfig, scene: &GpuScene) -> cl::Result<Self> {
        let kernel = queue.context().program(&config.pick_key().link())?.kernel(c"pick")?;
        let mut picker = Self { kernel, hits: Buffer::new(queue.context(), RAYS)? };
        // Some drivers finish compiling at the first launch.
        let up = config.world.model.up;
        let camera = Camera { from: Vec3::z(), to: Vec3::zeros(), fov: 40.0, up };
        let question = Question { camera, place: Vec2::zeros(), heading: Vec3::z() };
        picker.start(queue, scene, &question, Size::HD).map(|()| picker)
    }

    pub fn start(
        &mut self,
        queue: &Queue,
        scene: &GpuScene,
        question: &Question,
        picture: Size,
    ) -> cl::Result<()> {
        let lens = Lens { aperture: None, ..scene.lens };
        let view = scene.view(question.camera, lens, Look::DEFAULT, picture);
        let pointer =
            (question.place + Vec2::new(picture.aspect(), 1.0) / 2.0) * f64::from(picture.height);
        let rays =
            PickRays { pointer: float4(pointer.push(0.0)), heading: float4(question.heading) };
        let own = PickArguments {
            view: Argument::value(&view),
            rays: Argument::value(&rays),
            hits: self.hits.argument(),
        };
        let arguments = [scene.arguments(), own.to_vec()].concat();
        self.kernel.launch(queue, &arguments, [RAYS], [RAYS]).map(drop)
    }

    pub fn result(&self, queue: &Queue, config: &KernelConfig) -> cl::Result<Answer> {
        let hits = self.hits.read(queue)?;
        let is_found = |hit: &&PickHit| hit.is_found != 0;
        Ok(Answer {
            spot: hits.first().filter(is_found).and_then(|hit| surface_of(hit, config)),
            clearance: hits[1..]
                .iter()
                .filter(is_found)
                .map(|hit| hit.distance.into())
                .reduce(f64::min),
        })
    }
}

/// Traces a hit's leaf back to the node in the scene's file.
fn surface_of(hit: &PickHit, config: &KernelConfig) -> Option<Spot> {
    let vector = |lanes: &[f32]| Vec3::from_iterator(lanes.iter().map(|&lane| lane.into()));
    let world = config.world;
    let spot = Spot {
        position: world.field.origin + vector(&hit.position),
        normal: vector(&hit.normal),
        albedo: vector(&hit.albedo),
        material: u32::MAX,
        node: None,
    };
    if let Some(medium) = hit.leaf.checked_sub(FIRST_MEDIUM) {
        return Some(Spot { node: Some(world.model.media.get(medium as usize)?.span), ..spot });
    }
    let origin = config.parts.get(hit.is_glass as usize)?.0.origins.get(hit.leaf as usize)?;
    let solid = &world.model.solids[origin.solid as usize];
    let node = (origin.solid > 0).then_some(origin.group.unwrap_or(solid.span));
    Some(Spot { material: solid.material, node, ..spot })
}
