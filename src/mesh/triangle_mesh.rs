//! The finished mesh.

use nalgebra::Vector3;
use rayon::prelude::*;

use crate::math::{Aabb, UnionFind, Vec3};

/// A lone lattice point inside a tip, or outside in a crack, is wrapped in this many.
const VERTICES_OF_A_SPECK: u32 = 8;
/// A colour that is further from its triangle's than this many levels is kept to a rim, which is half
/// this share of the mesh's size wide.
const WRONG_LEVELS: u8 = 32;
const RIM_SHARE: f64 = 1e-3;

/// In sRGB.
pub(crate) type Color = [u8; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Vertex {
    pub position: [f32; 3],
    pub color: Color,
}

impl Vertex {
    pub(super) fn new(position: Vec3, albedo: Vec3) -> Self {
        Self { position: position.cast().into(), color: srgb(albedo) }
    }
}

pub(super) fn srgb(albedo: Vec3) -> Color {
    let [red, green, blue] = albedo.cast().into();
    let [color @ .., _] = csscolorparser::Color::from_linear_rgba(red, green, blue, 1.0).to_rgba8();
    color
}

/// For each vertex, the label of its connected component, and each one's volume. A void's is negative.
pub(super) fn components(
    triangles: &[[u32; 3]],
    vertex_count: usize,
    position: impl Fn(u32) -> Vec3 + Sync,
) -> (Vec<u32>, Vec<f64>) {
    let mut sets = UnionFind::new(vertex_count);
    for &[a, b, c] in triangles {
        sets.unite(a, b);
        sets.unite(a, c);
    }
    // Each component's cones have their apex at one of its own vertices, where rounding is least.
    let (mut labels, mut apexes) = (vec![u32::MAX; vertex_count], Vec::new());
    for vertex in 0..vertex_count {
        let root = sets.root(vertex as u32);
        if labels[root] == u32::MAX {
            labels[root] = apexes.len() as u32;
            apexes.push(position(root as u32));
        }
        labels[vertex] = labels[root];
    }
    let label_of = |triangle: &[u32; 3]| labels[triangle[0] as usize] as usize;
    let of_run = |run: &[[u32; 3]]| {
        let label = label_of(&run[0]);
        let cone = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|corner| position(corner) - apexes[label]);
            a.dot(&b.cross(&c)) / 6.0
        };
        (label, run.iter().map(cone).sum::<f64>())
    };
    let runs = triangles
        .par_chunks(1 << 16)
        .flat_map_iter(|batch| batch.chunk_by(|a, b| label_of(a) == label_of(b)));
    let mut volumes = vec![0.0; apexes.len()];
    runs.map(of_run).collect::<Vec<_>>().into_iter().for_each(|(label, own)| volumes[label] += own);
    (labels, volumes)
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct TriangleMesh {
    /// What the vertices are measured from. It is zero, unless that would round their detail away.
    pub origin: Vec3,
    pub vertices: Vec<Vertex>,
    /// Anticlockwise from outside.
    pub triangles: Vec<[u32; 3]>,
    /// Empty where the triangles are so small that their vertices' colours will do.
    pub face_colors: Vec<Color>,
    /// The volume within each connected surface. That of a sealed void is negative.
    pub volumes: Vec<f64>,
}

impl TriangleMesh {
    pub fn corners(&self, triangle: [u32; 3]) -> [Vec3; 3] {
        triangle.map(|index| Vector3::from(self.vertices[index as usize].position).cast())
    }

    pub fn bounds(&self) -> Aabb {
        let points = self.vertices.iter().map(|vertex| Vector3::from(vertex.position).cast());
        Aabb::of_points(points)
    }

    pub fn volume(&self) -> f64 {
        self.volumes.iter().sum()
    }

    pub fn face_color(&self, triangle: usize) -> Color {
        let of_vertex = || self.vertices[self.triangles[triangle][0] as usize].color;
        self.face_colors.get(triangle).copied().unwrap_or_else(of_vertex)
    }

    /// For a format that has colours only at vertices. Where a corner's is not its triangle's, a smaller
    /// triangle is set into that, so that the wrong colour spreads no further than a thin rim.
    pub fn with_colors_at_vertices(mut self) -> Self {
        let rim = RIM_SHARE * self.bounds().size().max();
        for (at, color) in std::mem::take(&mut self.face_colors).into_iter().enumerate() {
            let (outer, corners) = (self.triangles[at], self.corners(self.triangles[at]));
            let own = outer.map(|index| self.vertices[index as usize].color);
            let is_wrong = |own: Color| (0..3).any(|it| own[it].abs_diff(color[it]) > WRONG_LEVELS);
            let sides = [0, 1, 2].map(|it| (corners[(it + 1) % 3] - corners[(it + 2) % 3]).norm());
            let perimeter = sides.iter().sum::<f64>();
            let inradius =
                (corners[1] - corners[0]).cross(&(corners[2] - corners[0])).norm() / perimeter;
            if !own.into_iter().any(is_wrong) || inradius < 0.05 * rim {
                continue;
            }
            let incentre = (0..3).map(|it| sides[it] / perimeter * corners[it]).sum::<Vec3>();
            let inner = [0, 1, 2].map(|it| (self.vertices.len() + it) as u32);
            let inset = |corner: Vec3| {
                corner.lerp(&incentre, (0.5 * rim / inradius).min(0.3)).cast().into()
            };
            self.vertices.extend(corners.map(|corner| Vertex { position: inset(corner), color }));
            self.triangles[at] = inner;
            for (from, to) in [(0, 1), (1, 2), (2, 0)] {
                self.triangles.extend([
                    [outer[from], outer[to], inner[to]],
                    [outer[from], inner[to], inner[from]],
                ]);
            }
        }
        self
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

    /// Sets the volumes too.
    pub(super) fn drop_specks(&mut self) {
        let position = |index: u32| self.vertices[index as usize].position.map(f64::from).into();
        let (labels, volumes) = components(&self.triangles, self.vertices.len(), position);
        let mut sizes = vec![0; volumes.len()];
        labels.iter().for_each(|&label| sizes[label as usize] += 1);
        self.volumes = volumes;
        let mut is_kept =
            |vertex: u32| sizes[labels[vertex as usize] as usize] > VERTICES_OF_A_SPECK;
        let specks: Vec<_> =
            (0..self.vertices.len() as u32).filter(|&vertex| !is_kept(vertex)).collect();
        if specks.is_empty() || specks.len() == self.vertices.len() {
            return;
        }
        let (mut numbers, mut sizes) = (0.., sizes.iter());
        self.volumes.retain(|_| sizes.next() > Some(&VERTICES_OF_A_SPECK));
        self.vertices.retain(|_| numbers.next().is_some_and(&mut is_kept));
        self.triangles.retain(|triangle| is_kept(triangle[0]));
        self.triangles.as_flattened_mut().par_iter_mut().for_each(|index| {
            *index -= specks.partition_point(|speck| speck < index) as u32;
        });
    }
}
