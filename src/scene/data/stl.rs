//! STL, in text and binary.

use std::io::Cursor;

use super::Reason;
use super::mesh::{Faces, check_count};

/// A binary file's note, and the count of triangles after it.
const NOTE_BYTES: usize = 80;
const HEADER_BYTES: usize = NOTE_BYTES + 4;
const TRIANGLE_BYTES: usize = 50;

pub(super) fn read(mut bytes: Vec<u8>) -> Result<Faces, Reason> {
    // Many a binary file's note starts with `solid` too, but its count has a zero byte, or fits.
    let count = bytes.get(NOTE_BYTES..).and_then(|rest| rest.first_chunk().copied());
    let count = count.map(|count| u32::from_le_bytes(count) as usize);
    let room = bytes.len().saturating_sub(HEADER_BYTES) / TRIANGLE_BYTES;
    let start = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(1024)]).0.to_lowercase();
    if start.trim_start().starts_with("solid") && !start.contains('\0') && count != Some(room) {
        return faces(one_plain_solid(&encoding_rs::UTF_8.decode(&bytes).0)?.into_bytes());
    }
    match count {
        None => return Err("it is too short for an STL file".to_owned()),
        Some(_) if !start.contains('\0') && count != Some(room) => {
            return Err("it is text, but does not start with `solid`".to_owned());
        }
        Some(count) if count > room && start.starts_with("ply") => {
            return Err("it is a PLY file; end its name with .ply".to_owned());
        }
        Some(count) if count > room => {
            return Err(format!("it is cut short: it claims {count} triangles, and holds {room}"));
        }
        // A program that streams its triangles may never come back to count them.
        Some(0) => {
            check_count(room)?;
            bytes[NOTE_BYTES..HEADER_BYTES].copy_from_slice(&(room as u32).to_le_bytes());
        }
        Some(count) => check_count(count)?,
    }
    bytes[..NOTE_BYTES].fill(b'\n');
    faces(bytes)
}

fn faces(bytes: Vec<u8>) -> Result<Faces, Reason> {
    let (mut faces, mut bytes) = (Faces::default(), Cursor::new(bytes));
    let triangles = stl_io::create_stl_reader(&mut bytes).map_err(|error| error.to_string())?;
    for (number, triangle) in (1..).zip(triangles) {
        let triangle = triangle.map_err(|error| format!("in triangle {number}: {error}"))?;
        faces.add(&triangle.vertices.map(|vertex| vertex.0.map(f64::from)))?;
    }
    Ok(faces)
}

/// `stl_io` takes one solid, in lower case. Files have several, capitals, and normals that are NaN.
fn one_plain_solid(text: &str) -> Result<String, Reason> {
    let (mut plain, mut is_ended) = (String::from("solid all\n"), false);
    for line in text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()) {
        let line = line.to_ascii_lowercase();
        is_ended = line.starts_with("endsolid") || line.starts_with("end solid");
        if !is_ended && !line.starts_with("solid") && !line.starts_with("color") {
            plain += if line.starts_with("facet") { "facet normal 0 0 0" } else { &line };
            plain.push('\n');
        }
    }
    if is_ended {
        Ok(plain + "endsolid\n")
    } else {
        Err("it is cut short: it has no `endsolid`".into())
    }
}
