//! Moves, turns and resizes a few primitives of a large SDF, and lowers nothing else again.

use std::collections::BTreeSet;

use foldhash::HashMap;
use rayon::prelude::*;

use super::assembly::split_bounds;
use super::leaf::Leaf;
use super::lower::{Shapes, lower};
use super::shape::{Footprint, Shape};
use super::transform::Transform;
use super::{Sdf, render_space};
use crate::math::Aabb;
use crate::parallel::MIN_PER_CORE;
use crate::scene::graph::{Blend, Geometry, Material, Node, NodeKind, SceneGraph};
use crate::scene::schema::Operator;
use crate::scene::{NodePath, Subtree};

/// The most shapes that are moved at once.
const MAX_SHAPES: usize = 256;
/// Where a shape leaves the bounds, they grow by this share more, so that its next moves stay within the grid.
const SLACK: f64 = 1.0 / 16.0;

/// The shapes that have changed, by their nodes.
#[derive(Debug, Default)]
pub(crate) struct Moves(HashMap<u32, Move>);

#[derive(Debug)]
struct Move {
    leaf: Leaf,
    /// Where it was, and where it is.
    footprints: [Footprint; 2],
    role: Role,
}

/// How a shape bears on the box around the SDF.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    /// Its own box is part of that.
    Body,
    /// It has no bearing.
    Cutter,
    /// It is intersected, or cuts a cutter.
    Other,
}

/// The bodies that have moved since an SDF was lowered.
#[derive(Debug, Default)]
pub(super) struct MovedBodies {
    footprints: HashMap<u32, Footprint>,
    /// The subject without them, once it has been needed.
    rest: Option<Aabb>,
}

/// What a device's copy of an SDF lacks.
#[derive(Debug, Default)]
pub(crate) struct Revision {
    /// The indices of the leaves that have changed.
    pub leaves: Vec<usize>,
    /// Where those were, and where they are.
    pub footprints: Vec<Footprint>,
}

/// What a node inherits, in the graph and in a subtree that is to replace part of it.
#[derive(Clone, Copy)]
struct Context {
    transforms: [Transform; 2],
    role: Role,
}

impl Moves {
    /// What it does to `sdf` to put these subtrees into its graph. `None` if it does more than that to leaves.
    pub fn of(graph: &SceneGraph, sdf: &Sdf, subtrees: &[Subtree]) -> Option<Self> {
        let (mut moves, nodes) = (Self::default(), &graph.nodes);
        let root = Transform::scaled(1.0).inside(&NodeKind::Move(-sdf.origin));
        let solids: BTreeSet<_> =
            subtrees.iter().map(|own| solid_around(nodes, &own.path)).collect();
        solids.into_iter().all(|first| is_ordinary(graph, first)).then_some(())?;
        for subtree in subtrees {
            let mut context = Context { transforms: [root; 2], role: Role::Body };
            for pair in subtree.path.0.windows(2) {
                let (parent, kind) = (pair[0] as usize, &nodes[pair[0] as usize].kind);
                context = context.inside([kind; 2])?.of_child(pair[1] as usize, parent, kind);
            }
            let (first, mut above) = (subtree.path.node(), Vec::<(usize, Context)>::new());
            for (index, new) in (first..).zip(&subtree.nodes) {
                let old = &nodes[index];
                while above.pop_if(|(parent, _)| nodes[*parent].end as usize <= index).is_some() {}
                let own = above.last().map_or(context, |&(parent, inside)| {
                    inside.of_child(index, parent, &nodes[parent].kind)
                });
                if let NodeKind::Shape(_) = old.kind {
                    let material = &graph.materials[old.material as usize];
                    // A pattern that moves has records of its own.
                    (material.layers.is_empty() || old.anchor as usize <= first).then_some(())?;
                    moves.add(index, [old, new], own)?;
                } else {
                    above.push((index, own.inside([&old.kind, &new.kind])?));
                }
            }
        }
        // A morph's reach has no end, and so nor would the region to build again.
        (moves.0.is_empty() || sdf.reach.is_finite()).then_some(moves)
    }

    /// Whether each has been given to a leaf. A shape in an instance has none.
    pub fn are_all_in(&self, revision: &Revision) -> bool {
        self.0.len() == revision.leaves.len()
    }

    fn add(&mut self, index: usize, nodes: [&Node; 2], context: Context) -> Option<()> {
        let shape = |side: usize| {
            let (NodeKind::Shape(Geometry::Primitive(primitive, numbers)), transform) =
                (&nodes[side].kind, &context.transforms[side])
            else {
                return None;
            };
            let shape = Shape::primitive(*primitive, numbers, 0, transform);
            let is_fit = shape.is_representable && !shape.bounds(0.0).is_infinite();
            (is_fit && transform.is_representable()).then_some(shape)
        };
        let (old, new) = (shape(0)?, shape(1)?);
        if old.leaf != new.leaf {
            let footprints = [old.footprint, new.footprint];
            self.0.insert(index as u32, Move { leaf: new.leaf, footprints, role: context.role });
        }
        (old.kind == new.kind && self.0.len() <= MAX_SHAPES).then_some(())
    }
}

/// The outermost node on a path that cuts or blends, or else its last.
fn solid_around(nodes: &[Node], path: &NodePath) -> usize {
    let joins = |&&node: &&u32| nodes[node as usize].kind.join() != (Operator::Union, Blend::Sharp);
    path.0.iter().find(joins).map_or(path.node(), |&node| node as usize)
}

