//! Convex hulls of solids and of flat shapes.
//!
//! A solid is taken apart into balls with the same hull. The least radius becomes an offset around the hull of what is left,
//! so the hull of equal spheres is truly round. Other curved shapes are sampled.

use std::f64::consts::PI;

use nalgebra::{Matrix3, vector};

use super::Solid;
use crate::math::region::{self, Region, circle, edges};
use crate::math::{Aabb, Vec2, Vec3, Vec4, convex_hull};
use crate::scene::Span;
use crate::scene::graph::{BakeSource, Blend, Geometry, NodeKind};
use crate::scene::schema::{Modifier, Operator, Primitive};

/// The hull of so many points on a sphere is within a thousandth of its radius.
const SPHERE_POINTS: usize = 4000;
/// More balls than this take too long.
const MAX_BALLS: usize = 4_000_000;

/// The fourth coordinate is the radius.
type Ball = Vec4;

/// Points of the unit sphere: a Fibonacci spiral, and the ends of the axes, which keep sizes exact.
fn sphere_points() -> impl Iterator<Item = Vec3> {
    let spiral = (0..SPHERE_POINTS).map(|index| {
        let (z, angle) = (
            1.0 - (2 * index + 1) as f64 / SPHERE_POINTS as f64,
            index as f64 * PI * (3.0 - 5f64.sqrt()),
        );
        (vector![angle.cos(), angle.sin()] * (1.0 - z * z).sqrt()).push(z)
    });
    spiral.chain((0..6).map(|end| Vec3::ith(end / 2, if end % 2 == 0 { 1.0 } else { -1.0 })))
}

fn points_of(balls: &[Ball], shrunk_by: f64) -> Vec<Vec3> {
    let mut points = Vec::new();
    for ball in balls {
        match ball.w - shrunk_by {
            radius if radius > 1e-9 * ball.w => {
                points.extend(sphere_points().map(|way| ball.xyz() + radius * way))
            }
            _ => points.push(ball.xyz()),
        }
    }
    points
}

/// The balls of a flat profile that is turned about Y.
fn revolved(profile: impl IntoIterator<Item = Vec2>, radius: f64, sides: usize) -> Vec<Ball> {
    let ring = |at: Vec2| {
        circle(at.x.max(0.0), sides).into_iter().map(move |own| vector![own.y, at.y, own.x, radius])
    };
    profile.into_iter().flat_map(ring).collect()
}

impl Solid {
    /// Its hull, or else the node that has no points to take one of.
    pub fn hull(&self) -> Result<Self, Span> {
        self.hull_of_balls(&self.balls()?)
    }

    /// The Minkowski sum of its hull and that of `other`.
    pub fn hull_of_sum(&self, other: &Self) -> Result<Self, Span> {
        let (own, others) = (self.balls()?, other.balls()?);
        if own.len().saturating_mul(others.len()) > MAX_BALLS {
            return Err(self.span);
        }
        self.hull_of_balls(
            &own.iter().flat_map(|a| others.iter().map(move |b| a + b)).collect::<Vec<_>>(),
        )
    }

    /// Its exact box, or else the node that keeps that from being known.
    pub fn tight_bounds(&self) -> Result<Aabb, Span> {
        let around = |ball: &Ball| Aabb::around(ball.xyz(), Vec3::repeat(ball.w));
        Ok(self.balls()?.iter().map(around).fold(Aabb::EMPTY, |all, own| all.hull(&own)))
    }

    fn hull_of_balls(&self, balls: &[Ball]) -> Result<Self, Span> {
        let Some(least) = balls.iter().map(|ball| ball.w).reduce(f64::min) else {
            return Ok(Self::nothing());
        };
        let swept = |a: Ball, b: Ball| {
            Self::shape(Geometry::Curve(Box::new(
                [0.0, 1.0, 2.0, 3.0].map(|at| a.lerp(&b, at / 3.0)),
            )))
        };
        let ball = |own: Ball| Self::primitive(Primitive::Sphere, &[own.w]).moved(own.xyz());
        if let &[a, b] = balls
            && least > 0.0
        {
            let is_nested = (a - b).xyz().norm() <= (a.w - b.w).abs();
            return Ok(if is_nested { ball(if a.w > b.w { a } else { b }) } else { swept(a, b) });
        }
        if balls.iter().filter(|own| own.w > 1.000_001 * least).count() * SPHERE_POINTS > MAX_BALLS
        {
            return Err(self.span);
        }
        let points = points_of(balls, least);
        let triangles = match (convex_hull(&points), least > 0.0) {
            (Some(triangles), _) => triangles,
            (None, false) => return Ok(Self::nothing()),
            (None, true) => match &hull_in_a_plane(&points)[..] {
                [only] => return Ok(ball(only.push(least))),
                [a, b] => return Ok(swept(a.push(least), b.push(least))),
                fan => fan[1..]
                    .windows(2)
                    .flat_map(|it| [[fan[0], it[0], it[1]], [fan[0], it[1], it[0]]])
                    .collect(),
            },
        };
        let core = Self::polyhedron(&triangles, true);
        Ok(if least > 0.0 { core.modified(Modifier::Offset, &[least]) } else { core })
    }

