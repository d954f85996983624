//! The OpenCL C that evaluates a field. It depends on the field's structure and on none of its
//! numbers, and no text from a scene ever enters it but a formula's own code.

use std::sync::LazyLock;

use super::leaf::number_macros;
use super::modifier::NARROWEST;
use super::paint::{ColorRamp, ColorStop};
use super::sampled::{self, BakedHeader};
use super::scope::{COPY_MARGIN, GuardBox, RepeatGrid, ScopeKind};
use super::shape::{EDGES_PER_GROUP, LeafKind};
use super::{Field, Instruction, Leaf, Vocabulary, formulas, kind, unrolled};
use crate::gpu::layout::{DeviceStruct, defines};
use crate::gpu::{ProgramKey, Switch};
use crate::scene::catalog::{Declaration, Fold, Modifier, Pattern};

/// Gives `key` what `kernels/sdf/interpreter.cl` needs to run the tapes of `field`.
pub(crate) fn configure(key: &mut ProgramKey, Field { vocabulary, .. }: &Field) {
    let has = |is_it: fn(&LeafKind) -> bool| vocabulary.kinds.iter().any(is_it);
    let (needs, inner) = (vocabulary.needs, vocabulary.inner_needs);
    let has_curves = has(|kind| *kind == LeafKind::Curve);
    key.preamble = vocabulary.formulas.source();
    key.set(Switch::StackSize, needs.brackets)
        .set(Switch::OpDepth, needs.scopes)
        .set(Switch::LoopDepth, needs.loops)
        .set(Switch::HasLipschitz, vocabulary.has_slopes())
        .set(Switch::IsLarge, vocabulary.has_slopes() || has_curves)
        .set(Switch::HasDomainOps, !vocabulary.scope_kinds.is_empty())
        .set(Switch::HasCurves, has_curves)
        .set(Switch::HasOutlines, has(|kind| *kind == LeafKind::Outline))
        .set(Switch::HasBaked, has(|kind| *kind == LeafKind::Sampled))
        .set(Switch::HasFractals, has(|kind| matches!(kind, LeafKind::Fractal { .. })))
        .set(Switch::HasFormulas, !vocabulary.formulas.is_empty())
        .set(Switch::HasEstimates, has(LeafKind::is_estimate))
        .set(Switch::HasCuts, needs.has_cuts || inner.has_cuts)
        .set(Switch::HasMaxima, needs.has_maxima || inner.has_maxima)
        .set(Switch::HasStyles, needs.has_styles || inner.has_styles)
        .set(Switch::HasPatterns, vocabulary.has_patterns)
        .set(Switch::HasChecker, vocabulary.has_checker)
        .generate("generated/sdf_layout.h", LAYOUT.clone())
        .generate(
            "generated/leaves.cl",
            leaf_functions(&vocabulary.kinds)
                + &scope_functions(vocabulary)
                + &dispatch(vocabulary),
        );
}

/// The structs and the constants that are the same for every scene.
static LAYOUT: LazyLock<String> = LazyLock::new(|| {
    let constants = defines(&[
        ("BAKED_KIND", kind::BAKED),
        ("FIRST_ESTIMATE_KIND", kind::FIRST_ESTIMATE),
        ("FIRST_OP_KIND", kind::FIRST_OP),
        ("REPEAT_KIND", kind::REPEAT),
        ("ROOT_CELLS", sampled::ROOT_CELLS),
        ("BRICK_VALUES", sampled::BRICK_VALUES as u32),
        ("STEPS", sampled::STEPS),
        ("ROOT_STEPS", sampled::ROOT_STEPS),
        ("EDGES_PER_GROUP", EDGES_PER_GROUP as u32),
        ("CHECKER", Pattern::Checker as u32),
        ("NOISE", Pattern::Noise as u32),
        ("GRADIENT", Pattern::Gradient as u32),
    ]);
    [
        constants,
        format!("#define NARROWEST {NARROWEST:e}f\n#define COPY_MARGIN {COPY_MARGIN:e}f\n"),
        Instruction::declaration(),
        Leaf::typedef(),
        number_macros(),
        GuardBox::typedef(),
        RepeatGrid::typedef(),
        BakedHeader::typedef(),
        ColorRamp::typedef(),
        ColorStop::typedef(),
    ]
    .concat()
});

/// The declared numbers, from the leaf `copy`, each after a comma.
fn arguments(declaration: &Declaration) -> String {
    (0..declaration.parameters.len())
        .map(|index| format!(", {}", Leaf::number("copy", index)))
        .collect()
}

