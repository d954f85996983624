//! Text to postfix steps, by precedence climbing.

use std::f64::consts::{PI, TAU};

use super::functions::{FUNCTIONS, IS_TRUE, NEGATE, NOT, OPERATORS, PREFIX_POWER};
use super::{Names, Step, is_name_character};
use crate::scene::diagnostic::abridged;
use crate::scene::{Diagnostic, Span};

const MAX_NESTING: usize = 64;
const CONSTANTS: [(&str, f64); 4] = [("pi", PI), ("tau", TAU), ("true", 1.0), ("false", 0.0)];
/// The functions of lists, each with the number of its arguments.
pub(crate) const LIST_FUNCTIONS: [(&str, usize, Step); 2] =
    [("len", 1, Step::Length), ("concat", 2, Step::Concat)];

struct Parser<'a> {
    rest: &'a str,
    names: &'a Names<'a>,
    arguments: &'a [&'a str],
    span: Span,
    steps: Vec<Step>,
}

/// `arguments` are those of the function whose body this is.
pub(super) fn parse(
    text: &str,
    names: &Names,
    arguments: &[&str],
    span: Span,
) -> Result<Vec<Step>, Diagnostic> {
    let mut parser = Parser { rest: text, names, arguments, span, steps: Vec::new() };
    parser.expression(0, 0)?;
    if parser.peek().is_some() { Err(parser.expected("an operator")) } else { Ok(parser.steps) }
}

impl<'a> Parser<'a> {
    fn expression(&mut self, min_power: u8, nesting: usize) -> Result<(), Diagnostic> {
        if nesting > MAX_NESTING {
            let message = format!("the expression nests more than {MAX_NESTING} deep");
            return Err(Diagnostic::new(message, self.span, "name a part of it with `let`"));
        }
        let nesting = nesting + 1;
        self.operand(nesting)?;
        let constant = |value| {
            move |it: &mut Self| {
                it.steps.push(Step::Constant(value));
                Ok(())
            }
        };
        let truth = |power| {
            move |it: &mut Self| {
                it.expression(power, nesting).map(|()| it.steps.push(Step::Apply(IS_TRUE)))
            }
        };
        let any = |it: &mut Self| it.expression(0, nesting);
        loop {
            let is_next = |it: &mut Self, symbol, power| power >= min_power && it.eat(symbol);
            if let Some(&(_, _, right, function)) =
                OPERATORS.iter().find(|own| is_next(self, own.0, own.1))
            {
                self.expression(right, nesting)?;
                self.steps.push(Step::Apply(function));
            } else if is_next(self, "&&", 2) {
                self.branch(truth(3), constant(0.0))?;
            } else if is_next(self, "||", 1) {
                self.branch(constant(1.0), truth(2))?;
            } else if is_next(self, "?", 0) {
                self.branch(any, |it| it.expect(":").and_then(|()| any(it)))?;
            } else {
                return Ok(());
            }
        }
    }

    /// Only the side that is chosen is evaluated, so that a function can stop calling itself.
    fn branch(
        &mut self,
        then: impl FnOnce(&mut Self) -> Result<(), Diagnostic>,
        otherwise: impl FnOnce(&mut Self) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let test = self.steps.len();
        self.steps.push(Step::SkipUnless(0));
        then(self)?;
        let end = self.steps.len();
        self.steps.push(Step::Skip(0));
        otherwise(self)?;
        (self.steps[test], self.steps[end]) =
            (Step::SkipUnless(end - test), Step::Skip(self.steps.len() - end - 1));
        Ok(())
    }

    fn operand(&mut self, nesting: usize) -> Result<(), Diagnostic> {
        if let Some((_, function)) = [("+", None), ("-", Some(NEGATE)), ("!", Some(NOT))]
            .into_iter()
            .find(|own| self.eat(own.0))
        {
            self.expression(PREFIX_POWER, nesting)?;
            self.steps.extend(function.map(Step::Apply));
            return Ok(());
        }
        if self.eat("(") {
            self.expression(0, nesting)?;
            self.expect(")")?;
        } else {
            let step = match self.peek() {
                _ if self.eat("[") => Step::List(self.items("]", nesting)?),
                Some('0'..='9' | '.') => self.number()?,
                Some(first) if is_name_character(first) => self.name(nesting)?,
                _ => return Err(self.expected("a number, a name or `(`")),
            };
            self.steps.push(step);
        }
        while self.eat("[") {
            self.expression(0, nesting)?;
            self.expect("]")?;
            self.steps.push(Step::Item);
        }
        Ok(())
    }

    /// Expressions between commas, up to `closer`. Returns how many there are.
    fn items(&mut self, closer: &str, nesting: usize) -> Result<usize, Diagnostic> {
        let mut count = 0;
        while !self.eat(closer) {
            self.expression(0, nesting)?;
            count += 1;
            if !self.eat(",") {
                return self.expect(closer).map(|()| count);
            }
        }
        Ok(count)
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
        if self.eat("(") {
            return self.call(name, nesting);
        }
        let among = |names: &[&str]| names.iter().rposition(|own| *own == name);
        let constant =
            || CONSTANTS.iter().find(|own| own.0 == name).map(|own| Step::Constant(own.1));
        let step = among(self.arguments)
            .map(Step::Argument)
            .or_else(|| among(&self.names.variables).map(Step::Variable));
        step.or_else(constant).ok_or_else(|| {
            let mut known = [self.arguments, &self.names.variables, &["pi", "tau"]].concat();
            known.retain(|own| !own.is_empty());
            Diagnostic::unknown("number or variable", name, self.span, &known)
        })
    }

    fn call(&mut self, name: &str, nesting: usize) -> Result<Step, Diagnostic> {
        let own = self
            .names
            .functions
            .iter()
            .enumerate()
            .map(|(index, &(name, arity))| (name, arity, Step::Call { index, arity }));
        let built_in =
            FUNCTIONS.iter().map(|&(name, function)| (name, function.0, Step::Apply(function)));
        let known = own.chain(built_in).chain(LIST_FUNCTIONS);
        let Some((_, arity, step)) = known.clone().find(|function| function.0 == name) else {
            let known: Vec<_> = known.map(|function| function.0).collect();
            return Err(Diagnostic::unknown("function", name, self.span, &known));
        };
        let given = self.items(")", nesting)?;
        if given != arity {
            let message = format!("wrong number of arguments for `{name}`");
            return Err(Diagnostic::new(
                message,
                self.span,
                format!("it takes {arity}, not {given}"),
            ));
        }
        Ok(step)
    }

    fn expect(&mut self, symbol: &str) -> Result<(), Diagnostic> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start();
        self.rest.chars().next()
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn expected(&self, wanted: &str) -> Diagnostic {
        let place = match self.rest.trim_start() {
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
