//! A picture that a material or a formula reads.

use std::fmt;

pub(crate) struct Texture {
    /// The digest of its file, and of how that was read.
    pub digest: [u8; 32],
    pub size: [u32; 2],
    pub levels: u32,
    /// The RGBA of each mip level in turn, from its bottom row up.
    pub texels: Vec<[u16; 4]>,
}

impl fmt::Debug for Texture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Texture({:?})", self.size)
    }
}
