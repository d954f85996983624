//! The `text` node.

use std::sync::Arc;

use rustybuzz::Face;

use super::Reader;
use super::entries::Entries;
use super::syntax::Element;
use crate::import::lettering::{self, Alignment, GlyphError};
use crate::scene::ast::{AstKind, AstNode, Template};
use crate::scene::graph::Edge;
use crate::scene::schema::Construct;
use crate::scene::schema::settings::ARGUMENT;
use crate::scene::{Diagnostic, Span, limits};

/// A number with no format shows at most this many decimals.
const DECIMALS: usize = 6;

#[derive(Debug)]
struct Text {
    /// The pieces between the numbers.
    pieces: Vec<String>,
    /// How many decimals each number is to have.
    decimals: Vec<Option<usize>>,
    font: Option<(Arc<[u8]>, Span)>,
    alignment: Alignment,
    span: Span,
}

impl<'a> Reader<'a, '_> {
    pub(super) fn text(&mut self, node: &'a Element) -> Result<AstNode, Diagnostic> {
        let mut entries = Entries::new(node, Construct::Text.declaration(), &self.names);
        let (text, span) = entries.label("its text")?;
        let (source, range) = self.loader.sources.find(span);
        if source.text[range] == *text && self.names.variables.contains(&text) {
            let message =
                format!("`{text}` is a param or a variable, and `text` cannot show its value so");
            let hint = format!(
                "write `text \"{{}}\" {text}` for the value, or `text \"{text}\"` for those letters"
            );
            return Err(Diagnostic::new(message, span, hint));
        }
        limits::CHARACTERS.check(text.chars().count(), span)?;
        let (font, material) = (entries.text("font")?, self.material(&mut entries)?);
        let alignment = Alignment {
            across: [Alignment::CENTRE.across, 0.0, 1.0]
                [entries.choice("align", &["center", "left", "right"])?],
            up: [Alignment::CENTRE.up, None, Some(0.0), Some(1.0)]
                [entries.choice("valign", &["center", "baseline", "bottom", "top"])?],
        };
        let shown = entries.rest(&ARGUMENT)?;
        let (pieces, decimals) =
            if shown.is_empty() { (vec![text.to_owned()], Vec::new()) } else { split(text) };
        if !shown.is_empty() && pieces.iter().any(|piece| piece.contains("{:")) {
            return Err(Diagnostic::new(
                "the text has a place of an unknown form",
                span,
                "a place is `{}`, or `{:.2}` for two decimals",
            ));
        }
        if decimals.len() != shown.len() {
            let message =
                format!("the text has places for {} numbers, not {}", decimals.len(), shown.len());
            return Err(Diagnostic::new(
                message,
                span,
                "write it like `text \"M{} x {:.2}\" 8 1.25 size=5`",
            ));
        }
        let numbers = entries.finish::<1>()?.into_iter().chain(shown).collect();

        let load =
            |(name, span)| Ok((self.loader.font(&self.files.beside(self.file, name), span)?, span));
        let text = Text { font: font.map(load).transpose()?, pieces, decimals, alignment, span };
        let glyphs = text.glyphs(&vec![0.0; text.decimals.len()])?;
        self.edge_count += glyphs.iter().map(|edges| edges.len()).sum::<usize>();
        limits::PARTS.check(self.edge_count, span)?;
        let kind = if text.decimals.is_empty() {
            AstKind::Text(glyphs)
        } else {
            AstKind::Template(Arc::new(text))
        };
        Ok(AstNode { kind, numbers, material, children: Vec::new(), span: node.span })
    }
}

/// Splits a text at each `{}` and `{:.N}`. Other braces stay.
fn split(text: &str) -> (Vec<String>, Vec<Option<usize>>) {
    let mut parts = text.split('{');
    let (mut pieces, mut decimals) =
        (vec![parts.next().unwrap_or_default().to_owned()], Vec::new());
    for part in parts {
        let (format, rest) = part.split_once('}').unwrap_or(("none", ""));
        let count = format.strip_prefix(":.").and_then(|digits| digits.parse::<u8>().ok());
        if format.is_empty() || count.is_some() {
            decimals.push(count.map(usize::from));
            pieces.push(rest.to_owned());
        } else if let Some(last) = pieces.last_mut() {
            last.extend(["{", part]);
        }
    }
    (pieces, decimals)
}

fn spelt(number: f64, decimals: Option<usize>) -> String {
    let text = format!("{:.*}", decimals.unwrap_or(DECIMALS), number.abs());
    let sign = if number < 0.0 && text.contains(|digit| !"0.".contains(digit)) { "-" } else { "" };
    sign.to_owned()
        + if decimals.is_some() { &text } else { text.trim_end_matches('0').trim_end_matches('.') }
}

impl Template for Text {
    fn glyphs(&self, numbers: &[f64]) -> Result<Vec<Arc<[Edge]>>, Diagnostic> {
        let mut text = self.pieces[0].clone();
        for ((number, decimals), piece) in numbers.iter().zip(&self.decimals).zip(&self.pieces[1..])
        {
            text += &(spelt(*number, *decimals) + piece);
        }
        let (font, place) = self
            .font
            .as_ref()
            .map_or((lettering::default_font(), self.span), |(bytes, span)| (bytes, *span));
        let face = Face::from_slice(font, 0).ok_or_else(|| {
            Diagnostic::new(
                "this is no font",
                place,
                "name a TrueType or OpenType file (.ttf, .otf or .ttc)",
            )
        })?;
        lettering::outlines(&face, &text, self.alignment).map_err(|fault| {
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
            Diagnostic::new(message, self.span, hint)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_as_short_as_can_be_unless_their_decimals_are_given() {
        let cases =
            [(10.0, None), (0.1 + 0.2, None), (-1e-9, None), (-1.256, Some(2)), (-0.4, Some(0))];
        assert_eq!(
            cases.map(|(number, decimals)| spelt(number, decimals)),
            ["10", "0.3", "0", "-1.26", "0"]
        );
        assert_eq!(
            split("{a} {{}:{:.2}"),
            (["{a} {", ":", ""].map(str::to_owned).into(), vec![None, Some(2)])
        );
    }
}
