//! OpenSCAD designs, against the meshes that a real `openscad` makes of them.

use crate::import::testing::{assert_refused, compiled_with, scene_of};
use crate::math::Vec3;
use crate::render::CompiledScene;
use crate::scene::Bindings;
use crate::testing::assert_near;

const NUT: &str = "difference() {\n\tcolor([1, 0, 0, 1]) { cylinder($fn = 6, $fa = 12, $fs = 2, h = 2, r1 = 4, r2 = 4, center = true); }
    %cube(size = [9, 9, 9], center = true);\n\tcylinder($fn = 9, $fa = 12, $fs = 2, h = 2, r1 = 1, r2 = 1, center = true);\n}";

#[test]
fn csg_text_keeps_its_facets_and_colours_unless_it_is_to_be_round() {
    let scene = scene_of(&[("a.csg", NUT.as_bytes())]).unwrap();
    for (is_round, hole) in [(false, 20f64.to_radians().cos()), (true, 1.0)] {
        let compiled =
            CompiledScene::new(&scene, &Bindings { is_round, ..Bindings::default() }).unwrap();
        assert_near(compiled.sample(5.0 * Vec3::y()).0, 5.0 - 12f64.sqrt(), 1e-9);
        let (value, material) = compiled.sample(-0.5 * Vec3::x());
        assert_near(value, hole - 0.5, 1e-9);
        assert_eq!(material.color, Vec3::x());
    }
}

#[test]
fn csg_text_that_is_cut_short_or_wild_is_refused() {
    let included = |csg: &str| compiled_with("include \"a.csg\"", &[("a.csg", csg.as_bytes())]);
    assert_refused(included(&NUT[..NUT.len() - 1]), "1:9", "line 5 of its CSG text lacks }");
    assert_refused(included(&"group() {".repeat(9999)), "1:9", "deeper than");
    assert_refused(included("sphere($fn = 99999, r = 1);"), "1:9", "lower its `$fn`");
    assert_refused(included("cube(size = [1, 1, inf]); hull();"), "1:1", "the design makes none");
}

/// They need `openscad`, and so are in the tier that needs more than the host.
mod device_tests {
    use std::fs;
    use std::process::Command;

    use rand::rngs::StdRng;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::import::Changes;
    use crate::import::data_format::MeshFormat;
    use crate::import::mesh;
    use crate::import::testing::{binary_stl, cuboid};
    use crate::scene::Scene;
    use crate::scene::assets::Polyhedron;

