use std::collections::{HashMap, HashSet};
use std::f64::consts::PI;

use super::{DualContourer, Lattice, TriangleMesh};
use crate::accel::EvalMethod;
use crate::error::{ErrorKind, Result};
use crate::import::testing::{binary_stl, compiled_with, cuboid};
use crate::math::{Aabb, Vec3};
use crate::render::CompiledScene;
use crate::sdf::random_scene::{NodeSet, SceneGenerator};
use crate::testing::{assert_near, compiled, queue};

fn try_mesh(
    compiled: &CompiledScene,
    within: Aabb,
    resolution: u32,
    method: EvalMethod,
) -> Result<TriangleMesh> {
    let (queue, lattice) = (queue(), Lattice::new(&compiled.sdf, &within, resolution)?);
    let mut done = 0.0;
    let triangle_mesh =
        DualContourer::new(&queue, &compiled.sdf, method, lattice)?.triangle_mesh(|share| {
            done += share;
            Ok(())
        })?;
    assert_near(done, 1.0, 1e-9);
    assert_is_manifold(&triangle_mesh);
    Ok(triangle_mesh)
}

fn mesh(kdl: &str, resolution: u32) -> TriangleMesh {
    let compiled = compiled(kdl);
    try_mesh(&compiled, Aabb::cube(9.0), resolution, EvalMethod::fastest_for(&compiled.sdf))
        .unwrap()
}

/// Each edge is used once each way, each vertex has one fan, and no two coincide.
pub(super) fn assert_is_manifold(triangle_mesh: &TriangleMesh) {
    let mut next = HashMap::new();
    for &[a, b, c] in &triangle_mesh.triangles {
        for (edge, third) in [((a, b), c), ((b, c), a), ((c, a), b)] {
            assert!(next.insert(edge, third).is_none());
        }
    }
    let mut fans = 0;
    for edge in next.keys().copied().collect::<Vec<_>>() {
        let (hub, mut spoke) = edge;
        fans += usize::from(next.contains_key(&edge));
        let is_new = next.contains_key(&edge);
        while let Some(following) = next.remove(&(hub, spoke)) {
            spoke = following;
        }
        assert!(!is_new || spoke == edge.1, "a fan is open");
    }
    let positions = triangle_mesh.vertices.iter().map(|vertex| vertex.position);
    assert!(positions.clone().flatten().all(f32::is_finite));
    let distinct: HashSet<_> = positions.map(|position| position.map(f32::to_bits)).collect();
    assert_eq!([fans, distinct.len()], [triangle_mesh.vertices.len(); 2]);
}

/// Twice the number of parts, less twice the number of handles.
pub(super) fn euler_number(triangle_mesh: &TriangleMesh) -> isize {
    triangle_mesh.vertices.len() as isize - triangle_mesh.triangles.len() as isize / 2
}

#[test]
fn volumes_are_right_to_a_tenth_of_a_percent() {
    for (kdl, volume, euler) in [
        ("sphere 1", 4.0 / 3.0 * PI, 2),
        ("rotate 10 20 30 { torus 1 0.25 }", 2.0 * PI * PI * 0.0625, 0),
        ("rotate 10 0 20 { cone 1 2 }", 2.0 / 3.0 * PI, 2),
        ("shell 0.04 { sphere 1 }", 4.0 / 3.0 * PI * (1.02f64.powi(3) - 0.98f64.powi(3)), 4),
        ("menger iterations=2", 8.0 * (20.0f64 / 27.0).powi(2), -160),
    ] {
        let triangle_mesh = mesh(kdl, 128);
        assert_near(triangle_mesh.volume() / volume, 1.0, 1e-3);
        assert_eq!(euler_number(&triangle_mesh), euler, "{kdl}");
    }
}

#[test]
fn a_turned_box_keeps_its_edges_and_every_triangle_faces_out() {
    for turn in ["0 0 0", "0 45 0", "20 33 47", "71 12 5"] {
        let kdl = format!("rotate {turn} {{ box 1 2 3 }}");
        let (triangle_mesh, truth, mut area, mut astray) =
            (mesh(&kdl, 40), compiled(&kdl), 0.0, 0.0);
        for &triangle in &triangle_mesh.triangles {
            let [a, b, c] = triangle_mesh.corners(triangle);
            let (centre, normal) = ((a + b + c) / 3.0, (b - a).cross(&(c - a)) / 2.0);
            let rise = truth.sample(centre + 1e-4 * normal.normalize()).0 - truth.sample(centre).0;
            area += normal.norm();
            astray += if rise > 0.95e-4 && truth.sample(centre).0.abs() < 1e-3 {
                0.0
            } else {
                normal.norm()
            };
        }
        // Cutting each edge off by a tenth of a cell would lose ten times as much.
        assert_near(area, 22.0, 0.015);
        assert!(astray < 0.003 * area && euler_number(&triangle_mesh) == 2, "{turn}: {astray}");
    }
}

#[test]
fn a_flush_cut_opens_and_shapes_that_touch_join() {
    for turn in ["0 0 0", "20 33 47"] {
        let holed =
            mesh(&format!("rotate {turn} {{ subtract {{ box 1 1 1; cylinder 0.3 1 }} }}"), 50);
        assert_near(holed.volume(), 1.0 - PI * 0.09, 1e-3);
        assert_eq!(euler_number(&holed), 0);
        let joined = mesh(&format!("rotate {turn} {{ box 1 1 1; move x=1 {{ box 1 1 1 }} }}"), 50);
        assert_eq!(euler_number(&joined), 2);
    }
}

