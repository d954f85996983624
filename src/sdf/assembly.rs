//! Makes SDFs of lowered trees: their boxes, their tapes, their records, and the key that they share.

use std::sync::Arc;

use rayon::prelude::*;

use super::domain_op::DomainOp;
use super::leaf::Records;
use super::mixed_glass::MixedGlass;
use super::redistance::{self, NodeRedistancing};
use super::revision::MovedBodies;
use super::shader_key::ShaderKey;
use super::shape::{self, LeafKind};
use super::tape::VmRequirements;
use super::tree::{LeafSource, Repeat, Term, Tree};
use super::{
    Emitters, Encoding, Generality, Instances, Prototype, PrototypeHeader, Repeated, Sdf, Tape,
    TapeSegment, bounds, emitters, far_field, glass, segments,
};
use crate::math::Aabb;
use crate::parallel::{self, MIN_PER_CORE};
use crate::scene::graph::SceneGraph;
use crate::scene::{Diagnostic, Span, limits};

/// An SDF is never taken to be shallower, so that a hit stays above the rounding error.
const MIN_LIPSCHITZ: f64 = 1e-3;
/// A steep value can come near zero and never reach it, so rays go nearly all the way where the sign
/// will show a surface.
const SOLID_SECANT_TOLERANCE: f64 = 1.0 / 64.0;

impl Sdf {
    /// The instances are all in the first tree.
    pub(super) fn of<'a, const N: usize>(
        graph: &'a SceneGraph,
        instances: &'a Instances,
        trees: [Tree<'a>; N],
        generality: Generality,
    ) -> Result<[Self; N], Diagnostic> {
        let prototypes = instances.prototypes.iter().map(|own| own.lower(&graph.materials));
        let mut trees =
            trees.into_iter().map(Ok).chain(prototypes).collect::<Result<Vec<_>, _>>()?;
        trees.iter_mut().try_for_each(|tree| redistance::apply(tree, graph.purpose))?;
        let mut shader_key = match generality {
            Generality::Specialized => ShaderKey::of(&mut trees, &graph.materials)?,
            Generality::General => ShaderKey::general(&trees, &graph.materials),
        };
        let (layouts, leaves) = parallel::both(
            trees[0].terms.len(),
            || TapeLayout::of_all(graph, &trees, &mut shader_key),
            || {
                trees
                    .iter()
                    .map(|tree| (Records::new(tree), tree.leaf_sources()))
                    .collect::<Vec<_>>()
            },
        );
        let shader_key = Arc::new(shader_key);
        let assemble = |(tree, parts): (Tree, _), prototypes| {
            let sdf = Self::assemble(graph, &tree, parts, prototypes, shader_key.clone());
            parallel::drop_all(tree.shapes);
            sdf
        };
        let mut parts: Vec<_> = trees.into_iter().zip(layouts?.into_iter().zip(leaves)).collect();
        let mut prototypes: Vec<_> =
            parts.drain(N..).map(|part| assemble(part, Vec::new())).collect();
        for (sdf, nodes) in prototypes.iter_mut().zip(&instances.prototypes) {
            sdf.leaf_sources.iter_mut().for_each(|source| source.node += nodes.first as u32);
        }
        let mut sdfs =
            parts.into_iter().map(|part| assemble(part, std::mem::take(&mut prototypes)));
        Ok(std::array::from_fn(|_| sdfs.next().expect("each tree has its SDF")))
    }

    fn assemble(
        graph: &SceneGraph,
        tree: &Tree,
        (layout, (mut records, leaf_sources)): (TapeLayout, (Records, Vec<LeafSource>)),
        prototypes: Vec<Self>,
        shader_key: Arc<ShaderKey>,
    ) -> Self {
        tree.complex_shapes().for_each(|shape| shape.record(&mut records));
        tree.ops.iter().for_each(|op| op.record(&mut records));
        let placed =
            |sdf| Prototype { sdf, header: records.add_struct(PrototypeHeader::default()) };
        let prototypes: Vec<_> = prototypes.into_iter().map(placed).collect();
        let mut unrolled_shapes = tree.planes.len() + tree.shapes.len();
        for shape in tree.shapes.iter().take_while(|_| tree.has_instances) {
            let Some(Prototype { sdf, header }) = shape.prototype().map(|own| &prototypes[own])
            else {
                continue;
            };
            records.set_leaf(shape.slot, shape.leaf, *header);
            unrolled_shapes += sdf.shape_count - 1;
        }
        let materials = tree.material_table.record(graph, shader_key.has_layers, &mut records);
        let glass_nodes = layout.mixed_glass.map(|glass| glass.record(&mut records));
        let repeated = |&Repeat { node, op, cell }: &Repeat| {
            let window = op.map_or(Aabb::INFINITE, |op| {
                let DomainOp { window, transform, .. } = &tree.ops[op];
                window.scaled(transform.scale.recip())
            });
            (node, Repeated { cell, window })
        };
        let TapeLayout { bounds, detail, body, segments, far_field, .. } = layout;
        let least_slope = tree.implicit().map(|own| own.least_slope).reduce(f64::min);
        let is_fractal = |shape: &shape::Shape| matches!(shape.kind, LeafKind::Fractal { .. });
        let is_solid =
            || tree.implicit().all(|own| own.has_inside) && !tree.complex_shapes().any(is_fractal);
        let min_lipschitz =
            tree.min_lipschitz * tree.flattening * least_slope.map_or(1.0, |it| it.min(1.0));
        Self {
            origin: tree.origin,
            furthest_infinite: if tree.row.is_some() && !bounds.is_infinite() {
                0.0
            } else {
                furthest_infinite(tree)
            },
            records: records.words,
            residents: records.residents,
            leaf_sources,
            plane_count: tree.planes.len(),
            shape_count: tree.shapes.len(),
            unrolled_shapes,
            prototypes,
            materials,
            body,
            segments,
            bounds,
            radius: bounds::radius(tree, &bounds),
            detail,
            far_field,
            subject: subject(graph, tree, detail),
            min_lipschitz: min_lipschitz.max(MIN_LIPSCHITZ),
            secant_tolerance: least_slope
                .map(|_| if is_solid() { SOLID_SECANT_TOLERANCE } else { 1.0 }),
            reach: tree
                .reaches
                .par_iter()
                .with_min_len(MIN_PER_CORE)
                .copied()
                .reduce(|| 0.0, f64::max),
            emitters: if graph.has_emitters() {
                emitters::emitters(tree, &graph.materials)
            } else {
                Emitters::default()
            },
            glass_nodes,
            may_have_panes: tree.is_glass && glass::may_have_panes(tree, &graph.materials),
            shader_key,
            moved: MovedBodies::default(),
            repeated: tree.repeats.iter().map(repeated).collect(),
            redistanced: tree
                .ops
                .iter()
                .filter_map(|op| Some((op.node, NodeRedistancing::of(op)?)))
                .collect(),
        }
    }
}

