use crate::import::data_format::DataFormat;
use crate::import::testing::{binary_stl, compiled_with, cuboid, scene_of, turned};
use crate::math::Vec3;
use crate::scene::Bindings;
use crate::scene::assets::{Mesh, Triangle};
use crate::scene::graph::Up;
use crate::testing::assert_near;

const CORNERS: &str = "0 0 0\n1 0 0\n0 2 0\n1 2 0\n0 0 3\n1 0 3\n0 2 3\n1 2 3\n";
const QUADS: [[usize; 4]; 6] =
    [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<Mesh, String> {
    let Some(DataFormat::Mesh(format)) = DataFormat::of(name.as_ref()) else { panic!("{name}") };
    super::read(format, bytes.as_ref().to_vec())
}

fn of(triangles: &[Triangle]) -> Mesh {
    read("a.stl", binary_stl(triangles)).unwrap()
}

fn volume(mesh: &Mesh) -> f64 {
    let cone = |triangle: &Triangle| {
        let [a, b, c] = triangle.map(|corner| Vec3::from(corner.map(f64::from)));
        a.dot(&b.cross(&c)) / 6.0
    };
    mesh.triangles.iter().map(cone).sum()
}

fn brick() -> Vec<Triangle> {
    cuboid([0.0; 3], [1.0, 2.0, 3.0])
}

fn text_stl(triangles: &[Triangle]) -> String {
    let facet = |triangle: &Triangle| {
        let vertices = triangle.map(|[x, y, z]| format!("  vertex {x:e} {y} {z}\n")).concat();
        format!("facet normal nan 0 0\n outer loop\n{vertices} endloop\nendfacet\n")
    };
    format!("solid\n{}endsolid brick\n", triangles.iter().map(facet).collect::<String>())
}

fn obj(corner: impl Fn(usize) -> String) -> String {
    let faces = QUADS.map(|quad| format!("f {}\n", quad.map(&corner).join(" "))).concat();
    CORNERS.lines().map(|line| format!("v {line}\n")).collect::<String>() + &faces
}

fn ply_header(format: &str, vertices: usize) -> String {
    format!(
        "ply\nformat {format} 1.0\ncomment é\nelement vertex {vertices}\nproperty double x\nproperty double y\n\
         property double z\nelement face 6\nproperty list uchar ushort vertex_index\nend_header\n"
    )
}

fn text_ply() -> String {
    ply_header("ascii", 8)
        + CORNERS
        + &QUADS.map(|[a, b, c, d]| format!("4 {a} {b} {c} {d}\n")).concat()
}

fn binary_ply() -> Vec<u8> {
    let points =
        CORNERS.split_whitespace().flat_map(|word| word.parse::<f64>().unwrap().to_be_bytes());
    let faces =
        QUADS.iter().flat_map(|quad| [4].into_iter().chain(quad.map(|at| [0, at as u8]).concat()));
    ply_header("binary_big_endian", 8).bytes().chain(points).chain(faces).collect()
}

#[track_caller]
fn assert_is_the_brick(name: &str, bytes: impl AsRef<[u8]>) {
    let mesh = read(name, bytes).unwrap();
    assert_eq!((mesh.triangles.len(), &mesh.warnings[..]), (12, &[][..]));
    assert_eq!(mesh.corners, [Vec3::zeros(), Vec3::new(1.0, 2.0, 3.0)]);
    assert_near(volume(&mesh), 6.0, 1e-9);
}

#[test]
fn every_format_gives_the_same_solid() {
    let mut misleading = binary_stl(&brick());
    misleading[..16].copy_from_slice(b"solid by a CAD\r\n");
    assert_is_the_brick("a.STL", [&misleading[..], b"trailer"].concat());
    assert_is_the_brick("a.stl", misleading);
    assert_is_the_brick("a.stl", text_stl(&brick()[..5]).to_uppercase() + &text_stl(&brick()[5..]));
    assert_is_the_brick("a.obj", obj(|at| format!("{}/9/-9", at as i32 - 8)));
    assert_is_the_brick(
        "a.obj",
        "mtllib gone.mtl\nusemtl\nvt 1\n".to_owned()
            + &obj(|at| format!("{}// \\\n", at + 1))
            + "\n",
    );
    assert_is_the_brick(
        "a.obj",
        obj(|at| (at + 1).to_string()).replace("v 1 2 3", "v 1 2 3 1 1 1 0.5"),
    );
    assert_is_the_brick("a.ply", binary_ply());
    assert_is_the_brick("a.stl", binary_stl(&[brick(), turned(&brick())].concat()));
    assert_is_the_brick("a.stl", [&[0; 84], &binary_stl(&brick())[84..]].concat());
}

#[test]
fn text_is_read_as_people_save_it() {
    let obj = obj(|at| (at + 1).to_string());
    assert_is_the_brick("a.obj", obj.replace('\n', " # a remark\n"));
    for (name, text) in [("a.stl", text_stl(&brick())), ("a.obj", obj), ("a.ply", text_ply())] {
        for end in ["\n", "\r\n", "\r", " \n\n"] {
            assert_is_the_brick(name, format!("\u{feff}{}", text.replace('\n', end).trim_end()));
        }
        let wide =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        assert_is_the_brick(name, wide);
    }
}

#[test]
fn a_concave_face_keeps_its_notch() {
    let points = "v 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nv 2 0 0\n";
    let mesh = read("a.obj", format!("{points}f 1 2 3 4 5 6\nf 1 2")).unwrap();
    let area = |&[a, b, c]: &Triangle| {
        ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2.0
    };
    assert!(mesh.triangles.iter().all(|triangle| area(triangle) > 0.0));
    assert_eq!(mesh.triangles.iter().map(area).sum::<f32>(), 3.0);
    assert!(
        mesh.warnings[0].contains("1 face with fewer") && mesh.warnings[1].contains("6 open edges")
    );
}

#[test]
fn winding_is_put_right_and_a_cavity_stays_one() {
    let cavity = turned(&cuboid([0.25; 3], [0.75; 3]));
    for wrong in [1, 6, 11, 12] {
        let mesh = of(&[turned(&brick()[..wrong]), brick()[wrong..].to_vec()].concat());
        assert_near(volume(&mesh), 6.0, 1e-9);
        assert!(
            mesh.warnings[0].starts_with(&format!("has {wrong} triangle")),
            "{:?}",
            mesh.warnings
        );
    }
    let hollow = [brick(), cavity].concat();
    assert!(of(&hollow).warnings.is_empty());
    assert_near(volume(&of(&turned(&hollow))), 5.875, 1e-9);
}

#[test]
fn rounding_and_repeated_faces_open_nothing() {
    let mut triangles =
        [brick(), brick()[..3].to_vec(), vec![[[0.0; 3], [0.0; 3], [1.0; 3]]]].concat();
    triangles[7] = triangles[7].map(|corner| corner.map(|part| part.next_up() - 1e-12));
    let mesh = of(&triangles);
    assert_eq!((mesh.triangles.len(), mesh.warnings), (12, vec![]));
}

#[test]
fn old_exporters_spellings_give_the_same_solid() {
    let spaced =
        text_stl(&brick()).replace("endloop", "end loop").replace("endfacet", "END  FACET");
    assert_is_the_brick(
        "a.stl",
        spaced.replace("endsolid", "end solid").replace("outer loop", "outerloop"),
    );
    let remarks = "Created by Blender3D 249\nobj_info\nmade in 1997\nProperty of ACME\nformat converted by hand\nproperty of ACME Corp, 1998\ncomment: x\nelement vertex";
    assert_is_the_brick("a.ply", text_ply().replace("element vertex", remarks));

    // The last two faces are joined by triangles with no area.
    let strips = [0, 4, 2, 6, 3, 7, 1, 5, 0, 4, -1, 0, 2, 1, 3, 3, 4, 4, 5, 6, 7, -1];
    let header = |format| {
        ply_header(format, 8)
            .replace("face 6", "tristrips 1")
            .replace("uchar ushort vertex_index", "int int vertex_indices")
    };
    let numbers = || [strips.len() as i32].into_iter().chain(strips);
    assert_is_the_brick(
        "a.ply",
        header("ascii") + CORNERS + &numbers().map(|index| format!("{index} ")).collect::<String>(),
    );
    let points =
        CORNERS.split_whitespace().flat_map(|word| word.parse::<f64>().unwrap().to_le_bytes());
    let header = header("binary_little_endian");
    assert_is_the_brick(
        "a.ply",
        header
            .bytes()
            .chain(points)
            .chain(numbers().flat_map(i32::to_le_bytes))
            .collect::<Vec<_>>(),
    );
}

#[test]
fn a_bad_file_is_refused_with_the_cause() {
    let (whole, good_obj) = (binary_stl(&brick()), obj(|at| (at + 1).to_string()));
    let boastful = [&whole[..80], &[0xff; 4], &whole[84..]].concat();
    let cases: [(&str, Vec<u8>, &str); _] = [
        ("a.stl", vec![], "it is empty"),
        ("a.stl", "solid a\nendsolid a".into(), "no triangles"),
        ("a.stl", whole[..300].into(), "claims 12 triangles, and holds 4"),
        ("a.stl", boastful, "claims 4294967295 triangles"),
        (
            "a.stl",
            binary_stl(&[[[0.0; 3], [1.0; 3], [f32::NAN; 3]]]),
            "triangle 1 has the coordinate NaN",
        ),
        ("a.stl", text_stl(&brick())[..500].into(), "cut short"),
        (
            "a.stl",
            text_stl(&brick()).replacen("3\n", "3,5\n", 1).into(),
            "line 5 has a decimal comma, in `3,5`",
        ),
        ("a.stl", text_stl(&brick()).replacen("3\n", "\n", 1).into(), "line 5 makes no sense"),
        ("a.ply", text_ply().replace("1 2 3", "1 2,5 3").into(), "decimal points, not commas"),
        ("a.ply", text_ply().replace("property double y", "proprety double y").into(), "proprety"),
        ("a.stl", "<html>".repeat(99).into(), "does not start with `solid`"),
        (
            "a.obj",
            good_obj.replace("v 0 2 0", "v 0 2,5 0").into(),
            "line 3 has a decimal comma, in `2,5`",
        ),
        ("a.obj", good_obj.replace("v 0 2 0", "v 0 two 0").into(), "in line 3"),
        ("a.obj", (good_obj.clone() + "f 1 2 99").into(), "a vertex that is not there"),
        ("a.obj", (good_obj.clone() + "f 0 1 2").into(), "a vertex that is not there"),
        ("a.obj", "v 0 0 0".into(), "no triangles"),
        ("a.ply", good_obj.into(), "does not start with `ply`"),
        ("a.ply", binary_ply().split_last().unwrap().1.into(), "cut short"),
        (
            "a.ply",
            (ply_header("ascii", 4_000_000_000) + CORNERS).into(),
            "claims 4000000000 vertices",
        ),
        ("a.ply", text_ply().replace("4 0 4 6 2", "4 0 4 6 8").into(), "face 1 names a vertex"),
        ("a.ply", text_ply()[..text_ply().len() - 15].into(), "cut short"),
        ("a.stl", binary_ply(), "it is a PLY file"),
        ("a.ply", text_ply().replace("1 2 3", "1 2 x").into(), "1 2 x"),
        ("a.ply", text_ply().replace("face 6", "face 0").into(), "a cloud of points"),
    ];
    for (name, bytes, words) in cases {
        let reason = read(name, bytes).expect_err(words);
        assert!(reason.contains(words), "{reason}");
    }
}

#[test]
fn no_damage_to_a_file_panics() {
    let files = [
        ("a.stl", binary_stl(&brick())),
        ("a.stl", text_stl(&brick()).into()),
        ("a.obj", obj(|at| (at + 1).to_string()).into()),
        ("a.ply", text_ply().into()),
        ("a.ply", binary_ply()),
    ];
    for (name, whole) in files {
        let mut refused = 0;
        for at in 0..whole.len() {
            refused += usize::from(read(name, &whole[..at]).is_err());
            for byte in [0, b'9', b'-', 0xff] {
                drop(read(name, [&whole[..at], &[byte], &whole[at + 1..]].concat()));
            }
        }
        assert!(refused > whole.len() / 2, "{name}");
    }
}

#[test]
fn a_file_stands_for_a_scene_whatever_it_is_called() {
    let stl = binary_stl(&brick());
    let scenes = ["a.stl", "\"b\" \\ {c};\n.STL"].map(|name| scene_of(&[(name, &stl)]).unwrap());
    assert_eq!(scenes[0].digest(), scenes[1].digest());
    assert_eq!(scenes[1].bind(&Bindings::default()).unwrap().up, Up::Z);
    let error = scene_of(&[("a.stl", &stl[..99])]).unwrap_err().to_string();
    assert_eq!(error, "cannot read `a.stl`: it is cut short: it claims 12 triangles, and holds 0");
}

#[test]
fn copies_of_a_mesh_are_baked_once_and_keep_its_coordinates() {
    let stl = binary_stl(&brick());
    let kdl = r#"for i 0 20 { move x=i { mesh "a.stl" } }; scale 2 { mesh "a.stl" resolution=16 }"#;
    let sdf = compiled_with(kdl, &[("a.stl", &stl)]).unwrap().sdf;
    assert_eq!(sdf.residents.len(), 2);
    // Thin walls may grow.
    assert_near(sdf.bounds.min.max(), -0.225, 1e-9);
    assert!((sdf.bounds.max - Vec3::new(20.0, 4.225, 6.225)).amax() < 0.01);
}

#[test]
fn a_part_that_is_inside_out_is_turned_unless_it_is_within_another() {
    for (low, high) in [(5.0, 6.0), (0.5, 1.5)] {
        let mesh = of(&[brick(), turned(&cuboid([low; 3], [high; 3]))].concat());
        assert_near(volume(&mesh), 7.0, 1e-9);
        assert_near(mesh.thickness.unwrap(), 0.5, 1e-9);
        assert!(mesh.warnings[0].starts_with("has 12 triangles"));
    }
}

#[test]
fn survey_coordinates_keep_their_detail() {
    let obj = "v 500000 4000000 0\nv 500000.01 4000000 0\nv 500000 4000000.01 0\nf 1 2 3";
    let kdl = r#"move -500000 -4000000 0 { mesh "a.obj" resolution=100 }"#;
    let sdf = compiled_with(kdl, &[("a.obj", obj.as_bytes())]).unwrap().sdf;
    assert!((sdf.bounds.max - Vec3::new(0.0101, 0.0101, 0.0001)).amax() < 1e-8);
    assert!(sdf.records[..12].as_flattened().iter().all(|number| number.abs() < 100.0));
    let stl = text_stl(&brick())
        .replace("vertex 0e0", "vertex 10000000.25")
        .replace("vertex 1e0", "vertex 10000000.5");
    let mesh = read("a.stl", stl).unwrap();
    assert_eq!(mesh.corners.map(|corner| mesh.origin.x + corner.x), [10_000_000.25, 10_000_000.5]);
}

#[test]
fn solids_that_share_a_face_are_left_as_they_are() {
    let pair = [20.0, 21.0].map(|x| cuboid([x, 0.0, 0.0], [x + 1.0, 1.0, 1.0]));
    let mesh = of(&[brick(), pair.concat()].concat());
    assert_near(volume(&mesh), 8.0, 1e-9);
    assert_eq!(mesh.warnings, [""; 0]);
}
