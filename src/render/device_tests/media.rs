//! Volumes that rays pass through, against Beer's law.

use image::RgbaImage;

use super::path::{PATH, Picture};
use super::{CENTRE, CLASSIC, FRONT, LINEAR, MASK, SIZE, light, share_that_differs};
use crate::accel::EvalMethod;
use crate::import::testing::{compiled_with, nrrd, scene_of};
use crate::math::Vec3;
use crate::render::{CompiledScene, Pass, RenderSettings, Renderer, Shading};
use crate::scene::Bindings;
use crate::scene::graph::Viewpoint;
use crate::testing::{assert_near, picture, queue};

const ALBEDO: RenderSettings = RenderSettings { pass: Pass::Albedo, ..LINEAR };
/// Half the light gets through one unit where the value is 1.
const HALF: &str = r#"volume "a.nrrd" depth=1 { stop 0 opacity=0; stop 1 opacity=0.5 }"#;

fn with_scan(kdl: &str, side: usize, value: impl Fn(Vec3) -> f64) -> CompiledScene {
    compiled_with(&format!("{FRONT}{kdl}"), &[("a.nrrd", &nrrd(side, value))]).unwrap()
}

fn shot(compiled: &CompiledScene, settings: RenderSettings) -> RgbaImage {
    picture(compiled, settings, None, SIZE, 1)
}

/// White media on black: the albedo is how much they hide.
fn cover(compiled: &CompiledScene) -> f64 {
    light(&shot(compiled, ALBEDO), CENTRE)
}

#[test]
fn opacity_depends_on_the_way_through_and_not_on_the_steps() {
    for side in [2, 9, 64, 200] {
        assert_near(cover(&with_scan(HALF, side, |_| 1.0)), 0.75, 0.006);
    }
    let turned = with_scan(&format!("rotate y=45 {{ scale 0.3 {{ {HALF} }} }}"), 9, |_| 1.0);
    assert_near(cover(&turned), 1.0 - 0.5f64.powf(8f64.sqrt()), 0.006);
}

#[test]
fn a_band_of_values_far_thinner_than_a_step_is_not_missed() {
    // The band is 0.002 thick, which is its depth.
    let band = r#"volume "a.nrrd" depth=0.002 { stop 0.3 opacity=0; stop 0.3 opacity=0.5; stop 0.302 opacity=0.5; stop 0.302 opacity=0 }"#;
    let picture = shot(&with_scan(band, 16, |p| p.z), ALBEDO);
    for x in 28..37 {
        assert_near(light(&picture, [x, 24]), 0.5, 0.09);
    }
}

#[test]
fn skipping_empty_blocks_loses_nothing_and_saves_steps() {
    let sheets = with_scan(HALF, 64, |p| f64::from((0.5625..0.6875).contains(&p.z.abs())));
    // Each sheet fades over one voxel, where the opacity is not linear in the extinction.
    assert_near(cover(&sheets), 1.0 - 0.5f64.powf(0.25), 0.008);
    let plain = picture(&sheets, ALBEDO, Some(EvalMethod::Plain), SIZE, 1);
    assert_eq!(share_that_differs(&plain, &shot(&sheets, ALBEDO)), 0.0);
    let steps = |compiled: &CompiledScene| {
        shot(compiled, RenderSettings { pass: Pass::Steps, ..LINEAR })[(32, 24)][2]
    };
    let opaque = with_scan(&HALF.replace("depth=1", "depth=0.001"), 64, |_| 1.0);
    let full = steps(&with_scan(HALF, 64, |_| 1.0));
    assert!(full == 255 && steps(&sheets) < 200 && steps(&opaque) < 200);
}

