//! Nodes to solids: unrolls loops, calls, mirrors and rings of copies.

use std::collections::HashMap;
use std::sync::Arc;

use nalgebra::vector;

use super::forms::{check_rounding, copy_to_local, form, joint};
use super::{Binder, data, fractal, tube};
use crate::math::{Vec2, Vec3};
use crate::scene::catalog::{Construct, Modifier, Operator, Primitive};
use crate::scene::content::{Node, NodeId, NodeKind, Scan};
use crate::scene::limits::{self, MAX_DEPTH, MAX_NODES, too_many_nodes};
use crate::scene::model::{
    Form, Formula, Geometry, Joint, Medium, Repetition, Sampled, Solid, Up, Values,
};
use crate::scene::number::given;
use crate::scene::{Problem, Span};

/// Steps of expressions: what a loop over long ones spends before it is refused.
const MAX_WORK: usize = 100 * MAX_NODES;
/// In degrees a unit. A bend has a centre, so it cannot be quite straight.
const GENTLEST_BEND: f64 = 1e-6;
const UNION: Form = Form::Combine(Operator::Union, Joint::Sharp);

/// A point of a `polygon` or a `tube`, or a step of a `hybrid`, with its numbers.
pub(super) type Piece<'a> = (&'a Node, Values);

/// What a node inherits from those around it.
#[derive(Clone, Copy, Default)]
struct Place {
    parent: usize,
    depth: usize,
    material: u32,
    /// `None` where the next solid is the anchor.
    anchor: Option<u32>,
    takes_flat_shapes: bool,
}

enum Task<'a> {
    Visit(&'a Node, Place),
    /// The next turn of a loop.
    Turn {
        node: &'a Node,
        place: Place,
        variable: usize,
        value: f64,
        end: f64,
    },
    /// The next copy of a mirror or a ring.
    Copy {
        node: &'a Node,
        place: Place,
        index: u32,
        count: u32,
    },
    /// Makes a shape of the pieces that its children have left.
    Assemble(&'a Node, Place, Values),
    /// Gives the caller, which is there, its variables back.
    Return(Span, Vec<f64>),
}

struct Unroller<'a> {
    binder: Binder<'a>,
    tasks: Vec<Task<'a>>,
    solids: Vec<Solid>,
    parents: Vec<u32>,
    pieces: Vec<Piece<'a>>,
    turns: usize,
    work: usize,
    parts: usize,
    media: Vec<Medium>,
    /// For the volumes that have none.
    level: Option<f64>,
    has_vanished_shapes: bool,
    /// By their data's address, level and resolution.
    sampled: HashMap<(usize, [u64; 2]), Arc<Sampled>>,
}

pub(super) fn unroll(
    binder: Binder,
    level: Option<f64>,
) -> Result<(Vec<Solid>, Vec<Medium>), Problem> {
    let content = binder.content;
    let material = content.materials.len() as u32;
    let root = Solid { form: UNION, end: 1, material, anchor: 0, span: Span::default() };
    let (tasks, mut solids, pieces) =
        (Vec::new(), Vec::with_capacity(2 + content.nodes.len()), Vec::new());
    solids.push(root);
    let mut unroller = Unroller {
        binder,
        tasks,
        solids,
        parents: vec![0],
        pieces,
        turns: 0,
        work: 0,
        parts: 0,
        media: Vec::new(),
        level,
        has_vanished_shapes: false,
        sampled: HashMap::new(),
    };
    unroller
        .schedule(&content.routines[0], Place { material, anchor: Some(0), ..Place::default() });
    while let Some(task) = unroller.tasks.pop() {
        unroller.carry_out(task).map_err(|problem| unroller.traced(problem))?;
    }
    for (index, &parent) in unroller.parents.iter().enumerate().rev() {
        let (end, parent) = (unroller.solids[index].end, &mut unroller.solids[parent as usize]);
        parent.end = parent.end.max(end);
    }
    let has_shapes = unroller.solids.iter().any(|solid| matches!(solid.form, Form::Shape(_)));
    if has_shapes || unroller.has_vanished_shapes || !unroller.media.is_empty() {
        return Ok((unroller.solids, unroller.media));
    }
    let is_loop =
        |node: &&Node| matches!(node.kind, NodeKind::For { .. }) && !node.children.is_empty();
    match content.nodes.iter().rfind(is_loop) {
        Some(node) if unroller.turns == 0 => {
            Err(Problem::new("the scene has no shapes", node.span, "this loop has no turns"))
        }
        _ => Err(Problem::no_shapes()),
    }
}

