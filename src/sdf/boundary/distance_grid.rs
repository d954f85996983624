//! A grid around a boundary, from which a device interpolates the true distance. `kernels/sdf/isolevel.cl`
//! reads it.
//!
//! Searching the patches takes a hundred times as long, so each point of the grid has a [`Model`] that
//! spares the search in the cells around it, if either does. Sharp edges are the children's own, so their
//! value times a ratio serves there. A fillet is smooth, so tangent planes serve there.

use nalgebra::Vector3;

use crate::math::{Vec3, cube};
use crate::sdf::leaf::Word;

pub(super) type Index = Vector3<usize>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Model {
    /// The ratio of the true distance to the children's value is interpolated.
    Ratio,
    /// The distance is interpolated with half of each corner's gradient, which is exact for a quadric
    /// (James, "Phong Deformation", 2020).
    Tangents,
    Search,
}

#[derive(Clone, Copy, Default)]
pub(super) struct GridLayout {
    pub origin: Vec3,
    pub spacing: f64,
    /// How many points it has along each axis. A flat grid has one layer.
    pub counts: Index,
}

#[derive(Default)]
pub(super) struct DistanceGrid {
    pub layout: GridLayout,
    /// No distance in it is greater.
    pub range: f64,
    /// What stands for the distance outside the grid, or 0 if that must be exact there too.
    pub far: f64,
    /// X changes fastest. A ratio is negative unless its point has [`Model::Ratio`].
    ratios: Vec<f32>,
    /// Each is a kernel's `short4`: a gradient, and a distance in units of `range`. The lowest bit is set for
    /// [`Model::Search`].
    tangents: Vec<[f32; 2]>,
}

pub(super) fn index_among(place: usize, counts: Index) -> Index {
    Index::new(place % counts.x, place / counts.x % counts.y, place / counts.x / counts.y)
}

impl GridLayout {
    pub fn place(&self, index: Index) -> usize {
        index.x + self.counts.x * (index.y + self.counts.y * index.z)
    }

    pub fn point(&self, index: Index) -> Vec3 {
        self.origin + self.spacing * index.cast()
    }

    /// Where `p` is, in cells. `None` if that is outside the grid.
    pub fn locate(&self, p: Vec3) -> Option<Vec3> {
        let at = (p - self.origin) / self.spacing;
        let ends = self.counts.map(|count| (count as f64 - 1.0).max(1.0));
        (at >= Vec3::zeros() && at < ends).then_some(at)
    }

    /// A cell has the index of its least corner.
    pub fn has_cell(&self, cell: Index) -> bool {
        cell < self.counts.map(|count| (count - 1).max(1))
    }

    pub fn corners(&self, cell: Index) -> impl Iterator<Item = Index> + Clone + use<> {
        let count = if self.counts.z == 1 { 4 } else { 8 };
        (0..count).map(move |corner| cell + Index::from(cube::offset(corner)))
    }

    /// The centre and the radius of a cube with this many cells along its side.
    pub fn ball(&self, least: Index, cells: usize) -> (Vec3, f64) {
        let half =
            self.counts.map(|count| f64::from(count > 1) * self.spacing * cells as f64 / 2.0);
        (self.point(least) + half, half.norm())
    }
}

/// What is stored for one point of a grid.
pub(super) struct GridPoint {
    pub model: Model,
    pub ratio: f64,
    pub distance: f64,
    pub gradient: Vec3,
}

impl DistanceGrid {
    pub fn new(layout: GridLayout, range: f64, far: f64, points: &[GridPoint]) -> Self {
        let ratio =
            |own: &GridPoint| if own.model == Model::Ratio { own.ratio } else { -own.ratio };
        let tangent = |own: &GridPoint| {
            let parts = own.gradient.push(own.distance / range);
            let [x, y, z, w] = parts.map(|part| (part * f64::from(i16::MAX)).round() as i16).into();
            bytemuck::cast([x & !1 | i16::from(own.model == Model::Search), y, z, w])
        };
        let ratios = points.iter().map(|own| ratio(own) as f32).collect();
        Self { layout, range, far, ratios, tangents: points.iter().map(tangent).collect() }
    }

    /// The ratios, and then the tangents.
    pub fn words(&self) -> impl Iterator<Item = Word> {
        let parts: [&[f32]; 2] = [&self.ratios, self.tangents.as_flattened()];
        let word = |part: &[f32]| std::array::from_fn(|at| *part.get(at).unwrap_or(&0.0));
        parts.into_iter().flat_map(move |part| part.chunks(4).map(word))
    }

    /// How many words the ratios take.
    pub fn ratio_words(&self) -> usize {
        self.ratios.len().div_ceil(4)
    }
}
