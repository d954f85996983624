//! Balls and turned boxes that fit a shape closely.

use std::f64::consts::TAU;

use nalgebra::{Matrix3, Rotation3};

use super::shape::{LeafKind, Shape, anchor};
use crate::math::{Aabb, Vec3};
use crate::scene::graph::Geometry;
use crate::scene::schema::Primitive;

/// A ring gets at most this many boxes.
const MAX_RING_PIECES: f64 = 64.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Proxy {
    pub centre: Vec3,
    /// Its rows are the box's axes.
    pub axes: Matrix3<f64>,
    pub half_sides: Vec3,
    /// Whether it is the ball within that box.
    pub is_ball: bool,
}

impl Proxy {
    pub(super) fn around(aabb: &Aabb) -> Self {
        Self::turned(aabb, Matrix3::identity())
    }

    /// `aabb` is along the rows of `axes`.
    pub(super) fn turned(aabb: &Aabb, axes: Matrix3<f64>) -> Self {
        Self {
            centre: axes.tr_mul(&aabb.centre()),
            axes,
            half_sides: aabb.size() / 2.0,
            is_ball: false,
        }
    }

    /// `None` where nothing better is known than the shape's box in the world.
    pub(super) fn fitted_to(shape: &Shape) -> Option<Vec<Self>> {
        if shape.radius().is_some() {
            return Some(vec![Self { is_ball: true, ..Self::around(&shape.bounds(0.0)) }]);
        }
        let numbers = shape.leaf.numbers();
        let own = match (&shape.kind, shape.geometry) {
            _ if shape.is_stretched => return None,
            (LeafKind::Primitive { primitive: Primitive::Torus, .. }, _) => {
                Self::ring(numbers[0], numbers[1])
            }
            (LeafKind::Primitive { primitive, uses_axes: true }, _) => {
                vec![Self::around(&Aabb::around(
                    Vec3::zeros(),
                    primitive.half_extent(&numbers).into(),
                ))]
            }
            (_, Some(curve @ Geometry::Curve(points))) => {
                let balls = points.map(|point| {
                    (numbers[0] * (point.xyz() - anchor(curve)), numbers[0] * point.w)
                });
                vec![Self::along(&balls)]
            }
            _ => return None,
        };
        let (origin, axes) = shape.leaf.frame();
        let placed = |own: Self| Self {
            centre: origin + axes.tr_mul(&own.centre),
            axes: own.axes * axes,
            ..own
        };
        Some(own.into_iter().map(placed).collect())
    }

    /// Pieces of a torus about Y, each of which bulges by less than half of the tube's radius.
    fn ring(ring: f64, tube: f64) -> Vec<Self> {
        let count = (TAU / 2.0 * (ring / tube).sqrt()).ceil().clamp(4.0, MAX_RING_PIECES);
        let (sine, cosine) = (TAU / 2.0 / count).sin_cos();
        let (inner, outer) = (ring - tube, ring + tube);
        let piece = Aabb {
            min: Vec3::new(inner.min(inner * cosine), -tube, -outer * sine),
            max: Vec3::new(outer, tube, outer * sine),
        };
        let turn =
            |index| Rotation3::from_axis_angle(&Vec3::y_axis(), TAU * f64::from(index) / count);
        (0..count as u32).map(|index| Self::turned(&piece, turn(index).into())).collect()
    }

    /// A box around four balls, along the line from the first to the last.
    fn along(balls: &[(Vec3, f64); 4]) -> Self {
        let turn = Rotation3::rotation_between(&(balls[3].0 - balls[0].0), &Vec3::x());
        let axes = turn.map_or(Matrix3::identity(), Matrix3::from);
        let boxes = balls.map(|(centre, radius)| Aabb::cube(radius).moved(axes * centre));
        Self::turned(&boxes.iter().fold(Aabb::EMPTY, |all, own| all.hull(own)), axes)
    }

    /// The radius of a ball around the proxy.
    pub fn radius(&self) -> f64 {
        if self.is_ball { self.half_sides.x } else { self.half_sides.norm() }
    }
}

/// A convex shape's mean silhouette is a quarter of its surface. This is a box's.
pub(super) fn silhouette(size: Vec3) -> f64 {
    (size.x * size.y + size.y * size.z + size.z * size.x) / 2.0
}
