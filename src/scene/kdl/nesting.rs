//! Checks braces, strings and comments before the `kdl` crate sees them.
//!
//! That parser recurses without limit, backtracks exponentially through nested `/-`, and reports
//! an unclosed brace far from its cause.

use crate::scene::{Problem, Span};

const MAX_DEPTH: usize = 256;
const MAX_DISABLED_DEPTH: usize = 6;

pub(super) fn check(text: &str) -> Result<(), Problem> {
    let bytes = text.as_bytes();
    // Each open brace, with how many of the blocks up to it are switched off.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut after_slashdash = false;
    let mut at = 0;
    while at < bytes.len() {
        let mark = Span::new(at, 1);
        at += match &bytes[at..] {
            rest @ [b'/', b'/', ..] => rest.iter().position(is_newline).unwrap_or(rest.len()),
            rest @ [b'/', b'*', ..] => block_comment_length(rest, mark)?,
            [b'/', b'-', ..] => {
                after_slashdash = true;
                2
            }
            rest @ [b'"' | b'#', ..] => string_length(rest, mark)?,
            [b'{', ..] => {
                let disabled =
                    open.last().map_or(0, |brace| brace.1) + usize::from(after_slashdash);
                open.push((at, disabled));
                after_slashdash = false;
                if open.len() > MAX_DEPTH {
                    return Err(too_deep("braces", MAX_DEPTH, mark));
                }
                if disabled > MAX_DISABLED_DEPTH {
                    return Err(too_deep(
                        "blocks switched off with `/-`",
                        MAX_DISABLED_DEPTH,
                        mark,
                    ));
                }
                1
            }
            [b'}', ..] if open.pop().is_none() => {
                return Err(Problem::new(
                    "this `}` closes nothing",
                    mark,
                    "remove it, or add a `{`",
                ));
            }
            [b'}', ..] => {
                after_slashdash = false;
                1
            }
            _ => 1,
        };
    }
    match open.last() {
        Some(&(at, _)) => {
            Err(Problem::new("this `{` is never closed", Span::new(at, 1), "add a `}`"))
        }
        None => Ok(()),
    }
}

fn is_newline(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn too_deep(what: &str, limit: usize, span: Span) -> Problem {
    Problem::new(
        format!("{what} nest more than {limit} deep"),
        span,
        "put them side by side instead",
    )
}

fn block_comment_length(bytes: &[u8], mark: Span) -> Result<usize, Problem> {
    let (mut depth, mut at) = (0, 0);
    loop {
        match &bytes[at..] {
            [] => return Err(Problem::new("this comment is never closed", mark, "add `*/`")),
            _ if depth > MAX_DEPTH => return Err(too_deep("comments", MAX_DEPTH, mark)),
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
                1 + bytes[at + 1..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_whitespace())
                    .count()
                    .max(1)
            }
            _ if quotes == 1 && is_newline(byte) => break,
            _ => 1,
        };
    }
    Err(Problem::new("this text is never closed", mark, "add a `\"` at its end"))
}
