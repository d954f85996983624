//! Whether two triangles of a mesh cross. Those that come within a margin of it count too, so rounding
//! can never hide a crossing, even between triangles in one plane.

use crate::math::Vec3;

/// Two triangles on one edge lie on each other if their normals' cosine is below this.
const FOLDED: f64 = -0.999;

pub(super) struct Triangle {
    indices: [u32; 3],
    corners: [Vec3; 3],
    /// The outward normals of the flat prism that it is: one at each edge, then its own, both ways.
    normals: [Vec3; 5],
}

impl Triangle {
    pub fn new(indices: [u32; 3], corners @ [a, b, c]: [Vec3; 3]) -> Self {
        let normal = (b - a).cross(&(c - a)).normalize();
        let [ab, bc, ca] = [b - a, c - b, a - c].map(|edge| edge.cross(&normal).normalize());
        Self { indices, corners, normals: [ab, bc, ca, normal, -normal] }
    }

    pub fn is_degenerate(&self) -> bool {
        self.normals[3].x.is_nan()
    }

    /// The triangles may share corners, and meet there.
    pub fn crosses(&self, other: &Self, margin: f64) -> bool {
        let shared = self.indices.iter().filter(|index| other.indices.contains(index)).count();
        match shared {
            3 => true,
            2 => self.normals[3].dot(&other.normals[3]) < FOLDED,
            _ if self.has_beside_it(other.indices, other.corners, margin) => false,
            _ if other.has_beside_it(self.indices, self.corners, margin) => false,
            _ => self.is_met_by_edge_of(other, margin) || other.is_met_by_edge_of(self, margin),
        }
    }

    fn height(&self, side: usize, p: Vec3) -> f64 {
        self.normals[side].dot(&(p - self.corners[side % 3]))
    }

    /// Whether another triangle is beyond one side of the prism, but for one corner that they share.
    pub fn has_beside_it(&self, indices: [u32; 3], corners: [Vec3; 3], margin: f64) -> bool {
        let shared = indices.map(|index| self.indices.iter().position(|&own| own == index));
        let mut own_corners = shared.into_iter().flatten();
        // Only a side through a shared corner parts the two, and none does if they share an edge.
        let opposite = own_corners.next().map(|own| (own + 1) % 3);
        if own_corners.next().is_some() {
            return false;
        }
        let is_beyond = |side: usize| {
            (0..3).all(|at| shared[at].is_some() || self.height(side, corners[at]) > margin)
        };
        (0..5).any(|side| Some(side) != opposite && is_beyond(side))
    }

    fn is_met_by_edge_of(&self, other: &Self, margin: f64) -> bool {
        let is_free = |corner: usize| !self.indices.contains(&other.indices[corner]);
        let edges =
            [(0, 1), (1, 2), (2, 0)].into_iter().filter(|&(from, to)| is_free(from) && is_free(to));
        edges
            .into_iter()
            .any(|(from, to)| self.is_met_by(other.corners[from], other.corners[to], margin))
    }

    /// Clips the segment to the prism.
    fn is_met_by(&self, from: Vec3, to: Vec3, margin: f64) -> bool {
        let (mut first, mut last) = (0.0f64, 1.0f64);
        for side in 0..5 {
            let [start, end] = [from, to].map(|p| self.height(side, p) - margin);
            match (start > 0.0, end > 0.0) {
                (true, true) => return false,
                (true, false) => first = first.max(start / (start - end)),
                (false, true) => last = last.min(start / (start - end)),
                (false, false) => {}
            }
        }
        first <= last
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triangles_cross_where_they_meet_beyond_their_shared_corners() {
        let triangle =
            |indices, corners: [[f64; 3]; 3]| Triangle::new(indices, corners.map(Vec3::from));
        let own = triangle([0, 1, 2], [[0.0; 3], [4.0, 0.0, 0.0], [0.0, 4.0, 0.0]]);
        for (indices, corners, crosses) in [
            ([3, 4, 5], [[1.0, 1.0, -1.0], [1.0, 1.0, 1.0], [9.0, 9.0, 1.0]], true),
            ([3, 4, 5], [[3.0, 3.0, -1.0], [3.0, 3.0, 1.0], [9.0, 9.0, 1.0]], false),
            ([3, 4, 5], [[1.0, 1.0, 0.0], [2.0, 1.0, 0.0], [1.0, 2.0, 0.0]], true),
            ([3, 4, 5], [[1.0, 1.0, 0.0], [2.0, 1.0, 1.0], [1.0, 2.0, 1.0]], true),
            ([0, 4, 5], [[0.0; 3], [1.0, 1.0, -1.0], [1.0, 1.0, 1.0]], true),
            ([0, 4, 5], [[0.0; 3], [9.0, 8.0, 0.0], [8.0, 9.0, 0.0]], true),
            ([0, 4, 5], [[0.0; 3], [-4.0, 0.0, 0.0], [0.0, -4.0, 0.0]], false),
            ([1, 0, 5], [[4.0, 0.0, 0.0], [0.0; 3], [1.0, -1.0, 0.0]], false),
            ([1, 0, 5], [[4.0, 0.0, 0.0], [0.0; 3], [1.0, 1.0, 0.0]], true),
        ] {
            let other = triangle(indices, corners);
            assert_eq!(
                [own.crosses(&other, 1e-6), other.crosses(&own, 1e-6)],
                [crosses; 2],
                "{corners:?}"
            );
        }
    }
}
