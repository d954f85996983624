//! A shape as a host tape evaluates it.

use std::collections::HashMap;
use std::sync::Arc;

use nalgebra::Matrix3;

use super::host_tape::Bound;
use super::soup::Soup;
use crate::math::Vec3;
use crate::scene::graph::Geometry;
use crate::scene::schema::Primitive;
use crate::sdf::cpu;
use crate::sdf::leaf::Numbers;
use crate::sdf::shape::{LeafKind, Shape, anchor};

/// A warp makes a shape's features at most this many times as small, as far as cells are split for them.
const MAX_MAGNIFICATION: f64 = 4.0;

/// The soups that have been made, by the address of their data.
pub(super) type Soups = HashMap<usize, Arc<Soup>>;

pub(super) struct HostLeaf<'a> {
    shape: &'a Shape<'a>,
    origin: Vec3,
    axes: Matrix3<f64>,
    numbers: Numbers,
    soup: Option<Arc<Soup>>,
    /// The units of a soup, and how much it is grown by, so that its hidden faces lie inside.
    scale: f64,
    growth: f64,
    /// A cell with this side cannot hold the shape between its samples.
    feature_size: f64,
    lipschitz: f64,
}

impl<'a> HostLeaf<'a> {
    /// `None` for a baked shape that makes no soup.
    pub fn new(shape: &'a Shape<'a>, hairline: f64, soups: &mut Soups) -> Option<Self> {
        let ((origin, axes), numbers) = (shape.leaf.frame(), shape.leaf.numbers());
        let mut shared = |address: usize, make: &dyn Fn() -> Option<Soup>| {
            let soup = soups.get(&address).cloned().or_else(|| make().map(Arc::new))?;
            Some(soups.entry(address).or_insert(soup).clone())
        };
        let size = shape.bounds(0.0).size();
        let (soup, scale) = match shape.geometry {
            Some(own @ Geometry::Outline(edges)) => {
                let size = size.xy().max() / numbers[0];
                let make = || Some(Soup::of_outline(edges, anchor(own).xy(), size));
                (Some(shared(edges.as_ptr().addr(), &make)?), numbers[0])
            }
            Some(Geometry::Polyhedron(own)) => (
                Some(shared(Arc::as_ptr(own).addr(), &|| Some(Soup::of_polyhedron(own)))?),
                numbers[0],
            ),
            Some(own @ Geometry::BakedShape(baked)) => {
                let make = || Soup::of_baked(baked, anchor(own));
                (Some(shared(Arc::as_ptr(baked).addr(), &make)?), numbers[0] / baked.cell)
            }
            _ => (None, 1.0),
        };
        let feature_size = match (&shape.kind, shape.geometry) {
            (LeafKind::Primitive { primitive, .. }, _) => feature_size(*primitive, &numbers),
            (_, Some(Geometry::Curve(points))) => 2.0 * numbers[0] * points[0].w.max(points[3].w),
            _ => median(size.into()),
        };
        let lipschitz = match shape.geometry {
            Some(Geometry::Heightmap(terrain)) => 1.0 + terrain.steepest_slope(),
            Some(Geometry::Fractal(fractal)) => 1.5 * fractal.slope,
            _ => 1.0,
        };
        Some(Self {
            lipschitz,
            shape,
            origin,
            axes,
            numbers,
            soup,
            scale,
            growth: hairline / 2.0,
            feature_size,
        })
    }

    fn to_local(&self, p: Vec3) -> Vec3 {
        let mut local = self.axes * (p - self.origin) / self.scale;
        if self.shape.kind == LeafKind::Outline {
            local.z = 0.0;
        }
        local
    }

    /// The values at points that are so close together that a surface between them is flat.
    pub fn evaluate<const N: usize>(&self, points: [Vec3; N]) -> [f64; N] {
        let points = points.map(|p| self.to_local(p));
        if let Some(own @ Geometry::Curve(spheres)) = self.shape.geometry {
            let anchor = anchor(own);
            let points = points.map(|p| p / self.numbers[0] + anchor);
            let (centre, radius) = cpu::nearest_sphere(spheres, points[0]);
            return points.map(|p| self.numbers[0] * ((p - centre).norm() - radius));
        }
        let Some(soup) = &self.soup else {
            return points.map(|p| cpu::shape_distance(self.shape, &self.numbers, p));
        };
        let (value, gradient) = soup.signed_distance(points[0]);
        points.map(|p| self.scale * (value + gradient.dot(&(p - points[0]))) - self.growth)
    }

    /// `unwarped` is the ball's radius before any warp. Near a taper's tip, the other has no limit.
    pub fn bound(&self, centre: Vec3, radius: f64, unwarped: f64) -> Bound {
        let (change, radius) = (self.lipschitz * radius, radius.min(MAX_MAGNIFICATION * unwarped));
        let [value] = self.evaluate([centre]);
        let is_intricate = |soup: &Arc<Soup>| {
            value.abs() < radius && soup.is_intricate(self.to_local(centre), radius / self.scale)
        };
        let side = radius * 2.0 / 3f64.sqrt();
        Bound {
            value,
            change,
            is_composite: self.soup.is_some() || self.shape.is_stretched,
            has_small_features: side > 0.7 * self.feature_size.max(value.abs())
                || self.soup.as_ref().is_some_and(is_intricate),
        }
    }
}

fn feature_size(primitive: Primitive, numbers: &Numbers) -> f64 {
    match primitive {
        Primitive::Torus | Primitive::Link => 2.0 * numbers[1],
        Primitive::Gyroid | Primitive::SchwarzP | Primitive::SchwarzD => numbers[0] / 3.0,
        // The edges of cells find a sheet however thin it is, but not a rod.
        _ => 2.0 * median(primitive.half_extent(numbers)),
    }
}

fn median([a, b, c]: [f64; 3]) -> f64 {
    a.max(b).min(a.min(b).max(c))
}
