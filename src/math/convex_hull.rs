//! The convex hull of points in space, by Quickhull (Barber et al., 1996).
//!
//! CAD models have thousands of points in one plane, where rounding would give a face two sides. So the points
//! are snapped to a lattice, and every test is exact.

use foldhash::HashMap;
use nalgebra::Vector3;

use super::{Aabb, Vec3};

/// The lattice has this many steps along the points' longest side.
const STEPS: f64 = (1u32 << 30) as f64;

type Point = Vector3<i128>;

struct Face {
    corners: [usize; 3],
    normal: Point,
    /// The points that it sees, and that no earlier face has taken.
    outside: Vec<usize>,
    is_gone: bool,
}

struct Hull {
    points: Vec<Point>,
    faces: Vec<Face>,
    /// The face to the left of each edge.
    face_of: HashMap<[usize; 2], usize>,
}

/// Triangles that are anticlockwise from outside. `None` if the points lie in one plane.
pub(crate) fn convex_hull(points: &[Vec3]) -> Option<Vec<[Vec3; 3]>> {
    let bounds = Aabb::of_points(points.iter().copied());
    let snap = |point: &Vec3| {
        ((point - bounds.min) * (STEPS / bounds.size().max())).map(|own| own.round() as i128)
    };
    let mut hull = Hull {
        points: points.iter().map(snap).collect(),
        faces: Vec::new(),
        face_of: HashMap::default(),
    };
    let [a, b, c, d] = hull.first_tetrahedron()?;
    hull.add([[a, c, b], [a, b, d], [b, c, d], [c, a, d]], (0..points.len()).collect());
    let mut next = 0;
    while let Some(face) = hull.faces.get(next) {
        if let Some(&apex) = face.outside.iter().max_by_key(|&&point| hull.height(face, point)) {
            hull.extend_to(apex, next);
        }
        next += 1;
    }
    Some(
        hull.faces
            .iter()
            .filter(|face| !face.is_gone)
            .map(|face| face.corners.map(|at| points[at]))
            .collect(),
    )
}

impl Hull {
    fn normal(&self, [a, b, c]: [usize; 3]) -> Point {
        (self.points[b] - self.points[a]).cross(&(self.points[c] - self.points[a]))
    }

    fn height(&self, face: &Face, point: usize) -> i128 {
        face.normal.dot(&(self.points[point] - self.points[face.corners[0]]))
    }

    /// The last corner is above the others, as seen from where they are anticlockwise.
    fn first_tetrahedron(&self) -> Option<[usize; 4]> {
        let furthest = |reach: &dyn Fn(usize) -> i128| {
            (0..self.points.len()).max_by_key(|&point| reach(point))
        };
        let a = furthest(&|point| self.points[point].x)?;
        let b = furthest(&|point| (self.points[point] - self.points[a]).abs().sum())?;
        let c = furthest(&|point| self.normal([a, b, point]).abs().sum())?;
        let normal = self.normal([a, b, c]);
        let height = |point: usize| normal.dot(&(self.points[point] - self.points[a]));
        let d = furthest(&|point| height(point).abs())?;
        // Points of one sloping plane are snapped to within a step or two of it.
        (height(d).abs() > 8 * normal.abs().sum())
            .then(|| if height(d) > 0 { [a, b, c, d] } else { [a, c, b, d] })
    }

    fn add(&mut self, triangles: impl IntoIterator<Item = [usize; 3]>, mut points: Vec<usize>) {
        for corners @ [a, b, c] in triangles {
            let mut face =
                Face { corners, normal: self.normal(corners), outside: Vec::new(), is_gone: false };
            face.outside = points.extract_if(.., |point| self.height(&face, *point) > 0).collect();
            self.face_of.extend([[a, b], [b, c], [c, a]].map(|edge| (edge, self.faces.len())));
            self.faces.push(face);
        }
    }

    /// Replaces the faces that see `apex`, of which `first` is one, with a cone over their horizon.
    fn extend_to(&mut self, apex: usize, first: usize) {
        let (mut seen, mut cone, mut points) = (vec![first], Vec::new(), Vec::new());
        self.faces[first].is_gone = true;
        while let Some(face) = seen.pop() {
            points.append(&mut self.faces[face].outside);
            let [a, b, c] = self.faces[face].corners;
            for [from, to] in [[a, b], [b, c], [c, a]] {
                let beyond = self.face_of[&[to, from]];
                if self.height(&self.faces[beyond], apex) <= 0 {
                    cone.push([from, to, apex]);
                } else if !std::mem::replace(&mut self.faces[beyond].is_gone, true) {
                    seen.push(beyond);
                }
            }
        }
        self.add(cone, points);
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{Rotation3, vector};

    use super::*;
    use crate::testing::assert_near;

    #[test]
    fn a_turned_lattice_has_the_hull_of_its_cube_and_one_layer_has_none() {
        let turn = Rotation3::from_euler_angles(0.3, 0.2, 1.0);
        let points: Vec<Vec3> =
            (0..1331).map(|at| turn * vector![at % 11, at / 11 % 11, at / 121].cast()).collect();
        let volume: f64 =
            convex_hull(&points).unwrap().iter().map(|[a, b, c]| a.dot(&b.cross(c)) / 6.0).sum();
        assert_near(volume, 1000.0, 1e-6);
        assert!([0, 1, 11, 121].iter().all(|&count| convex_hull(&points[..count]).is_none()));
    }
}
