//! OpenSCAD designs.
//!
//! The user's own `openscad` flattens a `.scad` file to a tree of CSG nodes, which become shapes with the same
//! facets. It is run again whenever a variable changes, and is asked for the mesh of any node that has no exact field.

mod convert;
mod csg;
mod extrude;
mod flat;
mod primitives;
mod program;
mod variables;

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::data_format::Reason;
use super::loader::{AssetLoader, MAX_FILE_BYTES};
use super::on_large_stack;
use crate::console::{Printable, log};
use crate::scene::ast::{self, Variant};
use crate::scene::graph::Solid;
use crate::scene::{Diagnostic, Span};
use convert::Converter;
use program::{Flattened, Mesher};
pub(super) use variables::Variable;

/// `$t` runs from 0 to 1 in so many seconds, which is once along the viewer's timeline.
const PERIOD: f64 = 10.0;
/// So many of the latest solids are kept, for a scene with several copies, and for a slider that goes back.
const KEPT_SOLIDS: usize = 64;

pub(super) struct Design {
    pub path: PathBuf,
    pub variables: Vec<Variable>,
    /// Where its text starts among the scene's, and that text.
    text: (usize, String),
    /// What it gives with the file's own values. A failure counts only if those are used.
    as_written: Flattened,
    is_animated: bool,
    mesher: Mesher,
    span: Span,
    solids: Mutex<Vec<(Variant, Arc<Solid>)>>,
    /// What has been printed about it already.
    told: Mutex<HashSet<String>>,
}

impl Design {
    pub fn load(loader: &mut AssetLoader, path: &Path, span: Span) -> Result<Self, Diagnostic> {
        let is_flattened = path.extension().is_some_and(|own| own.eq_ignore_ascii_case("csg"));
        let (mut variables, mut text) = (Vec::new(), (0, String::new()));
        let as_written = if is_flattened {
            let bytes = loader.bytes(path, span, program::MAX_CSG_BYTES)?;
            loader.sources.add_binary(&bytes);
            let csg = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
            let files = csg::parse(&csg).map(|nodes| csg::files(&nodes, program::folder_of(path)));
            Flattened { files: files.unwrap_or_default(), ..Flattened::of(Ok(csg)) }
        } else {
            let source = loader.text(path, span)?;
            (variables, text) = (variables::of(source), (source.base, source.text.clone()));
            program::flatten(path, None, 0.0)
        };
        let (files, mut is_animated) = (&as_written.files, text.1.contains("$t"));
        // A file that is missing is watched too, and OpenSCAD warns of it.
        files.iter().for_each(|file| (loader.on_file_read)(file));
        for file in files.iter().filter(|file| file.is_file()) {
            let bytes = loader.bytes(file, span, MAX_FILE_BYTES)?;
            is_animated |= file.extension().is_some_and(|own| own == "scad")
                && bytes.windows(2).any(|pair| pair == b"$t");
            loader.sources.add_binary(&bytes);
        }
        let (mesher, path) =
            (Mesher::new(path, files, loader.sources.binary_digest()), path.to_owned());
        let (solids, told) = Default::default();
        Ok(Self { path, variables, text, as_written, is_animated, mesher, span, solids, told })
    }

    fn make(&self, variant: &Variant) -> Result<Solid, Reason> {
        // A definition on the command line would reach the variables of that name in libraries too.
        let (base, mut text) = (self.text.0, self.text.1.clone());
        let changed =
            self.variables.iter().zip(&variant.values).filter(|(own, value)| own.value != **value);
        for (own, &value) in changed.rev() {
            let Range { start, end } = own.span.range();
            text.replace_range(start - base..end - base, &own.spelt(value));
        }
        let is_changed = text != self.text.1 || variant.time != 0.0;
        let anew = is_changed.then(|| program::flatten(&self.path, Some(&text), variant.time));
        let Flattened { csg, warnings, echoes, .. } = anew.as_ref().unwrap_or(&self.as_written);
        echoes.iter().for_each(|echo| self.print_once(echo.clone()));
        warnings.iter().for_each(|warning| self.tell(warning.clone()));
        let converter = Converter {
            variant,
            mesher: &self.mesher,
            tell: &|message| self.tell(message),
            is_in_hull: false,
            is_flat: false,
        };
        converter.design(&csg::parse(csg.as_ref()?)?)
    }

    fn tell(&self, message: String) {
        self.print_once(format!("warning: {}: {message}", self.path.printable()));
    }

    fn print_once(&self, line: String) {
        if self.told.lock().unwrap_or_else(PoisonError::into_inner).insert(line.clone()) {
            log!("{line}");
        }
    }
}

impl ast::Design for Design {
    fn solid(&self, variant: &Variant) -> Result<Arc<Solid>, Diagnostic> {
        let time = if self.is_animated { (variant.time / PERIOD).rem_euclid(1.0) } else { 0.0 };
        let (variant, mut solids) = (
            Variant { time, ..variant.clone() },
            self.solids.lock().unwrap_or_else(PoisonError::into_inner),
        );
        if let Some((_, solid)) = solids.iter().find(|(own, _)| *own == variant) {
            return Ok(solid.clone());
        }
        let solid = on_large_stack(|| self.make(&variant))
            .flatten()
            .map_err(|reason| unusable(&self.path, self.span, &reason))?;
        let excess = (solids.len() + 1).saturating_sub(KEPT_SOLIDS);
        solids.drain(..excess);
        Ok(solids.push_mut((variant, Arc::new(solid))).1.clone())
    }
}

impl std::fmt::Debug for Design {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Design({:?})", self.path)
    }
}

fn unusable(path: &Path, span: Span, reason: &str) -> Diagnostic {
    let reason: Vec<_> = reason.lines().map(|line| line.printable()).collect();
    Diagnostic::new(format!("cannot read `{}`", path.printable()), span, reason.join("\n"))
}
