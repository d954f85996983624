//! The solids that a tree is a sharp union of.
//!
//! A cut, and any domain op that makes no wall and has no boundary, does to a union what it does to each operand. So an operand,
//! with the cuts and the domain ops around it, is an SDF of its own.

use std::ops::RangeInclusive;

use super::domain_op::DomainOp;
use super::tree::{BlendOp, BlendStyle, Term, Tree, counted_from};
use crate::scene::graph::Blend;

/// What is done to a union, and so to each solid in it.
enum Wrapper {
    Cut { other: RangeInclusive<usize>, blend: BlendOp },
    DomainOp { index: usize },
}

/// Each solid as a tree of its own, over the shapes and domain ops of `tree`.
///
/// A term for which `is_wanted` fails is left out. `is_opened` says whether to look for solids within a
/// term that is in a domain op, or is cut by another term. No solid gets more than `max_cut_terms` terms
/// of cuts around it.
pub(super) fn of<'a>(
    tree: &'a Tree,
    max_cut_terms: usize,
    is_wanted: impl Fn(usize) -> bool + 'a,
    is_opened: impl Fn(usize, Option<usize>) -> bool + 'a,
) -> impl Iterator<Item = Vec<Term>> + 'a {
    // The subtrees that are left, each with how many of `wrappers` are around it, and their cuts' terms.
    let mut open = Vec::from_iter(tree.terms.len().checked_sub(1).map(|root| (0, root, 0, 0)));
    let mut wrappers = Vec::new();
    std::iter::from_fn(move || {
        loop {
            let (first, last, depth, cut_terms) = open.pop()?;
            let room = max_cut_terms - cut_terms;
            wrappers.truncate(depth);
            let (inner, wrapper) = match tree.terms[last] {
                _ if !is_wanted(last) => continue,
                Term::Join { left, right, blend } if is_sharp_union(blend) => {
                    open.extend([
                        (first, left, depth, cut_terms),
                        (left + 1, right, depth, cut_terms),
                    ]);
                    continue;
                }
                Term::Join { left, right, blend }
                    if is_cut(blend) && right - left <= room && is_opened(left, Some(right)) =>
                {
                    (first..=left, Wrapper::Cut { other: left + 1..=right, blend })
                }
                Term::Join { left, right, blend }
                    if is_cut(blend) && left - first < room && is_opened(right, Some(left)) =>
                {
                    (left + 1..=right, Wrapper::Cut { other: first..=left, blend })
                }
                Term::DomainOp { index, child, negated: false, .. }
                    if acts_on_each(&tree.ops[index]) && is_opened(child, None) =>
                {
                    (first..=child, Wrapper::DomainOp { index })
                }
                _ => return Some(wrapped(tree, first..=last, &wrappers)),
            };
            let (start, end) = inner.into_inner();
            wrappers.push(wrapper);
            open.push((start, end, depth + 1, cut_terms + (last - first) - (end - start) - 1));
        }
    })
}

fn is_sharp_union(blend: BlendOp) -> bool {
    matches!(blend, BlendOp { is_min: true, style: BlendStyle::Blend(Blend::Sharp) })
}

fn is_cut(blend: BlendOp) -> bool {
    matches!(blend, BlendOp { is_min: false, style: BlendStyle::Blend(_) })
}

fn acts_on_each(op: &DomainOp) -> bool {
    !op.action.has_two_sides() && op.isolevels().is_empty()
}

/// `wrappers` go from the outermost in.
fn wrapped(tree: &Tree, core: RangeInclusive<usize>, wrappers: &[Wrapper]) -> Vec<Term> {
    let mut terms: Vec<_> = counted_from(*core.start(), 0, &tree.terms[core]).collect();
    for wrapper in wrappers.iter().rev() {
        let root = terms.len() - 1;
        let term = match *wrapper {
            Wrapper::Cut { ref other, blend } => {
                terms.extend(counted_from(*other.start(), root + 1, &tree.terms[other.clone()]));
                Term::Join { left: root, right: terms.len() - 1, blend }
            }
            Wrapper::DomainOp { index } => {
                Term::DomainOp { index, first: 0, child: root, negated: false }
            }
        };
        terms.push(term);
    }
    terms
}
