//! The faces and the triangle strips of a PLY file.

use smallvec::SmallVec;

use super::{Faces, check_count};
use crate::import::data_format::Reason;
use crate::import::ply::{Elements, PlyFile, RESTART};

pub(super) fn read(bytes: &[u8]) -> Result<Faces, Reason> {
    let file = PlyFile::new(bytes)?;
    if file.face_count() == 0 {
        return Err("it has no faces; `points` shows a cloud of points".to_owned());
    }
    check_count(file.face_count().max(file.count("vertex") / 3))?;
    let Elements { vertices, polygons, strips } = file.elements()?;
    let mut faces = Faces::default();
    let mut add = |indices: &[u32], kind: &str, number: usize| {
        let position = |&index: &u32| Some(vertices.get(index as usize)?.position);
        let corners: Option<SmallVec<[_; 4]>> = indices.iter().map(position).collect();
        faces.add(
            &corners.ok_or_else(|| format!("{kind} {number} names a vertex that is not there"))?,
        )
    };
    (1..).zip(&polygons).try_for_each(|(number, polygon)| add(&polygon.0, "face", number))?;
    for (number, strip) in
        (1..).zip(strips.iter().flat_map(|all| all.0.split(|&index| index == RESTART)))
    {
        // Every other triangle of a strip runs the other way. Those with no area only join strips.
        for (place, corners) in strip.windows(3).enumerate() {
            let (a, b, c) = (corners[place % 2], corners[1 - place % 2], corners[2]);
            if a != b && b != c && c != a {
                add(&[a, b, c], "strip", number)?;
            }
        }
    }
    Ok(faces)
}