    const DESIGNS: [&str; 26] = [
        "sphere(3, $fn = 7); translate([5, 0, 0]) cylinder(h = 2, r1 = 0, r2 = 2);",
        "multmatrix([[1, 0.5, 0, 1], [0, -2, 0.3, 0], [0.2, 0, 1, 0]]) difference() { cube(3); cylinder(r = 1, h = 9); }",
        "mirror([1, 1, 0]) rotate([10, 20, 30]) scale([1, 2, 3]) cube([1, 2, 1]);",
        "polyhedron([[0, 0, 0], [4, 0, 0], [4, 4, 0], [2, 1, 0], [0, 4, 0], [2, 0.5, 3]], [[0, 1, 2, 3, 4], [1, 0, 5], [2, 1, 5], [3, 2, 5], [4, 3, 5], [0, 4, 5]]);",
        "linear_extrude(2, center = true) polygon([[0, 0], [5, 0], [0, 5], [1, 1], [2, 1], [1, 2]], [[0, 1, 2], [3, 4, 5]]);",
        "linear_extrude(3, twist = 100, slices = 3) translate([1, 0]) square([2, 1]);",
        "linear_extrude(3, twist = -100, $fn = 9) square(2, center = true);",
        "linear_extrude(3, twist = 70) difference() { square(4, center = true); square(2, center = true); }",
        "linear_extrude(3, scale = [1, 2]) circle(2, $fn = 5); translate([6, 0, 0]) linear_extrude(2, scale = 0) square(2);",
        "rotate_extrude($fn = 5) polygon([[0, 0], [3, 0], [1, 1], [2, 3], [0, 2]]);",
        "rotate_extrude(angle = -130, $fn = 9) translate([-3, 0]) circle(1, $fn = 5);",
        "linear_extrude(1) for (i = [0:2]) translate([7 * i, 0]) offset(r = i ? undef : 1, delta = 1, chamfer = i == 2, $fn = 10) polygon([[0, 0], [3, 0], [1, 1], [0, 3]]);",
        "linear_extrude(1) offset(-0.5, $fn = 12) minkowski() { polygon([[0, 0], [5, 0], [1, 1], [0, 5]]); circle(1); }",
        "hull() { cube(1); translate([4, 1, 2]) sphere(1, $fn = 6); rotate_extrude($fn = 5) square([2, 0.2]); }",
        "module none() {} offset(1) none(); hull() { cylinder(r = 3, h = 1e-9); translate([0, 0, 4]) scale([1, 1, 0]) cube(1); }",
        "hull() polyhedron([[0, 0, 0], [4, 0, 0], [0, 4, 0], [1, 1, 4], [1, 1, 1]], [[0, 1, 2, 3, 4]]);",
        "linear_extrude(1) difference() { circle(1.3, $fn = 9); translate([0, -5e7]) square(1e8); }",
        "intersection() { cube(5); square(3); } cube(1); linear_extrude(1) translate([3, 0]) text(\"\\\\t\", size = 3, $fn = 4);",
        "hull() difference() { cube(3); translate([1, 1, 1]) cube(3); }",
        "minkowski() { union() { cube([4, 1, 1]); cube([1, 4, 1]); } cylinder(r = 1, h = 1, $fn = 5); }",
        "minkowski() { difference() { cube(4); translate([1, 1, 1]) cube(4); } cube(0.5); }",
        "resize([6, 0, 0], auto = [true, true, false]) sphere(1, $fn = 6); resize([1, 1, 9]) intersection() { cube(2); sphere(2, $fn = 6); }",
        "linear_extrude(1) { projection(cut = true) sphere(3, $fn = 5); translate([5, 0]) projection() rotate([30, 40, 0]) cube(2); }",
        "linear_extrude(1) text(\"\\\"L\", size = 5, halign = \"center\", $fn = 4);",
        "import(\"a b.stl\"); translate([4, 0, 0]) surface(\"a.dat\");",
        "difference() { %sphere(9); cube(3); #cube(1); if ($preview) cube(2); } intersection() { sphere(9); if (false) cube(1); }",
    ];

