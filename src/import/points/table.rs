//! Tables of points, as spreadsheets and scanners save them.

use std::ops::ControlFlow::{self, Break, Continue};

use smallvec::SmallVec;

use super::columns::{Columns, NAMING_HINT};
use super::numbers::{DecimalMark, is_number};
use super::{Levels, check_count, lines, paint};
use crate::import::data_format::Reason;
use crate::math::Vec3;
use crate::scene::assets::Point;
use crate::scene::diagnostic::abridged;

/// A space stands for any run of white space. A comma comes late, since numbers may hold one.
const DELIMITERS: [u8; 5] = *b";\t|, ";
/// The points start within so many rows.
const MAX_TITLE_ROWS: usize = 100;

struct Table<'a> {
    text: &'a str,
    delimiter: u8,
    /// The line after which the points start.
    title_lines: usize,
}

pub(super) fn read(text: &str) -> Result<Vec<Point>, Reason> {
    let tables = DELIMITERS.map(|delimiter| Table { text, delimiter, title_lines: 0 });
    let found =
        tables.iter().find_map(Table::named).or_else(|| tables.iter().find_map(Table::unnamed));
    let (table, columns) =
        found.ok_or_else(|| format!("no row starts with three numbers; {NAMING_HINT}"))??;
    table.points(&columns)
}

