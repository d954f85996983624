//! What mending asks of the solid that a mesh stands for.

use super::Node;
use crate::error::Result;
use crate::math::Vec3;

/// A segment from inside the solid to outside it.
#[derive(Clone, Copy)]
pub(in crate::mesh) struct Segment {
    pub inner_end: Vec3,
    pub way: Vec3,
}

/// A point of the mesh, and the unit normal there.
#[derive(Clone, Copy)]
pub(in crate::mesh) struct MeshPoint {
    pub point: Vec3,
    pub normal: Vec3,
}

/// How a point of the mesh lies to the surface.
#[derive(Clone, Copy, Default)]
pub(in crate::mesh) struct Offset {
    /// To just beyond the surface, or 0 if none was found. Where `distance` is 0, it points out of the solid.
    pub way: Vec3,
    /// Negative inside the solid. If a surface was found, the true distance is no greater.
    pub distance: f64,
}

/// All is in the space of the mesh's vertices.
pub(in crate::mesh) trait Solid {
    /// A distance under `near` may come out as 0, and one over `far` comes out as that.
    fn offsets(&mut self, places: &[MeshPoint], near: f64, far: f64) -> Result<Vec<Offset>>;

    /// A vertex where the surface crosses each segment.
    fn crossings(&mut self, segments: &[Segment]) -> Result<Vec<Node>>;
}
