//! `define`, and the nodes that it makes.

use super::Reader;
use super::atom::Value;
use super::entries::{Entries, given_twice};
use super::settings::check_variable_name;
use super::shapes::{Block, identify};
use super::syntax::{Element, Entry};
use crate::scene::ast::{AstKind, AstNode};
use crate::scene::diagnostic::abridged;
use crate::scene::expression::Names;
use crate::scene::number::Number;
use crate::scene::schema::Construct;
use crate::scene::schema::settings::{ARGUMENT, Setting};
use crate::scene::{Diagnostic, limits};

/// Files are put together from these before any `define` is read.
const RESERVED: [&str; 3] = ["define", "include", "version"];

pub(super) struct Define<'a> {
    pub routine: usize,
    node: &'a Element,
    /// Each argument's name, and its default if it has one.
    arguments: Vec<(&'a str, Option<&'a Entry>)>,
}

impl<'a> Reader<'a, '_> {
    pub(super) fn declare(&mut self, node: &'a Element, routine: usize) -> Result<(), Diagnostic> {
        let mut entries = Entries::new(node, Setting::Define.declaration(), Names::NONE);
        let (name, label) = entries.label("a name")?;
        if RESERVED.contains(&name) {
            return Err(Diagnostic::new(
                format!("`{name}` cannot be defined"),
                label,
                "choose another name",
            ));
        }
        if node.block.is_none() {
            return Err(entries.misuse("`define` needs shapes in braces".into(), node.span));
        }
        limits::ARGUMENTS.check(node.entries.len() - 1, label)?;

        let mut arguments: Vec<(&str, _)> = Vec::new();
        for entry in node.entries.iter().filter(|entry| entry.span != label) {
            let span = entry.span;
            let argument = match (entry.key.as_deref(), entry.value.as_text()) {
                (Some(key), _) => (key, Some(entry)),
                (None, Some(name)) => (name, None),
                _ => return Err(entries.misuse("an argument needs a name".into(), span)),
            };
            check_variable_name(argument.0, span)?;
            if argument.0 == "material" {
                let hint = "remove it: shapes with no material take the one that the call names";
                return Err(Diagnostic::new("every node takes `material` already", span, hint));
            }
            if arguments.iter().any(|earlier| earlier.0 == argument.0) {
                return Err(given_twice(argument.0, span));
            }
            arguments.push(argument);
        }
        self.defines.insert(name, Define { routine, node, arguments });
        Ok(())
    }

    pub(super) fn body_of_define(
        &mut self,
        file: usize,
        node: &'a Element,
    ) -> Result<(), Diagnostic> {
        let (name, _) =
            Entries::new(node, Setting::Define.declaration(), Names::NONE).label("a name")?;
        let define = &self.defines[name];
        for (place, (_, default)) in define.arguments.iter().enumerate() {
            default.map(|default| self.default_value(define, place, default)).transpose()?;
        }
        let globals = self.names.variables.len();
        self.names.variables.extend(define.arguments.iter().map(|argument| argument.0));
        self.routine(file, node.children())?;
        self.names.variables.truncate(globals);
        Ok(())
    }

    /// A default sees the global values and the arguments before its `place`, and nothing of the place that
    /// calls. A param or the time hides an argument of its name.
    fn default_value(
        &self,
        define: &Define,
        place: usize,
        default: &Entry,
    ) -> Result<Number, Diagnostic> {
        if let Value::Number(value) = default.value
            && default.annotation.is_none()
        {
            return Ok(Number::literal(value, &ARGUMENT, default.span));
        }
        let (params, lets) = (1 + self.ast.params.len(), self.ast.lets.len());
        let globals = &self.names.variables[..params + lets];
        let earlier = define.arguments[..place]
            .iter()
            .map(|&(name, _)| if globals[..=self.own_params].contains(&name) { "" } else { name });
        let names = Names {
            variables: globals.iter().copied().chain(earlier).collect(),
            functions: self.names.functions.clone(),
        };
        Entries::new(define.node, Setting::Define.declaration(), &names).number(default, &ARGUMENT)
    }

    /// Whether a node stands for a `define`. Within that, its name keeps any meaning that it had before.
    pub(super) fn is_defined(&self, node: &Element, block: Block) -> bool {
        self.defines.get(node.name.as_str()).is_some_and(|define| {
            block == Block::Shapes
                && (define.routine != self.routine || identify(node, block).is_none())
        })
    }

    pub(super) fn call(&mut self, node: &'a Element) -> Result<AstNode, Diagnostic> {
        let define = &self.defines[node.name.as_str()];
        let (name, span) = (abridged(node.name.as_str()), node.span);
        let names: Vec<_> = define.arguments.iter().map(|argument| argument.0).collect();
        let misuse = |message: String, span| match &names[..] {
            [] => Diagnostic::new(message, span, "it takes no arguments"),
            _ => Diagnostic::new(message, span, format!("its arguments are: {}", names.join(", "))),
        };

        let mut entries = Entries::new(node, Setting::Define.declaration(), &self.names);
        let material = self.material(&mut entries)?;
        let named: Vec<_> =
            names.iter().map(|name| entries.property(name)).collect::<Result<_, _>>()?;
        entries.refuse_other_properties()?;
        let mut unnamed = node.arguments();
        let (mut numbers, mut defaults) = (Vec::new(), 0);
        for (&(argument, default), named) in define.arguments.iter().zip(named) {
            numbers.push(match (unnamed.next(), named, default) {
                (Some(_), Some(entry), _) => return Err(given_twice(argument, entry.span)),
                (Some(entry), ..) | (_, Some(entry), _) => entries.number(entry, &ARGUMENT)?,
                (.., Some(default)) => {
                    defaults |= 1 << numbers.len();
                    self.default_value(define, numbers.len(), default)?
                }
                _ => return Err(misuse(format!("`{name}` needs `{argument}`"), span)),
            });
        }
        if let Some(extra) = unnamed.next() {
            return Err(misuse(format!("`{name}` is given too many numbers"), extra.span));
        }
        if !node.children().is_empty() && !has_children_node(define.node) {
            return Err(misuse(format!("`{name}` cannot hold other nodes"), span)
                .with_hint("its `define` has no `children`"));
        }
        let kind = AstKind::Call { routine: define.routine, defaults };
        let children =
            if node.block.is_some() { self.conditional(node, Block::Shapes)? } else { Vec::new() };
        Ok(AstNode { kind, numbers, material, children, span })
    }

    /// A depth-first search for a routine that leads back to itself.
    pub(super) fn refuse_cycles(&self) -> Result<(), Diagnostic> {
        let mut calls_followed = vec![0; self.calls.len()];
        let mut is_on_path = vec![false; self.calls.len()];
        for start in 0..self.calls.len() {
            let mut path = vec![start];
            while let Some(&routine) = path.last() {
                let next = self.calls[routine].get(calls_followed[routine]);
                is_on_path[routine] = next.is_some();
                calls_followed[routine] += 1;
                match next {
                    None => path.truncate(path.len() - 1),
                    Some(&(callee, span)) if is_on_path[callee] => {
                        let hint = "a `define` can use itself only within an `if` that stops it";
                        return Err(Diagnostic::new("this leads back to itself", span, hint));
                    }
                    Some(&(callee, _)) => path.push(callee),
                }
            }
        }
        Ok(())
    }
}

fn has_children_node(node: &Element) -> bool {
    node.children().iter().any(|child| {
        child.name == Construct::Children.declaration().name || has_children_node(child)
    })
}
