//! Operators on scalars and vectors.

use glsl_lang::ast::{BinaryOpData as Binary, UnaryOpData as Unary};

use super::types::{BOOL, Scalar, Type};
use super::value::{Value, fitted};
use super::{Result, Translator, joined};
use crate::scene::{Diagnostic, Span};

impl Translator<'_> {
    pub(super) fn unary(&mut self, operator: &Unary, operand: Value, span: Span) -> Result<Value> {
        let Value { code, ty, known } = &operand;
        let scalar = ty.as_vector().map(|(scalar, _)| scalar);
        let with = |symbol: &str, fold: fn(f64) -> f64| {
            let known = known.iter().map(|&number| fitted(scalar?, fold(number)));
            Ok(Value::new(format!("({symbol}{code})"), ty.clone()).with_known(known))
        };
        match (operator, scalar) {
            (Unary::Add, _) => Ok(operand),
            (Unary::Minus, Some(Scalar::Float | Scalar::Uint)) => with("-", |number| -number),
            (Unary::Minus, _) => {
                self.binary(&Binary::Sub, [Value::literal(Scalar::Int, 0.0), operand], span)
            }
            (Unary::Not, _) if *ty == BOOL => with("!", |truth| 1.0 - truth),
            (Unary::Complement, Some(own)) if own.is_integer() => with("~", |number| -number - 1.0),
            _ => {
                let message = format!("this operator does not take a `{ty}`");
                Err(Diagnostic::new(message, span, "`!` takes a `bool`, and `~` takes integers"))
            }
        }
    }

    pub(super) fn binary(
        &mut self,
        op: &Binary,
        operands: [Value; 2],
        span: Span,
    ) -> Result<Value> {
        let [left, right] = operands.each_ref().map(|it| it.ty.clone());
        let outcome = match (&left, &right) {
            (&Type::Vector(a, m), &Type::Vector(b, n)) => {
                self.on_vectors(op, operands, [(a, m), (b, n)])
            }
            _ if matches!(op, Binary::Equal | Binary::NonEqual) => self.compare(op, operands),
            _ => self.on_matrices(op, operands),
        };
        outcome.ok_or_else(|| {
            let message = format!("`{}` does not take a `{left}` and a `{right}`", symbol(op));
            let hint = match op {
                Binary::Mod => "for floats it is `mod(x, y)`",
                Binary::BitXor => "a power is `pow(x, y)`",
                _ => "convert one of them, as in `vec3(…)`, or pick a part, as in `.xy`",
            };
            Diagnostic::new(message, span, hint)
        })
    }

    fn on_vectors(
        &mut self,
        op: &Binary,
        operands: [Value; 2],
        [(a, m), (b, n)]: [(Scalar, usize); 2],
    ) -> Option<Value> {
        use Binary::*;
        let (scalar, count) = (if matches!(op, LShift | RShift) { a } else { a.max(b) }, m.max(n));
        let are_numbers = a != Scalar::Bool && b != Scalar::Bool;
        let is_fit = match op {
            And | Or | Xor => scalar == Scalar::Bool && count == 1,
            Equal | NonEqual => m == n && (are_numbers || a == b),
            Lt | Gt | Lte | Gte => are_numbers && count == 1,
            Add | Sub | Mult | Div => are_numbers,
            Mod | BitAnd | BitOr | BitXor | LShift | RShift => a.is_integer() && b.is_integer(),
        };
        (is_fit && (m == n || m.min(n) == 1)).then_some(())?;
        let operands = operands.map(|it| it.cast(scalar).widened(count));
        let (ty, symbol) = (Type::Vector(scalar, count), symbol(op));
        let ([left, right], name) = (operands.each_ref().map(|it| &it.code), ty.in_c());
        let plain = format!("({left} {symbol} {right})");
        let value = match (op, scalar) {
            (Equal, _) if count > 1 => return Some(Value::new(format!("all{plain}"), BOOL)),
            (NonEqual, _) if count > 1 => return Some(Value::new(format!("any{plain}"), BOOL)),
            (Xor, _) => Value::new(format!("({left} != {right})"), BOOL),
            (And | Or | Equal | NonEqual | Lt | Gt | Lte | Gte, _) => Value::new(plain, BOOL),
            // C leaves the overflow of a signed integer undefined.
            (Add | Sub | Mult, Scalar::Int) => Value::new(
                format!("as_{name}(as_u{name}({left}) {symbol} as_u{name}({right}))"),
                ty,
            ),
            // On a CPU, a quotient that does not exist would end the program.
            (Div | Mod, Scalar::Int | Scalar::Uint) => {
                let overflows = " | (a == (T)(INT_MIN)) & (b == (T)(-1))";
                let overflows = if scalar == Scalar::Int { overflows } else { "" };
                let body =
                    format!("return a {symbol} select(b, (T)(1), (b == (T)(0)){overflows});");
                self.helper(if *op == Div { "quotient" } else { "remainder" }, &operands, ty, &body)
            }
            (_, Scalar::Float) if let Some(value) = self.hash_operator(op, &operands) => value,
            _ => Value::new(plain, ty),
        };
        let (result, _) = value.ty.as_vector()?;
        let pairs = operands[0].known.iter().zip(&operands[1].known);
        Some(value.with_known(pairs.map(|(&a, &b)| fitted(result, folded(op, a, b)?))))
    }

    /// `==` or `!=` on matrices, arrays or structs.
    fn compare(&mut self, op: &Binary, operands: [Value; 2]) -> Option<Value> {
        let ty = &operands[0].ty;
        (*ty == operands[1].ty && *ty != Type::Void && !ty.has_sampler()).then_some(())?;
        let body = format!("return {};", equality(ty, ""));
        self.body.cost += ty.words();
        let equal = self.helper("equal", &operands, BOOL, &body);
        Some(if *op == Binary::Equal {
            equal
        } else {
            Value::new(format!("(!{})", equal.code), BOOL)
        })
    }
}

