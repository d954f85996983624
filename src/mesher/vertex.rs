//! Where a sheet of surface has its vertex. All is in cells, from the cell's least corner.

use nalgebra::Matrix3;

use crate::math::Vec3;

/// Planes count as one if they differ by less than about 11 degrees.
const LEAST_WEIGHT: f64 = 0.01;
/// A crease can pass through a neighbour that has no sheet to show it, so a vertex may go this far out.
const FURTHEST_OUT: f64 = 1.0;
/// One that does stops this share short, lest it meet another on its way to the same corner.
const SHORTFALL: f64 = 0.004;

/// Where the surface crosses an edge.
#[derive(Clone, Copy)]
pub(super) struct Tangent {
    pub point: Vec3,
    pub normal: Vec3,
}

pub(super) fn centroid(tangents: &[Tangent]) -> Vec3 {
    tangents.iter().map(|tangent| tangent.point).sum::<Vec3>() / tangents.len() as f64
}

/// The point that is nearest to all the planes, by least squares. Where they leave it free, it stays
/// near their centroid.
pub(super) fn place(tangents: &[Tangent]) -> Vec3 {
    let centre = centroid(tangents);
    let (mut matrix, mut pull) = (Matrix3::zeros(), Vec3::zeros());
    for Tangent { point, normal } in tangents {
        matrix += normal * normal.transpose();
        pull += normal * normal.dot(&(point - centre));
    }
    let eigen = matrix.symmetric_eigen();
    let mut ways = [0, 1, 2]
        .map(|index| (eigen.eigenvalues[index], eigen.eigenvectors.column(index).into_owned()));
    ways.sort_by(|a, b| b.0.total_cmp(&a.0));

    let rank = ways.iter().filter(|(weight, _)| *weight > LEAST_WEIGHT * ways[0].0).count();
    let solution = |rank: usize| {
        let moves = ways[..rank].iter().map(|(weight, way)| way * (way.dot(&pull) / weight));
        let point = centre + moves.sum::<Vec3>();
        if rank == 2 { slid_into_cell(point, ways[2].1) } else { point }
    };
    match (1..=rank).rev().map(solution).find(|&point| beyond_cell(point) < FURTHEST_OUT) {
        Some(point) if beyond_cell(point) > 0.0 => point.lerp(&centre, SHORTFALL),
        point => point.unwrap_or(centre),
    }
}

fn beyond_cell(point: Vec3) -> f64 {
    point.add_scalar(-0.5).amax() - 0.5
}

/// Along a crease, if that passes through the cell, so that the crease's vertices stay in order.
fn slid_into_cell(point: Vec3, way: Vec3) -> Vec3 {
    let ends = [0.0, 1.0].map(|face| (Vec3::repeat(face) - point).component_div(&way));
    let (first, last) = (ends[0].inf(&ends[1]).max(), ends[0].sup(&ends[1]).min());
    if beyond_cell(point) > 0.0 && first < last && (first + last).is_finite() {
        point + way * (first + last) / 2.0
    } else {
        point
    }
}
