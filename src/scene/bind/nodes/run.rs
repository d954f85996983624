//! Runs of like things to unroll: the turns of a loop, copies, and the nodes of a long block.

use std::ops::Range;
use std::sync::Arc;

use super::budget::take;
use super::points::Copies;
use super::{Place, Task, Unroller};
use crate::parallel::GRAIN;
use crate::progress::is_interrupted;
use crate::scene::Diagnostic;
use crate::scene::ast::{AstKind, AstNode, AstNodeId};
use crate::scene::bind::node_kinds::copy_to_local;
use crate::scene::expression::Value;
use crate::scene::graph::NodeKind;
use crate::scene::limits::{MAX_NODES, too_many_nodes};

/// A longer block is a run.
const LONG_BLOCK: usize = 64;

#[derive(Clone)]
pub(super) struct Run<'a> {
    pub items: Items<'a>,
    pub place: Place,
    /// The items that are left.
    pub left: Range<usize>,
    /// How many nodes there were before its first item.
    pub nodes_before: usize,
    pub may_fork: bool,
}

#[derive(Clone)]
pub(super) enum Items<'a> {
    Block(&'a [AstNodeId]),
    Turns {
        ast_node: &'a AstNode,
        variable: usize,
        /// That of the next turn, or its place in `list`.
        value: f64,
        list: Option<Value>,
    },
    /// So many copies, of a mirror or a ring.
    Symmetric(&'a AstNode, u32),
    Scattered(Arc<Copies<'a>>),
}

impl Run<'_> {
    /// Takes the next `count` items, as a run of their own.
    pub fn split_off(&mut self, count: usize) -> Self {
        let first = Self {
            left: self.left.start..self.left.start + count,
            may_fork: false,
            ..self.clone()
        };
        self.pass(count);
        first
    }

    fn pass(&mut self, count: usize) {
        self.left.start += count;
        if let Items::Turns { value, .. } = &mut self.items {
            // One sum could round otherwise, and `rand` reads every bit.
            (0..count).for_each(|_| *value += 1.0);
        }
    }
}

impl<'a> Unroller<'a> {
    pub(super) fn schedule(&mut self, nodes: &'a [AstNodeId], place: Place) {
        let arena = &self.binder.ast.nodes;
        let is_let = |&id: &AstNodeId| matches!(arena[id as usize].kind, AstKind::Let { .. });
        if nodes.len() > LONG_BLOCK {
            // A `let` holds for the nodes after it, so a run goes from one to the next.
            for part in nodes.chunk_by(|a, b| !is_let(a) && !is_let(b)).rev() {
                self.begin_run(Items::Block(part), part.len(), place);
            }
        } else {
            self.schedule_each(nodes, place);
        }
    }

    pub(super) fn schedule_each(&mut self, nodes: &[AstNodeId], place: Place) {
        let arena = &self.binder.ast.nodes;
        self.tasks.extend(nodes.iter().rev().map(|&id| Task::Visit(&arena[id as usize], place)));
    }

    pub(super) fn begin_run(&mut self, items: Items<'a>, count: usize, place: Place) {
        let run = Run { items, place, left: 0..count, nodes_before: 0, may_fork: !self.is_fork };
        self.tasks.push(Task::Run(Box::new(run)));
    }

    /// Begins a run's next item.
    pub(super) fn go_on(&mut self, mut run: Box<Run<'a>>) -> Result<(), Diagnostic> {
        if run.left.start == 0 {
            run.nodes_before = self.nodes.len();
        }
        while run.may_fork && !is_interrupted() && self.unroll_in_parallel(&mut run) {}
        if self.nodes.len() >= GRAIN {
            Diagnostic::if_interrupted()?;
        }
        let (index, place) = (run.left.start, run.place);
        if run.left.is_empty() {
            return Ok(());
        }
        let (children, inside) = match &run.items {
            &Items::Block(nodes) => (&nodes[index..=index], place),
            &Items::Turns { ast_node, variable, value, ref list } => {
                take(&mut self.budget.turns, 1, ast_node.span)?;
                self.binder.scope.earn();
                self.set_variable(
                    variable,
                    match list {
                        Some(Value::List(list)) => list.items[index].clone(),
                        _ => Value::Number(value),
                    },
                );
                (&ast_node.children[..], place)
            }
            &Items::Symmetric(ast_node, count) => {
                let to_local =
                    copy_to_local(ast_node, place.takes_flat_shapes, index as u32, count);
                (&ast_node.children[..], self.add(NodeKind::Rotate(to_local), ast_node, place)?)
            }
            Items::Scattered(copies) => self.add_copy(copies, index, place)?,
        };
        run.pass(1);
        self.tasks.push(Task::Run(run));
        self.schedule(children, inside);
        Ok(())
    }

    pub(super) fn begin_loop(
        &mut self,
        ast_node: &'a AstNode,
        place: Place,
        variable: usize,
    ) -> Result<(), Diagnostic> {
        let (value, end, list) = match &ast_node.numbers[..] {
            [items] => {
                let list = items.value(&self.binder.scope)?;
                let count = list.as_list().map_err(|fault| items.blame(fault))?.items.len();
                (0.0, count as f64, Some(list))
            }
            range => (self.binder.number(&range[0])?, self.binder.number(&range[1])?, None),
        };
        if end - value > MAX_NODES as f64 {
            return Err(too_many_nodes(ast_node.span));
        }
        let count = std::iter::successors(Some(value), |last| Some(last + 1.0))
            .take_while(|&own| own < end)
            .count();
        self.begin_run(Items::Turns { ast_node, variable, value, list }, count, place);
        Ok(())
    }

    /// Drops the variables after it, too.
    pub(super) fn set_variable(&mut self, variable: usize, value: Value) {
        self.binder.scope.variables.truncate(variable);
        self.binder.scope.variables.push(value);
    }
}
