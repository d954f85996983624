//! Frames, as numbered pictures or as a film.

use std::collections::VecDeque;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::assembly::Assembly;
use super::parts::{Parts, Start, Work};
use super::picture::Tracer;
use super::{Order, Recipe, Shot};
use crate::cl::Queue;
use crate::error::{Error, Result};
use crate::output::{self, Film};

/// A GPU traces a simple frame several times as fast as one core encodes it...
const MOST_ENCODERS: usize = 8;
/// ...but each encoder holds its picture.
const ENCODERS_BYTES: usize = 256 << 20;

pub(crate) struct Animation<'a> {
    pub frames: RangeInclusive<u32>,
    pub fps: f64,
    /// Of the whole.
    pub recipe: Recipe,
    pub shot: &'a dyn Fn(u32) -> Result<Shot>,
}

impl Animation<'_> {
    /// Each run of `#` in the file's name stands for the frame's number.
    pub fn to_pictures(&self, order: &Order, queue: &Queue, pattern: &Path) -> Result<()> {
        let first = numbered(pattern, *self.frames.start());
        fs::create_dir_all(output::folder_of(pattern))
            .map_err(|error| output::failure(pattern, &error))?;
        if order.start == Start::Resume
            && order.shard.is_none()
            && !Parts::folder_for(&first).exists()
        {
            // The run that is being resumed has made this one first.
            let recipe = (self.shot)(*self.frames.start())?.recipe;
            let change =
                Recipe::of_file(&first).ok().flatten().and_then(|own| recipe.change_from(&own));
            if let Some(change) = change {
                let first = first.display();
                return Err(Error::new(format!(
                    "cannot go on from {first}: {change}. Leave out --resume to start again"
                )));
            }
        }
        self.trace(order, queue, order.start, &|frame| numbered(pattern, frame), &mut drop)
    }

    /// The frames wait as pictures among its parts, so that it can be resumed and shared out.
    pub fn to_film(&self, order: &Order, queue: &Queue, path: &Path) -> Result<()> {
        if order.start == Start::Resume && self.recipe.has_made(path) {
            return Ok(());
        }
        let work =
            Work::Film { first: *self.frames.start(), last: *self.frames.end(), fps: self.fps };
        if order.shard.is_some() {
            let parts = Parts::share(path, &self.recipe, work)?;
            return self.trace(
                order,
                queue,
                Start::Resume,
                &|frame| frame_of_film(&parts, frame),
                &mut drop,
            );
        }
        let parts = Parts::open(path, &self.recipe, work, order.start)?;
        let film = Film::start(path, &parts.folder, self.fps, &self.recipe.note())?;
        self.trace(
            order,
            queue,
            Start::Resume,
            &|frame| frame_of_film(&parts, frame),
            &mut |path| film.add(path),
        )?;
        film.finish().map(|()| parts.discard())
    }

    /// Hands each frame's file to `saved`, in order.
    fn trace(
        &self,
        order: &Order,
        queue: &Queue,
        start: Start,
        path_of: &dyn Fn(u32) -> PathBuf,
        saved: &mut dyn FnMut(PathBuf),
    ) -> Result<()> {
        let is_ours =
            |frame: &u32| order.shard.is_none_or(|shard| shard.takes(frame - self.frames.start()));
        let frames: Vec<_> = self.frames.clone().filter(is_ours).collect();
        let missing = frames.iter().filter(|&&frame| !path_of(frame).exists()).count();
        output::check_room(
            &path_of(*self.frames.start()),
            missing as u64 * order.encoding.least_bytes(),
        )?;

        let frame_bytes = order.encoding.size.pixels() * order.encoding.format.pixel_bytes();
        let most_waiting = (ENCODERS_BYTES / frame_bytes).clamp(1, MOST_ENCODERS);
        let mut tracer = Tracer::new(order, queue, frames.len());
        let mut waiting = VecDeque::new();
        let mut finish = |(assembly, path): (Option<Assembly>, PathBuf)| {
            assembly.map_or(Ok(()), Assembly::finish).map(|()| saved(path))
        };
        for frame in frames {
            let in_frame = |error| Error::new(format!("in frame {frame}: {error}"));
            let (shot, path) = ((self.shot)(frame).map_err(in_frame)?, path_of(frame));
            waiting.push_back((tracer.picture(&shot, &path, start, None)?, path));
            waiting
                .drain(..waiting.len().saturating_sub(most_waiting))
                .try_for_each(&mut finish)?;
        }
        waiting.into_iter().try_for_each(finish).map(|()| tracer.finish())
    }
}

pub(super) fn frame_of_film(parts: &Parts, frame: u32) -> PathBuf {
    parts.folder.join(format!("{frame:06}.png"))
}

pub(crate) fn is_pattern(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().contains(&b'#'))
}

fn numbered(pattern: &Path, frame: u32) -> PathBuf {
    let name = pattern.file_name().unwrap_or_default().to_string_lossy();
    let runs = name.as_bytes().chunk_by(|a, b| (*a == b'#') == (*b == b'#'));
    let spelt = runs.map(|run| match run[0] {
        b'#' => format!("{frame:0digits$}", digits = run.len()),
        _ => String::from_utf8_lossy(run).into_owned(),
    });
    pattern.with_file_name(spelt.collect::<String>())
}
