//! Coats, subsurface scattering and layers of patterns, against analytic answers.

use image::{Rgba, RgbaImage};

use super::path::{PATH, PREVIEW, Picture, assert_within};
use super::{CENTRE, LINEAR, SIZE, light};
use crate::import::testing::{compiled_with, png};
use crate::render::{Pass, RenderSettings};
use crate::testing::{assert_near, picture};

const ALBEDO: RenderSettings = RenderSettings { pass: Pass::Albedo, ..LINEAR };
/// A unit ball fills it.
const CLOSE: &str = "camera fov=14 { from 0 0 5; to 0 0 0 }\n";
/// The speck gives each ball the same program.
const BOTH: &str = "material both coat=1 subsurface=1; move z=900 { sphere 0.01 material=both }\n";

/// The whole picture shows the face of a box at z = 0, in the material `m`, with 10 pixels to a unit.
fn face(materials: &str, shape: &str, settings: RenderSettings) -> RgbaImage {
    let fov = 2.0 * (2.45f64 / 10.0).atan().to_degrees();
    let camera = format!("camera fov={fov} projection=orthographic {{ from 0 0 10; to 0 0 0 }}");
    // The two halves of this picture are a grey and, at half its alpha, white.
    let halves = RgbaImage::from_fn(8, 8, |x, _| {
        Rgba(if x < 4 { [128, 128, 128, 255] } else { [255, 255, 255, 128] })
    });
    let kdl = format!(
        "{camera}; {materials}; material all {{ curvature; image \"a.png\" }}
        union material=m {{ {shape} }}; move z=900 {{ box 1 1 1 material=all }}"
    );
    picture(&compiled_with(&kdl, &[("a.png", &png(halves))]).unwrap(), settings, None, SIZE, 1)
}

const WALL: &str = "move z=-1 { box 9 9 2 }";

#[test]
fn a_furnace_hides_a_white_ball_under_any_coat_and_with_any_subsurface() {
    for kind in [
        "coat=1 coat_roughness=0",
        "coat=0.5 coat_roughness=0.5 metallic=1",
        "subsurface=1 subsurface_depth=0.02",
        "subsurface=1 subsurface_depth=3 specular=0",
        "subsurface=0.5 subsurface_depth=0.3 coat=1",
    ] {
        let kdl = format!(
            "{CLOSE}{BOTH} environment; material m color=white {kind}; sphere 1 material=m"
        );
        assert_within(1.0, Picture::of(&kdl, PATH, 128).mean().x, 1.0, kind);
        assert_within(3.0, Picture::of(&kdl, PREVIEW, 16).mean().x, 1.0, kind);
    }
}

#[test]
fn a_coat_reflects_four_percent_and_a_thick_part_keeps_its_colour() {
    let ball = |material: &str, settings| {
        let camera = CLOSE.replace("14", "3");
        let kdl = format!(
            "{camera}{BOTH} environment; material m specular=0 {material}; sphere 1 material=m"
        );
        Picture::of(&kdl, settings, 256).mean()
    };
    for settings in [PATH, PREVIEW] {
        assert_within(3.0, ball("color=black coat=1 coat_roughness=0", settings).x, 0.04, "a coat");
        let wax = ball("subsurface=1 subsurface_depth=0.01 { color 0.8 0.5 0.1 }", settings);
        [0.8, 0.5, 0.1].iter().zip(&wax).for_each(|(own, found)| assert_near(*found, *own, 0.03));
    }
}

#[test]
fn light_comes_through_a_thin_part_and_not_through_a_thick_one() {
    let seen = |radius: f64, settings| {
        let kdl = format!(
            "{CLOSE}{BOTH} environment intensity=0; sun intensity=3 {{ direction 0 0 -1 }}
            material m color=\"#eee\" specular=0 subsurface=1 subsurface_depth={}; sphere 1 material=m",
            1.0 / radius
        );
        Picture::of(&kdl, settings, 128).mean().x
    };
    let [path, preview] =
        [PATH, PREVIEW].map(|settings| [1.0, 100.0].map(|radius| seen(radius, settings)));
    assert!(path[0] > 0.05 && path[1] < 0.1 * path[0], "{path:?}");
    assert!(
        (0.5..2.0).contains(&(preview[0] / path[0])) && preview[1] < 0.2 * path[0],
        "{preview:?} {path:?}"
    );
}

#[test]
fn layers_mix_colours_and_whole_materials_and_let_through_what_they_leave_out() {
    let materials =
        "material inner { gradient y=1 { stop -1 { color 0 0 0 }; stop 1 { color 1 1 1 } } }
        material m { color 0.2 0.2 0.2; gradient x=1 { stop 0; stop 2 material=inner } }";
    let seen = face(materials, WALL, ALBEDO);
    for (pixel, expected) in [([22, 24], 0.2), ([42, 24], 0.35), ([57, 24], 0.5), ([57, 19], 0.75)]
    {
        assert_near(light(&seen, pixel), expected, 0.008);
    }
}

