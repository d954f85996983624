//! Takes a node's arguments, properties and triples one by one, and objects to what is left.

use std::collections::VecDeque;

use kdl::{KdlEntry, KdlNode, KdlValue};

use super::{children_of, name_of, name_span};
use crate::scene::catalog::{Declaration, Parameter};
use crate::scene::content::Triple;
use crate::scene::expression::{Expression, is_name};
use crate::scene::number::Number;
use crate::scene::problem::abridged;
use crate::scene::{Problem, Span};

pub(super) struct Entries<'a, 'v> {
    node: &'a KdlNode,
    declaration: &'static Declaration,
    variables: &'v [&'v str],
    arguments: VecDeque<&'a KdlEntry>,
    /// The names asked for so far; any other is a mistake.
    properties: Vec<&'a str>,
    children: Vec<&'static str>,
}

impl<'a, 'v> Entries<'a, 'v> {
    pub fn new(
        node: &'a KdlNode,
        declaration: &'static Declaration,
        variables: &'v [&'v str],
    ) -> Self {
        let arguments = node.entries().iter().filter(|entry| entry.name().is_none()).collect();
        Self {
            node,
            declaration,
            variables,
            arguments,
            properties: Vec::new(),
            children: Vec::new(),
        }
    }

    /// The text that is the node's first argument. `what` says what that should be.
    pub fn label(&mut self, what: &str) -> Result<(&'a str, Span), Problem> {
        self.any_label().ok_or_else(|| {
            let span = self.arguments.front().copied().map_or(name_span(self.node), span_of);
            self.misuse(format!("`{}` needs {what} first", self.declaration.name), span)
        })
    }

    pub fn any_label(&mut self) -> Option<(&'a str, Span)> {
        let label = self.arguments.front().copied()?.value().as_string()?;
        Some((label, span_of(self.arguments.pop_front()?)))
    }

    /// The child nodes that have one of these names.
    pub fn children(&mut self, names: &[&'static str]) -> Vec<&'a KdlNode> {
        self.children.extend(names);
        children_of(self.node).iter().filter(|child| names.contains(&name_of(child))).collect()
    }

    pub fn text(&mut self, name: &'static str) -> Result<Option<(&'a str, Span)>, Problem> {
        let Some(entry) = self.property(name)? else { return Ok(None) };
        match entry.value().as_string() {
            Some(text) => Ok(Some((text, span_of(entry)))),
            None => {
                let hint = format!("write `{name}=\"…\"`");
                Err(Problem::new(format!("`{name}` takes text in quotes"), span_of(entry), hint))
            }
        }
    }

    /// Three numbers in a child node.
    pub fn triple(&mut self, parameter: &'static Parameter) -> Result<Option<Triple>, Problem> {
        let name = parameter.name;
        let mut found = self.children(&[name]).into_iter();
        let Some(child) = found.next() else { return Ok(None) };
        if let Some(second) = found.next() {
            return Err(given_twice(name, name_span(second)));
        }
        let is_plain = child.children().is_none()
            && child.entries().iter().all(|entry| entry.name().is_none());
        match child.entries() {
            [x, y, z] if is_plain => Ok(Some([
                self.number(x, parameter)?,
                self.number(y, parameter)?,
                self.number(z, parameter)?,
            ])),
            _ => {
                let hint =
                    format!("write it like `{name} 1 0.5 0`, and end it with `;` or a new line");
                Err(Problem::new(format!("`{name}` takes three numbers"), name_span(child), hint))
            }
        }
    }

    /// A CSS colour in a property, or a linear one in a child node.
    pub fn color(&mut self, parameter: &'static Parameter) -> Result<Option<Triple>, Problem> {
        let linear = self.triple(parameter)?;
        let Some((css, span)) = self.text(parameter.name)? else { return Ok(linear) };
        if linear.is_some() {
            return Err(given_twice(parameter.name, span));
        }
        let color = csscolorparser::parse(css).map_err(|_| {
            let hint = "write a CSS colour, such as \"tomato\", \"#ffc356\" or \"hsl(40 90% 60%)\"";
            Problem::new(format!("`{}` is no colour", abridged(css)), span, hint)
        })?;
        let [red, green, blue, _] = color.clamp().to_linear_rgba();
        Ok(Some(
            [red, green, blue]
                .map(|channel| Number::literal(channel.min(1.0).into(), parameter, span)),
        ))
    }

    /// The declared numbers, in order. Taken last, for it refuses whatever else the node has.
    pub fn numbers(&mut self) -> Result<Vec<Number>, Problem> {
        let Declaration { name, parameters, .. } = *self.declaration;
        let named: Vec<_> = parameters
            .iter()
            .map(|parameter| self.property(parameter.name))
            .collect::<Result<_, _>>()?;
        self.refuse_other_properties()?;

        let given = self.arguments.len();
        let wanted = parameters.iter().filter(|parameter| parameter.positional).count();
        let wrong_count = |span| {
            let plural = if wanted == 1 { "" } else { "s" };
            self.misuse(
                format!("`{name}` takes {wanted} unnamed number{plural}, not {given}"),
                span,
            )
        };
        if let Some(extra) = self.arguments.get(wanted) {
            let problem = wrong_count(span_of(extra));
            return Err(match extra.value().as_string().filter(|word| is_name(word)) {
                Some(word) => problem.with_hint(format!(
                    "if `{}` starts a new node, put a `;` before it",
                    abridged(word)
                )),
                None => problem,
            });
        }

        let span = name_span(self.node);
        let mut arguments = self.arguments.iter().copied();
        let number = |(parameter, named): (&'static Parameter, Option<&KdlEntry>)| match (
            parameter.positional.then(|| arguments.next()).flatten(),
            named,
        ) {
            (Some(_), Some(entry)) => Err(given_twice(parameter.name, span_of(entry))),
            (Some(entry), None) | (None, Some(entry)) => self.number(entry, parameter),
            (None, None) if parameter.positional && given > 0 => Err(wrong_count(span)),
            (None, None) => Number::default_of(parameter, span)
                .ok_or_else(|| self.misuse(format!("`{name}` needs `{}`", parameter.name), span)),
        };
        parameters.iter().zip(named).map(number).collect()
    }

    /// [`Self::numbers`], for a node that holds no shapes.
    pub fn finish<const COUNT: usize>(mut self) -> Result<[Number; COUNT], Problem> {
        let numbers = self.numbers()?;
        self.refuse_other_children()?;
        Ok(numbers.try_into().expect("COUNT is the number of declared parameters"))
    }

    pub fn refuse_other_children(&self) -> Result<(), Problem> {
        if let Some(child) =
            children_of(self.node).iter().find(|child| !self.children.contains(&name_of(child)))
        {
            let span = name_span(child);
            return Err(if self.properties.contains(&name_of(child)) {
                self.misuse(format!("`{}` is a property, not a child node", name_of(child)), span)
            } else {
                Problem::unknown("child node", name_of(child), span, &self.children)
            });
        }
        Ok(())
    }

    /// A mistake that the node's example sets right.
    pub fn misuse(&self, message: String, span: Span) -> Problem {
        Problem::new(message, span, format!("write it like `{}`", self.declaration.example))
    }

    pub fn property(&mut self, name: &'a str) -> Result<Option<&'a KdlEntry>, Problem> {
        self.properties.push(name);
        let mut found = self.node.entries().iter().filter(|entry| key_of(entry) == Some(name));
        match (found.next(), found.next()) {
            (_, Some(second)) => Err(given_twice(name, span_of(second))),
            (first, None) => Ok(first),
        }
    }

    pub fn refuse_other_properties(&self) -> Result<(), Problem> {
        if self.node.ty().is_some() {
            return Err(annotated(name_span(self.node)));
        }
        for entry in self.node.entries() {
            let span = span_of(entry);
            match key_of(entry) {
                Some(key) if self.properties.contains(&key) => {}
                Some(key) if self.children.contains(&key) => {
                    return Err(
                        self.misuse(format!("`{key}` is a child node, not a property"), span)
                    );
                }
                Some(key) => {
                    let problem = Problem::unknown("property", key, span, &self.properties);
                    return Err(if key == "color" && self.properties.contains(&"material") {
                        problem.with_hint(
                            "declare `material \"red\" color=\"red\"`, and use `material=\"red\"`",
                        )
                    } else {
                        problem
                    });
                }
                None => {}
            }
        }
        Ok(())
    }

    pub fn number(
        &self,
        entry: &KdlEntry,
        parameter: &'static Parameter,
    ) -> Result<Number, Problem> {
        let span = span_of(entry);
        if entry.ty().is_some() {
            return Err(annotated(span));
        }
        let expression = match entry.value() {
            KdlValue::Integer(value) => Expression::Literal(*value as f64),
            KdlValue::Float(value) => Expression::Literal(*value),
            KdlValue::String(text) => Expression::parse(text, self.variables, span)?,
            other => {
                let message = format!("`{}` takes a number, not {other}", parameter.name);
                return Err(self.misuse(message, span));
            }
        };
        Ok(Number { expression, parameter, span })
    }
}

pub(super) fn key_of(entry: &KdlEntry) -> Option<&str> {
    entry.name().map(|name| name.value())
}

pub(super) fn span_of(entry: &KdlEntry) -> Span {
    Span::new(entry.span().offset(), entry.span().len())
}

/// `(mm)5` or `(rad)1` would be misread if the annotation were passed over.
fn annotated(span: Span) -> Problem {
    let hint = "remove it; an expression goes in quotes, as in \"(1 + 2) * 3\"";
    Problem::new("type annotations mean nothing in a scene", span, hint)
}

pub(super) fn given_twice(name: &str, span: Span) -> Problem {
    Problem::new(format!("`{}` is given twice", abridged(name)), span, "keep one of the two")
}
