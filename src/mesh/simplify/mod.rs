//! Collapses a mesh's edges, the shortest first, while it stays manifold, uncrossed and near the surface.
//!
//! Each vertex keeps the tangent planes of all that it stands for, and lies where they meet (Ronfard and
//! Rossignac, "Full-Range Approximation of Triangulated Polyhedra", 1996). They are the SDF's own planes,
//! so a crease that the first mesh has blunted comes out sharp.
//!
//! A pass cuts space into boxes, which are simplified in parallel. The next cuts it elsewhere.

mod cavity;
mod chunk;
mod collapse;
mod deviation;
mod facet;
mod flats;
mod handle;
mod partition;
mod proposals;
mod solid;
mod split;
mod strays;
mod triangle;

use nalgebra::Vector3;
use rayon::prelude::*;
use smallvec::smallvec;

use super::triangle_mesh::components;
use super::{Color, TriangleMesh, Vertex};
use crate::error::Result;
use crate::math::{Aabb, Vec3};
use chunk::{Chunk, Parts};
use facet::{Facet, Facets};
use partition::Span;
pub(super) use solid::{MeshPoint, Offset, Segment, Solid};

/// Each pass collapses edges this many times as long as the last did, which keeps triangles even.
const LENGTH_GROWTH: f64 = 2.5;
/// An edge of this share of the solid's diagonal seldom lies within a small box.
const LONG_EDGE: f64 = 0.1;
/// Once any edge may be collapsed, passes go on while they remove this share, up to this many.
const MIN_GAIN: f64 = 0.02;
const MAX_PASSES: usize = 24;

pub(super) struct Limits {
    pub tolerance: f64,
    /// The side of the cubes that the first mesh has along its creases.
    pub grain: f64,
    /// A smaller body or void is dropped.
    pub speck_volume: f64,
    /// A box around the solid.
    pub region: Aabb,
}

impl Limits {
    /// How far a vertex may go to find a crease.
    fn reach(&self) -> f64 {
        3.0 * self.grain
    }

    /// Whether a cut through the thinnest wall, or a lid on the thinnest hole, is beyond the tolerance.
    fn is_fine(&self) -> bool {
        self.tolerance <= 0.4 * self.grain
    }
}

#[derive(Clone, Default)]
pub(super) struct Node {
    pub position: Vector3<f32>,
    /// Whether it lies beside a border between colours that is no crease. Then only mending may move it.
    is_pinned: bool,
    facets: Facets,
}

impl Node {
    /// A vertex near the surface's `point`, whose normal was measured over a length of `span`.
    pub fn new(position: Vec3, point: Vec3, normal: Vector3<f32>, span: f64, color: Color) -> Self {
        let facet = Facet { point: point.cast(), normal, weight: (span * span) as f32, color };
        Self { position: position.cast(), facets: smallvec![facet], ..Self::default() }
    }

    pub fn point(&self) -> Vec3 {
        facet::widened(self.position)
    }
}

pub(super) struct Surface {
    pub nodes: Vec<Node>,
    pub triangles: Vec<[u32; 3]>,
}

impl Surface {
    fn components(&self) -> (Vec<u32>, Vec<f64>) {
        components(&self.triangles, self.nodes.len(), |at| self.nodes[at as usize].point())
    }

    /// Removes each body and void whose volume is under `least`.
    fn drop_specks(&mut self, least: f64) {
        let (labels, volumes) = self.components();
        self.triangles
            .retain(|triangle| volumes[labels[triangle[0] as usize] as usize].abs() >= least);
    }