/// Whether the parts at `path` of `a` and `b` are equal.
fn equality(ty: &Type, path: &str) -> String {
    let parts: Vec<_> = match (ty, ty.element()) {
        (Type::Struct(own), _) => {
            own.members.iter().map(|(name, ty)| (format!(".m_{name}"), ty.clone())).collect()
        }
        (_, Some((element, count))) => {
            (0..count).map(|at| (ty.selector(at), element.clone())).collect()
        }
        _ => return format!("a{path} == b{path}"),
    };
    joined(parts.iter().map(|(selector, ty)| equality(ty, &format!("{path}{selector}"))), " && ")
}

/// The result for two constants, which may size an array.
fn folded(op: &Binary, a: f64, b: f64) -> Option<f64> {
    let (i, j) = (a as i64, b as i64);
    Some(match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mult => a * b,
        Binary::Div => a / b,
        Binary::Mod => a % b,
        Binary::LShift => (0..32).contains(&j).then(|| i << j)? as f64,
        Binary::RShift => (0..32).contains(&j).then(|| i >> j)? as f64,
        Binary::BitAnd | Binary::And => (i & j) as f64,
        Binary::BitOr | Binary::Or => (i | j) as f64,
        Binary::BitXor | Binary::Xor => (i ^ j) as f64,
        Binary::Equal => (a == b).into(),
        Binary::NonEqual => (a != b).into(),
        Binary::Lt => (a < b).into(),
        Binary::Gt => (a > b).into(),
        Binary::Lte => (a <= b).into(),
        Binary::Gte => (a >= b).into(),
    })
}

pub(super) fn symbol(op: &Binary) -> &'static str {
    match op {
        Binary::Or => "||",
        Binary::Xor => "^^",
        Binary::And => "&&",
        Binary::BitOr => "|",
        Binary::BitXor => "^",
        Binary::BitAnd => "&",
        Binary::Equal => "==",
        Binary::NonEqual => "!=",
        Binary::Lt => "<",
        Binary::Gt => ">",
        Binary::Lte => "<=",
        Binary::Gte => ">=",
        Binary::LShift => "<<",
        Binary::RShift => ">>",
        Binary::Add => "+",
        Binary::Sub => "-",
        Binary::Mult => "*",
        Binary::Div => "/",
        Binary::Mod => "%",
    }
}
