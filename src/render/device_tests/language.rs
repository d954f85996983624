//! Pictures of what is hard to march: flush cuts, warps, extreme sizes and users' formulas.

use std::f64::consts::PI;

use super::{
    CENTRE, CLASSIC, FRONT, LINEAR, MASK, SIZE, coverage, render, render_by, share_that_differs,
};
use crate::accel::EvalMethod;
use crate::math::Vec3;
use crate::render::{Pass, RenderSettings};
use crate::scene::Scene;
use crate::scene::graph::{Up, Viewpoint};
use crate::testing::{assert_near, compiled, try_calibrated};

#[test]
fn a_flush_cut_is_a_through_hole_and_a_thin_lid_is_not() {
    let centre = |method, depth: f64, scale: f64| {
        let kdl = format!(
            "camera {{ from {0} {1} 0; to 0 0 0 }}
            scale {scale} {{ subtract {{ box 1 1 1; move y={2} {{ cylinder radius=0.3 height={depth} }} }} }}",
            0.2 * scale,
            3.0 * scale,
            (depth - 1.0) / 2.0,
        );
        render_by(Some(method), &kdl, MASK, 1)[CENTRE.into()][0]
    };
    for method in [EvalMethod::Generated, EvalMethod::Grid, EvalMethod::Plain] {
        for scale in [1e-3, 1.0, 1e4] {
            assert_eq!(
                [1.0, 0.99].map(|depth| centre(method, depth, scale)),
                [0, 255],
                "{method:?} {scale}"
            );
        }
    }
}

#[test]
fn a_cut_wall_far_thinner_than_a_pixel_is_whole_and_a_stretched_cutter_is_its_own_size() {
    let mask = |kdl: &str| {
        render(&format!("{FRONT} {kdl}; move x=2 {{ scale 1 3 1 {{ sphere 0.1 }} }}"), MASK, 1)
    };
    assert!(
        share_that_differs(&mask("subtract { sphere 1; sphere 0.998 }"), &mask("sphere 1")) < 0.005
    );
    let plate =
        |cutter: &str| mask(&format!("rotate x=90 {{ subtract {{ box 3 0.2 3; {cutter} }} }}"));
    assert!(
        share_that_differs(
            &plate("scale 50 1 50 { cylinder 0.01 1 }"),
            &plate("scale 50 { cylinder 0.01 1 }")
        ) < 0.015
    );
}

#[test]
fn a_repeat_equals_its_copies_however_they_are_distorted_or_many() {
    let normals = |kdl: &str| {
        render(&format!("{FRONT} {kdl}"), RenderSettings { pass: Pass::Normal, ..CLASSIC }, 1)
    };
    let streak = "rotate z=45 { scale 20 1 1 { sphere 0.01 } }";
    for (repeat, copies) in [
        (
            format!("offset 0.1 {{ repeat x=1 count=3 {{ {streak} }} }}"),
            format!("offset 0.1 {{ for i -1 2 {{ move x=i {{ {streak} }} }} }}"),
        ),
        (
            "repeat x=1 count=1000000 { sphere 0.4 }".into(),
            "repeat x=1 count=8 { sphere 0.4 }".into(),
        ),
        (
            "subtract { box 5 3 1; repeat x=0.8 y=0.7 count=4 { rotate x=70 { cylinder 0.2 3 } } }".into(),
            "subtract { box 5 3 1; for i 0 4 { for j 0 4 { move \"0.8 * i - 1.2\" \"0.7 * j - 1.05\" 0 { rotate x=70 { cylinder 0.2 3 } } } } }".into(),
        ),
    ] {
        assert!(share_that_differs(&normals(&repeat), &normals(&copies)) < 0.01, "{repeat}");
    }
}

#[test]
fn a_flattened_shape_keeps_its_outline() {
    let round = coverage(&render(&format!("{FRONT} extrude 0.01 {{ circle 1 }}"), MASK, 16));
    let flat = coverage(&render(&format!("{FRONT} scale 1 1 0.005 {{ sphere 1 }}"), MASK, 16));
    assert_near((flat / PI).sqrt(), (round / PI).sqrt(), 0.3);
}

