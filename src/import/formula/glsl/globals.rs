//! What a name stands for: a local variable, a global one, a uniform, or a variable of the scene.

use glsl_lang::ast::{self, StorageQualifierData as Storage};

use super::declarations::Declarator;
use super::types::{FLOAT, Scalar, Type};
use super::value::{Value, Variable};
use super::{Result, Translator};
use crate::scene::{Code, Diagnostic, Span};

/// What the library calls the scene's `t`, which a shader may have its own meaning for.
const TIME: &str = "isolume_time";

pub(super) struct Global<'a> {
    declarator: Declarator<'a>,
    /// The library's uniform of the same name, if the shader declares it too.
    usual: Option<Declarator<'a>>,
    variable: Option<Variable>,
    /// Whether its initializer is being translated.
    is_open: bool,
    is_assigned: bool,
}

impl<'a> Translator<'a> {
    /// Notes a declaration outside functions, for when something names it.
    pub(super) fn note(&mut self, declaration: &'a ast::ExternalDeclaration) {
        match &**declaration {
            ast::ExternalDeclarationData::FunctionDefinition(it) => {
                self.definitions.entry(it.prototype.name.as_str()).or_default().push(it);
            }
            ast::ExternalDeclarationData::Declaration(it) => {
                let ast::DeclarationData::InitDeclaratorList(list) = &**it else { return };
                if let ast::TypeSpecifierNonArrayData::Struct(own) = &*list.head.ty.ty.ty {
                    self.struct_specifiers.extend(own.name.as_ref().map(|it| (it.as_str(), own)));
                }
                for declarator in Declarator::all_of(list) {
                    let (usual, variable, is_open, is_assigned) = Default::default();
                    let is_usual = !self.shader.is_own(declaration.span);
                    self.globals
                        .entry(declarator.name.as_str())
                        .and_modify(|own| own.usual = is_usual.then_some(declarator))
                        .or_insert(Global { declarator, usual, variable, is_open, is_assigned });
                }
            }
            ast::ExternalDeclarationData::Preprocessor(_) => {}
        }
    }

    pub(super) fn variable(&mut self, name: &ast::Identifier, assigns: bool) -> Result<Variable> {
        let (span, name) = (self.span(name), name.as_str());
        if let Some(local) = self.body.scopes.iter().rev().find_map(|scope| scope.get(name)) {
            return Ok(local.clone());
        }
        let declarator = self.globals.get(name).map(|global| global.declarator);
        let is_input = declarator.is_none_or(|it| it.is(&Storage::Uniform));
        let value = match (Code::CHANNELS.iter().position(|own| *own == name), declarator) {
            (Some(channel), _) if is_input => self.picture(channel, span)?,
            (_, Some(declarator)) => return self.global(declarator, assigns),
            _ if name == "iChannelResolution" => self.picture_sizes(span)?,
            _ => self.scene_variable(name).ok_or_else(|| self.unknown_variable(name, span))?,
        };
        Ok(Variable { value, is_writable: false })
    }

    pub(super) fn scene_variable(&mut self, name: &str) -> Option<Value> {
        // A name that the parser would misread has been given an underscore.
        let spellings =
            [if name == TIME { "t" } else { name }, name.strip_suffix('_').unwrap_or(name)];
        let name = spellings.into_iter().find(|own| self.written.variables.contains(own))?;
        let index = self.variables.iter().position(|own| own == name).unwrap_or_else(|| {
            self.variables.push(name.to_owned());
            self.variables.len() - 1
        });
        Some(Value::new(format!("state->values[{}].x", Code::FIRST_VALUE + index), FLOAT))
    }

    fn unknown_variable(&self, name: &str, span: Span) -> Diagnostic {
        if name.starts_with("gl_") {
            return only_for_pixels(name, span, "put a constant in its place");
        }
        let locals = self.body.scopes.iter().flat_map(|scope| scope.keys());
        let known = locals.chain(self.globals.keys()).chain(self.written.variables);
        let mut known: Vec<_> = known.copied().collect();
        known.sort_unstable();
        Diagnostic::unknown_among_many("name", name, span, &known)
    }

    fn global(&mut self, declarator: Declarator<'a>, assigns: bool) -> Result<Variable> {
        let (name, span) = (declarator.name.as_str(), self.span(declarator.name));
        let global = self.globals.get_mut(name).expect("the declarator is a global's");
        global.is_assigned |= assigns;
        if let Some(variable) = &global.variable {
            return Ok(variable.clone());
        }
        if std::mem::replace(&mut global.is_open, true) {
            let message = format!("the first value of `{name}` depends on itself");
            return Err(Diagnostic::new(message, span, "start it from a constant"));
        }
        if declarator.is(&Storage::In) || declarator.is(&Storage::Varying) {
            return Err(only_for_pixels(name, span, "give it a value, or make it a `uniform`"));
        }

        let (function, usual) = (self.unique("$initial", name), self.globals[name].usual);
        let is_uniform = declarator.is(&Storage::Uniform);
        let written = self.write_function(span, |it| {
            let value = match is_uniform {
                true => it.uniform(declarator, usual)?,
                false => it.initial_value(declarator)?,
            };
            let table = it.as_table(declarator, &value);
            // The state starts as zero.
            if table.is_none() && (is_uniform || declarator.initializer.is_some()) {
                it.line(format!("state->m_{name} = {};", value.code), span);
            }
            Ok((format!("static void {function}($State* state)"), (value, table)))
        });
        self.globals.entry(name).and_modify(|global| global.is_open = false);
        let ((value, table), cost) = written?;
        let variable = match table {
            Some(table) => table,
            None => {
                self.store(&value.ty, span)?;
                self.body.cost += cost;
                self.members.push(format!(" {} m_{name};", value.ty.in_c()));
                let place = declarator
                    .name
                    .span
                    .filter(|_| !is_uniform)
                    .map_or(0, |it| it.range().end().into());
                self.initializers.push((place, format!("{function}(state);")));
                let is_const = declarator.is(&Storage::Const);
                let known = if is_const { value.known } else { Vec::new() };
                let value = Value { code: format!("state->m_{name}"), ty: value.ty, known };
                Variable { value, is_writable: !is_const && !is_uniform }
            }
        };
        self.globals.entry(name).and_modify(|global| global.variable = Some(variable.clone()));
        Ok(variable)
    }

