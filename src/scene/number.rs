//! A number in a scene: what was written, where, and what it may be.

use super::expression::{Expression, Fault, Scope, Value};
use super::schema::Parameter;
use super::{Diagnostic, Span};

/// No other number is larger, so that squares of sums stay finite in single precision.
const LARGEST: f64 = 1e9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rule {
    Any,
    /// A coordinate of a camera or a cut, which may be at a survey's coordinates in millimetres.
    Coordinate,
    /// A volume's value, which never reaches a device.
    VoxelValue,
    Positive,
    NotNegative,
    Fraction,
    Aperture,
    Between(f64, f64),
    Whole(u32, u32),
}

impl Rule {
    /// `#true` or `#false`.
    pub const FLAG: Self = Self::Whole(0, 1);

    /// What `value` should have been, if it breaks the rule.
    pub fn check(self, value: f64) -> Result<f64, String> {
        let wanted = match self {
            _ if !value.is_finite() => "a finite number",
            Self::VoxelValue if value.abs() >= 1e30 => "between -1e30 and 1e30",
            Self::Coordinate if value.abs() > 1e10 => "between -1e10 and 1e10",
            Self::VoxelValue | Self::Coordinate => return Ok(value),
            _ if value.abs() > LARGEST => "between -1e9 and 1e9",
            Self::Positive if value <= 0.0 => "greater than 0",
            Self::NotNegative if value < 0.0 => "0 or greater",
            Self::Fraction => return Self::Between(0.0, 1.0).check(value),
            Self::Aperture if !(0.001..=179.0).contains(&value) => "from 0.001 to 179 degrees",
            Self::Between(least, most) if !(least..=most).contains(&value) => {
                &format!("from {least} to {most}")
            }
            Self::Whole(least, most) => {
                // An expression may miss a whole number by its rounding.
                let whole = value.round();
                if (value - whole).abs() < 1e-9 && (least.into()..=most.into()).contains(&whole) {
                    return Ok(whole);
                }
                &format!("a whole number from {least} to {most}")
            }
            _ => return Ok(value),
        };
        Err(wanted.to_owned())
    }
}

/// The value of a parameter that may be left out, if it was not.
pub(crate) fn given(value: f64) -> Option<f64> {
    (!value.is_nan()).then_some(value)
}

#[derive(Clone, Debug)]
pub(crate) struct Number {
    pub expression: Expression,
    pub parameter: &'static Parameter,
    pub span: Span,
}

impl Number {
    pub fn literal(value: f64, parameter: &'static Parameter, span: Span) -> Self {
        Self { expression: Expression::Literal(value), parameter, span }
    }

    /// The value that `parameter` has when the node at `span` leaves it out.
    pub fn default_of(parameter: &'static Parameter, span: Span) -> Option<Self> {
        let expression = given(parameter.default?).map_or(Expression::Absent, Expression::Literal);
        Some(Self { expression, parameter, span })
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.expression, Expression::Literal(_))
    }

    pub fn as_literal(&self) -> Option<f64> {
        if let Expression::Literal(value) = self.expression { Some(value) } else { None }
    }

    /// Whether it was left out, and so has no value.
    pub fn is_absent(&self) -> bool {
        matches!(self.expression, Expression::Absent)
    }

    /// Zero whatever the params and the time are.
    pub fn is_always_zero(&self) -> bool {
        matches!(self.expression, Expression::Literal(0.0))
    }

    pub fn evaluate(&self, scope: &Scope) -> Result<f64, Diagnostic> {
        let value = self.expression.evaluate(scope).and_then(|value| value.as_number());
        self.checked(value.map_err(|fault| self.blame(fault))?)
    }

    /// Like [`Self::evaluate`], where a list will do too.
    pub fn value(&self, scope: &Scope) -> Result<Value, Diagnostic> {
        match self.expression.evaluate(scope).map_err(|fault| self.blame(fault))? {
            Value::Number(number) => self.checked(number).map(Value::Number),
            list => Ok(list),
        }
    }

    pub fn blame(&self, fault: Fault) -> Diagnostic {
        Diagnostic::new(format!("`{}` cannot be worked out", self.parameter.name), self.span, fault)
    }

    fn checked(&self, value: f64) -> Result<f64, Diagnostic> {
        if self.is_absent() {
            return Ok(value);
        }
        self.parameter.rule.check(value).map_err(|wanted| {
            let name = self.parameter.name;
            let shown =
                if value.abs() > LARGEST { format!("{value:e}") } else { value.to_string() };
            Diagnostic::new(
                format!("`{name}` cannot be {shown}"),
                self.span,
                format!("must be {wanted}"),
            )
        })
    }
}
