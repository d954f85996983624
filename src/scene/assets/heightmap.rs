//! Heights on a lattice, with a pyramid of how high and how steep they are (compare Tevs et al., "Maximum Mipmaps
//! for Fast, Accurate, and Scalable Dynamic Height Field Rendering", 2008).

use std::fmt;

use rayon::prelude::*;

use crate::math::Vec2;

pub(crate) struct Heightmap {
    /// The digest of its file.
    pub digest: [u8; 32],
    /// Each is at least 2.
    pub size: [usize; 2],
    /// Row by row, from the least Z.
    pub heights: Vec<u16>,
    /// Each level's cells are twice as wide as the last one's, and the last level has one. A cell has the
    /// [`Extremes`] of itself and of the eight around it.
    pub levels: Vec<Vec<Extremes>>,
}

/// The greatest rise from one height to the next along X, the same along Z, and the greatest height.
type Extremes = [u16; 4];

fn greatest(all: impl Iterator<Item = Extremes>) -> Extremes {
    all.fold([0; 4], |a, b| std::array::from_fn(|lane| a[lane].max(b[lane])))
}

/// The extremes over a square of `cells` around each of `size` places, which are `stride` apart. The square reaches from
/// `before` cells before the place to `after` cells after it.
fn gathered(
    size: [usize; 2],
    stride: usize,
    [before, after]: [usize; 2],
    cells: [usize; 2],
    cell: impl Fn(usize, usize) -> Extremes + Sync,
) -> Vec<Extremes> {
    let span = |at: usize, axis: usize| {
        (stride * at).saturating_sub(before)..=(stride * at + after).min(cells[axis] - 1)
    };
    let square = |at: usize| {
        let places = span(at / size[0], 1).flat_map(|y| span(at % size[0], 0).map(move |x| (x, y)));
        greatest(places.map(|(x, y)| cell(x, y)))
    };
    (0..size[0] * size[1]).into_par_iter().map(square).collect()
}

impl Heightmap {
    /// The steps between heights that lie along a cell of the finest level.
    pub const FINEST_CELL: usize = 4;

    pub fn new(digest: [u8; 32], given: [usize; 2], mut heights: Vec<u16>) -> Self {
        let size @ [width, depth] = given.map(|side| side.max(2));
        if size != given {
            let height = |at: usize| {
                heights[(at / width).min(given[1] - 1) * given[0] + (at % width).min(given[0] - 1)]
            };
            heights = (0..width * depth).map(height).collect();
        }
        let at_height = |x: usize, y: usize| {
            let [own, right, next] =
                [(x, y), ((x + 1).min(width - 1), y), (x, (y + 1).min(depth - 1))]
                    .map(|(x, y)| heights[y * width + x]);
            [own.abs_diff(right), own.abs_diff(next), own, 0]
        };
        let mut counts = size.map(|side| (side - 1).div_ceil(Self::FINEST_CELL));
        let (mut own, mut levels) = (
            gathered(counts, Self::FINEST_CELL, [0, Self::FINEST_CELL], size, at_height),
            Vec::new(),
        );
        loop {
            let cell = |x: usize, y: usize| own[y * counts[0] + x];
            levels.push(gathered(counts, 1, [1, 1], counts, cell));
            if counts == [1; 2] {
                return Self { digest, size, heights, levels };
            }
            let halved = counts.map(|count| count.div_ceil(2));
            (own, counts) = (gathered(halved, 2, [0, 1], counts, cell), halved);
        }
    }

    /// The height from 0 to 1, at a place from 0 to 1 along each side.
    pub fn at(&self, place: Vec2) -> f64 {
        let [(x, right), (y, down)] = [0, 1].map(|axis| {
            let at = place[axis].clamp(0.0, 1.0) * (self.size[axis] - 1) as f64;
            let cell = (at as usize).min(self.size[axis] - 2);
            (cell, at - cell as f64)
        });
        let height = |x: usize, y: usize| f64::from(self.heights[y * self.size[0] + x]) / 65_535.0;
        let row = |y: usize| (1.0 - right) * height(x, y) + right * height(x + 1, y);
        (1.0 - down) * row(y) + down * row(y + 1)
    }
}

impl fmt::Debug for Heightmap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Heightmap({:?})", self.size)
    }
}
