//! Renders that run to their end, away from any window.

use image::RgbaImage;

use crate::cl::{self, Image, Queue};
use crate::render::{Camera, Frame, Renderer};
use crate::size::Size;

/// Keeps device memory small, and images within what every device allows.
const TILE: Size = Size { width: 2048, height: 1152 };

/// Renders one picture, tile by tile.
pub(crate) fn still(
    renderer: &mut Renderer,
    queue: &Queue,
    camera: Camera,
    size: Size,
    samples: u32,
) -> cl::Result<RgbaImage> {
    let tile_at = |x: u32, y: u32| Size {
        width: TILE.width.min(size.width - x),
        height: TILE.height.min(size.height - y),
    };
    let image = Image::new(queue.context(), tile_at(0, 0))?;
    let mut picture = RgbaImage::new(size.width, size.height);
    let row_bytes = 4 * size.width as usize;
    for y in (0..size.height).step_by(TILE.height as usize) {
        for x in (0..size.width).step_by(TILE.width as usize) {
            let tile = tile_at(x, y);
            let mut frame = Frame::new(camera, size, samples).cropped([x, y], tile);
            renderer.complete(queue, &mut frame, &image)?;
            renderer.wait(&mut frame)?;
            let bytes: &mut [u8] = &mut picture;
            image.read(
                queue,
                tile,
                &mut bytes[y as usize * row_bytes + 4 * x as usize..],
                row_bytes,
            )?;
        }
    }
    Ok(picture)
}
