mod bulk;
mod construction;
mod large;
mod manual;
mod openscad;
mod programming;

use std::convert::identity;

use super::testing::assert_refused;
use super::{Format, builtin};
use crate::error::Result;
use crate::scene::graph::SceneGraph;
use crate::scene::limits::MAX_DEPTH;
use crate::scene::{Bindings, Scene, Sources};
use crate::sdf::Generality;
use crate::sdf::{Sdf, cpu};
use crate::testing::assert_near;

fn bound(format: Format, bytes: &[u8]) -> Result<SceneGraph> {
    let graph = Scene::parse(Sources::new("s".as_ref(), bytes), format, &|_| {})?
        .bind(&Bindings::default())?;
    Sdf::new(&graph, &Default::default(), Generality::Specialized, identity).map(|_| graph)
}

fn value_in(graph: &SceneGraph, p: [f64; 3]) -> f64 {
    cpu::sample(
        graph,
        &Sdf::new(graph, &Default::default(), Generality::Specialized, identity).unwrap(),
        p.into(),
    )
    .0
}

/// The scene graph without its source and spans, to compare two spellings of one scene.
fn meaning(bytes: impl AsRef<[u8]>) -> String {
    let SceneGraph { viewpoint, materials, nodes, .. } =
        bound(Format::Kdl, bytes.as_ref()).unwrap();
    let nodes: Vec<_> = nodes.iter().map(|node| (&node.kind, node.end)).collect();
    format!("{viewpoint:?} {materials:?} {nodes:?}")
}

#[track_caller]
fn assert_text_refused(format: Format, text: &str, place: &str, words: &str) {
    assert_refused(bound(format, text.as_bytes()), &format!("s:{place}"), words);
}

