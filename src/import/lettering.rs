//! Turns text into flat outlines.

use std::ops::Range;
use std::sync::Arc;

use nalgebra::vector;
use rustybuzz::ttf_parser::{GlyphId, OutlineBuilder};
use rustybuzz::{Direction, Face, GlyphBuffer, UnicodeBuffer};
use unicode_bidi::ParagraphBidiInfo;
use unicode_script::{Script, UnicodeScript};

use crate::math::Vec2;
use crate::scene::graph::Edge;

/// Curves become edges that turn by about this many radians each.
const TURN_PER_EDGE: f64 = 0.06;

/// Braille's empty cell, which is no space to Unicode.
const BLANK_BRAILLE: char = '\u{2800}';

/// Why a character cannot be drawn.
#[derive(Debug, PartialEq)]
pub(super) enum GlyphError {
    Missing(char),
    NoOutline(char),
}

pub(super) fn default_font() -> &'static [u8] {
    dejavu::sans::bold()
}

/// Which point of a text lies on the origin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Alignment {
    /// The share of each line that lies to the left of it.
    pub across: f64,
    /// The share of the text that lies beneath it, from the last baseline to the top of the first capitals. `None` is the first baseline.
    pub up: Option<f64>,
}

impl Alignment {
    pub const CENTRE: Self = Self { across: 0.5, up: Some(0.5) };
}

/// Each glyph's outline, with capitals one unit tall.
pub(super) fn outlines(
    face: &Face,
    text: &str,
    alignment: Alignment,
) -> Result<Vec<Arc<[Edge]>>, GlyphError> {
    let capital = face.glyph_index('H').and_then(|glyph| face.glyph_bounding_box(glyph));
    let capital = capital.map(|bounds| f64::from(bounds.y_max)).filter(|height| *height > 0.0);
    let capital = capital.unwrap_or(0.7 * f64::from(face.units_per_em()));
    let leading =
        f64::from(face.ascender()) - f64::from(face.descender()) + f64::from(face.line_gap());

    let drop = leading * (text.lines().count() as f64 - 1.0);
    let mut baseline = alignment.up.map_or(0.0, |share| (1.0 - share) * drop - share * capital);
    let mut outlines = Vec::new();
    for line in text.lines() {
        let shaped = shape_runs(face, line);
        let glyphs =
            || shaped.iter().flat_map(|run| run.glyph_infos().iter().zip(run.glyph_positions()));
        let width: f64 = glyphs().map(|(_, at)| f64::from(at.x_advance)).sum();
        let mut cursor = vector![-width * alignment.across, baseline];
        for (glyph, at) in glyphs() {
            let character = line[glyph.cluster as usize..].chars().next().unwrap_or_default();
            let (id, mut pen) = (GlyphId(glyph.glyph_id as u16), OutlineFlattener::default());
            if id.0 == 0 {
                return Err(GlyphError::Missing(character));
            }
            face.outline_glyph(id, &mut pen);
            if pen.edges.is_empty() && !is_blank(face, id, character) {
                return Err(GlyphError::NoOutline(character));
            }
            let origin = cursor + vector![at.x_offset, at.y_offset].cast();
            let placed = |edge: &Edge| edge.map(|end| (origin + end) / capital);
            if !pen.edges.is_empty() {
                outlines.push(pen.edges.iter().map(placed).collect());
            }
            cursor.x += f64::from(at.x_advance);
        }
        baseline -= leading;
    }
    Ok(outlines)
}

/// A line's runs of one direction and one script, from left to right (Unicode Standard Annex 9).
fn shape_runs(face: &Face, line: &str) -> Vec<GlyphBuffer> {
    if line.is_empty() {
        return Vec::new();
    }
    let (levels, runs) = ParagraphBidiInfo::new(line, None).visual_runs(0..line.len());
    let mut shaped = Vec::new();
    for run in runs {
        let is_rtl = levels[run.start].is_rtl();
        let mut pieces = script_runs(line, run);
        if is_rtl {
            pieces.reverse();
        }
        shaped.extend(pieces.into_iter().map(|piece| {
            let mut buffer = UnicodeBuffer::new();
            line[piece.clone()]
                .char_indices()
                .for_each(|(at, character)| buffer.add(character, (piece.start + at) as u32));
            buffer.set_direction(if is_rtl {
                Direction::RightToLeft
            } else {
                Direction::LeftToRight
            });
            rustybuzz::shape(face, &[], buffer)
        }));
    }
    shaped
}

