//! A volume's compressed bytes, which may be several streams in a row, and then anything.

use std::io::{self, Read};

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;

use crate::import::data_format::GZIP_MAGIC;

const BZIP2_MAGIC: &[u8] = b"BZh";

pub(super) struct Decompressor<'a> {
    stream: Stream<'a>,
    /// Once so many more bytes have been read, no further stream is begun.
    wanted: u64,
}

enum Stream<'a> {
    Gzip(Box<GzDecoder<&'a [u8]>>),
    Bzip2(BzDecoder<&'a [u8]>),
}

impl<'a> Decompressor<'a> {
    pub fn gzip(bytes: &'a [u8], wanted: u64) -> Self {
        Self { stream: Stream::Gzip(Box::new(GzDecoder::new(bytes))), wanted }
    }

    pub fn bzip2(bytes: &'a [u8], wanted: u64) -> Self {
        Self { stream: Stream::Bzip2(BzDecoder::new(bytes)), wanted }
    }
}

impl Read for Decompressor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = match &mut self.stream {
                Stream::Gzip(decoder) => decoder.read(buffer),
                Stream::Bzip2(decoder) => decoder.read(buffer),
            }?;
            self.wanted = self.wanted.saturating_sub(count as u64);
            *self = match &self.stream {
                _ if count > 0 || self.wanted == 0 || buffer.is_empty() => return Ok(count),
                Stream::Gzip(ended) if ended.get_ref().starts_with(GZIP_MAGIC) => {
                    Self::gzip(ended.get_ref(), self.wanted)
                }
                Stream::Bzip2(ended) if ended.get_ref().starts_with(BZIP2_MAGIC) => {
                    Self::bzip2(ended.get_ref(), self.wanted)
                }
                _ => return Ok(0),
            };
        }
    }
}
