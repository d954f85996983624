//! A small lowered solid on the host, with a bound on how its value changes nearby.

use super::shape_distance;
use crate::math::Vec3;
use crate::scene::graph::Geometry;
use crate::scene::schema::Modifier;
use crate::sdf::bounds::sag;
use crate::sdf::domain_op::{DomainOp, OpAction};
use crate::sdf::shape::EDGES_PER_GROUP;
use crate::sdf::tree::{BlendStyle, Term, Tree};

#[derive(Clone, Copy)]
pub(in crate::sdf) struct Field<'a> {
    pub tree: &'a Tree<'a>,
    pub terms: &'a [Term],
}

#[derive(Clone, Copy)]
pub(in crate::sdf) struct Estimate {
    pub value: f64,
    /// The most that the value changes within the radius that was asked for.
    pub change: f64,
    /// That of the shape which decides the value.
    pub material: u32,
}

impl Field<'_> {
    /// The work of one evaluation, in primitives. `None` if the host cannot evaluate it.
    pub fn cost(&self) -> Option<f64> {
        let mut costs = Vec::with_capacity(self.terms.len());
        for term in self.terms {
            costs.push(match *term {
                Term::Shape { index, .. } => match self.tree.shapes[index].geometry {
                    None => 1.0,
                    Some(Geometry::Curve(_)) => 16.0,
                    Some(Geometry::Outline(edges)) => edges.len().div_ceil(EDGES_PER_GROUP) as f64,
                    Some(_) => return None,
                },
                Term::Join { blend, .. } if matches!(blend.style, BlendStyle::Morph(_)) => {
                    return None;
                }
                Term::Join { left, right, .. } => costs[left] + costs[right],
                Term::DomainOp { index, child, .. } => match self.tree.ops[index].action {
                    OpAction::Modify(Modifier::Displace, _) => return None,
                    OpAction::Repeat(repetition) => repetition.counts.product() * costs[child],
                    _ => 1.0 + costs[child],
                },
            });
        }
        costs.pop().filter(|cost: &f64| cost.is_finite())
    }

    pub fn at(&self, p: Vec3, radius: f64) -> Estimate {
        self.of_term(self.terms.len() - 1, p, radius)
    }

    fn of_term(&self, term: usize, p: Vec3, radius: f64) -> Estimate {
        let signed = |own: Estimate, negated: bool| Estimate {
            value: if negated { -own.value } else { own.value },
            ..own
        };
        match self.terms[term] {
            Term::Shape { index, negated } => {
                let shape = &self.tree.shapes[index];
                let ((origin, axes), material) = (shape.leaf.frame(), shape.leaf.material);
                let value = shape_distance(shape, &shape.leaf.numbers(), axes * (p - origin));
                signed(Estimate { value, change: radius, material }, negated)
            }
            Term::Join { left, right, blend } => {
                let [a, b] = [left, right].map(|operand| self.of_term(operand, p, radius));
                let winner = if (b.value < a.value) == blend.is_min { b } else { a };
                let sag = sag(a.value, b.value, blend);
                let value = if blend.is_min { winner.value - sag } else { winner.value + sag };
                Estimate { value, change: a.change.max(b.change), ..winner }
            }
            Term::DomainOp { index, child, negated, .. } => {
                signed(self.through(&self.tree.ops[index], child, p, radius), negated)
            }
        }
    }

    fn through(&self, op: &DomainOp, child: usize, p: Vec3, radius: f64) -> Estimate {
        let inner = op.warp(p);
        if let OpAction::Repeat(repetition) = op.action {
            return (0..repetition.counts.product() as usize)
                .map(|copy| self.of_term(child, inner - repetition.offset(copy), radius))
                .min_by(|a, b| a.value.total_cmp(&b.value))
                .expect("a repeat with no copies is not lowered");
        }
        let own = self.of_term(child, inner, op.warped_radius(p, radius));
        let value =
            op.isolevels().iter().fold(own.value, |value, from| from.measure(value, inner).0);
        Estimate {
            value: op.finish(value, p),
            change: op.finished_change(own.change, radius),
            ..own
        }
    }
}
