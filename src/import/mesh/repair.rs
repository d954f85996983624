//! Winds a mesh's triangles alike. Winding numbers forgive holes and overlaps, but not a mixture.

use std::collections::{HashMap, HashSet};

use nalgebra::Vector3;
use rayon::prelude::*;

use crate::math::{UnionFind, Vec3};
use crate::scene::assets::Triangle;

/// A part keeps the winding of its file if this share of its area has that, since it may be a cavity.
const CLEAR_MAJORITY: f64 = 0.75;
/// Beyond so many separate parts, the rest turn only if the largest does.
const MAX_CONTAINERS: usize = 1024;
/// Corners of open edges are joined if they are about this share of the mesh's size apart.
const CRACK: f32 = 2e-6;

#[derive(Default)]
pub(super) struct Repairs {
    /// The open edges, each as a triangle with no area.
    pub rim: Vec<Triangle>,
    pub turned: usize,
    pub volume: f64,
    pub area: f64,
}

/// One triangle's use of an edge.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Side {
    /// The edge's vertices, the lesser first.
    ends: [u32; 2],
    triangle: u32,
    /// The one that it starts at.
    corner: u8,
    is_backwards: bool,
}

/// Also drops the triangles that have a corner twice, or are there twice.
pub(super) fn repair(triangles: &mut Vec<Triangle>) -> Repairs {
    let mut sides = sides_of(&weld(triangles));
    if close_cracks(triangles, &sides) {
        sides = sides_of(&weld(triangles));
    }
    let Some(&[apex, ..]) = triangles.first() else { return Repairs::default() };
    let measures: Vec<_> = triangles.par_iter().map(|triangle| measure(triangle, apex)).collect();
    let mut is_turned = odd_ones_out(&sides, &measures);

    let sense =
        |side: &Side| if side.is_backwards == is_turned[side.triangle as usize] { 1 } else { -1 };
    let edges = sides.chunk_by(|a, b| a.ends == b.ends);
    let open_edges = edges.filter(|edge| edge.iter().map(sense).sum::<i32>() != 0);
    let ends = |edge: &[Side]| {
        let (corners, first) = (triangles[edge[0].triangle as usize], usize::from(edge[0].corner));
        [first, (first + 1) % 3, first].map(|corner| corners[corner])
    };
    let rim: Vec<_> = open_edges.map(ends).collect();

    let volume = |index: usize, is_turned: &[bool]| {
        measures[index].1 * if is_turned[index] { -1.0 } else { 1.0 }
    };
    if rim.is_empty() {
        let parts = closed_parts(&sides, triangles.len());
        let volumes = (0..triangles.len()).map(|index| volume(index, &is_turned));
        let wrong = inside_out(triangles, &parts, volumes);
        is_turned.iter_mut().zip(&parts).for_each(|(own, part)| *own ^= wrong.contains(part));
    }
    let volume = (0..triangles.len()).map(|index| volume(index, &is_turned)).sum();
    let turned = triangles.iter_mut().zip(is_turned).filter(|(_, is_turned)| *is_turned);
    let turned = turned.map(|(triangle, _)| triangle.swap(1, 2)).count();
    Repairs { rim, turned, volume, area: measures.iter().map(|(area, _)| area).sum() }
}

/// The connected part that each triangle is in. Solids that share an edge are one part, as neither
/// need be closed without the other.
fn closed_parts(sides: &[Side], count: usize) -> Vec<u32> {
    let mut parts = UnionFind::new(count);
    for pair in sides.windows(2).filter(|pair| pair[0].ends == pair[1].ends) {
        parts.unite(pair[0].triangle, pair[1].triangle);
    }
    (0..count as u32).map(|triangle| parts.root(triangle) as u32).collect()
}

