//! What a node's numbers mean.

use std::f64::consts::TAU;

use nalgebra::{Matrix3, Rotation3};

use crate::math::Vec3;
use crate::scene::Diagnostic;
use crate::scene::ast::{AstKind, AstNode};
use crate::scene::graph::{Blend, NodeKind, Repetition};
use crate::scene::number::{Number, given};
use crate::scene::schema::Construct;

/// The matrix from a mirror's or a ring's space into that of one of its copies.
pub(super) fn copy_to_local(
    ast_node: &AstNode,
    is_flat: bool,
    index: u32,
    count: u32,
) -> Matrix3<f64> {
    let AstKind::Mirror { axes } = &ast_node.kind else {
        let angle = -TAU * f64::from(index) / f64::from(count);
        let axis = if is_flat { Vec3::z_axis() } else { Vec3::y_axis() };
        return Rotation3::from_axis_angle(&axis, angle).into_inner();
    };
    let mut signs = Vec3::repeat(1.0);
    for (bit, &axis) in axes.iter().enumerate() {
        signs[axis] = if index >> bit & 1 == 1 { -1.0 } else { 1.0 };
    }
    Matrix3::from_diagonal(&signs)
}

/// The form of a node that is one solid, whatever its numbers.
pub(super) fn kind(ast_node: &AstNode, numbers: &[f64]) -> Result<NodeKind, Diagnostic> {
    let vector = || Vec3::from_column_slice(&numbers[..3]);
    Ok(match ast_node.kind {
        AstKind::Combine(operator) => NodeKind::Combine(operator, blend(ast_node, numbers)?),
        AstKind::Orient => NodeKind::Rotate(Matrix3::from_row_slice(numbers)),
        AstKind::Construct(Construct::Move) => NodeKind::Move(vector()),
        AstKind::Construct(Construct::Rotate) => {
            NodeKind::Rotate(rotation(vector()).inverse().into())
        }
        AstKind::Construct(Construct::Reflect) => {
            let hint = "give the mirror's normal, as in `reflect x=1`";
            let normal = vector().try_normalize(0.0).ok_or_else(|| {
                Diagnostic::new("this reflects along nothing", ast_node.span, hint)
            })?;
            NodeKind::Rotate(Matrix3::identity() - 2.0 * normal * normal.transpose())
        }
        AstKind::Construct(Construct::Scale) => NodeKind::Scale(numbers[0]),
        AstKind::Construct(Construct::Stretch) => NodeKind::Stretch(vector()),
        AstKind::Construct(Construct::Morph) => NodeKind::Morph(numbers[0]),
        AstKind::Construct(Construct::Repeat) => NodeKind::Repeat(repetition(ast_node, numbers)?),
        _ => unreachable!("`visit` has a rule for every other kind"),
    })
}

/// The rotation about X, then Y, then Z.
pub(super) fn rotation(degrees: Vec3) -> Rotation3<f64> {
    let radians = degrees.map(f64::to_radians);
    Rotation3::from_euler_angles(radians.x, radians.y, radians.z)
}

pub(super) fn blend(ast_node: &AstNode, numbers: &[f64]) -> Result<Blend, Diagnostic> {
    match (ast_node.numbers[0].is_always_zero(), ast_node.numbers[1].is_always_zero()) {
        (true, true) => Ok(Blend::Sharp),
        (false, true) => Ok(Blend::Smooth(numbers[0])),
        (true, false) => Ok(Blend::Chamfer(numbers[1])),
        (false, false) => {
            let message = "a join is smooth or chamfered, not both";
            Err(Diagnostic::new(message, ast_node.numbers[1].span, "keep one of the two"))
        }
    }
}

fn repetition(ast_node: &AstNode, numbers: &[f64]) -> Result<Repetition, Diagnostic> {
    let spacing = Vec3::from_column_slice(&numbers[..3]);
    if ast_node.numbers[..3].iter().all(Number::is_always_zero) {
        let hint = format!("write it like `{}`", Construct::Repeat.declaration().example);
        return Err(Diagnostic::new("`repeat` needs a spacing", ast_node.span, hint));
    }
    let mut counts = Vec3::repeat(1.0);
    for axis in 0..3 {
        match given(numbers[4 + axis]) {
            own if spacing[axis] > 0.0 => {
                counts[axis] = own.or(given(numbers[3])).unwrap_or(f64::INFINITY);
            }
            Some(count) if count > 1.0 && ast_node.numbers[axis].is_always_zero() => {
                let hint = format!("give the spacing too, as in `{}=1`", ["x", "y", "z"][axis]);
                let span = ast_node.numbers[4 + axis].span;
                return Err(Diagnostic::new("these copies have no spacing", span, hint));
            }
            _ => {}
        }
    }
    Ok(Repetition { spacing, counts, is_wound: false })
}

/// Rounding keeps a shape's size, so it cannot be more than the shape has room for.
pub(super) fn check_rounding(
    ast_node: &AstNode,
    numbers: &[f64],
    room: impl Fn() -> f64,
) -> Result<(), Diagnostic> {
    let round = ast_node.numbers.iter().position(|number| number.parameter.name == "round");
    let Some(round) = round.filter(|&round| numbers[round] > room() * (1.0 + 1e-9)) else {
        return Ok(());
    };
    Err(Diagnostic::new(
        format!("`round` cannot be {} on a shape this small", numbers[round]),
        ast_node.numbers[round].span,
        format!("must be at most {}, half the smallest side", room()),
    ))
}
