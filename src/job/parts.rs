//! The folder `OUTPUT.parts`, which holds unfinished work: a checkpoint, or what shards have done.
//! `docs/rendering.md` describes its files. Each appears whole, so any process can be killed.

use std::cell::Cell;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use lz4_flex::frame::{FrameDecoder, FrameEncoder, FrameInfo};
use serde::{Deserialize, Serialize};

use super::Recipe;
use super::tiling::{Tile, Tiling};
use crate::error::{Error, Result};
use crate::output::{self, TEMPORARY_PREFIX, failure};
use crate::render::Reached;

const VERSION: u32 = 1;
const MANIFEST: &str = "job.json";
const LOCK: &str = "lock";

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
    pub work: Work,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Work {
    Picture(Tiling),
    Film { first: u32, last: u32, fps: f64 },
}

pub(super) struct Parts {
    pub folder: PathBuf,
    pub manifest: Manifest,
    /// Shards share theirs.
    _lock: Option<File>,
    /// Whether this process alone uses the folder, and has not removed it.
    is_owner: Cell<bool>,
}

impl Parts {
    pub fn folder_for(output: &Path) -> PathBuf {
        output.with_added_extension("parts")
    }

    /// For this process alone. It waits for another that is making the same output.
    pub fn open(output: &Path, recipe: &Recipe, work: Work, start: Start) -> Result<Self> {
        let folder = Self::folder_for(output);
        let lock = lock(&folder, false).map_err(|error| failure(output, &error))?;
        let has_work = has_work(&folder);
        if has_work && !folder.join(MANIFEST).exists() {
            return Err(output::cannot_write(
                output,
                &format!("{} is in the way", folder.display()),
            ));
        }
        if start == Start::Fresh {
            Self::refuse_work(output)?;
        }
        let keeps_work = has_work && start == Start::Resume;
        for path in entries(&folder).iter().filter(|path| !path.ends_with(LOCK)) {
            if !keeps_work || !(is_work(path) || path.ends_with(MANIFEST)) {
                remove(path).map_err(|error| failure(path, &error))?;
            }
        }
        Self::join(folder, recipe, work, lock).inspect(|parts| parts.is_owner.set(true))
    }

    pub fn refuse_work(output: &Path) -> Result<()> {
        let folder = Self::folder_for(output);
        if !has_work(&folder) {
            return Ok(());
        }
        Err(Error::new(format!(
            "{} has unfinished work; add --resume to go on with it, or --restart to discard it",
            folder.display()
        )))
    }

    /// For one of several shards.
    pub fn share(output: &Path, recipe: &Recipe, work: Work) -> Result<Self> {
        let folder = Self::folder_for(output);
        let lock = lock(&folder, true).map_err(|error| failure(output, &error))?;
        Self::join(folder, recipe, work, lock)
    }

    /// What shards have left, or are still making.
    pub fn existing(output: &Path) -> Result<Self> {
        let folder = Self::folder_for(output);
        Ok(Self {
            manifest: read_manifest(&folder)?,
            folder,
            _lock: None,
            is_owner: Cell::new(false),
        })
    }