#[test]
fn warps_look_the_same_at_any_size_and_by_every_evaluator() {
    let picture = |method, scale: f64| {
        let kdl = format!(
            "camera {{ from {scale} {scale} {}; to 0 0 0 }}
            scale {scale} {{
                twist 400 {{ box 0.8 1.6 0.1 }}
                move x=-1.2 {{ bend 120 {{ taper 0.5 {{ displace 0.04 size=0.2 {{ cylinder 0.2 2 }} }} }} }}
                move y=-1 {{ repeat x=0.3 {{ rotate z=60 {{ capsule 0.05 0.8 }} }} }}
            }}",
            3.5 * scale
        );
        render_by(Some(method), &kdl, RenderSettings { pass: Pass::Albedo, ..CLASSIC }, 16)
    };
    let plain = picture(EvalMethod::Plain, 1.0);
    for (method, scale) in [
        (EvalMethod::Generated, 1e-3),
        (EvalMethod::Generated, 1e4),
        (EvalMethod::Grid, 1e-3),
        (EvalMethod::Grid, 1e4),
    ] {
        let found = picture(method, scale);
        assert_near(coverage(&found) / coverage(&plain), 1.0, 0.1);
        if method == EvalMethod::Generated {
            assert!(share_that_differs(&plain, &found) < 0.02, "{scale}");
        }
    }
}

#[test]
fn a_fractals_colour_does_not_depend_on_how_the_ray_stepped() {
    // The ramp spans the tolerance, which is 0.015 at this face. The sphere keeps the face clear of
    // the scene's box, where rays start.
    let [long, short] = [1, 8].map(|slope| {
        let ramp = "material m { gradient z=1 { stop 1 color=black; stop 1.03 color=white } }";
        let kdl = format!("{FRONT} {ramp}; menger iterations=1 slope={slope} material=m; move 1 1 2 {{ sphere 0.1 }}");
        render(&kdl, RenderSettings { pass: Pass::Albedo, ..CLASSIC }, 1)[(43, 24)][0]
    });
    assert!(long.abs_diff(short) <= 2 && (150..220).contains(&long), "{long} {short}");
}

#[test]
fn a_wall_far_thinner_than_a_pixel_faces_the_camera_from_either_side() {
    let normals = |from: &str, kdl: &str| {
        render(
            &format!("camera {{ from {from}; to 0 0 0 }}; {kdl}"),
            RenderSettings { pass: Pass::Normal, ..CLASSIC },
            1,
        )[CENTRE.into()]
    };
    for from in ["0.5 1 4", "-0.5 -1 -4"] {
        for thin in ["box 2 2 0.002", "extrude 0.002 { circle 1 }", "shell 0.002 { box 2 2 2 }"] {
            let [found, expected] = [thin, "box 2 2 2"].map(|kdl| normals(from, kdl));
            assert!(
                (0..3).all(|axis| found[axis].abs_diff(expected[axis]) <= 2),
                "{thin} from {from}"
            );
        }
    }
}

#[test]
fn a_fractal_of_a_high_power_is_the_same_however_far_its_orbits_are_followed() {
    let mask = |escape| {
        render(
            &format!(
                "{FRONT} scale 1.4 {{ hybrid radius=1.2 escape={escape} {{ power 24; add_point }} }}"
            ),
            MASK,
            4,
        )
    };
    assert_near(coverage(&mask(4.8)) / coverage(&mask(2.0)), 1.0, 0.03);
}

#[test]
fn a_tight_twist_has_no_holes() {
    // Along the axis of a twisted bar, every ray within half its thickness meets it.
    let mask = render(&format!("{FRONT} twist 2000 {{ box 2 3 0.4 }}"), MASK, 1);
    assert!((8..41).all(|y| (31..34).all(|x| mask[(x, y)][0] == 255)));
}

#[test]
fn degenerate_shapes_give_pictures() {
    let kdl = format!(
        "{FRONT} move x=-2 {{ taper 1 {{ box 1 4 1 }} }}
        bend 0 {{ shell 0.2 {{ morph 0.5 {{ sphere 1; subtract {{ sphere 9; sphere 1 }} }} }} }}
        move x=2 {{ bend 1e6 {{ tube 0.3 {{ point 0 0 0; point 0 0 0 }} }} }}"
    );
    let picture = render(&kdl, CLASSIC, 1);
    // The morph's value is 0 all through a ball that holds the camera.
    assert!(picture.pixels().all(|pixel| (20..235).contains(&pixel[1])));

    let mask = render(&format!("{FRONT} taper 1 {{ box 1 4 1 }}"), MASK, 1);
    assert_eq!([(32, 30), (30, 24), (34, 6)].map(|at| mask[at][0]), [255, 255, 0]);
}

#[test]
fn a_measured_warp_keeps_its_outline_from_afar() {
    // The twist changes no point of the rod, but makes its Lipschitz bound 10.
    let rod = "offset 0.1 { twist 1400 { scale 1 2 1 { cylinder 0.4 0.9 } } }";
    let plain = render(&format!("{FRONT} cylinder 0.5 2 round=0.1"), MASK, 1);
    assert!(share_that_differs(&render(&format!("{FRONT} {rod}"), MASK, 1), &plain) < 0.01);
}

