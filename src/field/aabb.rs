//! Axis-aligned boxes.

use crate::scene::model::Vec3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Aabb {
    pub min: Vec3,
    pub max: Vec3,
}

impl Aabb {
    pub const EMPTY: Self = Self::cube(f64::NEG_INFINITY);
    pub const ENDLESS: Self = Self::cube(f64::INFINITY);
    pub const UNIT: Self = Self::cube(1.0);

    const fn cube(half: f64) -> Self {
        Self { min: Vec3::new(-half, -half, -half), max: Vec3::new(half, half, half) }
    }

    pub fn around(centre: Vec3, half: Vec3) -> Self {
        Self { min: centre - half, max: centre + half }
    }

    pub fn is_empty(&self) -> bool {
        self.size().min() < 0.0
    }

    pub fn is_endless(&self) -> bool {
        self.size().max() == f64::INFINITY
    }

    pub fn size(&self) -> Vec3 {
        self.max - self.min
    }

    pub fn centre(&self) -> Vec3 {
        (self.min + self.max) / 2.0
    }

    pub fn radius(&self) -> f64 {
        self.size().norm() / 2.0
    }

    /// The largest coordinate in the box, which sets the rounding error of points in it.
    pub fn magnitude(&self) -> f64 {
        self.min.amax().max(self.max.amax())
    }

    pub fn corners(&self) -> [Vec3; 8] {
        let ends = [self.min, self.max];
        std::array::from_fn(|bits| Vec3::from_fn(|axis, _| ends[bits >> axis & 1][axis]))
    }

    pub fn grown(&self, margin: f64) -> Self {
        Self { min: self.min.add_scalar(-margin), max: self.max.add_scalar(margin) }
    }

    pub fn hull(&self, other: &Self) -> Self {
        Self { min: self.min.inf(&other.min), max: self.max.sup(&other.max) }
    }

    pub fn overlap(&self, other: &Self) -> Self {
        let overlap = Self { min: self.min.sup(&other.min), max: self.max.inf(&other.max) };
        if overlap.is_empty() { Self::EMPTY } else { overlap }
    }
}
