//! What `render` writes: formats, layers, cameras, the denoiser and recipes.

use std::collections::HashMap;
use std::fs;
use std::io::BufReader;
use std::process::Command;

use image::RgbImage;

use crate::test_dir::{Outcome, TestDir, share_that_differs};

const BALL: (&str, &str) = (
    "ball.kdl",
    "param size 1; camera { from 0 0 5; to 0 0 0 }; environment intensity=4
    material m specular=0 { color 0.5 0.25 0.125 }; sphere size material=m",
);
const SMALL: &str = "--size 33x25 --samples 4";
const CENTRE: usize = 12 * 33 + 16;

pub fn channels(dir: &TestDir, name: &str) -> HashMap<String, Vec<f32>> {
    let image = exr::prelude::read_first_flat_layer_from_file(dir.path(name)).unwrap();
    let channels = image.layer_data.channel_data.list.into_iter();
    channels.map(|it| (it.name.to_string(), it.sample_data.values_as_f32().collect())).collect()
}

#[test]
fn each_format_holds_the_same_picture() {
    let dir = TestDir::with(&[BALL]);
    let eight = dir.render(&format!("ball.kdl {SMALL} --no-dither"));
    dir.run(&format!("render ball.kdl {SMALL} --bits 16 -o deep.png")).succeeded();
    let deep = image::open(dir.path("deep.png")).unwrap();
    let deep = deep.as_rgb16().unwrap();
    assert!(
        deep.iter()
            .zip(eight.iter())
            .all(|(&deep, &byte)| deep.abs_diff(257 * u16::from(byte)) <= 130)
    );
    assert!(deep.iter().any(|value| value % 257 != 0));

    dir.run(&format!("render ball.kdl {SMALL} --quality 98 -o small.JPG")).succeeded();
    assert_eq!(share_that_differs(&dir.picture("small.JPG"), &eight), 0.0);
}

#[test]
fn an_exr_is_linear_and_has_its_layers() {
    let dir = TestDir::with(&[BALL]);
    dir.run("render ball.kdl --size 33x25 --samples 1 --exposure 3 -o ball.exr").succeeded();
    let channels = channels(&dir, "ball.exr");
    for (name, centre, corner) in [
        ("R", 2.0, 4.0),
        ("G", 1.0, 4.0),
        ("B", 0.5, 4.0),
        ("A", 1.0, 1.0),
        ("Z", 4.0, 1e10),
        ("albedo.G", 0.25, 0.0),
        ("normal.X", 0.0, 0.0),
        ("normal.Z", 1.0, 0.0),
    ] {
        let found = &channels[name];
        assert!(
            (found[CENTRE] - centre).abs() < 0.03 && found[0] == corner,
            "{name}: {}",
            found[CENTRE]
        );
    }
    assert!(channels["normal.Y"][CENTRE - 4 * 33] > 0.4);
}

#[test]
fn a_transparent_picture_has_straight_colour_at_its_edges() {
    let dir = TestDir::with(&[BALL]);
    dir.run("render ball.kdl --size 33x25 --transparent --no-dither -o ball.png").succeeded();
    let picture = image::open(dir.path("ball.png")).unwrap().into_rgba8();
    let solid = picture[(16, 12)];
    assert_eq!((picture[(0, 0)][3], solid[3]), (0, 255));
    let edge: Vec<_> = picture.pixels().filter(|pixel| (1..255).contains(&pixel[3])).collect();
    assert!(edge.len() > 20 && edge.iter().all(|pixel| pixel[1].abs_diff(solid[1]) <= 2));
}

#[test]
fn exposure_scales_the_light_and_dither_keeps_the_mean() {
    let dir = TestDir::with(&[BALL]);
    let dark = dir.render(&format!("ball.kdl {SMALL} --exposure -4 --tonemap none"));
    assert_eq!(dark[(0, 0)].0, [137; 3]);

    let sky =
        |flags: &str| dir.render(&format!("ball.kdl {SMALL} --to 0,0,9 --exposure -5 {flags}"));
    let mean = |picture: &RgbImage| {
        picture.iter().map(|&byte| f64::from(byte)).sum::<f64>() / picture.len() as f64
    };
    let (dithered, rounded) = (sky(""), sky("--no-dither"));
    sky("--bits 16");
    let exact =
        f64::from(image::open(dir.path("rendered.png")).unwrap().into_rgb16()[(0, 0)][1]) / 257.0;
    assert!((mean(&dithered) - exact).abs() < 0.03 && dithered != rounded, "{exact}");
}

#[test]
fn each_projection_puts_things_where_it_should() {
    let dir = TestDir::with(&[(
        "balls.kdl",
        "camera fov=90 { from 0 0 0; to 0 0 -4 }; move 2 0 -40 { sphere 0.5 }; move x=5 { sphere 1 }",
    )]);
    let mask = |flags: &str| dir.render(&format!("balls.kdl --pass mask --size 64x32 {flags}"));
    // Eight units are 32 pixels, at any depth.
    let parallel = mask("--projection orthographic");
    assert_eq!([36, 39, 40, 43].map(|x| parallel[(x, 16)][0]), [0, 255, 255, 0]);
    let around = mask("--projection panorama");
    assert_eq!([0, 16, 47, 48].map(|x| around[(x, 16)][0]), [0, 0, 255, 255]);
}

