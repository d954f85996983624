//! A formula's OpenCL C, scanned just enough to be fitted into a larger program.

use std::collections::BTreeSet;

use super::{Problem, Span};

const ENTRY: &str = "sdf";

#[derive(Debug)]
pub(crate) struct Code {
    /// Tells it from the scene's other formulas.
    pub id: usize,
    /// Defines `float sdf(float3 p)`.
    pub text: String,
    /// Where each line of `text` was written.
    pub lines: Vec<Span>,
    /// Offsets into `text`, in order.
    pub marks: Vec<(usize, Mark)>,
    /// The scene's variables that it mentions.
    pub variables: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mark {
    // Places in the definition of `sdf`.
    EndOfParameters,
    StartOfBody,
    EndOfBody,
    /// A name that the code itself defines at its top level starts here.
    OwnName,
}

/// A word or one other character, outside comments and quotes.
#[derive(Clone, Copy)]
struct Token<'a> {
    at: usize,
    text: &'a str,
    is_in_directive: bool,
}

impl Token<'_> {
    fn is_name(&self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
    }
}

impl Code {
    /// Takes a file that defines `sdf`, that function's body, or the expression that it returns.
    /// `node` is blamed for what belongs to no line.
    pub(super) fn new(
        lines: &[(&str, Span)],
        node: Span,
        scene_variables: &[&str],
    ) -> Result<Self, Problem> {
        let written: String = lines.iter().map(|(line, _)| format!("{line}\n")).collect();
        let has = |word| tokens(&written).iter().any(|token| token.text == word);
        let (head, tail) = match (has(ENTRY), has("return")) {
            (true, _) => ("", ""),
            (false, true) => ("float sdf(float3 p) {", "}"),
            (false, false) => ("float sdf(float3 p) { return", ";}"),
        };
        let last = lines.last().map_or(node, |line| line.1);
        let text = format!("{head}\n{written}{tail}\n");
        let lines: Vec<_> =
            [node].into_iter().chain(lines.iter().map(|line| line.1)).chain([last]).collect();
        let blame = |(token, message): (Option<Token>, &str)| {
            let line = token.map_or(0, |token| text[..token.at].matches('\n').count());
            let hint = "write an expression of `p`, statements that `return` one, \
                or a function `float sdf(float3 p)`";
            Problem::new(message, lines[line], hint)
        };

        let tokens = tokens(&text);
        let (own_names, point, mut marks) = outline(&tokens).map_err(blame)?;
        let mut variables = BTreeSet::new();
        for (index, token) in tokens.iter().enumerate().skip(1) {
            let is_called = tokens.get(index + 1).is_some_and(|next| next.text == "(");
            match token.text {
                _ if !token.is_name() || tokens[index - 1].text == "." => {}
                name if own_names.contains(name) => marks.push((token.at, Mark::OwnName)),
                name if name != point && !is_called => drop(variables.insert(name)),
                _ => {}
            }
        }
        marks.sort_unstable();
        let variables = variables.into_iter().filter(|name| scene_variables.contains(name));
        Ok(Self { id: 0, variables: variables.map(str::to_owned).collect(), text, lines, marks })
    }
}

type Outline<'a> = (BTreeSet<&'a str>, &'a str, Vec<(usize, Mark)>);

/// The names defined at the top level, the name of `sdf`'s parameter, and the marks in `sdf`.
fn outline<'a>(tokens: &[Token<'a>]) -> Result<Outline<'a>, (Option<Token<'a>>, &'static str)> {
    let mut names = BTreeSet::new();
    for words in tokens.windows(3).filter(|words| words[0].text == "#") {
        match words[1].text {
            "define" => drop(names.insert(words[2].text)),
            "include" => return Err((Some(words[0]), "a formula cannot `#include` files")),
            _ => {}
        }
    }

    let code: Vec<_> = tokens.iter().filter(|token| !token.is_in_directive).copied().collect();
    let (mut open, mut is_in_initialiser) = (Vec::new(), false);
    let (mut last_function, mut entry) = ("", None);
    for (index, token) in code.iter().enumerate() {
        let next = code.get(index + 1).map_or("", |next| next.text);
        match token.text {
            "(" | "[" | "{" => open.push(index),
            ")" | "]" | "}" => {
                let pair = open.pop().filter(|&start| {
                    matches!((code[start].text, token.text), ("(", ")") | ("[", "]") | ("{", "}"))
                });
                let start =
                    pair.ok_or((Some(*token), "the formula's brackets do not match here"))?;
                let is_body = token.text == "}" && start > 2 && code[start - 1].text == ")";
                if is_body && open.is_empty() && last_function == ENTRY {
                    entry = Some([start - 2, start - 1, start, index].map(|index| code[index]));
                }
            }
            _ if !open.is_empty() => {}
            "=" | ";" | "," => is_in_initialiser = token.text == "=",
            name if token.is_name() && !is_in_initialiser && !name.starts_with("__") => {
                if ["(", "=", "[", ";", ",", "{"].contains(&next)
                    && name != "struct"
                    && name != "enum"
                {
                    names.insert(name);
                    last_function = name;
                }
            }
            _ => {}
        }
    }
    if let Some(&start) = open.last() {
        return Err((Some(code[start]), "a bracket of the formula is never closed"));
    }
    let [point, parameters_end, body_start, body_end] =
        entry.ok_or((None, "the formula does not define `sdf`"))?;
    let marks = vec![
        (parameters_end.at, Mark::EndOfParameters),
        (body_start.at + 1, Mark::StartOfBody),
        (body_end.at, Mark::EndOfBody),
    ];
    Ok((names, point.text, marks))
}

fn tokens(text: &str) -> Vec<Token<'_>> {
    let is_in_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let (mut tokens, mut at, mut is_in_directive) = (Vec::new(), 0, false);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let through = |skip: usize, end: &str| {
            rest[skip..].find(end).map_or(rest.len(), |found| skip + found + end.len())
        };
        at += match first {
            '/' if rest.starts_with("//") => through(2, "\n") - 1,
            '/' if rest.starts_with("/*") => through(2, "*/"),
            '"' | '\'' => through(1, &rest[..1]).min(through(1, "\n") - 1),
            '\\' if rest.starts_with("\\\n") => 2,
            _ if first.is_whitespace() => {
                is_in_directive &= first != '\n';
                first.len_utf8()
            }
            _ => {
                is_in_directive |= first == '#';
                let word = rest.find(|next| !is_in_word(next)).unwrap_or(rest.len());
                let length = word.max(first.len_utf8());
                tokens.push(Token { at, text: &rest[..length], is_in_directive });
                length
            }
        };
    }
    tokens
}
