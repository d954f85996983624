//! `preview` in rooms, against `path`.

use super::path::{PATH, PREVIEW, Picture, assert_within};
use crate::render::{RenderSettings, Tonemap};

/// A room with a window and a glowing strip, each of which can be put out of the way.
fn room(has_window: bool, has_strip: bool, eye: &str) -> String {
    let [window, strip] = [has_window, has_strip].map(|is_there| if is_there { 0 } else { 50 });
    format!(
        "camera fov=40 {{ from {eye}; to 3 -0.8 0 }}; environment color=white
        sun intensity=5 {{ direction -1 0.7 0.2 }}
        material wall {{ color 0.7 0.7 0.7 }}; material strip color=white emission=30
        subtract material=wall {{ box 6.4 3.4 6.4; box 6 3 6; move -3 {window} 0 {{ box 1 1.4 2 }} }}
        move {strip} 1.4 0 {{ box 0.1 0.03 4 material=strip }}"
    )
}

#[test]
fn a_sealed_room_is_dark() {
    assert_eq!(Picture::of(&room(false, false, "0 0 0"), PREVIEW, 4).mean().max(), 0.0);
}

#[test]
fn glass_shows_a_glint_only_of_a_light_that_reaches_it() {
    let brightest = |shade_x: f64| {
        let kdl = format!(
            "camera fov=20 {{ from 0 0 5; to 0 0 0 }}; environment intensity=0; sun {{ direction 0 1 1 }}
            material glass transmission=1 roughness=0.3; material black color=black specular=0
            sphere 1 material=glass; move {shade_x} 3 3 {{ box 5 0.1 6 material=black }}"
        );
        Picture::of(&kdl, PREVIEW, 16).mean().max()
    };
    assert!(brightest(50.0) > 0.001);
    assert_eq!(brightest(0.0), 0.0);
}

#[test]
fn endless_lamps_light_a_corridor_and_a_road() {
    let kdl = "camera fov=40 { from 0 0 0; to 3 -0.8 0 }; environment intensity=0
        material wall { color 0.7 0.7 0.7 }; material lamp color=white emission=10
        subtract material=wall { box 4.4 3.4 60.4; box 4 3 60 }
        repeat z=1 { move y=1.4 { box 1 0.05 0.3 material=lamp } }";
    let road = kdl.replace("box 4 3 60", "move y=1 { box 9 5 99 }").replace("fov=40", "fov=4");
    let road = road.replace("3 -0.8 0", "1 -1.5 0");
    for kdl in [kdl, &road] {
        let [preview, path] = [(PREVIEW, 64), (PATH, 256)]
            .map(|(settings, samples)| Picture::of(kdl, settings, samples).mean().x);
        assert_within(30.0, preview, path, kdl);
    }
}

#[test]
fn a_room_is_about_as_bright_as_in_path_wherever_the_camera_stands() {
    for (has_window, has_strip) in [(true, false), (false, true), (true, true)] {
        for eye in ["0 0 0", "-2.8 1.2 2.8"] {
            let kdl = room(has_window, has_strip, eye);
            // With no tone map, no sample is weighted down, and the mean is that of the light.
            let [preview, path] = [(PREVIEW, 16), (PATH, 256)].map(|(settings, samples)| {
                Picture::of(&kdl, RenderSettings { tonemap: Tonemap::None, ..settings }, samples)
                    .mean()
                    .x
            });
            assert_within(25.0, preview, path, &kdl);
        }
    }
}

#[test]
fn a_hidden_lamp_lights_a_room_and_one_behind_a_wall_does_not() {
    // The same shapes as the room, for the same programs. The box that cut its window now cuts a cove or a cupboard.
    let with_lamp = |lamp: &str, cove_x: f64, eye: &str| {
        room(false, false, eye)
            .replace("box 6.4 3.4 6.4", "box 9 3.4 6.4")
            .replace("-3 50 0 { box 1 1.4 2 }", &format!("{cove_x} 1 0 {{ box 0.6 1 4 }}"))
            + lamp
    };
    let mean = |kdl: &str, (settings, samples)| {
        Picture::of(kdl, RenderSettings { tonemap: Tonemap::None, ..settings }, samples).mean().x
    };
    let lamps = [
        "; area_light intensity=60 width=0.3 height=0.3 { at -3.4 0.6 0; to -3.4 2 0 }",
        "; point_light intensity=3 radius=0.02 { at -3.4 0.6 0 }",
        "; point_light intensity=3 { at 0 1.47 0 }",
    ];
    for lamp in lamps {
        for eye in ["0 0 0", "-2.8 -1.2 2.8"] {
            let kdl = with_lamp(lamp, -3.29, eye);
            assert_within(25.0, mean(&kdl, (PREVIEW, 16)), mean(&kdl, (PATH, 512)), &kdl);
        }
    }
    let shut_in = with_lamp(&lamps[1].replace("-3.4", "-4.1"), -4.0, "0 0 0");
    assert_eq!(mean(&shut_in, (PREVIEW, 16)), 0.0);
}

#[test]
fn a_strip_lights_a_floor_by_its_length_and_with_little_noise() {
    // The same shapes as the room, for the same programs. The camera is on its flat roof.
    let kdl = room(false, true, "0 0 0")
        .replace("fov=40 { from 0 0 0; to 3 -0.8 0 }", "fov=1 { from 1 4 0; to 0.4 1.7 0 }")
        .replace("color=white\n", "intensity=0\n")
        .replace("intensity=5", "intensity=1e-9")
        .replace("move 0 1.4 0", "move 0 2.2 0");
    let [preview, path] = [(PREVIEW, 16), (PATH, 256)]
        .map(|(settings, samples)| Picture::of(&kdl, settings, samples));
    assert_within(10.0, preview.mean().x, path.mean().x, "under a strip");
    assert!(preview.noise() < 0.1, "{}", preview.noise());
}
