//! A closed surface of triangles, whose distance is measured from those, so that its edges stay sharp.

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::Triangle;
use crate::math::{Aabb, Vec3};
use crate::shared::shared;

pub(crate) struct Polyhedron {
    pub digest: [u8; 32],
    /// The middle of its box, which the triangles are measured from.
    pub origin: Vec3,
    pub half_sides: Vec3,
    /// They all wind one way, which may be clockwise.
    pub triangles: Vec<Triangle>,
    /// Whether it is known to be convex.
    pub is_convex: bool,
}

impl Polyhedron {
    /// Equal ones are shared, so a device holds them once.
    pub fn new(triangles: &[[Vec3; 3]], is_convex: bool) -> Arc<Self> {
        let bounds = Aabb::of_points(triangles.as_flattened().iter().copied());
        let (origin, half_sides) = (bounds.centre(), bounds.size() / 2.0);
        let triangles: Vec<Triangle> =
            triangles.iter().map(|own| own.map(|corner| (corner - origin).cast().into())).collect();
        let digest = Sha256::new()
            .chain_update(bytemuck::cast_slice(&triangles))
            .chain_update(bytemuck::cast_slice(origin.as_slice()))
            .chain_update([is_convex.into()])
            .finalize()
            .into();
        let Ok(own) = shared::<_, Infallible>(digest, || {
            Ok(Self { digest, origin, half_sides, triangles, is_convex })
        });
        own
    }

    /// Its triangles' corners, measured from its `origin`.
    pub fn corners(&self) -> impl Iterator<Item = [Vec3; 3]> {
        self.triangles.iter().map(|own| own.map(|corner| corner.map(f64::from).into()))
    }
}

impl fmt::Debug for Polyhedron {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Polyhedron({:x?})", self.digest)
    }
}
