//! Every method faces the same checks against the CPU evaluator.

mod large;

use super::grid::POOL_USED;
use super::{EvalMethod, Evaluator};
use crate::gpu::ProgramKey;
use crate::gpu::cl::{Buffer, Queue};
use crate::gpu::layout::{DeviceStruct, device_struct, float4};
use crate::math::{Aabb, Vec3};
use crate::render::CompiledScene;
use crate::sdf::Leaf;
use crate::sdf::random_scene::{NodeSet, SceneGenerator, with_formulas};
use crate::testing::{compiled, queue};

const POINTS: usize = 400;
const TOLERANCE: f64 = 2e-4;
/// Grids of so many shapes are packed here, so that both kinds are checked.
const PACKED_SHAPES: usize = 50;

device_struct! {
    /// A point and a direction going in, and what the device says about them coming out.
    struct Query {
        point: [f32; 4],
        direction: [f32; 4],
        gradient: [f32; 4],
        color: [f32; 4],
        value: f32,
        behind: f32,
        ahead: f32,
        leaf: u32,
        /// The length of the tape.
        length: u32,
        spare: u32,
        unused: [u32; 2],
    }
}

const ANSWER: &str = "
#include \"shading/surface.cl\"
kernel void answer(SDF_PARAMETERS(), global Query* queries) {
    const SdfData sdf = {SDF_VALUES()};
    global Query* query = queries + get_global_id(0);
    float3 p = query->point.xyz;
    CellLookup cell = lookup_cell(&sdf, p, query->direction.xyz, query->point.w);
    SdfSample sample = {FAR_AWAY, 0.0f, FAR_AWAY};
    if (!cell.is_empty) sample = eval_sdf(&sdf, cell, p, query->point.w, 0.0f);
    query->value = sample.value;
    query->behind = min(sample.clearance, cell.behind);
    query->ahead = min(sample.clearance, cell.ahead);
    if (fabs(sample.value) == FAR_AWAY) return;
    while (!is_last(fetch(tapes, cell.tape + query->length++))) {}
    Surface surface = surface_at(&sdf, cell.tape, NO_PLANE, p, 1e-4f);
    query->gradient.xyz = surface.gradient;
    query->color = (float4)(surface.material.albedo, surface.material.metallic);
    query->leaf = surface.leaf;
}";

fn loaded(queue: &Queue, compiled: &CompiledScene, method: EvalMethod, memory: usize) -> Evaluator {
    let mut evaluator = Evaluator::new(queue.context()).unwrap();
    evaluator.grid.memory = evaluator.grid.memory.min(memory);
    if compiled.sdf.shape_count >= PACKED_SHAPES {
        evaluator.grid.many_shapes = PACKED_SHAPES;
    }
    evaluator.load(queue, &compiled.sdf, method).unwrap();
    evaluator
}

fn answers(
    compiled: &CompiledScene,
    method: EvalMethod,
    memory: usize,
    queries: &[Query],
) -> Vec<Query> {
    answers_of(compiled, (&loaded(&queue(), compiled, method, memory), method), queries)
}

fn answers_of(
    compiled: &CompiledScene,
    (evaluator, method): (&Evaluator, EvalMethod),
    queries: &[Query],
) -> Vec<Query> {
    let queue = &queue();
    let mut key = ProgramKey::new("generated/answer.cl");
    super::configure(&mut key, &[(&compiled.sdf, method)]);
    let source = key.generate("generated/answer.cl", Query::typedef() + ANSWER).link();
    let mut kernel = queue.context().program(&source).unwrap().kernel(c"answer").unwrap();
    let mut buffer = Buffer::new(queue.context(), 0).unwrap();
    buffer.write(queue, queries).unwrap();
    let arguments = [&evaluator.arguments()[..], &[buffer.argument()]].concat();
    kernel.launch(queue, &arguments, [queries.len()], [1]).unwrap();
    buffer.read(queue).unwrap()
}

