use nalgebra::vector;

use super::random_scene::{NodeSet, SceneGenerator};
use super::tape::VmRequirements;
use super::{Sdf, source, unrolled};
use crate::math::{Aabb, Vec3};
use crate::scene::graph::{Geometry, NodeKind};
use crate::scene::schema::Preset;
use crate::testing::{assert_near, compiled};

fn value(kdl: &str, p: [f64; 3]) -> f64 {
    compiled(kdl).sample(p.into()).0
}

#[test]
fn primitives_give_their_true_distances() {
    let root2 = 2f64.sqrt();
    for (kdl, p, expected) in [
        ("sphere 2", [0.0, 3.0, 4.0], 3.0),
        ("box 2 4 6", [0.0, 0.0, 0.0], -1.0),
        ("box 2 4 6", [2.0, 3.0, 0.0], root2),
        ("box 2 2 2 round=0.5", [1.0, 0.0, 0.0], 0.0),
        ("box 2 2 2 round=0.5", [1.0, 1.0, 0.0], 0.5 * root2 - 0.5),
        ("cylinder radius=1 height=4", [0.0, 3.0, 0.0], 1.0),
        ("cylinder radius=1 height=4", [0.0, 3.0, 2.0], root2),
        ("cone radius=1 height=1", [0.0, 1.5, 0.0], 1.0),
        ("cone radius=1 height=1", [1.0, 0.5, 0.0], 0.5 * root2),
        ("cone radius=1 height=2 top=1", [0.5, 0.0, 0.0], -0.5),
        ("capsule radius=0.5 height=2", [0.0, 2.0, 0.0], 0.5),
        ("torus 2 0.5", [0.0, 0.0, 0.0], 1.5),
        ("torus 2 0.5", [0.0, 0.0, 2.0], -0.5),
        ("plane", [7.0, -3.0, 9.0], -3.0),
        ("up z; plane", [7.0, -3.0, 9.0], 9.0),
        ("ellipsoid 3 1 2", [5.0, 0.0, 0.0], 2.0),
        ("ellipsoid 3 1 2", [0.0, 0.5, 0.0], -0.5),
        ("prism sides=6 radius=2 height=9", [0.0, 0.0, 3.0], 1.0),
        ("prism sides=6 radius=2 height=9", [2.0, 0.0, 0.0], 2.0 - 3f64.sqrt()),
        ("pyramid base=2 height=1", [1.0, 0.5, 0.0], 0.5 * root2),
        ("pyramid base=2 height=1", [2.0, -0.5, 2.0], root2),
        ("octahedron 3", [2.0, -2.0, 2.0], 3f64.sqrt()),
        ("round_cone radius=1 height=4 top=0.5", [0.0, 3.0, 0.0], 0.5),
        ("link ring=1 tube=0.25 height=2", [0.0, 2.0, 1.0], 0.75),
        ("gyroid period=2 thickness=0.2", [4.0, 0.0, -2.0], -0.1),
        ("tube 0.5 { point -1 0 0; handle 0 2 0; point 1 0 0 }", [0.0, 3.0, 0.0], 1.5),
        ("tube 0.5 { point 0 0 0; point 1 1 0 radius=1; point 2 0 0 }", [1.0, 1.0, 0.0], -1.0),
        ("extrude 2 { star points=5 radius=2 inner=1 }", [0.0, 3.0, 2.0], root2),
        ("extrude 9 { polygon { point 0 0; point 0 2; point 2 0 } }", [2.0, 2.0, 0.0], root2),
        ("revolve 2 { circle 0.5 }", [0.0, 0.0, 0.0], 1.5),
        ("menger", [0.0, 0.0, 0.0], root2 / 3.0),
    ] {
        assert!((value(kdl, p) - expected).abs() < 1e-9, "{kdl} at {p:?}");
    }
}

