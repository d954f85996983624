//! The field as `docs/scenes.md` defines it, in double precision.
//!
//! This walks the model itself and shares none of the rewriting that the device evaluators rely
//! on, so that it can be their oracle.

use super::primitives;
use crate::scene::catalog::Operator;
use crate::scene::model::{Form, Material, Model, Vec3};

/// The field's value at `p`, and the material that a surface there would have.
pub(crate) fn sample(model: &Model, p: Vec3) -> (f64, Material) {
    let mut points = vec![p; model.solids.len()];
    for (index, solid) in model.solids.iter().enumerate() {
        let p = points[index];
        let inner = match &solid.form {
            Form::Move(offset) => p - offset,
            Form::Rotate(to_local) => to_local * p,
            Form::Scale(factor) => p / *factor,
            Form::Stretch(factors) => p.component_div(factors),
            Form::Primitive { .. } | Form::Combine { .. } => p,
        };
        for &child in &solid.children {
            points[child as usize] = inner;
        }
    }

    let nothing = (f64::INFINITY, Material::default());
    let mut samples = vec![nothing; model.solids.len()];
    for (index, solid) in model.solids.iter().enumerate().rev() {
        let (operator, smooth) = solid.form.join();
        let children = solid.children.iter().map(|&child| samples[child as usize]);
        let (value, material) =
            children.reduce(|a, b| join(operator, smooth.unwrap_or(0.0), a, b)).unwrap_or(nothing);
        samples[index] = match &solid.form {
            Form::Primitive { primitive, numbers, material } => (
                primitives::distance(*primitive, points[index], numbers),
                model.materials[*material as usize],
            ),
            Form::Scale(factor) => (value * factor, material),
            Form::Stretch(factors) => (value * factors.min(), material),
            Form::Move(_) | Form::Rotate(_) | Form::Combine { .. } => (value, material),
        };
    }
    samples[0]
}

fn join(
    operator: Operator,
    k: f64,
    (a, left): (f64, Material),
    (b, right): (f64, Material),
) -> (f64, Material) {
    let s = if operator == Operator::Union { 1.0 } else { -1.0 };
    let b = if operator == Operator::Subtract { -b } else { b };
    let h = if k > 0.0 { (k - (a - b).abs()).max(0.0) / k } else { 0.0 };
    let (winner, loser) = if s * b < s * a { (right, left) } else { (left, right) };
    let mix = |winner: f64, loser: f64| winner + (loser - winner) * h * h / 2.0;
    let material = Material {
        color: winner.color.zip_map(&loser.color, mix),
        metallic: mix(winner.metallic, loser.metallic),
        roughness: mix(winner.roughness, loser.roughness),
        specular: mix(winner.specular, loser.specular),
    };
    (s * ((s * a).min(s * b) - h * h * k / 4.0), material)
}
