//! A model's n-ary tree to a [`Tree`], in one walk.
//!
//! The negative of a smooth minimum is the smooth maximum of the negatives, so the sign of a
//! subtraction sinks to the leaves and the scopes, and pruning never has a sign to repair.

use super::placement::Placement;
use super::scope::{Action, Scope};
use super::shape::{self, LeafKind, Shape};
use super::tree::{Blend, Repeat, Style, Term, Tree};
use super::{FEW_SHAPES, bounds};
use crate::math::{Aabb, Vec3};
use crate::scene::catalog::{Operator, Primitive};
use crate::scene::limits::{self, MAX_NODES};
use crate::scene::model::{Form, Geometry, Joint, Model, Repetition, Solid};
use crate::scene::{Problem, Span};

/// Copies that are cut to their cells overlap by this share, so that no crack opens between them.
const CELL_OVERLAP: f64 = 1.001;
/// A grid prunes copies better than a loop over them, so a repeat is unrolled up to this size...
const UNROLLED_TERMS: usize = 4096;
const UNROLLED_SOLIDS: usize = 8 * UNROLLED_TERMS;
/// ...while the whole tree stays under this one.
const MAX_TERMS_BY_UNROLLING: usize = 1 << 17;

/// What a solid inherits from those above it.
#[derive(Clone, Copy)]
struct Context {
    placement: Placement,
    negated: bool,
    scope_depth: usize,
    shallowest: f64,
    only_sharp_unions_above: bool,
    /// False in a loop or a morph, where a grid may have to keep everything.
    is_pruned: bool,
    /// Whether render space has an origin of its own.
    is_rebased: bool,
}

/// A solid whose children are being visited.
struct Visit {
    solid: usize,
    /// Tells apart the visits to one solid in the copies of a repeat.
    serial: u32,
    context: Context,
    next_child: usize,
    /// What the children so far come to, and how many had a term.
    joined: Option<usize>,
    operands: u32,
    before: Lengths,
    /// The copy that is being made, if this is a repeat that is being unrolled.
    copy: Option<usize>,
}

/// Of a tree's lists.
#[derive(Clone, Copy)]
struct Lengths {
    terms: usize,
    shapes: usize,
    scopes: usize,
    repeats: usize,
}

struct Folder<'a> {
    model: &'a Model,
    tree: Tree<'a>,
    /// From the root down.
    visits: Vec<Visit>,
    serial: u32,
    /// Whether the model has too many shapes for generated code, even with each repeat as one copy.
    has_many_shapes: bool,
}

/// Measures from `origin`, and leaves out the solids that `omitted` marks.
pub(super) fn fold<'a>(
    model: &'a Model,
    origin: Vec3,
    omitted: &[bool],
    is_glass: bool,
) -> Result<Tree<'a>, Problem> {
    let empty = empty_solids(model, omitted);
    // Most planes are met analytically, and do not count towards a grid.
    let is_counted = |solid: &&Solid| match solid.form {
        Form::Shape(Geometry::Primitive(Primitive::Plane, _)) => false,
        ref form => matches!(form, Form::Shape(_)),
    };
    let count = model.solids.iter().filter(is_counted).count();
    let (terms, shapes) = (Vec::with_capacity(2 * count), Vec::with_capacity(count));
    let tree = Tree { origin, terms, shapes, shallowest: 1.0, ..Tree::default() };
    let mut folder =
        Folder { model, tree, visits: Vec::new(), serial: 0, has_many_shapes: count > FEW_SHAPES };
    let root = Context {
        placement: Placement::scaled(1.0).inside(&Form::Move(-origin)),
        negated: false,
        scope_depth: 0,
        shallowest: 1.0,
        // A ray inside glass must see a plane of it as part of the same solid.
        only_sharp_unions_above: !is_glass,
        is_pruned: true,
        is_rebased: origin != Vec3::zeros(),
    };
    if !empty[0] {
        folder.enter(0, root)?;
    }
    while let Some(visit) = folder.visits.last_mut() {
        let child = visit.next_child;
        if child == model.solids[visit.solid].end as usize {
            folder.leave()?;
            continue;
        }
        visit.next_child = model.solids[child].end as usize;
        if !empty[child] {
            let context = visit.context_of(child, &model.solids[visit.solid].form);
            folder.enter(child, context)?;
        }
    }
    let mut tree = folder.tree;
    if let Some(section) = model.section {
        tree.cut_open(section.measured_from(origin), &model.materials, is_glass);
    }
    tree.reaches = bounds::reaches(&tree);
    bounds::fit_scopes(&mut tree)?;
    Ok(tree)
}

