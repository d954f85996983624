//! The panel, flight, inspection, and keeping what has been found.

use std::fs;
use std::process::{Command, Stdio};

use super::desktop::Desktop;
use super::{LOOK, LOPSIDED, await_render};
use crate::screen::{Screen, Window, eventually};
use crate::test_dir::{Outcome, TestDir, share_that_differs};

const SCENE: &str = "// A ball.\r\nparam size   1 min=0.5 max=1.5 step=0.25 // 1 is right\r\n\
    camera { from 0 0 5; to 0 0 0 }\r\nmaterial \"red\" color=\"red\"\r\n\
    move x=t {\r\n\tsphere size material=\"red\"\r\n}\r\n";
const SIZE: &str = "--size 640x400";
/// Positions in the panel, for a scene with one param.
const SAVE: [u32; 2] = [59, 56];
const SLIDERS_END: [u32; 2] = [226, 102];
const SLIDERS_NUMBER: [u32; 2] = [264, 102];
/// Positions of a material's sliders, once it is open.
const METALLICS_END: [u32; 2] = [226, 125];
const ROUGHNESS_END: [u32; 2] = [226, 148];
const TIMELINES_START: [u32; 2] = [99, 148];

fn open<'a>(screen: &'a Screen, dir: &'a TestDir, flags: &str) -> Window<'a> {
    Window::open(screen, dir, dir.command(&format!("view {LOOK} {flags}")).stdout(Stdio::null()))
}

/// Has the viewer copy its command, and returns that.
fn copied(screen: &Screen, window: &mut Window) -> String {
    let copies = |window: &Window| window.stderr().matches("copied the command").count();
    let before = copies(window);
    window.input("key ctrl+c");
    window.await_that("it has copied", |window| copies(window) > before);
    String::from_utf8(screen.tool("xclip", "-out -selection clipboard")).unwrap()
}

/// The numbers of a flag in a command.
fn numbers(command: &str, flag: &str) -> Vec<f64> {
    let value = command.split(' ').skip_while(|word| *word != flag).nth(1).expect(command);
    value.trim_matches('\'').split(',').map(|number| number.parse().unwrap()).collect()
}

#[test]
fn a_slider_moves_the_picture_and_saving_changes_only_its_number_and_no_newer_edit() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[("scene.kdl", SCENE)]));
    let mut window = open(&screen, &dir, SIZE);
    let file = || fs::read_to_string(dir.path("scene.kdl")).unwrap();
    window.click(SLIDERS_END);
    window.input("key Tab");
    await_render(&mut window, &dir, &format!("{SIZE} --set size=1.5"));

    // An X that is typed does not move the camera.
    window.input("key Tab sleep 0.3");
    window.click(SLIDERS_NUMBER);
    window.input("key x BackSpace 1 period 7 Return sleep 0.5");
    assert_eq!(numbers(&copied(&screen, &mut window), "--from"), [0.0, 0.0, 5.0]);
    window.input("key x");
    window.click(SAVE);
    window.await_words("saved scene.kdl");
    assert_eq!(file(), SCENE.replace("size   1", "size   1.7").replace("0 0 5", "5 0 0"));
    window.await_words("reloaded in");
    window.input("key ctrl+s");
    window.await_words("nothing to save");

    window.click(SLIDERS_NUMBER);
    window.input("key 0 Return sleep 0.5 key ctrl+s");
    window.await_words("nothing is saved, as the scene has an error");
    assert!(file().contains("size   1.7"));
    window.click(SLIDERS_END);

    dir.write("scene.kdl", "half typed {");
    window.input("key z key ctrl+s");
    window.await_words("cannot write scene.kdl: it has been edited since");
    assert_eq!(file(), "half typed {");
    window.await_rest();
    window.quit();
    assert!(
        fs::read_to_string(dir.path("stderr"))
            .unwrap()
            .contains("the last view of scene.kdl was: isolume render")
    );
}

#[test]
fn a_slider_stays_where_it_is_let_go_and_a_box_takes_an_expression() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[("scene.kdl", SCENE)]));
    let mut window = open(&screen, &dir, SIZE);
    let (start, y) = (TIMELINES_START[0], SLIDERS_END[1]);
    // All of it arrives within one frame, as during a slow trace.
    window.input(&format!(
        "mousemove --window @ 170 {y} sleep 0.3 mousedown 1 mousemove --window @ {start} {y} \
         mouseup 1 mousemove --window @ 470 250"
    ));
    assert!(copied(&screen, &mut window).contains("size=0.5"));

    window.click(SLIDERS_NUMBER);
    window.input("key 3 slash 4 Return sleep 0.5");
    assert!(copied(&screen, &mut window).contains("size=0.75"));
    window.click(SLIDERS_NUMBER);
    window.input("key 1 comma 5 Return");
    window.await_words("`1,5` is no number");
}

