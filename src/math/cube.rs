//! How a surface passes through one cell of a lattice, given which corners are inside it.
//!
//! A corner's number has one bit for each axis. Tracing the surface over the faces gives the cases of
//! Lorensen and Cline's marching cubes (1987) with no table, and two cells always agree on their face.

use smallvec::SmallVec;

/// One of a cell's twelve edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Edge(u8);

/// The edges that one sheet of surface crosses, anticlockwise from outside.
pub(crate) type Loop = SmallVec<[Edge; 12]>;

impl Edge {
    /// The one along `axis` that touches `corner`.
    pub fn new(axis: usize, corner: usize) -> Self {
        let [u, v] = across(axis).map(|other| corner >> other & 1);
        Self((4 * axis + u + 2 * v) as u8)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn axis(self) -> usize {
        self.index() / 4
    }

    /// The edge's lower corner.
    pub fn start(self) -> usize {
        let [u, v] = across(self.axis());
        (self.index() & 1) << u | (self.index() >> 1 & 1) << v
    }
}

/// The other two axes, in right-handed order.
pub(crate) fn across(axis: usize) -> [usize; 2] {
    [(axis + 1) % 3, (axis + 2) % 3]
}

pub(crate) fn offset(corner: usize) -> [usize; 3] {
    [0, 1, 2].map(|axis| corner >> axis & 1)
}

/// The corners of a face, anticlockwise about +`axis`, and the edge that follows each.
pub(crate) fn face(axis: usize, side: usize) -> ([usize; 4], [Edge; 4]) {
    let [u, v] = across(axis);
    let corners = [0, 1 << u, 1 << u | 1 << v, 1 << v].map(|corner| corner | side << axis);
    (corners, [0, 1, 2, 3].map(|index| Edge::new([u, v][index % 2], corners[index])))
}

/// `inside` has a bit for each corner. Where a face has only two opposite corners inside, `is_bridged`
/// is asked whether the solid joins them, given the face's axis and side.
pub(crate) fn loops(inside: u8, is_bridged: impl Fn(usize, usize) -> bool) -> SmallVec<[Loop; 4]> {
    let mut next = [None; 12];
    for (axis, side) in (0..6).map(|index| (index / 2, index % 2)) {
        let (corners, edges) = face(axis, side);
        let is_in = |index: usize| inside >> corners[index % 4] & 1 == 1;
        let is_saddle = (0..4).all(|index| is_in(index) != is_in(index + 1));
        let turn = if is_saddle && is_bridged(axis, side) { 3 } else { 1 };
        for entry in (0..4).filter(|&index| !is_in(index) && is_in(index + 1)) {
            let mut others = (1..4).map(|step| (entry + turn * step) % 4);
            let exit = others.find(|&index| is_in(index) && !is_in(index + 1));
            let ends = [entry, exit.expect("a way in has a way out")].map(|index| edges[index]);
            next[ends[1 - side].index()] = Some(ends[side]);
        }
    }
    let mut loops = SmallVec::new();
    for first in (0..12).map(Edge) {
        let (mut edge, mut edges) = (first, Loop::new());
        while let Some(following) = next[edge.index()].take() {
            edges.push(std::mem::replace(&mut edge, following));
        }
        loops.extend((!edges.is_empty()).then_some(edges));
    }
    loops
}
