//! Cuts a picture into bands, and bands into tiles. No pixel depends on how.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Denoiser;
use crate::math::Size;
use crate::output::Encoding;
use crate::render::{DENOISE_MARGIN, LARGEST_TILE, Oidn};

/// A few bands are in memory at once, on their way to the encoder.
const BAND_BYTES: usize = 64 << 20;
const MIN_ROWS: u32 = 8;
/// Several bands far apart even out a shard's work.
const BANDS_PER_SHARD: u32 = 4;

/// Share `index` of `count`, from 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// Whether this shard takes the band or the frame at `place`, counted from 0.
    pub(super) fn takes(self, place: u32) -> bool {
        place % self.count + 1 == self.index
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse().ok();
        match text.split_once('/').and_then(|(index, count)| number(index).zip(number(count))) {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("write I/N with I from 1 to N, like 2/8"),
        }
    }
}

/// How a picture is cut into tiles. Checkpoints store this, so its fields keep their names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Tiling {
    pub encoding: Encoding,
    /// The size of a tile. Those at the right and the bottom may be smaller.
    pub tile: Size,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tile {
    pub origin: [u32; 2],
    pub size: Size,
}

impl Tiling {
    pub fn new(encoding: Encoding, shard: Option<Shard>, denoiser: Option<Denoiser>) -> Self {
        let Size { width, height } = encoding.size;
        let in_memory = BAND_BYTES / (width as usize * encoding.format.pixel_bytes());
        // Each band's margins are traced twice.
        let each = if denoiser.is_some() { 1 } else { BANDS_PER_SHARD };
        let in_share =
            shard.map_or(height, |shard| height.div_ceil(shard.count.saturating_mul(each)));
        // With the built-in denoiser's margins, the largest tile just fits the least buffer of OpenCL.
        let (margin, alignment) = margin_of(denoiser);
        let excess = (2 * margin + alignment - 1).saturating_sub(2 * DENOISE_MARGIN);
        let rows = (LARGEST_TILE.height - excess).min(in_memory as u32).min(in_share).max(MIN_ROWS);
        let even = |whole: u32, most: u32| whole.div_ceil(whole.div_ceil(most));
        Self {
            encoding,
            tile: Size {
                width: even(width, LARGEST_TILE.width - excess),
                height: even(height, rows),
            },
        }
    }

    /// A checkpoint's may be anything.
    pub fn is_sound(&self) -> bool {
        let (Size { width, height }, tile) = (self.encoding.size, self.tile);
        Size::of_file(width, height).is_ok()
            && (1..=LARGEST_TILE.width).contains(&tile.width)
            && (1..=LARGEST_TILE.height).contains(&tile.height)
    }

    pub fn bands(self) -> impl Iterator<Item = Vec<Tile>> {
        let (Size { width, height }, most) = (self.encoding.size, self.tile);
        let tile = move |x: u32, y: u32| Tile {
            origin: [x, y],
            size: Size { width: most.width.min(width - x), height: most.height.min(height - y) },
        };
        (0..height)
            .step_by(most.height as usize)
            .map(move |y| (0..width).step_by(most.width as usize).map(|x| tile(x, y)).collect())
    }
}

/// The margin that a tile needs, and what the corner of that must be a multiple of.
fn margin_of(denoiser: Option<Denoiser>) -> (u32, u32) {
    match denoiser {
        None => (0, 1),
        Some(Denoiser::Builtin) => (DENOISE_MARGIN, 1),
        Some(Denoiser::Oidn) => (Oidn::MARGIN, Oidn::ALIGNMENT),
    }
}

impl Tile {
    /// The tile with the denoiser's margin, as far as the picture goes.
    pub fn grown(self, denoiser: Option<Denoiser>, picture: Size) -> Self {
        let (margin, alignment) = margin_of(denoiser);
        let origin @ [left, top] =
            self.origin.map(|at| at.saturating_sub(margin) / alignment * alignment);
        let right = picture.width.min(self.origin[0] + self.size.width + margin);
        let bottom = picture.height.min(self.origin[1] + self.size.height + margin);
        Self { origin, size: Size { width: right - left, height: bottom - top } }
    }
}
