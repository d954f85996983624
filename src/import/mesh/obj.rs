//! Wavefront OBJ. Only its vertices and faces are read.

use super::{Faces, refuse_decimal_commas};
use crate::import::data_format::Reason;

pub(super) fn read(bytes: &[u8]) -> Result<Faces, Reason> {
    let text = geometry(&encoding_rs::UTF_8.decode(bytes).0);
    let mut rest = text.as_bytes();
    let loaded = tobj::load_obj_buf(&mut rest, &tobj::LoadOptions::default(), |_| {
        Err(tobj::LoadError::OpenFileFailed)
    });
    let (models, _) = loaded.map_err(|error| match error {
        tobj::LoadError::FaceVertexOutOfBounds => "a face names a vertex that is not there".into(),
        error => {
            let (number, line) =
                (1..).zip(text[..text.len() - rest.len()].lines()).last().unwrap_or_default();
            let commas = refuse_decimal_commas(line, number).err();
            commas.unwrap_or_else(|| format!("in line {number}: {error}"))
        }
    })?;

    let (mut faces, mut corners) = (Faces::default(), Vec::new());
    for tobj::Model { mesh, .. } in &models {
        let (points, mut indices) = (mesh.positions.as_chunks().0, mesh.indices.iter());
        // `tobj` lists no arities if all faces are triangles.
        let mut arities = mesh.face_arities.iter().copied().chain(std::iter::repeat(3));
        while let Some(arity) = arities.next().filter(|_| indices.len() > 0) {
            corners.clear();
            corners.extend(indices.by_ref().take(arity as usize).map(|&at| points[at as usize]));
            faces.add(&corners)?;
        }
    }
    Ok(faces)
}

/// Blanks the other lines, so that no fault in a material or a texture matters. Also drops comments,
/// and joins the lines that end with a backslash, neither of which `tobj` does.
fn geometry(text: &str) -> String {
    let (mut kept, mut statement, mut joined) = (String::new(), String::new(), 0);
    for line in text.lines().flat_map(|line| line.split('\r')) {
        let line = line.split('#').next().unwrap_or_default().trim_end();
        statement.extend([line.trim_end_matches('\\'), " "]);
        joined += 1;
        let is_geometry = matches!(statement.split_whitespace().next(), Some("v" | "f"));
        if !(is_geometry && line.ends_with('\\')) {
            // A vertex may go on with a weight, or a colour in one of several ways.
            let wanted = if statement.trim_start().starts_with('v') { 4 } else { usize::MAX };
            let words = statement.split_whitespace().take(if is_geometry { wanted } else { 0 });
            kept.extend(words.flat_map(|word| [word, " "]));
            kept.extend(std::iter::repeat_n('\n', std::mem::take(&mut joined)));
            statement.clear();
        }
    }
    kept
}
