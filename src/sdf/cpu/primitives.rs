//! The twins of `kernels/sdf/primitives.cl`, `outline.cl` and `curve.cl`. Most find the distance
//! another way than the kernel does.

use std::f64::consts::{PI, TAU};

use nalgebra::vector;

use crate::math::{Vec2, Vec3, Vec4};
use crate::scene::graph::Edge;
use crate::scene::schema::Primitive;

pub(super) fn distance(primitive: Primitive, p: Vec3, n: &[f64]) -> f64 {
    // A solid of revolution is a shape in the half-plane through its axis.
    let profile = vector![p.xz().norm(), p.y];
    let beyond = || p.abs() - Vec3::from_column_slice(&n[..3]) / 2.0;
    let sheet = |wave: fn(Vec3, Vec3) -> f64| {
        let phase = TAU * p / n[0];
        wave(phase.map(f64::sin), phase.map(f64::cos)).abs() * n[0] / (TAU * 3f64.sqrt())
            - n[1] / 2.0
    };
    match primitive {
        Primitive::Sphere => p.norm() - n[0],
        Primitive::Box => rounded_box(beyond().add_scalar(n[3]), n[3]),
        Primitive::Cylinder => rounded_corner(profile.x - n[0], p.y.abs() - n[1] / 2.0, n[2]),
        Primitive::Cone => {
            let (foot, top) = (vector![n[0], -n[1] / 2.0], vector![n[2], n[1] / 2.0]);
            polygon(&[foot, top, vector![-top.x, top.y], vector![-foot.x, foot.y]], profile)
        }
        Primitive::Capsule => {
            to_edge(&[vector![0.0, -n[1] / 2.0], vector![0.0, n[1] / 2.0]], profile) - n[0]
        }
        Primitive::Torus => (profile - vector![n[0], 0.0]).norm() - n[1],
        Primitive::Plane => p.y,
        Primitive::Ellipsoid => ellipsoid(p, Vec3::from_column_slice(n)),
        Primitive::Prism => {
            rounded_corner(star(p.xz(), n[0], &[n[1]]), p.y.abs() - n[2] / 2.0, 0.0)
        }
        Primitive::Pyramid => {
            let foot = [[1.0, 1.0], [1.0, -1.0], [-1.0, -1.0], [-1.0, 1.0]]
                .map(|[x, z]| vector![x * n[0], -n[1], z * n[0]] / 2.0);
            let sides =
                (0..4).map(|side| [foot[side], foot[(side + 1) % 4], Vec3::y() * n[1] / 2.0]);
            convex(sides.chain([[foot[0], foot[1], foot[2]], [foot[2], foot[3], foot[0]]]), p)
        }
        Primitive::Octahedron => {
            convex([[Vec3::x(), Vec3::y(), Vec3::z()].map(|tip| tip * n[0])], p.abs())
        }
        Primitive::RoundCone => {
            // The nearest of the swept spheres is the one whose tangent cone faces the point.
            let sine = ((n[0] - n[2]) / n[1]).clamp(-1.0, 1.0);
            let ahead = profile.x * sine / (1.0 - sine * sine).sqrt().max(1e-100);
            let share = ((profile.y - ahead) / n[1] + 0.5).clamp(0.0, 1.0);
            (profile - vector![0.0, (share - 0.5) * n[1]]).norm() - (n[0] + share * (n[2] - n[0]))
        }
        Primitive::Link => {
            let spine = [vector![0.0, -n[2] / 2.0], vector![0.0, n[2] / 2.0]];
            (to_edge(&spine, p.xy()) - n[0]).hypot(p.z) - n[1]
        }
        Primitive::Gyroid => sheet(|s, c| s.x * c.y + s.y * c.z + s.z * c.x),
        Primitive::SchwarzP => sheet(|_, c| c.sum()),
        Primitive::SchwarzD => {
            sheet(|s, c| s.product() + s.x * c.y * c.z + c.x * s.y * c.z + c.x * c.y * s.z)
        }
        Primitive::Circle => p.xy().norm() - n[0],
        Primitive::Rectangle => {
            rounded_corner(p.x.abs() - n[0] / 2.0, p.y.abs() - n[1] / 2.0, n[2])
        }
        Primitive::RegularPolygon => star(p.xy(), n[0], &n[1..2]),
        Primitive::Star => star(p.xy(), n[0], &n[1..3]),
        Primitive::BevelledBox => {
            let bevel = n[3 + 2 * usize::from(p.x <= 0.0) + usize::from(p.z <= 0.0)];
            let rim = if p.y > 0.0 { n[7] } else { n[8] };
            rounded_corner(rounded_corner(beyond().x, beyond().z, bevel), beyond().y, rim)
        }
        Primitive::Slab => (0..3)
            .filter(|&axis| n[axis] > 0.0)
            .map(|axis| beyond()[axis])
            .fold(f64::NEG_INFINITY, f64::max),
    }
}

/// `beyond` is how far the point is past each pair of the box's faces.
pub(super) fn rounded_box(beyond: Vec3, radius: f64) -> f64 {
    beyond.sup(&Vec3::zeros()).norm() + beyond.max().min(0.0) - radius
}

/// The distance to the quadrant where `u` and `v` are negative, with its corner rounded off.
pub(super) fn rounded_corner(u: f64, v: f64, radius: f64) -> f64 {
    rounded_box(vector![u + radius, v + radius, f64::NEG_INFINITY], radius)
}