#[test]
fn an_error_shows_its_line_and_a_hint() {
    let error = Scene::from_kdl("cup.kdl", "union {\n    spere 0.5\n}").unwrap_err();
    let expected = "unknown node `spere`\n  ┌─ cup.kdl:2:5\n2 │     spere 0.5\n  │     ^^^^^ did you mean `sphere`?";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn mistakes_in_meaning_are_placed_and_explained() {
    for (text, place, words) in [
        ("", "1:1", "add one"),
        ("// nothing\ncamera", "1:1", "no shapes"),
        ("cube 1 1 1", "1:1", "`box`"),
        ("sphere raduis=1", "1:8", "`radius`"),
        ("sphere 1 color=red", "1:10", "declare `material"),
        ("sphere", "1:1", "needs `radius`"),
        ("box 1 1", "1:1", "takes 3 unnamed numbers, not 2"),
        ("sphere 1 box 1 1 1", "1:10", "put a `;`"),
        ("sphere #true", "1:8", "takes a number"),
        ("sphere -1", "1:8", "greater than 0"),
        ("sphere #nan", "1:8", "finite"),
        ("sphere \"1 / 0\"", "1:8", "finite"),
        ("sphere \"2 * size\"", "1:8", "unknown number or variable `size`"),
        ("sphere radius=1 radius=2", "1:17", "given twice"),
        ("box 1 1 1 round=0.6", "1:11", "at most 0.5"),
        ("sphere 1 material=gold", "1:10", "unknown material"),
        ("material m color=blurple; plane", "1:12", "no colour"),
        ("plane\ncamera { from 1 2 3; to 1 2 3 }", "2:1", "stands on its target"),
        ("plane; sun { direction 0 0 0 }", "1:8", "no length"),
        ("union { camera }", "1:9", "top level"),
        ("move 1 2 3", "1:1", "needs shapes in braces"),
        ("version 2; plane", "1:9", "newer isolume"),
        ("circle 1", "1:1", "`extrude"),
        ("prism 4.5 1 1", "1:7", "whole number from 3"),
        ("union smooth=1 chamfer=1 { plane }", "1:16", "not both"),
        ("mirror q { plane }", "1:8", "\"xz\""),
        ("repeat x=1 count_z=3 { sphere 1 }", "1:12", "`z=1`"),
        ("extrude 1 { polygon { point 0 0; point 1 1 } }", "1:13", "three points"),
        ("extrude 1 { polygon { sphere 1 } }", "1:23", "point, for"),
        ("extrude 1 { text \"漢\" }", "1:18", "has no '漢'"),
        ("tube 1 { handle 0 0 0 }", "1:10", "between two points"),
        ("box_fold", "1:1", "step of a `hybrid`"),
        ("hybrid { }", "1:1", "needs steps"),
        ("kifs faces=6", "1:6", "4, 8 or 20"),
        ("formula", "1:1", "its code or a `file`"),
        ("formula \"length(p\"", "1:9", "brackets do not match"),
        ("formula \"#import <a>\"", "1:9", "directive"),
        ("formula \"float d = p.x;\"", "1:1", "`return`"),
        ("repeat count=3 { plane }", "1:1", "needs a spacing"),
        ("for i 0 0 { plane }", "1:1", "no turns"),
        (
            "define b r { sphere r }\nfor i 0 9 {\nb \"5 - i\" }",
            "1:21",
            "call at s:3\n  = in turn 5 of the loop at s:2",
        ),
        ("material m { gradient }; plane", "1:14", "no direction"),
        ("material m { noise { add { } } }; plane", "1:22", "holds one pattern"),
        ("define peg h { plane }; peg", "1:25", "needs `h`"),
        ("define peg h { plane }; peg 1 2", "1:31", "too many"),
        ("define peg h { plane }; pag 1", "1:25", "`peg`"),
        ("up x; plane", "1:4", "\"y\" or \"z\""),
        ("for i 0 1e9 { plane }", "1:1", "too large"),
        ("for i 0 9000 { for j 0 9000 { } }", "1:1", "too large"),
    ] {
        assert_text_refused(Format::Kdl, text, place, words);
    }
}

#[test]
fn slips_in_syntax_are_placed_at_any_depth_and_say_what_to_type() {
    for (line, column, words) in [
        ("sphere .5", 8, "as in 0.5"),
        ("move 0 .5 0 { plane }", 8, "as in 0.5"),
        ("sphere 1,5", 8, "with a point"),
        ("move [1,2,3] { plane }", 6, "with spaces"),
        ("material m color=#ff0000", 12, "in quotes"),
        ("sphere 2*r", 8, "in quotes"),
        ("sphere 5mm", 8, "without a unit"),
        ("sphere(1)", 1, "without brackets"),
        ("sphere radius=", 8, "right after the `=`"),
        ("text 'hi'", 6, "double quotes"),
        ("sphere true", 8, "needs quotes"),
        ("# a comment", 1, "`//`"),
        ("{ plane }", 1, "same line"),
        ("union { plane } plane", 17, "`;`"),
        ("sphere \"1", 8, "never closed"),
    ] {
        assert_text_refused(
            Format::Kdl,
            &format!("plane\n{line}\nplane"),
            &format!("2:{column}"),
            words,
        );
        let nested = format!("union {{ union {{\n{line}\n}} }}");
        assert_text_refused(Format::Kdl, &nested, &format!("2:{column}"), words);
    }
    assert_text_refused(Format::Kdl, "plane\nunion {\nplane", "2:7", "never closed");
    assert_text_refused(Format::Kdl, "plane\n}", "2:1", "closes nothing");
}

#[test]
fn comments_and_switched_off_parts_are_passed_over() {
    let stars = format!("/*{}*/ union {{ sphere 1 }}", "* ".repeat(1_000_000));
    let disabled = format!("{}{}\nunion {{ sphere 1 }}", "/-union { ".repeat(200), "}".repeat(200));
    for text in [
        "union { sphere /* { \n */ 1 } // }",
        "/-plane\nunion { /-box 1 1 1; sphere 1 /-2; /-move { plane } }",
        "union /-{ plane } { sphere 1 }",
        "union /-smooth=1 { sphere 1 };;",
        "/-\nplane \\\n { plane }\nunion \\ // more\n { sphere 1; /- }\n/-",
        &stars,
        &disabled,
    ] {
        assert_eq!(meaning(text), meaning("union { sphere 1 }"));
    }
}

#[test]
fn files_as_editors_save_them_read_like_clean_ones() {
    let clean = "// é\nmaterial \"crème\" color=\"red\"\nunion {\n\tsphere 1 material=\"\"\"\n\tcrème\n\t\"\"\"\n}\n";
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}").encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    for saved in [
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.replace("\"\n", "\"  \n").into_bytes(),
        clean.replace("sphere 1", "sphere\u{a0}1").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_eq!(meaning(saved), meaning(clean));
    }
    assert_text_refused(Format::Kdl, "\u{feff}plane\r\n/* é */ spere 1\r\n", "2:9", "`sphere`");
}

