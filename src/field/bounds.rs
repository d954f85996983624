//! Where a field's surface can be, and where each of its scopes can matter.

use std::ops::RangeInclusive;

use super::Aabb;
use super::scope::Action;
use super::tree::{Blend, Style, Term, Tree};
use crate::scene::catalog::Modifier;
use crate::scene::model::{Joint, Vec3};
use crate::scene::{Problem, limits};

/// How far a blend of `a` and `b` lies beyond the sharp one.
fn sag(a: f64, b: f64, blend: Blend) -> f64 {
    let overlap = blend.width() - (a - b).abs();
    match blend.style {
        _ if overlap <= 0.0 => 0.0,
        Style::Joint(Joint::Chamfer(_)) => overlap / 2.0,
        _ => overlap * overlap / (4.0 * blend.width()),
    }
}

/// How far each nest of minima, or of maxima, can lie beyond all of its operands. Along a chain
/// this stays under the widest blend, however long the chain is. `terms` start at index `first`.
fn depths(terms: &[Term], first: usize) -> Vec<f64> {
    let mut depths = vec![0.0f64; terms.len()];
    for (index, term) in terms.iter().enumerate() {
        let Term::Join { left, right, blend } = *term else { continue };
        let [a, b] = [left - first, right - first].map(|operand| match terms[operand] {
            Term::Join { blend: inner, .. } if inner.is_min == blend.is_min => depths[operand],
            _ => 0.0,
        });
        depths[index] = a.max(b) + sag(a, b, blend);
    }
    depths
}

/// A box around every point where the last of these terms, a whole subtree, is at most `level`.
pub(super) fn of_terms(tree: &Tree, range: RangeInclusive<usize>, level: f64) -> Aabb {
    let (first, terms) = (*range.start(), &tree.terms[range]);
    let depths = depths(terms, first);

    // The value up to which each term can belong to the solid, and whether the nest of unions
    // around it has already been allowed for.
    let mut levels = vec![(level, false); terms.len()];
    for (at, term) in terms.iter().enumerate().rev() {
        match *term {
            Term::Shape { .. } => {}
            Term::Scope { index, child, .. } => {
                let growth = tree.scopes[index].action.growth();
                levels[child - first] = ((levels[at].0 + growth).max(0.0), false);
            }
            Term::Join { left, right, blend } => {
                let inner = match levels[at] {
                    (level, _) if !blend.is_min => (level, false),
                    (level, false) if blend.width() > 0.0 => (level + depths[at], true),
                    unchanged => unchanged,
                };
                (levels[left - first], levels[right - first]) = (inner, inner);
            }
        }
    }

    let mut boxes: Vec<Aabb> = Vec::with_capacity(terms.len());
    for (term, (level, _)) in terms.iter().zip(levels) {
        let of = |term: usize| boxes[term - first];
        boxes.push(match *term {
            Term::Shape { negated: true, .. } | Term::Scope { negated: true, .. } => Aabb::ENDLESS,
            Term::Shape { index, .. } => tree.shapes[index].bounds(level),
            Term::Scope { index, child, .. } => {
                let scope = &tree.scopes[index];
                scope.placement.outer_box(&scope.action.image(&of(child), level))
            }
            Term::Join { left, right, blend } if blend.is_min => of(left).hull(&of(right)),
            Term::Join { left, right, .. } => of(left).overlap(&of(right)),
        });
    }
    boxes.pop().unwrap_or(Aabb::EMPTY)
}

/// The blends of one direction that a term lies directly under.
#[derive(Clone, Copy, Default)]
struct Nest {
    is_min: Option<bool>,
    /// The reach of the whole nest, and its depth.
    base: f64,
    depth: f64,
    total_width: f64,
    widest: f64,
}

impl Nest {
    /// An operand further out than two widths has no effect that a float could hold.
    fn reach(&self) -> f64 {
        self.base + self.total_width.min(self.depth + 2.0 * self.widest)
    }
}

