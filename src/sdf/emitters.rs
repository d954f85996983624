//! The shapes that give light, in groups, for rays to aim at.

use std::f64::consts::PI;

use super::bounds;
use super::domain_op::{DomainOp, OpAction};
use super::extent::Extent;
use super::proxy::Proxy;
use super::shape::{LeafKind, Shape};
use super::tree::{Term, Tree};
use crate::math::{Aabb, Vec3};
use crate::scene::graph::Material;
use crate::scene::schema::Primitive;

/// A path weighs every one at every bounce, so more shapes than this share them.
const MOST: usize = 16;

/// A ball around some glowing shapes.
#[derive(Clone, Debug)]
pub(crate) struct Emitter {
    pub centre: Vec3,
    pub radius: f64,
    /// About the irradiance one unit away.
    pub intensity: Vec3,
    /// The shapes' proxies, each with its share of the intensity's largest channel.
    pub proxies: Vec<(Proxy, f64)>,
}

/// Infinite shapes get none, and are found by chance alone.
pub(super) fn emitters(tree: &Tree, materials: &[Material]) -> Vec<Emitter> {
    // The domain ops around the term, each with its first term, and the outermost one's box.
    let (mut around, mut outermost) = (Vec::<(&DomainOp, usize)>::new(), Aabb::INFINITE);
    let mut found = Vec::new();
    for (at, term) in tree.terms.iter().enumerate().rev() {
        around.retain(|&(_, first)| first <= at);
        match *term {
            Term::DomainOp { index, first, .. } => {
                if around.is_empty() {
                    outermost = bounds::of_terms(tree, first..=at, 0.0);
                }
                around.push((&tree.ops[index], first));
            }
            Term::Shape { index, .. } => {
                let shape = &tree.shapes[index];
                let radiance =
                    tree.material_table.material(materials, shape.leaf.material).mean_radiance();
                let limit = if around.is_empty() { &Aabb::INFINITE } else { &outermost };
                if radiance.max() > 0.0 {
                    found.extend(emitter(shape, &around, limit, radiance));
                }
            }
            Term::Join { .. } => {}
        }
    }
    merged(&mut found, MOST)
}

fn emitter(
    shape: &Shape,
    around: &[(&DomainOp, usize)],
    limit: &Aabb,
    radiance: Vec3,
) -> Option<Emitter> {
    let ops = || around.iter().rev().map(|(op, _)| op);
    let own = shape.bounds(ops().map(|op| op.action.growth().max(0.0)).sum());
    let in_world = ops()
        .fold(Extent::from(own), |inner, op| {
            inner.image(&op.action, 0.0).transformed(&op.transform)
        })
        .aabb
        .overlap(limit);
    let copies = ops().map(|op| match op.action {
        OpAction::Repeat(repetition) => repetition.counts.product(),
        _ => 1.0,
    });
    if in_world.is_empty() || in_world.is_infinite() {
        return None;
    }
    let (proxies, area) = match Proxy::fitted_to(shape).filter(|_| around.is_empty()) {
        Some(proxies) => {
            let area = proxies.iter().map(|proxy| silhouette(2.0 * proxy.half_sides)).sum::<f64>();
            (proxies, area)
        }
        None => {
            let area = silhouette(own.size()) * copies.product::<f64>();
            (vec![Proxy::around(&in_world)], silhouette(in_world.size()).min(area))
        }
    };
    let (intensity, count) = (surface_share(shape) * area * radiance, proxies.len() as f64);
    Some(Emitter {
        centre: in_world.centre(),
        radius: shape.radius().filter(|_| around.is_empty()).unwrap_or(in_world.radius()),
        intensity,
        proxies: proxies.into_iter().map(|proxy| (proxy, intensity.max() / count)).collect(),
    })
}

/// About the share of its boxes' surface that a shape has.
fn surface_share(shape: &Shape) -> f64 {
    match shape.kind {
        LeafKind::Primitive { primitive: Primitive::Box, .. } => 1.0,
        LeafKind::Primitive { primitive: Primitive::Cylinder, .. } => PI / 4.0,
        // The ends of their pieces are hidden.
        LeafKind::Primitive { primitive: Primitive::Torus | Primitive::Capsule, .. }
        | LeafKind::Curve => 2.0 / 3.0,
        _ => PI / 6.0,
    }
}

/// A convex shape's mean silhouette is a quarter of its surface. This is a box's.
fn silhouette(size: Vec3) -> f64 {
    (size.x * size.y + size.y * size.z + size.z * size.x) / 2.0
}

/// Halves the set along its longest side, until there are `most` sets.
fn merged(emitters: &mut [Emitter], most: usize) -> Vec<Emitter> {
    if emitters.len() <= most {
        return emitters.to_vec();
    }
    let boxes = emitters.iter().map(|emitter| Aabb::cube(emitter.radius).moved(emitter.centre));
    let all = boxes.fold(Aabb::EMPTY, |all, own| all.hull(&own));
    if most == 1 {
        let reach = |emitter: &Emitter| (emitter.centre - all.centre()).norm() + emitter.radius;
        let radius = emitters.iter().map(reach).fold(0.0, f64::max);
        let intensity = emitters.iter().map(|emitter| emitter.intensity).sum();
        let proxies = emitters.iter().flat_map(|emitter| &emitter.proxies).copied().collect();
        return vec![Emitter { centre: all.centre(), radius, intensity, proxies }];
    }
    let axis = all.size().imax();
    emitters.sort_by(|a, b| a.centre[axis].total_cmp(&b.centre[axis]));
    let (first, second) = emitters.split_at_mut(emitters.len() / 2);
    [merged(first, most / 2), merged(second, most / 2)].concat()
}
