//! Fills a loop of arcs with patches, and keeps its creases and its corner.

use nalgebra::Matrix3;
use smallvec::SmallVec;

use super::level_set::{LevelSet, Parabola, Vertex};
use super::patch::Patch;
use crate::math::{Aabb, Vec2, Vec3};

/// Arcs that go anticlockwise, seen from outside the solid. At a crease, one ends with another normal
/// than the next starts with.
pub(super) type Loop = SmallVec<[Parabola; 8]>;

impl Parabola {
    /// A patch with no area.
    pub fn patch(&self) -> Patch {
        let normal = (self.from.normal + self.to.normal).normalize();
        let corners = [self.from.p, self.to.p, self.to.p];
        Patch::new(corners, [self.bulge, Vec3::zeros(), self.bulge], normal)
    }
}

/// Adds to `patches`. Returns `None` if they do not match the surface.
pub(super) fn fill(
    surface: &LevelSet,
    cell: &Aabb,
    arcs: &[Parabola],
    patches: &mut Vec<Patch>,
) -> Option<()> {
    let count = arcs.len();
    // The vertices before and after the start of an arc.
    let sides = |at: usize| [arcs[(at + count - 1) % count].to, arcs[at].from];
    let creases: SmallVec<[usize; 6]> =
        (0..count).filter(|&at| sides(at)[0] != sides(at)[1]).collect();
    let between = |first: usize, end: usize| {
        let length = (end + count - first - 1) % count + 1;
        arcs.iter().cycle().skip(first).take(length).copied()
    };

    // A crease that passes through the cell parts the loop in two.
    for (place, &first) in creases.iter().enumerate() {
        for &second in &creases[place + 1..] {
            let ([a_before, a_after], [b_before, b_after]) = (sides(first), sides(second));
            if let Some([near, far]) = surface.crease_arcs([b_before, b_after], [a_after, a_before])
            {
                let near: Loop = between(first, second).chain([near]).collect();
                let far: Loop = between(second, first).chain([far.reversed()]).collect();
                return [near, far].iter().try_for_each(|half| fill(surface, cell, half, patches));
            }
        }
    }
    if creases.len() < 3 {
        let mut fans = (0..count).map(|hub| between(hub, hub).collect::<Loop>());
        return fill_fan(surface, &fans.find(|arcs| is_fan(surface, arcs))?, patches);
    }

    let p = corner(surface, creases.iter().flat_map(|&at| sides(at)))?;
    if !cell.grown_by(cell.size() / 2.0).holds(p) {
        return None;
    }
    let from_corner =
        |&at: &usize| surface.crease_arcs(sides(at).map(|side| Vertex { p, ..side }), sides(at));
    let spokes = creases.iter().map(from_corner).collect::<Option<SmallVec<[_; 6]>>>()?;
    (0..creases.len()).try_for_each(|place| {
        let next = (place + 1) % creases.len();
        let rim = between(creases[place], creases[next]);
        let face: Loop =
            [spokes[place][1]].into_iter().chain(rim).chain([spokes[next][0].reversed()]).collect();
        fill_fan(surface, &face, patches)
    })
}

/// The point of the surface that lies in all of these tangent planes, by least squares.
fn corner(surface: &LevelSet, mut planes: impl Iterator<Item = Vertex> + Clone) -> Option<Vec3> {
    let origin = planes.clone().next()?.p;
    let (mut matrix, mut heights) = (Matrix3::zeros(), Vec3::zeros());
    for Vertex { p, normal } in planes.clone() {
        matrix += normal * normal.transpose();
        heights += normal * normal.dot(&(p - origin));
    }
    let p = origin + matrix.try_inverse()? * heights;
    let is_in_all = planes.all(|plane| plane.normal.dot(&(p - plane.p)).abs() <= surface.tolerance);
    (is_in_all && surface.holds(p)).then_some(p)
}

/// Whether a triangle with these sides faces the way of `normal`, or is too thin to face any way.
fn faces(surface: &LevelSet, sides: [Vec3; 2], normal: Vec3) -> bool {
    let longest = sides[0].norm().max(sides[1].norm());
    sides[0].cross(&sides[1]).dot(&normal) >= -surface.tolerance * longest
}

/// Whether the start of the first arc sees all the others from within the loop.
fn is_fan(surface: &LevelSet, arcs: &[Parabola]) -> bool {
    let hub = arcs[0].from;
    arcs.iter().all(|arc| faces(surface, [arc.from.p - hub.p, arc.to.p - hub.p], hub.normal))
}

fn fill_fan(surface: &LevelSet, arcs: &[Parabola], patches: &mut Vec<Patch>) -> Option<()> {
    let (hub, last) = (arcs[0].from, arcs[arcs.len() - 1]);
    let mut before = arcs[0].bulge;
    // A loop of two arcs is one patch, with a side of no length.
    let point = [Parabola { from: last.from, to: last.from, bulge: Vec3::zeros() }];
    let rim = if arcs.len() > 2 { &arcs[1..arcs.len() - 1] } else { &point };
    for (count, arc) in (1..).zip(rim) {
        let after =
            if count == rim.len() { last } else { surface.smooth_arc(arc.to, hub, None)? };
        let normal = (hub.normal + arc.from.normal + arc.to.normal).try_normalize(2.5)?;
        let patch =
            Patch::new([hub.p, arc.from.p, arc.to.p], [before, arc.bulge, after.bulge], normal);
        let is_unfolded = |weights: Vec2| {
            let tangents = patch.at(weights).1;
            faces(surface, [0, 1].map(|index| tangents.column(index).into()), normal)
        };
        let is_fit = [Vec2::zeros(), Vec2::x(), Vec2::y()].into_iter().all(is_unfolded)
            && surface.holds(patch.at(Vec2::repeat(1.0 / 3.0)).0);
        patches.push(is_fit.then_some(patch)?);
        before = after.bulge;
    }
    Some(())
}