/// For each term, how far from zero its value can be and still shape the field's surface.
pub(super) fn reaches(tree: &Tree) -> Vec<f64> {
    let depths = depths(&tree.terms, 0);
    let mut nests = vec![Nest::default(); tree.terms.len()];
    for (at, term) in tree.terms.iter().enumerate().rev() {
        let fresh = Nest { base: nests[at].reach(), depth: depths[at], ..Nest::default() };
        match *term {
            Term::Shape { .. } => {}
            Term::Scope { index, child, .. } => {
                nests[child] =
                    Nest { base: fresh.base + tree.scopes[index].action.added_reach(), ..fresh };
            }
            Term::Join { left, right, blend } => {
                let mut nest =
                    if nests[at].is_min == Some(blend.is_min) { nests[at] } else { fresh };
                nest.is_min = Some(blend.is_min);
                nest.total_width += blend.width();
                nest.widest = nest.widest.max(blend.width());
                if let Style::Morph(_) = blend.style {
                    nest.base = f64::INFINITY;
                }
                (nests[left], nests[right]) = (nest, nest);
            }
        }
    }
    nests.iter().map(Nest::reach).collect()
}

/// Gives each scope its reach and its guard, and each repeat its window.
pub(super) fn fit_scopes(tree: &mut Tree) -> Result<(), Problem> {
    if tree.scopes.is_empty() {
        return Ok(());
    }
    let reaches = reaches(tree);
    let (mut overlaps, mut flattening) = (vec![1.0f64; tree.terms.len()], 1.0f64);
    for (at, reach) in reaches.into_iter().enumerate() {
        let (index, first, child) = match tree.terms[at] {
            Term::Scope { index, first, child, .. } => (index, first, child),
            Term::Join { left, right, .. } => {
                overlaps[at] = overlaps[left].max(overlaps[right]);
                continue;
            }
            Term::Shape { .. } => continue,
        };
        let action = tree.scopes[index].action;
        let children = |level: f64| of_terms(tree, first..=child, level.max(0.0));
        let inner = children(reach + action.growth());
        let (mut guard, mut window) = (action.image(&inner, reach), Aabb::EMPTY);
        match action {
            Action::Repeat(repetition) => {
                window = window_of(tree, first..=child, repetition.spacing, reach, &inner);
                if repetition.is_wound {
                    guard = guard.grown_by(Vec3::new(0.0, f64::INFINITY, 0.0));
                }
            }
            Action::Modify(Modifier::Taper, _) => {
                flattening = flattening.min(action.flattening(&children(0.0)))
            }
            _ => {}
        }

        let scope = &mut tree.scopes[index];
        (scope.reach, scope.guard, scope.window) = (reach, guard, window);
        overlaps[at] = overlaps[child] * scope.overlap();
        limits::OVERLAPS.check(overlaps[at] as usize, scope.span).map_err(|problem| {
            problem.with_hint("space the copies further apart, or place them with `for`")
        })?;
    }
    tree.shallowest *= flattening;
    Ok(())
}

/// Where a copy of `terms` can give the least value of all, if they are within `reach` in `inner`.
fn window_of(
    tree: &Tree,
    terms: RangeInclusive<usize>,
    spacing: Vec3,
    reach: f64,
    inner: &Aabb,
) -> Aabb {
    let is_distorted = tree.terms[terms.clone()].iter().any(|term| match *term {
        Term::Shape { index, .. } => tree.shapes[index].placement.is_stretched,
        Term::Scope { index, .. } => tree.scopes[index].distorts(),
        Term::Join { .. } => false,
    });
    // By true distances the nearest surface is within half a cell along each axis, however far a
    // value reaches. Only a morph reads distorted values without end, and they get a wider berth.
    let cells = match (is_distorted, reach.is_finite()) {
        (false, _) => 0.5,
        (true, true) => f64::INFINITY,
        (true, false) => 1.5,
    };
    let [solid, near] =
        [0.0, reach.min(spacing.max())].map(|level| of_terms(tree, terms.clone(), level));
    let margins = spacing.map(|side| if side > 0.0 { cells * side } else { f64::INFINITY });
    let window = inner.overlap(&if solid.is_empty() { near } else { solid }.grown_by(margins));
    if window.is_empty() { Aabb::cube(0.0) } else { window }
}
