//! What is worked out from a picture of all directions: where its light is, and what can stand in
//! for it. Directions are the picture's own, with Y up.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use nalgebra::{Vector3, vector};

use crate::math::Vec3;
use crate::scene::assets::Panorama;
use crate::scene::graph::Sun;

/// Finer cells would only cost time: a ray that goes by chance finds what they miss.
const MAX_CELLS: [usize; 2] = [1024, 512];
/// `preview` gives what is this many times as bright as the mean to suns.
const CAP: f64 = 6.0;
const MAX_SUNS: usize = 3;
/// The cosine of the angle within which light goes to the same sun.
const SAME_SUN: f64 = 0.85;

#[derive(Debug)]
pub(super) struct EnvironmentDistribution {
    pub panorama: Arc<Panorama>,
    pub cdf_size: [usize; 2],
    /// The marginal CDF of the rows, then each row's conditional CDF.
    pub cdf: Vec<f32>,
    /// The mean of the brightest channel.
    pub brightness: f64,
    pub cap: f64,
    /// The mean radiance below the cap: towards the nadir, around the horizon, and towards the
    /// zenith.
    pub gradient: [Vec3; 3],
    /// The suns that stand in for the radiance above the cap.
    pub suns: Vec<Sun>,
}

struct Cell {
    direction: Vec3,
    solid_angle: f64,
    radiance: Vec3,
}

impl EnvironmentDistribution {
    pub fn of(panorama: Arc<Panorama>) -> Self {
        let cdf_size = [panorama.width.min(MAX_CELLS[0]), panorama.height.min(MAX_CELLS[1])];
        let cells = cells(&panorama, cdf_size);
        let light: Vec<_> =
            cells.iter().map(|cell| cell.radiance.max() * cell.solid_angle).collect();
        let brightness = light.iter().sum::<f64>() / (4.0 * PI);
        let cap = CAP * brightness;
        // However few rows there are, one is in it.
        let horizon = 0.0..(PI / cdf_size[1] as f64).max(0.06);
        let mean = |is_in: &dyn Fn(f64) -> bool| {
            let weighted = |cell: &Cell| (capped(cell.radiance, cap).push(1.0)) * cell.solid_angle;
            let sum: nalgebra::Vector4<f64> =
                cells.iter().filter(|cell| is_in(cell.direction.y)).map(weighted).sum();
            sum.xyz() / sum.w.max(f64::MIN_POSITIVE)
        };
        Self {
            cdf: cdf(&light, cdf_size[0]),
            gradient: [
                mean(&|up| up < -0.2),
                mean(&|up| horizon.contains(&up)),
                mean(&|up| up > 0.2),
            ],
            suns: suns(&cells, cap),
            panorama,
            cdf_size,
            brightness,
            cap,
        }
    }
}

fn capped(radiance: Vec3, cap: f64) -> Vec3 {
    if radiance.max() > cap { radiance * cap / radiance.max() } else { radiance }
}

fn cells(panorama: &Panorama, [columns, rows]: [usize; 2]) -> Vec<Cell> {
    let span =
        |at: usize, count: usize, size: usize| at * size / count..((at + 1) * size).div_ceil(count);
    let cell = |at: usize| {
        let (column, row) = (at % columns, at / columns);
        let (across, down) =
            (span(column, columns, panorama.width), span(row, rows, panorama.height));
        let count = across.len() * down.len();
        let pixels = down.flat_map(|y| &panorama.pixels[y * panorama.width..][across.clone()]);
        let sum: Vec3 = pixels.map(|&[r, g, b, _]| Vector3::new(r, g, b).cast()).sum();
        let (level, up) = (PI * (row as f64 + 0.5) / rows as f64).sin_cos();
        let (east, north) = (TAU * (column as f64 + 0.5) / columns as f64 - PI).sin_cos();
        Cell {
            direction: vector![level * east, up, -level * north],
            solid_angle: level * TAU * PI / (columns * rows) as f64,
            radiance: sum / count as f64,
        }
    };
    (0..columns * rows).map(cell).collect()
}

fn cdf(light: &[f64], columns: usize) -> Vec<f32> {
    // A picture is read between its pixels, so a bright cell spills into its neighbours.
    let rows = light.len() / columns;
    let spilt = |at: usize| {
        let (x, y) = (at % columns, at / columns);
        let across = [(x + columns - 1) % columns, x, (x + 1) % columns];
        let down = [y.saturating_sub(1), y, (y + 1).min(rows - 1)];
        light[at]
            + down.iter().flat_map(|y| across.map(|x| light[y * columns + x])).sum::<f64>() / 9.0
    };
    let light: Vec<_> = (0..light.len()).map(spilt).collect();
    let running = |parts: &[f64]| {
        let (total, mut sum) = (parts.iter().sum::<f64>(), 0.0);
        let share = |part: &f64| {
            sum += if total > 0.0 { part / total } else { (parts.len() as f64).recip() };
            sum as f32
        };
        [0.0].into_iter().chain(parts.iter().map(share)).collect::<Vec<_>>()
    };
    let by_row: Vec<f64> = light.chunks(columns).map(|row| row.iter().sum()).collect();
    running(&by_row).into_iter().chain(light.chunks(columns).flat_map(running)).collect()
}

/// Fits suns to the radiance above the cap. Each takes what is near the brightest cell that is
/// left, and the last takes the rest.
fn suns(cells: &[Cell], cap: f64) -> Vec<Sun> {
    let excess = |cell: &Cell| {
        (cell.direction, (cell.radiance - capped(cell.radiance, cap)) * cell.solid_angle)
    };
    let mut left: Vec<_> =
        cells.iter().filter(|cell| cell.radiance.max() > cap).map(excess).collect();
    let mut suns = Vec::new();
    while let Some(&(peak, _)) = left.iter().max_by(|a, b| a.1.max().total_cmp(&b.1.max())) {
        let is_last = suns.len() + 1 == MAX_SUNS;
        let own: Vec<_> =
            left.extract_if(.., |(at, _)| is_last || at.dot(&peak) > SAME_SUN).collect();
        let mean = own.iter().map(|(at, light)| at * light.max()).sum::<Vec3>()
            / own.iter().map(|(_, light)| light.max()).sum::<f64>();
        // Over a cone, the mean cosine is halfway between 1 and that of its rim.
        let angle = 2.0 * (2.0 * mean.norm() - 1.0).clamp(0.7, 1.0).acos().to_degrees();
        let direction = mean.try_normalize(1e-9).unwrap_or(peak);
        suns.push(Sun {
            direction,
            irradiance: own.iter().map(|(_, light)| light).sum(),
            angle: angle.max(0.5),
        });
    }
    suns
}
