//! A job outlives a lost terminal, a dead log and an unusable cache, and says when memory runs out.

use std::process::Stdio;

use crate::screen::{Process, eventually};
use crate::test_dir::{Outcome, TestDir};

const BALL: (&str, &str) = ("ball.kdl", "sphere 1");
const RENDER: &str = "isolume render ball.kdl --shading classic --size 32x24 -o a.png";

#[test]
fn a_hangup_is_ignored_under_nohup_and_else_keeps_the_work() {
    for (start, code, left) in
        [("nohup", 0, "a.png"), ("env --default-signal=HUP", 1, "a.png.parts/0-0.sums")]
    {
        let dir = TestDir::with(&[BALL]);
        let script =
            format!("exec {start} {RENDER} --size 400x400 --time-limit 4 --checkpoint 0.05");
        let mut job = Process(
            dir.shell(&script).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
        );
        assert!(eventually(|| dir.path("a.png.parts/0-0.sums").exists()));
        Outcome::of(&mut dir.shell(&format!("kill -HUP {}", job.0.id()))).succeeded();
        assert_eq!(job.0.wait().unwrap().code(), Some(code), "{start}");
        assert!(dir.path(left).exists());
    }
}

#[test]
fn a_log_that_is_closed_or_full_stops_nothing() {
    // The note that the camera is inside the ball goes to stderr.
    let render = format!("{RENDER} --from 0,0,0.5");
    for redirection in ["2>/dev/full", "2>&-", ""] {
        let (dir, (reader, writer)) = (TestDir::with(&[BALL]), std::io::pipe().unwrap());
        drop(reader);
        let status = |script: &str| {
            let mut shell = dir.shell(&format!("{script} {redirection}"));
            shell.stderr(writer.try_clone().unwrap()).status().unwrap().code()
        };
        assert_eq!(
            [&render, "isolume check gone.kdl", "isolume wrong"].map(status),
            [0, 1, 2].map(Some)
        );
        assert_eq!(dir.picture("a.png").dimensions(), (32, 24));
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without_or_named() {
    let dir = TestDir::with(&[BALL, ("file", ""), ("temporary/mine", "")]);
    let run = |temporary: &str| {
        let mut shell = dir.shell(&format!("{RENDER} --pass mask"));
        Outcome::of(
            shell.env("XDG_CACHE_HOME", dir.path("file")).env("TMPDIR", dir.path(temporary)),
        )
    };
    run("file").failed_with(1, "/file/pocl/kcache cannot be written");
    assert!(run("temporary").succeeded().stderr.contains("cannot be written"));
    assert!(dir.path("a.png").exists() && dir.path("temporary").read_dir().unwrap().count() == 1);
}

#[test]
fn a_lack_of_memory_is_an_error() {
    let header = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 1024 1024 256\nencoding: raw\ndata file: zeros\n";
    let dir = TestDir::with(&[
        ("many.kdl", "for i 0 900000 { move x=i { sphere 1 } }"),
        ("scan.nhdr", header),
    ]);
    std::fs::File::create(dir.path("zeros")).unwrap().set_len(1 << 28).unwrap();
    for (name, limit, words) in [
        ("many.kdl", 400_000, "error: out of memory"),
        ("scan.nhdr", 800_000, "cannot read `scan.nhdr`: out of memory"),
    ] {
        let mut shell = dir.shell(&format!("ulimit -v {limit}; isolume check {name}"));
        Outcome::of(shell.env("RAYON_NUM_THREADS", "1").env("MALLOC_ARENA_MAX", "1"))
            .failed_with(1, words);
    }
}
