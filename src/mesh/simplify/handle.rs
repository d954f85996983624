//! Removes the tiny handles that a lattice leaves along the edge of a wedge.
//!
//! Collapses shrink each to a loop of three edges. The mesh is cut along that, and each side is closed with
//! one vertex (Guskov and Wood, "Topological Noise Removal", 2001).

use nalgebra::Vector3;

use super::chunk::{Chunk, Wing};
use super::{Limits, Node, facet};
use crate::math::Vec3;

/// How far each new vertex is from the cut, in grains.
const GAP: f64 = 0.05;
/// A larger tolerance, in grains, would take the thinnest real rods and holes for handles.
const MAX_TOLERANCE: f64 = 0.25;

impl Chunk<'_> {
    /// Cuts the handle whose loop has this edge, if there is one. The edge's ends become the new vertices.
    pub fn cut_handle(&mut self, [from, to]: [u32; 2]) -> Option<()> {
        let is_beside = |hub: u32, other: u32| self.wings_of(hub).any(|wing| wing.2[0] == other);
        let is_third = |wing: &Wing| {
            let is_in_face =
                self.wings_of(from).any(|own| own.2.contains(&to) && own.2.contains(&wing.2[0]));
            is_beside(to, wing.2[0]) && !is_in_face
        };
        let ring = [from, to, self.wings_of(from).find(is_third)?.2[0]];
        let [a, b, c] = ring.map(|vertex| &self.nodes[vertex as usize]);
        let facets = facet::merged(
            &facet::merged(&a.facets, &b.facets, self.limits)?,
            &c.facets,
            self.limits,
        )?;
        let (centre, grain) = ((a.point() + b.point() + c.point()) / 3.0, self.limits.grain);
        // Around a real hole or rod, the planes have no point in common.
        let strict =
            Limits { tolerance: self.limits.tolerance.min(MAX_TOLERANCE * grain), ..*self.limits };
        let tip = facet::nearest_point(&facets, centre);
        let is_small =
            |node: &Node| !node.is_pinned && (node.point() - tip).norm() <= self.limits.reach();
        if !(self.is_free[ring[2] as usize]
            && [a, b, c].into_iter().all(is_small)
            && facet::are_near(&facets, tip, &strict))
        {
            return None;
        }

        let sides = [self.wings_to_left(ring)?, self.wings_to_left([ring[1], ring[0], ring[2]])?];
        let towards = |wings: &[Wing]| {
            wings
                .iter()
                .map(|wing| (self.point(wing.2[0]) - centre).normalize())
                .sum::<Vec3>()
                .normalize()
        };
        let way = GAP * grain * (towards(&sides[0]) - towards(&sides[1])).normalize();
        let hubs = [(from, centre + way), (to, centre - way)]
            .map(|(hub, p)| (hub, facet::widened(p.cast())));
        let fans = [0, 1].map(|side| (hubs[side].0, hubs[side].1, &sides[side][..]));
        if !hubs.iter().all(|hub| self.bounds.holds(hub.1.cast()))
            || self.would_cross(|own| own.iter().any(|corner| ring.contains(corner)), &fans)
        {
            return None;
        }
        let color = facets[0].color;
        self.replace(
            &ring,
            &fans,
            fans.map(|(_, p, _)| Node::new(p, p, Vector3::zeros(), 1.0, color)),
        );
        Some(())
    }

    /// The triangles on the left of a loop that touch it at one corner, if their far edges make a simple loop.
    fn wings_to_left(&self, ring: [u32; 3]) -> Option<Vec<Wing>> {
        let mut wings = Vec::new();
        for at in 0..3 {
            let (mut spoke, last) = (ring[(at + 1) % 3], ring[(at + 2) % 3]);
            while spoke != last {
                let wing = self.wings_of(ring[at]).find(|wing| wing.2[0] == spoke)?;
                wings.extend(wing.2.iter().all(|corner| !ring.contains(corner)).then_some(wing));
                spoke = wing.2[1];
            }
        }
        let is_alone =
            |own: &Wing| wings.iter().filter(|other| other.2[0] == own.2[0]).count() == 1;
        (wings.len() >= 3 && wings.iter().all(is_alone)).then_some(wings)
    }
}
