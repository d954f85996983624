//! From a frame's sums to a clean picture: the passes that a [`Renderer`] runs after its tracer.

use super::denoise::{FilterLaunch, FilterPass, FilterStep, Filtering, Filters, SPACINGS};
use super::film::{Display, Film, FilmBuffers};
use super::history::Shot;
use super::launch::Launch;
use super::{Camera, Frame, LaunchBudget, Renderer};
use crate::gpu::cl::{self, Event, Image, Queue, Timing};
use crate::math::{Aabb, Size, Vec3};
use crate::scene::graph::Up;

/// The denoiser's [`SPACINGS`] for a window's pictures. History stands in for the rest.
const LIVE_SPACINGS: [u32; 4] = [1, 3, 7, 1];

/// The passes that put a window's frame into its image.
#[derive(Debug)]
pub(super) struct Resolve {
    pub filtering: Filtering,
    /// How much the history and the denoiser count. With 0, the picture is what `render` gives.
    strength: f32,
}

impl Renderer {
    /// Filters the radiance of a complete frame, and waits for that.
    pub fn denoise(&mut self, queue: &Queue, frame: &Frame) -> cl::Result<()> {
        let Film { buffers: FilmBuffers { sums, scratch, .. }, filters, .. } = &mut self.film;
        let filters = compiled(filters, queue)?;
        scratch.reserve(queue.context(), frame.tile.pixels())?;
        let mut filtering = Filtering::new(frame.tile, FilterPass::of_denoiser(&SPACINGS));
        let mut budget = LaunchBudget::on(queue.context().device());
        let words = self.settings.words() as u32;
        while !filtering.is_complete() {
            let before = filtering.pixels_done();
            let launch = |step: FilterStep| {
                let launch =
                    FilterLaunch { words, writes_back: 1, ..launch_of(&step, frame.tile, 1.0) };
                filters.denoise(queue, &step, launch, sums, scratch)
            };
            let steps = filtering.take(budget.rays());
            let time = queue.timed(|| steps.into_iter().map(launch).collect())?.wait()?;
            budget.observe(filtering.pixels_done() - before, time);
        }
        Ok(())
    }

    /// Plans a picture of this size from `frame`, whose pixels all have the same number of samples.
    /// `is_repeated` says that it has been resolved before.
    ///
    /// The filters fade out as the frame nears its last sample, so that the picture does not jump then.
    pub(super) fn begin_resolve(
        &mut self,
        queue: &Queue,
        frame: &Frame,
        size: Size,
        is_repeated: bool,
    ) -> cl::Result<Resolve> {
        let progress = frame.samples_done() as f32 / frame.samples as f32;
        let strength = if frame.is_draft { 1.0 } else { 1.0 - progress * progress };
        if strength == 0.0 {
            return Ok(Resolve {
                filtering: Filtering::new(size, [FilterPass::Tonemap]),
                strength,
            });
        }
        let FilmBuffers { history, scratch, .. } = &mut self.film.buffers;
        history.begin(queue.context(), frame, size, is_repeated, strength)?;
        scratch.reserve(queue.context(), size.pixels())?;
        Ok(Resolve { filtering: Filtering::new(size, self.resolve_passes()), strength })
    }

    /// `preview` has so little noise that its history is enough.
    pub(super) fn resolve_passes(&self) -> impl Iterator<Item = FilterPass> + use<> {
        let denoiser = self.settings.is_path().then(|| FilterPass::of_denoiser(&LIVE_SPACINGS));
        [FilterPass::Reproject]
            .into_iter()
            .chain(denoiser.into_iter().flatten())
            .chain([FilterPass::Tonemap])
    }

    /// Starts the launches that take about this many more pixels through a pass.
    pub(super) fn resolve(
        &mut self,
        pixels: u64,
        queue: &Queue,
        frame: &Frame,
        resolve: &mut Resolve,
        image: &Image,
    ) -> cl::Result<Timing> {
        let steps = resolve.filtering.take(pixels);
        queue.timed(|| {
            steps.iter().map(|step| self.run(queue, step, frame, resolve, image)).collect()
        })
    }

    /// Compiles the filters, and launches each for no pixel.
    pub(super) fn prepare_filters(&mut self, queue: &Queue, image: &Image) -> cl::Result<()> {
        let camera = Camera::framing(&Aabb::UNIT, Vec3::zeros(), 40.0, Up::Y, 1.0);
        let frame = Frame::new(camera, Size { width: 1, height: 1 }, 1).draft();
        let mut resolve = self.begin_resolve(queue, &frame, frame.tile, false)?;
        resolve.filtering.take(u64::MAX).into_iter().try_for_each(|step| {
            self.run(queue, &FilterStep { rows: 0..0, ..step }, &frame, &resolve, image).map(drop)
        })
    }

    fn run(
        &mut self,
        queue: &Queue,
        step: &FilterStep,
        frame: &Frame,
        resolve: &Resolve,
        image: &Image,
    ) -> cl::Result<Event> {
        let Film { buffers: FilmBuffers { sums, history, scratch }, filters, tonemapper, .. } =
            &mut self.film;
        let (size, lens) = (resolve.filtering.size, self.scene.lens);
        let launch = launch_of(step, size, resolve.strength);
        match step.pass {
            FilterPass::Reproject => {
                let shot = Shot { camera: frame.camera, lens, size };
                let views = [shot, history.earlier_shot().unwrap_or(shot)]
                    .map(|it| self.scene.view(it.camera, it.lens, self.settings, it.size));
                let arguments = history.arguments(&launch, &views, sums, &scratch.features);
                let event = compiled(filters, queue)?.reproject(queue, &launch, arguments)?;
                if step.rows.end == size.height {
                    history.end(shot);
                }
                Ok(event)
            }
            FilterPass::Tonemap => {
                let (buffer, samples) = match resolve.strength {
                    0.0 => (&sums.accumulators, frame.samples),
                    _ => (&scratch.features, 1),
                };
                let launch = Launch::of_rows(size.width, step.rows.clone(), samples);
                tonemapper.run(
                    queue,
                    buffer,
                    &launch,
                    &Display::new(self.settings, &self.scene, size),
                    image,
                )
            }
            _ => compiled(filters, queue)?.denoise(queue, step, launch, history.merged(), scratch),
        }
    }
}

fn compiled<'a>(filters: &'a mut Option<Filters>, queue: &Queue) -> cl::Result<&'a mut Filters> {
    match filters {
        Some(filters) => Ok(filters),
        none => Ok(none.insert(Filters::new(queue.context())?)),
    }
}

fn launch_of(step: &FilterStep, size: Size, strength: f32) -> FilterLaunch {
    let (first_row, end_row) = (step.rows.start, step.rows.end);
    FilterLaunch {
        size: size.into(),
        first_row,
        end_row,
        words: 1,
        strength,
        ..FilterLaunch::default()
    }
}
