//! A scene at one moment, ready for a device.

use super::Camera;
use crate::error::{Error, Result};
use crate::field::{Field, cpu};
use crate::scene::model::{Model, Viewpoint, coincide};
use crate::scene::{Bindings, Scene};

#[derive(Debug)]
pub(crate) struct World {
    pub model: Model,
    pub field: Field,
}

impl World {
    pub fn new(scene: &Scene, bindings: &Bindings) -> Result<Self> {
        let model = scene.bind(bindings)?;
        Ok(Self { field: Field::new(&model)?, model })
    }

    /// The camera that `overrides` asks for, else the file, else one that frames the shapes.
    pub fn camera(&self, overrides: Viewpoint, aspect: f64) -> Result<Camera> {
        let viewpoint = overrides.or(self.model.viewpoint);
        let (to, fov) = (viewpoint.to.unwrap_or(self.field.subject.centre()), viewpoint.fov());
        match viewpoint.from {
            None => Ok(Camera::framing(&self.field.subject, to, fov, aspect)),
            Some(from) if coincide(from, to) => Err(Error::new(format!(
                "the camera for {} stands on its target, at {},{},{}; give `from` and `to` different points",
                self.model.source.name, to.x, to.y, to.z
            ))),
            Some(from) => Ok(Camera { from, to, fov }),
        }
    }

    pub fn encloses(&self, camera: &Camera) -> bool {
        cpu::sample(&self.model, camera.from).0 < 0.0
    }
}
