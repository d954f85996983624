//! `define`, `include`, and the nodes that hold text.

use std::fs;

use super::value_in;
use crate::error::Result;
use crate::import::testing::assert_refused;
use crate::import::{Format, lettering};
use crate::math::Vec3;
use crate::render::CompiledScene;
use crate::scene::{Bindings, PartChoice, Scene, Sources};
use crate::testing::{assert_near, compiled};

/// The first file is the scene.
fn loaded(files: &[(&str, &[u8])]) -> Result<CompiledScene> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    CompiledScene::new(&Scene::load(folder.path().join(files[0].0))?, &Bindings::default())
}

fn radius(compiled: &CompiledScene) -> f64 {
    -compiled.sample(Vec3::zeros()).0
}

#[test]
fn a_call_takes_arguments_in_order_by_name_or_by_default() {
    let ball = "param unit 100; define ball a b=\"2 * unit\" { sphere \"a + b\" }";
    for (call, expected) in [("ball 1 2", 3.0), ("ball b=5 a=1", 6.0), ("ball 1", 201.0)] {
        assert_eq!(radius(&compiled(&format!("{call}; {ball}"))), expected, "{call}");
    }
    // The caller's variables neither leak in nor are lost.
    let nested =
        format!("{ball}; intersect {{ for unit 1 3 {{ ball unit; sphere \"300 - unit\" }} }}");
    assert_eq!(radius(&compiled(&nested)), 201.0);
}

#[test]
fn a_define_is_one_operand_and_hides_a_built_in_name() {
    assert_eq!(radius(&compiled("define pair { sphere 3; sphere 1 }; subtract { pair }")), 3.0);
    assert_eq!(radius(&compiled("define sphere r { sphere \"2 * r\" }; sphere 2")), 4.0);
    assert_eq!(radius(&compiled("define sun { sphere 7 }; sun")), 7.0);
}

#[test]
fn an_include_brings_shapes_to_its_place_and_yields_to_the_scenes_settings() {
    let compiled = loaded(&[
        ("scene.kdl", b"param r 2; camera fov=10; move x=9 { include \"lib/a.kdl\" }; ball"),
        ("lib/a.kdl", b"param r 1; camera fov=20; sun; include \"b.kdl\"; include \"b.kdl\"; ball"),
        ("lib/b.kdl", b"\xef\xbb\xbfparam d \"2 * r\"\r\ndefine ball { sphere d }\r\n"),
    ])
    .unwrap();
    assert_eq!((radius(&compiled), compiled.sample(9.0 * Vec3::x()).0), (4.0, -4.0));
    assert_eq!((compiled.graph.viewpoint.fov(), compiled.graph.lighting.suns.len()), (10.0, 1));
}

#[test]
fn a_mistake_in_another_file_is_placed_there() {
    let scene = ("scene.kdl", &b"plane\ninclude \"part.kdl\""[..]);
    assert_refused(loaded(&[scene]), "scene.kdl:2:9", "cannot read `part.kdl`");
    for (part, place, words) in [
        ("\nsphere .5", "part.kdl:2:8", "0.5"),
        ("\n\nspere 1", "part.kdl:3:1", "`sphere`"),
        ("union { sphere \"t - 1\" }", "part.kdl:1:16", "greater than 0"),
        ("include \"./scene.kdl\"", "part.kdl:1:9", "include itself"),
    ] {
        assert_refused(loaded(&[scene, ("part.kdl", part.as_bytes())]), place, words);
    }
    let code = ("f.cl", &b"float sdf(float3 p) {\r\n  return (1];\r\n}"[..]);
    assert_refused(
        loaded(&[("scene.kdl", b"formula file=\"f.cl\""), code]),
        "f.cl:2:12",
        "do not match",
    );
}

