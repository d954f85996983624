//! Nodes to solids: unrolls loops, calls, mirrors and rings of copies.

use std::collections::HashMap;
use std::sync::Arc;

use nalgebra::vector;

use super::node_kinds::{blend, check_rounding, copy_to_local, kind};
use super::{Binder, data, fractal, tube};
use crate::math::{Vec2, Vec3};
use crate::scene::ast::{AstFormula, AstKind, AstNode, AstNodeId, AstVolume};
use crate::scene::graph::{
    BakedShape, Blend, Cloud, Formula, Geometry, Medium, Node, NodeKind, Repetition, Terrain, Up,
    Values,
};
use crate::scene::limits::{self, MAX_DEPTH, MAX_NODES, too_many_nodes};
use crate::scene::number::given;
use crate::scene::schema::{Construct, Modifier, Operator, Primitive};
use crate::scene::{Diagnostic, Span};

/// Steps of expressions: what a loop over long ones spends before it is refused.
const MAX_WORK: usize = 100 * MAX_NODES;
/// The least bend, in degrees a unit. A bend has a centre, so it cannot be quite straight.
const GENTLEST_BEND: f64 = 1e-6;
/// The colour of a cloud with no material.
const CLOUD_WHITE: f64 = 0.98;
pub(super) const UNION: NodeKind = NodeKind::Combine(Operator::Union, Blend::Sharp);

/// A point of a `polygon` or a `tube`, or a step of a `hybrid`, with its numbers.
pub(super) type Piece<'a> = (&'a AstNode, Values);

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
    Visit(&'a AstNode, Place),
    /// The next turn of a loop.
    Turn {
        ast_node: &'a AstNode,
        place: Place,
        variable: usize,
        value: f64,
        end: f64,
    },
    /// The next copy of a mirror or a ring.
    Copy {
        ast_node: &'a AstNode,
        place: Place,
        index: u32,
        count: u32,
    },
    /// Makes a shape of the pieces that its children have left.
    Assemble(&'a AstNode, Place, Values),
    /// Gives the caller, which is there, its variables back.
    Return(Span, Vec<f64>),
}

struct Unroller<'a> {
    binder: Binder<'a>,
    tasks: Vec<Task<'a>>,
    nodes: Vec<Node>,
    parents: Vec<u32>,
    pieces: Vec<Piece<'a>>,
    turns: usize,
    work: usize,
    parts: usize,
    /// Each medium, and the node that it is in.
    media: Vec<(Medium, usize)>,
    clouds: Vec<(Cloud, usize)>,
    /// Whether these are the shapes of a cloud.
    is_in_cloud: bool,
    named: Vec<(usize, Arc<str>)>,
    /// The `level` of the volumes that have none.
    level: Option<f64>,
    has_vanished_shapes: bool,
    /// The baked shapes, by their data's address, level and resolution.
    baked: HashMap<(usize, [u64; 2]), Arc<BakedShape>>,
}

pub(super) struct Unrolled {
    pub nodes: Vec<Node>,
    /// Each medium, and the node that it is in.
    pub media: Vec<(Medium, usize)>,
    pub clouds: Vec<(Cloud, usize)>,
    /// The node of each `part`, in order, and its name.
    pub named: Vec<(usize, Arc<str>)>,
}

pub(super) fn unroll(binder: Binder, level: Option<f64>) -> Result<Unrolled, Diagnostic> {
    let roots = &binder.ast.routines[0];
    unroll_nodes(binder, roots, level, false)
}

