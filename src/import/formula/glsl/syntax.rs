//! Parses a formula's GLSL, the expressions that its node gives, and the library.

use glsl_lang::ast::{self, FileId, NodeSpan};
use glsl_lang::parse::{DefaultParse, ParseOptions};

use super::Result;
use super::preprocess::{Expanded, invalid};
use crate::import::formula::listing::Listing;
use crate::import::formula::tokens::{Form, form_of};
use crate::import::formula::{Output, Written};
use crate::scene::diagnostic::abridged;
use crate::scene::{Span, limits};

/// The function that stands around inline statements, or around an inline expression.
const WRAPPER: &str = "float sdf(vec3 p) {";
/// WebGL 2's language. It reserves fewer words than later ones.
const VERSION: u16 = 300;

pub(super) struct Shader {
    expanded: Expanded,
    own: ast::TranslationUnit,
    library: ast::TranslationUnit,
}

impl Shader {
    pub fn parse(written: &Written) -> Result<Self> {
        limits::GLSL_BYTES.check(written.listing.text.len(), written.node)?;
        let mut listing = Listing::default();
        let (head, tail) = match form_of(&written.listing.text) {
            Form::Statements if written.is_inline => (WRAPPER.to_owned(), "}"),
            Form::Expression if written.is_inline => (format!("{WRAPPER} return"), ";}"),
            _ => (String::new(), ""),
        };
        listing.push(
            "#define HW_PERFORMANCE 1\n#define GL_ES 1\n#define __VERSION__ 300",
            written.node,
        );
        listing.push(&head, written.node);
        listing.append(&written.listing);
        listing.push(tail, written.last_line());
        // As functions at the end of the file, the node's expressions can use its macros.
        for &(output, text, span) in &written.outputs {
            listing.push(&format!("void {}() {{ return (\n{text}\n); }}", holder(output)), span);
        }

        let expanded = Expanded::of(&listing)?;
        let parse = |text: &str, file| {
            let source_id = FileId::new(file);
            let options =
                ParseOptions { default_version: VERSION, source_id, ..Default::default() };
            let parsed = ast::TranslationUnit::parse_with_options(text, &options);
            parsed.map(|(unit, ..)| unit).map_err(|error| {
                invalid(expanded.span_of(error.pos().into()), shortened(&error.inner().to_string()))
            })
        };
        let own = parse(&expanded.text, 0)?;
        let library = parse(include_str!("library.glsl"), 1)?;
        Ok(Self { expanded, own, library })
    }

    /// The shader's own come first.
    pub fn declarations(&self) -> impl Iterator<Item = &ast::ExternalDeclaration> {
        self.own.0.iter().chain(&self.library.0)
    }

    pub fn own(&self) -> &ast::TranslationUnit {
        &self.own
    }

    /// `None` for a place in the library.
    pub fn span_of(&self, span: Option<NodeSpan>) -> Option<Span> {
        let span = span.filter(|_| self.is_own(span))?;
        Some(self.expanded.span_of(span.range().into()))
    }

    pub fn is_own(&self, span: Option<NodeSpan>) -> bool {
        span.is_some_and(|span| span.source_id() != FileId::new(1))
    }
}

/// The function that returns one of the node's expressions.
pub(super) fn holder(output: Output) -> String {
    format!("isolume_{}", output.name())
}

/// The parser lists all that could have come, which helps only if that is little.
fn shortened(message: &str) -> String {
    match message.split_once(", expected ") {
        _ if message.contains("end of input") => {
            "the file ends here; a `}` or a `*/` may be missing".to_owned()
        }
        Some((found, expected)) if expected.contains("`;`") => {
            format!("{}; a `;` may be missing before it", abridged(found))
        }
        Some((found, expected)) if expected.len() > 40 => abridged(found),
        _ => abridged(message),
    }
}
