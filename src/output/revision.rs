//! Replaces a text file that an editor has open too.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{cannot_write, failure, folder_of, write_in};
use crate::error::Result;

/// A new text, ready beside its file. Dropping it changes nothing.
pub(crate) struct Revision {
    /// The file's path past any symbolic links, which stay as they are.
    path: PathBuf,
    before: Vec<u8>,
    after: NamedTempFile,
}

impl Revision {
    /// Fails unless the file still has the text `before`.
    pub fn prepare(path: &Path, before: &str, after: &str) -> Result<Self> {
        let failed = |error| failure(path, &error);
        let bytes = fs::read(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => cannot_write(path, NEWER),
            _ => failed(error),
        })?;
        let mark = match bytes.strip_suffix(before.as_bytes()) {
            Some(mark @ (b"" | b"\xef\xbb\xbf")) => mark,
            _ if str::from_utf8(&bytes).is_err() => {
                return Err(cannot_write(path, "it is not UTF-8; have your editor save it so"));
            }
            _ => return Err(cannot_write(path, NEWER)),
        };
        let write = || -> io::Result<_> {
            let (path, metadata) = (path.canonicalize()?, fs::metadata(path)?);
            if metadata.permissions().readonly() {
                return Err(ErrorKind::PermissionDenied.into());
            }
            let file = write_in(folder_of(&path), |file| {
                file.write_all(&[mark, after.as_bytes()].concat())
            })?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only a member may give it the group, and only root the owner.
                let _ = fchown(&file, None, Some(metadata.gid()));
                let _ = fchown(&file, Some(metadata.uid()), None);
            }
            file.as_file().set_permissions(metadata.permissions())?;
            Ok((path, file))
        };
        let (path, after) = write().map_err(failed)?;
        Ok(Self { path, before: bytes, after })
    }

    pub fn commit(self) -> Result<()> {
        // Writing has taken a moment, in which the editor may have saved.
        if fs::read(&self.path).ok() != Some(self.before) {
            return Err(cannot_write(&self.path, NEWER));
        }
        self.after.persist(&self.path).map(drop).map_err(|error| failure(&self.path, &error.error))
    }
}

const NEWER: &str = "it has been edited since this scene was read from it";

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn keeps_the_link_the_mode_and_the_mark_and_never_goes_over_a_newer_edit() {
        let folder = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
        fs::write(&file, "\u{feff}one").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&file, &link).unwrap();
        Revision::prepare(&link, "one", "two").unwrap().commit().unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "\u{feff}two");
        assert!(
            link.is_symlink() && file.metadata().unwrap().permissions().mode() & 0o777 == 0o640
        );

        let refusal = |before| Revision::prepare(&link, before, "").err().unwrap().to_string();
        assert!(refusal("one").contains("edited since") && refusal("wo").contains("edited since"));
        let late = Revision::prepare(&link, "two", "three").unwrap();
        fs::write(&file, b"caf\xe9").unwrap();
        assert!(late.commit().is_err() && refusal("caf\u{fffd}").contains("not UTF-8"));
        assert_eq!(
            (fs::read(&file).unwrap().len(), fs::read_dir(&folder).unwrap().count()),
            (4, 2)
        );
    }
}
