//! Splits a table's text into rows and fields.

use std::ops::ControlFlow::{self, Break, Continue};

use smallvec::SmallVec;

use super::lines;

pub(super) const COMMENT_MARKS: [char; 3] = ['#', '/', '%'];
/// The points start within so many rows.
const MAX_TITLE_ROWS: usize = 100;

#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub text: &'a str,
    /// A space stands for any run of white space.
    pub delimiter: u8,
    /// So many lines are passed over.
    pub title_lines: usize,
}

impl Rows<'_> {
    /// Calls `visit` with the line and the fields of each row that has any, until it breaks.
    pub fn visit<T>(&self, mut visit: impl FnMut(usize, &[&str]) -> ControlFlow<T>) -> Option<T> {
        let mut visit = |line: usize, fields: SmallVec<[&str; 12]>| match fields
            .iter()
            .rposition(|own| !own.is_empty())
        {
            Some(last) if line > self.title_lines => visit(line, &fields[..=last]),
            _ => Continue(()),
        };
        if self.delimiter == b' ' {
            return (1..).zip(lines(self.text)).find_map(|(line, text)| {
                visit(line, text.split_whitespace().collect()).break_value()
            });
        }
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(self.text.as_bytes());
        let (mut record, mut line, mut counted) = (csv::StringRecord::new(), 1, 0);
        // A flexible reader of UTF-8 in memory has nothing to fail on.
        while reader.read_record(&mut record).unwrap_or(false) {
            // The reader's own count of lines knows no lone carriage return.
            let from = record.position().map_or(counted, |own| own.byte() as usize);
            let start = self.text.len() - self.text[from..].trim_start_matches(['\r', '\n']).len();
            let passed = &self.text[counted..start];
            line += lines(passed).count() - usize::from(passed.ends_with('\r'));
            counted = start;
            let fields = record.iter().map(|field| field.trim().trim_matches('"'));
            if let Break(found) = visit(line, fields.collect()) {
                return Some(found);
            }
        }
        None
    }

    /// Gives `visit` the rows that may be titles, until it returns something.
    pub fn find_among_first<T>(
        &self,
        mut visit: impl FnMut(usize, &[&str]) -> Option<T>,
    ) -> Option<T> {
        let mut count = 0;
        self.visit(|line, row| {
            count += 1;
            match visit(line, row) {
                None if count < MAX_TITLE_ROWS => Continue(()),
                found => Break(found),
            }
        })?
    }

    /// The fields of a row that would name columns. Between spaces, a comment's mark and a unit stand by themselves.
    pub fn headings<'r>(&self, row: &[&'r str]) -> Vec<&'r str> {
        let is_apart = |field: &str| {
            field.starts_with(['(', '[']) || field.trim_matches(COMMENT_MARKS).is_empty()
        };
        row.iter().copied().filter(|field| self.delimiter != b' ' || !is_apart(field)).collect()
    }
}
