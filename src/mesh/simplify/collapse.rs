//! Collapses one edge, if the mesh stays manifold, uncrossed and near the surface.

use smallvec::SmallVec;

use super::chunk::{Chunk, Wing};
use super::facet::{self, Corner, Facet};
use super::{Node, triangle};
use crate::math::Vec3;

const MAX_VALENCE: usize = 64;
/// How narrow a triangle may get, in grains.
pub(super) const MIN_ALTITUDE: f64 = 0.02;
// How long and how deep a cut across a crease may get, in grains.
const MAX_CUT_LENGTH: f64 = 2.5;
const MAX_CUT_DEPTH: f64 = 1.75;
/// How much longer such a cut may get when its end moves to the crease.
const CUT_GROWTH: f64 = 0.5;

impl Chunk<'_> {
    /// Returns the end that is left.
    pub fn collapse(&mut self, [from, to]: [u32; 2]) -> Option<u32> {
        let [kept, gone] = if self.nodes[to as usize].is_pinned { [to, from] } else { [from, to] };
        let (own, other) = (&self.nodes[kept as usize], &self.nodes[gone as usize]);
        let wings = self.wings_left(kept, gone).filter(|_| !other.is_pinned)?;
        let facets = facet::merged(&own.facets, &other.facets, self.limits)?;

        let (a, b, region) = (own.point(), other.point(), &self.limits.region);
        // The planes of a smooth face may meet far from where they touch it.
        let reach = if facet::has_crease(&facets) {
            (a - b).norm() + self.limits.reach()
        } else {
            0.5 * (a - b).norm() + self.limits.tolerance
        };
        let mut tried = SmallVec::<[Vec3; 3]>::new();
        for start in [0.5 * (a + b), a, b] {
            let best = facet::nearest_point(&facets, start).sup(&region.min).inf(&region.max);
            let p = if own.is_pinned { a } else { facet::widened(best.cast()) };
            if !facet::are_near(&facets, p, self.limits) {
                return None;
            }
            let is_new =
                tried.iter().all(|old| (old - p).amax() > MIN_ALTITUDE * self.limits.grain);
            tried.push(p);
            if is_new
                && (p - 0.5 * (a + b)).norm() <= reach
                && self.bounds.holds(p.cast())
                && wings.iter().all(|&wing| self.is_sound(wing, p, &facets))
                && !self.would_cross(
                    |own| own.contains(&kept) || own.contains(&gone),
                    &[(kept, p, &wings)],
                )
            {
                let node = Node { position: p.cast(), is_pinned: own.is_pinned, facets };
                self.replace(&[kept, gone], &[(kept, p, &wings)], [node]);
                return Some(kept);
            }
        }
        None
    }

    /// The triangles that are left around the two, unless the mesh would be no manifold: the link
    /// condition of Dey et al., "Topology Preserving Edge Contraction" (1999).
    pub fn wings_left(&self, kept: u32, gone: u32) -> Option<SmallVec<[Wing; 24]>> {
        let mut wings: SmallVec<[Wing; 24]> =
            self.wings_of(kept).chain(self.wings_of(gone)).collect();
        let (own, others) = wings.split_at(wings.partition_point(|wing| wing.1 == kept));
        let shared =
            own.iter().filter(|own| others.iter().any(|other| other.2[0] == own.2[0])).count();
        wings.retain(|wing| !wing.2.contains(&kept) && !wing.2.contains(&gone));
        (shared == 2 && (3..=MAX_VALENCE).contains(&wings.len())).then_some(wings)
    }

    /// Whether a triangle still follows the surface, once its hub is at `p`.
    fn is_sound(&self, (_, hub, [b, c]): Wing, p: Vec3, facets: &[Facet]) -> bool {
        let (limits, grain) = (self.limits, self.limits.grain);
        let old @ [a, b, c] =
            [hub, b, c].map(|at| (self.point(at), &self.nodes[at as usize].facets[..]));
        let new = [(p, facets), b, c];
        let ((normal, altitude), (old_normal, old_altitude)) = (shape_of(new), shape_of(old));
        let is_wide = altitude > (MIN_ALTITUDE * grain).min(0.5 * old_altitude);
        let Some(plane) = facet::plane_of(new, normal).filter(|_| is_wide) else { return false };
        let sagitta = facet::sagitta(&new, plane, limits);
        if sagitta <= 1.0 {
            return true;
        }

        // A triangle that is too far from the surface already, as where it cuts a crease off, may stay so.
        let finds_crease = facets.len() > a.1.len() && facet::has_crease(facets);
        let growth = if finds_crease { CUT_GROWTH * grain } else { 0.0 };
        let is_no_longer = |other: Corner| {
            (other.0 - p).norm() <= ((other.0 - a.0).norm() + growth).max(MAX_CUT_LENGTH * grain)
                || facet::is_edge_near([new[0], other], limits)
        };
        // On a thin plate, a wide triangle can cut a corner off though all its edges lie on the surface.
        // Mending finds that only where the tolerance is fine.
        plane.1 <= MAX_CUT_DEPTH * grain
            && (limits.is_fine() || altitude <= (old_altitude + growth).max(MAX_CUT_LENGTH * grain))
            && facet::plane_of(old, old_normal)
                .is_none_or(|plane| sagitta <= facet::sagitta(&old, plane, limits))
            && is_no_longer(b)
            && is_no_longer(c)
    }
}

/// A triangle's normal, and its least altitude.
fn shape_of(corners: [Corner; 3]) -> (Vec3, f64) {
    triangle::normal_and_altitude(corners.map(|corner| corner.0))
}
