//! All that is written to the terminal.
//!
//! A terminal obeys control characters, and scenes and file names may be anyone's, so those
//! characters are spelt out as `\u{1b}`.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use crate::error::{ErrorKind, Result};

/// Writes a line to stderr, as `eprintln!` does, but never panics.
macro_rules! log {
    ($($arguments:tt)*) => {
        $crate::console::log_line(format_args!($($arguments)*))
    };
}
pub(crate) use log;

pub(crate) fn log_line(line: fmt::Arguments) {
    // A job goes on when its log is closed or full, and there is nowhere to say so.
    let _ = io::stderr().write_all(printable_lines(&format!("{line}\n")).as_bytes());
}

/// A measure, to four significant figures.
pub(crate) fn four_figures(value: f64) -> String {
    let rounded = format!("{value:.3e}").parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// Writes a line of results to stdout. A reader that has seen enough, as `head` has, is no failure.
pub(crate) fn print(line: &str) -> Result<()> {
    match writeln!(io::stdout(), "{}", printable_lines(line)) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(ErrorKind::Io.error(format!("cannot print: {error}")))
        }
        _ => Ok(()),
    }
}

/// A user's text as part of one line of a message.
pub(crate) trait Printable {
    fn printable(&self) -> String;
}

impl Printable for str {
    fn printable(&self) -> String {
        escape(self, &[])
    }
}

impl Printable for Path {
    fn printable(&self) -> String {
        self.to_string_lossy().printable()
    }
}

/// A whole message, which keeps its line breaks and tabs.
pub(crate) fn printable_lines(text: &str) -> String {
    escape(text, &['\n', '\t'])
}

/// Whether a terminal would obey `character`. Those that reorder a line count too.
fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, kept: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) && !kept.contains(&character) {
            escaped.extend(character.escape_unicode());
        } else {
            escaped.push(character);
        }
    }
    escaped
}
