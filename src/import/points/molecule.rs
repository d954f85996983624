//! The atoms of a PDB, an mmCIF or a chemist's XYZ file: its first model, with each residue in its first place.
//!
//! `pdbrust` makes a string of every field, which for millions of atoms takes gigabytes and many seconds. So
//! it is given the atoms' lines in runs, on all cores.

use std::hash::{BuildHasher, Hash};

use pdbrust::core::MmcifParser;
use rayon::prelude::*;

use super::columns::Columns;
use super::elements::AtomStyle;
use super::numbers::is_number;
use super::{check_count, lines};
use crate::import::data_format::Reason;
use crate::math::Vec3;
use crate::scene::assets::Point;

const LINES_PER_RUN: usize = 2048;
const ATOM_SITE: &str = "_atom_site.";
const NO_ATOMS: &str = "it has no atoms";

/// A line's number, and its text.
type Line<'a> = (usize, &'a str);

struct Atom {
    point: Point,
    /// Hashes of its model's name and its residue's.
    model: u64,
    residue: u64,
    /// The letter of the alternate location that it belongs to.
    location: Option<char>,
}

fn hash(name: impl Hash) -> u64 {
    foldhash::fast::FixedState::default().hash_one(name)
}

fn is_atom(line: &str) -> bool {
    line.starts_with("ATOM") || line.starts_with("HETATM")
}

/// `read` takes each run of the lines.
fn atoms_of(
    lines: &[Line],
    is_one_run: impl Fn(&str) -> bool,
    read: impl Fn(&[Line]) -> Result<Vec<Atom>, Reason> + Sync + Send,
) -> Result<Vec<Point>, Reason> {
    let mut length = 0;
    let runs: Vec<_> = lines
        .chunk_by(|_, next| {
            length += 1;
            let goes_on = length < LINES_PER_RUN || is_one_run(next.1);
            length *= usize::from(goes_on);
            goes_on
        })
        .collect();
    let (mut points, mut first_model, mut first_location) = (Vec::new(), None, None);
    for batch in runs.chunks(16 * rayon::current_num_threads()) {
        for atoms in batch.par_iter().map(|run| read(run)).collect::<Vec<_>>() {
            for Atom { point, model, residue, location } in atoms? {
                if *first_model.get_or_insert(model) != model {
                    return Ok(points);
                }
                if location.is_some() && first_location.is_none_or(|(own, _)| own != residue) {
                    first_location = Some((residue, location));
                }
                if location.is_none() || first_location == Some((residue, location)) {
                    points.push(point);
                }
            }
        }
        check_count(points.len())?;
    }
    if points.is_empty() { Err(NO_ATOMS.to_owned()) } else { Ok(points) }
}

pub(super) fn read_pdb(text: &str) -> Result<Vec<Point>, Reason> {
    let mut has_begun = false;
    let first_model = (1..).zip(lines(text)).take_while(|(_, line)| {
        has_begun |= is_atom(line);
        !(has_begun && matches!(line.get(..6).unwrap_or(line).trim(), "ENDMDL" | "END" | "MODEL"))
    });
    let atoms: Vec<_> = first_model.filter(|(_, line)| is_atom(line)).collect();
    check_count(atoms.len())?;
    atoms_of(&atoms, |_| false, pdb_atoms)
}

fn pdb_atoms(run: &[Line]) -> Result<Vec<Atom>, Reason> {
    // Serial numbers overflow in large files, each program's in its own way, and nothing here needs them.
    let unnumbered = |&(_, line): &Line| match (line.get(11..22), line.get(27..)) {
        (Some(names), Some(rest)) => format!("ATOM      1{names}   1 {rest}\n"),
        _ => "ATOM  \n".to_owned(),
    };
    let parse =
        |run: &[Line]| pdbrust::parse_pdb_string(&run.iter().map(unnumbered).collect::<String>());
    let structure = parse(run).map_err(|_| {
        let number = run.iter().find(|&&own| parse(&[own]).is_err()).map_or(0, |own| own.0);
        format!("line {number} lacks an atom's X, Y and Z, which are in columns 31 to 54")
    })?;
    let atom = |(atom, &(_, line)): (&pdbrust::Atom, &Line)| {
        let style = AtomStyle::of(&atom.element).or_else(|| style_by_name(line));
        Atom {
            point: style.unwrap_or(AtomStyle::UNKNOWN).at(Vec3::new(atom.x, atom.y, atom.z)),
            model: 0,
            residue: hash(line.get(21..27)),
            location: atom.alt_loc,
        }
    };
    Ok(structure.atoms.iter().zip(run).map(atom).collect())
}