impl Visit {
    fn is_scope(&self, form: &Form) -> bool {
        matches!(form, Form::Morph(_) | Form::Modify(..) | Form::Repeat(_)) && self.copy.is_none()
    }

    fn context_of(&self, child: usize, form: &Form) -> Context {
        let (outer, is_scope, (operator, joint)) =
            (&self.context, self.is_scope(form), form.join());
        let is_cutter = operator == Operator::Subtract && child > self.solid + 1;
        Context {
            placement: match (form, self.copy) {
                (Form::Repeat(repetition), Some(copy)) => {
                    outer.placement.inside(&Form::Move(repetition.offset(copy)))
                }
                _ if is_scope && outer.is_rebased => {
                    outer.placement.handed_down(form.free_axes())[1]
                }
                _ => outer.placement.inside(form),
            },
            negated: (outer.negated && !is_scope) != is_cutter,
            scope_depth: outer.scope_depth + usize::from(is_scope),
            shallowest: match form {
                Form::Stretch(factors) => outer.shallowest * factors.min() / factors.max(),
                _ => outer.shallowest,
            },
            only_sharp_unions_above: outer.only_sharp_unions_above
                && matches!((operator, joint, is_scope), (Operator::Union, Joint::Sharp, false)),
            is_rebased: outer.is_rebased,
            is_pruned: outer.is_pruned
                && match form {
                    Form::Repeat(repetition) => repetition.is_wound || !is_scope,
                    _ => !matches!(form, Form::Morph(_)),
                },
        }
    }

    /// How the next operand joins those before it.
    fn blend(&self, form: &Form) -> Blend {
        let ((operator, joint), scale) = (form.join(), self.context.placement.scale);
        let style = match (form, joint) {
            (Form::Morph(amount), _) => {
                Style::Morph((amount - f64::from(self.operands - 1)).clamp(0.0, 1.0))
            }
            (_, Joint::Sharp) => Style::Joint(Joint::Sharp),
            (_, Joint::Smooth(width)) => Style::Joint(Joint::Smooth(width * scale)),
            (_, Joint::Chamfer(width)) => Style::Joint(Joint::Chamfer(width * scale)),
        };
        let is_negated = self.context.negated && !self.is_scope(form);
        Blend { is_min: (operator == Operator::Union) != is_negated, style }
    }
}

impl<'a> Folder<'a> {
    fn enter(&mut self, solid: usize, context: Context) -> Result<(), Problem> {
        let Tree { terms, shapes, scopes, repeats, planes, .. } = &self.tree;
        let Solid { form, span, .. } = &self.model.solids[solid];
        if shapes.len() + planes.len() + scopes.len() > MAX_NODES {
            return Err(limits::too_many_nodes(*span));
        }
        self.serial += 1;
        let visit = Visit {
            solid,
            serial: self.serial,
            context,
            next_child: solid + 1,
            joined: None,
            operands: 0,
            before: Lengths {
                terms: terms.len(),
                shapes: shapes.len(),
                scopes: scopes.len(),
                repeats: repeats.len(),
            },
            copy: None,
        };
        limits::SCOPES.check(context.scope_depth + usize::from(visit.is_scope(form)), *span)?;
        self.visits.push(visit);
        Ok(())
    }

    /// Ends the innermost visit, unless a repeat's children are to be visited again.
    fn leave(&mut self) -> Result<(), Problem> {
        let visit = self.visit();
        let Solid { ref form, span, .. } = self.model.solids[visit.solid];
        let (first, joined) = (visit.before.terms, visit.joined);
        if !visit.context.placement.is_representable() {
            return Err(out_of_range(span));
        }
        let term = match form {
            Form::Shape(geometry) => self.add_shape(geometry, span)?,
            Form::Repeat(repetition) if self.takes_another_copy(repetition) => return Ok(()),
            Form::Repeat(repetition) if self.visit().copy.is_none() => {
                Some(self.add_repeat(repetition))
            }
            Form::Modify(modifier, numbers) => {
                let numbers = self
                    .visit()
                    .context
                    .placement
                    .numbers(modifier.declaration().parameters, numbers);
                Some(self.add_scope(Action::Modify(*modifier, numbers), first))
            }
            // A morph reads its operands at any distance, so it needs a guard of its own.
            Form::Morph(_) => Some(self.add_scope(Action::Guard, first)),
            _ => joined,
        };
        self.visits.pop();
        term.map_or(Ok(()), |term| self.join(term))
    }

