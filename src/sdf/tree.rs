//! An SDF as a binary tree of minima and maxima, with domain ops.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::domain_op::DomainOp;
use super::material::MaterialTable;
use super::row::Row;
use super::shape::Shape;
use crate::math::Vec3;
use crate::parallel::MIN_PER_CORE;
use crate::scene::Span;
use crate::scene::graph::{Blend, Implicit, Material, Section};

#[derive(Default)]
pub(super) struct Tree<'a> {
    /// The origin of render space, in the world.
    pub origin: Vec3,
    /// Whether it has only the scene's glass.
    pub is_glass: bool,
    pub has_instances: bool,
    /// The terms, in postfix order.
    pub terms: Vec<Term>,
    /// For each term, how far from zero its value can be and still shape the surface.
    pub reaches: Vec<f64>,
    /// Set if the terms are a long row.
    pub row: Option<Row>,
    pub shapes: Vec<Shape<'a>>,
    /// The indices of the shapes that are not primitives. A large scene has few, and most passes need only these.
    pub complex: Vec<usize>,
    pub ops: Vec<DomainOp>,
    /// Planes that are only ever united sharply with the rest. No term mentions them.
    pub planes: Vec<Shape<'a>>,
    pub material_table: MaterialTable,
    pub repeats: Vec<Repeat>,
    /// The least slope that uneven scaling leaves any shape with.
    pub min_lipschitz: f64,
    /// The least share of its slope that a taper leaves any.
    pub flattening: f64,
}

impl<'a> Tree<'a> {
    /// An empty tree, with room for so many shapes.
    pub fn with_room(shapes: usize) -> Self {
        let (terms, shapes) = (Vec::with_capacity(2 * shapes + 1), Vec::with_capacity(shapes + 1));
        Self { terms, shapes, min_lipschitz: 1.0, flattening: 1.0, ..Self::default() }
    }

    pub fn shapes_of(&self, terms: &[Term]) -> impl Iterator<Item = &Shape<'a>> {
        terms.iter().filter_map(|term| match *term {
            Term::Shape { index, .. } => Some(&self.shapes[index]),
            _ => None,
        })
    }

    pub fn par_shapes(&self) -> impl IndexedParallelIterator<Item = &Shape<'a>> {
        self.shapes.par_iter().with_min_len(MIN_PER_CORE)
    }

    pub fn complex_shapes(&self) -> impl Iterator<Item = &Shape<'a>> {
        self.complex.iter().map(|&index| &self.shapes[index])
    }

    /// What is known of each formula that is no distance.
    pub fn implicit(&self) -> impl Iterator<Item = Implicit> {
        self.complex_shapes().filter_map(|shape| shape.formula()?.calibration.as_ref()?.implicit)
    }

    pub fn ops_of(&self, terms: RangeInclusive<usize>) -> impl Iterator<Item = &DomainOp> {
        self.terms[terms].iter().filter_map(|term| match *term {
            Term::DomainOp { index, .. } => Some(&self.ops[index]),
            _ => None,
        })
    }

    /// Spares the planes that rays meet analytically, which are the ground. Glass stays glass.
    pub fn apply_section(&mut self, section: Section, materials: &[Material]) {
        let Some(left) = self.terms.len().checked_sub(1) else { return };
        let is_clear =
            |&index: &u32| self.material_table.material(materials, index).most.transmission > 0.0;
        let glass = self.shapes.iter().flat_map(Shape::materials).find(is_clear);
        let mut plane = Shape::section(
            section,
            glass.filter(|_| self.is_glass).unwrap_or(materials.len() as u32 - 1),
        );
        plane.slot = self.shapes.len() + self.ops.len();
        self.terms.push(Term::Shape { index: self.shapes.len(), negated: false });
        self.shapes.push(plane);
        let blend = BlendOp { is_min: false, ..BlendOp::SHARP_MIN };
        self.terms.push(Term::Join { left, right: left + 1, blend });
    }

    /// The origin of each leaf, in the order of their records.
    pub fn leaf_sources(&self) -> Vec<LeafSource> {
        let of = |shape: &Shape| LeafSource { node: shape.node, group: None };
        let mut sources: Vec<_> = self.planes.iter().map(of).collect();
        let of_term = |(at, term): (usize, &Term)| match *term {
            Term::Shape { index, .. } => Some(of(&self.shapes[index])),
            Term::DomainOp { index, first, .. } => {
                let mut shapes = self.shapes_of(&self.terms[first..at]).map(|shape| shape.node);
                let node = shapes.next().unwrap_or(0);
                Some(LeafSource { node, group: shapes.next().map(|_| self.ops[index].span) })
            }
            Term::Join { .. } => None,
        };
        match self.ops.is_empty() {
            true => sources.par_extend(self.par_shapes().map(of)),
            false => sources.extend(self.terms.iter().enumerate().filter_map(of_term)),
        }
        sources
    }
}

/// Where a leaf comes from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LeafSource {
    /// The index of its first shape among the scene graph's nodes. For a section, it is the root's.
    pub node: u32,
    /// The node around the shapes, if the leaf stands for several.
    pub group: Option<Span>,
}

pub(super) struct Repeat {
    pub node: usize,
    /// The index of its domain op, or `None` if it is unrolled.
    pub op: Option<usize>,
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
        blend: BlendOp,
    },
    /// The terms from `first` to `child` are what it holds.
    DomainOp {
        index: usize,
        first: usize,
        child: usize,
        negated: bool,
    },
}

impl Term {
    /// This term, once the one at index `first` has moved to `start`.
    pub fn counted_from(self, first: usize, start: usize) -> Self {
        let moved = |index: usize| index - first + start;
        match self {
            Self::Shape { .. } => self,
            Self::Join { left, right, blend } => {
                Self::Join { left: moved(left), right: moved(right), blend }
            }
            Self::DomainOp { index, first, child, negated } => {
                Self::DomainOp { index, first: moved(first), child: moved(child), negated }
            }
        }
    }

    pub fn is_negated(self) -> bool {
        matches!(self, Self::Shape { negated: true, .. } | Self::DomainOp { negated: true, .. })
    }
}

/// A subtree that starts at index `first`, as it would be if it started at `start`.
pub(super) fn counted_from(
    first: usize,
    start: usize,
    terms: &[Term],
) -> impl Iterator<Item = Term> {
    terms.iter().map(move |term| term.counted_from(first, start))
}

#[derive(Clone, Copy, Debug)]
pub(super) struct BlendOp {
    pub is_min: bool,
    pub style: BlendStyle,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum BlendStyle {
    /// A blend whose width is in the world's units.
    Blend(Blend),
    /// A morph, with the share of the right operand.
    Morph(f64),
    /// The sharp union of a repeat's copies, which is never pruned.
    Copies,
}

impl BlendOp {
    pub const SHARP_MIN: Self = Self { is_min: true, style: BlendStyle::Blend(Blend::Sharp) };

    pub fn width(self) -> f64 {
        match self.style {
            BlendStyle::Blend(Blend::Smooth(width) | Blend::Chamfer(width)) => width,
            _ => 0.0,
        }
    }

    /// The same blend of the operands the other way round.
    pub fn swapped(self) -> Self {
        match self.style {
            BlendStyle::Morph(share) => Self { style: BlendStyle::Morph(1.0 - share), ..self },
            _ => self,
        }
    }
}
