//! The part of a mesh that is within one box, while it is simplified. All that it changes stays in the box, so it cannot cross what
//! another changes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use smallvec::SmallVec;

use super::partition::{Bounds, Region};
use super::{Limits, Node, Surface};
use crate::math::Vec3;
use crate::mesh::crossing::Triangle;

/// So many neighbouring triangles share a box, for the search for crossings, and so many of those boxes
/// share another.
const GROUP: usize = 16;
/// How near two triangles may come, in grains.
const MARGIN: f64 = 5e-5;
/// Cuts across creases are split in the passes whose longest edge is so many reaches. Earlier, most still collapse.
const SPLITTING: Range<f64> = 2.0..200.0;

type Ring = SmallVec<[u32; 12]>;

pub(super) struct Chunk<'a> {
    pub limits: &'a Limits,
    pub bounds: Bounds,
    pub nodes: Vec<Node>,
    /// For each vertex: its index in the whole mesh, the triangles around it, and whether they are all
    /// within the box, so that it may change.
    indices: Vec<u32>,
    rings: Vec<Ring>,
    pub is_free: Vec<bool>,
    triangles: Vec<[u32; 3]>,
    /// Empty for a triangle that is gone.
    boxes: Vec<Bounds>,
    groups: Vec<Bounds>,
    clusters: Vec<Bounds>,
    /// What a new vertex gets for an index. Every box counts on from the whole mesh's last.
    next_index: u32,
}

/// A triangle that a collapse keeps: its index, the corner that moves, and the two others in order.
pub(super) type Wing = (u32, u32, [u32; 2]);
/// A vertex, its new place, and the triangles that it is to have.
pub(super) type Fan<'a> = (u32, Vec3, &'a [Wing]);
/// The triangles whose first corner is in a chunk's box, and the vertices that may have changed.
pub(super) type Parts = (Vec<[u32; 3]>, Vec<(u32, Node)>);

impl<'a> Chunk<'a> {
    pub fn new(surface: &Surface, region: &Region, limits: &'a Limits) -> Self {
        let (mut known, mut indices) = (HashMap::with_capacity(region.triangles.len()), Vec::new());
        let mut local = |index: u32| {
            *known.entry(index).or_insert_with(|| {
                indices.push(index);
                indices.len() as u32 - 1
            })
        };
        let mut triangles: Vec<_> =
            region.triangles.iter().map(|triangle| triangle.map(&mut local)).collect();
        let nodes: Vec<_> =
            indices.iter().map(|&index| surface.nodes[index as usize].clone()).collect();
        sort_into_groups(&mut triangles, &nodes);

        let (mut rings, mut is_free) = (vec![Ring::new(); nodes.len()], vec![true; nodes.len()]);
        let mut boxes = Vec::with_capacity(triangles.len());
        for (index, triangle) in (0..).zip(&triangles) {
            let corners = triangle.map(|corner| nodes[corner as usize].position);
            let is_within = corners.iter().all(|&corner| region.bounds.holds(corner));
            for corner in triangle.map(|corner| corner as usize) {
                rings[corner].push(index);
                is_free[corner] &= is_within;
            }
            boxes.push(Bounds::around(corners));
        }
        let groups: Vec<_> = boxes.chunks(GROUP).map(hull).collect();
        let clusters = groups.chunks(GROUP).map(hull).collect();
        Self {
            limits,
            bounds: region.bounds,
            nodes,
            indices,
            rings,
            is_free,
            triangles,
            boxes,
            groups,
            clusters,
            next_index: surface.nodes.len() as u32,
        }
    }

    pub fn collapse_edges(&mut self, max_length: f64) {
        if SPLITTING.contains(&(max_length / self.limits.reach())) {
            let edges: Vec<_> =
                self.edges().filter(|&ends| self.entry(ends, f64::INFINITY).is_some()).collect();
            for ends in edges {
                self.split_cut(ends);
            }
        }
        let entries = self.edges().filter_map(|ends| self.entry(ends, max_length));
        // At first, most loops of three are around a few flat triangles, which collapse anyway.
        let cuts_handles = max_length >= self.limits.reach();
        let mut queue: BinaryHeap<_> = entries.collect();
        while let Some(entry @ Reverse((_, ends))) = queue.pop() {
            if self.entry(ends, max_length) != Some(entry) {
                continue;
            }
            let changed = match self.collapse(ends) {
                Some(kept) => &[kept][..],
                None if cuts_handles && self.cut_handle(ends).is_some() => &ends,
                None => &[],
            };
            for &hub in changed {
                queue.extend(
                    self.wings_of(hub).filter_map(|wing| self.entry([hub, wing.2[0]], max_length)),
                );
            }
        }
    }

