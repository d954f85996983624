//! Reads one name, number or string, and says what to type instead if it is none.

use kdl::{KdlEntry, KdlValue};
use smol_str::SmolStr;

use super::tokens::line_length;
use crate::scene::diagnostic::abridged;
use crate::scene::{Diagnostic, Span};

const WRONG_QUOTES: [char; 5] = ['\'', '“', '”', '„', '‘'];
const KEYWORDS: [&str; 5] = ["true", "false", "null", "nan", "inf"];
const RAW_HINT: &str = "that is a raw string of KDL 1; drop the `r`, as in #\"C:\\dir\"#, and put several lines between lines of #\"\"\" and \"\"\"#";
const BACKSLASH_HINT: &str =
    "text goes in quotes, where a backslash (`\\`) is written twice; a path can use `/` instead";

#[derive(Debug)]
pub(super) enum Value {
    Number(f64),
    Text(SmolStr),
    /// `#true`, `#false` or `#null`.
    Keyword(&'static str),
}

impl Value {
    /// The `kdl` crate reads all but the plainest spellings, on which it would spend most of a
    /// large file's time.
    pub fn of(atom: &str) -> Option<Self> {
        let is_digit = |character: char| character.is_ascii_digit();
        let is_in_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let is_unescaped = |text: &&str| {
            text.bytes().all(|byte| matches!(byte, b' '..=b'~') && !b"\\\"".contains(&byte))
        };
        // KDL would take these for part of a bare word.
        if atom.starts_with(WRONG_QUOTES) {
            return None;
        }
        let digits = atom.strip_prefix('-').unwrap_or(atom);
        if digits.starts_with(is_digit) {
            if digits.ends_with(is_digit)
                && !digits.contains(['e', 'E'])
                && let Ok(number) = atom.parse()
            {
                return Some(Self::Number(number));
            }
        } else if !atom.is_empty() && atom.chars().all(is_in_name) && !KEYWORDS.contains(&atom) {
            return Some(Self::Text(atom.into()));
        } else if let Some(text) =
            atom.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(is_unescaped)
        {
            return Some(Self::Text(text.into()));
        }

        // KDL forbids spaces after an opening `"""`, where nobody can see them.
        let (first_line, rest) = atom.split_at(line_length(atom));
        let atom = format!("{}{rest}", first_line.trim_end());
        let entry = KdlEntry::parse(&atom).ok().filter(|entry| entry.ty().is_none())?;
        Some(match entry.value() {
            KdlValue::Integer(value) => Self::Number(*value as f64),
            KdlValue::Float(value) => Self::Number(*value),
            KdlValue::String(text) => Self::Text(text.into()),
            KdlValue::Bool(truth) => Self::Keyword(if *truth { "#true" } else { "#false" }),
            KdlValue::Null => Self::Keyword("#null"),
        })
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// `word` is a name, a value or a whole property.
pub(super) fn invalid(word: &str, span: Span) -> Diagnostic {
    let first_line = abridged(word.lines().next().unwrap_or_default());
    Diagnostic::new(format!("`{first_line}` is not valid KDL"), span, hint(word))
}

/// `string` runs from the opening quote to the file's end, and `prefix` touches that quote.
pub(super) fn unclosed(prefix: &str, string: &str, span: Span) -> Diagnostic {
    let hashes = &string[..string.len() - string.trim_start_matches('#').len()];
    let hint = match () {
        () if prefix == "r" => RAW_HINT.to_owned(),
        () if string[hashes.len()..].starts_with("\"\"\"") => {
            format!("end it with a line of `\"\"\"{hashes}`")
        }
        () if hashes.is_empty() && string[..line_length(string)].contains("\\\"") => {
            BACKSLASH_HINT.to_owned()
        }
        () => format!(
            "add a `\"{hashes}` at its end; text of several lines starts after a line that ends with `{hashes}\"\"\"`, and ends with a line of `\"\"\"{hashes}`"
        ),
    };
    Diagnostic::new("this text is never closed", span, hint)
}

fn hint(word: &str) -> &'static str {
    let value = word
        .split_once('=')
        .filter(|(key, _)| !key.contains('"'))
        .map_or(word, |(_, value)| value.trim_start());
    let unsigned = value.trim_start_matches(['-', '+']);
    match value {
        _ if value.trim_start_matches('#').starts_with("\"\"\"") => {
            "text starts on the line after `\"\"\"`, and no line of it is indented less than the closing \
             `\"\"\"`; for a `\\` in it, write two"
        }
        _ if value.starts_with(WRONG_QUOTES) => "text goes in straight double quotes",
        _ if value
            .strip_prefix('r')
            .is_some_and(|raw| raw.trim_start_matches('#').starts_with('"')) =>
        {
            RAW_HINT
        }
        _ if value.contains('\\') => BACKSLASH_HINT,
        _ if unsigned.starts_with('.') || unsigned.ends_with('.') => {
            "a number needs a digit on each side of its point, as in 0.5"
        }
        _ if value.contains([',', '[', ']']) => {
            "separate numbers with spaces, without commas or brackets, and write decimals with a point; a list goes in quotes"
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
        _ => "a node is a name, then numbers, \"text\" or name=value, then { children }",
    }
}
