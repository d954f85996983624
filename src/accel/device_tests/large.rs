//! Culled tapes, short instructions, instances and mended grids.

use super::{POINTS, check_loaded, loaded, readings};
use crate::accel::EvalMethod;
use crate::math::{Aabb, Vec3};
use crate::render::CompiledScene;
use crate::scene::{Bindings, Scene};
use crate::sdf::Encoding;
use crate::testing::{compiled, queue};

fn scattered(count: usize, seed: f64, shape: &str) -> String {
    let place = r#""2 * rand(k) - 1" "2 * rand(-k) - 1" "rand(k + 0.5) / 4""#;
    format!("for i 0 {count} {{ let k=\"i + {seed}\"; move {place} {{ {shape} }} }}")
}

fn check(compiled: &CompiledScene) {
    assert!(!compiled.sdf.segments.is_empty());
    let evaluator = loaded(&queue(), compiled, EvalMethod::Grid, usize::MAX);
    let points = (Aabb::cube(8.0), POINTS);
    // With guards, values are promised only at the half of the points that are sought near the surface.
    let least = if compiled.sdf.shader_key.has_lipschitz() { POINTS / 3 } else { POINTS / 2 };
    assert!(check_loaded([compiled; 2], (&evaluator, EvalMethod::Grid), points, "") > least);
}

#[test]
fn a_culled_tape_agrees_with_the_cpu() {
    let pair = "intersect { box 0.1 0.1 0.1; sphere 0.06 }";
    let solid = [scattered(1500, 0.1, "sphere 0.03"), scattered(200, 0.2, pair)].join(";");
    // The cutters are a bracket that is too long to be culled as one.
    let cutters = scattered(1100, 0.3, "box 0.03 0.03 0.2");
    let others = scattered(1100, 0.4, "sphere 0.02");
    check(&compiled(&format!(
        "subtract smooth=0.01 {{ union smooth=0.03 {{ {solid} }}; union smooth=0.02 {{ {cutters} }}; {others} }}"
    )));
}

#[test]
fn a_culled_tape_of_domain_ops_agrees_with_the_cpu() {
    let bars = scattered(
        400,
        0.1,
        "twist 300 { for j 0 9 { move y=\"j / 200\" { box 0.03 0.01 0.01 } } }",
    );
    check(&compiled(&format!("union smooth=0.01 {{ {bars} }}")));
}

#[test]
fn a_row_has_short_instructions_and_agrees_with_the_cpu() {
    let (balls, boxes) =
        (scattered(8000, 0.1, "sphere 0.01"), scattered(300, 0.2, "box 0.03 0.02 0.01"));
    let row = compiled(&format!("union smooth=0.01 {{ {balls} }}; {boxes}"));
    assert_eq!(row.sdf.shader_key.encoding, Encoding::Short);
    check(&row);
}

#[test]
fn a_mended_grid_agrees_with_the_cpu_where_a_shape_was_and_is() {
    let balls = scattered(4200, 0.1, "sphere 0.015");
    let text = format!(
        "param x -0.6; param y 0; move z=1 {{ sphere 0.1 }}
        subtract smooth=0.01 {{
            union smooth=0.02 {{ {balls}; move x 0 0.6 {{ sphere 0.05; move x=0.06 {{ sphere 0.04 }} }}; move 0 0.6 0.6 {{ box 0.4 0.4 0.4 }} }}
            move 0 y 0.6 {{ sphere 0.05 }}
        }}"
    );
    let (queue, scene) = (queue(), Scene::from_kdl("test.kdl", &text).unwrap());
    let mut compiled = CompiledScene::new(&scene, &Bindings::default()).unwrap();
    let mut evaluator = loaded(&queue, &compiled, EvalMethod::Grid, usize::MAX);
    let packed = evaluator.tapes.capacity();
    // Into empty space, into a solid and out again. A cutter may leave the grid, but for a body it is built anew.
    for (x, y, looked_at, is_mended) in [
        (0.6, 0.0, [0.6, 0.0, 0.6], true),
        (0.6, 0.6, [0.0, 0.6, 0.6], true),
        (0.6, 0.0, [0.0, 0.6, 0.7], true),
        (0.6, 20.0, [0.0, 0.0, 0.2], true),
        (0.6, 30.0, [0.0, 0.0, 0.2], true),
        (3.0, 0.0, [3.0, 0.0, 0.6], false),
    ] {
        let params = vec![("x".to_owned(), x), ("y".to_owned(), y)];
        let [revision, _] =
            compiled.revise(&scene, &Bindings { params, ..Bindings::default() }).unwrap();
        let before = evaluator.info.grid_max;
        evaluator.revise(&queue, &compiled.sdf, EvalMethod::Grid, &revision).unwrap();
        // A new build would leave a packed pool, which has no room to spare.
        let has_room = evaluator.tapes.capacity() > packed + packed / 5;
        assert_eq!(evaluator.info.grid_max == before && has_room, is_mended);
        let points = (Aabb::around(looked_at.into(), Vec3::repeat(0.2)), POINTS / 8);
        assert!(check_loaded([&compiled; 2], (&evaluator, EvalMethod::Grid), points, "") > 2);
    }
}

#[test]
fn an_instance_has_the_distance_and_the_gradient_of_its_shapes() {
    // A row of balls along X, turned to lie along Z, twice as large, at (40 i, 0, 0).
    let rows = compiled(
        "define row { for j 0 1000 { move x=j { sphere 0.25 } } }
        for i 0 120 { move x=\"40 * i\" { rotate y=-90 { scale 2 { row } } } }",
    );
    assert_eq!((rows.sdf.shape_count, rows.sdf.unrolled_shapes), (120, 120_000));
    let (centre, normal) = (Vec3::new(80.0, 0.0, 14.0), Vec3::new(0.6, 0.0, 0.8));
    let points = [0.51, 0.49, 0.9].map(|distance| centre + distance * normal);
    let empty = Vec3::new(70.0, 0.0, 14.0);
    for method in [EvalMethod::Grid, EvalMethod::Plain] {
        let found = readings(&rows, method, &[points[0], points[1], points[2], empty]);
        assert!((found[0].0 - 0.01).abs() < 1e-4 && (found[1].0 + 0.01).abs() < 1e-4, "{found:?}");
        assert!((found[0].2 - normal).norm() < 0.02, "{found:?}");
        assert!(found[2].1 > 0.0 && found[3].1 > 0.0 && found[3].1 <= 9.5 + 1e-3, "{found:?}");
    }
}
