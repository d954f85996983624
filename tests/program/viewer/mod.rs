//! `view`, in a real window.

mod desktop;
mod panel;

use std::fs;
use std::time::Duration;

use crate::screen::{Screen, Window};
use crate::test_dir::{Outcome, TestDir, share_that_differs};

/// No two sides alike, so that a flipped or swizzled picture shows.
pub const LOPSIDED: &str = r#"
camera { from 0 0 5; to 0 0 0 }
material "red" color="red"
move 0.8 0.6 0 { sphere 0.6 material="red" }
box 1 0.5 2
"#;
const LOOK: &str = "scene.kdl --shading classic --samples 2";

#[track_caller]
fn await_render(window: &mut Window, dir: &TestDir, flags: &str) {
    let expected = dir.render(&format!("{LOOK} {flags}"));
    window.await_that(&format!("the window shows {flags}"), |window| {
        let shown = window.screenshot();
        shown.dimensions() == expected.dimensions() && share_that_differs(&shown, &expected) < 1e-3
    });
}

#[test]
fn the_window_equals_render_then_rests_and_saves_without_overwriting() {
    let dir = TestDir::with(&[("scene.kdl", LOPSIDED), ("scene-001.png", "earlier")]);
    let (screen, expected) = (Screen::start(), dir.render("scene.kdl --size 161x121"));
    let mut window = Window::open(&screen, &dir, &mut dir.command("view scene.kdl --size 161x121"));
    window.await_that("it equals the render", |window| window.screenshot() == expected);
    window.await_that("it is done", |window| window.title().contains(" ms | copy | 16/16 samples"));
    assert_eq!(window.stderr().matches("take the `copy` route, because").count(), 1);

    window.await_rest();

    window.input("key s");
    window.await_words("saved scene-002.png");
    assert!(dir.picture("scene-002.png") == expected);
    assert_eq!(fs::read(dir.path("scene-001.png")).unwrap(), b"earlier");
    let recipe = dir.run("recipe scene-002.png").succeeded().stdout;
    assert!(
        recipe.contains("--size 161x121 --shading preview --samples 16 --from '0,0,5'"),
        "{recipe}"
    );
    window.quit();
}

#[test]
fn the_mouse_orbits_pans_and_zooms_and_the_picture_follows_a_resize() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[("scene.kdl", LOPSIDED)]));
    let mut window =
        Window::open(&screen, &dir, &mut dir.command(&format!("view {LOOK} --size 160x120")));
    let drag = |button| {
        format!(
            "mousemove --window @ 10 110 mousedown {button} mousemove --window @ 70 110 mouseup {button}"
        )
    };
    window.input(&drag(1));
    await_render(&mut window, &dir, "--size 160x120 --from -5,0,0");

    window.input(&format!("key r {}", drag(3)));
    let x = -5.0 * 20f64.to_radians().tan();
    await_render(&mut window, &dir, &format!("--size 160x120 --from {x},0,5 --to {x},0,0"));

    window.input("key r key plus");
    await_render(&mut window, &dir, "--size 160x120 --from 0,0,4.4");
    let zoomed_in = window.screenshot();
    window.input("click 5");
    window.await_that("the wheel zooms", |window| window.screenshot() != zoomed_in);

    window.input("key r key x");
    await_render(&mut window, &dir, "--size 160x120 --from 5,0,0");
    window.input("key shift+y key o");
    await_render(&mut window, &dir, "--size 160x120 --from 0,-5,0 --projection orthographic");
    // The first undoes the projection, and the second the move.
    window.input("key ctrl+z key ctrl+z");
    await_render(&mut window, &dir, "--size 160x120 --from 5,0,0");

    // A drag does not wait for the picker to be compiled, and a click does.
    window.input("key r");
    window.click([80, 60]);
    window.await_words("position 0 0 1");
    // The box's front is at z = 1.
    window.input(
        "key Escape sleep 0.5 mousemove --window @ 80 60 mousedown 1 mousemove --window @ 140 60 mouseup 1",
    );
    await_render(&mut window, &dir, "--size 160x120 --from -4,0,1 --to 1,0,1");

    window.input("key r");
    for (width, height) in [(97, 203), (1, 1), (500, 1), (60, 50)] {
        window.input(&format!("windowsize @ {width} {height}"));
        await_render(&mut window, &dir, &format!("--size {width}x{height}"));
    }
    window.quit();
}

#[test]
fn a_dense_display_gets_more_pixels() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[("scene.kdl", LOPSIDED)]));
    let mut command = dir.command(&format!("view {LOOK} --size 80x60"));
    let mut window = Window::open(&screen, &dir, command.env("WINIT_X11_SCALE_FACTOR", "2"));
    await_render(&mut window, &dir, "--size 160x120");
}

#[test]
fn a_scene_grows_from_an_empty_file_and_a_mistake_shows_over_the_last_good_picture() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[("scene.kdl", "")]));
    let mut command = dir.command(&format!("view {LOOK} --size 160x120"));
    let mut window = Window::open_titled(&screen, &dir, &mut command, "has.an.error");
    dir.write("draft", LOPSIDED);
    fs::rename(dir.path("draft"), dir.path("scene.kdl")).unwrap();
    await_render(&mut window, &dir, "--size 160x120");

    window.input("key x");
    for step in 1..8 {
        dir.write("scene.kdl", &LOPSIDED.replace("0.8 0.6", &format!("0.8 -0.{step}")));
        std::thread::sleep(Duration::from_millis(300));
    }
    await_render(&mut window, &dir, "--size 160x120 --from 5,0,0");
    window.input("key r");
    await_render(&mut window, &dir, "--size 160x120");

    let good = dir.picture("rendered.png");
    dir.write("scene.kdl", "spere 1");
    window.await_words("scene.kdl:1:1");
    window.await_that("it shows, and so does the picture", |window| {
        window.title().contains("has an error")
            && (0.2..0.9).contains(&share_that_differs(&window.screenshot(), &good))
    });

    dir.write("parts/part.kdl", LOPSIDED);
    dir.write("scene.kdl", "include \"parts/part.kdl\"");
    await_render(&mut window, &dir, "--size 160x120");
    dir.write("parts/part.kdl", &LOPSIDED.replace("0.6 0", "-0.6 0"));
    await_render(&mut window, &dir, "--size 160x120");
    window.quit();
}

#[test]
fn reloading_outlasts_the_current_folders_being_replaced_or_renamed() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[("work/scene.kdl", LOPSIDED)]));
    let mut command = dir.command(&format!("view {LOOK} --size 80x60"));
    let mut window = Window::open(&screen, &dir, command.current_dir(dir.path("work")));
    fs::remove_file(dir.path("work/scene.kdl")).unwrap();
    window.await_words("error");
    fs::remove_dir(dir.path("work")).unwrap();
    for (line, folder) in [(1, "work"), (2, "moved"), (3, "moved")] {
        if line == 2 {
            fs::rename(dir.path("work"), dir.path("moved")).unwrap();
        }
        dir.write(&format!("{folder}/scene.kdl"), &format!("{}spere", "\n".repeat(line - 1)));
        window.await_words(&format!("scene.kdl:{line}:1"));
    }
}

#[test]
fn a_named_route_that_fails_is_an_error() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[]));
    let mut command = dir.command("view --route shared");
    Outcome::of(command.env("DISPLAY", &screen.display))
        .failed_with(1, "the `shared` route does not work here");
}
