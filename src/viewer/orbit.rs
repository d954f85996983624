//! The maths of moving a camera. Places and drags are in heights of the window, so they feel the
//! same at any size.

use std::f64::consts::{FRAC_PI_2, PI};

use nalgebra::{Rotation2, Rotation3, vector};

use crate::math::{Vec2, Vec3};
use crate::render::Camera;
use crate::scene::graph::Projection;

/// Short of the poles, where the picture would spin.
const MAX_ELEVATION: f64 = FRAC_PI_2 - 1e-3;
const ZOOM_PER_NOTCH: f64 = 0.88;
/// Rounding moves the picture by less than this share of its height.
const ROUNDING: f64 = 1e-4;

/// Half a turn for each height dragged. The scene follows the pointer, and `pivot` keeps its place.
pub(super) fn orbit(camera: Camera, pivot: Vec3, drag: Vec2) -> Camera {
    let ([right, _, forward], up) = (Camera { roll: 0.0, ..camera }.axes(), camera.up.direction());
    let drag = Rotation2::new(camera.roll.to_radians()) * drag;
    let elevation = (-forward.dot(&up)).atan2(forward.cross(&up).norm());
    let rise = (elevation + PI * drag.y).clamp(-MAX_ELEVATION, MAX_ELEVATION) - elevation;
    let turn = Rotation3::new(-PI * drag.x * up) * Rotation3::new(-rise * right);
    carried(camera, |point| pivot + turn * (point - pivot))
}

/// The view follows the pointer, by about as much as the picture spans.
pub(super) fn look_around(camera: Camera, drag: Vec2) -> Camera {
    orbit(camera, camera.from, drag * 2.0 * camera.fov.to_radians() / PI)
}

/// What lies at this depth stays under the pointer.
pub(super) fn pan(camera: Camera, depth: f64, drag: Vec2) -> Camera {
    carried(camera, |point| point - sideways(&camera, depth, drag))
}

/// Zooms towards `anchor`, which keeps its place in the picture and is never reached.
pub(super) fn zoom(camera: Camera, anchor: Vec3, notches: f64) -> Camera {
    carried(camera, |point| anchor + ZOOM_PER_NOTCH.powf(notches) * (point - anchor))
}

pub(super) fn carried(camera: Camera, map: impl Fn(Vec3) -> Vec3) -> Camera {
    Camera { from: map(camera.from), to: map(camera.to), ..camera }
}

/// The point at that place in the picture, as deep as the target.
pub(super) fn beside_target(camera: &Camera, place: Vec2) -> Vec3 {
    camera.to + sideways(camera, camera.distance(), place)
}

fn sideways(camera: &Camera, depth: f64, place: Vec2) -> Vec3 {
    let [right, up, _] = camera.axes();
    2.0 * camera.half_height() * depth * (place.x * right - place.y * up)
}

/// How far in front of the camera it is.
pub(super) fn depth(camera: &Camera, point: Vec3) -> f64 {
    (point - camera.from).dot(&camera.axes()[2])
}

/// The depth that decides how large things at `point` look.
pub(super) fn scale_depth(camera: &Camera, projection: Projection, point: Vec3) -> f64 {
    match projection {
        Projection::Perspective => depth(camera, point),
        Projection::Orthographic => camera.distance(),
        Projection::Panorama => (point - camera.from).norm(),
    }
}

/// Where the picture has `point`, unless that is behind the camera.
pub(super) fn place_of(
    camera: &Camera,
    projection: Projection,
    aspect: f64,
    point: Vec3,
) -> Option<Vec2> {
    let ([right, up, _], offset) = (camera.axes(), point - camera.from);
    if projection == Projection::Panorama {
        let up = camera.up.direction();
        let (turn, height) =
            (offset.dot(&right).atan2(offset.dot(&up.cross(&right))), offset.dot(&up));
        return Some(vector![aspect * turn / 2.0, -height.atan2(offset.cross(&up).norm())] / PI);
    }
    let span = 2.0 * camera.half_height() * scale_depth(camera, projection, point);
    (depth(camera, point) > 0.0).then(|| vector![offset.dot(&right), -offset.dot(&up)] / span)
}

/// The camera with no more digits than show, so that it can be written down exactly.
pub(super) fn rounded(camera: Camera) -> Camera {
    let offset = camera.from - camera.to;
    // Near a pole, the little that is level decides which way is up.
    let level = offset.cross(&camera.up.direction()).norm();
    let size = if level > 1e-6 * offset.norm() { level } else { offset.norm() };
    let round = |point: Vec3| {
        point.map(|number| round(number, ROUNDING * size * camera.half_height().min(1.0)))
    };
    let to = round(camera.to);
    Camera { from: round(to + round(offset)), to, ..camera }
}

