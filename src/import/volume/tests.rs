use std::io::Read;
use std::sync::Arc;

use bzip2::read::BzEncoder;
use nalgebra::{Matrix3, matrix, vector};

use crate::import::testing::{File, compiled_with, gzip, nifti, nrrd, put, scene_of};
use crate::math::Vec3;
use crate::scene::Bindings;
use crate::scene::assets::Volume;
use crate::scene::graph::Up;
use crate::testing::assert_near;

const VALUES: [i16; 12] = [-300, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1000];

fn read(files: &[File]) -> Result<Arc<Volume>, String> {
    let graph = scene_of(files).and_then(|scene| scene.bind(&Bindings::default()));
    graph.map(|graph| graph.media[0].volume.clone()).map_err(|error| error.to_string())
}

fn header(fields: &str) -> Vec<u8> {
    let usual = "NRRD0005\n# a: remark\ntype: short\ndimension: 3\nsizes: 3 2 2\nkey:=a: b\nendian: little\nencoding: raw";
    format!("{usual}\n{fields}\n").into()
}

fn attached(fields: &str, voxels: &[u8]) -> Vec<u8> {
    [&header(fields), &b"\n"[..], voxels].concat()
}

fn raw() -> Vec<u8> {
    VALUES.map(i16::to_le_bytes).concat()
}

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    BzEncoder::new(bytes, bzip2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

fn values_of(volume: &Volume) -> Vec<f64> {
    volume.codes.iter().map(|&code| volume.values[usize::from(code)]).collect()
}

#[track_caller]
fn assert_has(files: &[File], values: impl IntoIterator<Item = f64>) -> Arc<Volume> {
    let volume = read(files).unwrap();
    assert_eq!(values_of(&volume), Vec::from_iter(values));
    volume
}

#[test]
fn every_way_to_store_a_nrrd_gives_the_same_values() {
    let text = VALUES.map(|value| format!("{value}.0")).join(", \r\n");
    let windows =
        String::from_utf8(attached("kinds: space space space", b"")).unwrap().replace('\n', "\r\n");
    let files = [
        [windows.as_bytes(), &raw(), b"\n"].concat(),
        attached("endian: big", &VALUES.map(i16::to_be_bytes).concat()),
        attached("encoding: gzip", &[gzip(&raw()[..5]), gzip(&raw()[5..])].concat()),
        attached("encoding: gz\nbyte skip: 2", &gzip(&[&[7, 7], &raw()[..]].concat())),
        attached("encoding: gzip\nbyte skip: -1", &gzip(&[&[7, 7], &raw()[..]].concat())),
        attached("encoding: gzip\nbyte skip:= -1", &gzip(&[&[7, 7], &raw()[..]].concat())),
        attached("encoding: gzip", &[&gzip(&raw()), &b"\r\n\0\0 and more"[..]].concat()),
        attached("encoding: gzip", &[gzip(&raw()), gzip(b"a thumbnail")].concat()),
        attached(
            "encoding: bzip2",
            &[bzip2(&raw()[..5]), bzip2(&raw()[5..]), vec![b'\n']].concat(),
        ),
        attached("Encoding: ASCII", text.as_bytes()),
        attached(
            "type: signed long long int",
            &VALUES.map(|value| i64::from(value).to_le_bytes()).concat(),
        ),
        attached(
            "type: double\nendian: big",
            &VALUES.map(|value| f64::from(value).to_be_bytes()).concat(),
        ),
        attached(
            "dimension: 4\nsizes: 1 3 2 2\nspace directions: none (1,0,0) (0,1,0) (0, 0, 1)",
            &raw(),
        ),
    ];
    for file in files {
        assert_eq!(assert_has(&[("a.nrrd", &file)], VALUES.map(f64::from)).size, [3, 2, 2]);
    }
    for skip in ["byte skip: -1", "line skip: 1\nbyteskip: 1"] {
        let (header, voxels) =
            (header(&format!("data file: a b.raw\n{skip}")), [b"line\n!", &raw()[..]].concat());
        assert_has(&[("a.nhdr", &header), ("a b.raw", &voxels)], VALUES.map(f64::from));
    }
    assert_has(&[("a.nrrd", &attached("type: unsigned char", &[200; 12]))], [200.0; 12]);
}

#[test]
fn a_nrrd_lies_where_its_header_says() {
    let placed = |fields: &str| {
        let volume = read(&[("a.nrrd", &attached(fields, &raw()))]).unwrap();
        (volume.origin, volume.basis)
    };
    assert_eq!(
        placed("space directions: (0,2,0) (-1,0,0) (0,0.5,3)\nspace origin: (7,8,-9)"),
        (vector![7.0, 8.0, -9.0], matrix![0.0, -1.0, 0.0; 2.0, 0.0, 0.5; 0.0, 0.0, 3.0])
    );
    assert_eq!(placed("spacings: 2 nan 0.5").1, Matrix3::from_diagonal(&vector![2.0, 1.0, 0.5]));

    let ends = "axis mins: 0 0 10\naxis maxs: 6 6 4";
    for (fields, origin, spacings) in [
        (&*format!("{ends}\ncenters: cell node node"), [1.0, 0.0, 10.0], [2.0, 6.0, -6.0]),
        (&format!("{ends}\ncenterings: node cell ???"), [0.0, 1.5, 8.5], [3.0, 3.0, -3.0]),
        (
            "axis maxs: 6 6 6\nspacings: 1 1 2\ncenters: node cell cell",
            [4.0, 4.5, 3.0],
            [1.0, 1.0, 2.0],
        ),
        ("spacings: 500 2 1\nunits: \"µm\" \"cm\" \"pixel\"", [0.0; 3], [0.5, 20.0, 1.0]),
        (
            "space directions: (1,0,0) (0,2,0) (0,0,4)\nspace origin: (1,2,3)\nspace units: \"m\" \"mm\" \"inches\"",
            [1000.0, 2.0, 25.4 * 3.0],
            [1000.0, 2.0, 101.6],
        ),
        (
            "space: LAS\nspace directions: (1,0,0) (0,2,0) (0,0,4)\nspace origin: (1,2,3)",
            [-1.0, 2.0, 3.0],
            [-1.0, 2.0, 4.0],
        ),
    ] {
        assert_eq!(
            placed(fields),
            (origin.into(), Matrix3::from_diagonal(&spacings.into())),
            "{fields}"
        );
    }
}

#[test]
fn a_scan_is_first_seen_from_its_face() {
    for (space, up) in [
        ("left-posterior-superior", Up::Z),
        ("LPS", Up::Z),
        ("scanner-xyz", Up::Z),
        ("right-anterior-superior", Up::TurnedZ),
        ("RAST", Up::TurnedZ),
        ("Left-Anterior-Superior", Up::TurnedZ),
    ] {
        let scene = scene_of(&[("a.nrrd", &attached(&format!("space: {space}"), &raw()))]).unwrap();
        assert_eq!(scene.bind(&Bindings::default()).unwrap().up, up, "{space}");
    }
}

#[test]
fn a_series_shows_its_first_volume_wherever_its_axis_is() {
    for (axis, run) in [(0, 1), (1, 3), (2, 6), (3, 12)] {
        let values: Vec<i16> =
            VALUES.chunks(run).flat_map(|own| [own, &vec![77; 3 * run]].concat()).collect();
        let listed = |mut words: Vec<&str>, own| {
            words.insert(axis, own);
            words.join(" ")
        };
        let sizes = format!("dimension: 4\nsizes: {}", listed(vec!["3", "2", "2"], "4"));
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let text: String = values.iter().map(|value| format!("{value} ")).collect();
        for (fields, voxels) in [
            (format!("kinds: {}", listed(vec!["domain"; 3], "time")), &bytes[..]),
            (format!("kinds: {}", listed(vec!["domain"; 3], "???")), &bytes),
            (format!("spacings: {}", listed(vec!["2"; 3], "NaN")), &bytes),
            (format!("units: {}", listed(vec!["\"mm\""; 3], "\"s\"")), &bytes),
            (
                format!("encoding: gzip\nkinds: {}", listed(vec!["space"; 3], "vector")),
                &gzip(&bytes),
            ),
            (
                format!(
                    "encoding: text\nspace directions: {}",
                    listed(vec!["(1,0,0)", "(0,1,0)", "(0,0,1)"], "none")
                ),
                text.as_bytes(),
            ),
            (
                format!(
                    "space directions: {}",
                    listed(vec!["(1,0,0,0)", "(0,1,0,0)", "(0,0,1,0)"], "(0,0,0,2)")
                ),
                &bytes,
            ),
        ] {
            let volume = assert_has(
                &[("a.nrrd", &attached(&format!("{sizes}\n{fields}"), voxels))],
                VALUES.map(f64::from),
            );
            assert_eq!(
                (volume.size, &*volume.warnings[0]),
                ([3, 2, 2], "has 4 volumes (the first is shown)")
            );
        }
    }
    let single = "dimension: 4\nsizes: 1 1 1 1\nspace directions: (1,0,0) (0,1,0) (0,0,1) none";
    assert_has(&[("a.nrrd", &attached(single, &[5, 0]))], [5.0]);
}

#[test]
fn a_nifti_is_scaled_and_placed_by_each_of_its_methods() {
    let voxels: Vec<u8> = (0..12).collect();
    let file = |edit: &dyn Fn(&mut [u8])| {
        nifti([3, 2, 2], &voxels, |header| {
            put(header, 76, &[-1f32, 2.0, 3.0, 4.0]);
            edit(header);
        })
    };
    let spaced = assert_has(&[("a.nii", &file(&|_| {}))], (0..12).map(f64::from));
    assert_eq!(spaced.basis, Matrix3::from_diagonal(&vector![2.0, 3.0, 4.0]));
    let scaled = gzip(&file(&|header| put(header, 112, &[-0.5f32, 100.0])));
    assert_has(&[("a.NII.gz", &scaled)], (0..12).map(|value| 100.0 - 0.5 * f64::from(value)));

    // A quarter turn about Z, and the third axis mirrored.
    let quaternion = |header: &mut [u8]| {
        put(header, 252, &[1u16]);
        put(header, 256, &[0.0, 0.0, 0.5f32.sqrt(), 5.0, 6.0, 7.0]);
    };
    let turned = read(&[("a.nii", &file(&quaternion))]).unwrap();
    assert!((turned.basis - matrix![0.0, -3.0, 0.0; 2.0, 0.0, 0.0; 0.0, 0.0, -4.0]).amax() < 1e-6);
    assert_eq!(turned.origin, vector![5.0, 6.0, 7.0]);

    let unset = file(&|header| {
        quaternion(header);
        put(header, 254, &[1u16]);
    });
    assert_eq!(read(&[("a.nii", &unset)]).unwrap().basis, turned.basis);
    for (units, millimetres) in [(1u8, 1e3), (2 | 8, 1.0), (3 | 8, 1e-3)] {
        let scaled = file(&|header| {
            quaternion(header);
            put(header, 123, &[units]);
        });
        let volume = read(&[("a.nii.gz", &[gzip(&scaled), vec![0; 512]].concat())]).unwrap();
        assert_eq!(
            (volume.origin, volume.basis),
            (millimetres * turned.origin, millimetres * turned.basis)
        );
    }

    let both = file(&|header| {
        quaternion(header);
        put(header, 254, &[2u16]);
        put(header, 280, &[0f32, 0.0, 1.0, -1.0, 2.0, 0.0, 0.0, -2.0, 0.0, 3.0, 0.0, -3.0]);
    });
    let sheared = read(&[("a.nii", &both)]).unwrap();
    assert_eq!(sheared.basis, matrix![0.0, 0.0, 1.0; 2.0, 0.0, 0.0; 0.0, 3.0, 0.0]);
    assert_eq!(sheared.origin, vector![-1.0, -2.0, -3.0]);
}

#[test]
fn a_big_endian_series_shows_its_first_volume() {
    let voxels = [VALUES.map(i16::to_be_bytes).concat(), vec![0; 24]].concat();
    let file = nifti([3, 2, 2], &voxels, |header| {
        put(header, 40, &[4u16, 3, 2, 2, 2].map(u16::swap_bytes));
        put(header, 70, &[4u16, 16].map(u16::swap_bytes));
        [0, 76, 80, 84, 88, 108].into_iter().for_each(|at| header[at..at + 4].reverse());
    });
    let volume = assert_has(&[("a.nii.gz", &gzip(&file))], VALUES.map(f64::from));
    assert_eq!(volume.warnings, ["has 2 volumes (the first is shown)"]);
}

#[test]
fn what_is_no_number_is_empty_at_every_level() {
    for fill in [f64::NAN, f64::INFINITY, -3.4e38, 9.9e36] {
        let scan = nrrd(40, |p| if p.amax() < 0.1 { 0.7 } else { fill });
        for level in [-1e9, 0.0, 0.5, 0.7] {
            let sdf =
                compiled_with(&format!("volume \"a.nrrd\" level={level}"), &[("a.nrrd", &scan)])
                    .unwrap()
                    .sdf;
            assert!((sdf.bounds.size() - Vec3::repeat(0.25)).amax() < 1e-9, "{fill} {level}");
        }
    }
}

#[test]
fn every_label_keeps_its_value_and_its_own_texel() {
    let labels = [
        0u32,
        1,
        2,
        500,
        501,
        10_703,
        182_305_689,
        182_305_693,
        600_000_000,
        600_000_001,
        4_000_000_000,
        0,
    ];
    let file = attached("type: uint32", &labels.map(u32::to_le_bytes).concat());
    let volume = assert_has(&[("a.nrrd", &file)], labels.map(f64::from));
    assert!(volume.texel_table().is_sorted_by(|a, b| a < b));
}

#[test]
fn outliers_cost_the_other_values_nothing() {
    // There are more different values than codes.
    let bulk = |p: Vec3| (p + vector![0.013, 0.171, 0.319]).norm();
    let spoilers: [fn(Vec3) -> Option<f64>; 5] = [
        |_| None,
        |p| (p.min() > 0.97).then_some(1e9),
        |p| (p.x > 0.5).then_some(-9999.0),
        |p| (p.x > 0.9).then_some(1e6 * (2.0 + p.y + p.z.sin())),
        |p| (p.min() > 0.85).then_some(10f64.powf(60.0 * (p.dot(&vector![0.2, 0.3, 0.5]) - 0.85))),
    ];
    for (case, spoiler) in spoilers.into_iter().enumerate() {
        let volume = read(&[("a.nrrd", &nrrd(64, |p| spoiler(p).unwrap_or(bulk(p))))]).unwrap();
        for (at, value) in values_of(&volume).into_iter().enumerate() {
            let p = volume.origin
                + volume.basis * vector![at % 64, at / 64 % 64, at / 4096].cast::<f64>();
            let expected = spoiler(p).unwrap_or(bulk(p));
            assert_near(
                value,
                expected,
                2e-4 * expected.abs().max(1.0) * if spoiler(p).is_some() { 50.0 } else { 1.0 },
            );
        }
        let texels = [0.5, 1.0, 1.5].map(|value| volume.texels.texel_of(value));
        assert!(texels[1] - texels[0] > 500.0, "{case}: {texels:?}");
        assert_near(texels[1], (texels[0] + texels[2]) / 2.0, 1.5);
    }
}

#[test]
fn a_bad_file_is_refused_with_the_cause() {
    let (packed, plain) = (gzip(&raw()), nifti([3, 2, 2], &[1; 12], |_| {}));
    let mut corrupt = packed.clone();
    corrupt[packed.len() - 6] ^= 1;
    let cases = [
        ("a.nrrd", attached("sizes: 3 2 3", &raw()), "3 x 2 x 3 voxels, and is cut short"),
        ("a.nrrd", attached("sizes: 99999999999 99999999999 9", &raw()), "cut short"),
        ("a.nrrd", attached("sizes: 1024 1024 1024\nencoding: gzip", &packed), "cut short"),
        ("a.nrrd", attached("sizes: 20000 1 1", &[0; 40_000]), "16384 a side"),
        ("a.nrrd", attached("sizes: 3 0 2", &raw()), "which is none"),
        ("a.nrrd", attached("encoding: gzip", &packed[..20]), "cut short"),
        ("a.nrrd", attached("encoding: gzip", &corrupt), "damaged"),
        (
            "a.nrrd",
            attached("encoding: gzip", &gzip(&vec![0; 1 << 22])),
            "holds more than the 3 x 2 x 2",
        ),
        ("a.nrrd", attached("encoding: text", b"1 2 3 4 5 6 7 8 9 10 11"), "cut short"),
        ("a.nrrd", attached("encoding: text", b"1 2 3 4 5 6 7 8 9 10 11 x"), "`x` is no number"),
        ("a.nrrd", attached("encoding: bzip2", &bzip2(&raw())[..30]), "cut short"),
        ("a.nrrd", attached("encoding: hex", &raw()), "its encoding is hex"),
        ("a.nrrd", attached("dimension: 2\nsizes: 3 4", &raw()), "it has 2 dimensions"),
        (
            "a.nrrd",
            attached("dimension: 4\nsizes: 3 1 2 2\nkinds: RGB-color space space space", &raw()),
            "3 numbers for each voxel",
        ),
        ("a.nrrd", attached("type: block", &raw()), "`type: block` is not understood"),
        ("a.nrrd", attached("spacings: 1 0 1", &raw()), "zero, flat or out of range"),
        ("a.nrrd", vec![], "it is empty"),
        ("a.nhdr", header(""), "it names no `data file`"),
        ("a.nhdr", header("data file: gone.raw"), "cannot read `gone.raw`"),
        ("a.nhdr", header("data file: a%03d.raw 0 9 1"), "a series of files"),
        ("a.nrrd", plain.clone(), "does not start with `NRRD`"),
        ("a.nii", plain[..200].into(), "within its header"),
        ("a.nii", plain[..360].into(), "cut short"),
        ("a.nii.gz", gzip(&[&plain[..], &[0; 1 << 20]].concat()), "holds more than"),
        (
            "a.nii",
            nifti([3, 2, 2], &[1; 36], |header| put(header, 70, &[128u16])),
            "not one number each",
        ),
        ("a.nii", vec![7; 400], "no NIfTI file"),
    ];
    for (name, bytes, words) in cases {
        let reason = read(&[(name, &bytes)]).expect_err(words);
        assert!(reason.contains(words), "{reason}");
    }
}

#[test]
fn no_damage_to_a_header_panics() {
    let placed = attached(
        "space directions: (1,0,0) (0,1,0) (0,0,1)\nspace origin: (0,0,0)\nbyte skip: 0",
        &raw(),
    );
    for (name, whole) in [("a.nrrd", placed), ("a.nii", nifti([3, 2, 2], &[1; 12], |_| {}))] {
        for at in 0..whole.len() {
            assert!(read(&[(name, &whole[..at])]).is_err());
            for byte in [0, b'9', 0xff] {
                drop(read(&[(name, &[&whole[..at], &[byte], &whole[at + 1..]].concat())]));
            }
        }
    }
}

#[test]
fn the_histogram_parts_air_from_flesh_from_bone_despite_padding_and_metal() {
    let scan = nrrd(40, |p| {
        let noise = (1e4 * p.dot(&vector![1.0, 1.7, 2.9])).sin() * 80.0;
        let noise = (noise / 20.0).round() * 20.0;
        match p.norm() {
            ..0.05 => 30_000.0,
            ..0.5 => 1200.0 + noise,
            ..0.8 => 40.0 + noise,
            _ if p.xy().norm() < 1.0 => -1000.0 + noise,
            _ => -3024.0,
        }
    });
    let marks = read(&[("a.nrrd", &scan)]).unwrap().landmarks;
    assert_near(marks.surface, -480.0, 20.0);
    assert_near(marks.dense, 620.0, 20.0);
    assert_near(marks.densest, 1280.0, 20.0);
}

#[test]
fn a_volume_that_is_misused_says_how_to_use_it() {
    let scan = nrrd(4, |p: Vec3| 10.0 * p.x.signum());
    for (kdl, words) in [
        (r#"subtract { volume "a.nrrd"; sphere 1 }"#, "make it a shape with `level=0`"),
        (r#"volume "a.nrrd" level=11"#, "its values run from -10 to 10"),
        (r#"volume "a.nrrd" level=1 { stop 0 }"#, "`stop` does nothing here"),
        (r#"volume "a.nrrd" resolution=64"#, "give the volume a `level`"),
        (r#"volume "a.nrrd" mode="maximun""#, "did you mean `maximum`?"),
        (r#"for i 0 9 { volume "a.nrrd" }"#, "the limit is 8"),
        (r#"mesh "a.nrrd""#, "must end with .stl"),
        (r#"include "a.nrrd""#, "use `mesh`, `volume`, `points` or `formula`"),
    ] {
        let message = compiled_with(kdl, &[("a.nrrd", &scan)]).expect_err(words).to_string();
        assert!(message.contains(words) && message.contains("test.kdl:1:"), "{message}");
    }
}

#[test]
fn an_isosurface_has_a_tight_box_and_vanishes_when_a_param_passes_the_top() {
    let scan = nrrd(40, |p| f64::from(p.amax() < 0.1));
    let sdf = |kdl: &str| compiled_with(kdl, &[("a.nrrd", &scan)]).unwrap().sdf;
    assert!((sdf(r#"volume "a.nrrd" level=0.5"#).bounds.size() - Vec3::repeat(0.25)).amax() < 1e-9);
    assert_eq!(
        sdf(r#"param top 2; subtract { volume "a.nrrd" level=top; box 1 1 1 }"#).shape_count,
        0
    );
    assert_eq!(sdf(r#"param top 2; volume "a.nrrd" level=top"#).shape_count, 0);
}

#[test]
fn masking_the_background_out_leaves_the_subject_as_it_was() {
    for background in [0.0, f64::NAN] {
        let head = nrrd(32, |p| match p.norm() {
            ..0.3 => 100.0,
            ..0.7 => 40.0,
            _ => background,
        });
        let marks = read(&[("a.nrrd", &head)]).unwrap().landmarks;
        assert_near(marks.surface, 20.0, 1e-9);
        assert_near(marks.dense, 70.0, 1e-9);
    }
}

#[test]
fn a_surveys_origin_and_a_wide_label_are_within_the_limits() {
    let fields = "type: uint32\nspace directions: (1,0,0) (0,1,0) (0,0,1)\nspace origin: (500000,5400000,0)\nspace units: m m m";
    let file = attached(
        fields,
        &[[0u32, 0, 3_000_000_000]; 4]
            .as_flattened()
            .iter()
            .flat_map(|label| label.to_le_bytes())
            .collect::<Vec<_>>(),
    );
    let compiled = compiled_with(r#"volume "a.nrrd" level=1.5e9"#, &[("a.nrrd", &file)]).unwrap();
    assert_near(compiled.subject().centre().y, 5_400_000_500.0, 1e-3);
}
