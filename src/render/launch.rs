//! The pixels and samples that one launch of a kernel covers.

use std::ops::Range;

use crate::gpu::layout::device_struct;

device_struct! {
    struct Launch {
        /// Where the image's first pixel lies in the whole picture.
        tile_origin: [u32; 2],
        /// The rectangle to trace, in the image.
        start: [u32; 2],
        end: [u32; 2],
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
    /// A launch over some rows of a picture that is one tile, and has so many samples.
    pub fn of_rows(width: u32, rows: Range<u32>, samples: u32) -> Self {
        let (start, end) = ([0, rows.start], [width, rows.end]);
        Self { start, end, end_sample: samples, strip_height: 1, ..Self::default() }
    }

    /// How many pixels are traced along each axis.
    pub fn items(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.end[axis].saturating_sub(self.start[axis]) as usize)
    }
}