#[test]
fn bounds_cut_what_is_infinite_and_close_it() {
    let triangle_mesh = try_mesh(
        &compiled("plane; move y=0.5 { box 1 1 1 }"),
        Aabb::cube(2.0),
        32,
        EvalMethod::Generated,
    )
    .unwrap();
    assert_near(triangle_mesh.volume(), 33.0, 0.01);
    assert!(
        triangle_mesh.bounds().min.add_scalar(2.0).amax() < 1e-5
            && euler_number(&triangle_mesh) == 2
    );
}

#[test]
fn any_sdf_gives_a_manifold_and_every_evaluator_the_same_solid() {
    mesh("mandelbulb", 48);
    // It is far steeper than it says, so blocks on its surface are culled.
    let steep = mesh("formula \"(length(p) - 1) * (p.x > 0 ? 1000 : 1)\" { bounds 3 3 3 }", 128);
    assert_near(steep.volume(), 4.0 / 3.0 * PI, 0.01);

    let scenes = (0..).map(|seed| compiled(&SceneGenerator::new(seed).scene(12, NodeSet::All)));
    let meshed = scenes.filter(|compiled| !compiled.sdf.detail.is_empty()).filter_map(|compiled| {
        let (queue, lattice) = (queue(), Lattice::new(&compiled.sdf, &Aabb::cube(3.0), 40).ok()?);
        let [plain, grid] = [EvalMethod::Plain, EvalMethod::Grid].map(|method| {
            let mut mesher = DualContourer::new(&queue, &compiled.sdf, method, lattice).unwrap();
            // Each would fit its own.
            mesher.lattice = lattice;
            mesher.triangle_mesh(|_| Ok(())).inspect(assert_is_manifold)
        });
        Some([plain.unwrap(), grid.unwrap()]).filter(|[plain, _]| !plain.triangles.is_empty())
    });
    meshed.take(3).for_each(|[plain, grid]| assert_near(grid.volume() / plain.volume(), 1.0, 2e-3));
}

#[test]
fn vertices_have_the_colour_of_their_material() {
    let kdl = r##"material "a" color="#ff8000"; material "b" color="#102030"
        move x=-2 { sphere 1 material="a" }; move x=2 { sphere 1 material="b" }"##;
    for vertex in mesh(kdl, 32).vertices {
        assert_eq!(
            vertex.color,
            if vertex.position[0] < 0.0 { [255, 128, 0] } else { [16, 32, 48] }
        );
    }
}

#[test]
fn a_mesh_comes_out_where_it_went_in() {
    let stl = binary_stl(&cuboid([100.0, 20.0, -5.0], [130.0, 40.0, 5.0]));
    let compiled = compiled_with(r#"mesh "a.stl" resolution=96"#, &[("a.stl", &stl)]).unwrap();
    let triangle_mesh = try_mesh(&compiled, Aabb::INFINITE, 64, EvalMethod::Generated).unwrap();
    assert_near(triangle_mesh.volume(), 6000.0, 12.0);
    assert!((triangle_mesh.bounds().min - Vec3::new(100.0, 20.0, -5.0)).amax() < 0.01);
}

#[test]
fn what_cannot_be_meshed_says_why() {
    for (kdl, words) in [
        ("intersect { sphere 1; move x=5 { sphere 1 } }", "no shape is left within"),
        ("elongate x=1 { move x=1e6 { sphere 1 } }", "single precision runs out"),
    ] {
        let error =
            try_mesh(&compiled(kdl), Aabb::INFINITE, 16, EvalMethod::Generated).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
    let (queue, sdf) = (queue(), compiled("sphere 1").sdf);
    let lattice = Lattice::new(&sdf, &Aabb::INFINITE, 16).unwrap();
    let mesher = DualContourer::new(&queue, &sdf, EvalMethod::Generated, lattice).unwrap();
    assert_eq!(
        mesher.triangle_mesh(|_| Err(ErrorKind::Other.error("stop"))).unwrap_err().to_string(),
        "stop"
    );
}

#[test]
fn the_cells_follow_what_is_left_and_thin_walls_are_told_of() {
    let corner = mesh(
        "subtract { box 8 8 8; move 0.5 0 0 { box 8 9 9 }; move 0 0.5 0 { box 9 8 9 }; move 0 0 0.5 { box 9 9 8 } }",
        32,
    );
    assert_near(corner.volume(), 0.125, 1e-3);
    assert!(corner.vertices.len() > 6 * 28 * 28);

    for (kdl, is_thin) in [
        ("box 10 0.03 10; box 1 1 1", true),
        ("shell 0.02 { sphere 2 }", true),
        ("shell 0.2 { sphere 2 }", false),
        ("rotate 20 33 47 { subtract { box 1 1 1; cylinder 0.3 1 } }", false),
    ] {
        let (queue, sdf) = (queue(), compiled(kdl).sdf);
        let lattice = Lattice::new(&sdf, &Aabb::INFINITE, 64).unwrap();
        let found = DualContourer::new(&queue, &sdf, EvalMethod::Generated, lattice)
            .unwrap()
            .thin_walls()
            .unwrap();
        assert_eq!(found.map(|(share, _)| share > 0.5), is_thin.then_some(true), "{kdl}");
    }
}