/// The shaper applies one script's rules to all that it is given. Digits, spaces and marks stay with
/// the letters before them.
fn script_runs(line: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let (mut starts, mut current) = (vec![range.start], None);
    for (at, character) in line[range.clone()].char_indices() {
        let script = character.script();
        if !matches!(script, Script::Common | Script::Inherited | Script::Unknown)
            && current.replace(script).is_some_and(|before| before != script)
        {
            starts.push(range.start + at);
        }
    }
    starts.push(range.end);
    starts.windows(2).map(|ends| ends[0]..ends[1]).collect()
}

/// Whether a glyph with no outline is meant to show nothing. A font may swap a character for an empty
/// glyph, and draw it as part of the next.
fn is_blank(face: &Face, glyph: GlyphId, character: char) -> bool {
    let is_space =
        character.is_whitespace() || character.is_control() || character == BLANK_BRAILLE;
    let is_picture = face.is_color_glyph(glyph)
        || face.glyph_svg_image(glyph).is_some()
        || face.glyph_raster_image(glyph, u16::MAX).is_some();
    is_space
        || face.glyph_index(' ') == Some(glyph)
        || !is_picture && face.glyph_index(character) != Some(glyph)
}

#[derive(Default)]
pub(super) struct OutlineFlattener {
    pub edges: Vec<Edge>,
    start: Vec2,
    at: Vec2,
}

impl OutlineFlattener {
    fn draw(&mut self, to: Vec2) {
        if to != self.at {
            self.edges.push([self.at, to]);
        }
        self.at = to;
    }

    fn draw_cubic(&mut self, [b, c, d]: [Vec2; 3]) {
        let a = self.at;
        let turn = (b - a).angle(&(c - b)) + (c - b).angle(&(d - c));
        let count = (turn / TURN_PER_EDGE).ceil().max(2.0) as u32;
        for index in 1..=count {
            let t = f64::from(index) / f64::from(count);
            let s = 1.0 - t;
            self.draw(s * s * (s * a + 3.0 * t * b) + t * t * (3.0 * s * c + t * d));
        }
    }
}

impl OutlineBuilder for OutlineFlattener {
    fn move_to(&mut self, x: f32, y: f32) {
        self.close();
        self.start = vector![x, y].cast();
        self.at = self.start;
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.draw(vector![x, y].cast());
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let (handle, end) = (vector![x1, y1].cast(), vector![x, y].cast());
        self.draw_cubic([self.at.lerp(&handle, 2.0 / 3.0), end.lerp(&handle, 2.0 / 3.0), end]);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.draw_cubic([vector![x1, y1], vector![x2, y2], vector![x, y]].map(|at| at.cast()));
    }

    fn close(&mut self) {
        self.draw(self.start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The characters of a line, as they stand from left to right.
    fn visual_order(line: &str) -> String {
        let runs = shape_runs(&Face::from_slice(default_font(), 0).unwrap(), line);
        let glyphs = runs.iter().flat_map(GlyphBuffer::glyph_infos);
        glyphs.flat_map(|glyph| line[glyph.cluster as usize..].chars().next()).collect()
    }

    #[test]
    fn mixed_directions_each_run_their_own_way() {
        let (aleph, bet) = ('\u{5d0}', '\u{5d1}');
        assert_eq!(visual_order(&format!("{aleph}{bet} 147")), format!("147 {bet}{aleph}"));
        assert_eq!(visual_order(&format!("ab {aleph}{bet} cd")), format!("ab {bet}{aleph} cd"));
        assert_eq!(visual_order(&format!("{aleph} ab {bet}")), format!("{bet} ab {aleph}"));
    }

    #[test]
    fn arabic_is_joined_after_hebrew_too() {
        let face = Face::from_slice(default_font(), 0).unwrap();
        let first_glyphs = |line: &str| {
            shape_runs(&face, line)[0]
                .glyph_infos()
                .iter()
                .map(|glyph| glyph.glyph_id)
                .collect::<Vec<_>>()
        };
        assert_eq!(first_glyphs("\u{5d0} \u{628}\u{628}"), first_glyphs("\u{628}\u{628}"));
    }

    #[test]
    fn a_letter_with_no_outline_is_refused_and_a_space_is_not() {
        let face = Face::from_slice(default_font(), 0).unwrap();
        assert_eq!(
            outlines(&face, "a \u{a0}\u{200d}\u{ad}\u{2800}\n\nb", Alignment::CENTRE)
                .unwrap()
                .len(),
            2
        );
        // Under another name, the table of outlines is not found, as in a font of bitmaps.
        let mut font = default_font().to_vec();
        let table = font.windows(4).position(|tag| tag == b"glyf").unwrap();
        font[table + 3] = b'g';
        assert_eq!(
            outlines(&Face::from_slice(&font, 0).unwrap(), " a", Alignment::CENTRE),
            Err(GlyphError::NoOutline('a'))
        );
    }
}