    #[test]
    fn each_kind_of_node_has_openscads_own_surface() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), StdRng::seed_from_u64(1));
        let path = |name: &str| folder.path().join(name);
        fs::write(path("a b.stl"), binary_stl(&cuboid([0.0; 3], [1.0, 2.0, 3.0]))).unwrap();
        fs::write(path("a.dat"), "1 2 1\n1 3 2\n").unwrap();
        let mut failures = Vec::new();
        for design in DESIGNS {
            fs::write(path("-a $(b).scad"), design).unwrap();
            let run = Command::new("openscad")
                .arg(path("-a $(b).scad"))
                .arg("-o")
                .arg(path("out.stl"))
                .output();
            assert!(run.expect("scripts/test installs openscad").status.success(), "{design}");
            let theirs = mesh::read(MeshFormat::Stl, fs::read(path("out.stl")).unwrap()).unwrap();
            let triangles: Vec<_> = theirs
                .triangles
                .iter()
                .map(|own| own.map(|at| Vec3::from(at.map(f64::from))))
                .collect();
            let theirs = Polyhedron::new(&triangles, false);
            let ours = CompiledScene::new(
                &Scene::load(path("-a $(b).scad")).unwrap(),
                &Bindings::default(),
            )
            .unwrap();

            let on_faces = triangles
                .iter()
                .map(|[a, b, c]| ours.sample((a + b + c) / 3.0).0.abs())
                .fold(0.0, f64::max);
            let is_wrong = |_: &u32| {
                let p = theirs.origin
                    + theirs.half_sides.map(|half| half * random.random_range(-1.2..1.2));
                let (value, angles) = (
                    ours.sample(p).0,
                    triangles.iter().map(|own| solid_angle(own.map(|corner| corner - p))),
                );
                value.abs() > 1e-3 && (value < 0.0) != (angles.sum::<f64>().abs() > 6.0)
            };
            let wrong = (0..100).filter(is_wrong).count();
            if on_faces > 1e-3 || wrong > 0 {
                failures.push(format!("{design}: off by {on_faces}, with {wrong} wrong signs"));
            }
        }
        assert!(failures.is_empty(), "{failures:#?}");
    }

    /// Van Oosterom and Strackee, 1983.
    fn solid_angle(corners: [Vec3; 3]) -> f64 {
        let [a, b, c] = corners.map(|own| own.normalize());
        2.0 * a.dot(&b.cross(&c)).atan2(1.0 + a.dot(&b) + b.dot(&c) + c.dot(&a))
    }

    #[test]
    fn a_design_can_first_be_met_late_in_a_long_loop() {
        let kdl = "for i 0 20000 { move x=i { sphere 0.3; if \"i % 5000 == 4999\" { include \"a.scad\" } } }";
        let design = b"linear_extrude(1) { text(\"I\"); translate([9, 0]) text(\"L\"); }";
        assert!(compiled_with(kdl, &[("a.scad", design)]).unwrap().sdf.shape_count > 20_003);
    }

    #[test]
    fn variables_are_params_that_are_set_and_saved_and_the_files_that_it_uses_count() {
        let design =
            "use <lib.scad>\r\nt = 2; // [1:5]\r\nbig = false;\r\nblock(big == true ? 2 * t : t);";
        let library = "t = 1; module block(side) cube(side * t, center = true);";
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
        let load = |name: &str| Scene::load(folder.path().join(name));
        write("a.scad", design);
        write("lib.scad", library);
        write("b.kdl", "include \"a.scad\"; move x=\"20 + t\" { include \"a.scad\" t=6 }");
        let params = vec![("t".to_owned(), 3.0), ("big".to_owned(), 1.0)];
        let bindings = Bindings { params: params.clone(), ..Bindings::default() };
        let compiled = CompiledScene::new(&load("b.kdl").unwrap(), &bindings).unwrap();
        assert_eq!([0.0, 20.0].map(|x| compiled.sample(x * Vec3::x()).0), [-3.0, -6.0]);

        write("c.scad", "t = 8; cube(t, center = true);");
        write("b.kdl", "include \"a.scad\"; let big=20; move x=big { include \"c.scad\" }");
        let compiled = CompiledScene::new(&load("b.kdl").unwrap(), &Bindings::default()).unwrap();
        assert_eq!([0.0, 20.0].map(|x| compiled.sample(x * Vec3::x()).0), [-1.0, -4.0]);

        let scene = load("a.scad").unwrap();
        assert_eq!(scene.sliders(&bindings).params[0].range, [1.0, 5.0]);
        let saved = scene
            .rewritten(&Changes { params, ..Changes::default() })
            .unwrap()
            .files
            .remove(1)
            .after;
        assert_eq!(saved, design.replace("t = 2", "t = 3").replace("false", "true"));

        write("lib.scad", &library.replace("cube(side", "cube(nothing"));
        assert!(load("a.scad").unwrap().digest() != scene.digest());
        let failure = |bindings: &Bindings| {
            load("a.scad").unwrap().bind(bindings).err().map(|error| error.to_string())
        };
        write("a.scad", "t = 1; big = false; cube(1);\nassert(t > 2, \"too thin\");");
        assert!(
            failure(&Bindings::default()).unwrap().contains("too thin")
                && failure(&bindings).is_none()
        );
        write("a.scad", "cube(1);\ncube(;");
        assert!(failure(&Bindings::default()).unwrap().contains("line 2"));
    }
}
