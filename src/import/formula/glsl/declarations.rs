//! Types as they are written, and local variables.

use std::rc::Rc;

use glsl_lang::ast::{self, StorageQualifierData as Storage, TypeSpecifierNonArrayData as Named};

use super::types::{Scalar, Struct, Type};
use super::value::{Value, Variable};
use super::{Result, Translator, joined};
use crate::scene::{Span, limits};

/// Smaller values stay in registers.
const LARGEST_MATRIX: usize = 16;

/// One of the names in a declaration.
#[derive(Clone, Copy)]
pub(super) struct Declarator<'a> {
    pub name: &'a ast::Identifier,
    pub ty: &'a ast::FullySpecifiedType,
    pub array: Option<&'a ast::ArraySpecifier>,
    pub initializer: Option<&'a ast::Initializer>,
}

impl<'a> Declarator<'a> {
    pub fn all_of(list: &'a ast::InitDeclaratorList) -> impl Iterator<Item = Self> {
        let ast::SingleDeclarationData { ty, name, array_specifier, initializer } = &*list.head;
        let first = name.iter().map(move |name| (name, array_specifier, initializer));
        let rest =
            list.tail.iter().map(|it| (&it.ident.ident, &it.ident.array_spec, &it.initializer));
        first.chain(rest).map(move |(name, array, initializer)| Self {
            name,
            ty,
            array: array.as_ref(),
            initializer: initializer.as_ref(),
        })
    }

    pub fn is(&self, storage: &Storage) -> bool {
        has(self.ty.qualifier.as_ref(), storage)
    }
}

/// Which ways a parameter is copied.
pub(super) struct Passing {
    pub is_in: bool,
    pub is_out: bool,
}

pub(super) fn passing_of(parameter: &ast::FunctionParameterDeclaration) -> Passing {
    use ast::FunctionParameterDeclarationData::{Named, Unnamed};
    let (Named(qualifier, _) | Unnamed(qualifier, _)) = &**parameter;
    let is_in = !has(qualifier.as_ref(), &Storage::Out);
    Passing { is_in, is_out: !is_in || has(qualifier.as_ref(), &Storage::InOut) }
}

fn has(qualifier: Option<&ast::TypeQualifier>, storage: &Storage) -> bool {
    let is_it = |it: &ast::TypeQualifierSpec| matches!(&**it, ast::TypeQualifierSpecData::Storage(own) if **own == *storage);
    qualifier.is_some_and(|qualifier| qualifier.qualifiers.iter().any(is_it))
}

impl<'a> Translator<'a> {
    /// An array whose size is left out has the size 0, until [`Self::sized`] gives it one.
    pub(super) fn type_of(
        &mut self,
        specifier: &'a ast::TypeSpecifier,
        array: Option<&'a ast::ArraySpecifier>,
    ) -> Result<Type> {
        let mut ty = self.named_type(&specifier.ty)?;
        let arrays = array.into_iter().chain(&specifier.array_specifier);
        for dimension in arrays.flat_map(|array| &array.dimensions).rev() {
            let count = match &**dimension {
                ast::ArraySpecifierDimensionData::Unsized => 0,
                ast::ArraySpecifierDimensionData::ExplicitlySized(size) => {
                    let count = self.value(size)?.known_integer().filter(|&count| count > 0);
                    let hint = "write a constant `int` that is 1 or more";
                    count.ok_or_else(|| self.error(size, "this is no size for an array", hint))?
                }
            };
            ty = self.array_of(ty, count as usize, self.span(dimension))?;
        }
        Ok(ty)
    }

    /// Like [`Self::type_of`], for what has no initializer to take a size from.
    pub(super) fn whole_type_of(
        &mut self,
        specifier: &'a ast::TypeSpecifier,
        array: Option<&'a ast::ArraySpecifier>,
    ) -> Result<Type> {
        match self.type_of(specifier, array)? {
            Type::Array(_, 0) => {
                Err(self.error(specifier, "the array needs a size", "as in `[4]`"))
            }
            ty => Ok(ty),
        }
    }

    pub(super) fn array_of(&mut self, element: Type, count: usize, span: Span) -> Result<Type> {
        if matches!(element, Type::Void | Type::Array(_, 0)) {
            let message = format!("there are no arrays of `{element}`");
            return Err(crate::scene::Diagnostic::new(message, span, "give the elements a size"));
        }
        let (name, ty) = (element.in_c(), Type::Array(Rc::new(element), count));
        limits::GLSL_NUMBERS.check(ty.words(), span)?;
        if count > 0 {
            let own = ty.in_c();
            self.define(&own, || format!("typedef struct {{ {name} at[{count}]; }} {own};"));
        }
        Ok(ty)
    }

