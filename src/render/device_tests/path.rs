//! The path tracer against analytic answers, and `preview` against the path tracer.

use std::f64::consts::PI;

use image::{Rgb, Rgb32FImage};
use nalgebra::Vector3;

use crate::accel::EvalMethod;
use crate::gpu::cl::Image;
use crate::import::testing::{compiled_with, nrrd};
use crate::math::{Size, Vec3};
use crate::render::environment_map::EnvironmentDistribution;
use crate::render::{CompiledScene, Frame, FrameProgress, RenderSettings, Renderer, Shading};
use crate::scene::assets::Panorama;
use crate::scene::graph::Viewpoint;
use crate::testing::{assert_near, compiled, queue};

const SIZE: Size = Size { width: 15, height: 15 };
pub(super) const PATH: RenderSettings = RenderSettings {
    shading: Shading::Path,
    bounces: 200,
    caustic_blur: 0.0,
    ..RenderSettings::DEFAULT
};
pub(super) const PREVIEW: RenderSettings = RenderSettings::DEFAULT;
/// A unit ball fills it, but for the corners.
const FRONT: &str = "camera fov=22 { from 0 0 5; to 0 0 0 }\n";
/// It sees only the floor around the origin. The speck gives scenes with no other shape the same program.
pub(super) const FLOOR: &str = "camera fov=0.1 { from 0.3 0.3 0; to 0 0 0 }
    material matt specular=0 { color 0.5 0.5 0.5 }; plane material=matt; move y=-5 { sphere 1 }\n";

/// A picture in linear light.
pub(super) struct Picture {
    pub pixels: Vec<Vec3>,
    dropped: u32,
}

impl Picture {
    pub fn by(
        method: Option<EvalMethod>,
        compiled: &CompiledScene,
        settings: RenderSettings,
        samples: u32,
    ) -> Self {
        let (queue, camera) = (queue(), compiled.camera(Viewpoint::default(), 1.0).unwrap());
        let mut renderer = Renderer::new(&queue, compiled, settings, method).unwrap();
        let mut frame = Frame::new(camera, SIZE, samples).resumed_at(FrameProgress::default());
        renderer.complete(&queue, &mut frame, &Image::new(queue.context(), SIZE).unwrap()).unwrap();
        let accumulators = renderer.accumulators(&queue, &frame).unwrap().into_iter();
        let mean = |[r, g, b, _]: [f32; 4]| Vector3::new(r, g, b).cast() / f64::from(samples);
        Self {
            pixels: accumulators.map(mean).collect(),
            dropped: renderer.take_dropped(&queue).unwrap(),
        }
    }

    #[track_caller]
    pub fn of(kdl: &str, settings: RenderSettings, samples: u32) -> Self {
        let picture = Self::by(None, &compiled(kdl), settings, samples);
        assert_eq!(picture.dropped, 0, "{kdl}");
        picture
    }

    /// The mean of the pixels from `near` to `far` pixels from the centre.
    fn ring(&self, near: f64, far: f64) -> Vec3 {
        let is_in = |at: &usize| {
            (near..=far).contains(&((at % 15) as f64 - 7.0).hypot((at / 15) as f64 - 7.0))
        };
        let pixels: Vec<_> = (0..225).filter(is_in).map(|at| self.pixels[at]).collect();
        pixels.iter().sum::<Vec3>() / pixels.len() as f64
    }

    pub fn mean(&self) -> Vec3 {
        self.ring(0.0, 99.0)
    }

    /// The deviation of the pixels' red, as a share of its mean.
    pub fn noise(&self) -> f64 {
        let mean = self.mean().x;
        let squares = self.pixels.iter().map(|pixel| (pixel.x / mean - 1.0).powi(2));
        (squares.sum::<f64>() / self.pixels.len() as f64).sqrt()
    }
}

#[track_caller]
pub(super) fn assert_within(percent: f64, found: f64, expected: f64, what: &str) {
    assert!((found / expected - 1.0).abs() <= percent / 100.0, "{what}: {found} is not {expected}");
}

fn furnace(material: &str) -> Picture {
    Picture::of(
        &format!("{FRONT} environment; material m {material}; sphere 1 material=m"),
        PATH,
        1024,
    )
}

#[test]
fn a_furnace_shows_a_matt_ball_at_its_albedo() {
    let ball = furnace("specular=0 { color 0.5 0.5 0.5 }");
    assert_within(1.0, ball.ring(0.0, 3.0).x, 0.5, "the middle");
    assert_within(1.0, ball.ring(5.5, 7.0).x, 0.5, "the rim");
}

