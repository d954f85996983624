//! Flat CSG nodes to polygons.

use nalgebra::vector;
use rustybuzz::Face;

use super::convert::{Converter, matrix, resize_factors};
use super::csg::{Constant, Node};
use super::program::MISSING;
use crate::import::data_format::Reason;
use crate::import::lettering::{self, Alignment};
use crate::math::Vec2;
use crate::math::region::{Contour, Join, Region, circle, contours, convex_hull};

/// The height of the default font's capitals, over a `text`'s `size`.
const CAPITAL_HEIGHT: f64 = 0.96;

impl Converter<'_> {
    pub(super) fn flat_union(&self, nodes: &[Node]) -> Result<Region, Reason> {
        Ok(Region::union(&self.regions(nodes)?))
    }

    fn regions(&self, nodes: &[Node]) -> Result<Vec<Region>, Reason> {
        self.of_kind(nodes, true).into_iter().map(|node| self.region(node)).collect()
    }

    pub(super) fn region(&self, node: &Node) -> Result<Region, Reason> {
        let (each, all) = (|| self.regions(&node.children), || self.flat_union(&node.children));
        let region = match node.name.as_str() {
            "linear_extrude" | "rotate_extrude" => Region::default(),
            "group" | "union" | "render" | "color" => all()?,
            "difference" => each()?
                .split_first()
                .map(|(first, rest)| first.difference(&Region::union(rest)))
                .unwrap_or_default(),
            "intersection" if self.of_kind(&node.children, true).len() < node.children.len() => {
                Region::default()
            }
            "intersection" => {
                each()?.into_iter().reduce(|a, b| a.intersection(&b)).unwrap_or_default()
            }
            "minkowski" => each()?
                .into_iter()
                .filter(|own| !own.is_empty())
                .reduce(|a, b| a.minkowski_sum(&b))
                .unwrap_or_default(),
            "hull" => {
                Region::wound([&convex_hull(each()?.iter().flat_map(Region::corners).collect())])
            }
            "fill" => Region::wound(all()?.islands.iter().map(|island| &island[0])),
            "multmatrix" => match matrix(node) {
                own if own.iter().all(|entry| entry.abs() < 1e9) => {
                    all()?.mapped(|at| (own * vector![at.x, at.y, 0.0, 1.0]).xy())
                }
                _ => Region::default(),
            },
            "resize" => {
                let inner = all()?;
                let factors = resize_factors(node, &inner.bounds()).xy();
                inner.mapped(|corner| corner.component_mul(&factors))
            }
            "offset" => match node.get("r").number() {
                Some(radius) if radius.abs() < 1e9 => {
                    all()?.offset(radius, Join::Round(self.sides(node, radius.abs())? as f64))
                }
                None if node.number("delta").abs() < 1e9 => all()?.offset(
                    node.number("delta"),
                    if node.is("chamfer") { Join::Chamfer } else { Join::Mitre },
                ),
                _ => Region::default(),
            },
            "square" => self.square(node),
            "circle" if self.are_sizes(&[node.number("r")]) => {
                Region::wound([&circle(node.number("r"), self.sides(node, node.number("r"))?)])
            }
            "circle" => Region::default(),
            "polygon" => polygon(node),
            "text" => self
                .region_from_openscad(node)
                .or_else(|why| if why.ends_with(MISSING) { self.text(node) } else { Err(why) })?,
            _ => self.region_from_openscad(node)?,
        };
        match region.bounds().magnitude() {
            ..1e9 => Ok(region),
            _ => Err(format!("a `{}` in it reaches further than 1e9", node.name)),
        }
    }

    fn square(&self, node: &Node) -> Region {
        let size = Vec2::from(node.get("size").numbers());
        let low = if node.is("center") { -size / 2.0 } else { Vec2::zeros() };
        let corners = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]
            .map(|share| low + size.component_mul(&Vec2::from(share)));
        if self.are_sizes(size.as_slice()) {
            Region { islands: vec![vec![corners.into()]] }
        } else {
            Region::default()
        }
    }

    fn region_from_openscad(&self, node: &Node) -> Result<Region, Reason> {
        let Some(mesh) = self.mesh_from_openscad(node)? else { return Ok(Region::default()) };
        let floor =
            mesh.triangles.iter().filter(|corners| corners.iter().all(|corner| corner[2] == 0.0));
        let flat = |corners: &[[f32; 3]; 3]| {
            corners.map(|[x, y, _]| mesh.origin.xy() + vector![x, y].cast()).into()
        };
        Ok(Region::wound(&floor.map(flat).collect::<Vec<Contour>>()))
    }

    /// Only OpenSCAD knows which font a name stands for.
    fn text(&self, node: &Node) -> Result<Region, Reason> {
        (self.tell)("OpenSCAD is not installed, so each `text` is set in DejaVu Sans Bold, and is not as wide as it should be".to_owned());
        let share = |name: &str, choices: [&str; 3]| {
            choices
                .iter()
                .position(|own| *own == node.get(name).text())
                .map(|place| place as f64 / 2.0)
        };
        let alignment = Alignment {
            across: share("halign", ["left", "center", "right"]).unwrap_or(0.0),
            up: share("valign", ["bottom", "center", "top"]),
        };
        let face =
            Face::from_slice(lettering::default_font(), 0).expect("it is part of the program");
        let glyphs = lettering::outlines(&face, node.get("text").text(), alignment)
            .map_err(|_| format!("a `text` in it needs its font. {MISSING}"))?;
        let size = if self.are_sizes(&[node.number("size")]) {
            CAPITAL_HEIGHT * node.number("size")
        } else {
            0.0
        };
        Ok(Region::wound(&contours(&glyphs.concat())).mapped(|corner| size * corner))
    }
}

fn polygon(node: &Node) -> Region {
    let points: Contour =
        node.get("points").items().iter().map(|point| point.numbers().into()).collect();
    let path = |path: &Constant| {
        path.items()
            .iter()
            .filter_map(|index| points.get(index.number()? as usize).copied())
            .collect()
    };
    match node.get("paths").items() {
        _ if !points.iter().flatten().all(|own| own.abs() < 1e9) => Region::default(),
        [] => Region::even_odd([&points]),
        paths => Region::even_odd(&paths.iter().map(path).collect::<Vec<_>>()),
    }
}
