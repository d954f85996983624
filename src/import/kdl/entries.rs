//! Takes a node's arguments, properties and triples one by one, and refuses what is left.

use std::collections::VecDeque;

use super::atom::Value;
use super::syntax::{Element, Entry};
use crate::scene::ast::Triple;
use crate::scene::diagnostic::abridged;
use crate::scene::expression::{Expression, Names, is_name};
use crate::scene::number::Number;
use crate::scene::schema::settings::ARGUMENT;
use crate::scene::schema::{CONDITION, Declaration, Parameter};
use crate::scene::{Diagnostic, Rule, Span};

/// Annotations are passed over, but a number with one of these would then be misread.
const OTHER_UNITS: [&str; 18] = [
    "rad", "radian", "radians", "turn", "turns", "km", "m", "cm", "um", "µm", "nm", "in", "inch",
    "inches", "ft", "ms", "%", "percent",
];

pub(super) struct Entries<'a, 'v> {
    node: &'a Element,
    declaration: &'static Declaration,
    names: &'v Names<'v>,
    arguments: VecDeque<&'a Entry>,
    /// The names asked for so far; any other is a mistake.
    properties: Vec<&'a str>,
    children: Vec<&'static str>,
}

impl<'a, 'v> Entries<'a, 'v> {
    pub fn new(node: &'a Element, declaration: &'static Declaration, names: &'v Names<'v>) -> Self {
        let arguments = node.arguments().collect();
        Self { node, declaration, names, arguments, properties: Vec::new(), children: Vec::new() }
    }

    pub fn of_child(&self, node: &'a Element, declaration: &'static Declaration) -> Self {
        Self::new(node, declaration, self.names)
    }

    pub fn span(&self) -> Span {
        self.node.span
    }

    /// The text that is the node's first argument. `what` says what that should be.
    pub fn label(&mut self, what: &str) -> Result<(&'a str, Span), Diagnostic> {
        self.any_label().ok_or_else(|| {
            let span = self.arguments.front().copied().map_or(self.node.span, |entry| entry.span);
            self.misuse(format!("`{}` needs {what} first", self.declaration.name), span)
        })
    }

    pub fn any_label(&mut self) -> Option<(&'a str, Span)> {
        let label = self.arguments.front().copied()?.value.as_text()?;
        Some((label, self.arguments.pop_front()?.span))
    }

    /// The arguments that are left, each as a number of this parameter.
    pub fn rest(&mut self, parameter: &'static Parameter) -> Result<Vec<Number>, Diagnostic> {
        std::mem::take(&mut self.arguments)
            .into_iter()
            .map(|entry| self.number(entry, parameter))
            .collect()
    }

