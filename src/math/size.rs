//! The size of a picture.

use std::fmt;
use std::str::FromStr;

/// The longest side of a picture that is held whole: at this size, a gigabyte.
const MAX_SIDE: u32 = 16_384;
/// The longest side of a picture that is streamed to a file. It is JPEG's limit, and the most that
/// `sobol_2d` tells apart.
const MAX_FILE_SIDE: u32 = 65_535;

const NAMED: [(&str, Size); 5] = [
    ("720p", Size::HD),
    ("1080p", Size::FULL_HD),
    ("1440p", Size::QUAD_HD),
    ("4k", Size::ULTRA_HD),
    ("8k", Size { width: 7680, height: 4320 }),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub const HD: Self = Self { width: 1280, height: 720 };
    pub const FULL_HD: Self = Self { width: 1920, height: 1080 };
    pub const QUAD_HD: Self = Self { width: 2560, height: 1440 };
    pub const ULTRA_HD: Self = Self { width: 3840, height: 2160 };

    pub fn checked(width: u32, height: u32) -> Result<Self, String> {
        Self::within(MAX_SIDE, width, height)
    }

    pub fn of_file(width: u32, height: u32) -> Result<Self, String> {
        Self::within(MAX_FILE_SIDE, width, height)
    }

    pub fn parse_for_file(text: &str) -> Result<Self, String> {
        parse(text, Self::of_file)
    }

    fn within(limit: u32, width: u32, height: u32) -> Result<Self, String> {
        if [width, height].iter().all(|side| (1..=limit).contains(side)) {
            Ok(Self { width, height })
        } else {
            Err(format!("each side of a picture must be from 1 to {limit} pixels"))
        }
    }

    pub fn pixels(self) -> usize {
        self.width as usize * self.height as usize
    }

    pub fn aspect(self) -> f64 {
        f64::from(self.width) / f64::from(self.height)
    }
}

impl From<Size> for [u32; 2] {
    fn from(size: Size) -> Self {
        [size.width, size.height]
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text, Self::checked)
    }
}

fn parse(text: &str, checked: fn(u32, u32) -> Result<Size, String>) -> Result<Size, String> {
    let text = text.trim().to_lowercase();
    if let Some((_, size)) = NAMED.iter().find(|(name, _)| *name == text) {
        return Ok(*size);
    }
    let side = |text: &str| {
        text.trim().parse::<u64>().ok().map(|side| side.try_into().unwrap_or(u32::MAX))
    };
    match text.split_once(['x', '×']).and_then(|(width, height)| side(width).zip(side(height))) {
        Some((width, height)) => checked(width, height),
        None => Err(format!(
            "write a size like 1280x720, or one of {}",
            NAMED.map(|named| named.0).join(", ")
        )),
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}x{}", self.width, self.height)
    }
}
