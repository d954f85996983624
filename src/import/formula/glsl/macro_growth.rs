//! Estimates what a shader's macros expand to, before the preprocessor spends any time on that.

use std::collections::HashMap;

use super::Result;
use crate::import::formula::listing::Listing;
use crate::import::formula::tokens::{Token, tokens};
use crate::scene::{Span, limits};

/// What one use of a macro comes to.
#[derive(Clone, Default)]
struct Growth {
    tokens: f64,
    /// How often each argument is copied.
    copies: Vec<f64>,
}

struct Estimator<'a> {
    /// Each macro's longest definition, from its name on.
    definitions: HashMap<&'a str, &'a [Token<'a>]>,
    known: HashMap<&'a str, Growth>,
}

pub(super) fn check(listing: &Listing) -> Result<()> {
    let tokens = tokens(&listing.text);
    let runs =
        || tokens.chunk_by(|a, b| a.is_in_directive == b.is_in_directive && !b.starts_directive);
    let directive =
        |run: &[Token]| run.get(1).filter(|_| run[0].starts_directive).map(|it| it.text.to_owned());
    let mut defined: Vec<_> =
        runs().filter(|run| run.len() > 2 && directive(run).as_deref() == Some("define")).collect();
    defined.sort_by_key(|run| run.len());
    let definitions = defined.into_iter().map(|run| (run[2].text, &run[2..])).collect();
    let (mut estimator, mut total) = (Estimator { definitions, known: HashMap::new() }, 0.0);
    for run in runs() {
        let span = listing.span_of(run[0].at..run[0].at + 1);
        let mut size = || estimator.growth(run, &[], 0, span).map(|growth| growth.tokens);
        match directive(run).as_deref() {
            // The preprocessor recurses for each bracket of a condition.
            Some("if" | "elif" | "line") => limits::GLSL_DEPTH.check(size()? as usize, span)?,
            Some(_) => {}
            None => total += size()?,
        }
        limits::GLSL_TOKENS.check(total as usize, span)?;
    }
    Ok(())
}

impl<'a> Estimator<'a> {
    fn growth(
        &mut self,
        body: &[Token<'a>],
        parameters: &[&str],
        depth: usize,
        span: Span,
    ) -> Result<Growth> {
        limits::GLSL_DEPTH.check(depth, span)?;
        let mut growth = Growth { tokens: 0.0, copies: vec![0.0; parameters.len()] };
        // For each open bracket: how often what is around it is copied, and its arguments still to come.
        let (mut open, mut copies) = (Vec::new(), 1.0);
        let mut last = Growth::default();
        for token in body {
            match token.text {
                "(" => open.push((copies, std::mem::take(&mut last.copies).into_iter())),
                ")" => copies = open.pop().map_or(copies, |(around, _)| around),
                _ => {}
            }
            if let ("(" | ",", Some((around, arguments))) = (token.text, open.last_mut()) {
                copies = *around * arguments.next().unwrap_or(1.0).max(1.0);
            }
            let parameter = parameters.iter().position(|own| *own == token.text);
            parameter.into_iter().for_each(|index| growth.copies[index] += copies);
            last = self.of_name(if parameter.is_some() { "" } else { token.text }, depth, span)?;
            growth.tokens += copies * (1.0 + last.tokens);
        }
        Ok(growth)
    }

    fn of_name(&mut self, name: &'a str, depth: usize, span: Span) -> Result<Growth> {
        // A macro is not expanded within itself.
        if let Some(own) = self.definitions.remove(name) {
            let has_parameters =
                own.get(1).is_some_and(|it| it.text == "(" && it.at == own[0].at + name.len());
            let end =
                own.iter().position(|it| it.text == ")").filter(|_| has_parameters).unwrap_or(0);
            let parameters: Vec<_> =
                own[..end].iter().skip(1).filter(|it| it.is_name()).map(|it| it.text).collect();
            limits::GLSL_DEPTH.check(parameters.len(), span)?;
            let growth = self.growth(&own[end + 1..], &parameters, depth + 1, span)?;
            self.known.insert(name, growth);
        }
        Ok(self.known.get(name).cloned().unwrap_or_default())
    }
}
