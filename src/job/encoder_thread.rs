//! Encodes a picture on a thread of its own, while its bands, or the next picture's, are traced.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use super::checkpoint::Checkpoint;
use super::tiling::Tile;
use crate::console::log;
use crate::error::Result;
use crate::output::{self, Band, Encoding};

/// Finished tiles stay in memory up to a checkpoint or this size, so a short job writes no
/// checkpoint.
const MAX_UNSAVED_BYTES: usize = 128 << 20;

/// Dropping it keeps what is finished.
pub(super) struct EncoderThread {
    encoder: Option<(SyncSender<Band>, JoinHandle<Result<()>>)>,
    unsaved: Vec<(Tile, Arc<Vec<u8>>)>,
    pub checkpoint: Checkpoint,
}

impl EncoderThread {
    /// For a shard, which has no encoder and only leaves its tiles in the checkpoint.
    pub fn of_share(checkpoint: Checkpoint) -> Self {
        Self { encoder: None, unsaved: Vec::new(), checkpoint }
    }

    pub fn new(checkpoint: Checkpoint, path: &Path, encoding: Encoding) -> Result<Self> {
        let (bands, inbox) = sync_channel(1);
        let (target, scratch, note) =
            (PathBuf::from(path), checkpoint.folder.clone(), checkpoint.manifest.recipe.note());
        let encode = move || {
            output::save(&target, &scratch, |file| {
                encoding.write(file, Some(&note), &mut inbox.into_iter())
            })
        };
        let thread = std::thread::Builder::new().name("encoder".to_owned()).spawn(encode);
        let thread = thread.map_err(|error| output::failure(path, &error))?;
        Ok(Self { encoder: Some((bands, thread)), unsaved: Vec::new(), checkpoint })
    }

    /// Takes a tile that has just been traced.
    pub fn keep(&mut self, tile: Tile, pixels: Arc<Vec<u8>>) -> Result<()> {
        self.unsaved.push((tile, pixels));
        let bytes: usize = self.unsaved.iter().map(|(_, pixels)| pixels.len()).sum();
        if self.encoder.is_none() || bytes > MAX_UNSAVED_BYTES { self.save_tiles() } else { Ok(()) }
    }

    pub fn save_tiles(&mut self) -> Result<()> {
        // A tile that fails stays, to be tried again when the encoder has given its room back.
        while let Some((tile, pixels)) = self.unsaved.last() {
            self.checkpoint.save_pixels(*tile, pixels)?;
            self.unsaved.pop();
        }
        Ok(())
    }

    pub fn add(&mut self, band: Band) -> Result<()> {
        let is_taken = self.encoder.as_ref().is_none_or(|(bands, _)| bands.send(band).is_ok());
        // An encoder leaves early only if it has failed.
        if is_taken { Ok(()) } else { self.await_encoder() }
    }

    pub fn finish(mut self) -> Result<()> {
        if self.encoder.is_some() {
            self.await_encoder()?;
            self.unsaved.clear();
            self.checkpoint.discard();
        }
        Ok(())
    }

    fn await_encoder(&mut self) -> Result<()> {
        let Some((bands, thread)) = self.encoder.take() else { return Ok(()) };
        drop(bands);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for EncoderThread {
    fn drop(&mut self) {
        // Whatever has cut the job short is the failure to report. The encoder's file goes first,
        // in case the disk is full.
        let is_whole = self.encoder.is_some() & self.await_encoder().is_ok();
        if is_whole {
            self.checkpoint.discard();
        } else if let Err(error) = self.save_tiles() {
            log!("warning: {error}");
        }
    }
}