    /// The first process to come writes the manifest, and the others must agree with it.
    fn join(folder: PathBuf, recipe: &Recipe, work: Work, lock: File) -> Result<Self> {
        let (own, path) =
            (Manifest { version: VERSION, recipe: recipe.clone(), work }, folder.join(MANIFEST));
        let written =
            output::write_in(&folder, |file| Ok(serde_json::to_writer_pretty(file, &own)?));
        match written.and_then(|file| Ok(file.persist_noclobber(&path)?)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                return Err(failure(&path, &error));
            }
            _ => {}
        }
        let manifest = read_manifest(&folder)?;
        match recipe.change_from(&manifest.recipe) {
            Some(change) => Err(Error::new(format!(
                "cannot go on with the work in {}: {change}. Put that back, or delete the folder to start again",
                folder.display()
            ))),
            None => Ok(Self { folder, manifest, _lock: Some(lock), is_owner: Cell::new(false) }),
        }
    }

    pub fn has_pixels(&self, tile: Tile) -> bool {
        self.path(tile, "pixels").exists()
    }

    pub fn pixels(&self, tile: Tile, bytes: usize) -> Option<Vec<u8>> {
        self.load(&self.path(tile, "pixels"), bytes).map(|(_, pixels)| pixels)
    }

    pub fn save_pixels(&self, tile: Tile, pixels: &[u8]) -> Result<()> {
        self.save(&self.path(tile, "pixels"), Reached::default(), pixels)?;
        // There may be none, and they would go with the folder.
        let _ = fs::remove_file(self.path(tile, "sums"));
        Ok(())
    }

    pub fn sums(&self, tile: Tile, words: usize) -> Option<(Reached, Vec<[f32; 4]>)> {
        let (reached, bytes) =
            self.load(&self.path(tile, "sums"), words * size_of::<[f32; 4]>())?;
        Some((reached, bytemuck::pod_collect_to_vec(&bytes)))
    }

    pub fn save_sums(&self, tile: Tile, reached: Reached, sums: &[[f32; 4]]) -> Result<()> {
        self.save(&self.path(tile, "sums"), reached, bytemuck::cast_slice(sums))
    }

    /// Once the output is whole.
    pub fn discard(&self) {
        // From the rename on, a folder of that name is another process's.
        self.is_owner.set(false);
        let aside = self.folder.with_added_extension(std::process::id().to_string());
        if let Err(error) =
            fs::rename(&self.folder, &aside).and_then(|()| fs::remove_dir_all(aside))
        {
            eprintln!("warning: cannot remove {}: {error}", self.folder.display());
        }
    }

    fn path(&self, Tile { origin: [x, y], .. }: Tile, kind: &str) -> PathBuf {
        self.folder.join(format!("{y}-{x}.{kind}"))
    }

    fn save(&self, path: &Path, Reached { samples, rows }: Reached, contents: &[u8]) -> Result<()> {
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
    fn load(&self, path: &Path, bytes: usize) -> Option<(Reached, Vec<u8>)> {
        let mut unpacker = FrameDecoder::new(File::open(path).ok()?);
        let (mut fingerprint, mut counts, mut contents) =
            ([0; 32], [[0; 4]; 2], Vec::with_capacity(bytes));
        let read = (unpacker.read_exact(&mut fingerprint))
            .and_then(|()| unpacker.read_exact(counts.as_flattened_mut()))
            .and_then(|()| unpacker.take(bytes as u64 + 1).read_to_end(&mut contents));
        if read.ok() != Some(bytes) || fingerprint != self.manifest.recipe.fingerprint() {
            eprintln!("warning: {} is damaged, and is passed over", path.display());
            return None;
        }
        let [samples, rows] = counts.map(u32::from_le_bytes);
        Some((Reached { samples, rows }, contents))
    }
}

/// A job that has kept nothing leaves nothing behind.
impl Drop for Parts {
    fn drop(&mut self) {
        if self.is_owner.get() && !has_work(&self.folder) {
            self.discard();
        }
    }
}

fn read_manifest(folder: &Path) -> Result<Manifest> {
    let path = folder.join(MANIFEST);
    let unreadable = |why: &dyn ToString| {
        Error::new(format!("cannot read {}: {}", path.display(), why.to_string()))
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
        Manifest { work: Work::Picture(tiling), .. } if !tiling.is_sound() => {
            Err(unreadable(&"its sizes are out of range"))
        }
        manifest => Ok(manifest),
    }
}

fn lock(folder: &Path, is_shared: bool) -> io::Result<File> {
    loop {
        match fs::create_dir(folder) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        let file =
            match File::options().read(true).append(true).create(true).open(folder.join(LOCK)) {
                Err(error) if error.kind() == ErrorKind::NotFound && !folder.is_symlink() => {
                    continue;
                }
                file => file?,
            };
        // On a file system with no locks, two runs do the work twice, and no harm.
        let locked = if is_shared { file.try_lock_shared() } else { file.try_lock() };
        let Err(TryLockError::WouldBlock) = locked else { return Ok(file) };
        eprintln!("note: waiting for another isolume, which is using {}", folder.display());
        // The other may take the folder with it, so this starts again.
        if is_shared { file.lock_shared() } else { file.lock() }?;
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn has_work(folder: &Path) -> bool {
    entries(folder).iter().any(|path| is_work(path))
}

fn is_work(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name != MANIFEST && name != LOCK && !name.starts_with(TEMPORARY_PREFIX)
}

fn remove(path: &Path) -> io::Result<()> {
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}