    /// The child nodes that have one of these names.
    pub fn children(&mut self, names: &[&'static str]) -> Vec<&'a Element> {
        self.children.extend(names);
        self.node.children().iter().filter(|child| names.contains(&child.name.as_str())).collect()
    }

    pub fn text(&mut self, name: &'static str) -> Result<Option<(&'a str, Span)>, Diagnostic> {
        let Some(entry) = self.property(name)? else { return Ok(None) };
        match entry.value.as_text() {
            Some(text) => Ok(Some((text, entry.span))),
            None => {
                let hint = format!("write `{name}=\"…\"`");
                Err(Diagnostic::new(format!("`{name}` takes text in quotes"), entry.span, hint))
            }
        }
    }

    /// The place among `choices` of a property's text. The first is the default.
    pub fn choice(&mut self, name: &'static str, choices: &[&str]) -> Result<usize, Diagnostic> {
        let Some((text, span)) = self.text(name)? else { return Ok(0) };
        let lack = || Diagnostic::unknown(name, text, span, choices);
        choices.iter().position(|own| *own == text).ok_or_else(lack)
    }

    /// A property that the declaration does not list, if it is given.
    pub fn extra(&mut self, parameter: &'static Parameter) -> Result<Option<Number>, Diagnostic> {
        self.property(parameter.name)?.map(|entry| self.number(entry, parameter)).transpose()
    }

    /// Three numbers in a child node.
    pub fn triple(&mut self, parameter: &'static Parameter) -> Result<Option<Triple>, Diagnostic> {
        let name = parameter.name;
        let mut found = self.children(&[name]).into_iter();
        let Some(child) = found.next() else { return Ok(None) };
        if let Some(second) = found.next() {
            return Err(given_twice(name, second.span));
        }
        let is_plain =
            child.block.is_none() && child.entries.iter().all(|entry| entry.key.is_none());
        match &child.entries[..] {
            [x, y, z] if is_plain => Ok(Some([
                self.number(x, parameter)?,
                self.number(y, parameter)?,
                self.number(z, parameter)?,
            ])),
            _ => {
                let hint =
                    format!("write it like `{name} 1 0.5 0.2`, and end it with `;` or a new line");
                Err(Diagnostic::new(format!("`{name}` takes three numbers"), child.span, hint))
            }
        }
    }

    /// A CSS colour in a property, or a linear one in a child node.
    pub fn color(&mut self, parameter: &'static Parameter) -> Result<Option<Triple>, Diagnostic> {
        let linear = self.triple(parameter)?;
        let Some((css, span)) = self.text(parameter.name)? else { return Ok(linear) };
        if linear.is_some() {
            return Err(given_twice(parameter.name, span));
        }
        let color = csscolorparser::parse(css).map_err(|_| {
            let hint = "write a CSS colour, such as \"tomato\", \"#ffc356\" or \"hsl(40 90% 60%)\"";
            Diagnostic::new(format!("`{}` is no colour", abridged(css)), span, hint)
        })?;
        let [red, green, blue, _] = color.clamp().to_linear_rgba();
        Ok(Some(
            [red, green, blue]
                .map(|channel| Number::literal(channel.min(1.0).into(), parameter, span)),
        ))
    }

    /// The declared numbers, in order. Taken last, for it refuses whatever else the node has.
    pub fn numbers(&mut self) -> Result<Vec<Number>, Diagnostic> {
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
            let diagnostic = wrong_count(extra.span);
            return Err(match extra.value.as_text().filter(|word| is_name(word)) {
                Some(word) => diagnostic.with_hint(format!(
                    "if `{}` starts a new node, put a `;` before it",
                    abridged(word)
                )),
                None => diagnostic,
            });
        }

        let span = self.node.span;
        let mut arguments = self.arguments.iter().copied();
        let number = |(parameter, named): (&'static Parameter, Option<&Entry>)| match (
            parameter.positional.then(|| arguments.next()).flatten(),
            named,
        ) {
            (Some(_), Some(entry)) => Err(given_twice(parameter.name, entry.span)),
            (Some(entry), None) | (None, Some(entry)) => self.number(entry, parameter),
            (None, None) if parameter.positional && given > 0 => Err(wrong_count(span)),
            (None, None) => Number::default_of(parameter, span)
                .ok_or_else(|| self.misuse(format!("`{name}` needs `{}`", parameter.name), span)),
        };
        let mut numbers = Vec::with_capacity(parameters.len());
        for own in parameters.iter().zip(named).map(number) {
            numbers.push(own?);
        }
        Ok(numbers)
    }

    /// [`Self::numbers`], for a node that holds no shapes.
    pub fn finish<const COUNT: usize>(mut self) -> Result<[Number; COUNT], Diagnostic> {
        let numbers = self.numbers()?;
        self.refuse_other_children()?;
        Ok(numbers.try_into().expect("COUNT is the number of declared parameters"))
    }

    pub fn refuse_other_children(&self) -> Result<(), Diagnostic> {
        if let Some(child) =
            self.node.children().iter().find(|child| !self.children.contains(&child.name.as_str()))
        {
            let span = child.span;
            return Err(if self.properties.contains(&child.name.as_str()) {
                self.misuse(
                    format!("`{}` is a property, not a child node", child.name.as_str()),
                    span,
                )
            } else {
                Diagnostic::unknown("child node", child.name.as_str(), span, &self.children)
            });
        }
        Ok(())
    }

    /// A mistake that the node's example sets right.
    pub fn misuse(&self, message: String, span: Span) -> Diagnostic {
        Diagnostic::new(message, span, format!("write it like `{}`", self.declaration.example))
    }

    pub fn property(&mut self, name: &'a str) -> Result<Option<&'a Entry>, Diagnostic> {
        self.properties.push(name);
        let mut found = self.node.entries.iter().filter(|entry| entry.key.as_deref() == Some(name));
        match (found.next(), found.next()) {
            (_, Some(second)) => Err(given_twice(name, second.span)),
            (first, None) => Ok(first),
        }
    }

    pub fn refuse_other_properties(&self) -> Result<(), Diagnostic> {
        for entry in &self.node.entries {
            let span = entry.span;
            match entry.key.as_deref() {
                Some(key) if self.properties.contains(&key) => {}
                Some(key) if self.children.contains(&key) => {
                    return Err(
                        self.misuse(format!("`{key}` is a child node, not a property"), span)
                    );
                }
                Some(key) => {
                    let diagnostic = Diagnostic::unknown("property", key, span, &self.properties);
                    return Err(if key == "color" && self.properties.contains(&"material") {
                        diagnostic.with_hint(
                            "declare `material \"red\" color=\"red\"`, and use `material=\"red\"`",
                        )
                    } else {
                        diagnostic
                    });
                }
                None => {}
            }
        }
        Ok(())
    }

    pub fn number(
        &self,
        entry: &Entry,
        parameter: &'static Parameter,
    ) -> Result<Number, Diagnostic> {
        let span = entry.span;
        let annotation = entry.annotation.as_ref().map(|own| own.as_str());
        if let Some(unit) = annotation.filter(|own| OTHER_UNITS.contains(own)) {
            let hint =
                "angles are in degrees, and all lengths in one unit; multiply, as in \"2 * 25.4\"";
            return Err(Diagnostic::new(
                format!("`({unit})` would not convert this number"),
                span,
                hint,
            ));
        }
        let is_expression = |text: &&str| Expression::parse(text, self.names, span).is_ok();
        if let Some(text) = annotation.filter(is_expression) {
            let message = format!("KDL takes `({})` for a type annotation", abridged(text));
            return Err(Diagnostic::new(
                message,
                span,
                "an expression goes in quotes, as in \"2 * r\"",
            ));
        }
        let takes_truth = parameter.rule == Rule::FLAG
            || [ARGUMENT.name, CONDITION.name, "value"].contains(&parameter.name);
        let expression = match &entry.value {
            Value::Number(value) => Expression::Literal(*value),
            Value::Text(text) => Expression::parse(text, self.names, span)?,
            Value::Keyword(word) if takes_truth && *word != "#null" => {
                Expression::Literal((*word == "#true").into())
            }
            Value::Keyword(other) => {
                let message = format!("`{}` takes a number, not {other}", parameter.name);
                return Err(self.misuse(message, span));
            }
        };
        Ok(Number { expression, parameter, span })
    }
}

pub(super) fn given_twice(name: &str, span: Span) -> Diagnostic {
    Diagnostic::new(format!("`{}` is given twice", abridged(name)), span, "keep one of the two")
}
