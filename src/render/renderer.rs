//! Drives a frame through a [`GpuScene`], a [`Pipeline`] and a [`Film`].

use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use image::RgbaImage;

use super::ambient_probe::{self, ProbeUse};
use super::bloom;
use super::film::{Display, Film, WriteBack};
use super::gpu_scene::GpuScene;
use super::kernel_config::KernelConfig;
use super::launch::Launch;
use super::pipeline::{Outputs, Pipeline};
use super::sums::{SumBuffers, Sums};
use super::view::View;
use super::{Camera, CompiledScene, Frame, LARGEST_TILE, LaunchBudget, RenderSettings};
use crate::accel::EvalMethod;
use crate::error::{ErrorKind, Result};
use crate::gpu::cl::{self, Argument, Event, Image, Program, Queue};
use crate::gpu::{LazyKernel, ProgramKey};
use crate::math::Size;
use crate::process::memory;
use crate::scene::{Bindings, Scene};

#[derive(Debug)]
pub(crate) struct Renderer {
    pub(super) scene: GpuScene,
    pipeline: Pipeline,
    /// Adds local lights to the ambient probe. As part of the tracer, it would slow every picture by up to a tenth.
    light_paths: Option<LazyKernel>,
    pub(super) film: Film,
    /// What the tracer writes to while it runs the ambient probe, or traces the source of the glow.
    spare_sums: SumBuffers,
    pub(super) settings: RenderSettings,
    /// The evaluator that was asked for, if any.
    method: Option<EvalMethod>,
    budget: LaunchBudget,
    compile_time: Duration,
}

/// While this lives, a renderer with its key is made without a compiler or the disk.
#[derive(Debug)]
pub(crate) struct Programs {
    pub key: ProgramKey,
    _held: Vec<Arc<Program>>,
}

impl Renderer {
    /// Compiles and builds all that `compiled` needs. With no `method`, it takes the fastest evaluator.
    pub fn new(
        queue: &Queue,
        compiled: &CompiledScene,
        settings: RenderSettings,
        method: Option<EvalMethod>,
    ) -> Result<Self> {
        let config = KernelConfig::new(compiled, settings, method);
        Self::compile(queue, &config, method, |scene| scene.load(queue, &config))
            .map_err(|error| compiled.explain(error))
    }

    /// Gets all the programs that [`Self::new`] could need, and builds nothing. Unless it `may_compile`,
    /// it gets only what is cached.
    pub fn prepare(
        queue: &Queue,
        compiled: &CompiledScene,
        settings: RenderSettings,
        may_compile: bool,
    ) -> cl::Result<Option<Programs>> {
        let config = KernelConfig::new(compiled, settings, None);
        let is_cached = |key: ProgramKey| queue.context().has_cached(&key.link(), cl::REGISTERS);
        let has_all = || {
            Pipeline::is_cached(queue.context(), &config)
                && config.light_path_key().is_none_or(is_cached)
        };
        if !may_compile && !has_all() {
            return Ok(None);
        }
        let renderer = Self::compile(queue, &config, None, |scene| {
            scene.load_blank(queue.context(), &config)?;
            scene.compile(queue, &config).map(|()| Duration::ZERO)
        })?;
        Ok(Some(renderer.programs()))
    }

    pub fn programs(&self) -> Programs {
        let held =
            self.scene.programs().chain(self.film.programs()).chain([self.pipeline.program()]);
        let held = held.chain(self.light_paths.as_ref().and_then(LazyKernel::program));
        Programs { key: self.pipeline.key.clone(), _held: held.collect() }
    }

