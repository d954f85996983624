//! A block's vertices, and what is needed to join them to its neighbours'.

use smallvec::SmallVec;

use super::block::{self, Block, CELLS, Local, POINTS, corner_of};
use super::qef::{self, HermitePlane};
use super::untangle::Fallback;
use super::{EdgeCrossing, Lattice, Point, Vertex};
use crate::math::Vec3;
use crate::math::cube::{self, Edge};

pub(super) struct Patch {
    pub first: Point,
    pub vertices: Vec<(Vertex, Fallback)>,
    /// The crossed cells, in the order of their numbers.
    cells: Vec<Cell>,
    splits: Vec<Split>,
    /// The crossed edges that start at a cell's least corner.
    pub crossed_edges: Vec<CrossedEdge>,
}

struct Cell {
    number: u16,
    first_vertex: u16,
    /// Two bits for each edge: which of the cell's vertices is on the sheet that crosses it.
    sheets: u32,
}

/// A sheet that crosses a face twice could be joined to the next twice over, which no manifold is.
/// So each of those crossings has a vertex of its own, kept by the cell above the face.
struct Split {
    cell: u16,
    axis: usize,
    edges: [Edge; 2],
    vertex: u16,
}

pub(super) struct CrossedEdge {
    pub start: [u8; 3],
    pub axis: u8,
    pub starts_inside: bool,
    /// The unit normal, times 127.
    pub normal: [i8; 3],
}

fn number([x, y, z]: Local) -> u16 {
    (x + CELLS * (y + CELLS * z)) as u16
}

fn xyz([x, y, z, _]: [f32; 4]) -> Vec3 {
    Vec3::new(x.into(), y.into(), z.into())
}

/// The point of a cell that is a share `t` along this edge.
fn point_on(edge: Edge, t: f64) -> Vec3 {
    Vec3::from(cube::offset(edge.start()).map(|part| part as f64)) + Vec3::ith(edge.axis(), t)
}

impl Patch {
    pub fn new(
        lattice: &Lattice,
        block: &Block,
        edges: &[(Local, usize)],
        crossings: &[EdgeCrossing],
    ) -> Self {
        let mut indices = [[[[0u16; 3]; POINTS]; POINTS]; POINTS];
        let mut crossed_edges =
            Vec::with_capacity(edges.iter().filter(|(start, _)| !start.contains(&CELLS)).count());
        for (index, &(start @ [x, y, z], axis)) in edges.iter().enumerate() {
            indices[z][y][x][axis] = index as u16;
            crossed_edges.extend((!start.contains(&CELLS)).then(|| {
                CrossedEdge {
                    start: start.map(|part| part as u8),
                    axis: axis as u8,
                    starts_inside: block.is_inside(start),
                    normal: (127.0 * nalgebra::Vector3::from(crossings[index].normal))
                        .map(|part| part as i8)
                        .into(),
                }
            }));
        }
        let crossed: Vec<_> =
            block::cells().filter(|&cell| !matches!(block.corners(cell), 0 | u8::MAX)).collect();
        let (vertices, cells, splits) =
            (Vec::with_capacity(crossed.len()), Vec::with_capacity(crossed.len()), Vec::new());
        let mut patch = Self { first: block.first, vertices, cells, splits, crossed_edges };
        for cell in crossed {
            patch.add_cell(lattice, block, cell, |edge| {
                let [x, y, z] = corner_of(cell, edge.start());
                crossings[usize::from(indices[z][y][x][edge.axis()])]
            });
        }
        patch.vertices.shrink_to_fit();
        patch
    }

    fn add_cell(
        &mut self,
        lattice: &Lattice,
        block: &Block,
        cell: Local,
        crossing: impl Fn(Edge) -> EdgeCrossing,
    ) {
        let plane = |edge: Edge| {
            let EdgeCrossing { normal, t, .. } = crossing(edge);
            HermitePlane { point: point_on(edge, t.into()), normal: normal.map(f64::from).into() }
        };
        let vertex = |edges: &[Edge], place: fn(&[HermitePlane]) -> Vec3| {
            let planes: SmallVec<[_; 12]> = edges.iter().map(|&edge| plane(edge)).collect();
            let color: Vec3 = edges.iter().map(|&edge| xyz(crossing(edge).color)).sum();
            let middles: Vec3 = edges.iter().map(|&edge| point_on(edge, 0.5)).sum();
            let (count, corner) = (edges.len() as f64, block.point(cell));
            let position = lattice.position(corner, place(&planes));
            let in_box = lattice.position(corner, middles / count);
            let [placed, in_box] = [position, in_box].map(|own| lattice.offset(corner, own));
            let fallback = Fallback::new([in_box - placed, middles / count - in_box]);
            (Vertex::new(position, color / count), fallback)
        };
        let loops = cube::loops(block.corners(cell), |axis, side| {
            bulges(cube::face(axis, side).1.map(plane), axis)
        });

        let (first_vertex, mut sheets) = (self.vertices.len() as u16, 0);
        for (sheet, edges) in (0..).zip(&loops) {
            self.vertices.push(vertex(edges, qef::place));
            sheets |= edges.iter().map(|edge| sheet << (2 * edge.index())).sum::<u32>();
        }
        self.cells.push(Cell { number: number(cell), first_vertex, sheets });

        for (axis, edges) in (0..3).flat_map(|axis| loops.iter().map(move |edges| (axis, edges))) {
            let face = cube::face(axis, 0).1;
            if !face.iter().all(|edge| edges.contains(edge)) {
                continue;
            }
            let pairs = edges.iter().zip(edges.iter().cycle().skip(1)).map(|(&a, &b)| [a, b]);
            for edges in pairs.filter(|pair| pair.iter().all(|edge| face.contains(edge))) {
                let index = self.vertices.len() as u16;
                self.splits.push(Split { cell: number(cell), axis, edges, vertex: index });
                self.vertices.push(vertex(&edges, qef::centroid));
            }
        }
    }

    /// The vertex of the sheet that crosses this edge.
    pub fn vertex(&self, cell: Local, edge: Edge) -> u32 {
        let found = self.cells.binary_search_by_key(&number(cell), |cell| cell.number);
        let cell = &self.cells[found.expect("blocks agree on the signs at their faces")];
        u32::from(cell.first_vertex) + (cell.sheets >> (2 * edge.index()) & 3)
    }

    /// Any vertex of that sheet on the cell's lower face across `axis`.
    pub fn split(&self, cell: Local, edge: Edge, axis: usize) -> Option<u32> {
        let is_it = |split: &&Split| {
            (split.cell, split.axis) == (number(cell), axis) && split.edges.contains(&edge)
        };
        self.splits.iter().find(is_it).map(|split| split.vertex.into())
    }
}

/// Whether the solid is convex at a face with four crossings, and so joins its two corners there. Both
/// of the face's cells must get the same answer, so its own coordinate is left out.
fn bulges(mut planes: [HermitePlane; 4], axis: usize) -> bool {
    planes.iter_mut().for_each(|plane| plane.point[axis] = 0.0);
    let centre = qef::centroid(&planes);
    planes.iter().map(|plane| plane.normal.dot(&(centre - plane.point))).sum::<f64>() < 0.0
}
