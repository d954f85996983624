//! Finds a design's top-level numbers, and the ranges that its comments give them for OpenSCAD's Customizer.

use crate::scene::Span;
use crate::scene::source::Source;

pub(in crate::import) struct Variable {
    pub name: String,
    pub value: f64,
    /// Whether it is `true` or `false`.
    is_truth: bool,
    /// The slider's minimum, maximum and step.
    pub range: [Option<f64>; 3],
    pub is_hidden: bool,
    /// The span of its value.
    pub span: Span,
}

impl Variable {
    /// This value as OpenSCAD code.
    pub(super) fn spelt(&self, value: f64) -> String {
        if self.is_truth { (value != 0.0).to_string() } else { value.to_string() }
    }
}

/// Those whose last assignment is a plain number or truth value.
pub(super) fn of(source: &Source) -> Vec<Variable> {
    let (mut found, mut is_hidden) = (Vec::<Variable>::new(), false);
    // The statement so far, with its comments and strings blanked, so that offsets hold.
    let (mut statement, mut depth, mut rest) = (String::new(), 0usize, source.text.as_str());
    while let Some(next) = rest.chars().next() {
        let through = |end: &str, from: usize| {
            rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len())
        };
        let length = match next {
            '/' if rest.starts_with("//") => through("\n", 2),
            '/' if rest.starts_with("/*") => through("*/", 2),
            '<' if ["include", "use"].contains(&statement.trim()) => through(">", 1),
            '"' => string_length(rest),
            _ => next.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        let start = source.base + source.text.len() - rest.len() - statement.len();
        rest = after;
        match next {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            '/' if let Some(tab) =
                token.strip_prefix("/*").and_then(|own| own.trim_start().strip_prefix('[')) =>
            {
                is_hidden = tab.trim_start().starts_with("Hidden")
            }
            _ => {}
        }
        match next {
            ';' if depth == 0 => {
                let name = statement.split_once('=').map(|(name, _)| name.trim());
                found.retain(|own| Some(own.name.as_str()) != name);
                found.extend(
                    assignment(&statement, start, rest).map(|own| Variable { is_hidden, ..own }),
                );
                statement.clear();
            }
            '}' if depth == 0 => statement.clear(),
            '<' if length > 1 => statement.clear(),
            '/' if length > 1 => statement += &" ".repeat(length),
            '"' => statement += &"\"".repeat(length),
            _ => statement += token,
        }
    }
    found
}

fn string_length(text: &str) -> usize {
    let mut is_escaped = false;
    let closes = |byte: u8| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    };
    text.bytes().skip(1).position(closes).map_or(text.len(), |at| at + 2)
}

/// `statement` begins at the offset `start`, and `rest` follows its `;`.
fn assignment(statement: &str, start: usize, rest: &str) -> Option<Variable> {
    let (name, tail) = statement.split_once('=')?;
    let (name, text) = (name.trim(), tail.trim());
    let bare = name.strip_prefix('$').unwrap_or(name);
    let is_name =
        !bare.is_empty() && bare.chars().all(|own| own.is_ascii_alphanumeric() || own == '_');
    let truth = text.parse::<bool>().ok();
    let number = || text.parse::<f64>().ok().filter(|own| own.abs() <= 1e9);
    let value = truth.map(f64::from).or_else(number).filter(|_| is_name)?;
    let comment =
        rest.trim_start_matches([' ', '\t']).strip_prefix("//").and_then(|own| own.lines().next());
    let [min, max, step] = if truth.is_some() {
        [0.0, 1.0, 1.0].map(Some)
    } else {
        range(comment.unwrap_or_default())
    };
    let is_whole = !text.contains(['.', 'e', 'E']);
    let span = Span::new(start + statement.len() - tail.trim_start().len(), text.len());
    let range = [min, max, step.or(is_whole.then_some(1.0))];
    Some(Variable {
        name: name.to_owned(),
        value,
        is_truth: truth.is_some(),
        range,
        is_hidden: false,
        span,
    })
}

/// A comment gives `[max]`, `[min:max]`, `[min:step:max]`, a list of choices that may have labels, or a step.
fn range(comment: &str) -> [Option<f64>; 3] {
    let number = |text: &str| text.trim().parse::<f64>().ok().filter(|own| own.abs() <= 1e9);
    let Some((inner, _)) = comment.trim().strip_prefix('[').and_then(|own| own.split_once(']'))
    else {
        return [None, None, number(comment).filter(|step| *step > 0.0)];
    };
    if inner.contains(',') {
        let choices = || inner.split(',').filter_map(|choice| number(choice.split(':').next()?));
        return [choices().reduce(f64::min), choices().reduce(f64::max), None];
    }
    match inner.split(':').map(number).collect::<Vec<_>>()[..] {
        [max] => [max.and(Some(0.0)), max, None],
        [min, max] => [min, max, None],
        [min, step, max] => [min, max, step.filter(|step| *step > 0.0)],
        _ => [None; 3],
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::scene::Sources;

    #[test]
    fn only_plain_top_level_values_count_each_with_its_range() {
        let text = "use <a;b=1.scad>\r\nwidth = /* é */ 10; // [2:0.5:20]\r\ns = \"x=1;\\\"\"; n=-3.5;on=true; // no=1;\n\
            module m(a = 1) { b = 2; } kind = 2; // [1:Flat, 4:Round]\nd = 2 * n; twice = 1; twice = n; cube(size = 1);\n\
            /* [Hidden] */ $fn = 64;";
        let sources = Sources::new(Path::new("a.scad"), text.as_bytes());
        let found = of(sources.main());
        let gist = |own: &Variable| {
            (
                own.name.clone(),
                &text[own.span.range()],
                own.range.map(|end| end.unwrap_or(0.0)),
                own.is_hidden,
            )
        };
        let expected = [
            ("width", "10", [2.0, 20.0, 0.5], false),
            ("n", "-3.5", [0.0; 3], false),
            ("on", "true", [0.0, 1.0, 1.0], false),
            ("kind", "2", [1.0, 4.0, 1.0], false),
            ("$fn", "64", [0.0, 0.0, 1.0], true),
        ];
        assert_eq!(
            found.iter().map(gist).collect::<Vec<_>>(),
            expected.map(|(name, a, b, c)| (name.to_owned(), a, b, c))
        );
        assert_eq!([found[2].spelt(0.0), found[1].spelt(2.0)], ["false", "2"]);
    }
}
