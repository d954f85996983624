//! The vertices of a tetrahedral mesh that is as fine as an octree, with no cracks between sizes.
//!
//! Each tetrahedron is halved at the middle of its longest edge. All that share that edge form a diamond,
//! and are halved together. A diamond can be halved only after its parents, which follow from the
//! coordinates of its centre (Weiss and De Floriani, "Diamond Hierarchies of Arbitrary Dimension", 2009).

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::impossible_signs;
use super::octree::Octree;
use crate::gpu::cl;
use crate::math::cube;
use crate::mesh::Point;
use crate::mesh::sampler::Sampler;

/// So many split cubes have their vertices found together. Neighbours share most of them.
const CUBES_AT_ONCE: usize = 2048;

pub(super) struct Diamonds<'a> {
    pub octree: &'a Octree,
    /// For each vertex, whether it is inside. Each layer of top cubes along X has a table of its own, so
    /// that all cores can fill them.
    layers: Vec<HashMap<[u16; 3], bool>>,
}

/// Vertices, with all their ancestors below the corners of the top cubes.
struct Vertices<'a> {
    octree: &'a Octree,
    points: HashSet<[u16; 3]>,
}

impl<'a> Diamonds<'a> {
    pub fn new(sampler: &mut Sampler, octree: &'a Octree) -> cl::Result<Self> {
        let batches = octree.split.par_chunks(CUBES_AT_ONCE);
        let mut points: Vec<_> =
            batches.flat_map_iter(|cubes| Vertices::of(octree, cubes).points).collect();
        points.extend(octree.points(1).map(key));
        points.par_sort_unstable();
        points.dedup();

        let places: Vec<_> =
            points.par_iter().map(|&[x, y, z]| [x, y, z, 0].map(f32::from)).collect();
        let answers = sampler.run::<u32>(&mut sampler.query(c"classify_points")?, &places, 1)?;
        // The outermost points are outside, so no surface leaves the lattice.
        let is_outermost = |point: &[u16; 3]| {
            (0..3).any(|axis| [0, octree.end[axis]].contains(&point[axis].into()))
        };
        if points.iter().zip(&answers).any(|(point, &answer)| answer != 0 && is_outermost(point)) {
            return Err(impossible_signs());
        }
        let start = |layer: u32| {
            points.partition_point(|point| u32::from(point[0]) < layer * octree.root_side)
        };
        let table = |layer: u32| {
            (start(layer)..start(layer + 1)).map(|at| (points[at], answers[at] != 0)).collect()
        };
        Ok(Self {
            octree,
            layers: (0..=octree.end[0] / octree.root_side).into_par_iter().map(table).collect(),
        })
    }

    /// Whether a point is inside, or `None` if it is no vertex.
    pub fn is_inside(&self, point: Point) -> Option<bool> {
        let layer = point[0] >> self.octree.root_side.ilog2();
        self.layers.get(layer as usize)?.get(&key(point)).copied()
    }
}

impl<'a> Vertices<'a> {
    /// Those that split these cubes.
    fn of(octree: &'a Octree, cubes: &[(Point, u32)]) -> Self {
        let mut vertices = Self { octree, points: HashSet::default() };
        for &(corner, side) in cubes {
            for (axis, edge) in (0..12).map(|index| (index / 4, index as u32 % 4)) {
                let ([u, v], mut middle) = (cube::across(axis), corner);
                middle[axis] += side / 2;
                (middle[u], middle[v]) = (corner[u] + edge % 2 * side, corner[v] + edge / 2 * side);
                vertices.add(middle);
            }
        }
        vertices
    }

    /// Recurses three times for each level of the octree.
    fn add(&mut self, centre: Point) {
        let is_in_lattice = (0..3).all(|axis| centre[axis] <= self.octree.end[axis]);
        let step =
            1 << (centre[0] | centre[1] | centre[2] | self.octree.root_side).trailing_zeros();
        if !is_in_lattice || step == self.octree.root_side || !self.points.insert(key(centre)) {
            return;
        }
        let is_odd = centre.map(|at| at & step != 0);
        if is_odd == [true; 3] {
            // A cube's parents are three of its corners: those that halve an edge of the cube above.
            let outer = centre.map(|at| (at + 2 * step) & !(4 * step - 1));
            for axis in 0..3 {
                let mut parent = outer;
                parent[axis] = 2 * centre[axis] - outer[axis];
                self.add(parent);
            }
            return;
        }
        // An edge's are the faces around it, and a face's are the cubes on its two sides.
        for axis in (0..3).filter(|&axis| !is_odd[axis]) {
            for at in [centre[axis] + step, centre[axis].wrapping_sub(step)] {
                let mut parent = centre;
                parent[axis] = at;
                self.add(parent);
            }
        }
    }
}

fn key(point: Point) -> [u16; 3] {
    point.map(|at| at as u16)
}