/// What the device makes of each point: its value, how far a ray may step along X, and its gradient.
pub(super) fn readings(
    compiled: &CompiledScene,
    method: EvalMethod,
    points: &[Vec3],
) -> Vec<(f64, f64, Vec3)> {
    let query = |&p: &Vec3| Query {
        point: p.push(1.0).cast().into(),
        direction: [1.0, 0.0, 0.0, 0.0],
        ..Query::default()
    };
    let answers =
        answers(compiled, method, usize::MAX, &points.iter().map(query).collect::<Vec<_>>());
    answers
        .iter()
        .map(|answer| (answer.value.into(), answer.ahead.into(), xyz(answer.gradient)))
        .collect()
}

fn xyz(lanes: [f32; 4]) -> Vec3 {
    Vec3::new(lanes[0].into(), lanes[1].into(), lanes[2].into())
}

/// Returns how many points had their values compared.
fn check_against_cpu(text: &str, method: EvalMethod, memory: usize) -> usize {
    let on_device =
        Some(compiled(&with_formulas(text))).filter(|compiled| !compiled.sdf.detail.is_empty());
    let compiled = compiled(text);
    let on_device = on_device.as_ref().unwrap_or(&compiled);
    let evaluator = loaded(&queue(), on_device, method, memory);
    check_loaded([&compiled, on_device], (&evaluator, method), (Aabb::cube(8.0), POINTS), text)
}

/// The same at so many points of a box, for an evaluator that holds `on_device`.
fn check_loaded(
    [compiled, on_device]: [&CompiledScene; 2],
    (evaluator, method): (&Evaluator, EvalMethod),
    (space, count): (Aabb, usize),
    text: &str,
) -> usize {
    let (truth, mut generator) = (|p: Vec3| compiled.sample(p).0, SceneGenerator::new(7));
    // Rays are clipped to the bounds, so an evaluator is asked about nothing else.
    let space = compiled.sdf.bounds.overlap(&space);
    let queries: Vec<_> = (0..count)
        .map(|index| match index % 2 {
            0 => generator.point_in(&space),
            _ => generator.point_near_surface(compiled, &space).sup(&space.min).inf(&space.max),
        })
        .zip(0..)
        .map(|(p, seed)| Query {
            point: p.push(truth(p).signum()).cast().into(),
            direction: float4(SceneGenerator::new(seed).direction()),
            ..Query::default()
        })
        .collect();

    let has_guards = on_device.sdf.shader_key.has_lipschitz();
    let mut compared = 0;
    for answer in answers_of(on_device, (evaluator, method), &queries) {
        let (p, side) = (xyz(answer.point), f64::from(answer.point[3]));
        let (value, params) = compiled.sample(p);
        let context = || format!("{method:?}: {answer:?} against {value} in\n{text}");

        let around =
            |step: f64| [0, 1, 2].map(|axis| compiled.sample(p + step * Vec3::ith(axis, 1.0)));
        let slopes = |step: f64| Vec3::from(around(step).map(|beside| (beside.0 - value) / step));
        // The rounding of the point grows with the slope, which near a taper's tip is 1000.
        let steepness = slopes(1e-6).norm().max(1.0);
        let tolerance = TOLERANCE.max(2e-6 * steepness).max(compiled.sdf.boundary_error());

        let [behind, ahead] = [answer.behind, answer.ahead].map(|way| f64::from(way).min(100.0));
        assert!(behind.min(ahead) > 0.0 || value.abs() < tolerance, "{}", context());
        for step in [-behind, ahead].map(|way| way * xyz(answer.direction)) {
            for share in [0.25, 0.5, 0.75, 1.0] {
                assert!(side * truth(p + share * step) > -tolerance, "{}", context());
            }
        }

        // A far cell has no value, and beyond the grid or a guard only the surface is promised.
        let is_promised =
            !has_guards && (method != EvalMethod::Grid || compiled.sdf.detail.holds(p));
        if answer.value > 1e29 || (!is_promised && value.abs() > tolerance.max(2e-3)) {
            assert!(value.abs() > tolerance && answer.value > 0.0, "{}", context());
            continue;
        }
        compared += 1;
        assert!((side * f64::from(answer.value) - value).abs() < tolerance, "{}", context());

        let is_smooth = |step: &f64| (slopes(*step) - slopes(1e-6)).norm() < 0.02 * steepness;
        // A small patch's normal can be a few degrees from the surface's.
        let turn = if compiled.sdf.boundary_error() > 0.0 { 0.06 } else { 0.03 };
        // A crease can lie within the device's differences, and wider ones step over it.
        // The patches that the CPU measures from blur a crease more widely still.
        let wide = (4.0 * compiled.sdf.boundary_error()).max(2e-3);
        if [wide, -wide, 2e-3, -2e-3, 1e-4, -1e-4].iter().all(is_smooth) {
            assert!(
                (xyz(answer.gradient) - slopes(1e-6)).norm() < turn * steepness,
                "the gradient is {:?}, {}",
                slopes(1e-6),
                context()
            );
            let mut colors =
                [2e-3, -2e-3].into_iter().flat_map(around).map(|beside| beside.1.color);
            if colors.all(|color| (color - params.color).norm() < 0.02) {
                assert!((xyz(answer.color) - params.color).norm() < 0.01, "{}", context());
                assert!(
                    (f64::from(answer.color[3]) - params.metallic).abs() < 0.01,
                    "{}",
                    context()
                );
            }
        }
    }
    compared
}