#[test]
fn patterns_combine_and_take_a_range() {
    let ramp = "stop 0 color=black; stop 1 color=white";
    for (pattern, expected) in [
        ("gradient x=1 { add 0.5 { gradient y=1 }", 0.5 + 0.5 * 0.4),
        ("gradient x=1 { multiply { gradient y=1 }", 0.5 * 0.4),
        ("gradient x=1 { min { gradient y=1 }", 0.4),
        ("gradient x=1 { max 2 { gradient y=1 }", 0.8),
        ("gradient x=1 from=0.4 to=0.8 { stretch 1 1 1", 0.25),
        ("gradient x=1 { stretch 5 1 1", 0.1),
    ] {
        let seen = face(&format!("material m {{ {pattern}; {ramp} }} }}"), WALL, ALBEDO);
        assert_near(light(&seen, [37, 20]), expected, 0.008);
    }
}

#[test]
fn a_picture_gives_colours_in_srgb_and_numbers_as_they_are() {
    let colors = face("material m color=black { image \"a.png\" size=4 }", WALL, ALBEDO);
    assert_near(light(&colors, [22, 24]), 0.216, 0.004);
    assert_near(light(&colors, [42, 24]), 0.502, 0.006);
    let stops = "{ stop 0 color=black; stop 1 color=white }";
    let numbers = face(&format!("material m {{ image \"a.png\" size=4 {stops} }}"), WALL, ALBEDO);
    assert_near(light(&numbers, [22, 24]), 0.502, 0.006);
    // Far smaller than a pixel, it is its mean.
    let far = face(&format!("material m {{ image \"a.png\" size=0.0001 {stops} }}"), WALL, ALBEDO);
    (28..36).for_each(|x| assert_near(light(&far, [x, 24]), 0.751, 0.01));
}

#[test]
fn a_bump_tilts_the_normal_by_its_slope_and_a_pattern_drives_emission() {
    let normals = RenderSettings { pass: Pass::Normal, ..LINEAR };
    let tilted = face("material m { gradient x=1 bump=0.75 }", WALL, normals)[CENTRE.into()].0;
    for (byte, expected) in tilted.into_iter().zip([-0.6, 0.0, 0.8]) {
        assert_near(f64::from(byte) / 127.5 - 1.0, expected, 0.02);
    }
    let glow = "environment intensity=0; material m color=white { gradient x=1 { stop 0; stop 2 emission=1 } }";
    let seen = face(glow, WALL, LINEAR);
    assert_near(light(&seen, [42, 24]) - light(&seen, [22, 24]), 0.5, 0.03);
}

#[test]
fn curvature_finds_edges_and_occlusion_creases() {
    // A step up at x = 0, and the wall's end at x = 3.
    let step = "move z=-1 { box 6 9 2 }; move x=-2 { box 4 9 2 }";
    let position = |pattern: &str, x| {
        let material =
            format!("material m {{ {pattern} 0.5 {{ stop 0 color=black; stop 1 color=white }} }}");
        light(&face(&material, step, ALBEDO), [x, 24])
    };
    assert_near(position("curvature", 47), 0.5, 0.02);
    assert!(position("curvature", 31) > 0.75 && position("curvature", 33) < 0.25);
    assert!(
        position("occlusion", 33) > 0.5
            && position("occlusion", 31) < 0.02
            && position("occlusion", 47) < 0.02
    );
}

#[test]
fn a_traps_positions_spread_over_its_stops_for_any_measure() {
    for measure in ["point", "sphere", "planes", "axes", "round"] {
        let kdl = format!(
            "camera fov=8 {{ from 3 2.5 3.2; to 0 0 0 }}; material m {{ trap measure={measure} {{ stop 0 {{ color 1 0 0 }}; stop 1 {{ color 1 1 0 }} }} }}
            scale 1.5 {{ mandelbulb iterations=6 material=m }}"
        );
        let seen = super::render(&kdl, ALBEDO, 1);
        let greens: Vec<_> =
            seen.pixels().filter(|pixel| pixel[0] == 255).map(|pixel| pixel[1]).collect();
        let share = |range: std::ops::RangeInclusive<u8>| {
            greens.iter().filter(|own| range.contains(own)).count() as f64 / greens.len() as f64
        };
        // 188 encodes a half.
        assert!(share(0..=188) > 0.05 && share(189..=255) > 0.05, "{measure}: {}", share(0..=188));
    }
}
