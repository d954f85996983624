//! Nodes to solids: unrolls loops, calls, mirrors and rings of copies.

mod assets;
mod budget;
mod colors;
mod control;
mod dependents;
mod fork;
mod points;
mod run;
mod solids;
mod visit;

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::node_kinds::blend;
use super::{Binder, Bindings, SurfaceSampler};
use crate::parallel::MIN_PER_CORE;
use crate::scene::ast::{AstKind, AstNode, AstNodeId};
use crate::scene::expression::{Globals, Value};
use crate::scene::graph::{
    BakedShape, Blend, Cloud, Geometry, Medium, Node, NodeKind, Site, Values,
};
use crate::scene::schema::Operator;
use crate::scene::{Diagnostic, Span, limits};
use budget::{Budget, take};
use colors::{Colors, Tint};
use control::Call;
pub(super) use dependents::Dependent;
pub(crate) use dependents::{NodePath, Subtree};
use run::Run;

pub(super) const UNION: NodeKind = NodeKind::Combine(Operator::Union, Blend::Sharp);

/// A point of a `polygon` or a `tube`, or a step of a `hybrid`, with its numbers.
pub(super) type Piece<'a> = (&'a AstNode, Values);

/// What a node inherits from those around it.
#[derive(Clone, Copy, Debug, Default)]
struct Place {
    parent: usize,
    depth: usize,
    material: u32,
    /// `None` where the next solid is the anchor.
    anchor: Option<u32>,
    takes_flat_shapes: bool,
    /// The call whose children a `children` stands for.
    call: Option<u32>,
}

enum Task<'a> {
    Visit(&'a AstNode, Place),
    Run(Box<Run<'a>>),
    /// Makes a shape of the pieces that its children have left.
    Assemble(&'a AstNode, Place, Box<Values>),
    /// Gives the caller, which is there, its variables back. So many calls had begun before it.
    Return(Span, Vec<Value>, usize),
    /// Replaces the nodes from this one on, which are a `hull`'s or a `sweep`'s children, with what they make.
    Collapse(&'a AstNode, Place, usize, Vec<Piece<'a>>),
    /// Visits a sweep's profile, once the pieces of its path are there.
    Profile(&'a AstNode, Place),
}

/// Whether nodes are unrolled apart from the scene's, as a cloud's are.
#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: usize,
    /// What the innermost such node is called.
    name: &'static str,
}

struct Unroller<'a> {
    binder: Binder<'a>,
    tasks: Vec<Task<'a>>,
    nodes: Vec<Node>,
    parents: Vec<u32>,
    pieces: Vec<Piece<'a>>,
    budget: Budget,
    calls: Vec<Call<'a>>,
    colors: Colors,
    sites: Vec<Arc<Vec<Site>>>,
    parts: usize,
    /// Each medium, and the node that it is in.
    media: Vec<(Medium, usize)>,
    clouds: Vec<(Cloud, usize)>,
    nesting: Nesting,
    is_fork: bool,
    sample_surface: SurfaceSampler,
    named: Vec<(usize, Arc<str>)>,
    bindings: &'a Bindings,
    has_vanished_shapes: bool,
    /// The baked shapes, by their data's address, level and resolution.
    baked: HashMap<(usize, [u64; 2]), Arc<BakedShape>>,
    dependents: Vec<Dependent>,
    /// How many dependents each global variable has had.
    reader_counts: [u16; Globals::BITS as usize],
}

pub(super) struct Unrolled {
    pub nodes: Vec<Node>,
    /// Each medium, and the node that it is in.
    pub media: Vec<(Medium, usize)>,
    pub clouds: Vec<(Cloud, usize)>,
    /// The node of each `part`, in order, and its name.
    pub named: Vec<(usize, Arc<str>)>,
    /// The further materials.
    pub tints: Vec<Tint>,
    pub sites: Vec<Arc<Vec<Site>>>,
    pub dependents: Vec<Dependent>,
    /// The global variables that anything else has read.
    pub reads: Globals,
}

pub(super) fn unroll<'a>(
    binder: Binder<'a>,
    bindings: &'a Bindings,
    sample_surface: SurfaceSampler,
) -> Result<Unrolled, Diagnostic> {
    let ast = binder.ast;
    let mut unroller = Unroller::new(binder, bindings, sample_surface);
    unroller.nodes.reserve(2 + ast.nodes.len());
    unroller.run(&ast.routines[0], None)?;
    unroller.finish()
}

