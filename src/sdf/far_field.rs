//! The far field: an infinite SDF away from its bounded parts, where a grid does not reach.

use super::extent::Extent;
use super::tree::{Term, Tree};
use crate::math::Aabb;

/// A term where none of the bounded parts is within its reach.
#[derive(Clone, Copy)]
enum Distant {
    Far {
        positive: bool,
    },
    /// The term remains, and has this index in the far field.
    Near(usize),
}

/// A box around the bounded parts, and an SDF without them that has the same surface outside it.
pub(super) fn split(tree: &Tree) -> (Aabb, Vec<Term>) {
    use Distant::{Far, Near};

    let (detail, is_bounded) = bounded_parts(tree);
    let mut kept = Vec::new();
    let mut keep = |term| {
        kept.push(term);
        Near(kept.len() - 1)
    };
    let mut states: Vec<Distant> = Vec::with_capacity(tree.terms.len());
    for (term, is_bounded) in tree.terms.iter().zip(is_bounded) {
        states.push(match *term {
            Term::Shape { negated, .. } | Term::DomainOp { negated, .. } if is_bounded => {
                Far { positive: !negated }
            }
            Term::Shape { .. } => keep(*term),
            Term::DomainOp { index, child, negated, .. } => match states[child] {
                Near(child) => keep(Term::DomainOp { index, first: 0, child, negated }),
                Far { .. } => Far { positive: !negated },
            },
            Term::Join { left, right, blend } => match (states[left], states[right]) {
                (Near(left), Near(right)) => keep(Term::Join { left, right, blend }),
                // A far negative operand decides a minimum, and a far positive one a maximum.
                (far @ Far { positive }, _) | (_, far @ Far { positive })
                    if positive != blend.is_min =>
                {
                    far
                }
                (Far { .. }, other) | (other, Far { .. }) => other,
            },
        });
    }
    match states.pop() {
        Some(Near(root)) => (detail, kept[..=root].to_vec()),
        _ => (detail, Vec::new()),
    }
}

/// Which shapes and domain ops matter only within a box of the world, and a box around all those.
fn bounded_parts(tree: &Tree) -> (Aabb, Vec<bool>) {
    let (mut detail, mut is_bounded) = (Aabb::EMPTY, vec![false; tree.terms.len()]);
    // The domain ops around the term, each with its first term.
    let mut around: Vec<(usize, usize)> = Vec::new();
    let mut next = tree.terms.len();
    while let Some(at) = next.checked_sub(1) {
        next = at;
        around.retain(|&(_, first)| first <= at);
        let (own, first) = match tree.terms[at] {
            Term::Join { .. } => continue,
            Term::Shape { index, .. } => (tree.shapes[index].bounds(tree.reaches[at]), at),
            Term::DomainOp { index, first, .. } => {
                (tree.ops[index].transform.outer_box(&tree.ops[index].guard), first)
            }
        };
        let in_world = around
            .iter()
            .rev()
            .fold(Extent::from(own), |inner, &(index, _)| {
                let op = &tree.ops[index];
                inner.image(&op.action, op.reach).transformed(&op.transform)
            })
            .aabb;
        if !in_world.is_infinite() {
            (detail, is_bounded[at], next) = (detail.hull(&in_world), true, first);
        } else if let Term::DomainOp { index, .. } = tree.terms[at] {
            around.push((index, first));
        }
    }
    (detail, is_bounded)
}
