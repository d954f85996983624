//! Finds what a shader's `mainImage` does to the globals of its distance function before it marches.
//!
//! ```text
//! void mainImage(out vec4 color, vec2 at) {
//!     vec2 uv = at / iResolution.xy;
//!     float angle = 0.3 * iTime;              ─▶   float angle = 0.3 * iTime;
//!     spin = turn(angle);                     ─▶   spin = turn(angle);
//!     color = shade(march(uv));
//! }
//! ```
//!
//! The steps on the way to the first call are listed, and are then sliced backwards (Weiser, "Program
//! Slicing", 1981).

use glsl_lang::ast::{
    self, ExprData, IterationStatementData as Iteration, SelectionRestStatementData as Branches,
    StatementData,
};

use super::declarations::Declarator;
use super::effects::{CallGraph, Definitions, Effects, Names, name_of};

/// The functions that make a pixel.
const MAINS: [&str; 2] = ["mainImage", "main"];

pub(super) enum Step<'a> {
    Run(&'a ast::Statement),
    Evaluate(&'a ast::Expr),
    Declare(Declarator<'a>),
    /// Goes into a function, with the arguments that matter. The first function has none.
    Enter(&'a ast::FunctionDefinition, Vec<Option<&'a ast::Expr>>),
}

/// The steps that give these `globals` the values that `entry` sees.
pub(super) fn before<'a>(
    entry: &str,
    globals: Names,
    definitions: &Definitions<'a>,
    graph: &CallGraph<'a>,
) -> Vec<Step<'a>> {
    let Some(&main) = MAINS.iter().find_map(|name| definitions.get(name)?.first()) else {
        return Vec::new();
    };
    // An entry that was added to a shader is not called by it, but calls the shader's own.
    let calls = Effects::of_overloads(&[main], definitions).calls;
    let mut callees = graph.reached([&entry.to_owned()], None).into_iter().map(|(name, _)| name);
    let Some(target) = callees.find(|name| graph.reaches(&calls, name)) else { return Vec::new() };
    let mut path = Path { definitions, graph, target, steps: Vec::new(), locals: Vec::new() };
    let mut next = Some(path.enter(main, &[]));
    // Code that calls itself is refused later, if it matters.
    let mut entered = 0;
    while let Some(statements) = next.filter(|_| entered <= definitions.len()) {
        let count = path.steps.len();
        next = path.follow(statements);
        entered += path.steps[count..].iter().filter(|it| matches!(it.0, Step::Enter(..))).count();
    }
    path.sliced(globals)
}

struct Path<'a, 'b> {
    definitions: &'b Definitions<'a>,
    graph: &'b CallGraph<'a>,
    target: &'a str,
    /// Each has the part of `locals` that is in scope before it.
    steps: Vec<(Step<'a>, std::ops::Range<usize>)>,
    /// The names of all variables and parameters on the way, in order.
    locals: Vec<&'a str>,
}

impl<'a> Path<'a, '_> {
    fn push(&mut self, step: Step<'a>) {
        let start = match self.steps.last() {
            Some((Step::Enter(..), before)) => before.end,
            last => last.map_or(0, |(_, before)| before.start),
        };
        self.steps.push((step, start..self.locals.len()));
    }

    fn effects(&self, code: &impl glsl_lang::visitor::Host) -> Effects {
        Effects::of(code, self.definitions)
    }

    /// The first of these that marches, or else the first that calls the target at all.
    fn choice(&self, all: &[Effects]) -> Option<usize> {
        let marching = all.iter().position(|own| self.graph.loops_over(own, self.target));
        marching.or_else(|| all.iter().position(|own| self.graph.reaches(&own.calls, self.target)))
    }

