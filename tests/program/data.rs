//! Meshes and volumes, in and out.

use std::fs;
use std::process::Command;

use crate::screen::{Screen, Window};
use crate::test_dir::{Outcome, TestDir, share_that_differs};

/// A unit cube with no lid.
pub const OPEN_BOX: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nv 0 0 1\nv 1 0 1\nv 0 1 1\nv 1 1 1
f 1 5 7 3\nf 2 4 8 6\nf 1 2 6 5\nf 1 3 4 2\nf 5 6 8 7\n";
pub const RAMP: &str = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 3 2 2\nencoding: text\n
0 4 8 0 4 8 0 4 8 0 4 9";

const PART: &str = r##"param "hole" 0.3; material "red" color="#c00000"
    rotate 20 33 47 material="red" { subtract { box 1 1 1; cylinder hole 1 } }"##;

fn python(program: &str) -> Command {
    let path = std::env::var("ISOLUME_TEST_PYTHON")
        .expect("a Python with trimesh and lib3mf; scripts/test has one");
    let mut command = Command::new(path);
    command.args(["-c", program]);
    command
}

#[test]
fn trimesh_finds_each_format_watertight_with_the_right_volume_and_colour() {
    const REPORT: &str = "import sys, trimesh
mesh = trimesh.load(sys.argv[1], force='mesh')
print(mesh.is_volume, mesh.euler_number, round(mesh.volume, 3), *mesh.visual.vertex_colors[0][:3])";
    let dir = TestDir::with(&[("part.kdl", PART)]);
    for name in ["a.stl", "a.PLY", "a.obj"] {
        let told = dir
            .run(&format!("mesh part.kdl -o {name} --set hole=0.2 --resolution 128"))
            .succeeded()
            .stdout;
        assert!(told.starts_with(name) && told.contains("volume 0.874"), "{told}");
        let found = Outcome::of(python(REPORT).arg(dir.path(name)));
        let expected = if name == "a.stl" { "True 0 0.874 " } else { "True 0 0.874 192 0 0" };
        assert!(found.stdout.starts_with(expected), "{found:?}");
    }
}

/// The far cubes make the rest small beside the whole, and so quick.
const ASSEMBLY: &str = r##"material "red" color="#c00000"; material "blue" color="#0000ff"
    part "bolt <&>" material="red" {
        twist 200 { rotate x=-90 { extrude 3 { move x=0.3 { regular_polygon sides=24 radius=2 } } } }
        move 0 2 0 { rotate 10 0 20 { cone 2 3 material="blue" } }
        move x=99 { box 1 1 1 }
    }
    part "plate" { move y=-9 { extrude 1 { text "A5" size=3 } }; move 99 -9 0 { box 1 1 1 } }
    part "gone" { subtract { sphere 1; sphere 2 } }"##;

#[test]
fn tetgen_finds_no_crossing_triangles_with_or_without_colours() {
    let dir = TestDir::with(&[("a.kdl", ASSEMBLY)]);
    for name in ["a.stl", "a.ply"] {
        let told = dir.run(&format!("mesh a.kdl -o {name}")).succeeded();
        assert!(told.stdout.ends_with("  5 bodies, 0 sealed voids\n"), "{told:?}");
        assert_is_small_and_uncrossed(&dir, name);
    }
}

#[test]
fn tetgen_finds_no_crossing_triangles_in_a_fractal_that_is_meshed_by_cells() {
    let dir = TestDir::with(&[("a.kdl", "mandelbulb")]);
    dir.run("mesh a.kdl -o a.stl --resolution 32").succeeded();
    assert_is_small_and_uncrossed(&dir, "a.stl");
    let told = dir.run("mesh a.kdl -o cut.stl --resolution 24 --bounds 1.5,1.5,1.5").succeeded();
    assert!(told.stdout.contains(" 1.5 x 1.5 x 1.5,"), "{told:?}");
    assert_is_small_and_uncrossed(&dir, "cut.stl");
}

fn assert_is_small_and_uncrossed(dir: &TestDir, name: &str) {
    const TO_TEXT: &str = "import sys, trimesh
mesh = trimesh.load(sys.argv[1], force='mesh')
print(mesh.is_volume, len(mesh.faces) < 20000)
open(sys.argv[2], 'w').write(trimesh.exchange.off.export_off(mesh, digits=20))";
    let found = Outcome::of(python(TO_TEXT).args([dir.path(name), dir.path("a.off")]));
    assert_eq!(found.stdout, "True True\n", "{found:?}");
    let judged = Outcome::of(Command::new("tetgen").arg("-dNEF").arg(dir.path("a.off")));
    assert!(judged.stdout.contains("No faces are intersecting"), "{judged:?}");
}

