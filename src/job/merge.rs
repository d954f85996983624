//! Joins what shards have made. It needs no scene and no device.

use std::path::Path;
use std::sync::Arc;

use super::Recipe;
use super::animation::{frame_of_video, is_pattern};
use super::checkpoint::{Checkpoint, JobKind};
use super::checkpoint_folder::MANIFEST;
use super::encoder_thread::EncoderThread;
use super::tiling::Tiling;
use crate::console::Printable;
use crate::error::{Error, ErrorKind, Result};
use crate::output::{self, Band, VideoEncoder};

/// `path` is the shards' output, or its folder of parts.
pub(crate) fn merge(path: &Path) -> Result<()> {
    let is_folder = path.extension().is_some_and(|ending| ending == "parts");
    let path = &if is_folder { path.with_extension("") } else { path.to_owned() };
    if !Checkpoint::folder_for(path).join(MANIFEST).exists() {
        return Err(nothing_to_merge(path));
    }
    let checkpoint = Checkpoint::existing(path)?;
    if checkpoint.has_refused_a_shard() {
        return Err(ErrorKind::Io.error(format!(
            "the last shard was refused, so {} holds an earlier job: {}\nRun one of that job's shards again to merge it, or move the folder away",
            checkpoint.folder.printable(),
            checkpoint.manifest.recipe.command.printable()
        )));
    }
    match checkpoint.manifest.work {
        JobKind::Picture(tiling) => picture(checkpoint, path, tiling),
        JobKind::Video { first, last, fps } => {
            let frames = || (first..=last).map(|frame| (frame, frame_of_video(&checkpoint, frame)));
            require_all(
                &checkpoint,
                "frames",
                frames()
                    .filter(|(_, path)| !checkpoint.manifest.recipe.shares_scene_with(path))
                    .map(|(frame, _)| frame),
            )?;
            VideoEncoder::check_encoder(path)?;
            let video = VideoEncoder::start(
                path,
                &checkpoint.folder,
                fps,
                &checkpoint.manifest.recipe.note(),
            )?;
            frames().for_each(|(_, path)| video.add(path));
            video.finish().map(|()| checkpoint.discard())
        }
    }
}

fn nothing_to_merge(path: &Path) -> Error {
    let reason = match Recipe::of_file(path) {
        Ok(Some(Recipe { command, .. })) => format!(
            "{} is left as it is, and comes from an earlier run or merge: {}",
            path.printable(),
            command.printable()
        ),
        _ if is_pattern(path) => "numbered frames need no merging".to_owned(),
        _ => "give the name that the shards had after -o, and see their logs".to_owned(),
    };
    let folder = Checkpoint::folder_for(path);
    ErrorKind::Io.error(format!(
        "nothing to merge: no shard has left work in {}; {reason}",
        folder.printable()
    ))
}

fn picture(checkpoint: Checkpoint, path: &Path, tiling: Tiling) -> Result<()> {
    let lacking = tiling
        .bands()
        .zip(1..)
        .filter(|(band, _)| !band.iter().all(|&tile| checkpoint.has_pixels(tile)));
    require_all(&checkpoint, "bands", lacking.map(|(_, number)| number))?;
    output::check_room(path, tiling.encoding.least_bytes())?;
    let mut encoder = EncoderThread::new(checkpoint, path, tiling.encoding)?;
    for band in tiling.bands() {
        let tiles = band.iter().map(|&tile| {
            let bytes = tile.size.pixels() * tiling.encoding.format.pixel_bytes();
            encoder.checkpoint.pixels(tile, bytes).map(Arc::new)
        });
        let tiles = tiles
            .collect::<Option<_>>()
            .ok_or_else(|| ErrorKind::Io.error(format!("a tile is lost; {REMEDY}")))?;
        encoder.add(Band { height: band[0].size.height as usize, tiles })?;
    }
    encoder.finish()
}

const REMEDY: &str = "run the shards again, which skips what is done";

fn require_all(
    checkpoint: &Checkpoint,
    things: &str,
    missing: impl Iterator<Item = u32>,
) -> Result<()> {
    const MAX_NAMED: usize = 12;
    let mut named: Vec<_> = missing.take(MAX_NAMED + 1).map(|number| number.to_string()).collect();
    named.iter_mut().skip(MAX_NAMED).for_each(|more| *more = "…".to_owned());
    if named.is_empty() {
        return Ok(());
    }
    Err(ErrorKind::Io.error(format!(
        "{} lacks the {things} {}; {REMEDY}",
        checkpoint.folder.printable(),
        named.join(", ")
    )))
}
