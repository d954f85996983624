//! An expression that has been translated.

use super::joined;
use super::types::{Scalar, Type};

#[derive(Clone, Debug)]
pub(super) struct Value {
    /// OpenCL C, which needs no more brackets to be an operand.
    pub code: String,
    pub ty: Type,
    /// The components of a constant scalar or vector, or of an array of those. Else it is empty.
    pub known: Vec<f64>,
}

#[derive(Clone, Debug)]
pub(super) struct Variable {
    pub value: Value,
    pub is_writable: bool,
}

impl Value {
    pub fn new(code: String, ty: Type) -> Self {
        Self { code, ty, known: Vec::new() }
    }

    pub fn literal(scalar: Scalar, number: f64) -> Self {
        Self { code: literal(scalar, number), ty: Type::Vector(scalar, 1), known: vec![number] }
    }

    pub fn with_known(self, known: impl IntoIterator<Item = Option<f64>>) -> Self {
        Self { known: known.into_iter().collect::<Option<_>>().unwrap_or_default(), ..self }
    }

    /// The value of a constant `int` or `uint`.
    pub fn known_integer(&self) -> Option<i64> {
        let is_integer = matches!(self.ty, Type::Vector(scalar, 1) if scalar.is_integer());
        self.known.first().filter(|_| is_integer).map(|&number| number as i64)
    }

    /// Converts each component of a scalar or a vector, as a constructor does.
    pub fn cast(self, to: Scalar) -> Self {
        let Some((from, count)) = self.ty.as_vector().filter(|(from, _)| *from != to) else {
            return self;
        };
        let (ty, code) = (Type::Vector(to, count), &self.code);
        let name = ty.in_c();
        let code = match (from, to) {
            (_, Scalar::Bool) => format!("(({code} != {}) & 1)", self.ty.zero()),
            (_, Scalar::Float) => format!("convert_{name}({code})"),
            // A negative number wraps on its way to `uint`, which hashes of a position rely on.
            (Scalar::Float, Scalar::Uint) => {
                let long = name.replace("uint", "long");
                format!("convert_{name}(convert_{long}_sat({code}))")
            }
            (Scalar::Float, _) => format!("convert_{name}_sat({code})"),
            _ => format!("as_{name}({code})"),
        };
        Self::new(code, ty).with_known(self.known.iter().map(|&number| fitted(to, number)))
    }

    /// Makes a vector of a scalar.
    pub fn widened(self, count: usize) -> Self {
        let (Type::Vector(scalar, 1), 2..) = (&self.ty, count) else { return self };
        let ty = Type::Vector(*scalar, count);
        Self {
            code: format!("(({})({}))", ty.in_c(), self.code),
            ty,
            known: self.known.repeat(count),
        }
    }

    /// The initializer of a constant array.
    pub fn table(&self) -> Option<String> {
        let (element, _) = self.ty.element().filter(|_| matches!(self.ty, Type::Array(..)))?;
        let (scalar, count) = element.as_vector().filter(|_| !self.known.is_empty())?;
        let entry = |numbers: &[f64]| {
            let numbers = joined(numbers.iter().map(|&number| literal(scalar, number)), ", ");
            format!("({})({numbers})", element.in_c())
        };
        Some(format!("{{{{{}}}}}", joined(self.known.chunks(count).map(entry), ", ")))
    }
}

/// What a constant of this type holds for `number`, unless that would overflow.
pub(super) fn fitted(scalar: Scalar, number: f64) -> Option<f64> {
    let (number, range) = match scalar {
        Scalar::Bool => (f64::from(number != 0.0), 0.0..=1.0),
        Scalar::Int => (number.trunc(), i32::MIN.into()..=i32::MAX.into()),
        Scalar::Uint => (number.trunc(), 0.0..=u32::MAX.into()),
        Scalar::Float => (f64::from(number as f32), f32::MIN.into()..=f32::MAX.into()),
    };
    range.contains(&number).then_some(number)
}

fn literal(scalar: Scalar, number: f64) -> String {
    match scalar {
        Scalar::Float if (number as f32).is_infinite() => "INFINITY".to_owned(),
        Scalar::Float => format!("{:?}f", number as f32),
        Scalar::Uint => format!("{}u", number as u32),
        _ if number < 0.0 => format!("((int){}u)", number as i32 as u32),
        _ => (number as i32).to_string(),
    }
}
