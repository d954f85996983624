//! Code, with the place in the user's files that each of its lines comes from.

use std::ops::Range;

use crate::scene::Span;

#[derive(Debug, Default)]
pub(super) struct Listing {
    pub text: String,
    /// Where each line starts in `text`.
    starts: Vec<usize>,
    /// Where each line was written, without its indent.
    pub spans: Vec<Span>,
}

impl Listing {
    /// Adds the lines of `text`, which all come from `span`.
    pub fn push(&mut self, text: &str, span: Span) {
        for line in text.split('\n') {
            self.starts.push(self.text.len());
            self.spans.push(span);
            self.text.extend([line, "\n"]);
        }
    }

    pub fn append(&mut self, other: &Self) {
        other.text.lines().zip(&other.spans).for_each(|(line, &span)| self.push(line, span));
    }

    /// Where these bytes of the text were written, as far as they are on one line.
    pub fn span_of(&self, bytes: Range<usize>) -> Span {
        let index = self.starts.partition_point(|&start| start <= bytes.start).saturating_sub(1);
        let Some(&start) = self.starts.get(index) else { return Span::default() };
        let end = self.starts.get(index + 1).map_or(self.text.len(), |&next| next);
        let (line, written) = (&self.text[start..end], self.spans[index].range());
        // Escapes and quotes shift the columns.
        if line.trim().len() != written.len() {
            return self.spans[index];
        }
        let column = bytes.start.saturating_sub(end - line.trim_start().len()).min(written.len());
        Span::new(written.start + column, bytes.len().min(written.len() - column))
    }
}
