//! `render`, `bench`, `check` and `devices`.

use std::collections::HashMap;
use std::fs;

use crate::test_dir::{Outcome, TestDir};

const BALL: (&str, &str) = ("ball.kdl", "param size 1; sphere size");
const QUICK: &str = "--size 33x17 --pass mask --samples 1";

#[test]
fn render_writes_exactly_the_size_asked_and_nothing_else() {
    let dir = TestDir::with(&[BALL]);
    // The second is wider than a tile.
    for (width, height) in [(1, 1), (2051, 3)] {
        let picture = dir.render(&format!("ball.kdl --pass mask --size {width}x{height}"));
        assert_eq!(picture.dimensions(), (width, height));
    }
    assert_eq!(dir.files(), ["ball.kdl", "rendered.png"]);
}

#[test]
fn flags_move_the_camera_and_set_params() {
    let dir = TestDir::with(&[BALL]);
    let lit = |flags: &str| {
        let mask = dir.render(&format!("ball.kdl {QUICK} --from -9,0,0 {flags}"));
        mask.pixels().filter(|pixel| pixel[0] == 255).count()
    };
    assert!(lit("") > 0 && lit("--set size=2") > 3 * lit("") && lit("--fov 20") > 3 * lit(""));
    assert_eq!(lit("--to -9,0,1"), 0);
}

#[test]
fn a_scene_on_standard_input_is_either_format_and_includes_from_the_current_folder() {
    let json = r#" {"nodeType": "primitive", "primitiveType": "sphere", "radius": 1.5,
        "color": [1, 1, 1], "matrix": [1,0,0,0, 0,1,0,0, 0,0,1,0]}"#;
    let dir = TestDir::with(&[BALL, ("a", "scale 1.5 { include \"ball.kdl\" }"), ("b", json)]);
    for name in ["a", "b"] {
        let mut command = dir.command("check -");
        command.stdin(fs::File::open(dir.path(name)).unwrap()).env("LC_ALL", "de_DE.UTF-8");
        assert_eq!(
            Outcome::of(&mut command).succeeded().stdout,
            "-: ok, 1 shape, within 3 x 3 x 3\n"
        );
    }
}

#[test]
fn any_path_works() {
    let dir = TestDir::with(&[("mes scènes/tasse à thé.KDL", "sphere 1")]);
    let mut command = dir.command(&format!("render {QUICK}"));
    Outcome::of(command.args(["mes scènes/tasse à thé.KDL", "-o", "mes scènes/é 1.PNG"]))
        .succeeded();
    assert_eq!(dir.picture("mes scènes/é 1.PNG").dimensions(), (33, 17));
}

#[test]
fn bad_input_fails_with_1_and_leaves_an_earlier_picture_alone() {
    let dir = TestDir::with(&[BALL, ("bad.kdl", "plane\nsphere -1"), ("out.png", "earlier")]);
    for (arguments, words) in [
        ("bad.kdl -o out.png", "bad.kdl:2:8"),
        ("gone.kdl -o out.png", "cannot read gone.kdl"),
        ("ball.kdl -o out.png --from 1,2,3 --to 1,2,3", "stands on its target"),
        ("ball.kdl -o out.png --set sise=2", "did you mean `size`"),
        ("ball.kdl -o out.png --device 99", "no OpenCL device matches"),
        ("ball.kdl -o gone/out.png", "folder does not exist"),
        ("ball.kdl -o out.bmp", ".png"),
    ] {
        dir.run(&format!("render {arguments}")).failed_with(1, words);
    }
    assert_eq!(dir.files(), ["bad.kdl", "ball.kdl", "out.png"]);
    assert_eq!(fs::read(dir.path("out.png")).unwrap(), b"earlier");
}

#[test]
fn wrong_usage_fails_with_2() {
    let dir = TestDir::with(&[BALL]);
    for (flags, words) in [
        ("--size 0x5", "from 1 to"),
        ("--size huge", "1280x720"),
        ("--from 1,2", "three numbers"),
        ("--fov nan", "finite"),
        ("--samples 0", "--samples"),
    ] {
        dir.run(&format!("render ball.kdl -o out.png {flags}")).failed_with(2, words);
    }
}

#[test]
fn check_reports_every_scene() {
    let dir = TestDir::with(&[BALL, ("bad.kdl", "spere 1")]);
    let outcome = dir.run("check bad.kdl ball.kdl");
    assert_eq!(
        (outcome.code, &*outcome.stdout),
        (Some(1), "ball.kdl: ok, 1 shape, within 2 x 2 x 2\n")
    );
    assert!(outcome.stderr.contains("bad.kdl:1:1"));
}

