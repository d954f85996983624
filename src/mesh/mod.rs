//! An SDF to triangles, by dual contouring (Ju et al., "Dual Contouring of Hermite Data", 2002).
//!
//! The device finds the blocks of a lattice that the surface passes through, and where it crosses
//! their edges. Each sheet of surface in a cell gets a vertex where its tangent planes meet, which
//! keeps creases sharp, and each crossed edge joins the four vertices around it. The mesh follows
//! from the signs at the lattice's points, so it is closed and manifold whatever the SDF is like.

mod block;
#[cfg(test)]
mod device_tests;
mod lattice;
mod patch;
mod qef;
mod sampler;
mod stitch;
mod triangle_mesh;

use std::collections::HashSet;

use rayon::prelude::*;

use crate::accel::EvalMethod;
use crate::error::{ErrorKind, Result};
use crate::gpu::cl::{self, Queue};
use crate::sdf::Sdf;
use block::Block;
pub(crate) use lattice::Lattice;
use patch::Patch;
use sampler::Sampler;
#[cfg(test)]
pub(crate) use sampler::{EdgeCrossing, MeshLattice};
pub(crate) use triangle_mesh::{TriangleMesh, Vertex};

/// The vertices are about half as many as the triangles, each of which takes 50 bytes while they
/// are made.
const MAX_VERTICES: usize = 50_000_000;
/// The cells along the longest side of the lattice that finds how large the solid is.
const COARSE_CELLS: f64 = 64.0;
const MANY_THIN_WALLS: f64 = 0.03;

/// A lattice point, counted from the least.
type Point = [u32; 3];

pub(crate) struct Mesher<'a> {
    sampler: Sampler<'a>,
    lattice: Lattice,
}

impl<'a> Mesher<'a> {
    pub fn new(
        queue: &'a Queue,
        sdf: &Sdf,
        method: EvalMethod,
        lattice: Lattice,
    ) -> cl::Result<Self> {
        let mut mesher = Self { sampler: Sampler::new(queue, sdf, method)?, lattice };
        // Only the cells follow the solid. The lattice covers all, so an SDF that misleads loses
        // nothing.
        let longest = mesher.longest_side()?;
        mesher.use_lattice(lattice.with_cell(longest / f64::from(lattice.resolution)));
        Ok(mesher)
    }

    /// The longest side of the solid, to within a tenth. An SDF's box takes no account of what is
    /// cut away.
    fn longest_side(&mut self) -> cl::Result<f64> {
        let lattice = self.lattice;
        let mut longest = lattice.region.size().max();
        loop {
            self.use_lattice(lattice.with_cell(longest / COARSE_CELLS));
            let cubes = self.cubes_near_surface(1)?;
            let spread = |axis: usize| {
                let places = || cubes.iter().map(|cube| cube[axis]);
                places().max().zip(places().min()).map(|(most, least)| most - least + 1)
            };
            let cells = (0..3).filter_map(spread).max().map_or(COARSE_CELLS, f64::from);
            let found = cells * self.lattice.cell;
            if found > 0.9 * longest {
                return Ok(longest);
            }
            longest = found;
        }
    }

    fn use_lattice(&mut self, lattice: Lattice) {
        self.sampler.use_lattice(&lattice);
        self.lattice = lattice;
    }

    /// The share of the surface that is on walls thinner than a cell, if that is much, with a cell's side.
    pub fn thin_walls(&mut self) -> cl::Result<Option<(f64, f64)>> {
        let blocks = self.cubes_near_surface(block::CELLS as u32)?;
        let [thick, thin] = self.sampler.wall_thickness(&blocks)?;
        let share = thin as f64 / (thick + thin) as f64;
        Ok((share > MANY_THIN_WALLS && thin > 2).then_some((share, self.lattice.cell)))
    }

    /// `advance` is told each share of the work as it is done, and can call it off.
    pub fn triangle_mesh(
        mut self,
        mut advance: impl FnMut(f64) -> Result<()>,
    ) -> Result<TriangleMesh> {
        let mut due = self.cubes_near_surface(block::CELLS as u32)?;
        let mut seen: HashSet<_> = due.iter().copied().collect();
        let (mut patches, mut vertices, mut share_left) = (Vec::new(), 0, 1.0);
        // Both blocks at a face give the same digest, so all digests cancel.
        let mut unmatched_faces = 0;
        while !due.is_empty() {
            let batch = due.split_off(due.len().saturating_sub(sampler::BLOCKS_AT_ONCE));
            let share = share_left * batch.len() as f64 / (batch.len() + due.len()) as f64;
            let blocks = self.sampler.classify(&batch)?;
            // Where an SDF is steeper than it says, culling is wrong, and would leave a hole.
            for face in blocks.iter().flat_map(Block::crossed_faces) {
                // The outermost points are outside, so no surface leaves the lattice.
                if face.neighbour.iter().any(|&index| index > self.cells_a_side()) {
                    return Err(cl::Error::Impossible("signs at the lattice's edge").into());
                }
                due.extend(seen.insert(face.neighbour).then_some(face.neighbour));
                unmatched_faces ^= face.digest;
            }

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
        if unmatched_faces != 0 {
            return Err(cl::Error::Impossible("signs, which differ for the same point").into());
        }
        if patches.is_empty() {
            return Err(ErrorKind::InvalidInput.error(
                "there is nothing to mesh: no shape is left, or all are thinner than a cell; \
                 check the scene and --bounds, or raise --resolution",
            ));
        }
        let triangle_mesh =
            TriangleMesh { origin: self.lattice.sdf_origin, ..stitch::stitch(patches) };
        let triangle_mesh =
            if self.lattice.fits_in_world() { triangle_mesh.in_world() } else { triangle_mesh };
        Ok(triangle_mesh.cleaned(self.lattice.cell))
    }

    fn cells_a_side(&self) -> u32 {
        ((self.lattice.cut.max - self.lattice.origin).max() / self.lattice.cell + 1.0) as u32
    }

    /// Finds the blocks that the surface may pass through, by descending an octree.
    fn cubes_near_surface(&mut self, cells_a_side: u32) -> cl::Result<Vec<Point>> {
        let mut side = self
            .cells_a_side()
            .max(block::CELLS as u32)
            .checked_next_power_of_two()
            .ok_or(cl::Error::Impossible("distances"))?;
        let mut cubes = vec![[0; 3]];
        while side > cells_a_side {
            side /= 2;
            let children = |&parent: &Point| {
                (0..8).map(move |child| {
                    [0, 1, 2].map(|axis| parent[axis] + (child >> axis & 1) * side)
                })
            };
            cubes = self.sampler.cull(cubes.iter().flat_map(children), side)?;
        }
        Ok(cubes)
    }

    fn patches(&mut self, blocks: &[Block]) -> cl::Result<Vec<Patch>> {
        let edges: Vec<_> = blocks.par_iter().map(Block::crossed_edges).collect();
        let crossings = self.sampler.locate(blocks, &edges)?;
        let mut rest = &crossings[..];
        let own = edges.iter().map(|edges| rest.split_off(..edges.len()).unwrap_or_default());
        let (own, lattice) = (own.collect::<Vec<_>>(), &self.lattice);
        let patch = |(block, edges, crossings): (_, &Vec<_>, _)| {
            Patch::new(lattice, block, edges, crossings)
        };
        Ok((blocks, &edges, own).into_par_iter().map(patch).collect())
    }
}
