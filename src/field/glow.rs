//! Balls around the shapes that give light, for rays to aim at.

use super::bounds;
use super::extent::Extent;
use super::scope::{Action, Scope};
use super::shape::Shape;
use super::tree::{Term, Tree};
use crate::math::{Aabb, Vec3};
use crate::scene::model::Material;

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
    // The scopes around the term, each with its first term, and the outermost one's box.
    let (mut around, mut outermost) = (Vec::<(&Scope, usize)>::new(), Aabb::ENDLESS);
    let mut found = Vec::new();
    for (at, term) in tree.terms.iter().enumerate().rev() {
        around.retain(|&(_, first)| first <= at);
        match *term {
            Term::Scope { index, first, .. } => {
                if around.is_empty() {
                    outermost = bounds::of_terms(tree, first..=at, 0.0);
                }
                around.push((&tree.scopes[index], first));
            }
            Term::Shape { index, .. } => {
                let shape = &tree.shapes[index];
                let radiance =
                    tree.palette.material(materials, shape.leaf.material).mean_radiance();
                let limit = if around.is_empty() { &Aabb::ENDLESS } else { &outermost };
                if radiance.max() > 0.0 {
                    found.extend(glow(shape, &around, limit, radiance));
                }
            }
            Term::Join { .. } => {}
        }
    }
    merged(&mut found, MOST)
}

fn glow(shape: &Shape, around: &[(&Scope, usize)], limit: &Aabb, radiance: Vec3) -> Option<Glow> {
    let scopes = || around.iter().rev().map(|(scope, _)| scope);
    let own = shape.bounds(scopes().map(|scope| scope.action.growth().max(0.0)).sum());
    let in_world = scopes()
        .fold(Extent::from(own), |inner, scope| {
            inner.image(&scope.action, 0.0).placed(&scope.placement)
        })
        .aabb
        .overlap(limit);
    let copies = scopes().map(|scope| match scope.action {
        Action::Repeat(repetition) => repetition.counts.product(),
        _ => 1.0,
    });
    (!in_world.is_empty() && !in_world.is_endless()).then(|| Glow {
        centre: in_world.centre(),
        radius: shape.radius().filter(|_| around.is_empty()).unwrap_or(in_world.radius()),
        intensity: silhouette(&in_world).min(silhouette(&own) * copies.product::<f64>()) * radiance,
    })
}

/// A convex shape's mean silhouette is a quarter of its surface.
fn silhouette(aabb: &Aabb) -> f64 {
    let size = aabb.size();
    SURFACE_SHARE * (size.x * size.y + size.y * size.z + size.z * size.x) / 2.0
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
