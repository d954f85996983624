//! Every kernel under Oclgrind, which reports the stray accesses and races that drivers let pass.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::data::{OPEN_BOX, RAMP};
use crate::screen::{Screen, Window};
use crate::test_dir::{Outcome, TestDir};

fn simulator() -> PathBuf {
    let found = ["/usr/lib/oclgrind", "/usr/lib64", "/usr/lib", "/usr/local/lib"]
        .map(|folder| PathBuf::from(folder).join("liboclgrind-rt-icd.so"));
    found.into_iter().find(|path| path.exists()).expect("install oclgrind; scripts/test does")
}

fn simulated(dir: &TestDir, arguments: &str) -> Command {
    let picture = if arguments.starts_with("mesh") { "" } else { "--size 9x5 --samples 2" };
    let mut command = dir.command(&format!("{arguments} scene.kdl {picture} --device Oclgrind"));
    command.env("OCL_ICD_VENDORS", simulator()).env("XDG_CACHE_HOME", dir.path("cache"));
    // Oclgrind cannot run the aliasing hints that its own optimiser leaves when it inlines.
    command.env("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable");
    // With so little memory the grid is coarse, and quick to simulate.
    command.env("OCLGRIND_GLOBAL_MEM_SIZE", "400000");
    command.env("OCLGRIND_DATA_RACES", "1").env("OCLGRIND_LOG", dir.path("log"));
    command
}

fn assert_runs_clean(arguments: &str, scene: &str) {
    let dir = TestDir::with(&[("scene.kdl", scene), ("box.obj", OPEN_BOX), ("ramp.nrrd", RAMP)]);
    Outcome::of(&mut simulated(&dir, arguments)).succeeded();
    assert_eq!(fs::read_to_string(dir.path("log")).unwrap(), "");
}

#[test]
fn generated_code_runs_clean() {
    // `bench` also proves a route, which runs the test pattern.
    assert_runs_clean(
        "bench --runs 1",
        "plane; subtract smooth=0.1 { box 1 1 1; union { torus 1 0.6; cone 1 1 } }",
    );
}

#[test]
fn the_grid_and_its_build_run_clean() {
    assert_runs_clean("render -o out.png",
"plane; for i 0 5 { move \"300 * i\" 0 0 { subtract smooth=0.1 { box 1 1 1; sphere 0.6 } } }
        camera { from 1 1 2; to 0 0 0 }",
    );
}

#[test]
fn culling_a_long_tape_runs_clean() {
    let scene = "subtract { sphere 1; for i 0 4100 { move x=\"1 + 20 * i\" { sphere 0.5 } } }";
    let dir = TestDir::with(&[("scene.kdl", scene)]);
    let mut command = simulated(&dir, "render -o out.png --pass mask");
    // A tape is culled from 4,096 shapes on, and their leaves alone take most of the usual memory.
    Outcome::of(command.env("OCLGRIND_GLOBAL_MEM_SIZE", "900000")).succeeded();
    assert_eq!(fs::read_to_string(dir.path("log")).unwrap(), "");
}

#[test]
fn domain_ops_and_leaves_with_words_run_clean_in_both_evaluators() {
    let shapes = r#"camera { from 1 1 3; to 0 0 0 }
        material "m" { noise }; material "c" { checker }; material "o" { orbit }
        plane material="c"
        repeat x=0.7 count=3 material="m" { twist 30 { extrude 0.3 { text "I" } } }
        move y=1 { morph 0.5 { quaternion_julia iterations=2 material="o"; formula "length(p) - 1 - t" slope=1.5 { bounds 2 2 2 } } }
    "#;
    assert_runs_clean("render -o out.png", shapes);
    let tube = "tube 0.1 { point 0 0 1; handle 1 1 1; point 1 0 1 }; move x=3000 { sphere 1 }";
    assert_runs_clean("render -o out.png", &format!("{shapes}{tube}"));
}

