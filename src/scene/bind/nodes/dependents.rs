//! Notes which nodes read the time, a param or a top-level variable, and unrolls those again by themselves.
//!
//! The scope notes every such read. A transform, a primitive or a call takes those of its own numbers back out, and
//! becomes a [`Dependent`]. A variable whose read stays in the scope may shape anything, so a change to it binds the whole scene.

use super::{Place, Task, Unroller};
use crate::scene::Diagnostic;
use crate::scene::ast::{AstKind, AstNode, AstNodeId};
use crate::scene::bind::{Binder, Bindings, SurfaceSampler};
use crate::scene::expression::{Globals, Value};
use crate::scene::graph::Node;
use crate::scene::schema::Construct;

/// A variable that more nodes read is not followed.
const MAX_READERS: u16 = 256;
/// Nor is one that a larger subtree depends on.
const MAX_NODES: usize = 2048;

/// A graph's nodes, from the root down to one of them.
#[derive(Clone, Debug)]
pub(crate) struct NodePath(pub Vec<u32>);

impl NodePath {
    pub fn node(&self) -> usize {
        self.0[self.0.len() - 1] as usize
    }

    fn ancestors(&self) -> &[u32] {
        &self.0[..self.0.len() - 1]
    }
}

/// A visit to a node whose numbers have read global variables.
#[derive(Clone, Debug)]
pub(in crate::scene::bind) struct Dependent {
    ast_node: AstNodeId,
    place: Place,
    locals: Vec<Value>,
    pub reads: Globals,
    /// It leads to the node that the visit has made.
    pub path: NodePath,
}

/// Nodes that are to replace those of a graph. Their indices are the graph's.
#[derive(Debug)]
pub(crate) struct Subtree {
    /// It leads to the first of them.
    pub path: NodePath,
    pub nodes: Vec<Node>,
    pub(in crate::scene::bind) dependents: Vec<Dependent>,
    /// What it has read apart from those.
    pub(in crate::scene::bind) reads: Globals,
}

impl Dependent {
    /// The same, once the nodes have these indices.
    pub(super) fn moved(&self, moved: impl Fn(u32) -> u32) -> Self {
        let parent = moved(self.place.parent as u32) as usize;
        Self {
            place: Place { parent, anchor: self.place.anchor.map(&moved), ..self.place },
            path: NodePath(self.path.0.iter().copied().map(moved).collect()),
            ..self.clone()
        }
    }

    /// Makes the visit again with the variables of `binder`. `None` if that fails, or gives a subtree of another form.
    pub fn unroll(
        &self,
        nodes: &[Node],
        binder: &Binder,
        bindings: &Bindings,
        sample_surface: SurfaceSampler,
    ) -> Option<Subtree> {
        let (first, ancestors) = (self.path.node(), self.path.ancestors());
        let old =
            Some(&nodes[first..nodes[first].end as usize]).filter(|it| it.len() <= MAX_NODES)?;
        let mut unroller = Unroller::new(binder.clone(), bindings, sample_surface);
        let place = unroller.stand_in_for(nodes, ancestors, self.place);
        unroller.binder.scope.reads.take();
        unroller.set_locals(self.locals.clone());
        unroller.tasks.push(Task::Visit(&binder.ast.nodes[self.ast_node as usize], place));
        unroller.finish_tasks().ok()?;
        unroller.set_ends();

        let moved = |index: u32| super::fork::outer_index(ancestors, first, index);
        let own =
            |node: &Node| Node { end: moved(node.end), anchor: moved(node.anchor), ..node.clone() };
        let new: Vec<_> = unroller.nodes[ancestors.len()..].iter().map(own).collect();
        let form = |node: &Node| (node.end, node.material, node.anchor, node.span);
        let is_alike =
            unroller.has_only_nodes(0, 0) && old.iter().map(form).eq(new.iter().map(form));
        is_alike.then(|| Subtree {
            path: self.path.clone(),
            nodes: new,
            dependents: unroller.dependents.iter().map(|own| own.moved(moved)).collect(),
            reads: unroller.binder.scope.reads.get(),
        })
    }
}

impl<'a> Unroller<'a> {
    /// Works out a node's own numbers, right before it is added.
    pub(super) fn tracked<T>(
        &mut self,
        ast_node: &'a AstNode,
        place: Place,
        evaluate: impl FnOnce(&Binder<'a>) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let untracked = self.binder.scope.reads.take();
        let numbers = evaluate(&self.binder);
        let reads = self.binder.scope.reads.replace(untracked);
        if reads & !untracked != 0 {
            self.add_dependent(ast_node, place, reads);
        }
        numbers
    }

    fn add_dependent(&mut self, ast_node: &'a AstNode, place: Place, reads: Globals) {
        use Construct::{Move, Rotate, Scale};
        let is_one_subtree = matches!(
            ast_node.kind,
            AstKind::Primitive(_)
                | AstKind::Call { .. }
                | AstKind::Construct(Move | Rotate | Scale)
        );
        // The children of a call see variables that are not kept.
        let id = self.binder.ast.nodes.element_offset(ast_node);
        let Some(id) = id.filter(|_| is_one_subtree && place.call.is_none()) else {
            return self.binder.scope.note_reads(reads);
        };
        let mut path = NodePath(self.ancestors(place));
        path.0.push(self.nodes.len() as u32);
        let locals = self.binder.scope.variables[self.binder.scope.global_count..].to_vec();
        let place = Place { depth: place.depth - 1, ..place };
        self.keep_dependent(Dependent { ast_node: id as AstNodeId, place, locals, reads, path });
    }

    pub(super) fn keep_dependent(&mut self, dependent: Dependent) {
        for bit in (0..Globals::BITS as usize).filter(|bit| dependent.reads >> bit & 1 == 1) {
            self.reader_counts[bit] = self.reader_counts[bit].saturating_add(1);
            if self.reader_counts[bit] > MAX_READERS {
                self.binder.scope.note_reads(1 << bit);
            }
        }
        if dependent.reads & !self.binder.scope.reads.get() != 0 {
            self.dependents.push(dependent);
        }
    }

    /// Stops following the nodes around a place, where something is made that is no node. A fork need not tell of
    /// its ancestors, whose subtrees are larger than [`MAX_NODES`].
    pub(super) fn drop_dependents_around(&self, place: Place) {
        for node in self.indices_around(place).take_while(|_| !self.dependents.is_empty()) {
            if let Ok(index) = self.dependents.binary_search_by_key(&node, |own| own.path.node()) {
                self.binder.scope.note_reads(self.dependents[index].reads);
            }
        }
    }

    /// Stops following the nodes from `first` on, which are not the scene's own.
    pub(super) fn drop_dependents(&mut self, first: usize) {
        while let Some(dropped) = self.dependents.pop_if(|own| own.path.node() >= first) {
            self.binder.scope.note_reads(dropped.reads);
        }
    }
}
