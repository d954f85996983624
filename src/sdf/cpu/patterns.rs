//! The twins of `kernels/shading/patterns.cl` and `kernels/common/noise.cl`.

use nalgebra::matrix;

use super::fractal;
use crate::math::Vec3;
use crate::scene::graph::{Geometry, Layer, Material, Node, NodeKind, SurfaceParams};
use crate::scene::schema::Pattern;

/// `p` is in the material's space, and `local` in the solid's. Only a colour ramp is followed.
pub(super) fn params(material: &Material, p: Vec3, node: &Node, local: Vec3) -> SurfaceParams {
    let Some(Layer { terms, stops, .. }) = material.color_ramp() else { return material.params };
    let n = &terms[0].numbers;
    let position = match (terms[0].pattern, &node.kind) {
        (Pattern::Checker, _) => (p / n[0]).map(f64::floor).sum().rem_euclid(2.0),
        (Pattern::Noise, _) => 0.5 + 0.5 * fractal_noise(p / n[0], n[1], n[2]),
        (Pattern::Gradient, _) => p.dot(&Vec3::from_column_slice(n).normalize()),
        (Pattern::Orbit, NodeKind::Shape(Geometry::Fractal(fractal))) => {
            fractal::estimate(fractal, local, (0, Vec3::from_column_slice(n))).1
        }
        _ => 0.0,
    };
    let next = stops.partition_point(|stop| stop.position < position);
    let [from, to] = [next.saturating_sub(1), next.min(stops.len() - 1)].map(|at| &stops[at]);
    let span = to.position - from.position;
    let share = if span > 0.0 { (position - from.position) / span } else { 0.0 };
    SurfaceParams { color: from.params.color.lerp(&to.params.color, share), ..material.params }
}

fn scramble(bits: u32) -> u32 {
    let bits = (bits ^ bits >> 16).wrapping_mul(0x7feb_352d);
    let bits = (bits ^ bits >> 15).wrapping_mul(0x846c_a68b);
    bits ^ bits >> 16
}

fn lattice_noise(p: Vec3, seed: u32) -> f64 {
    const STRIDES: [u32; 3] = [0x9e37_79b1, 0x85eb_ca77, 0xc2b2_ae3d];
    let corner = |corner: usize| {
        let (mut key, mut weight) = (seed, 1.0);
        for axis in 0..3 {
            let at = p[axis].floor() + (corner >> axis & 1) as f64;
            let t = 1.0 - (p[axis] - at).abs();
            key = key.wrapping_add((at as i32).cast_unsigned().wrapping_mul(STRIDES[axis]));
            weight *= t.powi(3) * (t * (6.0 * t - 15.0) + 10.0);
        }
        weight * (f64::from(scramble(key) >> 8) / f64::from(1 << 23) - 1.0)
    };
    (0..8).map(corner).sum()
}

pub(super) fn fractal_noise(mut p: Vec3, octaves: f64, seed: f64) -> f64 {
    let turn = matrix![1.0, 4.0, 8.0; 4.0, 7.0, -4.0; -8.0, 4.0, -1.0] / 9.0;
    let (mut sum, mut total) = (0.0, 0.0);
    for octave in 0..octaves as u32 {
        let strength = 0.5f64.powi(octave.cast_signed());
        p = turn * p;
        sum += strength
            * lattice_noise(
                (p / strength).add_scalar(0.5),
                scramble(16 * seed as u32 + octave + 1),
            );
        total += strength;
    }
    sum / total
}
