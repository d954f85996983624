//! A field as a binary tree of minima and maxima, with scopes.

use super::paint::Palette;
use super::scope::Scope;
use super::shape::Shape;
use crate::scene::model::{Joint, Vec3};

#[derive(Default)]
pub(super) struct Tree<'a> {
    /// In postfix order.
    pub terms: Vec<Term>,
    /// For each term, how far from zero its value can be and still shape the surface.
    pub reaches: Vec<f64>,
    pub shapes: Vec<Shape<'a>>,
    pub scopes: Vec<Scope>,
    /// Planes that are only ever united sharply with the rest. No term mentions them.
    pub planes: Vec<Shape<'a>>,
    pub palette: Palette,
    pub repeats: Vec<Repeat>,
    /// The least slope that uneven scaling leaves any shape with.
    pub shallowest: f64,
}

pub(super) struct Repeat {
    pub solid: usize,
    /// `None` if it is unrolled.
    pub scope: Option<usize>,
    /// The sides of the slab that it cuts its children to.
    pub cell: Vec3,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Term {
    Shape {
        index: usize,
        negated: bool,
    },
    Join {
        left: usize,
        right: usize,
        blend: Blend,
    },
    /// The terms from `first` to `child` are what it holds.
    Scope {
        index: usize,
        first: usize,
        child: usize,
        negated: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Blend {
    pub is_min: bool,
    pub style: Style,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Style {
    /// With its width in the world's units.
    Joint(Joint),
    /// With the share of the right operand.
    Morph(f64),
    /// The sharp union of a repeat's copies, which is never pruned.
    Copies,
}

impl Blend {
    pub const SHARP_MIN: Self = Self { is_min: true, style: Style::Joint(Joint::Sharp) };

    pub fn width(self) -> f64 {
        match self.style {
            Style::Joint(Joint::Smooth(width) | Joint::Chamfer(width)) => width,
            _ => 0.0,
        }
    }

    /// The same blend of the operands the other way round.
    pub fn swapped(self) -> Self {
        match self.style {
            Style::Morph(share) => Self { style: Style::Morph(1.0 - share), ..self },
            _ => self,
        }
    }
}
