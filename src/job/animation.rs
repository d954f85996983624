//! Frames, as numbered pictures or as a film.

use std::collections::VecDeque;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::checkpoint::{Checkpoint, JobKind, Start};
use super::encoder_thread::EncoderThread;
use super::picture::Tracer;
use super::{JobSpec, Recipe, Shot};
use crate::console::Printable;
use crate::error::{Error, ErrorKind, Result};
use crate::gpu::cl::Queue;
use crate::output::{self, VideoEncoder};

/// A GPU traces a simple frame several times as fast as one core encodes it...
const MAX_ENCODERS: usize = 8;
/// ...but each encoder holds its picture.
const ENCODERS_BYTES: usize = 256 << 20;

pub(crate) struct Animation<'a> {
    pub frames: RangeInclusive<u32>,
    pub fps: f64,
    /// The recipe of the whole animation.
    pub recipe: Recipe,
    pub shot: &'a dyn Fn(u32) -> Result<Shot>,
    /// Gives a frame's recipe. It matches the shot's recipe, and takes no time to get.
    pub recipe_of_frame: &'a dyn Fn(u32) -> Recipe,
}

impl Animation<'_> {
    /// The last run of `#` in the file's name stands for the frame's number.
    pub fn to_pictures(&self, spec: &JobSpec, queue: &Queue, pattern: &Path) -> Result<()> {
        fs::create_dir_all(output::folder_of(pattern))
            .map_err(|error| output::failure(pattern, &error))?;
        // The checks come before any frame is replaced.
        match spec.start {
            Start::Fresh => {
                self.share(spec)
                    .try_for_each(|frame| Checkpoint::refuse_work(&numbered(pattern, frame)))?;
            }
            Start::Resume => self.refuse_change(pattern)?,
            Start::Restart => {}
        }
        self.trace(spec, queue, spec.start, &|frame| numbered(pattern, frame), &mut drop)?;
        // A shard that has started since may have read another version of the scene.
        spec.shard.map_or(Ok(()), |_| self.refuse_change(pattern))
    }

    /// Every frame that is finished or begun must be this job's, whichever shard it belongs to.
    fn refuse_change(&self, pattern: &Path) -> Result<()> {
        for frame in self.frames.clone() {
            let path = numbered(pattern, frame);
            // The checkpoint is read first, since a frame's file appears before that goes.
            let begun = Checkpoint::recipe_begun(&path)
                .map(|recipe| (Checkpoint::folder_for(&path), recipe));
            let finished = Recipe::of_file(&path);
            let is_foreign = matches!(finished, Ok(None)) && output::is_whole(&path);
            let change =
                |(path, other)| Some((path, (self.recipe_of_frame)(frame).change_from(&other)?));
            let fault = match is_foreign {
                true => Some((path, "another program has made or saved it".to_owned())),
                false => finished
                    .ok()
                    .flatten()
                    .map(|recipe| (path, recipe))
                    .into_iter()
                    .chain(begun)
                    .find_map(change),
            };
            if let Some((path, change)) = fault {
                return Err(ErrorKind::Io.error(format!(
                    "cannot go on from {}: {change}. Put that back, or move such frames away",
                    path.printable()
                )));
            }
        }
        Ok(())
    }

    /// The frames that are this process's.
    fn share(&self, spec: &JobSpec) -> impl Iterator<Item = u32> {
        let (shard, first) = (spec.shard, *self.frames.start());
        self.frames
            .clone()
            .filter(move |frame| shard.is_none_or(|shard| shard.takes(frame - first)))
    }

    /// Renders a video. Its frames wait as pictures in the checkpoint, so that it can be resumed
    /// and shared out.
    pub fn to_video(&self, spec: &JobSpec, queue: &Queue, path: &Path) -> Result<()> {
        if spec.start == Start::Resume && Checkpoint::is_made(path, &self.recipe) {
            return Ok(());
        }
        let work =
            JobKind::Video { first: *self.frames.start(), last: *self.frames.end(), fps: self.fps };
        let checkpoint = match spec.shard {
            Some(_) => Checkpoint::share(path, &self.recipe, work)?,
            None => Checkpoint::open(path, &self.recipe, work, spec.start)?,
        };
        let path_of = &|frame| frame_of_video(&checkpoint, frame);
        if spec.shard.is_some() {
            return self.trace(spec, queue, Start::Resume, path_of, &mut drop);
        }
        let video = VideoEncoder::start(path, &checkpoint.folder, self.fps, &self.recipe.note())?;
        self.trace(spec, queue, Start::Resume, path_of, &mut |path| video.add(path))?;
        video.finish().map(|()| checkpoint.discard())
    }

    /// Hands each frame's file to `saved`, in order.
    fn trace(
        &self,
        spec: &JobSpec,
        queue: &Queue,
        start: Start,
        path_of: &dyn Fn(u32) -> PathBuf,
        saved: &mut dyn FnMut(PathBuf),
    ) -> Result<()> {
        let frames: Vec<_> = self.share(spec).collect();
        let missing = frames.iter().filter(|&&frame| !path_of(frame).exists()).count();
        output::check_room(
            &path_of(*self.frames.start()),
            missing as u64 * spec.encoding.least_bytes(),
        )?;

        let frame_bytes = spec.encoding.size.pixels() * spec.encoding.format.pixel_bytes();
        let most_waiting = (ENCODERS_BYTES / frame_bytes).clamp(1, MAX_ENCODERS);
        let mut tracer = Tracer::new(spec, queue, frames.len())?;
        let mut waiting = VecDeque::new();
        let mut finish = |(encoder, path): (Option<EncoderThread>, PathBuf)| {
            encoder.map_or(Ok(()), EncoderThread::finish).map(|()| saved(path))
        };
        for frame in frames {
            let in_frame = |error: Error| error.kind().error(format!("in frame {frame}: {error}"));
            let (shot, path) = ((self.shot)(frame).map_err(in_frame)?, path_of(frame));
            waiting.push_back((tracer.picture(&shot, &path, start, None)?, path));
            waiting
                .drain(..waiting.len().saturating_sub(most_waiting))
                .try_for_each(&mut finish)?;
        }
        waiting.into_iter().try_for_each(finish).map(|()| tracer.finish())
    }
}

pub(super) fn frame_of_video(checkpoint: &Checkpoint, frame: u32) -> PathBuf {
    checkpoint.folder.join(format!("{frame:06}.png"))
}

pub(crate) fn is_pattern(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'#'))
}

/// The last run of `#` in the file's name becomes the number, with at least as many digits.
pub(crate) fn numbered(pattern: &Path, frame: u32) -> PathBuf {
    let name = pattern.file_name().unwrap_or_default().to_string_lossy();
    let (head, tail) = name.split_at(name.rfind('#').map_or(0, |last| last + 1));
    let stem = head.trim_end_matches('#');
    pattern
        .with_file_name(format!("{stem}{frame:0digits$}{tail}", digits = head.len() - stem.len()))
}
