//! A scene graph's n-ary tree to a [`Tree`], in one walk.
//!
//! The negative of a smooth minimum is the smooth maximum of the negatives, so the sign of a
//! subtraction sinks to the leaves and the domain ops, and pruning never has a sign to repair.

mod census;
mod fork;
mod instance;
mod repeat;

use rayon::prelude::*;

use super::bounds;
use super::domain_op::{DomainOp, OpAction};
use super::instances::Instances;
use super::shape::{self, LeafKind, Shape};
use super::transform::Transform;
use super::tree::{BlendOp, BlendStyle, Term, Tree};
use crate::math::Vec3;
use crate::scene::graph::{
    Blend, Geometry, Material, Node, NodeKind, Repetition, SceneGraph, Section,
};
use crate::scene::limits::{self, MAX_SHAPES};
use crate::scene::schema::{Operator, Primitive};
use crate::scene::{Diagnostic, Span};
use census::Census;

/// All that lowering needs of a scene graph.
#[derive(Clone, Copy)]
pub(super) struct Shapes<'a> {
    pub nodes: &'a [Node],
    pub materials: &'a [Material],
    pub section: Option<Section>,
    pub instances: Option<&'a Instances>,
}

impl<'a> Shapes<'a> {
    pub fn of(graph: &'a SceneGraph, instances: &'a Instances) -> Self {
        let instances = Some(instances).filter(|own| !own.prototypes.is_empty());
        Self { section: graph.section, instances, ..Self::bare(&graph.nodes, &graph.materials) }
    }

    pub fn bare(nodes: &'a [Node], materials: &'a [Material]) -> Self {
        Self { nodes, materials, section: None, instances: None }
    }
}

/// What a node inherits from those above it.
#[derive(Clone, Copy)]
struct Context {
    transform: Transform,
    negated: bool,
    op_depth: usize,
    min_lipschitz: f64,
    only_sharp_unions_above: bool,
    /// False in a loop or a morph, where a grid may have to keep everything.
    is_pruned: bool,
    /// Whether render space has an origin of its own.
    is_rebased: bool,
}

/// A node whose children are being visited.
#[derive(Clone, Copy)]
struct Visit {
    node: usize,
    /// Tells apart the visits to one node in the copies of a repeat.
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

/// The lengths of a tree's lists.
#[derive(Clone, Copy, Default)]
struct Lengths {
    terms: usize,
    shapes: usize,
    ops: usize,
    repeats: usize,
}

struct Lowerer<'a, 'e> {
    shapes: Shapes<'a>,
    /// Which nodes are nothing.
    empty: &'e [bool],
    tree: Tree<'a>,
    /// The nodes that are being visited, from the root down.
    visits: Vec<Visit>,
    serial: u32,
    census: Census,
    /// The children before this node are known not to be worth forking.
    forks_from: usize,
}

/// Measures from `origin`, and leaves out the nodes that `omitted` marks.
pub(super) fn lower<'a>(
    shapes: Shapes<'a>,
    origin: Vec3,
    omitted: &[bool],
    is_glass: bool,
) -> Result<Tree<'a>, Diagnostic> {
    let census = Census::of(shapes.nodes);
    let empty = &census.empty_nodes(shapes.nodes, omitted);
    let has_instances = shapes.instances.is_some();
    let room = shapes.instances.map_or(census.shapes, |own| own.of_node.len());
    let tree = Tree { origin, is_glass, has_instances, ..Tree::with_room(room) };
    let context = Context {
        transform: Transform::scaled(1.0).inside(&NodeKind::Move(-origin)),
        negated: false,
        op_depth: 0,
        min_lipschitz: 1.0,
        // A ray inside glass must see a plane of it as part of the same solid.
        only_sharp_unions_above: !is_glass,
        is_pruned: true,
        is_rebased: origin != Vec3::zeros(),
    };
    let visits = if empty[0] { Vec::new() } else { vec![Visit::of_root(context)] };
    let mut lowerer = Lowerer { shapes, empty, tree, visits, serial: 1, census, forks_from: 0 };
    while !lowerer.visits.is_empty() {
        if !lowerer.lower_in_parallel()? {
            lowerer.step()?;
        }
    }
    let mut tree = lowerer.tree;
    if let Some(section) = shapes.section {
        tree.apply_section(section.measured_from(origin), shapes.materials);
    }
    tree.complex = tree.par_shapes().positions(|shape| shape.geometry.is_some()).collect();
    bounds::fit(&mut tree)?;
    Ok(tree)
}

impl Visit {
    fn of_root(context: Context) -> Self {
        let before = Lengths::default();
        Self {
            node: 0,
            serial: 1,
            context,
            next_child: 1,
            joined: None,
            operands: 0,
            before,
            copy: None,
        }
    }

    fn is_op(&self, kind: &NodeKind) -> bool {
        kind.is_domain_op() && self.copy.is_none()
    }