    fn visit(&self) -> &Visit {
        self.visits.last().expect("a solid is being visited")
    }

    /// Folds one more child's term into its parent's.
    fn join(&mut self, right: usize) -> Result<(), Problem> {
        let Some(visit) = self.visits.last_mut() else { return Ok(()) };
        let solid = &self.model.solids[visit.solid];
        if let Some(left) = visit.joined {
            let blend = visit.blend(&solid.form);
            if blend.width() > 1e10 {
                return Err(out_of_range(solid.span));
            }
            self.tree.terms.push(Term::Join { left, right, blend });
        }
        (visit.joined, visit.operands) = (Some(self.tree.terms.len() - 1), visit.operands + 1);
        Ok(())
    }

    fn material(&mut self) -> u32 {
        let Solid { material, anchor, .. } = self.model.solids[self.visit().solid];
        if self.model.materials[material as usize].ramp.is_none() {
            return material;
        }
        let anchor =
            &self.visits[self.visits.partition_point(|visit| visit.solid < anchor as usize)];
        let space = (anchor.context.placement, anchor.context.scope_depth);
        self.tree.palette.index(&self.model.materials, material, anchor.serial, space)
    }

    fn add_shape(&mut self, geometry: &'a Geometry, span: Span) -> Result<Option<usize>, Problem> {
        let material = self.material();
        let context = &mut self.visits.last_mut().expect("a solid is being visited").context;
        context.placement = match geometry {
            Geometry::Primitive(Primitive::Plane, _) if context.is_rebased => {
                context.placement.modulo(Vec3::new(f64::INFINITY, 0.0, f64::INFINITY))
            }
            Geometry::Primitive(..) => context.placement,
            _ => context.placement.inside(&Form::Move(shape::anchor(geometry))),
        };
        let Context { ref placement, negated, shallowest, only_sharp_unions_above, .. } =
            self.visit().context;
        let mut shape = Shape::new(geometry, material, placement);
        if !shape.is_representable {
            return Err(out_of_range(span));
        }
        if shape.kind == LeafKind::PLANE && only_sharp_unions_above {
            shape.solid = self.visit().solid as u32;
            self.tree.planes.push(shape);
            return Ok(None);
        }
        let is_guarded = shape.kind.is_costly();
        if is_guarded {
            shape = Shape::new(geometry, material, &Placement::scaled(placement.scale));
        }
        self.tree.shallowest = self.tree.shallowest.min(shallowest);
        let term = self.add_term(shape, negated && !is_guarded);
        Ok(Some(if is_guarded { self.add_scope(Action::Guard, term) } else { term }))
    }

    fn add_term(&mut self, mut shape: Shape<'a>, negated: bool) -> usize {
        (shape.slot, shape.solid) = (self.next_slot(), self.visit().solid as u32);
        self.tree.shapes.push(shape);
        self.add(Term::Shape { index: self.tree.shapes.len() - 1, negated })
    }

    fn next_slot(&self) -> usize {
        self.tree.shapes.len() + self.tree.scopes.len()
    }

    /// Puts the terms from `first` on into a scope.
    fn add_scope(&mut self, action: Action, first: usize) -> usize {
        let &Visit { solid, context: Context { placement, negated, is_rebased, .. }, .. } =
            self.visit();
        let Solid { ref form, span, .. } = self.model.solids[solid];
        let placement = match action {
            Action::Repeat(Repetition { spacing, counts, is_wound: false }) => placement.modulo(
                spacing
                    .zip_map(&counts, |period, count| if count.is_finite() { 0.0 } else { period }),
            ),
            _ if is_rebased => placement.handed_down(form.free_axes())[0],
            _ => placement,
        };
        let scope = Scope::new(action, placement, span, self.next_slot());
        self.tree.scopes.push(scope);
        let (index, child) = (self.tree.scopes.len() - 1, self.tree.terms.len() - 1);
        self.add(Term::Scope { index, first, child, negated })
    }

