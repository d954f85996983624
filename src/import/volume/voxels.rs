//! A volume's numbers, from however they are stored to 16 bits each.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use super::codebook::ValueStatistics;
use super::decompress::Decompressor;
use crate::import::data_format::Reason;
use crate::process::memory;

const MAX_SIDE: usize = 16_384;
const MAX_VOXELS: usize = 1 << 30;
/// Deflate can do no better. Bzip2 has no useful bound.
const MAX_COMPRESSION: usize = 1032;
const VALUES_AT_ONCE: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    Signed(usize),
    Unsigned(usize),
    Float(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Raw,
    Gzip,
    Bzip2,
    Text,
}

/// Where and how a file holds its voxels.
pub(super) struct Storage<'a> {
    pub bytes: &'a [u8],
    pub encoding: Encoding,
    /// How many bytes come before the voxels, once decompressed.
    pub skip: usize,
    pub scalar: Scalar,
    pub is_big_endian: bool,
    /// The voxels along each axis, with X fastest.
    pub size: [usize; 3],
    /// The lengths of the other axes, such as time, that come before X, before Y, before Z and after
    /// Z. Only the first place along each is read.
    pub repeats: [usize; 4],
}

/// A voxel's value is `values[code]`.
pub(super) struct Voxels {
    pub codes: Vec<u16>,
    /// See [`super::codebook::Codebook::values`].
    pub values: Vec<f64>,
}

impl Scalar {
    pub fn bytes(self) -> usize {
        let (Self::Signed(bytes) | Self::Unsigned(bytes) | Self::Float(bytes)) = self;
        bytes
    }
}

