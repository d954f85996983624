//! Baked solids against the primitives that they were made from.

use std::fs;

use super::{BakedBricks, Baker, source};
use crate::accel::EvalMethod;
use crate::accel::device_tests::readings;
use crate::gpu::cache::Cache;
use crate::import::testing::{ball, binary_stl, compiled_with, cuboid, nrrd, turned};
use crate::math::{Aabb, Vec3};
use crate::render::CompiledScene;
use crate::scene::assets::Triangle;
use crate::sdf::random_scene::SceneGenerator;
use crate::testing::{assert_near, compiled, queue};

const MESH: &str = r#"mesh "a.stl" resolution=48"#;
/// The cell size for a solid that is 2 across.
const CELL: f64 = 2.0 / 48.0;

fn with_mesh(kdl: &str, triangles: &[Triangle]) -> CompiledScene {
    compiled_with(kdl, &[("a.stl", &binary_stl(triangles))]).unwrap()
}

fn cube() -> Vec<Triangle> {
    cuboid([-1.0; 3], [1.0; 3])
}

/// The signs agree beyond `slack` from the surface, and no step passes through that. Near it, half of
/// the values are within a tenth of `slack`.
#[track_caller]
fn assert_is_like(bricks: &CompiledScene, primitives: &str, method: EvalMethod, slack: f64) {
    let (truth, mut generator) = (compiled(primitives), SceneGenerator::new(1));
    let space = truth.sdf.bounds;
    let point = |index| match index % 2 {
        0 => generator.point_in(&space),
        _ => (generator.point_near_surface(&truth, &space) + 2.0 * slack * generator.direction())
            .sup(&space.min)
            .inf(&space.max),
    };
    let (points, mut errors) = ((0..2000).map(point).collect::<Vec<_>>(), Vec::new());
    for (&p, (value, step, _)) in points.iter().zip(readings(bricks, method, &points)) {
        let true_value = truth.sample(p).0;
        assert!(
            true_value.abs() < slack || (value > 0.0) == (true_value > 0.0),
            "{value} for {true_value} at {p:?}"
        );
        if value > 0.0 {
            let on_the_way = |share: f64| truth.sample(p + Vec3::x() * share * step.min(9.0)).0;
            assert!(
                [0.25, 0.5, 0.75, 1.0].map(on_the_way).iter().all(|&value| value > -slack),
                "{p:?}"
            );
        }
        errors.extend(
            (true_value.abs() < 2.0 * slack && value.abs() < 1e9)
                .then_some((value - true_value).abs()),
        );
    }
    errors.sort_by(f64::total_cmp);
    assert!(
        errors.len() > 300 && errors[errors.len() / 2] < 0.1 * slack,
        "{}",
        errors[errors.len() / 2]
    );
}

#[test]
fn a_mesh_has_the_distances_of_its_solid() {
    assert_is_like(&with_mesh(MESH, &cube()), "box 2 2 2", EvalMethod::Generated, 0.6 * CELL);
    assert_is_like(&with_mesh(MESH, &ball()), "sphere 1", EvalMethod::Generated, 0.3 * CELL);
}

#[test]
fn a_mesh_blends_shells_and_is_pruned_like_any_shape() {
    let scene = |shape: &str| {
        format!(
            "subtract {{ union smooth=0.2 {{ for i 0 10 {{ move x=i {{ rotate y=\"9 * i\" {{ scale 0.5 {{ {shape} }} }} }} }} }}; sphere 0.6 }}
            move y=3 {{ shell 0.2 {{ offset 0.4 {{ {shape} }} }} }}"
        )
    };
    let bricks = with_mesh(&scene(MESH), &ball());
    assert_eq!(EvalMethod::fastest_for(&bricks.sdf), EvalMethod::Grid);
    assert_is_like(&bricks, &scene("sphere 1"), EvalMethod::Grid, CELL);
}

