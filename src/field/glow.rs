//! Balls around the shapes that give light, for rays to aim at.

use super::shape::{LeafKind, Shape};
use super::tree::{Term, Tree};
use super::{Aabb, bounds};
use crate::scene::catalog::Primitive;
use crate::scene::model::{Material, Vec3};

/// A path weighs every one at every bounce, so more shapes than this share them.
const MOST: usize = 16;
/// A ball has this share of its box's surface, and other shapes are taken to as well.
const SURFACE_SHARE: f64 = 0.52;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Glow {
    pub centre: Vec3,
    pub radius: f64,
    /// About the irradiance one unit away.
    pub intensity: Vec3,
}

/// Endless shapes get none, and are found by chance alone.
pub(super) fn glows(tree: &Tree, materials: &[Material]) -> Vec<Glow> {
    let radiance = |term: &Term| match *term {
        Term::Shape { index, .. } => {
            tree.palette.material(materials, tree.shapes[index].leaf.material).mean_radiance()
        }
        _ => Vec3::zeros(),
    };
    let (mut found, mut next) = (Vec::new(), tree.terms.len());
    while let Some(at) = next.checked_sub(1) {
        next = if let Term::Scope { first, .. } = tree.terms[at] { first } else { at };
        let brightest =
            tree.terms[next..=at].iter().map(radiance).fold(Vec3::zeros(), |a, b| a.sup(&b));
        if brightest.max() > 0.0 {
            let shape = if let Term::Shape { index, .. } = tree.terms[at] {
                Some(&tree.shapes[index])
            } else {
                None
            };
            let aabb = shape
                .map_or_else(|| bounds::of_terms(tree, next..=at, 0.0), |shape| shape.bounds(0.0));
            found.extend(around(&aabb, shape, brightest));
        }
    }
    merged(&mut found, MOST)
}

fn around(aabb: &Aabb, shape: Option<&Shape>, radiance: Vec3) -> Option<Glow> {
    let is_sphere = |shape: &Shape| {
        matches!(shape.kind, LeafKind::Primitive { primitive: Primitive::Sphere, .. })
    };
    let size = aabb.size();
    // A convex shape's mean silhouette is a quarter of its surface.
    let silhouette = SURFACE_SHARE * (size.x * size.y + size.y * size.z + size.z * size.x) / 2.0;
    (!aabb.is_empty() && !aabb.is_endless()).then(|| Glow {
        centre: aabb.centre(),
        radius: if shape.is_some_and(is_sphere) { size.x / 2.0 } else { aabb.radius() },
        intensity: silhouette * radiance,
    })
}

/// Halves the set along its longest side, until there are `most` sets.
fn merged(glows: &mut [Glow], most: usize) -> Vec<Glow> {
    if glows.len() <= most {
        return glows.to_vec();
    }
    let boxes = glows.iter().map(|glow| Aabb::cube(glow.radius).moved(glow.centre));
    let all = boxes.fold(Aabb::EMPTY, |all, own| all.hull(&own));
    if most == 1 {
        let reach = |glow: &Glow| (glow.centre - all.centre()).norm() + glow.radius;
        let radius = glows.iter().map(reach).fold(0.0, f64::max);
        let intensity = glows.iter().map(|glow| glow.intensity).sum();
        return vec![Glow { centre: all.centre(), radius, intensity }];
    }
    let axis = all.size().imax();
    glows.sort_by(|a, b| a.centre[axis].total_cmp(&b.centre[axis]));
    let (first, second) = glows.split_at_mut(glows.len() / 2);
    [merged(first, most / 2), merged(second, most / 2)].concat()
}