#[test]
fn rotation_is_right_handed_about_x_then_y_then_z() {
    // +Y turns to +Z about X, on to +X about Y, and back to +Y about Z.
    let turned =
        |angles: &str, p| value(&format!("rotate {angles} {{ move y=2 {{ sphere 1 }} }}"), p);
    assert_near(turned("x=90", [0.0, 0.0, 2.0]), -1.0, 1e-12);
    assert_near(turned("x=90 y=90", [2.0, 0.0, 0.0]), -1.0, 1e-12);
    assert_near(turned("90 90 90", [0.0, 2.0, 0.0]), -1.0, 1e-12);
}

#[test]
fn smooth_joins_follow_the_formula_in_local_units() {
    let pair = "move -2 0 0 { sphere 1 }; move 2 0 0 { sphere 1 }";
    assert_near(value(&format!("union smooth=0.8 {{ {pair} }}"), [0.0; 3]), 0.8, 1e-12);
    assert_near(value(&format!("intersect smooth=0.8 {{ {pair} }}"), [0.0; 3]), 1.2, 1e-12);
    assert_near(value("subtract smooth=0.8 { sphere 3; sphere 1 }", [2.0, 0.0, 0.0]), -0.8, 1e-12);
    let scaled = format!("scale 10 {{ union smooth=0.8 {{ {pair} }} }}");
    assert_near(value(&scaled, [0.0; 3]), 8.0, 1e-12);
}

#[test]
fn modifiers_follow_their_formulas() {
    let quarter = 2.0 / std::f64::consts::PI;
    for (kdl, p, expected) in [
        ("union chamfer=1 { plane; rotate z=-90 { plane } }", [0.75, 0.25, 0.0], 0.0),
        ("morph 0.25 { sphere 1; sphere 5 }", [0.0; 3], -2.0),
        ("morph 1.5 { sphere 1; sphere 5; sphere 7 }", [0.0; 3], -6.0),
        ("scale 2 { offset 0.5 { sphere 1 } }", [0.0; 3], -3.0),
        ("shell 0.2 { sphere 1 }", [0.0; 3], 0.9),
        ("elongate x=4 { sphere 1 }", [4.0, 0.0, 0.0], 1.0),
        // A right-handed quarter turn about Y takes +X to -Z.
        ("twist 90 { move 2 1 0 { sphere 0.5 } }", [0.0, 1.0, -2.0], -0.5),
        ("bend 90 { move y=1 { sphere 0.1 } }", [quarter, quarter, 0.0], -0.1),
        ("bend 90 { move y=3 { sphere 0.1 } }", [quarter, -quarter, 0.0], -0.1),
        ("taper 0.5 { cylinder 2 9 }", [1.0, 1.0, 0.0], 0.0),
        ("mirror xz { move -2 0 3 { sphere 1 } }", [2.0, 0.0, -3.0], -1.0),
        ("repeat_around 4 { move x=2 { sphere 1 } }", [0.0, 0.0, 2.0], -1.0),
        ("extrude 9 { repeat_around 4 { move x=2 { circle 1 } } }", [0.0, 2.0, 0.0], -1.0),
        ("repeat x=2 count=4 { sphere 0.5 }", [5.0, 0.0, 0.0], 1.5),
        // Each copy lies three cells from its own, and is longer than one.
        ("repeat x=1 { move x=3.25 { rotate z=90 { capsule 0.1 2 } } }", [100.0, 1.0, 0.0], 0.9),
        ("repeat x=1 count=2 { move x=3 { box 4 1 1 } }", [6.0, 0.0, 0.0], 0.5),
    ] {
        assert!((value(kdl, p) - expected).abs() < 1e-9, "{kdl} at {p:?}: {}", value(kdl, p));
    }
}

