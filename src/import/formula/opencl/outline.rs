//! What a formula's OpenCL C declares, as far as its brackets tell.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::import::formula::tokens::Token;

/// The others read files or renumber lines.
const DIRECTIVES: [&str; 10] =
    ["define", "undef", "if", "ifdef", "ifndef", "elif", "else", "endif", "pragma", "error"];

/// What the code's top level declares.
#[derive(Default)]
pub(super) struct Outline<'a> {
    pub names: BTreeSet<&'a str>,
    /// Where structs name their members.
    pub members: BTreeSet<usize>,
    /// The code's tokens outside directives.
    pub code: Vec<Token<'a>>,
    pub macros: BTreeSet<&'a str>,
    /// Its prototypes and its definitions.
    pub functions: Vec<Function>,
}

/// Each number is an index into the outline's `code`.
pub(super) struct Function {
    pub name: usize,
    /// The bracket that ends its parameters.
    pub closing: usize,
    /// Its braces, and what is between them.
    pub body: Option<RangeInclusive<usize>>,
}

/// The token at fault, a message and a hint.
pub(super) type Mistake<'a> = (Token<'a>, String, &'static str);

const PAIRS: &str = "each `(`, `[` and `{` needs its partner";

impl<'a> Outline<'a> {
    pub fn of(tokens: &[Token<'a>]) -> Result<Self, Mistake<'a>> {
        let mut outline = Self::default();
        for words in
            tokens.windows(3).filter(|words| words[1].is_in_directive && words[0].starts_directive)
        {
            if !DIRECTIVES.contains(&words[1].text) {
                return Err((
                    words[0],
                    "a formula cannot use this directive".to_owned(),
                    "it has `#define` and `#if`, and all its code is in one file",
                ));
            }
            outline.macros.extend((words[1].text == "define").then_some(words[2].text));
        }

        let code: Vec<_> = tokens.iter().filter(|token| !token.is_in_directive).copied().collect();
        let word = |index: usize| code.get(index).map_or("", |token| token.text);
        // `struct {`, or `struct Tag {`.
        let follows =
            |keyword, brace: usize| (1..=2).any(|back| word(brace.wrapping_sub(back)) == keyword);
        let (mut open, mut is_in_initialiser) = (Vec::new(), false);
        for (index, token) in code.iter().enumerate() {
            let is_declared =
                token.is_name() && ["(", "=", "[", ";", ",", "{", "}"].contains(&word(index + 1));
            match (token.text, open.last().copied()) {
                ("(" | "[" | "{", _) => open.push(index),
                (")" | "]" | "}", start) => {
                    let pairs = |&start: &usize| {
                        ["()", "[]", "{}"].contains(&&*[word(start), token.text].concat())
                    };
                    let start = start.filter(pairs).ok_or((
                        *token,
                        "the formula's brackets do not match here".to_owned(),
                        PAIRS,
                    ))?;
                    open.pop();
                    if open.is_empty() && !is_in_initialiser {
                        outline.note_brackets(&code, start..=index);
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
                }
                _ => {}
            }
        }
        if let Some(&start) = open.last() {
            return Err((
                code[start],
                "a bracket of the formula is never closed".to_owned(),
                PAIRS,
            ));
        }
        outline.names.extend(&outline.macros);
        Ok(Self { code, ..outline })
    }

    /// Notes a pair of brackets at the top level, if it has a function's parameters or its body.
    fn note_brackets(&mut self, code: &[Token<'a>], pair: RangeInclusive<usize>) {
        let Some(before) = pair.start().checked_sub(1) else { return };
        match (code[before].text, code[*pair.start()].text, self.functions.last_mut()) {
            (name, "(", _) if self.names.contains(name) => {
                self.functions.push(Function { name: before, closing: *pair.end(), body: None });
            }
            (")", "{", Some(function)) => function.body = Some(pair),
            _ => {}
        }
    }

    /// Each function that is defined, with its name and the tokens of its body.
    pub fn definitions(&self) -> impl Iterator<Item = (&Function, Token<'a>, &[Token<'a>])> {
        self.functions
            .iter()
            .filter_map(|it| Some((it, self.code[it.name], &self.code[it.body.clone()?])))
    }

    /// The last word of a function's type.
    pub fn result_of(&self, function: &Function) -> &'a str {
        function.name.checked_sub(1).map_or("", |index| self.code[index].text)
    }
}
