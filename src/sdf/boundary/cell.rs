//! The patches of a level set in one cell, or the finding that the cell is too large for them.
//!
//! As in Kobbelt et al., "Feature Sensitive Surface Extraction from Volume Data" (2001), the normals at
//! the crossings of the cell's edges give the creases. Here arcs are first traced over each face, and
//! are then joined into loops that are filled. Every piece is checked against the tape, so a wrong
//! guess only splits the cell.

use smallvec::{SmallVec, smallvec};

use super::fill::{Loop, fill};
use super::level_set::{LevelSet, Parabola, Sample, Vertex, meeting_point};
use super::patch::Patch;
use crate::math::cube::{self, Edge};
use crate::math::{Aabb, Vec3};

/// Normals with a smaller cosine are first taken for the sides of a crease.
const CREASE_COSINE: f64 = 0.95;

pub(super) struct Cell<'a> {
    surface: LevelSet<'a>,
    aabb: Aabb,
    corners: SmallVec<[Sample; 8]>,
    /// Two for each edge, in the direction of its axis.
    crossings: [Option<Vertex>; 24],
}

/// The arcs from one crossing over a face, and the index of the crossing that they lead to.
type Path = (SmallVec<[Parabola; 2]>, usize);

impl<'a> Cell<'a> {
    /// For a flat level set, the box has no depth.
    pub fn new(surface: LevelSet<'a>, aabb: Aabb) -> Self {
        let axes = if surface.is_flat { 2 } else { 3 };
        let corners: SmallVec<[_; 8]> =
            aabb.corners()[..1 << axes].iter().map(|&p| surface.sample(p)).collect();
        let mut crossings = [None; 24];
        for (start, axis) in (0..corners.len()).flat_map(|at| (0..axes).map(move |axis| (at, axis)))
        {
            if start >> axis & 1 == 0 {
                let found = surface.crossings(corners[start], corners[start | 1 << axis]);
                crossings[2 * Edge::new(axis, start).index()..][..2].copy_from_slice(&found);
            }
        }
        Self { surface, aabb, corners, crossings }
    }

    /// `None` if they do not match the surface, or leave some of it out.
    pub fn patches(&self) -> Option<Vec<Patch>> {
        let (mut paths, mut patches) = ([const { None }; 24], Vec::new());
        if self.surface.is_flat {
            self.trace_face(2, 1, &mut paths)?;
            patches.extend(paths.iter().flatten().flat_map(|(arcs, _)| arcs).map(Parabola::patch));
        } else {
            (0..6).try_for_each(|face| self.trace_face(face / 2, face % 2, &mut paths))?;
            while let Some(mut at) = paths.iter().position(Option::is_some) {
                let mut arcs = Loop::new();
                while let Some((own, next)) = paths[at].take() {
                    arcs.extend(own);
                    at = next;
                }
                fill(&self.surface, &self.aabb, &arcs, &mut patches)?;
            }
        }
        let bound = 4.0 * self.surface.tolerance;
        let is_covered = |p: Vec3| {
            let mut found = patches.iter().filter_map(|patch: &Patch| patch.closest(p, bound));
            found.any(|(_, offset)| offset.norm() < bound)
        };
        let is_left_out = |vertex: Vertex| !is_covered(vertex.p) && self.surface.separates(vertex);
        (!self.projections().any(is_left_out)).then_some(patches)
    }

    /// Points of the surface, for a cell that is too small to split: at a cone's tip, for example.
    pub fn points(&self) -> Vec<Patch> {
        let crossings = self.crossings.iter().flatten().copied();
        let inner = self.projections().filter(|&vertex| self.surface.separates(vertex)).take(2);
        crossings.chain(inner).map(|vertex| Patch::flat([vertex.p; 3], vertex.normal)).collect()
    }