    pub fn into_parts(self) -> Parts {
        let is_own = |(triangle, aabb): &(&[u32; 3], &Bounds)| {
            aabb.meets(aabb) && self.bounds.holds(self.nodes[triangle[0] as usize].position)
        };
        let own = self.triangles.iter().zip(&self.boxes).filter(is_own);
        let triangles =
            own.map(|(triangle, _)| triangle.map(|corner| self.indices[corner as usize])).collect();
        let nodes = self.indices.into_iter().zip(self.nodes).zip(self.is_free);
        (triangles, nodes.filter_map(|(node, is_free)| is_free.then_some(node)).collect())
    }

    pub fn edges(&self) -> impl Iterator<Item = [u32; 2]> {
        self.triangles
            .iter()
            .flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]])
            .filter(|[from, to]| from < to)
    }

    /// An edge's place in the queue, if it may be collapsed. A positive float's bits are in its order.
    fn entry(&self, ends: [u32; 2], max_length: f64) -> Option<Reverse<(u32, [u32; 2])>> {
        let [from, to] = ends.map(|end| end as usize);
        let length = (self.nodes[from].position - self.nodes[to].position).norm();
        let is_due = self.is_free[from] && self.is_free[to] && f64::from(length) <= max_length;
        is_due.then_some(Reverse((length.to_bits(), ends)))
    }

    pub fn wings_of(&self, hub: u32) -> impl Iterator<Item = Wing> {
        self.rings[hub as usize].iter().map(move |&at| {
            let [a, b, c] = self.triangles[at as usize];
            (
                at,
                hub,
                if hub == a {
                    [b, c]
                } else if hub == b {
                    [c, a]
                } else {
                    [a, b]
                },
            )
        })
    }

    pub fn point(&self, vertex: u32) -> Vec3 {
        self.nodes[vertex as usize].point()
    }

    /// Whether the fans would cross anything, in place of the triangles that are replaced.
    pub fn would_cross(&self, is_replaced: impl Fn([u32; 3]) -> bool, fans: &[Fan]) -> bool {
        let margin = MARGIN * self.limits.grain;
        let mut new = SmallVec::<[(Triangle, Bounds); 12]>::new();
        for &(hub, p, wings) in fans {
            for &(_, _, [b, c]) in wings {
                let own = Triangle::new([hub, b, c], [p, self.point(b), self.point(c)]);
                if own.is_degenerate() || new.iter().any(|(other, _)| own.crosses(other, margin)) {
                    return true;
                }
                let corners =
                    [p.cast(), self.nodes[b as usize].position, self.nodes[c as usize].position];
                new.push((own, Bounds::around(corners)));
            }
        }
        let all = new.iter().fold(Bounds::EMPTY, |all, (_, own)| all.hull(own));
        let clusters = meeting(&self.clusters, 0..self.clusters.len(), &all);
        let groups = clusters.flat_map(|at| meeting(&self.groups, members(at), &all));
        groups.flat_map(|at| meeting(&self.boxes, members(at), &all)).any(|at| {
            let indices = self.triangles[at];
            if is_replaced(indices) {
                return false;
            }
            let (corners, mut other) = (indices.map(|index| self.point(index)), None);
            new.iter().any(|(own, aabb)| {
                aabb.meets(&self.boxes[at])
                    && !own.has_beside_it(indices, corners, margin)
                    && own.crosses(
                        other.get_or_insert_with(|| Triangle::new(indices, corners)),
                        margin,
                    )
            })
        })
    }

    /// Puts the fans in place of the triangles around the `old` vertices. Their hubs are among those.
    pub fn replace<const COUNT: usize>(
        &mut self,
        old: &[u32],
        fans: &[Fan; COUNT],
        nodes: [Node; COUNT],
    ) {
        for &vertex in old {
            self.is_free[vertex as usize] = false;
            for at in std::mem::take(&mut self.rings[vertex as usize]) {
                let triangle = self.triangles[at as usize];
                if triangle.iter().filter(|corner| old.contains(corner)).count() > 1 {
                    self.remove_triangle(at);
                }
            }
        }
        for (&(hub, _, wings), node) in fans.iter().zip(nodes) {
            (self.nodes[hub as usize], self.is_free[hub as usize]) = (node, true);
            self.rings[hub as usize] = wings.iter().map(|wing| wing.0).collect();
            wings.iter().for_each(|&(at, _, [b, c])| self.place(at as usize, [hub, b, c]));
        }
    }

    pub fn triangle_count(&self) -> u32 {
        self.triangles.len() as u32
    }

    pub fn triangle(&self, at: u32) -> [u32; 3] {
        self.triangles[at as usize]
    }

    pub fn corners(&self, at: u32) -> [Vec3; 3] {
        self.triangle(at).map(|vertex| self.point(vertex))
    }

    pub fn add_vertex(&mut self, node: Node) -> u32 {
        self.indices.push(self.next_index);
        self.next_index += 1;
        self.nodes.push(node);
        self.rings.push(Ring::new());
        self.is_free.push(true);
        self.nodes.len() as u32 - 1
    }

    pub fn remove_triangle(&mut self, at: u32) {
        self.boxes[at as usize] = Bounds::EMPTY;
        for corner in self.triangle(at) {
            self.rings[corner as usize].retain(|own| *own != at);
        }
    }

    /// `at` is the place of one that is gone, or the next after the last.
    pub fn add_triangle(&mut self, at: u32, triangle: [u32; 3]) {
        if at == self.triangle_count() {
            self.triangles.push(triangle);
            self.boxes.push(Bounds::EMPTY);
            self.groups.resize(self.boxes.len().div_ceil(GROUP), Bounds::EMPTY);
            self.clusters.resize(self.groups.len().div_ceil(GROUP), Bounds::EMPTY);
        }
        triangle.into_iter().for_each(|corner| self.rings[corner as usize].push(at));
        self.place(at as usize, triangle);
    }

    fn place(&mut self, at: usize, triangle: [u32; 3]) {
        let corners = triangle.map(|corner| self.nodes[corner as usize].position);
        (self.triangles[at], self.boxes[at]) = (triangle, Bounds::around(corners));
        for aabb in [&mut self.groups[at / GROUP], &mut self.clusters[at / GROUP / GROUP]] {
            *aabb = aabb.hull(&self.boxes[at]);
        }
    }
}

