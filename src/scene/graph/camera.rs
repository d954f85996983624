//! The camera, as far as a file or a flag specifies it.

use strum::{EnumMessage, EnumString, IntoStaticStr, VariantArray};

use crate::math::Vec3;
use crate::scene::schema::settings::DEFAULT_FOV;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Viewpoint {
    pub from: Option<Vec3>,
    pub to: Option<Vec3>,
    pub fov: Option<f64>,
    /// In degrees, clockwise as seen from behind.
    pub roll: Option<f64>,
}

impl Viewpoint {
    pub fn or(self, fallback: Self) -> Self {
        Self {
            from: self.from.or(fallback.from),
            to: self.to.or(fallback.to),
            fov: self.fov.or(fallback.fov),
            roll: self.roll.or(fallback.roll),
        }
    }

    /// Without what is as `other` has it.
    pub fn unlike(self, other: Self) -> Self {
        Self {
            from: self.from.filter(|_| self.from != other.from),
            to: self.to.filter(|_| self.to != other.to),
            fov: self.fov.filter(|&own| own != other.fov()),
            roll: self.roll.filter(|&own| own != other.roll.unwrap_or(0.0)),
        }
    }

    pub fn fov(&self) -> f64 {
        self.fov.unwrap_or(DEFAULT_FOV)
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, EnumMessage, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub(crate) enum Projection {
    #[default]
    Perspective,
    /// Parallel rays, which frame the target as the perspective does
    Orthographic,
    /// All 360 x 180 degrees, level with the horizon
    Panorama,
}

/// How the camera makes a picture, wherever it stands.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Lens {
    pub projection: Option<Projection>,
    /// The lens's diameter.
    pub aperture: Option<f64>,
    /// How far in front things are sharp, if not at the target.
    pub focus: Option<f64>,
    /// The exposure, in stops.
    pub exposure: Option<f64>,
    /// The share of the light that is spread into a glow.
    pub bloom: Option<f64>,
    /// How long the shutter is open, in seconds.
    pub shutter: Option<f64>,
}

impl Lens {
    pub fn or(self, fallback: Self) -> Self {
        Self {
            projection: self.projection.or(fallback.projection),
            aperture: self.aperture.or(fallback.aperture),
            focus: self.focus.or(fallback.focus),
            exposure: self.exposure.or(fallback.exposure),
            bloom: self.bloom.or(fallback.bloom),
            shutter: self.shutter.or(fallback.shutter),
        }
    }

    pub fn is_pinhole(&self) -> bool {
        self.projection.unwrap_or_default() == Projection::Perspective && !self.may_blur()
    }

    pub fn may_blur(&self) -> bool {
        [self.aperture, self.shutter].into_iter().flatten().any(|own| own > 0.0)
    }
}

/// Whether two points are too close, for their size, to give a direction.
pub(crate) fn coincide(a: Vec3, b: Vec3) -> bool {
    (a - b).norm() <= (1e-13 * a.amax()).max(1e-18)
}
