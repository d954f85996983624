//! A subtree as a list of steps that the host evaluates in double precision, and prunes to a ball.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use smallvec::{SmallVec, smallvec};

use super::Isolevel;
use super::host_leaf::{HostLeaf, Soups};
use crate::math::{Aabb, Vec3};
use crate::scene::graph::Blend;
use crate::sdf::bounds::sag;
use crate::sdf::domain_op::{DomainOp, OpAction};
use crate::sdf::tree::{BlendOp, BlendStyle, Term, Tree};

/// The most steps, with every copy of a repeat written out.
const MAX_STEPS: usize = 1 << 21;
const FAR: f64 = 1e14;

/// Steps are in postfix order, over a stack of points and a stack of values.
#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Constant(f64),
    Leaf(&'a HostLeaf<'a>),
    /// The vector is where a repeat's copy lies.
    Enter(&'a DomainOp, Vec3),
    /// Replaces the value by one that is measured from a boundary.
    Measure(&'a Isolevel),
    Leave(&'a DomainOp),
    Negate,
    Join(BlendOp),
}

/// What is known of a tape's value within a ball.
#[derive(Clone, Copy, Default)]
pub(super) struct Bound {
    /// The value at the centre.
    pub value: f64,
    /// The most that the value differs from that.
    pub change: f64,
    /// Whether it is anything but the distance to one primitive.
    pub is_composite: bool,
    /// Whether the ball is larger than the features of a shape in it.
    pub has_small_features: bool,
}

/// What a subtree's steps point to.
pub(super) struct Subtree<'a> {
    tree: &'a Tree<'a>,
    terms: RangeInclusive<usize>,
    /// By the index of the shape.
    leaves: HashMap<usize, HostLeaf<'a>>,
    /// By the index of the term. Each sharp join has become a hairline chamfer.
    blends: HashMap<usize, BlendOp>,
    /// What joins a repeat's copies.
    copies: BlendOp,
}

impl<'a> Subtree<'a> {
    /// The value is zero on a face where two solids touch, and on the lid of a flush cut. Chamfering each
    /// join by `hairline` takes it off zero there, so that no surface is found. A join of the other kind
    /// around that one must outdo it.
    pub fn new(tree: &'a Tree<'a>, terms: RangeInclusive<usize>, hairline: f64) -> Option<Self> {
        let (mut leaves, mut blends, mut soups) = (HashMap::new(), HashMap::new(), Soups::new());
        // For each operand: whether its last join is a minimum, and how often its joins alternate.
        let mut nests: Vec<(Option<bool>, i32)> = Vec::new();
        for at in terms.clone() {
            match tree.terms[at] {
                Term::Shape { index, .. } => {
                    leaves.insert(index, HostLeaf::new(&tree.shapes[index], hairline, &mut soups)?);
                    nests.push((None, 0));
                }
                Term::DomainOp { .. } => nests.last_mut()?.0 = None,
                Term::Join { mut blend, .. } => {
                    let turns = |(is_min, count)| count + i32::from(is_min != Some(blend.is_min));
                    let count = turns(nests.pop()?).max(turns(nests.pop()?));
                    let width = hairline * 2f64.powi(count.min(6));
                    if blend.width() < width && !matches!(blend.style, BlendStyle::Morph(_)) {
                        blend.style = BlendStyle::Blend(Blend::Chamfer(width));
                    }
                    blends.insert(at, blend);
                    nests.push((Some(blend.is_min), count));
                }
            }
        }
        let copies = BlendOp { is_min: true, style: BlendStyle::Blend(Blend::Chamfer(hairline)) };
        Some(Self { tree, terms, leaves, blends, copies })
    }

    /// The steps that give its value within a ball. `None` if there are too many.
    pub fn steps(&'a self, centre: Vec3, radius: f64) -> Option<Vec<Step<'a>>> {
        let mut steps = Vec::new();
        self.add_backwards(self.terms.clone(), (centre, radius), &mut steps)?;
        steps.reverse();
        Some(steps)
    }

    /// This recurses only into domain ops, whose depth has a limit.
    fn add_backwards(
        &'a self,
        terms: RangeInclusive<usize>,
        ball @ (centre, radius): (Vec3, f64),
        steps: &mut Vec<Step<'a>>,
    ) -> Option<()> {
        let mut next = terms.end() + 1;
        while next > *terms.start() {
            next -= 1;
            let term = self.tree.terms[next];
            steps.extend(term.is_negated().then_some(Step::Negate));
            match term {
                Term::Shape { index, .. } => steps.push(Step::Leaf(&self.leaves[&index])),
                Term::Join { .. } => steps.push(Step::Join(self.blends[&next])),
                Term::DomainOp { index, first, child, .. } => {
                    let op = &self.tree.ops[index];
                    let offsets = copies_near(op, ball)?;
                    steps.extend(offsets.is_empty().then_some(Step::Constant(FAR)));
                    for (number, &offset) in (1..offsets.len() + 1).rev().zip(&offsets) {
                        let joins = joins_after(number, offsets.len());
                        steps.extend(std::iter::repeat_n(Step::Join(self.copies), joins));
                        steps.push(Step::Leave(op));
                        steps.extend(op.isolevels().iter().rev().map(Step::Measure));
                        let inner = (op.warp(centre) - offset, op.warped_radius(centre, radius));
                        self.add_backwards(first..=child, inner, steps)?;
                        steps.push(Step::Enter(op, offset));
                    }
                    next = first;
                }
            }
        }
        (steps.len() <= MAX_STEPS).then_some(())
    }
}

/// How many joins follow the operand with this number, from 1 to `count`, in a balanced tree. In a chain,
/// pruning would keep every copy that is about as near as those before it.
fn joins_after(number: usize, count: usize) -> usize {
    let left_over = if number == count { count.count_ones() - 1 } else { 0 };
    (number.trailing_zeros() + left_over) as usize
}

/// Where the copies lie whose windows a ball reaches. Any op but a repeat has one copy.
fn copies_near(op: &DomainOp, (centre, radius): (Vec3, f64)) -> Option<Vec<Vec3>> {
    let OpAction::Repeat(repetition) = op.action else { return Some(vec![Vec3::zeros()]) };
    let (spacing, [least, most]) = (repetition.spacing, repetition.indices());
    let seen = Aabb::cube(radius).moved(op.warp(centre) - repetition.start());
    let mut offsets = vec![repetition.start()];
    for axis in (0..3).filter(|&axis| spacing[axis] > 0.0) {
        let [first, last] = [seen.min - op.window.max, seen.max - op.window.min]
            .map(|end| (end[axis] / spacing[axis]).round().clamp(least[axis], most[axis]));
        if (last - first + 1.0) * offsets.len() as f64 > MAX_STEPS as f64 {
            return None;
        }
        let step = Vec3::ith(axis, spacing[axis]);
        let row =
            |&start: &Vec3| (first as i64..=last as i64).map(move |i| start + i as f64 * step);
        offsets = offsets.iter().flat_map(row).collect();
    }
    Some(offsets)
}

/// The values at points that are so close together that a surface between them is flat.
pub(super) fn evaluate<const N: usize>(steps: &[Step], mut points: [Vec3; N]) -> [f64; N] {
    let mut outer = SmallVec::<[[Vec3; N]; 4]>::new();
    let mut values: SmallVec<[[f64; N]; 8]> = smallvec![];
    for step in steps {
        let last = values.len().wrapping_sub(1);
        match *step {
            Step::Constant(value) => values.push([value; N]),
            Step::Leaf(leaf) => values.push(leaf.evaluate(points)),
            Step::Enter(op, offset) => {
                outer.push(points);
                points = points.map(|p| op.warp(p) - offset);
            }
            Step::Measure(isolevel) => {
                let (value, gradient) = isolevel.measure(values[last][0], points[0]);
                values[last] = points.map(|p| value + gradient.dot(&(p - points[0])));
            }
            Step::Leave(op) => {
                points = outer.pop().expect("an op is entered before it is left");
                values[last] = std::array::from_fn(|i| op.finish(values[last][i], points[i]));
            }
            Step::Negate => values[last] = values[last].map(|value| -value),
            Step::Join(blend) => {
                let (a, b) = (values[last - 1], values.remove(last));
                values[last - 1] = std::array::from_fn(|i| join(a[i], b[i], blend));
            }
        }
    }
    values[0]
}

fn join(a: f64, b: f64, blend: BlendOp) -> f64 {
    match blend.style {
        BlendStyle::Morph(share) => (1.0 - share) * a + share * b,
        _ if blend.is_min => a.min(b) - sag(a, b, blend),
        _ => a.max(b) + sag(a, b, blend),
    }
}

/// The steps that matter within a ball, as in `kernels/accel/classify.cl`.
pub(super) fn prune<'a>(steps: &[Step<'a>], centre: Vec3, radius: f64) -> (Vec<Step<'a>>, Bound) {
    let (mut kept, mut ball) = (Vec::with_capacity(steps.len().min(64)), (centre, radius));
    // Each entry of both stacks has the index in `kept` at which its steps start.
    let mut outer = SmallVec::<[(usize, (Vec3, f64)); 4]>::new();
    let mut operands = SmallVec::<[(usize, Bound); 8]>::new();
    for &step in steps {
        let last = operands.len().wrapping_sub(1);
        match step {
            Step::Constant(value) => {
                operands.push((kept.len(), Bound { value, ..Bound::default() }))
            }
            Step::Leaf(leaf) => operands.push((kept.len(), leaf.bound(ball.0, ball.1, radius))),
            Step::Enter(op, offset) => {
                outer.push((kept.len(), ball));
                ball = (op.warp(ball.0) - offset, op.warped_radius(ball.0, ball.1));
            }
            Step::Measure(isolevel) => {
                let (start, bound) = &mut operands[last];
                let value = isolevel.measure(bound.value, ball.0).0;
                // Away from the boundary, the operand has only its sign to give.
                if (value - isolevel.level).abs() > ball.1 + isolevel.boundary.sign_tolerance() {
                    kept.truncate(*start);
                    kept.push(Step::Constant(FAR.copysign(value - isolevel.level)));
                    bound.has_small_features = false;
                }
                *bound = Bound { value, change: ball.1, is_composite: true, ..*bound };
            }
            Step::Leave(op) => {
                let bound = &mut operands[last].1;
                let start;
                (start, ball) = outer.pop().expect("an op is entered before it is left");
                bound.value = op.finish(bound.value, ball.0);
                bound.change = op.finished_change(bound.change, ball.1);
                bound.is_composite |= op.distorts() || op.action.has_two_sides();
                operands[last].0 = start;
            }
            Step::Negate => operands[last].1.value *= -1.0,
            Step::Join(blend) => {
                let ((start, a), (middle, b)) = (operands[last - 1], operands.remove(last));
                let is_decided = !matches!(blend.style, BlendStyle::Morph(_))
                    && (a.value - b.value).abs() > blend.width() + a.change + b.change;
                if is_decided {
                    let b_wins = (b.value < a.value) == blend.is_min;
                    kept.drain(if b_wins { start..middle } else { middle..kept.len() });
                    operands[last - 1].1 = if b_wins { b } else { a };
                    continue;
                }
                operands[last - 1].1 = Bound {
                    value: join(a.value, b.value, blend),
                    change: a.change.max(b.change),
                    is_composite: true,
                    has_small_features: a.has_small_features || b.has_small_features,
                };
            }
        }
        kept.push(step);
    }
    (kept, operands[0].1)
}
