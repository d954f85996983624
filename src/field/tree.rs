//! A model's n-ary tree to a binary tree of minima and maxima.
//!
//! The negative of a smooth minimum is the smooth maximum of the negatives, so the sign of a
//! subtraction sinks to the leaves, and pruning never has a sign to repair.

use super::leaf::{Placement, Shape};
use crate::scene::Problem;
use crate::scene::catalog::{Operator, Primitive};
use crate::scene::model::{Form, Model};

pub(super) struct Tree {
    /// Operands come before what joins them, and the root is last.
    pub terms: Vec<Term>,
    pub shapes: Vec<Shape>,
    /// Planes that are only ever united sharply with the rest. No term mentions them.
    pub planes: Vec<Shape>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Term {
    Shape { index: usize, negated: bool },
    Join { left: usize, right: usize, blend: Blend },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Blend {
    pub is_min: bool,
    /// In world units; `None` is sharp by the scene's structure.
    pub smooth: Option<f64>,
}

impl Blend {
    pub const SHARP_MIN: Self = Self { is_min: true, smooth: None };

    pub fn width(self) -> f64 {
        self.smooth.unwrap_or(0.0)
    }
}

/// What a node inherits from those above it.
#[derive(Clone, Copy)]
struct Context {
    placement: Placement,
    negated: bool,
    only_sharp_unions_above: bool,
    /// False below a join that comes out empty whatever this node is.
    matters: bool,
}

impl Tree {
    pub fn new(model: &Model) -> Result<Self, Problem> {
        let contexts = contexts(model);
        let mut tree = Self { terms: Vec::new(), shapes: Vec::new(), planes: Vec::new() };
        let mut term_of: Vec<Option<usize>> = vec![None; model.solids.len()];
        for (index, solid) in model.solids.iter().enumerate().rev() {
            let context = contexts[index];
            term_of[index] = match &solid.form {
                _ if !context.matters => None,
                Form::Primitive { primitive, numbers, material } => {
                    let shape = Shape::new(*primitive, numbers, *material, context.placement);
                    if !shape.is_representable() {
                        let hint = "after `scale` and `move`, sizes must be over 1e-9 and positions under 1e10";
                        return Err(Problem::new("this shape is out of range", solid.span, hint));
                    }
                    tree.add_shape(shape, context)
                }
                form => {
                    let (operator, smooth) = form.join();
                    let blend = Blend {
                        is_min: (operator == Operator::Union) != context.negated,
                        smooth: smooth.map(|width| width * context.placement.scale),
                    };
                    if blend.width() > 1e10 {
                        let hint = "after `scale`, `smooth` must be under 1e10";
                        return Err(Problem::new("this blend is out of range", solid.span, hint));
                    }
                    let operands =
                        solid.children.iter().filter_map(|&child| term_of[child as usize]);
                    operands.reduce(|left, right| tree.add(Term::Join { left, right, blend }))
                }
            };
        }
        Ok(tree)
    }

    fn add_shape(&mut self, shape: Shape, context: Context) -> Option<usize> {
        if shape.kind.primitive == Primitive::Plane && context.only_sharp_unions_above {
            self.planes.push(shape);
            return None;
        }
        self.shapes.push(shape);
        Some(self.add(Term::Shape { index: self.shapes.len() - 1, negated: context.negated }))
    }

    fn add(&mut self, term: Term) -> usize {
        self.terms.push(term);
        self.terms.len() - 1
    }
}

fn contexts(model: &Model) -> Vec<Context> {
    let empty = empty_solids(model);
    let root = Context {
        placement: Placement::world(),
        negated: false,
        only_sharp_unions_above: true,
        matters: true,
    };
    let mut contexts = vec![root; model.solids.len()];
    for (index, solid) in model.solids.iter().enumerate() {
        let outer = contexts[index];
        let (operator, smooth) = solid.form.join();
        let inner = Context {
            placement: outer.placement.inside(&solid.form),
            negated: outer.negated,
            only_sharp_unions_above: outer.only_sharp_unions_above
                && operator == Operator::Union
                && smooth.is_none(),
            matters: outer.matters && !empty[index],
        };
        for (position, &child) in solid.children.iter().enumerate() {
            let is_cutter = operator == Operator::Subtract && position > 0;
            contexts[child as usize] = Context { negated: inner.negated != is_cutter, ..inner };
        }
    }
    contexts
}

/// Which nodes are nothing, because of an empty block or a loop with no turns.
fn empty_solids(model: &Model) -> Vec<bool> {
    let mut empty = vec![false; model.solids.len()];
    for (index, solid) in model.solids.iter().enumerate().rev() {
        let mut children = solid.children.iter().map(|&child| empty[child as usize]);
        empty[index] = match solid.form.join().0 {
            _ if matches!(solid.form, Form::Primitive { .. }) => false,
            Operator::Union => children.all(|is_empty| is_empty),
            Operator::Intersect => children.reduce(|a, b| a || b).unwrap_or(true),
            Operator::Subtract => children.next().unwrap_or(true),
        };
    }
    empty
}
