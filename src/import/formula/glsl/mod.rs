//! Translates a distance function from GLSL to OpenCL C.
//!
//! `pp-rs` preprocesses the whole file, and `glsl-lang` parses it. Types are then checked and code is written
//! in one walk, which starts at the distance function and takes a function or a global when it is
//! first named. So the rest of a shader, with its derivatives and cube maps, is never typed,
//! except for the [`slice`] of `mainImage` that sets the distance function's globals.
//!
//! ```text
//! float k;                          static void $f0_bend($State* state, float3* v1_p) {
//! void bend(inout vec3 p) {             float t2;
//!     p.xy *= k;               ─▶       (t2 = state->m_k, (*v1_p).s01 = ((*v1_p).s01 * t2));
//! }                                 }
//! ```
//!
//! OpenCL C has no variables outside functions, so every function is handed the `State` that holds
//! them. The code is safe to run whoever wrote it: indices are clamped, variables start as zero,
//! integers wrap, and loops share one budget of work.

mod builtins;
mod calls;
mod constructors;
mod declarations;
mod effects;
mod entry;
mod expressions;
mod globals;
mod hashes;
mod macro_growth;
mod matrices;
mod operators;
mod places;
mod preprocess;
mod setup;
mod slice;
mod statements;
mod syntax;
mod types;
mod value;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use glsl_lang::ast::{self, Node, NodeContent};

use super::listing::Listing;
use super::{Output, Written};
use crate::scene::{Code, Diagnostic, Span, limits};
use calls::Function;
use effects::{CallGraph, Definitions};
use globals::Global;
use syntax::Shader;
use types::Type;
use value::{Value, Variable};

type Result<T> = std::result::Result<T, Diagnostic>;

/// A GPU gets its own quick approximations, as it does in GLSL.
const QUICK: &str = "#ifdef CPU
#define $quick(name) name
#else
#define $quick(name) native_##name
#endif";

pub(super) fn translate(written: &Written) -> Result<Code> {
    let shader = Shader::parse(written)?;
    let attempt = |follows_main| {
        let mut translator = Translator::new(written, &shader);
        translator.prelude.push(QUICK, written.node);
        translator.entry_points(follows_main).map(|()| translator)
    };
    let follows_main = written.output(Output::Setup).is_none();
    let mut translator = attempt(follows_main).or_else(|error| {
        let mut without = attempt(false)?;
        // Globals that have values of their own can do without the picture's.
        if let Some(unset) = without.unset_globals().next() {
            let how =
                format!("this sets `{}`, which the node's `setup` could do instead,", **unset);
            return Err(error.with_trace(vec![(how + " as declared", without.span(unset))]));
        }
        without.warnings.push(error.with_lead("globals keep their first values, since "));
        Ok(without)
    })?;

    let warnings = translator.all_warnings();
    let Translator { prelude: mut listing, functions, members, variables, loops, .. } = translator;
    let members = members.concat();
    let state = format!("global const float4* values; uint work, endless_loop;{members}");
    listing.push(&format!("typedef struct {{ {state} }} $State;"), written.node);
    listing.append(&functions);
    Ok(Code { loops, warnings, ..written.code(listing, variables) })
}

struct Translator<'a> {
    written: &'a Written<'a>,
    shader: &'a Shader,
    /// What the shader declares outside functions, and then the library.
    definitions: Definitions<'a>,
    graph: CallGraph<'a>,
    globals: BTreeMap<&'a str, Global<'a>>,
    struct_specifiers: HashMap<&'a str, &'a ast::StructSpecifier>,

    /// Types, tables and helpers, none of which needs the state.
    prelude: Listing,
    /// The names that the prelude defines.
    in_prelude: HashSet<String>,
    functions: Listing,
    /// The functions that have been reached, by their addresses. One that is still being
    /// translated is `None`.
    translated: HashMap<usize, Option<Rc<Function>>>,
    structs: HashMap<usize, Type>,
    /// The declarations of the state's members, and the statements that give them their values. Each of
    /// those has the place of its declaration, or 0 for a uniform.
    members: Vec<String>,
    initializers: Vec<(usize, String)>,
    /// The scene's variables that the code reads.
    variables: Vec<String>,
    warnings: Vec<Diagnostic>,
    loops: Vec<Span>,
    /// The function that is being written.
    body: Body<'a>,
    serial: usize,
    depth: usize,
    /// How many numbers its arrays hold.
    array_words: usize,
}

