//! `define`, and the nodes that it makes.

use super::Reader;
use super::entries::{Entries, given_twice};
use super::settings::check_variable_name;
use super::syntax::{Element, Entry};
use crate::scene::ast::{AstKind, AstNode};
use crate::scene::diagnostic::abridged;
use crate::scene::number::Number;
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
        let mut entries = Entries::new(node, Setting::Define.declaration(), &[]);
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
        let (name, _) = Entries::new(node, Setting::Define.declaration(), &[]).label("a name")?;
        let define = &self.defines[name];
        for default in define.arguments.iter().filter_map(|argument| argument.1) {
            self.default_value(define, default)?;
        }
        let globals = self.variables.len();
        self.variables.extend(define.arguments.iter().map(|argument| argument.0));
        self.routine(file, node.children())?;
        self.variables.truncate(globals);
        Ok(())
    }

    /// A default sees the time and the params, and nothing of the place that calls.
    fn default_value(&self, define: &Define, default: &Entry) -> Result<Number, Diagnostic> {
        let globals = &self.variables[..=self.ast.params.len()];
        Entries::new(define.node, Setting::Define.declaration(), globals).number(default, &ARGUMENT)
    }

    pub(super) fn call(
        &self,
        node: &'a Element,
        define: &Define<'a>,
    ) -> Result<AstNode, Diagnostic> {
        let (name, span) = (abridged(node.name.as_str()), node.span);
        let names: Vec<_> = define.arguments.iter().map(|argument| argument.0).collect();
        let misuse = |message: String, span| match &names[..] {
            [] => Diagnostic::new(message, span, "it takes no arguments"),
            _ => Diagnostic::new(message, span, format!("its arguments are: {}", names.join(", "))),
        };

        let mut entries = Entries::new(node, Setting::Define.declaration(), &self.variables);
        let material = self.material(&mut entries)?;
        let named: Vec<_> =
            names.iter().map(|name| entries.property(name)).collect::<Result<_, _>>()?;
        entries.refuse_other_properties()?;
        let mut unnamed = node.arguments();
        let mut numbers = Vec::new();
        for (&(argument, default), named) in define.arguments.iter().zip(named) {
            numbers.push(match (unnamed.next(), named, default) {
                (Some(_), Some(entry), _) => return Err(given_twice(argument, entry.span)),
                (Some(entry), ..) | (_, Some(entry), _) => entries.number(entry, &ARGUMENT)?,
                (.., Some(default)) => self.default_value(define, default)?,
                _ => return Err(misuse(format!("`{name}` needs `{argument}`"), span)),
            });
        }
        if let Some(extra) = unnamed.next() {
            return Err(misuse(format!("`{name}` is given too many numbers"), extra.span));
        }
        if !node.children().is_empty() {
            return Err(misuse(format!("`{name}` cannot hold other nodes"), span));
        }
        let kind = AstKind::Call { routine: define.routine };
        Ok(AstNode { kind, numbers, material, children: Vec::new(), span })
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
                        let hint =
                            "a `define` cannot use itself; `for` and `kifs` make such shapes";
                        return Err(Diagnostic::new("this leads back to itself", span, hint));
                    }
                    Some(&(callee, _)) => path.push(callee),
                }
            }
        }
        Ok(())
    }
}
