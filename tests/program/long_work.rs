//! Checkpoints, shards and animation.

use std::fs;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use crate::screen::{Process, eventually};
use crate::test_dir::{Outcome, TestDir};

const SCENE: (&str, &str) = (
    "scene.kdl",
    "camera { from 0 1 5; to 0 0.5 0 }; plane; move \"t - 1\" 0.5 0 { sphere 0.5 }; box 1 1 1",
);
const PATH: &str = "render scene.kdl --shading path --denoise";

fn modified(dir: &TestDir, name: &str) -> SystemTime {
    fs::metadata(dir.path(name)).unwrap().modified().unwrap()
}

/// What this command writes with nothing in its way.
fn undisturbed(arguments: &str, name: &str) -> Vec<u8> {
    let dir = TestDir::with(&[SCENE]);
    dir.run(arguments).succeeded();
    dir.bytes(name)
}

/// Sends the signal once `sign` exists, and returns how the program ended.
fn stop(dir: &TestDir, arguments: &str, sign: &str, signal: &str) -> Option<i32> {
    let mut process = Process(dir.command(arguments).stderr(Stdio::null()).spawn().unwrap());
    assert!(eventually(|| dir.path(sign).exists()));
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -{signal} {}", process.0.id())])
            .status()
            .unwrap()
            .success()
    );
    process.0.wait().unwrap().code()
}

#[test]
fn a_killed_render_resumes_to_the_same_bytes_and_only_if_nothing_has_changed() {
    let dir = TestDir::with(&[SCENE, ("out.png", "earlier")]);
    let render = format!("{PATH} --size 64x48 --samples 400 -o out.png");
    assert_eq!(
        stop(&dir, &format!("{render} --checkpoint 0.05"), "out.png.parts/0-0.sums", "KILL"),
        None
    );
    assert_eq!(dir.bytes("out.png"), b"earlier");

    dir.run(&render).failed_with(1, "add --resume");
    dir.run(&format!("{render} --resume --seed 1")).failed_with(1, "the settings have changed");
    dir.write("scene.kdl", "sphere 1");
    dir.run(&format!("{render} --resume")).failed_with(1, "the scene has changed");
    dir.write(SCENE.0, SCENE.1);

    dir.run(&format!("{render} --resume")).succeeded();
    assert!(dir.bytes("out.png") == undisturbed(&render, "out.png"));
    assert_eq!(dir.files(), ["out.png", "scene.kdl"]);
}

#[test]
fn ctrl_c_ends_a_long_build() {
    let many = "union smooth=0.02 { for i 0 500000 { move \"rand(i)\" \"rand(-i)\" \"rand(i + 0.5)\" { sphere 0.003 } } }";
    let dir = TestDir::with(&[("many.kdl", many)]);
    assert_eq!(stop(&dir, "render many.kdl -o out.png", "out.png.parts/job.json", "INT"), Some(1));
    // A build that had run to its end would have been followed by a launch, and its sums.
    assert!(!dir.path("out.png.parts/0-0.sums").exists() && !dir.path("out.png").exists());
}

#[test]
fn ctrl_c_ends_a_later_frames_contouring() {
    let late = "if \"t > 0\" { offset 0.005 { intersect { box 2 2 2; gyroid 0.2 0.04 } } }";
    let dir = TestDir::with(&[("late.kdl", &format!("{}; {late}", SCENE.1))]);
    let render = "render late.kdl --size 16x16 --samples 1 --frames 0..1 -o #.png";
    assert_eq!(stop(&dir, render, "0.png", "INT"), Some(1));
    // Contouring that had run to its end would have been followed by the frame's checkpoint.
    assert_eq!(dir.files(), ["0.png", "late.kdl"]);
}

#[test]
fn ctrl_c_keeps_the_work_and_a_restart_discards_it() {
    let dir = TestDir::with(&[SCENE]);
    let render = format!("{PATH} --size 64x48 -o out.png");
    for signal in ["INT", "TERM"] {
        let endless = format!("{render} --samples 65536");
        assert_eq!(stop(&dir, &endless, "out.png.parts/job.json", signal), Some(1));
        assert!(dir.path("out.png.parts/0-0.sums").exists() && !dir.path("out.png").exists());
        dir.run(&format!("{render} --samples 1 --restart")).succeeded();
        fs::remove_file(dir.path("out.png")).unwrap();
    }
}