fn unroll_nodes(
    binder: Binder,
    roots: &[AstNodeId],
    level: Option<f64>,
    is_in_cloud: bool,
) -> Result<Unrolled, Diagnostic> {
    let ast = binder.ast;
    let material = ast.materials.len() as u32;
    let root = Node { kind: UNION, end: 1, material, anchor: 0, span: Span::default() };
    let (tasks, mut nodes, pieces) =
        (Vec::new(), Vec::with_capacity(2 + ast.nodes.len()), Vec::new());
    nodes.push(root);
    let mut unroller = Unroller {
        binder,
        tasks,
        nodes,
        parents: vec![0],
        pieces,
        turns: 0,
        work: 0,
        parts: 0,
        media: Vec::new(),
        clouds: Vec::new(),
        is_in_cloud,
        named: Vec::new(),
        level,
        has_vanished_shapes: false,
        baked: HashMap::new(),
    };
    unroller.schedule(roots, Place { material, anchor: Some(0), ..Place::default() });
    while let Some(task) = unroller.tasks.pop() {
        unroller.carry_out(task).map_err(|diagnostic| unroller.traced(diagnostic))?;
    }
    for (index, &parent) in unroller.parents.iter().enumerate().rev() {
        let (end, parent) = (unroller.nodes[index].end, &mut unroller.nodes[parent as usize]);
        parent.end = parent.end.max(end);
    }
    let has_shapes = unroller.nodes.iter().any(|node| matches!(node.kind, NodeKind::Shape(_)));
    if has_shapes || unroller.has_vanished_shapes || unroller.media_count() > 0 || is_in_cloud {
        let Unroller { nodes, media, clouds, named, .. } = unroller;
        return Ok(Unrolled { nodes, media, clouds, named });
    }
    let is_loop = |ast_node: &&AstNode| {
        matches!(ast_node.kind, AstKind::For { .. }) && !ast_node.children.is_empty()
    };
    match ast.nodes.iter().rfind(is_loop) {
        Some(ast_node) if unroller.turns == 0 => {
            Err(Diagnostic::new("the scene has no shapes", ast_node.span, "this loop has no turns"))
        }
        _ => Err(Diagnostic::no_shapes()),
    }
}

impl<'a> Unroller<'a> {
    fn schedule(&mut self, nodes: &[AstNodeId], place: Place) {
        let arena = &self.binder.ast.nodes;
        self.tasks.extend(nodes.iter().rev().map(|&id| Task::Visit(&arena[id as usize], place)));
    }

    /// Adds a solid, and returns the place inside it.
    fn add(
        &mut self,
        kind: NodeKind,
        ast_node: &AstNode,
        place: Place,
    ) -> Result<Place, Diagnostic> {
        let index = self.nodes.len();
        if index > MAX_NODES {
            return Err(too_many_nodes(ast_node.span));
        }
        let (material, anchor) = (place.material, place.anchor.unwrap_or(index as u32));
        self.parents.push(place.parent as u32);
        self.nodes.push(Node {
            kind,
            end: index as u32 + 1,
            material,
            anchor,
            span: ast_node.span,
        });
        Ok(Place { parent: index, anchor: Some(anchor), ..place })
    }

    fn add_shape(
        &mut self,
        geometry: Geometry,
        ast_node: &AstNode,
        place: Place,
    ) -> Result<(), Diagnostic> {
        let is_flat = match geometry {
            Geometry::Primitive(primitive, _) => primitive.is_flat(),
            _ => matches!(geometry, Geometry::Outline(_)),
        };
        if is_flat && !place.takes_flat_shapes {
            let hint = "put it in `extrude 0.5 { … }` or `revolve { … }`";
            return Err(Diagnostic::new(
                "a flat shape needs a third dimension",
                ast_node.span,
                hint,
            ));
        }
        self.add(NodeKind::Shape(geometry), ast_node, place).map(drop)
    }

    fn count_parts(&mut self, count: usize, ast_node: &AstNode) -> Result<(), Diagnostic> {
        self.parts += count;
        limits::PARTS.check(self.parts, ast_node.span)
    }

    fn carry_out(&mut self, task: Task<'a>) -> Result<(), Diagnostic> {
        match task {
            Task::Visit(ast_node, place) => self.visit(ast_node, place)?,
            Task::Turn { ast_node, place, variable, value, end } if value < end => {
                self.turns += 1;
                if self.turns > MAX_NODES {
                    return Err(too_many_nodes(ast_node.span));
                }
                self.binder.variables.truncate(variable);
                self.binder.variables.push(value);
                self.tasks.push(Task::Turn { ast_node, place, variable, value: value + 1.0, end });
                self.schedule(&ast_node.children, place);
            }
            Task::Copy { ast_node, place, index, count } if index < count => {
                self.tasks.push(Task::Copy { ast_node, place, index: index + 1, count });
                let inside = self.add(
                    NodeKind::Rotate(copy_to_local(
                        ast_node,
                        place.takes_flat_shapes,
                        index,
                        count,
                    )),
                    ast_node,
                    place,
                )?;
                self.schedule(&ast_node.children, inside);
            }
            Task::Turn { .. } | Task::Copy { .. } => {}
            Task::Assemble(ast_node, place, numbers) => self.assemble(ast_node, place, &numbers)?,
            Task::Return(_, locals) => self.set_locals(&locals),
        }
        Ok(())
    }

