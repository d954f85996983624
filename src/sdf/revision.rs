//! Moves, turns and resizes a few primitives of a large SDF, and lowers nothing else again.

use foldhash::HashMap;
use rayon::prelude::*;

use super::leaf::Leaf;
use super::shape::{Footprint, Shape};
use super::transform::Transform;
use super::{Sdf, render_space};
use crate::math::Aabb;
use crate::parallel::GRAIN;
use crate::scene::Subtree;
use crate::scene::graph::{Blend, Geometry, Material, Node, NodeKind, SceneGraph};
use crate::scene::schema::Operator;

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
    is_cutter: bool,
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
    is_cutter: bool,
}

impl Moves {
    /// What it does to `sdf` to put these subtrees into its graph. `None` if it does more than that to leaves.
    pub fn of(graph: &SceneGraph, sdf: &Sdf, subtrees: &[Subtree]) -> Option<Self> {
        let (mut moves, nodes) = (Self::default(), &graph.nodes);
        let root = Transform::scaled(1.0).inside(&NodeKind::Move(-sdf.origin));
        for subtree in subtrees {
            is_among_ordinary_shapes(graph, &subtree.path).then_some(())?;
            let mut context = Context { transforms: [root; 2], is_cutter: false };
            for pair in subtree.path.windows(2) {
                let (parent, kind) = (pair[0] as usize, &nodes[pair[0] as usize].kind);
                context = context.inside([kind; 2])?.of_child(pair[1] as usize, parent, kind);
            }
            let (first, mut above) = (subtree.first(), Vec::<(usize, Context)>::new());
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
        Some(moves)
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
            let (footprints, is_cutter) = ([old.footprint, new.footprint], context.is_cutter);
            self.0.insert(index as u32, Move { leaf: new.leaf, footprints, is_cutter });
        }
        (old.kind == new.kind && self.0.len() <= MAX_SHAPES).then_some(())
    }
}

/// Whether a subtree has no light and no glass, and is cut or blended with none. Those have structures of their own.
fn is_among_ordinary_shapes(graph: &SceneGraph, path: &[u32]) -> bool {
    let (nodes, last) = (&graph.nodes, path[path.len() - 1]);
    let joins = |&&node: &&u32| nodes[node as usize].kind.join() != (Operator::Union, Blend::Sharp);
    let first = *path.iter().find(joins).unwrap_or(&last) as usize;
    let is_ordinary = |node: &Node| graph.materials[node.material as usize].is_ordinary();
    graph.materials.iter().all(Material::is_ordinary)
        || nodes[first..nodes[first].end as usize].par_iter().with_min_len(GRAIN).all(is_ordinary)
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
        let is_subtracted = kind.join().0 == Operator::Subtract && child > parent + 1;
        Self { is_cutter: self.is_cutter != is_subtracted, ..self }
    }
}

impl Sdf {
    /// Whether its origin is still the one that [`Self::new`] would choose.
    pub fn suits(&self, graph: &SceneGraph, focus: impl FnOnce(Aabb) -> Aabb) -> bool {
        render_space::origin(graph, &focus(self.subject.moved(self.origin))) == self.origin
    }

    /// Its boxes only grow, since finding the least ones would take all the other shapes.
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
            if !own.is_cutter || self.bounds.is_infinite() {
                self.subject = self.subject.hull(&own.footprints[1].bounds(0.0));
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
