//! Glass against the laws of Fresnel, Snell and Beer.

use std::f64::consts::PI;

use super::path::{FLOOR, PATH, PREVIEW, Picture, assert_within};
use crate::accel::EvalMethod;
use crate::render::RenderSettings;
use crate::testing::{assert_near, compiled};

const GLASS: &str = "material glass transmission=1 roughness=0 color=white\n";

#[test]
fn glass_reflects_by_fresnel_and_absorbs_by_beer() {
    let pane = |material: &str| {
        format!(
            "camera fov=1 {{ from 0 9 0; to 0 0 0 }}; environment intensity=0; material white color=white emission=1 specular=0 metallic=0
            material m transmission=1 roughness=0 {material}; move y=2 {{ box 4 1 4 material=m }}; box 0.4 0.1 0.4 material=white"
        )
    };
    for settings in [PATH, PREVIEW] {
        // Through both faces, with every pair of reflections between them.
        let clear = Picture::of(&pane("color=white"), settings, 64).mean().x;
        assert_within(
            if settings.is_path() { 1.0 } else { 3.0 },
            clear,
            0.96 / 1.04,
            "a clear pane",
        );
        let tinted = Picture::of(&pane("depth=0.5 { color 0.5 1 1 }"), settings, 64).mean();
        assert_within(1.0, tinted.x / tinted.y, 0.25, "two depths");
    }
}

#[test]
fn glass_absorbs_by_what_a_ray_passes_through_wherever_it_starts_and_ends() {
    let through = |height: f64, settings| {
        let kdl = format!(
            "camera fov=1 {{ from 0 {height} 0; to 0 0 0 }}; environment intensity=0; material white color=white emission=1 specular=0
            material clear transmission=1 roughness=0 ior=1 color=white; material tea transmission=1 roughness=0 ior=1 depth=3 {{ color 1 0.5 1 }}
            move y=3 {{ box 4 3 4 material=tea }}; move y=4.5 {{ box 5 0.01 5 material=clear }}; move y=1.5 {{ box 5 0.01 5 material=clear }}
            box 0.4 0.1 0.4 material=white"
        );
        let light = Picture::of(&kdl, settings, 16).mean();
        light.y / light.x
    };
    for settings in [PATH, PREVIEW] {
        assert_within(1.0, through(9.0, settings), 0.5, "tea between clear panes");
        assert_within(1.0, through(3.0, settings), 0.5f64.sqrt(), "from within");
    }
}

/// A ray at 45 degrees from the origin goes down through the layers, to a glowing floor.
const SLANT: &str = "camera fov=0.1 { from -5 5 0; to 0 0 0 }; environment intensity=0
    material lamp color=white emission=1 specular=0
    material glass transmission=1 roughness=0 color=white ior=2
    material wine transmission=1 roughness=0 ior=1.25 depth=1 { color 1 0.5 1 }\n";

#[test]
fn a_liquid_in_glass_has_its_own_index_and_colour_at_any_count() {
    let [in_glass, in_wine] = [2.0, 1.25].map(|index| (0.5f64.sqrt() / index).asin());
    let x = 2.0 * in_glass.tan() + in_wine.tan() + 1.0;
    let marbles = "for i 0 300 { move i 0 50 { sphere 0.4 material=glass } }";
    for (layers, others) in [
        ("move y=-1.5 { box 20 3 20 material=glass; box 18 1 18 material=wine }", ""),
        ("move y=-1.5 { box 18 1 18 material=wine; box 20 3 20 material=glass }", marbles),
        (
            "move y=-1.5 { subtract { elongate 1 0 1 { box 20 3 20 material=glass; box 18 1 18 material=wine }
                move z=9 { box 30 9 9 material=lamp } } }",
            "",
        ),
        // These only touch.
        (
            "for i 0 2 { move y=\"-0.5 - 2 * i\" { box 20 1 20 material=glass } }; move y=-1.5 { box 18 1 18 material=wine }",
            "",
        ),
    ] {
        for settings in [RenderSettings { bounces: 4, ..PATH }, PREVIEW] {
            let lamp = format!("move {x} -4.05 0 {{ box 0.1 0.1 0.1 material=lamp }}");
            let light =
                Picture::of(&format!("{SLANT}{layers}; {others}\n{lamp}"), settings, 64).mean();
            let outer = 1.0 - fresnel(0.5f64.sqrt(), 2.0);
            let inner = 1.0 - fresnel(in_glass.cos(), 1.25 / 2.0);
            assert_within(2.0, light.x, (outer * inner).powi(2), layers);
            assert_within(1.0, light.y / light.x, 0.5f64.powf(in_wine.cos().recip()), layers);
        }
    }
}

