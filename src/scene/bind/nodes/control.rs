//! Loops, variables, calls and their children.

use super::{Place, Task, UNION, Unroller};
use crate::scene::Diagnostic;
use crate::scene::ast::{AstKind, AstNode};
use crate::scene::expression::Value;
use crate::scene::limits::{MAX_NODES, too_many_nodes};
use crate::scene::number::Number;

/// The next turn of a loop.
pub(super) struct Turn<'a> {
    ast_node: &'a AstNode,
    place: Place,
    variable: usize,
    value: f64,
    end: f64,
    /// The list that the values are places in.
    list: Option<Value>,
}

/// A call that has children, and all that those see.
#[derive(Clone)]
pub(super) struct Call<'a> {
    ast_node: &'a AstNode,
    locals: Vec<Value>,
    outer: Option<u32>,
}

impl<'a> Unroller<'a> {
    pub(super) fn begin_loop(
        &mut self,
        ast_node: &'a AstNode,
        place: Place,
        variable: usize,
    ) -> Result<(), Diagnostic> {
        let (value, end, list) = match &ast_node.numbers[..] {
            [items] => {
                let list = items.value(&self.binder.scope)?;
                let count = list.as_list().map_err(|fault| items.blame(fault))?.items.len();
                (0.0, count as f64, Some(list))
            }
            range => (self.binder.number(&range[0])?, self.binder.number(&range[1])?, None),
        };
        if end - value > MAX_NODES as f64 {
            return Err(too_many_nodes(ast_node.span));
        }
        self.tasks.push(Task::Turn(Turn { ast_node, place, variable, value, end, list }));
        Ok(())
    }

    pub(super) fn take_turn(&mut self, turn: Turn<'a>) -> Result<(), Diagnostic> {
        let Turn { ast_node, place, variable, value, end, .. } = turn;
        if value >= end {
            return Ok(());
        }
        self.turns += 1;
        if self.turns > MAX_NODES {
            return Err(too_many_nodes(ast_node.span));
        }
        self.binder.scope.variables.truncate(variable);
        self.binder.scope.variables.push(match &turn.list {
            Some(Value::List(list)) => list.items[value as usize].clone(),
            _ => Value::Number(value),
        });
        self.tasks.push(Task::Turn(Turn { value: value + 1.0, ..turn }));
        self.schedule(&ast_node.children, place);
        Ok(())
    }

    pub(super) fn set_variables(
        &mut self,
        ast_node: &AstNode,
        first: usize,
    ) -> Result<(), Diagnostic> {
        self.binder.scope.variables.truncate(first);
        ast_node
            .numbers
            .iter()
            .try_for_each(|number| self.binder.push(number.value(&self.binder.scope)))
    }

    pub(super) fn call(
        &mut self,
        ast_node: &'a AstNode,
        place: Place,
        routine: usize,
        defaults: u64,
    ) -> Result<(), Diagnostic> {
        let given = |(index, number): (u32, &Number)| {
            (defaults >> index & 1 == 0).then(|| number.value(&self.binder.scope)).transpose()
        };
        let given = (0..).zip(&ast_node.numbers).map(given).collect::<Result<Vec<_>, _>>()?;
        let (mut inside, locals) = (self.add(UNION, ast_node, place)?, self.take_locals());
        inside.call = (!ast_node.children.is_empty()).then(|| {
            self.calls.push(Call { ast_node, locals: locals.clone(), outer: place.call });
            self.calls.len() as u32 - 1
        });
        self.tasks.push(Task::Return(ast_node.span, locals));
        for (given, default) in given.into_iter().zip(&ast_node.numbers) {
            self.binder.push(given.map_or_else(|| default.value(&self.binder.scope), Ok))?;
        }
        self.schedule(&self.binder.ast.routines[routine], inside);
        Ok(())
    }

    /// The call's children, or the one at `index`, with the variables that they were written among.
    pub(super) fn children(
        &mut self,
        ast_node: &AstNode,
        place: Place,
        index: Option<f64>,
    ) -> Result<(), Diagnostic> {
        let inside = self.add(UNION, ast_node, place)?;
        let Some(call) = place.call.map(|call| self.calls[call as usize].clone()) else {
            return Ok(());
        };
        let mut places = 0..;
        let is_wanted = |child: &u32| {
            matches!(self.binder.ast.nodes[*child as usize].kind, AstKind::Let { .. })
                || index.is_none_or(|index| places.next() == Some(index as u32))
        };
        let wanted: Vec<_> = call.ast_node.children.iter().copied().filter(is_wanted).collect();
        let locals = self.take_locals();
        self.tasks.push(Task::Return(ast_node.span, locals));
        self.set_locals(call.locals);
        self.schedule(&wanted, Place { call: call.outer, ..inside });
        Ok(())
    }

    fn take_locals(&mut self) -> Vec<Value> {
        let ast = self.binder.ast;
        self.binder.scope.variables.split_off(1 + ast.params.len() + ast.lets.len())
    }

    pub(super) fn set_locals(&mut self, locals: Vec<Value>) {
        self.take_locals();
        self.binder.scope.variables.extend(locals);
    }

    /// Says in which turns and calls a problem arose, from the innermost outwards.
    pub(super) fn traced(&self, diagnostic: Diagnostic) -> Diagnostic {
        let step = |task: &Task| match *task {
            Task::Turn(Turn { ast_node, value, .. }) => {
                Some((format!("in turn {} of the loop", value - 1.0), ast_node.span))
            }
            Task::Return(span, _) => Some(("in the call".to_owned(), span)),
            _ => None,
        };
        diagnostic.with_trace(self.tasks.iter().rev().filter_map(step).take(4).collect())
    }
}