#[test]
fn loops_unroll_into_their_parent() {
    assert_eq!(
        meaning("subtract { for i 1 3 { for j 0 i { sphere \"10 * i + j\" } } }"),
        meaning("subtract { sphere 10; sphere 20; sphere 21 }"),
    );
}

#[test]
fn params_and_time_are_bound_late() {
    let scene = Scene::from_kdl("s", "param a 1; param b \"2 * a\"; sphere \"b + t\"").unwrap();
    let radius = |time, name: &str| {
        let graph = scene.bind(&Bindings {
            time,
            params: vec![(name.to_owned(), 5.0)],
            ..Bindings::default()
        });
        graph.map(|graph| -value_in(&graph, [0.0; 3]))
    };
    assert_eq!((radius(0.0, "a").unwrap(), radius(0.5, "b").unwrap()), (10.0, 5.5));
    assert!(radius(0.0, "c").unwrap_err().to_string().contains("no param `c`"));
}

#[test]
fn css_colours_are_srgb_and_triples_are_linear() {
    let kdl = b"material a color=\"#808080\"; material b { color 0.5 0.5 0.5 }; plane";
    let materials = bound(Format::Kdl, kdl).unwrap().materials;
    assert_near(materials[0].params.color.x, 0.2159, 1e-4);
    assert_eq!(materials[1].params.color.x, 0.5);
}

#[test]
fn the_examples_and_the_benchmarks_are_valid() {
    for folder in ["scenes", "benchmarks"] {
        for file in std::fs::read_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            let graph = Scene::load(file.unwrap().path()).unwrap().bind(&Bindings::default());
            Sdf::new(&graph.unwrap(), &Default::default(), Generality::Specialized, identity)
                .unwrap();
        }
    }
    let gallery = builtin::GALLERY.iter().map(|(scene, _)| scene);
    assert!(gallery.chain(&builtin::SUITE).all(|scene| scene.read().is_ok()));
}

const UNMOVED: &str = "[1,0,0,0, 0,1,0,0, 0,0,1,0]";

fn json_shape(matrix: &str, sdfs: &str) -> String {
    format!(r#"{{"nodeType": "primitive", "matrix": {matrix}, "color": [1,0,0], {sdfs}}}"#)
}

fn json_ball(matrix: &str) -> String {
    json_shape(matrix, r#""primitiveType": "sphere", "radius": 1"#)
}

fn json_join(matrix: &str, mode: &str, left: &str, right: &str) -> String {
    format!(
        r#"{{"nodeType": "binaryOperator", "matrix": {matrix}, "blendMode": "{mode}",
        "blendRadius": 0, "leftChild": {left}, "rightChild": {right}}}"#
    )
}

fn json_value(json: &str, p: [f64; 3]) -> f64 {
    value_in(&bound(Format::Json, json.as_bytes()).unwrap(), p)
}

#[test]
fn json_matrices_accumulate_as_parent_times_node() {
    // The ball's matrix acts first, so the parent's turn does not swing it.
    let ball = json_ball("[1,0,0,-5, 0,1,0,0, 0,0,1,0]");
    let json = json_join("[0,-1,0,0, 1,0,0,0, 0,0,1,-2]", "union", &ball, &ball);
    assert_near(json_value(&json, [5.0, 0.0, 2.0]), -1.0, 1e-12);
}

