//! Reads all that an SVG drawing paints as one flat region, in millimetres, with the page's lower left corner at the origin.

use nalgebra::vector;
use rustybuzz::ttf_parser::OutlineBuilder;
use usvg::tiny_skia_path::{Path, PathSegment};
use usvg::{FillRule, Group, Node, Transform};

use super::data_format::Reason;
use super::lettering::OutlineFlattener;
use crate::math::region::{Contour, Region, contours};

const MILLIMETRES_A_PIXEL: f64 = 25.4 / 96.0;
/// The outline of a stroke is true to about one over this many of its path's units.
const STROKE_RESOLUTION: f32 = 100.0;

/// The region, and what has been left out of it.
pub(super) fn read(bytes: &[u8]) -> Result<(Region, Vec<String>), Reason> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let mut resolvers = usvg::Resolvers::default();
    resolvers.image_href.resolve_string = Box::new(|_, _, _| None);
    let tree = usvg::Tree::from_str(&text, &usvg::Options::default(), &resolvers)
        .map_err(|error| error.to_string())?;
    let left_out = [
        ("<text", "text, which is left out; convert it to paths"),
        ("<image", "a picture, which is left out"),
        ("<mask", "a mask, which is not applied"),
    ];
    let warnings: Vec<_> = left_out
        .iter()
        .filter(|(tag, _)| text.contains(tag))
        .map(|(_, what)| format!("has {what}"))
        .collect();
    let height = f64::from(tree.size().height());
    match painted(tree.root())
        .mapped(|point| MILLIMETRES_A_PIXEL * vector![point.x, height - point.y])
    {
        region if region.is_empty() => {
            Err(warnings.first().map_or("it paints nothing".to_owned(), |why| format!("it {why}")))
        }
        region => Ok((region, warnings)),
    }
}

/// In the space around the group.
fn painted(group: &Group) -> Region {
    let mut parts = Vec::new();
    for node in group.children() {
        match node {
            Node::Group(inner) if inner.opacity().get() > 0.0 => parts.push(painted(inner)),
            Node::Path(path) if path.is_visible() => {
                parts.extend(path.fill().filter(|fill| fill.opacity().get() > 0.0).map(|fill| {
                    match fill.rule() {
                        FillRule::NonZero => Region::wound(&flattened(path.data())),
                        FillRule::EvenOdd => Region::even_odd(&flattened(path.data())),
                    }
                }));
                let stroke = path
                    .stroke()
                    .filter(|stroke| stroke.opacity().get() > 0.0)
                    .map(usvg::Stroke::to_tiny_skia);
                let outline = stroke.and_then(|stroke| {
                    let dashes = stroke
                        .dash
                        .as_ref()
                        .and_then(|dash| path.data().dash(dash, STROKE_RESOLUTION));
                    dashes.as_ref().unwrap_or(path.data()).stroke(&stroke, STROKE_RESOLUTION)
                });
                parts.extend(outline.map(|outline| Region::wound(&flattened(&outline))));
            }
            _ => {}
        }
    }
    let clips = std::iter::successors(group.clip_path(), |clip| clip.clip_path());
    let clipped = clips.fold(Region::union(&parts), |all, clip| {
        all.intersection(&transformed(&painted(clip.root()), clip.transform()))
    });
    transformed(&clipped, group.transform())
}

fn transformed(region: &Region, Transform { sx, kx, ky, sy, tx, ty }: Transform) -> Region {
    region.mapped(|point| nalgebra::matrix![sx, kx; ky, sy].cast() * point + vector![tx, ty].cast())
}

fn flattened(path: &Path) -> Vec<Contour> {
    let mut pen = OutlineFlattener::default();
    for segment in path.segments() {
        match segment {
            PathSegment::MoveTo(to) => pen.move_to(to.x, to.y),
            PathSegment::LineTo(to) => pen.line_to(to.x, to.y),
            PathSegment::QuadTo(handle, to) => pen.quad_to(handle.x, handle.y, to.x, to.y),
            PathSegment::CubicTo(a, b, to) => pen.curve_to(a.x, a.y, b.x, b.y, to.x, to.y),
            PathSegment::Close => pen.close(),
        }
    }
    pen.close();
    contours(&pen.edges)
}