    pub(super) fn matrix(&mut self, columns: usize, rows: usize) -> Type {
        let ty = Type::Matrix(columns, rows);
        let own = ty.in_c();
        self.define(&own, || format!("typedef struct {{ float{rows} at[{columns}]; }} {own};"));
        ty
    }

    fn named_type(&mut self, named: &'a ast::TypeSpecifierNonArray) -> Result<Type> {
        use Named::*;
        let vectors = [
            (Scalar::Bool, [Bool, BVec2, BVec3, BVec4]),
            (Scalar::Int, [Int, IVec2, IVec3, IVec4]),
            (Scalar::Uint, [UInt, UVec2, UVec3, UVec4]),
            (Scalar::Float, [Float, Vec2, Vec3, Vec4]),
        ];
        for (scalar, names) in vectors {
            if let Some(index) = names.iter().position(|name| *name == **named) {
                return Ok(Type::Vector(scalar, index + 1));
            }
        }
        let matrices = [Mat22, Mat23, Mat24, Mat32, Mat33, Mat34, Mat42, Mat43, Mat44];
        if let Some(index) = matrices.iter().position(|name| *name == **named) {
            return Ok(self.matrix(2 + index / 3, 2 + index % 3));
        }
        match &**named {
            Void => Ok(Type::Void),
            Sampler2D => Ok(Type::Sampler),
            Mat2 => Ok(self.matrix(2, 2)),
            Mat3 => Ok(self.matrix(3, 3)),
            Mat4 => Ok(self.matrix(4, 4)),
            Struct(specifier) => self.struct_type(specifier),
            TypeName(name) => match self.struct_specifiers.get(name.as_str()) {
                Some(specifier) => self.struct_type(specifier),
                None => Err(self.error(name, "this type is not known here", "declare it before")),
            },
            _ => Err(self.error(
                named,
                "a formula cannot use this type",
                "it has single precision, and no pictures but `sampler2D`",
            )),
        }
    }

    fn struct_type(&mut self, specifier: &'a ast::StructSpecifier) -> Result<Type> {
        let (address, span) = (std::ptr::from_ref(specifier).addr(), self.span(specifier));
        if let Some(ty) = self.structs.get(&address) {
            return Ok(ty.clone());
        }
        let mut members = Vec::new();
        for field in &specifier.fields {
            for member in &field.identifiers {
                let array = member.array_spec.as_ref();
                let ty = self.nested(span, |it| it.whole_type_of(&field.ty, array))?;
                self.refuse_storing(&ty, &member.ident)?;
                members.push((member.ident.to_string(), ty));
            }
        }
        let words = members.iter().map(|(_, ty)| ty.words()).sum();
        limits::GLSL_NUMBERS.check(words, span)?;
        let name = specifier.name.as_ref().map_or("struct", |name| name.as_str());
        let mangled = self.unique("s", name);
        let list = joined(members.iter().map(|(name, ty)| format!("{} m_{name};", ty.in_c())), " ");
        self.prelude.push(&format!("typedef struct {{ {list} }} ${mangled};"), span);

        self.struct_specifiers.insert(name, specifier);
        let ty = Type::Struct(Rc::new(Struct { name: name.to_owned(), mangled, members, words }));
        self.structs.insert(address, ty.clone());
        Ok(ty)
    }

    pub(super) fn refuse_storing(&self, ty: &Type, name: &ast::Identifier) -> Result<()> {
        if *ty != Type::Void && !ty.has_sampler() {
            return Ok(());
        }
        Err(self.error(name, format!("`{}` cannot be a `{ty}`", **name), "use another type here"))
    }

    /// A variable's first value, which is zero if it has no initializer.
    pub(super) fn initial_value(&mut self, declarator: Declarator<'a>) -> Result<Value> {
        let Declarator { name, ty, array, initializer } = declarator;
        let value = match initializer {
            Some(initializer) => {
                let ty = self.type_of(&ty.ty, array)?;
                self.initialized(ty, initializer)?
            }
            None => {
                let ty = self.whole_type_of(&ty.ty, array)?;
                Value::new(ty.zero(), ty)
            }
        };
        self.refuse_storing(&value.ty, name)?;
        Ok(value)
    }

