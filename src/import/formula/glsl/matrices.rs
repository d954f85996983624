//! Operators and functions on matrices, which OpenCL C lacks.

use glsl_lang::ast::BinaryOpData as Binary;

use super::operators::symbol;
use super::types::{Scalar, Type};
use super::value::Value;
use super::{Translator, joined};

impl Translator<'_> {
    pub(super) fn on_matrices(&mut self, op: &Binary, operands: [Value; 2]) -> Option<Value> {
        let operands = operands.map(as_floats);
        match (op, &operands[0].ty, &operands[1].ty) {
            (Binary::Mult, &Type::Matrix(inner, rows), &Type::Matrix(columns, same)) => {
                let column = |column| product(inner, &format!("b.at[{column}]"));
                (inner == same)
                    .then(|| self.by_columns("product", &operands, [columns, rows], column))
            }
            (Binary::Mult, &Type::Matrix(columns, rows), vector)
                if *vector == Type::floats(columns) =>
            {
                let body = format!("return {};", product(columns, "b"));
                Some(self.helper("product", &operands, Type::floats(rows), &body))
            }
            (Binary::Mult, vector, &Type::Matrix(columns, rows))
                if *vector == Type::floats(rows) =>
            {
                let dots =
                    joined((0..columns).map(|column| format!("dot(a, b.at[{column}])")), ", ");
                let body = format!("return (float{columns})({dots});");
                Some(self.helper("product", &operands, Type::floats(columns), &body))
            }
            (Binary::Add | Binary::Sub | Binary::Mult | Binary::Div, ..) => {
                self.each(op, &operands)
            }
            _ => None,
        }
    }

    /// Those of GLSL's functions that take or give matrices of any size.
    pub(super) fn matrix_function(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let arguments: Vec<_> = arguments.iter().cloned().map(as_floats).collect();
        match (name, &arguments.iter().map(|it| &it.ty).collect::<Vec<_>>()[..]) {
            ("matrixCompMult", [Type::Matrix(..), Type::Matrix(..)]) => {
                self.each(&Binary::Mult, &arguments)
            }
            ("transpose", &[&Type::Matrix(columns, rows)]) => {
                Some(self.by_columns(name, &arguments, [rows, columns], |row| {
                    let parts = joined((0..columns).map(|at| format!("a.at[{at}].s{row}")), ", ");
                    format!("(float{columns})({parts})")
                }))
            }
            (
                "outerProduct",
                &[
                    &Type::Vector(Scalar::Float, rows @ 2..),
                    &Type::Vector(Scalar::Float, columns @ 2..),
                ],
            ) => Some(
                self.by_columns(name, &arguments, [columns, rows], |at| format!("a * b.s{at}")),
            ),
            _ => None,
        }
    }

    /// An operator on each element, of two like matrices or of one and a scalar.
    fn each(&mut self, op: &Binary, operands: &[Value]) -> Option<Value> {
        let matrix = &operands.iter().find(|it| it.ty != Type::floats(1))?.ty;
        let &Type::Matrix(columns, rows) = matrix else { return None };
        operands.iter().all(|it| it.ty == *matrix || it.ty == Type::floats(1)).then_some(())?;
        let column = |column| {
            let of = |at: usize| {
                if operands[at].ty == *matrix { matrix.selector(column) } else { String::new() }
            };
            format!("a{} {} b{}", of(0), symbol(op), of(1))
        };
        Some(self.by_columns(&format!("each{op:?}"), operands, [columns, rows], column))
    }

    /// Calls a helper that makes a matrix of these columns.
    pub(super) fn by_columns(
        &mut self,
        name: &str,
        arguments: &[Value],
        [columns, rows]: [usize; 2],
        column: impl Fn(usize) -> String,
    ) -> Value {
        let (ty, columns) = (self.matrix(columns, rows), joined((0..columns).map(column), ", "));
        self.body.cost += ty.words() / 2;
        let body = format!("{} made = {{{{{columns}}}}}; return made;", ty.in_c());
        self.helper(name, arguments, ty, &body)
    }
}

fn as_floats(value: Value) -> Value {
    match value.ty {
        Type::Vector(scalar, _) if scalar.is_integer() => value.cast(Scalar::Float),
        _ => value,
    }
}

/// The matrix `a` times a vector.
fn product(columns: usize, vector: &str) -> String {
    joined((0..columns).map(|column| format!("a.at[{column}] * {vector}.s{column}")), " + ")
}
