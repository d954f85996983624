//! Camera, light and samples: from a [`World`] to the pixels of any OpenCL image.
//!
//! A [`Renderer`] never blocks for long. Each call traces as much of a [`Frame`] as the device
//! manages in some tens of milliseconds, adds it to linear sums, and writes their mean.

mod camera;
mod frame;
#[cfg(test)]
mod language_tests;
mod look;
mod pace;
#[cfg(test)]
mod tests;
mod uniforms;
mod world;

use std::panic::resume_unwind;
use std::time::{Duration, Instant};

pub(crate) use camera::Camera;
pub(crate) use frame::Frame;
pub use look::Shading;
pub(crate) use look::{Look, Pass, Tonemap};
pub(crate) use world::World;

use crate::cl::{self, Argument, Buffer, Event, Image, Kernel, Queue};
use crate::error::Result;
use crate::evaluate::{Evaluator, Method};
use crate::field::{Aabb, Field};
use crate::layout::{DeviceStruct, kernel_file};
use crate::size::Size;
use frame::Work;
use pace::Pace;
use uniforms::{Launch, Sky, Sun, View};

const GROUP: [usize; 2] = [8, 8];

#[derive(Debug)]
pub(crate) struct Renderer {
    evaluator: Evaluator,
    method: Method,
    kernel: Kernel,
    strata: usize,
    suns: Buffer<Sun>,
    sky: Sky,
    subject: Aabb,
    sums: Buffer<[f32; 4]>,
    pace: Pace,
    compile_time: Duration,
}

impl Renderer {
    /// Compiles and builds all that `world` needs. With no `method`, takes the fastest.
    pub fn new(queue: &Queue, world: &World, look: Look, method: Option<Method>) -> Result<Self> {
        Self::compiled(queue, world, look, method).map_err(|error| world.explain(error))
    }

    fn compiled(
        queue: &Queue,
        world: &World,
        look: Look,
        method: Option<Method>,
    ) -> cl::Result<Self> {
        let context = queue.context();
        let method = method.unwrap_or_else(|| Method::fastest_for(&world.field));
        let mut evaluator = Evaluator::new(context)?;
        let (source, registers) =
            (source(&world.field, method, look), registers(&world.field, method, look));
        let compile = || {
            let start = Instant::now();
            context.program_within(&source, registers).map(|program| (program, start.elapsed()))
        };
        let mut load = || evaluator.load(queue, &world.field, method);
        // A GPU's driver compiles the grid's program and the picture's at once. PoCL takes turns, and
        // Oclgrind crashes.
        let (program, compile_time) = if context.device().is_gpu {
            std::thread::scope(|scope| {
                let (compiling, loaded) = (scope.spawn(compile), load());
                let (program, time) =
                    compiling.join().unwrap_or_else(|panic| resume_unwind(panic))?;
                cl::Result::Ok((program, time.max(loaded?)))
            })?
        } else {
            let (loading, (program, time)) = (load()?, compile()?);
            (program, loading + time)
        };

        let start = Instant::now();
        let mut renderer = Self {
            kernel: program.kernel(c"trace")?,
            evaluator,
            method,
            strata: look.strata(),
            suns: Buffer::new(context, 0)?,
            sky: Sky::from(&world.model),
            subject: world.field.subject,
            sums: Buffer::new(context, 0)?,
            pace: Pace::on(context.device()),
            compile_time,
        };
        renderer
            .suns
            .write(queue, &world.model.lighting.suns.iter().map(Sun::from).collect::<Vec<_>>())?;
        // Some drivers finish compiling at the first launch, so make an empty one now.
        let image = Image::new(context, Size { width: 1, height: 1 })?;
        let nothing = Launch { block: 1, ..Launch::default() };
        renderer.launch(queue, &View::default(), &nothing, &image)?.wait()?;
        renderer.compile_time += start.elapsed();
        Ok(renderer)
    }

    /// Takes up the shapes and materials of a world of the same structure, as after a change of
    /// its numbers. Nothing is compiled.
    pub fn rebuild(&mut self, queue: &Queue, world: &World) -> cl::Result<()> {
        self.subject = world.field.subject;
        self.evaluator.load(queue, &world.field, self.method).map(drop)
    }

