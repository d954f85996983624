//! The text of a scene's files, and places in it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::diagnostic::abridged;
use crate::console::Printable;

/// The files of a scene, its own first. A [`Span`] counts bytes through all of them in turn.
#[derive(Debug)]
pub(crate) struct Sources {
    texts: Vec<Source>,
    /// The digests of its fonts, pictures, meshes and volumes.
    digests: Vec<[u8; 32]>,
    /// Every file that has been read for it.
    pub paths: Vec<PathBuf>,
    is_implied: bool,
}

#[derive(Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub name: String,
    pub text: String,
    /// The offset of its first byte.
    pub base: usize,
    /// Whether bytes that are not UTF-8 have become U+FFFD in the text.
    pub is_lossy: bool,
}

impl Source {
    /// The line that has this byte, counting from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.text[..offset].replace("\r\n", "\n").matches(['\n', '\r']).count() + 1
    }
}

impl Sources {
    pub fn new(path: &Path, bytes: &[u8]) -> Self {
        let mut sources = Self {
            texts: Vec::new(),
            digests: Vec::new(),
            paths: vec![path.to_owned()],
            is_implied: false,
        };
        sources.add(path, bytes);
        sources
    }

    /// The text is not in the file, but is what that stands for.
    pub fn implied(path: &Path, text: &str) -> Self {
        Self { is_implied: true, ..Self::new(path, text.as_bytes()) }
    }

    pub fn is_implied(&self) -> bool {
        self.is_implied
    }

    /// Whether `span` is in text that the user has.
    pub fn is_written(&self, span: Span) -> bool {
        !self.is_implied || self.find(span).0.base > 0
    }

    pub fn add(&mut self, path: &Path, bytes: &[u8]) -> &Source {
        let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
        self.texts.push(Source {
            path: path.to_owned(),
            name: path.printable(),
            text: text.into_owned(),
            base: self.end(),
            is_lossy,
        });
        &self.texts[self.texts.len() - 1]
    }

    /// Counts a file's bytes towards the scene's digest, and returns their own.
    pub fn add_binary(&mut self, bytes: &[u8]) -> [u8; 32] {
        *self.digests.push_mut(Sha256::digest(bytes).into())
    }

    /// A digest of all that the files hold, whatever they are called.
    pub fn digest(&self) -> [u8; 32] {
        let texts = self.texts.iter().skip(self.is_implied.into());
        let texts = texts.map(|source| Sha256::digest(&source.text).into());
        Sha256::digest(texts.chain(self.digests.clone()).collect::<Vec<_>>().concat()).into()
    }

    /// A digest of the files so far that are not its text.
    pub fn binary_digest(&self) -> [u8; 32] {
        Sha256::digest(self.digests.concat()).into()
    }

    pub fn main(&self) -> &Source {
        &self.texts[0]
    }

    /// The offset past all files. One byte lies between two, so that a file's end is a place in
    /// that file.
    pub fn end(&self) -> usize {
        self.texts.last().map_or(0, |last| last.base + last.text.len() + 1)
    }

    /// The word at `span`, then its file and line.
    pub fn describe(&self, span: Span) -> (String, String) {
        let (source, range) = self.find(span);
        let line = self.is_written(span).then(|| format!(":{}", source.line_of(range.start)));
        let place = source.name.clone() + &line.unwrap_or_default();
        (abridged(&source.text[range]), place)
    }

    /// The file that `span` is in, and its bytes there.
    pub fn find(&self, span: Span) -> (&Source, Range<usize>) {
        let Range { start, end } = span.range();
        let source = &self.texts[self.texts.partition_point(|source| source.base <= start) - 1];
        (source, start - source.base..end - source.base)
    }
}

/// A range of bytes in [`Sources`].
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
