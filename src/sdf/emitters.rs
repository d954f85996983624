//! The shapes that give light, in groups, for rays to aim at.

use std::f64::consts::PI;

use super::cpu::Field;
use super::domain_op::{DomainOp, OpAction};
use super::extent::Extent;
use super::proxy::{Proxy, silhouette};
use super::shape::{LeafKind, Shape};
use super::tree::{Term, Tree};
use super::{bounds, solids, surface_cover};
use crate::math::{Aabb, Vec3};
use crate::scene::graph::Material;
use crate::scene::schema::Primitive;

/// A path weighs every one at every bounce, so more shapes than this share them.
const MOST: usize = 16;
/// A solid gets a [`surface_cover`] only if it has at most this many terms.
const MAX_COVERED_TERMS: usize = 64;
/// No solid gets one if evaluating each of them once costs more than this.
const MAX_COST: f64 = 4096.0;
/// Each cover has this many cells, divided by that cost, and within these limits.
const CELLS_BY_COST: f64 = 8192.0;
const CELL_LIMITS: [f64; 2] = [32.0, 512.0];

#[derive(Clone, Debug, Default)]
pub(crate) struct Emitters {
    pub finite: Vec<Emitter>,
    /// Whether any glowing shape but a plane is endless. Rays find those by chance alone.
    pub has_endless: bool,
}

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

/// A glowing shape in its solid.
struct Glowing<'a> {
    shape: &'a Shape<'a>,
    radiance: Vec3,
    /// A box in the world, and one within the domain ops around the shape.
    aabb: Aabb,
    own_box: Aabb,
    /// How many times the domain ops repeat it, if it is in any.
    copies: Option<f64>,
}

pub(super) fn emitters(tree: &Tree, materials: &[Material]) -> Emitters {
    let radiance = |material| tree.material_table.material(materials, material).mean_radiance();
    let mut has_glow = Vec::with_capacity(tree.terms.len());
    for term in &tree.terms {
        has_glow.push(match *term {
            Term::Shape { index, .. } => {
                tree.shapes[index].materials().any(|own| radiance(own).max() > 0.0)
            }
            Term::Join { left, right, .. } => has_glow[left] || has_glow[right],
            Term::DomainOp { child, .. } => has_glow[child],
        });
    }
    let glows = |term: usize| has_glow[term];
    let is_opened = |term, cut: Option<usize>| glows(term) && !cut.is_some_and(glows);
    let solids: Vec<_> = solids::of(tree, MAX_COVERED_TERMS, glows, is_opened).collect();

    let cost = |terms: &[Term]| {
        let is_coverable = (2..=MAX_COVERED_TERMS).contains(&terms.len());
        is_coverable.then(|| Field { tree, terms }.cost()).flatten().filter(|&it| it < MAX_COST)
    };
    let total: f64 = solids.iter().filter_map(|terms| cost(terms)).sum();
    let cells = (CELLS_BY_COST / total).clamp(CELL_LIMITS[0], CELL_LIMITS[1]) as usize;
    let (mut found, mut has_endless) = (Vec::new(), false);
    for terms in &solids {
        let mut shapes = glowing_shapes(tree, terms, radiance);
        has_endless |= shapes.extract_if(.., |own| own.aabb.is_infinite()).count() > 0;
        let region = shapes.iter().fold(Aabb::EMPTY, |all, own| all.hull(&own.aabb));
        if total <= MAX_COST && cost(terms).is_some() && !region.is_empty() {
            // A face that lay on a side of the region would be crossed by no line.
            let region = region.grown_by(0.01 * region.size());
            let cover = surface_cover::cover(Field { tree, terms }, radiance, region, cells);
            found.extend(Emitter::of_cover(&cover, &region));
        } else {
            found.extend(shapes.iter().map(Emitter::of_shape));
        }
    }
    Emitters { finite: merged(&mut found, MOST), has_endless }
}

fn glowing_shapes<'a>(
    tree: &'a Tree,
    terms: &[Term],
    radiance: impl Fn(u32) -> Vec3,
) -> Vec<Glowing<'a>> {
    let limit = bounds::of_solid(tree, terms);
    // The domain ops around the term, each with its first term.
    let (mut around, mut found) = (Vec::<(&DomainOp, usize)>::new(), Vec::new());
    for (at, term) in terms.iter().enumerate().rev() {
        around.retain(|&(_, first)| first <= at);
        let shape = match *term {
            Term::Shape { index, .. } => &tree.shapes[index],
            Term::DomainOp { index, first, .. } => {
                around.push((&tree.ops[index], first));
                continue;
            }
            Term::Join { .. } => continue,
        };
        let ops = || around.iter().rev().map(|(op, _)| op);
        let own_box = shape.bounds(ops().map(|op| op.action.growth().max(0.0)).sum());
        let in_world = ops().fold(Extent::from(own_box), |inner, op| {
            inner.image(&op.action, 0.0).transformed(&op.transform)
        });
        let copies = ops().map(|op| match op.action {
            OpAction::Repeat(repetition) => repetition.counts.product(),
            _ => 1.0,
        });
        let radiance = shape.materials().map(&radiance).fold(Vec3::zeros(), |a, b| a.sup(&b));
        let aabb = in_world.aabb.overlap(&limit);
        if radiance.max() > 0.0 && !aabb.is_empty() {
            let copies = copies.reduce(|a, b| a * b);
            found.push(Glowing { shape, radiance, aabb, own_box, copies });
        }
    }
    found
}

impl Emitter {
    fn of_shape(&Glowing { shape, radiance, aabb, own_box, copies }: &Glowing) -> Self {
        let is_whole = copies.is_none() && aabb == own_box;
        let (proxies, area) = match Proxy::fitted_to(shape).filter(|_| is_whole) {
            Some(proxies) => {
                let area = proxies.iter().map(|proxy| silhouette(2.0 * proxy.half_sides)).sum();
                (proxies, area)
            }
            None => {
                let area = silhouette(own_box.size()) * copies.unwrap_or(1.0);
                (vec![Proxy::around(&aabb)], silhouette(aabb.size()).min(area))
            }
        };
        let (intensity, count) = (surface_share(shape) * area * radiance, proxies.len() as f64);
        Self {
            centre: aabb.centre(),
            radius: shape.radius().filter(|_| is_whole).unwrap_or(aabb.radius()),
            intensity,
            proxies: proxies.into_iter().map(|proxy| (proxy, intensity.max() / count)).collect(),
        }
    }

    /// `None` if none of the glowing surface is left.
    fn of_cover(cover: &[(Proxy, Vec3)], region: &Aabb) -> Option<Self> {
        let intensity: Vec3 = cover.iter().map(|(_, intensity)| intensity).sum();
        // The lines may have missed what a proxy holds.
        let least = 0.05 * intensity.max() / cover.len() as f64;
        (intensity.max() > 0.0).then(|| Self {
            centre: region.centre(),
            radius: region.radius(),
            intensity,
            proxies: cover.iter().map(|&(proxy, own)| (proxy, own.max().max(least))).collect(),
        })
    }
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
