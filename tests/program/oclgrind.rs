//! Every kernel under Oclgrind, which reports the stray accesses and races that drivers let pass.

use std::fs;
use std::path::PathBuf;

use crate::desk::{Desk, Outcome};

fn simulator() -> PathBuf {
    let found = ["/usr/lib/oclgrind", "/usr/lib64", "/usr/lib", "/usr/local/lib"]
        .map(|folder| PathBuf::from(folder).join("liboclgrind-rt-icd.so"));
    found.into_iter().find(|path| path.exists()).expect("install oclgrind; scripts/test does")
}

fn assert_runs_clean(scene: &str) {
    let desk = Desk::with(&[("scene.kdl", scene)]);
    // `bench` also proves a route, which runs the test pattern.
    let mut command = desk.command("bench scene.kdl --size 9x5 --samples 2 --runs 1 --json");
    command.env("OCL_ICD_VENDORS", simulator()).env("XDG_CACHE_HOME", desk.path("cache"));
    // Oclgrind cannot run the aliasing hints that its own optimiser leaves when it inlines.
    command.env("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable");
    command.env("OCLGRIND_DATA_RACES", "1").env("OCLGRIND_LOG", desk.path("log"));
    assert_eq!(Outcome::of(&mut command).succeeded().json()["device"], "Oclgrind Simulator");
    assert_eq!(fs::read_to_string(desk.path("log")).unwrap(), "");
}

#[test]
fn generated_code_runs_clean() {
    assert_runs_clean("plane; subtract smooth=0.1 { box 1 1 1; union { torus 1 0.6; cone 1 1 } }");
}

#[test]
fn the_grid_and_its_build_run_clean() {
    assert_runs_clean(
        "plane; for i 0 5 { move \"300 * i\" 0 0 { subtract smooth=0.1 { box 1 1 1; sphere 0.6 } } }
        camera { from 1 1 2; to 0 0 0 }",
    );
}
