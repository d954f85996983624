//! OpenEXR's cube maps: the faces +X, -X, +Y, -Y, +Z and -Z, each below the last.

use std::f32::consts::{PI, TAU};

use nalgebra::{Vector3, Vector4};
use rayon::prelude::*;

use super::canvas;
use crate::scene::assets::Panorama;

/// The fewest rows of the panorama, so that even small faces keep their edges.
const MIN_ROWS: usize = 128;
/// A face's corners have the smallest texels, and four samples a pixel miss none of them.
const OFFSETS: [[f32; 2]; 4] = [[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]];

pub(super) fn to_panorama(faces: &Panorama) -> Result<Panorama, String> {
    let height = (2 * faces.width).max(MIN_ROWS);
    let mut panorama = canvas::black(2 * height, height)?;
    panorama.pixels.par_chunks_mut(2 * height).enumerate().for_each(|(y, row)| {
        for (x, pixel) in row.iter_mut().enumerate() {
            let sample = |[across, down]: [f32; 2]| {
                let (level, up) = (PI * (y as f32 + down) / height as f32).sin_cos();
                let (east, north) =
                    (TAU * (x as f32 + across) / (2 * height) as f32 - PI).sin_cos();
                // OpenEXR has +Z in the middle of a panorama, so its two forms of one agree here.
                radiance(faces, Vector3::new(-level * east, up, level * north))
            };
            *pixel = (OFFSETS.map(sample).iter().sum::<Vector4<f32>>() / 4.0).into();
        }
    });
    Ok(panorama)
}

fn radiance(faces: &Panorama, direction: Vector3<f32>) -> Vector4<f32> {
    let (axis, side) = (direction.iamax(), faces.width);
    let face = 2 * axis + usize::from(direction[axis] < 0.0);
    let [x, y, z] = (direction / direction[axis].abs()).into();
    let rightwards_and_down = [[z, -y], [-z, -y], [x, -z], [x, z], [-x, -y], [x, -y]][face];
    // The centres of the outermost texels lie on the cube's edges.
    let [across, down] = rightwards_and_down.map(|part| (part + 1.0) / 2.0 * (side - 1) as f32);
    let texel = |x: f32, y: f32| {
        let [column, row] = [x, y].map(|part| (part as usize).min(side - 1));
        Vector4::from(faces.pixels[(face * side + row) * side + column])
    };
    let along_row = |y: f32| texel(across, y).lerp(&texel(across + 1.0, y), across.fract());
    along_row(down).lerp(&along_row(down + 1.0), down.fract())
}
