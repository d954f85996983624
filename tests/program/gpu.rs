//! What only a GPU can show. Run these one at a time: `scripts/test --gpu`.

use std::fs;

use crate::screen::{Screen, Window};
use crate::test_dir::{TestDir, share_that_differs};
use crate::viewer::LOPSIDED;

#[test]
#[ignore = "needs a GPU with all three routes, and an X display on it"]
fn all_routes_show_exactly_what_render_writes() {
    let (screen, dir) = (Screen::of_user(), TestDir::with(&[("scene.kdl", LOPSIDED)]));
    for route in ["shared", "external", "copy"] {
        let mut command = dir.command(&format!("view scene.kdl --route {route}"));
        let mut window = Window::open(&screen, &dir, &mut command);
        window.input("key Tab");
        for (width, height) in [(641, 361), (333, 555), (1921, 1081)] {
            let expected = dir.render(&format!("scene.kdl --size {width}x{height}"));
            window.input(&format!("windowsize @ {width} {height}"));
            window.await_that("it equals the render", |window| window.screenshot() == expected);
        }
        assert!(window.title().contains(&format!("| {route} |")));
        window.quit();
    }
}

#[test]
#[ignore = "needs a GPU: `--plain` takes hours on a CPU at this size"]
fn every_example_scene_agrees_with_plain() {
    let (dir, mut scenes) = (TestDir::with(&[]), 0);
    for entry in fs::read_dir("scenes").unwrap() {
        let path = entry.unwrap().path();
        fs::copy(&path, dir.path("scene.kdl")).unwrap();
        // A fractal's shading is noise at the scale of a pixel, and takes many samples to average out.
        let is_fractal = fs::read_to_string(&path).unwrap().contains("iterations=");
        // `--plain` takes many minutes over all of the forest's shapes.
        let detail = if path.ends_with("forest.kdl") { "--set trees=200" } else { "" };
        let flags =
            format!("--shading classic {detail} --samples {}", if is_fractal { 64 } else { 4 });
        let [fast, plain] =
            ["", "--plain"].map(|method| dir.render(&format!("scene.kdl {flags} {method}")));
        let share = share_that_differs(&fast, &plain);
        println!("{}: {:.3}% of pixels differ", path.display(), 100.0 * share);
        assert!(share <= 0.005);
        scenes += 1;
    }
    assert!(scenes >= 12);
}

#[test]
#[ignore = "needs a GPU: `--plain` goes through 100,000 shapes at each step"]
fn instances_agree_with_plain() {
    let dir = TestDir::with(&[("scene.kdl", include_str!("../../benchmarks/copies.kdl"))]);
    // The middle of the picture at 1080p, with just enough copies for them to be instances.
    let flags = "--set n=529 --shading classic --samples 1 --size 480x270 --fov 10.4";
    let [fast, plain] =
        ["", "--plain"].map(|method| dir.render(&format!("scene.kdl {flags} {method}")));
    let share = share_that_differs(&fast, &plain);
    println!("{:.3}% of pixels differ", 100.0 * share);
    assert!(share <= 0.005);
}
