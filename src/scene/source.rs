//! A scene file's text, and places in it.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use crate::error::{Error, Result};

#[derive(Debug)]
pub(crate) struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path, max_mebibytes: u64) -> Result<Self> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take((max_mebibytes << 20) + 1).read_to_end(&mut bytes))
            .map_err(|error| {
                let hint = match error.kind() {
                    io::ErrorKind::NotFound => "; check the name and the current folder",
                    io::ErrorKind::IsADirectory => "; name a .kdl or .json file in it",
                    _ => "",
                };
                Error::new(format!("cannot read {name}: {error}{hint}"))
            })?;
        Self::new(&name, &bytes, max_mebibytes)
    }

    pub fn new(name: &str, bytes: &[u8], max_mebibytes: u64) -> Result<Self> {
        if bytes.len() as u64 > max_mebibytes << 20 {
            return Err(Error::new(format!(
                "{name} is larger than {max_mebibytes} MiB, the limit for its format"
            )));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        Ok(Self { name: name.to_owned(), text: text.into_owned() })
    }
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(start: usize, length: usize) -> Self {
        Self { start: start as u32, end: (start + length) as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}
