//! The pixels and samples that one launch of a kernel covers.

use crate::gpu::layout::device_struct;

device_struct! {
    struct Launch {
        /// Where the image's first pixel lies in the whole picture.
        tile_origin: [u32; 2],
        /// The rectangle to trace, in the image.
        start: [u32; 2],
        end: [u32; 2],
        /// The step from each pixel that is traced to the next.
        stride: [u32; 2],
        /// The block of pixels that takes each traced pixel's colour.
        fill: [u32; 2],
        first_sample: u32,
        end_sample: u32,
        /// Whether the tracer writes the accumulation buffer.
        accumulates: u32,
        /// The first `strip_count` strips of rows are taken `strip_stride` apart, and not in order.
        strip_count: u32,
        strip_stride: u32,
        strip_height: u32,
    }
}

impl Launch {
    /// A launch that covers no pixel.
    pub fn empty() -> Self {
        Self { stride: [1, 1], ..Self::default() }
    }

    /// How many pixels are traced along each axis.
    pub fn items(&self) -> [usize; 2] {
        let pixels = |axis: usize| self.end[axis].saturating_sub(self.start[axis]);
        [0, 1].map(|axis| pixels(axis).div_ceil(self.stride[axis]) as usize)
    }
}