impl<'a> Unroller<'a> {
    fn schedule(&mut self, nodes: &[NodeId], place: Place) {
        let arena = &self.binder.content.nodes;
        self.tasks.extend(nodes.iter().rev().map(|&id| Task::Visit(&arena[id as usize], place)));
    }

    /// Adds a solid, and returns the place inside it.
    fn add(&mut self, form: Form, node: &Node, place: Place) -> Result<Place, Problem> {
        let index = self.solids.len();
        if index > MAX_NODES {
            return Err(too_many_nodes(node.span));
        }
        let (material, anchor) = (place.material, place.anchor.unwrap_or(index as u32));
        self.parents.push(place.parent as u32);
        self.solids.push(Solid { form, end: index as u32 + 1, material, anchor, span: node.span });
        Ok(Place { parent: index, anchor: Some(anchor), ..place })
    }

    fn add_shape(&mut self, geometry: Geometry, node: &Node, place: Place) -> Result<(), Problem> {
        let is_flat = match geometry {
            Geometry::Primitive(primitive, _) => primitive.is_flat(),
            _ => matches!(geometry, Geometry::Outline(_)),
        };
        if is_flat && !place.takes_flat_shapes {
            let hint = "put it in `extrude 0.5 { … }` or `revolve { … }`";
            return Err(Problem::new("a flat shape needs a third dimension", node.span, hint));
        }
        self.add(Form::Shape(geometry), node, place).map(drop)
    }

    fn count_parts(&mut self, count: usize, node: &Node) -> Result<(), Problem> {
        self.parts += count;
        limits::PARTS.check(self.parts, node.span)
    }

    fn carry_out(&mut self, task: Task<'a>) -> Result<(), Problem> {
        match task {
            Task::Visit(node, place) => self.visit(node, place)?,
            Task::Turn { node, place, variable, value, end } if value < end => {
                self.turns += 1;
                if self.turns > MAX_NODES {
                    return Err(too_many_nodes(node.span));
                }
                self.binder.variables.truncate(variable);
                self.binder.variables.push(value);
                self.tasks.push(Task::Turn { node, place, variable, value: value + 1.0, end });
                self.schedule(&node.children, place);
            }
            Task::Copy { node, place, index, count } if index < count => {
                self.tasks.push(Task::Copy { node, place, index: index + 1, count });
                let inside = self.add(
                    Form::Rotate(copy_to_local(node, place.takes_flat_shapes, index, count)),
                    node,
                    place,
                )?;
                self.schedule(&node.children, inside);
            }
            Task::Turn { .. } | Task::Copy { .. } => {}
            Task::Assemble(node, place, numbers) => self.assemble(node, place, &numbers)?,
            Task::Return(_, locals) => self.set_locals(&locals),
        }
        Ok(())
    }

    /// Says in which turns and calls a problem arose, from the innermost outwards.
    fn traced(&self, problem: Problem) -> Problem {
        let step = |task: &Task| match *task {
            Task::Turn { node, value, .. } => {
                Some((format!("in turn {} of the loop", value - 1.0), node.span))
            }
            Task::Return(span, _) => Some(("in the call".to_owned(), span)),
            _ => None,
        };
        problem.with_trace(self.tasks.iter().rev().filter_map(step).take(4).collect())
    }

    fn set_locals(&mut self, locals: &[f64]) {
        self.binder.variables.truncate(self.global_count());
        self.binder.variables.extend(locals);
    }

    fn global_count(&self) -> usize {
        1 + self.binder.content.params.len()
    }