#[test]
fn a_furnace_hides_every_white_material() {
    let kinds = [
        "",
        "specular=1",
        "metallic=1",
        "metallic=0.5",
        "transmission=1",
        "transmission=1 ior=2.4",
        "transmission=1 ior=1",
        "transmission=0.5 metallic=0.2",
    ];
    for kind in kinds {
        for roughness in [0.0, 0.1, 0.4, 1.0] {
            let material = format!("color=white roughness={roughness} {kind}");
            let ball = furnace(&material);
            assert_within(1.0, ball.ring(0.0, 4.0).x, 1.0, &material);
            assert_within(1.0, ball.ring(5.5, 8.0).x, 1.0, &material);
        }
    }
}

#[test]
fn a_smooth_metal_reflects_its_colour_and_a_coat_four_percent() {
    assert_within(
        1.0,
        furnace("metallic=1 roughness=0 { color 0.6 0.6 0.6 }").ring(0.0, 2.0).x,
        0.6,
        "metal",
    );
    assert_within(1.0, furnace("color=black roughness=0").ring(0.0, 2.0).x, 0.04, "coat");
}

#[test]
fn an_emissive_room_sums_its_bounces() {
    let room = format!(
        "{FRONT} environment intensity=0; material m specular=0 emission=2 {{ color 0.5 0.5 0.5 }}
        subtract material=m {{ sphere 9; sphere 6 }}"
    );
    for (bounces, expected) in [(0, 1.0), (1, 1.5), (3, 1.875), (200, 2.0)] {
        assert_within(
            1.0,
            Picture::of(&room, RenderSettings { bounces, ..PATH }, 64).mean().x,
            expected,
            "a room",
        );
    }
}

#[test]
fn each_light_gives_its_irradiance() {
    // Under the middle of a square whose side is twice its height.
    let under_square = 4.0 * 0.5f64.sqrt() * 0.5f64.sqrt().atan();
    for (light, irradiance, likeness) in [
        ("sun intensity=2 { direction 1 1 0 }", 2f64.sqrt(), 1.0),
        ("sun intensity=2 angle=0 { direction 0 1 0 }", 2.0, 1.0),
        (
            "sun intensity=2 angle=80 { direction 0 1 0 }; sun intensity=1 { direction 0 1 0 }",
            3.0,
            10.0,
        ),
        ("point_light intensity=8 { at 0 2 0 }", 2.0, 1.0),
        ("point_light intensity=8 radius=1 { at 0 2 0 }; point_light { at 0 -2 0 }", 2.0, 10.0),
        ("area_light intensity=3 width=2 height=2 { at 0 1 0 }", 3.0 * under_square, 10.0),
        ("area_light { at 0 1 0; to 0 2 0 }; point_light intensity=8 { at 0 2 0 }", 2.0, 1.0),
        (
            "environment intensity=0; material g color=white emission=400 specular=0; move y=2 { sphere 0.1 material=g }",
            PI,
            15.0,
        ),
    ] {
        let (kdl, expected) = (format!("{FLOOR}{light}"), 0.5 * irradiance / PI);
        assert_within(1.0, Picture::of(&kdl, PATH, 64).mean().x, expected, light);
        assert_within(likeness, Picture::of(&kdl, PREVIEW, 16).mean().x, expected, light);
    }
}

#[test]
fn thin_and_many_emitters_give_their_light_with_little_noise() {
    // Each is about 2 above the floor. A strip's solid angle is its width times that of its line.
    let line = |half: f64| (half / 2.0).atan() / 2.0 + half / (4.0 + half * half);
    let beads: f64 = (0..200)
        .map(|at| PI * 1e-4 * 2.0 / f64::from(at).mul_add(0.1, -10.0).hypot(2.0).powi(3))
        .sum();
    for (shapes, projected_solid_angle) in [
        ("rotate y=40 { box 4 0.002 0.04 }", 0.04 * line(2.0)),
        ("tube 0.02 { point -1.2 0 -1.6; point 1.2 0 1.6 }", 0.04 * line(2.0)),
        ("torus 1.5 0.02", 2.0 * PI * 1.5 * 0.04 * 2.0 / 2.5f64.powi(3)),
        ("for i 0 200 { move x=\"0.1 * i - 10\" { sphere 0.01 } }", beads),
    ] {
        let kdl = format!(
            "{FLOOR} environment intensity=0; material g color=white specular=0 emission=50
            move y=2 material=g {{ {shapes} }}"
        );
        let picture = Picture::of(&kdl, RenderSettings { bounces: 1, ..PATH }, 256);
        assert_within(3.0, picture.mean().x, 0.5 * 50.0 * projected_solid_angle / PI, shapes);
        assert!(picture.noise() < 0.05, "{shapes}: {}", picture.noise());
    }
}

