use super::{AdaptiveMesher, Goal, Losses};
use crate::accel::EvalMethod;
use crate::math::{Aabb, Vec3};
use crate::mesh::device_tests::{assert_is_manifold, euler_number};
use crate::mesh::{Lattice, TriangleMesh};
use crate::render::CompiledScene;
use crate::scene::graph::Purpose;
use crate::scene::{Bindings, Scene};
use crate::sdf::random_scene::SceneGenerator;
use crate::testing::{assert_near, compiled, queue};

/// With a cube this far off, the scene is 100 long. Shapes at the origin then take few cells.
const FAR_CUBE: &str = "move x=94.5 { box 1 1 1 }";

fn mesh(compiled: &CompiledScene, goal: Goal) -> (TriangleMesh, Losses) {
    let (queue, lattice) = (queue(), Lattice::new(&compiled.sdf, &Aabb::INFINITE, 256).unwrap());
    let (method, mut done) = (EvalMethod::fastest_for(&compiled.sdf), 0.0);
    let mesher = AdaptiveMesher::new(&queue, &compiled.sdf, method, lattice).unwrap();
    let advance = |share| {
        done += share;
        Ok(())
    };
    let found = mesher.triangle_mesh(goal, advance).unwrap();
    assert_near(done, 1.0, 1e-9);
    assert_is_manifold(&found.0);
    found
}

/// The shapes are within 5 of the origin.
fn beside_far_cube(shapes: &str) -> CompiledScene {
    compiled(&format!("{shapes}; {FAR_CUBE}"))
}

#[test]
fn a_box_is_twelve_triangles_however_it_is_turned() {
    for turn in ["0 0 0", "0 45 0", "20 33 47"] {
        let (mesh, losses) =
            mesh(&beside_far_cube(&format!("rotate {turn} {{ box 3 4 5 }}")), Goal::default());
        assert_eq!((mesh.triangles.len(), losses.places.len()), (24, 0), "{turn}");
        assert_near(mesh.volume(), 61.0, 0.01);
    }
}

#[test]
fn curved_faces_and_sharp_rims_keep_within_the_tolerance_and_get_no_handles() {
    let compiled = beside_far_cube(
        "rotate 10 20 30 { torus 4 0.8; cone 2 4 }; move y=12 { twist 30 { box 3 5 3 } }
        move y=-12 { rotate 20 33 47 { subtract { box 4 4 4; cylinder 1.2 4 } } }",
    );
    let mut counts = Vec::new();
    for tolerance in [0.01, 0.1] {
        let (mesh, _) = mesh(&compiled, Goal { tolerance: Some(tolerance), ..Goal::default() });
        assert_eq!((mesh.volumes.len(), euler_number(&mesh)), (5, 6));
        let value = |p| compiled.sample(p).0;
        for [a, b, c] in mesh.triangles.iter().map(|&triangle| mesh.corners(triangle)) {
            for p in [a, (a + b) / 2.0, (a + b + c) / 3.0] {
                let rise = Vec3::from_fn(|axis, _| value(p + Vec3::ith(axis, 1e-6)) - value(p));
                assert!(
                    value(p).abs() <= tolerance * (1e6 * rise.norm()).max(1.0),
                    "{p} {}",
                    value(p)
                );
            }
        }
        counts.push(mesh.triangles.len());
    }
    assert!(counts[0] > 4 * counts[1] && counts[0] < 20_000, "{counts:?}");
}

/// Some point within the tolerance of each sample is on the other side of the surface.
fn assert_keeps_within_tolerance(shapes: &str) {
    let (compiled, tolerance) = (beside_far_cube(shapes), 0.025);
    let (mesh, losses) = mesh(&compiled, Goal { tolerance: Some(tolerance), ..Goal::default() });
    assert_eq!(losses.stray, None);
    let (is_inside, mut generator) = (|p| compiled.sample(p).0 < 0.0, SceneGenerator::new(0));
    for [a, b, c] in mesh.triangles.iter().map(|&triangle| mesh.corners(triangle)) {
        for p in [a, a.lerp(&b, 0.4), c.lerp(&(0.5 * (a + b)), 0.1), (a + b + c) / 3.0] {
            let side = is_inside(p);
            let mut ways = (0..100_000).map(|_| generator.point_in(&Aabb::UNIT).cap_magnitude(1.0));
            assert!(ways.any(|way| is_inside(p + tolerance * way) != side), "{p}");
        }
    }
}

#[test]
fn corners_where_grooves_meet_keep_within_the_tolerance() {
    let grooves = "repeat_around 12 { move x=5.15 { rotate y=45 { box 1 9 1 } } }";
    assert_keeps_within_tolerance(&format!(
        "subtract {{ cylinder 5 4; twist 12 {{ {grooves} }}; twist -12 {{ {grooves} }} }}"
    ));
}