    fn initialized(&mut self, ty: Type, initializer: &'a ast::Initializer) -> Result<Value> {
        let span = self.span(initializer);
        match &**initializer {
            ast::InitializerData::Simple(expression) => {
                let value = self.value(expression)?;
                let count = value.ty.element().map_or(1, |(_, count)| count);
                let ty = self.sized(ty, count, span)?;
                value.converted(&ty, span)
            }
            ast::InitializerData::List(items) => {
                let ty = self.sized(ty, items.len().max(1), span)?;
                let part = |index: usize| match &ty {
                    Type::Struct(own) => own.members.get(index).map(|(_, ty)| ty.clone()),
                    _ => ty.element().map(|(element, _)| element),
                };
                let parts = items.iter().enumerate().map(|(index, item)| {
                    self.nested(span, |it| it.initialized(part(index).unwrap_or(ty.clone()), item))
                });
                let parts = parts.collect::<Result<_>>()?;
                self.construct(ty, parts, span)
            }
        }
    }

    /// Gives an array whose size was left out this one.
    pub(super) fn sized(&mut self, ty: Type, count: usize, span: Span) -> Result<Type> {
        match ty {
            Type::Array(element, 0) => self.array_of((*element).clone(), count, span),
            ty => Ok(ty),
        }
    }

    /// Counts a variable towards the limits.
    pub(super) fn store(&mut self, ty: &Type, span: Span) -> Result<()> {
        self.copy(ty);
        self.array_words += if ty.words() > LARGEST_MATRIX { ty.words() } else { 0 };
        limits::GLSL_NUMBERS.check(self.array_words, span)
    }

    /// A copy of a large value takes time, and room of its own. The limit on the cost bounds both.
    pub(super) fn copy(&mut self, ty: &Type) {
        self.body.cost += if ty.words() > LARGEST_MATRIX { ty.words() } else { 0 };
    }

    /// A `const` array of known numbers, which needs no copy for each ray.
    pub(super) fn as_table(&mut self, declarator: Declarator, value: &Value) -> Option<Variable> {
        let table = value.table().filter(|_| declarator.is(&Storage::Const))?;
        let code = self.unique("$c", declarator.name.as_str());
        let definition = format!("constant {} {code} = {table};", value.ty.in_c());
        self.prelude.push(&definition, self.span(declarator.name));
        Some(Variable { value: Value { code, ..value.clone() }, is_writable: false })
    }

    pub(super) fn declare_locals(&mut self, declaration: &'a ast::Declaration) -> Result<()> {
        let ast::DeclarationData::InitDeclaratorList(list) = &**declaration else { return Ok(()) };
        self.named_type(&list.head.ty.ty.ty)?;
        Declarator::all_of(list).try_for_each(|declarator| self.declare_local(declarator))
    }

    pub(super) fn declare_local(&mut self, declarator: Declarator<'a>) -> Result<()> {
        let (value, name) = (self.initial_value(declarator)?, declarator.name);
        let variable = match self.as_table(declarator, &value) {
            Some(table) => table,
            None => {
                let is_writable = !declarator.is(&Storage::Const);
                let own = self.local(name.as_str(), &value, self.span(name))?;
                let known = if is_writable { Vec::new() } else { value.known };
                Variable { value: Value { known, ..own }, is_writable }
            }
        };
        if self.bring_into_scope(name.as_str(), variable).is_some() {
            let message = format!("`{}` is declared twice", **name);
            return Err(self.error(name, message, "leave out the type, to assign to it"));
        }
        Ok(())
    }

    /// Writes the declaration of a variable with this first value.
    pub(super) fn local(&mut self, name: &str, value: &Value, span: Span) -> Result<Value> {
        self.store(&value.ty, span)?;
        // A `case` may jump past a declaration, but not past that of a temporary.
        if self.body.switches > 0 {
            let own = self.temporary(&value.ty);
            self.line(format!("{} = {};", own.code, value.code), span);
            return Ok(own);
        }
        let code = self.unique("v", name);
        self.line(format!("{} {code} = {};", value.ty.in_c(), value.code), span);
        Ok(Value::new(code, value.ty.clone()))
    }

    /// Returns the variable that had this name in the same scope.
    pub(super) fn bring_into_scope(&mut self, name: &'a str, it: Variable) -> Option<Variable> {
        self.body.scopes.last_mut()?.insert(name, it)
    }
}