#[test]
fn lib3mf_finds_each_part_with_its_name_and_colours_in_millimetres() {
    const REPORT: &str = "import sys, lib3mf
model = lib3mf.get_wrapper().CreateModel()
reader = model.QueryReader('3mf')
reader.SetStrictModeActive(True)
reader.ReadFromFile(sys.argv[1])
print(model.GetUnit() == lib3mf.ModelUnit.MilliMeter, reader.GetWarningCount())
parts = model.GetMeshObjects()
while parts.MoveNext():
    part = parts.GetCurrentMeshObject()
    group, usual, _ = part.GetObjectLevelProperty()
    ids = {face.PropertyIDs[0] or usual for face in part.GetAllTriangleProperties()}
    reds = {model.GetColorGroupByID(group).GetColor(id).Red for id in ids}
    print(part.GetName(), part.IsManifoldAndOriented(), min(reds), max(reds))";
    let dir = TestDir::with(&[("a.kdl", ASSEMBLY)]);
    let told = dir.run("mesh a.kdl -o a.3mf").succeeded();
    assert!(told.stdout.contains("\na.3mf, plate: "), "{told:?}");
    assert!(told.stderr.contains("part `gone`: nothing is left"), "{told:?}");
    dir.run("mesh a.kdl -o b.stl --part gone").failed_with(1, "nothing to mesh");
    let found = Outcome::of(python(REPORT).arg(dir.path("a.3mf")));
    assert_eq!(found.stdout, "True 0\nbolt <&> True 0 192\nplate True 218 218\n", "{found:?}");

    let mask = |flags: &str| {
        dir.render(&format!("a.kdl --size 9x9 --pass mask --from 0,0,9 --to 0,0,0 {flags}"))
    };
    assert_eq!(["", "--part plate"].map(|flags| mask(flags)[(4, 4)][0]), [255, 0]);
    assert!(dir.run("recipe rendered.png").succeeded().stdout.contains("--part=plate"));
}

#[test]
fn a_far_part_exports_as_at_the_origin() {
    const REPORT: &str = "import sys, trimesh
mesh = trimesh.load(sys.argv[1], force='mesh')
centre = mesh.bounds.mean(axis=0)
mesh.apply_translation(-centre)
print(mesh.is_volume, round(mesh.volume, 3), *(centre.round(2) + 0))";
    let dir = TestDir::with(&[
        ("part.kdl", PART),
        ("far.kdl", r#"param "x" 1e7; move x=x { include "part.kdl" }"#),
    ]);
    for (name, flags, x) in [
        ("a.obj", "--resolution 128", 1e7),
        ("a.ply", "--bounds 9999990,-9,-9,10000010,9,9", 1e7),
        ("a.stl", "--set x=100 --resolution 128", 100.0),
        ("a.stl", "--resolution 128", 0.0),
    ] {
        let told = dir.run(&format!("mesh far.kdl -o {name} --set hole=0.2 {flags}")).succeeded();
        assert_eq!(told.stderr.contains("measured from 10000000,0,0"), x == 0.0, "{told:?}");
        let found = Outcome::of(python(REPORT).arg(dir.path(name)));
        assert_eq!(found.stdout, format!("True 0.874 {x:.1} 0.0 0.0\n"), "{found:?}");
    }
    let render = "render part.kdl --pass mask --size 8x8 -o a.png";
    let says_so = |flags: &str| {
        dir.run(&format!("{render} {flags}")).succeeded().stderr.contains("precision has run out")
    };
    assert_eq!(["", "--from 0,0,0.8000001 --to 0,0,0.8"].map(says_so), [false, true]);
}

#[test]
fn an_exported_part_looks_like_its_scene_and_is_baked_once() {
    let dir = TestDir::with(&[("part.kdl", PART)]);
    let flags = "--size 96x96 --samples 4 --pass mask --from 1,2,3 --to 0,0,0";
    let original = dir.render(&format!("part.kdl {flags}"));
    for name in ["a.stl", "a.ply", "a.obj"] {
        dir.run(&format!("mesh part.kdl -o {name} --resolution 24")).succeeded();
        assert_eq!(dir.run(&format!("check {name}")).succeeded().stderr, "");
        dir.write("again.kdl", &format!("mesh \"{name}\" resolution=96"));
        assert!(share_that_differs(&dir.render(&format!("again.kdl {flags}")), &original) < 0.01);
    }
    let cached = || {
        let mut command = dir.command("bench again.kdl --size 8x8 --runs 1 --pass mask --json");
        let outcome = Outcome::of(command.env("XDG_CACHE_HOME", dir.path("cache"))).succeeded();
        assert!(outcome.json()["results"][0]["bake_ms"].as_f64().unwrap() > 0.0);
        let entries = fs::read_dir(dir.path("cache/isolume/meshes")).unwrap();
        entries
            .map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap())
            .collect::<Vec<_>>()
    };
    let first = cached();
    assert_eq!((first.len(), cached()), (1, first));

    let before = fs::read(dir.path("a.obj")).unwrap();
    dir.run("mesh again.kdl -o ./a.obj").failed_with(1, "the scene is made from it");
    assert_eq!(fs::read(dir.path("a.obj")).unwrap(), before);
}

