//! Runs `kernels/denoise.cl` over a tile's sums.

use super::GROUP;
use crate::cl::{self, Argument, Buffer, Context, Kernel, Queue};
use crate::layout::kernel_file;
use crate::size::Size;

const SPACINGS: [i32; 5] = [1, 2, 4, 8, 16];
/// How far away a pixel can affect another: two taps at each spacing, and two for the variance.
pub(crate) const DENOISE_MARGIN: u32 = 64;

#[derive(Debug)]
pub(super) struct Denoiser {
    separate: Kernel,
    smooth: Kernel,
    combine: Kernel,
    lights: [Buffer<[f32; 4]>; 2],
}

impl Denoiser {
    pub fn new(context: &Context) -> cl::Result<Self> {
        let program = context.program(kernel_file!("denoise.cl"))?;
        Ok(Self {
            separate: program.kernel(c"separate")?,
            smooth: program.kernel(c"smooth")?,
            combine: program.kernel(c"combine")?,
            lights: [Buffer::new(context, 0)?, Buffer::new(context, 0)?],
        })
    }

    /// `sums` are of so many samples, with guides.
    pub fn run(
        &mut self,
        queue: &Queue,
        sums: &Buffer<[f32; 4]>,
        tile: Size,
        samples: u32,
    ) -> cl::Result<()> {
        self.lights
            .iter_mut()
            .try_for_each(|light| light.reserve(queue.context(), tile.pixels()))?;
        let (size, count) = (<[u32; 2]>::from(tile), samples as f32);
        let launch = |kernel: &mut Kernel, own: &[Argument]| {
            let common = [sums.argument(), Argument::value(&size), Argument::value(&count)];
            kernel
                .launch(queue, &[&common, own].concat(), size.map(|side| side as usize), GROUP)
                .map(drop)
        };
        let [mut from, mut to] = self.lights.each_ref().map(Buffer::argument);
        launch(&mut self.separate, &[from])?;
        for spacing in SPACINGS {
            launch(&mut self.smooth, &[Argument::value(&spacing), from, to])?;
            std::mem::swap(&mut from, &mut to);
        }
        launch(&mut self.combine, &[from])
    }
}
