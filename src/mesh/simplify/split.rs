//! Splits an edge that cuts across a crease, where no collapse has removed it.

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
        let edit = self.cavity(self.triangles_with(&[from, to]))?.around([node]);
        let faces_out = |corners @ [a, b, c]: [Vec3; 3]| {
            let normal = (b - a).cross(&(c - a)).normalize();
            facet::plane_of(corners.map(|point| (point, &planes[..])), normal).is_some()
        };
        (self.triangles_of(&edit).all(faces_out) && self.allows(&edit))
            .then(|| _ = self.apply(&edit))
    }
}