impl<'a> Unroller<'a> {
    fn new(binder: Binder<'a>, bindings: &'a Bindings, sample_surface: SurfaceSampler) -> Self {
        let material = binder.ast.materials.len() as u32;
        Self {
            binder,
            tasks: Vec::new(),
            nodes: vec![Node { kind: UNION, end: 1, material, anchor: 0, span: Span::default() }],
            parents: vec![0],
            pieces: Vec::new(),
            budget: Budget::FULL,
            calls: Vec::new(),
            colors: Colors::default(),
            sites: Vec::new(),
            parts: 0,
            media: Vec::new(),
            clouds: Vec::new(),
            nesting: Nesting::default(),
            is_fork: false,
            sample_surface,
            named: Vec::new(),
            bindings,
            has_vanished_shapes: false,
            baked: HashMap::new(),
            dependents: Vec::new(),
            reader_counts: [0; _],
        }
    }

    /// Unrolls the children of a node that is called `name`, apart from the scene's nodes.
    fn unroll_apart(
        &mut self,
        ast_node: &'a AstNode,
        name: &'static str,
        place: Place,
    ) -> Result<Vec<Node>, Diagnostic> {
        let mut nested = Self {
            nesting: Nesting { depth: self.nesting.depth + 1, name },
            calls: self.calls.clone(),
            budget: self.budget,
            is_fork: self.is_fork,
            ..Self::new(self.binder.clone(), self.bindings, self.sample_surface)
        };
        nested.run(&ast_node.children, place.call)?;
        nested.drop_dependents(0);
        self.binder.scope.note_reads(nested.binder.scope.reads.get());
        (self.budget, self.binder.scope.work) = (nested.budget, nested.binder.scope.work);
        self.sites.extend(nested.sites);
        Ok(nested.nodes)
    }

    fn finish_tasks(&mut self) -> Result<(), Diagnostic> {
        while let Some(task) = self.tasks.pop() {
            self.carry_out(task).map_err(|diagnostic| self.traced(diagnostic))?;
        }
        Ok(())
    }

    fn set_ends(&mut self) {
        let mut ends: Vec<_> = (1..=self.nodes.len() as u32).collect();
        for (index, &parent) in self.parents.iter().enumerate().rev() {
            ends[parent as usize] = ends[parent as usize].max(ends[index]);
        }
        self.nodes
            .par_iter_mut()
            .zip(ends)
            .with_min_len(MIN_PER_CORE)
            .for_each(|(node, end)| node.end = end);
    }

    fn run(&mut self, roots: &'a [AstNodeId], call: Option<u32>) -> Result<(), Diagnostic> {
        self.schedule(
            roots,
            Place { material: self.nodes[0].material, anchor: Some(0), call, ..Place::default() },
        );
        self.finish_tasks()?;
        self.set_ends();
        Ok(())
    }

