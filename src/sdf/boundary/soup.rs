//! A mesh, an isosurface, a polyhedron or an outline as the host evaluates it: triangles that may cross one another.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;
use smallvec::SmallVec;

use super::patch::Patch;
use super::patch_bvh::PatchBvh;
use crate::math::{UnionFind, Vec2, Vec3};
use crate::scene::assets::{Polyhedron, Triangle, isosurface};
use crate::scene::graph::{BakeSource, BakedShape, Edge};
use crate::sdf::Word;

/// No model has an edge that lies along this.
const RAY: Vec3 = Vec3::new(0.754_877_666, 0.569_840_291, 0.124_717_957);

pub(in crate::sdf) struct Soup {
    triangles: PatchBvh,
    /// Those that have no solid on either side, and how far they are grown, as the baker grows them.
    sheets: Option<(PatchBvh, f64)>,
}

impl Soup {
    /// The triangles are measured from `anchor`. `None` if there are too many.
    pub fn of_baked(baked: &BakedShape, anchor: Vec3) -> Option<Self> {
        let (triangles, caps) = match &baked.source {
            BakeSource::Mesh(mesh) => (Cow::from(&mesh.triangles), caps(&mesh.rim)),
            BakeSource::Isosurface(volume, level) => (
                isosurface::triangles(volume, *level, |point| point.cast().into())?.into(),
                Vec::new(),
            ),
        };
        let corners =
            |triangle: &Triangle| triangle.map(|own| Vec3::from(own.map(f64::from)) - anchor);
        let soup = Self::of(triangles.par_iter().chain(&caps).map(corners));
        let is_sheet = |&[a, b, c]: &[Vec3; 3]| {
            let Some(normal) = (b - a).cross(&(c - a)).try_normalize(0.0) else { return false };
            let beside = [-0.01, 0.01].map(|side| (a + b + c) / 3.0 + side * baked.cell * normal);
            beside.iter().all(|&p| soup.winding_number(p) == 0)
        };
        // A sheet's cap lies on the sheet, with nothing between them.
        if !caps.par_iter().map(corners).any(|cap| is_sheet(&cap)) {
            return Some(soup);
        }
        let sheets = Self::of(triangles.par_iter().map(corners).filter(is_sheet)).triangles;
        Some(Self { sheets: Some((sheets, baked.growth() * baked.cell)), ..soup })
    }

    pub fn of_polyhedron(polyhedron: &Polyhedron) -> Self {
        Self::of(polyhedron.corners().collect::<Vec<_>>().into_par_iter())
    }

    /// The word at which the triangles start, the nodes of their BVH, and then the triangles: each corner with
    /// one part of the normal.
    pub fn words(&self) -> Vec<Word> {
        let PatchBvh { nodes, patches } = &self.triangles;
        let nodes: &[Word] = bytemuck::cast_slice(nodes);
        let header = bytemuck::cast([1 + nodes.len() as u32, 0, 0, 0]);
        let triangles = patches
            .iter()
            .flat_map(|patch| &bytemuck::cast_slice::<_, Word>(std::slice::from_ref(patch))[..3]);
        [&header].into_iter().chain(nodes).chain(triangles).copied().collect()
    }

    /// Each edge becomes an upright wall, which a ray from z = 0 cannot pass over.
    pub fn of_outline(edges: &[Edge], anchor: Vec2, size: f64) -> Self {
        Self::of(edges.par_iter().flat_map_iter(|edge| {
            let [from, to] = edge.map(|end| end - anchor);
            let [a, b, c, d] = [from.push(-size), to.push(-size), to.push(size), from.push(size)];
            [[a, b, c], [a, c, d]]
        }))
    }

    fn of(triangles: impl ParallelIterator<Item = [Vec3; 3]>) -> Self {
        let patch = |corners @ [a, b, c]: [Vec3; 3]| {
            Some(Patch::flat(corners, (b - a).cross(&(c - a)).try_normalize(0.0)?))
        };
        Self { triangles: PatchBvh::new(triangles.filter_map(patch).collect()), sheets: None }
    }

    /// The distance to the nearest triangle, and its gradient. It is negative wherever the triangles wind
    /// around `p`, so it comes up to zero on a face that lies within another part.
    pub fn signed_distance(&self, p: Vec3) -> (f64, Vec3) {
        let to = |bvh: &PatchBvh, sign: f64, growth: f64| {
            let closest = bvh.closest(p);
            let direction = closest.offset.try_normalize(1e-12 * p.amax());
            let gradient = direction.map_or(closest.patch.mean_normal(), |own| sign * own);
            (sign * closest.distance - growth, gradient)
        };
        let solid = to(&self.triangles, if self.winding_number(p) == 0 { 1.0 } else { -1.0 }, 0.0);
        let sheet = self.sheets.as_ref().map(|(sheets, growth)| to(sheets, 1.0, *growth));
        sheet.filter(|sheet| sheet.0 < solid.0).unwrap_or(solid)
    }

    fn winding_number(&self, p: Vec3) -> i32 {
        if !self.triangles.nodes[0].aabb().holds(p) {
            return 0;
        }
        let crossing = |patch: &Patch| {
            let [a, b, c] = patch.corners().map(|corner| corner - p);
            let sides = [a.cross(&b), b.cross(&c), c.cross(&a)];
            let volume = sides[0].dot(&c);
            let is_met = sides.iter().all(|side| side.dot(&RAY) * volume > 0.0);
            i32::from(is_met) * volume.signum() as i32
        };
        self.triangles.along(p, RAY).map(crossing).sum()
    }

    /// Whether the triangles in a ball face more ways than those of a corner do, as around a hole.
    pub fn is_intricate(&self, centre: Vec3, radius: f64) -> bool {
        let mut normals = SmallVec::<[Vec3; 4]>::new();
        self.triangles.search(centre, radius, |found| {
            let normal = found.patch.mean_normal();
            if normals.iter().all(|known| known.dot(&normal) < 0.7) {
                normals.push(normal);
            }
            if normals.len() > 3 { 0.0 } else { radius }
        });
        normals.len() > 3
    }
}

/// Closes each hole of a mesh with a fan from the middle of its rim.
fn caps(rim: &[Triangle]) -> Vec<Triangle> {
    let (mut holes, mut edge_at) = (UnionFind::new(rim.len()), BTreeMap::new());
    for (index, edge) in (0..).zip(rim) {
        for end in edge {
            holes.unite(index, *edge_at.entry(end.map(f32::to_bits)).or_insert(index));
        }
    }
    let mut sums = vec![(Vec3::zeros(), 0.0); rim.len()];
    for (index, edge) in (0..).zip(rim) {
        let (sum, count) = &mut sums[holes.root(index)];
        (*sum, *count) = (*sum + Vec3::from(edge[0].map(f64::from)), *count + 1.0);
    }
    let cap = |(index, &[from, to, _]): (u32, &Triangle)| {
        let (sum, count) = sums[holes.root(index)];
        [to, from, (sum / count).cast().into()]
    };
    (0..).zip(rim).map(cap).collect()
}
