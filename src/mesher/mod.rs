//! A field to triangles, by dual contouring (Ju et al., "Dual Contouring of Hermite Data", 2002).
//!
//! The device finds the blocks of a lattice that the surface passes through, and where it crosses their
//! edges. Each sheet of surface in a cell gets a vertex where its tangent planes meet, which keeps
//! creases sharp, and each crossed edge joins the four vertices around it. The mesh follows from the
//! signs at the lattice's points, so it is closed and manifold whatever the field is like.

mod block;
mod lattice;
mod patch;
mod probe;
mod stitch;
mod surface;
#[cfg(test)]
mod tests;
mod vertex;

use std::collections::HashSet;

use rayon::prelude::*;

use crate::error::{ErrorKind, Result};
use crate::evaluate::Method;
use crate::field::Field;
use crate::gpu::cl::{self, Queue};
use block::Block;
pub(crate) use lattice::Lattice;
use patch::Patch;
use probe::Probe;
#[cfg(test)]
pub(crate) use probe::{EdgeCrossing, MeshLattice};
pub(crate) use surface::{Surface, Vertex};

/// About half as many as there are triangles, each of which takes 50 bytes while they are made.
const MAX_VERTICES: usize = 50_000_000;
/// Along the longest side, for finding how large the solid is.
const SURVEY_CELLS: f64 = 64.0;
const MANY_THIN_WALLS: f64 = 0.03;

/// A lattice point, counted from the least.
type Point = [u32; 3];

pub(crate) struct Mesher<'a> {
    probe: Probe<'a>,
    lattice: Lattice,
}

impl<'a> Mesher<'a> {
    pub fn new(
        queue: &'a Queue,
        field: &Field,
        method: Method,
        lattice: Lattice,
    ) -> cl::Result<Self> {
        let mut mesher = Self { probe: Probe::new(queue, field, method)?, lattice };
        // Only the cells follow the solid. The lattice covers all, so a field that misleads loses nothing.
        let longest = mesher.longest_side()?;
        mesher.use_lattice(lattice.with_cell(longest / f64::from(lattice.resolution)));
        Ok(mesher)
    }

    /// Of the solid, to within a tenth. A field's box takes no account of what is cut away.
    fn longest_side(&mut self) -> cl::Result<f64> {
        let lattice = self.lattice;
        let mut longest = lattice.region.size().max();
        loop {
            self.use_lattice(lattice.with_cell(longest / SURVEY_CELLS));
            let cubes = self.cubes_near_surface(1)?;
            let spread = |axis: usize| {
                let places = || cubes.iter().map(|cube| cube[axis]);
                places().max().zip(places().min()).map(|(most, least)| most - least + 1)
            };
            let cells = (0..3).filter_map(spread).max().map_or(SURVEY_CELLS, f64::from);
            let found = cells * self.lattice.cell;
            if found > 0.9 * longest {
                return Ok(longest);
            }
            longest = found;
        }
    }

    fn use_lattice(&mut self, lattice: Lattice) {
        self.probe.use_lattice(&lattice);
        self.lattice = lattice;
    }

    /// The share of the surface that is on walls thinner than a cell, if that is much, with a cell's side.
    pub fn thin_walls(&mut self) -> cl::Result<Option<(f64, f64)>> {
        let blocks = self.cubes_near_surface(block::CELLS as u32)?;
        let [thick, thin] = self.probe.gauge(&blocks)?;
        let share = thin as f64 / (thick + thin) as f64;
        Ok((share > MANY_THIN_WALLS && thin > 2).then_some((share, self.lattice.cell)))
    }

    /// `advance` is told each share of the work as it is done, and can call it off.
    pub fn surface(mut self, mut advance: impl FnMut(f64) -> Result<()>) -> Result<Surface> {
        let mut due = self.cubes_near_surface(block::CELLS as u32)?;
        let mut seen: HashSet<_> = due.iter().copied().collect();
        let (mut patches, mut vertices, mut share_left) = (Vec::new(), 0, 1.0);
        while !due.is_empty() {
            let batch = due.split_off(due.len().saturating_sub(self.probe.blocks_at_once()));
            let share = share_left * batch.len() as f64 / (batch.len() + due.len()) as f64;
            let blocks = self.probe.classify(&batch)?;
            // Where a field is steeper than it says, culling is wrong, and would leave a hole.
            let neighbours = blocks.iter().flat_map(Block::neighbours_on_surface);
            due.extend(neighbours.filter(|&neighbour| seen.insert(neighbour)));

            let new = self.patches(&blocks)?;
            vertices += new.iter().map(|patch| patch.vertices.len()).sum::<usize>();
            if vertices > MAX_VERTICES {
                return Err(ErrorKind::InvalidInput.error(format!(
                    "the mesh would have more than {} million triangles; lower --resolution",
                    2 * MAX_VERTICES / 1_000_000
                )));
            }
            patches.extend(new);
            share_left -= share;
            advance(share)?;
        }
        if patches.is_empty() {
            return Err(ErrorKind::InvalidInput.error(
                "there is nothing to mesh: no shape is left, or all are thinner than a cell; \
                 check the scene and --bounds, or raise --resolution",
            ));
        }
        let surface = Surface { origin: self.lattice.field_origin, ..stitch::stitch(patches) };
        let surface = if self.lattice.fits_in_world() { surface.in_world() } else { surface };
        Ok(surface.tidied(self.lattice.cell))
    }

    /// Descends an octree.
    fn cubes_near_surface(&mut self, cells_a_side: u32) -> cl::Result<Vec<Point>> {
        let cells = (self.lattice.cut.max - self.lattice.origin).max() / self.lattice.cell;
        let mut side = (cells as u32 + 1).max(block::CELLS as u32).next_power_of_two();
        let mut cubes = vec![[0; 3]];
        while side > cells_a_side {
            side /= 2;
            let children = |&parent: &Point| {
                (0..8).map(move |child| {
                    [0, 1, 2].map(|axis| parent[axis] + (child >> axis & 1) * side)
                })
            };
            cubes = self.probe.cull(cubes.iter().flat_map(children), side)?;
        }
        Ok(cubes)
    }

    fn patches(&mut self, blocks: &[Block]) -> cl::Result<Vec<Patch>> {
        let edges: Vec<_> = blocks.par_iter().map(Block::crossed_edges).collect();
        let crossings = self.probe.locate(blocks, &edges)?;
        let mut rest = &crossings[..];
        let own = edges.iter().map(|edges| rest.split_off(..edges.len()).unwrap_or_default());
        let (own, lattice) = (own.collect::<Vec<_>>(), &self.lattice);
        let patch = |(block, edges, crossings): (_, &Vec<_>, _)| {
            Patch::new(lattice, block, edges, crossings)
        };
        Ok((blocks, &edges, own).into_par_iter().map(patch).collect())
    }
}