    fn visit(&mut self, node: &'a Node, mut place: Place) -> Result<(), Problem> {
        self.work += 10 + node.numbers.iter().map(|number| number.expression.cost()).sum::<usize>();
        if self.work > MAX_WORK {
            return Err(too_many_nodes(node.span));
        }
        // Each file is within the limit, but defines and includes add up.
        if place.depth > MAX_DEPTH + 2 {
            return Err(limits::too_deep(node.span));
        }
        place.depth += 1;
        if let Some(material) = node.material {
            (place.material, place.anchor) = (material, None);
        }

        let numbers = self.binder.numbers(&node.numbers)?;
        match &node.kind {
            &NodeKind::For { variable } => {
                let (value, end) = (numbers[0], numbers[1]);
                if end - value > MAX_NODES as f64 {
                    return Err(too_many_nodes(node.span));
                }
                self.tasks.push(Task::Turn { node, place, variable, value, end });
            }
            &NodeKind::Call { routine } => {
                let inside = self.add(UNION, node, place)?;
                self.tasks.push(Task::Return(
                    node.span,
                    self.binder.variables[self.global_count()..].to_vec(),
                ));
                self.set_locals(&numbers);
                self.schedule(&self.binder.content.routines[routine], inside);
            }
            NodeKind::Mirror { .. } | NodeKind::Construct(Construct::RepeatAround) => {
                let count = match &node.kind {
                    NodeKind::Mirror { axes } => 1 << axes.len(),
                    _ => numbers[2] as u32,
                };
                let union = Form::Combine(Operator::Union, joint(node, &numbers)?);
                let place = self.add(union, node, place)?;
                self.tasks.push(Task::Copy { node, place, index: 0, count });
            }
            NodeKind::Construct(Construct::Polygon | Construct::Tube) | NodeKind::Fractal(_) => {
                self.tasks.push(Task::Assemble(node, place, numbers));
                self.schedule(&node.children, place);
            }
            NodeKind::Part(_) | NodeKind::Fold(_) => {
                self.pieces.push((node, numbers));
                let is_point = matches!(node.kind, NodeKind::Part(_));
                let quota = if is_point { limits::POINTS } else { limits::STEPS };
                quota.check(self.pieces.len(), node.span)?;
            }
            &NodeKind::Primitive(primitive) => {
                check_rounding(node, &numbers, || {
                    Vec3::from(primitive.half_extent(&numbers)).min()
                })?;
                let up = self.binder.content.up;
                if primitive == Primitive::Plane && up != Up::Y {
                    place = self.add(Form::Rotate(up.rotation().transpose()), node, place)?;
                }
                self.add_shape(Geometry::Primitive(primitive, numbers), node, place)?;
            }
            NodeKind::Text(glyphs) => {
                let inside = self.add(Form::Scale(numbers[0]), node, place)?;
                for glyph in glyphs {
                    self.add_shape(Geometry::Outline(glyph.clone()), node, inside)?;
                }
            }
            NodeKind::Formula(code) => {
                let (values, bounds) = numbers[1..].split_at(code.variables.len());
                self.count_parts(1 + values.len(), node)?;
                let formula = Formula {
                    code: code.clone(),
                    values: values.to_vec(),
                    half_extent: (!bounds.is_empty())
                        .then(|| Vec3::from_column_slice(bounds) / 2.0),
                    slope: numbers[0],
                };
                self.add_shape(Geometry::Formula(Box::new(formula)), node, place)?;
            }
            NodeKind::Mesh(mesh) => {
                place = self.add(Form::Move(mesh.origin), node, place)?;
                let key = (Arc::as_ptr(mesh).addr(), [0, numbers[0].to_bits()]);
                self.add_sampled(key, || Ok(data::mesh(mesh, numbers[0])), node, place)?;
            }
            NodeKind::Volume(scan) => self.add_volume(scan, node, place, &numbers)?,
            &NodeKind::Modify(modifier) => self.modify(modifier, node, place, numbers)?,
            _ => {
                let form = form(node, &numbers)?;
                let is_transform =
                    !matches!(form, Form::Combine(..) | Form::Morph(_) | Form::Repeat(_));
                let mut inside = self.add(form, node, place)?;
                // A pattern moves, turns and grows with the node that names it.
                if is_transform && node.material.is_some() {
                    inside.anchor = None;
                }
                self.schedule(&node.children, inside);
            }
        }
        Ok(())
    }

