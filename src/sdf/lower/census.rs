//! What lowering must know of all the nodes before it starts.

use rayon::prelude::*;

use crate::parallel::MIN_PER_CORE;
use crate::scene::graph::{self, Geometry, Node, NodeKind};
use crate::scene::schema::{Operator, Primitive};

#[derive(Clone, Copy, Default)]
pub(super) struct Census {
    /// Most planes are met analytically, so none counts here.
    pub shapes: usize,
    pub has_repeats: bool,
    /// Whether there is an empty block, or a loop or a repeat with no turns.
    has_nothing: bool,
}

impl Census {
    pub fn of(nodes: &[Node]) -> Self {
        let of_node = |(index, node): (usize, &Node)| match &node.kind {
            NodeKind::Shape(Geometry::Primitive(Primitive::Plane, _)) => Self::default(),
            NodeKind::Shape(_) => Self { shapes: 1, ..Self::default() },
            kind => Self {
                shapes: 0,
                has_repeats: matches!(kind, NodeKind::Repeat(_)),
                has_nothing: node.end as usize == index + 1
                    || matches!(kind, NodeKind::Repeat(own) if own.counts.min() == 0.0),
            },
        };
        let all = nodes.par_iter().enumerate().with_min_len(MIN_PER_CORE).map(of_node);
        all.reduce(Self::default, |a, b| Self {
            shapes: a.shapes + b.shapes,
            has_repeats: a.has_repeats || b.has_repeats,
            has_nothing: a.has_nothing || b.has_nothing,
        })
    }

    /// Which nodes are nothing, if those that `omitted` marks are.
    pub fn empty_nodes(self, nodes: &[Node], omitted: &[bool]) -> Vec<bool> {
        let mut empty = vec![false; nodes.len()];
        if omitted.is_empty() && !self.has_nothing {
            return empty;
        }
        for (index, node) in nodes.iter().enumerate().rev() {
            let mut children = graph::children(nodes, index).map(|child| empty[child]);
            empty[index] = match (&node.kind, node.kind.join().0) {
                _ if omitted.get(index) == Some(&true) => true,
                (NodeKind::Shape(_), _) => false,
                (NodeKind::Repeat(repetition), _) if repetition.counts.min() == 0.0 => true,
                (_, Operator::Union) => children.all(|is_empty| is_empty),
                (_, Operator::Intersect) => children.reduce(|a, b| a || b).unwrap_or(true),
                (_, Operator::Subtract) => children.next().unwrap_or(true),
            };
        }
        empty
    }
}
