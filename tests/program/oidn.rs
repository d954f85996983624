//! `--denoiser oidn`, against the real library.

use std::fs;

use crate::formats::channels;
use crate::test_dir::{Outcome, TestDir};

fn room() -> TestDir {
    TestDir::with(&[("room.kdl", &fs::read_to_string("benchmarks/room.kdl").unwrap())])
}

fn render(dir: &TestDir, flags: &str) {
    let folder =
        std::env::var("ISOLUME_TEST_OIDN").expect("scripts/test installs it, and sets this");
    let mut command = dir.command(&format!("render room.kdl --shading path -o a.exr {flags}"));
    Outcome::of(command.env("LD_LIBRARY_PATH", folder)).succeeded();
}

fn green(dir: &TestDir) -> Vec<f32> {
    channels(dir, "a.exr").remove("G").unwrap()
}

#[test]
fn real_oidn_comes_nearer_the_truth_and_is_in_the_recipe() {
    let dir = room();
    let [truth, noisy, denoised] =
        ["--samples 256 --seed 1", "--samples 8", "--samples 8 --denoiser oidn"].map(|flags| {
            render(&dir, &format!("--size 64x64 --bounces 4 {flags}"));
            green(&dir)
        });
    let error = |picture: &[f32]| {
        let squares =
            picture.iter().zip(&truth).map(|(a, b)| (a / (1.0 + a) - b / (1.0 + b)).powi(2));
        squares.sum::<f32>()
    };
    assert!(error(&denoised) < 0.4 * error(&noisy), "{} {}", error(&denoised), error(&noisy));
    assert!(dir.run("recipe a.exr").succeeded().stdout.contains(" --denoiser oidn "));
}

#[test]
fn real_oidn_gives_the_same_pixels_in_bands() {
    // The second band starts further down than the margin, and not at a multiple of 16.
    let (dir, flags) = (room(), "--size 40x301 --samples 2 --denoiser oidn");
    render(&dir, flags);
    let whole = green(&dir);
    fs::remove_file(dir.path("a.exr")).unwrap();
    for index in [1, 2] {
        render(&dir, &format!("{flags} --shard {index}/2"));
    }
    dir.run("merge a.exr").succeeded();
    assert!(whole == green(&dir));
}

#[test]
fn a_library_that_cannot_be_loaded_is_named_before_any_work() {
    let dir = room();
    dir.write("lib/libOpenImageDenoise.so.2", "no library");
    let mut command = dir.command("render room.kdl -o a.png --denoiser oidn");
    Outcome::of(command.env("LD_LIBRARY_PATH", dir.path("lib")))
        .failed_with(1, "needs Open Image Denoise 2");
    assert!(!dir.path("a.png.parts").exists());
}
