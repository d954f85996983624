//! A scene graph's shapes in the form that a device evaluates.
//!
//! Transforms are folded into the leaves, and subtraction into signs, so that an SDF is a binary
//! tree of smooth minima and maxima over signed [`Leaf`]s. What cannot be folded, such as a twist,
//! a shell or a repeat, is a domain op around a subtree. Written out in postfix order, that tree is
//! a [`Tape`].
//!
//! Without domain ops an SDF changes by at most 1 for each unit of length. With them, each value
//! comes with a limit on its slope. Sphere tracing and pruning both rest on that.

pub(crate) mod baked;
mod boundary;
mod bounds;
mod compound;
pub(crate) mod cpu;
mod domain_op;
mod emitters;
mod exactness;
mod extent;
mod far_field;
pub(crate) mod formulas;
mod glass;
mod instruction;
mod kind;
mod layers;
mod leaf;
mod lower;
mod material;
mod mixed_glass;
mod modifier;
mod proxy;
#[cfg(test)]
pub(crate) mod random_scene;
mod redistance;
mod render_space;
mod resident;
mod scatter;
mod shader_key;
mod shape;
mod solids;
pub(crate) mod source;
mod surface_cover;
mod tape;
#[cfg(test)]
mod tests;
mod transform;
mod tree;
pub(crate) mod unrolled;

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use crate::error::Result;
use crate::math::{Aabb, Vec3};
use crate::parallel;
use crate::scene::graph::SceneGraph;
use crate::scene::{Diagnostic, Span, limits};
pub(crate) use baked::BakedHeader;
use domain_op::DomainOp;
pub(crate) use emitters::{Emitter, Emitters};
pub(crate) use glass::PANE_ROUGHNESS;
pub(crate) use instruction::Instruction;
pub(crate) use leaf::{Leaf, Word};
use lower::Shapes;
pub(crate) use material::Material;
pub(crate) use mixed_glass::GlassNode;
use mixed_glass::MixedGlass;
use redistance::NodeRedistancing;
pub(crate) use resident::Resident;
pub(crate) use shader_key::Generality;
use shader_key::ShaderKey;
use shape::LeafKind;
pub(crate) use tape::Tape;
use tape::VmRequirements;
use tree::{LeafSource, Repeat, Term, Tree};
#[cfg(test)]
pub(crate) use {
    boundary::{IsolevelHeader, Patch, PatchNode},
    domain_op::{GuardBox, RepeatGrid},
    layers::{Layer, LayerStop, LayeredMaterial, PatternTerm},
    material::{ColorRamp, ColorStop},
};

/// Up to this many shapes, generated code beats a grid.
pub(crate) const FEW_SHAPES: usize = 8;
/// An SDF is never taken to be shallower, so that a hit stays above the rounding error.
const MIN_LIPSCHITZ: f64 = 1e-3;
/// A steep value can come near zero and never reach it, so rays go nearly all the way where the sign
/// will show a surface.
const SOLID_SECANT_TOLERANCE: f64 = 1.0 / 64.0;

#[derive(Debug)]
pub(crate) struct Sdf {
    /// The origin of [render space](render_space), in the world. All positions here are measured
    /// from it.
    pub origin: Vec3,
    /// How far from that an infinite shape has its own origin. Its rounding error is as large
    /// everywhere.
    pub furthest_infinite: f64,
    /// The leaves of the `plane_count` planes that rays meet analytically, then those of the body's
    /// `shape_count` shapes and its domain ops in postfix order, then the words that they point to.
    pub records: Vec<Word>,
    /// Each has the word that is to say where it is on a device.
    pub residents: Vec<(Resident, usize)>,
    /// The source of each of those leaves.
    pub leaf_sources: Vec<LeafSource>,
    pub plane_count: usize,
    pub shape_count: usize,
    pub materials: Vec<Material>,
    /// Everything but those planes.
    pub body: Tape,
    /// A box around the body.
    pub bounds: Aabb,
    /// The radius of a ball at the centre of `bounds` that holds the body too, if that cuts off
    /// much of their corners.
    pub radius: Option<f64>,
    /// Where the body's bounded parts shape its surface.
    pub detail: Aabb,
    /// A tape that has the body's surface outside `detail`; empty if there is none.
    pub far_field: Tape,
    /// What a default camera shows.
    pub subject: Aabb,
    /// A value is at least this share of the distance to the surface, so hits must be that much closer.
    pub min_lipschitz: f64,
    /// Set if it has a formula whose value is no measure of the distance. A hit is then where the
    /// value's secant comes to zero within this share of the tolerance.
    pub secant_tolerance: Option<f64>,
    /// The furthest from zero that any part's value can be, and still shape the surface.
    pub reach: f64,
    pub emitters: Emitters,
    /// For glass in which materials meet: the word of the records at which the BVH of its solids starts.
    pub glass_nodes: Option<u32>,
    /// Whether it is glass, of which some is smooth and may have flat faces.
    pub may_have_panes: bool,
    pub shader_key: Arc<ShaderKey>,
    /// What is known of each repeat, by its index among the scene graph's nodes.
    repeated: BTreeMap<usize, Repeated>,
    /// The boundaries of each node, by the same index. While they are held, the next SDF shares them.
    redistanced: BTreeMap<usize, NodeRedistancing>,
}