#[test]
fn a_surface_inside_is_dimmed_by_what_is_before_it_and_hides_the_rest() {
    let kdl = format!(
        "{HALF}; material \"black\" color=\"black\"; move z=-0.25 {{ box 1 1 0.5 material=\"black\" }}"
    );
    assert_near(cover(&with_scan(&kdl, 9, |_| 1.0)), 0.5, 0.006);

    let soot = r#"volume "a.nrrd" depth=1 { stop 0 color="black" opacity=0.5 }"#;
    let kdl = format!(
        "{soot}; environment intensity=0; material \"lamp\" color=\"white\" emission=1 specular=0; move z=-0.25 {{ box 1 1 0.5 material=\"lamp\" }}"
    );
    for shading in [Shading::Preview, Shading::Path] {
        let settings = RenderSettings { shading, bounces: 0, ..LINEAR };
        // In `path`, each sample is either absorbed or not.
        let seen = light(&picture(&with_scan(&kdl, 9, |_| 1.0), settings, None, SIZE, 256), CENTRE);
        // `preview` lets the local light light itself a little.
        assert_near(seen, 0.5, if shading == Shading::Path { 0.006 } else { 0.03 });
    }
}

#[test]
fn a_thick_medium_keeps_its_colour_in_path_with_or_without_a_shape_in_the_scene() {
    let thick =
        "environment; volume \"a.nrrd\" depth=0.02 { stop 0 opacity=0.5 { color 0.6 0.2 0.1 } }";
    for shape in ["", "move z=9 { sphere 0.01 }"] {
        let kdl = format!("camera fov=1 {{ from 0 0 5; to 0 0 0 }}; {thick}; {shape}");
        let compiled = compiled_with(&kdl, &[("a.nrrd", &nrrd(9, |_| 1.0))]).unwrap();
        let seen = Picture::by(None, &compiled, PATH, 16).mean();
        // Seen head-on, it is a little darker than from all sides.
        assert!((seen - Vec3::new(0.6, 0.2, 0.1)).amax() < 0.08, "{seen}");
    }
}

#[test]
fn media_that_overlap_mix_and_each_keeps_its_own_voxels() {
    let kdl = format!("{FRONT}{HALF}; move z=0.5 {{ {} }}", HALF.replace("a.nrrd", "b.nrrd"));
    let files = [nrrd(9, |_| 1.0), nrrd(20, |p| f64::from(p.z < 0.0))];
    let compiled = compiled_with(&kdl, &[("a.nrrd", &files[0]), ("b.nrrd", &files[1])]).unwrap();
    assert_near(cover(&compiled), 0.875, 0.006);
}

#[test]
fn a_maximum_shows_the_greatest_value_before_any_surface() {
    let mip = r#"volume "a.nrrd" mode="maximum" { stop 0 color="black"; stop 1 color="white" }"#;
    let value =
        |p: Vec3| if p.z > 0.6 { 0.3 } else { 0.8 * f64::from((-0.6..-0.4).contains(&p.z)) };
    assert_near(light(&shot(&with_scan(mip, 40, value), CLASSIC), CENTRE), 0.8, 0.01);
    assert_near(
        light(&shot(&with_scan(&format!("{mip}; sphere 0.2"), 40, value), CLASSIC), CENTRE),
        0.3,
        0.01,
    );
}

#[test]
fn a_dense_ball_is_lit_by_its_gradient_and_shades_the_ground() {
    let dense =
        r#"volume "a.nrrd" depth=0.001 { stop 0 opacity=0; stop 0.01 { color 0.5 0.5 0.5 } }"#;
    let value = |p: Vec3| 0.8 - p.norm();
    let ball = with_scan(dense, 48, value);
    assert_near(light(&shot(&ball, CLASSIC), CENTRE), 0.5 * (0.4 + 3f64.sqrt().recip()), 0.02);
    let sphere = with_scan("sphere 0.8", 2, value);
    assert!(share_that_differs(&shot(&ball, MASK), &shot(&sphere, MASK)) < 0.01);

    let sunlit = format!(
        "environment intensity=0; sun angle=0 {{ direction 1 0 1 }}; move 1.5 0 1.5 {{ {dense} }}; box 9 9 0.01"
    );
    for shading in [Shading::Preview, Shading::Path] {
        let picture =
            shot(&with_scan(&sunlit, 48, value), RenderSettings { shading, bounces: 1, ..LINEAR });
        assert!(light(&picture, CENTRE) < 0.05 && light(&picture, [5, 24]) > 0.3, "{shading:?}");
    }
}

