//! Measures of one triangle.

use crate::math::Vec3;

/// The unit normal, and the least altitude.
pub(super) fn normal_and_altitude([a, b, c]: [Vec3; 3]) -> (Vec3, f64) {
    let (area, squares) =
        ((b - a).cross(&(c - a)), [b - a, c - a, c - b].map(|edge| edge.norm_squared()));
    (area.normalize(), area.norm() / squares[0].max(squares[1]).max(squares[2]).sqrt())
}

pub(super) fn sides<T: Copy>([a, b, c]: [T; 3]) -> [[T; 2]; 3] {
    [[a, b], [b, c], [c, a]]
}

pub(super) fn nearest_on_segment([a, b]: [Vec3; 2], p: Vec3) -> Vec3 {
    a.lerp(&b, ((p - a).dot(&(b - a)) / (b - a).norm_squared()).clamp(0.0, 1.0))
}

pub(super) fn distance(corners: [Vec3; 3], p: Vec3) -> f64 {
    let (normal, sides) = (normal_and_altitude(corners).0, sides(corners));
    if sides.iter().all(|[a, b]| (b - a).cross(&(p - a)).dot(&normal) > 0.0) {
        return (p - corners[0]).dot(&normal).abs();
    }
    sides.into_iter().map(|side| (nearest_on_segment(side, p) - p).norm()).fold(f64::MAX, f64::min)
}
