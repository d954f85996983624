//! The camera and the integrator's settings, as the kernels read them.

use std::f64::consts::{PI, TAU};

use super::film::DisplayTransform;
use super::{Camera, Motion, Pass, RenderSettings, Tonemap};
use crate::gpu::layout::{DeviceStruct, defines, device_struct, float3, float4};
use crate::math::{Aabb, Size};
use crate::scene::graph::{Lens, Projection};

/// How near a ray must come to a surface to hit it, in pixels.
const HIT_TOLERANCE: f64 = 0.25;
/// A path takes no pixel to be larger than in a picture of this height. Hits within the tolerance
/// fatten shapes and close gaps, and bounced light shows that far beyond the pixel.
const MIN_PATH_ROWS: u32 = 1080;
/// Rays give up at this many times the distance across the camera and the subject.
const RANGE: f64 = 1e4;
/// The most that bounced light adds to a sample of a draft, after the exposure. A brighter speck would
/// stay for several frames as a blotch.
const DRAFT_CLAMP: f64 = 16.0;
/// Seeds are set far apart, since kernels add small numbers to them.
const SEED_STEP: u32 = 0x2545_f491;

device_struct! {
    struct View {
        eye: [f32; 3],
        /// The rounding error of points near the eye.
        eye_error: f32,
        /// The picture's corner, one unit in front of the eye.
        top_left: [f32; 4],
        /// The steps from one pixel to the next, on that plane.
        right: [f32; 4],
        down: [f32; 4],
        /// `across`, `upward` and `forward` are the camera's unit axes.
        across: [f32; 3],
        /// The angle from one column of a panorama to the next.
        azimuth_step: f32,
        upward: [f32; 3],
        /// The angle from one row of a panorama to the next.
        polar_step: f32,
        forward: [f32; 3],
        target_distance: f32,
        /// The camera's [`Motion`].
        shift: [f32; 3],
        zoom: f32,
        turn: [f32; 3],
        /// The exposure by which bright samples are weighed, or 0 if they are not.
        edge_exposure: f32,
        /// The hit tolerance at unit distance on the axis.
        pixel_tolerance: f32,
        range: f32,
        occlusion_range: f32,
        /// The distance across the camera and the subject, which the `depth` pass shows as white.
        far: f32,
        projection: u32,
        lens_radius: f32,
        focus: f32,
        seed: u32,
        bounces: u32,
        caustic_alpha: f32,
        clamp: f32,
        /// For a general program: the pass, and its display transform.
        pass: u32,
        transform: u32,
        /// A [`ProbeUse`](super::ambient_probe::ProbeUse).
        probe: u32,
        /// The number of a window's draft, or 0.
        draft: u32,
        /// Whether the picture has one sample, which then goes through the middle of each pixel.
        is_centred: u32,
    }
}

impl View {
    pub fn declaration() -> String {
        let constants = [
            ("ORTHOGRAPHIC", Projection::Orthographic as u32),
            ("PANORAMA", Projection::Panorama as u32),
            ("PASS_COLOR", Pass::Color as u32),
            ("PASS_DEPTH", Pass::Depth as u32),
            ("PASS_NORMAL", Pass::Normal as u32),
            ("PASS_ALBEDO", Pass::Albedo as u32),
            ("PASS_STEPS", Pass::Steps as u32),
        ];
        defines(&constants) + &Self::typedef()
    }

    /// The same view with the sample points of a draft, and with its specks clamped.
    pub fn of_draft(self, draft: u32, lens: Lens) -> Self {
        let seed = self.seed.wrapping_sub(draft.wrapping_mul(SEED_STEP));
        let clamp = DRAFT_CLAMP * (-lens.exposure.unwrap_or(0.0)).exp2();
        Self { draft, seed, clamp: self.clamp.min(clamp as f32), ..self }
    }

    pub fn moving(self, Motion { shift, turn, zoom }: Motion) -> Self {
        Self { shift: float3(shift), turn: float3(turn), zoom: zoom as f32, ..self }
    }

    /// `camera` and `subject` are in render space.
    pub fn new(
        camera: &Camera,
        lens: Lens,
        settings: RenderSettings,
        picture: Size,
        subject: &Aabb,
    ) -> Self {
        let projection = lens.projection.unwrap_or_default();
        let roll = if projection == Projection::Panorama { 0.0 } else { camera.roll };
        let [right, mut up, mut forward] = Camera { roll, ..*camera }.axes();
        let half_height = camera.half_height();
        let mut pixel = 2.0 * half_height / f64::from(picture.height);
        if projection == Projection::Panorama {
            up = camera.up.direction();
            (forward, pixel) = (up.cross(&right), PI / f64::from(picture.height));
        }
        let rows = picture.height.max(if settings.is_path() { MIN_PATH_ROWS } else { 0 });
        let span = (camera.from - subject.centre()).norm() + subject.radius();
        // A blurred light must keep all its energy, and so must a picture that is not for display.
        let weighs_edges = !lens.may_blur() && settings.tonemap != Tonemap::None;
        Self {
            edge_exposure: if weighs_edges {
                lens.exposure.unwrap_or(0.0).exp2() as f32
            } else {
                0.0
            },
            eye: float3(camera.from),
            eye_error: (2.0 * f64::from(f32::EPSILON) * camera.from.amax() + 1e-15) as f32,
            top_left: float4(forward + half_height * (up - picture.aspect() * right)),
            right: float4(pixel * right),
            down: float4(-pixel * up),
            across: float3(right),
            azimuth_step: (TAU / f64::from(picture.width)) as f32,
            upward: float3(up),
            polar_step: (PI / f64::from(picture.height)) as f32,
            forward: float3(forward),
            target_distance: camera.distance() as f32,
            pixel_tolerance: (HIT_TOLERANCE * pixel * f64::from(picture.height) / f64::from(rows))
                as f32,
            range: (RANGE * span).min(1e15) as f32,
            // Up close, or with a stray shape far away, the view says more about scale.
            occlusion_range: (0.8 * subject.radius()).min(0.4 * camera.distance()) as f32,
            far: span as f32,
            projection: projection as u32,
            lens_radius: (lens.aperture.unwrap_or(0.0) / 2.0) as f32,
            focus: lens.focus.unwrap_or(camera.distance()) as f32,
            seed: settings.seed.wrapping_mul(SEED_STEP),
            bounces: settings.bounces,
            caustic_alpha: settings.caustic_blur.powi(2) as f32,
            clamp: settings.clamp.map_or(f32::INFINITY, |limit| limit as f32),
            pass: settings.pass as u32,
            transform: DisplayTransform::of(settings) as u32,
            ..Self::default()
        }
    }
}
