//! Flat regions with straight edges: booleans, offsets, hulls and Minkowski sums.

use std::f64::consts::TAU;

use i_overlay::core::fill_rule::FillRule;
use i_overlay::core::overlay_rule::OverlayRule;
use i_overlay::float::simplify::SimplifyShape;
use i_overlay::float::single::SingleFloatOverlay;
use nalgebra::{Rotation2, vector};

use super::{Aabb, Vec2};

/// A closed chain of corners.
pub(crate) type Contour = Vec<Vec2>;

/// Islands that do not overlap. Each is its anticlockwise outline, and then its clockwise holes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Region {
    pub islands: Vec<Vec<Contour>>,
}

/// What an offset puts where it opens a corner.
#[derive(Clone, Copy)]
pub(crate) enum Join {
    /// An arc, with this many edges to a whole circle.
    Round(f64),
    Mitre,
    /// A mitre that is cut off at the offset's distance.
    Chamfer,
}

/// The ends of each edge.
pub(crate) fn edges(contour: &[Vec2]) -> impl Iterator<Item = [Vec2; 2]> {
    contour.iter().zip(contour.iter().cycle().skip(1)).map(|(from, to)| [*from, *to])
}

/// Each chain of edges ends where it has come back to its start.
pub(crate) fn contours(edges: &[[Vec2; 2]]) -> Vec<Contour> {
    let (mut all, mut chain) = (Vec::new(), Vec::new());
    for &[from, to] in edges {
        chain.push(from);
        if to == chain[0] {
            all.push(std::mem::take(&mut chain));
        }
    }
    all
}

/// The corners of a regular polygon, the first on +X.
pub(crate) fn circle(radius: f64, sides: usize) -> Contour {
    (0..sides)
        .map(|side| Rotation2::new(TAU * side as f64 / sides as f64) * vector![radius, 0.0])
        .collect()
}

/// The corners of the points' convex hull, anticlockwise (Andrew, 1979). Points in a line give its ends.
pub(crate) fn convex_hull(mut points: Vec<Vec2>) -> Contour {
    points.sort_by(|a, b| (a.x + 0.0).total_cmp(&(b.x + 0.0)).then(a.y.total_cmp(&b.y)));
    points.dedup();
    if points.len() < 3 {
        return points;
    }
    let half = |points: &mut dyn Iterator<Item = &Vec2>| {
        let mut chain = Vec::<Vec2>::new();
        for point in points {
            while chain.last_chunk().is_some_and(|[a, b]| (b - a).perp(&(point - a)) <= 0.0) {
                chain.pop();
            }
            chain.push(*point);
        }
        chain.pop();
        chain
    };
    [half(&mut points.iter()), half(&mut points.iter().rev())].concat()
}

fn arrays<'a>(contours: impl IntoIterator<Item = &'a Contour>) -> Vec<Vec<[f64; 2]>> {
    contours
        .into_iter()
        .map(|contour| contour.iter().map(|&corner| corner.into()).collect())
        .collect()
}

impl Region {
    fn from_arrays(islands: Vec<Vec<Vec<[f64; 2]>>>) -> Self {
        let contour = |corners: Vec<[f64; 2]>| corners.into_iter().map(Vec2::from).collect();
        Self {
            islands: islands
                .into_iter()
                .map(|island| island.into_iter().map(contour).collect())
                .collect(),
        }
    }

