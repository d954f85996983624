//! Where an output really goes, and the temporary file that it is until it is whole.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{folder_of, temporary_in};

/// The most symbolic links that Linux follows.
const MAX_LINKS: usize = 40;

/// An output's path past any symbolic links, which stay as they are. The file need not exist.
pub(super) struct Destination {
    target: PathBuf,
    /// A rename cannot leave its disk, so this is on the target's.
    pub scratch: PathBuf,
}

impl Destination {
    /// `scratch` is a folder beside `path`, or the folder that it is in.
    pub fn of(path: &Path, scratch: &Path) -> io::Result<Self> {
        match fs::metadata(path) {
            Ok(about) if about.is_dir() => {
                Err(io::Error::other("it is a folder; name a file in it"))
            }
            Ok(about) if !about.is_file() => Err(io::Error::other("it is not an ordinary file")),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }?;
        let next = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
        let chain = std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS + 1);
        let target = chain.last().unwrap_or_default();
        let may_be_elsewhere = target != path || scratch.is_symlink();
        let scratch = if may_be_elsewhere { folder_of(&target) } else { scratch }.to_owned();
        Ok(Self { target, scratch })
    }

    /// Makes the temporary file. It is as private as the file that it will replace.
    pub fn temporary(&self) -> io::Result<NamedTempFile> {
        let file = temporary_in(&self.scratch)?;
        #[cfg(unix)]
        if let Ok(earlier) = fs::metadata(&self.target) {
            use std::os::unix::fs::PermissionsExt;
            let mode = earlier.permissions().mode() & 0o777 | 0o600;
            // Some file systems have no modes.
            let _ = file.as_file().set_permissions(fs::Permissions::from_mode(mode));
        }
        Ok(file)
    }

    pub fn replace_with(&self, file: NamedTempFile) -> io::Result<()> {
        Ok(file.persist(&self.target).map(drop)?)
    }
}
