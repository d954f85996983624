//! The files that a scene names.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::entries::Entries;
use super::syntax::{self, Element};
use crate::scene::catalog::Construct;
use crate::scene::problem::abridged;
use crate::scene::source::{Source, read_file};
use crate::scene::{Format, Herald, Panorama, Problem, Sources, Span, limits};

const MAX_FONT_BYTES: usize = 64 << 20;
const MAX_PICTURE_BYTES: usize = 640 << 20;

/// Reads files within the scene's limits.
pub(super) struct Shelf<'a> {
    pub sources: &'a mut Sources,
    fonts: BTreeMap<PathBuf, Rc<[u8]>>,
    file_count: usize,
    herald: Herald<'a>,
}

impl<'a> Shelf<'a> {
    pub fn new(sources: &'a mut Sources, herald: Herald<'a>) -> Self {
        Self { sources, fonts: BTreeMap::new(), file_count: 0, herald }
    }

    /// All of a scene's text shares the limit of one KDL file.
    pub fn text(&mut self, path: &Path, span: Span) -> Result<&Source, Problem> {
        let room = Format::Kdl.max_bytes().saturating_sub(self.sources.end());
        let bytes = self.bytes(path, span, room)?;
        Ok(self.sources.add(path, &bytes))
    }

    pub fn font(&mut self, path: &Path, span: Span) -> Result<Rc<[u8]>, Problem> {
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
    ) -> Result<Result<Arc<Panorama>, String>, Problem> {
        let bytes = self.bytes(path, span, MAX_PICTURE_BYTES)?;
        Ok(Panorama::shared(self.sources.add_binary(&bytes), &bytes))
    }

    fn bytes(&mut self, path: &Path, span: Span, room: usize) -> Result<Vec<u8>, Problem> {
        self.file_count += 1;
        limits::FILES.check(self.file_count, span)?;
        (self.herald)(path);
        read_file(path, room).map_err(|error| unreadable(path, span, &error))
    }
}

fn unreadable(path: &Path, span: Span, error: &io::Error) -> Problem {
    let hint = match error.kind() {
        ErrorKind::FileTooLarge => format!(
            "a scene can have {} MiB of text, {} MiB of fonts and a picture of {} MiB",
            Format::Kdl.max_bytes() >> 20,
            MAX_FONT_BYTES >> 20,
            MAX_PICTURE_BYTES >> 20
        ),
        _ => "a path starts from the folder of the file that names it".to_owned(),
    };
    let name = abridged(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy());
    Problem::new(format!("cannot read `{name}`: {error}"), span, hint)
}

/// The scene's own file, then each that it includes, once.
#[derive(Default)]
pub(super) struct Files {
    files: Vec<File>,
    /// Each top-level node's file and index, as if every file stood where it is first included.
    order: Vec<(usize, usize)>,
    /// The file of each `include`, by where that starts.
    included: BTreeMap<usize, usize>,
}

struct File {
    path: PathBuf,
    /// The same for every path to one file.
    identity: Option<PathBuf>,
    /// `None` while the files that it includes are being loaded.
    document: Option<Vec<Element>>,
}

impl Files {
    pub fn load(shelf: &mut Shelf) -> Result<Self, Problem> {
        let (mut files, path) = (Self::default(), shelf.sources.main().path.clone());
        let document = syntax::parse(shelf.sources.main())?;
        files.add(shelf, &path, document)?;
        Ok(files)
    }

    pub fn count(&self) -> usize {
        self.files.len()
    }

    pub fn nodes(&self, file: usize) -> &[Element] {
        self.files[file].document.as_deref().unwrap_or_default()
    }

    /// Every top-level node, with its file.
    pub fn top_level(&self) -> impl Iterator<Item = (usize, &Element)> {
        self.order.iter().map(|&(file, index)| (file, &self.nodes(file)[index]))
    }

    pub fn included_by(&self, include: &Element) -> usize {
        self.included[&include.span.range().start]
    }

    /// The path of what `file` calls `name`.
    pub fn beside(&self, file: usize, name: &str) -> PathBuf {
        self.files[file].path.parent().unwrap_or(Path::new("")).join(name)
    }

    fn add(
        &mut self,
        shelf: &mut Shelf,
        path: &Path,
        document: Vec<Element>,
    ) -> Result<usize, Problem> {
        let file = self.files.len();
        let identity = path.canonicalize().ok();
        self.files.push(File { path: path.to_owned(), identity, document: None });
        for (index, top) in document.iter().enumerate() {
            let mut pending = vec![top];
            while let Some(node) = pending.pop() {
                if node.name == Construct::Include.declaration().name {
                    let included = self.include(shelf, file, node)?;
                    self.included.insert(node.span.range().start, included);
                }
                pending.extend(node.children().iter().rev());
            }
            self.order.push((file, index));
        }
        self.files[file].document = Some(document);
        Ok(file)
    }

    fn include(
        &mut self,
        shelf: &mut Shelf,
        from: usize,
        node: &Element,
    ) -> Result<usize, Problem> {
        let (name, span) =
            Entries::new(node, Construct::Include.declaration(), &[]).label("a file")?;
        let path = self.beside(from, name);
        (shelf.herald)(&path);
        let identity = Some(path.canonicalize().map_err(|error| unreadable(&path, span, &error))?);
        match self.files.iter().position(|file| file.identity == identity) {
            Some(file) if self.files[file].document.is_some() => Ok(file),
            Some(_) => {
                let message = format!("`{}` would include itself", abridged(name));
                Err(Problem::new(message, span, "move what the files share into another"))
            }
            None if matches!(Format::of(&path), Format::Json) => {
                Err(Problem::new("only KDL can be included", span, "a JSON scene stands by itself"))
            }
            None => {
                let document = syntax::parse(shelf.text(&path, span)?)?;
                self.add(shelf, &path, document)
            }
        }
    }
}
