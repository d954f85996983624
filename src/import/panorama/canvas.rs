//! Gathers a file's pixels as they are decoded, and shrinks a large picture on the way.

use nalgebra::{Matrix3, Vector3};
use rayon::prelude::*;

use crate::process::memory;
use crate::scene::assets::Panorama;

/// The largest size that is kept. It takes 16 bytes a pixel on a device.
pub(super) const MAX_SIZE: [usize; 2] = [8192, 4096];
const MAX_FILE_SIZE: [usize; 2] = [32_768, 16_384];
/// Brighter than the sun in any file's units, and far from overflowing.
const BRIGHTEST: f32 = 1e12;
const LARGEST_HALF: f32 = 65_504.0;

pub(super) struct Canvas {
    panorama: Panorama,
    /// For each column and each row of the file: where it goes, and its share of the mean there.
    shares: [Vec<(usize, f32)>; 2],
}

impl Canvas {
    pub fn for_panorama(size @ [width, height]: [usize; 2]) -> Result<Self, String> {
        let [widest, tallest] = MAX_FILE_SIZE;
        if !(1..=widest).contains(&width) || !(1..=tallest).contains(&height) {
            return Err(format!("it is {width}x{height}, and the limit is {widest}x{tallest}"));
        }
        let factor = width.div_ceil(MAX_SIZE[0]).max(height.div_ceil(MAX_SIZE[1]));
        Self::new(size, size.map(|side| side.div_ceil(factor)))
    }

    /// A canvas for six square faces, each below the last.
    pub fn for_cube_map(size @ [side, height]: [usize; 2]) -> Result<Self, String> {
        let largest = MAX_FILE_SIZE[0] / 4;
        if !(1..=largest).contains(&side) || height != 6 * side {
            return Err(format!(
                "it is {side}x{height}, and a cube map is six squares, of up to {largest} a side"
            ));
        }
        let kept = side.div_ceil(side.div_ceil(MAX_SIZE[0] / 4));
        Self::new(size, [kept, 6 * kept])
    }

    fn new(file: [usize; 2], kept @ [width, height]: [usize; 2]) -> Result<Self, String> {
        let shares = [0, 1].map(|axis| {
            let places: Vec<_> = (0..file[axis]).map(|at| at * kept[axis] / file[axis]).collect();
            let share = |same: &[usize]| {
                std::iter::repeat_n((same[0], (same.len() as f32).recip()), same.len())
            };
            places.chunk_by(|a, b| a == b).flat_map(share).collect()
        });
        Ok(Self { panorama: black(width, height)?, shares })
    }

    /// Adds one channel of a row, from column `x`. What lies outside the picture is left out.
    pub fn add(&mut self, [x, y]: [i64; 2], channel: usize, samples: impl Iterator<Item = f32>) {
        let Some(&(row, row_share)) = usize::try_from(y).ok().and_then(|y| self.shares[1].get(y))
        else {
            return;
        };
        let pixels = &mut self.panorama.pixels[row * self.panorama.width..];
        let columns = self.shares[0].iter().skip(x.max(0) as usize);
        for (&(column, share), sample) in columns.zip(samples.skip((-x).max(0) as usize)) {
            // Files hold infinities where halves overflowed.
            let sample = match sample {
                f32::INFINITY => LARGEST_HALF,
                _ if sample.is_finite() => sample.clamp(-BRIGHTEST, BRIGHTEST),
                _ => 0.0,
            };
            pixels[column][channel] += row_share * share * sample;
        }
    }

    /// `to_rec709` takes the file's channels to ours.
    pub fn finish(mut self, to_rec709: Matrix3<f64>) -> Panorama {
        let matrix = to_rec709.cast::<f32>();
        self.panorama.pixels.par_iter_mut().for_each(|pixel| {
            // Sharpening and wide gamuts leave negative numbers.
            let color = (matrix * Vector3::from_row_slice(&pixel[..3]))
                .map(|part| if part > 0.0 { part.min(BRIGHTEST) } else { 0.0 });
            *pixel = color.push(1.0).into();
        });
        self.panorama
    }
}

pub(super) fn black(width: usize, height: usize) -> Result<Panorama, String> {
    let mut pixels = memory::with_capacity(width * height).map_err(|error| error.to_string())?;
    pixels.resize(width * height, [0.0; 4]);
    Ok(Panorama { width, height, pixels, warning: None })
}
