//! The tangent planes that a vertex stands for, and how well triangles follow them.

use nalgebra::{Matrix3, Vector3};
use smallvec::SmallVec;

use super::Limits;
use crate::math::Vec3;
use crate::mesh::Color;

/// Cosines of the angles within which two planes are parallel, are merged, and are of one smooth face.
const PARALLEL: f32 = 0.999_96;
const MERGED: f32 = 0.998_6;
const SAME_FACE: f32 = 0.966;
/// A triangle faces the way of a plane if their normals' cosine is above this.
const FACING: f64 = 0.2;
// Shares of the tolerance: how far apart merged planes are, and how far a vertex is from its own.
const MERGED_SHARE: f64 = 0.1;
const VERTEX_SHARE: f64 = 0.45;
/// A tangent plane at one end of a chord misses the other by four times the chord's sagitta. This leaves
/// room for the ends' own errors.
const CHORD_SHARE: f64 = 1.8;
/// Colours are merged within this many levels of sRGB, and blend within this many.
const MERGED_LEVELS: u8 = 8;
const BLENDED_LEVELS: u8 = 32;
const MAX_FACETS: usize = 48;
/// Holds a vertex back along the directions that its planes leave nearly free.
const DAMPING: f64 = 2e-4;

pub(super) type Facets = SmallVec<[Facet; 1]>;
/// A corner of a triangle.
pub(super) type Corner<'a> = (Vec3, &'a [Facet]);

#[derive(Clone, Copy)]
pub(super) struct Facet {
    pub point: Vector3<f32>,
    /// Zero for a point on a crease, which gives way to any other.
    pub normal: Vector3<f32>,
    /// The inverse of the normal's variance, up to a factor.
    pub weight: f32,
    pub color: Color,
}

pub(super) fn widened(vector: Vector3<f32>) -> Vec3 {
    Vec3::new(vector.x.into(), vector.y.into(), vector.z.into())
}

impl Facet {
    pub fn height(&self, p: Vec3) -> f64 {
        widened(self.normal).dot(&(p - widened(self.point)))
    }

    fn is_within(&self, other: &Self, cosine: f32, levels: u8) -> bool {
        self.normal.dot(&other.normal) > cosine
            && (0..3).all(|channel| self.color[channel].abs_diff(other.color[channel]) <= levels)
    }

    /// Whether a border between colours runs between the two, on one smooth face.
    pub fn borders_on(&self, other: &Self) -> bool {
        self.color != other.color
            && self.is_within(other, SAME_FACE, u8::MAX)
            && !self.is_within(other, SAME_FACE, BLENDED_LEVELS)
    }

    /// Takes in another that is nearly the same. Their mean is more exact, as a large face needs.
    fn absorb(&mut self, other: &Self, limits: &Limits) -> bool {
        let (light, heavy) =
            if other.weight < self.weight { (*other, *self) } else { (*self, *other) };
        let is_same = light.is_within(&heavy, MERGED, MERGED_LEVELS)
            && heavy.height(widened(light.point)).abs() <= MERGED_SHARE * limits.tolerance;
        if is_same {
            let weight = light.weight + heavy.weight;
            let towards = |from: Vector3<f32>, to| from + light.weight / weight * (to - from);
            let normal = towards(heavy.normal, light.normal).normalize();
            *self = Self { point: towards(heavy.point, light.point), normal, weight, ..heavy };
        }
        is_same
    }
}

/// The planes of two vertices together. `None` if they are too many, or have colours that one vertex cannot stand for.
pub(super) fn merged(own: &[Facet], others: &[Facet], limits: &Limits) -> Option<Facets> {
    let is_blank = |facets: &[Facet]| facets[0].normal == Vector3::zeros();
    if is_blank(own) || is_blank(others) {
        return Some(Facets::from_slice(if is_blank(own) { others } else { own }));
    }
    let mut all = Facets::from_slice(own);
    for other in others {
        if own.iter().any(|facet| facet.borders_on(other)) {
            return None;
        }
        if !all[..own.len()].iter_mut().any(|facet| facet.absorb(other, limits)) {
            all.push(*other);
        }
    }
    (all.len() <= MAX_FACETS).then_some(all)
}

/// The point nearest to `start` among those that are nearest to all the planes, by least squares.
pub(super) fn nearest_point(facets: &[Facet], start: Vec3) -> Vec3 {
    if let [facet] = facets {
        return start - facet.height(start) * widened(facet.normal);
    }
    let (mut matrix, mut pull) = (Matrix3::zeros(), Vec3::zeros());
    for facet in facets {
        let normal = widened(facet.normal);
        matrix += normal * normal.transpose();
        pull -= facet.height(start) * normal;
    }
    let damped = matrix + Matrix3::identity() * DAMPING * facets.len() as f64;
    let inverse = damped.try_inverse().unwrap_or_default();
    // Each round takes back most of what the damping has cost.
    start + (0..3).fold(Vec3::zeros(), |way, _| way + inverse * (pull - matrix * way))
}

