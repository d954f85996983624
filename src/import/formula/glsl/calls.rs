//! Calls, and the functions that they reach.

use std::rc::Rc;

use glsl_lang::ast::{self, ExprData};

use super::declarations::{Passing, passing_of};
use super::globals::only_for_pixels;
use super::places::sequence;
use super::types::{Scalar, Type};
use super::value::{Value, Variable};
use super::{Result, Translator, builtins, joined};
use crate::scene::{Diagnostic, Span};

pub(super) struct Function {
    pub name: String,
    pub result: Type,
    pub cost: usize,
}

pub(super) struct Parameter<'a> {
    pub name: Option<&'a ast::Identifier>,
    pub ty: Type,
    pub is_in: bool,
    pub is_out: bool,
}

impl<'a> Translator<'a> {
    pub(super) fn call(
        &mut self,
        callee: &'a ast::FunIdentifier,
        arguments: &'a [ast::Expr],
        span: Span,
    ) -> Result<Value> {
        let was_hash = self.body.is_hash;
        self.body.is_hash |= callee.as_ident().is_some_and(|name| name.as_str() == "fract");
        let values = arguments.iter().map(|it| self.value(it)).collect::<Result<Vec<_>>>();
        self.body.is_hash = was_hash;
        let values = values?;
        let callee = match &**callee {
            ast::FunIdentifierData::Expr(callee) => callee,
            ast::FunIdentifierData::TypeSpecifier(ty) => {
                let ty = self.type_of(ty, None)?;
                let ty = self.sized(ty, values.len().max(1), span)?;
                return self.construct(ty, values, span);
            }
        };
        let name = match &***callee {
            ExprData::Variable(name) => name,
            ExprData::Dot(whole, method) if method.as_str() == "length" && values.is_empty() => {
                let count = self.value(whole)?.ty.element().map(|(_, count)| count as f64);
                let lack = || self.error(method, "this has no length", "it is no array or vector");
                return Ok(Value::literal(Scalar::Int, count.ok_or_else(lack)?));
            }
            _ => {
                return Err(self.error(
                    callee,
                    "this is no function",
                    "an operator may be missing",
                ));
            }
        };

        // Of the overloads that fit, the one with the fewest conversions is taken.
        let mut overloads = Vec::new();
        for definition in self.definitions.get(name.as_str()).cloned().unwrap_or_default() {
            // An overload with a type that formulas lack is not the one that is meant.
            let parameters = self.parameters(definition).ok();
            let conversions = parameters.as_ref().and_then(|own| conversions(own, &values));
            overloads.extend(conversions.zip(parameters).map(|fit| (fit, definition)));
        }
        let best = overloads.into_iter().min_by_key(|((conversions, _), _)| *conversions);
        if best.as_ref().is_none_or(|((conversions, _), _)| *conversions > 0)
            && let Some(value) = self.builtin(name.as_str(), &values)
        {
            return Ok(value);
        }
        let ((_, parameters), definition) = best.ok_or_else(|| self.unfit(name, &values))?;
        let function = self.function(definition, span)?;
        self.body.cost += function.cost;
        self.pass(&function, &parameters, arguments.iter().zip(values), span)
    }