#[test]
fn wedges_and_splinters_between_random_shapes_keep_within_the_tolerance() {
    let mut generator = SceneGenerator::new(1);
    let mut placed = |shape: &str| {
        let [[x, y, z], [a, b, c]]: [[f64; 3]; 2] =
            [1.3, 180.0].map(|range| (range * generator.point_in(&Aabb::UNIT)).into());
        format!("move {x} {y} {z} {{ rotate {a} {b} {c} {{ {shape} }} }}")
    };
    let body = ["box 3 1 4", "box 2 3 2", "cylinder 1.2 4", "cone 1.5 3", "torus 1.5 0.5"];
    let body = body.map(&mut placed).join("; ");
    let cutters = ["box 3 1 3", "cylinder 0.7 5", "cone 1.2 3"].map(placed).join("; ");
    assert_keeps_within_tolerance(&format!("subtract {{ union {{ {body} }}; {cutters} }}"));
}

#[test]
fn a_rolled_ball_is_measured_finely_enough_for_the_tolerance() {
    let (scene, tolerance) =
        (Scene::from_kdl("test.kdl", "round 4 { box 70 46 34 }").unwrap(), 0.008);
    let purpose = Purpose::Export { tolerance: Some(tolerance) };
    let rounded = CompiledScene::new(&scene, &Bindings { purpose, ..Bindings::default() }).unwrap();
    let (mesh, _) = mesh(&rounded, Goal { tolerance: Some(tolerance), ..Goal::default() });
    let exact = compiled("box 70 46 34 round=4");
    for [a, b, c] in mesh.triangles.iter().map(|&triangle| mesh.corners(triangle)) {
        for p in [a, (a + b) / 2.0, (a + b + c) / 3.0] {
            assert_near(exact.sample(p).0, 0.0, tolerance);
        }
    }
}

#[test]
fn a_wall_a_gap_and_a_hole_of_a_thousandth_survive() {
    for (turn, tolerance) in [
        ("0 0 0", None),
        ("0 0 45", None),
        ("35 20 47", None),
        ("25 25 70", None),
        ("0 0 0", Some(0.5)),
    ] {
        let shapes = format!(
            "rotate {turn} {{
                box 2 0.1 2
                move x=3.5 {{ subtract {{ box 2 2 2; box 0.1 3 3 }} }}
                move x=-3.5 {{ subtract {{ box 2 2 2; cylinder 0.05 3 }} }}
            }}"
        );
        let (mesh, losses) = mesh(&beside_far_cube(&shapes), Goal { tolerance, ..Goal::default() });
        assert_eq!(
            (mesh.volumes.len(), euler_number(&mesh), losses.places.len()),
            (5, 8, 0),
            "{turn}"
        );
        assert_near(mesh.volume(), 0.4 + 7.6 + 7.984 + 1.0, tolerance.unwrap_or(0.02));
    }
}

#[test]
fn voids_are_counted_and_what_is_too_fine_is_found() {
    let shapes = "subtract { box 4 4 4; box 2 2 2 }; move y=20 { rotate 20 0 10 { box 2 0.02 2 } }";
    let (mesh, losses) = mesh(&beside_far_cube(shapes), Goal::default());
    assert_near(mesh.volumes.iter().filter(|&&volume| volume < 0.0).sum::<f64>(), -8.0, 0.01);
    assert!(!losses.places.is_empty() && !losses.is_coarse && losses.thinnest < 0.1);
    assert!(losses.places.iter().all(|place| (place - 20.0 * Vec3::y()).norm() < 1.5));
}

#[test]
fn colours_keep_their_borders_on_a_flat_face_and_at_a_crease() {
    let compiled = beside_far_cube(
        "material red color=red; material blue color=blue
        move x=-2 { box 4 2 6 material=red }; move x=2 { box 4 2 6 material=blue }
        move -2 1.5 0 { box 1 2 1 material=blue }",
    );
    let (mesh, _) = mesh(&compiled, Goal { has_colors: true, ..Goal::default() });
    let area = |mesh: &TriangleMesh, at: usize| {
        let [a, b, c] = mesh.corners(mesh.triangles[at]);
        (b - a).cross(&(c - a)).norm() / 2.0
    };
    let red = (0..mesh.triangles.len()).filter(|&at| mesh.face_color(at) == [255, 0, 0]);
    assert_near(red.map(|at| area(&mesh, at)).sum::<f64>(), 75.0, 1.5);

    let mesh = mesh.with_colors_at_vertices();
    assert_is_manifold(&mesh);
    let is_mixed = |at: &usize| {
        let [a, b, c] = mesh.triangles[*at].map(|corner| mesh.vertices[corner as usize].color);
        a != b || b != c
    };
    let mixed: f64 = (0..mesh.triangles.len()).filter(is_mixed).map(|at| area(&mesh, at)).sum();
    assert!(mixed < 10.0, "{mixed}");
}