#[test]
fn cycles_and_explosions_are_refused() {
    let chain = |count: usize, body: &str| -> String {
        let link = |i| format!("define d{i} {{ {} }}\n", body.replace('@', &format!("d{}", i + 1)));
        format!("d0\n{}define d{count} {{ sphere 1 }}", (0..count).map(link).collect::<String>())
    };
    for (text, words) in [
        ("define a { a }; plane".to_owned(), "back to itself"),
        ("define a { b }; define b { union { a } }; plane".to_owned(), "back to itself"),
        (chain(60, "@; @"), "too large"),
        (chain(5000, "@"), "more than 4096 deep"),
        (format!("{}sphere 1{}", "mirror xyz {".repeat(12), "}".repeat(12)), "too large"),
        (format!("{}sphere 1{}", "twist 1 {".repeat(33), "}".repeat(33)), "the limit is 32"),
        ("repeat 0.01 0.01 0.01 { sphere 1 }".to_owned(), "further apart"),
        ("for i 0 1999999 { apollonian }".to_owned(), "fractal steps"),
(format!("{}plane{}", "offset 1 { union smooth=1 { union { plane; plane }; union { plane; union { plane; ".repeat(32), "}}}}".repeat(32)), "the limit is 63"),
("hybrid { for i 0 99 { square } }".to_owned(), "the limit is 64"),
    ] {
        let message = loaded(&[("scene.kdl", text.as_bytes())]).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn text_is_centred_with_capitals_of_its_size_in_any_font() {
    let extent = |font: &[u8]| {
        let scene = b"extrude 1 { text \"HIH\" size=2 font=\"caract\xc3\xa8res/a.TTF\" }";
        loaded(&[("scene.kdl", scene), ("caractères/a.TTF", font)])
            .map(|compiled| compiled.sdf.bounds)
    };
    let [bold, light] =
        [lettering::default_font(), dejavu::sans::extra_light()].map(|font| extent(font).unwrap());
    for bounds in [bold, light] {
        assert_near(bounds.size().y, 2.0, 1e-9);
        assert!(bounds.centre().norm() < 0.01);
    }
    assert!(bold.size().x > 1.1 * light.size().x);
    assert!(extent(b"<html>").unwrap_err().to_string().contains("no font"));
}

#[test]
fn a_letter_has_its_holes_and_an_accent_can_be_typed_either_way() {
    assert!(radius(&compiled("extrude 1 { text O }")) < -0.2);
    assert!(radius(&compiled("extrude 1 { text I }")) > 0.1);
    let [composed, apart] =
        ["é", "e\u{301}"].map(|text| compiled(&format!("extrude 1 {{ text \"{text}\" }}")));
    assert_eq!(composed.sdf.bounds, apart.sdf.bounds);
}

#[test]
fn a_part_is_kept_with_what_cuts_it() {
    let kdl = r#"subtract {
            union { part "left" { move x=-2 { sphere 1 } }; mirror "y" { part "ends" { move y=4 { sphere 1 } } }; sphere 0.5 }
            part "cutter" { move x=-3 { sphere 0.5 } }
        }
        intersect { box 9 9 9; part "right" { move x=2 { part "inner" { sphere 1 } } }; part "clip" { box 9 9 9 } }"#;
    let scene =
        Scene::parse(Sources::new("s".as_ref(), kdl.as_bytes()), Format::Kdl, &|_| {}).unwrap();
    let bind = |part| scene.bind(&Bindings { part, ..Bindings::default() });
    let named = |name: &str| Some(PartChoice::Named(name.into()));
    let places = [[-2.0, 0.0, 0.0], [-2.9, 0.0, 0.0], [0.0, -4.0, 0.0], [0.0; 3], [2.0, 0.0, 0.0]];
    for (part, expected) in [
        (None, [true, false, true, true, true]),
        (named("left"), [true, false, false, false, false]),
        (named("ends"), [false, false, true, false, false]),
        (named("right"), [false, false, false, false, true]),
        (Some(PartChoice::Rest), [false, false, false, true, false]),
    ] {
        let graph = bind(part).unwrap();
        assert_eq!(places.map(|p| value_in(&graph, p) < 0.0), expected);
        assert_eq!(graph.parts, ["left".into(), "ends".into(), "right".into()]);
    }
    let accented = compiled("part \"e\u{301}\u{a0}1\" { sphere 1 }");
    assert_eq!(accented.graph.parts, ["é 1".into()]);
    let error = bind(named("rigt")).unwrap_err().to_string();
    assert!(error.contains("no part `rigt`") && error.contains("`right`"), "{error}");
}
