//! A number in a scene: what was written, where, and what it may be.

use super::catalog::Parameter;
use super::expression::Expression;
use super::{Problem, Span};

/// No number is larger, so that squares of sums stay finite in single precision.
const LARGEST: f64 = 1e9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    Any,
    Positive,
    NotNegative,
    Fraction,
    Aperture,
    Spread,
}

impl Rule {
    /// What `value` should have been, if it breaks the rule.
    pub fn check(self, value: f64) -> Result<f64, &'static str> {
        match self {
            _ if !value.is_finite() => Err("a finite number"),
            _ if value.abs() > LARGEST => Err("between -1e9 and 1e9"),
            Self::Positive if value <= 0.0 => Err("greater than 0"),
            Self::NotNegative if value < 0.0 => Err("0 or greater"),
            Self::Fraction if !(0.0..=1.0).contains(&value) => Err("from 0 to 1"),
            Self::Aperture if !(0.001..=179.0).contains(&value) => Err("from 0.001 to 179 degrees"),
            Self::Spread if !(0.0..=90.0).contains(&value) => Err("from 0 to 90 degrees"),
            _ => Ok(value),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Number {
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
        parameter.default.map(|value| Self::literal(value, parameter, span))
    }

    /// Zero whatever the params and the time are.
    pub fn is_always_zero(&self) -> bool {
        matches!(self.expression, Expression::Literal(0.0))
    }

    pub fn evaluate(&self, variables: &[f64]) -> Result<f64, Problem> {
        let value = self.expression.evaluate(variables);
        self.parameter.rule.check(value).map_err(|wanted| {
            let name = self.parameter.name;
            let shown =
                if value.abs() > LARGEST { format!("{value:e}") } else { value.to_string() };
            Problem::new(
                format!("`{name}` cannot be {shown}"),
                self.span,
                format!("must be {wanted}"),
            )
        })
    }
}
