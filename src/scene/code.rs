//! A formula's OpenCL C, scanned just enough to be fitted into a larger program.

use std::collections::BTreeSet;

use super::{Diagnostic, Span};

const ENTRY: &str = "sdf";
/// The others read files or renumber lines.
const DIRECTIVES: [&str; 10] =
    ["define", "undef", "if", "ifdef", "ifndef", "elif", "else", "endif", "pragma", "error"];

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
    starts_directive: bool,
}

impl Token<'_> {
    fn is_name(&self) -> bool {
        self.text.starts_with(|first: char| first.is_alphabetic() || first == '_')
    }
}

impl Code {
    /// Takes a file that defines `sdf`, that function's body, or the expression that it returns.
    /// `node` is blamed for what belongs to no line.
    pub(crate) fn new(
        lines: &[(&str, Span)],
        node: Span,
        scene_variables: &[&str],
    ) -> Result<Self, Diagnostic> {
        let written: String = lines.iter().map(|(line, _)| format!("{line}\n")).collect();
        let has = |word| tokens(&written).iter().any(|token| token.text == word);
        let (head, tail) = match (has(ENTRY), has("return")) {
            (true, _) => ("", ""),
            (false, true) => ("float sdf(float3 p) {", "}"),
            (false, false) if written.trim_start().starts_with("float") => {
                return Err(Diagnostic::new(
                    "the formula gives no value",
                    node,
                    "end it with a `return`",
                ));
            }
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
            Diagnostic::new(message, lines[line], hint)
        };

        let tokens = tokens(&text);
        let Outline { names, members, point, mut marks } = Outline::of(&tokens).map_err(blame)?;
        let mut variables = BTreeSet::new();
        for (index, token) in tokens.iter().enumerate().skip(1) {
            let is_called = tokens.get(index + 1).is_some_and(|next| next.text == "(");
            let before = text[..token.at].trim_end();
            let is_member =
                before.ends_with('.') || before.ends_with("->") || members.contains(&token.at);
            match token.text {
                _ if !token.is_name() || is_member => {}
                name if names.contains(name) => marks.push((token.at, Mark::OwnName)),
                name if name != point && !is_called => {
                    variables.insert(name);
                }
                _ => {}
            }
        }
        marks.sort_unstable();
        let variables = variables.into_iter().filter(|name| scene_variables.contains(name));
        Ok(Self { id: 0, variables: variables.map(str::to_owned).collect(), text, lines, marks })
    }
}

/// What the code's top level declares.
#[derive(Default)]
struct Outline<'a> {
    names: BTreeSet<&'a str>,
    /// Where structs name their members.
    members: BTreeSet<usize>,
    /// The name of `sdf`'s parameter.
    point: &'a str,
    marks: Vec<(usize, Mark)>,
}

type SyntaxError<'a> = (Option<Token<'a>>, &'static str);

impl<'a> Outline<'a> {
    fn of(tokens: &[Token<'a>]) -> Result<Self, SyntaxError<'a>> {
        let mut outline = Self::default();
        for words in
            tokens.windows(3).filter(|words| words[1].is_in_directive && words[0].starts_directive)
        {
            if !DIRECTIVES.contains(&words[1].text) {
                return Err((Some(words[0]), "a formula cannot use this directive"));
            }
            outline.names.extend((words[1].text == "define").then_some(words[2].text));
        }

        let code: Vec<_> = tokens.iter().filter(|token| !token.is_in_directive).copied().collect();
        let word = |index: usize| code.get(index).map_or("", |token| token.text);
        // `struct {`, or `struct Tag {`.
        let follows =
            |keyword, brace: usize| (1..=2).any(|back| word(brace.wrapping_sub(back)) == keyword);
        let (mut open, mut is_in_initialiser, mut last_name) = (Vec::new(), false, "");
        for (index, token) in code.iter().enumerate() {
            let is_declared =
                token.is_name() && ["(", "=", "[", ";", ",", "{", "}"].contains(&word(index + 1));
            match (token.text, open.last().copied()) {
                ("(" | "[" | "{", _) => open.push(index),
                (")" | "]" | "}", start) => {
                    let pairs = |&start: &usize| {
                        ["()", "[]", "{}"].contains(&&*[word(start), token.text].concat())
                    };
                    let start = start
                        .filter(pairs)
                        .ok_or((Some(*token), "the formula's brackets do not match here"))?;
                    open.pop();
                    if open.is_empty() && last_name == ENTRY {
                        outline.mark_entry(&code, start, index);
                    }
                }
                (name, Some(brace)) if is_declared && follows("enum", brace) => {
                    outline.names.insert(name);
                }
                (_, Some(brace))
                    if is_declared && follows("struct", brace) && word(brace) == "{" =>
                {
                    outline.members.insert(token.at);
                }
                ("=" | ";" | ",", None) => is_in_initialiser = token.text == "=",
                ("struct" | "enum" | "union", _) | (_, Some(_)) => {}
                (name, None) if is_declared && !is_in_initialiser && !name.starts_with("__") => {
                    outline.names.insert(name);
                    last_name = name;
                }
                _ => {}
            }
        }
        match open.last() {
            Some(&start) => Err((Some(code[start]), "a bracket of the formula is never closed")),
            None if outline.point.is_empty() => Err((None, "the formula does not define `sdf`")),
            None => Ok(outline),
        }
    }

    /// Notes a pair of brackets that follows `sdf`, in its prototype or its definition.
    fn mark_entry(&mut self, code: &[Token<'a>], start: usize, end: usize) {
        let before = start.checked_sub(1).map_or("", |index| code[index].text);
        if code[start].text == "(" && before == ENTRY {
            self.marks.push((code[end].at, Mark::EndOfParameters));
        } else if code[start].text == "{" && before == ")" {
            self.point = code[start - 2].text;
            self.marks
                .extend([(code[start].at + 1, Mark::StartOfBody), (code[end].at, Mark::EndOfBody)]);
        }
    }
}

fn tokens(text: &str) -> Vec<Token<'_>> {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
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
                let starts_directive = first == '#' && !is_in_directive;
                is_in_directive |= starts_directive;
                let word = rest.find(|next| !is_in_word(next)).unwrap_or(rest.len());
                let length = word.max(first.len_utf8());
                tokens.push(Token { at, text: &rest[..length], is_in_directive, starts_directive });
                length
            }
        };
    }
    tokens
}
