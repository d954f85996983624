//! What the camera and the film add to a picture: roll, blur, bloom, smooth edges and caught shadows.

use image::RgbImage;

use crate::test_dir::{TestDir, share_that_differs};

const LAMP: &str = "camera { from 0 0 4; to 0 0 0 }; environment intensity=0
    material e emission=50 color=cyan; rotate z=10 { box 2 1 0.1 material=e }";

fn greens(picture: &RgbImage) -> impl Iterator<Item = u8> {
    picture.pixels().map(|pixel| pixel[1])
}

#[test]
fn a_bright_edge_is_as_smooth_as_a_dim_one() {
    let dir = TestDir::with(&[("bright.kdl", LAMP), ("dim.kdl", &LAMP.replace("50", "0.5"))]);
    let [bright, dim] = ["bright", "dim"].map(|name| {
        let picture = dir.render(&format!("{name}.kdl --size 128x72 --samples 64 --no-dither"));
        let full = f64::from(picture[(64, 36)][1]);
        greens(&picture).filter(|&own| (0.15..0.8).contains(&(f64::from(own) / full))).count()
    });
    assert!(dim > 50 && 3 * bright > 2 * dim, "{bright} {dim}");
}

#[test]
fn bloom_fades_with_distance_and_is_the_same_in_shards() {
    let dir = TestDir::with(&[("a.kdl", &LAMP.replace("box 2 1", "box 0.2 0.2"))]);
    let flags = "a.kdl --size 96x1400 --samples 2 --no-dither";
    let [plain, whole] = ["", "--bloom 0.1"].map(|bloom| dir.render(&format!("{flags} {bloom}")));
    let glow = [630, 560, 400].map(|y| whole[(48, y)][1]);
    assert!(plain[(48, 630)][1] == 0 && glow[0] > glow[1] && glow[1] > glow[2], "{glow:?}");
    for shard in ["1/2", "2/2"] {
        dir.run(&format!("render {flags} --bloom 0.1 --shard {shard} -o b.png")).succeeded();
    }
    dir.run("merge b.png").succeeded();
    assert!(dir.picture("b.png") == whole);
}

#[test]
fn a_shadow_catcher_is_its_exact_colour_or_nothing_and_keeps_its_shadows() {
    let scene = "camera { from 0 3 6; to 0 1 0 }; sun angle=0 { direction 0 1 0 }; environment intensity=0
        material floor color=\"#e8d8c0\" shadow_catcher=#true; plane material=floor; move y=2 { sphere 1 }";
    let dir = TestDir::with(&[("a.kdl", scene)]);
    for shading in ["preview", "path"] {
        let flags = format!("a.kdl --size 64x64 --samples 4 --shading {shading}");
        let backdrop = dir.render(&flags);
        dir.run(&format!("render {flags} --transparent -o b.png")).succeeded();
        let cut_out = image::open(dir.path("b.png")).unwrap().into_rgba8();
        // The sky, the open floor, and the shadow under the ball.
        for (pixel, is_shadow) in [((0, 0), false), ((3, 60), false), ((32, 45), true)] {
            let (color, alpha) = if is_shadow { ([0; 3], 255) } else { ([0xe8, 0xd8, 0xc0], 0) };
            assert_eq!(
                (backdrop[pixel].0, cut_out[pixel][3]),
                (color, alpha),
                "{shading} {pixel:?}"
            );
        }
    }
}

#[test]
fn a_roll_turns_the_picture_and_an_open_shutter_smears_a_move_by_its_length() {
    let scene = "camera projection=orthographic fov=90 { from \"t\" 0 4; to \"t\" 0 0 }; move y=2 { box 2 1 1 }";
    let dir = TestDir::with(&[("a.kdl", scene)]);
    // A unit is ten pixels.
    let mask =
        |flags: &str| dir.render(&format!("a.kdl --size 80x80 --pass mask --samples 256 {flags}"));
    let still = mask("");
    assert!(share_that_differs(&mask("--roll 90"), &image::imageops::rotate270(&still)) < 0.02);
    let smeared = mask("--shutter 2");
    for (x, expected) in [(15, 0.0), (25, 0.275), (30, 0.525), (44, 0.775), (64, 0.0)] {
        assert!(
            (f64::from(smeared[(x, 20)][0]) / 255.0 - expected).abs() < 0.05,
            "{x}: {:?}",
            smeared[(x, 20)]
        );
    }
}

#[test]
fn a_camera_that_passes_overhead_does_not_flip() {
    let scene = "camera { key 0 { from 0 5 1 }; key 1 { from 0 5 -1 }; to 0 0 0 }; move z=-1 { box 1 0.1 1 }";
    let dir = TestDir::with(&[("a.kdl", scene)]);
    dir.run("render a.kdl -o ##.png --size 48x48 --pass mask --samples 1 --frames 0..30")
        .succeeded();
    for frame in 0..30 {
        let [a, b] = [frame, frame + 1].map(|frame| dir.picture(&format!("{frame:02}.png")));
        assert!(share_that_differs(&a, &b) < 0.04, "{frame}");
    }
}