/// The reflectance of a smooth surface. `eta` is the far side's index over the near side's.
fn fresnel(cosine: f64, eta: f64) -> f64 {
    let far = (eta * eta - 1.0 + cosine * cosine).sqrt();
    let part = |near: f64| ((near - far) / (near + far)).powi(2);
    (part(cosine) + part(eta * eta * cosine)) / 2.0
}

#[test]
fn light_that_starts_inside_glass_spreads_as_it_leaves() {
    let bead = "environment intensity=0; material ember color=white emission=9 specular=0";
    let within = |index: f64| {
        format!(
            "{bead}; material g transmission=1 roughness=0 color=white ior={index}
            move y=2 {{ sphere 1 material=g; sphere 0.3 material=ember }}"
        )
    };
    for index in [1.0, 1.5, 2.4] {
        // Seen from outside, its radiance is less by the square of the index.
        let kdl = format!("camera fov=0.5 {{ from 0 2 5; to 0 2 0 }}; {}", within(index));
        let expected = 9.0 * (1.0 - fresnel(1.0, index)) / (index * index);
        for settings in [RenderSettings { bounces: 1, ..PATH }, PREVIEW] {
            assert_within(2.0, Picture::of(&kdl, settings, 64).mean().x, expected, "the bead");
        }
    }
    // All of its light leaves in the end.
    let floor = Picture::of(&format!("{FLOOR}{}", within(1.5)), PATH, 2048).mean().x;
    assert_within(4.0, floor, 0.5 * 9.0 * 0.15f64.powi(2), "the floor");
}

#[test]
fn glass_is_mixed_only_where_materials_can_meet() {
    let materials = "material a transmission=1; material b transmission=1 color=red
        material c transmission=1 { noise }";
    for (shapes, is_mixed) in [
        ("sphere 1 material=a; move x=1 { sphere 1 material=a }", false),
        ("sphere 1 material=a; move 1 1 1 { sphere 0.5 material=b }", false),
        ("box 9 1 1 material=a; move y=2 { twist 9 { box 1 1 1 material=b } }", false),
        ("sphere 1 material=a; move x=1 { sphere 1 material=b }", true),
        ("box 1 1 1 material=a; move y=1 { box 1 1 1 material=b }", true),
        ("union smooth=2 { sphere 1 material=a; move x=2.5 { sphere 1 material=b } }", true),
        ("twist 9 { sphere 1 material=a; move y=3 { sphere 1 material=b } }", false),
        ("twist 9 { sphere 1 material=a; move x=1 { sphere 1 material=b } }", true),
        ("sphere 1 material=c", true),
    ] {
        assert_eq!(
            compiled(&format!("{materials}; {shapes}")).has_mixed_glass(),
            is_mixed,
            "{shapes}"
        );
    }
}

#[test]
fn glass_bends_rays_by_snell_and_shows_what_is_inside_it() {
    // A ray at 45 degrees goes down through water, to a glowing bead that lies in it.
    let bend = (0.5f64.sqrt() / 1.5).asin().tan();
    for (x, is_seen) in [(bend, true), (1.0, false)] {
        let kdl = format!(
            "camera fov=0.1 {{ from -5 5 0; to 0 0 0 }}; environment intensity=0; {GLASS}
            material bead color=white emission=1 specular=0
            move y=-1 {{ box 9 2 9 material=glass }}; move {x} -1 0 {{ box 0.1 0.1 0.1 material=bead }}"
        );
        let seen = Picture::of(&kdl, RenderSettings { bounces: 1, ..PATH }, 64).mean().x;
        let expected = (1.0 - fresnel(0.5f64.sqrt(), 1.5)) / 1.5f64.powi(2);
        assert_near(seen, if is_seen { expected } else { 0.0 }, 0.01);
    }
}

