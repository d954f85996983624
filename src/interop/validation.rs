//! Validates each new object, by sending test patterns through it.
//!
//! A driver can accept every call and still drop the writes, or lay out a texture of one size
//! differently on its two sides. Only the contents show that.

use super::handover::{AcquireGuard, Delivery, OnFailure};
use super::object::Object;
use super::opengl::Framebuffer;
use super::{Origin, Result, SharingError, Writer};
use crate::gpu::ProgramKey;
use crate::gpu::cl::{self, Argument, Buffer, Context, Kernel, Memory, Queue};
use crate::math::Size;

/// Of a larger texture OpenGL reads only a few lines, since a resize should be quick.
const WHOLE_UP_TO: usize = 128 * 128;
const BUFFER_BYTES_CHECKED: usize = 1 << 16;
const GROUP: [usize; 2] = [8, 8];

pub(super) struct RouteValidator {
    write: Kernel,
    count: Kernel,
    /// New each time, since a new texture may lie where a validated one did.
    seed: u32,
}

impl RouteValidator {
    pub fn new(context: &Context) -> Result<Self> {
        let program = context.program(&ProgramKey::new("common/test_pattern.cl").link())?;
        let (write, count) = (program.kernel(c"write_pattern")?, program.kernel(c"count_wrong")?);
        Ok(Self { write, count, seed: 1 })
    }

    /// Leaves the texture transparent black.
    pub fn validate_texture(&mut self, object: &mut Object, size: Size) -> Result<()> {
        // OpenCL writes first. Its memory may else be what the host has just freed, pattern and all.
        let seed = self.next_seed();
        self.send_to_gl(object, size, seed)?;
        if object.writer != Writer::Kernels {
            self.send_to_cl(object, size)?;
        }
        // A broken texture may still take the first of two.
        self.send_to_gl(object, size, 0)
    }

    fn send_to_gl(&mut self, object: &mut Object, size: Size, seed: u32) -> Result<()> {
        let items = [size.width as usize, size.height as usize];
        with_acquired(object, |queue, image| {
            self.write.launch(queue, &[image.argument(), Argument::value(&seed)], items, GROUP)
        })?;
        let (mut wrong, mut total) = (0, 0);
        for (corner, part) in parts_to_check(size) {
            let mut found = vec![[0; 4]; part.pixels()];
            object.texture().read(corner, part, found.as_flattened_mut())?;
            wrong += differences(&found, &pattern(corner, part, seed));
            total += part.pixels();
        }
        check_differences("OpenGL", wrong, total, "pixels")
    }

    fn send_to_cl(&mut self, object: &mut Object, size: Size) -> Result<()> {
        let (items, seed) = ([size.width as usize, size.height as usize], self.next_seed());
        // A blit, since a driver may compress what is drawn but not what is uploaded.
        let source = Framebuffer::new(&object.connection.gl, size)?;
        source.write(bytemuck::cast_slice(&pattern([0, 0], size, seed)))?;
        source.blit(Some(object.texture()), size, Origin::BottomLeft)?;
        let wrong = with_acquired(object, |queue, image| {
            let mut wrong = Buffer::<u32>::new(queue.context(), 1)?;
            wrong.write(queue, &[0])?;
            let arguments = [image.argument(), Argument::value(&seed), wrong.argument()];
            self.count.launch(queue, &arguments, items, GROUP)?;
            Ok(wrong.read(queue)?[0])
        })?;
        check_differences("OpenCL", wrong as usize, size.pixels(), "pixels")
    }

    fn next_seed(&mut self) -> u32 {
        // Odd, so that multiplying by it loses nothing.
        self.seed = self.seed.wrapping_add(2);
        self.seed
    }
}

/// Leaves `contents` in the buffer.
pub(super) fn validate_buffer(object: &mut Object, contents: &[u8]) -> Result<()> {
    let start = &contents[..contents.len().min(BUFFER_BYTES_CHECKED)];
    let inverse: Vec<u8> = start.iter().map(|byte| !byte).collect();
    let (mut found, is_sent_to_cl) = (start.to_vec(), object.writer != Writer::Kernels);
    object.storage.write(&inverse)?;
    with_acquired(object, |queue, buffer| {
        buffer.read(queue, &mut found)?;
        buffer.write(queue, contents)
    })?;
    if is_sent_to_cl {
        check_differences("OpenCL", differences(&found, &inverse), start.len(), "bytes")?;
    }
    object.storage.read(&mut found)?;
    check_differences("OpenGL", differences(&found, start), start.len(), "bytes")
}

fn with_acquired<T>(
    object: &mut Object,
    work: impl FnOnce(&Queue, &Memory) -> cl::Result<T>,
) -> Result<T> {
    let (connection, objects) = (object.connection.clone(), &mut [object]);
    let guard = AcquireGuard::begin(&connection, objects, OnFailure::Report)?;
    let outcome = work(&connection.queue.0, &objects[0].memory);
    let ended = guard.end(&connection, objects, Delivery::Now);
    outcome.map_err(SharingError::from).and_then(|value| ended.map(|()| value))
}

/// A wrong pitch or tiling moves the far edges most.
fn parts_to_check(size: Size) -> Vec<([u32; 2], Size)> {
    if size.pixels() <= WHOLE_UP_TO {
        return vec![([0, 0], size)];
    }
    let (row, column) = (Size { height: 1, ..size }, Size { width: 1, ..size });
    vec![([0, size.height / 2], row), ([0, size.height - 1], row), ([size.width - 1, 0], column)]
}

/// What `kernels/common/test_pattern.cl` has in a rectangle.
fn pattern([left, first]: [u32; 2], part: Size, seed: u32) -> Vec<[u8; 4]> {
    let pixel = |x: u32, y: u32| (y << 16 | x).wrapping_add(1).wrapping_mul(0x9e37_79b1);
    let row = |y| (left..left + part.width).map(move |x| pixel(x, y).wrapping_mul(seed));
    (first..first + part.height).flat_map(row).map(u32::to_le_bytes).collect()
}

fn differences<T: PartialEq>(found: &[T], expected: &[T]) -> usize {
    found.iter().zip(expected).filter(|(found, expected)| found != expected).count()
}

fn check_differences(
    reader: &'static str,
    wrong: usize,
    total: usize,
    unit: &'static str,
) -> Result<()> {
    if wrong == 0 { Ok(()) } else { Err(SharingError::Garbled { reader, wrong, total, unit }) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pattern_tells_black_stale_flipped_shifted_and_swizzled_frames_from_itself() {
        let size = Size { width: 37, height: 23 };
        let right = pattern([0, 0], size, 3);
        let flipped = right.chunks(37).rev().flatten().copied().collect();
        let swizzled = right.iter().map(|&[r, g, b, a]| [b, g, r, a]).collect();
        let [black, stale] = [0, 5].map(|seed| pattern([0, 0], size, seed));
        assert!(black.iter().all(|pixel| *pixel == [0; 4]));
        for wrong in [black, stale, flipped, pattern([1, 0], size, 3), swizzled] {
            assert!(differences(&wrong, &right) > size.pixels() * 9 / 10);
        }
    }
}
