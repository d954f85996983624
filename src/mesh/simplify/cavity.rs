//! One operation that splits, collapses or flips an edge, moves a vertex, or cuts a handle: some triangles
//! give way to a fan for each rim (Loseille and Löhner, "Cavity-Based Operators for Mesh Adaptation", 2013).

use smallvec::{SmallVec, smallvec};

use super::Node;
use super::chunk::{Chunk, Fan, Wing};
use super::triangle::sides;
use crate::math::Vec3;

/// The vertices that are yet to be added have indices from this on.
const FIRST_NEW: u32 = u32::MAX - 0xffff;

/// A loop of edges, anticlockwise from outside.
pub(super) type Rim = SmallVec<[[u32; 2]; 12]>;

/// Triangles that hang together, and whose rims do not touch.
#[derive(Clone)]
pub(super) struct Cavity {
    pub triangles: SmallVec<[u32; 12]>,
    pub rims: SmallVec<[Rim; 1]>,
    /// The vertices that are on no rim.
    pub inner: SmallVec<[u32; 2]>,
}

/// A cavity, and the hub of the fan that is to fill each rim.
pub(super) struct Edit {
    pub cavity: Cavity,
    hubs: SmallVec<[(u32, Node); 1]>,
}

impl Cavity {
    /// By Euler's formula. Filling any other cavity changes the topology.
    pub fn is_disc(&self) -> bool {
        matches!(&self.rims[..], [rim] if self.triangles.len() + 2 == rim.len() + 2 * self.inner.len())
    }

    pub fn around(self, nodes: impl IntoIterator<Item = Node>) -> Edit {
        Edit { cavity: self, hubs: (FIRST_NEW..u32::MAX).zip(nodes).collect() }
    }
}

impl Edit {
    /// Each hub, and its triangles, which have no places yet.
    fn fans(&self) -> impl Iterator<Item = (u32, &Node, SmallVec<[Wing; 12]>)> {
        self.hubs.iter().zip(&self.cavity.rims).map(|((hub, node), rim)| {
            let far_edges = rim.iter().filter(|edge| !edge.contains(hub));
            (*hub, node, far_edges.map(|&edge| (0, *hub, edge)).collect())
        })
    }
}

impl Chunk<'_> {
    /// The triangles must hang together. `None` if their rims touch.
    pub fn cavity(&self, triangles: impl IntoIterator<Item = u32>) -> Option<Cavity> {
        let mut triangles: SmallVec<[u32; 12]> = triangles.into_iter().collect();
        triangles.sort_unstable();
        triangles.dedup();
        let edges: SmallVec<[_; 36]> =
            triangles.iter().flat_map(|&at| sides(self.triangle(at))).collect();
        let mut border: Rim =
            edges.iter().copied().filter(|&[from, to]| !edges.contains(&[to, from])).collect();
        let count_from = |vertex: u32| border.iter().filter(|edge| edge[0] == vertex).count();
        border.iter().all(|edge| count_from(edge[0]) == 1).then_some(())?;
        let mut inner: SmallVec<[u32; 2]> =
            edges.iter().map(|edge| edge[0]).filter(|&vertex| count_from(vertex) == 0).collect();
        inner.sort_unstable();
        inner.dedup();

        let mut rims = SmallVec::<[Rim; 1]>::new();
        while let Some(first) = border.pop() {
            let next = |last: &[u32; 2]| {
                let at = border.iter().position(|edge| edge[0] == last[1])?;
                Some(border.swap_remove(at))
            };
            rims.push(std::iter::successors(Some(first), next).collect());
        }
        Some(Cavity { triangles, rims, inner })
    }

    /// The triangles that have all of these vertices.
    pub fn triangles_with(&self, vertices: &[u32]) -> impl Iterator<Item = u32> {
        let has_others = |wing: &Wing| vertices[1..].iter().all(|other| wing.2.contains(other));
        self.wings_of(vertices[0]).filter(has_others).map(|wing| wing.0)
    }

    /// The triangles that can be reached from `first` across edges, through those that are `is_wanted`.
    /// `None` if they are more than `most`.
    pub fn flood(
        &self,
        first: u32,
        most: usize,
        is_wanted: impl Fn(u32) -> bool,
    ) -> Option<Vec<u32>> {
        let (mut found, mut done) = (vec![first], 0);
        while let Some(&at) = found.get(done) {
            for ends in sides(self.triangle(at)) {
                let next = self.triangles_with(&ends).find(|own| !found.contains(own));
                found.extend(next.filter(|&own| is_wanted(own)));
            }
            done += 1;
            (found.len() <= most).then_some(())?;
        }
        Some(found)
    }

    /// Turns an edge into the other diagonal of its two triangles.
    pub fn flip(&self, ends: [u32; 2]) -> Option<Edit> {
        let cavity = self.cavity(self.triangles_with(&ends)).filter(Cavity::is_disc)?;
        let hub = cavity.rims[0].iter().map(|edge| edge[0]).find(|own| !ends.contains(own))?;
        Some(Edit { cavity, hubs: smallvec![(hub, self.nodes[hub as usize].clone())] })
    }

    /// The corners of the triangles that an edit makes, each with its hub first.
    pub fn triangles_of(&self, edit: &Edit) -> impl Iterator<Item = [Vec3; 3]> {
        edit.fans().flat_map(move |(_, node, wings)| {
            wings
                .into_iter()
                .map(move |(_, _, [b, c])| [node.point(), self.point(b), self.point(c)])
        })
    }

    /// Whether the mesh stays manifold and uncrossed.
    pub fn allows(&self, edit: &Edit) -> bool {
        let owned: SmallVec<[_; 1]> = edit.fans().collect();
        let fans: SmallVec<[Fan; 1]> =
            owned.iter().map(|(hub, node, wings)| (*hub, node.point(), &wings[..])).collect();
        let is_fit = |&(hub, p, wings): &Fan| {
            // The edge that a flip makes may be there already.
            let is_shared =
                |end: u32| wings.iter().filter(|wing| wing.2.contains(&end)).count() > 1;
            let has_edge = |end: u32| self.triangles_with(&[hub, end]).next().is_some();
            self.bounds.holds(p.cast())
                && (hub >= FIRST_NEW
                    || !wings.iter().any(|own| is_shared(own.2[0]) && has_edge(own.2[0])))
        };
        let is_replaced = |own| edit.cavity.triangles.iter().any(|&at| self.triangle(at) == own);
        fans.iter().all(is_fit) && !self.would_cross(is_replaced, &fans)
    }

    /// Returns the places of the new triangles, in the order of [`Self::triangles_of`].
    pub fn apply(&mut self, edit: &Edit) -> SmallVec<[u32; 12]> {
        let (old, mut taken) = (&edit.cavity.triangles, SmallVec::new());
        old.iter().for_each(|&at| self.remove_triangle(at));
        for (hub, node, wings) in edit.fans() {
            let hub = if hub >= FIRST_NEW { self.add_vertex(node.clone()) } else { hub };
            for (_, _, [b, c]) in wings {
                let at = old.get(taken.len()).copied().unwrap_or(self.triangle_count());
                self.add_triangle(at, [hub, b, c]);
                taken.push(at);
            }
        }
        taken
    }
}
