//! The glow that a lens spreads around bright things.
//!
//! It comes from a small picture of the whole view, which each tile and each shard traces alike. That is blurred at
//! every scale, and the mean of those blurs falls off with about the square of the distance, as glare does
//! (Spencer et al., "Physically-Based Glare Effects for Digital Images", 1995).

use nalgebra::Vector4;
use rayon::prelude::*;

use super::Camera;
use crate::gpu::cl::{self, Buffer, Context, Queue};
use crate::math::Size;

/// About how many pixels the small picture has.
const PIXELS: f64 = 480.0 * 270.0;
/// Its samples, for a window's draft and for any other frame.
const SAMPLES: [u32; 2] = [2, 32];
/// The widest blur is over about this share of the picture's height, which the field of view spans.
const WIDEST: u32 = 4;

/// All that the glow of one scene depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Source {
    pub camera: Camera,
    pub size: Size,
    pub samples: u32,
}

impl Source {
    pub fn new(camera: Camera, picture: Size, is_draft: bool) -> Self {
        let scale = (PIXELS / picture.pixels() as f64).sqrt().min(1.0);
        let [width, height] = [picture.width, picture.height]
            .map(|side| (scale * f64::from(side)).round().max(1.0) as u32);
        Self { camera, size: Size { width, height }, samples: SAMPLES[usize::from(!is_draft)] }
    }
}

#[derive(Debug)]
pub(super) struct Glow {
    pub pixels: Buffer<[f32; 4]>,
    /// What they are the glow of. `None` if the scene has changed.
    pub source: Option<Source>,
}

impl Glow {
    pub fn new(context: &Context) -> cl::Result<Self> {
        Ok(Self { pixels: Buffer::new(context, 0)?, source: None })
    }

    /// `sums` has the radiance of all the source's samples, for each of its pixels.
    pub fn load(
        &mut self,
        queue: &Queue,
        source: Source,
        sums: impl Iterator<Item = [f32; 4]>,
    ) -> cl::Result<()> {
        let pixels = sums.map(|sum| Vector4::from(sum) / source.samples as f32).collect();
        let picture = Picture { size: source.size, pixels };
        let levels = (source.size.height / WIDEST).max(2).ilog2();
        let glow = picture.halved().blurs(levels).resampled(source.size);
        let mean: Vec<_> =
            glow.pixels.into_iter().map(|sum| (sum / levels as f32).into()).collect();
        self.pixels.write(queue, &mean)?;
        self.source = Some(source);
        Ok(())
    }
}

struct Picture {
    size: Size,
    pixels: Vec<Vector4<f32>>,
}

impl Picture {
    fn halved(&self) -> Self {
        let Size { width, height } = self.size;
        self.resampled(Size { width: width.div_ceil(2), height: height.div_ceil(2) })
    }

    /// The sum of itself and of ever wider blurs of it, so many in all.
    fn blurs(mut self, count: u32) -> Self {
        if count > 1 {
            let wider = self.halved().blurs(count - 1).resampled(self.size);
            self.pixels.iter_mut().zip(wider.pixels).for_each(|(own, wider)| *own += wider);
        }
        self
    }

    fn resampled(&self, size: Size) -> Self {
        self.with_columns_as_rows(size.width).with_columns_as_rows(size.height)
    }

    /// Filters each row to `count` pixels, by a Gaussian as wide as the coarser of the two spacings, and transposes.
    fn with_columns_as_rows(&self, count: u32) -> Self {
        let Size { width, height } = self.size;
        let scale = width as f32 / count as f32;
        let deviation = 0.65 * scale.max(1.0);
        let column = |at: u32| {
            let centre = (at as f32 + 0.5) * scale - 0.5;
            let [first, last] = [-3.0, 3.0].map(|side| {
                (centre + side * deviation).round().clamp(0.0, width as f32 - 1.0) as usize
            });
            let weight = |tap: usize| (-0.5 * ((tap as f32 - centre) / deviation).powi(2)).exp();
            let weights: Vec<_> = (first..=last).map(weight).collect();
            let total: f32 = weights.iter().sum();
            self.pixels.chunks(width as usize).map(move |row| {
                row[first..]
                    .iter()
                    .zip(&weights)
                    .map(|(own, weight)| own * *weight)
                    .sum::<Vector4<f32>>()
                    / total
            })
        };
        Self {
            size: Size { width: height, height: count },
            pixels: (0..count).into_par_iter().flat_map_iter(column).collect(),
        }
    }
}