pub(super) fn share_a_face(own: &[Facet], others: &[Facet]) -> bool {
    own.iter().any(|own| others.iter().any(|other| own.is_within(other, SAME_FACE, u8::MAX)))
}

/// One plane of each vertex, such that the crease where they meet is nearest to `p`.
pub(super) fn nearest_crease(own: &[Facet], others: &[Facet], p: Vec3) -> Option<[Facet; 2]> {
    let pairs = own.iter().flat_map(|&own| others.iter().map(move |&other| [own, other]));
    // The two faces of a wall do not meet, and a point on a crease has no plane.
    let meeting = pairs
        .filter(|[a, b]| a.normal.cross(&b.normal).norm_squared() > 1.0 - SAME_FACE * SAME_FACE);
    let distances = meeting.map(|pair| (pair, (nearest_point(&pair, p) - p).norm()));
    distances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(pair, _)| pair)
}

/// Whether a plane passes near `p`, and is on no face that `known` has.
pub(super) fn is_new_near(plane: &Facet, known: &[Facet], p: Vec3, limits: &Limits) -> bool {
    plane.normal != Vector3::zeros()
        && plane.height(p).abs() < limits.reach()
        && known.iter().all(|own| !own.is_within(plane, SAME_FACE, u8::MAX))
}

/// The first plane of each face.
pub(super) fn distinct<'a>(facets: impl Iterator<Item = &'a Facet>) -> Facets {
    let mut all = Facets::new();
    for facet in facets.take(2 * MAX_FACETS) {
        if all.iter().all(|own| !own.is_within(facet, SAME_FACE, MERGED_LEVELS)) {
            all.push(*facet);
        }
    }
    all
}

pub(super) fn has_crease(facets: &[Facet]) -> bool {
    facets.iter().any(|facet| !facet.is_within(&facets[0], SAME_FACE, u8::MAX))
}

pub(super) fn are_near(facets: &[Facet], p: Vec3, limits: &Limits) -> bool {
    facets.iter().all(|facet| facet.height(p).abs() <= VERTEX_SHARE * limits.tolerance)
}

/// The first corner's plane that the others are nearest to, of those that the triangle faces, with how
/// far they are.
pub(super) fn plane_of<'a>([a, b, c]: [Corner<'a>; 3], normal: Vec3) -> Option<(&'a Facet, f64)> {
    let faced = a.1.iter().filter(|facet| widened(facet.normal).dot(&normal) > FACING);
    let distances =
        faced.map(|facet| (facet, facet.height(b.0).abs().max(facet.height(c.0).abs())));
    distances.min_by(|a, b| a.1.total_cmp(&b.1))
}

/// About how far a triangle or an edge is from the face that it lies along, as a share of the tolerance.
/// It is infinite if the corners are on different faces. `plane` is the first corner's on that face, with
/// how far the others are from it.
pub(super) fn sagitta(
    corners: &[Corner],
    (plane, distance): (&Facet, f64),
    limits: &Limits,
) -> f64 {
    let has_plane =
        |corner: &Corner| corner.1.iter().any(|own| own.is_within(plane, PARALLEL, BLENDED_LEVELS));
    if distance <= 2.0 * MERGED_SHARE * limits.tolerance && corners[1..].iter().all(has_plane) {
        return 0.0;
    }
    let seen_from = |own: &Corner| {
        let (mut count, mut heights) = (0.0, [0.0; 3]);
        for facet in own.1.iter().filter(|facet| facet.is_within(plane, SAME_FACE, BLENDED_LEVELS))
        {
            count += 1.0;
            heights
                .iter_mut()
                .zip(corners)
                .for_each(|(sum, corner)| *sum += facet.height(corner.0));
        }
        if count > 0.0 { Vec3::from(heights).amax() / count } else { f64::INFINITY }
    };
    corners.iter().map(seen_from).fold(0.0, f64::max) / (CHORD_SHARE * limits.tolerance)
}

pub(super) fn is_edge_near(ends @ [from, to]: [Corner; 2], limits: &Limits) -> bool {
    from.1.iter().any(|plane| sagitta(&ends, (plane, plane.height(to.0).abs()), limits) <= 1.0)
}

/// The colour of the face that a triangle lies along, or else that of most of its corners.
pub(super) fn color_of([a, b, c]: [Corner; 3], limits: &Limits) -> Color {
    let normal = (b.0 - a.0).cross(&(c.0 - a.0)).normalize();
    let turns = [[a, b, c], [b, c, a], [c, a, b]];
    let planes = || turns.iter().filter_map(|corners| Some((corners, plane_of(*corners, normal)?)));
    let shared = planes().find(|(corners, plane)| sagitta(*corners, *plane, limits).is_finite());
    // A vertex that mending has added may lack a plane of this face.
    let along = || {
        planes().find(|(_, plane)| {
            plane.1 <= limits.tolerance && widened(plane.0.normal).dot(&normal) > SAME_FACE.into()
        })
    };
    match shared.or_else(along) {
        Some((_, (facet, _))) => facet.color,
        None if b.1[0].is_within(&c.1[0], -1.0, BLENDED_LEVELS) => b.1[0].color,
        None => a.1[0].color,
    }
}
