//! Where a field's surface can be, and which shapes can matter where.

use super::Aabb;
use super::leaf::LeafKind;
use super::tree::{Blend, Term, Tree};

/// How far the smooth minimum of `a` and `b` lies below the sharp one.
fn sag(a: f64, b: f64, width: f64) -> f64 {
    let overlap = width - (a - b).abs();
    if overlap > 0.0 { overlap * overlap / (4.0 * width) } else { 0.0 }
}

/// A box around every point where the field is not positive.
pub(super) fn of_surface(tree: &Tree) -> Aabb {
    let terms = &tree.terms;

    // How far a nest of unions can lie below the least of its operands. Along a chain this stays
    // under the widest blend, however long the chain is.
    let mut depth = vec![0.0f64; terms.len()];
    for (index, term) in terms.iter().enumerate() {
        if let Term::Join { left, right, blend: blend @ Blend { is_min: true, .. } } = *term {
            depth[index] =
                depth[left].max(depth[right]) + sag(depth[left], depth[right], blend.width());
        }
    }

    // The value up to which each term can belong to the solid, and whether the nest of unions
    // around it has already been allowed for.
    let mut levels = vec![(0.0, false); terms.len()];
    for (index, term) in terms.iter().enumerate().rev() {
        let Term::Join { left, right, blend } = *term else { continue };
        let inner = match levels[index] {
            (level, _) if !blend.is_min => (level, false),
            (level, false) if blend.width() > 0.0 => (level + depth[index], true),
            unchanged => unchanged,
        };
        (levels[left], levels[right]) = (inner, inner);
    }

    let mut boxes: Vec<Aabb> = Vec::with_capacity(terms.len());
    for (term, (level, _)) in terms.iter().zip(levels) {
        boxes.push(match *term {
            Term::Shape { negated: true, .. } => Aabb::ENDLESS,
            Term::Shape { index, .. } => tree.shapes[index].bounds(level),
            Term::Join { left, right, blend } if blend.is_min => boxes[left].hull(&boxes[right]),
            Term::Join { left, right, .. } => boxes[left].overlap(&boxes[right]),
        });
    }
    boxes.pop().unwrap_or(Aabb::EMPTY)
}

/// A box outside which every shape but the planes is above `level`.
pub(super) fn of_bounded_shapes(tree: &Tree, level: f64) -> Aabb {
    let bounded = tree.shapes.iter().filter(|shape| shape.kind != LeafKind::PLANE);
    bounded.fold(Aabb::EMPTY, |hull, shape| hull.hull(&shape.bounds(level)))
}

/// A term at a point where every bounded shape is at least some margin M away.
#[derive(Clone, Copy)]
enum Distant {
    /// Its magnitude is at least `M - slack`.
    Far { positive: bool, slack: f64 },
    /// It equals `term` of the outskirts wherever the magnitude of either is under `M - slack`.
    Near { term: usize, slack: f64 },
}

/// The field without its bounded shapes, and the margin from them beyond which that has the same
/// surface as the whole field.
pub(super) fn outskirts(tree: &Tree) -> (f64, Vec<Term>) {
    use Distant::{Far, Near};

    let mut kept = Vec::new();
    let mut keep = |term, slack| {
        kept.push(term);
        Near { term: kept.len() - 1, slack }
    };
    let mut states: Vec<Distant> = Vec::with_capacity(tree.terms.len());
    for term in &tree.terms {
        states.push(match *term {
            Term::Shape { index, .. } if tree.shapes[index].kind == LeafKind::PLANE => {
                keep(*term, 0.0)
            }
            Term::Shape { negated, .. } => Far { positive: !negated, slack: 0.0 },
            Term::Join { left, right, blend } => match (states[left], states[right]) {
                (Near { term: left, slack: a }, Near { term: right, slack: b }) => {
                    keep(Term::Join { left, right, blend }, a.max(b) + blend.width())
                }
                (left, right) => join_with_far(left, right, blend),
            },
        });
    }
    match states.pop() {
        Some(Near { term, slack }) => (slack, kept[..=term].to_vec()),
        Some(Far { slack, .. }) => (slack, Vec::new()),
        None => (0.0, Vec::new()),
    }
}

fn join_with_far(left: Distant, right: Distant, blend: Blend) -> Distant {
    use Distant::{Far, Near};

    // A minimum is decided by a far negative operand, and a maximum by a far positive one.
    let decides = |state| matches!(state, Far { positive, .. } if positive != blend.is_min);
    match (left, right) {
        (decisive, _) | (_, decisive) if decides(decisive) => decisive,
        (Far { positive, slack: a }, Far { slack: b, .. }) => {
            Far { positive, slack: a.max(b) + sag(a, b, blend.width()) }
        }
        (Near { term, slack }, Far { slack: far, .. })
        | (Far { slack: far, .. }, Near { term, slack }) => {
            Near { term, slack: slack.max(far + blend.width()) }
        }
        (Near { .. }, Near { .. }) => unreachable!("one operand is far"),
    }
}
