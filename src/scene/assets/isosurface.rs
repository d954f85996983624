//! The triangles around all of a volume that has at least some value.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::{BLOCK, MAX_TRIANGLES, Triangle, Volume};
use crate::math::Vec3;
use crate::math::cube::{self, Edge};

/// The cells lie between the voxels' centres, with one more all round, where the surface is closed half
/// a voxel out. Cell `i` ends at voxel `i`. `place` takes a point of the volume's space to where it is wanted.
///
/// `None` if there are more than [`MAX_TRIANGLES`].
pub(crate) fn triangles(
    volume: &Volume,
    level: f64,
    place: impl Fn(Vec3) -> [f32; 3] + Sync,
) -> Option<Vec<Triangle>> {
    let (counts @ [x, y, _], total) = (volume.block_counts(), AtomicUsize::new(0));
    let code = volume.code_from(level);
    let in_block = |(index, &[least, most]): (usize, &[u16; 2])| {
        let block = [index % x, index / x % y, index / x / y];
        let is_last = [0, 1, 2].map(|axis| block[axis] + 1 == counts[axis]);
        let is_at_rim = block.contains(&0) || is_last.contains(&true);
        let mut triangles = Vec::new();
        if usize::from(most) < code
            || (usize::from(least) >= code && !is_at_rim)
            || total.load(Ordering::Relaxed) > MAX_TRIANGLES
        {
            return triangles;
        }
        let [xs, ys, zs] = [0, 1, 2].map(|axis| {
            BLOCK * block[axis]..if is_last[axis] {
                volume.size[axis] + 1
            } else {
                BLOCK * (block[axis] + 1)
            }
        });
        for (z, y) in zs.flat_map(|z| ys.clone().map(move |y| (z, y))) {
            xs.clone().for_each(|x| add_cell(volume, level, [x, y, z], &place, &mut triangles));
        }
        total.fetch_add(triangles.len(), Ordering::Relaxed);
        triangles
    };
    let triangles = volume.ranges.par_iter().enumerate().flat_map_iter(in_block).collect();
    (total.into_inner() <= MAX_TRIANGLES).then_some(triangles)
}

fn add_cell(
    volume: &Volume,
    level: f64,
    cell: [usize; 3],
    place: impl Fn(Vec3) -> [f32; 3],
    triangles: &mut Vec<Triangle>,
) {
    // Each corner's value above the level. It is `None` beyond the volume, and where there is no
    // data.
    let heights: [_; 8] = std::array::from_fn(|corner| {
        let at @ [x, y, z] =
            [0, 1, 2].map(|axis| (cell[axis] + cube::offset(corner)[axis]).wrapping_sub(1));
        let is_within = (0..3).all(|axis| at[axis] < volume.size[axis]);
        let code =
            is_within.then(|| volume.codes[x + volume.size[0] * (y + volume.size[1] * z)])?;
        Some(volume.values[usize::from(code)] - level).filter(|height| height.is_finite())
    });
    let inside =
        (0..8).filter(|&corner| heights[corner] >= Some(0.0)).map(|corner| 1 << corner).sum();
    if matches!(inside, 0 | u8::MAX) {
        return;
    }
    // An ambiguous face is decided by the bilinear saddle's value (Nielson and Hamann, "The
    // Asymptotic Decider", 1991).
    let is_bridged = |axis, side| {
        let [a, b, c, d] = cube::face(axis, side).0.map(|corner| heights[corner].unwrap_or(-1.0));
        (a * c > b * d) == (a >= 0.0)
    };
    let crossing = |edge: Edge| {
        let mut voxel =
            Vec3::from_fn(|axis, _| (cell[axis] + cube::offset(edge.start())[axis]) as f64 - 1.0);
        let ends = heights[edge.start()].zip(heights[edge.start() | 1 << edge.axis()]);
        voxel[edge.axis()] += ends.map_or(0.5, |(start, end)| start / (start - end));
        place(volume.origin + volume.basis * voxel)
    };
    for edges in cube::loops(inside, is_bridged) {
        let hub = crossing(edges[0]);
        triangles
            .extend(edges[1..].windows(2).map(|pair| [hub, crossing(pair[0]), crossing(pair[1])]));
    }
}
