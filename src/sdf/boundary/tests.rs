use std::f64::consts::SQRT_2;

use crate::math::Vec3;
use crate::render::CompiledScene;
use crate::scene::{Bindings, Scene};
use crate::sdf::random_scene::{NodeSet, SceneGenerator};
use crate::testing::{assert_near, compiled};

const STACK: &str = "move z=5 { box 20 20 10 }; move z=-5 { box 20 20 10 }";
const BRACKET: &str = "move 15 0 2 { box 30 20 4 }; move 2 0 15 { box 4 20 30 }";
const CUBE: &str = "intersect { box 20 40 40; box 40 20 40; box 40 40 20 }";

/// The solids are about 20 across, so this is a quarter of a thousandth of their size.
#[track_caller]
fn assert_values(kdl: &str, expected: &[([f64; 3], f64)]) {
    let compiled = compiled(kdl);
    for &(p, value) in expected {
        let found = compiled.sample(p.into()).0;
        assert!((found - value).abs() < 5e-3, "{kdl} at {p:?}: {found} is not {value}");
    }
}

#[test]
fn hidden_faces_make_no_walls() {
    let walls = [([0.0; 3], 8.4), ([9.2, 0.0, 0.0], -0.8), ([10.0; 3], 0.0), ([8.4; 3], 0.0)];
    assert_values(&format!("hollow 1.6 {{ {STACK} }}"), &walls);
    assert_values(&format!("shell 1.6 {{ offset -0.8 {{ {STACK} }} }}"), &walls);
    assert_values(&format!("shell 2 {{ offset 1 {{ {STACK} }} }}"), &[([0.0; 3], 10.0)]);
    assert_values("hollow 1 { revolve { move x=5 { rectangle 10 20 } } }", &[([0.0; 3], 9.0)]);
    assert_values("hollow 1 { repeat x=4 count=5 { box 4 20 20 } }", &[([2.0, 0.0, 0.0], 7.0)]);
    let halves = "move x=5 { rectangle 10 10 }; move x=-5 { rectangle 10 10 }";
    assert_values(&format!("extrude 4 round=1 {{ {halves} }}"), &[([0.0, 0.0, 2.0], 0.0)]);
    let cross = "polygon { point -9 -1; point 9 -1; point 9 1; point -9 1 }";
    let inset = format!("extrude 9 {{ offset -0.4 {{ {cross}; rotate z=90 {{ {cross} }} }} }}");
    assert_values(&inset, &[([1.0, 0.0, 0.0], -0.6), ([0.0; 3], 0.4 - SQRT_2)]);
}

#[test]
fn a_flush_cut_leaves_no_lid() {
    let plate = "offset 0.2 { subtract { box 20 20 4; extrude 4 { circle 4 } } }";
    assert_values(plate, &[([0.0, 0.0, 2.0], 3.8), ([3.8, 0.0, 0.0], 0.0)]);
}

#[test]
fn offsets_are_measured_from_edges_and_through_warps() {
    let corner = [([12.0; 3], 12f64.sqrt() - 2.0)];
    assert_values(&format!("offset 2 {{ {CUBE} }}"), &corner);
    assert_values("offset 2 { offset -2 { box 20 20 20 } }", &[([10.0; 3], corner[0].1)]);
    let egg = "hollow 1.6 { scale 3 1 1 { sphere 10 } }";
    assert_values(egg, &[([28.4, 0.0, 0.0], 0.0), ([0.0, 8.4, 0.0], 0.0)]);
    // A twisted sheet is a helicoid. Where it slopes at 45°, its value is √2 times its distance.
    let radius = 18.0 / std::f64::consts::PI;
    let sheet = "offset 0.2 { twist 10 { move z=-1 { box 20 20 2 } } }";
    assert_values(sheet, &[([radius, 0.2 / SQRT_2, 0.2 / SQRT_2], 0.0)]);
}

#[test]
fn a_ball_rolls_over_edges_and_keeps_faces() {
    let [inner, outer] = [[4.0, 0.0, 4.0], [0.0; 3]];
    let faces = [([30.0, 0.0, 2.0], 0.0), ([15.0, 10.0, 2.0], 0.0), ([15.0, 0.0, 4.0], 0.0)];
    let filleted = [(inner, 3.0 - 3.0 * SQRT_2), (outer, 0.0), ([30.0, 10.0, 4.0], 0.0)];
    assert_values(&format!("fillet 3 {{ {BRACKET} }}"), &[&faces[..], &filleted].concat());
    // The ball is just as thick as the legs.
    let rounded =
        [(inner, 0.0), (outer, 2.0 * SQRT_2 - 2.0), ([15.0, 10.0, 4.0], 2.0 * SQRT_2 - 2.0)];
    assert_values(&format!("round 2 {{ {BRACKET} }}"), &[&faces[..], &rounded].concat());
    let flat = "extrude 9 { round 1 { fillet 3 { rectangle 20 4; rectangle 4 20 } } }";
    assert_values(flat, &[([2.0, 2.0, 0.0], 3.0 - 3.0 * SQRT_2), ([10.0, 2.0, 0.0], SQRT_2 - 1.0)]);
    let distant = format!("fillet 3 {{ {BRACKET}; move x=2000 {{ sphere 1 }} }}");
    assert_near(compiled(&distant).sample(inner.into()).0, filleted[0].1, 0.03);
    for side in [1.0, 2.0, 3.0, 8.0] {
        let ball = format!("round {} {{ box {side} {side} {side} }}", side / 2.0);
        assert_values(
            &ball,
            &[([side / 2.0, 0.0, 0.0], 0.0), ([0.3 * side, 0.4 * side, 0.0], 0.0)],
        );
    }
    assert!(compiled("round 3 { box 20 20 4 }").sdf.bounds.is_empty());
}

