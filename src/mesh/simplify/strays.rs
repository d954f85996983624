//! Measures a mesh against the SDF, and mends it where it strays from the surface.
//!
//! Collapses know only the tangent planes at the vertices. Those miss what lies between them, such as a
//! small face that cuts a corner off. A vertex that strays is moved, and an edge or a triangle is split.

use foldhash::HashMap;
use rayon::prelude::*;

use super::chunk::Chunk;
use super::{Limits, Node, Surface};
use crate::error::Result;
use crate::math::Vec3;

/// A sample strays beyond this share of the tolerance. The rest is for the points between samples.
const SAMPLE_SHARE: f64 = 0.75;
/// An edge is sampled at these shares of its length. Each round shifts them, since a split may be refused.
const EDGE_SHARES: [f64; 3] = [0.25, 0.5, 0.75];
const SHIFTS: [f64; 9] = [0.0, 0.0, 0.08, -0.08, 0.16, -0.16, 0.04, -0.12, 0.0];
/// The nearest point is sought in few directions, so its distance can come out this many times too long.
const OVERESTIMATE: f64 = 1.15;
/// A repair may leave this share of its error. One that went to the wrong side of a narrow groove would add to it.
const MAX_ERROR_LEFT: f64 = 0.95;
const SAMPLES_AT_ONCE: usize = 1 << 18;

/// A point of the mesh, and the unit normal there.
#[derive(Clone, Copy)]
pub(in crate::mesh) struct MeshPoint {
    pub point: Vec3,
    pub normal: Vec3,
}

/// The ends of an edge, the lesser first, or one vertex twice.
type Ends = [u32; 2];

/// A place to measure the mesh at. If it strays, the point `start` of `ends` is taken to the surface.
struct Sample {
    place: MeshPoint,
    ends: Ends,
    start: MeshPoint,
}

/// A vertex on the surface for the point `start`, near which the mesh is `error` from the surface.
struct Repair {
    start: MeshPoint,
    node: Node,
    error: f64,
}

fn sides(&[a, b, c]: &[u32; 3]) -> [Ends; 3] {
    [[a, b], [b, c], [c, a]].map(|[a, b]| [a.min(b), a.max(b)])
}

impl Surface {
    /// `project` gives the vertex on the surface that is nearest to each point, if that is between two
    /// distances. Returns the worst point that is still beyond the tolerance, and its distance.
    pub fn mend_strays(
        &mut self,
        limits: &Limits,
        mut project: impl FnMut(&[MeshPoint], f64, f64) -> Result<Vec<Option<Node>>>,
    ) -> Result<Option<(Vec3, f64)>> {
        let (near, far) = (SAMPLE_SHARE * limits.tolerance, 2.0 * limits.tolerance + limits.grain);
        for (round, shift) in SHIFTS.into_iter().enumerate() {
            let mut repairs = HashMap::<Ends, Repair>::default();
            for batch in self.samples(shift).chunks(SAMPLES_AT_ONCE) {
                let places: Vec<_> = batch.iter().map(|sample| sample.place).collect();
                let with_error = |(sample, nearest): (_, Option<Node>)| {
                    let &Sample { place, ends, start } = sample;
                    Some((ends, start, (nearest?.point() - place.point).norm()))
                };
                let strays: Vec<_> =
                    batch.iter().zip(project(&places, near, far)?).filter_map(with_error).collect();
                let starts: Vec<_> = strays.iter().map(|&(_, start, _)| start).collect();
                for ((ends, start, error), node) in
                    strays.into_iter().zip(project(&starts, 0.0, far)?)
                {
                    let is_worst = repairs.get(&ends).is_none_or(|old| error > old.error);
                    repairs.extend(
                        node.filter(|_| is_worst).map(|node| (ends, Repair { start, node, error })),
                    );
                }
            }
            if repairs.is_empty() || round == SHIFTS.len() - 1 {
                let worst = repairs.values().max_by(|a, b| a.error.total_cmp(&b.error));
                let worst = worst.filter(|own| own.error > OVERESTIMATE * limits.tolerance);
                return Ok(worst.map(|own| (own.start.point, own.error)));
            }
            self.nodes.iter_mut().for_each(|node| node.is_checked = true);
            // A repair that is refused, or lies at the border of a box, is tried again in the next round.
            repairs.keys().flatten().for_each(|&end| self.nodes[end as usize].is_checked = false);
            let (owners, places): (Vec<_>, Vec<_>) = self.after(&repairs).unzip();
            for ((ends, place), nearest) in
                owners.iter().zip(&places).zip(project(&places, near, far)?)
            {
                let error = nearest.map_or(0.0, |node| (node.point() - place.point).norm());
                if repairs.get(ends).is_some_and(|repair| error > MAX_ERROR_LEFT * repair.error) {
                    repairs.remove(ends);
                }
            }
            self.edit_chunks(limits, round, true, |chunk| chunk.repair(&repairs));
            self.drop_unused_nodes();
        }
        Ok(None)
    }

