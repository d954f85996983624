//! Scene files as plain data.
//!
//! A reader turns text into a [`Scene`], whose numbers are still expressions. [`Scene::bind`]
//! gives the params and the time their values and unrolls the loops, which yields a [`Model`].

mod bind;
pub(crate) mod builtin;
pub(crate) mod catalog;
mod expression;
mod json;
mod kdl;
pub(crate) mod limits;
pub(crate) mod model;
mod number;
mod problem;
mod source;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

pub(crate) use bind::Bindings;
use catalog::{Operator, Primitive};
use number::Number;
pub(crate) use number::Rule;
pub(crate) use problem::Problem;
pub(crate) use source::{Source, Span};

use crate::error::{Error, Result};

/// The parsers recurse once for each level of nesting; this holds the deepest file they accept.
const READER_STACK_BYTES: usize = 256 << 20;

/// A scene as its file describes it, ready to [`render`](crate::render).
#[derive(Debug)]
pub struct Scene {
    source: Arc<Source>,
    content: Content,
}

#[derive(Debug, Default)]
struct Content {
    params: Vec<Param>,
    camera: Option<Camera>,
    environment: Option<Environment>,
    suns: Vec<Sun>,
    materials: Vec<Material>,
    nodes: Vec<Node>,
    roots: Vec<NodeId>,
}

type NodeId = u32;
type Triple = [Number; 3];

#[derive(Debug)]
struct Node {
    kind: NodeKind,
    /// In the order of the kind's declaration.
    numbers: Vec<Number>,
    material: Option<u32>,
    children: Vec<NodeId>,
    span: Span,
}

#[derive(Clone, Copy, Debug)]
enum NodeKind {
    Primitive(Primitive),
    Move,
    Rotate,
    /// A rotation given as the nine numbers of its world-to-local matrix, row by row.
    Orient,
    Scale,
    Stretch,
    Combine(Operator),
    For {
        variable: usize,
    },
}

#[derive(Debug)]
struct Param {
    name: String,
    value: Number,
}

#[derive(Debug)]
struct Camera {
    from: Option<Triple>,
    to: Option<Triple>,
    fov: Number,
    span: Span,
}

#[derive(Debug)]
struct Environment {
    color: Option<Triple>,
    zenith: Option<Triple>,
    nadir: Option<Triple>,
    intensity: Number,
    fog: Number,
}

#[derive(Debug)]
struct Sun {
    direction: Option<Triple>,
    color: Option<Triple>,
    intensity: Number,
    angle: Number,
    span: Span,
}

#[derive(Debug)]
struct Material {
    color: Option<Triple>,
    metallic: Number,
    roughness: Number,
    specular: Number,
}

#[derive(Clone, Copy)]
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

    fn max_mebibytes(self) -> u64 {
        match self {
            Self::Kdl => 16,
            Self::Json => 128,
        }
    }
}

impl Scene {
    /// Reads a scene file: JSON if its name ends in `.json`, else KDL.
    ///
    /// # Errors
    /// The file cannot be read or is no scene. The message shows the line at fault.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let format = Format::of(path);
        Self::parse(Source::read(path, format.max_mebibytes())?, format)
    }

    /// Reads a scene from KDL text. Error messages call it `name`.
    ///
    /// # Errors
    /// The text is no scene. The message shows the line at fault.
    pub fn from_kdl(name: &str, text: &str) -> Result<Self> {
        let source = Source::new(name, text.as_bytes(), Format::Kdl.max_mebibytes())?;
        Self::parse(source, Format::Kdl)
    }

    pub(crate) fn name(&self) -> &str {
        &self.source.name
    }

    fn parse(source: Source, format: Format) -> Result<Self> {
        let read = || match format {
            _ if source.text.trim().is_empty() => Err(Problem::no_shapes()),
            Format::Kdl => kdl::read(&source.text),
            Format::Json => json::read(&source.text),
        };
        let failed = |why: &str| Error::new(format!("cannot read {}: {why}", source.name));
        let content = std::thread::scope(|scope| {
            std::thread::Builder::new()
                .stack_size(READER_STACK_BYTES)
                .spawn_scoped(scope, read)
                .map_err(|error| failed(&error.to_string()))?
                .join()
                .map_err(|_| failed("the parser failed"))
        })?
        .map_err(|problem| problem.report(&source))?;
        Ok(Self { source: Arc::new(source), content })
    }
}

impl Content {
    fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        (self.nodes.len() - 1) as NodeId
    }
}
