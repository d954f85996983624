//! The signs at the points of a small cube of cells.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::Point;
use crate::math::cube;

/// The cells along each side of a block. A block has the points on all its faces, so its cells need
/// no neighbour.
pub(super) const CELLS: usize = 8;
pub(super) const POINTS: usize = CELLS + 1;
pub(super) const ROWS: usize = POINTS * POINTS;
const FULL_ROW: u32 = (1 << POINTS) - 1;

/// A point within a block, or the cell that it is the least corner of.
pub(super) type Local = [usize; 3];

pub(super) struct Block {
    pub first: Point,
    /// The rows along X, with a bit for each point that is inside.
    rows: [u32; ROWS],
}

/// Every cell of a block, with X fastest.
pub(super) fn cells() -> impl Iterator<Item = Local> {
    (0..CELLS.pow(3)).map(|index| [index % CELLS, index / CELLS % CELLS, index / CELLS / CELLS])
}

pub(super) fn corner_of(cell: Local, corner: usize) -> Local {
    [0, 1, 2].map(|axis| cell[axis] + cube::offset(corner)[axis])
}

fn is_mixed(rows: impl Iterator<Item = u32>) -> bool {
    let (any, all) = rows.fold((0, FULL_ROW), |(any, all), row| (any | row, all & row));
    any != 0 && all != FULL_ROW
}

impl Block {
    /// `None` unless the surface passes through it.
    pub fn new(first: Point, rows: [u32; ROWS]) -> Option<Self> {
        let rows = rows.map(|row| row & FULL_ROW);
        is_mixed(rows.into_iter()).then_some(Self { first, rows })
    }

    pub fn point(&self, local: Local) -> Point {
        [0, 1, 2].map(|axis| self.first[axis] + local[axis] as u32)
    }

    pub fn is_inside(&self, [x, y, z]: Local) -> bool {
        self.rows[y + POINTS * z] >> x & 1 == 1
    }

    /// A bit for each corner that is inside.
    pub fn corners(&self, [x, y, z]: Local) -> u8 {
        let pair = |row: usize| self.rows[y + row % 2 + POINTS * (z + row / 2)] >> x & 3;
        (0..4).map(|row| (pair(row) << (2 * row)) as u8).sum()
    }

    /// The edges that the surface crosses, each as its lower point and its axis.
    pub fn crossed_edges(&self) -> Vec<(Local, usize)> {
        let mut edges = Vec::new();
        for (index, &row) in self.rows.iter().enumerate() {
            let (y, z) = (index % POINTS, index / POINTS);
            let beside = |is_there: bool, step: usize| {
                if is_there { row ^ self.rows[index + step] } else { 0 }
            };
            let changes =
                [(row ^ row >> 1) & FULL_ROW >> 1, beside(y < CELLS, 1), beside(z < CELLS, POINTS)];
            for (axis, changes) in
                changes.into_iter().enumerate().filter(|(_, changes)| *changes != 0)
            {
                edges.extend(
                    (0..POINTS).filter(|x| changes >> x & 1 == 1).map(|x| ([x, y, z], axis)),
                );
            }
        }
        edges
    }

    /// The faces through which the surface goes on into other blocks.
    pub fn crossed_faces(&self) -> impl Iterator<Item = CrossedFace> {
        (0..6).filter_map(|face| {
            let (axis, level) = (face / 2, face % 2 * CELLS);
            let row = |index: usize| match axis {
                0 => (0..POINTS).map(|y| (self.rows[y + POINTS * index] >> level & 1) << y).sum(),
                1 => self.rows[level + POINTS * index],
                _ => self.rows[index + POINTS * level],
            };
            let (signs, mut corner, mut neighbour): ([u32; POINTS], _, _) =
                (std::array::from_fn(row), self.first, self.first);
            corner[axis] += level as u32;
            neighbour[axis] = (corner[axis] + level as u32).wrapping_sub(CELLS as u32);
            let digest = || FixedState::default().hash_one((corner, axis, signs));
            is_mixed(signs.into_iter()).then(|| CrossedFace { neighbour, digest: digest() })
        })
    }
}

pub(super) struct CrossedFace {
    /// The block on the face's other side.
    pub neighbour: Point,
    /// The neighbour has the same digest for the face, if it has the same signs there.
    pub digest: u64,
}