/// Finds the Lagrange multiplier of the nearest point by Newton's method, which comes at it from below.
fn ellipsoid(p: Vec3, radii: Vec3) -> f64 {
    let p = p.abs().sup(&(radii * 1e-9));
    let excess = radii.component_mul(&radii).add_scalar(-radii.min().powi(2));
    let on_sphere =
        |multiplier: f64| radii.component_mul(&p).component_div(&excess.add_scalar(multiplier));
    let mut multiplier = (radii.component_mul(&p) - excess).max();
    for _ in 0..100 {
        let own = on_sphere(multiplier);
        let fall = own.component_mul(&own).component_div(&excess.add_scalar(multiplier)).sum();
        let step = own.norm_squared() * (own.norm() - 1.0) / fall;
        multiplier += step;
        if step <= 1e-15 * multiplier {
            break;
        }
    }
    let nearest = on_sphere(multiplier).component_mul(&radii);
    (p - nearest).norm().copysign(p.component_div(&radii).norm() - 1.0)
}

/// The signed distance to a convex solid around the origin, from its triangles.
fn convex(triangles: impl IntoIterator<Item = [Vec3; 3]>, p: Vec3) -> f64 {
    let (mut nearest, mut highest) = (f64::INFINITY, f64::NEG_INFINITY);
    for [a, b, c] in triangles {
        let normal = (b - a).cross(&(c - a)).normalize();
        let (u, above) = ((b - a).normalize(), (p - a).dot(&normal) * a.dot(&normal).signum());
        let flat = |point: Vec3| vector![(point - a).dot(&u), (point - a).dot(&normal.cross(&u))];
        nearest = nearest.min(polygon(&[a, b, c].map(flat), flat(p)).max(0.0).hypot(above));
        highest = highest.max(above);
    }
    if highest < 0.0 { highest } else { nearest }
}

/// A polygon whose corners take each of `radii` in turn, `count` times, from +Y.
fn star(p: Vec2, count: f64, radii: &[f64]) -> f64 {
    let corner = |index: usize| {
        let angle = 2.0 * PI * index as f64 / (count * radii.len() as f64);
        radii[index % radii.len()] * vector![angle.sin(), angle.cos()]
    };
    // The nearest edge is the one across the point's own sector.
    let sector = p.x.atan2(p.y).rem_euclid(TAU) / TAU * count * radii.len() as f64;
    let edge @ [from, to] = [corner(sector as usize), corner(sector as usize + 1)];
    to_edge(&edge, p).copysign((to - from).perp(&(p - from)))
}

fn polygon<const N: usize>(corners: &[Vec2; N], p: Vec2) -> f64 {
    outline(&std::array::from_fn::<_, N, _>(|at| [corners[at], corners[(at + 1) % N]]), p)
}

pub(super) fn outline(edges: &[Edge], p: Vec2) -> f64 {
    let crossing = |[from, to]: &Edge| {
        let rise = i32::from(to.y > p.y) - i32::from(from.y > p.y);
        if f64::from(rise) * (to - from).perp(&(p - from)) > 0.0 { rise } else { 0 }
    };
    let nearest = edges.iter().map(|edge| to_edge(edge, p)).fold(f64::INFINITY, f64::min);
    if edges.iter().map(crossing).sum::<i32>() == 0 { nearest } else { -nearest }
}

fn to_edge([from, to]: &Edge, p: Vec2) -> f64 {
    let along = to - from;
    let share = (p - from).dot(&along) / along.norm_squared().max(f64::MIN_POSITIVE);
    (p - from - along * share.clamp(0.0, 1.0)).norm()
}

/// The centre and the radius of the nearest of the spheres that are swept along a curve. Newton's method
/// starts from the best of a few.
pub(in crate::sdf) fn nearest_sphere(&[a, b, c, d]: &[Vec4; 4], p: Vec3) -> (Vec3, f64) {
    const STARTS: u32 = 8;
    let (linear, square, cube) = (3.0 * (b - a), 3.0 * (a + c) - 6.0 * b, d - a + 3.0 * (b - c));
    let at = |t: f64| a + t * (linear + t * (square + t * cube));
    let to_sphere = |sphere: Vec4| (p - sphere.xyz()).norm() - sphere.w;
    let starts = (0..=STARTS).map(|step| f64::from(step) / f64::from(STARTS));
    let best = starts.map(|t| (to_sphere(at(t)), t)).min_by(|a, b| a.0.total_cmp(&b.0));
    let (mut t, spacing) = (best.unwrap_or_default().1, f64::from(STARTS).recip());
    let (mut low, mut high) = ((t - spacing).max(0.0), (t + spacing).min(1.0));
    for _ in 0..40 {
        let (away, velocity) = (at(t).xyz() - p, linear + t * (2.0 * square + 3.0 * t * cube));
        let (acceleration, length) = (2.0 * square + 6.0 * t * cube, away.norm().max(1e-100));
        // These are the distance's derivatives times `length`, which stay smooth on the curve itself.
        let approach = away.dot(&velocity.xyz());
        let slope = approach - length * velocity.w;
        let bend = velocity.xyz().norm_squared() + away.dot(&acceleration.xyz())
            - approach / length * velocity.w
            - length * acceleration.w;
        *(if slope < 0.0 { &mut low } else { &mut high }) = t;
        let next = Some(t - slope / bend).filter(|next| bend > 0.0 && (low..=high).contains(next));
        let before = std::mem::replace(&mut t, next.unwrap_or(low.midpoint(high)));
        if (t - before).abs() < 1e-7 {
            break;
        }
    }
    (at(t).xyz(), at(t).w)
}
