//! The edits that might bring a stray triangle nearer to the surface.
//!
//! They start clean, with each new vertex where tangent planes meet. They grow bolder with each round that
//! has failed there.

use smallvec::{SmallVec, smallvec};

use super::Node;
use super::cavity::{Cavity, Edit, Rim};
use super::chunk::Chunk;
use super::deviation::Deviation;
use super::facet::{self, Facet};
use super::triangle::{self, nearest_on_segment, normal_and_altitude, sides};
use crate::math::Vec3;

/// After so many failures, a vertex may go anywhere nearby.
const TO_WANDER: u8 = 1;
/// After so many, triangles may fold, as at the edge of a blade.
const TO_FOLD: u8 = 2;
/// After so many, handles may be cut.
const TO_EXCISE: u8 = 2;
/// After so many, a spike may be drawn back, and a splinter dropped.
const TO_RETREAT: u8 = 6;
/// A splinter's volume over its area is under this many grains. A ball of the thinnest wall's width has 0.16.
const MAX_SPLINTER: f64 = 0.12;
/// How narrow a new triangle may be, in grains, unless it replaces one that is narrower.
const MIN_ALTITUDE: f64 = 0.01;
/// Two triangles on one edge are folded if their normals' cosine is below this.
const FOLDED: f64 = -0.7;
const EXCISIONS: usize = 8;
const MAX_EXCISED: usize = 128;
/// One edit cannot turn a body of more triangles inside out.
const MAX_INVERTED: usize = 24;
/// So many of the planes around a cavity are tried for its hub.
const PLANE_TRIALS: usize = 8;

/// A triangle that is too far from the surface.
pub(super) struct Stray {
    pub at: u32,
    /// Its furthest point, and a vertex on the surface nearest to that.
    pub point: Vec3,
    pub nearest: Node,
    /// How many rounds have gained nothing here.
    pub failures: u8,
}

pub(super) struct Proposer<'a> {
    pub chunk: &'a Chunk<'a>,
    /// For each of the chunk's triangles.
    pub deviations: &'a [Deviation],
    pub stray: &'a Stray,
    /// The place in a sequence of numbers that decide what is tried.
    pub index: u32,
}

