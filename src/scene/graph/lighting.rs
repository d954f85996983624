//! A scene graph's lights, apart from emitters.

use std::sync::Arc;

use nalgebra::vector;

use super::Up;
use crate::math::Vec3;
use crate::scene::assets::Panorama;
use crate::scene::schema::LightKind;

#[derive(Debug)]
pub(crate) struct Lighting {
    pub environment: Environment,
    pub suns: Vec<Sun>,
    pub local_lights: Vec<LocalLight>,
    /// Whether the scene has given no light of its own.
    pub is_studio: bool,
}

/// Radiance from all around.
#[derive(Clone, Debug, Default)]
pub(crate) struct Environment {
    pub kind: EnvironmentKind,
    /// A gradient's colours. The other domes are multiplied by `horizon`.
    pub nadir: Vec3,
    pub horizon: Vec3,
    pub zenith: Vec3,
    /// Extinction for each unit of length.
    pub fog: f64,
    /// The rise over which that falls by e, from a height of 0.
    pub fog_height: Option<f64>,
    /// The share of the fog that scatters suns and local lights.
    pub shafts: f64,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum EnvironmentKind {
    /// A gradient from straight down to straight up.
    #[default]
    Gradient,
    /// Turned about the up axis by so many degrees.
    Picture(Arc<Panorama>, f64),
    /// Air that the first sun lights, with this much haze.
    Sky(f64),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sun {
    /// A unit vector towards the light.
    pub direction: Vec3,
    pub irradiance: Vec3,
    /// Apparent diameter in degrees.
    pub angle: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LocalLight {
    pub kind: LightKind,
    pub at: Vec3,
    /// A point light's irradiance one unit away, or an area light's radiance.
    pub emission: Vec3,
    pub radius: f64,
    /// A flat light shines towards `sides[0] × sides[1]`.
    pub sides: [Vec3; 2],
}

impl Lighting {
    /// A warm key light and a cool rim light under a gradient, placed for the default camera.
    pub(in crate::scene) fn studio(up: Up) -> Self {
        let sun = |towards: Vec3, irradiance, angle| Sun {
            direction: up.rotation() * towards.normalize(),
            irradiance,
            angle,
        };
        Self {
            environment: Environment {
                nadir: vector![0.004, 0.005, 0.008],
                horizon: vector![0.045, 0.055, 0.08],
                zenith: vector![0.26, 0.31, 0.4],
                ..Environment::default()
            },
            suns: vec![
                sun(vector![-0.6, 0.8, 0.6], vector![4.2, 3.6, 2.9], 14.0),
                sun(vector![0.75, 0.5, -0.7], vector![0.5, 0.7, 1.1], 24.0),
            ],
            local_lights: Vec::new(),
            is_studio: true,
        }
    }
}
