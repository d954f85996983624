//! A scene graph's shapes in the form that a device evaluates.
//!
//! Transforms are folded into the leaves, and subtraction into signs, so that an SDF is a binary
//! tree of smooth minima and maxima over signed [`Leaf`]s. What cannot be folded, such as a twist,
//! a shell or a repeat, is a domain op around a subtree. Written out in postfix order, that tree is
//! a [`Tape`].
//!
//! Without domain ops an SDF changes by at most 1 for each unit of length. With them, each value
//! comes with a limit on its slope. Sphere tracing and pruning both rest on that.

mod assembly;
pub(crate) mod baked;
mod boundary;
mod bounds;
mod compound;
pub(crate) mod cpu;
mod domain_op;
mod emitters;
mod encoding;
mod exactness;
mod extent;
mod far_field;
pub(crate) mod formulas;
mod glass;
mod instances;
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
mod revision;
mod row;
mod scatter;
mod segments;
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

use crate::error::Result;
use crate::math::{Aabb, Vec3};
use crate::scene::Diagnostic;
use crate::scene::graph::SceneGraph;
use assembly::{split_bounds, subject};
pub(crate) use baked::BakedHeader;
pub(crate) use emitters::{Emitter, Emitters};
pub(crate) use encoding::Encoding;
pub(crate) use glass::PANE_ROUGHNESS;
pub(crate) use instances::{Instances, PrototypeHeader};
pub(crate) use instruction::Instruction;
pub(crate) use leaf::{Leaf, Word};
use lower::Shapes;
pub(crate) use material::Material;
pub(crate) use mixed_glass::GlassNode;
use redistance::NodeRedistancing;
pub(crate) use resident::Resident;
use revision::MovedBodies;
pub(crate) use revision::{Moves, Revision};
pub(crate) use segments::TapeSegment;
pub(crate) use shader_key::Generality;
use shader_key::ShaderKey;
pub(crate) use shape::Footprint;
pub(crate) use tape::Tape;
use tree::LeafSource;
#[cfg(test)]
pub(crate) use {
    boundary::{IsolevelHeader, Patch, PatchNode},
    domain_op::{GuardBox, RepeatGrid},
    layers::{Layer, LayerStop, LayeredMaterial, PatternTerm},
    material::{ColorRamp, ColorStop},
};

/// Up to this many shapes, generated code beats a grid.
pub(crate) const FEW_SHAPES: usize = 8;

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
    /// How many planes and shapes it has, with all those of each instance.
    pub unrolled_shapes: usize,
    pub prototypes: Vec<Prototype>,
    pub materials: Vec<Material>,
    /// Everything but those planes.
    pub body: Tape,
    /// The body in pieces, if it is long enough to be culled.
    pub segments: Vec<TapeSegment>,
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
    moved: MovedBodies,
    /// What is known of each repeat, by its index among the scene graph's nodes.
    repeated: BTreeMap<usize, Repeated>,
    /// The boundaries of each node, by the same index. While they are held, the next SDF shares them.
    redistanced: BTreeMap<usize, NodeRedistancing>,
}

/// What some instances are copies of.
#[derive(Debug)]
pub(crate) struct Prototype {
    pub sdf: Sdf,
    /// The word of the instances' records that is kept for its [`PrototypeHeader`].
    pub header: usize,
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
        instances: &Instances,
        generality: Generality,
        focus: impl FnOnce(Aabb) -> Aabb,
    ) -> Result<Self> {
        let build = || {
            let finish = |tree| Self::of(graph, instances, [tree], generality).map(|[sdf]| sdf);
            let around =
                |origin| finish(lower::lower(Shapes::of(graph, instances), origin, &[], false)?);
            let origin_for = |subject| render_space::origin(graph, &focus(subject));
            let tree = lower::lower(Shapes::of(graph, instances), Vec3::zeros(), &[], false)?;
            // Boundaries are contoured once the origin is known, since far from it they cannot be.
            if redistance::may_apply(&tree) {
                let origin = origin_for(subject(graph, &tree, split_bounds(&tree).1));
                return if origin == Vec3::zeros() { finish(tree) } else { around(origin) };
            }
            let sdf = finish(tree)?;
            let origin = origin_for(sdf.subject);
            if origin == Vec3::zeros() { Ok(sdf) } else { around(origin) }
        };
        build().map_err(|diagnostic: Diagnostic| diagnostic.report_build(&graph.sources))
    }

    /// The scene graph's opaque parts and its glass, for one program to run. Without glass there are
    /// none, unless the program is general.
    pub fn opaque_and_glass(
        graph: &SceneGraph,
        instances: &Instances,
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
            lower::lower(Shapes::of(graph, instances), origin, &others, is_glass)
        };
        let sdfs = tree(false)
            .and_then(|opaque| Self::of(graph, instances, [opaque, tree(true)?], generality));
        sdfs.map(Some).map_err(|diagnostic| diagnostic.report_build(&graph.sources))
    }

    /// The host always measures from a boundary's patches, and a device only where it must. Their values
    /// can differ by this much.
    #[cfg(test)]
    pub fn boundary_error(&self) -> f64 {
        self.redistanced.values().map(NodeRedistancing::error).fold(0.0, f64::max)
    }

    /// The source of a hit's leaf. Those of the prototypes are numbered after its own.
    pub fn leaf_source(&self, leaf: usize) -> Option<&LeafSource> {
        let of_prototypes = self.prototypes.iter().flat_map(|own| &own.sdf.leaf_sources);
        self.leaf_sources.iter().chain(of_prototypes).nth(leaf)
    }

    pub fn has_baked(&self) -> bool {
        self.residents.iter().any(|(own, _)| matches!(own, Resident::Baked(_)))
    }

    /// Leaves out the analytic planes. Their leaves stay in the buffer, unused.
    pub fn drop_planes(&mut self) {
        self.unrolled_shapes -= std::mem::take(&mut self.plane_count);
    }

    /// The body and the planes in one tape.
    pub fn whole(&self) -> Tape {
        self.body.with_planes(0..self.plane_count)
    }
}