#[test]
fn json_shapes_follow_the_format() {
    let cone = json_shape(UNMOVED, r#""primitiveType": "cone", "radius": 1, "height": 4"#);
    assert_near(json_value(&cone, [0.0, 3.0, 0.0]), 1.0, 1e-12);
    let hollow = json_join(UNMOVED, "sub", &cone, &json_ball(UNMOVED));
    assert_near(json_value(&hollow, [0.0; 3]), 1.0, 1e-12);

    let sdfs = r#""primitiveType": "box", "sides": [2,2,2], "bevel": [2,0,0,0], "round_x": 0, "round_y": 0"#;
    let bevelled = json_shape(UNMOVED, sdfs);
    assert_near(json_value(&bevelled, [1.0, 0.0, 1.0]), 2f64.sqrt() - 1.0, 1e-12);
    assert_near(json_value(&bevelled, [1.0, 0.0, -1.0]), 0.0, 1e-12);
}

#[test]
fn mistakes_in_json_are_placed_and_explained() {
    let ball = json_ball(UNMOVED).replace(", \"", ",\n\"");
    for (text, place, words) in [
        (ball.replace("\"radius\": 1", "\"radius\": -1"), "5:11", "greater than 0"),
        (ball.replace("\"radius\": 1", "\"radius\": \"1\""), "5:11", "a finite number"),
        (ball.replace("radius", "raduis"), "5:8", "unknown field `raduis`"),
        (ball.replace("sphere", "sphear"), "4:18", "`sphere`"),
        (ball.replace("[1,0,0]", "[1,0]"), "3:10", "3 finite numbers"),
        (ball.replace("[1,0,0,0", "[2,0,0,0"), "2:11", "not rigid"),
        (ball.replace('}', ""), "5:11", "ends too early"),
        ("[]".to_owned(), "1:2", "expected a node"),
    ] {
        assert_text_refused(Format::Json, &text, place, words);
    }
}

#[test]
fn both_formats_nest_to_the_limit_and_no_further() {
    let kdl = |depth| format!("{}sphere 1{}", "union {".repeat(depth), "}".repeat(depth));
    let json = |depth: usize| {
        let ball = json_ball(UNMOVED);
        let join = json_join(UNMOVED, "union", "@", &ball);
        let (before, after) = join.split_once('@').unwrap();
        format!("{}{ball}{}", before.repeat(depth - 1), after.repeat(depth - 1))
    };
    for (format, text) in [(Format::Kdl, &kdl as &dyn Fn(usize) -> String), (Format::Json, &json)] {
        bound(format, text(MAX_DEPTH).as_bytes()).unwrap();
        let error = bound(format, text(MAX_DEPTH + 1).as_bytes()).unwrap_err();
        assert!(error.to_string().contains("more than 4096 deep"));
    }
}

#[test]
fn annotations_newlines_and_slashdashes_mean_what_kdl_says() {
    let plain = meaning("sphere 1\nbox 1 2 3 round=0.5");
    for text in [
        "(shape)sphere (f64)1\n( \"a b\" /**/ ) box (mm) 1 2 3 round=(u8)0.5",
        "sphere 1/-2\nbox 1 2 \"3\"/-{ cone } round=0.5/-x=(t)1",
        "sphere \\ /* a */ // b\n1\nbox 1 2 3 round=0.5 \\",
    ] {
        assert_eq!(meaning(text), plain, "{text}");
    }
    for newline in ['\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'] {
        let text = format!("// a remark{newline}sphere 1{newline}box 1 \\{newline}2 3 round=0.5");
        assert_eq!(meaning(text), plain, "{newline:?}");
    }
}

#[test]
fn text_that_would_be_misread_is_refused_with_what_to_type() {
    for (text, place, words) in [
        ("twist (rad)1 { box 1 1 1 }", "1:7", "`(rad)` would not convert"),
        ("param w 4; sphere (w+w)-1", "1:19", "an expression goes in quotes"),
        (r#"mesh r"a.stl""#, "1:6", "drop the `r`"),
        ("formula r#\"\nreturn 1;\n\"#", "1:10", "drop the `r`"),
        ("formula \"\nreturn 1;\n\"", "1:9", "a line that ends with `\"\"\"`"),
        (r#"mesh "parts\part.stl""#, "1:6", "backslash"),
        (r#"mesh "parts\new.stl""#, "1:6", "backslash"),
        (r#"include "parts\\a.kdl""#, "1:9", "backslash"),
        (r#"mesh "C:\""#, "1:6", "backslash"),
        (r#"include "parts/a.kdl""#, "1:9", "/parts/a.kdl; a path starts"),
        ("param n 3; extrude 1 { text n }", "1:29", "`n` is a param"),
        ("zzzzzzzz 1", "1:1", ", area_light"),
    ] {
        assert_text_refused(Format::Kdl, text, place, words);
    }
    assert!(bound(Format::Kdl, b"param n 3; extrude 1 { text \"n\"; text m } // caf\xe9").is_ok());
    let error = bound(Format::Kdl, b"extrude 1 { text \"caf\xe9\" }").unwrap_err().to_string();
    assert!(error.contains("not UTF-8") && error.contains("Windows-1252"), "{error}");

    let many: String = (0..130).map(|number| format!("material m{number}\n")).collect();
    assert_text_refused(
        Format::Kdl,
        &(many + "sphere 1 material=zzzzzzzz"),
        "131:10",
        "and 10 more",
    );
}
