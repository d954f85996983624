//! Pictures of all directions, for light.

mod canvas;
mod cube_map;
mod openexr;
mod primaries;
mod radiance;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::RangeInclusive;

/// Of width to height. A picture this far from 2:1 is a photograph, a light probe or a cross of faces.
const POSSIBLE_ASPECTS: RangeInclusive<f64> = 1.55..=4.5;
const USUAL_ASPECTS: RangeInclusive<f64> = 1.9..=2.1;

/// Linear light in rows of latitude, from straight up. The middle column is towards -Z, and +X is
/// to its right.
pub(crate) struct Panorama {
    pub width: usize,
    pub height: usize,
    /// With the primaries of Rec. 709. The fourth number is spare.
    pub pixels: Vec<[f32; 4]>,
    /// The rest of a sentence about it.
    pub warning: Option<String>,
}

impl Panorama {
    /// From a Radiance or an OpenEXR file.
    pub(super) fn decode(bytes: &[u8]) -> Result<Self, String> {
        if bytes.starts_with(b"#?") {
            radiance::decode(bytes)
        } else if bytes.starts_with(&exr::meta::magic_number::BYTES) {
            openexr::decode(bytes)
        } else {
            Err("it is neither a Radiance .hdr nor an OpenEXR .exr file".to_owned())
        }
    }

    /// For a file of this size that does not say what it shows.
    fn check_aspect(mut self, [width, height]: [usize; 2]) -> Result<Self, String> {
        let aspect = width as f64 / height as f64;
        // Bands of one colour each can be of any width.
        let is_banded =
            || self.pixels.chunks(self.width).all(|row| row.iter().all(|pixel| *pixel == row[0]));
        if USUAL_ASPECTS.contains(&aspect) || is_banded() {
            return Ok(self);
        }
        if !POSSIBLE_ASPECTS.contains(&aspect) {
            return Err(format!(
                "it is {width}x{height}, and a panorama is twice as wide as tall; convert it to latitude and longitude"
            ));
        }
        self.warning = Some(format!(
            "is {width}x{height}, and a panorama is twice as wide as tall (it is stretched over all directions)"
        ));
        Ok(self)
    }
}

impl fmt::Debug for Panorama {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Panorama({}x{})", self.width, self.height)
    }
}
