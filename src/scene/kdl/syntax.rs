//! The structure of a KDL 2 file: nodes, entries and braces.
//!
//! The `kdl` crate's own parser recurses without limit, backtracks exponentially through nested
//! `/-`, blames any slip in a block on its `{`, and takes seconds for each megabyte.

use std::ops::Range;

use super::atom::{Value, invalid};
use crate::scene::limits::{self, MAX_DEPTH, MAX_NODES};
use crate::scene::source::Source;
use crate::scene::{Problem, Span};

#[derive(Debug)]
pub(super) struct Element {
    pub name: String,
    /// Of the name.
    pub span: Span,
    pub entries: Vec<Entry>,
    /// `None` where it has no braces.
    pub block: Option<Vec<Element>>,
    /// The `{`, if it has one.
    pub brace: Span,
}

/// A property if it has a key, else an argument.
#[derive(Debug)]
pub(super) struct Entry {
    pub key: Option<String>,
    pub value: Value,
    pub span: Span,
}

impl Element {
    pub fn children(&self) -> &[Self] {
        self.block.as_deref().unwrap_or_default()
    }

    pub fn arguments(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.key.is_none())
    }
}

pub(super) fn parse(source: &Source) -> Result<Vec<Element>, Problem> {
    Parser { source, at: 0, depth: 0, count: 0 }.elements(None, true)
}

/// Of an entry that has been parsed, all that follows its key.
pub(super) fn value_of(source: &Source, entry: Range<usize>) -> Span {
    let mut parser = Parser { source, at: entry.start, depth: 0, count: 0 };
    let has_key =
        parser.atom().is_ok() && parser.skip_space(false).is_ok() && parser.peek() == Some('=');
    parser.at += 1;
    let start = if has_key && parser.skip_space(false).is_ok() { parser.at } else { entry.start };
    Span::new(source.base + start, entry.end - start)
}

struct Parser<'a> {
    source: &'a Source,
    at: usize,
    depth: usize,
    count: usize,
}

impl<'a> Parser<'a> {
    /// Up to the `}` that closes `opening`, or to the end. Unless they are on, they are dropped.
    fn elements(&mut self, opening: Option<Span>, are_on: bool) -> Result<Vec<Element>, Problem> {
        let mut elements = Vec::new();
        loop {
            self.skip_space(true)?;
            let is_on = !self.takes_slashdash()? && are_on;
            match (self.peek(), opening) {
                (None, None) => return Ok(elements),
                (None, Some(brace)) => {
                    return Err(Problem::new("this `{` is never closed", brace, "add a `}`"));
                }
                (Some('}'), None) => {
                    return Err(Problem::new(
                        "this `}` closes nothing",
                        self.here(),
                        "remove it, or add a `{`",
                    ));
                }
                (Some('}'), Some(_)) => {
                    self.at += 1;
                    return Ok(elements);
                }
                (Some(';'), _) => self.at += 1,
                (Some('{'), _) if is_on => {
                    let hint = "put it on the same line as its node, as in `union {`";
                    return Err(Problem::new("this `{` belongs to no node", self.here(), hint));
                }
                _ => elements.extend(self.element(is_on)?),
            }
        }
    }

    fn element(&mut self, is_on: bool) -> Result<Option<Element>, Problem> {
        self.count += 1;
        if self.count > MAX_NODES {
            return Err(limits::too_many_nodes(self.here()));
        }
        let (mut entries, mut block, mut brace) = (Vec::new(), None, Span::default());
        loop {
            self.skip_space(false)?;
            let is_part_on = !self.takes_slashdash()? && is_on;
            match self.peek() {
                None | Some(';' | '}' | '\n' | '\r') => break,
                Some(_) if is_part_on && block.is_some() => {
                    let hint =
                        "put a `;` or a new line after the `}`; properties go before the `{`";
                    return Err(Problem::new("a node ends with its `}`", self.here(), hint));
                }
                Some('{') if is_part_on => (brace, block) = (self.here(), Some(self.block(true)?)),
                Some('{') => drop(self.block(false)?),
                Some(_) => entries.extend(self.entry(is_part_on)?),
            }
        }
        match (!entries.is_empty()).then(|| entries.remove(0)) {
            None => Ok(None),
            Some(Entry { key: None, value: Value::Text(name), span }) => {
                Ok(Some(Element { name, span, entries, block, brace }))
            }
            Some(Entry { span, .. }) => {
                let hint = "to carry a node on to the next line, end the line with `\\`";
                Err(Problem::new("a node starts with its name", span, hint))
            }
        }
    }

    fn block(&mut self, is_on: bool) -> Result<Vec<Element>, Problem> {
        let brace = self.here();
        (self.at, self.depth) = (self.at + 1, self.depth + 1);
        if self.depth > MAX_DEPTH {
            return Err(limits::too_deep(brace));
        }
        let elements = self.elements(Some(brace), is_on)?;
        self.depth -= 1;
        Ok(elements)
    }