/// Rounds to a power of ten that is no coarser than `step`.
pub(super) fn round(number: f64, step: f64) -> f64 {
    let scale = 10f64.powi((-step.log10()).ceil().clamp(0.0, 22.0) as i32);
    // Adding zero turns -0 into 0.
    (number * scale).round() / scale + 0.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::graph::Up;

    const FRONT: Camera = Camera {
        from: vector![1.0, 0.0, 4.0],
        to: vector![1.0, 0.0, 0.0],
        fov: 90.0,
        roll: 0.0,
        up: Up::Y,
    };
    const POINT: Vec3 = vector![2.0, 0.5, 1.5];
    const FLAT: [Projection; 2] = [Projection::Perspective, Projection::Orthographic];

    #[track_caller]
    fn assert_near(found: Vec3, expected: Vec3) {
        assert!((found - expected).norm() < 1e-9, "{found:?} is not {expected:?}");
    }

    fn place(camera: Camera, projection: Projection) -> Vec3 {
        place_of(&camera, projection, 2.0, POINT).unwrap().push(0.0)
    }

    #[test]
    fn dragging_right_takes_the_camera_round_to_the_left_about_the_up_axis() {
        assert_near(orbit(FRONT, FRONT.to, vector![0.5, 0.0]).from, vector![-3.0, 0.0, 0.0]);
        let front = Camera { from: vector![1.0, -4.0, 0.0], up: Up::Z, ..FRONT };
        assert_near(orbit(front, front.to, vector![0.5, 0.0]).from, vector![-3.0, 0.0, 0.0]);
        assert!(orbit(front, front.to, vector![0.0, 5.0]).from.z > 3.999);
    }

    #[test]
    fn orbiting_stops_short_of_the_pole_and_can_leave_it() {
        let above = orbit(FRONT, FRONT.to, vector![0.0, 5.0]);
        assert!(above.from.y > 3.999 && above.from.z > 0.0);
        let straight_down = Camera { from: vector![1.0, 4.0, 0.0], ..FRONT };
        assert_near(orbit(straight_down, FRONT.to, vector![0.0, -0.5]).from, FRONT.from);
    }

    #[test]
    fn the_point_under_the_pointer_stays_there() {
        let drag = vector![0.3, -0.2];
        for projection in FLAT {
            let start = place(FRONT, projection);
            assert_near(place(orbit(FRONT, POINT, drag), projection), start);
            assert_near(place(zoom(FRONT, POINT, 9.0), projection), start);
            let panned = pan(FRONT, scale_depth(&FRONT, projection, POINT), drag);
            assert_near(place(panned, projection), start + drag.push(0.0));
        }
        assert_near(zoom(zoom(FRONT, POINT, 3.0), POINT, -3.0).from, FRONT.from);
    }

    #[test]
    fn places_follow_each_projection() {
        assert_near(place(FRONT, Projection::Perspective), vector![0.2, -0.1, 0.0]);
        assert_near(place(FRONT, Projection::Orthographic), vector![0.125, -0.0625, 0.0]);
        assert_near(beside_target(&FRONT, vector![0.125, -0.0625]), vector![2.0, 0.5, 0.0]);
        let up_right = FRONT.from + vector![1.0, 1.0, 0.0];
        assert_near(
            place_of(&FRONT, Projection::Panorama, 2.0, up_right).unwrap().push(0.0),
            vector![0.5, -0.25, 0.0],
        );
        assert_eq!(place_of(&FRONT, Projection::Perspective, 2.0, vector![0.0, 0.0, 5.0]), None);
    }

    #[test]
    fn looking_around_turns_the_camera_where_it_stands() {
        let turned = look_around(FRONT, vector![0.1, 0.1]);
        assert!(turned.from == FRONT.from && turned.to.x > 1.0 && turned.to.y < 0.0);
    }

    #[test]
    fn rounding_gives_short_numbers_and_the_same_picture_at_any_scale() {
        let moved = orbit(FRONT, POINT, vector![0.123, 0.045]);
        assert!(rounded(moved).from.iter().all(|number| number.to_string().len() <= 7));
        for camera in [moved, zoom(moved, POINT, 100.0), orbit(moved, POINT, vector![0.0, 9.0])] {
            let shift = place(rounded(camera), FLAT[0]) - place(camera, FLAT[0]);
            assert!(shift.norm() < 2.0 * ROUNDING, "{shift}");
        }
    }
}
