//! The OpenCL C that evaluates an SDF. It depends on the SDF's structure and on none of its
//! numbers, and no text from a scene ever enters it but a formula's own code.

use std::sync::LazyLock;

use super::baked::{self, BakedHeader};
use super::boundary::{IsolevelHeader, Patch, PatchNode};
use super::domain_op::{COPY_MARGIN, GuardBox, OpKind, RepeatGrid};
use super::formulas::record::{CellLayout, FormulaHeader, PickedMaterial};
use super::leaf::number_macros;
use super::material::{ColorRamp, ColorStop};
use super::modifier::NARROWEST;
use super::shape::{EDGES_PER_GROUP, LeafKind};
use super::{
    Encoding, Instruction, Leaf, PrototypeHeader, Sdf, ShaderKey, formulas, kind, layers, unrolled,
};
use crate::gpu::layout::{DeviceStruct, defines};
use crate::gpu::{ProgramKey, Switch};
use crate::scene::assets::Heightmap;
use crate::scene::schema::{Declaration, Fold, Modifier};

/// Gives `key` what `kernels/sdf/interpreter.cl` needs to run the tapes of `field`.
pub(crate) fn configure(key: &mut ProgramKey, Sdf { shader_key, .. }: &Sdf) {
    let has = |is_it: fn(&LeafKind) -> bool| shader_key.kinds.iter().any(is_it);
    let (requirements, inner) = (shader_key.requirements, shader_key.compound_requirements);
    let has_curves = has(|kind| *kind == LeafKind::Curve);
    key.preamble = shader_key.formulas.source();
    configure_encoding(key, shader_key.encoding);
    key.set(Switch::IsGeneral, shader_key.is_general)
        .set(Switch::StackSize, requirements.brackets)
        .set(Switch::OpDepth, requirements.ops)
        .set(Switch::LoopDepth, requirements.loops)
        .set(Switch::HasLipschitz, shader_key.has_lipschitz())
        .set(Switch::IsLarge, shader_key.has_lipschitz() || has_curves)
        .set(Switch::HasDomainOps, !shader_key.op_kinds.is_empty())
        .set(Switch::HasBoundaries, shader_key.has_boundaries())
        .set(Switch::HasInstances, shader_key.has_instances())
        .set(Switch::HasCurves, has_curves)
        .set(Switch::HasOutlines, has(|kind| *kind == LeafKind::Outline))
        .set(Switch::HasPolyhedra, has(|kind| *kind == LeafKind::Polyhedron))
        .set(Switch::HasHeightmaps, has(|kind| *kind == LeafKind::Heightmap))
        .set(Switch::HasBaked, has(|kind| *kind == LeafKind::BakedShape))
        .set(
            Switch::HasFractals,
            has(|kind| matches!(kind, LeafKind::Fractal { .. } | LeafKind::AnyFractal)),
        )
        .set(Switch::HasFormulas, !shader_key.formulas.is_empty())
        .set(Switch::HasImplicit, shader_key.has_implicit)
        .set(Switch::HasJumps, shader_key.has_jumps)
        .set(Switch::HasFormulaSurfaces, shader_key.has_formula_surfaces)
        .set(Switch::FirstFormulaKind, LeafKind::Formula { id: 0 }.number(&shader_key.kinds))
        .set(Switch::HasEstimates, has(LeafKind::is_estimate))
        .set(Switch::HasCuts, requirements.has_cuts || inner.has_cuts)
        .set(Switch::HasMaxima, requirements.has_maxima || inner.has_maxima)
        .set(Switch::HasStyles, requirements.has_styles || inner.has_styles)
        .set(Switch::HasPatterns, shader_key.has_patterns)
        .set(Switch::HasLayers, shader_key.has_layers)
        .set(Switch::ReadsShape, shader_key.reads_shape)
        .set(Switch::HasChecker, shader_key.has_checker)
        .generate(
            "generated/leaves.cl",
            leaf_functions(&shader_key.kinds) + &op_functions(shader_key) + &dispatch(shader_key),
        );
}

