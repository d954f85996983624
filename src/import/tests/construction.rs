//! Variables, conditions, children and recursion, and the shapes that are worked out from others.

use nalgebra::vector;

use crate::import::testing::{assert_refused, compiled_with};
use crate::math::Vec3;
use crate::testing::{assert_near, compiled};

fn radius(kdl: &str) -> f64 {
    -compiled(kdl).sample(Vec3::zeros()).0
}

/// Each point has this value, to within `tolerance`.
#[track_caller]
fn assert_values(kdl: &str, tolerance: f64, cases: &[([f64; 3], f64)]) {
    let compiled = compiled(kdl);
    for &(point, expected) in cases {
        let found = compiled.sample(point.into()).0;
        assert!(
            (found - expected).abs() <= tolerance,
            "{kdl} at {point:?}: {found} is not {expected}"
        );
    }
}

#[test]
fn the_language_gives_these_radii() {
    for (kdl, expected) in [
        ("sphere b; let a=2 b=\"a * k\"; param k 3", 6.0),
        ("let a=1; intersect { union { let a=\"a + 8\"; sphere a }; let b=\"a + 4\"; sphere b }", 5.0),
        ("param n 2; if \"n < 1\" { sphere 1 }; else if \"n < 3\" { sphere 2 }; else { sphere 3 }", 2.0),
        ("param on #false; if on { sphere 9 }\nelse { sphere 3 }", 3.0),
        ("subtract { if #false { sphere 9 }; sphere 4 }", 4.0),
        ("function \"f(n)\" \"n < 2 ? 1 : n * f(n - 1)\"; function \"sin(x)\" \"x\"; sphere \"sin(f(4))\"", 24.0),
        ("for p in=\"[[1, 2], [3, 4]]\" { sphere \"p[0] * p[1]\" }", 12.0),
        ("define last list { sphere \"list[len(list) - 1]\" }; last \"[1, 7]\"", 7.0),
        ("define ball a b=\"2 * a\" c=\"a + b\" { sphere c }; ball 2", 6.0),
        ("param a 10; define ball a b=\"2 * a\" { sphere b }; ball 2", 20.0),
        ("define nest n { if \"n > 0\" { scale 2 { nest \"n - 1\" } }; else { sphere 1 } }; nest 5", 32.0),
        ("define twice k { scale k { children } }; define both k { twice 2 { twice k { children 1 } } }
          for k 5 6 { both 3 { sphere 99; let r=k; sphere r } }", 30.0),
        ("define let { sphere 2 }; define else { sphere 3 }; define hull { sphere 1 }; let; else; hull", 3.0),
        ("define wrap { hull { children } }; wrap { mirror x { move x=9 { sphere 2 } } }", 2.0),
    ] {
        assert_near(radius(kdl), expected, 1e-9);
    }
}

#[test]
fn a_scenes_variable_overrides_that_of_a_file_that_it_includes() {
    for own in ["let a=5", "let half=2.5 a=\"2 * half\"", "param a 5"] {
        let compiled = compiled_with(
            &format!("include \"b.kdl\"; {own}"),
            &[("b.kdl", b"let a=1 b=\"2 * a\"; sphere b")],
        );
        assert_eq!(compiled.unwrap().sample(Vec3::zeros()).0, -10.0, "{own}");
    }
}

#[test]
fn mistakes_in_them_are_placed_and_explained() {
    for (kdl, place, words) in [
        ("sphere 1; else { sphere 2 }", "1:11", "has no `if`"),
        ("union { union { let a=1 }; sphere a }", "1:35", "unknown number"),
        ("let a=1; let a=2; sphere a", "1:14", "given twice"),
        ("let \"a\" 1; sphere 1", "1:5", "names with their values"),
        ("children", "1:1", "belongs in a `define`"),
        ("define a { sphere 1 }; a { box 1 1 1 }", "1:24", "has no `children`"),
        ("define a { a }; a", "1:12", "only within an `if`"),
        ("define a { if 1 { a } }; a", "1:12", "nest more than"),
        ("let a=\"[1]\"; sphere \"a[1]\"", "1:21", "no item 1"),
        ("for a in=3 { sphere a }", "1:7", "a list is needed"),
        ("function \"f()\" \"b\"; let a=\"f()\" b=1; sphere a", "1:25", "set only later"),
        ("hull { subtract { box 1 1 1; sphere 0.6 } }", "1:8", "a hull cannot be taken"),
        ("sweep { circle 1 }", "1:1", "holds one `path`"),
        ("extrude 1 { text \"{}\" 1 2 }", "1:18", "places for 1 numbers"),
        ("helix 1 0.1 2 0", "1:1", "`pitch` cannot be 0"),
        ("cylinder 1 1 axis=w", "1:14", "unknown axis"),
    ] {
        assert_refused(compiled_with(kdl, &[]), place, words);
    }
}

#[test]
fn hulls_are_exact_for_corners_and_equal_balls_and_close_for_the_rest() {
    let slope = 0.5f64.sqrt();
    assert_values(
        "hull { box 2 2 2; move 4 4 0 { box 2 2 2 } }",
        1e-6,
        &[([4.0, 0.0, 0.0], 2.0 * slope), ([2.0, 2.0, 0.5], -0.5)],
    );
    assert_values(
        "hull { mirror xz { move 2 0 2 { sphere 1 } } }",
        1e-6,
        &[([0.0, 0.5, 0.0], -0.5), ([4.0, 1.0, 4.0], 2.0)],
    );
    assert_values(
        "hull { for i 0 3 { move i i i { sphere 1 } } }",
        1e-6,
        &[([3.0, 0.0, 0.0], 6f64.sqrt() - 1.0)],
    );
    assert_values(
        "hull { cylinder 1 2; move x=5 { sphere 1 } }",
        1e-3,
        &[([2.0, 0.0, 2.0], 1.0), ([5.6, 0.8, 0.0], 0.0)],
    );
    let slot = "extrude 9 { hull { mirror x { move x=2 { circle 1 } } } }";
    assert_values(slot, 1e-9, &[([0.0, 0.25, 0.0], -0.75), ([5.0, 4.0, 0.0], 4.0)]);
    let cut = "extrude 9 { hull { subtract { rectangle 2 2; move 1 1 0 { rectangle 2 2 } } } }";
    assert_values(cut, 1e-6, &[([1.0, 1.0, 0.0], slope)]);
}

#[test]
fn a_cylinder_takes_an_axis_and_a_base_and_a_reflection_leaves_no_original() {
    assert_values(
        "cone 2 4 axis=z base=1",
        1e-9,
        &[([0.0, 0.0, 0.0], 1.0), ([0.0, 0.0, 7.0], 2.0)],
    );
    assert_values("cylinder 1 4 axis=x", 1e-9, &[([3.0, 0.0, 0.0], 1.0), ([0.0, 3.0, 0.0], 2.0)]);
    assert_values(
        "reflect 1 -1 0 { move x=5 { sphere 1 } }",
        1e-9,
        &[([0.0, 5.0, 0.0], -1.0), ([5.0, 5.0, 0.0], 4.0)],
    );
}

#[test]
fn a_helix_and_a_thread_are_right_handed_and_a_clearance_is_normal_to_the_flanks() {
    // A right-handed turn about Z goes from X to Y as it rises.
    assert_values(
        "helix 2 0.1 4 4 axis=z base=0",
        1e-3,
        &[([2.0, 0.0, 0.0], -0.1), ([0.0, 2.0, 1.0], -0.1)],
    );
    let (pitch, minor) = (1.25, 6.647 / 2.0);
    let flank = [4.0 - 3f64.sqrt() * pitch * 3.0 / 16.0, 0.0, pitch / 4.0];
    let crests = [
        ([4.0, 0.0, 0.0], 0.0),
        ([0.0, 4.0, pitch / 4.0], 0.0),
        ([minor, 0.0, pitch / 2.0], 0.0),
        (flank, 0.0),
    ];
    assert_values("thread 8 4 axis=z", 2e-3, &crests);
    assert_values(
        "thread 8 4 axis=z clearance=0.1",
        2e-3,
        &[([4.1, 0.0, 0.0], 0.0), (flank, -0.1)],
    );
    assert_values("thread 8 4 pitch=-1.25 axis=z", 2e-3, &[([0.0, 4.0, -pitch / 4.0], 0.0)]);
}

#[test]
fn a_sweep_keeps_its_profile_upright_mitres_its_corners_and_twists() {
    let corner = "sweep { path { point 0 0 0; handle 0 0 2; point 0 0 4; handle 2 0 4; point 4 0 4 }; move y=1 { rectangle 1 2 } }";
    assert_values(
        corner,
        1e-5,
        &[([0.0, 3.0, 2.0], 1.0), ([-0.5, 1.0, 4.5], 0.0), ([3.0, 1.0, 4.0], -0.5)],
    );
    let ring = "point 4 0 0; point 0 0 4; point -4 0 0; point 0 0 -4; point 4 0 0";
    let band = format!("sweep twist=180 {{ path {{ {ring} }}; rectangle 2 0.2 }}");
    assert_values(&band, 0.01, &[([-4.0, 0.8, 0.0], -0.1), ([4.0, 0.8, 0.0], 0.7)]);
    let twisted = "sweep twist=90 { path { point 0 0 0; point 0 0 9 }; move x=2 { circle 0.5 } }";
    assert_values(twisted, 1e-3, &[([2.0, 0.0, -1.0], 1.0), ([0.0, 2.0, 10.0], 1.0)]);
}

#[test]
fn a_text_shows_numbers_and_is_aligned() {
    let bounds =
        |text: &str| compiled(&format!("param d 8; extrude 1 {{ text {text} }}")).sdf.bounds;
    assert_eq!(bounds("\"M{} x {:.2}\" d \"d / 8\""), bounds("\"M8 x 1.00\""));
    let [left, right] =
        ["left valign=baseline", "right valign=top"].map(|how| bounds(&format!("HH align={how}")));
    assert!(
        (left.min.xy() - vector![0.12, 0.0]).amax() < 0.05
            && (right.max.xy() - vector![-0.12, 0.0]).amax() < 0.05
    );
}

#[test]
fn a_drawing_is_in_millimetres_with_its_holes_strokes_and_transforms_however_it_is_saved() {
    let svg = r#"<svg xmlns="http://www.w3.org/2000/svg" width="4cm" height="2cm" viewBox="0 0 400 200">
        <g transform="translate(100)"><path fill-rule="evenodd" d="M0 0H100V100H0Z M30 30H70V70H30Z"/></g>
        <line x1="250" y1="150" x2="350" y2="150" stroke="red" stroke-width="20"/><text>a</text></svg>"#;
    let utf16: Vec<_> =
        format!("\u{feff}{svg}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [svg.as_bytes(), &utf16] {
        let compiled = compiled_with("extrude 99 { svg \"a.svg\" }", &[("a.svg", bytes)]).unwrap();
        for (point, expected) in
            [([15.0, 15.0], 2.0), ([11.0, 15.0], -1.0), ([30.0, 5.0], -1.0), ([15.0, 23.0], 3.0)]
        {
            assert_near(compiled.sample(vector![point[0], point[1], 0.0]).0, expected, 1e-3);
        }
    }
    assert_refused(
        compiled_with("extrude 1 { svg \"a.svg\" }", &[("a.svg", b"<svg")]),
        "1:17",
        "cannot read `a.svg`",
    );
}
