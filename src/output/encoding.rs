//! Picture formats. Each is written as its rows arrive, so none is held whole.

use std::cell::{Cell, RefCell};
use std::io::{self, Seek, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::rows::{Band, Rows};
use super::{NOTE_KEY, openexr};
use crate::math::Size;

/// Beyond this many pixels, a PNG is compressed for speed.
const LARGE_PIXELS: usize = 40_000_000;

/// A picture's format. Checkpoints store this, so its variants keep their names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    /// A pixel is red, green, blue and opacity, a byte each.
    Png8,
    /// Like `Png8`, in two bytes each, high byte first.
    Png16,
    /// As for `Png8`, with its quality.
    Jpeg(u8),
    /// A pixel is [`layers::CHANNELS`], as little-endian floats.
    Exr,
}

impl Format {
    /// Chooses the format by the name's ending.
    pub fn of(path: &Path, is_deep: bool, quality: u8) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "png" if is_deep => Self::Png16,
            "png" => Self::Png8,
            "jpg" | "jpeg" => Self::Jpeg(quality),
            "exr" => Self::Exr,
            _ => return None,
        })
    }

    pub fn pixel_bytes(self) -> usize {
        match self {
            Self::Png8 | Self::Jpeg(_) => 4,
            Self::Png16 => 8,
            Self::Exr => 4 * openexr::CHANNELS.len(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Encoding {
    pub format: Format,
    pub size: Size,
    pub is_transparent: bool,
    /// Whether the pixels are numbers and not colours.
    #[serde(default)]
    pub is_data: bool,
}

impl Encoding {
    pub fn png(size: Size) -> Self {
        Self { format: Format::Png8, size, is_transparent: false, is_data: false }
    }

    /// Few rendered pictures compress to less.
    pub fn least_bytes(self) -> u64 {
        let ratio = if let Format::Jpeg(_) = self.format { 200 } else { 20 };
        (self.size.pixels() * self.format.pixel_bytes() / ratio) as u64
    }

    /// `note` goes into the file's header as it is.
    pub fn write(
        self,
        file: impl Write + Seek,
        note: Option<&str>,
        bands: &mut dyn Iterator<Item = Band>,
    ) -> io::Result<()> {
        let rows = Rows::new(bands);
        match self.format {
            Format::Png8 | Format::Png16 => self.write_png(file, note, rows),
            Format::Jpeg(quality) => self.write_jpeg(file, note, rows, quality),
            Format::Exr => openexr::write(file, self.size, note, rows),
        }
    }

    fn write_png(self, file: impl Write, note: Option<&str>, mut rows: Rows) -> io::Result<()> {
        let mut encoder = png::Encoder::new(file, self.size.width, self.size.height);
        encoder.set_color(if self.is_transparent {
            png::ColorType::Rgba
        } else {
            png::ColorType::Rgb
        });
        encoder.set_depth(if self.format == Format::Png16 {
            png::BitDepth::Sixteen
        } else {
            png::BitDepth::Eight
        });
        if !self.is_data {
            encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
        }
        encoder.set_deflate_compression(png::DeflateCompression::Level(
            if self.size.pixels() > LARGE_PIXELS { 1 } else { 4 },
        ));
        if let Some(note) = note {
            encoder.add_itxt_chunk(NOTE_KEY.to_owned(), note.to_owned())?;
        }
        let mut writer = encoder.write_header()?;
        let mut stream = writer.stream_writer_with_size(1 << 20)?;
        let whole = self.format.pixel_bytes();
        let kept = if self.is_transparent { whole } else { whole / 4 * 3 };
        for _ in 0..self.size.height {
            let row = rows.take()?;
            for pixel in 0..row.len() / whole {
                row.copy_within(pixel * whole..pixel * whole + kept, pixel * kept);
            }
            stream.write_all(&row[..row.len() / whole * kept])?;
        }
        stream.finish()?;
        Ok(writer.finish()?)
    }

    fn write_jpeg(
        self,
        file: impl Write,
        note: Option<&str>,
        rows: Rows,
        quality: u8,
    ) -> io::Result<()> {
        let error = Cell::new(None);
        let source = JpegSource {
            size: self.size,
            state: RefCell::new((rows, 0, Vec::new())),
            error: &error,
        };
        let mut encoder = jpeg_encoder::Encoder::new(file, quality);
        encoder.set_sampling_factor(jpeg_encoder::SamplingFactor::R_4_4_4);
        // A segment's limit; a longer note is left out.
        if let Some(note) = note.filter(|note| note.len() < 65_000) {
            encoder
                .add_app_segment(15, format!("{NOTE_KEY}\0{note}").into_bytes())
                .map_err(io::Error::other)?;
        }
        let encoded = encoder.encode_image(source).map_err(io::Error::other);
        error.take().map_or(encoded, Err)
    }
}

/// The encoder asks for the rows in order, and for the last again to fill its blocks.
struct JpegSource<'a, 'e> {
    size: Size,
    /// The rows, how many have been taken, and the latest.
    state: RefCell<(Rows<'a>, u32, Vec<u8>)>,
    error: &'e Cell<Option<io::Error>>,
}

impl jpeg_encoder::ImageBuffer for JpegSource<'_, '_> {
    fn get_jpeg_color_type(&self) -> jpeg_encoder::JpegColorType {
        jpeg_encoder::JpegColorType::Ycbcr
    }

    fn width(&self) -> u16 {
        self.size.width as u16
    }

    fn height(&self) -> u16 {
        self.size.height as u16
    }

    fn fill_buffers(&self, y: u16, [luma, blue, red, _]: &mut [Vec<u8>; 4]) {
        let (rows, taken, latest) = &mut *self.state.borrow_mut();
        if u32::from(y) == *taken {
            *taken += 1;
            latest.resize(4 * self.size.width as usize, 0);
            match rows.take() {
                Ok(row) => latest.copy_from_slice(row),
                Err(error) => self.error.set(Some(error)),
            }
        }
        for pixel in latest.chunks_exact(4) {
            let (y, cb, cr) = jpeg_encoder::rgb_to_ycbcr(pixel[0], pixel[1], pixel[2]);
            luma.push(y);
            blue.push(cb);
            red.push(cr);
        }
    }
}