    fn finish(self) -> Result<Unrolled, Diagnostic> {
        let has_shapes = self.nodes.iter().any(|node| matches!(node.kind, NodeKind::Shape(_)));
        if has_shapes || self.has_vanished_shapes || self.media_count() > 0 {
            let Self { nodes, media, clouds, named, colors, sites, dependents, binder, .. } = self;
            let (tints, reads) = (colors.into_tints(), binder.scope.reads.get());
            return Ok(Unrolled { nodes, media, clouds, named, tints, sites, dependents, reads });
        }
        let hint = |ast_node: &AstNode| match ast_node.kind {
            AstKind::For { .. }
                if self.budget.turns == Budget::FULL.turns && !ast_node.children.is_empty() =>
            {
                Some("this loop has no turns")
            }
            AstKind::If { .. } if !ast_node.children.is_empty() => {
                Some("a condition may leave them all out")
            }
            AstKind::Design(_) => {
                Some("the design makes none, as a library does, or one that lacks a file")
            }
            _ => None,
        };
        let cause = self.binder.ast.nodes.iter().rev().find_map(|own| Some((own.span, hint(own)?)));
        Err(cause.map_or_else(Diagnostic::no_shapes, |(span, hint)| {
            Diagnostic::new("the scene has no shapes", span, hint)
        }))
    }

    /// Adds a solid, and returns the place inside it.
    fn add(
        &mut self,
        kind: NodeKind,
        ast_node: &AstNode,
        place: Place,
    ) -> Result<Place, Diagnostic> {
        let index = self.nodes.len();
        take(&mut self.budget.nodes, 1, ast_node.span)?;
        self.binder.scope.earn();
        let (material, anchor) = (place.material, place.anchor.unwrap_or(index as u32));
        self.parents.push(place.parent as u32);
        self.nodes.push(Node { kind, end: 0, material, anchor, span: ast_node.span });
        Ok(Place { parent: index, anchor: Some(anchor), ..place })
    }

    /// Adds a union with the node's own blend, and returns the place inside it.
    fn add_union(
        &mut self,
        ast_node: &AstNode,
        place: Place,
        numbers: &[f64],
    ) -> Result<Place, Diagnostic> {
        self.add(NodeKind::Combine(Operator::Union, blend(ast_node, numbers)?), ast_node, place)
    }

    fn add_shape(
        &mut self,
        geometry: Geometry,
        ast_node: &AstNode,
        place: Place,
    ) -> Result<(), Diagnostic> {
        let is_flat = match geometry {
            Geometry::Primitive(primitive, _) => primitive.is_flat(),
            _ => matches!(geometry, Geometry::Outline(_)),
        };
        if is_flat && !place.takes_flat_shapes {
            let hint = "put it in `extrude 0.5 { … }` or `revolve { … }`";
            return Err(Diagnostic::new(
                "a flat shape needs a third dimension",
                ast_node.span,
                hint,
            ));
        }
        take(&mut self.budget.shapes, 1, ast_node.span)?;
        self.add(NodeKind::Shape(geometry), ast_node, place).map(drop)
    }

    fn count_parts(&mut self, count: usize, ast_node: &AstNode) -> Result<(), Diagnostic> {
        self.parts += count;
        limits::PARTS.check(self.parts, ast_node.span)
    }

    fn carry_out(&mut self, task: Task<'a>) -> Result<(), Diagnostic> {
        match task {
            Task::Visit(ast_node, place) => self.visit(ast_node, place)?,
            Task::Run(run) => self.go_on(run)?,
            Task::Profile(ast_node, place) => self.begin_collapse(ast_node, place)?,
            Task::Collapse(ast_node, place, first, path) => {
                self.collapse(ast_node, place, first, &path)?
            }
            Task::Assemble(ast_node, place, numbers) => self.assemble(ast_node, place, &numbers)?,
            Task::Return(_, locals, calls) => {
                self.set_locals(locals);
                self.calls.truncate(calls);
            }
        }
        Ok(())
    }

    /// The nodes that a place lies in, from the innermost outwards.
    fn around(&self, place: Place) -> impl Iterator<Item = &NodeKind> {
        self.indices_around(place).map(|node| &self.nodes[node].kind)
    }

    fn indices_around(&self, place: Place) -> impl Iterator<Item = usize> {
        let parent = |&node: &usize| (node > 0).then(|| self.parents[node] as usize);
        std::iter::successors(Some(place.parent), parent)
    }
}