    /// `load` returns the time that it has spent on compiling.
    fn compile(
        queue: &Queue,
        config: &KernelConfig,
        method: Option<EvalMethod>,
        load: impl FnOnce(&mut GpuScene) -> cl::Result<Duration>,
    ) -> cl::Result<Self> {
        let context = queue.context();
        let mut scene = GpuScene::new(context, config)?;
        let mut light_paths =
            config.light_path_key().map(|key| LazyKernel::new(key, c"trace_light_paths"));
        let load = |scene: &mut GpuScene| {
            let (time, start) = (load(scene)?, Instant::now());
            // A window cannot wait for the compiler when a slider moves, or its camera goes indoors.
            if config.settings.is_live {
                scene.compile_for_edits(context, config)?;
            }
            if let Some(kernel) = light_paths.as_mut().filter(|_| config.settings.has_history()) {
                kernel.get(context)?;
            }
            cl::Result::Ok(time + start.elapsed())
        };
        let compile = || {
            let start = Instant::now();
            Pipeline::compile(queue, config).map(|pipeline| (pipeline, start.elapsed()))
        };
        // A GPU's driver compiles the grid's program and the tracer at once. PoCL takes turns, and
        // Oclgrind crashes.
        let (pipeline, compile_time) = if context.device().is_gpu {
            std::thread::scope(|scope| {
                let (compiling, loaded) = (scope.spawn(compile), load(&mut scene));
                let (pipeline, time) =
                    compiling.join().unwrap_or_else(|panic| resume_unwind(panic))?;
                cl::Result::Ok((pipeline, time.max(loaded?)))
            })?
        } else {
            let (loading, (pipeline, time)) = (load(&mut scene)?, compile()?);
            (pipeline, loading + time)
        };

        let (film, settings, budget) =
            (Film::new(queue)?, config.settings, LaunchBudget::on(context.device()));
        let spare_sums = SumBuffers::new(context)?;
        let mut renderer = Self {
            scene,
            pipeline,
            light_paths,
            film,
            spare_sums,
            settings,
            method,
            budget,
            compile_time,
        };
        // Some drivers finish compiling at the first launch, so make empty ones now.
        let (start, image) = (Instant::now(), Image::new(context, Size { width: 1, height: 1 })?);
        renderer.launch(queue, &View::default(), &Launch::default(), Size::FULL_HD, &image)?;
        if settings.has_history() {
            renderer.prepare_filters(queue, &image)?;
        }
        if settings.has_history() && settings.is_preview() {
            renderer.scene.lights.probe.reserve(context)?;
            renderer.finish_probe(queue, &View::default())?;
        }
        queue.finish()?;
        renderer.compile_time += start.elapsed();
        Ok(renderer)
    }

    /// The key of the program that [`Self::new`] would compile.
    pub fn key_for(
        compiled: &CompiledScene,
        settings: RenderSettings,
        method: Option<EvalMethod>,
    ) -> ProgramKey {
        KernelConfig::new(compiled, settings, method).trace_key()
    }

    pub fn key(&self) -> &ProgramKey {
        &self.pipeline.key
    }

    /// Changes the scene and the settings. Nothing is compiled if the key stays the same.
    pub fn update(
        &mut self,
        queue: &Queue,
        compiled: &CompiledScene,
        settings: RenderSettings,
    ) -> Result<()> {
        let config = KernelConfig::new(compiled, settings, self.method);
        if config.trace_key() != self.pipeline.key {
            return Self::new(queue, compiled, settings, self.method).map(|new| *self = new);
        }
        (self.settings, self.film.tonemapper.glow.source) = (settings, None);
        Ok(self.scene.load(queue, &config).map(drop)?)
    }

    /// Gives `compiled`, which it shows, other bindings without building it again, if [that can be
    /// done](CompiledScene::revise). Returns whether it has. If not, `compiled` is of no further use.
    pub fn revise(
        &mut self,
        queue: &Queue,
        compiled: &mut CompiledScene,
        scene: &Scene,
        bindings: &Bindings,
    ) -> Result<bool> {
        let Some(revisions) = compiled.revise(scene, bindings) else { return Ok(false) };
        let config = KernelConfig::new(compiled, self.settings, self.method);
        if config.trace_key() != self.pipeline.key {
            return Ok(false);
        }
        self.film.tonemapper.glow.source = None;
        Ok(self.scene.revise(queue, &config, &revisions).map(|()| true)?)
    }

    /// Takes over from a renderer of another scene. Two that take turns need only one film's memory,
    /// and the history goes on.
    pub fn take_film(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.film.buffers, &mut other.film.buffers);
        self.film.buffers.history.has_scene_changed = true;
    }

    pub fn compile_time(&self) -> Duration {
        self.compile_time
    }

    pub fn bake_time(&self) -> Duration {
        self.scene.bake_time()
    }

    /// The memory of the scene's structures and of the scratch for building them, without the film.
    pub fn device_bytes(&self) -> usize {
        self.scene.device_bytes()
    }
}

/// Tracing a frame.
impl Renderer {
    /// Starts the next launch of `frame`, once the last has ended. The film holds one frame at a
    /// time, so starting another abandons the last.
    ///
    /// It does not wait, so that a shared image's release can be queued right behind the kernel.
    /// If the queue is left idle in between, NVIDIA's driver adds 0.3 ms to the hand-over.
    pub fn advance(&mut self, queue: &Queue, frame: &mut Frame, image: &Image) -> cl::Result<()> {
        self.wait(frame)?;
        if frame.keeps_accumulators && !frame.is_begun() {
            // The last tile may have been all sky.
            self.budget = LaunchBudget::on(queue.context().device());
        }
        self.advance_by(self.budget.rays(), queue, frame, image)
    }

