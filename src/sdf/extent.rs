//! A box that stays tight under nested twists.
//!
//! A twist turns its children about Y, so its box is the square around a circle. That square's corners
//! are √2 times as far out, and the next twist would widen it again. The distances from the axis and
//! from the origin are what a twist keeps, so they are carried beside the box.

use nalgebra::vector;

use super::domain_op::OpAction;
use super::modifier;
use super::transform::Transform;
use crate::math::Aabb;
use crate::scene::schema::Modifier;

#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub aabb: Aabb,
    /// The greatest distance from the Y axis, and from the origin. Both are infinite below any twist.
    radii: [f64; 2],
}

impl From<Aabb> for Extent {
    fn from(aabb: Aabb) -> Self {
        Self { aabb, radii: [f64::INFINITY; 2] }
    }
}

impl Extent {
    pub fn hull(self, other: Self) -> Self {
        let aabb = self.aabb.hull(&other.aabb);
        if !self.has_radii() && !other.has_radii() {
            return aabb.into();
        }
        let (a, b) = (self.tight_radii(), other.tight_radii());
        Self { aabb, radii: [a[0].max(b[0]), a[1].max(b[1])] }
    }

    pub fn overlap(self, other: Self) -> Self {
        let (a, b) = (self.radii, other.radii);
        Self { aabb: self.aabb.overlap(&other.aabb), radii: [a[0].min(b[0]), a[1].min(b[1])] }
    }

    /// [`OpAction::image`], as tight as the radii allow.
    pub fn image(self, action: &OpAction, level: f64) -> Self {
        let aabb = action.image(&self.aabb, level);
        match *action {
            _ if aabb.is_empty() => aabb.into(),
            OpAction::Modify(Modifier::Twist, _) => Self::clipped(aabb, self.tight_radii()),
            OpAction::Modify(Modifier::Taper, [rate, ..]) => {
                let widening = modifier::flattening(&self.aabb, rate).recip();
                Self::clipped(aabb, self.radii.map(|radius| widening * radius))
            }
            OpAction::Guard => self,
            OpAction::Modify(modifier, _) if !modifier.traits().warps => self,
            OpAction::Modify(..) | OpAction::Repeat(_) => aabb.into(),
        }
    }

    /// [`Transform::outer_box`], as tight as the radii allow.
    pub fn transformed(self, transform: &Transform) -> Self {
        let aabb = transform.outer_box(&self.aabb);
        if !self.has_radii() || aabb.is_empty() {
            return aabb.into();
        }
        let (Transform { basis, origin, .. }, [from_axis, from_origin]) = (transform, self.radii);
        let stretch = if transform.is_stretched { basis.singular_values().max() } else { 1.0 };
        let ball = stretch * from_origin;
        let is_upright = basis.column(1).xz().norm() < 1e-12;
        let cylinder = if is_upright { stretch * from_axis } else { ball };
        let aabb = aabb.overlap(&Aabb::cube(ball).moved(*origin));
        Self::clipped(aabb, [cylinder + origin.xz().norm(), ball + origin.norm()])
    }

    fn clipped(aabb: Aabb, radii @ [from_axis, from_origin]: [f64; 2]) -> Self {
        let across = from_axis.min(from_origin);
        let half = vector![across, from_origin, across];
        Self { aabb: aabb.overlap(&Aabb { min: -half, max: half }), radii }
    }

    fn has_radii(self) -> bool {
        self.radii.iter().any(|radius| radius.is_finite())
    }

    /// The radii, each limited to what the box's furthest corner gives.
    fn tight_radii(self) -> [f64; 2] {
        if self.aabb.is_empty() {
            return [0.0; 2];
        }
        let corner = self.aabb.min.abs().sup(&self.aabb.max.abs());
        [self.radii[0].min(corner.xz().norm()), self.radii[1].min(corner.norm())]
    }
}