#[test]
fn a_lens_blurs_all_but_its_focus() {
    let dir = TestDir::with(&[(
        "card.kdl",
        "camera fov=90 { from 0 0 4; to 0 0 0 }; move x=-50 { box 100 100 0.01 }",
    )]);
    let greys = |flags: &str| {
        let mask = dir.render(&format!("card.kdl --pass mask --size 64x64 --samples 64 {flags}"));
        (0..64).filter(|&x| (3..253).contains(&mask[(x, 32)][0])).count()
    };
    // Focused at half the distance, the blur is as wide as the lens: 8 pixels.
    assert!(greys("--aperture 1") <= 1 && (7..=9).contains(&greys("--aperture 1 --focus 2")));
}

#[test]
fn the_depth_pass_is_the_distance_along_the_ray() {
    let dir = TestDir::with(&[BALL]);
    let shown = dir.render("ball.kdl --size 33x25 --samples 1 --pass depth");
    // White is the far side of the ball's box.
    let expected = 255.0 * 4.0 / (5.0 + 3f64.sqrt());
    assert!((f64::from(shown[(16, 12)][0]) - expected).abs() < 2.0 && shown[(0, 0)][0] == 255);
}

#[test]
fn the_denoiser_comes_nearer_the_truth_and_keeps_the_light() {
    let room = fs::read_to_string("benchmarks/room.kdl").unwrap();
    let dir = TestDir::with(&[("room.kdl", &room)]);
    let render = |flags: &str| {
        dir.run(&format!(
            "render room.kdl --shading path --size 48x48 --bounces 4 -o room.exr {flags}"
        ))
        .succeeded();
        channels(&dir, "room.exr").remove("G").unwrap()
    };
    let [truth, noisy, denoised] =
        ["--samples 256 --seed 1", "--samples 8", "--samples 8 --denoise"].map(render);
    let error = |picture: &[f32]| {
        picture
            .iter()
            .zip(&truth)
            .map(|(a, b)| (a / (1.0 + a) - b / (1.0 + b)).powi(2))
            .sum::<f32>()
    };
    let [before, after] = [&noisy, &denoised].map(|picture| picture.iter().sum::<f32>());
    assert!(error(&denoised) < 0.6 * error(&noisy), "{} {}", error(&denoised), error(&noisy));
    assert!((after / before - 1.0).abs() < 0.05, "{before} {after}");
}

#[test]
fn a_files_recipe_makes_it_again() {
    let dir = TestDir::with(&[(
        "it's a ball.kdl",
        "param size 1; sphere size; move x=\"1 + t\" { sphere 0.5 }",
    )]);
    for (name, flags) in [
        ("a.png", "--seed 3 --set size=0.7 --time 0.1 --exposure -1 --bits 16"),
        ("a.jpg", "--quality 70 --fov 33"),
        ("a.exr", "--from -1,2,3"),
    ] {
        let mut command = dir.command(&format!("render {SMALL} -o {name} {flags}"));
        Outcome::of(command.arg("it's a ball.kdl")).succeeded();
        let first = image::open(dir.path(name)).unwrap();
        let line = dir.run(&format!("recipe {name}")).succeeded().stdout;
        fs::remove_file(dir.path(name)).unwrap();

        let script = format!("isolume() {{ \"$0\" \"$@\"; }}; {line}");
        let mut shell = Command::new("sh");
        Outcome::of(shell.args(["-c", &script]).arg(command.get_program()).current_dir(&dir))
            .succeeded();
        assert!(image::open(dir.path(name)).unwrap() == first, "{line}");
    }
    dir.run("recipe it").failed_with(1, "cannot read");
}

#[test]
fn what_a_format_cannot_hold_is_refused_at_once() {
    let dir = TestDir::with(&[BALL]);
    for (flags, code, words) in [
        ("-o a.jpg --transparent", 1, "only PNG and EXR"),
        ("-o a.exr --bits 16", 1, "only a PNG"),
        ("-o a.png --denoise --pass mask", 1, "color pass"),
        ("-o a.png --frames 1..3", 1, "####"),
        ("-o a.mp4", 1, "needs --frames"),
        ("-o a.mp4 --turntable --size 33x32", 1, "even"),
        ("-o a.png --size 65536x1", 2, "from 1 to 65535"),
        ("-o a.png --shard 0/4", 2, "from 1 to N"),
        ("-o #.png --frames 3..1", 2, "like 0..119"),
        ("-o a.png --time-limit soon", 2, "5m"),
    ] {
        dir.run(&format!("render ball.kdl {flags}")).failed_with(code, words);
    }
    assert_eq!(dir.files(), ["ball.kdl"]);
}

#[test]
fn a_picture_that_is_no_light_is_named() {
    let dir = TestDir::with(&[
        ("a.kdl", "environment file=\"a.hdr\"; sphere 1"),
        ("a.hdr", "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 20000 +X 40000\n"),
    ]);
    dir.run("check a.kdl").failed_with(1, "the limit is 32768x16384");
    dir.write("a.hdr", "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 8 +X 16\nshort");
    dir.run("check a.kdl").failed_with(1, "cannot use `a.hdr` for light");
    dir.write("a.hdr", "<html>");
    dir.run("check a.kdl").failed_with(1, "neither");
}

#[test]
fn only_colours_are_tagged_as_srgb() {
    let dir = TestDir::with(&[BALL]);
    for (pass, is_tagged) in [("color", true), ("albedo", true), ("mask", false), ("normal", false)]
    {
        dir.run(&format!("render ball.kdl {SMALL} --pass {pass} -o a.png")).succeeded();
        let file = BufReader::new(fs::File::open(dir.path("a.png")).unwrap());
        let reader = png::Decoder::new(file).read_info().unwrap();
        assert_eq!(
            (reader.info().srgb.is_some(), reader.info().gamma().is_some()),
            (is_tagged, is_tagged),
            "{pass}"
        );
    }
}
