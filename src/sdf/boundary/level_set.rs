//! The surface on which a host tape has some value: points on it, and arcs between them.

use nalgebra::Matrix3;

use super::host_tape::{Step, evaluate};
use crate::math::Vec3;

/// An arc that bulges by more of its length has left the cell.
const MAX_BULGE: f64 = 0.2;
/// A sheet or a gap that is thinner than this share of the tolerance is rounding error.
const THINNEST: f64 = 0.125;

#[derive(Clone, Copy)]
pub(super) struct LevelSet<'a> {
    pub steps: &'a [Step<'a>],
    pub level: f64,
    pub tolerance: f64,
    /// The cosine of the most that the normal may turn along one arc.
    pub smooth_cosine: f64,
    /// Whether only the plane z = 0 is looked at.
    pub is_flat: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub p: Vec3,
    /// The value above the level.
    pub value: f64,
    pub gradient: Vec3,
}

/// A point of the surface. On a crease there is one for each side.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Vertex {
    pub p: Vec3,
    pub normal: Vec3,
}

/// An arc on the surface.
#[derive(Clone, Copy)]
pub(super) struct Parabola {
    pub from: Vertex,
    pub to: Vertex,
    /// How far its middle is from that of its chord.
    pub bulge: Vec3,
}

impl Sample {
    pub fn is_inside(&self) -> bool {
        self.value < 0.0
    }

    /// The signed distance to the surface, if that were flat.
    pub fn distance(&self) -> f64 {
        self.value / self.gradient.norm().max(f64::MIN_POSITIVE)
    }

    /// Where a step of Newton's method leads.
    pub fn vertex(&self) -> Vertex {
        let normal = self.gradient.try_normalize(0.0).unwrap_or_else(Vec3::x);
        Vertex { p: self.p - self.distance().clamp(-1e30, 1e30) * normal, normal }
    }
}

impl Parabola {
    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from, ..self }
    }
}

/// The point that lies in three planes, each given by a point and a normal.
pub(super) fn meeting_point(planes: [Vertex; 3]) -> Option<Vec3> {
    let normals = Matrix3::from_columns(&planes.map(|plane| plane.normal)).transpose();
    let heights = Vec3::from(planes.map(|plane| plane.normal.dot(&(plane.p - planes[0].p))));
    let inverse = normals.try_inverse().filter(|_| normals.determinant().abs() > 1e-4)?;
    Some(planes[0].p + inverse * heights)
}

