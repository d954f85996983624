//! Triangles that bound a solid, more or less.

use std::fmt;

use crate::math::Vec3;

pub(crate) const MAX_TRIANGLES: usize = 20_000_000;

/// Anticlockwise from outside.
pub(crate) type Triangle = [[f32; 3]; 3];

pub(crate) struct Mesh {
    /// The digest of its triangles.
    pub digest: [u8; 32],
    /// The point that the triangles and the corners are measured from, so that survey coordinates
    /// keep their detail.
    pub origin: Vec3,
    pub triangles: Vec<Triangle>,
    /// The open edges, each as a triangle with no area.
    pub rim: Vec<Triangle>,
    /// The least and the greatest.
    pub corners: [Vec3; 2],
    /// Twice its volume over its area, which for a plate is its thickness. An open mesh has none.
    pub thickness: Option<f64>,
    /// What was amiss in the file. Each is the rest of a sentence that starts with its name.
    pub warnings: Vec<String>,
}

impl fmt::Debug for Mesh {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Mesh({} triangles)", self.triangles.len())
    }
}