#[derive(Default)]
struct Body<'a> {
    lines: Vec<(String, Span)>,
    temporaries: String,
    scopes: Vec<HashMap<&'a str, Variable>>,
    result: Type,
    has_return: bool,
    /// Whether the present expression is part of a hash.
    is_hash: bool,
    /// How many loops, and how many switches, are open.
    loops: usize,
    switches: usize,
    /// Its operations, with those of all that it calls, and with each loop counted once.
    cost: usize,
}

impl<'a> Translator<'a> {
    fn new(written: &'a Written<'a>, shader: &'a Shader) -> Self {
        let mut translator = Self {
            written,
            shader,
            definitions: BTreeMap::new(),
            graph: CallGraph::default(),
            globals: BTreeMap::new(),
            struct_specifiers: HashMap::new(),
            prelude: Listing::default(),
            in_prelude: HashSet::new(),
            functions: Listing::default(),
            translated: HashMap::new(),
            structs: HashMap::new(),
            members: Vec::new(),
            initializers: Vec::new(),
            variables: Vec::new(),
            warnings: Vec::new(),
            loops: Vec::new(),
            body: Body::default(),
            serial: 0,
            depth: 0,
            array_words: 0,
        };
        shader.declarations().for_each(|declaration| translator.note(declaration));
        translator.graph = CallGraph::new(&translator.definitions);
        translator
    }

    fn span<T: NodeContent>(&self, node: &Node<T>) -> Span {
        self.shader.span_of(node.span).unwrap_or(self.written.node)
    }

    fn error<T: NodeContent>(
        &self,
        node: &Node<T>,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic::new(message, self.span(node), hint)
    }

    /// Runs `work` a level deeper.
    fn nested<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        self.body.cost += 1;
        limits::GLSL_DEPTH.check(self.depth, span)?;
        limits::GLSL_OPERATIONS.check(self.body.cost, span)?;
        let outcome = work(self);
        self.depth -= 1;
        outcome
    }

    /// A name that nothing else has, and that OpenCL C does not reserve.
    fn unique(&mut self, letter: &str, name: &str) -> String {
        self.serial += 1;
        format!("{letter}{}_{name}", self.serial)
    }

    fn temporary(&mut self, ty: &Type) -> Value {
        let name = self.unique("t", "");
        self.body.temporaries += &format!(" {} {name} = {};", ty.in_c(), ty.zero());
        self.copy(ty);
        Value::new(name, ty.clone())
    }

    /// Adds `text` to the prelude, unless that has `name` already.
    fn define(&mut self, name: &str, text: impl FnOnce() -> String) {
        if self.in_prelude.insert(name.to_owned()) {
            self.prelude.push(&text(), self.written.node);
        }
    }

    /// Calls a helper, so that each argument is evaluated once. `statements` know the arguments as
    /// `a`, `b`, `c` and so on, and the first one's type as `T`.
    fn helper(&mut self, name: &str, arguments: &[Value], result: Type, statements: &str) -> Value {
        let types: String = arguments.iter().map(|it| format!("_{}", it.ty.mangled())).collect();
        let name = format!("${name}{types}");
        self.define(&name, || {
            let parameter =
                |(index, it): (_, &Value)| format!("{} {}", it.ty.in_c(), letter(index));
            let parameters = joined(arguments.iter().enumerate().map(parameter), ", ");
            let (result, first) = (result.in_c(), arguments[0].ty.in_c());
            format!("static {result} {name}({parameters}) {{ typedef {first} T; {statements} }}")
        });
        Value::new(format!("{name}({})", joined(arguments.iter().map(|it| &it.code), ", ")), result)
    }

    /// Writes the function with this signature. `work` fills its body, and sees no local variable
    /// of the function that was being written. Returns the result of `work` and the function's cost.
    fn write_function<T>(
        &mut self,
        span: Span,
        work: impl FnOnce(&mut Self) -> Result<(String, T)>,
    ) -> Result<(T, usize)> {
        let fresh = Body { scopes: vec![HashMap::new()], ..Body::default() };
        let caller = std::mem::replace(&mut self.body, fresh);
        let outcome = self.nested(span, work);
        let Body { lines, temporaries, cost, .. } = std::mem::replace(&mut self.body, caller);
        let (signature, outcome) = outcome?;
        self.functions.push(&format!("{signature} {{{temporaries}"), span);
        lines.iter().for_each(|(line, span)| self.functions.push(line, *span));
        self.functions.push("}", span);
        Ok((outcome, cost))
    }

    fn line(&mut self, line: impl Into<String>, span: Span) {
        self.body.lines.push((line.into(), span));
    }
}

/// The name of a helper's parameter.
fn letter(index: usize) -> char {
    char::from(b'a' + index as u8)
}

fn joined(parts: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> String {
    parts.into_iter().map(|part| part.as_ref().to_owned()).collect::<Vec<_>>().join(separator)
}