#[test]
fn the_sdf_keeps_its_lipschitz_bound_even_where_bricks_end() {
    // Beside a fractal, `offset` reads the lattice.
    let bricks = with_mesh(
        &format!("offset 3 {{ {MESH}; move x=99 {{ menger }} }}"),
        &cuboid([-1.0, -0.3, -0.1], [1.0, 0.2, 0.1]),
    );
    let mut generator = SceneGenerator::new(2);
    for _ in 0..10 {
        let (start, way) = (generator.point_in(&Aabb::cube(0.5)), generator.direction() * 1e-3);
        let points: Vec<_> = (0..3000).map(|step| start + way * f64::from(step)).collect();
        let values = readings(&bricks, EvalMethod::Generated, &points);
        assert!(values.windows(2).all(|pair| (pair[0].0 - pair[1].0).abs() < 2e-3));
    }
}

#[test]
fn walls_and_fillets_are_measured_from_the_triangles_of_overlapping_parts() {
    let mut parts =
        [cuboid([-1.0; 3], [0.2, 1.0, 1.0]), cuboid([-0.2, -1.0, -1.0], [1.0, 0.0, 1.0])].concat();
    let boxes = "move x=-0.4 { box 1.2 2 2 }; move 0.4 -0.5 0 { box 1.2 1 2 }";
    for (node, missing) in [("hollow 0.1", 0), ("fillet 0.4", 1), ("offset 0.3", 0)] {
        parts.drain(..missing);
        let mesh = with_mesh(&format!("{node} {{ {MESH} }}"), &parts);
        assert_is_like(&mesh, &format!("{node} {{ {boxes} }}"), EvalMethod::Generated, 0.002);
    }
}

#[test]
fn a_sheet_is_not_lost_in_a_wall_or_a_fillet() {
    let sheet = binary_stl(&cube()[..2]);
    let scene = |node: &str| compiled_with(&format!("{node} {{ {MESH} }}"), &[("a.stl", &sheet)]);
    assert!(scene("hollow 0.1").unwrap().sdf.bounds.size().max() > 2.0);
    // The sheet is two cells thick, at x = -1, and the post stands through it.
    let post = "move x=-1 { box 1 0.4 0.4 }";
    let (thickness, side) = (2.0 * CELL, 2.0 + 2.0 * CELL);
    let plate = format!("move x=-1 {{ box {thickness} {side} {side} round={CELL} }}");
    let mesh = with_mesh(&format!("fillet 0.2 {{ {MESH}; {post} }}"), &cube()[..2]);
    let right = format!("fillet 0.2 {{ {plate}; {post} }}");
    assert_is_like(&mesh, &right, EvalMethod::Generated, 0.002);
}

#[test]
fn holes_overlaps_and_wrong_winding_still_give_the_solid() {
    let mut mixed = ball();
    mixed.iter_mut().step_by(3).for_each(|triangle| triangle.swap(0, 1));
    let pierced: Vec<_> = ball()
        .into_iter()
        .enumerate()
        .filter(|(index, _)| index % 97 > 0)
        .map(|(_, it)| it)
        .collect();
    for triangles in [mixed, turned(&pierced), pierced] {
        assert_is_like(&with_mesh(MESH, &triangles), "sphere 1", EvalMethod::Generated, CELL);
    }
    assert_is_like(&with_mesh(MESH, &cube()[2..]), "box 2 2 2", EvalMethod::Generated, 1.5 * CELL);

    let halves = [cuboid([-1.0; 3], [0.3, 1.0, 1.0]), cuboid([-0.3, -0.5, -0.5], [1.0, 0.5, 0.5])];
    let hollow = [halves.concat(), turned(&cuboid([-0.9; 3], [-0.5; 3]))].concat();
    let like = "subtract { union { move x=-0.35 { box 1.3 2 2 }; move x=0.35 { box 1.3 1 1 } }; move -0.7 -0.7 -0.7 { box 0.4 0.4 0.4 } }";
    let points = [Vec3::repeat(-0.7), Vec3::zeros(), Vec3::new(0.7, 0.0, 0.0), Vec3::repeat(0.8)];
    for (p, (value, ..)) in
        points.iter().zip(readings(&with_mesh(MESH, &hollow), EvalMethod::Generated, &points))
    {
        assert_eq!(value > 0.0, compiled(like).sample(*p).0 > 0.0, "{p:?}");
    }
}

