//! Pictures of all directions, for light.

use std::fmt;
use std::io::Cursor;

use image::codecs::hdr::HdrDecoder;
use image::codecs::openexr::OpenExrDecoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageResult};

/// It takes 16 bytes a pixel on a device.
pub(super) const MAX_SIZE: [u32; 2] = [8192, 4096];
/// Brighter than the sun in any file's units, and far from overflowing.
const BRIGHTEST: f32 = 1e12;

/// Linear light in rows of latitude, from straight up. The middle column is towards -Z, and +X is
/// to its right.
pub(crate) struct Panorama {
    pub width: usize,
    pub height: usize,
    /// The fourth number is spare.
    pub pixels: Vec<[f32; 4]>,
}

impl Panorama {
    /// From a Radiance or an OpenEXR file.
    pub(super) fn decode(bytes: &[u8]) -> Result<Self, String> {
        let decoder: ImageResult<Box<dyn ImageDecoder>> = if bytes.starts_with(b"#?") {
            // Many programs sign with `RGBE`, and a strict reading takes only `RADIANCE`.
            HdrDecoder::new_nonstrict(bytes).map(|decoder| Box::new(decoder) as _)
        } else if image::guess_format(bytes).ok() == Some(ImageFormat::OpenExr) {
            OpenExrDecoder::new(Cursor::new(bytes)).map(|decoder| Box::new(decoder) as _)
        } else {
            return Err("it is neither a Radiance .hdr nor an OpenEXR .exr file".to_owned());
        };
        let decoder = decoder.map_err(|error| error.to_string())?;
        let ((width, height), [widest, tallest]) = (decoder.dimensions(), MAX_SIZE);
        if !(1..=widest).contains(&width) || !(1..=tallest).contains(&height) {
            return Err(format!("it is {width}x{height}, and the limit is {widest}x{tallest}"));
        }
        let picture = DynamicImage::from_decoder(decoder).map_err(|error| error.to_string())?;
        let mut numbers = picture.into_rgba32f().into_raw();
        // Files hold negative numbers from sharpening, and infinities where halves overflowed.
        for number in &mut numbers {
            *number = match *number {
                f32::INFINITY => 65_504.0,
                number if number > 0.0 => number.min(BRIGHTEST),
                _ => 0.0,
            };
        }
        let pixels = bytemuck::cast_vec(numbers);
        Ok(Self { width: width as usize, height: height as usize, pixels })
    }
}

impl fmt::Debug for Panorama {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Panorama({}x{})", self.width, self.height)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_radiance_file_may_have_any_programs_signature_and_remarks() {
        for start in ["#?RADIANCE", "#?RGBE", "#?RGBE\n# a remark\npfilt -x /2\nGAMMA=1"] {
            let header = format!("{start}\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\n");
            let file = [header.as_bytes(), &[128, 64, 32, 129, 128, 0, 0, 131]].concat();
            let pixels = Panorama::decode(&file).unwrap().pixels;
            assert_eq!(pixels, [[1.0, 0.5, 0.25, 1.0], [4.0, 0.0, 0.0, 1.0]]);
            assert!(Panorama::decode(&file[..file.len() - 1]).is_err());
        }
    }
}
