//! Reads a picture as heights.

use rayon::prelude::*;

use super::texture;
use crate::scene::assets::Heightmap;

/// How often the terraces of a picture with 8 bits are smoothed.
const SMOOTHING_ROUNDS: usize = 12;

pub(super) fn decode(bytes: &[u8], digest: [u8; 32]) -> Result<Heightmap, String> {
    let picture = texture::picture(bytes)?;
    let size = [picture.width(), picture.height()].map(|side| side as usize);
    if size.contains(&0) {
        return Err("it is empty".to_owned());
    }
    let is_coarse = picture.color().bytes_per_pixel() == picture.color().channel_count();
    let mut heights = match texture::has_floats(&picture) {
        true => in_unit_range(
            picture.into_rgb32f().pixels().map(|own| own.0.iter().sum::<f32>() / 3.0).collect(),
        ),
        false => picture.into_luma16().into_raw(),
    };
    if is_coarse {
        heights = without_terraces(&heights, size[0]);
    }
    Ok(Heightmap::new(digest, size, heights))
}

/// Numbers beyond 0 and 1, such as metres, are scaled to fill that range. What is no number is lowest.
fn in_unit_range(numbers: Vec<f32>) -> Vec<u16> {
    let finite = || numbers.iter().copied().filter(|own| own.is_finite());
    let (least, most) = (finite().fold(f32::MAX, f32::min), finite().fold(f32::MIN, f32::max));
    let (low, high) = if least >= 0.0 && most <= 1.0 { (0.0, 1.0) } else { (least, most) };
    numbers.iter().map(|own| (65_535.0 * (own - low) / (high - low)).round() as u16).collect()
}

/// Smooths heights, but keeps each so near that it would round to the same 8 bits.
fn without_terraces(heights: &[u16], width: usize) -> Vec<u16> {
    let rows = heights.len() / width;
    (0..SMOOTHING_ROUNDS).fold(heights.to_vec(), |before, _| {
        let row = |y: usize| &before[y.min(rows - 1) * width..][..width];
        let mut after = vec![0; before.len()];
        after.par_chunks_mut(width).zip(heights.par_chunks(width)).enumerate().for_each(
            |(y, (after, given))| {
                let (above, own, below) = (row(y.saturating_sub(1)), row(y), row(y + 1));
                for (x, (after, given)) in after.iter_mut().zip(given).enumerate() {
                    let around = [
                        above[x],
                        below[x],
                        own[x.saturating_sub(1)],
                        own[(x + 1).min(width - 1)],
                        own[x],
                    ];
                    let mean = (around.map(u32::from).iter().sum::<u32>() + 2) / 5;
                    *after =
                        (mean as u16).clamp(given.saturating_sub(128), given.saturating_add(128));
                }
            },
        );
        after
    })
}