/// What only boxes can tell of a repeat, in its own units.
#[derive(Debug)]
struct Repeated {
    /// The sides of the slab that its children are cut to: 0 along an axis where they have an end.
    cell: Vec3,
    window: Aabb,
}

impl Sdf {
    /// `focus` takes the subject in the world, and gives what must be precise.
    pub fn new(
        graph: &SceneGraph,
        generality: Generality,
        focus: impl FnOnce(Aabb) -> Aabb,
    ) -> Result<Self> {
        let build = || {
            let finish = |tree| Self::of(graph, [tree], generality).map(|[sdf]| sdf);
            let around = |origin| finish(lower::lower(Shapes::of(graph), origin, &[], false)?);
            let origin_for = |subject| render_space::origin(graph, &focus(subject));
            let tree = lower::lower(Shapes::of(graph), Vec3::zeros(), &[], false)?;
            // Boundaries are contoured once the origin is known, since far from it they cannot be.
            if redistance::may_apply(&tree) {
                let origin = origin_for(subject(graph, &tree, split_bounds(&tree).1));
                return if origin == Vec3::zeros() { finish(tree) } else { around(origin) };
            }
            let sdf = finish(tree)?;
            let origin = origin_for(sdf.subject);
            if origin == Vec3::zeros() { Ok(sdf) } else { around(origin) }
        };
        build().map_err(|diagnostic: Diagnostic| diagnostic.report(&graph.sources))
    }

    /// The scene graph's opaque parts and its glass, for one program to run. Without glass there are
    /// none, unless the program is general.
    pub fn opaque_and_glass(
        graph: &SceneGraph,
        generality: Generality,
        origin: Vec3,
    ) -> Result<Option<[Self; 2]>> {
        let is_general = generality == Generality::General;
        let may_have_glass = is_general || graph.uses(|params| params.transmission);
        let parts = if may_have_glass { glass::parts(graph) } else { Vec::new() };
        if !is_general && !parts.contains(&Some(true)) {
            return Ok(None);
        }
        let tree = |is_glass: bool| {
            let others: Vec<_> = parts.iter().map(|&part| part == Some(!is_glass)).collect();
            lower::lower(Shapes::of(graph), origin, &others, is_glass)
        };
        let sdfs =
            tree(false).and_then(|opaque| Self::of(graph, [opaque, tree(true)?], generality));
        sdfs.map(Some).map_err(|diagnostic| diagnostic.report(&graph.sources))
    }

    fn of<const N: usize>(
        graph: &SceneGraph,
        mut trees: [Tree; N],
        generality: Generality,
    ) -> Result<[Self; N], Diagnostic> {
        trees.iter_mut().try_for_each(|tree| redistance::apply(tree, graph.purpose))?;
        let mut shader_key = match generality {
            Generality::Specialized => ShaderKey::of(&mut trees, &graph.materials)?,
            Generality::General => ShaderKey::general(&trees, &graph.materials),
        };
        let mut layouts = trees.each_ref().map(|tree| TapeLayout::of(tree, &shader_key.kinds));
        for (layout, tree) in layouts.iter_mut().zip(&trees) {
            layout.mixed_glass = MixedGlass::of(tree, &graph.materials, &shader_key.kinds)?;
        }
        shader_key.requirements = VmRequirements::of(layouts.iter().flat_map(TapeLayout::tapes));
        if shader_key.is_general {
            shader_key.requirements = shader_key.requirements.generalized();
        }
        limits::BRACKETS.check(shader_key.requirements.brackets as usize, Span::default())?;
        let (shader_key, mut trees) = (Arc::new(shader_key), trees.into_iter());
        Ok(layouts.map(|layout| {
            let tree = trees.next().expect("each layout has its tree");
            let sdf = Self::assemble(graph, &tree, layout, shader_key.clone());
            parallel::drop_all(tree.shapes);
            sdf
        }))
    }

