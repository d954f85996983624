//! Thins out the flat faces of a mesh that has come straight from its lattice.
//!
//! The sheets of such a mesh are a hundredth of a cell apart or more. A collapse that stays in one plane
//! then crosses nothing, so it is spared the search that takes most of the time of any other.

use smallvec::SmallVec;

use super::chunk::{Chunk, Wing};
use super::collapse::MIN_ALTITUDE;
use super::triangle::normal_and_altitude;
use super::{Node, facet};

/// How far a vertex may be from the plane, in grains.
const MAX_HEIGHT: f64 = 1e-3;

impl Chunk<'_> {
    pub fn collapse_flat_edges(&mut self, max_length: f64) {
        for vertex in 0..self.nodes.len() as u32 {
            self.remove_if_flat(vertex, max_length);
        }
    }

    /// Merges a vertex into the nearest neighbour that can take its triangles.
    fn remove_if_flat(&mut self, gone: u32, max_length: f64) -> Option<()> {
        let (node, grain) = (&self.nodes[gone as usize], self.limits.grain);
        let (plane, p) = (node.facets[0], node.point());
        let normal = facet::widened(plane.normal);
        let is_on_plane =
            |vertex: u32| plane.height(self.point(vertex)).abs() <= MAX_HEIGHT * grain;
        let is_flat = |(_, _, [b, c]): Wing| {
            is_on_plane(b) && (self.point(b) - p).cross(&(self.point(c) - p)).dot(&normal) > 0.0
        };
        let may_go = self.is_free[gone as usize] && !node.is_pinned;
        (may_go && is_on_plane(gone) && self.wings_of(gone).all(is_flat)).then_some(())?;

        let with_length = |(_, _, [end, _]): Wing| (end, (self.point(end) - p).norm());
        let mut ends: SmallVec<[_; 12]> = self.wings_of(gone).map(with_length).collect();
        ends.retain(|&mut (end, length)| self.is_free[end as usize] && length <= max_length);
        ends.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        let (kept, wings, facets) = ends.into_iter().find_map(|(kept, _)| {
            let faces_out = |(_, _, [b, c]): Wing| {
                let (own, altitude) = normal_and_altitude([kept, b, c].map(|at| self.point(at)));
                own.dot(&normal) > 0.0 && altitude > MIN_ALTITUDE * grain
            };
            self.wings_of(gone)
                .filter(|wing| !wing.2.contains(&kept))
                .all(faces_out)
                .then_some(())?;
            let facets =
                facet::merged(&self.nodes[kept as usize].facets, &node.facets, self.limits)?;
            (facets.len() == 1).then_some((kept, self.wings_left(kept, gone)?, facets))
        })?;
        let node = Node { facets, ..self.nodes[kept as usize].clone() };
        self.replace(&[kept, gone], &[(kept, node.point(), &wings)], [node]);
        Some(())
    }
}
