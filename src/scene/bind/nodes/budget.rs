//! What the limits on a scene's size have left.

use crate::scene::limits::{MAX_NODES, MAX_SHAPES, too_many_nodes};
use crate::scene::{Diagnostic, Span};

/// Nodes that are made and then dropped, as a hull's children are, count too.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub nodes: usize,
    pub shapes: usize,
    pub turns: usize,
}

impl Budget {
    pub const FULL: Self = Self { nodes: MAX_NODES, shapes: MAX_SHAPES, turns: MAX_NODES };

    /// One of so many equal parts.
    pub fn share(self, parts: usize) -> Self {
        Self { nodes: self.nodes / parts, shapes: self.shapes / parts, turns: self.turns / parts }
    }

    pub fn minus(self, other: Self) -> Self {
        Self {
            nodes: self.nodes - other.nodes,
            shapes: self.shapes - other.shapes,
            turns: self.turns - other.turns,
        }
    }
}

/// Takes `count` from one of a budget's numbers, for the node at `span`.
pub(super) fn take(left: &mut usize, count: usize, span: Span) -> Result<(), Diagnostic> {
    *left = left.checked_sub(count).ok_or_else(|| too_many_nodes(span))?;
    Ok(())
}