/// `leaf_N` for each kind, and `leaf_trap` to choose among the fractals.
fn leaf_functions(kinds: &[LeafKind]) -> String {
    let (mut source, mut traps) = (String::new(), String::new());
    for kind in kinds {
        let number = kind.number(kinds);
        // A costly leaf has a guard op to itself, and that has transformed the point.
        let value = match kind {
            LeafKind::Primitive { primitive, uses_axes } => {
                let point = if *uses_axes { "to_local(leaf, offset)" } else { "offset" };
                let declaration = primitive.declaration();
                format!("{}({point}{})", declaration.name, arguments(declaration))
            }
            LeafKind::Curve => "curve(to_local(leaf, offset), words_of(leaf))".to_owned(),
            LeafKind::Outline => {
                "outline(offset, words_of(leaf), outline_scale(copy), outline_groups(copy))"
                    .to_owned()
            }
            LeafKind::Sampled => "baked_distance(leaf, offset)".to_owned(),
            LeafKind::Fractal { steps, is_in_ball } => {
                source += &fractal_function(number, steps, *is_in_ball);
                traps += &format!(
                    "    if (kind == {number}) return fractal_{number}(leaf, offset, trap).y;\n"
                );
                format!("fractal_{number}(leaf, offset, 0.0f).x")
            }
            LeafKind::Formula { id } => format!(
                "formula_distance(copy, offset, {}sdf(formula_point(copy, offset), words_of(leaf)))",
                formulas::prefix(*id)
            ),
        };
        source += &format!(
            "float leaf_{number}(global const Leaf* leaf, float3 offset) {{\n    \
                 const Leaf copy = *leaf;\n    \
                 return {value};\n\
             }}\n"
        );
    }
    format!(
        "{source}float leaf_trap(uint kind, global const Leaf* leaf, float3 offset, float3 trap) {{\n\
         {traps}    return 0.0f;\n}}\n"
    )
}

/// The compounds, and `eval_leaf` to choose among the kinds of leaf that a tape can name.
fn dispatch(vocabulary: &Vocabulary) -> String {
    let compounds = || (kind::FIRST_COMPOUND..).zip(&vocabulary.compounds);
    let shapes = vocabulary.kinds.iter().map(|kind| kind.number(&vocabulary.kinds));
    let mut calls: Vec<_> = shapes
        .map(|kind| (kind, unrolled::measure(kind, "leaf", "point")))
        .chain(
            compounds().map(|(kind, _)| (kind, format!("compound_{kind}(context, leaf, point)"))),
        )
        .filter(|&(kind, _)| {
            vocabulary.needs.has_kind(kind)
                || vocabulary.has_planes && kind == LeafKind::PLANE.number(&[])
        })
        .collect();
    let last = calls.pop().map_or("EMPTY_DISTANCE".to_owned(), |(_, call)| call);
    let cases: String = calls
        .iter()
        .map(|(kind, call)| format!("    if (kind == {kind}) return {call};\n"))
        .collect();
    format!(
        "{}Distance eval_leaf(EvalContext* context, uint kind, global const Leaf* leaf, LocalPoint point) {{\n\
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
        "float2 fractal_{index}(global const Leaf* leaf, float3 offset, float3 trap) {{
    float4 words[{count}];
#pragma unroll
    for (int word = 0; word < {count}; word++) words[word] = words_of(leaf)[word];
    float scale = fractal_scale(*leaf), rounds = fractal_iterations(*leaf);
    float escape = fractal_escape_radius(*leaf);
    float2 core = (float2)(fractal_core_cube(*leaf), fractal_core_ball(*leaf));
    Orbit orbit = begin_orbit(offset * reciprocal(scale), (float2)({cube}, fractal_container_ball(*leaf)));
#pragma unroll 1
    for (float round = 0.0f; round < rounds; round++) {{
{lines}        if (!end_round(&orbit, trap, escape)) break;
    }}
    return end_orbit(orbit, {estimate}_estimate(orbit, core), scale);
}}\n"
    )
}

/// `warp_point`, which takes a point into a domain op, and `finish_distance`, which takes a distance out.
fn scope_functions(vocabulary: &Vocabulary) -> String {
    let cases = |applies: fn(Modifier) -> bool, call: &dyn Fn(&str, String) -> String| -> String {
        let case = |kind: &ScopeKind| match *kind {
            ScopeKind::Modify(modifier) if applies(modifier) => {
                let call = call(modifier.declaration().name, arguments(modifier.declaration()));
                Some(format!("    if (kind == {}) return {call};\n", kind.number()))
            }
            _ => None,
        };
        vocabulary.scope_kinds.iter().filter_map(case).collect()
    };
    let warps = cases(|modifier| modifier.traits().warps, &|name, numbers| {
        format!("apply_warp(context, point, warp_{name}(point.xyz, radius{numbers}))")
    });
    let finishes = cases(|modifier| modifier.traits().finishes, &|name, numbers| {
        format!("finish_{name}(child, to_op_space(op, outer){numbers})")
    });
    format!(
        "LocalPoint warp_point(EvalContext* context, uint kind, global const Leaf* op, LocalPoint point) {{
    const Leaf copy = *op;
    float radius = context->radius * point_jacobian_bound(point);
{warps}    return point;
}}
Distance finish_distance(uint kind, global const Leaf* op, Distance child, LocalPoint outer) {{
    if (child.value >= FAR_AWAY) return EMPTY_DISTANCE;
    const Leaf copy = *op;
{finishes}    return child;
}}\n"
    )
}
