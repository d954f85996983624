//! A small set on Intel's CPU runtime, whose compiler is not PoCL's. `scripts/drivers` runs the rest.

use std::process::Command;

use crate::snapshots::assert_matches_snapshot;
use crate::test_dir::{Outcome, TestDir};

fn on_intel(command: &mut Command) {
    let runtime = std::env::var("ISOLUME_TEST_INTEL")
        .expect("scripts/test installs the runtime, and sets this");
    command.env("OCL_ICD_VENDORS", &runtime).env("LD_LIBRARY_PATH", format!("{runtime}/lib"));
}

#[test]
fn it_gives_every_known_answer() {
    let dir = TestDir::with(&[]);
    let mut command = dir.command("devices --test --json");
    on_intel(&mut command);
    let device = &Outcome::of(&mut command).succeeded().json()["devices"][0];
    assert!(device["platform"].as_str().unwrap().contains("Intel"), "{device}");
    assert_eq!(device["tests"].as_array().unwrap().len(), 10);
}

/// The vases have functions that are not inlined, which its vectoriser gets wrong. The bulb needs exact
/// square roots.
#[test]
fn it_draws_what_pocl_draws() {
    assert_matches_snapshot("vases", on_intel);
    assert_matches_snapshot("bulb", on_intel);
}