impl Table<'_> {
    /// Calls `visit` with the line and the fields of each row that has any.
    fn rows<T>(&self, mut visit: impl FnMut(usize, &[&str]) -> ControlFlow<T>) -> Option<T> {
        let mut visit = |line: usize, mut fields: SmallVec<[&str; 12]>| {
            fields.truncate(
                fields.iter().rposition(|own| !own.is_empty()).map_or(0, |last| last + 1),
            );
            if fields.is_empty() || line <= self.title_lines {
                Continue(())
            } else {
                visit(line, &fields)
            }
        };
        if self.delimiter == b' ' {
            return (1..).zip(lines(self.text)).find_map(|(line, text)| {
                let words = text.trim_start_matches(['#', '/', '%']).split_whitespace();
                let is_comment = self.title_lines > 0 && text.starts_with(['#', '/']);
                (!is_comment).then(|| visit(line, words.collect()).break_value())?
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

    /// Gives `visit` the first rows, until it returns something.
    fn first_rows<T>(&self, mut visit: impl FnMut(usize, &[&str]) -> Option<T>) -> Option<T> {
        let mut count = 0;
        self.rows(|line, row| {
            count += 1;
            match visit(line, row) {
                None if count < MAX_TITLE_ROWS => Continue(()),
                found => Break(found),
            }
        })?
    }

    fn named(&self) -> Option<Result<(Self, Columns), Reason>> {
        let (line, columns) = self.first_rows(|line, row| match Columns::named(row) {
            None if starts_with_position(row) => Some(None),
            found => found.map(|columns| Some((line, columns))),
        })??;
        Some(columns.map(|columns| (Self { title_lines: line, ..*self }, columns)))
    }

    fn unnamed(&self) -> Option<Result<(Self, Columns), Reason>> {
        // The last title's line, its number of fields, and how many are numbers.
        let mut title = (0, 0, 0);
        self.first_rows(|line, row| {
            if !starts_with_position(row) {
                title = (line, row.len(), row.iter().filter(|own| is_number(own)).count());
                return None;
            }
            Some(match title {
                (line, _, 2..) => Err(format!("line {line} does not start with three numbers")),
                (line, count @ 4.., _) if count == row.len() => Err(format!(
                    "line {line} does not say which columns are the position; {NAMING_HINT}"
                )),
                _ => {
                    Columns::unnamed(row).map(|own| (Self { title_lines: line - 1, ..*self }, own))
                }
            })
        })
    }

    /// The mark that the first number to show one has.
    fn decimal_mark(&self, columns: &Columns) -> Result<DecimalMark, Reason> {
        let mut doubt = None;
        let shown = self.rows(|line, row| {
            for field in columns.numeric().filter_map(|column| row.get(column)) {
                if let Some(mark) = DecimalMark::shown_by(field) {
                    return Break(mark);
                }
                if doubt.is_none() && field.contains(',') && is_number(field) {
                    doubt = Some((line, abridged(field)));
                }
            }
            Continue(())
        });
        match (shown, doubt) {
            (Some(mark), _) => Ok(mark),
            (None, None) => Ok(DecimalMark::Point),
            // Spreadsheets use semicolons where the comma is the decimal mark.
            _ if self.delimiter == b';' => Ok(DecimalMark::Comma),
            (None, Some((line, field))) => Err(format!(
                "`{field}` in line {line} may have a decimal comma or a thousands separator; save it with decimal points"
            )),
        }
    }

    fn points(&self, columns: &Columns) -> Result<Vec<Point>, Reason> {
        let (mark, mut points, mut levels) = (self.decimal_mark(columns)?, Vec::new(), Vec::new());
        let failure = self.rows(|line, row| {
            if row[0].starts_with("//") || row[0].starts_with('#') && columns.color != Some(0) {
                return Continue(());
            }
            match (point_of(row, columns, mark), check_count(points.len() + 1)) {
                (Err(reason), _) => return Break(format!("line {line} {reason}")),
                (_, Err(reason)) => return Break(reason),
                (Ok((point, own)), _) => {
                    points.push(point);
                    levels.extend(own);
                }
            }
            Continue(())
        });
        failure.map_or(Ok(()), Err)?;
        let all = || levels.as_flattened().iter();
        // Scanners write normals where others write colours.
        let are_normals = all().any(|&own| own < 0.0) && all().all(|own| own.abs() < 1.001);
        let are_levels =
            all().all(|own| (0.0..=1.0).contains(own)) || all().all(|own| own.fract() == 0.0);
        match columns.is_named {
            false if are_normals && columns.radius.is_none() => {}
            false if !are_levels => {
                return Err(format!("its last three columns are no colours; {NAMING_HINT}"));
            }
            _ => paint(&mut points, &levels)?,
        }
        Ok(points)
    }
}

fn starts_with_position(row: &[&str]) -> bool {
    row.get(..3).is_some_and(|fields| fields.iter().copied().all(is_number))
}

/// A reason is the rest of a sentence about the line.
fn point_of(
    row: &[&str],
    columns: &Columns,
    mark: DecimalMark,
) -> Result<(Point, Option<Levels>), Reason> {
    let is_ragged = row.len() > columns.count || !columns.is_named && row.len() < 3;
    if is_ragged {
        return Err(format!(
            "has {} fields, and the table has {} columns",
            row.len(),
            columns.count
        ));
    }
    let field = |column: usize| row.get(column).copied().filter(|own| !own.is_empty());
    let number = |column: usize| {
        let wrong = |own| {
            format!("has `{}` where a number belongs, in column {}", abridged(own), column + 1)
        };
        field(column).map(|own| mark.parse(own).ok_or_else(|| wrong(own))).transpose()
    };
    let [x, y, z] = columns.position.map(|column| {
        number(column)?.ok_or_else(|| format!("has no coordinate in column {}", column + 1))
    });
    let position = Vec3::new(x?, y?, z?);
    let radius = match columns.radius {
        Some((column, factor)) => {
            number(column)?.filter(|own| !own.is_nan()).map(|own| factor * own)
        }
        None => None,
    };
    let color = columns.color.and_then(field).map(|css| {
        let [color @ .., _] = csscolorparser::parse(css)
            .map_err(|_| {
                format!(
                    "has `{}` for a colour; write one like `tomato` or `#ffc356`",
                    abridged(css)
                )
            })?
            .to_rgba8();
        Ok::<_, Reason>(color)
    });
    let levels = columns.levels.map(|own| {
        let [red, green, blue] =
            own.map(|column| number(column).map(|own| own.unwrap_or(f64::NAN) as f32));
        Ok::<_, Reason>([red?, green?, blue?])
    });
    Ok((Point { position, radius, color: color.transpose()? }, levels.transpose()?))
}