#[test]
fn shards_skip_what_is_done_and_merge_to_the_same_bytes() {
    // Wider than a tile, and taller than the denoiser's reach.
    for (size, name) in [("2100x9", "out.png"), ("24x300", "out.exr")] {
        let (dir, render) =
            (TestDir::with(&[SCENE]), format!("{PATH} --size {size} --samples 2 -o {name}"));
        let (shard, first) = (
            |index: u32| dir.run(&format!("{render} --shard {index}/2")).succeeded(),
            format!("{name}.parts/0-0.pixels"),
        );
        shard(1);
        dir.run(&format!("merge {name}")).failed_with(1, "lacks the bands 2");
        dir.run(&format!("{render} --shard 2/2 --seed 1")).failed_with(1, "settings have changed");
        let written = modified(&dir, &first);
        shard(2);
        shard(1);
        assert_eq!(modified(&dir, &first), written);

        let mut damaged = dir.bytes(&first);
        damaged[60] ^= 1;
        fs::write(dir.path(&first), damaged).unwrap();
        dir.run(&format!("merge {name}")).failed_with(1, "is damaged");
        shard(1);
        dir.run(&format!("merge {name}")).succeeded();
        shard(2);
        dir.run(&format!("merge {name}")).failed_with(1, "nothing to merge");
        assert_eq!(dir.files(), [name, "scene.kdl"]);
        let whole = undisturbed(&render, name);
        assert!(image::load_from_memory(&whole).unwrap() == image::open(dir.path(name)).unwrap());
    }
}

#[test]
fn an_early_merge_leaves_a_running_shard_alone() {
    let dir = TestDir::with(&[SCENE]);
    let shard = format!("{PATH} --size 64x48 --samples 65536 -o out.png --shard 1/2");
    let _shard = Process(dir.command(&shard).stderr(Stdio::null()).spawn().unwrap());
    assert!(eventually(|| dir.path("out.png.parts/job.json").exists()));
    dir.run("merge out.png").failed_with(1, "lacks the bands 1, 2");
    assert!(dir.path("out.png.parts/job.json").exists());
}

#[test]
fn a_checkpoint_of_version_1_merges() {
    let dir = TestDir::with(&[]);
    fs::create_dir(dir.path("ball.png.parts")).unwrap();
    for entry in fs::read_dir("tests/data/ball.png.parts").unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), dir.path("ball.png.parts").join(entry.file_name())).unwrap();
    }
    dir.write("ball.kdl", "sphere 1\n");
    let render = "render ball.kdl --pass mask --size 16x16 --samples 1 -o ball.png";
    dir.run(&format!("{render} --shard 2/2")).succeeded();
    dir.run("merge ball.png.parts").succeeded();
    let merged = dir.picture("ball.png");
    dir.run(render).succeeded();
    assert!(merged == dir.picture("ball.png") && merged[(8, 6)][0] == 255);
}

#[test]
fn a_denoised_checkpoint_of_version_1_that_has_no_guides_resumes() {
    let dir = TestDir::with(&[SCENE]);
    fs::create_dir(dir.path("out.png.parts")).unwrap();
    for entry in fs::read_dir("tests/data/denoised.png.parts").unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), dir.path("out.png.parts").join(entry.file_name())).unwrap();
    }
    let render = format!("{PATH} --size 16x12 --samples 8000 -o out.png");
    let outcome = dir.run(&format!("{render} --resume")).succeeded();
    assert!(!outcome.stderr.contains("damaged"), "{outcome:?}");
    let resumed = dir.picture("out.png");
    dir.run(&render).succeeded();
    let fresh = dir.picture("out.png");
    assert!(resumed != fresh && resumed.iter().zip(fresh.iter()).all(|(a, b)| a.abs_diff(*b) <= 4));
}

#[test]
fn a_time_limit_ends_a_render_that_would_not_and_lights_every_tile() {
    let dir = TestDir::with(&[SCENE]);
    let picture = dir.render(
        "scene.kdl --shading path --denoise --size 2100x4 --fov 1 --to 0,0,2 --time-limit 0.5",
    );
    assert!([1000, 1100].iter().all(|&x| picture[(x, 2)][1] > 50));
}

#[test]
fn a_write_that_fails_is_an_error_and_spares_the_earlier_file() {
    let dir = TestDir::with(&[SCENE, ("out.exr", "earlier")]);
    let flags = "render scene.kdl --pass mask --samples 1 -o out.exr";
    dir.run(&format!("{} --size 8x8", flags.replace("out.exr", "warm.exr"))).succeeded();
    // Files of more than 2 MB fail, as on a full disk.
    let script = format!("trap '' XFSZ; ulimit -f 4000; exec isolume {flags} --size 1500x1500");
    Outcome::of(&mut dir.shell(&script)).failed_with(1, "cannot write out.exr");
    assert_eq!(dir.bytes("out.exr"), b"earlier");
}

