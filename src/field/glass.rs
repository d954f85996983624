//! Tells a model's glass from the rest. In one field, a union would erase what lies inside glass.

use crate::scene::catalog::Operator;
use crate::scene::model::{Form, Joint, Model};

/// For each solid: whether it is glass, if it is one of the parts that the model is a plain union of.
/// A part is glass if any shape in it is.
pub(super) fn parts(model: &Model) -> Vec<Option<bool>> {
    let mut has_glass = vec![false; model.solids.len()];
    for (index, solid) in model.solids.iter().enumerate().rev() {
        has_glass[index] = match solid.form {
            Form::Shape(_) => model.materials[solid.material as usize].finish.transmission > 0.0,
            _ => model.children(index).any(|child| has_glass[child]),
        };
    }
    let (mut parts, mut index) = (vec![None; model.solids.len()], 0);
    while let Some(solid) = model.solids.get(index) {
        if has_glass[index] && only_unites(&solid.form) {
            index += 1;
        } else {
            (parts[index], index) = (Some(has_glass[index]), solid.end as usize);
        }
    }
    parts
}

/// Whether it does to each child alone what it does to them all.
fn only_unites(form: &Form) -> bool {
    match form {
        Form::Move(_) | Form::Rotate(_) | Form::Scale(_) | Form::Stretch(_) | Form::Repeat(_) => {
            true
        }
        Form::Combine(operator, joint) => {
            matches!((operator, joint), (Operator::Union, Joint::Sharp))
        }
        Form::Modify(modifier, _) => !modifier.traits().finishes,
        Form::Shape(_) | Form::Morph(_) => false,
    }
}
