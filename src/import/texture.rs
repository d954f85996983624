//! Reads the pictures that formulas sample.

use std::io::Cursor;

use image::imageops::{self, FilterType};
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, ImageResult, Limits};

use crate::scene::assets::Texture;

const MAX_SIDE: u32 = 8192;

pub(super) fn decode(bytes: &[u8], digest: [u8; 32]) -> Result<Texture, String> {
    let mut level = upright(bytes)
        .map_err(|error| match error {
            ImageError::Limits(_) => format!("its sides can be at most {MAX_SIDE}"),
            ImageError::Unsupported(_) => "it is no PNG, JPEG, OpenEXR or Radiance file".to_owned(),
            error => error.to_string(),
        })?
        .into_rgba16();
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
