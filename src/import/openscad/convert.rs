//! CSG nodes to solids with the same faces.

use std::collections::HashMap;
use std::f64::consts::TAU;
use std::sync::Arc;

use nalgebra::{Matrix3, Matrix4, vector};
use rayon::prelude::*;

use super::csg::{Constant, Node};
use super::program::{MISSING, Mesher};
use crate::import::data_format::{MeshFormat, Reason};
use crate::import::loader::{MAX_FILE_BYTES, read_file};
use crate::import::mesh;
use crate::math::{Aabb, Vec3, Vec4, convex_hull};
use crate::scene::assets::Mesh;
use crate::scene::ast::Variant;
use crate::scene::graph::{Geometry, NodeKind, Solid};
use crate::scene::schema::{Modifier, Operator, Primitive};
use crate::scene::{baked_mesh, limits};

/// A circle with an `$fn` up to this is meant as a polygon, such as a nut's.
const MOST_DELIBERATE_SIDES: f64 = 8.0;
/// CSG text has six digits, so factors that differ by less than this share are the same.
const ROUNDING: f64 = 2e-5;
/// A Minkowski sum of more pairs of convex pieces is left to OpenSCAD.
const MAX_PAIRS: usize = 4096;
const HIGHLIGHT: Vec3 = vector![1.0, 0.08, 0.08];
/// How thick a design is that is all flat.
const FLAT_DEPTH: f64 = 1.0;

#[derive(Clone, Copy)]
pub(super) struct Converter<'a> {
    pub variant: &'a Variant,
    pub mesher: &'a Mesher,
    pub tell: &'a (dyn Fn(String) + Sync),
    /// Only their points count there, so shapes need no thickness.
    pub is_in_hull: bool,
    /// Whether the whole design is flat, and each of its shapes becomes a plate.
    pub is_flat: bool,
}

/// Whether a node is flat, if it has any shape in it. Its first shape decides.
pub(super) fn is_flat(node: &Node) -> Option<bool> {
    match node.name.as_str() {
        "square" | "circle" | "polygon" | "text" => Some(true),
        "cube" | "sphere" | "cylinder" | "polyhedron" | "surface" => Some(false),
        "projection" | "offset" | "fill" => node.children.iter().find_map(is_flat).map(|_| true),
        "linear_extrude" | "rotate_extrude" | "roof" if node.get("file").text().is_empty() => {
            node.children.iter().find_map(is_flat).map(|_| false)
        }
        "linear_extrude" | "rotate_extrude" => Some(false),
        "import" => Some(
            [".svg", ".dxf"]
                .iter()
                .any(|ending| node.get("file").text().to_lowercase().ends_with(ending)),
        ),
        _ => node.children.iter().find_map(is_flat),
    }
}

pub(super) fn matrix(node: &Node) -> Matrix4<f64> {
    let rows = node.arguments.first().map_or(&[][..], |(_, rows)| rows.items());
    let entry = |row: usize, column: usize| rows.get(row)?.items().get(column)?.number();
    Matrix4::from_fn(|row, column| entry(row, column).unwrap_or((row == column).into()))
}

/// The factors by which a `resize` scales children that have these bounds.
pub(super) fn resize_factors(node: &Node, bounds: &Aabb) -> Vec3 {
    let (wanted, is_automatic) =
        (Vec3::from(node.get("newsize").numbers()), node.get("auto").numbers::<3>());
    let factor = |axis: usize| {
        (wanted[axis] > 0.0 && bounds.size()[axis] > 0.0)
            .then(|| wanted[axis] / bounds.size()[axis])
    };
    Vec3::from_fn(|axis, _| {
        factor(axis).or(factor(wanted.imax()).filter(|_| is_automatic[axis] != 0.0)).unwrap_or(1.0)
    })
}

pub(super) fn check_triangles(node: &Node, count: f64) -> Result<(), Reason> {
    match limits::TRIANGLES.0 {
        limit if count <= limit as f64 => Ok(()),
        limit => {
            Err(format!("a `{}` in it has more than {limit} facets; lower its `$fn`", node.name))
        }
    }
}