/// The places of what a group or a cluster holds.
fn members(at: usize) -> Range<usize> {
    GROUP * at..GROUP * (at + 1)
}

/// The places of the boxes in a range that meet `aabb`.
fn meeting(boxes: &[Bounds], places: Range<usize>, aabb: &Bounds) -> impl Iterator<Item = usize> {
    let first = places.start;
    places.zip(&boxes[first..]).filter(|(_, own)| own.meets(aabb)).map(|(at, _)| at)
}

fn hull(boxes: &[Bounds]) -> Bounds {
    boxes.iter().fold(Bounds::EMPTY, |all, own| all.hull(own))
}

/// Halves the triangles along their longest side, until each group's are near each other.
fn sort_into_groups(triangles: &mut [[u32; 3]], nodes: &[Node]) {
    if triangles.len() <= GROUP {
        return;
    }
    let position = |triangle: &[u32; 3]| nodes[triangle[0] as usize].position;
    let sample = triangles.iter().step_by(triangles.len() / 16).map(position);
    let unit = if triangles.len() > GROUP * GROUP { GROUP * GROUP } else { GROUP };
    let (axis, half) =
        (Bounds::around(sample).longest_axis(), (triangles.len() / 2).next_multiple_of(unit));
    triangles.select_nth_unstable_by(half, |a, b| position(a)[axis].total_cmp(&position(b)[axis]));
    let (first, second) = triangles.split_at_mut(half);
    sort_into_groups(first, nodes);
    sort_into_groups(second, nodes);
}
