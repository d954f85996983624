//! `linear_extrude` and `rotate_extrude`, with OpenSCAD's own slices.

use std::f64::consts::PI;

use nalgebra::{Rotation2, vector};

use super::convert::{Converter, check_triangles};
use super::csg::Node;
use crate::import::data_format::Reason;
use crate::math::region::{Region, edges};
use crate::math::{Vec2, Vec3, loft};
use crate::scene::graph::Solid;
use crate::scene::schema::{Modifier, Operator};

/// A twisted face that is to be round is cut into pieces, of which about so many go round the profile.
const ROUND_PIECES: f64 = 128.0;

impl Converter<'_> {
    pub(super) fn linear_extrude(&self, node: &Node) -> Result<Solid, Reason> {
        // Later versions slant and subdivide by these.
        if node.is("segments")
            || !node.get("v").items().is_empty() && node.get("v").numbers() != [0.0, 0.0, 1.0]
        {
            return self.solid_from_openscad(node);
        }
        let (mut profile, height, twist) =
            (self.flat_union(&node.children)?, node.number("height"), node.number("twist"));
        let scale = if node.get("scale").items().is_empty() {
            Vec2::repeat(1.0)
        } else {
            node.get("scale").numbers().into()
        };
        if !self.are_sizes(&[height])
            || !twist.is_finite()
            || !scale.iter().all(|own| own.abs() < 1e9)
        {
            return Ok(Solid::nothing());
        }
        let foot = if node.is("center") { -height / 2.0 } else { 0.0 };
        if twist == 0.0 && scale == Vec2::repeat(1.0) {
            return Ok(Solid::flat(&profile)
                .modified(Modifier::Extrude, &[height, 0.0])
                .moved((foot + height / 2.0) * Vec3::z()));
        }
        let mut slices = node
            .get("slices")
            .number()
            .unwrap_or_else(|| slices(node, &profile, scale))
            .floor()
            .max(1.0);
        if self.is_round(node) && (twist != 0.0 || scale.x != scale.y) {
            slices = slices.max(twist.abs() / 360.0 * ROUND_PIECES).max(ROUND_PIECES / 4.0).ceil();
            profile = subdivided(&profile, PI * profile.bounds().size().max() / ROUND_PIECES);
        }
        check_triangles(node, 2.0 * slices * profile.corners().count() as f64)?;
        let place = |slice: usize, point: Vec2| {
            let share = slice as f64 / slices;
            let turned = Rotation2::new(-(share * twist).to_radians()) * point;
            turned.component_mul(&Vec2::repeat(1.0).lerp(&scale, share)).push(foot + share * height)
        };
        let is_convex = twist == 0.0 && scale.x == scale.y && profile.is_convex();
        Ok(Solid::polyhedron(
            &loft(&profile, if profile.is_empty() { 0 } else { slices as usize }, false, place),
            is_convex,
        ))
    }

    pub(super) fn rotate_extrude(&self, node: &Node) -> Result<Solid, Reason> {
        let profile = self.flat_union(&node.children)?;
        let angle = node
            .get("angle")
            .number()
            .filter(|own| *own > -360.0 && *own <= 360.0)
            .unwrap_or(360.0);
        let (bounds, is_whole) = (profile.bounds(), angle == 360.0);
        if profile.is_empty() || angle == 0.0 {
            return Ok(Solid::nothing());
        }
        if bounds.min.x.min(0.0) * bounds.max.x.max(0.0) < -1e-6 * bounds.size().x.powi(2) {
            (self.tell)("a `rotate_extrude` has points on both sides of its axis, and is left out, as OpenSCAD does".to_owned());
            return Ok(Solid::nothing());
        }
        let start = node
            .get("start")
            .number()
            .filter(|own| own.is_finite())
            .unwrap_or(if is_whole { 180.0 } else { 0.0 });
        let radius = bounds.max.x.max(-bounds.min.x);
        if self.is_round(node) {
            let side = bounds.centre().x.signum();
            let ring = Solid::flat(&profile.mapped(|at| vector![side * at.x, at.y]))
                .modified(Modifier::Revolve, &[0.0])
                .along_z();
            let ray = |step: u32| {
                Rotation2::new((start + angle * f64::from(step) / 8.0).to_radians())
                    * vector![2.0 * side * radius, 0.0]
            };
            let sector = Region::wound([&(0..=8).map(ray).chain([Vec2::zeros()]).collect()]);
            let wedge = Solid::flat(&sector)
                .modified(Modifier::Extrude, &[2.0 * bounds.size().y, 0.0])
                .moved(bounds.centre().y * Vec3::z());
            return Ok(if is_whole {
                ring
            } else {
                Solid::join(Operator::Intersect, vec![ring, wedge])
            });
        }
        let steps = (self.sides(node, radius)? as f64 * angle.abs() / 360.0).floor().max(1.0);
        check_triangles(node, 2.0 * steps * profile.corners().count() as f64)?;
        let place = |step: usize, point: Vec2| {
            (Rotation2::new((start + angle * step as f64 / steps).to_radians())
                * vector![point.x, 0.0])
            .push(point.y)
        };
        let mut triangles = loft(&profile, steps as usize, is_whole, place);
        // Edges on the axis sweep nothing.
        triangles.retain(|[a, b, c]| a != b && b != c && c != a);
        Ok(Solid::polyhedron(&triangles, false))
    }
}

/// How many slices OpenSCAD gives an extrusion that names no number.
fn slices(node: &Node, profile: &Region, scale: Vec2) -> f64 {
    let [height, twist, count] = ["height", "twist", "$fn"].map(|name| node.number(name).abs());
    let [angle, length] = ["$fa", "$fs"].map(|name| node.number(name).max(0.01));
    let furthest = |of: &dyn Fn(Vec2) -> Vec2| {
        profile.corners().map(|corner| of(corner).norm()).fold(0.0, f64::max)
    };
    // The way of the outermost corner.
    let radius =
        furthest(&|corner| corner) * if scale.x == scale.y { 1f64.midpoint(scale.x) } else { 1.0 };
    let by_twist = match count > 0.0 {
        true => twist / 360.0 * count,
        false => (twist / angle).min(height.hypot(radius * twist.to_radians()) / length),
    };
    let by_scale = match count > 0.0 {
        _ if scale.x == scale.y => 1.0,
        true => count.floor(),
        false => height.hypot(furthest(&|corner| corner - corner.component_mul(&scale))) / length,
    };
    by_twist.max(twist / 120.0).max(by_scale).ceil()
}

fn subdivided(region: &Region, longest: f64) -> Region {
    let pieces = |[from, to]: [Vec2; 2]| {
        let count = ((to - from).norm() / longest).ceil();
        (0..count as usize).map(move |piece| from.lerp(&to, piece as f64 / count))
    };
    let island = |contours: &Vec<Vec<Vec2>>| {
        contours.iter().map(|contour| edges(contour).flat_map(pieces).collect()).collect()
    };
    Region { islands: region.islands.iter().map(island).collect() }
}