const FRAMES: &str = "render scene.kdl --shading classic --size 32x24 --samples 1";

#[test]
fn frames_follow_the_time_and_are_shared_out_and_resumed() {
    let dir = TestDir::with(&[SCENE]);
    let frames = format!("{FRAMES} --frames 9..12 --fps 8 -o out/f###.png");
    dir.run(&format!("{frames} --shard 1/2")).succeeded();
    assert!(dir.path("out/f011.png").exists() && !dir.path("out/f010.png").exists());
    let written = modified(&dir, "out/f009.png");
    for change in ["--resume --fov 30", "--resume --turntable", "--shard 1/2 --time 1"] {
        dir.run(&format!("{frames} {change}")).failed_with(1, "settings have changed");
    }
    dir.write("out/f012.png.parts/0-0.sums", "unfinished");
    dir.run(&frames).failed_with(1, "add --resume");
    fs::remove_dir_all(dir.path("out/f012.png.parts")).unwrap();
    dir.run(&format!("{frames} --resume")).succeeded();
    assert_eq!(
        (modified(&dir, "out/f009.png"), fs::read_dir(dir.path("out")).unwrap().count()),
        (written, 4)
    );
    for (frame, time) in [(10, 1.25), (12, 1.5)] {
        dir.run(&format!("{FRAMES} --time {time} -o still.png")).succeeded();
        assert!(dir.picture(&format!("out/f0{frame}.png")) == dir.picture("still.png"));
    }
}

#[test]
fn the_camera_goes_by_its_keys_or_round_a_turntable() {
    let keyed =
        SCENE.1.replace("from 0 1 5;", "key 0 { from 0 1 5 }; key 2 fov=20 { from 4 1 5 };");
    let dir = TestDir::with(&[("scene.kdl", &keyed)]);
    let camera = |flags: &str, name: &str| {
        dir.run(&format!("{FRAMES} {flags}")).succeeded();
        let line = dir.run(&format!("recipe {name}")).succeeded().stdout;
        let numbers =
            line.split_once("--from").unwrap().1.split([' ', ',', '\'', '\n']).flat_map(str::parse);
        numbers.map(|number: f64| (number * 1e6).round() / 1e6).collect::<Vec<_>>()
    };
    assert_eq!(
        camera("--frames 1 --fps 1 -o #.png", "1.png"),
        [2.0, 1.0, 5.0, 0.0, 0.5, 0.0, 20.0]
    );
    let turn = "--frames 0..3 --turntable --from 0,1,5 -o #.png";
    assert_eq!(camera(turn, "1.png")[..3], [5.0, 1.0, 0.0]);
}

#[test]
fn a_film_has_every_frame_whether_or_not_it_was_shared_out() {
    let (dir, film) =
        (TestDir::with(&[SCENE]), format!("{FRAMES} --frames 0..6 --fps 5 -o a:film.mp4"));
    let decoded = || {
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg
            .args("-v error -i file:a:film.mp4 -f rawvideo -pix_fmt rgb24 -".split(' '))
            .current_dir(&dir);
        ffmpeg.output().expect("install ffmpeg; scripts/test does").stdout
    };
    Outcome::of(dir.command(&film).env("PATH", "")).failed_with(1, "ffmpeg is missing");
    dir.run(&film).succeeded();
    let (whole, last) =
        (decoded(), dir.render("scene.kdl --shading classic --size 32x24 --samples 1 --time 1.2"));
    assert_eq!(whole.len(), 7 * last.len());
    let error: usize = whole[6 * last.len()..]
        .iter()
        .zip(last.iter())
        .map(|(a, b)| usize::from(a.abs_diff(*b)))
        .sum();
    assert!(error < 4 * last.len());
    assert!(dir.run("recipe a:film.mp4").succeeded().stdout.contains("--frames 0..6"));

    fs::remove_file(dir.path("a:film.mp4")).unwrap();
    dir.run(&format!("{film} --shard 2/2")).succeeded();
    let frame = "a:film.mp4.parts/000001.png";
    let whole_frame = dir.bytes(frame);
    fs::write(dir.path(frame), &whole_frame[..whole_frame.len() - 40]).unwrap();
    dir.run("merge a:film.mp4").failed_with(1, "lacks the frames 0, 1, 2, 4, 6");
    dir.run(&format!("{film} --shard 2/2")).succeeded();
    dir.run(&format!("{film} --shard 1/2")).succeeded();
    dir.run("merge a:film.mp4").succeeded();
    assert!(decoded() == whole && !dir.path("a:film.mp4.parts").exists());
}
