//! Where the camera is, where it belongs, and where it has been.

use std::time::{Duration, Instant};

use super::command::Move;
use super::flight::Flight;
use super::orbit;
use crate::math::{Aabb, Vec2, Vec3};
use crate::render::{Camera, PickResult};
use crate::scene::Rule;
use crate::scene::graph::{Projection, Up};

/// Notches or keys that come closer than this are undone together.
pub(super) const ONE_GESTURE: Duration = Duration::from_millis(600);
pub(super) const MAX_UNDONE: usize = 1000;
/// A floor near the horizon is nothing to turn about. This is in distances across the camera and the shapes.
const FURTHEST_PIVOT: f64 = 3.0;

/// What the camera moves among.
#[derive(Clone, Copy)]
pub(super) struct ViewContext {
    pub subject: Aabb,
    pub projection: Projection,
    pub aspect: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Gesture {
    Drag,
    Zoom,
    Turn,
    Fov,
    Flight,
    Jump,
}

#[derive(Debug)]
pub(super) struct Navigator {
    camera: Camera,
    /// The camera that the file and the flags ask for.
    home: Camera,
    past: Vec<Camera>,
    future: Vec<Camera>,
    /// How many moves have been made and not undone. It orders other changes among them.
    pub moves: usize,
    gesture: Option<(Gesture, Instant)>,
    grabbed: Option<Vec3>,
    /// The surface that the camera was last known to be closing in on.
    goal: Option<Vec3>,
    pub flight: Option<Flight>,
    /// How near the camera can get to its target depends on its distance from this.
    pub render_origin: Vec3,
}

impl Default for Navigator {
    fn default() -> Self {
        Self::at(Camera { from: Vec3::z(), to: Vec3::zeros(), fov: 40.0, roll: 0.0, up: Up::Y })
    }
}

impl Navigator {
    pub fn at(home: Camera) -> Self {
        Self {
            camera: home,
            home,
            past: Vec::new(),
            future: Vec::new(),
            moves: 0,
            gesture: None,
            grabbed: None,
            goal: None,
            flight: None,
            render_origin: Vec3::zeros(),
        }
    }

    pub fn camera(&self) -> Camera {
        if self.camera == self.home { self.home } else { orbit::rounded(self.camera) }
    }

    pub fn home(&self) -> Camera {
        self.home
    }

    pub fn is_away(&self) -> bool {
        self.camera != self.home && orbit::rounded(self.camera) != self.home
    }

    pub fn can_undo(&self) -> bool {
        !self.past.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.future.is_empty()
    }

    pub fn is_beyond_precision(&self, rounding: f64, rows: u32) -> bool {
        let distance = self.camera.distance();
        let depth =
            self.goal.map_or(distance, |goal| distance.min((goal - self.camera.from).norm()));
        self.camera.is_beyond_precision(rounding, depth, rows)
    }

    pub fn go_home(&mut self, home: Camera, now: Instant) {
        self.remember(home, Gesture::Jump, now);
        if home.up != self.home.up {
            *self = Self::at(home);
        }
        (self.camera, self.home, self.goal) = (home, home, None);
    }

    /// The camera goes with it, unless it is away.
    pub fn move_home(&mut self, home: Camera) {
        if !self.is_away() {
            self.camera = home;
        }
        self.home = home;
    }

    /// Leaves the camera where it is.
    pub fn set_home(&mut self, home: Camera) {
        self.home = home;
    }

