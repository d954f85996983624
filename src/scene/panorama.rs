//! Pictures of all directions, for light.

use std::fmt;
use std::io::Cursor;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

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
    /// The last one again, if it has this digest and is still in use: a large one takes a second to
    /// decode, and a scene is read each time that it is saved.
    pub(super) fn shared(digest: [u8; 32], bytes: &[u8]) -> Result<Arc<Self>, String> {
        static LAST: Mutex<([u8; 32], Weak<Panorama>)> = Mutex::new(([0; 32], Weak::new()));
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        let known = last.1.upgrade().filter(|_| last.0 == digest);
        let panorama = known.map_or_else(|| Self::decode(bytes).map(Arc::new), Ok)?;
        *last = (digest, Arc::downgrade(&panorama));
        Ok(panorama)
    }

    /// From a Radiance or an OpenEXR file.
    fn decode(bytes: &[u8]) -> Result<Self, String> {
        let format = image::guess_format(bytes).ok();
        let format =
            format.filter(|format| matches!(format, ImageFormat::Hdr | ImageFormat::OpenExr));
        let format = format.ok_or("it is neither a Radiance .hdr nor an OpenEXR .exr file")?;
        let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
        reader.no_limits();
        let decoder = reader.into_decoder().map_err(|error| error.to_string())?;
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
