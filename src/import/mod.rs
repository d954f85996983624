//! One reader for each file format.
//!
//! A scene's reader gets a [`AssetLoader`], through which it reads every other file that the scene names.

pub(crate) mod builtin;
mod data_format;
mod formula;
mod heightmap;
mod json;
mod kdl;
mod lettering;
mod loader;
mod mesh;
mod openscad;
mod panorama;
mod ply;
mod points;
mod svg;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod texture;
mod volume;

use std::io::{self, Read};
use std::path::Path;

use data_format::DataFormat;
pub(crate) use kdl::rewrite::{Changes, Rewritten};
use loader::{AssetLoader, read_at_most, read_file};

use crate::console::Printable;
use crate::error::{Error, ErrorKind, Result};
use crate::scene::ast::Ast;
use crate::scene::{Diagnostic, Scene, Sources};

/// The parsers recurse once for each level of nesting; this holds the deepest file they accept.
const READER_STACK_BYTES: usize = 256 << 20;

/// The most text that a scene has, in all of its files.
const MAX_TEXT_BYTES: usize = 512 << 20;

const FORMATS: &str = "a scene is KDL or JSON text in UTF-8, or a file named .scad, .csg, .glsl, .frag, .stl, .obj, .ply, .nrrd, .nhdr, .nii, .nii.gz, .csv, .tsv, .xyz, .pdb or .cif";

/// A callback that is told of each file just before it is looked for.
type OnFileRead<'a> = &'a (dyn Fn(&Path) + Sync);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Kdl,
    Json,
}

impl Format {
    fn of(path: &Path) -> Self {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("json") => Self::Json,
            _ => Self::Kdl,
        }
    }
}

fn unreadable(name: &str, error: &io::Error) -> Error {
    let hint = match error.kind() {
        io::ErrorKind::NotFound => "; check the name and the current folder".to_owned(),
        io::ErrorKind::IsADirectory => "; name a file in it".to_owned(),
        io::ErrorKind::FileTooLarge => {
            format!("; the limit is {} MiB", MAX_TEXT_BYTES >> 20)
        }
        _ => String::new(),
    };
    ErrorKind::Io.error(format!("cannot read {name}: {error}{hint}"))
}

impl Scene {
    /// Reads a scene file: JSON if its name ends in `.json`, else KDL. An OpenSCAD design (`.scad`, `.csg`),
    /// a mesh (`.stl`, `.obj`, `.ply`), points (`.csv`, `.tsv`, `.xyz`, `.pdb`, `.cif`),
    /// a volume (`.nrrd`, `.nhdr`, `.nii`, `.nii.gz`) or a shader (`.glsl`, `.frag`) stands for a scene of that alone.
    ///
    /// # Errors
    /// The file cannot be read or is no scene. The message shows the line at fault.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_observed(path.as_ref(), &|_| {})
    }

    pub(crate) fn load_observed(path: &Path, on_file_read: OnFileRead) -> Result<Self> {
        if let Some(format) = DataFormat::of(path) {
            return Self::parse(
                Sources::implied(path, &format.scene(path)),
                Format::Kdl,
                on_file_read,
            );
        }
        let (name, format) = (path.printable(), Format::of(path));
        on_file_read(path);
        let bytes = read_file(path, MAX_TEXT_BYTES).map_err(|error| unreadable(&name, &error))?;
        Self::parse(Sources::new(path, &bytes), format, on_file_read).map_err(|error| {
            let is_foreign = path.extension().is_some() && !Self::is_named_like_one(path);
            if is_foreign && !bytes.contains(&0) {
                ErrorKind::Scene.error(format!("{error}\nnote: {FORMATS}"))
            } else {
                error
            }
        })
    }

    /// Reads a scene from KDL text, as if it were the file `name`: error messages call it that,
    /// and the files that it names are looked for beside that.
    ///
    /// # Errors
    /// The text is no scene. The message shows the line at fault.
    pub fn from_kdl(name: &str, text: &str) -> Result<Self> {
        Self::parse(Sources::new(Path::new(name), text.as_bytes()), Format::Kdl, &|_| {})
    }

    /// Reads either format from a stream. No KDL file starts with a `{`, and every JSON scene does.
    pub(crate) fn read(name: &str, input: impl Read) -> Result<Self> {
        let bytes =
            read_at_most(input, MAX_TEXT_BYTES).map_err(|error| unreadable(name, &error))?;
        let sources = Sources::new(Path::new(name), &bytes);
        let is_json = sources.main().text.trim_start().starts_with('{');
        Self::parse(sources, if is_json { Format::Json } else { Format::Kdl }, &|_| {})
    }

    /// Whether a file's name says that it is a scene, or can stand for one.
    pub(crate) fn is_named_like_one(path: &Path) -> bool {
        let is_kdl = path.extension().is_some_and(|own| own.eq_ignore_ascii_case("kdl"));
        is_kdl || Format::of(path) == Format::Json || DataFormat::of(path).is_some()
    }

    fn parse(mut sources: Sources, format: Format, on_file_read: OnFileRead) -> Result<Self> {
        let name = sources.main().name.clone();
        if sources.main().text.len() > MAX_TEXT_BYTES {
            return Err(unreadable(&name, &io::ErrorKind::FileTooLarge.into()));
        }
        if sources.main().text.contains('\0') {
            return Err(
                ErrorKind::Scene.error(format!("cannot read {name}: it is not text; {FORMATS}"))
            );
        }
        let read = || {
            let mut loader = AssetLoader::new(&mut sources, on_file_read);
            let ast = match format {
                _ if loader.sources.main().text.trim().is_empty() => Err(Diagnostic::no_shapes()),
                Format::Kdl => kdl::read(&mut loader),
                Format::Json => json::read(&mut loader),
            }?;
            let AssetLoader { warnings, meshes, volumes, points, .. } = loader;
            Ok::<_, Diagnostic>(Ast { warnings, meshes, volumes, points, ..ast })
        };
        let ast = on_large_stack(read)
            .map_err(|why| ErrorKind::Scene.error(format!("cannot read {name}: {why}")))?
            .map_err(|diagnostic| diagnostic.report(&sources))?;
        Ok(Self::new(sources, ast, format == Format::Kdl))
    }
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> std::result::Result<T, String> {
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(READER_STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| format!("out of memory or threads for the parser: {error}"))?;
        thread.join().map_err(|_| "the parser failed".to_owned())
    })
}