/// Gives `key` what `kernels/sdf/instruction.cl` needs.
pub(crate) fn configure_encoding(key: &mut ProgramKey, encoding: Encoding) {
    key.set(Switch::HasShortTapes, encoding == Encoding::Short)
        .generate("generated/sdf_layout.h", LAYOUT.clone());
}

/// The structs and the constants that are the same for every scene.
static LAYOUT: LazyLock<String> = LazyLock::new(|| {
    let constants = defines(&[
        ("INSTANCE_KIND", kind::INSTANCE),
        ("BAKED_KIND", kind::BAKED),
        ("HEIGHTMAP_KIND", kind::HEIGHTMAP),
        ("FINEST_HEIGHT_CELL", Heightmap::FINEST_CELL as u32),
        ("FIRST_ESTIMATE_KIND", kind::FIRST_ESTIMATE),
        ("FIRST_COMPOUND_KIND", kind::FIRST_COMPOUND),
        ("FIRST_OP_KIND", kind::FIRST_OP),
        ("REPEAT_KIND", kind::REPEAT),
        ("ROOT_CELLS", baked::ROOT_CELLS),
        ("BRICK_VALUES", baked::BRICK_VALUES as u32),
        ("STEPS", baked::STEPS),
        ("ROOT_STEPS", baked::ROOT_STEPS),
        ("EDGES_PER_GROUP", EDGES_PER_GROUP as u32),
    ]);
    [
        constants,
        format!("#define NARROWEST {NARROWEST:e}f\n#define COPY_MARGIN {COPY_MARGIN:e}f\n"),
        Instruction::declaration(),
        Encoding::declaration(),
        Leaf::typedef(),
        number_macros(),
        PrototypeHeader::typedef(),
        GuardBox::typedef(),
        RepeatGrid::typedef(),
        BakedHeader::typedef(),
        FormulaHeader::typedef(),
        PickedMaterial::typedef(),
        CellLayout::typedef(),
        IsolevelHeader::typedef(),
        Patch::typedef(),
        PatchNode::typedef(),
        ColorRamp::typedef(),
        ColorStop::typedef(),
        layers::declaration(),
    ]
    .concat()
});

/// The declared numbers, from the leaf `copy`, each after a comma.
fn arguments(declaration: &Declaration) -> String {
    (0..declaration.parameters.len())
        .map(|index| format!(", {}", Leaf::number("copy", index)))
        .collect()
}

/// `leaf_N` for each kind, `leaf_trap` to choose among the fractals, and `formula_surface` among the
/// formulas.
fn leaf_functions(kinds: &[LeafKind]) -> String {
    let [mut source, mut traps, mut surfaces] = [const { String::new() }; 3];
    for kind in kinds {
        let number = kind.number(kinds);
        // A costly leaf has a guard op to itself, and that has transformed the point.
        let value = match kind {
            LeafKind::Primitive { primitive, uses_axes } => {
                let point = if *uses_axes { "to_local(leaf, offset)" } else { "offset" };
                let declaration = primitive.declaration();
                format!("{}({point}{})", declaration.name, arguments(declaration))
            }
            LeafKind::Instance => "FAR_AWAY".to_owned(),
            LeafKind::Curve => "curve(to_local(leaf, offset), words_of(leaf))".to_owned(),
            LeafKind::Outline => {
                "outline(offset, words_of(leaf), outline_scale(copy), outline_groups(copy))"
                    .to_owned()
            }
            LeafKind::Polyhedron => "polyhedron_distance(leaf, offset)".to_owned(),
            LeafKind::Heightmap => "heightmap_distance(leaf, offset)".to_owned(),
            LeafKind::BakedShape => "baked_distance(leaf, offset)".to_owned(),
            LeafKind::Fractal { .. } | LeafKind::AnyFractal => {
                source += &match kind {
                    LeafKind::Fractal { steps, is_in_ball } => {
                        fractal_function(number, steps, *is_in_ball)
                    }
                    _ => any_fractal_function(number),
                };
                traps += &format!(
                    "    if (kind == {number}) return fractal_{number}(leaf, offset, trap).y;\n"
                );
                format!("fractal_{number}(leaf, offset, 0.0f).x")
            }
            LeafKind::Formula { id } => {
                let (prefix, arguments) =
                    (formulas::prefix(*id), "formula_point(*leaf, offset), formula_values(leaf)");
                surfaces +=
                    &format!("    if (kind == {number}) return {prefix}surface({arguments});\n");
                format!("formula_distance(copy, offset, {prefix}distance({arguments}))")
            }
        };
        source += &format!(
            "float leaf_{number}(global const Leaf* leaf, float3 offset) {{\n    \
                 const Leaf copy = *leaf;\n    \
                 return {value};\n\
             }}\n"
        );
    }
    format!(
        "{source}float leaf_trap(uint kind, global const Leaf* leaf, float3 offset, float4 trap) {{\n\
         {traps}    return 0.0f;\n}}\n\
         float8 formula_surface(uint kind, global const Leaf* leaf, float3 offset) {{\n\
         {surfaces}    return 0.0f;\n}}\n"
    )
}

