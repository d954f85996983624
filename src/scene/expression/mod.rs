//! Arithmetic and logic over params, variables and the time, as postfix steps. Names are resolved while parsing.

mod functions;
mod parser;
mod value;

use std::cell::Cell;

use smallvec::SmallVec;

use super::limits::{MAX_DEPTH, MAX_WORK, WORK_PER_NODE};
use super::{Diagnostic, Span};
use functions::Function;
pub(crate) use functions::random;
pub(crate) use value::{Fault, Value};
#[cfg(test)]
pub(crate) use {functions::FUNCTIONS, parser::LIST_FUNCTIONS};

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
    /// An argument of the scene's own function that is being run.
    Argument(usize),
    Apply(Function),
    Call {
        index: usize,
        arity: usize,
    },
    /// Passes over so many steps.
    Skip(usize),
    SkipUnless(usize),
    /// Makes a list of so many values.
    List(usize),
    Item,
    Length,
    Concat,
}

/// What an expression can name. A later variable hides an earlier one.
#[derive(Clone, Default)]
pub(crate) struct Names<'a> {
    pub variables: Vec<&'a str>,
    /// The scene's own functions, each with the number of its arguments.
    pub functions: Vec<(&'a str, usize)>,
}

impl Names<'static> {
    pub const NONE: &'static Self = &Self { variables: Vec::new(), functions: Vec::new() };
}

/// What those names stand for, in the same order.
#[derive(Clone, Default)]
pub(crate) struct Scope<'a> {
    pub variables: Vec<Value>,
    pub functions: &'a [Expression],
    /// The steps that have been run so far, less those earned back.
    pub work: Cell<isize>,
    /// How many of the variables hold everywhere, and which of those have been read.
    pub global_count: usize,
    pub reads: Cell<Globals>,
}

/// A set of global variables. Those that share a bit are taken for one.
pub(crate) type Globals = u128;