#[test]
fn a_scaled_or_distant_solid_is_measured_alike() {
    let solid = format!("offset 2 {{ {CUBE} }}");
    assert_values(&format!("scale 0.5 {{ {solid} }}"), &[([6.0; 3], 3f64.sqrt() - 1.0)]);
    let expected = [([1e7 + 12.0, 12.0, 12.0], 12f64.sqrt() - 2.0)];
    assert_values(&format!("move x=10000000 {{ {solid} }}"), &expected);
    assert_values(&format!("offset 2 {{ move x=10000000 {{ {CUBE} }} }}"), &expected);
    let tiny = format!("offset 0.1 {{ move x=5e6 {{ scale 0.05 {{ {CUBE} }} }} }}");
    assert_values(&tiny, &[([5e6 + 0.6, 0.6, 0.6], 0.03f64.sqrt() - 0.1)]);
    let speck =
        "offset 2 { subtract { move x=1990 { box 4000 20 20 }; move x=2010 { box 4000 30 30 } } }";
    assert_values(speck, &[([12.0; 3], 12f64.sqrt() - 2.0)]);
}

#[test]
fn a_true_distance_gets_no_boundary() {
    for kdl in [
        "offset 1 { box 9 9 9; sphere 6 }",
        "offset -1 { subtract { box 9 9 9; sphere 6 } }",
        "shell 1 { extrude 9 { star points=5 radius=9 inner=4 } }",
        "shell 1 { elongate x=9 { torus 9 3 } }",
        "hollow 1 { box 9 9 9; move x=20 { box 9 9 9 } }",
        "extrude 2 round=0.2 { text \"O\" size=9 }",
        "fillet 0 { box 9 9 9; sphere 6 }",
        // These have no true distance.
        "shell 0.1 { gyroid period=2 thickness=0.2 }",
        "offset -0.1 { menger; sphere 1 }",
    ] {
        assert!(!compiled(kdl).sdf.shader_key.has_boundaries(), "{kdl}");
    }
}

#[test]
fn a_warp_does_not_widen_the_reach_of_a_repeat_beside_it() {
    let beads = "repeat 0.2 0.2 0.2 { scale 1 1.1 1 { sphere 0.05 } }";
    let kdl = format!(
        "offset 0.8 {{ twist 200 {{ box 1 1 1 }}; intersect {{ box 0.1 0.1 0.1; {beads} }} }}"
    );
    assert_values(&kdl, &[([0.0, 1.3, 0.0], 0.0)]);
}

#[test]
fn thousands_of_copies_are_measured_from_too() {
    let tiles = "hollow 0.1 { repeat x=0.4 z=0.4 count=50 { box 0.4 0.6 0.4 } }";
    assert_values(tiles, &[([0.0; 3], 0.2), ([9.9, 0.0, 0.0], 0.0)]);
}

#[test]
fn a_ball_refuses_what_has_no_true_surface() {
    for (kdl, cause) in
        [("round 0.1 { menger }", "a fractal"), ("fillet 1 { plane; sphere 1 }", "no end")]
    {
        let scene = Scene::from_kdl("test.kdl", kdl).unwrap();
        let error = CompiledScene::new(&scene, &Bindings::default()).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

/// Lines are bisected to find the surface without the contourer's help.
#[test]
fn a_boundary_has_all_of_a_random_solids_surface_and_no_more() {
    let mut found = 0;
    for seed in 0..40 {
        let mut generator = SceneGenerator::new(seed);
        // Warps and lattices take longer.
        let nodes = if seed % 8 == 6 { NodeSet::All } else { NodeSet::Measurable };
        let text = generator.scene(1 + seed as usize % 5, nodes);
        let (preamble, shapes) = text.split_once("{ sphere r }").unwrap();
        let hollow = compiled(&format!("{preamble}{{ sphere r }}\nhollow 0.01 {{ {shapes} }}"));
        let Some(boundary) = hollow.sdf.redistanced.get(&1).and_then(|own| own.surface()) else {
            continue;
        };
        let (solid, slack) = (compiled(&text), boundary.size / 2000.0);
        let is_inside = |p: Vec3| solid.sample(p).0 < 0.0;
        for _ in 0..400 {
            let [mut a, mut b] = [(); 2].map(|()| generator.point_in(&solid.sdf.bounds.grown(0.1)));
            if solid.sdf.bounds.is_empty() || is_inside(a) == is_inside(b) {
                continue;
            }
            if is_inside(b) {
                (a, b) = (b, a);
            }
            for _ in 0..20 {
                let middle = a.lerp(&b, 0.5);
                *(if is_inside(middle) { &mut a } else { &mut b }) = middle;
            }
            assert!(boundary.bvh.closest(a).distance < slack, "{a:?} is missed in\n{text}");
            found += 1;
        }
        for patch in boundary.bvh.patches.iter().step_by(37).filter(|_| !boundary.aabb.is_empty()) {
            let p = patch.at([0.2, 0.5].into()).0;
            assert!(solid.sample(p).0.abs() < slack, "{p:?} is not on\n{text}");
        }
    }
    assert!(found > 2000, "{found}");
}