    /// `surface` is what the picture has at the move's place.
    pub fn apply(
        &mut self,
        movement: Move,
        surface: Option<Vec3>,
        view_context: ViewContext,
        now: Instant,
    ) {
        let (camera, ViewContext { subject, projection, aspect }) = (self.camera, view_context);
        let span = (camera.from - subject.centre()).norm() + subject.radius();
        let near = surface.filter(|point| (point - camera.from).norm() < FURTHEST_PIVOT * span);
        let pivot = self.grabbed.unwrap_or(camera.to);
        let (moved, gesture) = match (movement, &mut self.flight) {
            (Move::Grab(_), _) => return (self.grabbed, self.gesture) = (near, None),
            (Move::Steer(steering), flight) => {
                return flight.iter_mut().for_each(|flight| flight.steer(steering, now));
            }
            (Move::ToggleFlight, flight) => {
                return *flight = flight.is_none().then(|| Flight::new(now));
            }
            (Move::Wheel { notches, .. } | Move::Zoom(notches), Some(flight)) => {
                return flight.change_speed(notches);
            }
            (Move::Undo | Move::Redo, _) => return self.restore(movement == Move::Undo),
            (Move::Orbit(drag), Some(_)) => (orbit::look_around(camera, drag), Gesture::Drag),
            (Move::Turn(drag), Some(_)) => (orbit::look_around(camera, drag), Gesture::Turn),
            (Move::Orbit(drag), None) => (orbit::orbit(camera, pivot, drag), Gesture::Drag),
            (Move::Turn(drag), None) => (orbit::orbit(camera, camera.to, drag), Gesture::Turn),
            (Move::Pan(drag), _) => (
                orbit::pan(camera, orbit::scale_depth(&camera, projection, pivot), drag),
                Gesture::Drag,
            ),
            (Move::Zoom(notches), None) => (orbit::zoom(camera, camera.to, notches), Gesture::Zoom),
            (Move::Wheel { place, notches }, None) => {
                self.goal = near;
                (
                    orbit::zoom(
                        camera,
                        near.unwrap_or(orbit::beside_target(&camera, place)),
                        notches,
                    ),
                    Gesture::Zoom,
                )
            }
            (Move::Centre(_), _) => {
                let Some(to) = surface else { return };
                let back = orbit::scale_depth(&camera, projection, to) * camera.axes()[2];
                (Camera { from: to - back, to, ..camera }, Gesture::Jump)
            }
            (Move::FrameAll, _) => {
                let (Camera { fov, roll, up, .. }, bearing) = (camera, -camera.axes()[2]);
                let framed =
                    Camera::framing_from(bearing, &subject, subject.centre(), fov, up, aspect);
                (Camera { roll, ..framed }, Gesture::Jump)
            }
            (Move::LookFrom(side), _) => {
                (Camera { from: camera.to + camera.distance() * side, ..camera }, Gesture::Jump)
            }
            (Move::SetFov(fov), _) => (Camera { fov, ..camera }, Gesture::Fov),
        };
        self.go(moved, gesture, now);
    }

    /// `place` is the one that `answer` is about.
    pub fn fly(
        &mut self,
        place: Vec2,
        answer: &PickResult,
        subject: &Aabb,
        rounding: f64,
        now: Instant,
    ) {
        let Some(flight) = &mut self.flight else { return };
        let from = self.camera.from;
        let goal =
            answer.surface.filter(|_| place == Vec2::zeros()).map(|surface| surface.position);
        let ahead = goal.map(|goal| (goal - from).norm());
        let open_air = (from - subject.centre()).norm().max(subject.radius());
        let room = answer.clearance.into_iter().chain(ahead).reduce(f64::min).unwrap_or(open_air);
        if let Some(moved) = flight.step(self.camera, rounding, room, ahead, now) {
            self.go(moved, Gesture::Flight, now);
            self.goal = goal;
        }
    }

    /// Moves the camera, but only to where a file could put it, and from where there is a way back.
    fn go(&mut self, camera: Camera, gesture: Gesture, now: Instant) {
        let is_in_range = camera
            .from
            .iter()
            .chain(&camera.to)
            .all(|&number| Rule::Coordinate.check(number).is_ok());
        let least = (1e-7 * (camera.from - self.render_origin).amax())
            .max(1e-9)
            .min(self.camera.distance() * 0.999);
        if is_in_range && camera.distance() >= least {
            self.remember(camera, gesture, now);
            self.camera = camera;
        }
    }

    fn remember(&mut self, next: Camera, gesture: Gesture, now: Instant) {
        if next == self.camera {
            return;
        }
        let goes_on = |(last, time): (Gesture, Instant)| match gesture {
            Gesture::Jump => false,
            Gesture::Drag if last == gesture => true,
            // A flight takes in the looking around during it.
            _ => {
                (last == gesture || (self.flight.is_some() && last != Gesture::Jump))
                    && now - time < ONE_GESTURE
            }
        };
        if !self.gesture.is_some_and(goes_on) {
            self.past.drain(..self.past.len().saturating_sub(MAX_UNDONE));
            self.past.push(self.camera);
            self.future.clear();
            self.moves += 1;
        }
        self.gesture = Some((gesture, now));
    }

    /// Something else has changed: the next move is a step of its own, and none can be redone.
    pub fn interrupt(&mut self) {
        self.gesture = None;
        self.future.clear();
    }

    fn restore(&mut self, is_undo: bool) {
        let (from, onto) = if is_undo {
            (&mut self.past, &mut self.future)
        } else {
            (&mut self.future, &mut self.past)
        };
        if let Some(there) = from.pop() {
            onto.push(self.camera);
            (self.camera, self.gesture) = (there, None);
            self.moves = if is_undo { self.moves - 1 } else { self.moves + 1 };
        }
    }
}
