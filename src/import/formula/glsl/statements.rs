//! Statements. Each becomes lines of its own, so that a device's errors find the user's line.

use std::collections::HashMap;

use glsl_lang::ast::{
    self, IterationStatementData as Iteration, JumpStatementData as Jump,
    SelectionRestStatementData as Branches, StatementData,
};

use super::types::{BOOL, Scalar, Type};
use super::{Result, Translator};
use crate::scene::{Code, Diagnostic, Span};

impl<'a> Translator<'a> {
    pub(super) fn function_body(&mut self, definition: &'a ast::FunctionDefinition) -> Result<()> {
        let (name, statements) = (&definition.prototype.name, &definition.statement.statement_list);
        self.block(statements, self.span(name))?;
        let result = self.body.result.clone();
        if result == Type::Void {
            return Ok(());
        }
        self.refuse_storing(&result, name)?;
        let hint = format!("end it with a `return` of a `{result}`");
        if !self.body.has_return {
            return Err(self.error(name, format!("`{}` returns nothing", **name), hint));
        }
        if !statements.iter().any(returns) {
            let message = format!("`{}` may end with no `return`, and then gives 0", **name);
            self.warnings.push(self.error(name, message, hint));
        }
        self.line(format!("return {};", result.zero()), self.span(name));
        Ok(())
    }

    fn scoped(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.line("{", span);
        self.body.scopes.push(HashMap::new());
        self.nested(span, work)?;
        self.body.scopes.pop();
        self.line("}", span);
        Ok(())
    }

    fn block(&mut self, statements: &'a [ast::Statement], span: Span) -> Result<()> {
        self.scoped(span, |it| statements.iter().try_for_each(|statement| it.statement(statement)))
    }

    /// A branch or a loop's body, which has a scope of its own even without braces.
    fn branch(&mut self, statement: &'a ast::Statement) -> Result<()> {
        match &**statement {
            StatementData::Compound(_) => self.statement(statement),
            _ => self.block(std::slice::from_ref(statement), self.span(statement)),
        }
    }

    pub(super) fn statement(&mut self, statement: &'a ast::Statement) -> Result<()> {
        let span = self.span(statement);
        match &**statement {
            StatementData::Declaration(declaration) => self.declare_locals(declaration),
            StatementData::Expression(expression) => self.evaluate(expression.0.as_ref()),
            StatementData::Compound(block) => self.block(&block.statement_list, span),
            StatementData::Selection(selection) => {
                let condition = self.value_as(&selection.cond, &BOOL)?;
                self.line(format!("if ({})", condition.code), span);
                match &*selection.rest {
                    Branches::Statement(only) => self.branch(only),
                    Branches::Else(first, second) => {
                        self.branch(first)?;
                        self.line("else", span);
                        self.branch(second)
                    }
                }
            }
            StatementData::Switch(switch) => self.switch(switch),
            StatementData::CaseLabel(_) => {
                Err(Diagnostic::new("this label is in no `switch`", span, "move it right into one"))
            }
            StatementData::Iteration(iteration) => {
                self.scoped(span, |it| it.iterate(iteration, span))
            }
            StatementData::Jump(jump) => self.jump(jump, span),
        }
    }

    pub(super) fn evaluate(&mut self, expression: Option<&'a ast::Expr>) -> Result<()> {
        let Some(expression) = expression else { return Ok(()) };
        let value = self.value(expression)?;
        self.line(format!("{};", value.code), self.span(expression));
        Ok(())
    }

    fn switch(&mut self, switch: &'a ast::SwitchStatement) -> Result<()> {
        let (selector, span) = (Type::Vector(Scalar::Uint, 1), self.span(switch));
        let head = self.value_as(&switch.head, &selector)?;
        self.line(format!("switch ({})", head.code), span);
        self.body.switches += 1;
        let mut seen = Vec::new();
        self.scoped(span, |it| {
            switch.body.iter().try_for_each(|statement| {
                let StatementData::CaseLabel(label) = &**statement else {
                    return it.statement(statement);
                };
                let line = match &**label {
                    ast::CaseLabelData::Def => "default:;".to_owned(),
                    ast::CaseLabelData::Case(case) => {
                        let number = it.value(case)?.known_integer();
                        let lack = || it.error(case, "this is no case", "write a constant `int`");
                        format!("case {}u:;", number.ok_or_else(lack)? as u32)
                    }
                };
                if seen.contains(&line) {
                    return Err(it.error(label, "this case is given twice", "keep one of the two"));
                }
                seen.push(line.clone());
                it.line(line, it.span(label));
                Ok(())
            })
        })?;
        self.body.switches -= 1;
        Ok(())
    }