    /// Like [`Self::advance`] with about `rays` camera rays, for a caller that has its own budget and
    /// has waited.
    pub fn advance_by(
        &mut self,
        rays: u64,
        queue: &Queue,
        frame: &mut Frame,
        image: &Image,
    ) -> cl::Result<()> {
        if !frame.is_begun() {
            self.trace_glow(queue, frame, image)?;
        }
        let (settings, range) = (self.settings, frame.next_range(rays));
        let accumulates =
            settings.is_lit() || frame.keeps_accumulators || range.samples.end < frame.samples;
        if accumulates || settings.has_aovs || settings.has_guides() {
            self.film.buffers.sums.reserve(queue.context(), settings, frame.tile.pixels())?;
        }
        let launch = frame.launch(&range, self.pipeline.strip_height());
        let launch = Launch { accumulates: accumulates.into(), ..launch };
        let view = self.scene.view(frame.camera, self.scene.lens, settings, frame.picture);
        let probes = view.probe == ProbeUse::IsRead as u32 && !frame.is_begun();

        let drafts = &mut self.film.buffers.history.drafts;
        *drafts = drafts.wrapping_add((frame.is_draft && !frame.is_begun()).into());
        let is_jittered = frame.is_draft && settings.has_history();
        let own = if is_jittered {
            view.of_draft(*drafts, self.scene.lens)
        } else {
            View { is_centred: (frame.samples == 1).into(), ..view }
        };
        let timing = queue.timed(|| {
            let mut events = if probes { self.probe(queue, view, image)? } else { Vec::new() };
            events.extend(self.launch(queue, &own, &launch, frame.picture, image)?);
            Ok(events)
        })?;
        frame.record(&range, u64::from(probes) * ambient_probe::SIZE.pixels() as u64, timing);
        Ok(())
    }

    /// Advances until the last launch of `frame` has been started.
    pub fn complete(&mut self, queue: &Queue, frame: &mut Frame, image: &Image) -> cl::Result<()> {
        while !frame.is_complete() {
            self.advance(queue, frame, image)?;
        }
        Ok(())
    }

    /// Renders a whole picture into memory, tile by tile.
    pub fn still(
        &mut self,
        queue: &Queue,
        camera: Camera,
        size: Size,
        samples: u32,
    ) -> Result<RgbaImage> {
        let largest = Size {
            width: size.width.min(LARGEST_TILE.width),
            height: size.height.min(LARGEST_TILE.height),
        };
        let image = Image::new(queue.context(), largest)?;
        let mut bytes = memory::with_capacity(4 * size.pixels())
            .map_err(|error| ErrorKind::OutOfMemory.error(error.to_string()))?;
        bytes.resize(4 * size.pixels(), 0);
        let row_bytes = 4 * size.width as usize;
        for y in (0..size.height).step_by(largest.height as usize) {
            for x in (0..size.width).step_by(largest.width as usize) {
                let tile = Size {
                    width: largest.width.min(size.width - x),
                    height: largest.height.min(size.height - y),
                };
                let mut frame = Frame::new(camera, size, samples).cropped([x, y], tile);
                self.complete(queue, &mut frame, &image)?;
                self.wait(&mut frame)?;
                image.read(
                    queue,
                    tile,
                    &mut bytes[y as usize * row_bytes + 4 * x as usize..],
                    row_bytes,
                )?;
            }
        }
        Ok(RgbaImage::from_raw(size.width, size.height, bytes).expect("it has four bytes a pixel"))
    }

    /// Waits for the launch that is running, and returns its device time.
    pub fn wait(&mut self, frame: &mut Frame) -> cl::Result<Duration> {
        let Some((rays, time)) = frame.wait()? else { return Ok(Duration::ZERO) };
        self.budget.observe(rays, time);
        Ok(time)
    }

    fn launch(
        &mut self,
        queue: &Queue,
        view: &View,
        launch: &Launch,
        picture: Size,
        image: &Image,
    ) -> cl::Result<Vec<Event>> {
        let Film { buffers, dropped, tonemapper, .. } = &mut self.film;
        let outputs = Outputs { sums: &buffers.sums, dropped, image };
        let mut events = vec![self.pipeline.trace(queue, &self.scene, view, launch, outputs)?];
        // With a history, only a resolve writes the image.
        if self.settings.is_lit() && !self.settings.has_history() {
            let display = Display::new(self.settings, &self.scene, picture);
            events.push(tonemapper.run(
                queue,
                &buffers.sums.accumulators,
                launch,
                &display,
                image,
            )?);
        }
        Ok(events)
    }

