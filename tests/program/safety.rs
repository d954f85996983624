//! Nothing of the user's is destroyed or given away, and exit code 0 means a whole output.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::screen::{Process, eventually};
use crate::test_dir::{Outcome, TestDir};

const BALL: (&str, &str) = ("ball.kdl", "sphere 1");
const QUICK: &str = "--shading classic --size 32x24 --samples 1";

#[test]
fn no_command_writes_over_a_file_that_it_reads() {
    let dir = TestDir::with(&[
        BALL,
        ("lit.kdl", r#"environment file="sky2.exr"; include "part.svg""#),
        ("part.svg", "sphere 1"),
        ("scene.stl.png", "sphere 1"),
    ]);
    dir.run("render ball.kdl --shading classic --size 32x16 --samples 1 -o sky2.exr").succeeded();
    let sky = dir.bytes("sky2.exr");
    symlink("sky2.exr", dir.path("soft.exr")).unwrap();
    symlink("lit.kdl", dir.path("soft.stl")).unwrap();
    symlink(".", dir.path("here")).unwrap();
    fs::hard_link(dir.path("sky2.exr"), dir.path("hard.exr")).unwrap();
    let before = dir.files();
    for command in [
        "render lit.kdl -o sky2.exr",
        "render lit.kdl -o here/./sky2.exr",
        "render lit.kdl -o soft.exr",
        "render lit.kdl -o hard.exr --shard 1/2",
        "render lit.kdl -o sky#.exr --frames 0..3",
        "render scene.stl.png -o scene.stl.png",
        "render - -o scene.stl.png < scene.stl.png",
        "mesh lit.kdl -o soft.stl",
        "bench ball.kdl lit.kdl --chart part.svg",
    ] {
        Outcome::of(&mut dir.shell(&format!("isolume {command}")))
            .failed_with(1, "the scene is made from");
    }
    assert!(dir.bytes("sky2.exr") == sky && dir.files() == before);
}

#[test]
fn the_users_files_in_a_folder_of_parts_stay() {
    let own = ["notes.txt", "000009.png", "takes/0-0.pixels", ".isolume-notes"];
    for (output, flags) in [("a.png", ""), ("a.mp4", "--frames 0..1")] {
        let (dir, render) =
            (TestDir::with(&[BALL]), format!("render ball.kdl {QUICK} -o {output} {flags}"));
        own.iter().for_each(|name| dir.write(&format!("{output}.parts/{name}"), "mine"));
        let shard = |index: u32| format!("{render} --shard {index}/2");
        let steps = [
            shard(1),
            shard(2),
            format!("merge {output}"),
            render.clone(),
            format!("{} --seed 1", shard(1)),
        ];
        for step in steps {
            if step.contains("--seed") {
                fs::remove_file(dir.path(output)).unwrap();
            }
            dir.run(&step).succeeded();
        }
        dir.run(&format!("{render} --restart")).succeeded();
        assert!(own.iter().all(|name| dir.bytes(&format!("{output}.parts/{name}")) == b"mine"));
        assert_eq!(fs::read_dir(dir.path(&format!("{output}.parts"))).unwrap().count(), own.len());
    }
    for name in ["a.mp4.parts/job.json", "a.mp4.parts/000001.png", "a.mp4.parts"] {
        let dir = TestDir::with(&[BALL, (name, "mine")]);
        for start in ["", "--restart", "--resume", "--shard 2/2"] {
            dir.run(&format!("render ball.kdl {QUICK} -o a.mp4 --frames 0..1 {start}"))
                .failed_with(1, "in the way");
        }
        assert_eq!(dir.bytes(name), b"mine");
    }
}

#[test]
fn an_output_is_written_through_its_link_and_stays_private() {
    let dir = TestDir::with(&[BALL, ("kept/a.png", "earlier")]);
    fs::set_permissions(dir.path("kept/a.png"), fs::Permissions::from_mode(0o600)).unwrap();
    for (name, command) in [
        ("a.png", &*format!("render ball.kdl {QUICK}")),
        ("a.mp4", &format!("render ball.kdl {QUICK} --frames 0..1")),
        ("a.stl", "mesh ball.kdl --resolution 8"),
    ] {
        symlink(format!("kept/{name}"), dir.path(name)).unwrap();
        dir.run(&format!("{command} -o {name}")).succeeded();
        assert!(dir.path(name).is_symlink() && dir.bytes(&format!("kept/{name}")).len() > 500);
    }
    assert_eq!(fs::metadata(dir.path("a.png")).unwrap().permissions().mode() & 0o777, 0o600);
    Outcome::of(&mut dir.shell("mkfifo pipe.png; isolume render ball.kdl -o pipe.png"))
        .failed_with(1, "not an ordinary file");
}

#[test]
fn only_the_last_run_of_hashes_is_the_frames_number() {
    let dir = TestDir::with(&[BALL]);
    dir.run(&format!("render ball.kdl {QUICK} --frames 7 -o take#2_####.png")).succeeded();
    assert_eq!(dir.files(), ["ball.kdl", "take#2_0007.png"]);
}

#[test]
fn with_nothing_to_merge_the_output_is_left_and_merge_fails() {
    let dir = TestDir::with(&[BALL]);
    dir.run(&format!("render ball.kdl {QUICK} -o a.png")).succeeded();
    let earlier = dir.bytes("a.png");
    for name in ["a.png", "b.png", "b.mp4", "out/####.png"] {
        dir.run(&format!("merge {name}")).failed_with(1, "nothing to merge");
    }
    assert!(dir.bytes("a.png") == earlier && dir.files() == ["a.png", "ball.kdl"]);
}

#[test]
fn an_earlier_job_is_not_merged_after_the_new_ones_shards_were_refused() {
    let (dir, render) =
        (TestDir::with(&[BALL]), format!("render ball.kdl {QUICK} -o a.png --shard 1/1"));
    dir.run(&render).succeeded();
    dir.run(&format!("{render} --seed 1")).failed_with(1, "the settings have changed");
    dir.run("merge a.png").failed_with(1, "holds an earlier job");
    dir.run(&render).succeeded();
    dir.run("merge a.png").succeeded();
    assert_eq!(dir.files(), ["a.png", "ball.kdl"]);
}

#[test]
fn an_input_is_refused_behind_a_folder_that_is_yet_to_be_made() {
    let dir = TestDir::with(&[("a.kdl", "include \"part1.png\""), ("part1.png", "sphere 1")]);
    dir.run(&format!("render a.kdl {QUICK} --frames 0..1 -o new/deep/../../part#.png"))
        .failed_with(1, "the scene is made from it");
    assert_eq!(dir.bytes("part1.png"), b"sphere 1");
}

#[test]
fn shards_of_frames_refuse_another_version_of_the_scene() {
    let (dir, frames) = (TestDir::with(&[BALL]), format!("render ball.kdl {QUICK} --frames 0..3"));
    dir.run(&format!("{frames} -o done#.png --shard 1/2")).succeeded();
    let slow = format!("{frames} -o begun#.png --size 512x512 --samples 65536");
    let _running = Process(dir.command(&format!("{slow} --shard 1/2")).spawn().unwrap());
    assert!(eventually(|| dir.path("begun0.png.parts/job.json").exists()));

    dir.write(BALL.0, "sphere 2");
    dir.run(&format!("{frames} -o done#.png --shard 2/2")).failed_with(1, "the scene has changed");
    dir.run(&format!("{slow} --shard 2/2")).failed_with(1, "the scene has changed");
    assert!(!dir.path("done1.png").exists());
}

#[test]
fn resuming_makes_a_file_again_if_it_is_cut_short() {
    let dir = TestDir::with(&[BALL]);
    for (flags, name) in [
        ("-o a.png", "a.png"),
        ("-o a.jpg", "a.jpg"),
        ("-o a.exr", "a.exr"),
        ("-o a.mp4 --frames 0..2", "a.mp4"),
        ("-o f#.png --frames 0..2", "f1.png"),
    ] {
        let render = format!("render ball.kdl {QUICK} {flags} --resume");
        dir.run(&render).succeeded();
        let (whole, modified) =
            (dir.bytes(name), || fs::metadata(dir.path(name)).unwrap().modified().unwrap());
        let made = modified();
        dir.run(&render).succeeded();
        assert_eq!(modified(), made, "{name}");
        for lost in [1, 100] {
            fs::write(dir.path(name), &whole[..whole.len() - lost]).unwrap();
            dir.run(&render).succeeded();
            assert_eq!(dir.bytes(name).len(), whole.len(), "{name}");
        }
    }
}

#[test]
fn no_output_names_the_scenes_folder() {
    let dir = TestDir::with(&[("secret/ball.kdl", BALL.1)]);
    let scene = dir.path("secret/ball.kdl");
    for (name, command) in [
        ("a.png", "render -o"),
        ("a.jpg", "render -o"),
        ("a.exr", "render -o"),
        ("a.mp4", "render --frames 0..1 -o"),
        ("a.svg", "bench --runs 1 --chart"),
    ] {
        Outcome::of(dir.command(&format!("{command} secret/{name} {QUICK}")).arg(&scene))
            .succeeded();
        let text = String::from_utf8_lossy(&dir.bytes(&format!("secret/{name}"))).into_owned();
        assert!(text.contains("ball.kdl") && !text.contains("secret"), "{name}");
    }
    dir.write("old.png", r#"{"isolume":"0.1.0","command":"isolume render a/b.kdl -o b.png","scene":"","settings":""}"#);
    assert_eq!(dir.run("recipe old.png").succeeded().stdout, "isolume render a/b.kdl -o b.png\n");
}

#[test]
fn control_characters_reach_the_terminal_as_text() {
    let name = "a\u{1b}[31m\u{9b}\r\n.kdl";
    let wrong = "material \"\\u{1b}[31m\" color=\"red\"\nsphere 1 material=\"zzzzzzzz\" // \u{7}";
    let dir = TestDir::with(&[(name, BALL.1), ("wrong.kdl", wrong)]);
    let bench = format!("bench --runs 1 {QUICK}");
    for command in [
        "check",
        "check wrong.kdl --",
        "recipe",
        "merge",
        "devices",
        "render -o",
        "render ball.kdl -o",
        &bench,
    ] {
        let Outcome { stdout, stderr, .. } = Outcome::of(dir.command(command).arg(name));
        let all = stdout + &stderr;
        assert!(
            all.chars().all(|character| character == '\n' || !character.is_control()),
            "{all:?}"
        );
    }
    let line = Outcome::of(dir.command("check").arg(name)).succeeded().stdout;
    assert!(line.starts_with(r"a\u{1b}[31m\u{9b}\u{d}\u{a}.kdl: ok"), "{line}");
}

#[test]
fn an_ffmpeg_without_the_encoder_is_found_before_any_frame_is_traced() {
    let script =
        "#!/bin/sh\ncase \"$*\" in *libx264*) echo \"Unknown encoder\" >&2; exit 1;; esac\n";
    let dir = TestDir::with(&[BALL, ("bin/ffmpeg", script)]);
    fs::set_permissions(dir.path("bin/ffmpeg"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = dir.command("render ball.kdl --turntable --samples 65536 -o a.mp4");
    Outcome::of(command.env("PATH", dir.path("bin")))
        .failed_with(1, "cannot encode H.264 with libx264");
    assert_eq!(dir.files(), ["ball.kdl", "bin"]);
}

#[test]
fn a_shard_fails_on_another_jobs_work_but_not_on_one_that_never_began() {
    let dir = TestDir::with(&[("ball.kdl", r#"formula "return oops;" { bounds 2 2 2 }"#)]);
    let render = format!("render ball.kdl {QUICK} -o a.png");
    dir.run(&format!("{render} --shard 1/1")).failed_with(1, "does not compile");
    dir.write(BALL.0, BALL.1);
    dir.run(&format!("{render} --shard 1/1")).succeeded();
    dir.run("merge a.png").succeeded();

    dir.run(&format!("{render} --shard 1/1 --seed 7")).succeeded();
    dir.run(&format!("{render} --shard 1/1")).failed_with(1, "the settings have changed");

    image::RgbImage::new(9, 9).save(dir.path("f1.png")).unwrap();
    dir.run(&format!("{render} -o f#.png --frames 0..2 --resume"))
        .failed_with(1, "another program");
}
