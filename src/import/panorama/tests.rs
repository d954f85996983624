use std::f32::consts::{PI, TAU};
use std::io::Cursor;

use exr::meta::attribute::{Chromaticities, EnvironmentMap};
use exr::prelude::{AnyChannel, AnyChannels, FlatSamples, Image, Layer, Vec2, WritableImage};
use nalgebra::Vector3;

use crate::scene::assets::Panorama;

type Exr = Image<Layer<AnyChannels<FlatSamples>>>;

/// `sample` takes a channel's place, a column and a row.
fn exr(
    names: &[&str],
    [width, height]: [usize; 2],
    sample: impl Fn(usize, usize, usize) -> f32,
    edit: impl FnOnce(&mut Exr),
) -> Result<Panorama, String> {
    let channel = |(place, name): (usize, &&str)| {
        let samples = (0..width * height).map(|at| sample(place, at % width, at / width));
        AnyChannel::new(*name, FlatSamples::F32(samples.collect()))
    };
    let channels = AnyChannels::sort(names.iter().enumerate().map(channel).collect());
    let (mut image, mut bytes) =
        (Image::from_channels((width, height), channels), Cursor::new(Vec::new()));
    edit(&mut image);
    image.write().to_buffered(&mut bytes).unwrap();
    super::decode(bytes.get_ref())
}

fn radiance(header: &str) -> Vec<u8> {
    let header = format!("{header}\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\n");
    [header.as_bytes(), &[128, 64, 32, 129, 128, 0, 0, 131]].concat()
}

#[track_caller]
fn assert_color([red, green, blue, _]: [f32; 4], expected: [f32; 3], tolerance: f32) {
    let found = Vector3::new(red, green, blue);
    assert!((found - Vector3::from(expected)).amax() <= tolerance, "{found:?} is not {expected:?}");
}

#[test]
fn a_radiance_file_may_have_any_programs_signature_and_remarks() {
    let remarks = "#?RGBE\n# a remark\npfilt -x /2\nGAMMA=1\nPRIMARIES=0 0 0 0 0 0 0 0\nEXPOSURE=0";
    for file in ["#?RADIANCE", "#?RGBE", remarks].map(radiance) {
        let pixels = super::decode(&file).unwrap().pixels;
        assert_eq!(pixels, [[1.0, 0.5, 0.25, 1.0], [4.0, 0.0, 0.0, 1.0]]);
        assert!(super::decode(&file[..file.len() - 1]).is_err());
    }
}

#[test]
fn radiances_exposures_are_undone() {
    let file = radiance("#?RADIANCE\nEXPOSURE=2\nEXPOSURE= 4.0e0\nCOLORCORR=1 1 0.5");
    assert_eq!(super::decode(&file).unwrap().pixels[0], [0.125, 0.0625, 0.0625, 1.0]);
}

#[test]
fn an_exr_may_be_grey_or_have_its_colours_in_a_layer() {
    for names in [&["Y"][..], &["Y", "A"], &["R"]] {
        let grey = exr(names, [4, 2], |channel, _, _| 0.5 + channel as f32, |_| {}).unwrap();
        assert_eq!(grey.pixels, [[0.5, 0.5, 0.5, 1.0]; 8]);
    }
    let names = ["View.Combined.R", "View.Combined.G", "View.Combined.B", "View.Albedo.R"];
    let layered = exr(&names, [4, 2], |channel, _, _| channel as f32, |_| {}).unwrap();
    assert_eq!(layered.pixels[0], [0.0, 1.0, 2.0, 1.0]);
    assert!(exr(&["U", "V"], [4, 2], |_, _, _| 1.0, |_| {}).unwrap_err().contains("R, G and B"));
}

#[test]
fn other_primaries_become_those_of_rec_709() {
    let aces_cg = [[0.713, 0.293], [0.165, 0.83], [0.128, 0.044], [0.32168, 0.33767]];
    let xyz = [[1.0, 0.0], [0.0, 1.0], [0.0, 0.0], [1.0 / 3.0; 2]];
    // The published matrices from Rec. 709 give these for its red.
    for (primaries, stored, expected) in [
        (aces_cg, [0.6131, 0.0702, 0.0206], [1.0, 0.0, 0.0]),
        (aces_cg, [0.5; 3], [0.5; 3]),
        (xyz, [0.4124, 0.2126, 0.0193], [1.0, 0.0, 0.0]),
    ] {
        let [red, green, blue, white] = primaries.map(|[x, y]| Vec2(x, y));
        let picture = exr(
            &["R", "G", "B"],
            [2, 1],
            |channel, _, _| stored[channel],
            |image| {
                image.attributes.chromaticities = Some(Chromaticities { red, green, blue, white });
            },
        );
        assert_color(picture.unwrap().pixels[0], expected, 1e-3);
    }
}

#[test]
fn a_cube_map_becomes_the_panorama_that_openexr_makes_of_it() {
    const SIDE: usize = 32;
    // Each texel has its own direction, by OpenEXR's rule, moved to be positive.
    let direction = |channel: usize, x: usize, y: usize| {
        let [u, v] = [x, y % SIDE].map(|at| 2.0 * at as f32 / (SIDE - 1) as f32 - 1.0);
        let faces = [
            [1.0, -v, u],
            [-1.0, -v, -u],
            [u, 1.0, -v],
            [u, -1.0, v],
            [-u, -v, 1.0],
            [u, -v, -1.0],
        ];
        1.0 + Vector3::from(faces[y / SIDE]).normalize()[channel]
    };
    let as_cube =
        |image: &mut Exr| image.layer_data.attributes.environment_map = Some(EnvironmentMap::Cube);
    let Panorama { width, height, pixels, .. } =
        exr(&["R", "G", "B"], [SIDE, 6 * SIDE], direction, as_cube).unwrap();
    for (at, pixel) in pixels.into_iter().enumerate() {
        let (level, up) = (PI * ((at / width) as f32 + 0.5) / height as f32).sin_cos();
        let (east, north) = (TAU * ((at % width) as f32 + 0.5) / width as f32 - PI).sin_cos();
        assert_color(pixel, [1.0 - level * east, 1.0 + up, 1.0 + level * north], 0.005);
    }
    assert!(exr(&["Y"], [8, 4], |_, _, _| 1.0, as_cube).unwrap_err().contains("six squares"));
}

#[test]
fn a_picture_of_another_shape_is_no_panorama() {
    let of_size = |size| exr(&["Y"], size, |_, x, _| x as f32, |_| {});
    for size in [[16, 16], [12, 16], [24, 16], [4, 24], [24, 4]] {
        assert!(of_size(size).unwrap_err().contains("twice as wide as tall"));
    }
    assert!(
        of_size([16, 9]).unwrap().warning.is_some() && of_size([33, 16]).unwrap().warning.is_none()
    );
    assert!(exr(&["Y"], [4, 16], |_, _, y| y as f32, |_| {}).unwrap().warning.is_none());
}

#[test]
fn a_picture_that_is_too_large_is_shrunk_and_keeps_its_light() {
    let as_panorama = |image: &mut Exr| {
        image.layer_data.attributes.environment_map = Some(EnvironmentMap::LatitudeLongitude);
    };
    let sun = |_, x, y| if (x, y) == (9001, 3) { 4001.0 } else { 1.0 };
    let Panorama { width, height, pixels, .. } =
        exr(&["Y"], [16_384, 4], sun, as_panorama).unwrap();
    assert_eq!((width, height, pixels[0][1], pixels[8192 + 4500][1]), (8192, 2, 1.0, 1001.0));
}
