//! A first pass over braces, strings and comments, before the `kdl` crate sees the text.
//!
//! That parser recurses without limit through blocks and comments, backtracks exponentially
//! through nested `/-`, and blames any slip inside a block on the block's `{`.

use std::ops::Range;

use crate::scene::limits::{self, MAX_DEPTH, MAX_NODES};
use crate::scene::{Problem, Span};

/// The text with its comments and switched-off parts blanked, so that every byte keeps its place.
pub(super) struct Outline {
    bytes: Vec<u8>,
    braces: Vec<usize>,
}

/// How far the node being scanned has got.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    BeforeName,
    InEntries,
    AfterBlock,
}

struct Scanner<'a> {
    text: &'a [u8],
    outline: Outline,
    stage: Stage,
    open_braces: Vec<usize>,
    node_count: usize,
    /// A `/-` that has not yet met what it switches off.
    slashdash: Option<usize>,
    /// The start and the depth of the outermost node or block that is switched off.
    disabled: Option<(usize, usize)>,
    is_only_block_disabled: bool,
}

impl Outline {
    pub fn of(text: &str) -> Result<Self, Problem> {
        let mut scanner = Scanner {
            text: text.as_bytes(),
            outline: Self { bytes: text.into(), braces: Vec::new() },
            stage: Stage::BeforeName,
            open_braces: Vec::new(),
            node_count: 0,
            slashdash: None,
            disabled: None,
            is_only_block_disabled: false,
        };
        let mut at = 0;
        while let Some(next) = text[at..].chars().next() {
            at += scanner.step(at, next)?;
        }
        if let Some(&brace) = scanner.open_braces.last() {
            return Err(Problem::new("this `{` is never closed", mark(brace), "add a `}`"));
        }
        scanner.end_node(text.len());
        // A `/-` with nothing after it switches nothing off.
        scanner.outline.blank(scanner.slashdash.map_or(0..0, |at| at..at + 2));
        Ok(scanner.outline)
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.bytes).expect("only whole characters are blanked")
    }

    /// Puts all nodes side by side, so that the parser has no block to blame.
    pub fn flatten(&mut self) {
        for &brace in self.braces.iter() {
            if self.bytes[brace] != b' ' {
                self.bytes[brace] = b'\n';
            }
        }
    }

    fn blank(&mut self, range: Range<usize>) {
        self.bytes[range].fill(b' ');
    }
}

impl Scanner<'_> {
    /// Takes the token at `at`, and returns its length.
    fn step(&mut self, at: usize, first: char) -> Result<usize, Problem> {
        let rest = &self.text[at..];
        match rest {
            [b'/', b'/', ..] => return Ok(self.skip(at, line_length(rest))),
            [b'/', b'*', ..] => return Ok(self.skip(at, block_comment_length(rest, mark(at))?)),
            [b'/', b'-', ..] => {
                self.slashdash = self.slashdash.or(Some(at));
                return Ok(2);
            }
            [b'\\', ..] if let Some(length) = continuation_length(rest) => {
                return Ok(self.skip(at, length));
            }
            [b'{', ..] => self.open(at)?,
            [b'}', ..] => self.close(at)?,
            [b';', ..] if self.stage == Stage::BeforeName => return Ok(self.skip(at, 1)),
            [b'\n' | b'\r' | b';', ..] if self.slashdash.is_none() => self.end_node(at),
            _ if first.is_whitespace() => {}
            _ => {
                self.take_word(at)?;
                if let '"' | '#' = first {
                    return string_length(rest, mark(at));
                }
            }
        }
        Ok(first.len_utf8())
    }

    fn skip(&mut self, at: usize, length: usize) -> usize {
        self.outline.blank(at..at + length);
        length
    }

    fn take_word(&mut self, at: usize) -> Result<(), Problem> {
        let slashdash = self.slashdash.take();
        match self.stage {
            Stage::BeforeName => {
                self.disable(slashdash, false);
                self.node_count += 1;
                if self.node_count > MAX_NODES {
                    return Err(limits::too_many_nodes(mark(at)));
                }
            }
            Stage::AfterBlock if self.disabled.is_none() => {
                let hint = "put a `;` or a new line after the `}`; properties go before the `{`";
                return Err(Problem::new("a node ends with its `}`", mark(at), hint));
            }
            _ => {}
        }
        self.stage = Stage::InEntries;
        Ok(())
    }

    fn open(&mut self, at: usize) -> Result<(), Problem> {
        let slashdash = self.slashdash.take();
        self.disable(slashdash, true);
        if self.stage != Stage::InEntries && self.disabled.is_none() {
            let hint = "put it on the same line as its node, as in `union {`";
            return Err(Problem::new("this `{` belongs to no node", mark(at), hint));
        }
        self.open_braces.push(at);
        self.outline.braces.push(at);
        if self.open_braces.len() > MAX_DEPTH {
            return Err(limits::too_deep(mark(at)));
        }
        self.stage = Stage::BeforeName;
        Ok(())
    }

    fn close(&mut self, at: usize) -> Result<(), Problem> {
        self.end_node(at);
        if self.open_braces.pop().is_none() {
            let hint = "remove it, or add a `{`";
            return Err(Problem::new("this `}` closes nothing", mark(at), hint));
        }
        self.outline.braces.push(at);
        self.outline.blank(self.slashdash.take().map_or(0..0, |at| at..at + 2));
        let is_passed_over = self.is_only_block_disabled && self.end_disabled(at + 1);
        self.stage = if is_passed_over { Stage::InEntries } else { Stage::AfterBlock };
        Ok(())
    }

    fn end_node(&mut self, at: usize) {
        if !self.is_only_block_disabled && self.end_disabled(at) && self.text.get(at) == Some(&b';')
        {
            self.outline.blank(at..at + 1);
        }
        self.stage = Stage::BeforeName;
    }

    fn disable(&mut self, slashdash: Option<usize>, only_block: bool) {
        if let (Some(start), None) = (slashdash, self.disabled) {
            self.disabled = Some((start, self.open_braces.len()));
            self.is_only_block_disabled = only_block;
        }
    }

    /// Blanks what is switched off, if it began at this depth.
    fn end_disabled(&mut self, end: usize) -> bool {
        let ended = self.disabled.take_if(|(_, depth)| *depth == self.open_braces.len());
        ended.inspect(|&(start, _)| self.outline.blank(start..end)).is_some()
    }
}

fn mark(at: usize) -> Span {
    Span::new(at, 1)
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
