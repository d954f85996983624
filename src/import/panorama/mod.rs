//! Reads environment maps from Radiance and OpenEXR files.

mod canvas;
mod cube_map;
mod openexr;
mod primaries;
mod radiance;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use crate::scene::assets::Panorama;

/// The ratios of width to height that are accepted. A picture further from 2:1 is a photograph, a
/// light probe or a cross of faces.
const POSSIBLE_ASPECTS: RangeInclusive<f64> = 1.55..=4.5;
const USUAL_ASPECTS: RangeInclusive<f64> = 1.9..=2.1;

/// Decodes a Radiance or an OpenEXR file.
pub(super) fn decode(bytes: &[u8]) -> Result<Panorama, String> {
    if bytes.starts_with(b"#?") {
        radiance::decode(bytes)
    } else if bytes.starts_with(&exr::meta::magic_number::BYTES) {
        openexr::decode(bytes)
    } else {
        Err("it is neither a Radiance .hdr nor an OpenEXR .exr file".to_owned())
    }
}

/// Refuses or warns of a file that does not say what it shows, and whose size is not a panorama's.
fn check_aspect(mut panorama: Panorama, [width, height]: [usize; 2]) -> Result<Panorama, String> {
    let aspect = width as f64 / height as f64;
    // Bands of one colour each can be of any width.
    let is_banded = || {
        panorama.pixels.chunks(panorama.width).all(|row| row.iter().all(|pixel| *pixel == row[0]))
    };
    if USUAL_ASPECTS.contains(&aspect) || is_banded() {
        return Ok(panorama);
    }
    if !POSSIBLE_ASPECTS.contains(&aspect) {
        return Err(format!(
            "it is {width}x{height}, and a panorama is twice as wide as tall; convert it to latitude and longitude"
        ));
    }
    panorama.warning = Some(format!(
        "is {width}x{height}, and a panorama is twice as wide as tall (it is stretched over all directions)"
    ));
    Ok(panorama)
}