/// The closed parts to turn over. One that lies within the box of a larger may be a cavity, and turns
/// only if that does.
fn inside_out(
    triangles: &[Triangle],
    parts: &[u32],
    volumes: impl Iterator<Item = f64>,
) -> HashSet<u32> {
    let mut measured = HashMap::new();
    for ((triangle, &part), volume) in triangles.iter().zip(parts).zip(volumes) {
        let [a, b, c] = triangle.map(Vector3::from);
        let (total, low, high) = measured.entry(part).or_insert((0.0, a, a));
        (*total, *low, *high) =
            (*total + volume, low.inf(&a).inf(&b).inf(&c), high.sup(&a).sup(&b).sup(&c));
    }
    let mut largest_first: Vec<_> = measured.into_iter().collect();
    largest_first
        .sort_by(|(a, own), (b, other)| other.0.abs().total_cmp(&own.0.abs()).then(a.cmp(b)));
    let (mut outermost, mut wrong) = (Vec::new(), HashSet::new());
    for (part, (volume, low, high)) in largest_first {
        let holds = |&&(_, min, max): &&(f64, _, _)| min <= low && high <= max;
        let leader = match outermost.iter().find(holds) {
            Some(&(volume, ..)) => volume,
            None if outermost.len() == MAX_CONTAINERS => outermost[0].0,
            None => outermost.push_mut((volume, low, high)).0,
        };
        wrong.extend((leader < 0.0).then_some(part));
    }
    wrong
}

/// A triangle's area, and the signed volume of its cone to `apex`.
fn measure(triangle: &Triangle, apex: [f32; 3]) -> (f64, f64) {
    let wide = |point: [f32; 3]| -> Vec3 { Vector3::from(point).cast() };
    let [a, b, c] = triangle.map(|corner| wide(corner) - wide(apex));
    let normal = (b - a).cross(&(c - a));
    (normal.norm() / 2.0, normal.dot(&a) / 6.0)
}

/// A point's bits, which are the same for -0 and 0.
fn bits(point: [f32; 3]) -> [u32; 3] {
    point.map(|part| (part + 0.0).to_bits())
}

/// Numbers the corners by their positions.
fn weld(triangles: &mut Vec<Triangle>) -> Vec<[u32; 3]> {
    let mut corners: Vec<_> =
        triangles.as_flattened().iter().copied().map(bits).zip(0u32..).collect();
    corners.par_sort_unstable();
    let mut numbers = vec![[0; 3]; triangles.len()];
    for (number, same) in (0..).zip(corners.chunk_by(|a, b| a.0 == b.0)) {
        same.iter().for_each(|&(_, slot)| numbers.as_flattened_mut()[slot as usize] = number);
    }
    drop(corners);

    let least_first = |[a, b, c]: [u32; 3]| [a, b, c].min([b, c, a]).min([c, a, b]);
    let mut faces: Vec<_> = numbers.iter().copied().map(least_first).zip(0u32..).collect();
    faces.retain(|([a, b, c], _)| a != b && b != c && c != a);
    faces.par_sort_unstable();
    faces.dedup_by_key(|(corners, _)| *corners);
    // A mesh made to be seen from both sides has each face both ways. Solids that touch have only a few.
    let is_back = |&([a, b, c], own): &([u32; 3], u32)| {
        faces.binary_search_by_key(&[a, c, b], |face| face.0).is_ok_and(|twin| faces[twin].1 < own)
    };
    if 3 * faces.par_iter().filter(|face| is_back(face)).count() > faces.len() {
        faces = faces.par_iter().copied().filter(|face| !is_back(face)).collect();
    }
    *triangles = faces.iter().map(|&(_, index)| triangles[index as usize]).collect();
    faces.into_iter().map(|(_, index)| numbers[index as usize]).collect()
}

