//! Reads the pictures that materials and formulas sample.

use std::io::Cursor;

use image::imageops::{self, FilterType};
use image::{
    ColorType, DynamicImage, ImageDecoder, ImageError, ImageReader, ImageResult, Limits, Rgba,
};

use crate::scene::assets::Texture;

const MAX_SIDE: u32 = 8192;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// Texels are linear, and are multiplied by their alpha.
    Color,
    /// Texels are the file's own numbers.
    Numbers,
}

/// The picture, or why it is none.
pub(super) fn picture(bytes: &[u8]) -> Result<DynamicImage, String> {
    upright(bytes).map_err(|error| match error {
        ImageError::Limits(_) => format!("its sides can be at most {MAX_SIDE}"),
        ImageError::Unsupported(_) => "it is no PNG, JPEG, OpenEXR or Radiance file".to_owned(),
        error => error.to_string(),
    })
}

pub(super) fn has_floats(picture: &DynamicImage) -> bool {
    matches!(picture.color(), ColorType::Rgb32F | ColorType::Rgba32F)
}

pub(super) fn decode(bytes: &[u8], digest: [u8; 32], meaning: Meaning) -> Result<Texture, String> {
    let picture = picture(bytes)?;
    let (is_linear, mut level) = (has_floats(&picture), picture.into_rgba16());
    if meaning == Meaning::Color && !is_linear {
        let linear = |code: u16| {
            let grey = f32::from(code) / 65_535.0;
            csscolorparser::Color::new(grey, grey, grey, 1.0).to_linear_rgba()[0]
        };
        let table: Vec<_> = (0..=u16::MAX).map(linear).collect();
        for Rgba([color @ .., alpha]) in level.pixels_mut() {
            *color = color.map(|own| (table[usize::from(own)] * f32::from(*alpha)).round() as u16);
        }
    }
    imageops::flip_vertical_in_place(&mut level);
    let size = <[u32; 2]>::from(level.dimensions());
    let levels = 1 + size[0].max(size[1]).checked_ilog2().ok_or("it is empty")?;
    let mut texels = Vec::new();
    for _ in 0..levels {
        texels.extend(level.pixels().map(|pixel| pixel.0));
        let [width, height] = [level.width(), level.height()].map(|side| (side / 2).max(1));
        level = imageops::resize(&level, width, height, FilterType::Triangle);
    }
    Ok(Texture { digest, size, levels, texels })
}

/// A camera stores a picture as it was held, with a tag that says how to turn it.
fn upright(bytes: &[u8]) -> ImageResult<DynamicImage> {
    let (mut reader, mut limits) =
        (ImageReader::new(Cursor::new(bytes)).with_guessed_format()?, Limits::no_limits());
    (limits.max_image_width, limits.max_image_height) = (Some(MAX_SIDE), Some(MAX_SIDE));
    reader.limits(limits);
    let mut decoder = reader.into_decoder()?;
    let orientation = decoder.orientation()?;
    let mut picture = DynamicImage::from_decoder(decoder)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}
