//! A scene at one moment: every number known and checked, every loop unrolled.

use std::sync::Arc;

use nalgebra::{Matrix3, Vector3, vector};

use super::catalog::{DEFAULT_FOV, DEFAULT_ROUGHNESS, DEFAULT_SPECULAR, Operator, Primitive};
use super::{Source, Span};

pub(crate) type Vec3 = Vector3<f64>;

#[derive(Debug)]
pub(crate) struct Model {
    pub source: Arc<Source>,
    pub viewpoint: Viewpoint,
    pub lighting: Lighting,
    pub materials: Vec<Material>,
    /// The root comes first and a parent before its children, so a loop forwards walks down the
    /// tree and a loop backwards walks up it.
    pub solids: Vec<Solid>,
}

#[derive(Debug)]
pub(crate) struct Solid {
    pub form: Form,
    /// United, unless the form combines them otherwise.
    pub children: Vec<u32>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Form {
    Primitive {
        primitive: Primitive,
        numbers: Vec<f64>,
        material: u32,
    },
    Move(Vec3),
    /// The matrix takes a point into the children's space.
    Rotate(Matrix3<f64>),
    Scale(f64),
    Stretch(Vec3),
    /// `smooth` is `None` where no param or time can make the join smooth.
    Combine {
        operator: Operator,
        smooth: Option<f64>,
    },
}

impl Form {
    /// How the children are joined.
    pub fn join(&self) -> (Operator, Option<f64>) {
        match *self {
            Self::Combine { operator, smooth } => (operator, smooth),
            _ => (Operator::Union, None),
        }
    }
}

/// A camera, as far as it is specified.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Viewpoint {
    pub from: Option<Vec3>,
    pub to: Option<Vec3>,
    pub fov: Option<f64>,
}

impl Viewpoint {
    pub fn or(self, fallback: Self) -> Self {
        Self {
            from: self.from.or(fallback.from),
            to: self.to.or(fallback.to),
            fov: self.fov.or(fallback.fov),
        }
    }

    pub fn fov(&self) -> f64 {
        self.fov.unwrap_or(DEFAULT_FOV)
    }
}

/// Whether two points are too close, for their size, to give a direction.
pub(crate) fn coincide(a: Vec3, b: Vec3) -> bool {
    (a - b).norm() <= 1e-9 * a.amax().max(1e-9)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Material {
    pub color: Vec3,
    pub metallic: f64,
    pub roughness: f64,
    pub specular: f64,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            color: vector![0.7, 0.7, 0.7],
            metallic: 0.0,
            roughness: DEFAULT_ROUGHNESS,
            specular: DEFAULT_SPECULAR,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Lighting {
    pub environment: Environment,
    pub suns: Vec<Sun>,
}

/// Radiance from all around, in a gradient from straight down to straight up.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Environment {
    pub nadir: Vec3,
    pub horizon: Vec3,
    pub zenith: Vec3,
    /// Extinction for each unit of length.
    pub fog: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sun {
    /// A unit vector towards the light.
    pub direction: Vec3,
    pub irradiance: Vec3,
    /// Apparent diameter in degrees.
    pub angle: f64,
}

impl Lighting {
    /// A warm key light and a cool rim light under a dome, placed for the default camera.
    pub(super) fn studio() -> Self {
        let sun = |towards: Vec3, irradiance, angle| Sun {
            direction: towards.normalize(),
            irradiance,
            angle,
        };
        Self {
            environment: Environment {
                nadir: vector![0.004, 0.005, 0.008],
                horizon: vector![0.045, 0.055, 0.08],
                zenith: vector![0.26, 0.31, 0.4],
                fog: 0.0,
            },
            suns: vec![
                sun(vector![-0.6, 0.8, 0.6], vector![4.2, 3.6, 2.9], 14.0),
                sun(vector![0.75, 0.5, -0.7], vector![0.5, 0.7, 1.1], 24.0),
            ],
        }
    }
}