impl Storage<'_> {
    /// Reads the voxels in two passes, so that it allocates nothing until it knows that all are
    /// there.
    pub fn read(&self) -> Result<Voxels, Reason> {
        self.check_size()?;
        let mut statistics =
            ValueStatistics::new(self.scalar.bytes() <= 2 && self.encoding != Encoding::Text);
        self.scan(|values| statistics.add(values))?;
        let codebook = statistics.codebook().ok_or("none of its values is a number")?;
        let mut codes =
            memory::with_capacity(self.size.iter().product()).map_err(|error| error.to_string())?;
        self.scan(|values| codebook.encode(values, &mut codes))?;
        Ok(Voxels { codes, values: codebook.values })
    }

    /// How many volumes there are.
    pub fn frames(&self) -> usize {
        self.repeats.into_iter().fold(1, usize::saturating_mul)
    }

    /// The `skip` for voxels that are the last thing in the file.
    pub fn skip_to_end(&self) -> Result<usize, Reason> {
        let length = match self.decompressor(u64::MAX) {
            None => self.bytes.len(),
            Some(input) => {
                let most =
                    self.total_bytes().saturating_add(crate::import::loader::MAX_FILE_BYTES) as u64;
                self.check_size()?;
                io::copy(&mut input.take(most), &mut io::sink())
                    .map_err(|error| self.explained(&error))? as usize
            }
        };
        Ok(length.saturating_sub(self.total_bytes()))
    }

    fn decompressor(&self, wanted: u64) -> Option<Decompressor<'_>> {
        match self.encoding {
            Encoding::Gzip => Some(Decompressor::gzip(self.bytes, wanted)),
            Encoding::Bzip2 => Some(Decompressor::bzip2(self.bytes, wanted)),
            Encoding::Raw | Encoding::Text => None,
        }
    }

    fn described(&self) -> String {
        let [x, y, z] = self.size;
        format!("{x} x {y} x {z} voxels")
    }

    fn total_bytes(&self) -> usize {
        let factors = self.size.iter().copied().chain([self.frames(), self.scalar.bytes()]);
        factors.fold(1, usize::saturating_mul)
    }

    fn check_size(&self) -> Result<(), Reason> {
        let (count, held) =
            (self.size.into_iter().fold(1, usize::saturating_mul), self.bytes.len());
        let needed = self.total_bytes().saturating_add(self.skip);
        let least = match self.encoding {
            Encoding::Raw => needed,
            Encoding::Gzip => needed / MAX_COMPRESSION,
            Encoding::Bzip2 => 0,
            Encoding::Text => count,
        };
        let fault = match () {
            () if count == 0 => "which is none".to_owned(),
            () if least > held || needed == usize::MAX => {
                format!("and is cut short: it holds only {held} bytes")
            }
            () if count > MAX_VOXELS || self.size.iter().any(|&side| side > MAX_SIDE) => {
                format!("and the limit is {MAX_VOXELS} in all, and {MAX_SIDE} a side")
            }
            () => return Ok(()),
        };
        Err(format!("it claims {}, {fault}", self.described()))
    }

    fn scan(&self, mut take: impl FnMut(&[f64])) -> Result<(), Reason> {
        let wanted = self.total_bytes().saturating_add(self.skip) as u64;
        let has_more = match self.decompressor(wanted) {
            Some(input) => self.scan_binary(input, &mut take),
            None if self.encoding == Encoding::Text => self.scan_text(&mut take),
            // Raw data may end with anything.
            None => self.scan_binary(self.bytes, &mut take).map(|_| false),
        };
        if has_more.map_err(|error| self.explained(&error))? {
            return Err(format!("it holds more than the {} that it claims", self.described()));
        }
        Ok(())
    }

    fn explained(&self, error: &io::Error) -> Reason {
        match error.kind() {
            ErrorKind::UnexpectedEof => {
                format!("it is cut short of the {} that it claims", self.described())
            }
            _ => format!("its data is damaged: {error}"),
        }
    }

    /// The first volume's numbers in the file's order: how many to pass over, then how many to take.
    fn runs(&self) -> impl Iterator<Item = (usize, usize)> {
        let ([x, y, z], [before_x, before_y, before_z, _]) = (self.size, self.repeats);
        let row_stride = before_x * x * before_y;
        let slice_stride = row_stride * y * before_z;
        let (runs_in_row, length) = if before_x == 1 { (1, x) } else { (x, 1) };
        let rows = (0..y * z).map(move |row| row / y * slice_stride + row % y * row_stride);
        let starts =
            rows.flat_map(move |row| (0..runs_in_row).map(move |run| row + run * before_x));
        starts.scan(0, move |end, start| {
            Some((start - std::mem::replace(end, start + length), length))
        })
    }

    /// Returns whether the data goes on beyond a single volume.
    fn scan_binary(&self, input: impl Read, take: &mut dyn FnMut(&[f64])) -> io::Result<bool> {
        let (mut input, width) = (BufReader::with_capacity(1 << 16, input), self.scalar.bytes());
        skip_bytes(&mut input, self.skip)?;
        let (mut bytes, mut values, mut runs) = (Vec::new(), Vec::new(), self.runs().peekable());
        while let Some((gap, length)) = runs.next() {
            skip_bytes(&mut input, gap * width)?;
            let start = bytes.len();
            bytes.resize(start + length * width, 0);
            input.read_exact(&mut bytes[start..])?;
            if bytes.len() >= VALUES_AT_ONCE * width || runs.peek().is_none() {
                self.convert(&bytes, &mut values);
                take(&values);
                bytes.clear();
            }
        }
        Ok(self.frames() == 1 && !input.fill_buf()?.is_empty())
    }

    fn convert(&self, bytes: &[u8], values: &mut Vec<f64>) {
        macro_rules! each {
            ($number:ty) => {
                values.extend(bytes.as_chunks().0.iter().map(|&bytes| match self.is_big_endian {
                    true => <$number>::from_be_bytes(bytes) as f64,
                    false => <$number>::from_le_bytes(bytes) as f64,
                }))
            };
        }
        values.clear();
        match self.scalar {
            Scalar::Signed(1) => each!(i8),
            Scalar::Signed(2) => each!(i16),
            Scalar::Signed(4) => each!(i32),
            Scalar::Signed(_) => each!(i64),
            Scalar::Unsigned(1) => each!(u8),
            Scalar::Unsigned(2) => each!(u16),
            Scalar::Unsigned(4) => each!(u32),
            Scalar::Unsigned(_) => each!(u64),
            Scalar::Float(4) => each!(f32),
            Scalar::Float(_) => each!(f64),
        }
    }

    fn scan_text(&self, take: &mut dyn FnMut(&[f64])) -> io::Result<bool> {
        let text = encoding_rs::UTF_8.decode(&self.bytes[self.skip.min(self.bytes.len())..]).0;
        let mut words = text.split([' ', '\t', '\n', '\r', ',']).filter(|word| !word.is_empty());
        for (gap, length) in self.runs() {
            words.by_ref().take(gap).for_each(drop);
            for _ in 0..length {
                let word = words.next().ok_or(ErrorKind::UnexpectedEof)?;
                take(&[word
                    .parse()
                    .map_err(|_| io::Error::other(format!("`{word}` is no number")))?]);
            }
        }
        Ok(self.frames() == 1 && words.next().is_some())
    }
}

fn skip_bytes(input: &mut impl BufRead, mut count: usize) -> io::Result<()> {
    while count > 0 {
        let step = input.fill_buf()?.len().min(count);
        if step == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        input.consume(step);
        count -= step;
    }
    Ok(())
}
