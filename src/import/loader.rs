//! Reads the files that a scene names, within its limits.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::data_format::{MeshFormat, PointFormat, VolumeFormat};
use super::{MAX_TEXT_BYTES, OnFileRead, heightmap, mesh, panorama, points, svg, texture, volume};
use crate::console::Printable;
use crate::math::region::Region;
use crate::process::memory;
use crate::scene::assets::{Heightmap, Mesh, Panorama, Points, Texture, Volume};
use crate::scene::diagnostic::abridged;
use crate::scene::source::Source;
use crate::scene::{Diagnostic, Sources, Span, limits};
use crate::shared::shared;

pub(super) const MAX_FILE_BYTES: usize = u32::MAX as usize;
const MAX_FONT_BYTES: usize = 64 << 20;

pub(super) struct AssetLoader<'a> {
    pub sources: &'a mut Sources,
    pub on_file_read: OnFileRead<'a>,
    pub warnings: Vec<String>,
    fonts: BTreeMap<PathBuf, Arc<[u8]>>,
    pub meshes: BTreeMap<PathBuf, Arc<Mesh>>,
    pub volumes: BTreeMap<PathBuf, Arc<Volume>>,
    pub points: BTreeMap<PathBuf, Arc<Points>>,
    file_count: usize,
}

impl<'a> AssetLoader<'a> {
    pub fn new(sources: &'a mut Sources, on_file_read: OnFileRead<'a>) -> Self {
        let (warnings, fonts, meshes, volumes, points) = Default::default();
        Self { sources, on_file_read, warnings, fonts, meshes, volumes, points, file_count: 0 }
    }

    pub fn text(&mut self, path: &Path, span: Span) -> Result<&Source, Diagnostic> {
        let room = MAX_TEXT_BYTES.saturating_sub(self.sources.end());
        let bytes = self.bytes(path, span, room)?;
        Ok(self.sources.add(path, &bytes))
    }

    pub fn font(&mut self, path: &Path, span: Span) -> Result<Arc<[u8]>, Diagnostic> {
        if !self.fonts.contains_key(path) {
            let used: usize = self.fonts.values().map(|font| font.len()).sum();
            let bytes = self.bytes(path, span, MAX_FONT_BYTES - used)?;
            self.sources.add_binary(&bytes);
            self.fonts.insert(path.to_owned(), bytes.into());
        }
        Ok(self.fonts[path].clone())
    }

    /// The picture, or why it is none.
    pub fn panorama(
        &mut self,
        path: &Path,
        span: Span,
    ) -> Result<Result<Arc<Panorama>, String>, Diagnostic> {
        let bytes = self.bytes(path, span, MAX_FILE_BYTES)?;
        let panorama = shared(self.sources.add_binary(&bytes), || panorama::decode(&bytes));
        Ok(panorama.inspect(|panorama| self.warn(path, panorama.warning.as_slice())))
    }

    pub fn texture(
        &mut self,
        path: &Path,
        span: Span,
        meaning: texture::Meaning,
    ) -> Result<Arc<Texture>, Diagnostic> {
        let bytes = self.bytes(path, span, MAX_FILE_BYTES)?;
        let file = Sha256::new().chain_update(self.sources.add_binary(&bytes));
        let digest = file.chain_update([meaning as u8]).finalize().into();
        shared(digest, || texture::decode(&bytes, digest, meaning))
            .map_err(|reason| unusable(path, span, &reason))
    }

    pub fn heightmap(&mut self, path: &Path, span: Span) -> Result<Arc<Heightmap>, Diagnostic> {
        let bytes = self.bytes(path, span, MAX_FILE_BYTES)?;
        let digest = self.sources.add_binary(&bytes);
        shared(digest, || heightmap::decode(&bytes, digest))
            .map_err(|reason| unusable(path, span, &reason))
    }

    pub fn drawing(&mut self, path: &Path, span: Span) -> Result<Region, Diagnostic> {
        let bytes = self.bytes(path, span, MAX_FILE_BYTES)?;
        self.sources.add_binary(&bytes);
        let (region, warnings) =
            svg::read(&bytes).map_err(|reason| unusable(path, span, &reason))?;
        self.warn(path, &warnings);
        Ok(region)
    }

    pub fn mesh(
        &mut self,
        format: MeshFormat,
        path: &Path,
        span: Span,
    ) -> Result<Arc<Mesh>, Diagnostic> {
        if !self.meshes.contains_key(path) {
            let bytes = self.bytes(path, span, MAX_FILE_BYTES)?;
            let digest = self.sources.add_binary(&bytes);
            let mesh = shared(digest, || mesh::read(format, bytes))
                .map_err(|reason| unusable(path, span, &reason))?;
            self.warn(path, &mesh.warnings);
            self.meshes.insert(path.to_owned(), mesh);
        }
        Ok(self.meshes[path].clone())
    }

