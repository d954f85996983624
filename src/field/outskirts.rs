//! An endless field far from its bounded parts, where a grid does not reach.

use super::extent::Extent;
use super::tree::{Term, Tree};
use crate::math::Aabb;

/// A term where none of the bounded parts is within its reach.
#[derive(Clone, Copy)]
enum Distant {
    Far {
        positive: bool,
    },
    /// It is this term of the outskirts.
    Near(usize),
}

/// A box around the bounded parts, and a field without them that has the same surface outside it.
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
            Term::Shape { negated, .. } | Term::Scope { negated, .. } if is_bounded => {
                Far { positive: !negated }
            }
            Term::Shape { .. } => keep(*term),
            Term::Scope { index, child, negated, .. } => match states[child] {
                Near(child) => keep(Term::Scope { index, first: 0, child, negated }),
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

/// Which shapes and scopes matter only within a box of the world, and a box around all those.
fn bounded_parts(tree: &Tree) -> (Aabb, Vec<bool>) {
    let (mut detail, mut is_bounded) = (Aabb::EMPTY, vec![false; tree.terms.len()]);
    // The scopes around the term, each with its first term.
    let mut around: Vec<(usize, usize)> = Vec::new();
    let mut next = tree.terms.len();
    while let Some(at) = next.checked_sub(1) {
        next = at;
        around.retain(|&(_, first)| first <= at);
        let (own, first) = match tree.terms[at] {
            Term::Join { .. } => continue,
            Term::Shape { index, .. } => (tree.shapes[index].bounds(tree.reaches[at]), at),
            Term::Scope { index, first, .. } => {
                (tree.scopes[index].placement.outer_box(&tree.scopes[index].guard), first)
            }
        };
        let in_world = around
            .iter()
            .rev()
            .fold(Extent::from(own), |inner, &(index, _)| {
                let scope = &tree.scopes[index];
                inner.image(&scope.action, scope.reach).placed(&scope.placement)
            })
            .aabb;
        if !in_world.is_endless() {
            (detail, is_bounded[at], next) = (detail.hull(&in_world), true, first);
        } else if let Term::Scope { index, .. } = tree.terms[at] {
            around.push((index, first));
        }
    }
    (detail, is_bounded)
}
