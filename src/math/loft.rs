//! The closed surface through copies of a flat region.

use super::Vec3;
use super::region::{Region, edges};
use crate::math::Vec2;

/// `place` puts a point of the region in each of the stations from 0 to `steps`. A loft that `is_closed` ends on
/// its first station, and has no caps. The triangles all wind one way, which may be clockwise.
pub(crate) fn loft(
    region: &Region,
    steps: usize,
    is_closed: bool,
    place: impl Fn(usize, Vec2) -> Vec3,
) -> Vec<[Vec3; 3]> {
    let place = |step: usize, point| place(if is_closed { step % steps } else { step }, point);
    let mut triangles = Vec::new();
    for step in 0..steps {
        for edge in region.contours().flat_map(|contour| edges(contour)) {
            let ([a, b], [d, c]) =
                (edge.map(|end| place(step, end)), edge.map(|end| place(step + 1, end)));
            // A quad that is not flat is split along its shorter diagonal, and outwards if they are alike.
            let [rising, falling] = [c - a, d - b].map(|diagonal| diagonal.norm());
            let is_alike = (rising - falling).abs() <= 1e-6 * rising;
            let rises = if is_alike {
                (b - a).cross(&(c - a)).dot(&(d - a)) < 0.0
            } else {
                rising < falling
            };
            triangles.extend(if rises { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] });
        }
    }
    for [a, b, c] in region.triangles().into_iter().filter(|_| !is_closed) {
        triangles
            .extend([[a, c, b].map(|own| place(0, own)), [a, b, c].map(|own| place(steps, own))]);
    }
    triangles
}
