//! Drivers that keep to the least that OpenCL promises, or that go wrong, as the double plays them.

use crate::sharing::rig::with_double;
use crate::test_dir::{Outcome, TestDir, share_that_differs};

const BALLS: &str = "for i 0 12 { move \"sin(30 * i)\" \"cos(30 * i)\" 0 { sphere 0.3 } }";
const RAMP: &str =
    "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nencoding: text\n\n0 1 2 3 4 5 6 7\n";
const CORNER: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n";
const QUICK: &str = "--size 48x32 --samples 1 --shading classic";

fn files() -> TestDir {
    TestDir::with(&[
        ("balls.kdl", BALLS),
        ("ramp.nrrd", RAMP),
        ("corner.obj", CORNER),
        ("all.kdl", &format!("{BALLS}; scale 0.5 {{ volume \"ramp.nrrd\" }}")),
    ])
}

fn run(dir: &TestDir, faults: &str, arguments: &str) -> Outcome {
    Outcome::of(with_double(&mut dir.command(arguments), dir, faults))
}

/// The milliseconds of each launch of a kernel, in order.
fn launches(outcome: &Outcome, kernel: &str) -> Vec<u32> {
    let prefix = format!("launch: {kernel} ");
    outcome.stderr.lines().filter_map(|line| line.strip_prefix(&prefix)?.parse().ok()).collect()
}

#[test]
fn the_least_that_opencl_promises_gives_the_same_picture() {
    let dir = files();
    let pictures = ["", "StrictOptions SmallGroups FewFormats OutOfResources"].map(|faults| {
        // A cache of its own, so that every program is compiled.
        let mut command = dir.command(&format!("render all.kdl {QUICK} -o a.png"));
        if let Some(cache) = std::env::var_os("XDG_CACHE_HOME").filter(|_| !faults.is_empty()) {
            command
                .env("POCL_CACHE_DIR", std::path::Path::new(&cache).join("pocl/kcache"))
                .env("XDG_CACHE_HOME", dir.path("cache"));
        }
        Outcome::of(with_double(&mut command, &dir, faults)).succeeded();
        dir.picture("a.png")
    });
    assert!(pictures[0].pixels().any(|pixel| pixel.0 != [255; 3]));
    assert!(share_that_differs(&pictures[0], &pictures[1]) < 0.005);
}

#[test]
fn a_device_that_miscompiles_is_passed_over_or_refused_with_the_reason() {
    let (dir, render) = (files(), format!("render balls.kdl {QUICK} -o a.png"));
    run(&dir, "Pair Miscompiles", &format!("{render} --device faulty"))
        .failed_with(1, "pixels are wrong");
    assert!(!dir.path("a.png").exists());

    let listing = run(&dir, "Pair Miscompiles", "devices --json").succeeded().json();
    assert!(
        listing["devices"][0]["defect"].as_str().unwrap().contains("fails its self-test"),
        "{listing}"
    );
    assert_eq!(listing["devices"][1]["default"], true);
    let alone = run(&dir, "Miscompiles Reports", &render);
    alone.failed_with(1, "cannot use Faulty double, which fails its self-test");
    assert!(launches(&alone, "trace").is_empty(), "the result is cached");

    let second = run(&dir, "Pair Miscompiles", &render).succeeded();
    assert!(second.stderr.contains("note: passing over Faulty double"), "{second:?}");
    let picture = dir.picture("a.png");
    run(&dir, "", &render).succeeded();
    assert!(picture == dir.picture("a.png"));
}

#[test]
fn noise_from_a_device_is_an_error_and_no_panic() {
    let dir = files();
    dir.write("ball.kdl", "sphere 1");
    // The device passes its self-test first.
    run(&dir, "", &format!("render balls.kdl {QUICK} -o a.png")).succeeded();
    run(&dir, "Garbles", &format!("render balls.kdl {QUICK} -o b.png"))
        .failed_with(1, "impossible counts");
    dir.write("specks.kdl", "sphere 0.2; move x=100 { sphere 0.2 }");
    let by_cells = [0, 3, 8, 14, 21, 22, 23, 24, 25, 26, 28, 30]
        .map(|after| (after, "ball.kdl --resolution 16"));
    for (after, scene) in by_cells.into_iter().chain((6..24).map(|after| (after, "specks.kdl"))) {
        let outcome = run(&dir, &format!("Garbles@{after}"), &format!("mesh {scene} -o a.stl"));
        assert!(
            matches!(outcome.code, Some(0 | 1)) && !outcome.stderr.contains("panicked"),
            "{outcome:?}"
        );
        assert!(after > 0 || outcome.stderr.contains("impossible"), "{outcome:?}");
    }
}

/// A launch aims at 40 ms. Trusting the driver's clock, or its compute units, gives seconds.
#[test]
fn launches_stay_short_whatever_the_clock_and_the_compute_units_say() {
    let (dir, faults) = (files(), "SlowClock Integrated Reports");
    dir.write("part.kdl", "mesh \"corner.obj\" resolution=96");
    for (arguments, kernel) in [
        ("render balls.kdl --size 640x480 --samples 24 --shading classic -o a.png", "trace"),
        (&format!("render part.kdl {QUICK} -o b.png"), "bake"),
    ] {
        let mut command = dir.command(arguments);
        // A bake that is in the cache has no launches.
        dir.write(
            "corner.obj",
            &CORNER.replace("v 1 0 0", &format!("v 1.{} 0 0", std::process::id() + 100_000)),
        );
        let outcome = Outcome::of(with_double(&mut command, &dir, faults)).succeeded();
        let times = launches(&outcome, kernel);
        // The machine's speed cancels in the share of the longest launch.
        let (longest, all) = (times.iter().max().unwrap(), times.iter().sum::<u32>());
        assert!(*longest <= (all / 4).max(200), "{kernel}: {times:?}");
    }

    let report =
        run(&dir, "SlowClock", "bench balls.kdl --size 640x480 --shading classic --runs 5 --json")
            .succeeded()
            .json();
    let [trace, frame] =
        ["trace_ms", "frame_ms"].map(|time| report["results"][0][time]["min"].as_f64().unwrap());
    assert!(trace > frame / 8.0 && trace < 1.5 * frame, "{trace} {frame}");
}

#[test]
fn every_example_renders_in_a_gigabyte_with_small_buffers() {
    let dir = TestDir::with(&[]);
    let scenes = std::fs::read_dir("scenes")
        .unwrap()
        .map(|entry| entry.unwrap().path().canonicalize().unwrap());
    for scene in scenes.filter(|path| path.extension().is_some_and(|ending| ending == "kdl")) {
        let mut command = dir.command("render --pass mask --size 48x32 --samples 1 -o a.png");
        Outcome::of(with_double(command.arg(&scene), &dir, "SmallMemory")).succeeded();
        assert!(
            dir.picture("a.png").pixels().filter(|pixel| pixel[0] == 255).count() > 50,
            "{scene:?}"
        );
    }
    // The largest tile, with AOVs.
    dir.write("empty.kdl", "camera { from 0 0 5; to 0 0 9 }; sphere 1");
    run(
        &dir,
        "SmallMemory",
        "render empty.kdl --size 2048x1152 --samples 1 --shading classic -o a.exr",
    )
    .succeeded();
}
