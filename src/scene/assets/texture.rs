//! A picture that a formula reads.

use std::fmt;

pub(crate) struct Texture {
    /// The digest of its file.
    pub digest: [u8; 32],
    pub size: [u32; 2],
    pub levels: u32,
    /// The RGBA of each mip level in turn, from its bottom row up, as the file has it.
    pub texels: Vec<[u16; 4]>,
}

impl fmt::Debug for Texture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Texture({:?})", self.size)
    }
}