impl Proposer<'_> {
    /// Up to `count` splits, collapses, moves and flips, and then any excisions.
    pub fn edits(&mut self, count: usize) -> Vec<Edit> {
        let (chunk, &Stray { at, point, failures, .. }) = (self.chunk, self.stray);
        let mut starts = vec![(chunk.cavity([at]), point)];
        for ends @ [from, to] in sides(chunk.triangle(at)) {
            let foot = nearest_on_segment(ends.map(|end| chunk.point(end)), point);
            starts.push((chunk.cavity(chunk.triangles_with(&ends)), foot));
            starts.push((chunk.cavity(chunk.triangles_with(&[from])), chunk.point(from)));
            if ends.iter().all(|&end| !chunk.nodes[end as usize].is_pinned) {
                let both = chunk.wings_of(from).chain(chunk.wings_of(to));
                starts.push((chunk.cavity(both.map(|wing| wing.0)), foot));
            }
        }
        let mut edits: Vec<_> =
            sides(chunk.triangle(at)).into_iter().filter_map(|ends| chunk.flip(ends)).collect();
        for (cavity, start) in starts {
            let Some(cavity) = cavity.filter(Cavity::is_disc) else { continue };
            edits.extend(
                self.hubs(&cavity, start).into_iter().map(|hub| cavity.clone().around([hub])),
            );
        }
        edits.sort_by_cached_key(|_| self.next_numbers().x.to_bits());
        let mut edits: Vec<_> =
            edits.into_iter().filter(|edit| self.is_fit(edit)).take(count).collect();
        if failures >= TO_EXCISE && chunk.limits.is_fine() {
            edits.extend((0..EXCISIONS).filter_map(|_| self.excision()));
        }
        edits
    }

    /// Splits the longest edge near the stray point. That changes no shape, but gives later edits more freedom.
    pub fn refinement(&self) -> Option<Edit> {
        let (chunk, stray) = (self.chunk, self.stray);
        let length = |&[from, to]: &[u32; 2]| (chunk.point(from) - chunk.point(to)).norm();
        let long = sides(chunk.triangle(stray.at))
            .into_iter()
            .filter(|ends| length(ends) > chunk.limits.tolerance);
        let ends = long.max_by(|a, b| length(a).total_cmp(&length(b)))?;
        let [a, b] = ends.map(|end| chunk.point(end));
        let foot = nearest_on_segment([a, b], stray.point);
        let p = foot + (0.5 * (a + b) - foot).cap_magnitude(chunk.limits.reach());
        let facets =
            facet::distinct(ends.iter().flat_map(|&end| &chunk.nodes[end as usize].facets));
        let node = Node { position: p.cast(), is_pinned: false, facets };
        Some(chunk.cavity(chunk.triangles_with(&ends))?.around([node]))
            .filter(|edit| self.is_fit(edit))
    }

    /// Replaces all the triangles near the stray. That can close a pinhole or cut a strut, such as a lattice
    /// leaves where a wall or a gap is as thin as its cells.
    fn excision(&mut self) -> Option<Edit> {
        let (u, chunk, stray) = (self.next_numbers(), self.chunk, self.stray);
        let radius = chunk.limits.grain * (0.3 + u.x * (1.0 + f64::from(stray.failures) / 8.0));
        let is_near = |at: u32| {
            chunk.corners(at).iter().all(|corner| (corner - stray.point).norm() < radius)
                || self.deviations[at as usize].error() > chunk.limits.tolerance * (0.6 + 0.4 * u.y)
        };
        let cavity = chunk.cavity(chunk.flood(stray.at, MAX_EXCISED, is_near)?)?;
        let hub = |rim: &Rim| {
            let sum: Vec3 = rim.iter().map(|edge| chunk.point(edge[0])).sum();
            Node {
                position: (sum / rim.len() as f64).cast(),
                ..chunk.nodes[rim[0][0] as usize].clone()
            }
        };
        let hubs: Vec<_> = cavity.rims.iter().map(hub).collect();
        Some(cavity.around(hubs)).filter(|edit| self.is_fit(edit))
    }

    /// Where the hub of a disc might go from `start`: to a face, a crease and a corner, and later elsewhere.
    fn hubs(&mut self, cavity: &Cavity, start: Vec3) -> Vec<Node> {
        let (chunk, stray, limits) = (self.chunk, self.stray, self.chunk.limits);
        let way = stray.nearest.point() - stray.point;
        let mut planes: SmallVec<[Facet; 3]> = smallvec![stray.nearest.facets[0]];
        let mut ways = vec![match cavity.inner.len() {
            0 => facet::nearest_point(&planes, start) - start,
            _ => way * self.next_numbers().x,
        }];
        let vertices: Vec<_> = cavity.triangles.iter().flat_map(|&at| chunk.triangle(at)).collect();
        for _ in 0..PLANE_TRIALS {
            let u = self.next_numbers();
            let plane = pick(&chunk.nodes[*pick(&vertices, u.x) as usize].facets, u.y);
            if planes.len() < 3 && facet::is_new_near(plane, &planes, start, limits) {
                planes.push(*plane);
                // The faces of a thin wedge meet far away.
                let to_crease = facet::nearest_point(&planes, start) - start;
                ways.push(to_crease.cap_magnitude(limits.reach() * (0.3 + u.z)));
            }
        }
        if stray.failures >= TO_WANDER {
            let [u, v] = [self.next_numbers(), self.next_numbers()];
            let to_rim = chunk.point(pick(&cavity.rims[0], u.x)[0]) - start;
            ways.extend(
                (!cavity.inner.is_empty()).then(|| u.y * to_rim.cap_magnitude(limits.reach())),
            );
            ways.push(3.0 * way.norm() * v.add_scalar(-0.5));
        }

        let inner = || cavity.inner.iter().map(|&vertex| &chunk.nodes[vertex as usize]);
        let facets = facet::distinct(inner().flat_map(|node| &node.facets).chain(&planes));
        let node = |way: Vec3| Node {
            position: (start + way).sup(&limits.region.min).inf(&limits.region.max).cast(),
            is_pinned: inner().any(|node| node.is_pinned),
            facets: facets.clone(),
        };
        ways.into_iter().map(node).collect()
    }

    fn is_fit(&self, edit: &Edit) -> bool {
        let (chunk, failures) = (self.chunk, self.stray.failures);
        let altitude = |corners| normal_and_altitude(corners).1;
        let old = edit.cavity.triangles.iter().map(|&at| 0.5 * altitude(chunk.corners(at)));
        let least = old.fold(MIN_ALTITUDE * chunk.limits.grain, f64::min);
        let keeps_features = match edit.cavity.rims.len() {
            0 => failures >= TO_RETREAT && self.is_splinter(&edit.cavity),
            _ => edit.cavity.inner.iter().all(|&vertex| self.passes_by(edit, vertex)),
        };
        keeps_features
            && chunk.triangles_of(edit).all(|own| altitude(own) > least)
            && (failures >= TO_FOLD || !self.folds(edit))
            && !self.inverts(edit)
            && chunk.allows(edit)
    }

    /// Whether a whole body or void is too thin to be kept.
    fn is_splinter(&self, cavity: &Cavity) -> bool {
        let triangles = || cavity.triangles.iter().map(|&at| self.chunk.corners(at));
        let area: f64 = triangles().map(|[a, b, c]| 0.5 * (b - a).cross(&(c - a)).norm()).sum();
        volume(triangles(), self.stray.point).abs() < MAX_SPLINTER * self.chunk.limits.grain * area
    }

    /// Whether an edit would turn a small body into a void, or the reverse.
    fn inverts(&self, edit: &Edit) -> bool {
        let (chunk, &Stray { at, point, .. }) = (self.chunk, self.stray);
        let Some(body) = chunk.flood(at, MAX_INVERTED, |_| true) else { return false };
        let of = |places: &[u32]| volume(places.iter().map(|&at| chunk.corners(at)), point);
        let after =
            of(&body) - of(&edit.cavity.triangles) + volume(chunk.triangles_of(edit), point);
        !edit.cavity.rims.is_empty() && after * of(&body) <= 0.0
    }

    /// Whether the mesh stays near a vertex that an edit removes. The distance to the surface alone would
    /// let edits wear corners away.
    fn passes_by(&self, edit: &Edit, vertex: u32) -> bool {
        let chunk = self.chunk;
        let error_in = |at: u32| {
            let corner = chunk.triangle(at).iter().position(|&own| own == vertex);
            f64::from(self.deviations[at as usize].at_corners[corner.unwrap_or_default()])
        };
        let error = chunk.triangles_with(&[vertex]).map(error_in).fold(0.0, f64::max);
        // Only a fine tolerance shows the stump of a real wall or rod as a stray, which grows back.
        let retreats = chunk.limits.is_fine() && self.stray.failures >= TO_RETREAT;
        let allowed = error + if retreats { chunk.limits.reach() } else { chunk.limits.tolerance };
        chunk.triangles_of(edit).any(|own| triangle::distance(own, chunk.point(vertex)) <= allowed)
    }

    /// Whether an edit makes a fold that is sharper than any it removes.
    fn folds(&self, edit: &Edit) -> bool {
        let (chunk, old) = (self.chunk, &edit.cavity.triangles);
        let beyond = |ends: &[u32; 2]| chunk.triangles_with(ends).find(|at| !old.contains(at));
        let around = edit.cavity.rims.iter().flatten().filter_map(beyond);
        let around: Vec<_> = around.map(|at| chunk.corners(at)).collect();
        let least_cosine = |own: Vec<[Vec3; 3]>| {
            let pairs = own.iter().flat_map(|&a| own.iter().chain(&around).map(move |&b| [a, b]));
            let beside =
                pairs.filter(|[a, b]| a.iter().filter(|corner| b.contains(corner)).count() == 2);
            let normals = beside.map(|pair| pair.map(|corners| normal_and_altitude(corners).0));
            normals.map(|[a, b]| a.dot(&b)).fold(1.0, f64::min)
        };
        let new = least_cosine(chunk.triangles_of(edit).collect());
        new < FOLDED && new < least_cosine(old.iter().map(|&at| chunk.corners(at)).collect()) - 0.02
    }

    /// Roberts' R3 sequence.
    fn next_numbers(&mut self) -> Vec3 {
        self.index += 1;
        let steps = Vec3::new(0.819_172_513, 0.671_043_607, 0.549_700_478);
        steps.map(|step| (step * f64::from(self.index)).fract())
    }
}

/// The signed volume of the cones from `apex` to these triangles.
fn volume(triangles: impl Iterator<Item = [Vec3; 3]>, apex: Vec3) -> f64 {
    triangles.map(|[a, b, c]| (a - apex).dot(&(b - apex).cross(&(c - apex))) / 6.0).sum()
}

fn pick<T>(items: &[T], u: f64) -> &T {
    &items[(u * items.len() as f64) as usize]
}
