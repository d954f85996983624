//! The `include` of an OpenSCAD design, and its variables as params.

use std::sync::Arc;

use super::Reader;
use super::entries::Entries;
use super::syntax::Element;
use crate::import::openscad::{Design, Variable};
use crate::scene::Diagnostic;
use crate::scene::ast::{AstKind, AstNode, Param};
use crate::scene::expression::Expression;
use crate::scene::number::Number;
use crate::scene::schema::Construct;
use crate::scene::schema::settings::{ARGUMENT, ROUND, Setting};

impl<'a> Reader<'a, '_> {
    /// A name that an earlier design has taken comes after that of the file, as in `lid.width`.
    pub(super) fn params_of_designs(&mut self) -> Result<(), Diagnostic> {
        self.own_params = self.ast.params.len();
        let variables = self
            .files
            .designs()
            .flat_map(|design| design.variables.iter().map(move |own| (design, own)));
        for (design, variable @ Variable { name, value, range, is_hidden, span, .. }) in variables {
            if self.param_of(variable).is_some() {
                continue;
            }
            let (stem, mut unique) =
                (design.path.file_stem().unwrap_or_default().to_string_lossy(), name.clone());
            while self.ast.params.iter().any(|param| param.name == unique) {
                unique = format!("{stem}.{unique}");
            }
            // In the scene, `t` stays the time.
            let in_expressions = if unique == *name && name != "t" { name } else { "" };
            let parameters = Setting::Param.declaration().parameters;
            let number = |place: usize, value: Option<f64>| Number {
                expression: value.map_or(Expression::Absent, Expression::Literal),
                parameter: &parameters[place],
                span: *span,
            };
            let (value, range) =
                (number(0, Some(*value)), [0, 1, 2].map(|end| number(1 + end, range[end])));
            let param = Param {
                name: unique,
                value,
                range,
                keys: Vec::new(),
                has_slider: !is_hidden,
                span: *span,
            };
            self.add_param(in_expressions, param)?;
        }
        Ok(())
    }

    /// The scene's own param of its name, or else the one that is made of it.
    fn param_of(&self, variable: &Variable) -> Option<usize> {
        let own =
            self.ast.params[..self.own_params].iter().position(|param| param.name == variable.name);
        own.or_else(|| self.ast.params.iter().position(|param| param.span == variable.span))
    }

    /// A property sets the variable of its name for this copy alone.
    pub(super) fn design(
        &self,
        node: &'a Element,
        design: &'a Arc<Design>,
    ) -> Result<AstNode, Diagnostic> {
        let (mut entries, span) =
            (Entries::new(node, Construct::Include.declaration(), &self.names), node.span);
        entries.label("a file")?;
        let material = self.material(&mut entries)?;
        let mut numbers =
            vec![entries.extra(&ROUND)?.unwrap_or(Number::literal(0.0, &ROUND, span))];
        for variable @ Variable { name, .. } in &design.variables {
            let param = self.param_of(variable).expect("each has become one");
            numbers.push(
                match entries
                    .property(name)?
                    .filter(|_| ![ROUND.name, "material"].contains(&name.as_str()))
                {
                    Some(entry) => entries.number(entry, &ARGUMENT)?,
                    None => Number {
                        expression: Expression::variable(1 + param),
                        parameter: &ARGUMENT,
                        span,
                    },
                },
            );
        }
        entries.finish::<0>()?;
        Ok(AstNode {
            kind: AstKind::Design(design.clone()),
            numbers,
            material,
            children: Vec::new(),
            span,
        })
    }
}