    fn pin_color_borders(&mut self) {
        let edges = self.triangles.par_iter().flat_map_iter(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
        let facet = |index: u32| &self.nodes[index as usize].facets[0];
        let borders: Vec<_> = edges.filter(|&[a, b]| facet(a).borders_on(facet(b))).collect();
        borders.as_flattened().iter().for_each(|&end| self.nodes[end as usize].is_pinned = true);
    }

    /// Lets `edit` change each box of the partition for this pass.
    fn edit_chunks(
        &mut self,
        limits: &Limits,
        pass: usize,
        span: Span,
        edit: impl Fn(&mut Chunk) + Sync,
    ) {
        let edited = |region| {
            let mut chunk = Chunk::new(self, &region, limits);
            edit(&mut chunk);
            chunk.into_parts()
        };
        let regions = partition::regions(self, pass, span);
        self.assemble(regions.into_par_iter().map(edited).collect());
    }

    /// Takes in the chunks of a partition.
    fn assemble(&mut self, results: Vec<Parts>) {
        self.triangles.clear();
        let first_new = self.nodes.len() as u32;
        for (triangles, nodes) in results {
            let added = self.nodes.len() as u32 - first_new;
            let moved = |index: u32| if index < first_new { index } else { index + added };
            self.triangles.extend(triangles.into_iter().map(|triangle| triangle.map(moved)));
            for (index, node) in nodes {
                let index = moved(index) as usize;
                self.nodes.resize(self.nodes.len().max(index + 1), Node::default());
                self.nodes[index] = node;
            }
        }
    }

    /// The nodes that stay come in the order in which triangles use them.
    fn drop_unused_nodes(&mut self) {
        let (mut indices, mut used) = (vec![u32::MAX; self.nodes.len()], Vec::new());
        for index in self.triangles.as_flattened_mut() {
            if indices[*index as usize] == u32::MAX {
                indices[*index as usize] = used.len() as u32;
                used.push(*index);
            }
            *index = indices[*index as usize];
        }
        self.nodes = used.into_par_iter().map(|index| self.nodes[index as usize].clone()).collect();
    }

    pub fn into_triangle_mesh(self, limits: &Limits) -> TriangleMesh {
        let color = |triangle: &[u32; 3]| {
            let nodes = triangle.map(|index| &self.nodes[index as usize]);
            facet::color_of(nodes.map(|node| (node.point(), &node.facets[..])), limits)
        };
        let vertex =
            |node: &Node| Vertex { position: node.position.into(), color: node.facets[0].color };
        TriangleMesh {
            origin: Vec3::zeros(),
            vertices: self.nodes.iter().map(vertex).collect(),
            face_colors: self.triangles.par_iter().map(color).collect(),
            volumes: self.components().1,
            triangles: self.triangles,
        }
    }
}

/// `advance` is told each share of the work as it is done, and can call it off.
pub(super) fn simplify(
    mut surface: Surface,
    limits: &Limits,
    mut advance: impl FnMut(f64) -> Result<()>,
) -> Result<Surface> {
    surface.pin_color_borders();
    let (mut max_length, mut share_left) = (1.2 * limits.grain, 1.0);
    for pass in 0..MAX_PASSES {
        let before = surface.triangles.len();
        let span = match max_length / (LONG_EDGE * limits.region.size().norm()) {
            ..1.0 => Span::Short,
            share if share < LENGTH_GROWTH.powi(2) => Span::FirstLong,
            _ => Span::Long,
        };
        surface.edit_chunks(limits, pass, span, |chunk| {
            if pass == 0 {
                chunk.collapse_flat_edges(limits.reach());
            }
            chunk.collapse_edges(max_length);
        });
        // Finding the bodies takes one core, so it waits until the mesh is smaller.
        if pass >= 2 {
            surface.drop_specks(limits.speck_volume);
        }
        surface.drop_unused_nodes();
        let gain = before.saturating_sub(surface.triangles.len()) as f64 / before.max(1) as f64;
        if max_length > limits.region.size().norm() && gain < MIN_GAIN {
            break;
        }
        max_length *= LENGTH_GROWTH;
        let share = share_left * gain.max(0.1);
        share_left -= share;
        advance(share)?;
    }
    advance(share_left)?;
    Ok(surface)
}
