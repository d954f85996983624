//! The error that reaches users.

use std::fmt;

use crate::console::printable_lines;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What failed, where, and what to do about it, as a message for a person.
#[derive(thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What an [`Error`] is about, for a program that handles some failures itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A scene has a mistake or is past a limit, or a file that it names cannot be used.
    Scene,
    /// An option or an argument is out of range, or does not fit the call.
    InvalidInput,
    /// A file cannot be read or written.
    Io,
    /// OpenCL is missing, has no such device, or has failed.
    Device,
    /// There is too little memory on the host or on the device.
    OutOfMemory,
    /// OpenGL, the window system, or sharing with them is missing or has failed.
    Graphics,
    /// The user has stopped the work.
    Interrupted,
    /// Any other failure, such as one from [`Error::other`].
    Other,
}

impl Error {
    /// An error of your own, as for the work that [`Link::acquire`](crate::interop::Link::acquire) runs.
    pub fn other(cause: impl fmt::Display) -> Self {
        ErrorKind::Other.error(cause.to_string())
    }

    /// What the error is about. The message is for people, and its words may change.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl ErrorKind {
    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: printable_lines(&message.into()) }
    }
}

/// The message itself, so that `?` in `main` shows a source excerpt with its line breaks.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
