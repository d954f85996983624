//! What each kind of node adds to the scene.

use std::sync::Arc;

use nalgebra::{Matrix3, vector};

use super::run::Items;
use super::{Place, Task, UNION, Unroller};
use crate::math::{Vec2, Vec3};
use crate::scene::Diagnostic;
use crate::scene::ast::{AstKind, AstNode};
use crate::scene::bind::node_kinds::{check_rounding, kind};
use crate::scene::bind::{data, fractal, sweep, tube};
use crate::scene::graph::{Edge, Geometry, NodeKind, Repetition, Terrain, Up, Values};
use crate::scene::limits::{self, MAX_DEPTH, too_many_nodes};
use crate::scene::number::given;
use crate::scene::schema::{Construct, Modifier, Primitive};

/// What a visit to a node counts for, in steps of an expression.
const VISIT_WORK: usize = 10;
/// The least bend, in degrees a unit. A bend has a centre, so it cannot be quite straight.
const GENTLEST_BEND: f64 = 1e-6;

impl<'a> Unroller<'a> {
    pub(super) fn visit(
        &mut self,
        ast_node: &'a AstNode,
        mut place: Place,
    ) -> Result<(), Diagnostic> {
        self.binder
            .scope
            .spend(VISIT_WORK + ast_node.numbers.len())
            .map_err(|_| too_many_nodes(ast_node.span))?;
        // Each file is within the limit, but defines and includes add up.
        if place.depth > MAX_DEPTH + 2 {
            return Err(limits::too_deep(ast_node.span));
        }
        place.depth += 1;
        if let Some(material) = ast_node.material {
            (place.material, place.anchor) = (material, None);
        }

        match ast_node.kind {
            AstKind::For { variable } => return self.begin_loop(ast_node, place, variable),
            AstKind::Let { variable } => return self.set_variables(ast_node, variable),
            AstKind::Call { routine, defaults } => {
                return self.call(ast_node, place, routine, defaults);
            }
            AstKind::Part(_)
            | AstKind::Fold(_)
            | AstKind::Volume(_)
            | AstKind::Construct(Construct::Cloud) => self.drop_dependents_around(place),
            _ => {}
        }
        let numbers = self.tracked(ast_node, place, |binder| binder.numbers(&ast_node.numbers))?;
        match &ast_node.kind {
            AstKind::If { otherwise } => {
                self.schedule(if numbers[0] != 0.0 { &ast_node.children } else { otherwise }, place)
            }
            AstKind::Construct(Construct::Children) => {
                self.children(ast_node, place, given(numbers[0]))?
            }
            AstKind::Construct(Construct::Hull) => self.begin_collapse(ast_node, place)?,
            AstKind::Sweep { path } => {
                self.tasks.push(Task::Profile(ast_node, place));
                self.schedule(path, place);
            }
            AstKind::Construct(Construct::Helix) => {
                self.add_solid(&sweep::helix(ast_node, &numbers)?, ast_node, place)?
            }
            AstKind::Construct(Construct::Thread) => {
                self.add_solid(&sweep::thread(ast_node, &numbers)?, ast_node, place)?
            }
            AstKind::Ready(solid) => self.add_solid(solid, ast_node, place)?,
            AstKind::Design(design) => self.add_design(&**design, ast_node, place, &numbers)?,
            &AstKind::Upright { axis } => {
                let rows =
                    [axis + 2, axis, axis + 1].map(|own| Vec3::ith(own % 3, 1.0).transpose());
                if axis != 1 {
                    place =
                        self.add(NodeKind::Rotate(Matrix3::from_rows(&rows)), ast_node, place)?;
                }
                if let Some(base) = given(numbers[0]) {
                    place = self.add(
                        NodeKind::Move((base + numbers[1] / 2.0) * Vec3::y()),
                        ast_node,
                        place,
                    )?;
                }
                self.schedule(&ast_node.children, place);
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
                let place = self.add_union(ast_node, place, &numbers)?;
                self.begin_run(Items::Symmetric(ast_node, count), count as usize, place);
            }
            AstKind::Construct(Construct::Polygon | Construct::Tube) | AstKind::Fractal(_) => {
                self.tasks.push(Task::Assemble(ast_node, place, Box::new(numbers)));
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
            AstKind::Text(glyphs) => self.add_text(glyphs, numbers[0], ast_node, place)?,
            AstKind::Template(template) => {
                let glyphs = template.glyphs(&numbers[1..])?;
                self.count_parts(glyphs.iter().map(|edges| edges.len()).sum(), ast_node)?;
                self.add_text(&glyphs, numbers[0], ast_node, place)?
            }
            AstKind::Formula(formula) => self.add_formula(formula, ast_node, place, &numbers)?,
            AstKind::Mesh(mesh) => {
                place = self.add(NodeKind::Move(mesh.origin), ast_node, place)?;
                let key = (Arc::as_ptr(mesh).addr(), [0, numbers[0].to_bits()]);
                self.add_baked(key, || Ok(data::baked_mesh(mesh, numbers[0])), ast_node, place)?;
            }
            AstKind::Volume(volume_node) => {
                self.add_volume(volume_node, ast_node, place, &numbers)?
            }
            AstKind::Construct(Construct::Cloud) => self.add_cloud(ast_node, place, &numbers)?,
            AstKind::Heightmap(map) => {
                let terrain = Terrain {
                    map: map.clone(),
                    half_sides: Vec3::from_column_slice(&numbers) / 2.0,
                    is_sign_enough: self.nesting.depth == 0
                        && !self.around(place).any(NodeKind::reads_value),
                };
                self.add_shape(Geometry::Heightmap(Box::new(terrain)), ast_node, place)?;
            }
            AstKind::Points(points) => self.add_points(points, ast_node, place, &numbers)?,
            AstKind::Scatter(scatter) => self.begin_scatter(scatter, ast_node, place, &numbers)?,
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

    fn add_text(
        &mut self,
        glyphs: &[Arc<[Edge]>],
        size: f64,
        ast_node: &AstNode,
        place: Place,
    ) -> Result<(), Diagnostic> {
        let inside = self.add(NodeKind::Scale(size), ast_node, place)?;
        glyphs.iter().try_for_each(|glyph| {
            self.add_shape(Geometry::Outline(glyph.clone()), ast_node, inside)
        })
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

    pub(super) fn assemble(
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