    /// The hull of a flat shape. That of equal circles is truly round.
    pub fn flat_hull(&self) -> Result<Self, Span> {
        let discs = self
            .discs()
            .filter(|all| all.iter().all(|own| (own.z - all[0].z).abs() <= 1e-9 * own.z));
        let Some(discs @ [first, ..]) = discs.as_deref() else {
            let corners =
                region::convex_hull(self.profile(Self::CIRCLE_SIDES)?.corners().collect());
            return Ok(Self::flat(&Region::wound([&corners])));
        };
        Ok(match &region::convex_hull(discs.iter().map(Vec3::xy).collect())[..] {
            [only] => Self::primitive(Primitive::Circle, &[first.z]).moved(only.push(0.0)),
            core => Self::shape(Geometry::Outline(edges(core).collect()))
                .modified(Modifier::Offset, &[first.z]),
        })
    }

    /// Each circle's centre and radius, if it is a union of nothing else.
    fn discs(&self) -> Option<Vec<Vec3>> {
        let discs =
            || Some(self.children.iter().map(Self::discs).collect::<Option<Vec<_>>>()?.concat());
        match (&self.kind, self.transform()) {
            (NodeKind::Shape(Geometry::Primitive(Primitive::Circle, radius)), _) => {
                Some(vec![radius[0] * Vec3::z()])
            }
            (NodeKind::Combine(Operator::Union, Blend::Sharp), _) => discs(),
            (NodeKind::Stretch(_), _) => None,
            (_, Some((matrix, shift))) if matrix.row(2).columns(0, 2).amax() < 1e-9 => {
                let place = |own: &Vec3| {
                    (matrix * own.xy().push(0.0) + shift).xy().push(own.z * matrix.m33.abs())
                };
                Some(discs()?.iter().map(place).collect())
            }
            _ => None,
        }
    }

    fn balls(&self) -> Result<Vec<Ball>, Span> {
        let all = || {
            let mut all = Vec::new();
            for child in &self.children {
                all.extend(child.balls()?);
                if all.len() > MAX_BALLS {
                    return Err(self.span);
                }
            }
            Ok(all)
        };
        let profile = || {
            let profiles = self.children.iter().map(|child| child.profile(Self::CIRCLE_SIDES));
            Ok(Region::union(&profiles.collect::<Result<Vec<_>, Span>>()?))
        };
        let outline = |region: Region| region::convex_hull(region.corners().collect());
        Ok(match (&self.kind, self.transform()) {
            (NodeKind::Stretch(factors), _) => points_of(&all()?, 0.0)
                .iter()
                .map(|point| point.component_mul(factors).push(0.0))
                .collect(),
            (_, Some((matrix, shift))) => {
                let place =
                    |own: &Ball| (matrix * own.xyz() + shift).push(own.w * matrix.column(0).norm());
                all()?.iter().map(place).collect()
            }
            (NodeKind::Shape(geometry), _) => balls_of(geometry).ok_or(self.span)?,
            (NodeKind::Combine(operator, Blend::Sharp), _)
                if *operator == Operator::Union || self.children.len() < 2 =>
            {
                all()?
            }
            (NodeKind::Repeat(repetition), _) if repetition.counts.product().is_finite() => {
                let [low, high] = repetition
                    .indices()
                    .map(|end| repetition.start() + end.component_mul(&repetition.spacing));
                let (ends, balls) = (Aabb { min: low, max: high }.corners(), all()?);
                let ends = ends.iter().filter(|_| repetition.counts.min() > 0.0);
                ends.flat_map(|end| balls.iter().map(|own| own + end.push(0.0))).collect()
            }
            (NodeKind::Modify(modifier, numbers), _) => match (modifier, &numbers[..]) {
                (Modifier::Hollow | Modifier::Fillet, _) => all()?,
                (Modifier::Offset, &[growth]) if growth >= 0.0 => {
                    all()?.iter().map(|own| own + growth * Vec4::w()).collect()
                }
                (Modifier::Shell, &[wall]) => {
                    all()?.iter().map(|own| own + wall / 2.0 * Vec4::w()).collect()
                }
                (Modifier::Extrude, &[depth, round]) => {
                    let core =
                        profile()?.offset(-round, region::Join::Round(Self::CIRCLE_SIDES as f64));
                    let ends = |at: Vec2| {
                        [-1.0, 1.0].map(|side| at.push(side * (depth / 2.0 - round)).push(round))
                    };
                    outline(core).into_iter().flat_map(ends).collect()
                }
                (Modifier::Revolve, &[radius]) => revolved(
                    outline(profile()?.mapped(|at| at + radius * Vec2::x())),
                    0.0,
                    Self::CIRCLE_SIDES,
                ),
                _ => return Err(self.span),
            },
            _ => return Err(self.span),
        })
    }
}

