//! Flight whose speed follows the distance to the nearest surface, so that a dive meets ever finer detail.

use std::time::Instant;

use super::orbit::carried;
use crate::math::Vec3;
use crate::render::Camera;

const SPEED_PER_NOTCH: f64 = 1.25;
/// No step crosses more than this share of the room that there is.
const LONGEST_STEP: f64 = 0.5;
/// The least distance to a surface, in rounding errors of the camera's position. A dive stops here,
/// and with less it could never leave.
const MIN_ROOM: f64 = 64.0;
/// The target stays within this many times the room, as it sets the scale of occlusion and of orbits.
const FURTHEST_TARGET: f64 = 12.0;

#[derive(Debug)]
pub(super) struct Flight {
    /// The speed, in distances to the surface each second.
    pub speed: f64,
    steering: Vec3,
    last_step: Instant,
}

impl Flight {
    pub fn new(now: Instant) -> Self {
        Self { speed: 1.0, steering: Vec3::zeros(), last_step: now }
    }

    pub fn steer(&mut self, steering: Vec3, now: Instant) {
        if self.steering == Vec3::zeros() {
            self.last_step = now;
        }
        self.steering = steering;
    }

    pub fn change_speed(&mut self, notches: f64) {
        self.speed = (self.speed * SPEED_PER_NOTCH.powf(notches)).clamp(0.01, 20.0);
    }

    /// `None` while it stands still.
    pub fn heading(&self, camera: &Camera) -> Option<Vec3> {
        let ways = camera.axes().into_iter().zip(&self.steering).map(|(axis, &share)| share * axis);
        ways.sum::<Vec3>().try_normalize(0.0)
    }

    /// `room` is the distance to the nearest surface, and `ahead` to the one in the picture's middle.
    /// `rounding` is that of the camera's position.
    pub fn step(
        &mut self,
        camera: Camera,
        rounding: f64,
        room: f64,
        ahead: Option<f64>,
        now: Instant,
    ) -> Option<Camera> {
        let heading = self.heading(&camera)?;
        let seconds = (now - std::mem::replace(&mut self.last_step, now)).as_secs_f64();
        let least = (MIN_ROOM * rounding).max(1e-9);
        if self.steering.z > 0.0 && ahead.is_some_and(|ahead| ahead < least) {
            return None;
        }
        let room = room.max(least);
        let share = (self.speed * self.steering.amax() * seconds).min(LONGEST_STEP);
        let moved = carried(camera, |point| point + share * room * heading);

        // A sudden change of scale would make the occlusion flicker.
        let wanted = ahead.unwrap_or(camera.distance()).clamp(room, FURTHEST_TARGET * room);
        let stretch = (wanted / camera.distance()).powf((4.0 * share).min(1.0));
        Some(Camera { to: moved.from + stretch * (moved.to - moved.from), ..moved })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use nalgebra::vector;

    use super::*;
    use crate::scene::graph::Up;

    /// At the wall.
    const ROUNDING: f64 = f32::EPSILON as f64;

    #[test]
    fn a_dive_slows_before_a_wall_until_precision_runs_out_however_long_frames_take() {
        for frame in [10, 5000].map(Duration::from_millis) {
            let mut camera = Camera {
                from: vector![0.0, 0.0, 5.0],
                to: Vec3::zeros(),
                fov: 40.0,
                roll: 0.0,
                up: Up::Y,
            };
            let (mut now, mut steps) = (Instant::now(), 0);
            let mut flight = Flight::new(now);
            assert_eq!(flight.step(camera, ROUNDING, 4.0, None, now), None);
            flight.steer(Vec3::z(), now);
            while !camera.is_beyond_precision(ROUNDING, camera.distance(), 720) {
                let room = camera.from.z - 1.0;
                (now, steps) = (now + frame, steps + 1);
                camera = flight.step(camera, ROUNDING, room, Some(room), now).unwrap();
                let covered = 1.0 - (camera.from.z - 1.0) / room;
                assert!((covered - frame.as_secs_f64().min(0.5)).abs() < 1e-6 && steps < 2000);
            }
            assert!((1e-5..1e-3).contains(&(camera.from.z - 1.0)));

            let mut step = |camera: Camera, way: f64| {
                let room = camera.from.z - 1.0;
                now += frame;
                flight.steer(way * Vec3::z(), now);
                flight.step(camera, ROUNDING, room, Some(room), now)
            };
            let end = std::iter::successors(Some(camera), |&it| step(it, 1.0)).take(9999).last();
            let end = end.unwrap();
            assert!(end.from.z > 1.0 && step(end, -1.0).unwrap().from.z > end.from.z);
        }
    }
}
