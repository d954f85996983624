//! A picture of all directions, for light.

use std::fmt;

/// Linear light in rows of latitude, from straight up. The middle column is towards -Z, and +X is
/// to its right.
pub(crate) struct Panorama {
    pub width: usize,
    pub height: usize,
    /// RGB with the primaries of Rec. 709. The fourth number is spare.
    pub pixels: Vec<[f32; 4]>,
    /// The rest of a sentence about it.
    pub warning: Option<String>,
}

impl fmt::Debug for Panorama {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Panorama({}x{})", self.width, self.height)
    }
}
