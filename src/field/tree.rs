//! A model's n-ary tree to a binary tree of minima and maxima, with scopes.
//!
//! The negative of a smooth minimum is the smooth maximum of the negatives, so the sign of a
//! subtraction sinks to the leaves and the scopes, and pruning never has a sign to repair.

use super::bounds;
use super::paint::Palette;
use super::placement::Placement;
use super::scope::{Action, Scope};
use super::shape::{LeafKind, Shape};
use crate::scene::catalog::{Operator, Primitive};
use crate::scene::limits::{self, MAX_NODES};
use crate::scene::model::{Form, Joint, Model, Repetition, Solid, Vec3};
use crate::scene::{Problem, Span};

/// Copies that are cut to their cells overlap by this share, so that no crack opens between them.
const CELL_OVERLAP: f64 = 1.001;

#[derive(Default)]
pub(super) struct Tree<'a> {
    /// Operands come before what joins them, and the root is last.
    pub terms: Vec<Term>,
    pub shapes: Vec<Shape<'a>>,
    pub scopes: Vec<Scope>,
    /// Planes that are only ever united sharply with the rest. No term mentions them.
    pub planes: Vec<Shape<'a>>,
    pub palette: Palette,
    /// Each repeat's solid, its scope, and the sides of the slab that it cuts its children to.
    pub repeats: Vec<(usize, usize, Vec3)>,
    /// The least slope that uneven scaling leaves any shape with.
    pub shallowest: f64,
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

/// What a node inherits from those above it.
#[derive(Clone, Copy)]
struct Context {
    placement: Placement,
    negated: bool,
    scope_depth: usize,
    shallowest: f64,
    only_sharp_unions_above: bool,
    /// False below a join that comes out empty whatever this node is.
    matters: bool,
}

impl<'a> Tree<'a> {
    pub fn new(model: &'a Model) -> Result<Self, Problem> {
        let contexts = contexts(model)?;
        let mut tree = Self { shallowest: 1.0, ..Self::default() };
        // Each solid's own term, and the first of its whole subtree.
        let mut terms: Vec<(Option<usize>, usize)> = vec![(None, 0); model.solids.len()];
        for (index, solid) in model.solids.iter().enumerate().rev() {
            let context = &contexts[index];
            let first =
                solid.children.last().map_or(tree.terms.len(), |&last| terms[last as usize].1);
            terms[index].1 = first;
            if !context.matters {
                continue;
            }
            let anchor = &contexts[solid.anchor as usize];
            let space = (anchor.placement, anchor.scope_depth);
            let mut material = || tree.palette.index(&model.materials, solid, space);
            let operands = solid.children.iter().filter_map(|&child| terms[child as usize].0);

            terms[index].0 = match &solid.form {
                Form::Shape(geometry) => {
                    let shape = Shape::new(geometry, material(), context.placement);
                    tree.add_shape(shape, context, solid.span)?
                }
                Form::Repeat(repetition) => {
                    let material = material();
                    tree.join(solid, context, operands)?;
                    Some(tree.add_repeat(repetition, (index, first), material, context, solid.span))
                }
                Form::Modify(modifier, numbers) => {
                    tree.join(solid, context, operands)?;
                    let numbers =
                        context.placement.numbers(modifier.declaration().parameters, numbers);
                    Some(tree.add_scope(
                        Action::Modify(*modifier, numbers),
                        first,
                        context,
                        solid.span,
                    ))
                }
                // A morph reads its operands at any distance, so it needs a guard of its own.
                Form::Morph(_) => {
                    tree.join(solid, context, operands)?;
                    Some(tree.add_scope(Action::Guard, first, context, solid.span))
                }
                _ => tree.join(solid, context, operands)?,
            };
            if tree.shapes.len() + tree.planes.len() + tree.scopes.len() > MAX_NODES {
                return Err(limits::too_many_nodes(solid.span));
            }
        }
        bounds::fit_scopes(&mut tree)?;
        Ok(tree)
    }

    /// Folds a solid's children from left to right.
    fn join(
        &mut self,
        solid: &Solid,
        context: &Context,
        operands: impl Iterator<Item = usize>,
    ) -> Result<Option<usize>, Problem> {
        let (operator, joint) = solid.form.join();
        let joint = match joint {
            Joint::Sharp => Joint::Sharp,
            Joint::Smooth(width) => Joint::Smooth(width * context.placement.scale),
            Joint::Chamfer(width) => Joint::Chamfer(width * context.placement.scale),
        };
        let is_min = (operator == Operator::Union) != (context.negated && !is_scope(&solid.form));
        let mut blend = Blend { is_min, style: Style::Joint(joint) };
        if blend.width() > 1e10 || !context.placement.is_representable() {
            return Err(out_of_range(solid.span));
        }
        let mut position = 0.0;
        Ok(operands.reduce(|left, right| {
            if let Form::Morph(amount) = solid.form {
                blend.style = Style::Morph((amount - position).clamp(0.0, 1.0));
                position += 1.0;
            }
            self.add(Term::Join { left, right, blend })
        }))
    }