#[test]
fn a_sheet_and_a_plate_thinner_than_a_cell_have_no_holes() {
    let tilt = |triangle: &Triangle| triangle.map(|[x, y, z]| [x, y, z + 0.37 * x + 0.2 * y]);
    let plate: Vec<_> = cuboid([-1.0, -1.0, -0.001], [1.0, 1.0, 0.001]).iter().map(tilt).collect();
    let mut generator = SceneGenerator::new(3);
    let on_it: Vec<_> = (0..500)
        .map(|_| generator.point_in(&Aabb::cube(0.9)))
        .map(|p| p.xy().push(0.37 * p.x + 0.2 * p.y))
        .collect();
    let beside: Vec<_> = on_it.iter().map(|p| p + Vec3::z() * 2.0 * CELL).collect();
    let with_a_lump = [plate.clone(), cuboid([0.0, 0.0, -0.9], [1.0, 1.0, -0.2])].concat();
    for triangles in [&plate[10..], &plate, &with_a_lump] {
        let bricks = with_mesh(MESH, triangles);
        assert!(
            readings(&bricks, EvalMethod::Generated, &on_it).iter().all(|reading| reading.0 < 0.0)
        );
        assert!(
            readings(&bricks, EvalMethod::Generated, &beside).iter().all(|reading| reading.0 > 0.0)
        );
    }
}

#[test]
fn normals_do_not_show_the_lattice() {
    let mut generator = SceneGenerator::new(4);
    let points: Vec<_> = (0..300).map(|_| generator.direction()).collect();
    let bricks = with_mesh(r#"mesh "a.stl" resolution=16"#, &ball());
    for (p, (.., gradient)) in points.iter().zip(readings(&bricks, EvalMethod::Generated, &points))
    {
        assert!(gradient.angle(p).to_degrees() < 1.0);
    }
}

#[test]
fn an_isosurface_is_a_distance_and_is_closed_where_the_volume_ends() {
    let scan = nrrd(37, |p| 100.0 - 50.0 * p.norm_squared());
    let at = |level: f64| {
        let kdl = format!("volume \"a.nrrd\" level={level} resolution=48");
        compiled_with(&kdl, &[("a.nrrd", &scan)]).unwrap()
    };
    assert_is_like(&at(75.5), "sphere 0.7", EvalMethod::Generated, 0.4 * CELL);
    assert_is_like(&at(15.5), "intersect { sphere 1.3; box 2 2 2 }", EvalMethod::Generated, CELL);

    let kdl = "offset 4 { volume \"a.nrrd\" level=75.5 resolution=48 }";
    let grown = compiled_with(kdl, &[("a.nrrd", &scan)]).unwrap();
    assert_is_like(&grown, "sphere 4.7", EvalMethod::Generated, CELL);
}

#[test]
fn the_cache_goes_by_content_and_resolution() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache { folder: folder.path().to_owned() };
    let bake = |name: &str, resolution: u32, triangles: &[Triangle]| {
        let kdl = format!("mesh \"{name}\" resolution={resolution}");
        let compiled = compiled_with(&kdl, &[(name, &binary_stl(triangles))]).unwrap();
        let bricks = BakedBricks::of(&queue(), first_baked(&compiled), Some(&cache)).unwrap();
        let mut entries: Vec<_> = fs::read_dir(&folder)
            .unwrap()
            .map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap())
            .collect();
        entries.sort();
        (bytemuck::cast_slice::<_, u32>(&bricks.0).to_vec(), entries)
    };
    assert!(bake("a.stl", 16, &cube()) == bake("b.stl", 16, &cube()));
    assert_eq!(bake("a.stl", 17, &cube()).1.len(), 2);
    assert_eq!(bake("a.stl", 16, &cube()[1..]).1.len(), 3);
}

#[test]
fn progress_goes_from_nothing_to_the_whole_bake() {
    let (compiled, queue) = (with_mesh(MESH, &cube()), queue());
    let kernel = queue.context().program(&source(false)).unwrap().kernel(c"bake").unwrap();
    let mut baker = Baker::new(&queue, kernel, first_baked(&compiled)).unwrap();
    assert_eq!(baker.progress.done, 0.0);
    baker.bake().unwrap();
    assert_near(baker.progress.done, 1.0, 1e-9);
}

fn first_baked(compiled: &CompiledScene) -> &std::sync::Arc<crate::scene::graph::BakedShape> {
    let crate::sdf::Resident::Baked(shape) = &compiled.sdf.residents[0].0 else { panic!() };
    shape
}