    /// Turns its context into that of a child. `kind` is its own node's.
    fn descend(&mut self, child: usize, kind: &NodeKind) {
        let (is_op, (operator, blend)) = (self.is_op(kind), kind.join());
        let is_cutter = operator == Operator::Subtract && child > self.node + 1;
        let context = &mut self.context;
        match (kind, self.copy) {
            (NodeKind::Repeat(repetition), Some(copy)) => {
                context.transform.descend(&NodeKind::Move(repetition.offset(copy)))
            }
            _ if is_op && context.is_rebased => {
                context.transform = context.transform.push_translation(kind.free_axes())[1]
            }
            _ => context.transform.descend(kind),
        }
        context.negated = (context.negated && !is_op) != is_cutter;
        context.op_depth += usize::from(is_op);
        if let NodeKind::Stretch(factors) = kind {
            context.min_lipschitz = context.min_lipschitz * factors.min() / factors.max();
        }
        context.only_sharp_unions_above &=
            matches!((operator, blend, is_op), (Operator::Union, Blend::Sharp, false));
        context.is_pruned &= match kind {
            NodeKind::Repeat(repetition) => repetition.is_wound || !is_op,
            _ => !matches!(kind, NodeKind::Morph(_)),
        };
    }

    /// How the next operand joins those before it.
    fn blend(&self, kind: &NodeKind) -> BlendOp {
        let ((operator, blend), scale) = (kind.join(), self.context.transform.scale);
        let style = match (kind, blend) {
            (NodeKind::Morph(amount), _) => {
                BlendStyle::Morph((amount - f64::from(self.operands - 1)).clamp(0.0, 1.0))
            }
            (_, Blend::Sharp) => BlendStyle::Blend(Blend::Sharp),
            (_, Blend::Smooth(width)) => BlendStyle::Blend(Blend::Smooth(width * scale)),
            (_, Blend::Chamfer(width)) => BlendStyle::Blend(Blend::Chamfer(width * scale)),
        };
        let is_negated = self.context.negated && !self.is_op(kind);
        BlendOp { is_min: (operator == Operator::Union) != is_negated, style }
    }
}

