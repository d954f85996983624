//! An SDF to triangles, by dual contouring (Ju et al., "Dual Contouring of Hermite Data", 2002).
//!
//! The device finds the blocks of a lattice that the surface passes through, and where it crosses
//! their edges. Each sheet of surface in a cell gets a vertex where its tangent planes meet, which
//! keeps creases sharp, and each crossed edge joins the four vertices around it. The mesh follows
//! from the signs at the lattice's points, so it is closed and manifold whatever the SDF is like. Last,
//! triangles that cross are parted.

mod block;
mod box_index;
mod patch;
mod qef;
mod stitch;
mod untangle;

use std::collections::HashSet;

use rayon::prelude::*;

use super::sampler::{EdgeCrossing, Query, Sampler};
use super::{Lattice, Point, TriangleMesh, Vertex};
use crate::accel::EvalMethod;
use crate::console::log;
use crate::error::{ErrorKind, Result};
use crate::gpu::cl::{self, Queue};
use crate::sdf::Sdf;
use block::Block;
use patch::Patch;

/// The vertices are about half as many as the triangles, each of which takes 50 bytes while they
/// are made.
const MAX_VERTICES: usize = 50_000_000;
/// Bounds the memory for blocks that are not yet patches.
const BLOCKS_AT_ONCE: usize = 8192;
const MANY_THIN_WALLS: f64 = 0.03;
const MAX_THICKNESS_PROBES: usize = 16_384;
// What `wall_thickness` says of a wall, if it finds one.
const THICK: u32 = 1;
const THIN: u32 = 2;

pub(crate) struct DualContourer<'a> {
    sampler: Sampler<'a>,
    pub(super) lattice: Lattice,
    classify: Query<u32>,
    locate: Query<EdgeCrossing>,
}

impl<'a> DualContourer<'a> {
    pub fn new(
        queue: &'a Queue,
        sdf: &Sdf,
        method: EvalMethod,
        lattice: Lattice,
    ) -> cl::Result<Self> {
        let constants = [("POINTS", block::POINTS as u32), ("THICK", THICK), ("THIN", THIN)];
        let mut sampler = Sampler::new(queue, sdf, method, ("mesh/contour.cl", &constants))?;
        // Only the cells follow the solid. The lattice covers all, so an SDF that misleads loses
        // nothing.
        let lattice =
            lattice.with_cell(sampler.longest_side(&lattice)? / f64::from(lattice.resolution));
        let (classify, locate) = (sampler.query(c"classify")?, sampler.query(c"locate")?);
        Ok(Self { sampler, lattice, classify, locate })
    }

    /// The share of the surface that is on walls thinner than a cell, if that is much, with a cell's side.
    pub fn thin_walls(&mut self) -> cl::Result<Option<(f64, f64)>> {
        let blocks = self.blocks_near_surface()?;
        let sample = blocks.iter().step_by(blocks.len() / MAX_THICKNESS_PROBES + 1);
        let places: Vec<_> = sample.map(|&[x, y, z]| [x, y, z, 0]).collect();
        let walls =
            self.sampler.run::<u32>(&mut self.sampler.query(c"wall_thickness")?, &places, 1)?;
        let [thick, thin] =
            [THICK, THIN].map(|kind| walls.iter().filter(|&&wall| wall == kind).count());
        let share = thin as f64 / (thick + thin) as f64;
        Ok((share > MANY_THIN_WALLS && thin > 2).then_some((share, self.lattice.cell)))
    }

    /// `advance` is told each share of the work as it is done, and can call it off.
    pub fn triangle_mesh(
        mut self,
        mut advance: impl FnMut(f64) -> Result<()>,
    ) -> Result<TriangleMesh> {
        let mut due = self.blocks_near_surface()?;
        let cells_a_side = self.lattice.cells().into_iter().fold(0, u32::max);
        let mut seen: HashSet<_> = due.iter().copied().collect();
        let (mut patches, mut vertices, mut share_left) = (Vec::new(), 0, 1.0);
        // Both blocks at a face give the same digest, so all digests cancel.
        let mut unmatched_faces = 0;
        while !due.is_empty() {
            let batch = due.split_off(due.len().saturating_sub(BLOCKS_AT_ONCE));
            let share = share_left * batch.len() as f64 / (batch.len() + due.len()) as f64;
            let blocks = self.classify(&batch)?;
            // Where an SDF is steeper than it says, culling is wrong, and would leave a hole.
            for face in blocks.iter().flat_map(Block::crossed_faces) {
                // The outermost points are outside, so no surface leaves the lattice.
                if face.neighbour.iter().any(|&index| index > cells_a_side) {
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
            return Ok(TriangleMesh::default());
        }
        let (mesh, fallbacks, blocks) = stitch::stitch(patches);
        let mesh = TriangleMesh { origin: self.lattice.sdf_origin, ..mesh };
        let mut mesh = if self.lattice.fits_in_world() { mesh.in_world() } else { mesh };
        let is_uncrossed = untangle::untangle(&mut mesh, fallbacks, &blocks, self.lattice.cell);
        // An interruption ends the search for crossings, and must end the export too.
        advance(0.0)?;
        if !is_uncrossed {
            log!("warning: single precision cannot part all of the triangles; lower --resolution");
        }
        mesh.drop_specks();
        Ok(mesh)
    }

    fn blocks_near_surface(&mut self) -> cl::Result<Vec<Point>> {
        self.sampler.cubes_near_surface(&self.lattice, block::CELLS as u32)
    }

    /// Keeps the blocks that the surface does pass through, with their signs.
    fn classify(&mut self, firsts: &[Point]) -> cl::Result<Vec<Block>> {
        let places: Vec<_> = firsts.iter().map(|&[x, y, z]| [x, y, z, 0]).collect();
        let rows = self.sampler.run(&mut self.classify, &places, block::ROWS)?;
        let blocks = firsts.iter().zip(rows.as_chunks().0);
        Ok(blocks.filter_map(|(&first, &rows)| Block::new(first, rows)).collect())
    }

    fn patches(&mut self, blocks: &[Block]) -> cl::Result<Vec<Patch>> {
        let edges: Vec<_> = blocks.par_iter().map(Block::crossed_edges).collect();
        let places = blocks.iter().zip(&edges).flat_map(|(block, edges)| {
            edges.iter().map(|&(start, axis)| {
                let [x, y, z] = block.point(start);
                [x, y, z, axis as u32 + 4 * u32::from(block.is_inside(start))]
            })
        });
        let crossings = self.sampler.crossings(&mut self.locate, &places.collect::<Vec<_>>())?;
        let mut rest = &crossings[..];
        let own = edges.iter().map(|edges| rest.split_off(..edges.len()).unwrap_or_default());
        let (own, lattice) = (own.collect::<Vec<_>>(), &self.lattice);
        let patch = |(block, edges, crossings): (_, &Vec<_>, _)| {
            Patch::new(lattice, block, edges, crossings)
        };
        Ok((blocks, &edges, own).into_par_iter().map(patch).collect())
    }
}
