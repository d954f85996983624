//! Height maps, fog that thins with height, and clouds.

use image::{ImageBuffer, Luma};

use super::path::{PATH, Picture, assert_within};
use super::{ABOVE, CENTRE, LINEAR, MASK, SIZE, light, render, share_that_differs};
use crate::accel::EvalMethod;
use crate::import::testing::{compiled_with, png};
use crate::math::Vec3;
use crate::render::{CompiledScene, Pass, RenderSettings};
use crate::sdf::cpu;
use crate::testing::{assert_near, calibrated, compiled, picture};

fn with_heights(kdl: &str, side: u32, height: impl Fn(u32, u32) -> f64) -> CompiledScene {
    let heights = ImageBuffer::from_fn(side, side, |x, y| Luma([(65_535.0 * height(x, y)) as u16]));
    compiled_with(kdl, &[("h.png", &png(heights))]).unwrap()
}

#[test]
fn a_height_maps_top_row_is_towards_minus_z_and_white_is_its_top() {
    let kdl = format!("{ABOVE} heightmap \"h.png\" 4 3 4");
    let slope = with_heights(&kdl, 33, |_, y| 1.0 - f64::from(y) / 32.0);
    let normals = picture(&slope, RenderSettings { pass: Pass::Normal, ..LINEAR }, None, SIZE, 1);
    for (byte, expected) in normals[CENTRE.into()].0.into_iter().zip([0.0, 0.8, 0.6]) {
        assert_near(f64::from(byte) / 127.5 - 1.0, expected, 0.02);
    }
}

#[test]
fn a_wall_one_height_thick_on_flat_ground_is_never_stepped_over() {
    let view = "camera fov=20 { from -9 0.3 1; to 0 0 0 }\n";
    let wall = with_heights(&format!("{view} heightmap \"h.png\" 4 2 4"), 513, |x, _| {
        if x == 256 { 1.0 } else { 0.1 }
    });
    let boxes = render(&format!("{view} box 0.001 2 4; move y=-0.9 {{ box 4 0.2 4 }}"), MASK, 1);
    for method in [None, Some(EvalMethod::Plain)] {
        assert!(
            share_that_differs(&picture(&wall, MASK, method, SIZE, 1), &boxes) < 0.01,
            "{method:?}"
        );
    }
}

#[test]
fn fog_that_thins_with_height_has_the_depth_of_its_integral() {
    let kdl = format!(
        "{ABOVE} environment fog=0.4 fog_height=2; material m specular=0 color=black; plane material=m"
    );
    let depth = 0.4 * 2.0 * (1.0 - (-4f64).exp());
    assert_near(light(&render(&kdl, LINEAR, 1), CENTRE), 1.0 - (-depth).exp(), 0.005);
}

#[test]
fn a_furnace_hides_a_white_cloud_and_a_thin_one_is_brightest_against_the_sun() {
    let cloud = |lights: &str, density: f64| {
        let kdl = format!(
            "camera fov=12 {{ from 0 0 5; to 0 0 0 }}; {lights}; material white color=white
            cloud density={density} cover=1 size=0.2 resolution=24 material=white {{ sphere 1 }}"
        );
        Picture::by(None, &calibrated(&kdl), PATH, 32).mean().x
    };
    assert_within(3.0, cloud("environment; sun intensity=0", 8.0), 1.0, "a furnace");
    let [behind, before] = ["0.3 0 -1", "0.3 0 1"]
        .map(|way| cloud(&format!("environment intensity=0; sun {{ direction {way} }}"), 0.5));
    assert!(behind > 10.0 * before && before > 0.0, "{behind} {before}");
}

#[test]
fn a_cloud_fills_its_shapes_and_no_more_however_thin_and_warped_they_are() {
    let shapes = "twist 400 { box 3 2 0.2 }; move x=3 { sphere 0.2 }";
    let cloudy = calibrated(&format!("cloud cover=1 size=0.02 resolution=64 {{ {shapes} }}"));
    let (volume, solid) = (&cloudy.graph.media[0].volume, compiled(shapes));
    let ([width, height, _], mut deep, mut holes) = (volume.size, 0, 0);
    for (index, &code) in volume.codes.iter().enumerate() {
        let place = [index % width, index / width % height, index / width / height];
        let p = volume.origin + volume.basis * Vec3::from(place.map(|part| part as f64));
        let value = cpu::sample(&solid.graph, &solid.sdf, p).0;
        assert!(code == 0 || value < 1e-5, "{p}");
        // The noise wears away half of a billow's size, and beyond that only its rare peaks show.
        if value < -0.01 {
            (deep, holes) = (deep + 1, holes + usize::from(code == 0));
        }
    }
    assert!(deep > 2000 && holes < deep / 50, "{holes} of {deep}");
}