    pub fn points(
        &mut self,
        format: PointFormat,
        path: &Path,
        span: Span,
    ) -> Result<Arc<Points>, Diagnostic> {
        if !self.points.contains_key(path) {
            let bytes = self.bytes(path, span, MAX_FILE_BYTES)?;
            let points = shared(self.sources.add_binary(&bytes), || points::read(format, &bytes))
                .map_err(|reason| unusable(path, span, &reason))?;
            self.warn(path, &points.warnings);
            self.points.insert(path.to_owned(), points);
        }
        Ok(self.points[path].clone())
    }

    pub fn volume(
        &mut self,
        format: VolumeFormat,
        path: &Path,
        span: Span,
    ) -> Result<Arc<Volume>, Diagnostic> {
        if !self.volumes.contains_key(path) {
            let fault = |reason: String| unusable(path, span, &reason);
            let bytes = self.bytes(path, span, MAX_FILE_BYTES)?;
            let detached = match format {
                VolumeFormat::Nrrd => volume::data_file(&bytes).map_err(fault)?,
                VolumeFormat::Nifti => None,
            };
            let beside = |name| path.parent().unwrap_or(Path::new("")).join(name);
            let voxels = detached.map(|name| self.bytes(&beside(name), span, MAX_FILE_BYTES));
            let voxels = voxels.transpose()?;
            let digests =
                [&bytes].into_iter().chain(&voxels).flat_map(|file| self.sources.add_binary(file));
            let digest = Sha256::digest(digests.collect::<Vec<_>>()).into();
            let volume = shared(digest, || volume::read(format, &bytes, voxels.as_deref(), digest))
                .map_err(fault)?;
            self.warn(path, &volume.warnings);
            self.volumes.insert(path.to_owned(), volume);
        }
        Ok(self.volumes[path].clone())
    }

    fn warn(&mut self, path: &Path, warnings: &[String]) {
        self.warnings.extend(warnings.iter().map(|rest| format!("{} {rest}", path.printable())));
    }

    pub fn bytes(&mut self, path: &Path, span: Span, room: usize) -> Result<Vec<u8>, Diagnostic> {
        self.file_count += 1;
        limits::FILES.check(self.file_count, span)?;
        (self.on_file_read)(path);
        self.sources.paths.push(path.to_owned());
        read_file(path, room).map_err(|error| match error.kind() {
            ErrorKind::FileTooLarge if room == MAX_FILE_BYTES => {
                unusable(path, span, "it is larger than the limit of 4 GiB")
            }
            _ => self.unreadable(path, span, &error),
        })
    }

    pub fn unreadable(&self, path: &Path, span: Span, error: &io::Error) -> Diagnostic {
        let (source, range) = self.sources.find(span);
        let tried = std::path::absolute(path).unwrap_or(path.to_owned()).printable();
        let hint = match error.kind() {
            ErrorKind::FileTooLarge => format!(
                "a scene can have {} MiB of text and {} MiB of fonts",
                MAX_TEXT_BYTES >> 20,
                MAX_FONT_BYTES >> 20,
            ),
            _ if self.sources.is_implied() => format!("the path is {tried}"),
            ErrorKind::NotFound if source.text[range].contains('\\') => {
                format!("tried {tried}; write `/` between folders, and no backslash (`\\`)")
            }
            _ => format!("tried {tried}; a path starts from the folder of the file that names it"),
        };
        Diagnostic::new(format!("cannot read `{}`: {error}", name_of(path)), span, hint)
    }
}

fn name_of(path: &Path) -> String {
    abridged(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy())
}

fn unusable(path: &Path, span: Span, reason: &str) -> Diagnostic {
    // The reason may quote the file.
    let reason: String = reason.chars().filter(|letter| !letter.is_control()).take(200).collect();
    Diagnostic::new(format!("cannot read `{}`", name_of(path)), span, reason)
}

/// Reads to the end, unless that is further than the limit.
pub(super) fn read_at_most(input: impl Read, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    memory::fallible(|| input.take(max_bytes as u64 + 1).read_to_end(&mut bytes))?;
    if bytes.len() > max_bytes {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(bytes)
}

pub(super) fn read_file(path: &Path, max_bytes: usize) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    match file.metadata()? {
        about if about.len() > max_bytes as u64 => Err(io::ErrorKind::FileTooLarge.into()),
        about if about.is_file() => memory::fallible(|| std::fs::read(path)),
        _ => read_at_most(file, max_bytes),
    }
}
