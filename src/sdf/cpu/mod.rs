//! The SDF as `docs/scenes.md` defines it, in double precision.
//!
//! This walks the scene graph itself and shares none of the rewriting that the device evaluators
//! rely on, so that it can be their oracle. It cannot run a formula or bake a mesh, and takes them
//! for empty space.

mod field;
mod fractal;
pub(super) mod modifiers;
mod patterns;
mod primitives;

use super::boundary::Soup;
use super::leaf::Numbers;
use super::shape::{LeafKind, Shape, anchor};
use super::{Repeated, Sdf};
use crate::math::Vec3;
use crate::scene::graph::{Blend, Geometry, Node, NodeKind, Repetition, SceneGraph, SurfaceParams};
use crate::scene::schema::{Operator, Primitive};
pub(super) use field::Field;
pub(super) use fractal::trap_range;
pub(super) use primitives::nearest_sphere;

type Sample = (f64, SurfaceParams);

enum Task {
    Visit(usize, Vec3),
    /// Joins the samples of a node's children, which are on top: so many for each copy.
    Join {
        index: usize,
        p: Vec3,
        copies: Vec<Vec3>,
    },
}

/// The SDF's value at `p`, and the material that a surface there would have. Of `sdf`, only the
/// boundaries are used, and the boxes of what is repeated, to know which of endlessly many copies to
/// look at.
pub(crate) fn sample(graph: &SceneGraph, sdf: &Sdf, p: Vec3) -> Sample {
    let nothing = (f64::INFINITY, SurfaceParams::default());
    // The point that each node on the way down was visited with.
    let mut points = vec![p; graph.nodes.len()];
    let (mut tasks, mut samples) = (vec![Task::Visit(0, p)], Vec::new());
    while let Some(task) = tasks.pop() {
        let params_at = |node: &Node, points: &[Vec3], p: Vec3| {
            patterns::params(
                &graph.materials[node.material as usize],
                points[node.anchor as usize],
                node,
                p,
            )
        };
        match task {
            Task::Visit(index, p) => {
                let node = &graph.nodes[index];
                points[index] = p;
                let copies = match &node.kind {
                    NodeKind::Shape(geometry) => {
                        samples.push((distance(geometry, p), params_at(node, &points, p)));
                        continue;
                    }
                    NodeKind::Move(offset) => vec![p - offset],
                    NodeKind::Rotate(to_local) => vec![to_local * p],
                    NodeKind::Scale(factor) => vec![p / *factor],
                    NodeKind::Stretch(factors) => vec![p.component_div(factors)],
                    NodeKind::Modify(modifier, numbers) => {
                        vec![modifiers::warp(*modifier, p, numbers)]
                    }
                    NodeKind::Repeat(repetition) => copies_near(repetition, sdf, index, p),
                    NodeKind::Combine(..) | NodeKind::Morph(_) => vec![p],
                };
                tasks.push(Task::Join { index, p, copies: copies.clone() });
                let children: Vec<_> = graph.children(index).collect();
                for &inner in copies.iter().rev() {
                    tasks.extend(children.iter().rev().map(|&child| Task::Visit(child, inner)));
                }
            }
            Task::Join { index, p, copies } => {
                let (node, count) = (&graph.nodes[index], graph.children(index).count());
                let children = samples.split_off(samples.len() - copies.len() * count);
                let joined = children.chunks(count.max(1)).zip(copies).map(|(children, inner)| {
                    let joined = fold(&node.kind, children).unwrap_or(nothing);

                    let cell =
                        sdf.repeated.get(&index).map_or(Vec3::zeros(), |repeated| repeated.cell);
                    let cut = primitives::distance(Primitive::Slab, inner, cell.as_slice());
                    if cut > joined.0 { (cut, params_at(node, &points, p)) } else { joined }
                });
                let (value, params) = joined.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or(nothing);
                let value = match &node.kind {
                    NodeKind::Scale(factor) => value * factor,
                    NodeKind::Stretch(factors) => value * factors.min(),
                    NodeKind::Modify(modifier, numbers) => {
                        let measured = sdf.redistanced.get(&index).filter(|_| value.is_finite());
                        let value = measured.map_or(value, |own| own.measure(value, p));
                        modifiers::finish(*modifier, value, p, numbers)
                    }
                    _ => value,
                };
                samples.push((value, params));
            }
        }
    }
    samples[0]
}

