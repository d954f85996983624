//! Camera moves. Drags are measured in heights of the window, so they feel the same at any size.

use std::f64::consts::{FRAC_PI_2, PI};

use nalgebra::{Vector2, vector};

use crate::render::Camera;

/// Short of the poles, where the picture would spin.
const MAX_ELEVATION: f64 = FRAC_PI_2 - 1e-3;
const ZOOM_PER_NOTCH: f64 = 0.88;

/// Half a turn for each height dragged; the scene follows the pointer.
pub(super) fn orbit(camera: Camera, drag: Vector2<f64>) -> Camera {
    let upright = camera.up.rotation();
    let [right, _, forward] = camera.axes().map(|axis| upright.tr_mul(&axis));
    let azimuth = (-right.z).atan2(right.x) - PI * drag.x;
    let elevation =
        ((-forward.y).clamp(-1.0, 1.0).asin() + PI * drag.y).clamp(-MAX_ELEVATION, MAX_ELEVATION);
    let bearing =
        vector![azimuth.sin() * elevation.cos(), elevation.sin(), azimuth.cos() * elevation.cos()];
    Camera { from: camera.to + camera.distance() * upright * bearing, ..camera }
}

/// What lies at the target's depth stays under the pointer.
pub(super) fn pan(camera: Camera, drag: Vector2<f64>) -> Camera {
    let [right, up, _] = camera.axes();
    let shift = 2.0 * camera.half_height() * camera.distance() * (drag.y * up - drag.x * right);
    Camera { from: camera.from + shift, to: camera.to + shift, ..camera }
}

/// Towards the target, never reaching it nor leaving the range of single precision.
pub(super) fn zoom(camera: Camera, notches: f64) -> Camera {
    let nearest = (1e-6 * camera.to.amax()).max(1e-9);
    let distance = (camera.distance() * ZOOM_PER_NOTCH.powf(notches)).min(1e11).max(nearest);
    Camera { from: camera.to - distance * camera.axes()[2], ..camera }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::model::{Up, Vec3};

    const FRONT: Camera =
        Camera { from: vector![1.0, 0.0, 4.0], to: vector![1.0, 0.0, 0.0], fov: 90.0, up: Up::Y };

    fn assert_near(found: Vec3, expected: Vec3) {
        assert!((found - expected).norm() < 1e-9, "{found:?} is not {expected:?}");
    }

    #[test]
    fn dragging_right_takes_the_camera_round_to_the_left() {
        assert_near(orbit(FRONT, vector![0.5, 0.0]).from, vector![-3.0, 0.0, 0.0]);
        assert_near(orbit(FRONT, vector![0.0, 0.0]).from, FRONT.from);
    }

    #[test]
    fn with_z_up_the_orbit_is_about_z() {
        let front = Camera { from: vector![1.0, -4.0, 0.0], up: Up::Z, ..FRONT };
        assert_near(orbit(front, vector![0.5, 0.0]).from, vector![-3.0, 0.0, 0.0]);
        assert!(orbit(front, vector![0.0, 5.0]).from.z > 3.999);
    }

    #[test]
    fn orbiting_stops_short_of_the_pole_and_can_leave_it() {
        let above = orbit(FRONT, vector![0.0, 5.0]);
        assert!(above.from.y > 3.999 && above.from.z > 0.0);
        let straight_down = Camera { from: vector![1.0, 4.0, 0.0], ..FRONT };
        assert_near(orbit(straight_down, vector![0.0, -0.5]).from, FRONT.from);
    }

    #[test]
    fn panning_by_a_height_moves_by_what_the_picture_spans() {
        let panned = pan(FRONT, vector![1.0, 0.5]);
        assert_near(panned.to, vector![-7.0, 4.0, 0.0]);
        assert_near(panned.from - panned.to, FRONT.from - FRONT.to);
    }

    #[test]
    fn zooming_is_reversible_and_never_reaches_the_target() {
        assert_near(zoom(zoom(FRONT, 3.0), -3.0).from, FRONT.from);
        assert!(zoom(FRONT, 1.0).distance() < 4.0);
        assert!(zoom(FRONT, 1e6).distance() > 0.0 && zoom(FRONT, -1e6).distance().is_finite());
    }
}
