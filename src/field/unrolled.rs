//! One tape as straight-line OpenCL C.

use super::Tape;
use super::tape::{Operation, REPEAT};

/// `run_unrolled`, which does what `run_tape` does for this one tape.
pub(crate) fn unrolled(tape: &Tape) -> String {
    let mut lines = String::new();
    // How many brackets are open, and how many of them are scopes.
    let (mut depth, mut scopes) = (0, 0);
    for (position, instruction) in tape.instructions.iter().enumerate() {
        let indent = "    ".repeat(scopes + 1);
        let mut write = |line: String| lines += &format!("{indent}{line}\n");
        if instruction.opens() {
            depth += 1;
            write(format!("value[{depth}] = NOTHING;"));
        }
        let outer = format!("place[{scopes}]");
        let operand = match instruction.operation() {
            Operation::Leaf { kind, index } => {
                let value = format!(
                    "leaf_{kind}(leaves + {index}, {outer}.xyz - leaves[{index}].origin.xyz)"
                );
                format!("measured(survey, {kind}, leaves + {index}, {outer}, {value})")
            }
            Operation::Enter { kind, index } => {
                (depth, scopes) = (depth + 1, scopes + 1);
                let (scope, inner) = (format!("leaves + {index}"), format!("place[{scopes}]"));
                write(format!("value[{depth}] = NOTHING;"));
                write(format!("{inner} = place_in({scope}, {outer});"));
                write(format!("if (!is_guarded(survey, {scope}, {inner}))"));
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
                (depth, scopes) = (depth - 1, scopes - 1);
                write("}".to_owned());
                format!("finished({kind}, leaves + {index}, value[{}], place[{scopes}])", depth + 1)
            }
            Operation::Close => {
                depth -= 1;
                format!("value[{}]", depth + 1)
            }
        };
        let operand =
            if instruction.cuts() { format!("as_cutter(survey, {operand})") } else { operand };
        let operands = format!("survey, value[{depth}], {operand}");
        write(match (instruction.is_sharp(), instruction.blend > 0.0) {
            (true, true) => format!("value[{depth}] = sharp_min({operands});"),
            (true, false) => format!("value[{depth}] = sharp_max({operands});"),
            (false, _) => format!("value[{depth}] = join({operands}, tape[{position}].blend);"),
        });
    }
    format!(
        "#line 1 \"generated field\"
ONE_COPY Reading run_unrolled(global const Leaf* leaves, global const Instruction* tape, float3 p, float kerf) {{
    Survey own = survey_with(0.0f, kerf), *survey = &own;
    Sample value[STACK_SIZE + 1];
    Place place[SCOPE_DEPTH + 1];
    value[0] = NOTHING;
    place[0] = (Place)(p, 1.0f);
{lines}    return reading_of(value[0], survey);
}}\n"
    )
}