/// The box is thin, so that few cells are sampled.
#[test]
fn a_steep_formula_with_stray_indices_and_materials_runs_clean() {
    let scene = r#"material "o" { orbit }; formula language="glsl" """
        const float sizes[2] = float[](0.5, 1.0);
        vec2 map(vec3 p) { return vec2(p.x * p.x - sizes[int(1e9 * p.y)], p[int(99. * p.x)]); }
        """ { bounds 3 0.05 0.05; id 0 material="o" }; camera fov=1 { from 0 0 3; to 0 0 0 }"#;
    assert_runs_clean("render -o out.png", scene);
}

#[test]
fn measuring_from_a_boundary_runs_clean() {
    let scene = "extrude 1 { round 0.1 { circle 0.6; rectangle 2 0.5 } }";
    assert_runs_clean("render -o out.png", scene);
}

#[test]
fn paths_through_glass_with_every_light_and_the_denoiser_run_clean() {
    let scene = r#"camera aperture=0.1 { from 1 1 3; to 0 0 0 }
        environment fog=0.1 shafts=1 { sky }; point_light radius=0.1 { at 1 2 0 }; area_light { at 0 3 0 }
        material "glass" transmission=1; material "ember" emission=2
        plane; sphere 1 material="glass"; sphere 0.3 material="ember"
    "#;
    assert_runs_clean(
        "render -o out.exr --shading path --bounces 3 --denoise --transparent",
        scene,
    );
    assert_runs_clean("render -o out.png --projection panorama", scene);
}

#[test]
fn inspecting_a_section_through_glass_runs_clean() {
    let scene = r#"material "glass" transmission=1; sphere 1 material="glass"; box 1 1 1"#;
    let (screen, dir) = (Screen::start(), TestDir::with(&[("scene.kdl", scene)]));
    // Oclgrind takes one thread at a time, and with `--plain` none prepares general programs.
    let mut command = simulated(&dir, "view --section z=0 --plain");
    // The picker has a thread of its own too, so the click waits for the last sample.
    let mut window = Window::open_titled(&screen, &dir, &mut command, "2/2.samples");
    window.click([4, 2]);
    window.await_words("the section's face");
    window.quit();
    assert_eq!(fs::read_to_string(dir.path("log")).unwrap(), "");
}

#[test]
fn merging_an_orbits_drafts_with_their_history_runs_clean() {
    assert_runs_clean("bench --orbit 30 --runs 1", "sphere 1");
}

#[test]
fn baking_and_meshing_run_clean() {
    let scene = r#"plane; mesh "box.obj" resolution=8; volume "ramp.nrrd" level=5 resolution=8"#;
    assert_runs_clean("mesh -o out.ply --resolution 9 --bounds -1,-1,-1,3,2,2", scene);
}

#[test]
fn meshing_to_a_tolerance_runs_clean() {
    let scene = "material a color=red; rotate 20 30 40 { cone 0.1 0.3; box 0.3 0.1 0.2 material=a }
        move x=100 { box 0.2 0.2 0.2 }";
    assert_runs_clean("mesh -o out.3mf", scene);
}

#[test]
fn media_run_clean() {
    let scene = r#"plane; volume "ramp.nrrd"; move x=0.5 { volume "ramp.nrrd" mode="maximum" }
        cloud resolution=9 { sphere 0.5 }"#;
    assert_runs_clean("render -o out.png --section x=1", scene);
}

#[test]
fn data_that_is_too_large_for_the_device_is_refused_with_the_reason() {
    let header = "NRRD0004\ntype: uchar\nsizes: 70 70 70\nencoding: raw\n\n";
    let dir = TestDir::with(&[
        ("box.obj", OPEN_BOX),
        ("scan.nrrd", &(header.to_owned() + &"a".repeat(343_000))),
    ]);
    for (scene, words) in [
        (
            r#"volume "scan.nrrd""#,
            "volumes would take 0.7 MB, and Oclgrind Simulator takes at most",
        ),
        (r#"mesh "box.obj" resolution=2048"#, "a mesh at this `resolution` would take"),
    ] {
        dir.write("scene.kdl", scene);
        Outcome::of(&mut simulated(&dir, "render -o out.png --pass mask")).failed_with(1, words);
    }
}
