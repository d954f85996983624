//! Checkpoints, shards and animation.

use std::fs;
use std::process::{Command, Stdio};
use std::time::SystemTime;

use crate::desk::{Desk, Outcome};
use crate::screen::{Process, eventually};

const SCENE: (&str, &str) = (
    "scene.kdl",
    "camera { from 0 1 5; to 0 0.5 0 }; plane; move \"t - 1\" 0.5 0 { sphere 0.5 }; box 1 1 1",
);
const PATH: &str = "render scene.kdl --shading path --denoise";

fn modified(desk: &Desk, name: &str) -> SystemTime {
    fs::metadata(desk.path(name)).unwrap().modified().unwrap()
}

/// What this command writes with nothing in its way.
fn undisturbed(arguments: &str, name: &str) -> Vec<u8> {
    let desk = Desk::with(&[SCENE]);
    desk.run(arguments).succeeded();
    desk.bytes(name)
}

/// Sends the signal once `sign` exists, and returns how the program ended.
fn stop(desk: &Desk, arguments: &str, sign: &str, signal: &str) -> Option<i32> {
    let mut process = Process(desk.command(arguments).stderr(Stdio::null()).spawn().unwrap());
    assert!(eventually(|| desk.path(sign).exists()));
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
    let desk = Desk::with(&[SCENE, ("out.png", "earlier")]);
    let render = format!("{PATH} --size 64x48 --samples 400 -o out.png");
    assert_eq!(
        stop(&desk, &format!("{render} --checkpoint 0.05"), "out.png.parts/0-0.sums", "KILL"),
        None
    );
    assert_eq!(desk.bytes("out.png"), b"earlier");

    desk.run(&render).failed_with(1, "add --resume");
    desk.run(&format!("{render} --resume --seed 1")).failed_with(1, "the settings have changed");
    desk.write("scene.kdl", "sphere 1");
    desk.run(&format!("{render} --resume")).failed_with(1, "the scene has changed");
    desk.write(SCENE.0, SCENE.1);

    desk.run(&format!("{render} --resume")).succeeded();
    assert!(desk.bytes("out.png") == undisturbed(&render, "out.png"));
    assert_eq!(desk.files(), ["out.png", "scene.kdl"]);
}

#[test]
fn ctrl_c_keeps_the_work_and_a_restart_discards_it() {
    let desk = Desk::with(&[SCENE]);
    let render = format!("{PATH} --size 64x48 -o out.png");
    for signal in ["INT", "TERM"] {
        let endless = format!("{render} --samples 65536");
        assert_eq!(stop(&desk, &endless, "out.png.parts/job.json", signal), Some(1));
        assert!(desk.path("out.png.parts/0-0.sums").exists() && !desk.path("out.png").exists());
        desk.run(&format!("{render} --samples 1 --restart")).succeeded();
        fs::remove_file(desk.path("out.png")).unwrap();
    }
}

#[test]
fn shards_skip_what_is_done_and_merge_to_the_same_bytes() {
    // Wider than a tile, and taller than the denoiser's reach.
    for (size, name) in [("2100x9", "out.png"), ("24x300", "out.exr")] {
        let (desk, render) =
            (Desk::with(&[SCENE]), format!("{PATH} --size {size} --samples 2 -o {name}"));
        let (shard, first) = (
            |index: u32| desk.run(&format!("{render} --shard {index}/2")).succeeded(),
            format!("{name}.parts/0-0.pixels"),
        );
        shard(1);
        desk.run(&format!("merge {name}")).failed_with(1, "lacks the bands 2");
        desk.run(&format!("{render} --shard 2/2 --seed 1")).failed_with(1, "settings have changed");
        let written = modified(&desk, &first);
        shard(2);
        shard(1);
        assert_eq!(modified(&desk, &first), written);

        let mut damaged = desk.bytes(&first);
        damaged[60] ^= 1;
        fs::write(desk.path(&first), damaged).unwrap();
        desk.run(&format!("merge {name}")).failed_with(1, "is damaged");
        shard(1);
        desk.run(&format!("merge {name}")).succeeded();
        shard(2);
        desk.run(&format!("merge {name}")).failed_with(1, "nothing to merge");
        assert_eq!(desk.files(), [name, "scene.kdl"]);
        let whole = undisturbed(&render, name);
        assert!(image::load_from_memory(&whole).unwrap() == image::open(desk.path(name)).unwrap());
    }
}

#[test]
fn an_early_merge_leaves_a_running_shard_alone() {
    let desk = Desk::with(&[SCENE]);
    let shard = format!("{PATH} --size 64x48 --samples 65536 -o out.png --shard 1/2");
    let _shard = Process(desk.command(&shard).stderr(Stdio::null()).spawn().unwrap());
    assert!(eventually(|| desk.path("out.png.parts/job.json").exists()));
    desk.run("merge out.png").failed_with(1, "lacks the bands 1, 2");
    assert!(desk.path("out.png.parts/job.json").exists());
}

