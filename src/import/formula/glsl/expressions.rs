//! Expressions that are read.

use glsl_lang::ast::{self, ExprData, UnaryOpData};

use super::types::{BOOL, INT, Scalar, Type};
use super::value::Value;
use super::{Result, Translator, joined};
use crate::scene::{Diagnostic, Span};

impl Value {
    /// The value as a `wanted`, if GLSL converts it without a constructor.
    pub fn converted(self, wanted: &Type, span: Span) -> Result<Self> {
        if !self.ty.converts_to(wanted) {
            let message = format!("this is a `{}`, where a `{wanted}` is needed", self.ty);
            return Err(Diagnostic::new(message, span, format!("a constructor is `{wanted}(…)`")));
        }
        Ok(match wanted.as_vector() {
            Some((scalar, _)) => self.cast(scalar),
            None => self,
        })
    }
}

/// What a name after a dot picks.
pub(super) struct Selection {
    /// What follows the value in C.
    pub selector: String,
    pub ty: Type,
    /// The components of a swizzle.
    pub components: Vec<usize>,
}

impl<'a> Translator<'a> {
    pub(super) fn value(&mut self, expression: &'a ast::Expr) -> Result<Value> {
        let span = self.span(expression);
        let value = self.nested(span, |it| match &**expression {
            ExprData::Variable(name) => Ok(it.variable(name, false)?.value),
            &ExprData::IntConst(number) => Ok(Value::literal(Scalar::Int, number.into())),
            &ExprData::UIntConst(number) => Ok(Value::literal(Scalar::Uint, number.into())),
            &ExprData::BoolConst(truth) => Ok(Value::literal(Scalar::Bool, truth.into())),
            &ExprData::FloatConst(number) => Ok(Value::literal(Scalar::Float, number.into())),
            &ExprData::DoubleConst(number) => Ok(Value::literal(Scalar::Float, number)),
            ExprData::Unary(operator, operand) => match **operator {
                UnaryOpData::Inc => it.increment(operand, ast::BinaryOpData::Add, false),
                UnaryOpData::Dec => it.increment(operand, ast::BinaryOpData::Sub, false),
                ref operator => {
                    let operand = it.value(operand)?;
                    it.unary(operator, operand, span)
                }
            },
            ExprData::PostInc(operand) => it.increment(operand, ast::BinaryOpData::Add, true),
            ExprData::PostDec(operand) => it.increment(operand, ast::BinaryOpData::Sub, true),
            ExprData::Binary(operator, left, right) => {
                let operands = [it.value(left)?, it.value(right)?];
                it.binary(operator, operands, it.span(operator))
            }
            ExprData::Ternary(condition, yes, no) => it.choice(condition, [yes, no]),
            ExprData::Assignment(target, operator, source) => it.assign(target, operator, source),
            ExprData::Bracket(whole, index) => it.element(whole, index),
            ExprData::Dot(whole, name) => it.member(whole, name),
            ExprData::FunCall(callee, arguments) => it.call(callee, arguments, span),
            ExprData::Comma(first, second) => {
                let (first, second) = (it.value(first)?, it.value(second)?);
                Ok(Value::new(format!("({}, {})", first.code, second.code), second.ty))
            }
        })?;
        if !matches!(
            **expression,
            ExprData::Variable(_) | ExprData::Bracket(..) | ExprData::Dot(..)
        ) {
            self.copy(&value.ty);
        }
        Ok(value)
    }

    pub(super) fn value_as(&mut self, expression: &'a ast::Expr, wanted: &Type) -> Result<Value> {
        self.value(expression)?.converted(wanted, self.span(expression))
    }

