//! Flat shapes as polygons.

use nalgebra::vector;

use super::Solid;
use crate::math::Vec2;
use crate::math::region::{Contour, Join, Region, circle, contours};
use crate::scene::Span;
use crate::scene::graph::{Blend, Geometry, NodeKind};
use crate::scene::schema::{Modifier, Operator, Primitive};

impl Solid {
    /// The polygons of a flat shape, with `sides` to a circle, or else the node that has none.
    pub fn profile(&self, sides: usize) -> Result<Region, Span> {
        let children = self.children.iter().map(|child| child.profile(sides));
        let children = children.collect::<Result<Vec<_>, _>>()?;
        let grown =
            |region: Region, distance: f64| region.offset(distance, Join::Round(sides as f64));
        let all = || Region::union(&children);
        Ok(match (&self.kind, self.transform()) {
            (_, Some((matrix, shift))) if matrix.row(2).columns(0, 2).amax() < 1e-9 => {
                all().mapped(|corner| (matrix * corner.push(0.0) + shift).xy())
            }
            (NodeKind::Shape(Geometry::Outline(edges)), _) => Region::wound(&contours(edges)),
            (NodeKind::Shape(Geometry::Primitive(primitive, numbers)), _) => {
                Region::wound([&corners(*primitive, numbers, sides).ok_or(self.span)?])
            }
            (NodeKind::Combine(operator, Blend::Sharp), _) => {
                match (operator, children.split_first()) {
                    (Operator::Subtract, Some((first, rest))) => {
                        first.difference(&Region::union(rest))
                    }
                    (Operator::Intersect, Some((first, rest))) => {
                        rest.iter().fold(first.clone(), |all, own| all.intersection(own))
                    }
                    _ => all(),
                }
            }
            (NodeKind::Repeat(repetition), _) if repetition.counts.product() <= 1e4 => {
                let (one, count) = (all(), repetition.counts.product() as usize);
                let copy = |copy| one.mapped(|corner| corner + repetition.offset(copy).xy());
                Region::union(&(0..count).map(copy).collect::<Vec<_>>())
            }
            (NodeKind::Modify(modifier, numbers), _) => match (modifier, numbers[0]) {
                (Modifier::Offset, distance) => grown(all(), distance),
                (Modifier::Shell, wall) => {
                    grown(all(), wall / 2.0).difference(&grown(all(), -wall / 2.0))
                }
                (Modifier::Hollow, wall) => all().difference(&grown(all(), -wall)),
                (Modifier::Fillet, radius) => grown(grown(all(), radius), -radius),
                (Modifier::Round, radius) => grown(grown(all(), -radius), radius),
                _ => return Err(self.span),
            },
            _ => return Err(self.span),
        })
    }
}

fn corners(primitive: Primitive, numbers: &[f64], sides: usize) -> Option<Contour> {
    let upright = |corner: Vec2| vector![-corner.y, corner.x];
    Some(match (primitive, numbers) {
        (Primitive::Circle, &[radius]) => circle(radius, sides),
        (Primitive::RegularPolygon, &[count, radius]) => {
            circle(radius, count as usize).into_iter().map(upright).collect()
        }
        (Primitive::Star, &[count, outer, inner]) => {
            let ways = circle(1.0, 2 * count as usize).into_iter().map(upright);
            ways.zip([outer, inner].into_iter().cycle()).map(|(way, radius)| radius * way).collect()
        }
        (Primitive::Rectangle, &[x, y, round]) => {
            let (core, rim) = ((vector![x, y] / 2.0).add_scalar(-round), circle(round, sides));
            let corners = [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]]
                .map(|signs| core.component_mul(&Vec2::from(signs)));
            let arc = |quarter: usize| {
                (0..=sides / 4).map(move |step| (quarter, (quarter * sides / 4 + step) % sides))
            };
            (0..4).flat_map(arc).map(|(quarter, at)| corners[quarter] + rim[at]).collect()
        }
        _ => return None,
    })
}
