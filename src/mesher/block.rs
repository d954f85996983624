//! The signs at the points of a small cube of cells.

use super::Point;
use crate::field::cube;

/// Along each side. A block has the points on all its faces, so its cells need no neighbour.
pub(super) const CELLS: usize = 8;
pub(super) const POINTS: usize = CELLS + 1;
pub(super) const ROWS: usize = POINTS * POINTS;
const FULL_ROW: u32 = (1 << POINTS) - 1;

/// A point within a block, or the cell that it is the least corner of.
pub(super) type Local = [usize; 3];

pub(super) struct Block {
    pub first: Point,
    /// Along X, with a bit for each point that is inside.
    rows: [u32; ROWS],
}

/// All points, or all cells, with X fastest.
pub(super) fn locals(side: usize) -> impl Iterator<Item = Local> {
    (0..side.pow(3)).map(move |index| [index % side, index / side % side, index / side / side])
}

pub(super) fn corner_of(cell: Local, corner: usize) -> Local {
    [0, 1, 2].map(|axis| cell[axis] + cube::offset(corner)[axis])
}

impl Block {
    /// `None` unless the surface passes through it.
    pub fn new(first: Point, rows: [u32; ROWS]) -> Option<Self> {
        (rows != [0; ROWS] && rows != [FULL_ROW; ROWS]).then_some(Self { first, rows })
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

    /// Each as its lower point and its axis.
    pub fn crossed_edges(&self) -> Vec<(Local, usize)> {
        let edges = locals(POINTS).flat_map(|start| (0..3).map(move |axis| (start, axis)));
        let is_crossed = |&(start, axis): &(Local, usize)| {
            start[axis] < CELLS
                && self.is_inside(start) != self.is_inside(corner_of(start, 1 << axis))
        };
        edges.filter(is_crossed).collect()
    }

    /// The blocks that the surface goes on into.
    pub fn neighbours_on_surface(&self) -> impl Iterator<Item = Point> {
        (0..6).filter_map(|face| {
            let (axis, level) = (face / 2, face % 2 * CELLS);
            let is_inside = |index: usize| {
                let mut local = [level, index % POINTS, index / POINTS];
                local.rotate_right(axis);
                self.is_inside(local)
            };
            (1..ROWS).any(|index| is_inside(index) != is_inside(0)).then(|| {
                let mut neighbour = self.first;
                neighbour[axis] = neighbour[axis] + 2 * level as u32 - CELLS as u32;
                neighbour
            })
        })
    }
}