    /// The points in the cell that Newton's method finds from its centre and its corners.
    fn projections(&self) -> impl Iterator<Item = Vertex> {
        let project = |mut sample: Sample| {
            for _ in 0..6 {
                if sample.distance().abs() < 0.02 * self.surface.tolerance {
                    return Some(sample.vertex());
                }
                let aim = sample.vertex().p;
                let p = aim.sup(&self.aabb.min).inf(&self.aabb.max);
                if (p - aim).norm() > 0.5 * sample.distance().abs() {
                    break;
                }
                sample = self.surface.sample(p);
            }
            None
        };
        let centre = self.surface.sample(self.aabb.centre());
        [centre].into_iter().chain(self.corners.iter().copied()).filter_map(project)
    }

    /// Seen from outside the cell, a path starts where the face's rim enters the solid going anticlockwise.
    fn trace_face(&self, axis: usize, side: usize, paths: &mut [Option<Path>; 24]) -> Option<()> {
        let (corners, edges) = cube::face(axis, if self.surface.is_flat { 0 } else { side });
        let mut rim = SmallVec::<[usize; 8]>::new();
        for (place, edge) in edges.iter().enumerate() {
            let order = if place < 2 { [0, 1] } else { [1, 0] };
            let own = order.map(|which| 2 * edge.index() + which);
            rim.extend(own.into_iter().filter(|&index| self.crossings[index].is_some()));
        }
        if side == 0 {
            rim.reverse();
        }
        let outwards = Vec3::ith(axis, 2.0 * side as f64 - 1.0);
        let entries = (usize::from(self.corners[corners[0]].is_inside())..rim.len()).step_by(2);
        let paired = |turn: usize| -> Option<SmallVec<[(usize, Path); 4]>> {
            let path = |entry: usize| {
                let (from, to) = (rim[entry], rim[(entry + turn) % rim.len()]);
                Some((from, (self.arcs(self.crossings[from]?, self.crossings[to]?, outwards)?, to)))
            };
            entries.clone().map(path).collect()
        };
        // An entry leads to the exit after it, or to the one before it.
        let found = paired(1).or_else(|| (rim.len() > 2).then(|| paired(rim.len() - 1))?)?;
        found.into_iter().for_each(|(from, path)| paths[from] = Some(path));
        Some(())
    }

    fn arcs(&self, from: Vertex, to: Vertex, outwards: Vec3) -> Option<SmallVec<[Parabola; 2]>> {
        let arc = |from: Vertex, to: Vertex| {
            let forwards = (from.normal + to.normal).cross(&outwards).dot(&(to.p - from.p));
            let is_forwards = forwards > -self.surface.tolerance;
            is_forwards.then(|| self.surface.smooth_arc(from, to, Some(outwards.iamax())))?
        };
        let smooth = || Some(smallvec![arc(from, to)?]);
        let creased = || {
            let [near, far] = self.crease([from, to], outwards)?;
            Some(smallvec![arc(from, near)?, arc(far, to)?])
        };
        if from.normal.dot(&to.normal) < CREASE_COSINE {
            creased().or_else(smooth)
        } else {
            smooth().or_else(creased)
        }
    }

    /// Where the tangents at two crossings meet in their face. Tangents from nearer by then correct that.
    fn crease(&self, ends: [Vertex; 2], outwards: Vec3) -> Option<[Vertex; 2]> {
        let (face, tolerance) = (Vertex { p: ends[0].p, normal: outwards }, self.surface.tolerance);
        let (mut sides, mut p) = (ends, meeting_point([face, ends[0], ends[1]])?);
        for _ in 0..3 {
            let nearer = |side: Vertex| match (side.p - p).norm() > 4.0 * tolerance {
                true => self.surface.sample(side.p.lerp(&p, 0.75)).vertex(),
                false => side,
            };
            sides = sides.map(nearer);
            let before = std::mem::replace(&mut p, meeting_point([face, sides[0], sides[1]])?);
            if (p - before).norm() < 0.05 * tolerance {
                break;
            }
        }
        // On a smooth curve the tangents close in on one point, and become parallel.
        let angle = |[a, b]: [Vertex; 2]| (a.normal - b.normal).norm();
        let is_crease = angle(sides) > 0.4 * angle(ends)
            && self.aabb.grown(tolerance).holds(p)
            && self.surface.holds(p);
        is_crease.then(|| sides.map(|side| Vertex { p, ..side }))
    }
}
