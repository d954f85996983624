//! One tape as straight-line OpenCL C.

use super::Tape;
use super::tape::{Needs, Operation, REPEAT, needs_guard};

/// The function `name`, which does what `run_tape` does for this one tape.
pub(crate) fn whole(tape: &Tape, name: &str) -> String {
    let body = statements(
        tape,
        |_| true,
        |kind, leaf, place| format!("leaf_sample(survey, {kind}, {leaf}, {place})"),
    );
    format!(
        "#line 1 \"generated field\"
Reading {name}(global const Leaf* leaves, global const Instruction* tape, uint start, float3 p, float kerf) {{
    Survey own = survey_with(0.0f, kerf), *survey = &own;
    Place outer = (Place)(p, 1.0f);
{body}    return reading_of(value[0], survey);
}}\n"
    )
}

/// `compound_KIND`. The scope's leaf comes after the others, and has the tape after its guard.
pub(super) fn compound(tape: &Tape, kind: usize) -> String {
    let Operation::Enter { index, .. } = tape.instructions[0].operation() else {
        unreachable!("a compound is a scope")
    };
    format!(
        "Sample compound_{kind}(Survey* survey, global const Leaf* scope, Place outer) {{
    global const Leaf* leaves = scope - {index};
    global const Instruction* tape = (global const Instruction*)(words_of(scope) + 2);
{}    return value[0];
}}\n",
        statements(tape, needs_guard, measure)
    )
}

/// The sample of a leaf that is no compound.
pub(super) fn measure(kind: u32, leaf: &str, place: &str) -> String {
    format!(
        "measured(survey, {kind}, {leaf}, {place}, leaf_{kind}({leaf}, {place}.xyz - ({leaf})->origin.xyz))"
    )
}

/// Leaves the tape's result at the place `outer` in `value[0]`.
fn statements(
    tape: &Tape,
    is_guarded: fn(u32) -> bool,
    sample: fn(u32, &str, &str) -> String,
) -> String {
    let Needs { brackets, scopes, .. } = Needs::of([tape]);
    let mut lines = format!(
        "    Sample value[{brackets} + 1];\n    Place place[{scopes} + 1];\n    value[0] = NOTHING;\n    place[0] = outer;\n"
    );
    // For each open bracket, whether nothing has been blended into it yet.
    let (mut is_fresh, mut scopes) = (vec![true], 0);
    for (position, instruction) in tape.instructions.iter().enumerate() {
        let indent = "    ".repeat(scopes + 1);
        let mut write = |line: String| lines += &format!("{indent}{line}\n");
        if instruction.opens() {
            is_fresh.push(true);
        }
        let (depth, outer) = (is_fresh.len() - 1, format!("place[{scopes}]"));
        let operand = match instruction.operation() {
            Operation::Leaf { kind, index } => sample(kind, &format!("leaves + {index}"), &outer),
            Operation::Enter { kind, index } => {
                is_fresh.push(kind != REPEAT);
                scopes += 1;
                let (scope, inner) = (format!("leaves + {index}"), format!("place[{scopes}]"));
                write(format!("value[{}] = NOTHING;", depth + 1));
                write(format!("{inner} = place_in({scope}, {outer});"));
                if is_guarded(kind) {
                    write(format!("if (!is_guarded(survey, {scope}, {inner}))"));
                }
                write(if kind == REPEAT {
                    format!(
                        "for (Copies copies = copies_near(survey, {scope}, {inner}); \
                         is_on_a_copy(&copies); next_copy(&copies)) {{ \
                         {inner}.xyz = point_in_copy({scope}, &copies);"
                    )
                } else {
                    format!("{{ {inner} = warped(survey, {kind}, {scope}, {inner});")
                });
                continue;
            }
            Operation::Leave { kind, index } => {
                is_fresh.pop();
                scopes -= 1;
                write("}".to_owned());
                format!("finished({kind}, leaves + {index}, value[{depth}], place[{scopes}])")
            }
            Operation::Close => {
                is_fresh.pop();
                format!("value[{depth}]")
            }
        };
        let operand =
            if instruction.cuts() { format!("as_cutter(survey, {operand})") } else { operand };
        let depth = is_fresh.len() - 1;
        let operands = format!("survey, value[{depth}], {operand}");
        let joined = match (instruction.is_sharp(), instruction.blend > 0.0) {
            _ if std::mem::take(&mut is_fresh[depth]) => operand,
            (true, true) => format!("sharp_min({operands})"),
            (true, false) => format!("sharp_max({operands})"),
            (false, _) => format!("join({operands}, tape[{position}].blend)"),
        };
        write(format!("value[{depth}] = {joined};"));
    }
    lines
}
