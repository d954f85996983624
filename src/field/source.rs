//! The OpenCL C that evaluates a field. It depends on the field's structure and on none of its
//! numbers, and no text from a scene ever enters it but a formula's own code.

use super::leaf::NUMBER_FIELDS;
use super::scope::{COPY_MARGIN, NARROWEST, ScopeKind};
use super::shape::{EDGES_PER_GROUP, LeafKind};
use super::tape::FIRST_SCOPE;
use super::{Field, Instruction, Leaf, Vocabulary, formulas, sampled, unrolled};
use crate::layout::{DeviceStruct, defines, kernel_file};
use crate::scene::catalog::{Declaration, Fold, Modifier, Pattern};

/// Everything up to `run_tape`, which interprets `field`'s tapes, and `ramp_color`.
pub(crate) fn interpreter(Field { vocabulary, .. }: &Field) -> String {
    let has = |is_it: fn(&LeafKind) -> bool| vocabulary.kinds.iter().any(is_it);
    let (has_scopes, has_patterns) = (!vocabulary.scope_kinds.is_empty(), vocabulary.has_patterns);
    let files = [
        (true, kernel_file!("maths.cl")),
        (true, kernel_file!("leaf.cl")),
        (true, kernel_file!("primitives.cl")),
        (true, kernel_file!("sample.cl")),
        (true, kernel_file!("scope.cl")),
        (has_scopes || has_patterns, kernel_file!("noise.cl")),
        (has_scopes, kernel_file!("modifiers.cl")),
        (has(|kind| *kind == LeafKind::Curve), kernel_file!("curve.cl")),
        (has(|kind| *kind == LeafKind::Outline), kernel_file!("outline.cl")),
        (has(|kind| *kind == LeafKind::Sampled), kernel_file!("sampled.cl")),
        (has(|kind| matches!(kind, LeafKind::Fractal { .. })), kernel_file!("fractal.cl")),
        (!vocabulary.formulas.is_empty(), kernel_file!("formula.cl")),
        (true, "#line 1 \"generated leaves\"\n"),
        (true, &leaf_functions(&vocabulary.kinds)),
        (true, &scope_functions(vocabulary)),
        (true, &dispatch(vocabulary)),
        (true, kernel_file!("tape.cl")),
        (has_patterns, kernel_file!("patterns.cl")),
    ];
    let files: String = files.iter().filter(|file| file.0).map(|file| file.1).collect();
    vocabulary.formulas.source() + &definitions(vocabulary) + &files
}

fn definitions(vocabulary: &Vocabulary) -> String {
    let (needs, inner) = (vocabulary.needs, vocabulary.inner_needs);
    let sizes = [
        ("STACK_SIZE", needs.brackets),
        ("SCOPE_DEPTH", needs.scopes),
        ("LOOP_DEPTH", needs.loops),
    ]
    .map(|(name, size)| format!("#define {name} {size}\n"));
    let sampled_kind = vocabulary.kinds.iter().position(|kind| *kind == LeafKind::Sampled);
    let constants = defines(&[
        ("HAS_SLOPES", vocabulary.has_slopes().into()),
        (
            "IS_LARGE",
            (vocabulary.has_slopes() || vocabulary.kinds.contains(&LeafKind::Curve)).into(),
        ),
        ("HAS_ESTIMATES", vocabulary.kinds.iter().any(LeafKind::is_estimate).into()),
        ("HAS_FORMULAS", (!vocabulary.formulas.is_empty()).into()),
        ("HAS_CUTS", (needs.has_cuts || inner.has_cuts).into()),
        ("HAS_MAXIMA", (needs.has_maxima || inner.has_maxima).into()),
        ("HAS_STYLES", (needs.has_styles || inner.has_styles).into()),
        ("HAS_PATTERNS", vocabulary.has_patterns.into()),
        ("HAS_CHECKER", vocabulary.has_checker.into()),
        ("FIRST_ESTIMATE", vocabulary.kinds.partition_point(|kind| !kind.is_estimate()) as u32),
        ("HAS_SAMPLED", sampled_kind.is_some().into()),
        ("SAMPLED_KIND", sampled_kind.unwrap_or_default() as u32),
        ("ROOT_CELLS", sampled::ROOT_CELLS),
        ("BRICK_VALUES", sampled::BRICK_VALUES as u32),
        ("STEPS", sampled::STEPS),
        ("ROOT_STEPS", sampled::ROOT_STEPS),
        ("EDGES_PER_GROUP", EDGES_PER_GROUP as u32),
        ("CHECKER", Pattern::Checker as u32),
        ("NOISE", Pattern::Noise as u32),
        ("GRADIENT", Pattern::Gradient as u32),
    ]);
    format!(
        "#line 1 \"generated definitions\"\n{}{constants}\
         #define NARROWEST {NARROWEST:e}f\n#define COPY_MARGIN {COPY_MARGIN:e}f\n{}{}{}",
        sizes.concat(),
        Instruction::defines(),
        Instruction::typedef(),
        Leaf::typedef(),
    )
}

/// The declared numbers, from the leaf `copy`, each after a comma.
fn arguments(declaration: &Declaration) -> String {
    let fields = &NUMBER_FIELDS[..declaration.parameters.len()];
    fields.iter().map(|field| format!(", copy.{field}")).collect()
}

