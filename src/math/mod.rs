//! Vectors, boxes and small algorithms that know nothing of scenes.

mod aabb;
mod bvh;
pub(crate) mod cube;
mod size;
mod union_find;

pub(crate) use aabb::Aabb;
pub(crate) use bvh::Bvh;
pub(crate) use size::Size;
pub(crate) use union_find::UnionFind;

use nalgebra::{Vector2, Vector3, Vector4};

pub(crate) type Vec2 = Vector2<f64>;
pub(crate) type Vec3 = Vector3<f64>;
pub(crate) type Vec4 = Vector4<f64>;
