//! Expressions that are assigned to.

use glsl_lang::ast::{self, AssignmentOpData, BinaryOpData, ExprData};

use super::expressions::Selection;
use super::types::{INT, Scalar};
use super::value::Value;
use super::{Result, Translator, joined};

pub(super) struct Place {
    /// What must be evaluated first. After that, `value` can be named any number of times.
    pub setup: Vec<String>,
    pub value: Value,
    /// C gives a swizzle no address.
    is_swizzle: bool,
}

/// The steps in turn, with the value of the last.
pub(super) fn sequence(steps: impl IntoIterator<Item = String>) -> String {
    format!("({})", joined(steps, ", "))
}

impl<'a> Translator<'a> {
    pub(super) fn place(&mut self, expression: &'a ast::Expr) -> Result<Place> {
        let refusal = |it: &Self, hint| it.error(expression, "this cannot be assigned to", hint);
        self.nested(self.span(expression), |it| match &**expression {
            ExprData::Variable(name) => match it.variable(name, true)? {
                own if own.is_writable && !own.value.ty.has_sampler() => {
                    Ok(Place { setup: Vec::new(), value: own.value, is_swizzle: false })
                }
                _ => Err(refusal(it, "it is a constant, a uniform or a param; copy it first")),
            },
            ExprData::Dot(whole, name) => {
                let Place { setup, value, .. } = it.place(whole)?;
                let Selection { selector, ty, components } = it.select(&value.ty, name)?;
                if (1..components.len()).any(|at| components[..at].contains(&components[at])) {
                    return Err(refusal(it, "it names a component twice"));
                }
                let (value, is_swizzle) =
                    (Value::new(value.code + &selector, ty), !components.is_empty());
                Ok(Place { setup, value, is_swizzle })
            }
            ExprData::Bracket(whole, index) => {
                let Place { mut setup, value: whole, is_swizzle } = it.place(whole)?;
                let (ty, index) = it.index(&whole.ty, index)?;
                let code = match index.known_integer() {
                    Some(at) => whole.code + &whole.ty.selector(at as usize),
                    None if is_swizzle => return Err(refusal(it, "index the vector itself")),
                    None => {
                        let at = it.temporary(&INT).code;
                        setup.push(format!("{at} = {}", index.code));
                        match whole.ty.as_vector() {
                            Some(_) => format!("(({}*)&{})[{at}]", ty.in_c(), whole.code),
                            None => format!("{}.at[{at}]", whole.code),
                        }
                    }
                };
                Ok(Place { setup, value: Value::new(code, ty), is_swizzle: false })
            }
            _ => Err(refusal(it, "it is no variable")),
        })
    }

    pub(super) fn assign(
        &mut self,
        target: &'a ast::Expr,
        operator: &ast::AssignmentOp,
        source: &'a ast::Expr,
    ) -> Result<Value> {
        let (Place { mut setup, value: target, .. }, span) =
            (self.place(target)?, self.span(source));
        let mut source = self.value(source)?;
        if let Some(operator) = binary_of(operator) {
            // The right side is evaluated before the left is read, since it may change that.
            let held = self.temporary(&source.ty);
            setup.push(format!("{} = {}", held.code, source.code));
            source = self.binary(&operator, [target.clone(), held], span)?;
        }
        self.copy(&target.ty);
        setup.push(format!("{} = {}", target.code, source.converted(&target.ty, span)?.code));
        Ok(Value::new(sequence(setup), target.ty))
    }

    pub(super) fn increment(
        &mut self,
        operand: &'a ast::Expr,
        operator: BinaryOpData,
        gives_old_value: bool,
    ) -> Result<Value> {
        let Place { mut setup, value: target, .. } = self.place(operand)?;
        let operands = [target.clone(), Value::literal(Scalar::Int, 1.0)];
        let changed = self.binary(&operator, operands, self.span(operand))?;
        let assignment = format!("{} = {}", target.code, changed.code);
        if gives_old_value {
            let old = self.temporary(&target.ty).code;
            setup.extend([format!("{old} = {}", target.code), assignment, old]);
        } else {
            setup.push(assignment);
        }
        Ok(Value::new(sequence(setup), target.ty))
    }
}

fn binary_of(operator: &AssignmentOpData) -> Option<BinaryOpData> {
    Some(match operator {
        AssignmentOpData::Equal => return None,
        AssignmentOpData::Mult => BinaryOpData::Mult,
        AssignmentOpData::Div => BinaryOpData::Div,
        AssignmentOpData::Mod => BinaryOpData::Mod,
        AssignmentOpData::Add => BinaryOpData::Add,
        AssignmentOpData::Sub => BinaryOpData::Sub,
        AssignmentOpData::LShift => BinaryOpData::LShift,
        AssignmentOpData::RShift => BinaryOpData::RShift,
        AssignmentOpData::And => BinaryOpData::BitAnd,
        AssignmentOpData::Xor => BinaryOpData::BitXor,
        AssignmentOpData::Or => BinaryOpData::BitOr,
    })
}