    fn assemble(
        graph: &SceneGraph,
        tree: &Tree,
        layout: TapeLayout,
        shader_key: Arc<ShaderKey>,
    ) -> Self {
        let mut records = leaf::Records::new(tree);
        tree.complex_shapes().for_each(|shape| shape.record(&mut records));
        tree.ops.iter().for_each(|op| op.record(&mut records));
        let materials = tree.material_table.record(graph, shader_key.has_layers, &mut records);
        let glass_nodes = layout.mixed_glass.map(|glass| glass.record(&mut records));
        let repeated = |&Repeat { node, op, cell }: &Repeat| {
            let window = op.map_or(Aabb::INFINITE, |op| {
                let DomainOp { window, transform, .. } = &tree.ops[op];
                window.scaled(transform.scale.recip())
            });
            (node, Repeated { cell, window })
        };
        let TapeLayout { bounds, detail, body, far_field, .. } = layout;
        let least_slope = tree.implicit().map(|own| own.least_slope).reduce(f64::min);
        let is_fractal = |shape: &shape::Shape| matches!(shape.kind, LeafKind::Fractal { .. });
        let is_solid =
            || tree.implicit().all(|own| own.has_inside) && !tree.complex_shapes().any(is_fractal);
        let min_lipschitz =
            tree.min_lipschitz * tree.flattening * least_slope.map_or(1.0, |it| it.min(1.0));
        Self {
            origin: tree.origin,
            furthest_infinite: furthest_infinite(tree),
            records: records.words,
            residents: records.residents,
            leaf_sources: tree.leaf_sources(),
            plane_count: tree.planes.len(),
            shape_count: tree.shapes.len(),
            materials,
            body,
            bounds,
            radius: bounds::radius(tree, &bounds),
            detail,
            far_field,
            subject: subject(graph, tree, detail),
            min_lipschitz: min_lipschitz.max(MIN_LIPSCHITZ),
            secant_tolerance: least_slope
                .map(|_| if is_solid() { SOLID_SECANT_TOLERANCE } else { 1.0 }),
            reach: tree.reaches.iter().copied().fold(0.0, f64::max),
            emitters: if graph.has_emitters() {
                emitters::emitters(tree, &graph.materials)
            } else {
                Emitters::default()
            },
            glass_nodes,
            may_have_panes: tree.is_glass && glass::may_have_panes(tree, &graph.materials),
            shader_key,
            repeated: tree.repeats.iter().map(repeated).collect(),
            redistanced: tree
                .ops
                .iter()
                .filter_map(|op| Some((op.node, NodeRedistancing::of(op)?)))
                .collect(),
        }
    }

    /// The host always measures from a boundary's patches, and a device only where it must. Their values
    /// can differ by this much.
    #[cfg(test)]
    pub fn boundary_error(&self) -> f64 {
        self.redistanced.values().map(NodeRedistancing::error).fold(0.0, f64::max)
    }

    pub fn has_baked(&self) -> bool {
        self.residents.iter().any(|(own, _)| matches!(own, Resident::Baked(_)))
    }

    /// Leaves out the analytic planes. Their leaves stay in the buffer, unused.
    pub fn drop_planes(&mut self) {
        self.plane_count = 0;
    }

    /// The body and the planes in one tape.
    pub fn whole(&self) -> Tape {
        self.body.with_planes(0..self.plane_count)
    }
}

/// A tree's boxes and tapes, as [`Sdf`] describes them.
struct TapeLayout {
    bounds: Aabb,
    detail: Aabb,
    body: Tape,
    far_field: Tape,
    mixed_glass: Option<MixedGlass>,
}

impl TapeLayout {
    fn of(tree: &Tree, kinds: &[LeafKind]) -> Self {
        let ((bounds, detail, far_field), body) = parallel::both(
            tree.terms.len(),
            || split_bounds(tree),
            || Tape::write(&tree.terms, tree, kinds),
        );
        let far_field = Tape::write(&far_field, tree, kinds);
        Self { bounds, detail, body, far_field, mixed_glass: None }
    }

    fn tapes(&self) -> impl Iterator<Item = &Tape> {
        let solids = self.mixed_glass.iter().flat_map(|glass| &glass.tapes);
        [&self.body, &self.far_field].into_iter().chain(solids)
    }
}

/// A tree's `bounds`, its `detail` and the terms of its far field.
fn split_bounds(tree: &Tree) -> (Aabb, Aabb, Vec<Term>) {
    let root = tree.terms.len().checked_sub(1);
    let bounds = root.map_or(Aabb::EMPTY, |root| bounds::of_terms(tree, 0..=root, 0.0));
    let (detail, far_field) =
        if bounds.is_infinite() { far_field::split(tree) } else { (bounds, Vec::new()) };
    (bounds, detail, far_field)
}

fn subject(graph: &SceneGraph, tree: &Tree, detail: Aabb) -> Aabb {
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
