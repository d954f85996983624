//! Finds the subtrees that a large scene has many copies of. Each is lowered once, as a prototype with a grid of its
//! own, and each copy becomes one leaf: an instance (`kernels/accel/instance.cl`).
//!
//! An instance has a value only near its surface, so nothing but transforms and sharp unions may lie around it.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::bounds;
use super::lower::{Shapes, lower};
use super::transform::Transform;
use super::tree::Tree;
use crate::gpu::layout::device_struct;
use crate::math::{Aabb, Vec3};
use crate::parallel::MIN_PER_CORE;
use crate::scene::Diagnostic;
use crate::scene::graph::{Blend, Geometry, Material, Node, NodeKind, SceneGraph};
use crate::scene::schema::Operator;

/// Instances are slower to trace than their shapes in one grid, so they must spare so many, and half of the scene's.
const MIN_SPARED_SHAPES: usize = 100_000;
/// A prototype has at least so many shapes, and so many copies.
const MIN_SHAPES: usize = 16;
const MIN_COPIES: usize = 4;
const MAX_PROTOTYPES: usize = 64;
/// A step looks into each instance around it. So their boxes may lie this deep on average, at a sample of them.
const MAX_OVERLAP: usize = 16;
const OVERLAP_SAMPLES: usize = 64;

device_struct! {
    /// Where a prototype is on a device.
    struct PrototypeHeader {
        /// The centre of its grid's first coarse cell. With a size of 0, it has no grid.
        grid_min: [f32; 3],
        cell_size: f32,
        grid_cells: [u32; 3],
        /// The number that a hit gives its first leaf; see [`Sdf::leaf_source`](super::Sdf::leaf_source).
        first_leaf: u32,
        /// How many words after this its buffers start.
        leaves: u32,
        materials: u32,
        tapes: u32,
        cells: u32,
        bricks: u32,
        unused: u32,
        spare: [u32; 2],
    }
}

#[derive(Debug, Default)]
pub(crate) struct Instances {
    pub(super) prototypes: Vec<PrototypeNodes>,
    /// The prototype that each instance's children are a copy of, by the instance's node.
    pub(super) of_node: HashMap<usize, usize>,
}

#[derive(Debug)]
pub(super) struct PrototypeNodes {
    /// A root, and the descendants of the graph's node `first`.
    nodes: Vec<Node>,
    pub first: usize,
    /// That of its first shape.
    pub material: u32,
    pub bounds: Aabb,
    pub min_lipschitz: f64,
}

/// A node that could be an instance, with the transform of its children.
type Candidate = (usize, Transform);

impl PrototypeNodes {
    /// `None` if it has no end, or no surface.
    fn new(graph: &SceneGraph, first: usize) -> Option<Self> {
        let own = |node: &Node| Node {
            end: node.end - first as u32,
            anchor: node.anchor.saturating_sub(first as u32),
            ..node.clone()
        };
        let mut nodes: Vec<_> = subtree(&graph.nodes, first).iter().map(own).collect();
        let (operator, blend) = nodes[0].kind.join();
        nodes[0].kind = NodeKind::Combine(operator, blend);
        let material = nodes.iter().find(|own| matches!(own.kind, NodeKind::Shape(_)))?.material;
        let unmeasured = Self { nodes, first, material, bounds: Aabb::EMPTY, min_lipschitz: 1.0 };
        let tree = unmeasured.lower(&graph.materials).ok().filter(|it| it.planes.is_empty())?;
        let (bounds, min_lipschitz) =
            (bounds::of_solid(&tree, &tree.terms), tree.min_lipschitz * tree.flattening);
        // Far from its own origin, a prototype would lose the precision that its shapes have in the world.
        let is_fit = !bounds.is_empty()
            && !bounds.is_infinite()
            && bounds.magnitude() < 64.0 * bounds.finite_size();
        drop(tree);
        is_fit.then_some(Self { bounds, min_lipschitz, ..unmeasured })
    }