    /// Makes the glow that of the frame's view, if the lens has any, and waits for that.
    fn trace_glow(&mut self, queue: &Queue, frame: &Frame, image: &Image) -> cl::Result<()> {
        let (lens, settings) = (self.scene.lens, self.settings);
        let source = bloom::Source::new(frame.camera, frame.picture, frame.is_draft);
        if !settings.is_lit()
            || lens.bloom <= Some(0.0)
            || self.film.tonemapper.glow.source == Some(source)
        {
            return Ok(());
        }
        // A coarser tolerance would fatten thin lights.
        let View { pixel_tolerance, .. } =
            self.scene.view(frame.camera, lens, settings, frame.picture);
        let view = View {
            pixel_tolerance,
            edge_exposure: 0.0,
            ..self.scene.view(frame.camera, lens, settings, source.size)
        };
        if view.probe == ProbeUse::IsRead as u32 {
            self.probe(queue, view, image)?;
        }
        self.spare_sums.reserve(queue.context(), settings, source.size.pixels())?;
        let mut small = Frame::new(frame.camera, source.size, source.samples).scattered();
        // The frame's own launches tell what rays cost, once there have been any.
        let mut budget = self.budget.clone();
        while !small.is_complete() {
            let range = small.next_range(budget.rays());
            let launch = small.launch(&range, self.pipeline.strip_height());
            let outputs = Outputs { sums: &self.spare_sums, dropped: &self.film.dropped, image };
            let timing = queue.timed(|| {
                Ok(vec![self.pipeline.trace(queue, &self.scene, &view, &launch, outputs)?])
            })?;
            small.record(&range, 0, timing);
            small.wait()?.into_iter().for_each(|(rays, time)| budget.observe(rays, time));
        }
        let sums = self
            .spare_sums
            .accumulators
            .read_first(queue, settings.words() * source.size.pixels())?;
        self.film.tonemapper.glow.load(queue, source, sums.into_iter().step_by(settings.words()))
    }

    /// Measures the light around the eye. It takes no seed, so that the result does not flicker.
    fn probe(&mut self, queue: &Queue, view: View, image: &Image) -> cl::Result<Vec<Event>> {
        let size = ambient_probe::SIZE;
        self.spare_sums.reserve(queue.context(), self.settings, size.pixels())?;
        self.scene.lights.probe.reserve(queue.context())?;
        let view = View { probe: ProbeUse::Measures as u32, seed: 0, ..view };
        let launch = Launch::of_rows(size.width, 0..size.height, 1);
        let outputs = Outputs { sums: &self.spare_sums, dropped: &self.film.dropped, image };
        let mut events = vec![self.pipeline.trace(queue, &self.scene, &view, &launch, outputs)?];
        events.extend(self.finish_probe(queue, &view)?);
        Ok(events)
    }

    /// Adds the light paths to what the probe's rays from the eye have found, and sums it all.
    fn finish_probe(&mut self, queue: &Queue, view: &View) -> cl::Result<Vec<Event>> {
        let (size, mut events) = (ambient_probe::SIZE, Vec::new());
        if let Some(light_paths) = &mut self.light_paths {
            let arguments = [self.scene.arguments(), vec![Argument::value(view)]].concat();
            let kernel = light_paths.get(queue.context())?;
            events.push(kernel.launch(
                queue,
                &arguments,
                [size.pixels()],
                [size.width as usize],
            )?);
        }
        events.extend(self.scene.lights.probe.sum(queue)?);
        Ok(events)
    }
}

/// What a job does with the film.
impl Renderer {
    /// The accumulation buffer of the frame's tile, with [`RenderSettings::words`] words for each pixel.
    pub fn accumulators(&self, queue: &Queue, frame: &Frame) -> cl::Result<Vec<[f32; 4]>> {
        let words = self.settings.words() * frame.tile.pixels();
        self.film.buffers.sums.accumulators.read_first(queue, words)
    }

    pub fn sums(&self, queue: &Queue, frame: &Frame) -> cl::Result<Sums> {
        self.film.buffers.sums.read(queue, self.settings, frame.tile.pixels())
    }

    /// Puts back what [`Self::sums`] gave, for a frame that goes on from there.
    pub fn restore(&mut self, queue: &Queue, sums: &Sums) -> cl::Result<()> {
        self.film.buffers.sums.write(queue, sums)
    }

    /// Writes a complete frame to `image` again, and changes its sums as `write_back` says. The window uses
    /// the same kernel, and so gets the same bytes.
    pub fn tonemap(
        &mut self,
        queue: &Queue,
        frame: &Frame,
        image: &Image,
        write_back: WriteBack,
    ) -> cl::Result<()> {
        self.trace_glow(queue, frame, image)?;
        let display = Display::new(self.settings, &self.scene, frame.picture);
        let display = Display { writes_back: write_back as u32, ..display };
        let accumulators = &self.film.buffers.sums.accumulators;
        self.film
            .tonemapper
            .run(queue, accumulators, &frame.whole_launch(), &display, image)
            .map(drop)
    }

    /// How many samples were not finite, since the last call.
    pub fn take_dropped(&mut self, queue: &Queue) -> cl::Result<u32> {
        self.film.take_dropped(queue)
    }
}