#[test]
fn emitters_that_are_cut_or_warped_are_aimed_at_by_their_real_surface() {
    let line = |half: f64| (half / 2.0).atan() / 2.0 + half / (4.0 + half * half);
    let ring = 2.0 * PI * 1.5 * 0.04 * 2.0 / 2.5f64.powi(3);
    for (shapes, projected_solid_angle) in [
        ("revolve 1.5 { circle 0.02 }", ring),
        ("subtract { cylinder 1.525 0.002; cylinder 1.475 1 }", ring),
        ("rotate y=40 { extrude 0.04 { rectangle 4 0.002 } }", 0.04 * line(2.0)),
    ] {
        let kdl = format!(
            "{FLOOR} environment intensity=0; material g color=white specular=0 emission=50
            move y=2 material=g {{ {shapes} }}"
        );
        let expected = 0.5 * 50.0 * projected_solid_angle / PI;
        let picture = Picture::of(&kdl, RenderSettings { bounces: 1, ..PATH }, 256);
        assert_within(4.0, picture.mean().x, expected, shapes);
        assert!(picture.noise() < 0.05, "{shapes}: {}", picture.noise());
    }
}

#[test]
fn an_emitters_intensity_is_its_mean_silhouette() {
    let twisted = "twist 1 { box 2 2 2 material=grey; move y=1.3 { sphere 0.1 } }";
    for (shapes, area) in [
        ("revolve 1.5 { circle 0.02 }", 4.0 * PI * PI * 1.5 * 0.02),
        ("rotate 10 20 30 { subtract { box 3 0.1 2; box 2.8 1 1.8 } }", 2.0 * 0.96 + 1.92),
        ("intersect { sphere 1; plane }", 3.0 * PI),
        ("shell 0.2 { sphere 0.9 }", 4.0 * PI),
        ("shell 0.0002 { sphere 1 }", 4.0 * PI),
        ("repeat 3 0 0 count=2 { sphere 0.1 }", 2.0 * 0.04 * PI),
        (twisted, 0.04 * PI),
    ] {
        let kdl = format!(
            "material g color=white emission=1; material grey; union material=g {{ {shapes} }}"
        );
        let sum: f64 = compiled(&kdl).sdf.emitters.finite.iter().map(|own| own.intensity.x).sum();
        assert_within(8.0, sum, area / 4.0, shapes);
    }
}

#[test]
fn a_mirror_shows_a_light_at_its_radiance_and_the_camera_does_not() {
    let light = "area_light intensity=7 width=9 height=9 { at 0 0 6 }; area_light width=9 height=9 { at 0 0 -3 }";
    let kdl = format!(
        "{FRONT}{light}; material m metallic=1 roughness=0 color=white; plane; move y=3 {{ sphere 1 material=m }}"
    );
    let picture = Picture::of(
        &kdl.replace("from 0 0 5; to 0 0 0", "from 0 3 5; to 0 3 0"),
        RenderSettings { bounces: 1, ..PATH },
        4,
    );
    assert_within(1.0, picture.ring(0.0, 0.0).x, 7.0, "the mirror");
    assert_eq!(picture.pixels[0], Vec3::zeros());
}

/// A panorama that is `dim` but for a patch, 45 degrees up towards +X.
fn with_panorama(ending: &str, dim: f32, test: impl FnOnce(&str, f64)) {
    let (folder, patch) = (tempfile::tempdir().unwrap(), 4096.0);
    let light =
        |x, y| Rgb([if (95..97).contains(&x) && (15..17).contains(&y) { patch } else { dim }; 3]);
    let path = folder.path().join(format!("light.{ending}"));
    Rgb32FImage::from_fn(128, 64, light).save(&path).unwrap();
    let solid_angle = (2.0 * PI / 64.0).powi(2) * 0.5f64.sqrt();
    test(&format!("environment file={path:?}"), f64::from(patch - dim) * solid_angle);
}

