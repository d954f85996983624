//! OpenSCAD's cube, sphere, cylinder and polyhedron, with the faces that it gives them.

use std::f64::consts::PI;
use std::sync::Arc;

use nalgebra::{Matrix3, vector};

use super::convert::{Converter, check_triangles};
use super::csg::{Constant, Node};
use crate::import::data_format::Reason;
use crate::import::mesh::{self, Faces};
use crate::math::Vec3;
use crate::math::region::circle;
use crate::scene::graph::{NodeKind, Solid};
use crate::scene::schema::Primitive;

/// A `prism` has at most this many.
const MOST_SIDES: usize = 1000;

impl Converter<'_> {
    pub(super) fn cube(&self, node: &Node) -> Solid {
        let size @ [x, y, z] = node.get("size").numbers();
        if !self.are_sizes(&size) {
            return Solid::nothing();
        }
        Solid::primitive(Primitive::Box, &[x, y, z, 0.0]).moved(if node.is("center") {
            Vec3::zeros()
        } else {
            Vec3::from(size) / 2.0
        })
    }

    pub(super) fn sphere(&self, node: &Node) -> Result<Solid, Reason> {
        let radius = node.number("r");
        if !self.are_sizes(&[radius]) {
            return Ok(Solid::nothing());
        }
        if self.is_round(node) {
            return Ok(Solid::primitive(Primitive::Sphere, &[radius]));
        }
        let sides = self.sides(node, radius)?;
        check_triangles(node, (sides as f64).powi(2))?;
        let ring = |ring: usize| {
            let (sine, cosine) = (PI * (ring as f64 + 0.5) / sides.div_ceil(2) as f64).sin_cos();
            circle(sine, sides).into_iter().map(move |point| point.push(cosine))
        };
        let rings: Vec<Vec<_>> =
            (0..sides.div_ceil(2)).map(|index| ring(index).collect()).collect();
        Ok(Solid::polyhedron(&stacked(&rings), true).within(NodeKind::Scale(radius)))
    }

    pub(super) fn cylinder(&self, node: &Node) -> Result<Solid, Reason> {
        let [height, foot, top] = ["h", "r1", "r2"].map(|name| node.number(name));
        if !self.are_sizes(&[height, foot.max(top)]) || foot.min(top) < 0.0 {
            return Ok(Solid::nothing());
        }
        let sides = self.sides(node, foot.max(top))?;
        let solid = match (self.is_round(node) || sides > MOST_SIDES, foot == top) {
            (true, true) => Solid::primitive(Primitive::Cylinder, &[foot, height, 0.0]).along_z(),
            (true, false) if foot > top => {
                Solid::primitive(Primitive::Cone, &[foot, height, top]).along_z()
            }
            (true, false) => {
                let flip = NodeKind::Rotate(Matrix3::from_diagonal(&vector![1.0, -1.0, -1.0]));
                Solid::primitive(Primitive::Cone, &[top, height, foot]).along_z().within(flip)
            }
            (false, true) => {
                Solid::primitive(Primitive::Prism, &[sides as f64, foot, height]).along_z()
            }
            (false, false) => {
                let ring = |(radius, z): (f64, f64)| {
                    circle(radius, sides).iter().map(|point| point.push(z * height)).collect()
                };
                Solid::polyhedron(&stacked(&[(foot, -0.5), (top, 0.5)].map(ring)), true)
            }
        };
        Ok(solid.moved(if node.is("center") { Vec3::zeros() } else { height / 2.0 * Vec3::z() }))
    }

    pub(super) fn polyhedron(&self, node: &Node) -> Result<Solid, Reason> {
        let (points, mut faces) = (node.get("points").items(), Faces::default());
        if self.is_in_hull {
            let indices = node.get("faces").items().iter().flat_map(Constant::items);
            let used = indices.filter_map(|index| {
                Some(Vec3::from(points.get(index.number()? as usize)?.numbers()))
            });
            return Ok(Solid::polyhedron(
                &used.filter(|own| own.norm() < 1e9).map(|own| [own; 3]).collect::<Vec<_>>(),
                false,
            ));
        }
        for face in node.get("faces").items() {
            // OpenSCAD's faces are clockwise from outside.
            let corners =
                face.items().iter().rev().filter_map(|index| points.get(index.number()? as usize));
            faces
                .add(&corners.map(Constant::numbers).collect::<Vec<_>>())
                .map_err(|why| format!("in a `polyhedron`, {why}"))?;
        }
        Ok(mesh::repaired(faces).map_or(Solid::nothing(), |mesh| self.of_mesh(&Arc::new(mesh))))
    }
}

/// The closed surface through convex rings with equally many corners.
fn stacked(rings: &[Vec<Vec3>]) -> Vec<[Vec3; 3]> {
    let (sides, last) = (rings[0].len(), &rings[rings.len() - 1]);
    let mut triangles = Vec::new();
    for (side, next) in (0..sides).map(|side| (side, (side + 1) % sides)) {
        for pair in rings.windows(2) {
            let [a, b, c, d] = [pair[0][side], pair[0][next], pair[1][next], pair[1][side]];
            triangles.extend([[a, b, c], [a, c, d]]);
        }
        // Slivers from the middle are told apart sooner than those from one corner.
        let middle = |ring: &[Vec3]| ring[0].z * Vec3::z();
        triangles.extend([
            [middle(&rings[0]), rings[0][next], rings[0][side]],
            [middle(last), last[side], last[next]],
        ]);
    }
    triangles
}
