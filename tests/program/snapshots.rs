//! Each example scene in each shading, against a tiny stored picture in `tests/snapshots/`.
//!
//! After a change that is meant to alter pictures, run these with `ISOLUME_RENEW_SNAPSHOTS=1`, and
//! look at the new files before you commit them.

use std::path::Path;
use std::process::Command;

use image::{RgbImage, imageops};

use crate::test_dir::{Outcome, TestDir};

/// Each shading, with its samples. Among a fractal's dust, a driver that rounds differently gets other
/// noise in `path`, which must stay within the tolerance.
const SHADINGS: [(&str, u32); 3] = [("classic", 8), ("preview", 8), ("path", 128)];
/// These pictures need more samples for that: rays among glass are chaotic, and the snow is far finer than a pixel.
const NOISIEST: [[&str; 2]; 2] = [["paperweight", "path"], ["fjord", "preview"]];
/// These take minutes to path-trace on a CPU, so they are held to `preview` alone.
const HEAVY: [&str; 6] = ["dragon", "fjord", "forest", "nave", "study", "winch"];
const SIZE: [u32; 2] = [64, 36];
/// Processors round differently, which moves single samples. So means of squares are compared.
const SQUARE_SIDE: u32 = 4;
/// The most that any square may differ, and the most on average, in steps of 1/255.
const MAX_DIFFERENCE: u8 = 12;
const MAX_MEAN_DIFFERENCE: f64 = 0.5;

fn shadings(scene: &str) -> &'static [(&'static str, u32)] {
    if HEAVY.contains(&scene) { &SHADINGS[1..2] } else { &SHADINGS }
}

/// The shadings side by side.
fn render(scene: &str, driver: fn(&mut Command)) -> RgbImage {
    let ([width, height], dir) = (SIZE, TestDir::with(&[]));
    std::os::unix::fs::symlink(Path::new("scenes").canonicalize().unwrap(), dir.path("scenes"))
        .unwrap();
    let mut strip = RgbImage::new(shadings(scene).len() as u32 * width, height);
    for (place, &(shading, samples)) in (0..).zip(shadings(scene)) {
        let samples = samples * if NOISIEST.contains(&[scene, shading]) { 4 } else { 1 };
        let flags =
            format!("--shading {shading} --size {width}x{height} --samples {samples} --no-dither");
        // A CPU takes minutes over detail that is far below these pixels.
        let detail = match scene {
            "fjord" => "--set cloud_detail=96",
            "forest" => "--set trees=200",
            _ => "",
        };
        let mut command =
            dir.command(&format!("render scenes/{scene}.kdl {flags} {detail} -o a.png"));
        driver(&mut command);
        Outcome::of(&mut command).succeeded();
        imageops::replace(&mut strip, &dir.picture("a.png"), place * i64::from(width), 0);
    }
    strip
}

/// The mean of each channel of each square, for the shading at this place in the strip.
fn means(strip: &RgbImage, place: u32) -> RgbImage {
    let [width, height] = SIZE;
    let picture = imageops::crop_imm(strip, place * width, 0, width, height).to_image();
    imageops::thumbnail(&picture, width / SQUARE_SIDE, height / SQUARE_SIDE)
}

/// `driver` can give each command another OpenCL driver.
pub fn assert_matches_snapshot(scene: &str, driver: fn(&mut Command)) {
    let (found, stored) = (render(scene, driver), format!("tests/snapshots/{scene}.png"));
    if std::env::var_os("ISOLUME_RENEW_SNAPSHOTS").is_some() {
        found.save(&stored).unwrap();
    }
    let expected =
        image::open(&stored).expect("set ISOLUME_RENEW_SNAPSHOTS=1 to make it").into_rgb8();
    for (place, (shading, _)) in (0..).zip(shadings(scene)) {
        let [a, b] = [&found, &expected].map(|strip| means(strip, place));
        let differences = || a.iter().zip(b.iter()).map(|(a, b)| a.abs_diff(*b));
        let (most, mean) = (
            differences().max().unwrap(),
            differences().map(f64::from).sum::<f64>() / a.len() as f64,
        );
        if most > MAX_DIFFERENCE || mean > MAX_MEAN_DIFFERENCE {
            let failing = format!("{}/{scene}.png", env!("CARGO_TARGET_TMPDIR"));
            found.save(&failing).unwrap();
            panic!(
                "{shading} differs by up to {most}, and {mean:.2} on average; compare {failing} with {stored}"
            );
        }
    }
}

macro_rules! snapshots {
    ($($name:ident),*) => {
        const SCENES: &[&str] = &[$(stringify!($name)),*];
        $(#[test]
        fn $name() {
            assert_matches_snapshot(&stringify!($name).replace('_', "-"), |_| {});
        })*
    };
}

snapshots!(
    bearing,
    bracket,
    bulb,
    cloister,
    dragon,
    fjord,
    forest,
    lantern,
    nave,
    orrery,
    paperweight,
    relic,
    rotunda,
    shell,
    still_life,
    study,
    succulent,
    urchins,
    vases,
    winch
);

#[test]
fn every_example_scene_has_a_snapshot() {
    for entry in std::fs::read_dir("scenes").unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().replace('-', "_");
        assert!(
            path.extension().is_none_or(|ending| ending != "kdl") || SCENES.contains(&&*name),
            "{name}"
        );
    }
}