pub(crate) fn global_bit(index: usize) -> Globals {
    1 << (index % Globals::BITS as usize)
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_numeric()) && text.chars().all(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The value of an expression that has no variables, if `text` is one and that is finite.
pub(crate) fn constant(text: &str) -> Option<f64> {
    let expression = Expression::parse(text, Names::NONE, Span::default()).ok()?;
    expression.evaluate(&Scope::default()).ok()?.as_number().ok().filter(|value| value.is_finite())
}

impl Expression {
    pub fn parse(text: &str, names: &Names, span: Span) -> Result<Self, Diagnostic> {
        Self::parse_body(text, names, &[], span)
    }

    /// Parses the body of a function that has these `arguments`.
    pub fn parse_body(
        text: &str,
        names: &Names,
        arguments: &[&str],
        span: Span,
    ) -> Result<Self, Diagnostic> {
        Ok(match parser::parse(text, names, arguments, span)? {
            steps if let [Step::Constant(value)] = steps[..] => Self::Literal(value),
            steps => Self::Steps(steps.into()),
        })
    }

    pub fn variable(index: usize) -> Self {
        Self::Steps([Step::Variable(index)].into())
    }

    #[inline]
    pub fn evaluate(&self, scope: &Scope) -> Result<Value, Fault> {
        match self {
            Self::Absent => Ok(Value::Number(f64::NAN)),
            Self::Literal(value) => Ok(Value::Number(*value)),
            Self::Steps(steps) => match scope.run_arithmetic(steps) {
                Some(number) => scope.spend(steps.len()).map(|()| Value::Number(number)),
                None => scope.run(steps),
            },
        }
    }
}

impl Scope<'_> {
    /// Counts work, and fails once there has been too much.
    pub fn spend(&self, steps: usize) -> Result<(), Fault> {
        self.work.update(|work| work.saturating_add_unsigned(steps));
        match self.work.get() {
            ..=MAX_WORK => Ok(()),
            _ => {
                Err(format!("the scene takes too long to work out; the limit is {MAX_WORK} steps"))
            }
        }
    }

    /// Called for each node that is made, and for each turn.
    pub fn earn(&self) {
        self.work.update(|work| work.saturating_sub_unsigned(WORK_PER_NODE));
    }

    pub fn note_reads(&self, reads: Globals) {
        self.reads.update(|all| all | reads);
    }

    fn variable(&self, index: usize) -> Option<&Value> {
        if index < self.global_count {
            self.note_reads(global_bit(index));
        }
        self.variables.get(index)
    }

    /// What [`Self::run`] gives where the steps only apply functions to a few numbers, as most do. It is faster,
    /// since its stack holds no lists and so nothing to drop.
    fn run_arithmetic(&self, steps: &[Step]) -> Option<f64> {
        let (mut stack, mut depth) = ([0.0; 8], 0);
        for step in steps {
            let number = match *step {
                Step::Constant(number) => number,
                Step::Variable(index) => match self.variable(index)? {
                    &Value::Number(number) => number,
                    Value::List(_) => return None,
                },
                Step::Apply((count, function)) => {
                    depth -= count;
                    function(&stack[depth..])
                }
                _ => return None,
            };
            *stack.get_mut(depth)? = number;
            depth += 1;
        }
        Some(stack[0])
    }

    fn run(&self, steps: &[Step]) -> Result<Value, Fault> {
        let mut stack = SmallVec::<[Value; 8]>::new();
        // The steps that are left, and where the arguments start: of this function, and of those that wait for it.
        let ((mut steps, mut base), mut callers) = ((steps, 0), Vec::new());
        self.spend(steps.len())?;
        loop {
            let Some(&step) = steps.split_off_first() else {
                let result = stack.pop().expect("each expression leaves a value");
                let Some(caller) = callers.pop() else { return Ok(result) };
                stack.truncate(base);
                stack.push(result);
                (steps, base) = caller;
                continue;
            };
            let last = |count: usize| &stack[stack.len() - count..];
            let (taken, value) = match step {
                Step::Constant(value) => (0, Value::Number(value)),
                Step::Variable(index) => {
                    let unset = "a function in it uses a value that is set only later";
                    (0, self.variable(index).ok_or(unset)?.clone())
                }
                Step::Argument(index) => (0, stack[base + index].clone()),
                Step::Apply(function) => (function.0, self.apply(function, last(function.0))?),
                Step::List(count) => (count, Value::list(last(count).to_vec())?),
                Step::Item => (2, last(2)[0].item(last(1)[0].as_number()?)?),
                Step::Length => (1, Value::Number(last(1)[0].as_list()?.items.len() as f64)),
                Step::Concat => {
                    let [a, b] = [&last(2)[0].as_list()?.items[..], &last(1)[0].as_list()?.items];
                    self.spend(a.len() + b.len())?;
                    (2, Value::list([a, b].concat())?)
                }
                Step::Skip(count) | Step::SkipUnless(count) => {
                    let condition =
                        matches!(step, Step::SkipUnless(_)).then(|| stack.pop()).flatten();
                    if condition.map_or(Ok(0.0), |own| own.as_number())? == 0.0 {
                        steps = &steps[count..];
                    }
                    continue;
                }
                Step::Call { index, arity } => match &self.functions[index] {
                    _ if callers.len() == MAX_DEPTH => {
                        return Err(format!(
                            "its functions call one another more than {MAX_DEPTH} deep"
                        ));
                    }
                    Expression::Steps(body) => {
                        self.spend(body.len())?;
                        callers.push((steps, base));
                        (steps, base) = (body, stack.len() - arity);
                        continue;
                    }
                    constant => (arity, constant.evaluate(self)?),
                },
            };
            stack.truncate(stack.len() - taken);
            stack.push(value);
        }
    }

    /// A function of lists is applied to their items, and a number among them goes with each.
    fn apply(&self, function: Function, arguments: &[Value]) -> Result<Value, Fault> {
        let (mut numbers, mut length) = ([0.0; 3], None);
        for (number, argument) in numbers.iter_mut().zip(arguments) {
            match argument {
                Value::Number(own) => *number = *own,
                Value::List(list)
                    if *length.get_or_insert(list.items.len()) == list.items.len() => {}
                Value::List(_) => return Err("it joins lists of different lengths".to_owned()),
            }
        }
        let Some(length) = length else { return Ok(Value::Number(function.1(&numbers))) };
        self.spend(4 * length)?;
        let item = |index: usize| {
            let pick = |own: &Value| {
                if let Value::List(list) = own { list.items[index].clone() } else { own.clone() }
            };
            self.apply(function, &arguments.iter().map(pick).collect::<SmallVec<[_; 3]>>())
        };
        Value::list((0..length).map(item).collect::<Result<_, _>>()?)
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    fn outcome(text: &str) -> Result<f64, Fault> {
        let names = Names {
            variables: vec!["t", "size", "pi", "size"],
            functions: vec![("total", 2), ("twice", 1)],
        };
        let bodies = [
            ("n < 0 ? 0 : list[n] + total(list, n - 1)", &["list", "n"][..]),
            ("twice(concat(x, x))", &["x"]),
        ];
        let functions = bodies.map(|(text, arguments)| {
            Expression::parse_body(text, &names, arguments, Span::default()).unwrap()
        });
        let scope = Scope {
            variables: [2.0, 10.0, 3.0, 20.0].map(Value::Number).into(),
            functions: &functions,
            work: Cell::new(MAX_WORK - 1_000_000),
            ..Scope::default()
        };
        Expression::parse(text, &names, Span::default()).unwrap().evaluate(&scope)?.as_number()
    }

    fn value(text: &str) -> f64 {
        outcome(text).unwrap()
    }

    #[test]
    fn compares_chooses_and_works_on_lists() {
        for (text, expected) in [
            ("1 + 1 == 2 && 3 > 2 * 1", 1.0),
            ("0 && 1 || 7", 1.0),
            ("!0 + !5", 1.0),
            ("t < 1 ? 5 : t <= 2 ? 6 : 7", 6.0),
            ("t != 2 && [][0] || false", 0.0),
            ("(2 * [[1, 2], [3, 4],] - [1, 0])[0][1]", 3.0),
            ("-[1, 2][1]^2", -4.0),
            ("len(concat([1, [2, 3]], []))", 2.0),
            ("total([1, 2, size], 2)", 23.0),
        ] {
            assert_eq!(value(text), expected, "{text}");
        }
    }

    #[test]
    fn a_fault_says_what_is_wrong() {
        for (text, words) in [
            ("[1, 2][2]", "no item 2"),
            ("[1][-1]", "no item -1"),
            ("t[0]", "a list is needed"),
            ("[1]", "a number is needed"),
            ("([1] + [1, 2])[0]", "different lengths"),
            ("twice([])", "call one another more than"),
            ("twice([1])", "too long"),
        ] {
            assert!(outcome(text).unwrap_err().contains(words), "{text}");
        }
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
            assert!(Expression::parse(text, Names::NONE, Span::default()).is_err(), "{text}");
        }
    }
}
