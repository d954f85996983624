//! Reads Radiance's `.hdr`.

use std::io::Read;

use image::ImageDecoder;
use image::codecs::hdr::{HdrDecoder, HdrMetadata};
use nalgebra::{Matrix3, Vector3};

use super::canvas::Canvas;
use super::primaries::{Primaries, to_rec709};
use crate::scene::assets::Panorama;

pub(super) fn decode(mut bytes: &[u8]) -> Result<Panorama, String> {
    // Many programs sign with `RGBE`, and a strict reading takes only `RADIANCE`.
    let header =
        HdrDecoder::new_nonstrict(&mut bytes).map_err(|error| error.to_string())?.metadata();
    let size @ [width, height] = [header.width, header.height].map(|side| side as usize);
    let mut canvas = Canvas::for_panorama(size)?;

    // The decoder fills whole pictures only, so each row is given to it as one.
    let (one_row, mut row) = (format!("#?RADIANCE\n\n-Y 1 +X {width}\n"), vec![0f32; 3 * width]);
    for y in 0..height {
        HdrDecoder::new_nonstrict(one_row.as_bytes().chain(&mut bytes))
            .and_then(|decoder| decoder.read_image(bytemuck::cast_slice_mut(&mut row)))
            .map_err(|error| format!("it is cut short or damaged in row {}: {error}", y + 1))?;
        for channel in 0..3 {
            canvas.add([0, y as i64], channel, row[channel..].iter().step_by(3).copied());
        }
    }
    super::check_aspect(canvas.finish(to_rec709(primaries(&header)) * to_radiance(&header)), size)
}

/// `EXPOSURE` and `COLORCORR` say what the pixels have been multiplied by.
fn to_radiance(header: &HdrMetadata) -> Matrix3<f64> {
    let correction = header.color_correction.map_or([1.0; 3], <[f32; 3]>::from);
    let factors = Vector3::from(correction).cast() * f64::from(header.exposure.unwrap_or(1.0));
    Matrix3::from_diagonal(
        &factors.map(
            |factor: f64| if factor.is_normal() && factor > 0.0 { factor.recip() } else { 1.0 },
        ),
    )
}

fn primaries(header: &HdrMetadata) -> Option<Primaries> {
    let (_, text) = header.custom_attributes.iter().rfind(|(name, _)| name == "PRIMARIES")?;
    let numbers: Vec<f64> = text.split_whitespace().flat_map(str::parse).collect();
    numbers.as_chunks().0.try_into().ok()
}
