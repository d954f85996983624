//! Writes pictures and charts. A file appears whole or not at all: it is written under a temporary
//! name in its own folder, then renamed.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use image::buffer::ConvertBuffer;
use image::codecs::png::PngEncoder;
use image::{RgbImage, RgbaImage};
use tempfile::NamedTempFile;

use crate::error::{Error, Result};

/// Finds what would stop a file of this format being saved, before any time goes into it.
pub(crate) fn check(path: &Path, extension: &str) -> Result<()> {
    if path.is_dir() {
        return Err(cannot_write(path, &format!("it is a folder; name a .{extension} file in it")));
    }
    if !path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension)) {
        let format = extension.to_uppercase();
        return Err(cannot_write(
            path,
            &format!("only {format} is supported; end the name with .{extension}"),
        ));
    }
    temporary_beside(path).map(drop).map_err(|error| failure(path, &error))
}

pub(crate) fn save_png(path: &Path, picture: &RgbaImage) -> Result<()> {
    save(path, |writer| encode(picture, writer))
}

pub(crate) fn save_text(path: &Path, text: &str) -> Result<()> {
    save(path, |writer| writer.write_all(text.as_bytes()))
}

fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let saved = write_beside(path, write).and_then(|file| Ok(file.persist(path)?));
    saved.map(drop).map_err(|error| failure(path, &error))
}

/// Saves as `STEM-001.png`, or with the first later number that is free.
pub(crate) fn save_numbered_png(stem: &str, picture: &RgbaImage) -> Result<PathBuf> {
    let numbered = |number: u32| PathBuf::from(format!("{stem}-{number:03}.png"));
    let mut file = write_beside(&numbered(1), |writer| encode(picture, writer))
        .map_err(|error| failure(&numbered(1), &error))?;
    for path in (1..).map(numbered) {
        match file.persist_noclobber(&path) {
            Ok(_) => return Ok(path),
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => file = taken.file,
            Err(other) => return Err(failure(&path, &other.error)),
        }
    }
    unreachable!("the numbers never end")
}

fn encode(picture: &RgbaImage, writer: &mut dyn Write) -> io::Result<()> {
    let opaque: RgbImage = picture.convert();
    opaque.write_with_encoder(PngEncoder::new(writer)).map_err(io::Error::other)
}

fn write_beside(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    let file = temporary_beside(path)?;
    let mut writer = BufWriter::new(file.as_file());
    write(&mut writer)?;
    writer.flush()?;
    drop(writer);
    file.as_file().sync_all()?;
    Ok(file)
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    // Temporary files are private by default, and this one becomes an ordinary file.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.prefix(".isolume-").suffix(".tmp").tempfile_in(path.parent().unwrap_or(path))
}

fn failure(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound => cannot_write(path, "its folder does not exist"),
        ErrorKind::PermissionDenied => cannot_write(path, "permission denied"),
        _ => cannot_write(path, &error.to_string()),
    }
}

fn cannot_write(path: &Path, reason: &str) -> Error {
    Error::new(format!("cannot write {}: {reason}", path.display()))
}
