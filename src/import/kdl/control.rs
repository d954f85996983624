//! Blocks, and what steers them: `let`, `if`, `else`, `for`, `children` and `function`.

use std::collections::BTreeMap;

use super::Reader;
use super::entries::{Entries, given_twice};
use super::settings::{Placed, check_variable_name};
use super::shapes::Block;
use super::syntax::{Element, Entry};
use crate::scene::ast::{AstKind, AstNode, AstNodeId};
use crate::scene::expression::{Expression, Names};
use crate::scene::number::Number;
use crate::scene::schema::Construct;
use crate::scene::schema::settings::{ITEMS, Setting, VARIABLE};
use crate::scene::{Diagnostic, limits};

/// How often the top-level variables are gone through, for those that use later ones.
const MAX_ROUNDS: usize = 16;

impl<'a> Reader<'a, '_> {
    /// A variable holds to the end of its block.
    pub(super) fn block(
        &mut self,
        nodes: impl IntoIterator<Item = &'a Element>,
        block: Block,
    ) -> Result<Vec<AstNodeId>, Diagnostic> {
        let nodes = nodes.into_iter();
        let (outer_variables, mut ids) =
            (self.names.variables.len(), Vec::with_capacity(nodes.size_hint().0));
        // The `if` that an `else` would belong to.
        let mut open = None;
        for node in nodes {
            if node.name != Construct::Else.declaration().name || self.is_defined(node, block) {
                let id = *ids.push_mut(self.node(node, block)?);
                open = matches!(self.ast.nodes[id as usize].kind, AstKind::If { .. }).then_some(id);
                continue;
            }
            let hint = "write it right after an `if`, on a new line or after a `;`";
            let owner = open
                .take()
                .ok_or_else(|| Diagnostic::new("this `else` has no `if`", node.span, hint))?;
            let mut entries = Entries::new(node, Construct::Else.declaration(), &self.names);
            let otherwise =
                if node.arguments().next().is_some_and(|first| first.value.as_text() == Some("if"))
                {
                    let next = self.condition(node, block)?;
                    vec![*open.insert(self.ast.add(next))]
                } else {
                    entries.numbers()?;
                    self.conditional(node, block)?
                };
            self.ast.nodes[owner as usize].kind = AstKind::If { otherwise };
        }
        self.names.variables.truncate(outer_variables);
        Ok(ids)
    }

    /// The children of a node that may leave them out.
    pub(super) fn conditional(
        &mut self,
        node: &'a Element,
        block: Block,
    ) -> Result<Vec<AstNodeId>, Diagnostic> {
        self.conditions += 1;
        let children = self.held_by(node, block);
        self.conditions -= 1;
        children
    }

    /// An `if`, or an `else if`.
    pub(super) fn condition(
        &mut self,
        node: &'a Element,
        block: Block,
    ) -> Result<AstNode, Diagnostic> {
        let mut entries = Entries::new(node, Construct::If.declaration(), &self.names);
        if node.name != Construct::If.declaration().name {
            entries.any_label();
        }
        let material = if block == Block::Shapes { self.material(&mut entries)? } else { None };
        let (kind, numbers) = (AstKind::If { otherwise: Vec::new() }, entries.numbers()?);
        Ok(AstNode {
            kind,
            numbers,
            material,
            children: self.conditional(node, block)?,
            span: node.span,
        })
    }

    pub(super) fn repetition(
        &mut self,
        node: &'a Element,
        block: Block,
    ) -> Result<AstNode, Diagnostic> {
        let mut entries = Entries::new(node, Construct::For.declaration(), &self.names);
        let (name, span) = entries.label("a name")?;
        check_variable_name(name, span)?;
        let material = if block == Block::Shapes { self.material(&mut entries)? } else { None };
        let numbers = match entries.extra(&ITEMS)? {
            None => entries.numbers()?,
            Some(items) if entries.rest(&ITEMS)?.is_empty() => {
                entries.refuse_other_properties().map(|()| vec![items])?
            }
            Some(items) => {
                return Err(
                    entries.misuse("`for` takes a range or a list, not both".into(), items.span)
                );
            }
        };
        let variable = self.names.variables.len();
        self.names.variables.push(name);
        let children = self.conditional(node, block)?;
        self.names.variables.pop();
        Ok(AstNode {
            kind: AstKind::For { variable },
            numbers,
            material,
            children,
            span: node.span,
        })
    }

    pub(super) fn local_variables(&mut self, node: &'a Element) -> Result<AstNode, Diagnostic> {
        let kind = AstKind::Let { variable: self.names.variables.len() };
        let numbers = assignments(node)?
            .into_iter()
            .map(|(name, entry)| self.declare_variable(node, name, entry));
        Ok(AstNode {
            kind,
            numbers: numbers.collect::<Result<_, _>>()?,
            material: None,
            children: Vec::new(),
            span: node.span,
        })
    }

    /// Returns its value.
    fn declare_variable(
        &mut self,
        node: &Element,
        name: &'a str,
        entry: &Entry,
    ) -> Result<Number, Diagnostic> {
        let number = Entries::new(node, Construct::Let.declaration(), &self.names)
            .number(entry, &VARIABLE)?;
        self.names.variables.push(name);
        limits::VARIABLES.check(self.names.variables.len(), entry.span).map(|()| number)
    }

    /// Reads the top-level `let`s. A scene's variable or param overrides a variable of the files that it includes.
    pub(super) fn global_variables(
        &mut self,
        nodes: &[Placed<'a>],
        params: &[Placed<'a>],
    ) -> Result<(), Diagnostic> {
        let (mut owners, mut pending) = (BTreeMap::new(), Vec::new());
        owners.extend(
            self.ast
                .params
                .iter()
                .zip(params)
                .map(|(param, (file, _))| (param.name.clone(), *file)),
        );
        let mut by_priority = nodes.to_vec();
        by_priority.sort_by_key(|(file, _)| *file);
        for (file, node) in by_priority {
            for (name, entry) in assignments(node)? {
                match owners.get(name) {
                    Some(&owner) if owner == file => return Err(given_twice(name, entry.span)),
                    Some(&owner) if owner < file => continue,
                    _ => owners.insert(name.to_owned(), file),
                };
                pending.push((node, name, entry));
                limits::PARAMS.check(pending.len(), entry.span)?;
            }
        }
        // One that uses a variable of another file waits for that.
        for rounds_left in (0..MAX_ROUNDS).rev() {
            let (count, mut failure) = (pending.len(), None);
            for own @ (node, name, entry) in std::mem::take(&mut pending) {
                match self.declare_variable(node, name, entry) {
                    Ok(number) => self.ast.lets.push(number),
                    Err(diagnostic) => {
                        pending.push(own);
                        failure = failure.or(Some(diagnostic));
                    }
                }
            }
            match failure {
                Some(diagnostic) if pending.len() == count || rounds_left == 0 => {
                    return Err(diagnostic);
                }
                Some(_) => {}
                None => break,
            }
        }
        Ok(())
    }

    /// A function's name and its arguments.
    pub(super) fn signature(node: &'a Element) -> Result<(&'a str, Vec<&'a str>), Diagnostic> {
        let mut entries = Entries::new(node, Setting::Function.declaration(), Names::NONE);
        let (text, span) = entries.label("a name and its arguments")?;
        let parts = text.trim().strip_suffix(')').and_then(|text| text.split_once('('));
        let (name, arguments) = parts
            .ok_or_else(|| entries.misuse("a function's arguments go in brackets".into(), span))?;
        let arguments: Vec<_> = arguments
            .split_terminator(',')
            .map(str::trim)
            .filter(|_| !arguments.trim().is_empty())
            .collect();
        limits::ARGUMENTS.check(arguments.len(), span)?;
        arguments
            .iter()
            .chain([&name.trim()])
            .try_for_each(|name| check_variable_name(name, span))?;
        match (1..arguments.len()).find(|&place| arguments[..place].contains(&arguments[place])) {
            Some(place) => Err(given_twice(arguments[place], span)),
            None => Ok((name.trim(), arguments)),
        }
    }

    pub(super) fn function(&self, node: &'a Element) -> Result<Expression, Diagnostic> {
        let mut entries = Entries::new(node, Setting::Function.declaration(), Names::NONE);
        entries.any_label();
        let (body, span) = entries.any_label().ok_or_else(|| {
            entries.misuse("`function` needs an expression in quotes".into(), node.span)
        })?;
        entries.finish::<0>()?;
        Expression::parse_body(body, &self.names, &Self::signature(node)?.1, span)
    }
}

fn assignments(node: &Element) -> Result<Vec<(&str, &Entry)>, Diagnostic> {
    let entries = Entries::new(node, Construct::Let.declaration(), Names::NONE);
    let misuse =
        |span| entries.misuse("`let` takes names with their values, and no nodes".into(), span);
    if node.block.is_some() || node.entries.is_empty() {
        return Err(misuse(node.span));
    }
    let named = node.entries.iter().map(|entry| {
        let name = entry.key.as_deref().ok_or_else(|| misuse(entry.span))?;
        check_variable_name(name, entry.span).map(|()| (name, entry))
    });
    named.collect()
}