impl<'a> Lowerer<'a, '_> {
    /// Enters the innermost node's next child, or else leaves that node.
    fn step(&mut self) -> Result<(), Diagnostic> {
        let (nodes, visit) =
            (self.shapes.nodes, self.visits.last_mut().expect("a solid is being visited"));
        let child = visit.next_child;
        if child == nodes[visit.node].end as usize {
            return self.leave();
        }
        visit.next_child = nodes[child].end as usize;
        if self.empty[child] {
            return Ok(());
        }
        self.enter(child)?;
        let instance =
            |all: &'a Instances| all.of_node.get(&child).map(|&own| (own, &all.prototypes[own]));
        match self.shapes.instances.and_then(instance) {
            Some((index, prototype)) => self.add_instance(index, prototype),
            None => Ok(()),
        }
    }

    fn check_size(&self, span: Span) -> Result<(), Diagnostic> {
        let Tree { shapes, ops, planes, .. } = &self.tree;
        if shapes.len() + planes.len() + ops.len() > MAX_SHAPES {
            Err(limits::too_many_nodes(span))
        } else {
            Ok(())
        }
    }

    /// Begins a visit to a child of the innermost node.
    fn enter(&mut self, child: usize) -> Result<(), Diagnostic> {
        // A visit is large, so it is copied once and changed in place.
        let (nodes, depth) = (self.shapes.nodes, self.visits.len());
        self.visits.extend_from_within(depth - 1..);
        let visit = &mut self.visits[depth];
        visit.descend(child, &nodes[visit.node].kind);

        let Tree { terms, shapes, ops, repeats, .. } = &self.tree;
        self.serial += 1;
        (visit.node, visit.serial, visit.next_child) = (child, self.serial, child + 1);
        (visit.joined, visit.operands, visit.copy) = (None, 0, None);
        visit.before = Lengths {
            terms: terms.len(),
            shapes: shapes.len(),
            ops: ops.len(),
            repeats: repeats.len(),
        };
        let Node { kind, span, .. } = &nodes[child];
        limits::DOMAIN_OPS.check(visit.context.op_depth + usize::from(visit.is_op(kind)), *span)
    }

    /// Ends the innermost visit, unless a repeat's children are to be visited again.
    fn leave(&mut self) -> Result<(), Diagnostic> {
        let visit = self.visit();
        let Node { ref kind, span, .. } = self.shapes.nodes[visit.node];
        let (first, joined) = (visit.before.terms, visit.joined);
        if !visit.context.transform.is_representable() {
            return Err(out_of_range(span));
        }
        self.check_size(span)?;
        let term = match kind {
            NodeKind::Shape(geometry) => self.add_shape(geometry, span)?,
            NodeKind::Repeat(repetition) if self.takes_another_copy(repetition) => return Ok(()),
            NodeKind::Repeat(repetition) if self.visit().copy.is_none() => {
                Some(self.add_repeat(repetition))
            }
            NodeKind::Modify(modifier, numbers) => {
                let numbers = self
                    .visit()
                    .context
                    .transform
                    .numbers(modifier.declaration().parameters, numbers);
                Some(self.add_op(OpAction::Modify(*modifier, numbers), first))
            }
            // A morph reads its operands at any distance, so it needs a guard of its own.
            NodeKind::Morph(_) => Some(self.add_op(OpAction::Guard, first)),
            _ => joined,
        };
        self.visits.pop();
        term.map_or(Ok(()), |term| self.join(term))
    }

    fn visit(&self) -> &Visit {
        self.visits.last().expect("a solid is being visited")
    }

    /// Folds one more child's term into its parent's.
    fn join(&mut self, right: usize) -> Result<(), Diagnostic> {
        let Some(visit) = self.visits.last_mut() else { return Ok(()) };
        let node = &self.shapes.nodes[visit.node];
        if let Some(left) = visit.joined {
            let blend = visit.blend(&node.kind);
            if blend.width() > 1e10 {
                return Err(out_of_range(node.span));
            }
            self.tree.terms.push(Term::Join { left, right, blend });
        }
        (visit.joined, visit.operands) = (Some(self.tree.terms.len() - 1), visit.operands + 1);
        Ok(())
    }

    fn material(&mut self) -> u32 {
        let Node { material, anchor, .. } = self.shapes.nodes[self.visit().node];
        self.material_at(material, anchor as usize)
    }

    /// The index of a material whose pattern lies in the space of the node `anchor`.
    fn material_at(&mut self, material: u32, anchor: usize) -> u32 {
        if self.shapes.materials[material as usize].layers.is_empty() {
            return material;
        }
        let anchor = &self.visits[self.visits.partition_point(|visit| visit.node < anchor)];
        let space = (anchor.context.transform, anchor.context.op_depth);
        self.tree.material_table.index(self.shapes.materials, material, anchor.serial, space)
    }

    fn add_shape(
        &mut self,
        geometry: &'a Geometry,
        span: Span,
    ) -> Result<Option<usize>, Diagnostic> {
        let material = self.material();
        let context = &mut self.visits.last_mut().expect("a solid is being visited").context;
        match geometry {
            Geometry::Primitive(Primitive::Plane, _) if context.is_rebased => {
                context.transform =
                    context.transform.modulo(Vec3::new(f64::INFINITY, 0.0, f64::INFINITY))
            }
            Geometry::Primitive(..) => {}
            _ => context.transform.descend(&NodeKind::Move(shape::anchor(geometry))),
        }
        let Context { ref transform, negated, min_lipschitz, only_sharp_unions_above, .. } =
            self.visit().context;
        let mut shape = Shape::new(geometry, material, transform);
        if !shape.is_representable {
            return Err(out_of_range(span));
        }
        if shape.kind == LeafKind::PLANE && only_sharp_unions_above {
            shape.node = self.visit().node as u32;
            self.tree.planes.push(shape);
            return Ok(None);
        }
        let is_guarded = shape.kind.is_costly();
        if is_guarded {
            shape = Shape::new(geometry, material, &Transform::scaled(transform.scale));
        }
        if let Geometry::Formula(formula) = geometry {
            let node = self.visit().node;
            let picked = formula.materials.iter().map(|&(_, own)| self.material_at(own, node));
            shape.picked_materials = picked.collect();
        }
        self.tree.min_lipschitz = self.tree.min_lipschitz.min(min_lipschitz);
        let term = self.add_term(shape, negated && !is_guarded);
        Ok(Some(if is_guarded { self.add_op(OpAction::Guard, term) } else { term }))
    }

    fn add_term(&mut self, mut shape: Shape<'a>, negated: bool) -> usize {
        (shape.slot, shape.node) = (self.next_slot(), self.visit().node as u32);
        self.tree.shapes.push(shape);
        self.add(Term::Shape { index: self.tree.shapes.len() - 1, negated })
    }

    fn next_slot(&self) -> usize {
        self.tree.shapes.len() + self.tree.ops.len()
    }

    /// Puts the terms from `first` on into a domain op.
    fn add_op(&mut self, action: OpAction, first: usize) -> usize {
        let &Visit { node, context: Context { transform, negated, is_rebased, .. }, .. } =
            self.visit();
        let Node { ref kind, span, .. } = self.shapes.nodes[node];
        let mut shift = Vec3::zeros();
        let transform = match action {
            OpAction::Repeat(Repetition { spacing, counts, is_wound: false }) => transform.modulo(
                spacing
                    .zip_map(&counts, |period, count| if count.is_finite() { 0.0 } else { period }),
            ),
            _ if is_rebased => {
                let [own, children] = transform.push_translation(kind.free_axes());
                shift = children.origin;
                own
            }
            _ => transform,
        };
        let op =
            DomainOp { node, shift, ..DomainOp::new(action, transform, span, self.next_slot()) };
        self.tree.ops.push(op);
        let (index, child) = (self.tree.ops.len() - 1, self.tree.terms.len() - 1);
        self.add(Term::DomainOp { index, first, child, negated })
    }

    fn add(&mut self, term: Term) -> usize {
        self.tree.terms.push(term);
        self.tree.terms.len() - 1
    }
}

fn out_of_range(span: Span) -> Diagnostic {
    let hint = "after `scale` and `move`, sizes must be over 1e-9 and under 1e10";
    Diagnostic::new("this is out of range", span, hint)
}
