//! Reads STL, OBJ and PLY files, and repairs the winding of what they hold.

mod obj;
mod ply;
mod repair;
mod stl;
#[cfg(test)]
mod tests;

use nalgebra::Vector3;
use sha2::{Digest, Sha256};

use super::data_format::{MeshFormat, Reason};
use crate::math::Vec3;
use crate::scene::assets::{MAX_TRIANGLES, Mesh, Triangle};
use repair::{Repairs, repair};

/// A mesh that starts further out gets an origin of its own.
const FAR_OUT: f64 = 1e4;

/// The faces that a format's reader finds.
#[derive(Default)]
pub(super) struct Faces {
    origin: Vec3,
    triangles: Vec<Triangle>,
    /// Faces with fewer than three corners.
    stubs: usize,
}

pub(super) fn check_count(triangles: usize) -> Result<(), Reason> {
    if triangles <= MAX_TRIANGLES {
        return Ok(());
    }
    Err(format!("it has more than {} million triangles", MAX_TRIANGLES / 1_000_000))
}

impl Faces {
    pub fn add(&mut self, corners: &[[f64; 3]]) -> Result<(), Reason> {
        if let Some(wild) = corners.as_flattened().iter().find(|x| x.is_nan() || x.abs() > 1e9) {
            let triangle = self.triangles.len() + 1;
            return Err(format!("triangle {triangle} has the coordinate {wild:e}"));
        }
        if let ([], [first, ..]) = (&self.triangles[..], corners) {
            self.origin =
                Vec3::from(*first).map(|part| if part.abs() > FAR_OUT { part } else { 0.0 });
        }
        match *corners {
            [] | [_] | [_, _] => self.stubs += 1,
            [a, b, c] => self.add_triangle([a, b, c]),
            _ => self.add_polygon(corners),
        }
        check_count(self.triangles.len())
    }

    fn add_triangle(&mut self, corners: [[f64; 3]; 3]) {
        self.triangles.push(corners.map(|corner| (Vec3::from(corner) - self.origin).cast().into()));
    }

    /// A fan would cover the notches of a concave one.
    fn add_polygon(&mut self, corners: &[[f64; 3]]) {
        let (mut flat, mut ears) = (Vec::new(), Vec::<usize>::new());
        if earcut::utils3d::project3d_to_2d(corners, corners.len(), &mut flat) {
            earcut::Earcut::new().earcut(flat, &[], &mut ears);
        }
        // Leaving out a corner on a straight side would open a crack there.
        if ears.len() != 3 * (corners.len() - 2) && is_convex(corners) {
            ears = (2..corners.len()).flat_map(|last| [0, last - 1, last]).collect();
        }
        ears.as_chunks()
            .0
            .iter()
            .for_each(|ear| self.add_triangle(ear.map(|index| corners[index])));
    }
}

fn is_convex(points: &[[f64; 3]]) -> bool {
    let from_first = |index: usize| Vec3::from(points[index]) - Vec3::from(points[0]);
    let areas = || (2..points.len()).map(|last| from_first(last - 1).cross(&from_first(last)));
    let whole: Vec3 = areas().sum();
    areas().all(|area| area.dot(&whole) >= 0.0)
}

pub(super) fn read(format: MeshFormat, bytes: Vec<u8>) -> Result<Mesh, Reason> {
    repaired(match format {
        _ if bytes.is_empty() => Err("it is empty".to_owned()),
        MeshFormat::Stl => stl::read(bytes),
        MeshFormat::Obj => obj::read(&bytes),
        MeshFormat::Ply => ply::read(&bytes),
    }?)
}

pub(super) fn repaired(Faces { origin, mut triangles, stubs }: Faces) -> Result<Mesh, Reason> {
    let Repairs { rim, turned, volume, area } = repair(&mut triangles);
    if area == 0.0 {
        return Err("it has no triangles".to_owned());
    }
    let warnings = [
        (stubs, "face", "with fewer than three corners (left out)"),
        (rim.len(), "open edge", "(holes are closed by a guess, and sheets are thickened)"),
        (turned, "triangle", "wound the wrong way (turned over)"),
    ];
    let warnings = warnings.iter().filter(|(count, ..)| *count > 0);
    let points = triangles.as_flattened().iter().map(|&point| Vector3::from(point).cast());
    let nothing = [f64::INFINITY, f64::NEG_INFINITY].map(Vec3::repeat);
    Ok(Mesh {
        digest: Sha256::digest(bytemuck::cast_slice(&triangles)).into(),
        corners: points.fold(nothing, |[min, max], point| [min.inf(&point), max.sup(&point)]),
        thickness: rim.is_empty().then_some(2.0 * volume / area),
        warnings: warnings
            .map(|(count, thing, rest)| format!("has {} {rest}", count_of(*count, thing)))
            .collect(),
        origin,
        triangles,
        rim,
    })
}

pub(super) fn count_of(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

/// A program that follows the system's language may write 1.5 as `1,5`. `line` counts from 1.
fn refuse_decimal_commas(numbers: &str, line: usize) -> Result<(), Reason> {
    let is_decimal = |bytes: &[u8]| matches!(bytes, [b'0'..=b'9', b',', b'0'..=b'9']);
    match numbers.split_whitespace().find(|word| word.as_bytes().windows(3).any(is_decimal)) {
        Some(word) => Err(format!(
            "line {line} has a decimal comma, in `{word}`; export it with decimal points, or replace each comma with one"
        )),
        None => Ok(()),
    }
}
