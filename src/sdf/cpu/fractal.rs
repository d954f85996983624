//! The twin of `kernels/sdf/fractal.cl`.

use nalgebra::{Quaternion, UnitQuaternion, vector};
use rayon::prelude::*;

use super::primitives::rounded_box;
use crate::math::{Vec3, Vec4};
use crate::scene::graph::{Fractal, RoundedCube, Schedule, Step};
use crate::scene::schema::Fold;

fn cubeball(p: Vec3, shape: RoundedCube) -> f64 {
    rounded_box(p.abs().add_scalar(-shape.cube), shape.ball)
}

/// A trap's measure, as `Pattern::measures` numbers them, and its point.
type Trap = (usize, Vec3);

/// So many rays look for a trap's range, and this share of their values lies beyond each of its ends.
const RANGE_RAYS: usize = 400;
const RANGE_OUTLIERS: f64 = 0.03;

/// The values that a trap has on nearly all of a fractal's surface.
pub(in crate::sdf) fn trap_range(fractal: &Fractal, trap: Trap) -> Option<[f64; 2]> {
    let size = fractal.container.cube + fractal.container.ball;
    let on_surface = |index: usize| {
        let point = |steps: Vec3| steps.map(|step| 2.0 * (0.5 + step * index as f64).fract() - 1.0);
        let from = 1.8
            * size
            * point(vector![0.819_172_5, 0.671_043_6, 0.549_700_5]).try_normalize(0.0)?;
        let way =
            (0.4 * size * point(vector![0.414_213_6, 0.732_050_8, 0.236_068]) - from).normalize();
        let mut t = 0.0;
        for _ in 0..200 {
            let (value, position) = estimate(fractal, from + t * way, trap);
            if value < 5e-4 * size {
                return Some(position);
            }
            t = Some(t + value / fractal.slope).filter(|&t| t < 4.0 * size)?;
        }
        None
    };
    let mut values: Vec<_> = (0..RANGE_RAYS).into_par_iter().filter_map(on_surface).collect();
    values.sort_by(f64::total_cmp);
    let outliers = (RANGE_OUTLIERS * values.len() as f64) as usize;
    Some([*values.get(outliers)?, values[values.len() - 1 - outliers]])
}

/// How far `z` is from a trap.
fn trap_distance(z: Vec4, (measure, point): Trap) -> f64 {
    let offset = z - point.push(0.0);
    let away = offset.xyz().abs();
    match measure {
        1 => (offset.norm() - 1.0).abs(),
        2 | 4 => away.min(),
        3 => (away.norm_squared() - away.max().powi(2)).max(0.0).sqrt(),
        _ => offset.norm(),
    }
}

/// The fractal's value at `p`, and its orbit's nearest approach to `trap`, or the round of that.
pub(super) fn estimate(fractal: &Fractal, p: Vec3, trap: Trap) -> (f64, f64) {
    let Fractal { container, core, .. } = *fractal;
    let within = p.map(|x| x.clamp(-container.cube, container.cube));
    let start = within + (p - within).cap_magnitude(container.ball);

    let (mut z, mut derivative, mut nearest) = (start.push(0.0), 1.0, f64::INFINITY);
    let mut nearest_round = 0;
    for round in 0..fractal.iterations {
        let is_due = |Schedule { first, last, every }| {
            (first..=last).contains(&round) && (round - first) % every == 0
        };
        for step in fractal.steps.iter().filter(|step| step.schedule.is_none_or(is_due)) {
            (z, derivative) = apply(step, z, derivative, start);
        }
        if trap_distance(z, trap) < nearest {
            (nearest, nearest_round) = (trap_distance(z, trap), round);
        }
        if z.norm() >= fractal.escape || derivative >= 1e20 {
            break;
        }
    }

    let value = if fractal.steps.iter().any(|step| step.fold.is_polynomial()) {
        let radius = z.norm().max(1e-15);
        0.5 * (radius / (core.cube + core.ball).max(1e-6)).ln() * radius / derivative.max(1.0)
    } else {
        cubeball(z.xyz(), core) / derivative
    };
    let outside = cubeball(p, container);
    let position = if trap.0 == 4 { nearest_round.into() } else { nearest };
    (if outside > 0.0 { value.max(0.0).hypot(outside) } else { value.max(outside) }, position)
}

fn apply(
    &Step { fold, numbers: n, .. }: &Step,
    z: Vec4,
    derivative: f64,
    start: Vec3,
) -> (Vec4, f64) {
    let (v, radius) = (z.xyz(), z.xyz().norm().max(1e-20));
    let moved = |v: Vec3| (v.push(z.w), derivative);
    let golden = (1.0 + 5f64.sqrt()) / 2.0;
    let (swap_xy, swap_yz) = (vector![1.0, -1.0, 0.0], vector![0.0, 1.0, -1.0]);
    match fold {
        Fold::Box => moved(v.zip_map(&n.xyz().abs(), |x, limit| 2.0 * x.clamp(-limit, limit) - x)),
        Fold::Sphere => {
            let factor = (n.y / z.norm().max(n.x)).powi(2).max(1.0);
            (factor * z, factor * derivative)
        }
        Fold::Ball => {
            let factor = (n.w / (v - n.xyz()).norm()).powi(2).clamp(1.0, 1e12);
            ((n.xyz() + factor * (v - n.xyz())).push(z.w), factor * derivative)
        }
        Fold::Plane => moved(v - 2.0 * (v.dot(&n.xyz()) - n.w).min(0.0) * n.xyz()),
        Fold::Tetra => moved(kaleidoscope(v, [swap_xy, swap_yz, vector![0.0, 1.0, 1.0]])),
        Fold::Octa => moved(kaleidoscope(v, [swap_xy, swap_yz, Vec3::z()])),
        Fold::Icosa => {
            moved(kaleidoscope(v, [Vec3::y(), Vec3::z(), vector![1.0 / golden, -1.0, -golden]]))
        }
        Fold::Power => {
            let (polar, around) = (n.x * v.xz().norm().atan2(v.y), n.x * v.x.atan2(v.z));
            let direction =
                vector![polar.sin() * around.sin(), polar.cos(), polar.sin() * around.cos()];
            let stretch = (n.x * radius.powf(n.x - 1.0)).max(n.w);
            ((radius.powf(n.x) * direction).push(z.w), stretch * derivative)
        }
        Fold::Square => {
            let square = Quaternion::new(z.x, z.y, z.z, z.w).squared();
            (
                vector![square.w, square.i, square.j, square.k],
                (2.0 * z.norm()).max(n.w) * derivative,
            )
        }
        Fold::Scale => (n.x * z, n.x.abs() * derivative),
        Fold::Move => (z + n, derivative),
        Fold::Rotate => moved(UnitQuaternion::new_unchecked(n.into()) * v),
        Fold::AddPoint => (z + start.push(0.0), derivative + 1.0),
    }
}

/// Reflects `v` until it is in front of all three mirrors.
fn kaleidoscope(mut v: Vec3, mirrors: [Vec3; 3]) -> Vec3 {
    for mirror in mirrors.iter().cycle().take(45) {
        v -= 2.0 * v.dot(mirror).min(0.0) / mirror.norm_squared() * mirror;
    }
    v
}