#[test]
fn a_section_cuts_a_medium_and_a_transparent_picture_has_its_opacity() {
    let kdl = format!("{FRONT}{HALF}");
    let scene = scene_of(&[("a.kdl", kdl.as_bytes()), ("a.nrrd", &nrrd(9, |_| 1.0))]).unwrap();
    let compiled = CompiledScene::new(
        &scene,
        &Bindings { section: "z=0".parse().ok(), ..Bindings::default() },
    );
    let picture = shot(&compiled.unwrap(), RenderSettings { is_transparent: true, ..ALBEDO });
    assert_eq!([picture[(0, 0)][3], picture[(32, 24)][0]], [0, 255]);
    assert_near(picture[(32, 24)][3].into(), 127.5, 1.0);
}

#[test]
fn a_transparent_picture_keeps_all_the_light_on_a_medium() {
    let ball = r#"environment; sun { direction 0 1 1 }; volume "a.nrrd" depth=0.01 { stop 0.4 opacity=0; stop 0.5 opacity=1 }"#;
    let compiled = with_scan(ball, 32, |p| 1.0 - p.norm() / 1.5);
    let [opaque, cut_out] = [false, true]
        .map(|is_transparent| shot(&compiled, RenderSettings { is_transparent, ..LINEAR }));
    assert_near(light(&cut_out, CENTRE), light(&opaque, CENTRE), 0.01);
    assert_eq!(cut_out[(0, 0)].0, [0; 4]);
}

#[test]
fn one_label_among_thousands_can_be_picked_out() {
    let labels = |p: Vec3| if p.min() > 0.8 { 14_175.0 } else { 17.0 * f64::from(p.amax() < 0.5) };
    for stops in ["stop 0 opacity=0; stop 1", "stop 16.5 opacity=0; stop 17; stop 17.5 opacity=0"] {
        let compiled = with_scan(&format!("volume \"a.nrrd\" {{ {stops} }}"), 16, labels);
        assert_eq!(
            [cover(&compiled), light(&shot(&compiled, ALBEDO), [42, 24])],
            [1.0, 0.0],
            "{stops}"
        );
    }
}

#[test]
fn a_single_slice_is_the_same_all_through() {
    let slice = b"NRRD0004\ntype: uchar\nsizes: 2 2 1\nencoding: text\n\n0 1 1 1";
    let compiled =
        compiled_with(&format!("{FRONT}move -1 -1 0 {{ {HALF} }}"), &[("a.nrrd", slice)]).unwrap();
    assert_near(cover(&compiled), 0.5, 0.006);
}

#[test]
fn a_tiny_medium_sets_the_steps_only_within_itself() {
    let kdl = format!("{HALF}; move z=2 {{ scale 0.0001 {{ {HALF} }} }}");
    assert_near(cover(&with_scan(&kdl, 9, |_| 1.0)), 1.0 - 0.25 * 0.25, 0.008);
}

#[test]
fn a_maximum_is_dimmed_by_a_medium_in_front_and_hides_one_behind() {
    let black = r#"volume "a.nrrd" mode="maximum" { stop 0 color="black" }"#;
    for (z, expected) in [(-2.5, 0.75), (2.5, 0.0)] {
        let kdl = format!("{HALF}; move z={z} {{ {black} }}");
        assert_near(cover(&with_scan(&kdl, 9, |_| 1.0)), expected, 0.008);
    }
}

