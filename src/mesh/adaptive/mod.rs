//! An SDF to a small mesh that keeps within a tolerance.
//!
//! An octree is split until each cube holds one plane, or nothing. Its cubes are cut into tetrahedra that
//! meet face to face, and each of those that the surface crosses gives one or two triangles. Such a mesh is
//! closed and manifold, and cannot cross itself. It blunts every crease, but each vertex knows its tangent
//! plane, so collapsing edges makes the creases sharp again. Last, the triangles are measured against the SDF,
//! and mended where they stray from it.

mod crossings;
#[cfg(test)]
mod device_tests;
mod diamonds;
mod octree;
mod tetrahedra;

use nalgebra::vector;
use rayon::prelude::*;

use super::sampler::Sampler;
use super::simplify::{self, Limits, Surface};
use super::{Lattice, TriangleMesh};
use crate::accel::EvalMethod;
use crate::console::four_figures;
use crate::error::{ErrorKind, Result};
use crate::gpu::cl::{self, Queue};
use crate::math::Vec3;
use crate::scene::graph::Purpose;
use crate::sdf::Sdf;
use crossings::{CrossingFinder, DeviceSolid};
use diamonds::Diamonds;
use octree::Octree;

/// The finest cells along the longest side. No edge of theirs skips a wall that is a thousandth of it.
const CELLS: f64 = 1920.0;
/// The longest side over the default tolerance, and over the least that can be asked for.
const TOLERANCES: f64 = Purpose::DEFAULT_TOLERANCE.recip();
const MAX_TOLERANCES: f64 = 40_000.0;
/// A cube holds a plane if its surface is within this share of the tolerance of one.
const PLANE_SHARE: f64 = 0.85;
/// Lattice points have 16 bits.
const MAX_CELLS: f64 = 60_000.0;
/// Keeps a face of the solid's box away from the faces of large cubes, where it would give slivers.
const PADDING: Vec3 = vector![10.0, 13.0, 11.0];
/// A body or a void of less than this many cubic cells is a speck, as at the tip of a wedge.
const SPECK_VOLUME: f64 = 1.5;
const EDGES_AT_ONCE: usize = 1 << 17;
/// The shares of the time that the octree and the crossings take. Simplifying takes the rest.
const OCTREE_SHARE: f64 = 0.25;
const CROSSINGS_SHARE: f64 = 0.15;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Goal {
    /// How far the mesh may be from the surface. The default goes with the solid's size.
    pub tolerance: Option<f64>,
    pub has_colors: bool,
}

/// What a mesh lacks.
#[derive(Debug, Default)]
pub(crate) struct Losses {
    /// Walls and gaps that are thinner than this may be lost.
    pub thinnest: f64,
    /// A point of the world in each place that has some, those with the most first.
    pub places: Vec<Vec3>,
    /// Whether the surface had too much detail, so that `thinnest` is larger than it should be.
    pub is_coarse: bool,
    /// The point that is furthest beyond the tolerance, if one could not be mended, and its distance.
    pub stray: Option<(Vec3, f64)>,
}

pub(crate) struct AdaptiveMesher<'a> {
    sampler: Sampler<'a>,
    lattice: Lattice,
    longest: f64,
}

impl<'a> AdaptiveMesher<'a> {
    pub fn new(
        queue: &'a Queue,
        sdf: &Sdf,
        method: EvalMethod,
        lattice: Lattice,
    ) -> cl::Result<Self> {
        let mut sampler = Sampler::new(queue, sdf, method, ("mesh/refine.cl", &octree::CONSTANTS))?;
        Ok(Self { longest: sampler.longest_side(&lattice)?, sampler, lattice })
    }

    /// Chooses the cells, and returns the tolerance.
    fn aim_for(&mut self, goal: Goal) -> Result<f64> {
        let Self { sampler, lattice, longest } = self;
        let longest = *longest;
        let tolerance = goal.tolerance.unwrap_or(longest / TOLERANCES);
        if tolerance * MAX_TOLERANCES < 0.999 * longest {
            return Err(ErrorKind::InvalidInput.error(format!(
                "--tolerance must be at least {} for a part of this size",
                four_figures(longest / MAX_TOLERANCES)
            )));
        }
        let cell = longest.min(tolerance * TOLERANCES) / CELLS;
        *lattice =
            lattice.with_cell(cell.max(lattice.region.size().max() / MAX_CELLS)).padded(PADDING);
        sampler.use_lattice(lattice);
        sampler.sampling.tolerance = (PLANE_SHARE * CELLS / TOLERANCES) as f32;
        sampler.sampling.has_colors = goal.has_colors.into();
        Ok(tolerance)
    }

    /// `advance` is told each share of the work as it is done, and can call it off.
    pub fn triangle_mesh(
        mut self,
        goal: Goal,
        mut advance: impl FnMut(f64) -> Result<()>,
    ) -> Result<(TriangleMesh, Losses)> {
        let tolerance = self.aim_for(goal)?;
        let octree =
            Octree::new(&mut self.sampler, &self.lattice, |share| advance(OCTREE_SHARE * share))?;
        let diamonds = Diamonds::new(&mut self.sampler, &octree)?;
        let (edges, polygons) = tetrahedra::contour(&diamonds);
        drop(diamonds);

        // Positions are rounded as they will be written, so that what is checked is what is written.
        let Lattice { sdf_origin, cell, .. } = self.lattice;
        let origin = if self.lattice.fits_in_world() { Vec3::zeros() } else { sdf_origin };
        let mut finder =
            CrossingFinder::new(&mut self.sampler, &self.lattice, sdf_origin - origin)?;
        let mut nodes = Vec::with_capacity(edges.len());
        for batch in edges.chunks(EDGES_AT_ONCE) {
            let segments: Vec<_> = batch.par_iter().map(|edge| edge.segment()).collect();
            nodes.extend(finder.on_segments(&segments)?);
            advance(CROSSINGS_SHARE * batch.len() as f64 / edges.len() as f64)?;
        }
        let triangles = polygons
            .into_par_iter()
            .flat_map_iter(|polygon| tetrahedra::triangles(polygon, &nodes));
        let surface = Surface { triangles: triangles.collect(), nodes };

        let grain = cell * f64::from(octree.finest_side.max(octree::CREASE_SIDE));
        // Single precision, or too much detail, may have left the cubes larger.
        let tolerance = tolerance.max(grain / 2.0 * CELLS / TOLERANCES);
        let limits = Limits {
            tolerance,
            grain,
            speck_volume: SPECK_VOLUME * cell.powi(3),
            region: self.lattice.region.moved(sdf_origin - origin),
        };
        let share_left = 1.0 - OCTREE_SHARE - CROSSINGS_SHARE;
        let mut surface =
            simplify::simplify(surface, &limits, |share| advance(share_left * share))?;
        let stray =
            surface.mend_strays(&limits, &mut DeviceSolid { finder, check: || advance(0.0) })?;
        let stray = stray.map(|(p, error)| (origin + p, error));
        let losses = Losses { stray, ..octree.losses(&self.lattice) };
        Ok((TriangleMesh { origin, ..surface.into_triangle_mesh(&limits) }, losses))
    }
}

fn impossible_signs() -> cl::Error {
    cl::Error::Impossible("signs at the lattice's edge")
}