#[test]
fn quitting_or_opening_with_unsaved_changes_asks_first() {
    let (screen, dir) =
        (Screen::start(), TestDir::with(&[("scene.kdl", SCENE), ("other.kdl", SCENE)]));
    let mut window = open(&screen, &dir, SIZE);
    let desktop = Desktop::around(&screen, &window);
    let questions = |window: &Window| window.stderr().matches("unsaved changes").count();
    window.input("key x key ctrl+q");
    window.await_that("it asks", |window| questions(window) == 1);
    window.input("key Escape");
    desktop.drop_file(&dir.path("other.kdl"));
    window.await_that("it asks again", |window| questions(window) == 2);
    assert!(window.title().starts_with("scene.kdl"));
    window.input("key ctrl+d");
    window.await_that("the other is open", |window| {
        window.title().starts_with("other.kdl") && window.title().contains("samples")
    });

    window.input("key x key ctrl+q key ctrl+s");
    window.await_end();
    let saved = SCENE.replace("0 0 5", "5 0 0");
    assert_eq!(
        [dir.bytes("scene.kdl"), dir.bytes("other.kdl")],
        [SCENE, &saved].map(str::as_bytes)
    );
}

#[test]
fn the_wheel_reaches_the_picture_where_the_panel_has_just_been() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[("scene.kdl", SCENE)]));
    let mut window = open(&screen, &dir, SIZE);
    window.input("mousemove --window @ 200 80 sleep 0.3 key Tab");
    await_render(&mut window, &dir, SIZE);
    window.input("click 4");
    assert!(numbers(&copied(&screen, &mut window), "--from")[2] < 5.0);
}

#[test]
fn the_copied_command_renders_the_window_whatever_the_file_is_called() {
    let name = "-it's $(touch x) `a` ü.kdl";
    let (screen, dir) = (Screen::start(), TestDir::with(&[(name, SCENE)]));
    let mut command =
        dir.command("view --shading classic --samples 2 --size 160x120 --set size=1.2 --");
    let mut window = Window::open(&screen, &dir, command.arg(name).stdout(Stdio::null()));
    window.input("key Left Up minus period period c bracketright p p p");
    let line = copied(&screen, &mut window);
    assert!(line.contains("--pass normal") && numbers(&line, "--time") == [0.08], "{line}");

    let script = format!("isolume() {{ \"$0\" \"$@\"; }}; {line}");
    Outcome::of(
        Command::new("sh").args(["-c", &script]).arg(command.get_program()).current_dir(&dir),
    )
    .succeeded();
    let expected = dir.picture(&name.replace(".kdl", "-render.png"));
    window.await_that("it equals the render", |window| window.screenshot() == expected);
    assert!(!dir.path("x").exists());
}

#[test]
fn the_copied_command_leaves_a_camera_to_its_keys_and_takes_further_flags() {
    let scene = SCENE.replace("from 0 0 5", "key 0 { from 0 0 5 }; key 1 { from 5 0 0 }");
    let (screen, dir) = (Screen::start(), TestDir::with(&[("scene.kdl", &scene)]));
    let mut window = open(&screen, &dir, "--size 80x60");
    let line = copied(&screen, &mut window);
    assert!(!line.contains("--from"), "{line}");
    dir.run(&format!("{} --size 8x6", line.strip_prefix("isolume ").unwrap())).succeeded();
    assert_eq!(dir.picture("scene-render.png").dimensions(), (8, 6));
    window.input("key y");
    assert_eq!(numbers(&copied(&screen, &mut window), "--from"), [0.0, 5.0, 0.0]);
}

#[test]
fn clicks_inspect_and_measure_and_a_section_cuts_the_ball_open() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[("scene.kdl", SCENE)]));
    let mut window = open(&screen, &dir, &format!("{SIZE} --projection orthographic"));
    window.input("key Tab sleep 0.3");
    window.click([320, 200]);
    window.await_words("sphere at scene.kdl:6, position 0 0 1");
    assert!(window.stderr().contains("normal 0 0 1, material red"));

    window.input("key Escape c");
    await_render(&mut window, &dir, &format!("{SIZE} --projection orthographic --section z=0"));
    window.input("key m");
    [[290, 160], [350, 240]].into_iter().for_each(|place| window.click(place));
    // A hundred pixels of 400, in a picture that is 10 tan 20° high.
    window.await_words("distance 0.91 (0.546 0.728 0");

    window.input("key Escape mousemove --window @ 375 200 click --repeat 2 --delay 50 1");
    assert!((numbers(&copied(&screen, &mut window), "--to")[0] - 0.5).abs() < 0.002);
}

