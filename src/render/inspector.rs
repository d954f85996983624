//! Asks the device what is under the pointer and around the camera. Only a device can run a formula.

use nalgebra::Vector3;

use super::media::FIRST_MEDIUM;
use super::program::Plan;
use super::uniforms::View;
use super::{Camera, Look, Renderer, World};
use crate::cl::{self, Argument, Buffer, Kernel, Queue};
use crate::error::Result;
use crate::evaluate::Evaluator;
use crate::layout::{device_struct, float4};
use crate::scene::Span;
use crate::scene::model::{Lens, Vec2, Vec3};
use crate::size::Size;

const RAYS: usize = 32;

device_struct! {
    struct Feelers {
        /// In pixels.
        pointer: [f32; 4],
        heading: [f32; 4],
    }
}

device_struct! {
    struct Touch {
        /// Then the distance to it.
        position: [f32; 4],
        normal: [f32; 4],
        albedo: [f32; 4],
        is_found: u32,
        is_glass: u32,
        leaf: u32,
        unused: u32,
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Question {
    pub camera: Camera,
    /// From the middle of the picture, rightwards and downwards, in its heights.
    pub place: Vec2,
    /// The way that the camera is about to go.
    pub heading: Vec3,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Answer {
    /// At the place.
    pub spot: Option<Spot>,
    /// The distance to the nearest surface that any ray from the camera has met.
    pub clearance: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spot {
    pub position: Vec3,
    pub normal: Vec3,
    pub albedo: Vec3,
    /// Among the model's, unless this is a medium.
    pub material: u32,
    /// The shape's node. A section's face has none.
    pub node: Option<Span>,
}

#[derive(Debug)]
pub(super) struct Inspector {
    kernel: Kernel,
    touches: Buffer<Touch>,
}

impl Renderer {
    /// Compiles what [`Self::ask`] needs, unless it has that.
    pub fn learn_to_inspect(&mut self, queue: &Queue, world: &World) -> Result<()> {
        if self.inspector.is_none() {
            let (context, plan) = (queue.context(), Plan::new(world, self.look, self.method));
            let kernel = context.program(&plan.inspector_source())?.kernel(c"inspect")?;
            self.inspector = Some(Inspector { kernel, touches: Buffer::new(context, RAYS)? });
            // Some drivers finish compiling at the first launch.
            let camera =
                Camera { from: Vec3::z(), to: Vec3::zeros(), fov: 40.0, up: world.model.up };
            self.ask(
                queue,
                &Question { camera, place: Vec2::zeros(), heading: Vec3::z() },
                Size::HD,
            )?;
        }
        Ok(queue.finish()?)
    }

    /// It does not wait. `picture` sets how exact the rays are.
    pub fn ask(&mut self, queue: &Queue, question: &Question, picture: Size) -> cl::Result<()> {
        let lens = Lens { aperture: None, ..self.lens };
        let camera = question.camera.measured_from(self.origin);
        let view = View::new(&camera, lens, Look::DEFAULT, picture, &self.subject);
        let pointer =
            (question.place + Vec2::new(picture.aspect(), 1.0) / 2.0) * f64::from(picture.height);
        let feelers = Feelers {
            pointer: float4(pointer.push(0.0), 0.0),
            heading: float4(question.heading, 0.0),
        };

        let Inspector { kernel, touches } =
            self.inspector.as_mut().expect("it has learnt to inspect");
        let own = [Argument::value(&view), Argument::value(&feelers), touches.argument()];
        let fields = self.evaluators.iter().flat_map(Evaluator::arguments);
        let arguments: Vec<_> = fields.chain(self.media.arguments()).chain(own).collect();
        kernel.launch(queue, &arguments, [RAYS], [RAYS]).map(drop)
    }

    /// To the last question, about the world that it has.
    pub fn answer(&self, queue: &Queue, world: &World) -> cl::Result<Answer> {
        let touches = self.inspector.as_ref().expect("it has been asked").touches.read(queue)?;
        let vector = |[x, y, z, _]: [f32; 4]| Vector3::new(x, y, z).cast();
        let spot = |touch: &Touch| {
            let [position, normal, albedo] =
                [touch.position, touch.normal, touch.albedo].map(vector);
            let spot = Spot {
                position: self.origin + position,
                normal,
                albedo,
                material: u32::MAX,
                node: None,
            };
            if let Some(medium) = touch.leaf.checked_sub(FIRST_MEDIUM) {
                return Some(Spot {
                    node: Some(world.model.media.get(medium as usize)?.span),
                    ..spot
                });
            }
            let field = Plan::new(world, self.look, self.method).parts[touch.is_glass as usize].0;
            let origin = field.origins.get(touch.leaf as usize)?;
            let solid = &world.model.solids[origin.solid as usize];
            let node = (origin.solid > 0).then_some(origin.group.unwrap_or(solid.span));
            Some(Spot { material: solid.material, node, ..spot })
        };
        let is_found = |touch: &&Touch| touch.is_found != 0;
        Ok(Answer {
            spot: touches.first().filter(is_found).and_then(spot),
            clearance: touches[1..]
                .iter()
                .filter(is_found)
                .map(|touch| touch.position[3].into())
                .reduce(f64::min),
        })
    }
}
