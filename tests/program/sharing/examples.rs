//! The examples, each in its window with `--check`.

use std::process::Command;

use isolume::interop::Route;

use super::rig::{ROUTES, build_folder, clean, with_double};
use crate::screen::Screen;
use crate::test_dir::{Outcome, TestDir};

/// Each example, with whether it shares a texture, since buffers have no `external` route.
const EXAMPLES: [(&str, bool); 5] =
    [("ramp", true), ("wave", false), ("particles", false), ("springs", false), ("count", true)];

fn example(name: &str, screen: &Screen) -> Command {
    let path = build_folder().with_file_name("examples").join(name);
    assert!(path.exists(), "run `cargo build --examples`; scripts/test does");
    let mut command = Command::new(path);
    command.arg("--check").env("DISPLAY", &screen.display);
    command
}

#[track_caller]
fn passed(command: &mut Command, route: Route, has_texture: bool) -> Outcome {
    let route = if route == Route::External && !has_texture { Route::Copy } else { route };
    let outcome = Outcome::of(command).succeeded();
    print!("{command:?}: {}", outcome.stdout);
    assert!(
        outcome.stdout.starts_with(&format!("20 frames were right, by `{route}`")),
        "{outcome:?}"
    );
    outcome
}

#[test]
fn each_example_passes_on_every_route_and_leaks_nothing() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[]));
    for (name, has_texture) in EXAMPLES {
        for (plays, route) in ROUTES {
            let mut command = example(name, &screen);
            let outcome = passed(with_double(&mut command, &dir, plays), route, has_texture);
            assert!(clean(&outcome.stderr).most_objects < 50, "{outcome:?}");
        }
    }
}

#[test]
fn each_check_notices_a_driver_that_goes_wrong_after_validation() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[]));
    for (name, _) in EXAMPLES {
        let mut command = example(name, &screen);
        let outcome = Outcome::of(with_double(&mut command, &dir, "DropsWrites@15 DropsReads@15"));
        outcome.failed_with(101, &format!("panicked at examples/{name}.rs"));
    }
}

#[test]
fn wave_runs_on_a_device_that_does_not_draw() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[]));
    let mut command = example("wave", &screen);
    let outcome = passed(with_double(&mut command, &dir, "Laptop"), Route::Copy, false);
    assert!(outcome.stderr.contains("OpenGL runs on another device"), "{outcome:?}");
    passed(&mut example("wave", &screen), Route::Copy, false);
}

#[test]
#[ignore = "needs a GPU with all three routes, an X display on it, and PoCL beside it"]
fn each_example_passes_on_a_real_driver() {
    let screen = Screen::of_user();
    for (name, has_texture) in EXAMPLES {
        for &route in Route::ALL {
            passed(example(name, &screen).arg(format!("--route={route}")), route, has_texture);
        }
    }
    let outcome = passed(example("wave", &screen).arg("--device=portable"), Route::Copy, false);
    assert!(!outcome.stdout.contains("llvmpipe"));
}