/// Whether a subtree has no light and no glass. Those have structures of their own.
fn is_ordinary(graph: &SceneGraph, first: usize) -> bool {
    let nodes = &graph.nodes;
    let is_ordinary = |node: &Node| graph.materials[node.material as usize].is_ordinary();
    graph.materials.iter().all(Material::is_ordinary)
        || nodes[first..nodes[first].end as usize]
            .par_iter()
            .with_min_len(MIN_PER_CORE)
            .all(is_ordinary)
}

impl Context {
    /// `None` for a domain op, and for nodes that would be lowered to different tapes or slopes.
    fn inside(self, kinds: [&NodeKind; 2]) -> Option<Self> {
        let [old_scale, new_scale] = self.transforms.map(|own| own.scale);
        let is_alike = match kinds {
            [NodeKind::Move(_), NodeKind::Move(_)]
            | [NodeKind::Rotate(_), NodeKind::Rotate(_)]
            | [NodeKind::Scale(_), NodeKind::Scale(_)] => true,
            [NodeKind::Stretch(old), NodeKind::Stretch(new)] => old == new,
            [old @ NodeKind::Combine(_, blend), new @ NodeKind::Combine(..)] => {
                old.join() == new.join() && (*blend == Blend::Sharp || old_scale == new_scale)
            }
            _ => false,
        };
        let transforms = [0, 1].map(|side| self.transforms[side].inside(kinds[side]));
        is_alike.then_some(Self { transforms, ..self })
    }

    fn of_child(self, child: usize, parent: usize, kind: &NodeKind) -> Self {
        let role = match (kind.join().0, self.role) {
            (Operator::Subtract, Role::Body) if child > parent + 1 => Role::Cutter,
            (Operator::Subtract, _) if child > parent + 1 => Role::Other,
            (Operator::Intersect, Role::Body) => Role::Other,
            (_, role) => role,
        };
        Self { role, ..self }
    }
}

impl Sdf {
    /// Whether its origin is about as good as the one that [`Self::new`] would choose.
    pub fn suits(&self, graph: &SceneGraph, focus: impl FnOnce(Aabb) -> Aabb) -> bool {
        let focus = focus(self.subject.moved(self.origin));
        render_space::is_near(self.origin, &focus)
            || render_space::origin(graph, &focus) == self.origin
    }

    /// Gives it the subject that a new build would, which sets the scale of occlusion and of the depth pass. `None` if
    /// only a new build can tell.
    pub fn reframe(&mut self, graph: &SceneGraph, Moves(moves): &Moves) -> Option<()> {
        let (is_endless, mut may_differ) = (self.bounds.is_infinite(), false);
        for (&node, own) in moves {
            let is_within = |footprint: &Footprint| {
                let aabb = footprint.bounds(self.reach);
                self.subject.min < aabb.min && aabb.max < self.subject.max
            };
            let is_at_edge = !own.footprints.iter().all(is_within);
            match own.role {
                Role::Body if !is_endless => {
                    let is_new = self.moved.footprints.insert(node, own.footprints[1]).is_none();
                    self.moved.rest.take_if(|_| is_new);
                    may_differ |= is_at_edge;
                }
                Role::Cutter if !is_endless => {}
                _ => (!is_at_edge).then_some(())?,
            }
        }
        if may_differ {
            let rest = self.moved.rest.or_else(|| self.subject_without_moved(graph))?;
            let boxes = self.moved.footprints.values().map(|own| own.bounds(0.0));
            (self.subject, self.moved.rest) = (boxes.fold(rest, |a, b| a.hull(&b)), Some(rest));
        }
        Some(())
    }

    fn subject_without_moved(&self, graph: &SceneGraph) -> Option<Aabb> {
        let mut omitted = vec![false; graph.nodes.len()];
        self.moved.footprints.keys().for_each(|&node| omitted[node as usize] = true);
        let shapes = Shapes::bare(&graph.nodes, &graph.materials);
        let tree = lower(shapes, self.origin, &omitted, false).ok()?;
        Some(split_bounds(&tree).1.hull(&graph.media_bounds().moved(-self.origin)))
    }

    /// Its `bounds` and `detail` only grow, so that its grid can stay.
    pub fn revise(&mut self, Moves(moves): &Moves) -> Revision {
        let mut revision = Revision::default();
        let Some((least, most)) = moves.keys().min().zip(moves.keys().max()) else {
            return revision;
        };
        let leaves: &mut [Leaf] =
            bytemuck::cast_slice_mut(&mut self.records[..Leaf::WORDS * self.leaf_sources.len()]);
        for (index, source) in self.leaf_sources.iter().enumerate() {
            let is_among = (*least..=*most).contains(&source.node);
            let Some(own) = is_among.then(|| moves.get(&source.node)).flatten() else { continue };
            leaves[index] = Leaf { material: leaves[index].material, ..own.leaf };
            revision.leaves.push(index);
            revision.footprints.extend(own.footprints);

            // Among endless shapes, a cutter is detail too.
            let aabb = own.footprints[1].bounds(self.reach);
            if own.role != Role::Cutter || self.bounds.is_infinite() {
                if !aabb.corners().iter().all(|&corner| self.detail.holds(corner)) {
                    self.detail =
                        self.detail.hull(&aabb.grown_by(SLACK * self.detail.hull(&aabb).size()));
                }
                self.bounds = self.bounds.hull(&aabb);
            }
        }
        self.radius = None;
        revision
    }
}
