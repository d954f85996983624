//! Variables, calls and their children.

use super::run::Items;
use super::{Place, Task, UNION, Unroller};
use crate::scene::Diagnostic;
use crate::scene::ast::{AstKind, AstNode};
use crate::scene::expression::Value;
use crate::scene::number::Number;

/// A call that has children, and all that those see.
#[derive(Clone)]
pub(super) struct Call<'a> {
    ast_node: &'a AstNode,
    locals: Vec<Value>,
    outer: Option<u32>,
}

impl<'a> Unroller<'a> {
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
        let given = self.tracked(ast_node, place, |binder| {
            let given = |(index, number): (u32, &Number)| {
                (defaults >> index & 1 == 0).then(|| number.value(&binder.scope)).transpose()
            };
            (0..).zip(&ast_node.numbers).map(given).collect::<Result<Vec<_>, _>>()
        })?;
        let (mut inside, locals) = (self.add(UNION, ast_node, place)?, self.take_locals());
        let calls = self.calls.len();
        inside.call = (!ast_node.children.is_empty()).then(|| {
            self.calls.push(Call { ast_node, locals: locals.clone(), outer: place.call });
            self.calls.len() as u32 - 1
        });
        self.tasks.push(Task::Return(ast_node.span, locals, calls));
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
        self.tasks.push(Task::Return(ast_node.span, locals, self.calls.len()));
        self.set_locals(call.locals);
        self.schedule_each(&wanted, Place { call: call.outer, ..inside });
        Ok(())
    }

    fn take_locals(&mut self) -> Vec<Value> {
        self.binder.scope.variables.split_off(self.binder.scope.global_count)
    }

    pub(super) fn set_locals(&mut self, locals: Vec<Value>) {
        self.take_locals();
        self.binder.scope.variables.extend(locals);
    }

    /// Says in which turns and calls a problem arose, from the innermost outwards.
    pub(super) fn traced(&self, diagnostic: Diagnostic) -> Diagnostic {
        let step = |task: &Task| match *task {
            Task::Run(ref run) if let Items::Turns { ast_node, value, .. } = run.items => {
                Some((format!("in turn {} of the loop", value - 1.0), ast_node.span))
            }
            Task::Return(span, ..) => Some(("in the call".to_owned(), span)),
            _ => None,
        };
        diagnostic.with_trace(self.tasks.iter().rev().filter_map(step).take(4).collect())
    }
}