#[test]
fn flight_goes_by_the_keys_places_and_slows_before_the_surface() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[("scene.kdl", SCENE)]));
    screen.tool("setxkbmap", "fr");
    let mut window = open(&screen, &dir, "--size 160x120");
    // These codes are W and A in America, and Z and Q in France.
    window.input("key f keydown 25");
    window.await_that("the ball fills it", |window| {
        window.screenshot().pixels().all(|pixel| pixel[1] < 50)
    });
    window.input("sleep 1 keyup 25");
    // A busy machine may trace no frame while a key is down, so the key is pressed until it shows.
    let mut fly_until = |code: u32, has_arrived: fn(&[f64]) -> bool| {
        let mut from = Vec::new();
        let arrives = eventually(|| {
            window.input(&format!("keydown {code} sleep 0.5 keyup {code}"));
            from = numbers(&copied(&screen, &mut window), "--from");
            has_arrived(&from)
        });
        assert!(arrives, "{from:?}");
        from
    };
    let from = fly_until(25, |from| from[2] < 1.5);
    assert!(from[..2] == [0.0, 0.0] && from[2] >= 1.0, "{from:?}");
    fly_until(38, |from| from[0] < 0.0);

    window.input("key Escape r");
    await_render(&mut window, &dir, "--size 160x120");
    window.quit();
}

#[test]
fn the_timeline_plays_but_not_while_minimised_and_scrubs() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[("scene.kdl", SCENE)]));
    let mut window = open(&screen, &dir, SIZE);
    let desktop = Desktop::around(&screen, &window);
    let has_ball = |window: &Window| window.screenshot().get_pixel(477, 200)[1] < 100;
    window.await_that("the ball is in the middle", has_ball);
    window.input("key space");
    window.await_that("it has left", |window| !has_ball(window));
    desktop.set_minimised(true);
    window.await_rest();
    desktop.set_minimised(false);

    window.input("windowfocus --sync @ sleep 1");
    window.click(TIMELINES_START);
    window.input("key Tab");
    await_render(&mut window, &dir, SIZE);
    window.await_rest();
}

#[test]
fn a_picture_that_takes_hours_still_moves_and_gives_a_screenshot() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[("scene.kdl", LOPSIDED)]));
    let mut command = dir.command("view scene.kdl --shading path --samples 65536 --size 300x200");
    let mut window = Window::open_titled(&screen, &dir, &mut command, "[1-9]/65536");
    // The title comes a moment before the picture.
    window.await_that("it shows the ball", |window| {
        window.screenshot().pixels().any(|pixel| pixel[0] / 2 > pixel[1])
    });
    let front = window.screenshot();
    window.input("key s key x");
    window.await_words("saved scene-001.png");
    window.await_that("it has turned", |window| {
        share_that_differs(&window.screenshot(), &front) > 0.1
    });
    assert_eq!(dir.picture("scene-001.png").dimensions(), (300, 200));
    assert!(dir.run("recipe scene-001.png").stdout.contains("--from '0,0,5'"));
    window.quit();
}

#[test]
fn a_dropped_file_opens_and_a_scene_from_the_gallery_is_saved_as_a_copy() {
    let files = [("scene.kdl", SCENE), ("other one.kdl", LOPSIDED), ("notes.txt", "")];
    let (screen, dir) = (Screen::start(), TestDir::with(&files));
    let mut window = open(&screen, &dir, SIZE);
    let desktop = Desktop::around(&screen, &window);
    desktop.drop_file(&dir.path("other one.kdl"));
    window.input("key Tab");
    dir.write("scene.kdl", LOPSIDED);
    await_render(&mut window, &dir, SIZE);
    desktop.drop_file(&dir.path("notes.txt"));
    window.await_words("cannot open notes.txt");
    assert!(window.title().starts_with("other one.kdl"));

    window.input("key g sleep 0.5");
    window.click([200, 110]);
    window.await_that("it is open", |window| {
        window.title().starts_with("orrery.kdl | ") && window.title().contains("samples")
    });
    window.input("key ctrl+s");
    window.await_that("it is the copy", |window| window.title().starts_with("orrery-001.kdl"));
    assert_eq!(
        fs::read_to_string(dir.path("orrery-001.kdl")).unwrap(),
        include_str!("../../../scenes/orrery.kdl")
    );
    dir.write("orrery-001.kdl", "spere");
    window.await_words("orrery-001.kdl:1:1");

    window.input("key g sleep 0.5");
    window.click([150, 58]);
    window.await_that("it is back", |window| window.title().starts_with("other one.kdl"));
}

#[test]
fn a_click_beside_the_panel_opens_the_material_and_undo_takes_its_slider_back() {
    let (screen, dir) =
        (Screen::start(), TestDir::with(&[("scene.kdl", SCENE), ("other.kdl", LOPSIDED)]));
    let mut window = open(&screen, &dir, SIZE);
    let file = || fs::read_to_string(dir.path("scene.kdl")).unwrap();
    // The picture's middle is that of what the panel leaves.
    window.click([477, 200]);
    window.await_words("sphere at scene.kdl:6, position 0 0 1");
    window.input("sleep 0.5");
    [METALLICS_END, ROUGHNESS_END].into_iter().for_each(|place| window.click(place));
    window.input("key ctrl+z key ctrl+s");
    window.await_words("reloaded in");
    assert_eq!(file(), SCENE.replace("\"red\" color", "\"red\" metallic=1 color"));

    window.input("key ctrl+o sleep 0.5 key o t h Return");
    window.await_that("the other is open", |window| window.title().starts_with("other.kdl"));
}