    /// Says in which turns and calls a problem arose, from the innermost outwards.
    fn traced(&self, diagnostic: Diagnostic) -> Diagnostic {
        let step = |task: &Task| match *task {
            Task::Turn { ast_node, value, .. } => {
                Some((format!("in turn {} of the loop", value - 1.0), ast_node.span))
            }
            Task::Return(span, _) => Some(("in the call".to_owned(), span)),
            _ => None,
        };
        diagnostic.with_trace(self.tasks.iter().rev().filter_map(step).take(4).collect())
    }

    fn set_locals(&mut self, locals: &[f64]) {
        self.binder.variables.truncate(self.global_count());
        self.binder.variables.extend(locals);
    }

    fn global_count(&self) -> usize {
        1 + self.binder.ast.params.len()
    }

    fn visit(&mut self, ast_node: &'a AstNode, mut place: Place) -> Result<(), Diagnostic> {
        self.work +=
            10 + ast_node.numbers.iter().map(|number| number.expression.cost()).sum::<usize>();
        if self.work > MAX_WORK {
            return Err(too_many_nodes(ast_node.span));
        }
        // Each file is within the limit, but defines and includes add up.
        if place.depth > MAX_DEPTH + 2 {
            return Err(limits::too_deep(ast_node.span));
        }
        place.depth += 1;
        if let Some(material) = ast_node.material {
            (place.material, place.anchor) = (material, None);
        }

        let numbers = self.binder.numbers(&ast_node.numbers)?;
        match &ast_node.kind {
            &AstKind::For { variable } => {
                let (value, end) = (numbers[0], numbers[1]);
                if end - value > MAX_NODES as f64 {
                    return Err(too_many_nodes(ast_node.span));
                }
                self.tasks.push(Task::Turn { ast_node, place, variable, value, end });
            }
            &AstKind::Call { routine } => {
                let inside = self.add(UNION, ast_node, place)?;
                self.tasks.push(Task::Return(
                    ast_node.span,
                    self.binder.variables[self.global_count()..].to_vec(),
                ));
                self.set_locals(&numbers);
                self.schedule(&self.binder.ast.routines[routine], inside);
            }
            AstKind::Named(name) => {
                let inside = self.add(UNION, ast_node, place)?;
                self.named.push((inside.parent, name.clone()));
                self.schedule(&ast_node.children, inside);
            }
            AstKind::Mirror { .. } | AstKind::Construct(Construct::RepeatAround) => {
                let count = match &ast_node.kind {
                    AstKind::Mirror { axes } => 1 << axes.len(),
                    _ => numbers[2] as u32,
                };
                let union = NodeKind::Combine(Operator::Union, blend(ast_node, &numbers)?);
                let place = self.add(union, ast_node, place)?;
                self.tasks.push(Task::Copy { ast_node, place, index: 0, count });
            }
            AstKind::Construct(Construct::Polygon | Construct::Tube) | AstKind::Fractal(_) => {
                self.tasks.push(Task::Assemble(ast_node, place, numbers));
                self.schedule(&ast_node.children, place);
            }
            AstKind::Part(_) | AstKind::Fold(_) => {
                self.pieces.push((ast_node, numbers));
                let is_point = matches!(ast_node.kind, AstKind::Part(_));
                let quota = if is_point { limits::POINTS } else { limits::STEPS };
                quota.check(self.pieces.len(), ast_node.span)?;
            }
            &AstKind::Primitive(primitive) => {
                check_rounding(ast_node, &numbers, || {
                    Vec3::from(primitive.half_extent(&numbers)).min()
                })?;
                let up = self.binder.ast.up;
                if primitive == Primitive::Plane && up != Up::Y {
                    place =
                        self.add(NodeKind::Rotate(up.rotation().transpose()), ast_node, place)?;
                }
                self.add_shape(Geometry::Primitive(primitive, numbers), ast_node, place)?;
            }
            AstKind::Text(glyphs) => {
                let inside = self.add(NodeKind::Scale(numbers[0]), ast_node, place)?;
                for glyph in glyphs {
                    self.add_shape(Geometry::Outline(glyph.clone()), ast_node, inside)?;
                }
            }
            AstKind::Formula(formula) => self.add_formula(formula, ast_node, place, &numbers)?,
            AstKind::Mesh(mesh) => {
                place = self.add(NodeKind::Move(mesh.origin), ast_node, place)?;
                let key = (Arc::as_ptr(mesh).addr(), [0, numbers[0].to_bits()]);
                self.add_baked(key, || Ok(data::mesh(mesh, numbers[0])), ast_node, place)?;
            }
            AstKind::Volume(volume_node) => {
                self.add_volume(volume_node, ast_node, place, &numbers)?
            }
            AstKind::Construct(Construct::Cloud) => self.add_cloud(ast_node, place, &numbers)?,
            AstKind::Heightmap(map) => {
                let terrain = Terrain {
                    map: map.clone(),
                    half_sides: Vec3::from_column_slice(&numbers) / 2.0,
                    is_sign_enough: !self.is_in_cloud
                        && !self.around(place).any(NodeKind::reads_value),
                };
                self.add_shape(Geometry::Heightmap(Box::new(terrain)), ast_node, place)?;
            }
            &AstKind::Modify(modifier) => self.modify(modifier, ast_node, place, numbers)?,
            _ => {
                let kind = kind(ast_node, &numbers)?;
                let is_transform = !matches!(
                    kind,
                    NodeKind::Combine(..) | NodeKind::Morph(_) | NodeKind::Repeat(_)
                );
                let mut inside = self.add(kind, ast_node, place)?;
                // A pattern moves, turns and grows with the node that names it.
                if is_transform && ast_node.material.is_some() {
                    inside.anchor = None;
                }
                self.schedule(&ast_node.children, inside);
            }
        }
        Ok(())
    }

