//! The `text` node.

use rustybuzz::Face;

use super::Reader;
use super::entries::Entries;
use super::syntax::Element;
use crate::import::lettering::{self, GlyphError};
use crate::scene::ast::{AstKind, AstNode};
use crate::scene::schema::Construct;
use crate::scene::{Diagnostic, limits};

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
}