/// An estimate has no proven bound, so this marches rays and looks for solid within their steps.
/// One ray in 500 may cut a thread of a Mandelbulb's dust.
#[test]
fn the_default_slopes_tear_no_holes_in_fractals() {
    let others = ["mandelbulb power=2", "mandelbox factor=2", "kifs faces=20 factor=2.6"];
    let defaults = Preset::ALL.iter().map(|preset| preset.declaration().example);
    for kdl in defaults.chain(others) {
        let (compiled, mut generator) = (compiled(kdl), SceneGenerator::new(1));
        let NodeKind::Shape(Geometry::Fractal(fractal)) = &compiled.graph.nodes[1].kind else {
            panic!("{kdl}")
        };
        let (close, mut hits, mut tears) = (1e-4 * compiled.sdf.bounds.radius(), 0, 0);
        for _ in 0..2500 {
            let from = 1.5 * compiled.sdf.bounds.radius() * generator.direction();
            let direction = (0.5 * generator.point_in(&compiled.sdf.bounds) - from).normalize();
            let at = |t: f64| compiled.sample(from + t * direction).0;
            // As in `kernels/accel/march.cl`, a longer step stands if what is clear at its end
            // reaches back.
            let mut t = 0.0;
            while t < 2.0 * from.norm() && at(t) > close {
                let clear = at(t) / fractal.slope;
                let reaches_back = |step: &f64| at(t + step) / fractal.slope >= step - clear;
                let step =
                    [3.0 * clear, 1.5 * clear].into_iter().find(reaches_back).unwrap_or(clear);
                let passes_solid = [0.25, 0.5, 0.75].iter().any(|share| at(t + share * step) < 0.0);
                tears += usize::from(passes_solid && at(t + step) > close);
                t += step;
            }
            hits += usize::from(at(t) <= close);
        }
        assert!(hits > 1250 && tears <= 5, "{kdl}: {hits} hits, {tears} tears");
    }
}

/// A Julia set may be dust, so this compares where rays end with where far shorter steps take them.
#[test]
fn rays_leap_over_no_part_of_a_julia_set_or_of_a_low_power() {
    for kdl in [
        "juliabulb",
        "juliabulb -0.4 -0.03 0.87 power=5",
        "juliabulb 0.6 0.6 0.5 power=3",
        "quaternion_julia 0.3 0.6 0.1 0",
        "hybrid radius=1.2 { power 8; move 0.5 0.55 0.6 }",
        "mandelbulb power=1.1",
    ] {
        let (compiled, mut generator) = (compiled(kdl), SceneGenerator::new(1));
        let NodeKind::Shape(Geometry::Fractal(fractal)) = &compiled.graph.nodes[1].kind else {
            panic!("{kdl}")
        };
        let (radius, mut hits, mut leaps) = (fractal.container.ball, 0, 0);
        for _ in 0..300 {
            let from = radius * generator.direction();
            let direction = (0.1 * generator.point_in(&compiled.sdf.bounds) - from).normalize();
            let [found, truth] = [fractal.slope, 16.0].map(|slope| {
                let mut t = 0.0;
                while t < 2.0 * radius {
                    match compiled.sample(from + t * direction).0 {
                        value if value < 5e-4 * radius => break,
                        value => t += value / slope,
                    }
                }
                t.min(2.0 * radius)
            });
            hits += usize::from(truth < 2.0 * radius);
            leaps += usize::from(found > truth + 0.02 * radius);
        }
        assert!(hits > 60 && 50 * leaps <= hits, "{kdl}: {hits} hits, {leaps} leaps");
    }
}

#[test]
fn a_pattern_moves_with_the_node_that_names_it() {
    let red = |shapes: &str| {
        let ramp = "material m { gradient x=1 { stop 0 color=black; stop 10 { color 1 0 0 } } }";
        compiled(&format!("{ramp}; {shapes}")).sample(vector![6.0, 0.0, 0.0]).1.color.x
    };
    assert_near(red("union material=m { move x=5 { sphere 1 } }"), 0.6, 1e-12);
    assert_near(red("move x=5 { sphere 1 material=m }"), 0.1, 1e-12);
    assert_near(red("scale 2 material=m { move x=2.5 { sphere 0.5 } }"), 0.3, 1e-12);
}

