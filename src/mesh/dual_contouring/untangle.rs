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

/// The steps, as shares of the whole way. The first is short, so that a sliver on a crease does not blunt it.
const STEPS: [f64; 4] = [1.0 / 32.0, 7.0 / 32.0, 0.25, 0.5];
/// Triangles that are this share of a cell apart count as crossing.
const MARGIN: f64 = 1e-5;
/// A way is under two cells long, and is kept in so many parts of a cell.
const PARTS_OF_A_CELL: f64 = 60.0;

/// The way from a vertex to its safe place, and how many steps of it have been taken.
#[derive(Clone, Copy)]
pub(super) struct Retreat {
    way: [i8; 3],
    steps: u8,
}

impl Retreat {
    /// `way` is in cells.
    pub fn new(way: Vec3) -> Self {
        Self { way: way.map(|part| (PARTS_OF_A_CELL * part).round() as i8).into(), steps: 0 }
    }

    /// The next step, in cells.
    fn step(&mut self) -> Option<Vec3> {
        let share = STEPS.get(usize::from(self.steps))?;
        self.steps += 1;
        Some(share / PARTS_OF_A_CELL * Vector3::from(self.way).cast())
    }
}

/// The triangles of each block, by its first point. They reach two cells beyond it at most.
pub(super) type BlockTriangles = HashMap<Point, Range<usize>>;

/// `retreats` has one for each vertex.
pub(super) fn untangle(
    mesh: &mut TriangleMesh,
    mut retreats: Vec<Retreat>,
    blocks: &BlockTriangles,
    cell: f64,
) {
    let mut is_suspect = vec![true; mesh.vertices.len()];
    loop {
        let search = Search { mesh, blocks, is_suspect: &is_suspect, margin: MARGIN * cell };
        let crossing: Vec<_> = blocks
            .par_iter()
            .flat_map_iter(|(&first, _)| search.crossing_triangles(first))
            .collect();
        is_suspect.fill(false);
        let mut has_moved = false;
        for index in crossing
            .into_iter()
            .flat_map(|own| mesh.triangles[own as usize])
            .map(|own| own as usize)
        {
            let is_new = !std::mem::replace(&mut is_suspect[index], true);
            let Some(step) = is_new.then(|| retreats[index].step()).flatten() else { continue };
            let position = &mut mesh.vertices[index].position;
            *position = (Vector3::from(*position).cast() + cell * step).cast().into();
            has_moved = true;
        }
        if !has_moved {
            return;
        }
    }
}

struct Search<'a> {
    mesh: &'a TriangleMesh,
    blocks: &'a BlockTriangles,
    /// For each vertex. Triangles with no suspect vertex are known not to cross each other.
    is_suspect: &'a [bool],
    margin: f64,
}

impl Search<'_> {
    fn is_suspect(&self, triangle: usize) -> bool {
        self.mesh.triangles[triangle].iter().any(|&own| self.is_suspect[own as usize])
    }

    fn bounds(&self, triangle: usize) -> Aabb {
        Aabb::of_points(self.mesh.corners(self.mesh.triangles[triangle])).grown(self.margin)
    }

    fn triangle(&self, index: usize) -> Triangle {
        let indices = self.mesh.triangles[index];
        Triangle::new(indices, self.mesh.corners(indices))
    }

    /// Each of a block's suspect triangles that has no area or crosses another, with one such other.
    fn crossing_triangles(&self, first: Point) -> Vec<u32> {
        let suspects: Vec<_> =
            self.blocks[&first].clone().filter(|&own| self.is_suspect(own)).collect();
        if suspects.is_empty() {
            return Vec::new();
        }
        let region = suspects.iter().fold(Aabb::EMPTY, |all, &own| all.hull(&self.bounds(own)));
        let around = (0..27).filter_map(|at| {
            let steps = [at % 3, at / 3 % 3, at / 9].map(|step| step * CELLS as u32);
            self.blocks
                .get(&[0, 1, 2].map(|axis| (first[axis] + steps[axis]).wrapping_sub(CELLS as u32)))
        });
        // Of two suspects, the earlier one looks for the later.
        let is_sought = |by: usize, other: usize| other > by || !self.is_suspect(other);
        let others = around.cloned().flatten().filter(|&other| is_sought(suspects[0], other));
        let is_near = |(_, aabb): &(_, Aabb)| aabb.min <= region.max && region.min <= aabb.max;
        let (near, boxes): (Vec<_>, Vec<_>) =
            others.map(|own| (own, self.bounds(own))).filter(is_near).unzip();
        let triangles: Vec<_> = near.iter().map(|&own| self.triangle(own)).collect();
        let index = BoxIndex::new(region, &boxes);

        let pair_of = |&suspect: &usize| {
            let own = self.triangle(suspect);
            let crosses = |&at: &usize| {
                is_sought(suspect, near[at])
                    && !triangles[at].is_degenerate()
                    && own.crosses(&triangles[at], self.margin)
            };
            let other = match own.is_degenerate() {
                true => suspect,
                false => near[index.near(&self.bounds(suspect)).find(crosses)?],
            };
            Some([suspect as u32, other as u32])
        };
        suspects.iter().filter_map(pair_of).flatten().collect()
    }
}
