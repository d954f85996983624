//! The finished mesh.

use nalgebra::Vector3;
use rayon::prelude::*;

use crate::math::{Aabb, UnionFind, Vec3};

/// A lone lattice point inside a tip, or outside in a crack, is wrapped in this many.
const VERTICES_OF_A_SPECK: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Vertex {
    pub position: [f32; 3],
    /// The colour, in sRGB.
    pub color: [u8; 3],
}

impl Vertex {
    pub(super) fn new(position: Vec3, albedo: Vec3) -> Self {
        let [red, green, blue] = albedo.cast().into();
        let [color @ .., _] =
            csscolorparser::Color::from_linear_rgba(red, green, blue, 1.0).to_rgba8();
        Self { position: position.cast().into(), color }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct TriangleMesh {
    /// What the vertices are measured from. It is zero, unless that would round their detail away.
    pub origin: Vec3,
    pub vertices: Vec<Vertex>,
    /// Anticlockwise from outside.
    pub triangles: Vec<[u32; 3]>,
}

impl TriangleMesh {
    pub fn corners(&self, triangle: [u32; 3]) -> [Vec3; 3] {
        triangle.map(|index| Vector3::from(self.vertices[index as usize].position).cast())
    }

    pub fn bounds(&self) -> Aabb {
        let points = self.vertices.iter().map(|vertex| Vector3::from(vertex.position).cast());
        points.fold(Aabb::EMPTY, |all, point| all.hull(&Aabb { min: point, max: point }))
    }

    pub fn volume(&self) -> f64 {
        let apex = self.corners(self.triangles[0])[0];
        let cone = |&triangle: &[u32; 3]| {
            let [a, b, c] = self.corners(triangle).map(|corner| corner - apex);
            a.dot(&b.cross(&c)) / 6.0
        };
        self.triangles.par_iter().map(cone).sum()
    }

    pub fn world_position(&self, vertex: &Vertex) -> Vec3 {
        self.origin + Vector3::from(vertex.position).cast()
    }

    pub(super) fn in_world(mut self) -> Self {
        let origin = std::mem::take(&mut self.origin);
        for Vertex { position, .. } in &mut self.vertices {
            *position = (origin + Vector3::from(*position).cast()).cast().into();
        }
        self
    }

    pub(super) fn cleaned(mut self, cell: f64) -> Self {
        self.drop_specks();
        while self.split_duplicate_vertices(cell) {}
        self
    }

    fn drop_specks(&mut self) {
        let mut parts = UnionFind::new(self.vertices.len());
        for &[a, b, c] in &self.triangles {
            parts.unite(a, b);
            parts.unite(a, c);
        }
        let mut is_kept = |vertex: u32| parts.size_of(vertex) > VERTICES_OF_A_SPECK;
        let specks: Vec<_> =
            (0..self.vertices.len() as u32).filter(|&vertex| !is_kept(vertex)).collect();
        if specks.is_empty() || specks.len() == self.vertices.len() {
            return;
        }
        let mut numbers = 0..;
        self.vertices.retain(|_| numbers.next().is_some_and(&mut is_kept));
        self.triangles.retain(|triangle| is_kept(triangle[0]));
        self.triangles.as_flattened_mut().par_iter_mut().for_each(|index| {
            *index -= specks.partition_point(|speck| speck < index) as u32;
        });
    }

    /// An STL has no indices, so its readers join whatever coincides. Returns whether anything did.
    fn split_duplicate_vertices(&mut self, cell: f64) -> bool {
        let key = |(vertex, index): (&Vertex, u32)| {
            (vertex.position.map(|part| (part + 0.0).to_bits()), index)
        };
        let mut order: Vec<_> = self.vertices.iter().zip(0..).map(key).collect();
        order.par_sort_unstable();
        let mut has_twins = false;
        for twins in order.chunk_by(|a, b| a.0 == b.0) {
            for (rank, &(_, index)) in twins.iter().enumerate().skip(1) {
                let part = &mut self.vertices[index as usize].position[rank % 3];
                *part = (*part + (1e-3 * cell * rank as f64) as f32).next_up();
                has_twins = true;
            }
        }
        has_twins
    }
}
