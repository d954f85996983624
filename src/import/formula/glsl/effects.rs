//! Which variables a piece of GLSL reads and writes, and which functions it calls, by their names.
//!
//! Nothing is typed here, so this works on code that could not be translated. Overloads count as one function.

use std::collections::{BTreeMap, BTreeSet};

use glsl_lang::ast::{self, ExprData, JumpStatementData as Jump, StatementData, UnaryOpData};
use glsl_lang::visitor::{Host, Visit, Visitor};

use super::declarations::{Declarator, passing_of};

pub(super) type Names = BTreeSet<String>;
pub(super) type Definitions<'a> = BTreeMap<&'a str, Vec<&'a ast::FunctionDefinition>>;

/// It leaves out the variables that the code itself declares.
#[derive(Default)]
pub(super) struct Effects {
    pub reads: Names,
    pub writes: Names,
    /// In the order in which they are made.
    pub calls: Vec<String>,
    pub calls_in_loops: Names,
    /// Whether it can return, discard, or leave a loop around it.
    pub jumps_out: bool,
}

impl Effects {
    pub fn of(code: &impl Host, definitions: &Definitions) -> Self {
        let mut finder = Finder::new(definitions);
        code.visit(&mut finder);
        finder.found
    }

    pub fn of_overloads(overloads: &[&ast::FunctionDefinition], definitions: &Definitions) -> Self {
        let mut finder = Finder::new(definitions);
        for definition in overloads {
            let names = definition.prototype.parameters.iter().filter_map(name_of);
            finder.declared = names.map(ToString::to_string).collect();
            definition.statement.visit(&mut finder);
        }
        finder.found
    }
}

pub(super) fn name_of(parameter: &ast::FunctionParameterDeclaration) -> Option<&ast::Identifier> {
    match &**parameter {
        ast::FunctionParameterDeclarationData::Named(_, own) => Some(&own.ident.ident),
        ast::FunctionParameterDeclarationData::Unnamed(..) => None,
    }
}

/// The effects of each function.
#[derive(Default)]
pub(super) struct CallGraph<'a>(BTreeMap<&'a str, Effects>);

impl<'a> CallGraph<'a> {
    pub fn new(definitions: &Definitions<'a>) -> Self {
        let own = |(&name, all): (_, &Vec<_>)| (name, Effects::of_overloads(all, definitions));
        Self(definitions.iter().map(own).collect())
    }

    /// These functions and all that they call, the nearer ones first. It does not enter `barred`.
    pub fn reached<'n>(
        &self,
        calls: impl IntoIterator<Item = &'n String>,
        barred: Option<&str>,
    ) -> Vec<(&'a str, &Effects)> {
        let mut seen: BTreeSet<_> = barred.into_iter().collect();
        let mut new = |name: &String| {
            let (&name, effects) = self.0.get_key_value(name.as_str())?;
            seen.insert(name).then_some((name, effects))
        };
        let mut found: Vec<_> = calls.into_iter().filter_map(&mut new).collect();
        let mut next = 0;
        while let Some(&(_, effects)) = found.get(next) {
            found.extend(effects.calls.iter().filter_map(&mut new));
            next += 1;
        }
        found
    }

    pub fn reaches<'n>(&self, calls: impl IntoIterator<Item = &'n String>, target: &str) -> bool {
        self.reached(calls, None).iter().any(|(name, _)| *name == target)
    }

    /// Whether some loop calls `target`, as one that marches a ray does.
    pub fn loops_over(&self, effects: &Effects, target: &str) -> bool {
        let callees = self.reached(&effects.calls, Some(target));
        let all = callees.into_iter().map(|(_, own)| own).chain([effects]);
        self.reaches(all.flat_map(|own| &own.calls_in_loops), target)
    }
}

struct Finder<'a> {
    definitions: &'a Definitions<'a>,
    found: Effects,
    declared: Vec<String>,
    /// How many loops, and how many switches, are open.
    loops: usize,
    switches: usize,
}

impl<'a> Finder<'a> {
    fn new(definitions: &'a Definitions<'a>) -> Self {
        Self { definitions, found: Effects::default(), declared: Vec::new(), loops: 0, switches: 0 }
    }

    fn scoped(&mut self, work: impl FnOnce(&mut Self)) -> Visit {
        let count = self.declared.len();
        work(self);
        self.declared.truncate(count);
        Visit::Parent
    }

    fn outer(&self, name: &ast::Identifier) -> Option<String> {
        self.declared.iter().all(|own| own != name.as_str()).then(|| name.to_string())
    }

    fn write(&mut self, place: &ast::Expr) {
        match &**place {
            ExprData::Variable(name) => self.found.writes.extend(self.outer(name)),
            ExprData::Dot(whole, _) => self.write(whole),
            ExprData::Bracket(whole, index) => {
                index.visit(self);
                self.write(whole);
            }
            _ => {}
        }
    }

    fn call(&mut self, name: &str, arguments: &[ast::Expr]) {
        for definition in self.definitions.get(name).into_iter().flatten() {
            let pairs = definition.prototype.parameters.iter().zip(arguments);
            pairs.filter(|(own, _)| passing_of(own).is_out).for_each(|(_, it)| self.write(it));
        }
        self.found.calls.push(name.to_owned());
        self.found.calls_in_loops.extend((self.loops > 0).then(|| name.to_owned()));
    }
}

impl Visitor for Finder<'_> {
    fn visit_expr(&mut self, expression: &ast::Expr) -> Visit {
        match &**expression {
            ExprData::Variable(name) => self.found.reads.extend(self.outer(name)),
            ExprData::Assignment(target, operator, source) => {
                self.write(target);
                if **operator == ast::AssignmentOpData::Equal {
                    source.visit(self);
                    return Visit::Parent;
                }
            }
            ExprData::PostInc(target) | ExprData::PostDec(target) => self.write(target),
            ExprData::Unary(operator, target)
                if matches!(**operator, UnaryOpData::Inc | UnaryOpData::Dec) =>
            {
                self.write(target)
            }
            ExprData::FunCall(callee, arguments) if let Some(name) = callee.as_ident() => {
                arguments.iter().for_each(|argument| argument.visit(self));
                self.call(name.as_str(), arguments);
                return Visit::Parent;
            }
            _ => {}
        }
        Visit::Children
    }

    fn visit_init_declarator_list(&mut self, list: &ast::InitDeclaratorList) -> Visit {
        for Declarator { name, ty, array, initializer } in Declarator::all_of(list) {
            ty.visit(self);
            array.inspect(|own| own.visit(self));
            initializer.inspect(|own| own.visit(self));
            self.declared.push(name.to_string());
        }
        Visit::Parent
    }

    fn visit_statement(&mut self, statement: &ast::Statement) -> Visit {
        match &**statement {
            StatementData::Compound(block) => return self.scoped(|it| block.visit(it)),
            StatementData::Iteration(iteration) => {
                self.loops += 1;
                self.scoped(|it| iteration.visit(it));
                self.loops -= 1;
            }
            StatementData::Switch(switch) => {
                self.switches += 1;
                self.scoped(|it| switch.visit(it));
                self.switches -= 1;
            }
            StatementData::Jump(jump) => {
                self.found.jumps_out |= match **jump {
                    Jump::Continue => self.loops == 0,
                    Jump::Break => self.loops + self.switches == 0,
                    Jump::Return(_) | Jump::Discard => true,
                };
                return Visit::Children;
            }
            _ => return Visit::Children,
        }
        Visit::Parent
    }
}
