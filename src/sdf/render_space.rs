//! Chooses the point that a device measures positions from. As in pbrt, that frame is render space.
//!
//! A `float` at 1e7 has steps of 1. So where all that matters is far from the world's origin, the
//! host takes a point near it from every position, in double precision, before it rounds them.

use super::shape;
use super::transform::Transform;
use crate::math::{Aabb, Vec3};
use crate::scene::graph::{Geometry, NodeKind, SceneGraph};
use crate::scene::schema::Primitive;

/// The origin moves only if that makes positions this many times smaller.
const MIN_GAIN: f64 = 16.0;

/// The world's own origin, unless that of a shape or a volume is much nearer to `focus`. Any other
/// point would gain nothing, since each shape is evaluated about its own.
pub(super) fn origin(graph: &SceneGraph, focus: &Aabb) -> Vec3 {
    if is_near(Vec3::zeros(), focus) {
        return Vec3::zeros();
    }
    let reach = |origin: Vec3| reach(origin, focus);
    let media = graph.media.iter().map(|medium| medium.voxel_axes().0);
    let nearest = node_origins(graph).chain(media).min_by(|a, b| reach(*a).total_cmp(&reach(*b)));
    nearest.filter(|&own| MIN_GAIN * reach(own) < reach(Vec3::zeros())).unwrap_or_default()
}

/// Whether no origin could be much nearer to `focus`.
pub(super) fn is_near(origin: Vec3, focus: &Aabb) -> bool {
    focus.is_empty() || focus.is_infinite() || reach(origin, focus) <= MIN_GAIN * focus.radius()
}

/// How large positions in `focus` are.
fn reach(origin: Vec3, focus: &Aabb) -> f64 {
    (focus.centre() - origin).norm() + focus.radius()
}

/// The world-space origin of each shape, or of the outermost domain op around it that has a centre.
fn node_origins(graph: &SceneGraph) -> impl Iterator<Item = Vec3> {
    // The transform of each ancestor's children, with the index after its last descendant.
    let (mut above, mut index) = (vec![(Transform::scaled(1.0), usize::MAX)], 0);
    std::iter::from_fn(move || {
        loop {
            while above.pop_if(|(_, end)| *end <= index).is_some() {}
            let (node, &(transform, _)) = (graph.nodes.get(index)?, above.last()?);
            index += 1;
            match &node.kind {
                // Any of its points will do for its origin.
                NodeKind::Shape(Geometry::Primitive(Primitive::Plane, _)) => {}
                NodeKind::Shape(geometry) => {
                    return Some(transform.inside(&NodeKind::Move(shape::anchor(geometry))).origin);
                }
                kind if kind.is_domain_op() => {
                    if kind.free_axes() == Vec3::zeros() {
                        index = node.end as usize;
                        return Some(transform.origin);
                    }
                    above.push((transform, node.end as usize));
                }
                kind => above.push((transform.inside(kind), node.end as usize)),
            }
        }
    })
}

impl NodeKind {
    /// 1 for each axis along which a domain op does the same to its children wherever they are.
    pub(super) fn free_axes(&self) -> Vec3 {
        match self {
            Self::Morph(_) => Vec3::repeat(1.0),
            Self::Modify(modifier, _) => modifier.traits().free_axes.map(f64::from).into(),
            _ => Vec3::zeros(),
        }
    }
}
