//! Text to flat outlines.

use std::sync::Arc;

use nalgebra::vector;
use rustybuzz::ttf_parser::{GlyphId, OutlineBuilder};
use rustybuzz::{Face, UnicodeBuffer};

use super::model::{Edge, Vec2};

/// Curves become edges that turn by about this many radians each.
const TURN_PER_EDGE: f64 = 0.06;

pub(super) fn default_font() -> &'static [u8] {
    dejavu::sans::bold()
}

/// Each glyph's outline, with capitals one unit tall and the lines centred on the origin.
/// Fails with a character that the font lacks.
pub(super) fn outlines(face: &Face, text: &str) -> Result<Vec<Arc<[Edge]>>, char> {
    let capital = face.glyph_index('H').and_then(|glyph| face.glyph_bounding_box(glyph));
    let capital = capital.map(|bounds| f64::from(bounds.y_max)).filter(|height| *height > 0.0);
    let capital = capital.unwrap_or(0.7 * f64::from(face.units_per_em()));
    let leading =
        f64::from(face.ascender()) - f64::from(face.descender()) + f64::from(face.line_gap());

    let mut baseline = (leading * (text.lines().count() as f64 - 1.0) - capital) / 2.0;
    let mut outlines = Vec::new();
    for line in text.lines() {
        let mut buffer = UnicodeBuffer::new();
        buffer.push_str(line);
        let shaped = rustybuzz::shape(face, &[], buffer);
        let width: f64 = shaped.glyph_positions().iter().map(|at| f64::from(at.x_advance)).sum();
        let mut cursor = vector![-width / 2.0, baseline];
        for (glyph, at) in shaped.glyph_infos().iter().zip(shaped.glyph_positions()) {
            if glyph.glyph_id == 0 {
                return Err(line[glyph.cluster as usize..].chars().next().unwrap_or_default());
            }
            let mut pen = Pen::default();
            face.outline_glyph(GlyphId(glyph.glyph_id as u16), &mut pen);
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

#[derive(Default)]
struct Pen {
    edges: Vec<Edge>,
    start: Vec2,
    at: Vec2,
}

impl Pen {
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

impl OutlineBuilder for Pen {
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
