//! A volume's numbers, from however they are stored to 16 bits each.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;

use super::Reason;

const MAX_SIDE: usize = 16_384;
const MAX_VOXELS: usize = 1 << 30;
/// Deflate can do no better.
const MAX_COMPRESSION: usize = 1032;
/// Programs mark what was not measured with NaN, or with a number like the greatest there is.
const NO_DATA: f64 = 1e30;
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
    Text,
}

/// Where and how a file holds its voxels.
pub(super) struct Storage<'a> {
    pub bytes: &'a [u8],
    pub encoding: Encoding,
    /// So many bytes come first, once decompressed.
    pub skip: usize,
    pub scalar: Scalar,
    pub is_big_endian: bool,
    /// X is the fastest.
    pub size: [usize; 3],
    /// How many such volumes there are in a row. The first is read.
    pub frames: usize,
}

/// A voxel's value is `least + step * code`.
pub(super) struct Voxels {
    pub codes: Vec<u16>,
    pub least: f64,
    pub step: f64,
    /// Whether neighbours that differ have come to have one code.
    pub merges: bool,
}

impl Scalar {
    pub fn bytes(self) -> usize {
        let (Self::Signed(bytes) | Self::Unsigned(bytes) | Self::Float(bytes)) = self;
        bytes
    }
}

impl Storage<'_> {
    /// It goes over them twice, so that it allocates nothing until it knows that all are there.
    pub fn read(&self) -> Result<Voxels, Reason> {
        self.check_size()?;
        let (mut least, mut most, mut is_whole) = (f64::INFINITY, f64::NEG_INFINITY, true);
        self.scan(|values| {
            for &value in values.iter().filter(|value| value.abs() < NO_DATA) {
                least = if value < least { value } else { least };
                most = if value > most { value } else { most };
                is_whole &= value == f64::from(value as i32);
            }
        })?;
        if least > most {
            return Err("none of its values is a number".to_owned());
        }
        // Whole numbers get whole codes, and so stay exact.
        let density = match f64::from(u16::MAX) / (most - least) {
            f64::INFINITY => f64::from(u16::MAX),
            density @ 1.0.. if is_whole => density.floor(),
            density => density,
        };
        let (mut codes, mut merges) = (Vec::with_capacity(self.size.iter().product()), false);
        self.scan(|values| {
            let above = |value: &f64| if value.abs() < NO_DATA { value - least } else { 0.0 };
            codes.extend(values.iter().map(|value| (above(value) * density + 0.5) as u16));
            if !(merges || is_whole && density >= 1.0) {
                let mut pairs =
                    values.windows(2).zip(codes[codes.len() - values.len()..].windows(2));
                merges = pairs
                    .any(|(own, codes)| above(&own[0]) != above(&own[1]) && codes[0] == codes[1]);
            }
        })?;
        Ok(Voxels { codes, least, step: density.recip(), merges })
    }

    fn described(&self) -> String {
        let [x, y, z] = self.size;
        format!("{x} x {y} x {z} voxels")
    }

    pub fn total_bytes(&self) -> usize {
        let factors = self.size.iter().copied().chain([self.frames, self.scalar.bytes()]);
        factors.fold(1, usize::saturating_mul)
    }

    fn check_size(&self) -> Result<(), Reason> {
        let (count, held) =
            (self.size.into_iter().fold(1, usize::saturating_mul), self.bytes.len());
        let needed = self.total_bytes().saturating_add(self.skip);
        let least = match self.encoding {
            Encoding::Raw => needed,
            Encoding::Gzip => needed / MAX_COMPRESSION,
            Encoding::Text => count,
        };
        let fault = match () {
            () if count == 0 => "which is none".to_owned(),
            () if least > held => format!("and is cut short: it holds only {held} bytes"),
            () if count > MAX_VOXELS || self.size.iter().any(|&side| side > MAX_SIDE) => {
                format!("and the limit is {MAX_VOXELS} in all, and {MAX_SIDE} a side")
            }
            () => return Ok(()),
        };
        Err(format!("it claims {}, {fault}", self.described()))
    }

    fn scan(&self, mut take: impl FnMut(&[f64])) -> Result<(), Reason> {
        let scanned = match self.encoding {
            Encoding::Raw => self.scan_binary(self.bytes, &mut take),
            Encoding::Gzip => self.scan_binary(MultiGzDecoder::new(self.bytes), &mut take),
            Encoding::Text => self.scan_text(&mut take),
        };
        match scanned {
            Ok(false) => Ok(()),
            Ok(true) => Err(format!("it holds more than the {} that it claims", self.described())),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Err(format!("it is cut short of the {} that it claims", self.described()))
            }
            Err(error) => Err(format!("its data is damaged: {error}")),
        }
    }

    /// Returns whether compressed data goes on beyond them. Raw data may end with anything.
    fn scan_binary(&self, input: impl Read, take: &mut dyn FnMut(&[f64])) -> io::Result<bool> {
        let mut input = BufReader::new(input);
        io::copy(&mut input.by_ref().take(self.skip as u64), &mut io::sink())?;
        let (count, width) = (self.size.iter().product::<usize>(), self.scalar.bytes());
        let (mut bytes, mut values) = (vec![0; VALUES_AT_ONCE * width], Vec::new());
        for first in (0..count).step_by(VALUES_AT_ONCE) {
            let bytes = &mut bytes[..VALUES_AT_ONCE.min(count - first) * width];
            input.read_exact(bytes)?;
            self.convert(bytes, &mut values);
            take(&values);
        }
        Ok(self.encoding == Encoding::Gzip && self.frames == 1 && !input.fill_buf()?.is_empty())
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
        for _ in 0..self.size.iter().product() {
            let word = words.next().ok_or(ErrorKind::UnexpectedEof)?;
            take(&[word
                .parse()
                .map_err(|_| io::Error::other(format!("`{word}` is no number")))?]);
        }
        Ok(self.frames == 1 && words.next().is_some())
    }
}
