//! Camera, light and samples: from a [`World`] to the pixels of any OpenCL image.
//!
//! A [`Renderer`] never blocks for long. Each call traces as much of a [`Frame`] as the device
//! manages in some tens of milliseconds, adds it to linear sums, and writes their mean.

mod atmosphere;
mod camera;
mod denoise;
mod dome;
mod facets;
#[cfg(test)]
mod far_tests;
mod frame;
mod inspector;
#[cfg(test)]
mod language_tests;
mod lattice;
mod lights;
mod look;
mod media;
#[cfg(test)]
mod media_tests;
mod pace;
#[cfg(test)]
mod path_tests;
mod program;
mod sums;
#[cfg(test)]
mod tests;
mod transfer;
mod uniforms;
mod world;

use std::panic::resume_unwind;
use std::time::{Duration, Instant};

pub(crate) use camera::Camera;
pub(crate) use denoise::DENOISE_MARGIN;
pub(crate) use frame::{Frame, Reached};
pub(crate) use inspector::{Answer, Question, Spot};
pub use look::Shading;
pub(crate) use look::{Look, Pass, Tonemap};
pub(crate) use pace::Pace;
pub(crate) use world::World;

use crate::cl::{self, Argument, Buffer, Event, Image, Kernel, Queue};
use crate::error::Result;
use crate::evaluate::{Evaluator, Method};
use crate::field::Aabb;
use crate::scene::model::{Lens, Vec3};
use crate::size::Size;
use denoise::Denoiser;
use frame::Work;
use inspector::Inspector;
use lights::Lights;
use media::Media;
use program::Plan;
use uniforms::{Keeps, Launch, View};

const GROUP: [usize; 2] = [8, 8];

#[derive(Debug)]
pub(crate) struct Renderer {
    /// For the opaque field, then for any glass.
    evaluators: Vec<Evaluator>,
    media: Media,
    lights: Lights,
    kernel: Kernel,
    source: String,
    look: Look,
    strata: usize,
    method: Option<Method>,
    lens: Lens,
    /// Of render space, in which the subject is.
    origin: Vec3,
    subject: Aabb,
    sums: Buffer<[f32; 4]>,
    /// How many samples were not finite.
    dropped: Buffer<u32>,
    denoiser: Option<Denoiser>,
    inspector: Option<Inspector>,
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
        let (context, plan) = (queue.context(), Plan::new(world, look, method));
        let mut evaluators: Vec<_> =
            plan.parts.iter().map(|_| Evaluator::new(context)).collect::<cl::Result<_>>()?;
        let mut media = Media::new(context)?;
        media.load(queue, world)?;
        let (source, registers) = (plan.source(), plan.registers());
        let compile = || {
            let start = Instant::now();
            context.program_within(&source, registers).map(|program| (program, start.elapsed()))
        };
        let mut load = || load_fields(queue, &mut evaluators, &plan);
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