#[test]
fn a_formula_is_a_shape_like_any_other() {
    let scene = |left: &str, right: &str| {
        let kdl = format!(
            "{FRONT} param size 0.4; param größe size
            subtract smooth=0.1 {{ union {{ for i 2 3 {{ move x=-1 {{ {left} }} }}; scale 2 {{ {right} }} }}; box 9 0.3 9 }}"
        );
        render(&kdl, CLASSIC, 4)
    };
    // Each has a helper with the name of a kernel's function, and one has its own `t`.
    let left = r#"formula """
        #define TWICE(x) (2 * (x))
        float sphere(float3 p, float r) { return length(p) - r; } // not }
        float sdf(float3 q) { return sphere(q, TWICE(size) * i / 2 + t); }
        """ { bounds 2 2 2 }"#;
    let right = r#"formula """
        float sdf(float3 p);
        enum { box, torus };
        constant float shift = 0.5f;
        typedef struct { float shift; } Ball;
        float sphere(float3 p, Ball ball) { return length(p - (float3)(ball.shift, box, 0)); }
        float sdf(float3 p) { float t = sphere(p, (Ball){shift}); return t - größe; }
        """"#;
    let expected = scene("sphere 0.8", "move x=0.5 { sphere size }");
    assert!(share_that_differs(&scene(left, right), &expected) < 0.01);
}

#[test]
fn where_a_formula_is_nan_space_is_empty() {
    let kdl = format!(
        "{FRONT} formula \"p.x < 0 ? NAN : length(p) - 1\" {{ bounds 3 3 3 }}; morph 1 {{ formula \"NAN\"; sphere 0.1 }}; formula \"NAN\""
    );
    let mask = render(&kdl, MASK, 1);
    assert_eq!([(26, 24), (38, 24), (60, 24)].map(|at| mask[at][0]), [0, 255, 0]);
}

#[test]
fn a_formula_colours_itself_in_either_language_and_blends_as_it_does() {
    let kdl = format!(
        r#"{FRONT} material red color=red; material lime color=lime; material grey color=gray
        material ramp {{ orbit {{ stop 0 color=black; stop 2 color=blue }} }}
        move y=1 {{ formula language=glsl material=grey """
            vec2 map(vec3 p) {{ return vec2(length(p.yz) - 0.3, floor(p.x + 2.5)); }}
            """ orbit="result.y - 1." {{ id 1 material=red; id 3 material=ramp; bounds 3 1 1 }} }}
        move y=-1 {{ formula """
            float4 sdf(float3 p) {{ return (float4)(length(p.yz) - 0.3f, p.x > 0, 0, 1); }}
            """ color="result.yzw" {{ bounds 3 1 1 }} }}
        union smooth=0.8 {{
            move x=-0.5 {{ formula language=glsl "length(p) - 0.4" color="vec3(1, 0, 0)" }}
            move x=0.5 {{ sphere 0.4 material=lime }}
        }}"#
    );
    let albedo = render(&kdl, RenderSettings { pass: Pass::Albedo, ..LINEAR }, 1);
    let at = |x, y| albedo[(x, y)].0[..3].to_vec();
    assert_eq!([at(18, 10), at(32, 10), at(46, 10)], [[255, 0, 0], [128; 3], [0, 0, 255]]);
    assert_eq!([at(18, 38), at(46, 38)], [[0, 0, 255], [255, 0, 255]]);
    assert!(at(32, 24)[..2].iter().all(|half| half.abs_diff(188) < 6), "{:?}", at(32, 24));
}

#[test]
fn a_compilers_error_points_at_the_users_line() {
    for (kdl, place) in [
        (
            "formula \"p.x\"\nformula \"\"\"\n  float a = 1;\n  return size - a;\n  \"\"\"",
            "test.kdl:4:3",
        ),
        ("plane\n\nformula \"length(p) - size\"", "test.kdl:3:9"),
        ("formula \"\"\"\nfloat a = b;\nreturn size;\n\"\"\"", "test.kdl:3:1"),
    ] {
        let message =
            try_calibrated(&Scene::from_kdl("test.kdl", kdl).unwrap()).unwrap_err().to_string();
        assert!(message.contains(place) && message.contains("'size'"), "{message}");
    }
}

#[test]
fn with_z_up_the_default_view_is_the_same_view_turned() {
    let upright = render("plane; move y=1 { box 1 2 1 }", RenderSettings::default(), 16);
    let turned = "up z; plane; move z=1 { box 1 1 2 }";
    assert!(share_that_differs(&render(turned, RenderSettings::default(), 16), &upright) < 0.05);
    let camera = compiled(turned).camera(Viewpoint::default(), SIZE.aspect()).unwrap();
    assert_eq!((camera.to, camera.up), (Vec3::z(), Up::Z));
}