    fn enter(
        &mut self,
        definition: &'a ast::FunctionDefinition,
        arguments: &'a [ast::Expr],
    ) -> &'a [ast::Statement] {
        self.push(Step::Enter(definition, arguments.iter().map(Some).collect()));
        let names = definition.prototype.parameters.iter().map(name_of);
        self.locals.extend(names.map(|name| name.map_or("", |name| name.as_str())));
        &definition.statement.statement_list
    }

    /// Lists the steps up to the statement that leads to the target. Returns what that goes on to.
    fn follow(&mut self, statements: &'a [ast::Statement]) -> Option<&'a [ast::Statement]> {
        let effects: Vec<_> = statements.iter().map(|own| self.effects(own)).collect();
        let chosen = self.choice(&effects)?;
        for (statement, effects) in statements[..chosen].iter().zip(effects) {
            match &**statement {
                StatementData::Declaration(own) => declarators(own).for_each(|it| self.declare(it)),
                _ if effects.jumps_out => {}
                _ => self.push(Step::Run(statement)),
            }
        }
        let only = |statement| Some(std::slice::from_ref(statement));
        match &*statements[chosen] {
            StatementData::Compound(block) => Some(&block.statement_list),
            StatementData::Switch(switch) => Some(&switch.body),
            StatementData::Selection(selection) => {
                let branches: Vec<&ast::Statement> = match &*selection.rest {
                    Branches::Statement(first) => vec![first],
                    Branches::Else(first, second) => vec![first, second],
                };
                let effects = branches.iter().map(|&own| self.effects(own));
                let all: Vec<_> =
                    [self.effects(&*selection.cond)].into_iter().chain(effects).collect();
                match self.choice(&all)? {
                    0 => self.call_in(&selection.cond),
                    branch => only(branches[branch - 1]),
                }
            }
            StatementData::Iteration(iteration) => match &**iteration {
                Iteration::While(_, body) | Iteration::DoWhile(body, _) => only(body),
                Iteration::For(start, _, body) => {
                    match &**start {
                        ast::ForInitStatementData::Expression(own) => {
                            own.iter().for_each(|own| self.push(Step::Evaluate(own)));
                        }
                        ast::ForInitStatementData::Declaration(own) => {
                            declarators(own).for_each(|own| self.declare(own));
                        }
                    }
                    only(body)
                }
            },
            StatementData::Declaration(declaration) => {
                let all: Vec<_> = declarators(declaration).collect();
                let effects: Vec<_> = all.iter().map(|own| self.of_declarator(own)).collect();
                let chosen = self.choice(&effects)?;
                all[..chosen].iter().for_each(|&own| self.declare(own));
                let ast::InitializerData::Simple(value) = &**all[chosen].initializer? else {
                    return None;
                };
                self.call_in(value)
            }
            StatementData::Expression(expression) => self.call_in(expression.0.as_ref()?),
            StatementData::Jump(jump) => match &**jump {
                ast::JumpStatementData::Return(value) => self.call_in(value.as_ref()?),
                _ => None,
            },
            StatementData::CaseLabel(_) => None,
        }
    }

    fn declare(&mut self, declarator: Declarator<'a>) {
        self.push(Step::Declare(declarator));
        self.locals.push(declarator.name.as_str());
    }

    fn of_declarator(&self, Declarator { array, initializer, .. }: &Declarator) -> Effects {
        let mut effects = initializer.map(|own| self.effects(own)).unwrap_or_default();
        effects.reads.extend(array.iter().flat_map(|&own| self.effects(own).reads));
        effects
    }

    /// Goes into the function by which an expression leads to the target.
    fn call_in(&mut self, mut expression: &'a ast::Expr) -> Option<&'a [ast::Statement]> {
        let (callee, arguments) = loop {
            let parts = operands(expression);
            let effects: Vec<_> = parts.iter().map(|&own| self.effects(own)).collect();
            match (self.choice(&effects), &**expression) {
                (Some(1), ExprData::Comma(first, _)) => {
                    self.push(Step::Evaluate(first));
                    expression = parts[1];
                }
                (Some(chosen), _) => expression = parts[chosen],
                (None, ExprData::FunCall(callee, arguments)) => break (callee, arguments),
                (None, _) => return None,
            }
        };
        let name = callee.as_ident().filter(|name| name.as_str() != self.target)?;
        let mut overloads = self.definitions.get(name.as_str())?.clone();
        overloads.retain(|own| own.prototype.parameters.len() == arguments.len());
        let effects: Vec<_> = overloads.iter().map(|own| self.effects(&own.statement)).collect();
        Some(self.enter(overloads[self.choice(&effects)?], arguments))
    }

    fn sliced(mut self, globals: Names) -> Vec<Step<'a>> {
        let mut needed = Needed { globals, locals: vec![false; self.locals.len()] };
        let mut kept = Vec::new();
        for (mut step, scope) in std::mem::take(&mut self.steps).into_iter().rev() {
            let is_declared_needed = |offset: usize| needed.locals[scope.end + offset];
            let (all, is_needed) = match &mut step {
                Step::Run(statement) => (vec![self.effects(*statement)], false),
                Step::Evaluate(expression) => (vec![self.effects(*expression)], false),
                Step::Declare(own) => (vec![self.of_declarator(own)], is_declared_needed(0)),
                Step::Enter(_, arguments) => {
                    for (index, argument) in arguments.iter_mut().enumerate() {
                        argument.take_if(|_| !is_declared_needed(index));
                    }
                    (arguments.iter().flatten().map(|&own| self.effects(own)).collect(), true)
                }
            };
            let local = |name: &String| {
                Some(scope.start + self.locals[scope.clone()].iter().rposition(|own| own == name)?)
            };
            let calls = || all.iter().flat_map(|own| &own.calls);
            let writes = || all.iter().flat_map(|own| &own.writes);
            // What the distance function itself writes, it writes again.
            let callees = self.graph.reached(calls(), Some(self.target));
            let mut written = callees.iter().flat_map(|(_, own)| &own.writes);
            if is_needed
                || writes().any(|name| needed.has(name, local(name)))
                || written.any(|name| needed.has(name, None))
            {
                let names = all.iter().flat_map(|own| &own.reads).chain(writes());
                names.for_each(|name| needed.add(name, local(name)));
                let callees = self.graph.reached(calls(), None);
                needed.globals.extend(callees.iter().flat_map(|(_, own)| own.reads.clone()));
                kept.push(step);
            }
        }
        kept.reverse();
        // Entering a function after the last step that acts would do nothing.
        while kept.pop_if(|step| matches!(step, Step::Enter(..))).is_some() {}
        kept
    }
}

