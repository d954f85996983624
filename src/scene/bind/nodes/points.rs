//! `points` and `scatter`.

use std::f64::consts::PI;
use std::sync::Arc;

use foldhash::HashMap;
use nalgebra::{Rotation3, Unit};
use rayon::prelude::*;
use smallvec::smallvec;

use super::budget::take;
use super::run::Items;
use super::{Place, Unroller};
use crate::math::{Vec3, rotation_between};
use crate::parallel::MIN_PER_CORE;
use crate::scene::Diagnostic;
use crate::scene::assets::Points;
use crate::scene::ast::{AstNode, AstNodeId, AstScatter, Places};
use crate::scene::expression::{Value, random};
use crate::scene::graph::{Geometry, Node, NodeKind, Site, SiteRequest, seeded};
use crate::scene::limits;
use crate::scene::number::given;
use crate::scene::schema::Primitive;

/// All that the copies of one `scatter` depend on.
pub(super) struct Copies<'a> {
    ast_node: &'a AstNode,
    variable: usize,
    layout: Layout<'a>,
    /// The most that a copy is turned by, in degrees, and that its size varies by. `None` where no param can ask for it.
    turn: Option<f64>,
    vary: Option<f64>,
    seed: f64,
}

enum Layout<'a> {
    /// With the material of each.
    Points(&'a Points, Vec<u32>),
    Surface {
        sites: Arc<Vec<Site>>,
        is_upright: bool,
    },
}

impl<'a> Unroller<'a> {
    pub(super) fn add_points(
        &mut self,
        points: &Points,
        ast_node: &AstNode,
        place: Place,
        numbers: &[f64],
    ) -> Result<(), Diagnostic> {
        let place = self.add_union(ast_node, place, numbers)?;
        let (first, count) = (self.nodes.len(), 2 * points.all.len());
        take(&mut self.budget.shapes, points.all.len(), ast_node.span)?;
        take(&mut self.budget.nodes, count, ast_node.span)?;
        let materials = self.materials_of(points, place.material);
        let (anchor, span) = (place.anchor.unwrap_or_default(), ast_node.span);
        // Each point is a `move` around a `sphere`.
        let node = |index: usize| {
            let point = &points.all[index / 2];
            let radius =
                numbers[3] * given(numbers[2]).or(point.radius).unwrap_or(points.usual_radius);
            let kind = match index % 2 {
                0 => NodeKind::Move(point.position),
                _ => NodeKind::Shape(Geometry::Primitive(Primitive::Sphere, smallvec![radius])),
            };
            Node { kind, end: 0, material: materials[index / 2], anchor, span }
        };
        self.nodes.par_extend((0..count).into_par_iter().with_min_len(MIN_PER_CORE).map(node));
        self.parents.extend(
            (0..count)
                .map(|index| [place.parent, first + index.saturating_sub(1)][index % 2] as u32),
        );
        Ok(())
    }

    /// The material of each point, where they are in `material`.
    fn materials_of(&mut self, points: &Points, material: u32) -> Vec<u32> {
        let (takes_colors, mut known) = (self.takes_colors(material), HashMap::default());
        let mut tinted = |color @ [red, green, blue]: [u8; 3]| {
            *known.entry(color).or_insert_with(|| {
                let [linear @ .., _] =
                    csscolorparser::Color::from_rgba8(red, green, blue, 255).to_linear_rgba();
                self.tinted(material, linear.map(|channel| f64::from(channel.min(1.0))).into())
            })
        };
        points
            .all
            .iter()
            .map(|point| point.color.filter(|_| takes_colors).map_or(material, &mut tinted))
            .collect()
    }

