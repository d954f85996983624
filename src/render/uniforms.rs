//! The values that the `trace` kernel takes besides the field and the light.

use std::f64::consts::{PI, TAU};

use super::{Camera, Look};
use crate::field::Aabb;
use crate::layout::{device_struct, float4};
use crate::scene::model::{Lens, Projection};
use crate::size::Size;

/// How near a ray must come to a surface to hit it, in pixels.
const HIT_TOLERANCE: f64 = 0.25;
/// A path takes no pixel to be larger than in a picture of this height. Hits within the tolerance
/// fatten shapes and close gaps, and bounced light shows that far beyond the pixel.
const FEWEST_PATH_ROWS: u32 = 1080;
/// Rays give up at this many times the distance across the camera and the subject.
const RANGE: f64 = 1e4;

device_struct! {
    struct View {
        /// The position, then the rounding error of points near it.
        eye: [f32; 4],
        /// The picture's corner, one unit in front of the eye, and the steps from pixel to pixel.
        top_left: [f32; 4],
        right: [f32; 4],
        down: [f32; 4],
        /// The camera's axes. After two come a panorama's angles for each pixel, and after the
        /// last the distance to the target.
        across: [f32; 4],
        upward: [f32; 4],
        forward: [f32; 4],
        /// The hit tolerance at unit distance on the axis.
        pixel_tolerance: f32,
        range: f32,
        occlusion_range: f32,
        /// What the `depth` pass shows as white.
        far: f32,
        projection: u32,
        lens_radius: f32,
        focus: f32,
        /// As a factor.
        exposure: f32,
        seed: u32,
        bounces: u32,
        caustic_alpha: f32,
        clamp: f32,
        /// The step between the image's values, or 0 to round to them.
        dither: f32,
        unused: u32,
        unused_too: [u32; 2],
    }
}

impl View {
    pub fn new(camera: &Camera, lens: Lens, look: Look, picture: Size, subject: &Aabb) -> Self {
        let projection = lens.projection.unwrap_or_default();
        let [right, mut up, mut forward] = camera.axes();
        let half_height = camera.half_height();
        let mut pixel = 2.0 * half_height / f64::from(picture.height);
        if projection == Projection::Panorama {
            up = camera.up.direction();
            (forward, pixel) = (up.cross(&right), PI / f64::from(picture.height));
        }
        let rows = picture.height.max(if look.is_path() { FEWEST_PATH_ROWS } else { 0 });
        let span = (camera.from - subject.centre()).norm() + subject.radius();
        Self {
            eye: float4(camera.from, 2.0 * f64::from(f32::EPSILON) * camera.from.amax() + 1e-15),
            top_left: float4(forward + half_height * (up - picture.aspect() * right), 0.0),
            right: float4(pixel * right, 0.0),
            down: float4(-pixel * up, 0.0),
            across: float4(right, TAU / f64::from(picture.width)),
            upward: float4(up, PI / f64::from(picture.height)),
            forward: float4(forward, camera.distance()),
            pixel_tolerance: (HIT_TOLERANCE * pixel * f64::from(picture.height) / f64::from(rows))
                as f32,
            range: (RANGE * span).min(1e15) as f32,
            // Up close, or with a stray shape far away, the view says more about scale.
            occlusion_range: (0.8 * subject.radius()).min(0.4 * camera.distance()) as f32,
            far: span as f32,
            projection: projection as u32,
            lens_radius: (lens.aperture.unwrap_or(0.0) / 2.0) as f32,
            focus: lens.focus.unwrap_or(camera.distance()) as f32,
            exposure: lens.exposure.unwrap_or(0.0).exp2() as f32,
            // Far apart, since kernels add small numbers to it.
            seed: look.seed.wrapping_mul(0x2545_f491),
            bounces: look.bounces,
            caustic_alpha: look.caustic_blur.powi(2) as f32,
            clamp: look.clamp.map_or(f32::INFINITY, |limit| limit as f32),
            dither: if look.is_dithered() { 1.0 / 255.0 } else { 0.0 },
            ..Self::default()
        }
    }
}

/// What a launch leaves in the sums.
#[derive(Clone, Copy)]
pub(super) enum Keeps {
    NoSums,
    Sums,
    /// The developed colours, unrounded.
    Colors,
}

device_struct! {
    struct Launch {
        /// Where the image's first pixel lies in the whole picture.
        tile_origin: [u32; 2],
        /// The rectangle to trace, in the image.
        start: [u32; 2],
        end: [u32; 2],
        /// From each pixel that is traced to the next, and how many take its colour.
        stride: [u32; 2],
        fill: [u32; 2],
        first_sample: u32,
        end_sample: u32,
        keeps: u32,
        /// So many strips of rows are taken that far apart, and not in order.
        strip_count: u32,
        strip_stride: u32,
        unused: u32,
    }
}