    pub fn compile_time(&self) -> Duration {
        self.compile_time
    }

    /// The scene's structures and the scratch memory for building them; no images.
    pub fn device_bytes(&self) -> usize {
        self.evaluator.device_bytes() + self.suns.bytes()
    }

    /// Starts the next part of `frame`, once the last has ended. The sums belong to one frame at a
    /// time: starting another abandons the last.
    ///
    /// It does not wait, so that a shared image's release can be queued right behind the kernel.
    /// Left idle in between, NVIDIA's driver adds 0.3 ms to the hand-over.
    pub fn advance(&mut self, queue: &Queue, frame: &mut Frame, image: &Image) -> cl::Result<()> {
        self.wait(frame)?;
        let work = frame.next_work(self.pace.rays());
        let event = self.trace(queue, frame, &work, image)?;
        frame.record(&work, event);
        Ok(())
    }

    /// Advances until the last part of `frame` has been started.
    pub fn complete(&mut self, queue: &Queue, frame: &mut Frame, image: &Image) -> cl::Result<()> {
        while !frame.is_complete() {
            self.advance(queue, frame, image)?;
        }
        Ok(())
    }

    /// Waits for the part that is running, and returns its device time.
    pub fn wait(&mut self, frame: &mut Frame) -> cl::Result<Duration> {
        let Some((rays, time)) = frame.wait()? else { return Ok(Duration::ZERO) };
        self.pace.observe(rays, time);
        Ok(time)
    }

    fn trace(
        &mut self,
        queue: &Queue,
        frame: &Frame,
        work: &Work,
        image: &Image,
    ) -> cl::Result<Event> {
        let keeps_sums = work.block == 1 && work.samples.end < frame.samples;
        if keeps_sums {
            self.sums.reserve(queue.context(), frame.tile.pixels())?;
        }
        let launch = Launch {
            tile_origin: frame.tile_origin,
            start: [0, work.rows.start],
            end: [frame.tile.width, work.rows.end],
            first_sample: work.samples.start,
            end_sample: work.samples.end,
            block: work.block,
            keeps_sums: keeps_sums.into(),
        };
        self.launch(queue, &View::new(&frame.camera, frame.picture, &self.subject), &launch, image)
    }

    fn launch(
        &mut self,
        queue: &Queue,
        view: &View,
        launch: &Launch,
        image: &Image,
    ) -> cl::Result<Event> {
        let own = [
            self.suns.argument(),
            Argument::value(&self.sky),
            Argument::value(view),
            Argument::value(launch),
            self.sums.argument(),
            image.argument(),
        ];
        let items = [0, 1].map(|axis| {
            let blocks = (launch.end[axis] - launch.start[axis]).div_ceil(launch.block) as usize;
            blocks.next_multiple_of(GROUP[axis] * self.strata)
        });
        self.kernel.launch(queue, &[self.evaluator.arguments(), own].concat(), items, GROUP)
    }
}

/// The limits that were fastest on an H200. Fewer registers put more rays in flight, until the
/// marcher's own variables are spilled.
fn registers(field: &Field, method: Method, look: Look) -> u32 {
    match (look.is_preview(), field.has_slopes()) {
        (false, false) => 56,
        (true, true) if method == Method::Grid => 96,
        _ => cl::REGISTERS,
    }
}

fn source(field: &Field, method: Method, look: Look) -> String {
    let relaxes = method != Method::Plain;
    [
        &method.source(field),
        &format!("#define RELAX {relaxes}\n#define STRATA {}u\n", look.strata()),
        &View::typedef(),
        &Sky::typedef(),
        &Sun::typedef(),
        &Launch::typedef(),
        kernel_file!("march.cl"),
        kernel_file!("sight.cl"),
        kernel_file!("sampling.cl"),
        kernel_file!("develop.cl"),
        &look.source(),
        kernel_file!("trace.cl"),
    ]
    .concat()
}