impl Converter<'_> {
    pub fn design(&self, nodes: &[Node]) -> Result<Solid, Reason> {
        // Each text takes a run of OpenSCAD, so those run side by side first. Any failure comes again in its turn.
        let texts = nodes.iter().flat_map(Node::descendants).filter(|node| node.name == "text");
        let mut codes: Vec<_> = texts.map(|node| self.code(node)).collect();
        codes.sort();
        codes.dedup();
        codes.par_iter().for_each(|code| drop(self.mesher.mesh(code)));

        let is_flat = nodes.iter().find_map(is_flat) == Some(true);
        if is_flat {
            (self.tell)(format!("it is flat, and is shown {FLAT_DEPTH} thick"));
        }
        Self { is_flat, ..*self }.joined(Operator::Union, nodes, false)
    }

    /// Whether all of these are sizes that a shape can have.
    pub(super) fn are_sizes(&self, sizes: &[f64]) -> bool {
        sizes.iter().all(|&size| size > if self.is_in_hull { 0.0 } else { 1e-8 } && size < 1e9)
    }

    /// Whether a node's circles are to be truly round.
    pub(super) fn is_round(&self, node: &Node) -> bool {
        self.variant.is_round && !(1.0..=MOST_DELIBERATE_SIDES).contains(&node.number("$fn"))
    }

    /// The sides that a node gives a circle of this radius, by the rule in OpenSCAD's manual.
    pub(super) fn sides(&self, node: &Node, radius: f64) -> Result<usize, Reason> {
        let [angle, length] = [("$fa", 12.0), ("$fs", 2.0)]
            .map(|(name, usual)| node.get(name).number().unwrap_or(usual).max(0.01));
        let own = match node.number("$fn") {
            count if radius < 1e-6 || !count.is_finite() => 3.0,
            count if count > 0.0 => count.floor().max(3.0),
            _ => (360.0 / angle).min(TAU * radius / length).max(5.0).ceil(),
        };
        check_triangles(node, 4.0 * own)?;
        Ok((own as usize).max(if self.is_round(node) { Solid::CIRCLE_SIDES } else { 0 }))
    }

    /// The nodes of one kind. As in OpenSCAD, flat and solid ones do not mix.
    pub(super) fn of_kind<'n>(&self, nodes: &'n [Node], are_flat: bool) -> Vec<&'n Node> {
        let (own, others): (Vec<_>, Vec<_>) =
            nodes.iter().partition(|node| is_flat(node) != Some(!are_flat));
        if !others.is_empty() {
            let [others, own] = if are_flat { ["solid", "flat"] } else { ["flat", "solid"] };
            (self.tell)(format!("{others} shapes among {own} ones are left out, as OpenSCAD does"));
        }
        own
    }

    /// The outermost colour holds, so there is none to set where a node `is_colored`.
    fn joined(
        &self,
        operator: Operator,
        nodes: &[Node],
        is_colored: bool,
    ) -> Result<Solid, Reason> {
        let children =
            self.of_kind(nodes, self.is_flat).into_iter().map(|node| self.solid(node, is_colored));
        let mut children = children.collect::<Result<Vec<_>, _>>()?;
        if operator == Operator::Intersect && children.len() < nodes.len() {
            return Ok(Solid::nothing());
        }
        if children.len() == 1 {
            return Ok(children.remove(0));
        }
        let mut joined = Solid::join(operator, children);
        // A cut would else have the cutter's colour.
        joined.color =
            joined.children.first().filter(|_| operator != Operator::Union).and_then(first_color);
        Ok(joined)
    }

    fn solid(&self, node: &Node, is_colored: bool) -> Result<Solid, Reason> {
        let given = node
            .arguments
            .first()
            .filter(|_| node.name == "color" && !is_colored)
            .map(|(_, own)| own.numbers::<3>());
        let color = match given.filter(|channels| channels[0] >= 0.0) {
            _ if node.is_highlighted && self.variant.shows_marks => Some(HIGHLIGHT),
            Some([red, green, blue]) => {
                let [red, green, blue, _] =
                    csscolorparser::Color::new(red as f32, green as f32, blue as f32, 1.0)
                        .clamp()
                        .to_linear_rgba();
                Some(vector![red, green, blue].cast().map(|channel: f64| channel.min(1.0)))
            }
            None => None,
        };
        let joined =
            |operator| self.joined(operator, &node.children, is_colored || color.is_some());
        let mut solid = match node.name.as_str() {
            "group" | "union" | "render" | "color" => joined(Operator::Union)?,
            "multmatrix" if self.is_flat => {
                let mut level = matrix(node);
                level.set_row(2, &Vec4::z().transpose());
                level.set_column(2, &Vec4::z());
                self.transformed(joined(Operator::Union)?, &level)
            }
            "offset" | "projection" if is_flat(node).is_none() => Solid::nothing(),
            _ if self.is_flat => {
                let plate = Solid::flat(&Self { is_flat: false, ..*self }.region(node)?)
                    .modified(Modifier::Extrude, &[FLAT_DEPTH, 0.0]);
                plate.moved(FLAT_DEPTH / 2.0 * Vec3::z())
            }
            "difference" => joined(Operator::Subtract)?,
            "intersection" => joined(Operator::Intersect)?,
            "multmatrix" => self.transformed(joined(Operator::Union)?, &matrix(node)),
            "cube" => self.cube(node),
            "sphere" => self.sphere(node)?,
            "cylinder" => self.cylinder(node)?,
            "polyhedron" => self.polyhedron(node)?,
            _ if node.name.ends_with("_extrude") && !node.get("file").text().is_empty() => {
                self.solid_from_openscad(node)?
            }
            "linear_extrude" => self.linear_extrude(node)?,
            "rotate_extrude" => self.rotate_extrude(node)?,
            "hull" => {
                let inner = Self { is_in_hull: true, ..*self }.joined(
                    Operator::Union,
                    &node.children,
                    true,
                )?;
                inner.hull().or_else(|_| self.solid_from_openscad(node))?
            }
            "minkowski" => self.minkowski(node)?,
            "resize" => {
                let inner = joined(Operator::Union)?;
                match inner.tight_bounds() {
                    Ok(bounds) => self.transformed(
                        inner,
                        &Matrix4::new_nonuniform_scaling(&resize_factors(node, &bounds)),
                    ),
                    Err(_) => self.solid_from_openscad(node)?,
                }
            }
            "import" if let Some(mesh) = self.stl(node) => self.of_mesh(&Arc::new(mesh)),
            _ => self.solid_from_openscad(node)?,
        };
        solid.color = solid.color.filter(|own| *own == HIGHLIGHT).or(color).or(solid.color);
        Ok(solid)
    }

    /// Any matrix is a rotation, a scale along the axes, and another rotation. One that flattens leaves nothing.
    fn transformed(&self, solid: Solid, matrix: &Matrix4<f64>) -> Solid {
        let linear: Matrix3<f64> = matrix.fixed_view::<3, 3>(0, 0).into();
        let parts = matrix.iter().all(|entry| entry.is_finite()).then(|| linear.svd(true, true));
        let Some((after, factors, before)) =
            parts.and_then(|own| Some((own.u?, own.singular_values, own.v_t?)))
        else {
            return Solid::nothing();
        };
        let turned =
            |solid: Solid, turn: Matrix3<f64>| {
                let turn = turn.map(|entry| {
                    if (entry - entry.round()).abs() < 1e-12 { entry.round() } else { entry }
                });
                if turn == Matrix3::identity() {
                    solid
                } else {
                    solid.within(NodeKind::Rotate(turn.transpose()))
                }
            };
        let lengths = Vec3::from_fn(|axis, _| linear.column(axis).norm());
        let axes = linear * Matrix3::from_diagonal(&lengths.map(f64::recip));
        let solid = match factors.mean() {
            _ if factors.min() <= 1e-9 * factors.max() && !self.is_in_hull => {
                return Solid::nothing();
            }
            _ if factors.iter().all(|factor| (factor - 1.0).abs() < ROUNDING) => {
                turned(solid, after * before)
            }
            factor if factors.max() - factors.min() < ROUNDING * factor => {
                turned(solid.within(NodeKind::Scale(factor)), after * before)
            }
            _ if axes.is_orthogonal(1e-12) => {
                turned(solid.within(NodeKind::Stretch(lengths)), axes)
            }
            _ => turned(turned(solid, before).within(NodeKind::Stretch(factors)), after),
        };
        solid.moved(matrix.column(3).xyz())
    }

    fn stl(&self, node: &Node) -> Option<Mesh> {
        let name = Some(node.get("file").text())
            .filter(|name| name.to_lowercase().ends_with(".stl") && !node.is("center"))?;
        mesh::read(MeshFormat::Stl, read_file(&self.mesher.folder.join(name), MAX_FILE_BYTES).ok()?)
            .ok()
    }

    /// Only a baked mesh can have its holes closed.
    pub(super) fn of_mesh(&self, mesh: &Arc<Mesh>) -> Solid {
        if !mesh.rim.is_empty() {
            (self.tell)("a polyhedron or a mesh in it is not closed; its holes are closed by a guess, and its edges are rounded a little".to_owned());
            return Solid::shape(Geometry::BakedShape(Arc::new(baked_mesh(mesh, f64::NAN))))
                .moved(mesh.origin);
        }
        let triangles: Vec<_> = mesh
            .triangles
            .iter()
            .map(|own| own.map(|corner| Vec3::from(corner.map(f64::from))))
            .collect();
        let volume = |triangles: &[[Vec3; 3]]| {
            triangles.iter().map(|[a, b, c]| a.dot(&b.cross(c))).sum::<f64>().abs()
        };
        let is_convex = convex_hull(triangles.as_flattened())
            .is_some_and(|hull| (volume(&hull) / volume(&triangles) - 1.0).abs() < 1e-6);
        Solid::polyhedron(&triangles, is_convex).moved(mesh.origin)
    }

    /// The sum of two unions of convex pieces is the union of each pair's hull.
    fn minkowski(&self, node: &Node) -> Result<Solid, Reason> {
        let terms =
            self.of_kind(&node.children, false).into_iter().map(|child| self.solid(child, true));
        let mut terms =
            terms.collect::<Result<Vec<_>, _>>()?.into_iter().filter(|term| !term.is_empty());
        let first = terms.next().unwrap_or(Solid::nothing());
        let add = |sum: Solid, term: Solid| match (convex_pieces(&sum), convex_pieces(&term)) {
            (Some(own), Some(others)) if own.len() * others.len() <= MAX_PAIRS => {
                // Pieces that differ only by a move share their hull.
                let (own, others) = (own.iter().map(unmoved), others.iter().map(unmoved));
                let mut known = HashMap::new();
                let hulls = own.flat_map(|a| others.clone().map(move |b| (a, b))).map(
                    |((a, from), (b, by))| {
                        let hull = known
                            .entry(format!("{a:?}{b:?}"))
                            .or_insert_with(|| a.hull_of_sum(b).ok());
                        Some(hull.clone()?.moved(from + by))
                    },
                );
                Some(Solid::join(Operator::Union, hulls.collect::<Option<_>>()?))
            }
            _ => [(&sum, &term), (&term, &sum)].into_iter().find_map(|(solid, ball)| {
                match &ball.kind {
                    NodeKind::Shape(Geometry::Primitive(Primitive::Sphere, radius)) => {
                        Some(solid.clone().modified(Modifier::Offset, radius))
                    }
                    _ => None,
                }
            }),
        };
        terms.try_fold(first, add).map_or_else(|| self.solid_from_openscad(node), Ok)
    }

    pub(super) fn solid_from_openscad(&self, node: &Node) -> Result<Solid, Reason> {
        Ok(self.mesh_from_openscad(node)?.map_or(Solid::nothing(), |mesh| self.of_mesh(&mesh)))
    }

    /// A flat node's mesh is a plate from z = 0 up.
    pub(super) fn mesh_from_openscad(&self, node: &Node) -> Result<Option<Arc<Mesh>>, Reason> {
        let meshed = self.mesher.mesh(&self.code(node)).map_err(|why| match why == MISSING {
            true => format!("its `{}` has to be meshed. {why}", node.name),
            false => why,
        })?;
        meshed.warnings.iter().for_each(|warning| (self.tell)(warning.clone()));
        Ok(meshed.mesh.clone())
    }

    fn code(&self, node: &Node) -> String {
        let mut code = if is_flat(node) == Some(true) {
            "linear_extrude(1)".to_owned()
        } else {
            String::new()
        };
        node.write(&mut code, &|node, name| match name {
            "file" => Some(Constant::Text(
                self.mesher.folder.join(node.get(name).text()).to_string_lossy().into_owned(),
            )),
            // OpenSCAD takes minutes over more.
            "$fn" if self.is_round(node) => Some(Constant::Number(node.number(name).max(64.0))),
            _ => None,
        });
        code
    }
}

