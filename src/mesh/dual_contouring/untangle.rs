//! Moves the vertices of triangles that cross, until none do.
//!
//! A vertex that follows its tangent planes can pass through another sheet, where a wall is thin or a tip is sharp.
//! At the mean of its edges' middles, it depends on the signs alone, and such vertices give triangles that are
//! well apart (Nielson, "Dual Marching Cubes", 2004). So each crossing takes its vertices a step towards there.

use std::collections::HashMap;
use std::ops::Range;

use nalgebra::Vector3;
use rayon::prelude::*;

use super::block::CELLS;
use super::box_index::BoxIndex;
use super::{Point, TriangleMesh};
use crate::math::{Aabb, Vec3};
use crate::mesh::crossing::Triangle;
use crate::progress::is_interrupted;

/// The steps within the solid's box, as shares of the whole offset. The first is short, so that a sliver on a crease
/// does not blunt it.
const STEPS: [f64; 4] = [1.0 / 32.0, 7.0 / 32.0, 0.25, 0.5];
/// The steps on from there, beyond the box. They would spoil a flat cut, so they are taken only if no other helps.
const OUTER_STEPS: [f64; 3] = [1.0 / 1024.0, 31.0 / 1024.0, 31.0 / 32.0];
/// Triangles that are this share of a cell apart count as crossing.
const MARGIN: f64 = 1e-5;
/// An offset is under two cells long, and is kept in so many parts of a cell.
const PARTS_OF_A_CELL: f64 = 60.0;

/// Where a vertex can go to cross nothing, and how many steps it has taken.
#[derive(Clone, Copy)]
pub(super) struct Fallback {
    /// From the vertex to the nearest point of the solid's box to that place, and on from there.
    offsets: [[i8; 3]; 2],
    steps: u8,
}

impl Fallback {
    /// The offsets are in cells. They are rounded towards zero, so that the first stays in the box.
    pub fn new(offsets: [Vec3; 2]) -> Self {
        Self {
            offsets: offsets.map(|own| own.map(|part| (PARTS_OF_A_CELL * part) as i8).into()),
            steps: 0,
        }
    }

    /// The next step, in cells.
    fn step(&mut self, may_leave_box: bool) -> Option<Vec3> {
        let taken = usize::from(self.steps);
        let (share, offset) = match STEPS.get(taken) {
            Some(share) => (share, self.offsets[0]),
            None => {
                (OUTER_STEPS.get(taken - STEPS.len()).filter(|_| may_leave_box)?, self.offsets[1])
            }
        };
        self.steps += 1;
        Some(share / PARTS_OF_A_CELL * Vector3::from(offset).cast())
    }
}

/// The triangles of each block, by its first point. They reach two cells beyond it at most.
pub(super) type BlockTriangles = HashMap<Point, Range<usize>>;

/// `fallbacks` has one for each vertex. Returns whether no triangles cross, unless it is interrupted.
pub(super) fn untangle(
    mesh: &mut TriangleMesh,
    mut fallbacks: Vec<Fallback>,
    blocks: &BlockTriangles,
    cell: f64,
) -> bool {
    let mut is_dirty = vec![true; mesh.vertices.len()];
    loop {
        let search = Search { mesh, blocks, is_dirty: &is_dirty, margin: MARGIN * cell };
        let due = blocks.par_iter().filter(|_| !is_interrupted());
        let crossing: Vec<_> =
            due.flat_map_iter(|(&first, _)| search.crossing_triangles(first)).collect();
        is_dirty.fill(false);
        let corners = crossing
            .into_iter()
            .flat_map(|own| mesh.triangles[own as usize])
            .map(|own| own as usize);
        let vertices: Vec<_> =
            corners.filter(|&own| !std::mem::replace(&mut is_dirty[own], true)).collect();
        let move_all = |may_leave_box: bool| {
            let mut has_moved = false;
            for &index in &vertices {
                let Some(step) = fallbacks[index].step(may_leave_box) else { continue };
                let position = &mut mesh.vertices[index].position;
                (*position, has_moved) =
                    ((Vector3::from(*position).cast() + cell * step).cast().into(), true);
            }
            has_moved
        };
        if ![false, true].into_iter().any(move_all) {
            return vertices.is_empty();
        }
    }
}

struct Search<'a> {
    mesh: &'a TriangleMesh,
    blocks: &'a BlockTriangles,
    /// For each vertex. Triangles with no dirty vertex are known not to cross each other.
    is_dirty: &'a [bool],
    margin: f64,
}

impl Search<'_> {
    fn is_dirty(&self, triangle: usize) -> bool {
        self.mesh.triangles[triangle].iter().any(|&own| self.is_dirty[own as usize])
    }

    fn bounds(&self, triangle: usize) -> Aabb {
        Aabb::of_points(self.mesh.corners(self.mesh.triangles[triangle])).grown(self.margin)
    }

    fn triangle(&self, index: usize) -> Triangle {
        let indices = self.mesh.triangles[index];
        Triangle::new(indices, self.mesh.corners(indices))
    }

    /// Each of a block's dirty triangles that has no area or crosses another, with one such other.
    fn crossing_triangles(&self, first: Point) -> Vec<u32> {
        let dirty: Vec<_> = self.blocks[&first].clone().filter(|&own| self.is_dirty(own)).collect();
        if dirty.is_empty() {
            return Vec::new();
        }
        let region = dirty.iter().fold(Aabb::EMPTY, |all, &own| all.hull(&self.bounds(own)));
        let around = (0..27).filter_map(|at| {
            let steps = [at % 3, at / 3 % 3, at / 9].map(|step| step * CELLS as u32);
            self.blocks
                .get(&[0, 1, 2].map(|axis| (first[axis] + steps[axis]).wrapping_sub(CELLS as u32)))
        });
        // Of two dirty triangles, the earlier one looks for the later.
        let is_candidate = |by: usize, other: usize| other > by || !self.is_dirty(other);
        let others = around.cloned().flatten().filter(|&other| is_candidate(dirty[0], other));
        let is_near = |(_, aabb): &(_, Aabb)| aabb.min <= region.max && region.min <= aabb.max;
        let (near, boxes): (Vec<_>, Vec<_>) =
            others.map(|own| (own, self.bounds(own))).filter(is_near).unzip();
        let triangles: Vec<_> = near.iter().map(|&own| self.triangle(own)).collect();
        let index = BoxIndex::new(region, &boxes);

        let pair_of = |&subject: &usize| {
            let own = self.triangle(subject);
            let crosses = |&at: &usize| {
                is_candidate(subject, near[at])
                    && !triangles[at].is_degenerate()
                    && own.crosses(&triangles[at], self.margin)
            };
            let other = match own.is_degenerate() {
                true => subject,
                false => near[index.near(&self.bounds(subject)).find(crosses)?],
            };
            Some([subject as u32, other as u32])
        };
        dirty.iter().filter_map(pair_of).flatten().collect()
    }
}