#[test]
fn without_opencl_the_message_names_what_to_install_and_check_still_works() {
    // Files that are no libraries hide the system's loader.
    let dir = TestDir::with(&[BALL, ("lib/libOpenCL.so", "-"), ("lib/libOpenCL.so.1", "-")]);
    for (variable, value, package) in [
        ("LD_LIBRARY_PATH", dir.path("lib"), "ocl-icd-libopencl1"),
        ("OCL_ICD_VENDORS", dir.path(""), "pocl-opencl-icd"),
    ] {
        let run = |arguments| Outcome::of(dir.command(arguments).env(variable, &value));
        for arguments in ["render ball.kdl -o out.png", "bench", "devices", "view"] {
            run(arguments).failed_with(1, package);
        }
        run("--help").succeeded();
        run("check ball.kdl").succeeded();
    }
}

#[test]
fn view_without_a_display_points_to_render() {
    TestDir::with(&[]).run("view").failed_with(1, "isolume render");
}

#[test]
fn programs_are_cached_and_a_damaged_cache_is_rebuilt() {
    let dir = TestDir::with(&[BALL]);
    let render = || {
        let mut command = dir.command(&format!("render ball.kdl {QUICK} -o out.png"));
        Outcome::of(command.env("XDG_CACHE_HOME", dir.path("cache"))).succeeded();
        dir.picture("out.png")
    };
    // Only the first run has the self-test's programs.
    render();
    fs::remove_dir_all(dir.path("cache/isolume/programs")).unwrap();
    let first = render();
    let entry = fs::read_dir(dir.path("cache/isolume/programs")).unwrap().next().unwrap();
    let entry = entry.unwrap().path();
    let written = || fs::metadata(&entry).unwrap().modified().unwrap();
    let stored = written();
    assert!(render() == first && written() == stored);

    let whole = fs::read(&entry).unwrap();
    fs::write(&entry, &whole[..whole.len() / 2]).unwrap();
    assert!(render() == first && fs::read(&entry).unwrap().len() > whole.len() * 3 / 4);
}

#[test]
fn bench_prints_the_promised_json_for_each_scene_and_size() {
    let dir = TestDir::with(&[BALL, ("row.kdl", "for i 0 20 { move i 0 0 { sphere 0.4 } }")]);
    let flags = "--size 32x16,16x8 --runs 3 --shading classic --json";
    let json = dir.run(&format!("bench ball.kdl row.kdl {flags}")).succeeded().json();
    assert!(!json["device"].as_str().unwrap().is_empty());

    let results = json["results"].as_array().unwrap();
    let rows: Vec<_> = (results.iter())
        .map(|row| {
            ["scene", "width", "height", "shading", "samples"].map(|key| row[key].to_string())
        })
        .map(|cells| cells.join(" ").replace('"', ""))
        .collect();
    let expected = ["ball.kdl 32 16", "ball.kdl 16 8", "row.kdl 32 16", "row.kdl 16 8"];
    assert_eq!(rows, expected.map(|start| format!("{start} classic 1")));
    for row in results {
        assert!(["shared", "external", "copy", "none"].contains(&row["route"].as_str().unwrap()));
        for key in ["compile_ms", "build_ms", "device_bytes"] {
            assert!(row[key].as_f64().unwrap() > 0.0, "{key}");
        }
        let [trace, frame] = ["trace_ms", "frame_ms"]
            .map(|key| ["min", "median", "p95"].map(|rank| row[key][rank].as_f64().unwrap()));
        assert!(trace[0] > 0.0 && trace.is_sorted() && frame.is_sorted() && trace[1] <= frame[1]);
    }
}

#[test]
fn bench_times_the_baseline_in_the_same_run_and_writes_csv_and_a_chart() {
    let dir = TestDir::with(&[BALL]);
    let flags = "ball.kdl --size 32x16,16x8 --runs 1 --shading classic";
    let csv = dir.run(&format!("bench {flags} --plain --csv --chart times.svg")).succeeded().stdout;
    let rows: Vec<HashMap<String, String>> =
        csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect();
    let rows: Vec<_> =
        rows.iter().map(|row| format!("{} {}", row["plain"], row["width"])).collect();
    assert_eq!(rows, ["true 32", "true 16", "false 32", "false 16"]);
    let chart = fs::read_to_string(dir.path("times.svg")).unwrap();
    assert!([">ball.kdl<", ">plain<", ">32x16<"].iter().all(|label| chart.contains(label)));

    dir.run(&format!("bench {flags} --chart times.png")).failed_with(1, "end the name with .svg");
    dir.run(&format!("bench {flags} --chart no/times.svg")).failed_with(1, "folder does not exist");
    dir.run(&format!("bench {flags} --csv --json")).failed_with(2, "cannot be used with");
}