#[test]
fn stored_scenes_keep_their_noise() {
    assert_near(value("displace 1 seed=7 { plane }", [0.3, 0.0, -1.7]), -0.412_639_4, 1e-6);
}

#[test]
fn the_innermost_material_wins_and_a_cut_face_takes_the_cutters() {
    let compiled = compiled(
        r#"material "red" color="red"; material "blue" color="blue"
        subtract material="red" { box 2 2 2; move y=1 { sphere 0.5 material="blue" } }"#,
    );
    assert_eq!(compiled.sample(vector![1.0, 0.0, 0.0]).1.color, Vec3::x());
    assert_eq!(compiled.sample(vector![0.0, 0.5, 0.0]).1.color, Vec3::z());
}

#[test]
fn bounds_are_tight_for_plain_shapes() {
    let bounds = compiled("move 1 2 3 { rotate z=90 { box 2 4 6 } }").sdf.bounds;
    assert!((bounds.min - vector![-1.0, 1.0, 0.0]).norm() < 1e-9);
    assert!((bounds.max - vector![3.0, 3.0, 6.0]).norm() < 1e-9);
    assert_eq!(compiled("intersect { plane; sphere 1 }").sdf.bounds.max, vector![1.0, 0.0, 1.0]);
    assert!(compiled("intersect { sphere 1; move x=5 { sphere 1 } }").sdf.bounds.is_empty());
}

#[test]
fn nested_twists_keep_the_box_of_one() {
    let nested = |outer: &str, count| {
        compiled(
            &(format!("{outer} {{ ").repeat(count)
                + "box 1 1 1"
                + &" }".repeat(count * (1 + outer.matches('{').count()))),
        )
        .sdf
        .bounds
    };
    let square = 2f64.sqrt();
    assert!((nested("twist 1", 8).size() - vector![square, 1.0, square]).amax() < 1e-9);
    for outer in ["twist 40 { rotate y=30", "twist 9 { sphere 0.2; union"] {
        assert!((nested(outer, 8).size() - nested(outer, 1).size()).amax() < 1e-9, "{outer}");
    }
    assert!(nested("twist 40 { rotate x=50", 8).size().max() < 2.3);
    assert!(nested("twist 40 { move x=0.1", 8).size().max() < square + 1.6 + 1e-9);
}

#[test]
fn sixteen_bends_can_lie_inside_one_another() {
    let bounds = compiled(&("bend 1 { ".repeat(16) + "sphere 1" + &" }".repeat(16))).sdf.bounds;
    assert!(bounds.size().max() < 3.0);
}

#[test]
fn round_things_get_a_ball_as_well() {
    let radius = |kdl| compiled(kdl).sdf.radius;
    assert_near(radius("move 5 0 0 { scale 2 { mandelbulb power=2 } }").unwrap(), 4.0, 1e-9);
    assert_near(radius("subtract { sphere 2; box 9 1 1 }").unwrap(), 2.0, 1e-9);
    assert_eq!([radius("box 1 1 1"), radius("scale 1 1 3 { mandelbulb }")], [None; 2]);
}

#[test]
fn a_long_smooth_chain_grows_its_box_by_the_width_once() {
    let bounds = compiled("union smooth=0.5 { for i 0 1000 { sphere 1 } }").sdf.bounds;
    assert!(bounds.max.x > 1.45 && bounds.max.x <= 1.5, "{bounds:?}");
}

#[test]
fn the_box_and_the_ball_hold_the_solid_of_any_tree() {
    let (space, mut inside) = (Aabb::cube(4.0), 0);
    for seed in 0..600 {
        let mut generator = SceneGenerator::new(seed);
        let text = generator.scene(1 + seed as usize % 5, NodeSet::All);
        let compiled = compiled(&text);
        for _ in 0..if compiled.sdf.plane_count == 0 { 20 } else { 0 } {
            let p = generator.point_near_surface(&compiled, &space);
            if compiled.sample(p).0 <= 0.0 {
                inside += 1;
                let Sdf { bounds, radius, .. } = compiled.sdf;
                let is_in_ball =
                    radius.is_none_or(|radius| (p - bounds.centre()).norm() < radius + 1e-9);
                assert!(bounds.grown(1e-9).holds(p) && is_in_ball, "{p:?} in\n{text}");
            }
        }
    }
    assert!(inside > 1500, "{inside}");
}

