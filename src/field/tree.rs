//! A field as a binary tree of minima and maxima, with scopes.

use super::paint::Palette;
use super::scope::Scope;
use super::shape::Shape;
use crate::math::Vec3;
use crate::scene::Span;
use crate::scene::model::{Joint, Material, Section};

#[derive(Default)]
pub(super) struct Tree<'a> {
    /// Of render space, in the world.
    pub origin: Vec3,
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

impl Tree<'_> {
    /// Spares the planes that rays meet analytically, which are the ground. Glass stays glass.
    pub fn cut_open(&mut self, section: Section, materials: &[Material], is_glass: bool) {
        let Some(left) = self.terms.len().checked_sub(1) else { return };
        let is_clear =
            |&index: &u32| self.palette.material(materials, index).finish.transmission > 0.0;
        let glass = self.shapes.iter().map(|shape| shape.leaf.material).find(is_clear);
        let mut plane = Shape::section(
            section,
            glass.filter(|_| is_glass).unwrap_or(materials.len() as u32 - 1),
        );
        plane.slot = self.shapes.len() + self.scopes.len();
        self.terms.push(Term::Shape { index: self.shapes.len(), negated: false });
        self.shapes.push(plane);
        let blend = Blend { is_min: false, ..Blend::SHARP_MIN };
        self.terms.push(Term::Join { left, right: left + 1, blend });
    }

    /// The origin of each leaf, in the order of their records.
    pub fn origins(&self) -> Vec<Origin> {
        let of = |shape: &Shape| Origin { solid: shape.solid, group: None };
        let of_term = |(at, term): (usize, &Term)| match *term {
            Term::Shape { index, .. } => Some(of(&self.shapes[index])),
            Term::Scope { index, first, .. } => {
                let mut shapes = self.terms[first..at].iter().filter_map(|term| match *term {
                    Term::Shape { index, .. } => Some(self.shapes[index].solid),
                    _ => None,
                });
                let solid = shapes.next().unwrap_or(0);
                Some(Origin { solid, group: shapes.next().map(|_| self.scopes[index].span) })
            }
            Term::Join { .. } => None,
        };
        self.planes
            .iter()
            .map(of)
            .chain(self.terms.iter().enumerate().filter_map(of_term))
            .collect()
    }
}

/// Where a leaf comes from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    /// Its first shape among the model's solids; the root for a section.
    pub solid: u32,
    /// If it stands for several shapes, the node around them.
    pub group: Option<Span>,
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
