//! Splits edges, such as one that cuts across a crease, where no collapse has removed it.

use super::chunk::Chunk;
use super::{Node, facet};
use crate::math::Vec3;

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
        let planes = facet::nearest_crease(&a.facets, &b.facets, middle)?;
        let p = facet::widened(facet::nearest_point(&planes, middle).cast());
        let depths = MIN_DEPTH * limits.tolerance..MAX_DEPTH * limits.grain;
        depths.contains(&(p - middle).norm()).then_some(())?;
        let node =
            Node { position: p.cast(), facets: planes.into_iter().collect(), ..Node::default() };
        let faces_out = |[b, c]: [Vec3; 2], _| {
            let corners = [p, b, c].map(|point| (point, &planes[..]));
            facet::plane_of(corners, (b - p).cross(&(c - p)).normalize()).is_some()
        };
        self.split([from, to], node, faces_out)
    }

    /// Puts `node` on an edge, unless that crosses anything. Each new triangle must be `is_sound`, which is
    /// given its other corners, and the normal of the triangle that it is a half of.
    pub fn split(
        &mut self,
        [from, to]: [u32; 2],
        node: Node,
        is_sound: impl Fn([Vec3; 2], Vec3) -> bool,
    ) -> Option<()> {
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
        let [start, end, c, d] = [from, to, c, d].map(|vertex| self.point(vertex));
        let normals = [(end - start).cross(&(c - start)), (start - end).cross(&(d - end))];
        let are_sound = (0..4)
            .all(|at| is_sound(wings[at].2.map(|vertex| self.point(vertex)), normals[at / 2]));
        let is_replaced = |triangle: [u32; 3]| triangle.contains(&from) && triangle.contains(&to);
        let is_fit = are_sound
            && self.bounds.holds(node.position)
            && !self.would_cross(is_replaced, &[(hub, node.point(), &wings)]);
        is_fit.then(|| self.insert(node, &wings))
    }
}
