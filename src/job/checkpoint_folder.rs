//! Which files in `OUTPUT.parts` are a job's. The user may keep others there, which are never touched.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use same_file::Handle;

use crate::console::{Printable, log};
use crate::output::{TEMPORARY_PREFIX, TEMPORARY_SUFFIX};

pub(super) const MANIFEST: &str = "job.json";
const LOCK: &str = "lock";

/// How a job names the files that hold its work.
pub(super) enum Naming {
    /// `Y-X.pixels` and `Y-X.sums`.
    Tiles,
    /// `NNNNNN.png` for these frames, and a folder of tiles for each that is unfinished.
    Frames(RangeInclusive<u32>),
}

impl Naming {
    /// The first file in `folder` that is named as work is.
    pub fn find_work(&self, folder: &Path) -> Option<PathBuf> {
        entries(folder).find_map(|path| match self.is_folder_of_frame(&path) {
            true => Self::Tiles.find_work(&path),
            false => self.is_work(&path).then_some(path),
        })
    }

    /// Removes the work and the manifest, and leaves the lock.
    pub fn clear(&self, folder: &Path) -> io::Result<()> {
        for path in entries(folder) {
            if self.is_folder_of_frame(&path) {
                Self::Tiles.remove(&path, None)?;
            } else if self.is_work(&path) {
                remove_file(&path)?;
            }
        }
        remove_temporaries(folder)?;
        remove_file(&folder.join(MANIFEST))
    }

    /// Removes all that is the job's, and the folder if that leaves it empty.
    pub fn remove(&self, folder: &Path, held_lock: Option<File>) -> io::Result<()> {
        self.clear(folder)?;
        let lock = folder.join(LOCK);
        if fs::symlink_metadata(&lock).is_ok_and(|about| about.len() == 0) {
            remove_file(&lock)?;
        }
        // Windows keeps a removed file's name until the file is closed.
        drop(held_lock);
        // The folder stays if the user has files in it, or another process has begun to use it.
        let _ = fs::remove_dir(folder);
        Ok(())
    }

    fn is_work(&self, path: &Path) -> bool {
        let Some((stem, ending)) = name_of(path).split_once('.') else { return false };
        let is_named_so = match (self, ending) {
            (Self::Tiles, "pixels" | "sums") => stem
                .split_once('-')
                .is_some_and(|(y, x)| y.parse::<u16>().is_ok() && x.parse::<u16>().is_ok()),
            (_, "png") => self.is_frame(stem),
            _ => false,
        };
        is_named_so && path.is_file() && !path.is_symlink()
    }

    fn is_folder_of_frame(&self, path: &Path) -> bool {
        name_of(path).strip_suffix(".png.parts").is_some_and(|stem| self.is_frame(stem))
            && path.is_dir()
            && !path.is_symlink()
    }

    fn is_frame(&self, stem: &str) -> bool {
        let Self::Frames(frames) = self else { return false };
        stem.len() == 6 && stem.parse().is_ok_and(|frame| frames.contains(&frame))
    }
}

/// Removes the temporary files that a killed process has left.
pub(super) fn remove_temporaries(folder: &Path) -> io::Result<()> {
    let is_temporary = |path: &PathBuf| {
        name_of(path).starts_with(TEMPORARY_PREFIX) && name_of(path).ends_with(TEMPORARY_SUFFIX)
    };
    entries(folder).filter(is_temporary).try_for_each(|path| remove_file(&path))
}

/// Makes the folder if need be, and waits until it can be used.
pub(super) fn lock(folder: &Path, is_shared: bool) -> io::Result<File> {
    let (path, mut retries) = (folder.join(LOCK), 50);
    loop {
        match fs::create_dir(folder) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        let file = match File::options().read(true).append(true).create(true).open(&path) {
            Err(error)
                if error.kind() == ErrorKind::NotFound
                    && !folder.is_symlink()
                    && !path.is_symlink() =>
            {
                continue;
            }
            // On Windows, a lock that has been removed cannot be opened until its holder has closed it.
            Err(error)
                if cfg!(windows) && error.kind() == ErrorKind::PermissionDenied && retries > 0 =>
            {
                retries -= 1;
                std::thread::sleep(Duration::from_millis(20));
                continue;
            }
            file => file?,
        };
        // On a file system with no locks, two runs do the work twice, and no harm.
        let locked = if is_shared { file.try_lock_shared() } else { file.try_lock() };
        if let Err(TryLockError::WouldBlock) = locked {
            log!("note: waiting for another isolume, which is using {}", folder.printable());
            if is_shared { file.lock_shared() } else { file.lock() }?;
        }
        // A process that has finished meanwhile has removed the file that is locked here.
        if Handle::from_path(&path).ok() == Some(Handle::from_file(file.try_clone()?)?) {
            return Ok(file);
        }
    }
}

pub(super) fn lock_if_unused(folder: &Path) -> Option<File> {
    File::options()
        .read(true)
        .append(true)
        .open(folder.join(LOCK))
        .ok()
        .filter(|file| file.try_lock().is_ok())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn remove_file(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
