//! Where an SDF's surface can be, and where each of its domain ops can matter.

use std::ops::RangeInclusive;

use super::domain_op::{DomainOp, OpAction};
use super::extent::Extent;
use super::modifier;
use super::row::Row;
use super::shape::Shape;
use super::tree::{BlendOp, BlendStyle, Term, Tree};
use crate::math::{Aabb, Vec3};
use crate::scene::graph::Blend;
use crate::scene::schema::Modifier;
use crate::scene::{Diagnostic, limits};

/// How far a blend of `a` and `b` lies beyond the sharp one.
pub(super) fn sag(a: f64, b: f64, blend: BlendOp) -> f64 {
    let overlap = blend.width() - (a - b).abs();
    match blend.style {
        _ if overlap <= 0.0 => 0.0,
        BlendStyle::Blend(Blend::Chamfer(_)) => overlap / 2.0,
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

/// For each of these terms, a whole subtree that starts at `first`: the value up to which it can
/// belong to the solid where the last is at most `level`.
fn levels(tree: &Tree, terms: &[Term], first: usize, level: f64) -> impl Iterator<Item = f64> {
    let depths = depths(terms, first);

    // Each level comes with whether the nest of unions around it has already been allowed for.
    let mut levels = vec![(level, false); terms.len()];
    for (at, term) in terms.iter().enumerate().rev() {
        match *term {
            Term::Shape { .. } => {}
            Term::DomainOp { index, child, .. } => {
                let growth = tree.ops[index].action.growth();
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

    levels.into_iter().map(|(level, _)| level)
}

/// A box around every point where the last of these terms, a whole subtree, is at most `level`.
pub(super) fn of_terms(tree: &Tree, range: RangeInclusive<usize>, level: f64) -> Aabb {
    extent_of_terms(tree, range, level).aabb
}

/// A box around a tree of its own, over the shapes and domain ops of `tree`.
pub(super) fn of_solid(tree: &Tree, terms: &[Term]) -> Aabb {
    extent(tree, terms, 0, 0.0).aabb
}

fn extent_of_terms(tree: &Tree, range: RangeInclusive<usize>, level: f64) -> Extent {
    extent(tree, &tree.terms[range.clone()], *range.start(), level)
}

fn extent(tree: &Tree, terms: &[Term], first: usize, level: f64) -> Extent {
    let mut extents: Vec<Extent> = Vec::new();
    for (term, level) in terms.iter().zip(levels(tree, terms, first, level)) {
        let mut operand = || extents.pop().expect("the terms are in postfix order");
        let own = match *term {
            Term::Shape { index, .. } => tree.shapes[index].bounds(level).into(),
            Term::DomainOp { index, .. } => {
                let op = &tree.ops[index];
                op.children_extent(operand(), level)
                    .image(&op.action, level)
                    .transformed(&op.transform)
            }
            Term::Join { blend, .. } if blend.is_min => operand().hull(operand()),
            Term::Join { .. } => operand().overlap(operand()),
        };
        extents.push(if term.is_negated() { Aabb::INFINITE.into() } else { own });
    }
    extents.pop().unwrap_or(Aabb::EMPTY.into())
}

/// Of a ball at the centre of the solid's box that holds the solid, if it is much smaller than the
/// box's own. Only a small tree is searched: a large one has a grid that skips the corners.
pub(super) fn radius(tree: &Tree, aabb: &Aabb) -> Option<f64> {
    const MAX_TERMS: usize = 512;
    if tree.terms.len() > MAX_TERMS || aabb.is_empty() || aabb.is_infinite() {
        return None;
    }
    let (centre, mut radii) = (aabb.centre(), Vec::<f64>::new());
    let levels: Vec<_> = levels(tree, &tree.terms, 0, 0.0).collect();
    let corner = |own: Aabb| (own.min - centre).abs().sup(&(own.max - centre).abs()).norm();
    // `own` is the shape's box in the world.
    let furthest = |shape: &Shape, own: Aabb, level: f64| {
        shape.radius().map_or(corner(own), |radius| (own.centre() - centre).norm() + radius + level)
    };
    for (at, term) in tree.terms.iter().enumerate() {
        let mut operand = || radii.pop().expect("the terms are in postfix order");
        let own = match *term {
            Term::Shape { negated: true, .. } => f64::INFINITY,
            Term::Shape { index, .. } => {
                let shape = &tree.shapes[index];
                furthest(shape, shape.bounds(levels[at]), levels[at])
            }
            Term::DomainOp { index, child, negated, .. } => {
                // What it holds was measured in another space.
                operand();
                let DomainOp { action, transform, guard, .. } = &tree.ops[index];
                match (action, tree.terms[child]) {
                    _ if negated => f64::INFINITY,
                    (OpAction::Guard, Term::Shape { index, .. }) if !transform.is_stretched => {
                        furthest(&tree.shapes[index], transform.outer_box(guard), levels[child])
                    }
                    _ => corner(transform.outer_box(guard)),
                }
            }
            Term::Join { blend, .. } if blend.is_min => operand().max(operand()),
            Term::Join { .. } => operand().min(operand()),
        };
        radii.push(own);
    }
    radii.pop().filter(|&radius| radius < 0.85 * aabb.radius())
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
    /// A boundary above reads true distances. In the next warp, the reach grows by this share for that.
    excess: f64,
}

impl Nest {
    /// The total width is an exact bound. In a long chain, what an operand changes shrinks with
    /// each blend that passes it on, so two widths beyond the depth are taken to be enough.
    fn reach(&self) -> f64 {
        self.base + self.total_width.min(self.depth + 2.0 * self.widest)
    }
}

/// For each term, how far from zero its value can be and still shape the SDF's surface.
fn reaches(tree: &Tree) -> Vec<f64> {
    let depths = depths(&tree.terms, 0);
    // Backwards through postfix order, each term's nest is the last that has been pushed.
    let (mut nests, mut reaches) = (vec![Nest::default()], vec![0.0; tree.terms.len()]);
    for (at, term) in tree.terms.iter().enumerate().rev() {
        let own = nests.pop().expect("the terms are in postfix order");
        reaches[at] = own.reach();
        let fresh =
            Nest { base: own.reach(), depth: depths[at], excess: own.excess, ..Nest::default() };
        match *term {
            Term::Shape { .. } => {}
            Term::DomainOp { index, .. } => {
                let op = &tree.ops[index];
                let (spent, left) =
                    if op.distorts() { (fresh.excess, 0.0) } else { (0.0, fresh.excess) };
                let base = (fresh.base + op.action.added_reach()) * (1.0 + spent);
                nests.push(Nest { base, excess: left.max(op.children_lipschitz() - 1.0), ..fresh });
            }
            Term::Join { blend, .. } => {
                let mut nest = if own.is_min == Some(blend.is_min) { own } else { fresh };
                nest.is_min = Some(blend.is_min);
                nest.total_width += blend.width();
                nest.widest = nest.widest.max(blend.width());
                if let BlendStyle::Morph(_) = blend.style {
                    nest.base = f64::INFINITY;
                }
                nests.extend([nest; 2]);
            }
        }
    }
    reaches
}

/// Gives each term its reach, each domain op its guard, and each repeat its window.
pub(super) fn fit(tree: &mut Tree) -> Result<(), Diagnostic> {
    tree.row = Row::of(tree);
    tree.reaches = tree.row.as_ref().map_or_else(|| reaches(tree), |row| row.reaches(tree));
    if tree.ops.is_empty() {
        return Ok(());
    }

    let (mut overlaps, mut flattening) = (vec![1.0f64; tree.terms.len()], 1.0f64);
    for at in 0..tree.terms.len() {
        let (index, first, child) = match tree.terms[at] {
            Term::DomainOp { index, first, child, .. } => (index, first, child),
            Term::Join { left, right, .. } => {
                overlaps[at] = overlaps[left].max(overlaps[right]);
                continue;
            }
            Term::Shape { .. } => continue,
        };
        let (action, reach) = (tree.ops[index].action, tree.reaches[at]);
        let children = |level: f64| extent_of_terms(tree, first..=child, level.max(0.0));
        let inner = tree.ops[index].children_extent(children(reach + action.growth()), reach);
        let (mut guard, mut window) = (inner.image(&action, reach).aabb, Aabb::EMPTY);
        match action {
            OpAction::Repeat(repetition) => {
                window = window_of(tree, first..=child, repetition.spacing, reach, &inner.aabb);
                if repetition.is_wound {
                    guard = guard.grown_by(Vec3::new(0.0, f64::INFINITY, 0.0));
                }
            }
            OpAction::Modify(Modifier::Taper, [rate, ..]) => {
                flattening = flattening.min(modifier::flattening(&children(0.0).aabb, rate))
            }
            _ => {}
        }

        let op = &mut tree.ops[index];
        (op.reach, op.guard, op.window) = (reach, guard, window);
        overlaps[at] = overlaps[child] * op.overlap();
        limits::OVERLAPS.check(overlaps[at] as usize, op.span).map_err(|diagnostic| {
            diagnostic.with_hint(match action {
                OpAction::Repeat(repetition) if repetition.is_wound => {
                    "each turn that a `bend` winds its children through is a copy; bend less, or shorten them"
                }
                _ => "space the copies further apart, or place them with `for`",
            })
        })?;
    }
    tree.flattening = flattening;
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
        Term::Shape { index, .. } => tree.shapes[index].is_stretched,
        Term::DomainOp { index, .. } => tree.ops[index].distorts(),
        Term::Join { .. } => false,
    });
    // By true distances the nearest surface is within half a cell along each axis, however far a
    // value reaches. Only a morph reads distorted values without end, and they get a wider berth.
    let cells = match (is_distorted, reach.is_finite()) {
        (false, _) => 0.5,
        (true, true) => f64::INFINITY,
        (true, false) => 1.5,
    };
    let mut core = of_terms(tree, terms.clone(), 0.0);
    if core.is_empty() {
        core = of_terms(tree, terms, reach.min(spacing.max()));
    }
    let margins = spacing.map(|side| if side > 0.0 { cells * side } else { f64::INFINITY });
    let window = inner.overlap(&core.grown_by(margins));
    if window.is_empty() { Aabb::cube(0.0) } else { window }
}
