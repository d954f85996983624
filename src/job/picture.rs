//! One picture, tile by tile, with checkpoints.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::checkpoint::{Checkpoint, JobKind, Start};
use super::encoder_thread::EncoderThread;
use super::pixels::Source;
use super::progress::{Progress, with_spinner};
use super::tiling::{Shard, Tile, Tiling};
use super::{Denoiser, JobSpec, Shot};
use crate::console::{Printable, log};
use crate::error::{ErrorKind, Result};
use crate::gpu::cl::{Image, Queue};
use crate::output::Band;
use crate::progress::is_interrupted;
use crate::render::{Frame, FrameProgress, Oidn, Renderer, Sums};

/// Traces a job's pictures, one after another.
pub(super) struct Tracer<'a> {
    spec: &'a JobSpec,
    queue: &'a Queue,
    renderer: Option<Renderer>,
    oidn: Option<Oidn>,
    pub progress: Progress,
    last_checkpoint: Instant,
    /// Samples that were not finite.
    dropped: u64,
    has_warned_of_precision: bool,
}

impl<'a> Tracer<'a> {
    pub fn new(spec: &'a JobSpec, queue: &'a Queue, pictures: usize) -> Result<Self> {
        let oidn = (spec.denoiser == Some(Denoiser::Oidn)).then(Oidn::new).transpose()?;
        let progress = Progress::new(pictures);
        Ok(Self {
            spec,
            queue,
            renderer: None,
            oidn,
            progress,
            last_checkpoint: Instant::now(),
            dropped: 0,
            has_warned_of_precision: false,
        })
    }

    /// Returns when all is traced, or with `None` if an earlier run has made the file. With a
    /// `shard`, it takes only that one's bands.
    pub fn picture(
        &mut self,
        shot: &Shot,
        path: &Path,
        start: Start,
        shard: Option<Shard>,
    ) -> Result<Option<EncoderThread>> {
        let is_made = || start == Start::Resume && shot.recipe.has_made(path);
        let work = JobKind::Picture(Tiling::new(self.spec.encoding, shard, self.spec.denoiser));
        let checkpoint = match shard {
            Some(_) if Checkpoint::is_made(path, &shot.recipe) => return Ok(None),
            Some(_) => Checkpoint::share(path, &shot.recipe, work)?,
            None => Checkpoint::open(path, &shot.recipe, work, start)?,
        };
        let JobKind::Picture(tiling) = checkpoint.manifest.work else {
            return Err(
                ErrorKind::Io.error(format!("{} holds a film", checkpoint.folder.printable()))
            );
        };
        // The process that this one has waited for may have made it.
        if is_made() {
            if shard.is_none() {
                checkpoint.discard();
            }
            self.progress.skip(1.0);
            return Ok(None);
        }
        self.warn_of_precision(shot);
        match &mut self.renderer {
            Some(renderer) => with_spinner("building", || {
                renderer.update(self.queue, &shot.compiled, self.spec.render_settings)
            })?,
            none => {
                let (queue, settings, method) =
                    (self.queue, self.spec.render_settings, self.spec.method);
                let build = || Renderer::new(queue, &shot.compiled, settings, method);
                *none = Some(with_spinner("compiling and building", build)?);
                self.progress.restart_clock();
            }
        }

        let bands = tiling
            .bands()
            .zip(0..)
            .filter(|&(_, place)| shard.is_none_or(|shard| shard.takes(place)));
        let bands: Vec<_> = bands.map(|(band, _)| band).collect();
        let all_pixels: usize = bands.iter().flatten().map(|tile| tile.size.pixels()).sum();
        let share_of = |tile: &Tile| tile.size.pixels() as f64 / all_pixels as f64;
        let mut left: f64 = bands
            .iter()
            .flatten()
            .filter(|&&tile| !checkpoint.has_pixels(tile))
            .map(share_of)
            .sum();
        self.progress.skip(1.0 - left);

        let mut encoder = match shard {
            Some(_) => EncoderThread::of_share(checkpoint),
            None => EncoderThread::new(checkpoint, path, tiling.encoding)?,
        };
        let deadline = self.spec.time_limit.map(|limit| Instant::now() + limit);
        for band in bands {
            let mut tiles = Vec::new();
            for &tile in &band {
                let bytes = tile.size.pixels() * tiling.encoding.format.pixel_bytes();
                if let Some(pixels) = encoder.checkpoint.pixels(tile, bytes) {
                    tiles.push(Arc::new(pixels));
                    continue;
                }
                let share = share_of(&tile);
                let time =
                    deadline.map(|end| (end - Instant::now()).mul_f64(share / left.max(share)));
                let pixels = Arc::new(self.tile(shot, tile, share, time, &mut encoder)?);
                encoder.keep(tile, pixels.clone())?;
                tiles.push(pixels);
                left -= share;
            }
            encoder.add(Band { height: band[0].size.height as usize, tiles })?;
        }
        Ok(Some(encoder))
    }

