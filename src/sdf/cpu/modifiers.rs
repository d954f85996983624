//! The twins of `kernels/sdf/modifiers.cl`.

use std::f64::consts::PI;

use nalgebra::{Rotation3, vector};

use super::patterns::fractal_noise;
use super::primitives::rounded_corner;
use crate::math::Vec3;
use crate::scene::schema::Modifier::{
    self, Bend, Displace, Elongate, Extrude, Fillet, Hollow, Offset, Revolve, Round, Shell, Taper,
    Twist,
};
use crate::sdf::modifier::NARROWEST;

/// The steepest that one octave of noise is, as in `kernels/common/noise.cl`.
const NOISE_SLOPE: f64 = 3.75;

/// The point that the children see.
pub(in crate::sdf) fn warp(modifier: Modifier, p: Vec3, n: &[f64]) -> Vec3 {
    match modifier {
        Offset | Shell | Hollow | Fillet | Round | Displace => p,
        Elongate => Vec3::from_fn(|axis, _| p[axis] - p[axis].clamp(-n[axis] / 2.0, n[axis] / 2.0)),
        Twist => Rotation3::from_axis_angle(&Vec3::y_axis(), -(n[0] * p.y).to_radians()) * p,
        Bend => {
            let radius = n[0].to_radians().recip();
            let (across, along) = (1.0 - p.x / radius, p.y / radius);
            vector![radius * (1.0 - across.hypot(along)), radius * along.atan2(across), p.z]
        }
        Taper => {
            let width = (1.0 - n[0] * p.y).max(NARROWEST);
            vector![p.x / width, p.y, p.z / width]
        }
        Extrude => vector![p.x, p.y, 0.0],
        Revolve => vector![p.xz().norm() - n[0], p.y, 0.0],
    }
}

/// The most that the point which the children see moves, while `p` moves by `radius`.
pub(in crate::sdf) fn warped_radius(modifier: Modifier, p: Vec3, radius: f64, n: &[f64]) -> f64 {
    let sheared =
        |across: f64, shear: f64| ((across + 1.0).hypot(shear) + (across - 1.0).hypot(shear)) / 2.0;
    let jacobian_bound = match modifier {
        Offset | Shell | Hollow | Fillet | Round | Displace | Elongate | Extrude | Revolve => 1.0,
        Twist => sheared(1.0, n[0].to_radians() * p.xz().norm()),
        Bend => {
            let curvature = n[0].to_radians();
            let out = (1.0 - curvature * p.x).hypot(curvature * p.y).max(1e-6);
            let reach = radius * curvature.abs();
            if reach > out / 2.0 { 1.0 + PI / out } else { (out - reach).recip().max(1.0) }
        }
        Taper => {
            let (width, change) = (1.0 - n[0] * p.y, radius * n[0].abs());
            let narrowest = (width - change).max(NARROWEST);
            let shear = p.xz().norm() * n[0] / (width.max(NARROWEST) * narrowest);
            sheared(narrowest.recip(), if width + change > NARROWEST { shear } else { 0.0 })
        }
    };
    jacobian_bound * radius
}

/// The most that the modifier's value changes within `radius`, where its children's does by `change`.
pub(in crate::sdf) fn finished_change(
    modifier: Modifier,
    change: f64,
    radius: f64,
    n: &[f64],
) -> f64 {
    match modifier {
        Displace => {
            let lipschitz = NOISE_SLOPE * n[2] / (2.0 - 0.5f64.powf(n[2] - 1.0)) / n[1];
            change + n[0].abs() * (lipschitz * radius).min(2.0)
        }
        Extrude => change.max(radius),
        _ => change,
    }
}

/// The modifier's value at `p`, from its children's.
pub(in crate::sdf) fn finish(modifier: Modifier, value: f64, p: Vec3, n: &[f64]) -> f64 {
    match modifier {
        Offset => value - n[0],
        Shell => value.abs() - n[0] / 2.0,
        Hollow => (value + n[0] / 2.0).abs() - n[0] / 2.0,
        Displace => value - n[0] * fractal_noise(p / n[1], n[2], n[3]),
        Extrude => rounded_corner(value, p.z.abs() - n[0] / 2.0, n[1]),
        Fillet | Round | Elongate | Twist | Bend | Taper | Revolve => value,
    }
}
