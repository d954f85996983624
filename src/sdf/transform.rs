//! Transforms, folded into one.

use nalgebra::Matrix3;

use crate::math::{Aabb, Vec3};
use crate::scene::graph::NodeKind;
use crate::scene::schema::Parameter;

/// Nearer than this, a periodic thing keeps its origin.
const FAR_PERIODS: f64 = 64.0;

/// All the transforms between a node and the domain op that it is in, or the world.
///
/// Below them a node's value is `scale * f(axes * (p - origin) / scale)`. Scaling unevenly takes
/// the smallest factor for `scale`, so `axes` never lengthens a vector.
#[derive(Clone, Copy, Debug)]
pub(super) struct Transform {
    pub origin: Vec3,
    pub axes: Matrix3<f64>,
    /// The inverse of `axes`.
    pub basis: Matrix3<f64>,
    pub scale: f64,
    pub is_rotated: bool,
    pub is_stretched: bool,
}

impl Transform {
    /// A domain op's children have its axes, and lengths stay in the world's units.
    pub fn scaled(scale: f64) -> Self {
        let (axes, basis) = (Matrix3::identity(), Matrix3::identity());
        Self { origin: Vec3::zeros(), axes, basis, scale, is_rotated: false, is_stretched: false }
    }

    /// The transform of the children of a node that has this one.
    pub fn inside(&self, kind: &NodeKind) -> Self {
        let mut inner = *self;
        inner.descend(kind);
        inner
    }

    /// [`Self::inside`], in place.
    pub fn descend(&mut self, kind: &NodeKind) {
        match kind {
            NodeKind::Move(offset) => self.origin += self.basis * offset * self.scale,
            NodeKind::Rotate(to_local) => {
                self.axes = to_local * self.axes;
                self.basis *= to_local.transpose();
                self.is_rotated = true;
            }
            NodeKind::Scale(factor) => self.scale *= factor,
            NodeKind::Stretch(factors) => {
                let relative = factors / factors.min();
                self.axes = Matrix3::from_diagonal(&relative.map(f64::recip)) * self.axes;
                self.basis *= Matrix3::from_diagonal(&relative);
                self.scale *= factors.min();
                self.is_stretched = true;
            }
            NodeKind::Morph(_) | NodeKind::Modify(..) | NodeKind::Repeat(_) => {
                *self = Self::scaled(self.scale)
            }
            NodeKind::Shape(_) | NodeKind::Combine(..) => {}
        }
    }

    /// Hands the move along the `free` axes from a domain op on to its children, so that a move of
    /// theirs cancels it on the host. Returns the domain op's transform and theirs.
    pub fn push_translation(&self, free: Vec3) -> [Self; 2] {
        let moved = self.axes * self.origin;
        let handed = moved.component_mul(&free);
        [
            Self { origin: self.basis * (moved - handed), ..*self },
            Self { origin: handed, ..Self::scaled(self.scale) },
        ]
    }

    /// The same for something that repeats along `axes` with these periods, but with a far origin
    /// brought near. A period of 0 stands for none, and an infinite one for no change along the axis.
    pub fn modulo(&self, periods: Vec3) -> Self {
        let moved = self.axes * self.origin;
        let near = moved.zip_map(&periods, |along, period| match period {
            f64::INFINITY => 0.0,
            _ if period > 0.0 && along.abs() > FAR_PERIODS * period => along % period,
            _ => along,
        });
        if near == moved { *self } else { Self { origin: self.basis * near, ..*self } }
    }

    /// A node's numbers in the world's units.
    pub fn numbers<const COUNT: usize>(
        &self,
        parameters: &[Parameter],
        local: &[f64],
    ) -> [f64; COUNT] {
        std::array::from_fn(|index| match parameters.get(index) {
            Some(parameter) => local[index] * self.scale.powi(parameter.dimension),
            None => 0.0,
        })
    }

    /// A box around one that is given along `axes`.
    pub fn outer_box(&self, local: &Aabb) -> Aabb {
        local.transformed(&self.basis).moved(self.origin)
    }

    /// Whether single precision can hold it, and the squares of its lengths.
    pub fn is_representable(&self) -> bool {
        (1e-12..=1e12).contains(&self.scale)
            && self.basis.amax() <= 1e9
            && self.origin.amax() <= 1e10
    }
}