    fn add_sampled(
        &mut self,
        key: (usize, [u64; 2]),
        make: impl FnOnce() -> Result<Sampled, Problem>,
        node: &Node,
        place: Place,
    ) -> Result<(), Problem> {
        if !self.sampled.contains_key(&key) {
            limits::SAMPLED.check(self.sampled.len() + 1, node.span)?;
            self.sampled.insert(key, Arc::new(make()?));
        }
        self.add_shape(Geometry::Sampled(self.sampled[&key].clone()), node, place)
    }

    fn add_volume(
        &mut self,
        scan: &Scan,
        node: &Node,
        place: Place,
        numbers: &[f64],
    ) -> Result<(), Problem> {
        let (resolution, depth) = (numbers[1], numbers[2]);
        if let Some(level) = given(numbers[0]).or(self.level) {
            // A slider or the time may pass the greatest value, and come back.
            let moves = given(numbers[0]).is_some() && !node.numbers[0].is_literal();
            if moves && scan.volume.snapped(level) > scan.volume.landmarks.most {
                self.has_vanished_shapes = true;
                return self.add(UNION, node, place).map(drop);
            }
            let key = (Arc::as_ptr(&scan.volume).addr(), [level, resolution].map(f64::to_bits));
            return self.add_sampled(
                key,
                || data::isosurface(&scan.volume, level, resolution, node),
                node,
                place,
            );
        }
        limits::MEDIA.check(self.media.len() + 1, node.span)?;
        let parent = |&solid: &usize| (solid > 0).then(|| self.parents[solid] as usize);
        let around =
            std::iter::successors(Some(place.parent), parent).map(|solid| &self.solids[solid].form);
        self.media.push(self.binder.medium(scan, depth, node, around)?);
        Ok(())
    }

    fn modify(
        &mut self,
        modifier: Modifier,
        node: &'a Node,
        mut place: Place,
        mut numbers: Values,
    ) -> Result<(), Problem> {
        check_rounding(node, &numbers, || numbers[0] / 2.0)?;
        place.takes_flat_shapes |= matches!(modifier, Modifier::Extrude | Modifier::Revolve);
        let winding = (modifier == Modifier::Bend).then(|| {
            numbers[0] = numbers[0].abs().max(GENTLEST_BEND).copysign(numbers[0]);
            // Lengths a whole circle apart bend to the same place, and both must be seen there.
            let spacing = Vec3::y() * 360.0 / numbers[0].abs();
            Repetition { spacing, counts: vector![1.0, f64::INFINITY, 1.0], is_wound: true }
        });
        let mut inside = self.add(Form::Modify(modifier, numbers), node, place)?;
        if let Some(winding) = winding {
            inside = self.add(Form::Repeat(winding), node, inside)?;
        }
        self.schedule(&node.children, inside);
        Ok(())
    }

    fn assemble(&mut self, node: &Node, place: Place, numbers: &[f64]) -> Result<(), Problem> {
        let pieces = std::mem::take(&mut self.pieces);
        match node.kind {
            NodeKind::Fractal(preset) => {
                let fractal = fractal::of(preset, node, numbers, &pieces)?;
                self.count_parts(fractal.steps.len(), node)?;
                self.add_shape(Geometry::Fractal(Box::new(fractal)), node, place)
            }
            NodeKind::Construct(Construct::Tube) => {
                let inside = self.add(UNION, node, place)?;
                tube::curves(node, numbers[0], &pieces)?.into_iter().try_for_each(|curve| {
                    self.add_shape(Geometry::Curve(Box::new(curve)), node, inside)
                })
            }
            _ => {
                let corners: Vec<_> =
                    pieces.iter().map(|(_, at)| Vec2::new(at[0], at[1])).collect();
                if corners.len() < 3 || corners.iter().all(|corner| *corner == corners[0]) {
                    let hint =
                        format!("write it like `{}`", Construct::Polygon.declaration().example);
                    return Err(Problem::new("a polygon needs three points", node.span, hint));
                }
                self.count_parts(corners.len(), node)?;
                let edges = corners.iter().zip(corners.iter().cycle().skip(1));
                let edges = edges.map(|(from, to)| [*from, *to]).collect();
                self.add_shape(Geometry::Outline(edges), node, place)
            }
        }
    }
}
