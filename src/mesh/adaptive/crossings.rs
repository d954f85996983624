//! Asks the device where the surface crosses segments, and how far it is from points.

use rayon::prelude::*;

use crate::error::Result;
use crate::gpu::cl;
use crate::gpu::layout::float4;
use crate::math::Vec3;
use crate::mesh::sampler::{EdgeCrossing, Projection, Query, Sampler};
use crate::mesh::simplify::{MeshPoint, Node, Offset, Segment, Solid};
use crate::mesh::{Lattice, triangle_mesh};

/// A vertex stays this many cells from a lattice point, so that no two coincide.
const VERTEX_GAP: f64 = 0.03;
/// Fewer queries are not worth another thread.
const FEW: usize = 4096;

pub(super) struct CrossingFinder<'a, 'b> {
    sampler: &'a mut Sampler<'b>,
    cross: Query<EdgeCrossing>,
    project: Query<Projection>,
    /// Where the lattice's least point is among the vertices, and the side of its cells.
    origin: Vec3,
    cell: f64,
}

impl<'a, 'b> CrossingFinder<'a, 'b> {
    /// Vertices are moved from the SDF's space by `shift`.
    pub fn new(sampler: &'a mut Sampler<'b>, lattice: &Lattice, shift: Vec3) -> cl::Result<Self> {
        let (cross, project) = (sampler.query(c"cross_edges")?, sampler.query(c"project_points")?);
        Ok(Self { sampler, cross, project, origin: lattice.origin + shift, cell: lattice.cell })
    }

    /// These segments are in the lattice's cells.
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
}

/// The solid on the device. `check` is called before each query, and can call it off.
pub(super) struct DeviceSolid<'a, 'b, Check> {
    pub finder: CrossingFinder<'a, 'b>,
    pub check: Check,
}

impl<Check: FnMut() -> Result<()>> Solid for DeviceSolid<'_, '_, Check> {
    fn offsets(&mut self, places: &[MeshPoint], near: f64, far: f64) -> Result<Vec<Offset>> {
        (self.check)()?;
        let CrossingFinder { ref mut sampler, ref mut project, origin, cell, .. } = self.finder;
        let query = |own: &MeshPoint| -> [[f32; 4]; 2] {
            [((own.point - origin) / cell).push(near / cell), own.normal.push(far / cell)]
                .map(|word| word.cast().into())
        };
        let queries: Vec<_> = places.par_iter().with_min_len(FEW).map(query).collect();
        let offset = |Projection { way, distance }| Offset {
            way: cell * Vec3::from(way.map(f64::from)),
            distance: cell * f64::from(distance),
        };
        let found = sampler.run(project, &queries, 1)?;
        let offsets: Vec<_> = found.into_par_iter().with_min_len(FEW).map(offset).collect();
        let is_possible = |own: &Offset| own.way.norm() + own.distance.abs() <= 2.1 * far;
        Ok(Some(offsets)
            .filter(|all| all.iter().all(is_possible))
            .ok_or(cl::Error::Impossible("ways to the surface"))?)
    }

    fn crossings(&mut self, segments: &[Segment]) -> Result<Vec<Node>> {
        let CrossingFinder { origin, cell, .. } = self.finder;
        let in_cells = |own: &Segment| Segment {
            inner_end: (own.inner_end - origin) / cell,
            way: own.way / cell,
        };
        let segments: Vec<_> = segments.iter().map(in_cells).collect();
        Ok(self.finder.on_segments(&segments)?)
    }
}