/// Random scenes that have a surface, and no planes for the marcher to meet by itself.
fn scenes(first_seed: u64, shapes: usize, nodes: NodeSet) -> impl Iterator<Item = String> {
    (first_seed..).map(move |seed| SceneGenerator::new(seed).scene(shapes, nodes)).filter(|text| {
        let (compiled, mut generator) = (compiled(text), SceneGenerator::new(0));
        let space = compiled.sdf.bounds.overlap(&Aabb::cube(8.0));
        let finds_surface =
            |_: &_| compiled.sample(generator.point_near_surface(&compiled, &space)).0.abs() < 2e-3;
        let is_fit =
            compiled.sdf.plane_count == 0 && !space.is_empty() && !compiled.sdf.detail.is_empty();
        is_fit && (0..10).filter(finds_surface).count() >= 4
    })
}

/// How many of each kind of random scene to try. `ISOLUME_TRIALS` asks for a longer search.
fn trials(usual: usize) -> usize {
    std::env::var("ISOLUME_TRIALS").map_or(usual, |count| count.parse().unwrap())
}

fn check_all(texts: impl Iterator<Item = String>, method: EvalMethod) -> usize {
    texts.map(|text| check_against_cpu(&text, method, usize::MAX)).sum()
}

#[test]
fn generated_code_agrees_with_the_cpu() {
    assert_eq!(
        check_all(scenes(0, 8, NodeSet::WithoutOps).take(4), EvalMethod::Generated),
        4 * POINTS
    );
    assert!(
        check_all(scenes(50, 4, NodeSet::All).take(trials(12)), EvalMethod::Generated) > 3 * POINTS
    );
}

#[test]
fn the_plain_interpreter_agrees_with_the_cpu() {
    assert_eq!(
        check_all(scenes(100, 90, NodeSet::WithoutOps).take(2), EvalMethod::Plain),
        2 * POINTS
    );
    assert!(
        check_all(scenes(150, 40, NodeSet::All).take(trials(2)), EvalMethod::Plain) > POINTS / 2
    );
}

#[test]
fn the_grid_agrees_with_the_cpu() {
    let texts = scenes(200, 12, NodeSet::WithoutOps)
        .take(2)
        .chain(scenes(300, 60, NodeSet::WithoutOps).take(3));
    assert!(check_all(texts, EvalMethod::Grid) > 2 * POINTS);
}