/// The compounds, and `eval_leaf` to choose among the kinds of leaf that a tape can name.
fn dispatch(shader_key: &ShaderKey) -> String {
    let compounds = || (kind::FIRST_COMPOUND..).zip(&shader_key.compounds);
    let shapes = shader_key.kinds.iter().map(|kind| kind.number(&shader_key.kinds));
    let mut calls: Vec<_> = shapes
        .map(|kind| (kind, unrolled::measure(kind, "leaf", "point")))
        .chain(
            compounds().map(|(kind, _)| (kind, format!("compound_{kind}(context, leaf, point)"))),
        )
        .filter(|&(kind, _)| {
            shader_key.requirements.has_kind(kind)
                || shader_key.has_planes && kind == LeafKind::PLANE.number(&[])
        })
        .collect();
    // With every kind in it, a copy for each caller would take long to compile.
    let inlining = if shader_key.is_general { "__attribute__((noinline)) " } else { "" };
    let last = calls.pop().map_or("EMPTY_DISTANCE".to_owned(), |(_, call)| call);
    let cases: String = calls
        .iter()
        .map(|(kind, call)| format!("    if (kind == {kind}) return {call};\n"))
        .collect();
    format!(
        "{}{inlining}Distance eval_leaf(EvalContext* context, uint kind, global const Leaf* leaf, LocalPoint point) {{\n\
         {cases}    return {last};\n}}\n",
        compounds().map(|(kind, tape)| unrolled::compound(tape, kind)).collect::<String>()
    )
}

/// Each step has two words: its numbers and its schedule. They are read once, before the loop.
fn fractal_function(index: u32, steps: &[(Fold, bool)], is_in_ball: bool) -> String {
    let line = |(position, (fold, is_scheduled)): (usize, &(Fold, bool))| {
        let (name, numbers) = (fold.declaration().name, 2 * position);
        let condition = if *is_scheduled {
            format!("if (is_due(words + {}, round)) ", numbers + 1)
        } else {
            String::new()
        };
        format!("        {condition}step_{name}(&orbit, words[{numbers}]);\n")
    };
    let lines: String = steps.iter().enumerate().map(line).collect();
    let (count, cube) =
        (2 * steps.len(), if is_in_ball { "0.0f" } else { "fractal_container_cube(*leaf)" });
    let estimate =
        if steps.iter().any(|step| step.0.is_polynomial()) { "polynomial" } else { "linear" };
    format!(
        "float2 fractal_{index}(global const Leaf* leaf, float3 offset, float4 trap) {{
    float4 words[{count}];
#pragma unroll
    for (int word = 0; word < {count}; word++) words[word] = words_of(leaf)[word];
    float scale = fractal_scale(*leaf), rounds = fractal_iterations(*leaf);
    float escape = fractal_escape_radius(*leaf);
    float2 core = (float2)(fractal_core_cube(*leaf), fractal_core_ball(*leaf));
    Orbit orbit = begin_orbit(offset * reciprocal(scale), (float2)({cube}, fractal_container_ball(*leaf)));
#pragma unroll 1
    for (float round = 0.0f; round < rounds; round++) {{
{lines}        if (!end_round(&orbit, trap, round, escape)) break;
    }}
    return end_orbit(orbit, {estimate}_estimate(orbit, core), scale);
}}\n"
    )
}

