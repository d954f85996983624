//! A finished tile, from the device to the bytes that its format takes.

use super::tiling::Tile;
use crate::gpu::cl::{self, Image, Queue};
use crate::output::{CHANNELS, Format};
use crate::render::{Frame, Pass, RenderSettings, Renderer, WriteBack};

/// The depth where nothing is hit, as compositors expect it.
const NO_DEPTH: f32 = 1e10;

pub(super) struct Source<'a> {
    pub renderer: &'a mut Renderer,
    pub queue: &'a Queue,
    pub frame: &'a Frame,
    pub image: &'a Image,
    /// What the frame covers, which is the tile and its margin.
    pub traced: Tile,
}

impl Source<'_> {
    pub fn pixels(
        self,
        tile: Tile,
        format: Format,
        render_settings: RenderSettings,
    ) -> cl::Result<Vec<u8>> {
        let Self { renderer, queue, frame, image, traced } = self;
        let width = traced.size.width as usize;
        let [left, top] = [0, 1].map(|axis| (tile.origin[axis] - traced.origin[axis]) as usize);
        let starts = (top..top + tile.size.height as usize).map(|y| y * width + left);
        let rows = starts.map(|start| start..start + tile.size.width as usize);
        let mut pixels = Vec::with_capacity(tile.size.pixels() * format.pixel_bytes());

        let write_back = if format == Format::Exr { WriteBack::Radiance } else { WriteBack::Color };
        renderer.tonemap(queue, frame, image, write_back)?;
        if let Format::Png8 | Format::Jpeg(_) = format {
            let mut all = vec![0; 4 * traced.size.pixels()];
            image.read(queue, traced.size, &mut all, 4 * width)?;
            rows.for_each(|row| pixels.extend_from_slice(&all[4 * row.start..4 * row.end]));
            return Ok(pixels);
        }
        let accumulators = renderer.accumulators(queue, frame)?;
        for words in rows.flatten().map(|place| &accumulators[place * render_settings.words()..]) {
            if format == Format::Exr {
                let numbers =
                    layers([words[0], words[1], words[2]], frame.samples_done(), render_settings);
                pixels.extend_from_slice(numbers.map(f32::to_le_bytes).as_flattened());
            } else {
                let deep = words[0].map(|value| (value.clamp(0.0, 1.0) * 65_535.0).round() as u16);
                pixels.extend_from_slice(deep.map(u16::to_be_bytes).as_flattened());
            }
        }
        Ok(pixels)
    }
}

/// A pixel's values, in the order of [`CHANNELS`].
fn layers(
    accumulators: [[f32; 4]; 3],
    samples: u32,
    render_settings: RenderSettings,
) -> [f32; CHANNELS.len()] {
    let depth =
        if accumulators[0][3] > 0.0 { accumulators[2][3] / accumulators[0][3] } else { NO_DEPTH };
    let [light, albedo, normal] = accumulators.map(|word| word.map(|sum| sum / samples as f32));
    let [red, green, blue, _] = match render_settings.pass {
        Pass::Depth => [depth; 4],
        Pass::Normal => normal,
        _ => light,
    };
    let alpha = if render_settings.is_transparent { light[3] } else { 1.0 };
    [
        alpha, blue, green, red, depth, albedo[2], albedo[1], albedo[0], normal[0], normal[1],
        normal[2],
    ]
}