    fn iterate(&mut self, iteration: &'a ast::IterationStatement, span: Span) -> Result<()> {
        let condition_of = |it: &Self, condition: &'a ast::Condition| match &**condition {
            ast::ConditionData::Expr(expression) => Ok(expression),
            _ => {
                Err(it.error(condition, "a condition cannot declare", "declare it before the loop"))
            }
        };
        let (condition, step, body) = match &**iteration {
            Iteration::While(condition, body) => (Some(condition_of(self, condition)?), None, body),
            Iteration::DoWhile(body, condition) => (Some(&**condition), None, body),
            Iteration::For(start, rest, body) => {
                match &**start {
                    ast::ForInitStatementData::Expression(it) => self.evaluate(it.as_ref())?,
                    ast::ForInitStatementData::Declaration(it) => self.declare_locals(it)?,
                }
                let condition = rest.condition.as_ref().map(|it| condition_of(self, it));
                (condition.transpose()?, rest.post_expr.as_deref(), body)
            }
        };
        let (cost_before, head) = (self.body.cost, self.body.lines.len());
        let condition = condition.map(|it| self.value_as(it, &BOOL)).transpose()?;
        let step = step.map(|it| self.value(it)).transpose()?.map(|it| it.code).unwrap_or_default();
        self.line("do", span);
        self.body.loops += 1;
        self.branch(body)?;
        self.body.loops -= 1;

        // Each turn spends its cost. The first loop to find nothing left is noted, and all then end.
        let (cost, number) = (self.body.cost - cost_before, self.loops.len() + 1);
        self.loops.push(span);
        let condition = format!(
            "{} && ((state->work += {cost}) <= {} || (state->endless_loop = state->endless_loop ? state->endless_loop : {number}, 0))",
            condition.map_or("1".to_owned(), |it| it.code),
            Code::MAX_WORK
        );
        match &**iteration {
            Iteration::DoWhile(..) => self.line(format!("while ({condition});"), span),
            _ => self.body.lines[head].0 = format!("for (; {condition}; {step})"),
        }
        Ok(())
    }

    fn jump(&mut self, jump: &'a ast::JumpStatement, span: Span) -> Result<()> {
        let result = self.body.result.clone();
        let refusal = |message: &str, hint: &str| Err(Diagnostic::new(message, span, hint));
        let line = match &**jump {
            Jump::Continue if self.body.loops > 0 => "continue;".to_owned(),
            Jump::Break if self.body.loops + self.body.switches > 0 => "break;".to_owned(),
            Jump::Continue | Jump::Break => return refusal("this is in no loop", "use `return`"),
            Jump::Return(None) if result == Type::Void => "return;".to_owned(),
            Jump::Return(None) => {
                return refusal("this returns nothing", &format!("give it a `{result}`"));
            }
            Jump::Return(Some(value)) => format!("return {};", self.value_as(value, &result)?.code),
            Jump::Discard => {
                return refusal("only a pixel can be discarded", "return a large distance");
            }
        };
        self.body.has_return |= matches!(**jump, Jump::Return(_));
        self.line(line, span);
        Ok(())
    }
}

/// Whether every way through a statement may be taken to return.
fn returns(statement: &ast::Statement) -> bool {
    match &**statement {
        StatementData::Jump(jump) => matches!(**jump, Jump::Return(_)),
        StatementData::Compound(block) => block.statement_list.iter().any(returns),
        StatementData::Switch(switch) => switch.body.iter().any(returns),
        StatementData::Selection(selection) => {
            matches!(&*selection.rest, Branches::Else(first, second) if returns(first) && returns(second))
        }
        _ => false,
    }
}
