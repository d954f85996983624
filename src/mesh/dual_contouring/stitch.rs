//! Joins the patches' vertices: one polygon around each crossed edge.

use std::collections::HashMap;

use nalgebra::Vector3;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::block::CELLS;
use super::patch::{CrossedEdge, Patch};
use super::untangle::{BlockTriangles, Fallback};
use super::{Point, TriangleMesh, Vertex};
use crate::math::cube::{self, Edge};
use crate::parallel;

/// A patch, with the index of its first vertex in the whole mesh.
type Placed<'a> = (&'a Patch, u32);

pub(super) fn stitch(mut patches: Vec<Patch>) -> (TriangleMesh, Vec<Fallback>, BlockTriangles) {
    // The file is then the same however the work was batched.
    patches.sort_unstable_by_key(|Patch { first: [x, y, z], .. }| [*z, *y, *x]);
    let starts = parallel::starts(0, patches.iter().map(|patch| patch.vertices.len()));
    let mut all =
        (Vec::with_capacity(starts[patches.len()]), Vec::with_capacity(starts[patches.len()]));
    patches.iter_mut().for_each(|patch| all.extend(std::mem::take(&mut patch.vertices)));
    let (vertices, fallbacks) = all;
    let placed: HashMap<Point, Placed> = patches
        .iter()
        .zip(starts)
        .map(|(patch, start)| (patch.first, (patch, start as u32)))
        .collect();

    let triangles_of = |patch: &Patch| {
        // The neighbouring patches, indexed by the axes along which each lies below this one.
        let below: [_; 8] = std::array::from_fn(|axes| {
            let steps = cube::offset(axes).map(|step| (step * CELLS) as u32);
            placed.get(&[0, 1, 2].map(|axis| patch.first[axis].wrapping_sub(steps[axis]))).copied()
        });
        let mut triangles = Vec::with_capacity(2 * patch.crossed_edges.len());
        for crossed_edge in &patch.crossed_edges {
            let (mut corners, split) = polygon(crossed_edge, &below);
            let normal = Vector3::from(crossed_edge.normal).cast();
            let hub = split.unwrap_or_else(|| best_diagonal(&corners, &vertices, normal));
            corners.rotate_left(hub);
            let [second, third] = if crossed_edge.starts_inside { [0, 1] } else { [1, 0] };
            let fan = corners[1..].windows(2).map(|pair| [corners[0], pair[second], pair[third]]);
            triangles.extend(fan);
        }
        triangles
    };
    let (mut triangles, mut blocks) = (Vec::new(), BlockTriangles::new());
    for batch in patches.chunks(4096) {
        for (patch, own) in batch.iter().zip(batch.par_iter().map(triangles_of).collect::<Vec<_>>())
        {
            blocks.insert(patch.first, triangles.len()..triangles.len() + own.len());
            triangles.extend(own);
        }
    }
    (TriangleMesh { vertices, triangles, ..TriangleMesh::default() }, fallbacks, blocks)
}

/// The polygon around a crossed edge: its corners anticlockwise about the edge's axis, and the
/// place of a corner that is a split.
fn polygon(
    crossed_edge: &CrossedEdge,
    below: &[Option<Placed>; 8],
) -> (SmallVec<[u32; 8]>, Option<usize>) {
    let (start, axis) = (crossed_edge.start.map(usize::from), usize::from(crossed_edge.axis));
    let [u, v] = cube::across(axis);
    // The vertex of the cell that has the edge's start at this corner.
    let cell_at = |corner: usize| {
        let steps = cube::offset(corner);
        let axes = (0..3).filter(|&axis| start[axis] < steps[axis]).map(|axis| 1 << axis);
        let placed = below[axes.sum::<usize>()].expect("every block on the surface is followed");
        let cell = [0, 1, 2].map(|axis| (start[axis] + CELLS - steps[axis]) % CELLS);
        (placed, cell, Edge::new(axis, corner))
    };
    let (around, mut corners, mut hub) = (cube::face(axis, 0).0, SmallVec::new(), None);
    for (index, corner) in around.into_iter().enumerate() {
        let ((patch, first), cell, edge) = cell_at(corner);
        corners.push(first + patch.vertex(cell, edge));

        let ((patch, first), cell, edge) = cell_at(corner & around[(index + 1) % 4]);
        if let Some(split) = patch.split(cell, edge, [u, v][index % 2]) {
            hub = Some(corners.len());
            corners.push(first + split);
        }
    }
    (corners, hub)
}

/// The corner to cut a quad from. Where one cut folds a triangle over, or flattens it, the other is taken.
fn best_diagonal(quad: &[u32], vertices: &[Vertex], normal: Vector3<f32>) -> usize {
    let at = |index: usize| Vector3::from(vertices[quad[index % 4] as usize].position);
    let areas = [0, 1, 2, 3].map(|ear| (at(ear + 1) - at(ear)).cross(&(at(ear + 3) - at(ear))));
    let facing = normal * normal.dot(&(areas[0] + areas[2])).signum();
    let worth = |hub: usize| areas[hub + 1].dot(&facing).min(areas[(hub + 3) % 4].dot(&facing));
    usize::from(worth(1) > worth(0))
}
