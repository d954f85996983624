//! Chooses the point that a device measures positions from. As in pbrt, that frame is render space.
//!
//! A `float` at 1e7 has steps of 1. So where all that matters is far from the world's origin, the
//! host takes a point near it from every position, in double precision, before it rounds them.

use super::placement::Placement;
use super::shape;
use crate::math::{Aabb, Vec3};
use crate::scene::catalog::Primitive;
use crate::scene::model::{Form, Geometry, Model};

/// The origin moves only if that makes positions this many times smaller.
const LEAST_GAIN: f64 = 16.0;

/// The world's own origin, unless that of a shape or a volume is much nearer to `focus`. Any other
/// point would gain nothing, since each shape is evaluated about its own.
pub(super) fn origin(model: &Model, focus: &Aabb) -> Vec3 {
    let reach = |origin: Vec3| (focus.centre() - origin).norm() + focus.radius();
    let is_gain = |origin: &Vec3| LEAST_GAIN * reach(*origin) < reach(Vec3::zeros());
    if focus.is_empty() || focus.is_endless() || !is_gain(&focus.centre()) {
        return Vec3::zeros();
    }
    let media = model.media.iter().map(|medium| medium.voxel_axes().0);
    let nearest = own_origins(model).chain(media).min_by(|a, b| reach(*a).total_cmp(&reach(*b)));
    nearest.filter(is_gain).unwrap_or_default()
}

/// In the world: the origin of each shape, or of the outermost scope around it that has a centre.
fn own_origins(model: &Model) -> impl Iterator<Item = Vec3> {
    // The placement of each ancestor's children, with the index after its last descendant.
    let (mut above, mut index) = (vec![(Placement::scaled(1.0), usize::MAX)], 0);
    std::iter::from_fn(move || {
        loop {
            while above.pop_if(|(_, end)| *end <= index).is_some() {}
            let (solid, &(placement, _)) = (model.solids.get(index)?, above.last()?);
            index += 1;
            match &solid.form {
                // Any of its points will do for its origin.
                Form::Shape(Geometry::Primitive(Primitive::Plane, _)) => {}
                Form::Shape(geometry) => {
                    return Some(placement.inside(&Form::Move(shape::anchor(geometry))).origin);
                }
                form @ (Form::Morph(_) | Form::Modify(..) | Form::Repeat(_)) => {
                    if form.free_axes() == Vec3::zeros() {
                        index = solid.end as usize;
                        return Some(placement.origin);
                    }
                    above.push((placement, solid.end as usize));
                }
                form => above.push((placement.inside(form), solid.end as usize)),
            }
        }
    })
}

impl Form {
    /// 1 for each axis along which a scope does the same to its children wherever they are.
    pub(super) fn free_axes(&self) -> Vec3 {
        match self {
            Self::Morph(_) => Vec3::repeat(1.0),
            Self::Modify(modifier, _) => modifier.traits().free_axes.map(f64::from).into(),
            _ => Vec3::zeros(),
        }
    }
}
