//! A quadratic triangle, and its closest point to another. `kernels/sdf/boundary.cl` has the twin.
//!
//! With the weights `u` of `b`, `v` of `c` and `w = 1 - u - v`, its points are
//! `w a + u b + v c + 4 (w u bulge_ab + u v bulge_bc + v w bulge_ca)`. Corners may coincide, so a patch
//! can also be an arc or a point.

use nalgebra::{Matrix2, Matrix3x2, Vector3, vector};

use crate::gpu::layout::{device_struct, float3, float4};
use crate::math::{Vec2, Vec3};

const NEWTON_STEPS: usize = 2;

device_struct! {
    struct Patch {
        a: [f32; 3],
        /// The mean of the surface's normals at the corners.
        normal_x: f32,
        b: [f32; 3],
        normal_y: f32,
        c: [f32; 3],
        normal_z: f32,
        /// How far the middle of an edge is from that of its chord.
        bulge_ab: [f32; 3],
        /// No point is further from the flat triangle.
        height: f32,
        bulge_bc: [f32; 4],
        bulge_ca: [f32; 4],
    }
}

fn point([x, y, z]: [f32; 3]) -> Vec3 {
    Vector3::new(x, y, z).cast()
}

impl Patch {
    pub(super) fn new(corners: [Vec3; 3], bulges: [Vec3; 3], normal: Vec3) -> Self {
        let ([a, b, c], [normal_x, normal_y, normal_z]) = (corners.map(float3), float3(normal));
        let height = 4.0 / 3.0 * bulges.iter().map(Vec3::norm).fold(0.0, f64::max);
        Self {
            a,
            normal_x,
            b,
            normal_y,
            c,
            normal_z,
            bulge_ab: float3(bulges[0]),
            height: height as f32,
            bulge_bc: float4(bulges[1]),
            bulge_ca: float4(bulges[2]),
        }
    }

    pub(super) fn flat(corners: [Vec3; 3], normal: Vec3) -> Self {
        Self::new(corners, [Vec3::zeros(); 3], normal)
    }

    pub(super) fn corners(&self) -> [Vec3; 3] {
        [point(self.a), point(self.b), point(self.c)]
    }

    fn bulges(&self) -> [Vec3; 3] {
        let xyz = |[x, y, z, _]: [f32; 4]| point([x, y, z]);
        [point(self.bulge_ab), xyz(self.bulge_bc), xyz(self.bulge_ca)]
    }

    pub(super) fn mean_normal(&self) -> Vec3 {
        point([self.normal_x, self.normal_y, self.normal_z])
    }

    /// Its Bézier control points, whose convex hull holds it.
    pub(super) fn control_points(&self) -> impl Iterator<Item = Vec3> {
        let (corners, bulges) = (self.corners(), self.bulges());
        let control = move |i: usize| corners[i].lerp(&corners[(i + 1) % 3], 0.5) + 2.0 * bulges[i];
        corners.into_iter().chain((0..if self.height > 0.0 { 3 } else { 0 }).map(control))
    }

    /// The point with the weights `u` and `v`, and its derivatives by them.
    pub(super) fn at(&self, weights: Vec2) -> (Vec3, Matrix3x2<f64>) {
        let ([a, b, c], [ab, bc, ca]) = (self.corners(), self.bulges());
        let (u, v, w) = (weights.x, weights.y, 1.0 - weights.sum());
        let by_u = b - a + 4.0 * ((w - u) * ab + v * (bc - ca));
        let by_v = c - a + 4.0 * ((w - v) * ca + u * (bc - ab));
        let p = a + u * (b - a) + v * (c - a) + 4.0 * (w * u * ab + u * v * bc + v * w * ca);
        (p, Matrix3x2::from_columns(&[by_u, by_v]))
    }

    pub(super) fn normal_at(&self, weights: Vec2) -> Vec3 {
        let (tangents, mean) = (self.at(weights).1, self.mean_normal());
        let (by_u, by_v) = (tangents.column(0), tangents.column(1));
        let spanned = by_u.cross(&by_v).try_normalize(1e-3 * tangents.norm_squared());
        let across_arc = || by_u.cross(&mean).cross(&by_u).try_normalize(0.0);
        spanned.or_else(across_arc).filter(|normal| normal.dot(&mean) > 0.8).unwrap_or(mean)
    }

    /// The weights of the closest point to `p`, and the offset from there to `p`. It may give up if that
    /// is longer than `bound`.
    pub(super) fn closest(&self, p: Vec3, bound: f64) -> Option<(Vec2, Vec3)> {
        let [a, b, c] = self.corners();
        let sides = Matrix3x2::from_columns(&[b - a, c - a]);
        let mut weights =
            least_on_triangle(sides.tr_mul(&sides), sides.tr_mul(&(a - p)), Vec2::zeros());
        let to_flat = p - a - sides * weights;
        if to_flat.norm() - f64::from(self.height) >= bound {
            return None;
        }
        if self.height == 0.0 {
            return Some((weights, to_flat));
        }
        let [ab, bc, ca] = self.bulges();
        let (mut on, mut tangents) = self.at(weights);
        for _ in 0..NEWTON_STEPS {
            let away = on - p;
            let [ab, bc, ca] = [ab, bc, ca].map(|bulge| 4.0 * bulge.dot(&away));
            let curvature = Matrix2::new(-2.0 * ab, bc - ab - ca, bc - ab - ca, -2.0 * ca);
            let hessian = tangents.tr_mul(&tangents) + curvature;
            weights = least_on_triangle(hessian, tangents.tr_mul(&away), weights);
            (on, tangents) = self.at(weights);
        }
        Some((weights, p - on))
    }
}

/// The weights within the triangle at which a quadratic is least. It has this `gradient` at `from`.
fn least_on_triangle(hessian: Matrix2<f64>, gradient: Vec2, from: Vec2) -> Vec2 {
    let (uu, uv, vv) = (hessian.m11, hessian.m12, hessian.m22);
    let determinant = uu * vv - uv * uv;
    if uu > 0.0 && determinant > 1e-12 * uu * vv {
        let step = vector![vv * gradient.x - uv * gradient.y, uu * gradient.y - uv * gradient.x];
        let least = from - step / determinant;
        if least.min() >= 0.0 && least.sum() <= 1.0 {
            return least;
        }
    }
    let on_edge = |start: Vec2, along: Vec2| {
        let slope = (gradient + hessian * (start - from)).dot(&along);
        let convexity = along.dot(&(hessian * along));
        let share = if convexity > 0.0 {
            -slope / convexity
        } else {
            f64::from(slope + convexity / 2.0 < 0.0)
        };
        let step = start + share.clamp(0.0, 1.0) * along - from;
        (step.dot(&(gradient + hessian * step / 2.0)), from + step)
    };
    let lesser = |a: (f64, Vec2), b: (f64, Vec2)| if b.0 < a.0 { b } else { a };
    let (origin, u, v) = (Vec2::zeros(), Vec2::x(), Vec2::y());
    lesser(on_edge(origin, u), lesser(on_edge(origin, v), on_edge(u, v - u))).1
}