#[test]
fn a_picture_lights_from_where_it_is_bright_with_few_samples() {
    for ending in ["hdr", "exr"] {
        with_panorama(ending, 0.25, |environment, patch| {
            let lit = 0.5 * (0.25 + patch * 0.5f64.sqrt() / PI);
            let [few, many] = [16, 256]
                .map(|samples| Picture::of(&format!("{FLOOR}{environment}"), PATH, samples));
            assert_within(0.5, many.mean().x, lit, ending);
            assert!(few.pixels.iter().all(|pixel| (pixel.x / lit - 1.0).abs() < 0.5));
            assert_within(
                5.0,
                Picture::of(&format!("{FLOOR}{environment}"), PREVIEW, 16).mean().x,
                lit,
                ending,
            );

            // A quarter turn takes the patch from +X to -Z.
            for (turn, place, is_shaded) in
                [(0, "9 9 0", true), (90, "9 9 0", false), (90, "0 9 -9", true)]
            {
                let kdl =
                    format!("{FLOOR}{environment} rotate={turn}; move {place} {{ sphere 2 }}");
                assert_eq!(Picture::of(&kdl, PATH, 4).mean().x < 0.1 * lit, is_shaded, "{kdl}");
            }
        });
    }
}

#[test]
fn a_sky_is_blue_by_day_and_its_low_sun_is_red() {
    let floor =
        |height: f64| format!("{FLOOR} environment {{ sky }}; sun {{ direction 1 {height} 0 }}");
    let zenith = Picture::of(&floor(1.0).replace("to 0 0 0", "to 0 9 0"), PATH, 1).mean();
    assert!(zenith.z > 1.4 * zenith.y && zenith.y > 1.4 * zenith.x, "{zenith}");
    let [noon, evening] = [99.0, 0.15].map(|height| Picture::of(&floor(height), PATH, 32).mean());
    // Air scatters sunlight, and adds none.
    assert!((0.85..1.02).contains(&(noon.y / (0.5 * 3.0 / PI))), "{noon}");
    assert!(evening.x / evening.z > 1.1 * noon.x / noon.z, "{evening}");
}

#[test]
fn a_volume_dims_a_light_only_from_before_it() {
    let soot = |height: f64| {
        format!(
            "move y={height} {{ scale 60 0.5 60 {{ volume \"a.nrrd\" depth=2 {{ stop 0 color=black opacity=0.5 }} }} }}"
        )
    };
    for light in [
        "area_light intensity=1 width=1 height=1 { at 0 3 0 }",
        "material g color=white specular=0 emission=1; move y=3 { box 1 0.02 1 material=g }",
    ] {
        let kdl = format!("{FLOOR} environment intensity=0; {light}");
        let [behind, before] = [5.0, 1.5].map(|height| {
            let files = [("a.nrrd", &nrrd(2, |_| 1.0)[..])];
            compiled_with(&format!("{kdl}; {}", soot(height)), &files).unwrap()
        });
        let open = Picture::of(&kdl, PATH, 256).mean().x;
        let lit = |compiled| Picture::by(None, compiled, PATH, 256).mean().x;
        assert_within(2.0, lit(&behind), open, light);
        // The soot is one depth thick, and most rays cross it a little aslant.
        assert_within(3.0, lit(&before), 0.495 * open, light);
    }
}

#[test]
fn fog_dims_a_lamp_in_preview_as_in_path() {
    let kdl =
        format!("{FLOOR} environment intensity=0 fog=0.3; point_light intensity=8 {{ at 0 2 0 }}");
    let expected = 0.5 * 2.0 / PI * (-0.3 * (2.0 + 0.18f64.sqrt())).exp();
    for settings in [PATH, PREVIEW] {
        assert_within(1.0, Picture::of(&kdl, settings, 16).mean().x, expected, "a lamp in fog");
    }
}

#[test]
fn a_wall_beside_a_large_light_occludes_all_of_it() {
    let kdl = format!(
        "{FLOOR} point_light intensity=100 radius=1 {{ at -2 1.2 5 }}; move x=-0.9 {{ box 0.1 99 99 }}"
    );
    assert_eq!(Picture::of(&kdl, PATH, 16).mean().x, 0.0);
}