/// Every triangle's sides, sorted so that those of one edge are together.
fn sides_of(faces: &[[u32; 3]]) -> Vec<Side> {
    let of_face = |(&[a, b, c], triangle): (&[u32; 3], u32)| {
        [(0, a, b), (1, b, c), (2, c, a)].map(|(corner, from, to)| Side {
            corner,
            ends: [from.min(to), from.max(to)],
            triangle,
            is_backwards: from > to,
        })
    };
    let mut sides: Vec<_> = faces.iter().zip(0..).flat_map(of_face).collect();
    sides.par_sort_unstable();
    sides
}

/// Programs round one vertex differently in different faces. Returns whether anything has moved.
fn close_cracks(triangles: &mut [Triangle], sides: &[Side]) -> bool {
    let lone = sides.chunk_by(|a, b| a.ends == b.ends).filter(|edge| edge.len() % 2 == 1);
    let mut loose: Vec<_> =
        lone.flatten().flat_map(|side| triangles[side.triangle as usize]).map(bits).collect();
    loose.par_sort_unstable();
    loose.dedup();
    let points: Vec<_> = loose.iter().map(|point| point.map(f32::from_bits)).collect();
    let spread = |axis: usize| {
        let parts = || triangles.as_flattened().iter().map(|point| point[axis]);
        parts().fold(f32::MIN, f32::max) - parts().fold(f32::MAX, f32::min)
    };
    let cell = f64::from(4.0 * CRACK * [0, 1, 2].map(spread).into_iter().fold(0.0, f32::max));

    // Two points that are near enough share a cell in one of these lattices.
    let mut joined = UnionFind::new(points.len());
    for shift in [0.125, 0.375, 0.625, 0.875] {
        let cell_of =
            |point: &[f32; 3]| point.map(|part| (f64::from(part) / cell + shift).floor() as i64);
        let mut cells: Vec<_> = points.iter().map(cell_of).zip(0..).collect();
        cells.par_sort_unstable();
        cells
            .windows(2)
            .filter(|pair| pair[0].0 == pair[1].0)
            .for_each(|pair| joined.unite(pair[0].1, pair[1].1));
    }
    let targets: Vec<_> = (0..points.len() as u32).map(|index| joined.root(index)).collect();
    if targets.iter().copied().eq(0..points.len()) {
        return false;
    }
    triangles.as_flattened_mut().par_iter_mut().for_each(|corner| {
        *corner =
            loose.binary_search(&bits(*corner)).map_or(*corner, |index| points[targets[index]]);
    });
    true
}

/// The triangles that are wound against the rest of their part. Each triangle has two members among
/// the sets, as it is and turned over, and a set is one way to wind a whole part.
fn odd_ones_out(sides: &[Side], measures: &[(f64, f64)]) -> Vec<bool> {
    let mut windings = UnionFind::new(2 * measures.len());
    for edge in sides.chunk_by(|a, b| a.ends == b.ends) {
        if let [a, b] = edge {
            let clash = u32::from(a.is_backwards == b.is_backwards);
            windings.unite(2 * a.triangle, 2 * b.triangle + clash);
            windings.unite(2 * a.triangle + 1, 2 * b.triangle + 1 - clash);
        }
    }
    let mut roots = |index: u32| [0, 1].map(|turn| windings.root(2 * index + turn));
    // For each winding: the area that has it already, and the volume of that area's cones.
    let mut totals = vec![[0.0; 2]; 2 * measures.len()];
    for (index, &(area, volume)) in (0..).zip(measures) {
        let total = &mut totals[roots(index)[0]];
        *total = [total[0] + area, total[1] + volume];
    }
    let is_odd = |index: u32| {
        let [own, other] = roots(index);
        let [[own_area, own_volume], [other_area, other_volume]] = [totals[own], totals[other]];
        match own_area / (own_area + other_area) {
            share if share >= CLEAR_MAJORITY => false,
            share if share <= 1.0 - CLEAR_MAJORITY => true,
            _ => (own_volume, own) < (other_volume, other),
        }
    };
    (0..measures.len() as u32).map(is_odd).collect()
}
