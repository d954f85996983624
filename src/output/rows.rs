//! A picture that arrives band by band, as rows for an encoder.

use std::io;
use std::sync::Arc;

/// Tiles side by side, each with its rows packed.
pub(crate) struct Band {
    pub height: usize,
    pub tiles: Vec<Arc<Vec<u8>>>,
}

pub(super) struct Rows<'a> {
    bands: &'a mut dyn Iterator<Item = Band>,
    band: Band,
    taken: usize,
    row: Vec<u8>,
}

impl<'a> Rows<'a> {
    pub fn new(bands: &'a mut dyn Iterator<Item = Band>) -> Self {
        Self { bands, band: Band { height: 0, tiles: Vec::new() }, taken: 0, row: Vec::new() }
    }

    /// Fails if the bands end first.
    pub fn take(&mut self) -> io::Result<&mut [u8]> {
        if self.taken == self.band.height {
            self.band.tiles.clear();
            self.band = self.bands.next().ok_or_else(|| io::Error::other("it was not finished"))?;
            self.taken = 0;
        }
        self.row.clear();
        for tile in &self.band.tiles {
            let row_bytes = tile.len() / self.band.height;
            self.row.extend_from_slice(&tile[self.taken * row_bytes..][..row_bytes]);
        }
        self.taken += 1;
        Ok(&mut self.row)
    }
}