#[test]
fn the_grid_agrees_with_the_cpu_through_domain_ops() {
    assert!(check_all(scenes(400, 9, NodeSet::All).take(trials(8)), EvalMethod::Grid) > 2 * POINTS);
}

#[test]
fn every_evaluator_measures_from_boundaries_as_the_cpu_does() {
    let text = "material a color=red; material b color=blue
        move x=-2 { hollow 0.1 { move y=0.5 { box 1 1 1 material=a }; move y=-0.5 { cylinder 0.5 1 } } }
        rotate 10 20 30 { round 0.1 { fillet 0.2 { box 2 0.4 1 material=b; cylinder 0.3 2 } } }
        move x=2 { twist 20 { extrude 0.6 round=0.2 { rectangle 1 2; move x=0.5 { circle 0.6 } } } }
        move z=2 { subtract { sphere 0.7; offset 0.1 { scale 3 1 1 { octahedron 0.3 material=a } } } }";
    for method in [EvalMethod::Generated, EvalMethod::Plain, EvalMethod::Grid] {
        assert!(check_against_cpu(text, method, usize::MAX) > POINTS / 3);
    }
    // These pins and slits are far narrower than the cells of a boundary's grid.
    let fine = "offset 0.01 { scale 1 1.5 1 { subtract {
        union { box 2 0.1 2; repeat 0.13 0 0.17 count=9 { cylinder 0.002 0.108 } }
        repeat x=0.31 count=5 { box 0.004 1 3 } } } }";
    assert!(check_against_cpu(fine, EvalMethod::Plain, usize::MAX) > POINTS / 3);
    let texts = (0..).map(|seed| SceneGenerator::new(seed).measured_scene(3));
    let texts = texts.filter(|text| !compiled(text).sdf.bounds.is_empty());
    assert!(check_all(texts.take(trials(4)), EvalMethod::Grid) > POINTS);
}

#[test]
fn a_grid_that_is_short_of_memory_gets_coarser_and_stays_right() {
    let text = "union smooth=0.1 { for i 0 40 { move \"rand(i)\" \"rand(-i)\" 0 { sphere 0.1 } } }";
    let (queue, compiled) = (queue(), compiled(text));
    let mut finest = 0.0;
    for memory in [usize::MAX, 1 << 20, 1 << 16] {
        let evaluator = loaded(&queue, &compiled, EvalMethod::Grid, memory);
        assert!(evaluator.device_bytes() < memory && evaluator.info.cell_size > finest);
        finest = evaluator.info.cell_size;
        assert!(check_against_cpu(text, EvalMethod::Grid, memory) > POINTS / 5);
    }
    // Even the coarsest has no room, so most cells keep their parent's tape.
    assert_eq!(loaded(&queue, &compiled, EvalMethod::Grid, 3200).tapes.capacity(), 200);
    assert!(check_against_cpu(text, EvalMethod::Grid, 3200) > POINTS / 5);
}

#[test]
fn a_grid_that_is_refused_memory_tries_again_with_less() {
    let (queue, compiled) =
        (queue(), compiled("for i 0 40 { move \"rand(i)\" \"rand(-i)\" 0 { sphere 0.1 } }"));
    let Evaluator { mut grid, leaves, mut tapes, info, .. } =
        loaded(&queue, &compiled, EvalMethod::Grid, usize::MAX);
    let mut build_in = |free: usize| {
        grid.with_free_memory(&queue, &mut tapes, |grid, pool| {
            let grid_extent =
                grid.build_within_limit(&queue, &compiled.sdf, &leaves.words, pool)?;
            if grid.bytes() + pool.bytes() > free {
                // A buffer that no device has room for.
                Buffer::<u8>::new(queue.context(), 1 << 60)?;
            }
            Ok(grid_extent)
        })
    };
    assert!(build_in(200_000).unwrap().size(0) > info.cell_size.into());
    assert!(build_in(0).unwrap_err().to_string().contains("memory is short"));
}