    fn add_formula(
        &mut self,
        AstFormula { code, materials }: &AstFormula,
        ast_node: &AstNode,
        place: Place,
        numbers: &[f64],
    ) -> Result<(), Diagnostic> {
        let (values, rest) = numbers[1..].split_at(code.variables.len());
        let (ids, bounds) = rest.split_at(materials.len());
        self.count_parts(1 + values.len() + ids.len(), ast_node)?;
        let formula = Formula {
            code: code.clone(),
            values: values.to_vec(),
            half_extent: (!bounds.is_empty()).then(|| Vec3::from_column_slice(bounds) / 2.0),
            slope: given(numbers[0]),
            materials: ids.iter().copied().zip(materials.iter().copied()).collect(),
            calibration: None,
        };
        self.add_shape(Geometry::Formula(Box::new(formula)), ast_node, place)
    }

    fn add_baked(
        &mut self,
        key: (usize, [u64; 2]),
        make: impl FnOnce() -> Result<BakedShape, Diagnostic>,
        ast_node: &AstNode,
        place: Place,
    ) -> Result<(), Diagnostic> {
        if !self.baked.contains_key(&key) {
            limits::BAKED_SHAPES.check(self.baked.len() + 1, ast_node.span)?;
            self.baked.insert(key, Arc::new(make()?));
        }
        self.add_shape(Geometry::BakedShape(self.baked[&key].clone()), ast_node, place)
    }

    fn add_volume(
        &mut self,
        volume_node: &AstVolume,
        ast_node: &AstNode,
        place: Place,
        numbers: &[f64],
    ) -> Result<(), Diagnostic> {
        let resolution = numbers[1];
        if let Some(level) = given(numbers[0]).or(self.level) {
            // A slider or the time may pass the greatest value, and come back.
            let moves = given(numbers[0]).is_some() && !ast_node.numbers[0].is_literal();
            if moves && volume_node.volume.snapped(level) > volume_node.volume.landmarks.most {
                self.has_vanished_shapes = true;
                return self.add(UNION, ast_node, place).map(drop);
            }
            let key =
                (Arc::as_ptr(&volume_node.volume).addr(), [level, resolution].map(f64::to_bits));
            return self.add_baked(
                key,
                || data::isosurface(&volume_node.volume, level, resolution, ast_node),
                ast_node,
                place,
            );
        }
        self.make_room_for_medium(ast_node)?;
        let medium = self.binder.medium(
            volume_node,
            [numbers[2], numbers[3]],
            ast_node,
            self.around(place),
        )?;
        self.media.push((medium, place.parent));
        Ok(())
    }

