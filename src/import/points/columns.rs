//! What each column of a table means.

use super::numbers::is_number;
use crate::import::data_format::Reason;

pub(super) const NAMING_HINT: &str =
    "name the columns in a first row: x, y, z, and any of radius, color, or red, green and blue";

/// Words that say nothing of a column's meaning, as in `Position X`.
const FILLERS: [&str; 9] =
    ["pos", "position", "point", "coord", "coordinate", "center", "centre", "location", "axis"];
const UNITS: [&str; 10] = ["m", "mm", "cm", "km", "um", "µm", "nm", "in", "ft", "px"];

pub(super) struct Columns {
    pub position: [usize; 3],
    /// A column of radii or of diameters, and what makes a radius of it.
    pub radius: Option<(usize, f64)>,
    /// A column of CSS colours.
    pub color: Option<usize>,
    pub levels: Option<[usize; 3]>,
    pub count: usize,
    pub is_named: bool,
}

/// A heading in lower case, without its unit and its fillers.
fn plain_name(heading: &str) -> String {
    let name = heading.split(['(', '[']).next().unwrap_or_default().to_lowercase();
    let words: Vec<_> = name.split(|own: char| !own.is_alphanumeric()).collect();
    let kept: String = words
        .iter()
        .copied()
        .filter(|word| !FILLERS.contains(word) && !UNITS.contains(word))
        .collect();
    if kept.is_empty() { words.concat() } else { kept }
}

/// The unit of a heading such as `X (mm)` or `x_mm`.
fn unit_of(heading: &str) -> Option<&str> {
    heading.split(|own: char| !own.is_alphanumeric()).skip(1).find(|word| UNITS.contains(word))
}

impl Columns {
    /// `None` unless the row names the three coordinates.
    pub fn named(row: &[&str]) -> Option<Result<Self, Reason>> {
        let names: Vec<_> = row.iter().copied().map(plain_name).collect();
        // An earlier spelling is preferred.
        let find = |spellings: &[&str]| {
            spellings.iter().find_map(|wanted| names.iter().position(|own| own == wanted))
        };
        let position = [
            find(&["x", "px", "posx", "positionx", "points0", "easting"])?,
            find(&["y", "py", "posy", "positiony", "points1", "northing"])?,
            find(&["z", "pz", "posz", "positionz", "points2", "elevation"])?,
        ];
        let levels = match [["red", "r", "rf"], ["green", "g", "gf"], ["blue", "b", "bf"]]
            .map(|own| find(&own))
        {
            [Some(red), Some(green), Some(blue)] => Some([red, green, blue]),
            _ => None,
        };
        let is_free = |column: &usize| levels.is_none_or(|own| !own.contains(column));
        let radius = find(&["radius", "r"]).filter(is_free).map(|column| (column, 1.0));
        let radius = radius.or_else(|| find(&["diameter"]).map(|column| (column, 0.5)));
        let color = find(&["color", "colour", "hex", "hexcolor", "colorhex"]);
        let mut used =
            position.into_iter().chain(levels.into_iter().flatten()).chain(radius.map(|own| own.0));
        let lengths = position.into_iter().chain(radius.map(|own| own.0));
        let units: Vec<_> = lengths.filter_map(|column| unit_of(row[column])).collect();
        if let Some(other) = units.iter().find(|&own| *own != units[0]) {
            return Some(Err(format!(
                "its columns are in {} and in {other}; convert them to one unit",
                units[0]
            )));
        }
        Some(match used.find(|&own| names[own + 1..].contains(&names[own])) {
            Some(twice) => Err(format!("two columns are named `{}`; rename one", names[twice])),
            None => Ok(Self { position, radius, color, levels, count: row.len(), is_named: true }),
        })
    }

    /// Whether headings that are not known can stand for X, Y and Z in that order.
    pub fn may_be_position(headings: &[String]) -> bool {
        let is_amiss = |(name, axis): (&String, &str)| {
            let name = plain_name(name);
            name != axis
                && ["x", "y", "z", "r", "radius", "diameter", "size", "id", "color", "colour"]
                    .contains(&&*name)
        };
        headings.len() == 3 && !headings.iter().zip(["x", "y", "z"]).any(is_amiss)
    }

    pub fn are_units(&self, row: &[&str]) -> bool {
        let is_unit = |field: &&str| UNITS.contains(&field.trim_matches(['(', ')', '[', ']']));
        self.position.iter().all(|&column| row.get(column).is_some_and(is_unit))
    }

    /// What the columns mean in a table with no names, which has `row` for its first.
    pub fn unnamed(row: &[&str]) -> Result<Self, Reason> {
        let ends_in_text = row.last().is_some_and(|last| !is_number(last));
        let is_within_one = |field: &&str| field.parse::<f64>().is_ok_and(|own| own.abs() <= 1.0);
        let (radius, color, levels) = match (row.len(), ends_in_text) {
            (3, _) => (None, None, None),
            (4, false) => (Some(3), None, None),
            (4, true) => (None, Some(3), None),
            (5, true) => (Some(3), Some(4), None),
            (6, false) => (None, None, Some([3, 4, 5])),
            (7, false) => (Some(3), None, Some([4, 5, 6])),
            // A normal follows the colour.
            (9, false)
                if row[3..6].iter().all(|own| own.parse::<u16>().is_ok())
                    && row[6..].iter().all(is_within_one) =>
            {
                (None, None, Some([3, 4, 5]))
            }
            (count, _) => return Err(format!("it has {count} columns; {NAMING_HINT}")),
        };
        let radius = radius.map(|column| (column, 1.0));
        Ok(Self { position: [0, 1, 2], radius, color, levels, count: row.len(), is_named: false })
    }

    pub fn numeric(&self) -> impl Iterator<Item = usize> {
        self.position
            .into_iter()
            .chain(self.radius.map(|own| own.0))
            .chain(self.levels.into_iter().flatten())
    }
}