    fn add_shape(
        &mut self,
        mut shape: Shape<'a>,
        context: &Context,
        span: Span,
    ) -> Result<Option<usize>, Problem> {
        if !shape.is_representable() {
            return Err(out_of_range(span));
        }
        if shape.kind == LeafKind::PLANE && context.only_sharp_unions_above {
            self.planes.push(shape);
            return Ok(None);
        }
        self.shallowest = self.shallowest.min(context.shallowest);
        let is_guarded = shape.kind.is_costly();
        if is_guarded {
            shape.placement = Placement::scaled(context.placement.scale);
        }
        self.shapes.push(shape);
        let negated = context.negated && !is_guarded;
        let term = self.add(Term::Shape { index: self.shapes.len() - 1, negated });
        Ok(Some(if is_guarded { self.add_scope(Action::Guard, term, context, span) } else { term }))
    }

    /// Puts the terms from `first` on into a scope.
    fn add_scope(&mut self, action: Action, first: usize, context: &Context, span: Span) -> usize {
        self.scopes.push(Scope::new(action, context.placement, span));
        let (index, child) = (self.scopes.len() - 1, self.terms.len() - 1);
        self.add(Term::Scope { index, first, child, negated: context.negated })
    }

    fn add_repeat(
        &mut self,
        repetition: &Repetition,
        (solid, first): (usize, usize),
        material: u32,
        context: &Context,
        span: Span,
    ) -> usize {
        let (scale, child) = (context.placement.scale, self.terms.len() - 1);
        let inner = bounds::of_terms(self, first..=child, 0.0);

        // Endless children would reach every cell, so they are cut to their own.
        let cell = repetition.spacing.zip_map(&inner.size(), |spacing, side| {
            if side == f64::INFINITY { CELL_OVERLAP * spacing } else { 0.0 }
        });
        self.repeats.push((solid, self.scopes.len(), cell));
        if cell != Vec3::zeros() {
            let inside = Placement::scaled(scale);
            self.shapes.push(Shape::primitive(Primitive::Slab, cell.as_slice(), material, inside));
            let right = self.add(Term::Shape { index: self.shapes.len() - 1, negated: false });
            self.add(Term::Join {
                left: child,
                right,
                blend: Blend { is_min: false, ..Blend::SHARP_MIN },
            });
        }
        let spacing = repetition.spacing * scale;
        self.add_scope(Action::Repeat(Repetition { spacing, ..*repetition }), first, context, span)
    }

    fn add(&mut self, term: Term) -> usize {
        self.terms.push(term);
        self.terms.len() - 1
    }
}

fn out_of_range(span: Span) -> Problem {
    let hint = "after `scale` and `move`, sizes must be over 1e-9 and under 1e10";
    Problem::new("this is out of range", span, hint)
}

fn is_scope(form: &Form) -> bool {
    matches!(form, Form::Morph(_) | Form::Modify(..) | Form::Repeat(_))
}

fn contexts(model: &Model) -> Result<Vec<Context>, Problem> {
    let empty = empty_solids(model);
    let root = Context {
        placement: Placement::scaled(1.0),
        negated: false,
        scope_depth: 0,
        shallowest: 1.0,
        only_sharp_unions_above: true,
        matters: true,
    };
    let mut contexts = vec![root; model.solids.len()];
    for (index, solid) in model.solids.iter().enumerate() {
        contexts[index].matters &= !empty[index];
        let (outer, is_scope) = (contexts[index], is_scope(&solid.form));
        let (operator, joint) = solid.form.join();
        let inner = Context {
            placement: outer.placement.inside(&solid.form),
            negated: outer.negated && !is_scope,
            scope_depth: outer.scope_depth + usize::from(is_scope),
            shallowest: match solid.form {
                Form::Stretch(factors) => outer.shallowest * factors.min() / factors.max(),
                _ => outer.shallowest,
            },
            only_sharp_unions_above: outer.only_sharp_unions_above
                && matches!((operator, joint, is_scope), (Operator::Union, Joint::Sharp, false)),
            matters: outer.matters,
        };
        limits::SCOPES.check(inner.scope_depth, solid.span)?;
        for (position, &child) in solid.children.iter().enumerate() {
            let is_cutter = operator == Operator::Subtract && position > 0;
            contexts[child as usize] = Context { negated: inner.negated != is_cutter, ..inner };
        }
    }
    Ok(contexts)
}

/// Which nodes are nothing, because of an empty block, or a loop or a repeat with no turns.
fn empty_solids(model: &Model) -> Vec<bool> {
    let mut empty = vec![false; model.solids.len()];
    for (index, solid) in model.solids.iter().enumerate().rev() {
        let mut children = solid.children.iter().map(|&child| empty[child as usize]);
        empty[index] = match (&solid.form, solid.form.join().0) {
            (Form::Shape(_), _) => false,
            (Form::Repeat(repetition), _) if repetition.counts.min() == 0.0 => true,
            (_, Operator::Union) => children.all(|is_empty| is_empty),
            (_, Operator::Intersect) => children.reduce(|a, b| a || b).unwrap_or(true),
            (_, Operator::Subtract) => children.next().unwrap_or(true),
        };
    }
    empty
}
