//! Converts a file's colours to the primaries and the white of Rec. 709.

use nalgebra::{Matrix3, Vector3, matrix};

/// The CIE x and y of red, green, blue and white.
pub(super) type Primaries = [[f64; 2]; 4];

const REC_709: Primaries = [[0.64, 0.33], [0.3, 0.6], [0.15, 0.06], [0.3127, 0.329]];
/// The matrix from XYZ to cone responses (Lam, "Metamerism and Colour Constancy", 1985).
const BRADFORD: Matrix3<f64> =
    matrix![0.8951, 0.2664, -0.1614; -0.7502, 1.7135, 0.0367; 0.0389, -0.0685, 1.0296];

/// A file that states none, or zeros as some programs write, is in Rec. 709 already.
pub(super) fn to_rec709(primaries: Option<Primaries>) -> Matrix3<f64> {
    let differs = |own: &Primaries| {
        own.as_flattened().iter().zip(REC_709.as_flattened()).any(|(a, b)| (a - b).abs() > 1e-4)
    };
    primaries.filter(differs).and_then(conversion).unwrap_or_else(Matrix3::identity)
}

fn conversion(primaries: Primaries) -> Option<Matrix3<f64>> {
    // Channels that are X, Y and Z themselves have no white to adapt from.
    let is_xyz = primaries[..3] == [[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]];
    let [from, to] =
        [if is_xyz { REC_709 } else { primaries }, REC_709].map(|own| BRADFORD * white(own));
    let adaptation =
        BRADFORD.try_inverse()? * Matrix3::from_diagonal(&to.component_div(&from)) * BRADFORD;
    let matrix = to_xyz(REC_709)?.try_inverse()? * adaptation * to_xyz(primaries)?;
    matrix.iter().all(|part| part.abs() < 1e3).then_some(matrix)
}

fn to_xyz(primaries: Primaries) -> Option<Matrix3<f64>> {
    let columns = Matrix3::from_columns(&[0, 1, 2].map(|at| chromaticity(primaries[at])));
    Some(columns * Matrix3::from_diagonal(&(columns.try_inverse()? * white(primaries))))
}

/// The white point in XYZ, with a luminance of 1.
fn white([.., white]: Primaries) -> Vector3<f64> {
    chromaticity(white) / white[1]
}

fn chromaticity([x, y]: [f64; 2]) -> Vector3<f64> {
    Vector3::new(x, y, 1.0 - x - y)
}
