//! The error that reaches users.

use std::fmt;

use crate::console::printable_lines;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What failed, where, and what to do about it, as a message for a person.
#[derive(thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
}

impl Error {
    /// An error of your own, as for the work that [`Link::acquire`](crate::interop::Link::acquire) runs.
    pub fn other(cause: impl fmt::Display) -> Self {
        Self::new(cause.to_string())
    }

    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: printable_lines(&message.into()) }
    }
}

/// The message itself, so that `?` in `main` shows a source excerpt with its line breaks.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