        let mut renderer = Self {
            kernel: program.kernel(c"trace")?,
            evaluators,
            media,
            lights: Lights::new(context)?,
            source,
            look,
            strata: plan.strata(look),
            method,
            lens: world.model.lens,
            origin: world.field.origin,
            subject: world.field.subject,
            sums: Buffer::new(context, 0)?,
            dropped: Buffer::new(context, 1)?,
            denoiser: None,
            inspector: None,
            pace: Pace::on(context.device()),
            compile_time,
        };
        renderer.lights.load(queue, world, look)?;
        renderer.dropped.write(queue, &[0])?;
        // Some drivers finish compiling at the first launch, so make an empty one now.
        let (start, image) = (Instant::now(), Image::new(context, Size { width: 1, height: 1 })?);
        let nothing = Launch { stride: [1, 1], ..Launch::default() };
        renderer.launch(queue, &View::default(), &nothing, &image)?.wait()?;
        renderer.compile_time += start.elapsed();
        Ok(renderer)
    }

    /// The program that [`Self::new`] would compile.
    pub fn source_for(world: &World, look: Look, method: Option<Method>) -> String {
        Plan::new(world, look, method).source()
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// Takes up another world and look. Nothing is compiled if they differ only in their numbers.
    pub fn follow(&mut self, queue: &Queue, world: &World, look: Look) -> Result<()> {
        let plan = Plan::new(world, look, self.method);
        if plan.source() != self.source {
            return Self::new(queue, world, look, self.method).map(|new| *self = new);
        }
        (self.look, self.lens) = (look, world.model.lens);
        (self.origin, self.subject) = (world.field.origin, world.field.subject);
        load_fields(queue, &mut self.evaluators, &plan)?;
        self.media.load(queue, world)?;
        Ok(self.lights.load(queue, world, self.look)?)
    }

    /// Takes the other's room for sums, so that two which take turns need it only once.
    pub fn relieve(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.sums, &mut other.sums);
    }

    pub fn compile_time(&self) -> Duration {
        self.compile_time
    }

    pub fn bake_time(&self) -> Duration {
        self.evaluators.iter().map(Evaluator::bake_time).sum()
    }

    /// The scene's structures and the scratch memory for building them; no images.
    pub fn device_bytes(&self) -> usize {
        self.evaluators.iter().map(Evaluator::device_bytes).sum::<usize>()
            + self.media.device_bytes()
            + self.lights.device_bytes()
    }

    /// Starts the next part of `frame`, once the last has ended. The sums belong to one frame at a
    /// time: starting another abandons the last.
    ///
    /// It does not wait, so that a shared image's release can be queued right behind the kernel.
    /// Left idle in between, NVIDIA's driver adds 0.3 ms to the hand-over.
    pub fn advance(&mut self, queue: &Queue, frame: &mut Frame, image: &Image) -> cl::Result<()> {
        self.wait(frame)?;
        if frame.is_of_a_job && !frame.is_begun() {
            // The last tile may have been all sky.
            self.pace = Pace::on(queue.context().device());
        }
        self.advance_by(self.pace.rays(), queue, frame, image)
    }

    /// The same with about so many camera rays, for a caller that sets the pace and has waited.
    pub fn advance_by(
        &mut self,
        rays: u64,
        queue: &Queue,
        frame: &mut Frame,
        image: &Image,
    ) -> cl::Result<()> {
        let work = frame.next_work(rays);
        let is_kept = frame.is_of_a_job || work.samples.end < frame.samples;
        let event = self.trace(
            queue,
            frame,
            &work,
            if is_kept { Keeps::Sums } else { Keeps::NoSums },
            image,
        )?;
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
        keeps: Keeps,
        image: &Image,
    ) -> cl::Result<Event> {
        if !matches!(keeps, Keeps::NoSums) || self.look.has_guides {
            self.sums.reserve(queue.context(), self.look.words() * frame.tile.pixels())?;
        }
        // Neighbouring strips share what they read, so a launch of all rows keeps them in order.
        let is_whole = work.rows.len() == frame.tile.height as usize;
        let [strip_count, strip_stride] =
            if is_whole { [0, 1] } else { frame.strips((GROUP[1] * self.strata) as u32) };
        let launch = Launch {
            tile_origin: frame.tile_origin,
            start: [work.lattice.offset[0], work.lattice.offset[1] + work.rows.start],
            end: [frame.tile.width, work.rows.end],
            first_sample: work.samples.start,
            end_sample: work.samples.end,
            stride: work.lattice.stride,
            fill: work.lattice.fill,
            keeps: keeps as u32,
            strip_count,
            strip_stride,
            unused: 0,
        };
        let camera = frame.camera.measured_from(self.origin);
        let view = View::new(&camera, self.lens, self.look, frame.picture, &self.subject);
        self.launch(queue, &view, &launch, image)
    }

    fn launch(
        &mut self,
        queue: &Queue,
        view: &View,
        launch: &Launch,
        image: &Image,
    ) -> cl::Result<Event> {
        let own = [
            Argument::value(view),
            Argument::value(launch),
            self.sums.argument(),
            self.dropped.argument(),
            image.argument(),
        ];
        let fields =
            self.evaluators.iter().flat_map(Evaluator::arguments).chain(self.media.arguments());
        let arguments: Vec<_> = fields.chain(self.lights.arguments()).chain(own).collect();
        let items = [0, 1].map(|axis| {
            let pixels = launch.end[axis].saturating_sub(launch.start[axis]);
            (pixels.div_ceil(launch.stride[axis]) as usize)
                .next_multiple_of(GROUP[axis] * self.strata)
        });
        self.kernel.launch(queue, &arguments, items, GROUP)
    }
}

/// Returns the time that went on compiling.
fn load_fields(queue: &Queue, evaluators: &mut [Evaluator], plan: &Plan) -> cl::Result<Duration> {
    let parts = evaluators.iter_mut().zip(&plan.parts);
    parts.map(|(evaluator, &(field, method))| evaluator.load(queue, field, method)).sum()
}