    /// The param of its name, or else its initializer, or else what the library gives it.
    fn uniform(&mut self, own: Declarator<'a>, usual: Option<Declarator<'a>>) -> Result<Value> {
        let (name, span) = (own.name.as_str(), self.span(own.name));
        let ty = self.type_of(&own.ty.ty, own.array)?;
        match (self.params_for(name, &ty, span), usual) {
            (Ok(value), _) => Ok(value),
            _ if own.initializer.is_some() => self.initial_value(own),
            (_, Some(usual)) => match self.initial_value(usual)? {
                value if value.ty == ty => Ok(value),
                value => self.construct(ty, vec![value], span),
            },
            (lack, None) => lack,
        }
    }

    /// A scalar is the scene's variable of this name. A vector has one for each component.
    pub(super) fn params_for(&mut self, name: &str, ty: &Type, span: Span) -> Result<Value> {
        let lack = |hint: String| Diagnostic::new(format!("`{name}` has no value"), span, hint);
        let names = match ty.as_vector() {
            Some((_, 1)) => vec![name.to_owned()],
            Some((_, count)) => {
                "xyzw".chars().take(count).map(|it| format!("{name}_{it}")).collect()
            }
            None if *ty == Type::Sampler => {
                return Err(lack("use `iChannel0` to `iChannel3` in its place".to_owned()));
            }
            None => return Err(lack(format!("no param can be a `{ty}`; give it one in the code"))),
        };
        let parts = names.iter().map(|name| {
            let hint = format!("put `param \"{name}\" 1` in the scene, or give it one in the code");
            self.scene_variable(name).ok_or_else(|| lack(hint))
        });
        let parts = parts.collect::<Result<_>>()?;
        self.construct(ty.clone(), parts, span)
    }

    fn picture(&mut self, channel: usize, span: Span) -> Result<Value> {
        let name = Code::CHANNELS[channel];
        if self.written.pictures[channel].is_none() {
            let hint = format!("name one in a scene, as in `formula file=… {name}=\"noise.png\"`");
            return Err(Diagnostic::new(format!("`{name}` has no picture"), span, hint));
        }
        self.define("$texel", || include_str!("texture.cl").to_owned());
        let address = format!("state->values - as_uint(state->values->s{channel})");
        Ok(Value::new(format!("(({})({address}))", Type::Sampler.in_c()), Type::Sampler))
    }

    fn picture_sizes(&mut self, span: Span) -> Result<Value> {
        let sizes = self.written.pictures.iter().map(|picture| {
            let [width, height] = picture.as_ref().map_or([1; 2], |picture| picture.size);
            let sides = [width, height, 1].map(|side| Value::literal(Scalar::Float, side.into()));
            self.construct(Type::floats(3), sides.to_vec(), span)
        });
        let sizes = sizes.collect::<Result<Vec<_>>>()?;
        let ty = self.array_of(Type::floats(3), sizes.len(), span)?;
        self.construct(ty, sizes, span)
    }

    pub(super) fn is_mutable_global(&self, name: &str) -> bool {
        let is_fixed = |it: Declarator| it.is(&Storage::Const) || it.is(&Storage::Uniform);
        self.globals.get(name).is_some_and(|global| !is_fixed(global.declarator))
    }

    /// The globals that are read, and that nothing gives a value.
    pub(super) fn unset_globals(&self) -> impl Iterator<Item = &'a ast::Identifier> {
        let is_unset = |it: &&Global| {
            let is_writable = it.variable.as_ref().is_some_and(|it| it.is_writable);
            is_writable && !it.is_assigned && it.declarator.initializer.is_none()
        };
        self.globals.values().filter(is_unset).map(|global| global.declarator.name)
    }

    pub(super) fn all_warnings(&mut self) -> Vec<Diagnostic> {
        let warning = |name: &ast::Identifier| {
            let message = format!("`{}` is 0, since nothing sets it before the distance", **name);
            self.error(name, message, "give it its value here, or by the node's `setup`")
        };
        let unset: Vec<_> = self.unset_globals().map(warning).collect();
        self.warnings.drain(..).chain(unset).collect()
    }
}

/// The error for a name that has a value only while a pixel is shaded.
pub(super) fn only_for_pixels(name: &str, span: Span, hint: &str) -> Diagnostic {
    Diagnostic::new(format!("the distance depends on `{name}`, which only a pixel has"), span, hint)
}
