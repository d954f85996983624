//! The structure of a KDL 2 file: nodes, entries and braces.
//!
//! The `kdl` crate's own parser recurses without limit, backtracks exponentially through nested
//! `/-`, blames any slip in a block on its `{`, and takes seconds for each megabyte.

use std::ops::Range;

use smol_str::SmolStr;

use super::atom::{Value, invalid, unclosed};
use super::tokens::{
    block_comment_length, continuation_length, is_newline, line_length, string_length,
};
use crate::scene::limits::{self, MAX_DEPTH, MAX_NODES};
use crate::scene::source::Source;
use crate::scene::{Diagnostic, Span};

#[derive(Debug)]
pub(super) struct Element {
    pub name: SmolStr,
    /// The span of the name.
    pub span: Span,
    pub entries: Box<[Entry]>,
    /// `None` where it has no braces.
    pub block: Option<Box<[Element]>>,
    /// The span of the `{`, if the node has one.
    pub brace: Span,
    /// The span of all of it.
    pub whole: Span,
}

/// A property if it has a key, else an argument.
#[derive(Debug)]
pub(super) struct Entry {
    pub key: Option<SmolStr>,
    pub value: Value,
    /// The type annotation, as in `(f32)1`.
    pub annotation: Option<Box<SmolStr>>,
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

pub(super) fn parse(source: &Source) -> Result<Vec<Element>, Diagnostic> {
    Parser::new(source, 0).elements(None, true).map(Vec::from)
}

/// The span of a parsed entry's value, which is all that follows its key and its annotation.
pub(super) fn value_of(source: &Source, entry: Range<usize>) -> Span {
    let mut parser = Parser::new(source, entry.start);
    let has_key =
        parser.atom().is_ok() && parser.skip_space(false).is_ok() && parser.peek() == Some('=');
    parser.at += 1;
    if !has_key || parser.skip_space(false).is_err() {
        parser.at = entry.start;
    }
    parser.annotation();
    Span::new(source.base + parser.at, entry.end - parser.at)
}

struct Parser<'a> {
    source: &'a Source,
    at: usize,
    depth: usize,
    count: usize,
    /// What the nodes that are still open have so far. Each then takes just the room that it needs.
    elements: Vec<Element>,
    entries: Vec<Entry>,
}

impl<'a> Parser<'a> {
    fn new(source: &'a Source, at: usize) -> Self {
        Self { source, at, depth: 0, count: 0, elements: Vec::new(), entries: Vec::new() }
    }

    /// Parses nodes up to the `}` that closes `opening`, or to the end. They are dropped unless
    /// `are_on`.
    fn elements(
        &mut self,
        opening: Option<Span>,
        are_on: bool,
    ) -> Result<Box<[Element]>, Diagnostic> {
        let first = self.elements.len();
        loop {
            self.skip_space(true)?;
            let is_on = !self.takes_slashdash()? && are_on;
            match (self.peek(), opening) {
                (None, None) => break,
                (None, Some(brace)) => {
                    return Err(Diagnostic::new("this `{` is never closed", brace, "add a `}`"));
                }
                (Some('}'), None) => {
                    return Err(Diagnostic::new(
                        "this `}` closes nothing",
                        self.here(),
                        "remove it, or add a `{`",
                    ));
                }
                (Some('}'), Some(_)) => {
                    self.at += 1;
                    break;
                }
                (Some(';'), _) => self.at += 1,
                (Some('{'), _) if is_on => {
                    let hint = "put it on the same line as its node, as in `union {`";
                    return Err(Diagnostic::new("this `{` belongs to no node", self.here(), hint));
                }
                _ => {
                    let element = self.element(is_on)?;
                    self.elements.extend(element);
                }
            }
        }
        Ok(self.elements.drain(first..).collect())
    }

    fn element(&mut self, is_on: bool) -> Result<Option<Element>, Diagnostic> {
        self.count += 1;
        if self.count > MAX_NODES {
            return Err(limits::too_many_nodes(self.here()));
        }
        let (first, mut block, mut brace) = (self.entries.len(), None, Span::default());
        let mut end = self.at;
        loop {
            self.skip_space(false)?;
            let is_part_on = !self.takes_slashdash()? && is_on;
            match self.peek() {
                None | Some(';' | '}') => break,
                Some(next) if is_newline(next) => break,
                Some(_) if is_part_on && block.is_some() => {
                    let hint =
                        "put a `;` or a new line after the `}`; properties go before the `{`";
                    return Err(Diagnostic::new("a node ends with its `}`", self.here(), hint));
                }
                Some('{') if is_part_on => (brace, block) = (self.here(), Some(self.block(true)?)),
                Some('{') => drop(self.block(false)?),
                Some(_) => {
                    let entry = self.entry(is_part_on)?;
                    end =
                        entry.as_ref().map_or(self.at, |it| it.span.range().end - self.source.base);
                    self.entries.extend(entry);
                    continue;
                }
            }
            end = self.at;
        }
        let mut entries = self.entries.drain(first..);
        match entries.next() {
            None => Ok(None),
            Some(Entry { key: None, value: Value::Text(name), span, .. }) => {
                let start = span.range().start;
                let whole = Span::new(start, self.source.base + end - start);
                Ok(Some(Element { name, span, entries: entries.collect(), block, brace, whole }))
            }
            Some(Entry { span, .. }) => {
                let hint = "to carry a node on to the next line, end the line with `\\`";
                Err(Diagnostic::new("a node starts with its name", span, hint))
            }
        }
    }

