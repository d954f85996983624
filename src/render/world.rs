//! A scene at one moment, ready for a device.

use super::Camera;
use crate::cl;
use crate::console::log;
use crate::error::{Error, Result};
use crate::field::{Field, cpu};
use crate::scene::model::{Finish, Model, Vec3, Viewpoint, coincide};
use crate::scene::{Bindings, Scene};

#[derive(Debug)]
pub(crate) struct World {
    pub model: Model,
    /// Of all its shapes, as if they were opaque.
    pub field: Field,
    /// The opaque ones and the glass, if it has any.
    pub parted: Option<[Field; 2]>,
}

impl World {
    pub fn new(scene: &Scene, bindings: &Bindings) -> Result<Self> {
        let model = scene.bind(bindings)?;
        Ok(Self { field: Field::new(&model)?, parted: Field::parted(&model)?, model })
    }

    /// The camera that `overrides` asks for, else the file, else one that frames the shapes.
    pub fn camera(&self, overrides: Viewpoint, aspect: f64) -> Result<Camera> {
        let viewpoint = overrides.or(self.model.viewpoint);
        let (to, fov) = (viewpoint.to.unwrap_or(self.field.subject.centre()), viewpoint.fov());
        let up = self.model.up;
        match viewpoint.from {
            None => Ok(Camera::framing(&self.field.subject, to, fov, up, aspect)),
            Some(from) if coincide(from, to) => Err(Error::new(format!(
                "the camera for {} stands on its target, at {},{},{}; give `from` and `to` different points",
                self.name(),
                to.x,
                to.y,
                to.z
            ))),
            Some(from) => Ok(Camera { from, to, fov, up }),
        }
    }

    /// Whether it has glass, all known to be of one material with no pattern.
    pub fn has_even_glass(&self) -> bool {
        let Some([_, glass]) = &self.parted else { return false };
        let mut materials = glass.origins.iter().map(|origin| {
            let material = self.model.solids[origin.solid as usize].material;
            let is_plain = self.model.materials[material as usize].ramp.is_none();
            (is_plain && origin.group.is_none()).then_some(material)
        });
        materials.next().flatten().is_some_and(|first| materials.all(|own| own == Some(first)))
    }

    pub fn name(&self) -> &str {
        &self.model.sources.main().name
    }

    /// Whether the camera is known to be in an opaque solid. Only a device can run a formula or bake a mesh.
    pub fn encloses(&self, camera: &Camera) -> bool {
        let (value, finish) = self.sample(camera.from);
        let is_kept = self.model.section.is_none_or(|section| section.keeps(camera.from));
        is_kept
            && self.field.vocabulary.formulas.is_empty()
            && self.field.sampled.is_empty()
            && value < 0.0
            && finish.transmission == 0.0
    }

    pub fn note_if_enclosed(&self, camera: &Camera) {
        if self.encloses(camera) {
            log!("note: the camera is inside a solid, so the picture shows its inner walls");
        }
    }

    /// The field's value at `p`, and the finish that a surface there would have.
    pub fn sample(&self, p: Vec3) -> (f64, Finish) {
        cpu::sample(&self.model, &self.field, p)
    }

    /// A device's error, placed in the user's file if a formula caused it.
    pub fn explain(&self, error: cl::Error) -> Error {
        match &error {
            cl::Error::Build { log }
                if let Some(problem) = self.field.vocabulary.formulas.blame(log) =>
            {
                problem.report(&self.model.sources)
            }
            _ => error.into(),
        }
    }
}