    fn choice(&mut self, condition: &'a ast::Expr, [yes, no]: [&'a ast::Expr; 2]) -> Result<Value> {
        let (condition, span) = (self.value_as(condition, &BOOL)?, self.span(no));
        let (yes, no) = (self.value(yes)?, self.value(no)?);
        let ty = if yes.ty.converts_to(&no.ty) { no.ty.clone() } else { yes.ty.clone() };
        let (yes, no) = (yes.converted(&ty, span)?, no.converted(&ty, span)?);
        let code = format!("({} ? {} : {})", condition.code, yes.code, no.code);
        let known = condition.known.first().map(|&truth| if truth == 0.0 { no } else { yes }.known);
        Ok(Value { code, ty, known: known.unwrap_or_default() })
    }

    fn member(&mut self, whole: &'a ast::Expr, name: &ast::Identifier) -> Result<Value> {
        let whole = self.value(whole)?;
        let Selection { selector, ty, components } = self.select(&whole.ty, name)?;
        if whole.ty.words() == 1 && !components.is_empty() {
            return Ok(whole.widened(components.len()));
        }
        let known = components.iter().map(|&component| whole.known.get(component).copied());
        Ok(Value::new(format!("{}{selector}", whole.code), ty).with_known(known))
    }

    pub(super) fn select(&self, whole: &Type, name: &ast::Identifier) -> Result<Selection> {
        select(whole, name.as_str()).ok_or_else(|| {
            let hint = match whole {
                Type::Struct(own) => {
                    format!("it has {}", joined(own.members.iter().map(|(name, _)| name), ", "))
                }
                Type::Vector(_, count) => format!("write up to four of `{}`", &"xyzw"[..*count]),
                _ => "pick from it by an index".to_owned(),
            };
            self.error(name, format!("a `{whole}` has no `.{}`", **name), hint)
        })
    }

    fn element(&mut self, whole: &'a ast::Expr, index: &'a ast::Expr) -> Result<Value> {
        let whole = self.value(whole)?;
        let (ty, index) = self.index(&whole.ty, index)?;
        if let Some(at) = index.known_integer().map(|at| at as usize) {
            let known = whole.known.chunks(ty.words()).nth(at).unwrap_or_default().to_vec();
            return Ok(Value { code: whole.code + &whole.ty.selector(at), ty, known });
        }
        let Some((_, count)) = whole.ty.as_vector() else {
            return Ok(Value::new(format!("{}.at[{}]", whole.code, index.code), ty));
        };
        let choices: String = (1..count).map(|at| format!("b == {at} ? a.s{at} : ")).collect();
        Ok(self.helper("element", &[whole, index], ty, &format!("return {choices}a.s0;")))
    }

    /// The type of `whole`'s elements, and an index that is sure to be in range.
    pub(super) fn index(&mut self, whole: &Type, index: &'a ast::Expr) -> Result<(Type, Value)> {
        let Some((element, count)) = whole.element() else {
            let hint = "only arrays, vectors and matrices have them";
            return Err(self.error(index, format!("a `{whole}` has no elements"), hint));
        };
        let value = match self.value(index)? {
            value if value.ty == Type::Vector(Scalar::Uint, 1) => value.cast(Scalar::Int),
            value => value.converted(&INT, self.span(index))?,
        };
        match value.known_integer() {
            Some(at) if (0..count as i64).contains(&at) => Ok((element, value)),
            Some(at) => {
                let hint = format!("the indices go from 0 to {}", count - 1);
                Err(self.error(index, format!("a `{whole}` has no element {at}"), hint))
            }
            None => {
                Ok((element, Value::new(format!("clamp({}, 0, {})", value.code, count - 1), INT)))
            }
        }
    }
}

pub(super) fn select(whole: &Type, name: &str) -> Option<Selection> {
    if let Type::Struct(own) = whole {
        let (_, ty) = own.members.iter().find(|(own, _)| own == name)?;
        return Some(Selection {
            selector: format!(".m_{name}"),
            ty: ty.clone(),
            components: vec![],
        });
    }
    let (scalar, count) = whole.as_vector().filter(|_| name.len() <= 4)?;
    let by = |letters: &str| name.chars().map(|it| letters[..count].find(it)).collect();
    let components: Vec<_> = ["xyzw", "rgba", "stpq"].into_iter().find_map(by)?;
    let digits = joined(components.iter().map(usize::to_string), "");
    let selector = if count == 1 { String::new() } else { format!(".s{digits}") };
    Some(Selection { selector, ty: Type::Vector(scalar, components.len()), components })
}
