//! What a node's numbers mean.

use std::f64::consts::TAU;

use nalgebra::{Matrix3, Rotation3};

use crate::math::Vec3;
use crate::scene::Problem;
use crate::scene::catalog::Construct;
use crate::scene::content::{Node, NodeKind};
use crate::scene::model::{Form, Joint, Repetition};
use crate::scene::number::{Number, given};

/// From a mirror's or a ring's space into that of one of its copies.
pub(super) fn copy_to_local(node: &Node, is_flat: bool, index: u32, count: u32) -> Matrix3<f64> {
    let NodeKind::Mirror { axes } = &node.kind else {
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
pub(super) fn form(node: &Node, numbers: &[f64]) -> Result<Form, Problem> {
    let vector = || Vec3::from_column_slice(&numbers[..3]);
    Ok(match node.kind {
        NodeKind::Combine(operator) => Form::Combine(operator, joint(node, numbers)?),
        NodeKind::Orient => Form::Rotate(Matrix3::from_row_slice(numbers)),
        NodeKind::Construct(Construct::Move) => Form::Move(vector()),
        NodeKind::Construct(Construct::Rotate) => Form::Rotate(rotation(vector()).inverse().into()),
        NodeKind::Construct(Construct::Scale) => Form::Scale(numbers[0]),
        NodeKind::Construct(Construct::Stretch) => Form::Stretch(vector()),
        NodeKind::Construct(Construct::Morph) => Form::Morph(numbers[0]),
        NodeKind::Construct(Construct::Repeat) => Form::Repeat(repetition(node, numbers)?),
        _ => unreachable!("`visit` has a rule for every other kind"),
    })
}

/// About X, then Y, then Z.
pub(super) fn rotation(degrees: Vec3) -> Rotation3<f64> {
    let radians = degrees.map(f64::to_radians);
    Rotation3::from_euler_angles(radians.x, radians.y, radians.z)
}

pub(super) fn joint(node: &Node, numbers: &[f64]) -> Result<Joint, Problem> {
    match (node.numbers[0].is_always_zero(), node.numbers[1].is_always_zero()) {
        (true, true) => Ok(Joint::Sharp),
        (false, true) => Ok(Joint::Smooth(numbers[0])),
        (true, false) => Ok(Joint::Chamfer(numbers[1])),
        (false, false) => {
            let message = "a join is smooth or chamfered, not both";
            Err(Problem::new(message, node.numbers[1].span, "keep one of the two"))
        }
    }
}

fn repetition(node: &Node, numbers: &[f64]) -> Result<Repetition, Problem> {
    let spacing = Vec3::from_column_slice(&numbers[..3]);
    if node.numbers[..3].iter().all(Number::is_always_zero) {
        let hint = format!("write it like `{}`", Construct::Repeat.declaration().example);
        return Err(Problem::new("`repeat` needs a spacing", node.span, hint));
    }
    let mut counts = Vec3::repeat(1.0);
    for axis in 0..3 {
        match given(numbers[4 + axis]) {
            own if spacing[axis] > 0.0 => {
                counts[axis] = own.or(given(numbers[3])).unwrap_or(f64::INFINITY);
            }
            Some(count) if count > 1.0 && node.numbers[axis].is_always_zero() => {
                let hint = format!("give the spacing too, as in `{}=1`", ["x", "y", "z"][axis]);
                let span = node.numbers[4 + axis].span;
                return Err(Problem::new("these copies have no spacing", span, hint));
            }
            _ => {}
        }
    }
    Ok(Repetition { spacing, counts, is_wound: false })
}

/// Rounding keeps a shape's size, so it cannot be more than the shape has room for.
pub(super) fn check_rounding(
    node: &Node,
    numbers: &[f64],
    room: impl Fn() -> f64,
) -> Result<(), Problem> {
    let round = node.numbers.iter().position(|number| number.parameter.name == "round");
    let Some(round) = round.filter(|&round| numbers[round] > room() * (1.0 + 1e-9)) else {
        return Ok(());
    };
    Err(Problem::new(
        format!("`round` cannot be {} on a shape this small", numbers[round]),
        node.numbers[round].span,
        format!("must be at most {}, half the smallest side", room()),
    ))
}