    /// Points of the triangles that each repair would make.
    fn after(&self, repairs: &HashMap<Ends, Repair>) -> impl Iterator<Item = (Ends, MeshPoint)> {
        self.triangles.iter().flat_map(move |triangle| {
            let own = sides(triangle).into_iter().chain(triangle.map(|corner| [corner; 2]));
            own.filter_map(|ends| Some((ends, repairs.get(&ends)?))).flat_map(
                move |(ends, repair)| {
                    let (new, normal) = (repair.node.point(), repair.start.normal);
                    let kept = sides(triangle)
                        .into_iter()
                        .filter(move |side| !ends.iter().all(|end| side.contains(end)));
                    kept.flat_map(move |side| {
                        let [a, b] = side.map(|end| self.nodes[end as usize].point());
                        let points = [a, b, a.lerp(&b, 0.5)]
                            .map(|far| [0.2, 0.5].map(|share| new.lerp(&far, share)));
                        points
                            .into_iter()
                            .flatten()
                            .map(move |point| (ends, MeshPoint { point, normal }))
                    })
                },
            )
        })
    }

    /// Samples of the vertices that are not yet checked, and of their edges and triangles.
    fn samples(&self, shift: f64) -> Vec<Sample> {
        let is_due =
            |vertices: &[u32]| vertices.iter().any(|&at| !self.nodes[at as usize].is_checked);
        let point = |vertex: u32| self.nodes[vertex as usize].point();
        let unit = |vector: Vec3| vector.try_normalize(0.0).unwrap_or_default();
        let normal = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(point);
            unit((b - a).cross(&(c - a)))
        };
        let triangles = || self.triangles.iter().filter(|triangle| is_due(*triangle));
        let mut normals = HashMap::<Ends, Vec3>::default();
        for triangle in triangles() {
            let (own, corners) = (normal(triangle), triangle.map(|corner| [corner; 2]));
            sides(triangle)
                .into_iter()
                .chain(corners)
                .for_each(|ends| *normals.entry(ends).or_default() += own);
        }
        let between = |ends: Ends, share: f64| MeshPoint {
            point: point(ends[0]).lerp(&point(ends[1]), share + shift),
            normal: unit(normals[&ends]),
        };

        let of_ends = |ends: Ends| {
            let shares = &EDGE_SHARES[..if ends[0] == ends[1] { 1 } else { EDGE_SHARES.len() }];
            shares.iter().map(move |&share| between(ends, share)).map(move |place| Sample {
                place,
                ends,
                start: place,
            })
        };
        let due = normals.par_iter().map(|(&ends, _)| ends).filter(|ends| is_due(ends));
        let mut samples: Vec<_> = due.flat_map_iter(of_ends).collect();
        samples.extend(triangles().map(|triangle| {
            let length = |&[a, b]: &Ends| (point(a) - point(b)).norm();
            let [first, others @ ..] = sides(triangle);
            let ends =
                others.into_iter().fold(first, |a, b| if length(&b) > length(&a) { b } else { a });
            let centre = triangle.map(point).iter().sum::<Vec3>() / 3.0;
            Sample {
                place: MeshPoint { point: centre, normal: normal(triangle) },
                ends,
                start: between(ends, 0.5),
            }
        }));
        samples
    }
}

impl Chunk<'_> {
    /// Moves vertices, and then splits the edges whose ends have stayed.
    fn repair(&mut self, repairs: &HashMap<Ends, Repair>) {
        let due = |ends: [u32; 2]| {
            let [a, b] = ends.map(|end| self.indices[end as usize]);
            let repair = repairs.get(&[a.min(b), a.max(b)])?;
            ends.iter().all(|&end| self.is_free[end as usize]).then_some((ends, repair))
        };
        let vertices = (0..self.nodes.len() as u32).map(|vertex| [vertex; 2]);
        let (due, mut moved): (Vec<_>, Vec<u32>) =
            (vertices.chain(self.edges()).filter_map(due).collect(), Vec::new());
        for (ends @ [from, to], Repair { start, node, .. }) in due {
            if ends.iter().any(|end| moved.binary_search(end).is_ok()) {
                continue;
            }
            // A narrow triangle folds over if its corner goes far sideways, so that may go part of the way.
            let (way, region) = (node.point() - start.point, self.limits.region);
            let is_done = [way, 0.6 * way].into_iter().any(|way| {
                let position = (start.point + way).sup(&region.min).inf(&region.max).cast();
                let node = Node { position, ..node.clone() };
                let p = node.point();
                let is_upright =
                    |[b, c]: [Vec3; 2], normal| (b - p).cross(&(c - p)).dot(&normal) > 0.0;
                match from == to {
                    true => self.move_vertex(from, p, is_upright).is_some(),
                    false => self.split(ends, node, is_upright).is_some(),
                }
            });
            moved.extend((is_done && from == to).then_some(from));
        }
    }

    /// Like [`Self::split`], for a vertex that keeps its planes.
    fn move_vertex(
        &mut self,
        hub: u32,
        p: Vec3,
        is_sound: impl Fn([Vec3; 2], Vec3) -> bool,
    ) -> Option<()> {
        let (old, wings) = (self.point(hub), self.wings_of(hub).collect::<Vec<_>>());
        let mut corners = wings.iter().map(|wing| wing.2.map(|corner| self.point(corner)));
        let fans = [(hub, p, &wings[..])];
        let is_fit = corners.all(|[b, c]| is_sound([b, c], (b - old).cross(&(c - old))))
            && self.bounds.holds(p.cast())
            && !self.would_cross(|triangle| triangle.contains(&hub), &fans);
        let node = Node { position: p.cast(), ..self.nodes[hub as usize].clone() };
        is_fit.then(|| self.replace(&[hub], &fans, [node]))
    }
}
