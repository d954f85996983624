//! Axis-aligned boxes. Any side may lie at infinity.

use nalgebra::Matrix3;

use super::Vec3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Aabb {
    pub min: Vec3,
    pub max: Vec3,
}

impl Aabb {
    pub const EMPTY: Self = Self::cube(f64::NEG_INFINITY);
    pub const INFINITE: Self = Self::cube(f64::INFINITY);
    pub const UNIT: Self = Self::cube(1.0);

    pub const fn cube(half: f64) -> Self {
        Self { min: Vec3::new(-half, -half, -half), max: Vec3::new(half, half, half) }
    }

    pub fn around(centre: Vec3, half: Vec3) -> Self {
        Self { min: centre - half, max: centre + half }
    }

    pub fn of_points(points: impl IntoIterator<Item = Vec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, |all, p| all.hull(&Self { min: p, max: p }))
    }

    pub fn is_empty(&self) -> bool {
        self.size().min() < 0.0
    }

    pub fn is_infinite(&self) -> bool {
        self.size().max() == f64::INFINITY
    }

    pub fn holds(&self, point: Vec3) -> bool {
        self.min <= point && point <= self.max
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

    /// The longest side that has an end.
    pub fn finite_size(&self) -> f64 {
        largest_finite(self.size().iter())
    }

    /// The largest finite coordinate of its sides, which sets the rounding error of points there.
    pub fn magnitude(&self) -> f64 {
        largest_finite(self.min.iter().chain(&self.max))
    }

    pub fn corners(&self) -> [Vec3; 8] {
        let ends = [self.min, self.max];
        std::array::from_fn(|bits| Vec3::from_fn(|axis, _| ends[bits >> axis & 1][axis]))
    }

    pub fn grown(&self, margin: f64) -> Self {
        self.grown_by(Vec3::repeat(margin))
    }

    pub fn grown_by(&self, margins: Vec3) -> Self {
        if self.is_empty() {
            *self
        } else {
            Self { min: self.min - margins, max: self.max + margins }
        }
    }

    pub fn scaled(&self, factor: f64) -> Self {
        Self { min: self.min * factor, max: self.max * factor }
    }

    pub fn moved(&self, offset: Vec3) -> Self {
        Self { min: self.min + offset, max: self.max + offset }
    }

    pub fn transformed(&self, matrix: &Matrix3<f64>) -> Self {
        if self.is_empty() {
            return Self::EMPTY;
        }
        let mut image = Self::cube(0.0);
        for (row, column) in (0..9).map(|index| (index / 3, index % 3)) {
            let factor = matrix[(row, column)];
            // The rounding in a quarter turn must not make one endless axis into three.
            if factor.abs() > 1e-12 * matrix.column(column).amax() {
                let (a, b) = (factor * self.min[column], factor * self.max[column]);
                image.min[row] += a.min(b);
                image.max[row] += a.max(b);
            }
        }
        image
    }

    pub fn hull(&self, other: &Self) -> Self {
        Self { min: self.min.inf(&other.min), max: self.max.sup(&other.max) }
    }

    pub fn overlap(&self, other: &Self) -> Self {
        let overlap = Self { min: self.min.sup(&other.min), max: self.max.inf(&other.max) };
        if overlap.is_empty() { Self::EMPTY } else { overlap }
    }
}

fn largest_finite<'a>(values: impl Iterator<Item = &'a f64>) -> f64 {
    values.map(|value| value.abs()).filter(|value| value.is_finite()).fold(0.0, f64::max)
}
