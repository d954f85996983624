//! The values that the `trace` kernel takes besides the field.

use super::Camera;
use crate::field::Aabb;
use crate::layout::{device_struct, float4};
use crate::scene::model::{self, Lighting, Model};
use crate::size::Size;

/// How near a ray must come to a surface to hit it, in pixels.
const HIT_TOLERANCE: f64 = 0.25;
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
        /// The hit tolerance at unit distance on the axis.
        pixel_tolerance: f32,
        range: f32,
        occlusion_range: f32,
        unused: u32,
    }
}

impl View {
    pub fn new(camera: &Camera, picture: Size, subject: &Aabb) -> Self {
        let [right, up, forward] = camera.axes();
        let half_height = camera.half_height();
        let pixel = 2.0 * half_height / f64::from(picture.height);
        let span = (camera.from - subject.centre()).norm() + subject.radius();
        Self {
            eye: float4(camera.from, 2.0 * f64::from(f32::EPSILON) * camera.from.amax() + 1e-15),
            top_left: float4(forward + half_height * (up - picture.aspect() * right), 0.0),
            right: float4(pixel * right, 0.0),
            down: float4(-pixel * up, 0.0),
            pixel_tolerance: (HIT_TOLERANCE * pixel) as f32,
            range: (RANGE * span).min(1e15) as f32,
            // Up close, or with a stray shape far away, the view says more about scale.
            occlusion_range: (0.8 * subject.radius()).min(0.4 * camera.distance()) as f32,
            unused: 0,
        }
    }
}

device_struct! {
    struct Sky {
        up: [f32; 4],
        nadir: [f32; 4],
        horizon: [f32; 4],
        zenith: [f32; 4],
        fog: f32,
        sun_count: u32,
        unused: [u32; 2],
    }
}

impl From<&Model> for Sky {
    fn from(Model { up, lighting: Lighting { environment, suns }, .. }: &Model) -> Self {
        Self {
            up: float4(up.direction(), 0.0),
            nadir: float4(environment.nadir, 0.0),
            horizon: float4(environment.horizon, 0.0),
            zenith: float4(environment.zenith, 0.0),
            fog: environment.fog as f32,
            sun_count: suns.len() as u32,
            unused: [0; 2],
        }
    }
}

device_struct! {
    struct Sun {
        /// Towards the light, then the cosine of the disc's angular radius.
        direction: [f32; 4],
        irradiance: [f32; 4],
    }
}

impl From<&model::Sun> for Sun {
    fn from(sun: &model::Sun) -> Self {
        Self {
            direction: float4(sun.direction, (sun.angle.to_radians() / 2.0).cos()),
            irradiance: float4(sun.irradiance, 0.0),
        }
    }
}

device_struct! {
    struct Launch {
        /// Where the image's first pixel lies in the whole picture.
        tile_origin: [u32; 2],
        /// The rectangle to trace, in the image.
        start: [u32; 2],
        end: [u32; 2],
        first_sample: u32,
        end_sample: u32,
        /// The side of the square of pixels that each ray stands for.
        block: u32,
        keeps_sums: u32,
    }
}
