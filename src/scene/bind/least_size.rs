//! Finds a scene that is too large before any of it is unrolled, so that it is refused at once.

use super::Binder;
use crate::scene::Diagnostic;
use crate::scene::ast::{AstKind, AstNode, AstNodeId, Places};
use crate::scene::limits::{MAX_NODES, MAX_SHAPES, too_many_nodes};
use crate::scene::schema::Construct;

/// A syntax tree with more nodes was written out by a program, and takes long to go through for nothing.
const MAX_SEARCHED: usize = 1 << 16;

/// What a node unrolls to, at the least.
#[derive(Clone, Copy, Default)]
struct Size {
    shapes: f64,
    nodes: f64,
    turns: f64,
}

impl Size {
    fn plus(self, times: f64, other: Self) -> Self {
        Self {
            shapes: self.shapes + times * other.shapes,
            nodes: self.nodes + times * other.nodes,
            turns: self.turns + times * other.turns,
        }
    }
}

impl Binder<'_> {
    /// What depends on a local variable or on a condition counts for nothing here. Unrolling has the last word.
    pub(super) fn check_least_size(&self) -> Result<(), Diagnostic> {
        let (ast, binder) = (self.ast, self.clone());
        if ast.nodes.len() > MAX_SEARCHED {
            return Ok(());
        }
        let mut sizes: Vec<Option<Size>> = vec![None; ast.nodes.len()];
        // Each node is taken twice: before its children, and then with their number of copies.
        let mut pending: Vec<_> = ast.routines[0].iter().map(|&id| (id, None)).collect();
        while let Some((id, copies)) = pending.pop() {
            let node = &ast.nodes[id as usize];
            let Some(copies) = copies else {
                if sizes[id as usize].is_none() {
                    sizes[id as usize] = Some(Size::default());
                    let copies = binder.copies(node);
                    pending.push((id, Some(copies)));
                    pending.extend(
                        self.held_by(node).iter().filter(|_| copies > 0.0).map(|&id| (id, None)),
                    );
                }
                continue;
            };
            let own = match &node.kind {
                AstKind::Primitive(_) => Size { shapes: 1.0, nodes: 1.0, turns: 0.0 },
                AstKind::Points(points) => {
                    Size { shapes: points.all.len() as f64, ..Size::default() }
                }
                AstKind::For { .. } => Size { turns: copies, ..Size::default() },
                AstKind::Call { .. } | AstKind::Combine(_) | AstKind::Mirror { .. } => {
                    Size { nodes: 1.0, ..Size::default() }
                }
                _ => Size::default(),
            };
            let held = self.held_by(node).iter().filter_map(|&id| sizes[id as usize]);
            let size = held.fold(own, |size, child| size.plus(copies, child));
            if size.shapes > MAX_SHAPES as f64 || size.nodes.max(size.turns) > MAX_NODES as f64 {
                return Err(too_many_nodes(node.span));
            }
            sizes[id as usize] = Some(size);
        }
        Ok(())
    }

    fn held_by<'n>(&'n self, node: &'n AstNode) -> &'n [AstNodeId] {
        match node.kind {
            AstKind::Call { routine, .. } => &self.ast.routines[routine],
            _ => &node.children,
        }
    }

    /// How many times a node's children are sure to become part of the scene.
    fn copies(&self, node: &AstNode) -> f64 {
        let number = |index: usize| self.number(&node.numbers[index]).ok();
        let copies = match &node.kind {
            AstKind::For { .. } if node.numbers.len() == 2 => {
                number(0).zip(number(1)).map(|(from, to)| (to - from).floor())
            }
            AstKind::Mirror { axes } => Some(f64::from(1 << axes.len())),
            AstKind::Construct(Construct::RepeatAround) => number(2),
            AstKind::Scatter(scatter) => match scatter.places {
                Places::Points(ref points) => Some(points.all.len() as f64),
                Places::Surface(_) => None,
            },
            // A hull's children become one shape.
            AstKind::For { .. }
            | AstKind::If { .. }
            | AstKind::Sweep { .. }
            | AstKind::Construct(Construct::Hull) => None,
            _ => Some(1.0),
        };
        copies.unwrap_or(0.0).max(0.0)
    }
}