#[test]
fn bench_times_a_sliders_rebuilds() {
    let dir = TestDir::with(&[("ball.kdl", "param \"size\" 1 min=1; sphere size")]);
    let bench = |flags: &str| dir.run(&format!("bench ball.kdl --size 32x16 --runs 1 {flags}"));
    let slide = &bench("--slide size --json").succeeded().json()["results"][0]["slide_ms"];
    assert!(slide["min"].as_f64().unwrap() > 0.0, "{slide}");
    let csv = bench("--slide size --csv").succeeded().stdout;
    let row: HashMap<String, String> =
        csv::Reader::from_reader(csv.as_bytes()).deserialize().next().unwrap().unwrap();
    assert!(row["slide_ms_p95"].parse::<f64>().unwrap() > 0.0);
    bench("--slide sise").failed_with(1, "`size`");
}

#[test]
fn bench_judges_an_orbits_draft_against_the_converged_picture() {
    let dir = TestDir::with(&[BALL]);
    let bench = |flags: &str| dir.run(&format!("bench ball.kdl --size 32x16 --runs 1 {flags}"));
    let orbit = &bench("--orbit -30 --json").succeeded().json()["results"][0]["orbit"];
    assert_eq!(orbit["degrees_per_second"], -30.0);
    assert!((1..=32).contains(&orbit["draft_width"].as_u64().unwrap()), "{orbit}");
    assert!((12.0..59.0).contains(&orbit["psnr_db"].as_f64().unwrap()), "{orbit}");

    let csv = bench("--orbit 30 --csv").succeeded().stdout;
    let row: HashMap<String, String> =
        csv::Reader::from_reader(csv.as_bytes()).deserialize().next().unwrap().unwrap();
    assert_eq!([&row["degrees_per_second"], &row["samples"]], ["30.0", "64"]);
    bench("--orbit nan").failed_with(2, "from -3600 to 3600");
}

#[test]
fn bench_runs_without_opengl_unless_a_route_is_named() {
    let dir = TestDir::with(&[BALL]);
    let bench = |flags: &str| {
        let mut command = dir.command(&format!("bench ball.kdl {QUICK} --runs 1 {flags}"));
        Outcome::of(command.env("__EGL_VENDOR_LIBRARY_FILENAMES", dir.path("gone.json")))
    };
    let table = bench("").succeeded();
    assert!(table.stdout.contains("Mrays/s") && table.stdout.contains("33x17   none"), "{table:?}");
    assert!(table.stderr.contains("frames are not presented"));
    bench("--route copy").failed_with(1, "needs OpenGL");
}

#[test]
fn devices_gives_a_route_and_the_reason_for_no_better() {
    let listing = TestDir::with(&[]).run("devices").succeeded().stdout;
    for words in
        ["(default)", "route: copy", "shared    fails: ", "A CPU has no", "copy      works"]
    {
        assert!(listing.contains(words), "{listing}");
    }
}

#[test]
fn a_section_takes_away_the_side_it_names_and_paints_the_cut_with_or_without_a_grid() {
    for more in ["", "for i 0 40 { move y=\"9 + i\" { sphere 0.4 } }"] {
        let scene = format!("camera {{ from 0 0 5; to 0 0 0 }}; sphere 1; {more}");
        let dir = TestDir::with(&[("scene.kdl", &scene)]);
        let cut = |flags: &str| dir.render(&format!("scene.kdl --size 41x41 --samples 1 {flags}"));
        let mask = cut("--pass mask --section=-x=0");
        assert_eq!([mask[(15, 20)][0], mask[(25, 20)][0]], [0, 255]);
        // The rim is the ball's own grey.
        let albedo = cut("--pass albedo --section z=0.8");
        let [face, rim] = [20, 30].map(|x| albedo[(x, 20)]);
        assert!(face[0] > 2 * face[2] && rim[0] == rim[2] && rim[0] > 100, "{face:?} {rim:?}");
    }
}