impl LevelSet<'_> {
    pub fn value(&self, p: Vec3) -> f64 {
        evaluate(self.steps, [p])[0] - self.level
    }

    pub fn sample(&self, p: Vec3) -> Sample {
        let step = 1e-5 * self.tolerance + 1e-10 * p.amax();
        let [x, y, z] = [0, 1, 2].map(|axis| p + Vec3::ith(axis, step));
        let [value, x, y, z] = if self.is_flat {
            let [value, x, y] = evaluate(self.steps, [p, x, y]);
            [value, x, y, value]
        } else {
            evaluate(self.steps, [p, x, y, z])
        };
        Sample {
            p,
            value: value - self.level,
            gradient: Vec3::new(x, y, z).add_scalar(-value) / step,
        }
    }

    /// Whether the solid ends at a vertex. The value also touches the level on hidden faces.
    pub fn separates(&self, vertex: Vertex) -> bool {
        // From a corner, one step along a face's normal only leads along an edge.
        [-1.0, 1.0].into_iter().all(|side| {
            let step =
                |from: Vertex| self.sample(from.p + side * THINNEST * self.tolerance * from.normal);
            let next = |last: &Sample| Some(step(Vertex { p: last.p, ..last.vertex() }));
            std::iter::successors(Some(step(vertex)), next)
                .take(3)
                .any(|own| side * own.value > 0.0)
        })
    }

    /// Where the surface crosses a segment, in order. A wall or a wedge may lie between ends of one sign.
    pub fn crossings(&self, mut a: Sample, mut b: Sample) -> [Option<Vertex>; 2] {
        if a.is_inside() != b.is_inside() {
            return [Some(self.root(a, b)), None];
        }
        let sign = if a.is_inside() { -1.0 } else { 1.0 };
        for _ in 0..8 {
            // The value is nearest to the level about where its tangents at both ends meet.
            let along = b.p - a.p;
            let [fall, rise] = [a, b].map(|end| sign * end.gradient.dot(&along));
            let share = (sign * (b.value - a.value) - rise) / (fall - rise);
            if fall >= 0.0 || rise <= 0.0 || sign * a.value + fall * share > 0.0 {
                break;
            }
            let share = if (0.0..1.0).contains(&share) { share } else { 0.5 };
            let middle = self.sample(a.p + share * along);
            if middle.is_inside() != a.is_inside() {
                let roots = [self.root(a, middle), self.root(middle, b)];
                let is_real = (roots[1].p - roots[0].p).norm() > THINNEST * self.tolerance;
                return roots.map(|root| is_real.then_some(root));
            }
            *(if sign * middle.gradient.dot(&along) < 0.0 { &mut a } else { &mut b }) = middle;
        }
        [None; 2]
    }

    /// Newton's method, kept between ends of different signs by bisection.
    fn root(&self, mut a: Sample, mut b: Sample) -> Vertex {
        let mut latest = a;
        for round in 0..48 {
            let along = b.p - a.p;
            let tangent = |end: &Sample, at: f64| at - end.value / end.gradient.dot(&along);
            let mut shares = [tangent(&a, 0.0), tangent(&b, 1.0)];
            if b.value.abs() < a.value.abs() {
                shares.reverse();
            }
            let share = shares.into_iter().find(|&share| share > 0.0 && share < 1.0);
            latest = self.sample(a.p + share.filter(|_| round % 4 != 3).unwrap_or(0.5) * along);
            if latest.distance().abs().min(along.norm()) < 1e-4 * self.tolerance {
                break;
            }
            *(if latest.is_inside() == a.is_inside() { &mut a } else { &mut b }) = latest;
        }
        Vertex { p: latest.p, ..latest.vertex() }
    }

    /// The middle of a parabola with these normals at its ends. `None` if
    /// the cubic through the same data strays from it by more than the tolerance.
    fn apex(&self, from: Vertex, to: Vertex) -> Option<Vertex> {
        let (chord, sum) = (to.p - from.p, from.normal + to.normal);
        let is_fit = from.normal.dot(&to.normal) > self.smooth_cosine
            && 0.05 * sum.dot(&chord).abs() <= self.tolerance;
        let (normal, height) = (sum.normalize(), (to.normal - from.normal).dot(&chord) / 8.0);
        is_fit.then(|| Vertex { p: from.p + chord / 2.0 + height * normal, normal })
    }

    fn checked(&self, from: Vertex, to: Vertex, middle: Vec3) -> Option<Parabola> {
        let bulge = middle - from.p.lerp(&to.p, 0.5);
        let bulge = if bulge.norm() < 1e-2 * self.tolerance { Vec3::zeros() } else { bulge };
        (bulge.norm() <= MAX_BULGE * (to.p - from.p).norm() + self.tolerance).then_some(Parabola {
            from,
            to,
            bulge,
        })
    }

    /// The arc over smooth surface between two vertices. With an `axis` it stays in their plane across
    /// that, as do the arcs of the cells next door.
    pub fn smooth_arc(&self, from: Vertex, to: Vertex, axis: Option<usize>) -> Option<Parabola> {
        let (apex, chord_middle) = (self.apex(from, to)?, from.p.lerp(&to.p, 0.5));
        if (to.p - from.p).norm() < 4.0 * self.tolerance {
            return Some(Parabola { from, to, bulge: Vec3::zeros() });
        }
        let mut direction = apex.normal;
        axis.inspect(|&axis| direction[axis] = 0.0);
        let onto = |plane: Vertex| {
            let height = plane.normal.dot(&(plane.p - chord_middle));
            chord_middle + height / plane.normal.dot(&direction) * direction
        };
        let middle = self.sample(onto(apex));
        let is_on = middle.distance().abs() <= self.tolerance
            && middle.vertex().normal.dot(&apex.normal) > self.smooth_cosine;
        is_on.then(|| self.checked(from, to, onto(middle.vertex())))?
    }

    /// The arcs along both sides of a crease, from the vertices of its sides at each end.
    pub fn crease_arcs(&self, from: [Vertex; 2], to: [Vertex; 2]) -> Option<[Parabola; 2]> {
        let (left, right) = (self.apex(from[0], to[0])?, self.apex(from[1], to[1])?);
        let (chord, chord_middle) = (to[0].p - from[0].p, from[0].p.lerp(&to[0].p, 0.5));
        let middle = match chord.try_normalize(4.0 * self.tolerance) {
            Some(normal) => meeting_point([left, right, Vertex { p: chord_middle, normal }])?,
            None => chord_middle,
        };
        let bulge = self.checked(from[0], to[0], middle)?.bulge;
        self.holds(middle)
            .then(|| [0, 1].map(|side| Parabola { from: from[side], to: to[side], bulge }))
    }

    /// Whether a point is within the tolerance of the surface.
    pub fn holds(&self, p: Vec3) -> bool {
        let sample = self.sample(p);
        // On a crease the gradient is a mixture, and may be short.
        sample.distance().abs() <= self.tolerance || sample.value.abs() <= 0.05 * self.tolerance
    }
}