/// A lowered shape's value, from its leaf's `numbers` and a point along its leaf's axes.
pub(super) fn shape_distance(shape: &Shape, numbers: &Numbers, p: Vec3) -> f64 {
    match (&shape.kind, shape.geometry) {
        (LeafKind::Primitive { primitive, .. }, _) => primitives::distance(*primitive, p, numbers),
        // The first number of any other shape is its scale.
        (_, Some(own)) => numbers[0] * distance(own, p / numbers[0] + anchor(own)),
        (_, None) => f64::INFINITY,
    }
}

fn distance(geometry: &Geometry, p: Vec3) -> f64 {
    match geometry {
        Geometry::Primitive(primitive, numbers) => primitives::distance(*primitive, p, numbers),
        Geometry::Outline(edges) => primitives::outline(edges, p.xy()),
        Geometry::Polyhedron(own) => Soup::of_polyhedron(own).signed_distance(p - own.origin).0,
        Geometry::Curve(points) => {
            let (centre, radius) = nearest_sphere(points, p);
            (p - centre).norm() - radius
        }
        Geometry::Fractal(fractal) => fractal::estimate(fractal, p, Default::default()).0,
        Geometry::Heightmap(terrain) => {
            let half = terrain.half_sides;
            let place = p.component_div(&half).add_scalar(1.0) / 2.0;
            let above = 2.0 * half.y * (place.y.clamp(0.0, 1.0) - terrain.map.at(place.xz()));
            let outside = primitives::rounded_box(p.abs() - half, 0.0);
            if outside > 0.0 { above.max(0.0).hypot(outside) } else { above.max(outside) }
        }
        Geometry::Formula(_) | Geometry::BakedShape(_) => f64::INFINITY,
    }
}

/// The point as each copy sees it, of those that come within a cell of it along every axis.
fn copies_near(repetition: &Repetition, sdf: &Sdf, node: usize, p: Vec3) -> Vec<Vec3> {
    let Some(Repeated { window, .. }) = sdf.repeated.get(&node) else { return Vec::new() };
    let (spacing, [least, most]) = (repetition.spacing, repetition.indices());
    let mut copies = vec![p - repetition.start()];
    for axis in (0..3).filter(|&axis| spacing[axis] > 0.0) {
        let [first, last] =
            [window.max, window.min].map(|end| (copies[0][axis] - end[axis]) / spacing[axis]);
        let [first, last] = [first.ceil() - 1.0, last.floor() + 1.0]
            .map(|index| index.clamp(least[axis], most[axis]) as i64);
        let step = Vec3::ith(axis, spacing[axis]);
        let row = |&p: &Vec3| (first..=last).map(move |index| p - index as f64 * step);
        copies = copies.iter().flat_map(row).collect();
    }
    copies
}

fn fold(kind: &NodeKind, children: &[Sample]) -> Option<Sample> {
    let (operator, blend) = kind.join();
    let NodeKind::Morph(amount) = *kind else {
        return children.iter().copied().reduce(|a, b| join(operator, blend, a, b));
    };
    let present = children.iter().copied().filter(|child| child.0.is_finite());
    let morphed = present.zip(-1..).reduce(|((a, left), _), ((b, right), position)| {
        let share = (amount - f64::from(position)).clamp(0.0, 1.0);
        ((a + (b - a) * share, left.lerp(&right, share)), position)
    });
    morphed.map(|(sample, _)| sample)
}

fn join(operator: Operator, blend: Blend, (a, left): Sample, (b, right): Sample) -> Sample {
    let s = if operator == Operator::Union { 1.0 } else { -1.0 };
    let b = if operator == Operator::Subtract { -b } else { b };
    let closeness = |k: f64| if k > 0.0 { (k - (a - b).abs()).max(0.0) / k } else { 0.0 };
    let (sag, share) = match blend {
        Blend::Sharp => (0.0, 0.0),
        Blend::Smooth(k) => (closeness(k).powi(2) * k / 4.0, closeness(k).powi(2) / 2.0),
        Blend::Chamfer(k) => (closeness(k) * k / 2.0, closeness(k) / 2.0),
    };
    let (winner, loser) = if s * b < s * a { (right, left) } else { (left, right) };
    (s * ((s * a).min(s * b) - sag), winner.lerp(&loser, share))
}
