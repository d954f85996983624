//! All that lowering and bounds need to know of each modifier.
//!
//! No `match` here has a default, so the compiler asks each question of a new modifier.

use std::f64::consts::{FRAC_PI_2, TAU};

use nalgebra::vector;

use super::leaf::Numbers;
use crate::math::{Aabb, Vec3};
use crate::scene::schema::Modifier::{
    self, Bend, Displace, Elongate, Extrude, Fillet, Hollow, Offset, Revolve, Round, Shell, Taper,
    Twist,
};

/// A taper keeps at least this share of its children's width, so that its Lipschitz bound is finite.
pub(super) const NARROWEST: f64 = 1e-3;

pub(super) struct Traits {
    /// Whether a kernel's `warp_NAME` changes the point that the children see.
    pub warps: bool,
    /// Whether a kernel's `finish_NAME` changes the value that they give.
    pub finishes: bool,
    /// Whether its value is no true distance. Such a value grows steep far from the children, so it
    /// is always evaluated within a guard box.
    pub distorts: bool,
    /// The axes along which it does the same to its children wherever they are.
    pub free_axes: [bool; 3],
}

impl Modifier {
    pub(super) fn traits(self) -> Traits {
        let (warps, finishes, distorts, free_axes) = match self {
            Offset | Shell | Hollow | Fillet | Round => (false, true, false, [true; 3]),
            Displace => (false, true, true, [false; 3]),
            Elongate | Revolve => (true, false, false, [false; 3]),
            Twist | Bend | Taper => (true, false, true, [false; 3]),
            Extrude => (true, true, false, [true, true, false]),
        };
        Traits { warps, finishes, distorts, free_axes }
    }

    /// Whether its surface depends on more of its children's value than the sign.
    pub(crate) fn reads_value(self) -> bool {
        self.traits().finishes
    }

    /// How far the value can lie below the children's.
    pub(super) fn growth(self, numbers: &Numbers) -> f64 {
        match self {
            Offset => numbers[0],
            Shell => numbers[0] / 2.0,
            Displace => numbers[0].abs(),
            Hollow | Fillet | Round | Elongate | Twist | Bend | Taper | Extrude | Revolve => 0.0,
        }
    }

    /// How much further from zero than the value the children's can be, and still matter.
    pub(super) fn added_reach(self, numbers: &Numbers) -> f64 {
        match self {
            Offset | Shell | Displace => self.growth(numbers).abs(),
            Hollow | Fillet | Round => numbers[0],
            Extrude => numbers[1],
            Elongate | Twist | Bend | Taper | Revolve => 0.0,
        }
    }

    /// The levels other than 0 at which it takes its children's value for a true distance.
    pub(super) fn levels_read(self, &[first, second, ..]: &Numbers) -> Vec<f64> {
        let mut levels = match self {
            Offset | Fillet => vec![first],
            Shell => vec![-first / 2.0, first / 2.0],
            Hollow | Round => vec![-first],
            Extrude => vec![-second, -second / 4.0],
            Displace | Elongate | Twist | Bend | Taper | Revolve => Vec::new(),
        };
        levels.retain(|&level| level != 0.0);
        levels
    }

    /// A box around the points that the children see in `inner`, as far as the value is up to
    /// `level`.
    pub(super) fn image(self, numbers: &Numbers, inner: &Aabb, level: f64) -> Aabb {
        let Aabb { min, max } = *inner;
        let upright = |radius: f64| Aabb {
            min: vector![-radius, min.y, -radius],
            max: vector![radius, max.y, radius],
        };
        match self {
            Offset | Shell | Hollow | Fillet | Round | Displace => *inner,
            Elongate => inner.grown_by(Vec3::from_row_slice(&numbers[..3]) / 2.0),
            Twist => upright(min.abs().sup(&max.abs()).xz().norm()),
            Bend => bent(inner, numbers[0].to_radians()),
            Taper => {
                let at = |width: f64| {
                    let factors = vector![width, 1.0, width];
                    // Zero times an infinite width is still zero.
                    let scaled = |end: Vec3| {
                        end.zip_map(&factors, |x, by| if x == 0.0 { x } else { x * by })
                    };
                    Aabb { min: scaled(min), max: scaled(max) }
                };
                let [low, high] = taper_widths(inner, numbers[0]).map(at);
                low.hull(&high)
            }
            Extrude => {
                let half = numbers[0] / 2.0 + level;
                Aabb { min: min.xy().push(-half), max: max.xy().push(half) }
            }
            Revolve if max.x + numbers[0] < 0.0 => Aabb::EMPTY,
            Revolve => upright(max.x + numbers[0]),
        }
    }
}

/// The least share of its children's slope that a taper keeps, if they lie in `inner`.
pub(super) fn flattening(inner: &Aabb, rate: f64) -> f64 {
    if inner.is_empty() {
        1.0
    } else {
        taper_widths(inner, rate).into_iter().fold(1.0, f64::max).recip()
    }
}

fn taper_widths(inner: &Aabb, rate: f64) -> [f64; 2] {
    [inner.min.y, inner.max.y]
        .map(|y| if rate == 0.0 { 1.0 } else { (1.0 - rate * y).max(NARROWEST) })
}

/// The box of the ring sector that `inner` is bent into.
fn bent(inner: &Aabb, curvature: f64) -> Aabb {
    let mut image = Aabb {
        min: Aabb::EMPTY.min.xy().push(inner.min.z),
        max: Aabb::EMPTY.max.xy().push(inner.max.z),
    };
    // What would lie beyond the centre is never seen.
    let sides =
        [inner.min.x, inner.max.x].map(|x| if curvature * x > 1.0 { curvature.recip() } else { x });
    if sides.iter().any(|x| x.is_infinite()) {
        return Aabb {
            min: Aabb::INFINITE.min.xy().push(inner.min.z),
            max: Aabb::INFINITE.max.xy().push(inner.max.z),
        };
    }
    let [a, b] = [inner.min.y, inner.max.y].map(|y| y * curvature);
    let (first, last) = if (b - a).abs() < TAU { (a.min(b), a.max(b)) } else { (0.0, TAU) };
    let quarters = (0..5).map(|turn| ((first / FRAC_PI_2).ceil() + f64::from(turn)) * FRAC_PI_2);
    for angle in quarters.filter(|angle| *angle < last).chain([first, last]) {
        for x in sides {
            let rise = 2.0 * (angle / 2.0).sin().powi(2) / curvature;
            let point =
                vector![x * angle.cos() + rise, (curvature.recip() - x) * angle.sin(), inner.min.z];
            image = image.hull(&Aabb { min: point, max: point });
        }
    }
    image
}