/// Like [`fractal_function`], but it reads each step's kind from the end of its schedule.
fn any_fractal_function(index: u32) -> String {
    let case = |fold: &Fold| {
        let note = if fold.is_polynomial() { " is_polynomial = true;" } else { "" };
        format!(
            "            if (schedule.w == {}) {{ if (is_on) step_{}(&orbit, numbers);{note} }}\n",
            *fold as u32,
            fold.declaration().name
        )
    };
    let cases: String = Fold::ALL.iter().map(case).collect();
    format!(
        "float2 fractal_{index}(global const Leaf* leaf, float3 offset, float4 trap) {{
    float scale = fractal_scale(*leaf);
    float2 container = (float2)(fractal_container_cube(*leaf), fractal_container_ball(*leaf));
    Orbit orbit = begin_orbit(offset * reciprocal(scale), container);
    bool is_polynomial = false;
    for (float round = 0.0f; round < fractal_iterations(*leaf); round++) {{
        for (uint step = 0; step < fractal_step_count(*leaf); step++) {{
            float4 numbers = words_of(leaf)[2 * step], schedule = words_of(leaf)[2 * step + 1];
            bool is_on = is_scheduled(schedule, round);
{cases}        }}
        if (!end_round(&orbit, trap, round, fractal_escape_radius(*leaf))) break;
    }}
    float2 core = (float2)(fractal_core_cube(*leaf), fractal_core_ball(*leaf));
    float estimate = is_polynomial ? polynomial_estimate(orbit, core) : linear_estimate(orbit, core);
    return end_orbit(orbit, estimate, scale);
}}\n"
    )
}

/// `warp_point`, which takes a point into a domain op, and `finish_distance`, which takes a distance out.
fn op_functions(shader_key: &ShaderKey) -> String {
    let cases = |applies: fn(Modifier) -> bool, call: &dyn Fn(&str, String) -> String| -> String {
        let case = |kind: &OpKind| match *kind {
            OpKind::Modify(modifier) if applies(modifier) => {
                let call = call(modifier.declaration().name, arguments(modifier.declaration()));
                Some(format!("    if (kind == {}) return {call};\n", kind.number()))
            }
            _ => None,
        };
        shader_key.op_kinds.iter().filter_map(case).collect()
    };
    let warps = cases(|modifier| modifier.traits().warps, &|name, numbers| {
        format!("apply_warp(context, point, warp_{name}(point.xyz, radius{numbers}))")
    });
    let finishes = cases(|modifier| modifier.traits().finishes, &|name, numbers| {
        format!("finish_{name}(child, to_op_space(op, outer){numbers})")
    });
    // Even where it is never run, a copy of the measuring code in each domain op slows the others.
    let measured = shader_key.measured.iter().map(|&own| OpKind::Modify(own).number());
    let is_measured: String = measured.map(|kind| format!("kind == {kind} || ")).collect();
    format!(
        "LocalPoint warp_point(EvalContext* context, uint kind, global const Leaf* op, LocalPoint point) {{
    const Leaf copy = *op;
    float radius = context->radius * point_jacobian_bound(point);
{warps}    return point;
}}
Distance finish_distance(const EvalContext* context, uint kind, global const Leaf* op, Distance child, LocalPoint outer) {{
    if (child.value >= FAR_AWAY) return EMPTY_DISTANCE;
    const Leaf copy = *op;
#if HAS_BOUNDARIES
    if (({is_measured}false) && op_isolevels(copy) > 0.0f)
        child = measure_from_isolevels(op, child, to_op_space(op, outer), context->radius, context->cut_epsilon);
#endif
{finishes}    return child;
}}\n"
    )
}