#[test]
fn shapes_in_a_row_prune_as_well_as_shapes_in_any_order() {
    let pool_size = |position: &str| {
        let text = format!(
            "union smooth=0.1 {{ for i 0 4000 {{ move x=\"{position}\" {{ sphere 0.4 }} }} }}"
        );
        loaded(&queue(), &compiled(&text), EvalMethod::Grid, usize::MAX)
            .grid
            .counters
            .read(&queue())
            .unwrap()[POOL_USED]
    };
    assert!(pool_size("i") < 2 * pool_size("i * 1531 % 4000"));
}

/// The mean length of the tapes at points on the SDF's surface, within `space`.
fn mean_tape_length(text: &str, space: Aabb) -> f64 {
    let (compiled, mut generator) = (compiled(text), SceneGenerator::new(3));
    let query = |_| Query {
        point: generator.point_near_surface(&compiled, &space).push(1.0).cast().into(),
        ..Query::default()
    };
    let queries: Vec<_> = (0..100).map(query).collect();
    answers(&compiled, EvalMethod::Grid, usize::MAX, &queries)
        .iter()
        .map(|answer| f64::from(answer.length))
        .sum::<f64>()
        / 100.0
}

#[test]
fn a_far_away_shape_leaves_the_rest_well_pruned() {
    let cloud = "union smooth=0.02 { for i 0 200 { move \"rand(i)\" \"rand(-i)\" \"rand(i + 0.5)\" { sphere 0.06 } } }";
    for place in ["30 0 0", "-3000 2000 -1000"] {
        let text = format!("{cloud}; move {place} {{ sphere 1 }}");
        assert!(mean_tape_length(&text, Aabb::UNIT) < 4.0, "{place}");
        assert!(check_against_cpu(&text, EvalMethod::Grid, usize::MAX) > POINTS / 8);
    }
}

#[test]
fn packing_keeps_each_tape_once_and_gives_back_the_scratch_memory() {
    // No point is near two of these, so each has one tape of one instruction.
    let (queue, apart) = (
        queue(),
        compiled(
            "for i 0 64 { move \"i % 4\" \"floor(i / 4) % 4\" \"floor(i / 16)\" { sphere 0.1 } }",
        ),
    );
    let mut packed = loaded(&queue, &apart, EvalMethod::Grid, usize::MAX);
    assert_eq!(packed.tapes.capacity(), (64 + 1) + 64 + 1);
    let cells = packed.grid.cells.bytes() + packed.grid.bricks.bytes();
    assert!(packed.grid.bytes() < cells + 100);
    packed.load(&queue, &apart.sdf, EvalMethod::Grid).unwrap();
    assert_eq!(packed.tapes.capacity(), 130);
}

#[test]
fn a_hit_knows_its_leaf() {
    let compiled = compiled("for i 0 20 { move \"3 * i\" 0 0 { sphere 1 } }");
    let on_top = |i: u32| Query { point: [3.0 * i as f32, 1.0, 0.0, 1.0], ..Query::default() };
    let queries: Vec<_> = (0..20).map(on_top).collect();
    for answer in answers(&compiled, EvalMethod::Grid, usize::MAX, &queries) {
        let leaves: &[Leaf] = bytemuck::cast_slice(&compiled.sdf.records);
        assert_eq!(leaves[answer.leaf as usize].origin[0], answer.point[0]);
    }
}

#[test]
fn few_leaves_get_generated_code_and_many_the_grid() {
    let method =
        |count| EvalMethod::fastest_for(&compiled(&format!("for i 0 {count} {{ sphere 1 }}")).sdf);
    assert_eq!((method(2), method(200)), (EvalMethod::Generated, EvalMethod::Grid));
}
