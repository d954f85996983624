//! The files that a scene includes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entries::Entries;
use super::syntax::{self, Element};
use crate::import::Format;
use crate::import::data_format::DataFormat;
use crate::import::loader::AssetLoader;
use crate::import::openscad::Design;
use crate::scene::Diagnostic;
use crate::scene::diagnostic::abridged;
use crate::scene::expression::Names;
use crate::scene::schema::Construct;

/// The scene's own file, then each that it includes, once.
#[derive(Default)]
pub(super) struct Files {
    files: Vec<File>,
    /// Each top-level node's file and index, as if every file stood where it is first included.
    order: Vec<(usize, usize)>,
    /// The file of each `include`, by where that starts.
    included: BTreeMap<usize, usize>,
    /// Like that, for each `include` of an OpenSCAD design.
    designs: BTreeMap<usize, Arc<Design>>,
}

struct File {
    path: PathBuf,
    /// The canonical path, which is the same for every path to one file.
    identity: Option<PathBuf>,
    /// `None` while the files that it includes are being loaded.
    document: Option<Vec<Element>>,
}

impl Files {
    pub fn load(loader: &mut AssetLoader) -> Result<Self, Diagnostic> {
        let (mut files, path) = (Self::default(), loader.sources.main().path.clone());
        let document = syntax::parse(loader.sources.main())?;
        files.add(loader, &path, document)?;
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

    pub fn design_of(&self, include: &Element) -> Option<&Arc<Design>> {
        self.designs.get(&include.span.range().start)
    }

    pub fn designs(&self) -> impl Iterator<Item = &Arc<Design>> {
        self.designs.values()
    }

    /// The path of what `file` calls `name`.
    pub fn beside(&self, file: usize, name: &str) -> PathBuf {
        self.files[file].path.parent().unwrap_or(Path::new("")).join(name)
    }

    fn add(
        &mut self,
        loader: &mut AssetLoader,
        path: &Path,
        document: Vec<Element>,
    ) -> Result<usize, Diagnostic> {
        let file = self.files.len();
        let identity = path.canonicalize().ok();
        self.files.push(File { path: path.to_owned(), identity, document: None });
        for (index, top) in document.iter().enumerate() {
            let mut pending = vec![top];
            while let Some(node) = pending.pop() {
                if node.name == Construct::Include.declaration().name {
                    self.include(loader, file, node)?;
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
        loader: &mut AssetLoader,
        from: usize,
        node: &Element,
    ) -> Result<(), Diagnostic> {
        let (name, span) =
            Entries::new(node, Construct::Include.declaration(), Names::NONE).label("a file")?;
        let is_implied = loader.sources.is_implied();
        let path =
            if is_implied { loader.sources.main().path.clone() } else { self.beside(from, name) };
        (loader.on_file_read)(&path);
        let identity =
            Some(path.canonicalize().map_err(|error| loader.unreadable(&path, span, &error))?);
        if DataFormat::of(&path) == Some(DataFormat::Design) {
            let known =
                self.designs().find(|design| design.path.canonicalize().ok() == identity).cloned();
            let design =
                known.map_or_else(|| Design::load(loader, &path, span).map(Arc::new), Ok)?;
            self.designs.insert(node.span.range().start, design);
            return Ok(());
        }
        let file = match self.files.iter().position(|file| file.identity == identity) {
            Some(file) if self.files[file].document.is_some() => Ok(file),
            Some(_) => {
                let message = format!("`{}` would include itself", abridged(name));
                Err(Diagnostic::new(message, span, "move what the files share into another"))
            }
            None if matches!(Format::of(&path), Format::Json) => Err(Diagnostic::new(
                "only KDL and OpenSCAD can be included",
                span,
                "a JSON scene stands by itself",
            )),
            None if DataFormat::of(&path).is_some() => Err(Diagnostic::new(
                "only KDL and OpenSCAD can be included",
                span,
                "use `mesh`, `volume`, `points` or `formula`",
            )),
            None => {
                let document = syntax::parse(loader.text(&path, span)?)?;
                self.add(loader, &path, document)
            }
        };
        self.included.insert(node.span.range().start, file?);
        Ok(())
    }
}