#[test]
fn fog_and_glass_dim_a_medium_as_they_do_a_surface() {
    let emissive = r#"volume "a.nrrd" mode="maximum" { stop 0 }"#;
    let peak = |p: Vec3| -p.z.abs();
    let fog = format!("environment intensity=0 fog=0.1; {emissive}");
    let glass = format!(
        "environment intensity=0; material \"g\" transmission=1 ior=1 roughness=0 depth=2 {{ color 0.5 0.5 0.5 }}
        box 4 4 4 material=\"g\"; {emissive}"
    );
    for shading in [Shading::Preview, Shading::Path] {
        for (kdl, expected) in [(&fog, (-0.5f64).exp()), (&glass, 0.5)] {
            let picture = shot(&with_scan(kdl, 9, peak), RenderSettings { shading, ..LINEAR });
            assert_near(light(&picture, CENTRE), expected, 0.01);
        }
    }
}

#[test]
fn a_renderer_follows_new_levels_stops_files_and_counts() {
    let scenes = [(0.3, 9, 8), (0.3, 60, 8), (0.6, 9, 12)].map(|(level, count, side)| {
        let kdl = format!(
            "move x=-1 {{ volume \"a.nrrd\" level={level} resolution=16 }}
            move x=1 {{ volume \"a.nrrd\" {{ stop {level} opacity=0; stop 1 }} }}
            for i 0 {count} {{ move \"i / 20\" 1.3 0 {{ sphere 0.1 }} }}"
        );
        with_scan(&kdl, side, |p| 1.0 - p.norm())
    });
    let queue = queue();
    let mut renderer = Renderer::new(&queue, &scenes[0], CLASSIC, None).unwrap();
    for compiled in &scenes[1..] {
        assert_eq!(&Renderer::key_for(compiled, CLASSIC, None), renderer.key());
        renderer.update(&queue, compiled, CLASSIC).unwrap();
        let camera = compiled.camera(Viewpoint::default(), SIZE.aspect()).unwrap();
        assert!(renderer.still(&queue, camera, SIZE, 1).unwrap() == shot(compiled, CLASSIC));
    }
}

#[test]
fn voxels_with_no_data_are_clear_whatever_the_stops() {
    let slab = |p: Vec3| if p.z.abs() < 0.5 { 1.0 } else { f64::NAN };
    for kdl in [HALF, r#"volume "a.nrrd" depth=1 { stop 5 opacity=0.5 }"#] {
        assert_near(cover(&with_scan(kdl, 32, slab)), 0.5, 0.01);
    }
    let ring = |p: Vec3| if p.xy().norm() > 0.5 { 1.0 + p.z } else { f64::NAN };
    for kdl in [r#"volume "a.nrrd""#, r#"volume "a.nrrd" mode="maximum" { stop -5 }"#] {
        assert_near(cover(&with_scan(kdl, 32, ring)), 0.0, 0.0);
    }
}

#[test]
fn an_outlier_leaves_the_other_values_their_stops() {
    for outlier in [1e9, -1e9] {
        let ramp = |p: Vec3| if p.min() > 0.9 { outlier } else { 0.5 + 0.5 * p.z };
        let clean = cover(&with_scan(HALF, 32, |p| 0.5 + 0.5 * p.z));
        assert_near(cover(&with_scan(HALF, 32, ramp)), clean, 0.006);
    }
}

#[test]
fn a_hot_voxel_leaves_the_others_their_shading() {
    let ball = |outlier: f64| {
        move |p: Vec3| if p.min() > 0.95 { outlier } else { (1.0 - p.norm()).max(0.0) }
    };
    let kdl = r#"volume "a.nrrd" { stop 0.3 opacity=0; stop 0.4 opacity=0.9 }"#;
    let [clean, hot] =
        [0.0, 200.0].map(|outlier| shot(&with_scan(kdl, 32, ball(outlier)), CLASSIC));
    // The voxel itself shows too.
    assert!(share_that_differs(&clean, &hot) < 0.005);
}