    fn filled<'a>(contours: impl IntoIterator<Item = &'a Contour>, rule: FillRule) -> Self {
        Self::from_arrays(arrays(contours).simplify_shape(rule))
    }

    /// All that the contours wind around.
    pub fn wound<'a>(contours: impl IntoIterator<Item = &'a Contour>) -> Self {
        Self::filled(contours, FillRule::NonZero)
    }

    /// All that is within an odd number of the contours.
    pub fn even_odd<'a>(contours: impl IntoIterator<Item = &'a Contour>) -> Self {
        Self::filled(contours, FillRule::EvenOdd)
    }

    pub fn union(regions: &[Self]) -> Self {
        match regions {
            [only] => only.clone(),
            _ => Self::wound(regions.iter().flat_map(Self::contours)),
        }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.overlay(other, OverlayRule::Intersect)
    }

    pub fn difference(&self, other: &Self) -> Self {
        self.overlay(other, OverlayRule::Difference)
    }

    fn overlay(&self, other: &Self, rule: OverlayRule) -> Self {
        let [own, others] = [self, other].map(|region| arrays(region.contours()));
        let [size, other_size] = [self, other].map(|region| region.bounds().finite_size());
        // The coarser lattice closes cracks of rounding, but would spoil a small operand beside a huge one.
        Self::from_arrays(match size.max(other_size) > 100.0 * size.min(other_size) {
            true => own.overlay_as::<i64>(&others, rule, FillRule::NonZero),
            false => own.overlay(&others, rule, FillRule::NonZero),
        })
    }

    pub fn contours(&self) -> impl Iterator<Item = &Contour> {
        self.islands.iter().flatten()
    }

    pub fn corners(&self) -> impl Iterator<Item = Vec2> {
        self.contours().flatten().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.islands.is_empty()
    }

    pub fn is_convex(&self) -> bool {
        let turns_left = |(own, next): ([Vec2; 2], [Vec2; 2])| {
            (own[1] - own[0]).perp(&(next[1] - next[0])) >= 0.0
        };
        let mut contours = self.contours();
        matches!((contours.next(), contours.next()), (Some(only), None)
            if edges(only).zip(edges(only).skip(1).chain(edges(only))).all(turns_left))
    }

    /// Its box, at z = 0.
    pub fn bounds(&self) -> Aabb {
        Aabb::of_points(self.corners().map(|corner| corner.push(0.0)))
    }

    /// Its image under an affine map.
    pub fn mapped(&self, map: impl Fn(Vec2) -> Vec2) -> Self {
        let [origin, x, y] = [Vec2::zeros(), Vec2::x(), Vec2::y()].map(&map);
        let (area, mut image) = ((x - origin).perp(&(y - origin)), self.clone());
        for contour in image.islands.iter_mut().flatten() {
            contour.iter_mut().for_each(|corner| *corner = map(*corner));
            if area < 0.0 {
                contour.reverse();
            }
        }
        if area == 0.0 { Self::default() } else { image }
    }

    /// Grown by `distance`: what the shifted edges wind around positively (Chen and McMains, "Polygon Offsetting
    /// by Computing Winding Numbers", 2005).
    pub fn offset(&self, distance: f64, join: Join) -> Self {
        let normal = |[from, to]: [Vec2; 2]| vector![to.y - from.y, from.x - to.x].normalize();
        let shifted = |contour: &Contour| {
            let (mut corners, mut before) =
                (Vec::new(), normal([contour[contour.len() - 1], contour[0]]));
            for edge @ [corner, _] in edges(contour) {
                let after = normal(edge);
                let turn = before.perp(&after).atan2(before.dot(&after));
                let ways = match join {
                    _ if turn * distance < 0.0 => vec![before, Vec2::zeros(), after],
                    Join::Mitre => vec![(before + after) / (1.0 + before.dot(&after)).max(1e-12)],
                    Join::Chamfer => {
                        let along = |own: Vec2| (turn / 4.0).tan() * vector![-own.y, own.x];
                        vec![before + along(before), after - along(after)]
                    }
                    Join::Round(sides) => {
                        // Half a step is rounded down, as OpenSCAD mostly does.
                        let (count, step) = (
                            (turn.abs() * sides / TAU - 1e-9).round().max(1.0),
                            (TAU / sides).copysign(turn),
                        );
                        let arc = (0..count as usize)
                            .map(|index| Rotation2::new(index as f64 * step) * before);
                        arc.chain([after]).collect()
                    }
                };
                corners.extend(ways.iter().map(|way| corner + distance * way));
                before = after;
            }
            corners
        };
        Self::filled(&self.contours().map(shifted).collect::<Vec<_>>(), FillRule::Positive)
    }

    /// Each is swept along the other's edges, and a copy of each fills what that leaves out.
    pub fn minkowski_sum(&self, other: &Self) -> Self {
        let sums = |own: &[Vec2], others: &[Vec2]| {
            convex_hull(own.iter().flat_map(|a| others.iter().map(move |b| a + b)).collect())
        };
        let mut parts = Vec::new();
        for (own, rest) in [(self, other), (other, self)] {
            for shift in rest.contours().map(|contour| contour[0]) {
                parts.extend(own.mapped(|corner| corner + shift).islands.concat());
            }
        }
        for edge in self.contours().flat_map(|own| edges(own)) {
            match other.contours().next() {
                Some(outline) if other.is_convex() => parts.push(sums(&edge, outline)),
                _ => parts.extend(
                    other.contours().flat_map(|own| edges(own)).map(|own| sums(&edge, &own)),
                ),
            }
        }
        Self::wound(&parts)
    }

    /// Anticlockwise triangles that cover it, with no corners but its own.
    pub fn triangles(&self) -> Vec<[Vec2; 3]> {
        let (mut triangles, mut ears) = (Vec::new(), Vec::<usize>::new());
        for island in &self.islands {
            let corners = island.concat();
            let ends = island
                .iter()
                .scan(0, |end, contour| Some(std::mem::replace(end, *end + contour.len())));
            let holes: Vec<_> = ends.skip(1).collect();
            earcut::Earcut::new().earcut(corners.iter().map(|&own| own.into()), &holes, &mut ears);
            triangles.extend(ears.as_chunks().0.iter().map(|ear| {
                match ear.map(|index| corners[index]) {
                    [a, b, c] if (b - a).perp(&(c - a)) < 0.0 => [a, c, b],
                    own => own,
                }
            }));
        }
        triangles
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;
    use crate::testing::assert_near;

    fn square(side: f64) -> Region {
        Region::wound([&circle(side / 2f64.sqrt(), 4)])
    }

    fn area(region: &Region) -> f64 {
        region.triangles().iter().map(|[a, b, c]| (b - a).perp(&(c - a)) / 2.0).sum()
    }

    #[test]
    fn offsets_of_a_frame_have_the_areas_of_their_joins() {
        let frame = square(10.0).difference(&square(4.0));
        let cut_off = 4.0 * (2f64.sqrt() - 1.0).powi(2);
        for (distance, join, expected) in [
            (1.0, Join::Mitre, 144.0 - 4.0),
            (1.0, Join::Chamfer, 140.0 - cut_off),
            (1.0, Join::Round(4000.0), 136.0 + PI),
            (-1.0, Join::Round(4000.0), 64.0 - 32.0 - PI),
            (3.0, Join::Mitre, 256.0),
            (-2.0, Join::Mitre, 0.0),
        ] {
            assert_near(area(&frame.offset(distance, join)), expected, 1e-4);
        }
    }

    #[test]
    fn a_minkowski_sum_with_a_square_is_a_mitred_offset_either_way_round() {
        let frame = square(10.0).difference(&square(4.0));
        for sum in [frame.minkowski_sum(&square(2.0)), square(2.0).minkowski_sum(&frame)] {
            assert_near(area(&sum), 140.0, 1e-4);
        }
    }
}
