//! The folder `OUTPUT.parts`, which holds unfinished work: a checkpoint, or what shards have done.
//! `docs/rendering.md` describes its files. Each appears whole, so any process can be killed.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use lz4_flex::frame::{FrameDecoder, FrameEncoder, FrameInfo};
use serde::{Deserialize, Serialize};

use super::Recipe;
use super::checkpoint_folder::{MANIFEST, Naming, lock, lock_if_unused, remove_temporaries};
use super::tiling::{Tile, Tiling};
use crate::console::{Printable, log};
use crate::error::{ErrorKind, Result};
use crate::output::{self, failure};
use crate::render::FrameProgress;

const VERSION: u32 = 1;
/// It is named as a temporary file, and so goes with them.
const REFUSED: &str = ".isolume-refused.tmp";

/// What to do about work that is there already.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Start {
    /// Refuse, so that none is lost.
    Fresh,
    Resume,
    Restart,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Manifest {
    version: u32,
    pub recipe: Recipe,
    pub work: JobKind,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum JobKind {
    Picture(Tiling),
    #[serde(rename = "film")]
    Video {
        first: u32,
        last: u32,
        fps: f64,
    },
}

impl JobKind {
    fn naming(self) -> Naming {
        match self {
            Self::Picture(_) => Naming::Tiles,
            Self::Video { first, last, .. } => Naming::Frames(first..=last),
        }
    }
}

pub(super) struct Checkpoint {
    pub folder: PathBuf,
    pub manifest: Manifest,
    /// The folder's lock, which shards share.
    lock: Cell<Option<File>>,
    /// Whether this process alone uses the folder, and has not removed it.
    is_owner: Cell<bool>,
}

impl Checkpoint {
    pub fn folder_for(output: &Path) -> PathBuf {
        output.with_added_extension("parts")
    }

    /// Opens the checkpoint for this process alone. It waits for another that is making the same
    /// output.
    pub fn open(output: &Path, recipe: &Recipe, work: JobKind, start: Start) -> Result<Self> {
        let folder = Self::folder_for(output);
        Self::refuse_others_files(output, work)?;
        let lock = lock(&folder, false).map_err(|error| failure(output, &error))?;
        if start == Start::Fresh {
            Self::refuse_work(output)?;
        }
        let cleared = match read_manifest(&folder).map(|earlier| earlier.work.naming()) {
            Ok(naming) if start == Start::Restart || naming.find_work(&folder).is_none() => {
                naming.clear(&folder)
            }
            _ => remove_temporaries(&folder),
        };
        cleared.map_err(|error| failure(&folder, &error))?;
        // The earlier job may have had other frames.
        Self::refuse_others_files(output, work)?;
        Self::join(folder, recipe, work, lock).inspect(|checkpoint| checkpoint.is_owner.set(true))
    }

    pub fn refuse_work(output: &Path) -> Result<()> {
        let folder = Self::folder_for(output);
        let naming = read_manifest(&folder).map_or(Naming::Tiles, |earlier| earlier.work.naming());
        if naming.find_work(&folder).is_none() {
            return Ok(());
        }
        Err(ErrorKind::Io.error(format!(
            "{} has unfinished work; add --resume to go on with it, or --restart to discard it",
            folder.printable()
        )))
    }

    /// A file that has one of the job's names, but is no job's, would be replaced or removed.
    fn refuse_others_files(output: &Path, work: JobKind) -> Result<()> {
        let (folder, naming) = (Self::folder_for(output), work.naming());
        let manifest = folder.join(MANIFEST);
        let reason = if folder.is_file() {
            format!("{} is in the way", folder.printable())
        } else if manifest.exists() {
            match read_manifest(&folder) {
                Err(error) if manifest.exists() => format!("{error}, so it is in the way"),
                _ => return Ok(()),
            }
        } else {
            // Another process may have begun or ended meanwhile. It writes its manifest first and
            // removes it last.
            match naming.find_work(&folder).filter(|path| !manifest.exists() && path.exists()) {
                Some(path) => format!("{} is in the way", path.printable()),
                None => return Ok(()),
            }
        };
        Err(output::cannot_write(output, &format!("{reason}; move it, or choose another name")))
    }

    /// Opens the checkpoint for one of several shards.
    pub fn share(output: &Path, recipe: &Recipe, work: JobKind) -> Result<Self> {
        let folder = Self::folder_for(output);
        Self::refuse_others_files(output, work)?;
        Self::clear_if_abandoned(&folder, recipe).map_err(|error| failure(&folder, &error))?;
        let lock = lock(&folder, true).map_err(|error| failure(output, &error))?;
        let (mark, joined) = (folder.join(REFUSED), Self::join(folder, recipe, work, lock));
        // Without the mark, the shard's own error still stands.
        let _ = if joined.is_ok() { fs::remove_file(mark) } else { fs::write(mark, "") };
        joined
    }

    /// Whether the last shard that came here was refused, as one of another job is.
    pub fn has_refused_a_shard(&self) -> bool {
        self.folder.join(REFUSED).exists()
    }

    /// Shards that all failed before any work have left a manifest that would hold up the next job.
    fn clear_if_abandoned(folder: &Path, recipe: &Recipe) -> io::Result<()> {
        let naming_of_other = || {
            let other = read_manifest(folder)
                .ok()
                .filter(|other| recipe.change_from(&other.recipe).is_some())?;
            Some(other.work.naming()).filter(|naming| naming.find_work(folder).is_none())
        };
        let Some(_alone) = naming_of_other().and_then(|_| lock_if_unused(folder)) else {
            return Ok(());
        };
        naming_of_other().map_or(Ok(()), |naming| naming.clear(folder))
    }

    /// Whether an earlier run of this job has made `output`, and no other job has parts that a merge
    /// would put in its place.
    pub fn is_made(output: &Path, recipe: &Recipe) -> bool {
        Self::recipe_begun(output).is_none_or(|other| recipe.change_from(&other).is_none())
            && recipe.has_made(output)
    }

    /// The recipe of the job that has begun `output`, if there is one.
    pub fn recipe_begun(output: &Path) -> Option<Recipe> {
        read_manifest(&Self::folder_for(output)).ok().map(|manifest| manifest.recipe)
    }

    /// What shards have left, or are still making.
    pub fn existing(output: &Path) -> Result<Self> {
        let folder = Self::folder_for(output);
        Ok(Self {
            manifest: read_manifest(&folder)?,
            folder,
            lock: Cell::new(None),
            is_owner: Cell::new(false),
        })
    }

    /// The first process to come writes the manifest, and the others must agree with it.
    fn join(folder: PathBuf, recipe: &Recipe, work: JobKind, lock: File) -> Result<Self> {
        let (own, path) = (
            Manifest { version: VERSION, recipe: recipe.to_be_stored(), work },
            folder.join(MANIFEST),
        );
        let written =
            output::write_in(&folder, |file| Ok(serde_json::to_writer_pretty(file, &own)?));
        match written.and_then(|file| Ok(file.persist_noclobber(&path)?)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                return Err(failure(&path, &error));
            }
            _ => {}
        }
        let manifest = read_manifest(&folder)?;
        match recipe.change_from(&manifest.recipe) {
            Some(change) => Err(ErrorKind::Io.error(format!(
                "cannot go on with the work in {}: {change}. Put that back, or move the folder away to start again",
                folder.printable()
            ))),
            None => Ok(Self { folder, manifest, lock: Cell::new(Some(lock)), is_owner: Cell::new(false) }),
        }
    }

    pub fn has_pixels(&self, tile: Tile) -> bool {
        self.path(tile, "pixels").exists()
    }

    pub fn pixels(&self, tile: Tile, bytes: usize) -> Option<Vec<u8>> {
        self.load(&self.path(tile, "pixels"), &[bytes]).map(|(_, pixels)| pixels)
    }

    pub fn save_pixels(&self, tile: Tile, pixels: &[u8]) -> Result<()> {
        self.save(&self.path(tile, "pixels"), FrameProgress::default(), pixels)?;
        // There may be none, and they would go with the folder.
        let _ = fs::remove_file(self.path(tile, "sums"));
        Ok(())
    }

    /// `sizes` are the numbers of bytes that they may have.
    pub fn sums(&self, tile: Tile, sizes: [usize; 2]) -> Option<(FrameProgress, Vec<u8>)> {
        self.load(&self.path(tile, "sums"), &sizes)
    }

    pub fn save_sums(&self, tile: Tile, reached: FrameProgress, sums: &[u8]) -> Result<()> {
        self.save(&self.path(tile, "sums"), reached, sums)
    }

    /// Removes the checkpoint, once the output is whole.
    pub fn discard(&self) {
        // From now on, a folder of that name is another process's.
        self.is_owner.set(false);
        if let Err(error) = self.manifest.work.naming().remove(&self.folder, self.lock.take()) {
            log!("warning: cannot remove {}: {error}", self.folder.printable());
        }
    }

    fn path(&self, Tile { origin: [x, y], .. }: Tile, kind: &str) -> PathBuf {
        self.folder.join(format!("{y}-{x}.{kind}"))
    }

    fn save(
        &self,
        path: &Path,
        FrameProgress { samples, rows }: FrameProgress,
        contents: &[u8],
    ) -> Result<()> {
        output::save(path, &self.folder, |file| {
            let mut packer =
                FrameEncoder::with_frame_info(FrameInfo::new().content_checksum(true), file);
            packer.write_all(&self.manifest.recipe.fingerprint())?;
            packer.write_all([samples, rows].map(u32::to_le_bytes).as_flattened())?;
            packer.write_all(contents)?;
            Ok(packer.try_finish()?)
        })
    }

    /// A file that is damaged counts as missing, with a warning.
    fn load(&self, path: &Path, sizes: &[usize]) -> Option<(FrameProgress, Vec<u8>)> {
        let bytes = *sizes.iter().max()?;
        let mut unpacker = FrameDecoder::new(File::open(path).ok()?);
        let (mut fingerprint, mut counts, mut contents) =
            ([0; 32], [[0; 4]; 2], Vec::with_capacity(bytes));
        let read = (unpacker.read_exact(&mut fingerprint))
            .and_then(|()| unpacker.read_exact(counts.as_flattened_mut()))
            .and_then(|()| unpacker.take(bytes as u64 + 1).read_to_end(&mut contents));
        if !read.is_ok_and(|size| sizes.contains(&size))
            || fingerprint != self.manifest.recipe.fingerprint()
        {
            log!("warning: {} is damaged, and is passed over", path.printable());
            return None;
        }
        let [samples, rows] = counts.map(u32::from_le_bytes);
        Some((FrameProgress { samples, rows }, contents))
    }
}

/// A job that has kept nothing leaves nothing behind.
impl Drop for Checkpoint {
    fn drop(&mut self) {
        if self.is_owner.get() && self.manifest.work.naming().find_work(&self.folder).is_none() {
            self.discard();
        }
    }
}

fn read_manifest(folder: &Path) -> Result<Manifest> {
    let path = folder.join(MANIFEST);
    let unreadable = |why: &dyn ToString| {
        ErrorKind::Io.error(format!("cannot read {}: {}", path.printable(), why.to_string()))
    };
    let bytes = fs::read(&path).map_err(|error| unreadable(&error))?;
    let json: serde_json::Value =
        serde_json::from_slice(&bytes).map_err(|error| unreadable(&error))?;
    if json["version"] != VERSION {
        return Err(unreadable(&format!(
            "it is of version {}, and this isolume reads {VERSION}",
            json["version"]
        )));
    }
    match serde_json::from_value(json).map_err(|error| unreadable(&error))? {
        Manifest { work: JobKind::Picture(tiling), .. } if !tiling.is_sound() => {
            Err(unreadable(&"its sizes are out of range"))
        }
        manifest => Ok(manifest),
    }
}
