//! On which side of its surface a term's value is the true distance to it, from the structure alone.
//!
//! A minimum is exact outside a union, and too small inside where the operands overlap. A maximum is the
//! reverse. Blends, warps and uneven scales are exact nowhere.

use super::bounds;
use super::domain_op::{DomainOp, OpAction};
use super::shape::{LeafKind, Shape};
use super::tree::{BlendOp, BlendStyle, Term, Tree};
use crate::scene::graph::{BakeSource, Geometry};
use crate::scene::schema::{Modifier, Primitive};

#[derive(Clone, Copy, Default)]
pub(super) struct Exactness {
    pub outside: bool,
    pub inside: bool,
    /// Whether the value does not change along Z, so that it is as exact in the plane z = 0.
    pub is_prismatic: bool,
    /// Whether it has a fractal or a formula, which have no surface to measure from.
    pub has_estimates: bool,
}

impl Exactness {
    /// `known` has the terms before this one.
    pub fn of(tree: &Tree, term: Term, known: &[Self]) -> Self {
        let own = match term {
            Term::Shape { index, .. } => {
                Self::of_shape(&tree.shapes[index], tree.reaches[known.len()])
            }
            Term::Join { left, right, blend } => known[left].joined(known[right], blend),
            Term::DomainOp { index, first, child, .. } => {
                let least_x = || bounds::of_terms(tree, first..=child, 0.0).min.x;
                known[child].through(&tree.ops[index], least_x)
            }
        };
        if term.is_negated() { own.with(own.inside, own.outside) } else { own }
    }

    pub fn holds_at(self, level: f64) -> bool {
        if level > 0.0 { self.outside } else { self.inside }
    }

    pub fn with(self, outside: bool, inside: bool) -> Self {
        Self { outside, inside, ..self }
    }

    /// Its value is read as far out as `reach`.
    fn of_shape(shape: &Shape, reach: f64) -> Self {
        use Primitive::{BevelledBox, Gyroid, Link, Plane, SchwarzD, SchwarzP, Slab, Torus};
        let (numbers, along_z) = (shape.leaf.numbers(), shape.leaf.frame().1.column(2).abs());
        let (mut own, is_even) = (Self::default(), !shape.is_stretched);
        match (&shape.kind, shape.geometry) {
            (LeafKind::Primitive { primitive, .. }, _) => {
                own.is_prismatic = along_z.y < 1e-6
                    && (*primitive == Plane || primitive.is_flat() && along_z.x < 1e-6);
                match primitive {
                    Gyroid | SchwarzP | SchwarzD | Slab | BevelledBox => own,
                    Torus | Link => own.with(is_even, is_even && numbers[1] <= numbers[0]),
                    _ => own.with(is_even, is_even),
                }
            }
            (LeafKind::Curve, _) => own.with(is_even, false),
            (LeafKind::Outline, _) => Self { outside: true, is_prismatic: true, ..own },
            (_, Some(Geometry::Polyhedron(it))) => own.with(true, it.is_convex),
            // An isosurface has no hidden faces, and no finer detail than its lattice holds. Beyond
            // the lattice, its value is only a bound.
            (_, Some(Geometry::BakedShape(baked))) => match baked.source {
                BakeSource::Isosurface(..) => own.with(reach <= baked.margin() * numbers[0], true),
                BakeSource::Mesh(_) => own,
            },
            _ => Self { has_estimates: true, ..own },
        }
    }

    fn joined(self, other: Self, blend: BlendOp) -> Self {
        let is_sharp = blend.width() == 0.0 && !matches!(blend.style, BlendStyle::Morph(_));
        Self {
            outside: is_sharp && blend.is_min && self.outside && other.outside,
            inside: is_sharp && !blend.is_min && self.inside && other.inside,
            is_prismatic: self.is_prismatic && other.is_prismatic,
            has_estimates: self.has_estimates || other.has_estimates,
        }
    }

    /// `least_x` gives where the children's box starts.
    fn through(self, op: &DomainOp, least_x: impl FnOnce() -> f64) -> Self {
        use Modifier::{
            Bend, Displace, Elongate, Extrude, Fillet, Hollow, Offset, Revolve, Round, Shell,
            Taper, Twist,
        };
        let is_measured = op.isolevels().first().is_some_and(|first| first.level == 0.0);
        let (outside, inside) = (self.outside || is_measured, self.inside || is_measured);
        let (outside, inside, stays_prismatic) = match op.action {
            OpAction::Guard => (outside, inside, true),
            OpAction::Repeat(_) => (outside, false, true),
            OpAction::Modify(modifier, [first, second, ..]) => match modifier {
                Offset => (outside && first >= 0.0, inside && first <= 0.0, true),
                Shell | Hollow => (outside && inside, false, true),
                Fillet => (false, op.isolevels().iter().any(|own| own.level > 0.0), true),
                Round => (op.isolevels().iter().any(|own| own.level < 0.0), false, true),
                Extrude if self.is_prismatic && second == 0.0 => (outside, inside, false),
                Revolve if self.is_prismatic && (outside || inside) => {
                    let clearance = least_x() + first;
                    (
                        outside && clearance >= 0.0,
                        inside && clearance > 1e-4 * op.guard.finite_size(),
                        false,
                    )
                }
                Elongate | Bend => (false, false, true),
                Displace | Twist | Taper | Extrude | Revolve => (false, false, false),
            },
        };
        let is_even = !op.transform.is_stretched;
        let is_upright = op.transform.axes.column(2).xy().amax() < 1e-9;
        let is_prismatic = self.is_prismatic && stays_prismatic && is_upright;
        Self { is_prismatic, ..self.with(outside && is_even, inside && is_even) }
    }
}
