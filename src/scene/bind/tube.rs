//! A tube's points and handles to short cubic Bézier curves.

use super::nodes::Piece;
use crate::math::{Vec3, Vec4};
use crate::scene::Diagnostic;
use crate::scene::ast::{AstKind, AstNode};
use crate::scene::number::given;
use crate::scene::schema::{Construct, Part};

/// A span is cut into curves so gentle that a few Newton steps find the nearest point of each.
const CURVES_WITH_HANDLES: u32 = 8;
const CURVES_WITHOUT: u32 = 4;

pub(super) fn curves(
    ast_node: &AstNode,
    radius: f64,
    pieces: &[Piece],
) -> Result<Vec<[Vec4; 4]>, Diagnostic> {
    let misuse = |message, span| {
        let example = Construct::Tube.declaration().example;
        Err(Diagnostic::new(message, span, format!("write it like `{example}`")))
    };
    // Each point, with the handles that follow it.
    let mut points: Vec<(Vec4, Vec<Vec3>)> = Vec::new();
    for (piece, numbers) in pieces {
        let at = Vec3::from_column_slice(&numbers[..3]);
        match (&piece.kind, points.last_mut()) {
            (AstKind::Part(Part::Point), _) => {
                points.push((at.push(given(numbers[3]).unwrap_or(radius)), Vec::new()));
            }
            (_, Some((_, handles))) if handles.len() < 2 => handles.push(at),
            _ => return misuse("one or two handles go between two points", piece.span),
        }
    }
    if points.len() < 2 || !points[points.len() - 1].1.is_empty() {
        return misuse("a tube needs two points, with any handles between them", ast_node.span);
    }

    let last = points.len() - 1;
    let is_closed = last > 2 && (points[0].0 - points[last].0).xyz().norm() <= 1e-6 * radius;
    // Catmull and Rom's tangent: half the step from the point before to the point after.
    let tangent = |index: usize| match index {
        _ if is_closed && index.is_multiple_of(last) => (points[1].0 - points[last - 1].0) / 2.0,
        0 => points[1].0 - points[0].0,
        _ if index == last => points[last].0 - points[last - 1].0,
        _ => (points[index + 1].0 - points[index - 1].0) / 2.0,
    };
    let mut curves = Vec::new();
    for (index, pair) in points.windows(2).enumerate() {
        let (from, to, handles) = (pair[0].0, pair[1].0, &pair[0].1);
        let [first, second] = match handles[..] {
            [first, second] => [first, second],
            [only] => [from, to].map(|end| end.xyz().lerp(&only, 2.0 / 3.0)),
            _ => [(from + tangent(index) / 3.0).xyz(), (to - tangent(index + 1) / 3.0).xyz()],
        };
        let radius_at = |share: f64| from.w + (to.w - from.w) * share;
        let span = [from, first.push(radius_at(1.0 / 3.0)), second.push(radius_at(2.0 / 3.0)), to];
        let count = if handles.is_empty() { CURVES_WITHOUT } else { CURVES_WITH_HANDLES };
        curves.extend((0..count).map(|part| {
            let [a, b] = [part, part + 1].map(|end| f64::from(end) / f64::from(count));
            [[a, a, a], [a, a, b], [a, b, b], [b, b, b]].map(|shares| blossom(&span, shares))
        }));
    }
    Ok(curves)
}

/// De Casteljau's construction with a share for each round, which gives a part's control points.
fn blossom(span: &[Vec4; 4], [first, second, third]: [f64; 3]) -> Vec4 {
    let [a, b, c] = [0, 1, 2].map(|index| span[index].lerp(&span[index + 1], first));
    a.lerp(&b, second).lerp(&b.lerp(&c, second), third)
}