    fn warn_of_precision(&mut self, Shot { compiled, camera, .. }: &Shot) {
        let (rounding, rows) = (compiled.rounding_at(camera.from), self.spec.encoding.size.height);
        if camera.is_beyond_precision(rounding, camera.distance(), rows)
            && !std::mem::replace(&mut self.has_warned_of_precision, true)
        {
            log!(
                "warning: single precision has run out: a pixel is smaller than positions here can tell \
                 apart ({rounding:.0e}); zoom out, or bring the shapes in a warp or a repeat near its origin"
            );
        }
    }

    /// Traces a tile that is this `share` of the picture's work, and may take this much `time`.
    fn tile(
        &mut self,
        shot: &Shot,
        tile: Tile,
        share: f64,
        time: Option<Duration>,
        encoder: &mut EncoderThread,
    ) -> Result<Vec<u8>> {
        let (JobSpec { encoding, render_settings, samples, .. }, queue) = (*self.spec, self.queue);
        let renderer = self.renderer.as_mut().expect("the picture has made one");
        let traced = tile.grown(self.spec.denoiser, encoding.size);
        let image = Image::new(queue.context(), traced.size)?;
        let passes = |at: FrameProgress| {
            f64::from(at.samples) + f64::from(at.rows) / f64::from(traced.size.height)
        };

        let pixels = traced.size.pixels();
        let kept = encoder.checkpoint.sums(tile, Sums::sizes(render_settings, pixels));
        let kept = kept
            .filter(|&(at, _)| passes(at) <= f64::from(samples) && at.rows < traced.size.height);
        let restore = |(at, bytes): (FrameProgress, Vec<u8>)| {
            renderer
                .restore(queue, &Sums::from_bytes(&bytes, render_settings, pixels, at))
                .map(|()| at)
        };
        let reached = kept.map(restore).transpose()?;
        let frame =
            Frame::new(shot.camera, encoding.size, samples).cropped(traced.origin, traced.size);
        let mut frame = frame.resumed_at(reached.unwrap_or_default());
        let (start, mut done) = (Instant::now(), passes(frame.reached()) / f64::from(samples));
        self.progress.skip(share * done);

        while !frame.is_complete() {
            renderer.advance(queue, &mut frame, &image)?;
            renderer.wait(&mut frame)?;
            let used = time.map_or(0.0, |time| start.elapsed().div_duration_f64(time).min(1.0));
            if used == 1.0 {
                frame.end_early();
            }
            let now = used.max(passes(frame.reached()) / f64::from(samples));
            self.progress.add(share * (now - std::mem::replace(&mut done, now)));

            let stops = is_interrupted();
            if stops || self.last_checkpoint.elapsed() >= self.spec.checkpoint_interval {
                encoder.save_tiles()?;
                let sums = renderer.sums(queue, &frame)?.to_bytes();
                encoder.checkpoint.save_sums(tile, frame.reached(), &sums)?;
                self.last_checkpoint = Instant::now();
            }
            if stops {
                let folder = encoder.checkpoint.folder.printable();
                return Err(ErrorKind::Interrupted.error(format!(
                    "interrupted; {folder} has the work so far, and --resume goes on"
                )));
            }
        }

        self.dropped += u64::from(renderer.take_dropped(queue)?);
        if let Some(oidn) = &self.oidn {
            let mut sums = renderer.sums(queue, &frame)?;
            let exposure = shot.compiled.graph.lens.exposure.unwrap_or(0.0).exp2();
            oidn.denoise(&mut sums, traced.size, exposure as f32)?;
            renderer.restore(queue, &sums)?;
        } else if self.spec.denoiser.is_some() {
            renderer.denoise(queue, &frame)?;
        }
        Ok(Source { renderer, queue, frame: &frame, image: &image, traced }.pixels(
            tile,
            encoding.format,
            render_settings,
        )?)
    }

    pub fn finish(self) {
        drop(self.progress);
        if self.dropped > 0 {
            log!(
                "warning: {} samples were not finite, and were dropped; a light may be too bright",
                self.dropped
            );
        }
    }
}