#[test]
fn glass_that_stands_on_a_floor_loses_no_light_beneath_it() {
    let kdl = format!(
        "camera fov=5 {{ from 0 9 1; to 0 0 0 }}; environment; {GLASS} material white color=white specular=0
        plane material=white; move y=0.5 {{ box 2 1 2 material=glass }}"
    );
    assert_within(1.0, Picture::of(&kdl, PATH, 64).mean().x, 1.0, "the floor");
}

#[test]
fn every_evaluator_traces_the_same_glass() {
    let compiled = compiled(&format!(
        "camera fov=3 {{ from 0 0 5; to 0.1 0.1 0 }}; environment zenith=red nadir=blue; {GLASS}
        sphere 0.9 material=glass; for i 0 9 {{ move \"0.2 * i - 0.8\" \"0.3 * sin(90 * i)\" 0 {{ sphere 0.15 }} }}"
    ));
    let [plain, fast] =
        [Some(EvalMethod::Plain), None].map(|method| Picture::by(method, &compiled, PATH, 512));
    assert!(plain.pixels.iter().zip(&fast.pixels).all(|(a, b)| (a - b).amax() < 0.05));
}

#[test]
fn panes_pass_a_lights_share_with_no_noise() {
    let through = |cosine: f64| (1.0 - fresnel(cosine, 1.5)) / (1.0 + fresnel(cosine, 1.5));
    let (above, aslant) = (through(1.0), through(0.5f64.sqrt()));
    let (lamp, pane) =
        ("point_light intensity=16 { at 0 4 0 }", "move y=2 { box 9 0.05 9 material=glass }");
    let tinted = "material tea transmission=1 roughness=0 depth=0.05 { color 0.5 1 1 }
        move y=2 { rotate x=90 { extrude 0.05 { circle 3 material=tea } } }";
    let bead =
        "material g color=white specular=0 emission=1600; move y=4 { sphere 0.1 material=g }";
    for (scene, irradiance) in [
        (format!("{lamp}; {pane}"), above),
        (format!("{lamp}; {pane}; move y=0.3 {{ {pane} }}"), above * above),
        (format!("{lamp}; {tinted}"), 0.5 * 0.96 * 0.96),
        (format!("sun intensity=1 {{ direction 1 1 0 }}; {pane}"), aslant * 0.5f64.sqrt()),
        (format!("environment intensity=0; {bead}; {pane}"), PI * above),
        (format!("{lamp}; {pane}; move y=3 {{ box 1 0.1 1 }}"), 0.0),
    ] {
        let picture = Picture::of(
            &format!("{FLOOR}{GLASS}{scene}"),
            RenderSettings { bounces: 1, ..PATH },
            64,
        );
        assert_near(picture.mean().x, 0.5 * irradiance / PI, 0.005 * irradiance);
        assert!(irradiance == 0.0 || picture.noise() < 0.05, "{scene}: {}", picture.noise());
    }
}

#[test]
fn a_furnace_hides_a_box_of_panes_and_a_large_light_counts_once_through_one() {
    let white = "material white color=white specular=0";
    let case = format!(
        "camera fov=5 {{ from 0 0.3 0.9; to 0 0 0 }}; environment; {GLASS}{white}
        sphere 0.3 material=white; shell 0.04 {{ box 3 3 3 material=glass }}"
    );
    assert_within(1.0, Picture::of(&case, PATH, 256).mean().x, 1.0, "a case");

    // With an index of 1 the pane only tints, and only what is behind it.
    let pane = "material g transmission=1 roughness=0 ior=1 depth=0.02 { color 0.5 1 1 }
        move y=1 { box 90 0.02 90 material=g }";
    for (height, red) in [(0.5, 0.99..1.01), (1.5, 0.35..0.5)] {
        let lit = format!("{FLOOR} area_light width=3 height=3 {{ at 0 {height} 0 }}");
        let [open, covered] =
            [lit.clone(), format!("{lit}; {pane}")].map(|kdl| Picture::of(&kdl, PATH, 64).mean());
        assert_within(1.0, covered.y, open.y, "green");
        assert!(red.contains(&(covered.x / open.x)), "{covered} {open}");
    }
}