    pub fn lower<'a>(&'a self, materials: &'a [Material]) -> Result<Tree<'a>, Diagnostic> {
        lower(Shapes::bare(&self.nodes, materials), Vec3::zeros(), &[], false)
    }
}

impl Instances {
    pub fn of(graph: &SceneGraph) -> Self {
        let nodes = &graph.nodes[..];
        if nodes.len() < MIN_SPARED_SHAPES || graph.section.is_some() {
            return Self::default();
        }
        let spared =
            |copies: &[Candidate]| (copies.len() - 1) * shape_count(subtree(nodes, copies[0].0));
        let mut groups = outermost_copies(graph);
        groups.sort_by_cached_key(|copies| (std::cmp::Reverse(spared(copies)), copies[0].0));

        let (mut found, mut boxes, mut total) = (Self::default(), Vec::new(), 0);
        for copies in groups.iter().take(MAX_PROTOTYPES) {
            let Some(prototype) = PrototypeNodes::new(graph, copies[0].0) else { continue };
            for (node, transform) in copies {
                found.of_node.insert(*node, found.prototypes.len());
                boxes.push(transform.outer_box(&prototype.bounds.scaled(transform.scale)));
            }
            found.prototypes.push(prototype);
            total += spared(copies);
        }
        let pays = total >= MIN_SPARED_SHAPES && 2 * total >= shape_count(nodes);
        if pays && are_apart(&boxes) { found } else { Self::default() }
    }
}

fn subtree(nodes: &[Node], first: usize) -> &[Node] {
    &nodes[first..nodes[first].end as usize]
}

fn shape_count(nodes: &[Node]) -> usize {
    nodes
        .par_iter()
        .with_min_len(MIN_PER_CORE)
        .filter(|own| matches!(own.kind, NodeKind::Shape(_)))
        .count()
}

fn are_apart(boxes: &[Aabb]) -> bool {
    let samples = boxes.iter().step_by(boxes.len().div_ceil(OVERLAP_SAMPLES));
    let depth = |sample: &Aabb| boxes.iter().filter(|own| own.holds(sample.centre())).count();
    samples.clone().map(depth).sum::<usize>() <= MAX_OVERLAP * samples.len()
}

/// The nodes with several children and many descendants that have only transforms and sharp unions around them, in order.
fn candidates(nodes: &[Node]) -> Vec<Candidate> {
    let is_large = |&index: &usize| subtree(nodes, index).len() > MIN_SHAPES;
    let large: Vec<_> =
        (0..nodes.len()).into_par_iter().with_min_len(MIN_PER_CORE).filter(is_large).collect();
    // The end of each ancestor, and the transform of its children if they may be instances.
    let (mut above, mut found) = (vec![(usize::MAX, Some(Transform::scaled(1.0)))], Vec::new());
    for index in large {
        while above.pop_if(|(end, _)| *end <= index).is_some() {}
        let Node { kind, end, .. } = &nodes[index];
        let outer = above[above.len() - 1].1.filter(|_| !kind.is_domain_op());
        let inside = outer.map(|own| own.inside(kind));
        found.extend(inside.filter(|_| nodes[index + 1].end < *end).map(|own| (index, own)));
        above.push((
            *end as usize,
            inside.filter(|_| kind.join() == (Operator::Union, Blend::Sharp)),
        ));
    }
    found
}

/// Groups of equal subtrees, of which none lies in another.
fn outermost_copies(graph: &SceneGraph) -> Vec<Vec<Candidate>> {
    let (nodes, mut all) = (&graph.nodes[..], candidates(&graph.nodes));
    let length = |&(node, _): &Candidate| subtree(nodes, node).len();
    let lengths = counts(all.iter().map(length));
    all.retain(|own| lengths[&length(own)] >= MIN_COPIES);

    let hashes: Vec<_> = all.par_iter().map(|&(node, _)| hash(graph, node)).collect();
    let (copies, mut groups, mut end) = (counts(hashes.iter().copied()), HashMap::default(), 0);
    for (candidate, hash) in all.into_iter().zip(hashes) {
        if candidate.0 >= end && hash.is_some() && copies[&hash] >= MIN_COPIES {
            end = candidate.0 + length(&candidate);
            groups.entry(hash).or_insert_with(Vec::new).push(candidate);
        }
    }
    let are_equal = |copies: &Vec<Candidate>| {
        copies.par_iter().all(|own| keys(graph, own.0).eq(keys(graph, copies[0].0)))
    };
    groups.into_values().filter(|copies| copies.len() >= MIN_COPIES && are_equal(copies)).collect()
}

