//! The twins of `kernels/sdf/modifiers.cl`.

use nalgebra::{Rotation3, vector};

use super::patterns::fractal_noise;
use super::primitives::rounded_corner;
use crate::math::Vec3;
use crate::scene::schema::Modifier;
use crate::sdf::modifier::NARROWEST;

/// The point that the children see.
pub(super) fn warp(modifier: Modifier, p: Vec3, n: &[f64]) -> Vec3 {
    match modifier {
        Modifier::Offset | Modifier::Shell | Modifier::Displace => p,
        Modifier::Elongate => {
            Vec3::from_fn(|axis, _| p[axis] - p[axis].clamp(-n[axis] / 2.0, n[axis] / 2.0))
        }
        Modifier::Twist => {
            Rotation3::from_axis_angle(&Vec3::y_axis(), -(n[0] * p.y).to_radians()) * p
        }
        Modifier::Bend => {
            let radius = n[0].to_radians().recip();
            let (across, along) = (1.0 - p.x / radius, p.y / radius);
            vector![radius * (1.0 - across.hypot(along)), radius * along.atan2(across), p.z]
        }
        Modifier::Taper => {
            let width = (1.0 - n[0] * p.y).max(NARROWEST);
            vector![p.x / width, p.y, p.z / width]
        }
        Modifier::Extrude => vector![p.x, p.y, 0.0],
        Modifier::Revolve => vector![p.xz().norm() - n[0], p.y, 0.0],
    }
}

/// The modifier's value at `p`, from its children's.
pub(super) fn finish(modifier: Modifier, value: f64, p: Vec3, n: &[f64]) -> f64 {
    match modifier {
        Modifier::Offset => value - n[0],
        Modifier::Shell => value.abs() - n[0] / 2.0,
        Modifier::Displace => value - n[0] * fractal_noise(p / n[1], n[2], n[3]),
        Modifier::Extrude => rounded_corner(value, p.z.abs() - n[0] / 2.0, n[1]),
        Modifier::Elongate
        | Modifier::Twist
        | Modifier::Bend
        | Modifier::Taper
        | Modifier::Revolve => value,
    }
}
