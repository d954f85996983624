//! Text to a KDL document, with syntax errors that point at the slip and say how to mend it.

use kdl::{KdlDiagnostic, KdlDocument};

use super::outline::Outline;
use crate::scene::problem::abridged;
use crate::scene::source::Source;
use crate::scene::{Problem, Span};

/// Spans in the document, and in a problem, are places in the sources.
pub(super) fn parse(source: &Source) -> Result<KdlDocument, Problem> {
    let mut document = parse_text(&source.text).map_err(|problem| problem.shifted(source.base))?;
    shift(&mut document, source.base);
    Ok(document)
}

fn shift(document: &mut KdlDocument, base: usize) {
    for node in document.nodes_mut() {
        let span = node.name().span();
        node.name_mut().set_span((base + span.offset(), span.len()));
        for entry in node.entries_mut() {
            entry.set_span((base + entry.span().offset(), entry.span().len()));
        }
        if let Some(children) = node.children_mut() {
            shift(children, base);
        }
    }
}

fn parse_text(text: &str) -> Result<KdlDocument, Problem> {
    let mut outline = Outline::of(text)?;
    KdlDocument::parse_v2(outline.text()).map_err(|error| {
        outline.flatten();
        match KdlDocument::parse_v2(outline.text()).err().unwrap_or(error).diagnostics.first() {
            Some(diagnostic) => explain(outline.text(), diagnostic),
            None => Problem::new("this is not valid KDL", Span::default(), GENERAL_HINT),
        }
    })
}

const GENERAL_HINT: &str =
    "a node is a name, then numbers, \"text\" or name=value, then { children }";

fn explain(text: &str, diagnostic: &KdlDiagnostic) -> Problem {
    // Only the end of the parser's span can be trusted, so take the word there.
    let end = text.floor_char_boundary(diagnostic.span.offset() + diagnostic.span.len());
    let is_boundary = |character: char| character.is_whitespace() || "{};".contains(character);
    let end = text[..end].trim_end().len();
    let start = text[..end].trim_end_matches(|character| !is_boundary(character)).len();
    let word = text[start..].split(is_boundary).next().unwrap_or_default();
    let message = match word {
        "" => "this is not valid KDL".to_owned(),
        _ => format!("`{}` is not valid KDL", abridged(word)),
    };
    Problem::new(message, Span::new(start, word.len()), hint(word))
}

fn hint(word: &str) -> &'static str {
    let value = word.split_once('=').map_or(word, |(_, value)| value);
    let unsigned = value.trim_start_matches(['-', '+']);
    match value {
        _ if value.starts_with('"') && value.contains('\\') => {
            "in quotes a `\\` is written twice; a path can use `/` instead"
        }
        _ if unsigned.starts_with('.') || unsigned.ends_with('.') => {
            "a number needs a digit on each side of its point, as in 0.5"
        }
        _ if value.contains([',', '[', ']']) => {
            "separate numbers with spaces, without commas or brackets, and write decimals with a point"
        }
        _ if word.starts_with('#') => "a comment starts with `//`",
        _ if value.starts_with('#') => "a colour goes in quotes, as in color=\"#ff0000\"",
        "" if word.ends_with('=') => "put a value right after the `=`",
        "true" | "false" | "null" => "in KDL this word needs quotes, or a `#` before it",
        "nan" | "inf" | "-inf" => "write a finite number",
        _ if word == value && word.starts_with(char::is_alphabetic) && word.contains('(') => {
            "a node's numbers follow its name without brackets, and an expression goes in quotes"
        }
        _ if value.contains(['*', '/', '(', ')', '+', '^']) => {
            "an expression goes in quotes, as in \"2 * r\""
        }
        _ if unsigned.starts_with(|first: char| first.is_ascii_digit()) => {
            "write a plain number, such as 0.5 or 1e-3, without a unit"
        }
        _ => GENERAL_HINT,
    }
}
