//! How large a scene may be. `docs/scenes.md` states these.

use super::{Problem, Span};

pub(super) const MAX_DEPTH: usize = 4096;
/// Nodes in a file, nodes once loops are unrolled, and turns of all loops: each at most this.
pub(crate) const MAX_NODES: usize = 2_000_000;

pub(super) fn too_deep(span: Span) -> Problem {
    let hint = "put shapes side by side: a KDL `union` takes any number";
    Problem::new(format!("nodes nest more than {MAX_DEPTH} deep"), span, hint)
}

pub(super) fn too_many_nodes(span: Span) -> Problem {
    let hint = format!("the limit is {MAX_NODES} nodes, and as many loop turns");
    Problem::new("the scene is too large", span, hint)
}