fn balls_of(geometry: &Geometry) -> Option<Vec<Ball>> {
    let sides = Solid::CIRCLE_SIDES;
    let on_axis = |y: f64, radius: f64| vector![0.0, y, 0.0, radius];
    let rims = |radii: [f64; 2], half: f64| [vector![radii[0], -half], vector![radii[1], half]];
    let distinct = |points: &[[f32; 3]], origin: Vec3| {
        let mut points = points.to_vec();
        points.sort_by_key(|point| point.map(f32::to_bits));
        points.dedup();
        points.iter().map(|point| (origin + Vec3::from(point.map(f64::from))).push(0.0)).collect()
    };
    Some(match geometry {
        Geometry::Polyhedron(own) => distinct(own.triangles.as_flattened(), own.origin),
        Geometry::BakedShape(baked) => match &baked.source {
            BakeSource::Mesh(mesh) => distinct(mesh.triangles.as_flattened(), Vec3::zeros()),
            BakeSource::Isosurface(..) => return None,
        },
        Geometry::Curve(points) => {
            let [a, b, c, d] = **points;
            let at = |s: f64, t: f64| s * s * (s * a + 3.0 * t * b) + t * t * (3.0 * s * c + t * d);
            (0..=8).map(|step| f64::from(step) / 8.0).map(|t| at(1.0 - t, t)).collect()
        }
        Geometry::Primitive(primitive, numbers) => match (primitive, &numbers[..]) {
            (Primitive::Sphere, &[radius]) => vec![on_axis(0.0, radius)],
            (Primitive::Box, &[x, y, z, round]) => {
                let core = Aabb::around(Vec3::zeros(), (vector![x, y, z] / 2.0).add_scalar(-round));
                core.corners().map(|corner| corner.push(round)).into()
            }
            (Primitive::Cylinder, &[radius, height, round]) => {
                revolved(rims([radius - round; 2], height / 2.0 - round), round, sides)
            }
            (Primitive::Cone, &[radius, height, top]) => {
                revolved(rims([radius, top], height / 2.0), 0.0, sides)
            }
            (Primitive::Prism, &[count, radius, height]) => {
                revolved(rims([radius; 2], height / 2.0), 0.0, count as usize)
            }
            (Primitive::Capsule, &[radius, height]) => {
                [-0.5, 0.5].map(|end| on_axis(end * height, radius)).into()
            }
            (Primitive::RoundCone, &[radius, height, top]) => {
                vec![on_axis(-height / 2.0, radius), on_axis(height / 2.0, top)]
            }
            (Primitive::Torus, &[ring, tube]) => revolved([ring * Vec2::x()], tube, sides),
            (Primitive::Link, &[ring, tube, height]) => {
                let ends =
                    |at: Vec2| [-0.5, 0.5].map(|end| vector![at.x, at.y + end * height, 0.0, tube]);
                circle(ring, sides).into_iter().flat_map(ends).collect()
            }
            (Primitive::Ellipsoid, &[x, y, z]) => sphere_points()
                .map(|way| (Matrix3::from_diagonal(&vector![x, y, z]) * way).push(0.0))
                .collect(),
            (Primitive::Pyramid, &[base, height]) => {
                let foot = Aabb::around(-height / 2.0 * Vec3::y(), vector![base, 0.0, base] / 2.0)
                    .corners();
                foot.map(|corner| corner.push(0.0))
                    .into_iter()
                    .chain([on_axis(height / 2.0, 0.0)])
                    .collect()
            }
            (Primitive::Octahedron, &[radius]) => revolved(
                [vector![0.0, -radius], vector![radius, 0.0], vector![0.0, radius]],
                0.0,
                4,
            ),
            _ => return None,
        },
        _ => return None,
    })
}

/// The corners, in order, of the hull of points that lie in a plane or a line.
fn hull_in_a_plane(points: &[Vec3]) -> Vec<Vec3> {
    let offsets = || points.iter().map(|point| point - points[0]);
    let longest = |all: &mut dyn Iterator<Item = Vec3>| {
        all.max_by(|a, b| a.norm().total_cmp(&b.norm())).unwrap_or_default()
    };
    let span = longest(&mut offsets());
    let x = span.try_normalize(0.0).unwrap_or_default();
    let y = longest(&mut offsets().map(|own| own - own.dot(&x) * x))
        .try_normalize(1e-7 * span.norm())
        .unwrap_or_default();
    let corners =
        region::convex_hull(offsets().map(|own| vector![own.dot(&x), own.dot(&y)]).collect());
    corners.iter().map(|corner| points[0] + corner.x * x + corner.y * y).collect()
}