#[test]
fn a_chain_needs_no_stack_and_a_deep_comb_no_more_than_a_chain() {
    let comb = format!("{}sphere 1{}", "subtract { sphere 2; ".repeat(500), "}".repeat(500));
    assert_eq!(VmRequirements::of([&compiled(&comb).sdf.body]).brackets, 0);
    let pairs = "union smooth=0.1 { for i 0 50 { subtract { sphere 2; sphere 1 } } }";
    assert_eq!(VmRequirements::of([&compiled(pairs).sdf.body]).brackets, 1);
}

#[test]
fn small_domain_ops_become_leaves_unless_they_need_the_interpreter() {
    let length = |kdl: &str| {
        compiled(&format!("material m {{ noise 1 }}; material n; {kdl}"))
            .sdf
            .body
            .instructions
            .len()
    };
    assert_eq!(
        length("shell 0.1 material=m { twist 9 { extrude 1 { circle 1; rectangle 3 1 } } }"),
        1
    );
    // A pattern inside the warp, two materials, and a loop.
    assert_eq!(length("twist 9 { sphere 1 material=m }"), 3);
    assert_eq!(length("twist 9 { sphere 1 material=n; box 1 2 3 }"), 4);
    assert_eq!(length("repeat x=3 { sphere 1 }"), 3);

    let sdf = compiled("for i 0 500 { move x=i { extrude \"1 + i\" { circle 1 } } }").sdf;
    assert!(sdf.shader_key.compounds.len() == 1 && !sdf.shader_key.has_lipschitz());
}

#[test]
fn a_repeat_is_unrolled_where_a_grid_will_prune_it() {
    let shapes =
        |count| compiled(&format!("repeat x=3 count={count} {{ sphere 1 }}")).sdf.shape_count;
    assert_eq!([8, 9, 2000, 3000].map(shapes), [1, 9, 2000, 1]);
    assert_eq!(
        compiled("repeat x=3 count=2 { sphere 1 }; for i 0 8 { box 1 1 1 }").sdf.shape_count,
        10
    );
    for unpruned in [
        "repeat x=40 { repeat x=3 count=12 { sphere 1 } }",
        "repeat x=40 count=9000 { repeat x=3 count=12 { sphere 1 } }",
        "repeat x=3 count=12 { intersect { plane; move y=-9 { rotate x=180 { plane } } } }",
        "repeat x=3 count=900 { sphere 1; for i 0 100 { move x=1 { for j 0 0 { sphere 1 } } } }",
    ] {
        assert!(compiled(unpruned).sdf.shape_count <= 3, "{unpruned}");
    }
    assert_near(value("repeat x=3 z=4 count=4 { sphere 1 }", [7.5, 0.0, -6.0]), 2.0, 1e-12);
}

#[test]
fn source_depends_on_no_number_and_no_name() {
    let source_of = |name: &str, size: f64| {
        let sdf = compiled(&format!(
            r#"param "size" {size}; material "{name}"
            union smooth=size material="{name}" {{ sphere "size + 1"; rotate x=size {{ box 1 1 1 }} }}
            morph size {{ twist size {{ repeat x="size + 1" {{ sphere 1 }} }}; bend size {{ plane }} }}
            union chamfer=size {{ mandelbulb power="size + 2"; extrude 1 {{ text "{name}" }} }}
            formula "length(p) - size""#
        ))
        .sdf;
        let mut key = crate::gpu::ProgramKey::new("sdf/interpreter.cl");
        source::configure(&mut key, &sdf);
        key.link() + &unrolled::whole(&sdf.body, "run")
    };
    assert_eq!(source_of("harmless", 0.0), source_of("*/#error", 0.7));
}
