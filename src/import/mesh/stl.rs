//! Reads STL, in text and binary.

use std::io::Cursor;

use super::{Faces, check_count, refuse_decimal_commas};
use crate::import::data_format::Reason;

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
        return text_faces(&encoding_rs::UTF_8.decode(&bytes).0);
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
    binary_faces(bytes)
}

fn binary_faces(bytes: Vec<u8>) -> Result<Faces, Reason> {
    let (mut faces, mut bytes) = (Faces::default(), Cursor::new(bytes));
    let triangles = stl_io::create_stl_reader(&mut bytes).map_err(|error| error.to_string())?;
    for (number, triangle) in (1..).zip(triangles) {
        let triangle = triangle.map_err(|error| format!("in triangle {number}: {error}"))?;
        faces.add(&triangle.vertices.map(|vertex| vertex.0.map(f64::from)))?;
    }
    Ok(faces)
}

/// `stl_io` takes one solid in lower case, and rounds survey coordinates to single precision. Files
/// have several solids, capitals, `end loop`, and normals that are NaN.
fn text_faces(text: &str) -> Result<Faces, Reason> {
    let lines = || text.lines().flat_map(|line| line.split('\r'));
    let last = lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    if !last.to_ascii_lowercase().replace([' ', '\t'], "").starts_with("endsolid") {
        return Err("it is cut short: it has no `endsolid`".into());
    }
    let (mut faces, mut corners) = (Faces::default(), Vec::new());
    for (number, line) in (1..).zip(lines()) {
        let (line, nonsense) = (line.trim().to_ascii_lowercase(), || {
            format!("line {number} makes no sense there: {}", line.trim())
        });
        if let Some(numbers) = line.strip_prefix("vertex") {
            refuse_decimal_commas(numbers, number)?;
            let mut parts = numbers.split_whitespace().map(str::parse);
            match [(); 4].map(|()| parts.next()) {
                [Some(Ok(x)), Some(Ok(y)), Some(Ok(z)), None] => corners.push([x, y, z]),
                _ => return Err(nonsense()),
            }
        } else if line.starts_with("end") && !corners.is_empty() {
            faces.add(&corners)?;
            corners.clear();
        } else if !line.is_empty() {
            let is_known = ["solid", "color", "facet", "outer", "end"]
                .iter()
                .any(|word| line.starts_with(word));
            if !is_known || !corners.is_empty() {
                return Err(nonsense());
            }
        }
    }
    Ok(faces)
}
