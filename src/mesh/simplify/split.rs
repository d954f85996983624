//! Splits an edge that cuts across a crease, where no collapse has removed it.

use super::chunk::Chunk;
use super::{Node, facet};

/// A cut is mended if it is deeper than this share of the tolerance, and no deeper than this many grains.
const MIN_DEPTH: f64 = 0.5;
const MAX_DEPTH: f64 = 2.0;

impl Chunk<'_> {
    /// Adds a vertex where the planes of the edge's two ends meet.
    pub fn split_cut(&mut self, [from, to]: [u32; 2]) -> Option<()> {
        let (limits, [a, b]) = (self.limits, [from, to].map(|end| &self.nodes[end as usize]));
        let middle = 0.5 * (a.point() + b.point());
        if facet::share_a_face(&a.facets, &b.facets) {
            return None;
        }
        let facets = facet::nearest_crease(&a.facets, &b.facets, middle)?.into_iter().collect();
        let node = Node { position: Default::default(), is_pinned: false, facets };
        let p = facet::widened(facet::nearest_point(&node.facets, middle).cast());
        let depths = MIN_DEPTH * limits.tolerance..MAX_DEPTH * limits.grain;
        if !(depths.contains(&(p - middle).norm()) && self.bounds.holds(p.cast())) {
            return None;
        }

        let [left, right] = [(from, to), (to, from)]
            .map(|(hub, end)| self.wings_of(hub).find(|wing| wing.2[0] == end));
        let ((left, _, [_, c]), (right, _, [_, d])) = (left?, right?);
        let (hub, next) = (self.nodes.len() as u32, self.triangle_count());
        let wings = [
            (left, hub, [to, c]),
            (next, hub, [c, from]),
            (right, hub, [from, d]),
            (next + 1, hub, [d, to]),
        ];
        let faces_out = wings.iter().all(|&(_, _, [b, c])| {
            let corners @ [_, b, c] =
                [p, self.point(b), self.point(c)].map(|point| (point, &node.facets[..]));
            facet::plane_of(corners, (b.0 - p).cross(&(c.0 - p)).normalize()).is_some()
        });
        let is_replaced = |triangle: [u32; 3]| triangle.contains(&from) && triangle.contains(&to);
        if !faces_out || self.would_cross(is_replaced, &[(hub, p, &wings)]) {
            return None;
        }
        self.insert(Node { position: p.cast(), ..node }, &wings);
        Some(())
    }
}
