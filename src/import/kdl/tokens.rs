//! Where KDL's lines, comments and strings end. Each length is in bytes, from the start of `text`.

pub(super) fn is_newline(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

pub(super) fn line_length(text: &str) -> usize {
    text.find(is_newline).unwrap_or(text.len())
}

/// The length of a `\` that carries a node on to the next line, with that line break.
pub(super) fn continuation_length(text: &str) -> Option<usize> {
    let mut rest = &text[1..];
    loop {
        rest = rest.trim_start_matches(|next: char| next.is_whitespace() && !is_newline(next));
        rest = &rest[match rest.as_bytes() {
            [b'/', b'*', ..] => block_comment_length(rest)?,
            [b'/', b'/', ..] => line_length(rest),
            _ => break,
        }..];
    }
    let after = rest.strip_prefix("\r\n").or(rest.strip_prefix(is_newline));
    after.or(rest.is_empty().then_some("")).map(|after| text.len() - after.len())
}

/// `None` if it is never closed. Such comments nest.
pub(super) fn block_comment_length(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (0, 0);
    loop {
        match &text.as_bytes()[at..] {
            [] => return None,
            [b'/', b'*', ..] => (depth, at) = (depth + 1, at + 2),
            [b'*', b'/', ..] if depth == 1 => return Some(at + 2),
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
}

/// The length of a quoted, raw or multi-line string, or of bare `#`s. `None` if it is never closed.
pub(super) fn string_length(text: &str) -> Option<usize> {
    let hashes = text.bytes().take_while(|&byte| byte == b'#').count();
    let quotes = match &text.as_bytes()[hashes..] {
        [b'"', b'"', b'"', ..] => 3,
        [b'"', ..] => 1,
        _ => return Some(hashes),
    };
    let closer: String = text[..hashes + quotes].chars().rev().collect();
    let mut rest = &text[closer.len()..];
    while !rest.starts_with(&closer) {
        let mut characters = rest.chars();
        rest = match characters.next()? {
            // A backslash escapes all the space after it, or else one character.
            '\\' if hashes == 0 && characters.next()?.is_whitespace() => {
                characters.as_str().trim_start()
            }
            next if quotes == 1 && is_newline(next) => return None,
            _ => characters.as_str(),
        };
    }
    Some(text.len() - rest.len() + closer.len())
}