#[test]
fn preview_counts_an_emitter_once_and_for_its_own_size() {
    let emitter = "environment intensity=0; material g color=white specular=0 emission=1";
    let mirror = format!(
        "camera fov=2 {{ from 0 5 5; to 0 0 0 }}; {emitter}; material m metallic=1 roughness=0.1 color=white
        plane material=m; move 0 2 -2 {{ sphere 1 material=g }}"
    );
    let [preview, path] =
        [PREVIEW, PATH].map(|settings| Picture::of(&mirror, settings, 16).mean().x);
    assert_within(3.0, preview, path, "a mirror");
    let floor = format!(
        "camera fov=1 {{ from 0 2 6; to 0 2 0 }}; {emitter}; material m specular=0 color=white
        plane material=g; move y=2 {{ sphere 1 material=m }}"
    );
    assert_within(3.0, Picture::of(&floor, PREVIEW, 16).mean().x, 0.5, "over a glowing floor");
}

#[test]
fn fog_dims_by_beer_and_its_shafts_have_shadows() {
    let black = "camera fov=1 { from 0 8 0; to 0 0 0 }; material m specular=0 color=black; plane material=m; move y=-5 { sphere 1 }";
    let fogged = Picture::of(&format!("{black}; environment fog=0.1"), PATH, 1);
    assert_near(fogged.mean().x, 1.0 - (-0.8f64).exp(), 0.001);

    // Henyey and Greenstein's function, across the light.
    let expected = 3.0 * (1.0 - (-0.8f64).exp()) * 0.75 / (4.0 * PI * 1.25f64.powf(1.5));
    let lit = format!(
        "{black}; environment intensity=0 fog=0.1 shafts=1; sun angle=0 {{ direction 1 0.001 0 }}"
    );
    assert_within(1.0, Picture::of(&lit, PATH, 16).mean().x, expected, "a shaft");
    assert_eq!(
        Picture::of(&lit.replace("y=-5 { sphere 1", "20 4 0 { sphere 9"), PATH, 16).mean().x,
        0.0
    );
}

#[test]
fn a_picture_and_shapes_all_around_make_shafts_too() {
    let black = "camera fov=1 { from 0 0 8; to 0 0 0 }; material m specular=0 color=black; plane material=m; sphere 0.1 material=m";
    with_panorama("exr", 0.001, |environment, patch| {
        let kdl =
            format!("{}; {environment} fog=0.1 shafts=1", black.replace("plane material=m; ", ""));
        let expected = patch * (1.0 - (-0.79f64).exp()) * 0.75 / (4.0 * PI * 1.25f64.powf(1.5));
        assert_within(5.0, Picture::of(&kdl, PATH, 64).mean().x, expected, "a picture");
    });

    let room = format!(
        "{black}; environment intensity=0 fog=0.001 shafts=1; material g color=white specular=0 emission=1
        subtract material=g {{ sphere 11; sphere 10 }}"
    );
    let found = Picture::of(&room.replace("plane material=m; ", ""), PATH, 256).mean().x;
    assert_within(3.0, found, 0.0079, "a glowing room");

    let ball = "camera fov=1 { from 0 0 6; to 1 0 0 }; environment intensity=0 fog=0.15 shafts=1
        material g color=white emission=40; sphere 0.4 material=g";
    let [preview, path] = [PREVIEW, PATH].map(|own| Picture::of(ball, own, 256).mean().x);
    assert_within(10.0, preview, path, "the fog beside a glowing ball");
}

#[test]
fn fog_takes_its_colour_from_a_picture_of_any_size() {
    for height in [1, 2, 3, 16, 64] {
        let pixels = vec![[1.0; 4]; 2 * height * height];
        let distribution = EnvironmentDistribution::of(
            Panorama { width: 2 * height, height, pixels, warning: None }.into(),
        );
        assert_near(distribution.gradient[1].x, 1.0, 1e-6);
    }
}

#[test]
fn samples_that_overflow_are_dropped_and_counted() {
    let kdl = format!("{FLOOR} point_light intensity=1e9 {{ at 0 2 0; color 1e9 1e9 1e9 }}");
    let picture = Picture::by(None, &compiled(&kdl), PATH, 4);
    assert!(picture.dropped == 4 * 225 && picture.mean() == Vec3::zeros());
}

#[test]
fn a_clamp_takes_only_from_bounced_light() {
    let kdl = format!("{FLOOR} sun {{ direction 0 1 0 }}; move 0 1 1.2 {{ sphere 1 }}");
    let direct = Picture::of(&kdl, RenderSettings { bounces: 1, ..PATH }, 16).mean().x;
    assert_within(
        0.01,
        Picture::of(&kdl, RenderSettings { clamp: Some(1e-9), ..PATH }, 16).mean().x,
        direct,
        "clamped",
    );
    assert!(Picture::of(&kdl, PATH, 16).mean().x > 1.01 * direct);
}
