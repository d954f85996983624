//! Finds a shader's distance function, and writes the two functions that kernels call.

use std::collections::BTreeMap;

use glsl_lang::ast::{self, ExprData};
use glsl_lang::visitor::{Host, Visit, Visitor};

use super::calls::Parameter;
use super::expressions::select;
use super::syntax::holder;
use super::types::{FLOAT, Scalar, Type};
use super::value::{Value, Variable};
use super::{Result, Translator, joined};
use crate::import::formula::{Output, Written};
use crate::scene::{Code, Diagnostic, Span};

/// What a whole scene's distance is called, in lower case and without underscores. The second row
/// counts only where the first has no match.
const USUAL_NAMES: [&str; 2] = [
    "sdf map scene de scenesdf sdscene sdfscene mapscene scenemap scenedist scenedistance getdist \
     getdistance distancefield distanceestimator distfunc maptheworld mapworld domodel world",
    "df f d m sd dist distance field distfield distancefunc distancefunction dstscene descene model \
     shape surface",
];
/// What the member of a struct that holds the distance is called.
const USUAL_MEMBERS: [&str; 6] = ["d", "dist", "distance", "sd", "sdf", "dst"];
/// A normal takes at least this many distances.
const TAPS: usize = 3;

impl<'a> Translator<'a> {
    /// With `follows_main`, the globals are first set as the shader's own picture sets them.
    pub(super) fn entry_points(&mut self, follows_main: bool) -> Result<()> {
        let definition = self.entry()?;
        let span = self.span(&definition.prototype.name);
        // Both are written before either is finished, since each must set all the globals.
        let distance = self.entry_function("$distance_in", definition, |it, result| {
            match it.output(Output::Distance, &FLOAT)? {
                Some(distance) => Ok(distance),
                None => it.distance_of(definition, result),
            }
        })?;
        let surface = self
            .entry_function("$surface_in", definition, |it, result| it.surface_of(result, span))?;
        let setup = follows_main.then(|| self.setup(&definition.prototype.name)).transpose()?;
        self.initializers.sort_by_key(|(place, _)| *place);
        let start = format!(
            "(float3 p, global const float4* values) {{ $State own = {{values}}, *state = &own; {}",
            joined(self.initializers.iter().map(|(_, call)| call).chain(&setup), " ")
        );
        let lost = format!("as_float({}u | state->endless_loop)", Code::ENDLESS_LOOP);
        let ending =
            format!("float value = {distance}; return state->endless_loop ? {lost} : value;");
        self.functions.push(&format!("float $distance{start} {ending} }}"), span);
        self.functions.push(&format!("float8 $surface{start} return {surface}; }}"), span);
        Ok(())
    }