/// A tree's boxes and tapes, as [`Sdf`] describes them.
struct TapeLayout {
    bounds: Aabb,
    detail: Aabb,
    body: Tape,
    segments: Vec<TapeSegment>,
    far_field: Tape,
    mixed_glass: Option<MixedGlass>,
}

impl TapeLayout {
    /// Completes `key` with what the tapes need.
    fn of_all(
        graph: &SceneGraph,
        trees: &[Tree],
        key: &mut ShaderKey,
    ) -> Result<Vec<Self>, Diagnostic> {
        let mut layouts: Vec<_> = trees.iter().map(|tree| Self::of(tree, &key.kinds)).collect();
        for (layout, tree) in layouts.iter_mut().zip(trees) {
            layout.mixed_glass = MixedGlass::of(tree, &graph.materials, &key.kinds)?;
        }
        key.requirements = VmRequirements::of(layouts.iter().flat_map(Self::tapes));
        if key.is_general {
            key.requirements = key.requirements.generalized();
        }
        if let [layout] = &layouts[..] {
            key.encoding = Encoding::of(&layout.body, &key.requirements);
        }
        limits::BRACKETS.check(key.requirements.brackets as usize, Span::default())?;
        Ok(layouts)
    }

    fn of(tree: &Tree, kinds: &[LeafKind]) -> Self {
        let ((bounds, detail, far_field), (segments, body)) = parallel::both(
            tree.terms.len(),
            || split_bounds(tree),
            || {
                let body = match &tree.row {
                    Some(row) => row.tape(tree, kinds),
                    None => Tape::write(&tree.terms, tree, kinds),
                };
                (segments::of(&body.instructions, tree), body)
            },
        );
        let far_field = Tape::write(&far_field, tree, kinds);
        Self { bounds, detail, body, segments, far_field, mixed_glass: None }
    }

    fn tapes(&self) -> impl Iterator<Item = &Tape> {
        let solids = self.mixed_glass.iter().flat_map(|glass| &glass.tapes);
        [&self.body, &self.far_field].into_iter().chain(solids)
    }
}

/// A tree's `bounds`, its `detail` and the terms of its far field.
pub(super) fn split_bounds(tree: &Tree) -> (Aabb, Aabb, Vec<Term>) {
    let bounds = tree
        .row
        .as_ref()
        .map_or_else(|| bounds::of_solid(tree, &tree.terms), |row| row.bounds(tree));
    let (detail, far_field) =
        if bounds.is_infinite() { far_field::split(tree) } else { (bounds, Vec::new()) };
    (bounds, detail, far_field)
}

pub(super) fn subject(graph: &SceneGraph, tree: &Tree, detail: Aabb) -> Aabb {
    let subject = detail.hull(&graph.media_bounds().moved(-tree.origin));
    if subject.is_empty() { infinite_subject(tree) } else { subject }
}

/// The furthest origin of any shape with no end along any axis, such as a gyroid, or of a guard
/// around one.
fn furthest_infinite(tree: &Tree) -> f64 {
    let fills_space = |aabb: Aabb| aabb.size().min() == f64::INFINITY;
    let shapes = tree
        .par_shapes()
        .filter(|shape| shape.kind != LeafKind::PLANE && fills_space(shape.bounds(0.0)));
    let parts = shapes.flat_map_iter(|shape| shape.leaf.origin).map(|part| f64::from(part.abs()));
    let ops = tree.ops.iter().filter(|op| fills_space(op.guard));
    ops.map(|op| op.transform.origin.amax()).fold(parts.reduce(|| 0.0, f64::max), f64::max)
}

/// A few times the size of what is repeated, where nothing in the world has an end.
fn infinite_subject(tree: &Tree) -> Aabb {
    let size = tree.shapes.iter().map(|shape| shape.bounds(0.0).finite_size()).fold(0.0, f64::max);
    if size > 0.0 { Aabb::cube(3.0 * size) } else { Aabb::UNIT }
}
