//! Writes pictures, films, meshes and charts. A file appears whole or not at all: it is written under a
//! temporary name on its own disk, then renamed.

mod destination;
mod encoding;
#[cfg(feature = "cli")]
mod inputs;
mod integrity;
#[cfg(feature = "cli")]
mod mesh;
mod openexr;
mod revision;
mod rows;
#[cfg(feature = "cli")]
mod three_mf;
mod video;

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::RgbaImage;
use tempfile::NamedTempFile;

pub(crate) use encoding::{Encoding, Format};
#[cfg(feature = "cli")]
pub(crate) use inputs::Inputs;
pub(crate) use integrity::is_whole;
#[cfg(feature = "cli")]
pub(crate) use mesh::MeshFormat;
pub(crate) use openexr::CHANNELS;
pub(crate) use revision::Revision;
pub(crate) use rows::Band;
pub(crate) use video::VideoEncoder;

use crate::console::Printable;
use crate::error::{Error, ErrorKind, Result};
use crate::math::Size;
use destination::Destination;

/// What a file's header calls the note that says how it was made.
const NOTE_KEY: &str = "isolume";
pub(crate) const TEMPORARY_PREFIX: &str = ".isolume-";
pub(crate) const TEMPORARY_SUFFIX: &str = ".tmp";

pub(crate) type Writer<'a> = BufWriter<&'a File>;

/// Finds what would stop a file of this format being saved, before any time goes into it.
pub(crate) fn check(path: &Path, extension: &str) -> Result<()> {
    if !path.is_dir() && !path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension)) {
        let format = extension.to_uppercase();
        return Err(cannot_write(
            path,
            &format!("only {format} is supported; end the name with .{extension}"),
        ));
    }
    check_room(path, 0)
}

/// Like [`check`] for any format, in a file of at least so many bytes.
pub(crate) fn check_room(path: &Path, bytes: u64) -> Result<()> {
    let probe = Destination::of(path, folder_of(path))
        .and_then(|destination| destination.temporary())
        .map_err(|error| failure(path, &error))?;
    // Not every file system can tell.
    match fs4::available_space(probe.path()) {
        Ok(free) if free <= bytes => Err(cannot_write(
            path,
            &format!(
                "its disk has {} MB free, and it needs more than {}",
                free / 1_000_000,
                bytes / 1_000_000
            ),
        )),
        _ => Ok(()),
    }
}

pub(crate) fn save_png(path: &Path, picture: &RgbaImage) -> Result<()> {
    save(path, folder_of(path), |writer| encode_png(picture, false, None, writer))
}

pub(crate) fn save_text(path: &Path, text: &str) -> Result<()> {
    save(path, folder_of(path), |writer| writer.write_all(text.as_bytes()))
}

/// Writes a file, in `scratch` until it is whole.
pub(crate) fn save(
    path: &Path,
    scratch: &Path,
    write: impl FnOnce(&mut Writer) -> io::Result<()>,
) -> Result<()> {
    Destination::of(path, scratch)
        .and_then(|destination| destination.replace_with(fill(destination.temporary()?, write)?))
        .map_err(|error| failure(path, &error))
}

/// Saves as `STEM-001.ENDING`, or with the first later number that is free.
pub(crate) fn save_numbered(
    stem: &str,
    ending: &str,
    write: impl FnOnce(&mut Writer) -> io::Result<()>,
) -> Result<PathBuf> {
    let numbered = |number: u32| PathBuf::from(format!("{stem}-{number:03}.{ending}"));
    let mut file =
        write_in(folder_of(&numbered(1)), write).map_err(|error| failure(&numbered(1), &error))?;
    for path in (1..).map(numbered) {
        match file.persist_noclobber(&path) {
            Ok(_) => return Ok(path),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => file = taken.file,
            Err(other) => return Err(failure(&path, &other.error)),
        }
    }
    unreachable!("the numbers never end")
}

pub(crate) fn encode_png(
    picture: &RgbaImage,
    is_data: bool,
    note: Option<&str>,
    writer: impl Write + Seek,
) -> io::Result<()> {
    let size = Size { width: picture.width(), height: picture.height() };
    let whole = Band { height: size.height as usize, tiles: vec![Arc::new(picture.to_vec())] };
    Encoding { is_data, ..Encoding::png(size) }.write(writer, note, &mut [whole].into_iter())
}

pub(crate) fn write_in(
    folder: &Path,
    write: impl FnOnce(&mut Writer) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    fill(temporary_in(folder)?, write)
}

fn fill(
    file: NamedTempFile,
    write: impl FnOnce(&mut Writer) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    let mut writer = BufWriter::with_capacity(1 << 20, file.as_file());
    write(&mut writer)?;
    writer.flush()?;
    drop(writer);
    file.as_file().sync_all()?;
    Ok(file)
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn temporary_in(folder: &Path) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    // Temporary files are private by default, and this one becomes an ordinary file.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.prefix(TEMPORARY_PREFIX).suffix(TEMPORARY_SUFFIX).tempfile_in(folder)
}

pub(crate) fn failure(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => cannot_write(path, "its folder does not exist"),
        io::ErrorKind::PermissionDenied => cannot_write(path, "permission denied"),
        io::ErrorKind::StorageFull => cannot_write(path, "the disk is full"),
        _ => cannot_write(path, &error.to_string()),
    }
}

pub(crate) fn cannot_write(path: &Path, reason: &str) -> Error {
    ErrorKind::Io.error(format!("cannot write {}: {reason}", path.printable()))
}
