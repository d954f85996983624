use nalgebra::vector;

use super::random_scene::{Dice, Nodes};
use super::tape::Needs;
use super::{Aabb, source, unrolled};
use crate::scene::model::Vec3;
use crate::testing::{assert_near, world};

fn value(kdl: &str, p: [f64; 3]) -> f64 {
    world(kdl).sample(p.into()).0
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
    ] {
        assert!((value(kdl, p) - expected).abs() < 1e-12, "{kdl} at {p:?}");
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
fn the_innermost_material_wins_and_a_cut_face_takes_the_cutters() {
    let world = world(
        r#"material "red" color="red"; material "blue" color="blue"
        subtract material="red" { box 2 2 2; move y=1 { sphere 0.5 material="blue" } }"#,
    );
    assert_eq!(world.sample(vector![1.0, 0.0, 0.0]).1.color, Vec3::x());
    assert_eq!(world.sample(vector![0.0, 0.5, 0.0]).1.color, Vec3::z());
}

#[test]
fn bounds_are_tight_for_plain_shapes() {
    let bounds = world("move 1 2 3 { rotate z=90 { box 2 4 6 } }").field.bounds;
    assert!((bounds.min - vector![-1.0, 1.0, 0.0]).norm() < 1e-9);
    assert!((bounds.max - vector![3.0, 3.0, 6.0]).norm() < 1e-9);
    assert_eq!(world("intersect { plane; sphere 1 }").field.bounds.max, vector![1.0, 0.0, 1.0]);
    assert!(world("intersect { sphere 1; move x=5 { sphere 1 } }").field.bounds.is_empty());
}

#[test]
fn a_long_smooth_chain_grows_its_box_by_the_width_once() {
    let bounds = world("union smooth=0.5 { for i 0 1000 { sphere 1 } }").field.bounds;
    assert!(bounds.max.x > 1.45 && bounds.max.x <= 1.5, "{bounds:?}");
}

#[test]
fn the_box_holds_the_solid_of_any_tree() {
    let (space, mut inside) = (Aabb::cube(4.0), 0);
    for seed in 0..600 {
        let mut dice = Dice::new(seed);
        let text = dice.scene(1 + seed as usize % 5, Nodes::All);
        let world = world(&text);
        for _ in 0..if world.field.plane_count == 0 { 20 } else { 0 } {
            let p = dice.point_near_surface(&world, &space);
            if world.sample(p).0 <= 0.0 {
                inside += 1;
                assert!(world.field.bounds.grown(1e-9).holds(p), "{p:?} in\n{text}");
            }
        }
    }
    assert!(inside > 1500, "{inside}");
}

#[test]
fn a_chain_needs_no_stack_and_a_deep_comb_no_more_than_a_chain() {
    let comb = format!("{}sphere 1{}", "subtract { sphere 2; ".repeat(500), "}".repeat(500));
    assert_eq!(Needs::of([&world(&comb).field.body]).brackets, 0);
    let pairs = "union smooth=0.1 { for i 0 50 { subtract { sphere 2; sphere 1 } } }";
    assert_eq!(Needs::of([&world(pairs).field.body]).brackets, 1);
}

#[test]
fn source_depends_on_no_number_and_no_name() {
    let source_of = |name: &str, size: f64| {
        let field = world(&format!(
            r#"param "size" {size}; material "{name}"
            union smooth=size material="{name}" {{ sphere "size + 1"; rotate x=size {{ box 1 1 1 }} }}"#
        ))
        .field;
        source::interpreter(&field) + &unrolled(&field.body)
    };
    assert_eq!(source_of("plain", 0.0), source_of("*/ #error", 0.7));
}
