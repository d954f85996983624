//! The vertices of a tetrahedral mesh that is as fine as an octree, with no cracks between sizes.
//!
//! Each tetrahedron is halved at the middle of its longest edge. All that share that edge form a diamond,
//! and are halved together. A diamond can be halved only after its parents, which follow from the
//! coordinates of its centre (Weiss and De Floriani, "Diamond Hierarchies of Arbitrary Dimension", 2009).

use foldhash::{HashMap, HashMapExt};

use super::impossible_signs;
use super::octree::Octree;
use crate::gpu::cl;
use crate::math::cube;
use crate::mesh::Point;
use crate::mesh::sampler::Sampler;

pub(super) struct Diamonds<'a> {
    pub octree: &'a Octree,
    /// For each vertex, whether it is inside.
    signs: HashMap<[u16; 3], bool>,
}

impl<'a> Diamonds<'a> {
    pub fn new(sampler: &mut Sampler, octree: &'a Octree) -> cl::Result<Self> {
        let mut diamonds = Self { octree, signs: HashMap::with_capacity(12 * octree.split.len()) };
        // Every chain of parents ends at these.
        diamonds.signs.extend(octree.points(1).map(|point| (key(point), false)));
        for &(corner, side) in &octree.split {
            for (axis, edge) in (0..12).map(|index| (index / 4, index as u32 % 4)) {
                let ([u, v], mut middle) = (cube::across(axis), corner);
                middle[axis] += side / 2;
                (middle[u], middle[v]) = (corner[u] + edge % 2 * side, corner[v] + edge / 2 * side);
                diamonds.add(middle);
            }
        }

        let place = |&[x, y, z]: &[u16; 3]| [x, y, z, 0].map(u32::from);
        let places: Vec<_> = diamonds.signs.keys().map(place).collect();
        let answers = sampler.run::<u32>(&mut sampler.query(c"classify_points")?, &places, 1)?;
        for ((point, is_inside), answer) in diamonds.signs.iter_mut().zip(answers) {
            *is_inside = answer != 0;
            // The outermost points are outside, so no surface leaves the lattice.
            let is_outermost = |axis: usize| [0, octree.end[axis]].contains(&point[axis].into());
            if *is_inside && (0..3).any(is_outermost) {
                return Err(impossible_signs());
            }
        }
        Ok(diamonds)
    }

    /// Whether a point is inside, or `None` if it is no vertex.
    pub fn is_inside(&self, point: Point) -> Option<bool> {
        self.signs.get(&key(point)).copied()
    }

    /// Recurses three times for each level of the octree.
    fn add(&mut self, centre: Point) {
        let is_in_lattice = (0..3).all(|axis| centre[axis] <= self.octree.end[axis]);
        if !is_in_lattice || self.signs.insert(key(centre), false).is_some() {
            return;
        }
        let step = 1 << (centre[0] | centre[1] | centre[2]).trailing_zeros();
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