    fn entry(&mut self) -> Result<&'a ast::FunctionDefinition> {
        let mut fit = BTreeMap::new();
        for (name, overloads) in self.definitions.clone() {
            // Of overloads, the one that asks for least is taken.
            let mut overloads: Vec<_> =
                overloads.into_iter().filter(|it| self.is_fit(it)).collect();
            overloads.sort_by_key(|definition| definition.prototype.parameters.len());
            fit.extend(overloads.first().map(|&first| (name, first)));
        }
        let all: Vec<_> = fit.keys().copied().collect();
        if let Some((name, span)) = self.written.entry {
            let lack = || Diagnostic::unknown("function of a `vec3`", name, span, &all);
            return fit.get(name).copied().ok_or_else(lack);
        }
        let among = |usual: &str| -> Vec<_> {
            let is_usual = |name: &&str| {
                let plain = name.replace('_', "").to_lowercase();
                usual.split(' ').any(|own| own == plain)
            };
            all.iter().copied().filter(is_usual).collect()
        };
        let usual = USUAL_NAMES.map(among).into_iter().find(|names| !names.is_empty());
        match &usual.unwrap_or(all)[..] {
            [only] => Ok(fit[only]),
            [] => Err(Diagnostic::new(
                "the shader has no distance function",
                self.written.listing.span_of(0..0),
                "that takes a `vec3` first, and returns a `float`, a vector or a struct",
            )),
            several => Err(self.error(
                &fit[several[0]].prototype.name,
                format!("several functions could be the distance: {}", joined(several, ", ")),
                format!("choose one in a scene, as in `formula file=… entry=\"{}\"`", several[0]),
            )),
        }
    }

    fn is_fit(&mut self, definition: &'a ast::FunctionDefinition) -> bool {
        let result = self.type_of(&definition.prototype.ty.ty, None);
        let takes_point = |it: &Parameter| it.ty == Type::floats(3) && it.is_in;
        self.shader.is_own(definition.span)
            && matches!(result, Ok(Type::Vector(Scalar::Float, _) | Type::Struct(_)))
            && self.parameters(definition).is_ok_and(|all| all.first().is_some_and(takes_point))
    }

    /// Writes a function that calls the entry, and then returns what `finish` makes of the result.
    /// That sees `p`, `result` and the entry's parameters. Returns the call of this function.
    fn entry_function(
        &mut self,
        name: &str,
        definition: &'a ast::FunctionDefinition,
        finish: impl FnOnce(&mut Self, Value) -> Result<Value>,
    ) -> Result<String> {
        let span = self.span(&definition.prototype.name);
        self.write_function(span, |it| {
            let (function, point) =
                (it.function(definition, span)?, Value::new("p".to_owned(), Type::floats(3)));
            if let Some(setup) = it.expression(Output::Setup) {
                it.evaluate(Some(setup))?;
            }
            let mut passed = vec!["state".to_owned()];
            for (index, parameter) in it.parameters(definition)?.into_iter().enumerate() {
                let name = parameter.name.map_or("", |name| name.as_str());
                let first = if index == 0 { point.clone() } else { it.argument(&parameter, span)? };
                let value = it.local(name, &first, span)?;
                passed.push(format!("{}{}", if parameter.is_out { "&" } else { "" }, value.code));
                it.bring_into_scope(name, Variable { value, is_writable: true });
            }
            let call = format!("{}({})", function.name, joined(passed, ", "));
            let result = it.local("result", &Value::new(call, function.result.clone()), span)?;
            for (name, value) in [("p", point), ("result", result.clone())] {
                it.bring_into_scope(name, Variable { value, is_writable: true });
            }
            let Value { code, ty, .. } = finish(it, result)?;
            it.line(format!("return {code};"), span);
            Ok((format!("static {} {name}($State* state, float3 p)", ty.in_c()), ()))
        })?;
        Ok(format!("{name}(state, p)"))
    }

    /// What the entry is given for a parameter after the point.
    fn argument(
        &mut self,
        Parameter { name, ty, is_out, .. }: &Parameter,
        span: Span,
    ) -> Result<Value> {
        let (name, span) = name.map_or(("", span), |name| (name.as_str(), self.span(name)));
        if *is_out && !ty.has_sampler() {
            return Ok(Value::new(ty.zero(), ty.clone()));
        }
        let is_time = name.eq_ignore_ascii_case("time") || name == "iTime";
        let name = if is_time && !self.written.variables.contains(&name) { "t" } else { name };
        self.params_for(name, ty, span)
    }

    /// The node's expression for this output, if it has one.
    fn expression(&self, output: Output) -> Option<&'a ast::Expr> {
        let holder: &'a ast::FunctionDefinition = self.definitions.get(&*holder(output))?.last()?;
        let ast::StatementData::Jump(jump) = &**holder.statement.statement_list.first()? else {
            return None;
        };
        if let ast::JumpStatementData::Return(value) = &**jump { value.as_deref() } else { None }
    }

    fn output(&mut self, output: Output, wanted: &Type) -> Result<Option<Value>> {
        let Some(expression) = self.expression(output) else { return Ok(None) };
        let value = self.value(expression)?;
        self.construct(wanted.clone(), vec![value], self.span(expression)).map(Some)
    }

    /// The first part of the result, unless the rest of the shader takes its normals from another.
    fn distance_of(&self, definition: &ast::FunctionDefinition, result: Value) -> Result<Value> {
        let name = &definition.prototype.name;
        let mut picks = Picks { function: name.as_str(), counts: BTreeMap::new() };
        self.shader.own().visit(&mut picks);
        let part = |name: &str| part_of(&result, name).filter(|part| part.ty == FLOAT);
        let first = match &result.ty {
            Type::Struct(own) => {
                let names = own.members.iter().map(|(name, _)| name.as_str());
                USUAL_MEMBERS.into_iter().chain(names).find_map(part)
            }
            _ => part("x"),
        };
        let lack =
            || self.error(name, "the result has no `float`", "say `distance=\"EXPRESSION\"`");
        let first = first.ok_or_else(lack)?;
        let picked = picks.counts.iter().filter_map(|(name, &count)| Some((part(name)?, count)));
        let picked: Vec<_> = picked.collect();
        let is_first_used = picked.iter().any(|(part, _)| part.code == first.code);
        let other = picked.into_iter().filter(|(_, count)| *count >= TAPS && !is_first_used);
        Ok(other.max_by_key(|(_, count)| *count).map_or(first, |(part, _)| part))
    }

    /// The colour, the id and the orbit's value. The last two default to the result's second part.
    fn surface_of(&mut self, result: Value, span: Span) -> Result<Value> {
        let second = match &result.ty {
            Type::Struct(own) => own.members.get(1).and_then(|(name, _)| part_of(&result, name)),
            _ => part_of(&result, "y"),
        };
        let second = second.filter(|it| it.ty.words() == 1).map(|it| it.cast(Scalar::Float));
        let color = self.output(Output::Color, &Type::floats(3))?;
        let id = self.output(Output::Id, &FLOAT)?.or(second.clone());
        if id.is_none() && self.written.has_materials {
            return Err(Written::no_id(span));
        }
        let orbit = self.output(Output::Orbit, &FLOAT)?.or(second);
        let [color, id, orbit] = [(color, 3), (id, 1), (orbit, 1)]
            .map(|(value, count)| value.map_or(Type::floats(count).zero(), |it| it.code));
        Ok(Value::new(format!("(float8)({color}, {id}, {orbit}, (float3)(0.0f))"), Type::floats(8)))
    }
}

fn part_of(whole: &Value, name: &str) -> Option<Value> {
    select(&whole.ty, name).map(|it| Value::new(format!("{}{}", whole.code, it.selector), it.ty))
}

/// Counts how often each part is picked from a call of `function`.
struct Picks<'a> {
    function: &'a str,
    counts: BTreeMap<String, usize>,
}

impl Visitor for Picks<'_> {
    fn visit_expr(&mut self, expression: &ast::Expr) -> Visit {
        if let ExprData::Dot(whole, part) = &**expression
            && let ExprData::FunCall(callee, _) = &***whole
            && callee.as_ident().is_some_and(|name| name.as_str() == self.function)
        {
            *self.counts.entry(part.to_string()).or_default() += 1;
        }
        Visit::Children
    }
}