    /// GLSL copies an `out` or `inout` argument in and back, so a callee never sees two as one.
    fn pass(
        &mut self,
        function: &Function,
        parameters: &[Parameter],
        arguments: impl Iterator<Item = (&'a ast::Expr, Value)>,
        span: Span,
    ) -> Result<Value> {
        let has_outputs = parameters.iter().any(|parameter| parameter.is_out);
        let (mut before, mut passed, mut after) =
            (Vec::new(), vec!["state".to_owned()], Vec::new());
        for (Parameter { ty, is_out, .. }, (argument, value)) in parameters.iter().zip(arguments) {
            self.copy(ty);
            if *is_out {
                let (place, copy) = (self.place(argument)?, self.temporary(ty).code);
                before.extend(
                    place.setup.into_iter().chain([format!("{copy} = {}", place.value.code)]),
                );
                passed.push(format!("&{copy}"));
                after.push(format!("{} = {copy}", place.value.code));
            } else if has_outputs {
                let copy = self.temporary(ty).code;
                before.push(format!("{copy} = {}", value.converted(ty, span)?.code));
                passed.push(copy);
            } else {
                passed.push(value.converted(ty, span)?.code);
            }
        }
        let (call, ty) = (format!("{}({})", function.name, joined(passed, ", ")), &function.result);
        let code = match (has_outputs, ty) {
            (false, _) => call,
            (true, Type::Void) => sequence(
                before.into_iter().chain([call]).chain(after).chain(["(void)0".to_owned()]),
            ),
            (true, _) => {
                let result = self.temporary(ty).code;
                before.push(format!("{result} = {call}"));
                sequence(before.into_iter().chain(after).chain([result]))
            }
        };
        Ok(Value::new(code, ty.clone()))
    }

    fn unfit(&mut self, name: &ast::Identifier, values: &[Value]) -> Diagnostic {
        let (span, name) = (self.span(name), name.as_str());
        let given = joined(values.iter().map(|value| value.ty.to_string()), ", ");
        let message = format!("`{name}` does not take ({given})");
        let mut taken = Vec::new();
        for definition in self.definitions.get(name).cloned().unwrap_or_default() {
            match self.parameters(definition) {
                Ok(all) => taken
                    .push(format!("({})", joined(all.iter().map(|it| it.ty.to_string()), ", "))),
                Err(cause) => return cause,
            }
        }
        let is_built_in = builtins::names().any(|own| own == name);
        if !taken.is_empty() {
            Diagnostic::new(message, span, format!("it takes {}", joined(taken, " or ")))
        } else if is_built_in && name.starts_with("tex") {
            Diagnostic::new(message, span, "an `iChannel` is a flat picture, and no cube or volume")
        } else if is_built_in {
            Diagnostic::new(message, span, "the vectors that it takes must be of one size")
        } else if ["dFdx", "dFdy", "fwidth"].contains(&name) {
            only_for_pixels(name, span, "put a constant in its place")
        } else {
            let known: Vec<_> = builtins::names()
                .map(|own| own as &str)
                .chain(self.definitions.keys().copied())
                .collect();
            Diagnostic::unknown_among_many("function", name, span, &known)
        }
    }

    pub(super) fn parameters(
        &mut self,
        definition: &'a ast::FunctionDefinition,
    ) -> Result<Vec<Parameter<'a>>> {
        use ast::FunctionParameterDeclarationData::{Named, Unnamed};
        // The caller's variables must not size the callee's arrays.
        let scopes = std::mem::take(&mut self.body.scopes);
        let parameters = definition.prototype.parameters.iter().map(|parameter| {
            let (ty, name) = match &**parameter {
                Named(_, own) => (&own.ty, Some(&own.ident)),
                Unnamed(_, ty) => (ty, None),
            };
            let ty = self.whole_type_of(ty, name.and_then(|name| name.array_spec.as_ref()))?;
            let Passing { is_in, is_out } = passing_of(parameter);
            Ok(Parameter { name: name.map(|name| &name.ident), ty, is_in, is_out })
        });
        let parameters = parameters.collect::<Result<Vec<_>>>();
        self.body.scopes = scopes;
        Ok(parameters?.into_iter().filter(|parameter| parameter.ty != Type::Void).collect())
    }

    /// Translates a function when it is first called, which is from `span`.
    pub(super) fn function(
        &mut self,
        definition: &'a ast::FunctionDefinition,
        span: Span,
    ) -> Result<Rc<Function>> {
        let (address, name) = (std::ptr::from_ref(definition).addr(), &definition.prototype.name);
        if let Some(reached) = self.translated.get(&address) {
            let message = format!("`{}` calls itself", **name);
            let hint = "a GPU has no recursion; write a loop";
            return reached.clone().ok_or_else(|| Diagnostic::new(message, span, hint));
        }
        self.translated.insert(address, None);
        let (mangled, span) = (self.unique("$f", name.as_str()), self.span(name));
        let (result, cost) = self.write_function(span, |it| {
            let result = it.whole_type_of(&definition.prototype.ty.ty, None)?;
            let mut list = "$State* state".to_owned();
            for Parameter { name, ty, is_out, .. } in it.parameters(definition)? {
                it.store(&ty, span)?;
                let name = name.map_or("", |name| name.as_str());
                let (own, star) = (it.unique("v", name), if is_out { "*" } else { "" });
                list += &format!(", {}{star} {own}", ty.in_c());
                let value = Value::new(format!("({star}{own})"), ty);
                it.bring_into_scope(name, Variable { value, is_writable: true });
            }
            (it.body.result, it.body.is_hash) = (result.clone(), it.is_hash(definition));
            it.function_body(definition)?;
            Ok((format!("static {} {mangled}({list})", result.in_c()), result))
        })?;
        let function = Rc::new(Function { name: mangled, result, cost });
        self.translated.insert(address, Some(function.clone()));
        Ok(function)
    }
}

/// How many of the arguments must be converted, if all can be.
fn conversions(parameters: &[Parameter], arguments: &[Value]) -> Option<usize> {
    let needed = |(parameter, argument): (&Parameter, &Value)| match argument.ty == parameter.ty {
        true => Some(0),
        false => (!parameter.is_out && argument.ty.converts_to(&parameter.ty)).then_some(1),
    };
    (parameters.len() == arguments.len())
        .then(|| parameters.iter().zip(arguments).map(needed).sum())?
}