#[test]
fn mesh_says_what_it_needs_and_leaves_an_old_file_alone() {
    let dir =
        TestDir::with(&[("ground.kdl", "plane; sphere 1"), ("ramp.nrrd", RAMP), ("a.stl", "old")]);
    for (arguments, code, words) in [
        ("ground.kdl -o a.stl", 1, "--bounds -1.04,-1.04,-1.04,1.04,1.04,1.04"),
        ("ground.kdl -o a.stl --bounds 0,5,0,1,6,1", 1, "nothing to mesh"),
        ("ground.kdl -o a.stl --bounds 1,2", 2, "two corners"),
        ("ground.kdl -o a.stl --resolution 5000", 2, "4..=4096"),
        ("ground.kdl -o a.stl --resolution 50 --tolerance 1", 2, "cannot be used with"),
        ("ground.kdl -o a.stl --no-ground --tolerance 1e-6", 1, "must be at least 5e-5"),
        ("ground.kdl -o a.stl --part lid", 1, "has no part `lid`"),
        ("ground.kdl -o a.step", 1, ".stl, .3mf, .ply or .obj"),
        ("ground.kdl -o gone/a.stl", 1, "folder does not exist"),
        ("ramp.nrrd -o a.stl", 1, "as in --level"),
    ] {
        dir.run(&format!("mesh {arguments}")).failed_with(code, words);
    }
    assert_eq!((dir.files().len(), fs::read(dir.path("a.stl")).unwrap()), (3, b"old".into()));
    let told =
        dir.run("mesh ground.kdl -o a.stl --bounds -2,-1,-2,2,0,2 --resolution 16").succeeded();
    assert!(told.stdout.ends_with("4 x 1 x 4, volume 16\n  1 body, 0 sealed voids\n"), "{told:?}");
    let told = dir.run("mesh ground.kdl -o a.stl --no-ground --resolution 64").succeeded();
    assert!(told.stdout.contains("2 x 2 x 2, volume 4.19\n"), "{told:?}");
    dir.run("mesh ramp.nrrd -o a.stl --level 2 --resolution 16").succeeded();
}

#[test]
fn check_describes_data_and_warns_of_an_open_mesh() {
    let dir = TestDir::with(&[("box.obj", OPEN_BOX), ("ramp.nrrd", RAMP)]);
    let told = dir.run("check box.obj ramp.nrrd").succeeded();
    assert!(told.stdout.contains("box.obj: 10 triangles, 1 x 1 x 1, in 0,0,0,1,1,1\n"), "{told:?}");
    dir.write("a.glb", "glTF\0");
    dir.run("check a.glb").failed_with(1, "it is not text; a scene is KDL or JSON");
    assert!(told.stderr.starts_with("warning: box.obj has 4 open edges"), "{told:?}");
    assert!(
        told.stdout.contains(
            "3 x 2 x 2 voxels of 1 x 1 x 1, in -0.5,-0.5,-0.5,2.5,1.5,1.5; values from 0 to 9"
        ),
        "{told:?}"
    );
}

#[test]
fn the_viewer_opens_a_scan_names_it_and_saves_a_scene_beside_it_and_not_over_it() {
    let (screen, dir) = (Screen::start(), TestDir::with(&[("ramp.nrrd", RAMP)]));
    let mut command = dir.command("view ramp.nrrd --size 64x48 --samples 1 --shading classic");
    let mut window = Window::open(&screen, &dir, &mut command);
    window.click([32, 24]);
    window.await_words("volume at ramp.nrrd,");
    window.input("key x key ctrl+s");
    window.await_words("saved ramp-001.kdl");
    window.quit();
    assert_eq!(fs::read_to_string(dir.path("ramp.nrrd")).unwrap(), RAMP);
    assert!(dir.run("check ramp-001.kdl").succeeded().stdout.contains("1 volume"));
}

#[test]
fn a_shell_completes_commands_and_flags() {
    let dir = TestDir::with(&[]);
    dir.write("complete.sh", &dir.run("completions bash").succeeded().stdout);
    let script = "source complete.sh; COMP_WORDS=(isolume mesh --res); COMP_CWORD=2
        _isolume isolume --res mesh; echo \"${COMPREPLY[*]}\"";
    let found = Outcome::of(Command::new("bash").args(["-c", script]).current_dir(&dir));
    assert_eq!(found.stdout, "--resolution\n");
}