fn counts<T: Hash + Eq>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::default();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

/// `None` if the node's descendants cannot be a prototype.
fn hash(graph: &SceneGraph, first: usize) -> Option<u64> {
    let mut hasher = foldhash::fast::FixedState::default().build_hasher();
    keys(graph, first).try_for_each(|key| key.map(|key| key.hash(&mut hasher)))?;
    (shape_count(subtree(&graph.nodes, first)) >= MIN_SHAPES).then(|| hasher.finish())
}

/// A node's kind and variant, the length of its subtree, its material with any pattern's anchor, and the bits of its numbers.
type Key = ([u32; 5], SmallVec<[u64; 9]>);

/// The keys of a node, without any transform of its own, and of its descendants.
fn keys(graph: &SceneGraph, first: usize) -> impl Iterator<Item = Option<Key>> {
    let (operator, blend) = graph.nodes[first].kind.join();
    (first..).zip(subtree(&graph.nodes, first)).map(move |(index, node)| {
        let root = NodeKind::Combine(operator, blend);
        let kind = if index == first { &root } else { &node.kind };
        let (material, anchor) = match kind {
            NodeKind::Shape(_) => material_key(graph, node, first)?,
            _ => (0, 0),
        };
        let key = |kind: u32, variant: u32, numbers: &[f64]| {
            let bits = numbers.iter().map(|number| number.to_bits()).collect();
            Some(([kind, variant, node.end - index as u32, material, anchor], bits))
        };
        match kind {
            NodeKind::Move(offset) => key(0, 0, offset.as_slice()),
            NodeKind::Rotate(to_local) => key(1, 0, to_local.as_slice()),
            NodeKind::Scale(factor) => key(2, 0, &[*factor]),
            NodeKind::Stretch(factors) => key(3, 0, factors.as_slice()),
            NodeKind::Combine(operator, Blend::Sharp) => key(4, *operator as u32, &[]),
            NodeKind::Combine(operator, Blend::Smooth(width)) => {
                key(5, *operator as u32, &[*width])
            }
            NodeKind::Combine(operator, Blend::Chamfer(width)) => {
                key(6, *operator as u32, &[*width])
            }
            NodeKind::Modify(modifier, numbers) if !modifier.reads_value() => {
                key(7, *modifier as u32, numbers)
            }
            NodeKind::Shape(Geometry::Primitive(primitive, numbers)) => {
                key(8, *primitive as u32, numbers)
            }
            NodeKind::Shape(Geometry::Curve(points)) => {
                key(9, 0, points.map(<[f64; 4]>::from).as_flattened())
            }
            _ => None,
        }
    })
}

/// A shape's material, and the anchor of any pattern, counted from `first`. `None` if it needs to know where the shape is
/// in the world, as lights, glass, and patterns do that lie outside the copy or look at its neighbours.
fn material_key(graph: &SceneGraph, shape: &Node, first: usize) -> Option<(u32, u32)> {
    let material =
        Some(&graph.materials[shape.material as usize]).filter(|own| own.is_ordinary())?;
    if material.layers.is_empty() {
        return Some((shape.material, 0));
    }
    let anchor = shape.anchor.checked_sub(first as u32)?;
    let is_within = anchor > 0 || matches!(graph.nodes[first].kind, NodeKind::Combine(..));
    (is_within && !material.reads_shape()).then_some((shape.material, anchor))
}
