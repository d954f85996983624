//! The CPU twins of `kernels/primitives.cl`.

use nalgebra::{Vector2, vector};

use crate::scene::catalog::Primitive;
use crate::scene::model::Vec3;

pub(super) fn distance(primitive: Primitive, p: Vec3, n: &[f64]) -> f64 {
    // A solid of revolution is a shape in the half-plane through its axis.
    let profile = vector![p.xz().norm(), p.y];
    match primitive {
        Primitive::Sphere => p.norm() - n[0],
        Primitive::Box => {
            let beyond = (p.abs() - Vec3::from_column_slice(&n[..3]) / 2.0).add_scalar(n[3]);
            beyond.sup(&Vec3::zeros()).norm() + beyond.max().min(0.0) - n[3]
        }
        Primitive::Cylinder => rounded_corner(profile.x - n[0], p.y.abs() - n[1] / 2.0, n[2]),
        Primitive::Cone => cone(profile, n[0], n[1], n[2]),
        Primitive::Capsule => {
            to_segment(profile, vector![0.0, -n[1] / 2.0], vector![0.0, n[1] / 2.0]) - n[0]
        }
        Primitive::Torus => (profile - vector![n[0], 0.0]).norm() - n[1],
        Primitive::Plane => p.y,
        Primitive::BevelledBox => {
            let beyond = p.abs() - Vec3::from_column_slice(&n[..3]) / 2.0;
            let bevel = n[3 + 2 * usize::from(p.x <= 0.0) + usize::from(p.z <= 0.0)];
            let rim = if p.y > 0.0 { n[7] } else { n[8] };
            rounded_corner(rounded_corner(beyond.x, beyond.z, bevel), beyond.y, rim)
        }
    }
}

/// The distance to the quadrant where `u` and `v` are negative, with its corner rounded off.
fn rounded_corner(u: f64, v: f64, radius: f64) -> f64 {
    let (u, v) = (u + radius, v + radius);
    u.max(0.0).hypot(v.max(0.0)) + u.max(v).min(0.0) - radius
}

fn cone(p: Vector2<f64>, radius: f64, height: f64, top: f64) -> f64 {
    let half = height / 2.0;
    let outline =
        [vector![0.0, -half], vector![radius, -half], vector![top, half], vector![0.0, half]];
    let nearest =
        outline.windows(2).map(|edge| to_segment(p, edge[0], edge[1])).fold(f64::MAX, f64::min);
    let is_inside = p.y.abs() < half && p.x < radius + (top - radius) * (p.y + half) / height;
    if is_inside { -nearest } else { nearest }
}

fn to_segment(p: Vector2<f64>, from: Vector2<f64>, to: Vector2<f64>) -> f64 {
    let along = to - from;
    let share = (p - from).dot(&along) / along.norm_squared().max(f64::MIN_POSITIVE);
    (p - from - along * share.clamp(0.0, 1.0)).norm()
}