/// `leaf_N` for each kind, and `leaf_trap` to choose among the fractals.
fn leaf_functions(kinds: &[LeafKind]) -> String {
    let (mut source, mut traps) = (String::new(), String::new());
    for (index, kind) in kinds.iter().enumerate() {
        // A costly leaf has a scope to itself, and that has placed the point.
        let value = match kind {
            LeafKind::Primitive { primitive, uses_axes } => {
                let place = if *uses_axes { "to_local(leaf, offset)" } else { "offset" };
                format!(
                    "{}({place}{})",
                    primitive.declaration().name,
                    arguments(primitive.declaration())
                )
            }
            LeafKind::Curve => "curve(to_local(leaf, offset), words_of(leaf))".to_owned(),
            LeafKind::Outline => {
                "outline(offset, words_of(leaf), copy.origin.w, copy.x_axis.w)".to_owned()
            }
            LeafKind::Sampled => "sampled(leaf, offset)".to_owned(),
            LeafKind::Fractal { steps, is_in_ball } => {
                source += &fractal_function(index, steps, *is_in_ball);
                traps += &format!(
                    "    if (kind == {index}) return fractal_{index}(leaf, offset, trap).y;\n"
                );
                format!("fractal_{index}(leaf, offset, 0.0f).x")
            }
            LeafKind::Formula { id } => format!(
                "copy.origin.w * formula_value(\n        \
                     {}sdf(formula_point(offset / copy.origin.w, copy.more.xyz), words_of(leaf)),\n        \
                     offset / copy.origin.w, copy.more.xyz)",
                formulas::prefix(*id)
            ),
        };
        source += &format!(
            "float leaf_{index}(global const Leaf* leaf, float3 offset) {{\n    \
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

/// The compounds, and `leaf_sample` to choose among the kinds of leaf that a tape can name.
fn dispatch(vocabulary: &Vocabulary) -> String {
    let first = vocabulary.kinds.len();
    let compounds =
        vocabulary.compounds.iter().zip(first..).map(|(tape, kind)| unrolled::compound(tape, kind));
    let is_named = |&kind: &usize| {
        vocabulary.needs.kinds >> kind & 1 == 1
            || vocabulary.kinds.get(kind) == Some(&LeafKind::PLANE) && vocabulary.has_planes
    };
    let call = |kind: usize| match kind < first {
        true => unrolled::measure(kind as u32, "leaf", "place"),
        false => format!("compound_{kind}(survey, leaf, place)"),
    };
    let mut calls: Vec<_> = (0..first + vocabulary.compounds.len())
        .filter(is_named)
        .map(|kind| (kind, call(kind)))
        .collect();
    let last = calls.pop().map_or("NOTHING".to_owned(), |(_, call)| call);
    let cases: String = calls
        .iter()
        .map(|(kind, call)| format!("    if (kind == {kind}) return {call};\n"))
        .collect();
    format!(
        "{}Sample leaf_sample(Survey* survey, uint kind, global const Leaf* leaf, Place place) {{\n\
         {cases}    return {last};\n}}\n",
        compounds.collect::<String>()
    )
}

/// Each step has two words: its numbers and its schedule. They are read once, before the loop.
fn fractal_function(index: usize, steps: &[(Fold, bool)], is_in_ball: bool) -> String {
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
    let (count, cube) = (2 * steps.len(), if is_in_ball { "0.0f" } else { "leaf->more.x" });
    let estimate =
        if steps.iter().any(|step| step.0.is_polynomial()) { "polynomial" } else { "linear" };
    format!(
        "float2 fractal_{index}(global const Leaf* leaf, float3 offset, float3 trap) {{
    float4 words[{count}];
#pragma unroll
    for (int word = 0; word < {count}; word++) words[word] = words_of(leaf)[word];
    float scale = leaf->origin.w, rounds = leaf->x_axis.w, escape = leaf->y_axis.w;
    Orbit orbit = begin_orbit(offset * reciprocal(scale), (float2)({cube}, leaf->more.y));
#pragma unroll 1
    for (float round = 0.0f; round < rounds; round++) {{
{lines}        if (!end_round(&orbit, trap, escape)) break;
    }}
    return end_orbit(orbit, {estimate}_estimate(orbit, leaf->more.zw), scale);
}}\n"
    )
}

/// `warped`, which takes a place into a scope, and `finished`, which takes a value out of it.
fn scope_functions(vocabulary: &Vocabulary) -> String {
    let cases = |applies: fn(Modifier) -> bool, call: &dyn Fn(&str, String) -> String| -> String {
        let case = |kind: &ScopeKind| match *kind {
            ScopeKind::Modify(modifier) if applies(modifier) => {
                let call = call(modifier.declaration().name, arguments(modifier.declaration()));
                Some(format!("    if (kind == {}) return {call};\n", FIRST_SCOPE + kind.number()))
            }
            _ => None,
        };
        vocabulary.scope_kinds.iter().filter_map(case).collect()
    };
    let warps = cases(Modifier::warps, &|name, numbers| {
        format!(
            "warped_by(survey, place, warp_{name}(place.xyz, survey->radius * place.w{numbers}))"
        )
    });
    let finishes = cases(Modifier::finishes, &|name, numbers| {
        format!("finish_{name}(child, place_in(scope, outer){numbers})")
    });
    format!(
        "Place warped(Survey* survey, uint kind, global const Leaf* scope, Place place) {{
    const Leaf copy = *scope;
{warps}    return place;
}}
Sample finished(uint kind, global const Leaf* scope, Sample child, Place outer) {{
    if (child.value >= FAR_AWAY) return NOTHING;
    const Leaf copy = *scope;
{finishes}    return child;
}}\n"
    )
}