    pub(super) fn begin_scatter(
        &mut self,
        scatter: &'a AstScatter,
        ast_node: &'a AstNode,
        place: Place,
        numbers: &[f64],
    ) -> Result<(), Diagnostic> {
        let seed = numbers[4];
        let (count, layout) = match scatter.places {
            Places::Points(ref points) => (
                points.all.len(),
                Layout::Points(points, self.materials_of(points, place.material)),
            ),
            Places::Surface(over) => {
                self.lay_over(&self.binder.ast.nodes[over as usize], place, seed)?
            }
        };
        self.has_vanished_shapes |= count == 0;
        let [turn, vary] = [2, 3]
            .map(|index| (!ast_node.numbers[index].is_always_zero()).then_some(numbers[index]));
        let place = self.add_union(ast_node, place, numbers)?;
        let copies = Copies { ast_node, variable: scatter.variable, layout, turn, vary, seed };
        self.begin_run(Items::Scattered(Arc::new(copies)), count, place);
        Ok(())
    }

    /// Returns the number of copies too.
    fn lay_over(
        &mut self,
        over: &'a AstNode,
        place: Place,
        seed: f64,
    ) -> Result<(usize, Layout<'a>), Diagnostic> {
        let numbers = self.binder.numbers(&over.numbers)?;
        let request = SiteRequest {
            count: numbers[0] as usize,
            spacing: numbers[1],
            up: self.binder.ast.up.direction(),
            steepest: numbers[3],
            heights: given(numbers[4]).unwrap_or(f64::NEG_INFINITY)
                ..=given(numbers[5]).unwrap_or(f64::INFINITY),
            seed,
        };
        limits::NESTED_SURFACES.check(self.nesting.depth + 1, over.span)?;
        let sites = (self.sample_surface)(
            self.unroll_apart(over, "an `over`", place)?,
            &request,
            over.span,
        )?;
        self.sites.push(sites.clone());
        Ok((sites.len(), Layout::Surface { sites, is_upright: numbers[2] != 0.0 }))
    }

    /// Adds a copy's transforms. Returns its children, and their place.
    pub(super) fn add_copy(
        &mut self,
        copies: &Copies<'a>,
        index: usize,
        mut place: Place,
    ) -> Result<(&'a [AstNodeId], Place), Diagnostic> {
        let ast_node = copies.ast_node;
        let up = if place.takes_flat_shapes { Vec3::z() } else { self.binder.ast.up.direction() };
        let (position, size, tilt) = match &copies.layout {
            Layout::Points(points, materials) => {
                place.material = materials[index];
                (points.all[index].position, points.all[index].radius, None)
            }
            Layout::Surface { sites, is_upright } => {
                let Site { position, normal } = sites[index];
                (position, None, (!is_upright).then(|| tilt_onto(up, normal)))
            }
        };
        // These draws are negative, and those that place the sites are not.
        let draw = |dimension: usize| random(-seeded(2 * index + dimension + 1, copies.seed));
        let turn = copies.turn.map(|most| {
            Rotation3::from_axis_angle(&Unit::new_unchecked(up), (most * draw(0)).to_radians())
        });
        let growth = copies.vary.map(|most| 1.0 + most * (2.0 * draw(1) - 1.0));

        place = self.add(NodeKind::Move(position), ast_node, place)?;
        if let Some(rotation) = [tilt, turn].into_iter().flatten().reduce(|a, b| a * b) {
            place = self.add(NodeKind::Rotate(rotation.inverse().into()), ast_node, place)?;
        }
        if let Some(factor) = [size, growth].into_iter().flatten().reduce(|a, b| a * b) {
            place = self.add(NodeKind::Scale(factor), ast_node, place)?;
        }
        self.set_variable(copies.variable, Value::Number(index as f64));
        Ok((&ast_node.children, place))
    }
}

fn tilt_onto(up: Vec3, normal: Vec3) -> Rotation3<f64> {
    match up.dot(&normal) < 1e-9 - 1.0 {
        true => Rotation3::from_axis_angle(&Vec3::x_axis(), PI),
        false => rotation_between(&up, &normal),
    }
}
