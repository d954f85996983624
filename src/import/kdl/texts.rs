//! The shapes that are given as text: lettering and formulas.

use std::sync::Arc;

use rustybuzz::Face;

use super::Reader;
use super::entries::Entries;
use super::syntax::Element;
use crate::import::lettering::{self, GlyphError};
use crate::scene::ast::{AstKind, AstNode};
use crate::scene::expression::Expression;
use crate::scene::number::Number;
use crate::scene::schema::Construct;
use crate::scene::schema::settings::{ARGUMENT, BOUNDS};
use crate::scene::{Code, Diagnostic, Span, limits};

impl<'a> Reader<'a, '_> {
    pub(super) fn text(&mut self, node: &'a Element) -> Result<AstNode, Diagnostic> {
        let mut entries = Entries::new(node, Construct::Text.declaration(), &self.variables);
        let (text, span) = entries.label("its text")?;
        let (source, range) = self.loader.sources.find(span);
        if source.text[range] == *text && self.variables.contains(&text) {
            let message =
                format!("`{text}` is a param or a variable, and `text` cannot show its value");
            return Err(Diagnostic::new(
                message,
                span,
                format!("for those letters, write `text \"{text}\"`"),
            ));
        }
        let (font, material) = (entries.text("font")?, self.material(&mut entries)?);
        let [size] = entries.finish()?;
        limits::CHARACTERS.check(text.chars().count(), span)?;

        let file =
            font.map(|(name, span)| self.loader.font(&self.files.beside(self.file, name), span));
        let file = file.transpose()?;
        let face = Face::from_slice(file.as_deref().unwrap_or(lettering::default_font()), 0);
        let face = face.ok_or_else(|| {
            let hint = "name a TrueType or OpenType file (.ttf, .otf or .ttc)";
            Diagnostic::new("this is no font", font.map_or(span, |font| font.1), hint)
        })?;
        let glyphs = lettering::outlines(&face, text).map_err(|fault| {
            let (message, hint) = match fault {
                GlyphError::Missing(character) => (
                    format!("the font has no {character:?}"),
                    "name one that has it, with `font=\"FILE\"`",
                ),
                GlyphError::NoOutline(character) => (
                    format!("the font's {character:?} has no outline, and cannot be drawn"),
                    "name a font of outlines, and not one of bitmaps or colour layers",
                ),
            };
            Diagnostic::new(message, span, hint)
        })?;
        self.edge_count += glyphs.iter().map(|edges| edges.len()).sum::<usize>();
        limits::PARTS.check(self.edge_count, span)?;
        let (kind, span) = (AstKind::Text(glyphs), node.span);
        Ok(AstNode { kind, numbers: vec![size], material, children: Vec::new(), span })
    }

    pub(super) fn formula(&mut self, node: &'a Element) -> Result<AstNode, Diagnostic> {
        let span = node.span;
        let mut entries = Entries::new(node, Construct::Formula.declaration(), &self.variables);
        let (inline, file) = (entries.any_label(), entries.text("file")?);
        let (bounds, material) = (entries.triple(&BOUNDS)?, self.material(&mut entries)?);
        let lack = entries.misuse("`formula` needs either its code or a `file`".into(), span);
        let [slope] = entries.finish()?;

        let code = match (inline, file) {
            (Some((text, place)), None) => {
                let (source, range) = self.loader.sources.find(place);
                let written = lines(&source.text[range], place.range().start);
                // A multi-line string starts on the line after its quotes.
                let written = written.get(1..).filter(|rest| !rest.is_empty()).unwrap_or(&written);
                let span_of = |line: usize| written[line.min(written.len() - 1)].1;
                let lines: Vec<_> =
                    text.lines().enumerate().map(|(index, line)| (line, span_of(index))).collect();
                Code::new(&lines, span, &self.variables)?
            }
            (None, Some((name, place))) => {
                let source = self.loader.text(&self.files.beside(self.file, name), place)?;
                Code::new(&lines(&source.text, source.base), span, &self.variables)?
            }
            _ => return Err(lack),
        };

        let mut numbers = vec![slope];
        for name in &code.variables {
            let expression = Expression::parse(name, &self.variables, span)?;
            numbers.push(Number { expression, parameter: &ARGUMENT, span });
        }
        numbers.extend(bounds.into_iter().flatten());
        let kind = AstKind::Formula(self.shared(code, span)?);
        Ok(AstNode { kind, numbers, material, children: Vec::new(), span })
    }

    /// The same code is compiled once, however often a scene has it.
    fn shared(&mut self, code: Code, span: Span) -> Result<Arc<Code>, Diagnostic> {
        let is_same =
            |other: &&Arc<Code>| other.text == code.text && other.variables == code.variables;
        if let Some(same) = self.formulas.iter().find(is_same) {
            return Ok(same.clone());
        }
        let code = Arc::new(Code { id: self.formulas.len(), ..code });
        self.formulas.push(code.clone());
        limits::PROGRAMS.check(self.formulas.len(), span)?;
        Ok(code)
    }
}

/// Each line of `text`, which starts at `base`, with the span of all but its indent.
fn lines(text: &str, base: usize) -> Vec<(&str, Span)> {
    let placed = |line| {
        let words = str::trim(line);
        (line, Span::new(base + (words.as_ptr().addr() - text.as_ptr().addr()), words.len()))
    };
    text.lines().flat_map(|line| line.split('\r')).map(placed).collect()
}