#[test]
fn a_checkpoint_of_version_1_merges() {
    let desk = Desk::with(&[]);
    fs::create_dir(desk.path("ball.png.parts")).unwrap();
    for entry in fs::read_dir("tests/data/ball.png.parts").unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), desk.path("ball.png.parts").join(entry.file_name())).unwrap();
    }
    desk.write("ball.kdl", "sphere 1\n");
    let render = "render ball.kdl --pass mask --size 16x16 --samples 1 -o ball.png";
    desk.run(&format!("{render} --shard 2/2")).succeeded();
    desk.run("merge ball.png.parts").succeeded();
    let merged = desk.picture("ball.png");
    desk.run(render).succeeded();
    assert!(merged == desk.picture("ball.png") && merged[(8, 6)][0] == 255);
}

#[test]
fn a_time_limit_ends_a_render_that_would_not_and_lights_every_tile() {
    let desk = Desk::with(&[SCENE]);
    let picture = desk.render(
        "scene.kdl --shading path --denoise --size 2100x4 --fov 1 --to 0,0,2 --time-limit 0.5",
    );
    assert!([1000, 1100].iter().all(|&x| picture[(x, 2)][1] > 50));
}

#[test]
fn a_write_that_fails_is_an_error_and_spares_the_earlier_file() {
    let desk = Desk::with(&[SCENE, ("out.exr", "earlier")]);
    let flags = "render scene.kdl --pass mask --samples 1 -o out.exr";
    desk.run(&format!("{} --size 8x8", flags.replace("out.exr", "warm.exr"))).succeeded();
    // Files of more than 2 MB fail, as on a full disk.
    let script = format!("trap '' XFSZ; ulimit -f 4000; exec isolume {flags} --size 1500x1500");
    Outcome::of(&mut desk.shell(&script)).failed_with(1, "cannot write out.exr");
    assert_eq!(desk.bytes("out.exr"), b"earlier");
}

const FRAMES: &str = "render scene.kdl --shading classic --size 32x24 --samples 1";

#[test]
fn frames_follow_the_time_and_are_shared_out_and_resumed() {
    let desk = Desk::with(&[SCENE]);
    let frames = format!("{FRAMES} --frames 9..12 --fps 8 -o out/f###.png");
    desk.run(&format!("{frames} --shard 1/2")).succeeded();
    assert!(desk.path("out/f011.png").exists() && !desk.path("out/f010.png").exists());
    let written = modified(&desk, "out/f009.png");
    for change in ["--resume --fov 30", "--resume --turntable", "--shard 1/2 --time 1"] {
        desk.run(&format!("{frames} {change}")).failed_with(1, "settings have changed");
    }
    desk.write("out/f012.png.parts/0-0.sums", "unfinished");
    desk.run(&frames).failed_with(1, "add --resume");
    fs::remove_dir_all(desk.path("out/f012.png.parts")).unwrap();
    desk.run(&format!("{frames} --resume")).succeeded();
    assert_eq!(
        (modified(&desk, "out/f009.png"), fs::read_dir(desk.path("out")).unwrap().count()),
        (written, 4)
    );
    for (frame, time) in [(10, 1.25), (12, 1.5)] {
        desk.run(&format!("{FRAMES} --time {time} -o still.png")).succeeded();
        assert!(desk.picture(&format!("out/f0{frame}.png")) == desk.picture("still.png"));
    }
}

#[test]
fn the_camera_goes_by_its_keys_or_round_a_turntable() {
    let keyed =
        SCENE.1.replace("from 0 1 5;", "key 0 { from 0 1 5 }; key 2 fov=20 { from 4 1 5 };");
    let desk = Desk::with(&[("scene.kdl", &keyed)]);
    let camera = |flags: &str, name: &str| {
        desk.run(&format!("{FRAMES} {flags}")).succeeded();
        let line = desk.run(&format!("recipe {name}")).succeeded().stdout;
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
    let (desk, film) =
        (Desk::with(&[SCENE]), format!("{FRAMES} --frames 0..6 --fps 5 -o a:film.mp4"));
    let decoded = || {
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg
            .args("-v error -i file:a:film.mp4 -f rawvideo -pix_fmt rgb24 -".split(' '))
            .current_dir(&desk);
        ffmpeg.output().expect("install ffmpeg; scripts/test does").stdout
    };
    Outcome::of(desk.command(&film).env("PATH", "")).failed_with(1, "ffmpeg is missing");
    desk.run(&film).succeeded();
    let (whole, last) =
        (decoded(), desk.render("scene.kdl --shading classic --size 32x24 --samples 1 --time 1.2"));
    assert_eq!(whole.len(), 7 * last.len());
    let error: usize = whole[6 * last.len()..]
        .iter()
        .zip(last.iter())
        .map(|(a, b)| usize::from(a.abs_diff(*b)))
        .sum();
    assert!(error < 4 * last.len());
    assert!(desk.run("recipe a:film.mp4").succeeded().stdout.contains("--frames 0..6"));

    fs::remove_file(desk.path("a:film.mp4")).unwrap();
    desk.run(&format!("{film} --shard 2/2")).succeeded();
    let frame = "a:film.mp4.parts/000001.png";
    let whole_frame = desk.bytes(frame);
    fs::write(desk.path(frame), &whole_frame[..whole_frame.len() - 40]).unwrap();
    desk.run("merge a:film.mp4").failed_with(1, "lacks the frames 0, 1, 2, 4, 6");
    desk.run(&format!("{film} --shard 2/2")).succeeded();
    desk.run(&format!("{film} --shard 1/2")).succeeded();
    desk.run("merge a:film.mp4").succeeded();
    assert!(decoded() == whole && !desk.path("a:film.mp4.parts").exists());
}