/// For a line with no element. ` CA ` is an amino acid's carbon, and `CA  ` is calcium, but many programs align
/// names otherwise. So two letters count only in an ion, or at the left of a hetero atom's name.
fn style_by_name(line: &str) -> Option<AtomStyle> {
    let (field, residue) = (line.get(12..16)?, line.get(17..20)?.trim());
    let name = field.trim().trim_matches(|letter: char| !letter.is_ascii_alphabetic());
    let is_ion = residue.trim_end_matches(['+', '-']) == name;
    let is_aligned = line.starts_with("HETATM") && field.starts_with(name) && field.ends_with(' ');
    let pair = name.get(..2).filter(|_| is_ion || is_aligned);
    let ion = AtomStyle::of_ion(name).filter(|_| is_ion);
    ion.or_else(|| AtomStyle::of(pair?)).or_else(|| AtomStyle::of(name.get(..1)?))
}

pub(super) fn read_mmcif(text: &str) -> Result<Vec<Point>, Reason> {
    let all = (1..).zip(lines(text).map(str::trim));
    let all = all.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let mut rest = all.skip_while(|(_, line)| !line.starts_with(ATOM_SITE)).peekable();
    let names: Vec<_> =
        std::iter::from_fn(|| rest.next_if(|(_, line)| line.starts_with(ATOM_SITE))).collect();
    let header: String = names.iter().flat_map(|(_, line)| [line, "\n"]).collect();
    if header.is_empty() {
        return Err(format!("{NO_ATOMS} in `_atom_site`; a small molecule's CIF is no mmCIF"));
    }
    let ends = |line: &str| ["_", "loop_", "data_"].iter().any(|word| line.starts_with(word));
    let rows: Vec<_> = rest.take_while(|(_, line)| !ends(line)).collect();
    // A lone atom has its values beside their names.
    if rows.is_empty() {
        return atoms_of(&names, |_| true, |run| mmcif_atoms("", run));
    }
    // A row may take several lines.
    atoms_of(
        &rows,
        |line| !is_atom(line) && is_atom(rows[0].1),
        |run| mmcif_atoms(&format!("loop_\n{header}"), run),
    )
}

fn mmcif_atoms(header: &str, run: &[Line]) -> Result<Vec<Atom>, Reason> {
    // The parser splits a value in single quotes at its spaces.
    let requoted = |(_, line): &Line| match line.contains(" '") {
        true => format!("{line} ").replace(" '", " \"").replace("' ", "\" ") + "\n",
        false => format!("{line}\n"),
    };
    let text = header.to_owned() + &run.iter().map(requoted).collect::<String>();
    let mut parser = MmcifParser::new();
    parser.parse_reader(text.as_bytes()).map_err(|error| error.to_string())?;
    let table = parser.get_category("atom_site").ok_or(NO_ATOMS)?;
    let column = |name: &str| table.headers.iter().position(|own| own.eq_ignore_ascii_case(name));
    let [Some(x), Some(y), Some(z)] = ["Cartn_x", "Cartn_y", "Cartn_z"].map(column) else {
        return Err("its atoms lack `Cartn_x`, `Cartn_y` or `Cartn_z`".to_owned());
    };
    let [symbol, name, location, model] =
        ["type_symbol", "label_atom_id", "label_alt_id", "pdbx_PDB_model_num"].map(column);
    let residue = ["label_asym_id", "label_seq_id", "auth_seq_id", "pdbx_PDB_ins_code"].map(column);

    // Each value, with its line.
    let values =
        table.rows.iter().zip(run).flat_map(|(row, line)| row.iter().map(|own| (line.0, &**own)));
    let values: Vec<Line> = values.collect();
    let atom = |row: &[Line]| {
        let coordinate = |column: usize| row[column].1.parse().ok();
        let whole = Some(row).filter(|row| row.len() == table.headers.len());
        let position =
            whole.and_then(|_| Some(Vec3::new(coordinate(x)?, coordinate(y)?, coordinate(z)?)));
        let position = position.ok_or_else(|| {
            format!("the atom in line {} is cut short, or has no position", row[0].0)
        })?;
        let field =
            |column: Option<usize>| Some(row[column?].1).filter(|own| !matches!(*own, "." | "?"));
        let style = field(symbol).or_else(|| field(name)?.get(..1)).and_then(AtomStyle::of);
        Ok(Atom {
            point: style.unwrap_or(AtomStyle::UNKNOWN).at(position),
            model: hash(field(model)),
            residue: hash(residue.map(field)),
            location: field(location).and_then(|own| own.chars().next()),
        })
    };
    values.chunks(table.headers.len()).map(atom).collect()
}

