//! Where a camera stands, and what it looks at.

use nalgebra::{Matrix3, Rotation3, UnitQuaternion, vector};

use crate::math::{Aabb, Vec3};
use crate::scene::graph::{Up, Viewpoint};

/// Where a default camera stands, seen from its target: front right, and a little above.
const DEFAULT_BEARING: Vec3 = vector![0.55, 0.48, 0.9];
/// The share of the picture that a framed box may fill.
const FRAMING: f64 = 0.96;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Camera {
    pub from: Vec3,
    pub to: Vec3,
    /// The vertical field of view, in degrees.
    pub fov: f64,
    /// In degrees, clockwise as seen from behind.
    pub roll: f64,
    pub up: Up,
}

/// What a camera does while its shutter is open.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Motion {
    pub shift: Vec3,
    /// An axis, as long as the angle around it.
    pub turn: Vec3,
    /// How much more the picture spans, as a share.
    pub zoom: f64,
}

impl Motion {
    pub fn between([open, closed]: [Camera; 2]) -> Self {
        let [from, to] = [open, closed].map(|own| Matrix3::from_columns(&own.axes()));
        let turn = UnitQuaternion::from(Rotation3::from_matrix_unchecked(to * from.transpose()));
        let zoom = (closed.half_height() / open.half_height()).ln();
        Self { shift: closed.from - open.from, turn: turn.scaled_axis(), zoom }
    }
}

impl Camera {
    /// Looks at `to` from just far enough away to see all of `subject`.
    pub fn framing(subject: &Aabb, to: Vec3, fov: f64, up: Up, aspect: f64) -> Self {
        Self::framing_from(
            up.rotation() * DEFAULT_BEARING.normalize(),
            subject,
            to,
            fov,
            up,
            aspect,
        )
    }

    /// Like [`Self::framing`], from the side that the unit vector `bearing` points to.
    pub fn framing_from(
        bearing: Vec3,
        subject: &Aabb,
        to: Vec3,
        fov: f64,
        up: Up,
        aspect: f64,
    ) -> Self {
        let camera = Self { from: to + bearing, to, fov, roll: 0.0, up };
        let [right, up, _] = camera.axes();
        let distance_to_see = |corner: Vec3| {
            let offset = corner - to;
            let spread = (offset.dot(&right).abs() / aspect).max(offset.dot(&up).abs());
            offset.dot(&bearing) + spread / (FRAMING * camera.half_height())
        };
        let distance = subject.corners().map(distance_to_see).into_iter().fold(1e-9, f64::max);
        Self { from: to + distance * bearing, ..camera }
    }

    /// Taken this share of the way around its target, anticlockwise from above.
    pub fn turned(self, share: f64) -> Self {
        let turn = Rotation3::new(self.up.direction() * std::f64::consts::TAU * share);
        if share == 0.0 {
            self
        } else {
            Self { from: self.to + turn * (self.from - self.to), ..self }
        }
    }

    /// Like [`Self::framing`], but it sees all of `subject` from every side.
    pub fn framing_a_turn(self, subject: &Aabb, aspect: f64) -> Self {
        let offset = subject.corners().map(|corner| corner - self.to);
        let height = |offset: &Vec3| offset.dot(&self.up.direction()) * self.up.direction();
        let radius =
            offset.iter().map(|offset| (offset - height(offset)).norm()).fold(0.0, f64::max);
        // The camera looks nearly along this square's diagonal, which spans the circle.
        let half = (Vec3::repeat(1.0) - self.up.direction().abs()) * 0.8 * radius;
        let around = offset.iter().map(|offset| Aabb::around(self.to + height(offset), half));
        Self::framing(
            &around.fold(*subject, |all, own| all.hull(&own)),
            self.to,
            self.fov,
            self.up,
            aspect,
        )
    }

    /// Right, up and forward.
    pub fn axes(&self) -> [Vec3; 3] {
        let forward = (self.to - self.from).normalize();
        let right = Rotation3::new(self.roll.to_radians() * forward) * self.up.right_of(forward);
        [right, right.cross(&forward), forward]
    }

    /// The same camera in a space whose origin is `origin`.
    pub fn measured_from(self, origin: Vec3) -> Self {
        Self { from: self.from - origin, to: self.to - origin, ..self }
    }

    /// Whether positions with this `rounding` can no longer tell the pixels at this depth apart.
    pub fn is_beyond_precision(&self, rounding: f64, depth: f64, rows: u32) -> bool {
        self.half_height() * depth / f64::from(rows) < rounding
    }

    pub fn viewpoint(&self) -> Viewpoint {
        Viewpoint {
            from: Some(self.from),
            to: Some(self.to),
            fov: Some(self.fov),
            roll: (self.roll != 0.0).then_some(self.roll),
        }
    }

    pub fn distance(&self) -> f64 {
        (self.to - self.from).norm()
    }

    /// Half the picture's height, one unit in front of the camera.
    pub fn half_height(&self) -> f64 {
        (self.fov.to_radians() / 2.0).tan()
    }
}
