//! Constructors, such as `vec3(p.xy, 0)`.

use super::types::{Scalar, Type};
use super::value::Value;
use super::{Result, Translator, joined, letter};
use crate::scene::{Diagnostic, Span};

impl Translator<'_> {
    pub(super) fn construct(&mut self, ty: Type, parts: Vec<Value>, span: Span) -> Result<Value> {
        let given = joined(parts.iter().map(|part| part.ty.to_string()), ", ");
        let message = format!("a `{ty}` cannot be made of ({given})");
        let refusal = |hint: String| Diagnostic::new(message, span, hint);
        let members: Vec<_> = match &ty {
            Type::Array(element, count) if !ty.has_sampler() => vec![(**element).clone(); *count],
            Type::Struct(own) => own.members.iter().map(|(_, ty)| ty.clone()).collect(),
            _ => {
                let hint = format!("it takes one number, or {} in all", ty.words());
                return self.of_numbers(ty, parts).ok_or_else(|| refusal(hint));
            }
        };
        if members.len() != parts.len() {
            return Err(refusal(format!("it has {} parts", members.len())));
        }
        let parts = parts.into_iter().zip(&members).map(|(part, ty)| part.converted(ty, span));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let list = joined(parts.iter().map(|part| &part.code), ", ");
        let is_array = matches!(ty, Type::Array(..));
        let list = if is_array { format!("{{{list}}}") } else { list };
        let is_known = is_array && parts.iter().all(|part| !part.known.is_empty());
        let known = parts.iter().filter(|_| is_known).flat_map(|part| part.known.clone());
        Ok(Value { code: format!("(({}){{{list}}})", ty.in_c()), ty, known: known.collect() })
    }

    /// A scalar, a vector or a matrix, from the components of others.
    fn of_numbers(&mut self, ty: Type, parts: Vec<Value>) -> Option<Value> {
        let scalar = scalar_of(&ty)?;
        parts.iter().try_for_each(|part| scalar_of(&part.ty).map(drop))?;
        let (wanted, given) = (ty.words(), parts.iter().map(|part| part.ty.words()).sum::<usize>());
        let is_resized =
            matches!((&ty, &parts[..]), (Type::Matrix(..), [Value { ty: Type::Matrix(..), .. }]));
        // Only the last part may have components to spare.
        let is_filled = given >= wanted && given - parts.last()?.ty.words() < wanted;
        (given == 1 || is_resized || is_filled).then_some(())?;
        let parts: Vec<_> = parts.into_iter().map(|part| part.cast(scalar)).collect();
        let name = format!("make_{ty}");
        let mut components = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            components
                .extend(components_of(Value::new(letter(index).to_string(), part.ty.clone())));
        }
        let components: Vec<_> = components.into_iter().map(|it| it.cast(scalar).code).collect();

        if let Type::Matrix(columns, rows) = ty {
            let element = |column: usize, row: usize| match parts[..] {
                [Value { ty: Type::Matrix(width, height), .. }]
                    if column < width && row < height =>
                {
                    &components[column * height + row]
                }
                [Value { ty: Type::Matrix(..), .. }] if column == row => "1.0f",
                [_] if given == 1 && column == row => "a",
                [Value { ty: Type::Matrix(..) | Type::Vector(_, 1), .. }] => "0.0f",
                _ => &components[column * rows + row],
            };
            return Some(self.by_columns(&name, &parts, [columns, rows], |column| {
                format!(
                    "(float{rows})({})",
                    joined((0..rows).map(|row| element(column, row)), ", ")
                )
            }));
        }
        if given == 1 {
            return parts.into_iter().next().map(|part| part.widened(wanted));
        }
        let value = if given == wanted && parts.iter().all(|part| part.ty.as_vector().is_some()) {
            let list = joined(parts.iter().map(|part| &part.code), ", ");
            Value::new(format!("(({})({list}))", ty.in_c()), ty)
        } else {
            let body = format!("return ({})({});", ty.in_c(), joined(&components[..wanted], ", "));
            self.helper(&name, &parts, ty, &body)
        };
        let known = |part: &Value| -> Vec<_> {
            (0..part.ty.words()).map(|at| part.known.get(at).copied()).collect()
        };
        Some(value.with_known(parts.iter().flat_map(known).take(wanted)))
    }
}

fn scalar_of(ty: &Type) -> Option<Scalar> {
    match *ty {
        Type::Vector(scalar, _) => Some(scalar),
        Type::Matrix(..) => Some(Scalar::Float),
        _ => None,
    }
}

/// A matrix gives them column by column.
fn components_of(whole: Value) -> Vec<Value> {
    let Some((element, count)) = whole.ty.element() else { return vec![whole] };
    let part = |at| Value::new(format!("{}{}", whole.code, whole.ty.selector(at)), element.clone());
    (0..count).map(part).flat_map(components_of).collect()
}