    /// Called when a repeat's children have been visited. The first time shows their size, and if
    /// they are to be unrolled, it is undone.
    fn takes_another_copy(&mut self, repetition: &Repetition) -> bool {
        let &Visit { solid, before: Lengths { terms, shapes, scopes, repeats }, copy, .. } =
            self.visit();
        let next = copy.map_or(0, |copy| copy + 1);
        let is_due = match copy {
            Some(_) => (next as f64) < repetition.counts.product(),
            None => self.is_worth_unrolling(repetition.counts.product()),
        };
        let (Some(visit), true) = (self.visits.last_mut(), is_due) else { return false };
        if copy.is_none() {
            self.tree.terms.truncate(terms);
            self.tree.shapes.truncate(shapes);
            self.tree.scopes.truncate(scopes);
            self.tree.repeats.truncate(repeats);
            self.tree.repeats.push(Repeat { solid, scope: None, cell: Vec3::zeros() });
            visit.joined = None;
            visit.context.only_sharp_unions_above = false;
        }
        (visit.copy, visit.next_child) = (Some(next), solid + 1);
        true
    }

    /// Of the repeat that has just been visited as a loop.
    fn is_worth_unrolling(&self, count: f64) -> bool {
        let &Visit { solid, before, ref context, .. } = self.visit();
        let unrolled = |each: usize| count * each as f64;
        let room = UNROLLED_TERMS.min(MAX_TERMS_BY_UNROLLING.saturating_sub(before.terms));
        // A few shapes get generated code, which must not change with the count.
        let gets_a_grid = self.has_many_shapes
            || unrolled(self.tree.shapes.len() - before.shapes) > FEW_SHAPES as f64;
        gets_a_grid
            && context.is_pruned
            && count > 1.0
            && unrolled(self.tree.terms.len() - before.terms + 1) <= room as f64
            && unrolled(self.model.solids[solid].end as usize - solid) <= UNROLLED_SOLIDS as f64
            && !self.children_box().is_endless()
    }

    fn children_box(&self) -> Aabb {
        bounds::of_terms(&self.tree, self.visit().before.terms..=self.tree.terms.len() - 1, 0.0)
    }

    /// Endless children would reach every cell, so they are cut to their own: a slab with these sides.
    fn cell(&self, repetition: &Repetition) -> Vec3 {
        repetition.spacing.zip_map(&self.children_box().size(), |spacing, side| {
            if side == f64::INFINITY { CELL_OVERLAP * spacing } else { 0.0 }
        })
    }

    fn add_repeat(&mut self, repetition: &Repetition) -> usize {
        let (material, cell, visit) = (self.material(), self.cell(repetition), self.visit());
        let (solid, first, scale) =
            (visit.solid, visit.before.terms, visit.context.placement.scale);
        self.tree.repeats.push(Repeat { solid, scope: Some(self.tree.scopes.len()), cell });
        if cell != Vec3::zeros() {
            let (left, inside) = (self.tree.terms.len() - 1, Placement::scaled(scale));
            let right = self.add_term(
                Shape::primitive(Primitive::Slab, cell.as_slice(), material, &inside),
                false,
            );
            self.add(Term::Join {
                left,
                right,
                blend: Blend { is_min: false, ..Blend::SHARP_MIN },
            });
        }
        let spacing = repetition.spacing * scale;
        self.add_scope(Action::Repeat(Repetition { spacing, ..*repetition }), first)
    }

    fn add(&mut self, term: Term) -> usize {
        self.tree.terms.push(term);
        self.tree.terms.len() - 1
    }
}

fn out_of_range(span: Span) -> Problem {
    let hint = "after `scale` and `move`, sizes must be over 1e-9 and under 1e10";
    Problem::new("this is out of range", span, hint)
}

/// Which nodes are nothing, because of an empty block, or a loop or a repeat with no turns.
fn empty_solids(model: &Model, omitted: &[bool]) -> Vec<bool> {
    let mut empty = vec![false; model.solids.len()];
    for (index, solid) in model.solids.iter().enumerate().rev() {
        let mut children = model.children(index).map(|child| empty[child]);
        empty[index] = match (&solid.form, solid.form.join().0) {
            _ if omitted.get(index) == Some(&true) => true,
            (Form::Shape(_), _) => false,
            (Form::Repeat(repetition), _) if repetition.counts.min() == 0.0 => true,
            (_, Operator::Union) => children.all(|is_empty| is_empty),
            (_, Operator::Intersect) => children.reduce(|a, b| a || b).unwrap_or(true),
            (_, Operator::Subtract) => children.next().unwrap_or(true),
        };
    }
    empty
}