    fn block(&mut self, is_on: bool) -> Result<Box<[Element]>, Diagnostic> {
        let brace = self.here();
        (self.at, self.depth) = (self.at + 1, self.depth + 1);
        if self.depth > MAX_DEPTH {
            return Err(limits::too_deep(brace));
        }
        let elements = self.elements(Some(brace), is_on)?;
        self.depth -= 1;
        Ok(elements)
    }

    fn entry(&mut self, is_on: bool) -> Result<Option<Entry>, Diagnostic> {
        let start = self.at;
        let mut annotation = self.annotation();
        let (mut key, mut value, mut end) = (None, self.atom()?, self.at);
        self.skip_space(false)?;
        while self.peek() == Some('=') {
            (self.at, end) = (self.at + 1, self.at + 1);
            self.skip_space(false)?;
            // A second `=`, or an annotation before the key, leaves a key that is no name.
            key = Some(if key.is_some() || annotation.is_some() { "" } else { value });
            (annotation, value) = (self.annotation(), self.atom()?);
            end = if value.is_empty() { end } else { self.at };
        }
        if !is_on {
            return Ok(None);
        }
        let (text, span) =
            (&self.source.text[start..end], Span::new(self.source.base + start, end - start));
        if self.source.is_lossy && text.contains(char::REPLACEMENT_CHARACTER) {
            let hint = "the file is in another encoding, such as Windows-1252; have your editor save it as UTF-8";
            return Err(Diagnostic::new("this text is not UTF-8", span, hint));
        }
        match (key.map(Value::of), Value::of(value)) {
            (None, Some(value)) => Ok(Some(Entry { key: None, value, annotation, span })),
            (Some(Some(Value::Text(key))), Some(value)) => {
                Ok(Some(Entry { key: Some(key), value, annotation, span }))
            }
            _ => Err(invalid(text, span)),
        }
    }

    /// Takes a name in brackets that has a value after it. Other brackets are left, to be refused as
    /// an expression with no quotes.
    fn annotation(&mut self) -> Option<Box<SmolStr>> {
        let start = self.at;
        let mut read = || {
            self.rest().starts_with('(').then(|| self.at += 1)?;
            self.skip_space(false).ok()?;
            let name =
                Box::new(self.atom_until(Some(b')')).ok().and_then(Value::of)?.as_text()?.into());
            self.skip_space(false).ok()?;
            self.rest().starts_with(')').then(|| self.at += 1)?;
            self.skip_space(false).ok()?;
            self.peek().filter(|&next| !is_newline(next) && !"{};=/".contains(next)).map(|_| name)
        };
        let name = read();
        if name.is_none() {
            self.at = start;
        }
        name
    }

    /// Takes all up to the next space or punctuation that is not in quotes.
    fn atom(&mut self) -> Result<&'a str, Diagnostic> {
        self.atom_until(None)
    }

    fn atom_until(&mut self, closer: Option<u8>) -> Result<&'a str, Diagnostic> {
        let start = self.at;
        while let Some(next) = self.peek() {
            let rest = self.rest();
            self.at += match rest.as_bytes() {
                [b'{' | b'}' | b';' | b'=', ..] | [b'/', b'/' | b'*' | b'-', ..] => break,
                [first, ..] if Some(*first) == closer => break,
                [b'\\', ..] if continuation_length(rest).is_some() => break,
                [b'"' | b'#', ..] => string_length(rest).ok_or_else(|| {
                    unclosed(&self.source.text[start..self.at], rest, self.here())
                })?,
                _ if next.is_whitespace() => break,
                _ => next.len_utf8(),
            };
        }
        Ok(&self.source.text[start..self.at])
    }

    fn takes_slashdash(&mut self) -> Result<bool, Diagnostic> {
        let start = self.at;
        while self.rest().starts_with("/-") {
            self.at += 2;
            self.skip_space(true)?;
        }
        Ok(self.at > start)
    }

    /// Skips white space and comments.
    fn skip_space(&mut self, crosses_lines: bool) -> Result<(), Diagnostic> {
        while let Some(next) = self.peek() {
            let rest = self.rest();
            self.at += match rest.as_bytes() {
                [b'/', b'/', ..] => line_length(rest),
                [b'/', b'*', ..] => block_comment_length(rest).ok_or_else(|| {
                    Diagnostic::new("this comment is never closed", self.here(), "add `*/`")
                })?,
                [b'\\', ..] if let Some(length) = continuation_length(rest) => length,
                _ if is_newline(next) && !crosses_lines => break,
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