    fn add_cloud(
        &mut self,
        ast_node: &AstNode,
        place: Place,
        numbers: &[f64],
    ) -> Result<(), Diagnostic> {
        self.make_room_for_medium(ast_node)?;
        let refusal =
            || ("a `cloud`", "put that node inside the cloud, around its shapes".to_owned());
        let (origin, basis) = data::placement(self.around(place), ast_node, refusal)?;
        let binder = Binder { variables: self.binder.variables.clone(), ..self.binder };
        let material = self.binder.ast.materials.get(place.material as usize);
        let color = material.map(|own| self.binder.triple(&own.color)).transpose()?.flatten();
        let cloud = Cloud {
            nodes: unroll_nodes(binder, &ast_node.children, self.level, true)?.nodes,
            origin,
            basis,
            color: color.unwrap_or(Vec3::repeat(CLOUD_WHITE)),
            density: given(numbers[0]),
            size: given(numbers[1]),
            cover: numbers[2],
            seed: numbers[3],
            anisotropy: numbers[4],
            resolution: given(numbers[5]),
            span: ast_node.span,
        };
        self.clouds.push((cloud, place.parent));
        Ok(())
    }

    fn media_count(&self) -> usize {
        self.media.len() + self.clouds.len()
    }

    fn make_room_for_medium(&self, ast_node: &AstNode) -> Result<(), Diagnostic> {
        if self.is_in_cloud {
            let hint = "put this beside the cloud";
            return Err(Diagnostic::new("a cloud holds only solid shapes", ast_node.span, hint));
        }
        limits::MEDIA.check(self.media_count() + 1, ast_node.span)
    }

    /// The nodes that a place lies in, from the innermost outwards.
    fn around(&self, place: Place) -> impl Iterator<Item = &NodeKind> {
        let parent = |&node: &usize| (node > 0).then(|| self.parents[node] as usize);
        std::iter::successors(Some(place.parent), parent).map(|node| &self.nodes[node].kind)
    }

    fn modify(
        &mut self,
        modifier: Modifier,
        ast_node: &'a AstNode,
        mut place: Place,
        mut numbers: Values,
    ) -> Result<(), Diagnostic> {
        check_rounding(ast_node, &numbers, || numbers[0] / 2.0)?;
        place.takes_flat_shapes |= matches!(modifier, Modifier::Extrude | Modifier::Revolve);
        let winding = (modifier == Modifier::Bend).then(|| {
            numbers[0] = numbers[0].abs().max(GENTLEST_BEND).copysign(numbers[0]);
            // Lengths a whole circle apart bend to the same place, and both must be seen there.
            let spacing = Vec3::y() * 360.0 / numbers[0].abs();
            Repetition { spacing, counts: vector![1.0, f64::INFINITY, 1.0], is_wound: true }
        });
        let mut inside = self.add(NodeKind::Modify(modifier, numbers), ast_node, place)?;
        if let Some(winding) = winding {
            inside = self.add(NodeKind::Repeat(winding), ast_node, inside)?;
        }
        self.schedule(&ast_node.children, inside);
        Ok(())
    }

    fn assemble(
        &mut self,
        ast_node: &AstNode,
        place: Place,
        numbers: &[f64],
    ) -> Result<(), Diagnostic> {
        let pieces = std::mem::take(&mut self.pieces);
        match ast_node.kind {
            AstKind::Fractal(preset) => {
                let fractal = fractal::of(preset, ast_node, numbers, &pieces)?;
                self.count_parts(fractal.steps.len(), ast_node)?;
                self.add_shape(Geometry::Fractal(Box::new(fractal)), ast_node, place)
            }
            AstKind::Construct(Construct::Tube) => {
                let inside = self.add(UNION, ast_node, place)?;
                tube::curves(ast_node, numbers[0], &pieces)?.into_iter().try_for_each(|curve| {
                    self.add_shape(Geometry::Curve(Box::new(curve)), ast_node, inside)
                })
            }
            _ => {
                let corners: Vec<_> =
                    pieces.iter().map(|(_, at)| Vec2::new(at[0], at[1])).collect();
                if corners.len() < 3 || corners.iter().all(|corner| *corner == corners[0]) {
                    let hint =
                        format!("write it like `{}`", Construct::Polygon.declaration().example);
                    return Err(Diagnostic::new(
                        "a polygon needs three points",
                        ast_node.span,
                        hint,
                    ));
                }
                self.count_parts(corners.len(), ast_node)?;
                let edges = corners.iter().zip(corners.iter().cycle().skip(1));
                let edges = edges.map(|(from, to)| [*from, *to]).collect();
                self.add_shape(Geometry::Outline(edges), ast_node, place)
            }
        }
    }
}
