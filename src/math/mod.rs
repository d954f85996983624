//! Vectors, boxes and small algorithms that know nothing of scenes.

mod aabb;
mod bvh;
mod convex_hull;
pub(crate) mod cube;
mod loft;
mod quantile;
pub(crate) mod region;
mod size;
mod union_find;

pub(crate) use aabb::Aabb;
pub(crate) use bvh::Bvh;
pub(crate) use convex_hull::convex_hull;
pub(crate) use loft::loft;
pub(crate) use quantile::quantile;
pub(crate) use size::Size;
pub(crate) use union_find::UnionFind;

use nalgebra::{Rotation3, Vector2, Vector3, Vector4};

pub(crate) type Vec2 = Vector2<f64>;
pub(crate) type Vec3 = Vector3<f64>;
pub(crate) type Vec4 = Vector4<f64>;

/// The least rotation from one unit vector to another. nalgebra's own is NaN for some that are all but equal.
pub(crate) fn rotation_between(from: &Vec3, to: &Vec3) -> Rotation3<f64> {
    let axis = from.cross(to);
    Rotation3::new(axis.try_normalize(0.0).unwrap_or_default() * axis.norm().atan2(from.dot(to)))
}
