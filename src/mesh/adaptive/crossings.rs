//! Asks the device where the surface crosses segments and is nearest to points, and makes vertices there.

use rayon::prelude::*;

use crate::gpu::cl;
use crate::gpu::layout::float4;
use crate::math::Vec3;
use crate::mesh::sampler::{EdgeCrossing, Query, Sampler};
use crate::mesh::simplify::{MeshPoint, Node};
use crate::mesh::{Lattice, triangle_mesh};

/// A vertex stays this many cells from a lattice point, so that no two coincide.
const VERTEX_GAP: f64 = 0.03;
/// A search for the surface looks both ways along the normal, and towards a cube's 26 neighbours.
const DIRECTIONS: usize = 28;
/// It looks so many cells far at first, and then each time so many times as far.
const FIRST_RADIUS: f64 = 0.125;
const GROWTH: f64 = 1.5;
/// No wall that is kept is thinner than this many cells, so a step of this length skips none.
const THINNEST_WALL: f64 = 1.5;

/// A segment from inside the solid to outside it, in the lattice's cells.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub inner_end: Vec3,
    pub way: Vec3,
}

pub(super) struct CrossingFinder<'a, 'b> {
    sampler: &'a mut Sampler<'b>,
    classify: Query<u32>,
    cross: Query<EdgeCrossing>,
    /// Where the lattice's least point is among the vertices, and the side of its cells.
    origin: Vec3,
    cell: f64,
}

impl<'a, 'b> CrossingFinder<'a, 'b> {
    /// Vertices are moved from the SDF's space by `shift`.
    pub fn new(sampler: &'a mut Sampler<'b>, lattice: &Lattice, shift: Vec3) -> cl::Result<Self> {
        let (classify, cross) =
            (sampler.query(c"classify_points")?, sampler.query(c"cross_edges")?);
        Ok(Self { sampler, classify, cross, origin: lattice.origin + shift, cell: lattice.cell })
    }

    pub fn on_segments(&mut self, segments: &[Segment]) -> cl::Result<Vec<Node>> {
        let words: Vec<_> =
            segments.par_iter().map(|own| [own.inner_end, own.way].map(float4)).collect();
        let crossings = self.sampler.crossings(&mut self.cross, &words)?;
        let (origin, cell, has_colors) =
            (self.origin, self.cell, self.sampler.sampling.has_colors == 1);
        let node = |(&Segment { inner_end, way }, EdgeCrossing { normal, t, color })| {
            let at = |t: f64| origin + cell * (inner_end + t * way);
            let rounding = 4.0 * f64::from(f32::EPSILON) * at(0.0).amax() / cell;
            let (t, gap) = (f64::from(t), (VERTEX_GAP.max(rounding) / way.amax()).min(0.5));
            let [albedo @ .., _] = if has_colors { color } else { [1.0; 4] };
            let color = triangle_mesh::srgb(albedo.map(f64::from).into());
            Node::new(at(t.clamp(gap, 1.0 - gap)), at(t), normal.into(), way.amax(), color)
        };
        Ok(segments.par_iter().zip(crossings).map(node).collect())
    }

    /// For each sample, about the nearest point of the surface, if that is between `near` and about `far`
    /// from it.
    pub fn nearest(
        &mut self,
        samples: &[MeshPoint],
        near: f64,
        far: f64,
    ) -> cl::Result<Vec<Option<Node>>> {
        let (origin, cell) = (self.origin, self.cell);
        let start = |index: usize| (samples[index].point - origin) / cell;
        let beside = (near / cell).min(THINNEST_WALL);
        let ends =
            |index: usize| [-beside, beside].map(|way| start(index) + way * samples[index].normal);
        let ends = self.are_inside((0..samples.len()).flat_map(ends))?;
        let due: Vec<_> =
            (0..samples.len()).filter(|&index| ends[2 * index] == ends[2 * index + 1]).collect();
        let sides = self.are_inside(due.iter().map(|&index| start(index)))?;
        let mut due: Vec<_> = due.into_iter().zip(sides).collect();

        // Spheres of directions grow around each sample, until one reaches the other side.
        let direction = |index: usize, turn: usize| {
            let towards = |place: usize| [1, 3, 9].map(|by| (place / by % 3) as f64 - 1.0);
            let normal = samples[index].normal;
            match turn.checked_sub(1) {
                Some(place) => Vec3::from(towards(place)).try_normalize(0.0).unwrap_or(-normal),
                None => normal,
            }
        };
        let (mut radius, mut found) = (if near > 0.0 { beside } else { FIRST_RADIUS }, Vec::new());
        while !due.is_empty() && radius * cell < GROWTH * far {
            let sphere = |&(index, _): &(usize, bool)| {
                (0..DIRECTIONS).map(move |turn| start(index) + radius * direction(index, turn))
            };
            let signs = self.are_inside(due.iter().flat_map(sphere))?;
            let mut spheres = signs.chunks(DIRECTIONS);
            due.retain(|&(index, is_inside)| {
                let signs = spheres.next().unwrap_or_default().iter().enumerate();
                let across = signs
                    .filter(|(_, own)| **own != is_inside)
                    .map(|(turn, _)| radius * direction(index, turn));
                let mean: Vec3 = across.clone().sum();
                let Some(way) = across.max_by(|a, b| a.dot(&mean).total_cmp(&b.dot(&mean))) else {
                    return true;
                };
                let (inner_end, way) =
                    if is_inside { (start(index), way) } else { (start(index) + way, -way) };
                // Within a sphere of `near`, up to rounding, no crossing is wanted.
                found.extend(
                    (radius * cell > 1.001 * near).then_some((index, Segment { inner_end, way })),
                );
                false
            });
            radius *= GROWTH;
        }

        let (indices, segments): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let mut nodes = vec![None; samples.len()];
        for (index, node) in indices.into_iter().zip(self.on_segments(&segments)?) {
            nodes[index] =
                Some(node).filter(|node| (node.point() - samples[index].point).norm() >= near);
        }
        Ok(nodes)
    }

    fn are_inside(&mut self, points: impl Iterator<Item = Vec3>) -> cl::Result<Vec<bool>> {
        let answers =
            self.sampler.run(&mut self.classify, &points.map(float4).collect::<Vec<_>>(), 1)?;
        Ok(answers.into_iter().map(|answer| answer != 0).collect())
    }
}
