//! Reads points from tables, PLY files and molecules.

mod columns;
mod elements;
mod molecule;
mod numbers;
mod rows;
mod table;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use super::data_format::{GZIP_MAGIC, PointFormat, Reason};
use super::loader::{MAX_FILE_BYTES, read_at_most};
use super::mesh::count_of;
use super::ply::PlyFile;
use crate::math::Vec3;
use crate::scene::assets::{Point, Points};
use crate::scene::limits::MAX_SHAPES;

/// Red, green and blue, on a scale that only the whole file shows.
type Levels = [f32; 3];

pub(super) fn read(format: PointFormat, bytes: &[u8]) -> Result<Points, Reason> {
    let bytes = match bytes.starts_with(GZIP_MAGIC) {
        true => read_at_most(flate2::bufread::MultiGzDecoder::new(bytes), MAX_FILE_BYTES)
            .map(Cow::Owned)
            .map_err(|error| format!("it cannot be decompressed: {error}"))?,
        false => Cow::Borrowed(bytes),
    };
    let text = || encoding_rs::UTF_8.decode(&bytes).0;
    checked(match format {
        PointFormat::Table => {
            let text = text();
            molecule::read_xyz(&text).unwrap_or_else(|| table::read(&text))
        }
        PointFormat::Ply => read_ply(&bytes),
        PointFormat::Pdb => molecule::read_pdb(&text()),
        PointFormat::Mmcif => molecule::read_mmcif(&text()),
    }?)
}

fn check_count(points: usize) -> Result<(), Reason> {
    match points {
        ..=MAX_SHAPES => Ok(()),
        _ => Err(format!("it has more than {} million points", MAX_SHAPES / 1_000_000)),
    }
}

/// Lines may end as on any system.
fn lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.lines().flat_map(|line| line.split('\r'))
}

fn checked(mut points: Vec<Point>) -> Result<Points, Reason> {
    // Scanners write NaN where a ray has met nothing.
    let unplaced = points.extract_if(.., |own| !own.position.iter().all(|x| x.is_finite())).count();
    let vanished = points.extract_if(.., |own| own.radius == Some(0.0)).count();
    for (number, Point { position, radius, .. }) in (1..).zip(&points) {
        if position.amax() > 1e9 {
            return Err(format!("point {number} has a coordinate beyond ±1e9"));
        }
        if let Some(radius) = radius.filter(|radius| !(1e-9..=1e9).contains(radius)) {
            return Err(format!("point {number} has the radius {radius}"));
        }
    }
    if points.is_empty() {
        return Err("it has no points".to_owned());
    }
    let warnings = [(unplaced, "with no position"), (vanished, "of radius 0")]
        .into_iter()
        .filter(|&(count, _)| count > 0)
        .map(|(count, what)| format!("has {} {what} (left out)", count_of(count, "point")));
    Ok(Points::new(points, warnings.collect()))
}

/// Colours the points whose levels are numbers. Full is 1, 255 or 65,535: the least that none is above.
fn paint(points: &mut [Point], levels: &[Levels]) -> Result<(), Reason> {
    let all = || levels.as_flattened().iter().copied();
    if let Some(wild) = all().find(|&level| !level.is_nan() && !(0.0..=65_535.0).contains(&level)) {
        return Err(format!("a colour has the level {wild}; they run from 0 to 1, 255 or 65535"));
    }
    let most = all().fold(0.0, f32::max);
    let full = [1.0, 255.0].into_iter().find(|&full| most <= full).unwrap_or(65_535.0);
    for (point, levels) in points.iter_mut().zip(levels) {
        if !levels.iter().any(|level| level.is_nan()) {
            point.color = Some(levels.map(|level| (255.0 * level / full).round() as u8));
        }
    }
    Ok(())
}

fn read_ply(bytes: &[u8]) -> Result<Vec<Point>, Reason> {
    let file = PlyFile::new(bytes)?.with_nans_as_infinite();
    check_count(file.count("vertex"))?;
    let vertices = file.elements()?.vertices;
    let mut points: Vec<_> = vertices
        .iter()
        .map(|own| Point { position: Vec3::from(own.position), radius: own.radius, color: None })
        .collect();
    paint(&mut points, &vertices.iter().map(|own| own.levels).collect::<Vec<_>>())?;
    Ok(points)
}
