//! Places a cell's vertex by minimising the quadratic error function (QEF) of its Hermite planes.
//! Positions are in cells, from the cell's least corner.

use nalgebra::Matrix3;

use crate::math::Vec3;

/// Planes count as one if they differ by less than about 11 degrees.
const MIN_WEIGHT: f64 = 0.01;
/// A crease can pass through a neighbour that has no sheet to show it, so a vertex may go this far out.
const FURTHEST_OUT: f64 = 1.0;
/// A vertex that leaves its cell stops this share short, lest it meet another on its way to the
/// same corner.
const SHORTFALL: f64 = 0.004;

/// The tangent plane where the surface crosses an edge.
#[derive(Clone, Copy)]
pub(super) struct HermitePlane {
    pub point: Vec3,
    pub normal: Vec3,
}

pub(super) fn centroid(planes: &[HermitePlane]) -> Vec3 {
    planes.iter().map(|plane| plane.point).sum::<Vec3>() / planes.len() as f64
}

/// The point that is nearest to all the planes, by least squares. Where they leave it free, it stays
/// near their centroid.
pub(super) fn place(planes: &[HermitePlane]) -> Vec3 {
    let centre = centroid(planes);
    let (mut matrix, mut pull) = (Matrix3::zeros(), Vec3::zeros());
    for HermitePlane { point, normal } in planes {
        matrix += normal * normal.transpose();
        pull += normal * normal.dot(&(point - centre));
    }
    // Most cells have one plane, whose normal needs no decomposition.
    let way = (matrix * planes.iter().map(|plane| plane.normal).sum::<Vec3>()).normalize();
    let weight = way.dot(&(matrix * way));
    let on_plane = centre + way * (way.dot(&pull) / weight);
    if matrix.trace() - weight < MIN_WEIGHT * weight && beyond_cell(on_plane) <= 0.0 {
        return on_plane;
    }

    let eigen = matrix.symmetric_eigen();
    let mut ways = [0, 1, 2]
        .map(|index| (eigen.eigenvalues[index], eigen.eigenvectors.column(index).into_owned()));
    ways.sort_by(|a, b| b.0.total_cmp(&a.0));

    let rank = ways.iter().filter(|(weight, _)| *weight > MIN_WEIGHT * ways[0].0).count();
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

/// Moves a vertex along a crease, if that passes through the cell, so that the crease's vertices
/// stay in order.
fn slid_into_cell(point: Vec3, way: Vec3) -> Vec3 {
    let ends = [0.0, 1.0].map(|face| (Vec3::repeat(face) - point).component_div(&way));
    let (first, last) = (ends[0].inf(&ends[1]).max(), ends[0].sup(&ends[1]).min());
    if beyond_cell(point) > 0.0 && first < last && (first + last).is_finite() {
        point + way * (first + last) / 2.0
    } else {
        point
    }
}
