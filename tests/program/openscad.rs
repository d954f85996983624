//! OpenSCAD designs, from the command to a mesh, a picture and a window.

use std::process::Command;

use crate::screen::{Screen, Window};
use crate::test_dir::{Outcome, TestDir};

/// A frustum of 8 x 8, 4 x 4 and a height of 6, less a square hole.
const FRUSTUM: &str = "hole = 2;
difference() {
    hull() { cube([8, 8, 0.001], center = true); translate([0, 0, 6]) cube([4, 4, 0.001], center = true); }
    cube([hole, hole, 99], center = true);
}";

#[test]
fn a_hull_is_exported_with_sharp_edges_and_its_csg_text_needs_no_openscad() {
    let dir = TestDir::with(&[("a.scad", FRUSTUM)]);
    let told = dir.run("mesh a.scad -o a.stl --set hole=1").succeeded().stdout;
    assert!(
        told.contains("8 x 8 x 6") && told.contains("volume 218") && told.contains("1 body"),
        "{told}"
    );

    Outcome::of(
        Command::new("openscad").args(["a.scad", "-o"]).arg(dir.path("a.csg")).current_dir(&dir),
    )
    .succeeded();
    let without =
        |arguments: &str| Outcome::of(dir.command(arguments).env("ISOLUME_OPENSCAD", "nowhere"));
    without("check a.scad").failed_with(1, "install the package `openscad`");
    assert!(without("check a.csg").succeeded().stdout.contains("2 shapes, within 8 x 8 x 6"));
}

#[test]
fn only_the_warnings_and_echoes_of_the_values_in_use_are_printed() {
    let dir = TestDir::with(&[(
        "a.scad",
        "on = true; echo(on); cube(1); if (on) cube(oops); else cube(ouch);",
    )]);
    let told = dir.run("check a.scad --set on=false").succeeded().stderr;
    assert!(
        told.contains("ECHO: false") && told.contains("'ouch' in file a.scad, line 1"),
        "{told}"
    );
    assert!(!told.contains("true") && !told.contains("oops"), "{told}");
}

#[test]
fn saving_a_file_that_a_design_uses_reloads_the_viewer_also_after_a_mistake() {
    let dir =
        TestDir::with(&[("a.scad", "include <b c.scad>\ncube(side);"), ("b c.scad", "side = 1;")]);
    let screen = Screen::start();
    let mut window = Window::open(
        &screen,
        &dir,
        &mut dir.command("view a.scad --pass mask --samples 1 --size 160x120"),
    );
    dir.write("b c.scad", "side = ;");
    window.await_words("syntax error");
    dir.write("b c.scad", "side = 2;");
    window.await_words("reloaded in");
}