/// `None` unless the text is a count, a comment, and then a line for each atom with its element and its position.
pub(super) fn read_xyz(text: &str) -> Option<Result<Vec<Point>, Reason>> {
    let mut lines = (1..).zip(lines(text)).skip_while(|(_, line)| line.trim().is_empty());
    let count: usize = lines.next()?.1.trim().parse().ok()?;
    let comment = lines.next()?.1;
    let remarks: Vec<_> = comment.split_whitespace().collect();
    // A table of points may start with their number, too.
    let is_table = Columns::named(&remarks).is_some()
        || remarks.len() > 2 && remarks.iter().all(|own| is_number(own));
    let (place, is_from_vmd) = (place_of_position(comment), comment.contains("VMD"));
    let mut lines = lines.filter(|(_, line)| !line.trim().is_empty()).peekable();
    let is_from_gamess =
        count > 0 && lines.clone().take(count).all(|(_, line)| style_by_charge(line).is_some());
    let place = if is_from_gamess { 2 } else { place };
    let atom = |line: &str| {
        let mut words = line.split_whitespace();
        let label = words.next()?;
        let style = match label.parse() {
            _ if is_from_gamess => style_by_charge(line)?,
            Ok(number) if !is_table && words.clone().count() == 3 => AtomStyle::of_number(number)?,
            _ if !label.starts_with(char::is_alphabetic) => return None,
            // VMD writes a force field's names, where `CA` is a carbon.
            _ => AtomStyle::of(label.trim_end_matches(|last: char| !last.is_alphabetic()))
                .filter(|_| !is_from_vmd || label.contains(char::is_lowercase))
                .or_else(|| AtomStyle::of_ion(label))
                .or_else(|| AtomStyle::of(label.get(..1)?))
                .unwrap_or(AtomStyle::UNKNOWN),
        };
        let mut numbers = words.skip(place - 1);
        let [x, y, z] = [(); 3].map(|()| numbers.next()?.parse().ok());
        Some(style.at(Vec3::new(x?, y?, z?)))
    };
    atom(lines.peek()?.1)?;
    let mut read = || {
        check_count(count)?;
        let wrong = |number| format!("line {number} is not an element and three coordinates");
        let points = lines
            .by_ref()
            .take(count)
            .map(|(number, line)| atom(line).ok_or_else(|| wrong(number)));
        let points = points.collect::<Result<Vec<_>, _>>()?;
        match points.len() + lines.by_ref().take_while(|(_, line)| atom(line).is_some()).count() {
            held if held == count => Ok(points),
            held => Err(format!("it claims {count} atoms, and holds {held}")),
        }
    };
    Some(read())
}

/// GAMESS writes a name, the nuclear charge and the position, as in `CARBON 6.0 0 0 1.2`.
fn style_by_charge(line: &str) -> Option<AtomStyle> {
    let [name, charge, _, _, _] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let charge = charge.parse().ok().filter(|own: &f64| own.fract() == 0.0)?;
    AtomStyle::of_named_number(name, charge as usize)
}

/// How many words stand before an atom's position. Extended XYZ lists them, as in `Properties=species:S:1:pos:R:3`.
fn place_of_position(comment: &str) -> usize {
    let list = comment.split_whitespace().find_map(|word| word.strip_prefix("Properties="));
    let words: Vec<_> = list.unwrap_or_default().trim_matches('"').split(':').collect();
    let before = words.as_chunks().0.iter().take_while(|[name, ..]: &&[_; 3]| *name != "pos");
    before
        .filter_map(|[_, _, count]| count.parse::<u16>().ok())
        .map(usize::from)
        .sum::<usize>()
        .max(1)
}
