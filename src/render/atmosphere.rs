//! A clear sky, from sunlight scattered in a round planet's air (Nishita et al., 1993), with the
//! coefficients in Hillaire, "A Scalable and Production Ready Sky and Atmosphere Rendering
//! Technique" (2020). Lengths are in kilometres, and Y is up.

use std::f64::consts::{PI, TAU};

use nalgebra::vector;

use crate::math::Vec3;
use crate::scene::assets::Panorama;

const GROUND: f64 = 6360.0;
const TOP: f64 = 6440.0;
const EYE: Vec3 = vector![0.0, GROUND + 0.2, 0.0];
const RAYLEIGH: Vec3 = vector![5.802e-3, 13.558e-3, 33.1e-3];
const OZONE: Vec3 = vector![0.65e-3, 1.881e-3, 0.085e-3];
/// The Mie scattering coefficient for a haze of 1, which is a clear day over land.
const MIE: f64 = 0.03;
const FORWARDNESS: f64 = 0.76;
const GROUND_ALBEDO: f64 = 0.2;
/// Light that is scattered again is taken to be this share of what reaches the upper air, from all sides.
const RESCATTERED: Vec3 = vector![0.035, 0.05, 0.075];
const SIZE: [usize; 2] = [256, 128];
const STEPS: u32 = 24;

pub(super) struct Atmosphere {
    haze: f64,
    sun: Vec3,
}

impl Atmosphere {
    pub fn new(haze: f64, sun: Vec3) -> Self {
        Self { haze, sun }
    }

    /// What is left of the sun at the ground.
    pub fn sunlight(&self) -> Vec3 {
        self.transmittance(EYE, self.sun)
    }

    /// The sky's radiance for a sun whose irradiance is 1 above the air.
    pub fn panorama(&self) -> Panorama {
        let [width, height] = SIZE;
        let mut pixels = Vec::with_capacity(width * height);
        let mut on_ground = self.sunlight() * self.sun.y.max(0.0);
        for row in 0..height {
            let (level, up) = (PI * (row as f64 + 0.5) / height as f64).sin_cos();
            // The sky is the same on both sides of the sun, and changes slowly around.
            let profile: Vec<_> = (0..=16)
                .map(|step| {
                    let (side, along) = (PI * f64::from(step) / 16.0).sin_cos();
                    self.scattered(vector![level * along, up.max(0.0), level * side].normalize())
                })
                .collect();
            for column in 0..width {
                let (east, north) = (TAU * (column as f64 + 0.5) / width as f64 - PI).sin_cos();
                let direction = vector![level * east, up.max(0.0), -level * north].normalize();
                let sky = self.radiance(direction, &profile);
                on_ground += sky * up.max(0.0) * level * (TAU * PI / (width * height) as f64);
                // Far ground fades into the horizon.
                let seen =
                    sky.lerp(&(GROUND_ALBEDO / PI * on_ground), 1.0 - (12.0 * up.min(0.0)).exp());
                pixels.push([seen.x, seen.y, seen.z, 0.0].map(|number| number as f32));
            }
        }
        Panorama { width, height, pixels, warning: None }
    }

    /// `profile` runs around the direction's row, from the sun's side.
    fn radiance(&self, direction: Vec3, profile: &[[Vec3; 3]]) -> Vec3 {
        let around = direction.xz().angle(&self.sun.xz()) / PI * (profile.len() - 1) as f64;
        let before = (around as usize).min(profile.len() - 2);
        let [air, haze, again] = [0, 1, 2].map(|part| {
            profile[before][part].lerp(&profile[before + 1][part], around - before as f64)
        });
        let (cosine, g) = (direction.dot(&self.sun), FORWARDNESS);
        let haze_phase = (1.0 - g * g) / (4.0 * PI * (1.0 + g * g - 2.0 * g * cosine).powf(1.5));
        air * 3.0 / (16.0 * PI) * (1.0 + cosine * cosine) + haze * haze_phase + again
    }

    /// What air and haze scatter along a ray, before their phase functions, and what is scattered
    /// again. The sun stands over +X.
    fn scattered(&self, direction: Vec3) -> [Vec3; 3] {
        let sun = vector![self.sun.xz().norm(), self.sun.y, 0.0];
        let all_around =
            self.transmittance(EYE + 10.0 * Vec3::y(), sun).component_mul(&RESCATTERED)
                * (sun.y + 0.1).max(0.0).sqrt();
        let (mut sums, mut clear) = ([Vec3::zeros(); 3], Vec3::repeat(1.0));
        for (p, length) in steps(EYE, direction, STEPS) {
            let (air, haze, extinction) = self.medium(p);
            let left = (-extinction * length).map(f64::exp);
            let reach =
                clear.component_mul(&left.map(|left| 1.0 - left).component_div(&extinction));
            let lit = reach.component_mul(&self.transmittance(p, sun));
            sums[0] += lit.component_mul(&air);
            sums[1] += lit * haze;
            sums[2] += reach.component_mul(&air.add_scalar(haze)).component_mul(&all_around);
            clear.component_mul_assign(&left);
        }
        sums
    }

    fn transmittance(&self, from: Vec3, direction: Vec3) -> Vec3 {
        let descent = -from.dot(&direction);
        if descent > 0.0 && from.norm_squared() - descent * descent < GROUND * GROUND {
            return Vec3::zeros();
        }
        let depth: Vec3 =
            steps(from, direction, 12).map(|(p, length)| self.medium(p).2 * length).sum();
        (-depth).map(f64::exp)
    }

    /// The scattering of air and of haze, and all extinction.
    fn medium(&self, p: Vec3) -> (Vec3, f64, Vec3) {
        let height = (p.norm() - GROUND).max(0.0);
        let (air, haze) =
            (RAYLEIGH * (-height / 8.0).exp(), self.haze * MIE * (-height / 1.2).exp());
        let ozone = OZONE * (1.0 - (height - 25.0).abs() / 15.0).max(0.0);
        (air, haze, (air + ozone).add_scalar(1.1 * haze))
    }
}

/// The middle and the length of each step to the top of the air, which are short where it is dense.
fn steps(from: Vec3, direction: Vec3, count: u32) -> impl Iterator<Item = (Vec3, f64)> {
    let along = from.dot(&direction);
    let whole = (along * along + TOP * TOP - from.norm_squared()).max(0.0).sqrt() - along;
    (0..count).map(move |step| {
        let [start, end] =
            [step, step + 1].map(|at| whole * (f64::from(at) / f64::from(count)).powi(2));
        (from + direction * (start + end) / 2.0, end - start)
    })
}
