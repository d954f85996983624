//! Writes the function that sets a shader's globals as its `mainImage` would for the middle pixel.

use std::collections::HashMap;

use glsl_lang::ast;

use super::calls::Parameter;
use super::effects::Names;
use super::slice::{self, Step};
use super::syntax::holder;
use super::types::{Scalar, Type};
use super::value::{Value, Variable};
use super::{Result, Translator};
use crate::import::formula::Output;
use crate::scene::Span;

/// `gl_FragCoord` in the middle of the library's `iResolution`.
const MIDDLE_PIXEL: [f64; 4] = [960.5, 540.5, 0.5, 1.0];

impl<'a> Translator<'a> {
    /// Returns a call of the function, which is empty if there is nothing to set.
    pub(super) fn setup(&mut self, entry: &ast::Identifier) -> Result<String> {
        let roots: Vec<_> =
            Output::ALL.map(holder).into_iter().chain([entry.to_string()]).collect();
        let functions = self.graph.reached(&roots, None);
        let read = functions.iter().flat_map(|(_, own)| &own.reads);
        let globals: Names = read.filter(|name| self.is_mutable_global(name)).cloned().collect();
        if globals.is_empty() {
            return Ok(String::new());
        }
        let steps = slice::before(entry.as_str(), globals, &self.definitions, &self.graph);
        if steps.is_empty() {
            return Ok(String::new());
        }
        let span = self.span(entry);
        self.write_function(span, |it| {
            steps.iter().try_for_each(|step| it.take(step, span))?;
            Ok(("static void $setup($State* state)".to_owned(), ()))
        })?;
        Ok("$setup(state);".to_owned())
    }

    fn take(&mut self, step: &Step<'a>, span: Span) -> Result<()> {
        match *step {
            Step::Run(statement) => self.statement(statement),
            Step::Evaluate(expression) => self.evaluate(Some(expression)),
            Step::Declare(declarator) => {
                // The blocks on the way have become one, so a name may come twice.
                self.body.scopes.push(HashMap::new());
                self.declare_local(declarator)
            }
            Step::Enter(definition, ref arguments) => self.enter(definition, arguments, span),
        }
    }

    fn enter(
        &mut self,
        definition: &'a ast::FunctionDefinition,
        arguments: &[Option<&'a ast::Expr>],
        span: Span,
    ) -> Result<()> {
        let pixel = MIDDLE_PIXEL.map(|number| Value::literal(Scalar::Float, number));
        let value = self.construct(Type::floats(4), pixel.to_vec(), span)?;
        let mut scope = HashMap::from([("gl_FragCoord", Variable { value, is_writable: false })]);
        for (index, parameter) in self.parameters(definition)?.into_iter().enumerate() {
            let Parameter { name: Some(name), ty, is_in, .. } = parameter else { continue };
            let first = match arguments.get(index) {
                Some(Some(argument)) => self.value_as(argument, &ty)?,
                None if is_in && ty == Type::floats(2) => {
                    self.construct(ty, pixel[..2].to_vec(), span)?
                }
                None => Value::new(ty.zero(), ty),
                Some(None) => continue,
            };
            let value = self.local(name.as_str(), &first, span)?;
            scope.insert(name.as_str(), Variable { value, is_writable: true });
        }
        self.body.scopes = vec![scope];
        Ok(())
    }
}