/// What lies within its outer moves, and their sum.
fn unmoved(mut solid: &Solid) -> (&Solid, Vec3) {
    let mut sum = Vec3::zeros();
    while let (NodeKind::Move(offset), [only]) = (&solid.kind, &solid.children[..]) {
        (solid, sum) = (only, sum + offset);
    }
    (solid, sum)
}

fn first_color(solid: &Solid) -> Option<Vec3> {
    solid.color.or_else(|| first_color(solid.children.first()?))
}

/// `None` unless it is a union of convex shapes.
fn convex_pieces(solid: &Solid) -> Option<Vec<Solid>> {
    let pieces = || {
        Some(
            solid
                .children
                .iter()
                .map(convex_pieces)
                .collect::<Option<Vec<_>>>()?
                .into_iter()
                .flatten(),
        )
    };
    match &solid.kind {
        NodeKind::Shape(Geometry::Polyhedron(own)) => own.is_convex.then(|| vec![solid.clone()]),
        NodeKind::Shape(Geometry::Primitive(..) | Geometry::Curve(_)) => Some(vec![solid.clone()]),
        NodeKind::Shape(Geometry::Outline(_)) => {
            solid.profile(0).ok()?.is_convex().then(|| vec![solid.clone()])
        }
        NodeKind::Combine(operator, _)
            if *operator == Operator::Union || solid.children.len() < 2 =>
        {
            Some(pieces()?.collect())
        }
        NodeKind::Shape(_) | NodeKind::Combine(..) | NodeKind::Modify(Modifier::Revolve, _) => None,
        kind => Some(pieces()?.map(|piece| piece.within(kind.clone())).collect()),
    }
}