    fn entry(&mut self, is_on: bool) -> Result<Option<Entry>, Problem> {
        let start = self.at;
        let (mut key, mut value, mut end) = (None, self.atom()?, self.at);
        self.skip_space(false)?;
        while self.peek() == Some('=') {
            (self.at, end) = (self.at + 1, self.at + 1);
            self.skip_space(false)?;
            // A second `=` leaves a key that is no name.
            key = Some(if key.is_some() { "" } else { value });
            value = self.atom()?;
            end = if value.is_empty() { end } else { self.at };
        }
        if !is_on {
            return Ok(None);
        }
        let span = Span::new(self.source.base + start, end - start);
        match (key.map(Value::of), Value::of(value)) {
            (None, Some(value)) => Ok(Some(Entry { key: None, value, span })),
            (Some(Some(Value::Text(key))), Some(value)) => {
                Ok(Some(Entry { key: Some(key), value, span }))
            }
            _ => Err(invalid(&self.source.text[start..end], span)),
        }
    }

    /// All up to the next space or punctuation that is not in quotes.
    fn atom(&mut self) -> Result<&'a str, Problem> {
        let start = self.at;
        while let Some(next) = self.peek() {
            let rest = self.rest().as_bytes();
            self.at += match rest {
                [b'{' | b'}' | b';' | b'=', ..] | [b'/', b'/' | b'*', ..] => break,
                [b'\\', ..] if continuation_length(rest).is_some() => break,
                [b'"' | b'#', ..] => string_length(rest, self.here())?,
                _ if next.is_whitespace() => break,
                _ => next.len_utf8(),
            };
        }
        Ok(&self.source.text[start..self.at])
    }

    fn takes_slashdash(&mut self) -> Result<bool, Problem> {
        let start = self.at;
        while self.rest().starts_with("/-") {
            self.at += 2;
            self.skip_space(true)?;
        }
        Ok(self.at > start)
    }

    /// Comments count as space.
    fn skip_space(&mut self, crosses_lines: bool) -> Result<(), Problem> {
        while let Some(next) = self.peek() {
            let rest = self.rest().as_bytes();
            self.at += match rest {
                [b'/', b'/', ..] => line_length(rest),
                [b'/', b'*', ..] => block_comment_length(rest, self.here())?,
                [b'\\', ..] if let Some(length) = continuation_length(rest) => length,
                [b'\n' | b'\r', ..] if !crosses_lines => break,
                _ if next.is_whitespace() => next.len_utf8(),
                _ => break,
            };
        }
        Ok(())
    }

    fn rest(&self) -> &'a str {
        &self.source.text[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn here(&self) -> Span {
        Span::new(self.source.base + self.at, 1)
    }
}

fn is_newline(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn line_length(bytes: &[u8]) -> usize {
    bytes.iter().position(is_newline).unwrap_or(bytes.len())
}

/// The length of a `\` that carries a node on to the next line, with that line break.
fn continuation_length(bytes: &[u8]) -> Option<usize> {
    let gap = 1 + bytes[1..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let end = gap + if bytes[gap..].starts_with(b"//") { line_length(&bytes[gap..]) } else { 0 };
    match bytes[end..] {
        [b'\r', b'\n', ..] => Some(end + 2),
        [b'\r' | b'\n', ..] => Some(end + 1),
        _ => None,
    }
}

fn block_comment_length(bytes: &[u8], mark: Span) -> Result<usize, Problem> {
    let (mut depth, mut at) = (0, 0);
    loop {
        match &bytes[at..] {
            [] => return Err(Problem::new("this comment is never closed", mark, "add `*/`")),
            [b'/', b'*', ..] => (depth, at) = (depth + 1, at + 2),
            [b'*', b'/', ..] if depth == 1 => return Ok(at + 2),
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
}

/// The length of the quoted, raw or multi-line string that starts `bytes`, or of the bare `#`s.
fn string_length(bytes: &[u8], mark: Span) -> Result<usize, Problem> {
    let hashes = bytes.iter().take_while(|&&byte| byte == b'#').count();
    let quotes = match &bytes[hashes..] {
        [b'"', b'"', b'"', ..] => 3,
        [b'"', ..] => 1,
        _ => return Ok(hashes),
    };
    let closer: Vec<u8> = bytes[..hashes + quotes].iter().rev().copied().collect();
    let mut at = closer.len();
    while let Some(byte) = bytes.get(at) {
        at += match byte {
            _ if bytes[at..].starts_with(&closer) => return Ok(at + closer.len()),
            b'\\' if hashes == 0 => {
                let gap = bytes[at + 1..].iter().take_while(|byte| byte.is_ascii_whitespace());
                1 + gap.count().max(1)
            }
            _ if quotes == 1 && is_newline(byte) => break,
            _ => 1,
        };
    }
    Err(Problem::new("this text is never closed", mark, "add a `\"` at its end"))
}