/// The variables whose values matter. A local one is known by its index in [`Path::locals`].
struct Needed {
    globals: Names,
    locals: Vec<bool>,
}

impl Needed {
    fn has(&self, name: &String, local: Option<usize>) -> bool {
        local.map_or_else(|| self.globals.contains(name), |index| self.locals[index])
    }

    fn add(&mut self, name: &str, local: Option<usize>) {
        match local {
            Some(index) => self.locals[index] = true,
            None => drop(self.globals.insert(name.to_owned())),
        }
    }
}

fn declarators(declaration: &ast::Declaration) -> impl Iterator<Item = Declarator<'_>> {
    let list = match &**declaration {
        ast::DeclarationData::InitDeclaratorList(list) => Some(list),
        _ => None,
    };
    list.into_iter().flat_map(Declarator::all_of)
}

fn operands(expression: &ast::Expr) -> Vec<&ast::Expr> {
    use ExprData::*;
    match &**expression {
        Unary(_, a) | Dot(a, _) | PostInc(a) | PostDec(a) => vec![a],
        Binary(_, a, b) | Assignment(a, _, b) | Bracket(a, b) | Comma(a, b) => vec![a, b],
        Ternary(a, b, c) => vec![a, b, c],
        FunCall(_, arguments) => arguments.iter().collect(),
        _ => Vec::new(),
    }
}
