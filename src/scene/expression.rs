//! Arithmetic over params, loop variables and the time, parsed by precedence climbing into
//! postfix steps. Names are resolved while parsing, so evaluating cannot fail.

use std::f64::consts::{PI, TAU};

use super::diagnostic::abridged;
use super::{Diagnostic, Span};

const MAX_NESTING: usize = 64;
const CONSTANTS: [(&str, f64); 2] = [("pi", PI), ("tau", TAU)];

#[derive(Clone, Debug)]
pub(crate) enum Expression {
    /// Stands for a parameter that was left out and has no default. Its value is NaN.
    Absent,
    Literal(f64),
    Steps(Box<[Step]>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Constant(f64),
    Variable(usize),
    Apply(Function),
}

/// How many arguments it takes, and the function of them.
pub(crate) type Function = (usize, fn(&[f64]) -> f64);

pub(crate) const FUNCTIONS: &[(&str, Function)] = &[
    ("sin", (1, |x| x[0].to_radians().sin())),
    ("cos", (1, |x| x[0].to_radians().cos())),
    ("tan", (1, |x| x[0].to_radians().tan())),
    ("asin", (1, |x| x[0].asin().to_degrees())),
    ("acos", (1, |x| x[0].acos().to_degrees())),
    ("atan", (1, |x| x[0].atan().to_degrees())),
    ("atan2", (2, |x| x[0].atan2(x[1]).to_degrees())),
    ("sqrt", (1, |x| x[0].sqrt())),
    ("pow", (2, |x| x[0].powf(x[1]))),
    ("exp", (1, |x| x[0].exp())),
    ("log", (1, |x| x[0].ln())),
    ("abs", (1, |x| x[0].abs())),
    ("floor", (1, |x| x[0].floor())),
    ("ceil", (1, |x| x[0].ceil())),
    ("round", (1, |x| x[0].round())),
    ("min", (2, |x| x[0].min(x[1]))),
    ("max", (2, |x| x[0].max(x[1]))),
    ("clamp", (3, |x| x[0].max(x[1]).min(x[2]))),
    ("mix", (3, |x| x[0] + (x[1] - x[0]) * x[2])),
    ("rand", (1, |x| random(x[0]))),
];

const NEGATE: Function = (1, |x| -x[0]);
const NEGATE_POWER: u8 = 3;

/// A binary operator, with how tightly it binds its left and its right side.
fn operator(symbol: char) -> Option<(u8, u8, Function)> {
    Some(match symbol {
        '+' => (1, 2, (2, |x| x[0] + x[1])),
        '-' => (1, 2, (2, |x| x[0] - x[1])),
        '*' => (2, 3, (2, |x| x[0] * x[1])),
        '/' => (2, 3, (2, |x| x[0] / x[1])),
        '%' => (2, 3, (2, |x| x[0].rem_euclid(x[1]))),
        '^' => (4, 4, (2, |x| x[0].powf(x[1]))),
        _ => return None,
    })
}

/// A number in [0, 1) fixed by `seed`: SplitMix64's mixer (Steele, Lea and Flood, 2014).
/// Stored scenes depend on these very values.
fn random(seed: f64) -> f64 {
    // Adding zero turns -0 into +0.
    let mut bits = (seed + 0.0).to_bits().wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ (bits >> 31)) >> 11) as f64 / (1u64 << 53) as f64
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_numeric()) && text.chars().all(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The value of an expression that has no variables, if `text` is one and that is finite.
pub(crate) fn constant(text: &str) -> Option<f64> {
    let expression = Expression::parse(text, &[], Span::default()).ok()?;
    Some(expression.evaluate(&[])).filter(|value| value.is_finite())
}

impl Expression {
    /// Parses `text`. A variable's place in `variables` is its place when evaluating, and later
    /// names shadow earlier ones.
    pub fn parse(text: &str, variables: &[&str], span: Span) -> Result<Self, Diagnostic> {
        let mut parser = Parser { rest: text, variables, span, steps: Vec::new() };
        parser.expression(0, 0)?;
        match (parser.peek(), &parser.steps[..]) {
            (Some(_), _) => Err(parser.expected("an operator")),
            (None, [Step::Constant(value)]) => Ok(Self::Literal(*value)),
            (None, _) => Ok(Self::Steps(parser.steps.into())),
        }
    }

    pub fn evaluate(&self, variables: &[f64]) -> f64 {
        let steps = match self {
            Self::Absent => return f64::NAN,
            Self::Literal(value) => return *value,
            Self::Steps(steps) => steps,
        };
        let mut stack = Vec::new();
        for step in steps {
            let value = match *step {
                Step::Constant(value) => value,
                Step::Variable(index) => variables[index],
                Step::Apply((arity, function)) => {
                    let first = stack.len() - arity;
                    let value = function(&stack[first..]);
                    stack.truncate(first);
                    value
                }
            };
            stack.push(value);
        }
        stack[0]
    }

    /// The work of one evaluation.
    pub fn cost(&self) -> usize {
        match self {
            Self::Absent | Self::Literal(_) => 1,
            Self::Steps(steps) => steps.len(),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    variables: &'a [&'a str],
    span: Span,
    steps: Vec<Step>,
}

impl<'a> Parser<'a> {
    fn expression(&mut self, min_power: u8, nesting: usize) -> Result<(), Diagnostic> {
        if nesting > MAX_NESTING {
            let message = format!("the expression nests more than {MAX_NESTING} deep");
            return Err(Diagnostic::new(message, self.span, "name a part of it with `param`"));
        }
        self.operand(nesting + 1)?;
        while let Some((left, right, function)) = self.peek().and_then(operator) {
            if left < min_power {
                break;
            }
            self.take(1);
            self.expression(right, nesting + 1)?;
            self.steps.push(Step::Apply(function));
        }
        Ok(())
    }

    fn operand(&mut self, nesting: usize) -> Result<(), Diagnostic> {
        if self.eat('(') {
            self.expression(0, nesting)?;
            return self.close();
        }
        if self.eat('+') {
            return self.expression(NEGATE_POWER, nesting);
        }
        let step = if self.eat('-') {
            self.expression(NEGATE_POWER, nesting)?;
            Step::Apply(NEGATE)
        } else {
            match self.peek() {
                Some('0'..='9' | '.') => self.number()?,
                Some(first) if is_name_character(first) => self.name(nesting)?,
                _ => return Err(self.expected("a number, a name or `(`")),
            }
        };
        self.steps.push(step);
        Ok(())
    }

    fn number(&mut self) -> Result<Step, Diagnostic> {
        let mut previous = ' ';
        let length = self.rest.find(|next: char| {
            let signs_exponent = matches!((previous, next), ('e' | 'E', '+' | '-'));
            previous = next;
            !(matches!(next, '0'..='9' | '.' | 'e' | 'E') || signs_exponent)
        });
        let length = length.unwrap_or(self.rest.len());
        let value = self.rest[..length].parse().map_err(|_| self.expected("a number"))?;
        self.take(length);
        Ok(Step::Constant(value))
    }

    fn name(&mut self, nesting: usize) -> Result<Step, Diagnostic> {
        let name =
            self.take(self.rest.find(|next| !is_name_character(next)).unwrap_or(self.rest.len()));
        if self.eat('(') {
            return self.call(name, nesting);
        }
        if let Some(index) = self.variables.iter().rposition(|variable| *variable == name) {
            return Ok(Step::Variable(index));
        }
        match CONSTANTS.iter().find(|constant| constant.0 == name) {
            Some(constant) => Ok(Step::Constant(constant.1)),
            None => {
                let known = [self.variables, &CONSTANTS.map(|constant| constant.0)].concat();
                Err(Diagnostic::unknown("number or variable", name, self.span, &known))
            }
        }
    }

    fn call(&mut self, name: &str, nesting: usize) -> Result<Step, Diagnostic> {
        let Some(&(_, function)) = FUNCTIONS.iter().find(|function| function.0 == name) else {
            let known: Vec<_> = FUNCTIONS.iter().map(|function| function.0).collect();
            return Err(Diagnostic::unknown("function", name, self.span, &known));
        };
        let mut given = 0;
        while given == 0 || self.eat(',') {
            self.expression(0, nesting)?;
            given += 1;
        }
        self.close()?;
        if given != function.0 {
            let message = format!("wrong number of arguments for `{name}`");
            return Err(Diagnostic::new(
                message,
                self.span,
                format!("it takes {}, not {given}", function.0),
            ));
        }
        Ok(Step::Apply(function))
    }

    fn close(&mut self) -> Result<(), Diagnostic> {
        if self.eat(')') { Ok(()) } else { Err(self.expected("`)`")) }
    }

    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start();
        self.rest.chars().next()
    }

    fn eat(&mut self, symbol: char) -> bool {
        let found = self.peek() == Some(symbol);
        if found {
            self.take(symbol.len_utf8());
        }
        found
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn expected(&self, wanted: &str) -> Diagnostic {
        let place = match self.rest {
            "" => "at the end".to_owned(),
            rest => format!("at `{}`", abridged(rest)),
        };
        Diagnostic::new(
            "this is no number or expression",
            self.span,
            format!("expected {wanted} {place}"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> f64 {
        let expression = Expression::parse(text, &["t", "size", "pi", "size"], Span::default());
        expression.unwrap().evaluate(&[2.0, 10.0, 3.0, 20.0])
    }

    #[test]
    fn follows_the_rules_of_arithmetic() {
        for (text, expected) in [
            ("1 + 2 * 3", 7.0),
            ("(1 + 2) * 3", 9.0),
            ("8 - 3 - 2", 3.0),
            ("8 / 4 / 2", 1.0),
            ("-2^2", -4.0),
            ("2^3^2", 512.0),
            ("2^-1", 0.5),
            ("-1 % 3", 2.0),
            ("1e-3+.5", 0.501),
            ("sin(15 * t)", 0.5),
            ("atan2(1, 1)", 45.0),
            ("clamp(5, 0, mix(1, 3, 0.5))", 2.0),
        ] {
            assert!((value(text) - expected).abs() < 1e-12, "{text}");
        }
    }

    #[test]
    fn later_names_shadow_earlier_and_built_in_ones() {
        assert_eq!((value("size"), value("pi"), value("tau")), (20.0, 3.0, TAU));
    }

    #[test]
    fn rand_is_fixed_and_uniform() {
        // The first output of SplitMix64 from state 0.
        assert_eq!(value("rand(0)"), (0xe220_a839_7b1d_cdaf_u64 >> 11) as f64 / 2f64.powi(53));
        assert_eq!(value("rand(-0)"), value("rand(0)"));
        let mean = (0..10_000).map(|seed| random(seed.into())).sum::<f64>() / 1e4;
        assert!((mean - 0.5).abs() < 0.01);
    }

    #[test]
    fn refuses_what_is_no_expression() {
        let deep = "(".repeat(10_000);
        for text in
            ["", "1 +", "(1", "1 2", "1..2", "sin(1, 2)", "sine(1)", "x", "1,5", "−1", &deep]
        {
            assert!(Expression::parse(text, &[], Span::default()).is_err(), "{text}");
        }
    }
}
