//! Tables of points, as spreadsheets and scanners save them.

use std::ops::ControlFlow::{Break, Continue};

use super::columns::{Columns, NAMING_HINT};
use super::numbers::{DecimalMark, is_number};
use super::rows::{COMMENT_MARKS, Rows};
use super::{Levels, check_count, paint};
use crate::import::data_format::Reason;
use crate::math::Vec3;
use crate::scene::assets::{Point, median_radius, usual_spacing};
use crate::scene::diagnostic::abridged;

/// In the order in which they are tried. A comma comes last, since numbers may hold one.
const DELIMITERS: [u8; 5] = *b";\t| ,";
/// Numbers with no name that are so many times the points' spacing are no radii.
const MAX_UNNAMED_RADIUS: f64 = 5.0;

struct Table<'a> {
    rows: Rows<'a>,
    columns: Columns,
}

pub(super) fn read(text: &str) -> Result<Vec<Point>, Reason> {
    let splits = DELIMITERS.map(|delimiter| Rows { text, delimiter, title_lines: 0 });
    // Names such as `X (mm), Y (mm)` have spaces too, so the comma comes first for those.
    let named = [0, 1, 2, 4, 3].into_iter().find_map(|index| Table::named(splits[index]));
    let found = named.or_else(|| splits.into_iter().find_map(Table::unnamed));
    found.ok_or_else(|| format!("no row starts with three numbers; {NAMING_HINT}"))??.points()
}

impl<'a> Table<'a> {
    fn named(mut rows: Rows<'a>) -> Option<Result<Self, Reason>> {
        let (line, columns) =
            rows.find_among_first(|line, row| match Columns::named(&rows.headings(row)) {
                None if starts_with_position(row) => Some(None),
                found => found.map(|columns| Some((line, columns))),
            })??;
        rows.title_lines = line;
        Some(columns.map(|columns| {
            // A row of units, or the number of points, may follow the names.
            let is_title =
                |row: &[&str]| row.len() == 1 && is_number(row[0]) || columns.are_units(row);
            let next =
                rows.find_among_first(|line, row| Some(is_title(row).then_some(line))).flatten();
            Self { rows: Rows { title_lines: next.unwrap_or(line), ..rows }, columns }
        }))
    }

    fn unnamed(rows: Rows<'a>) -> Option<Result<Self, Reason>> {
        // The last title's line, whether it may be a damaged point, and its fields.
        let mut title = (0, false, Vec::<String>::new());
        rows.find_among_first(|line, row| {
            if !starts_with_position(row) {
                let has_numbers = row.iter().filter(|own| is_number(own)).count() > 1;
                let fields = rows.headings(row).into_iter().map(str::to_owned).collect();
                let is_comment = row[0].starts_with(COMMENT_MARKS);
                title = (
                    line,
                    has_numbers && !is_comment,
                    if has_numbers { Vec::new() } else { fields },
                );
                return None;
            }
            let (before, is_damaged, headings) = &title;
            let is_counted = rows.delimiter == b','
                && (0..).zip(row).all(|(place, own)| *own == place.to_string());
            Some(match () {
                () if *is_damaged => {
                    Err(format!("line {before} does not start with three numbers; {NAMING_HINT}"))
                }
                () if headings.len() == row.len() && !Columns::may_be_position(headings) => {
                    Err(format!(
                        "line {before} does not say which columns are the position; {NAMING_HINT}"
                    ))
                }
                () if is_counted && line == 1 => Err(format!(
                    "line 1 may be a point, or the numbers of the columns; {NAMING_HINT}"
                )),
                () => Columns::unnamed(row)
                    .map(|columns| Self { rows: Rows { title_lines: line - 1, ..rows }, columns }),
            })
        })
    }

    /// A name such as `#7`, a colour, or a spreadsheet's `#N/A` starts no comment.
    fn is_comment(&self, row: &[&str]) -> bool {
        let is_error = row[0] == "#N/A" || row[0].ends_with(['!', '?']) && !row[0].contains(' ');
        let has_position = || {
            self.columns.position.iter().all(|&own| row.get(own).is_some_and(|own| is_number(own)))
        };
        row[0].starts_with(COMMENT_MARKS) && !is_error && !(row[0].len() > 1 && has_position())
    }

    /// The mark that the first number to show one has.
    fn decimal_mark(&self) -> Result<DecimalMark, Reason> {
        let mut doubt = None;
        let shown = self.rows.visit(|line, row| {
            for field in self
                .columns
                .numeric()
                .filter_map(|column| row.get(column))
                .filter(|_| !self.is_comment(row))
            {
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
            _ if self.rows.delimiter == b';' => Ok(DecimalMark::Comma),
            (None, Some((line, field))) => Err(format!(
                "`{field}` in line {line} may have a decimal comma or a thousands separator; save it with decimal points"
            )),
        }
    }

    fn points(&self) -> Result<Vec<Point>, Reason> {
        let (mark, mut points, mut levels) = (self.decimal_mark()?, Vec::new(), Vec::new());
        let failure = self.rows.visit(|line, row| {
            if self.is_comment(row) {
                return Continue(());
            }
            match (point_of(row, &self.columns, mark), check_count(points.len() + 1)) {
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
        if !self.columns.is_named {
            check_unnamed_radii(&points)?;
            if self.columns.count == 6 && are_normals(&levels) {
                return Ok(points);
            }
            let all = || levels.as_flattened().iter();
            if !all().all(|own| (0.0..=1.0).contains(own)) && !all().all(|own| own.fract() == 0.0) {
                return Err(format!("its last three columns are no colours; {NAMING_HINT}"));
            }
        }
        paint(&mut points, &levels).map(|()| points)
    }
}

/// Scanners write normals where others write colours. Pure red, green and blue have a length of 1 too.
fn are_normals(levels: &[Levels]) -> bool {
    let is_unit =
        |own: &Levels| (own.iter().map(|part| part * part).sum::<f32>() - 1.0).abs() < 0.02;
    let all = || levels.as_flattened().iter();
    all().all(|own| own.abs() < 1.001)
        && (all().any(|&own| own < 0.0)
            || levels.iter().all(is_unit) && all().any(|own| own.fract() != 0.0))
}

/// Scanners write an intensity where others write a radius, and surveyors put a point's number first.
fn check_unnamed_radii(points: &[Point]) -> Result<(), Reason> {
    let Some(radius) = median_radius(points) else {
        return Ok(());
    };
    if radius < 0.0
        || usual_spacing(points).is_some_and(|spacing| radius > MAX_UNNAMED_RADIUS * spacing)
    {
        return Err(format!(
            "its fourth column, at about {radius}, seems to be no radius; {NAMING_HINT}"
        ));
    }
    Ok(())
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
    if row[0].eq_ignore_ascii_case("total") {
        return Err("is a total, and no point; take it out".to_owned());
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
