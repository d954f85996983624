//! Generates straight-line OpenCL C for one tape.

use super::Tape;
use super::instruction::{NEGATE, OPEN, Operation};
use super::kind::REPEAT;
use super::tape::{VmRequirements, needs_guard};

/// The function `name`, which does what `interpret_tape` does for this one tape.
pub(crate) fn whole(tape: &Tape, name: &str) -> String {
    let body = statements(
        tape,
        |_| true,
        |kind, leaf, point| format!("eval_leaf(context, {kind}, {leaf}, {point})"),
    );
    format!(
        "EvalResult {name}(global const Leaf* leaves, global const Instruction* tape, uint start, float3 p, float cut_epsilon) {{
    EvalContext own = eval_context(0.0f, cut_epsilon), *context = &own;
    LocalPoint outer = (LocalPoint)(p, 1.0f);
{body}    return eval_result(value[0], context);
}}\n"
    )
}

/// `compound_KIND`. The domain op's leaf comes after the others, and has the tape after its guard.
pub(super) fn compound(tape: &Tape, kind: u32) -> String {
    let Operation::Enter { index, .. } = tape.instructions[0].operation() else {
        unreachable!("a compound is a scope")
    };
    format!(
        "Distance compound_{kind}(EvalContext* context, global const Leaf* op, LocalPoint outer) {{
    global const Leaf* leaves = op - {index};
    global const Instruction* tape = (global const Instruction*)((global const GuardBox*)words_of(op) + 1);
{}    return value[0];
}}\n",
        statements(tape, needs_guard, measure)
    )
}

/// The sample of a leaf that is no compound.
pub(super) fn measure(kind: u32, leaf: &str, point: &str) -> String {
    format!(
        "leaf_distance(context, {kind}, {leaf}, {point}, leaf_{kind}({leaf}, {point}.xyz - ({leaf})->origin.xyz))"
    )
}

/// Leaves the tape's result at the point `outer` in `value[0]`.
fn statements(
    tape: &Tape,
    is_guarded: fn(u32) -> bool,
    sample: fn(u32, &str, &str) -> String,
) -> String {
    let VmRequirements { brackets, ops, .. } = VmRequirements::of([tape]);
    let mut lines = format!(
        "    Distance value[{brackets} + 1];\n    LocalPoint point[{ops} + 1];\n    value[0] = EMPTY_DISTANCE;\n    point[0] = outer;\n"
    );
    // For each open bracket, whether nothing has been blended into it yet.
    let (mut is_fresh, mut ops) = (vec![true], 0);
    for (position, instruction) in tape.instructions.iter().enumerate() {
        let indent = "    ".repeat(ops + 1);
        let mut write = |line: String| lines += &format!("{indent}{line}\n");
        if instruction.has(OPEN) {
            is_fresh.push(true);
        }
        let (depth, outer) = (is_fresh.len() - 1, format!("point[{ops}]"));
        let operand = match instruction.operation() {
            Operation::Leaf { kind, index } => sample(kind, &format!("leaves + {index}"), &outer),
            Operation::Enter { kind, index } => {
                is_fresh.push(kind != REPEAT);
                ops += 1;
                let (op, inner) = (format!("leaves + {index}"), format!("point[{ops}]"));
                write(format!("value[{}] = EMPTY_DISTANCE;", depth + 1));
                write(format!("{inner} = to_op_space({op}, {outer});"));
                if is_guarded(kind) {
                    write(format!("if (!is_outside_guard(context, {op}, {inner}))"));
                }
                write(if kind == REPEAT {
                    format!(
                        "for (RepeatCursor copies = copies_near(context, {op}, {inner}); \
                         is_on_a_copy(&copies); next_copy(&copies)) {{ \
                         {inner}.xyz = point_in_copy({op}, &copies);"
                    )
                } else {
                    format!("{{ {inner} = warp_point(context, {kind}, {op}, {inner});")
                });
                continue;
            }
            Operation::Leave { kind, index } => {
                is_fresh.pop();
                ops -= 1;
                write("}".to_owned());
                format!(
                    "finish_distance(context, {kind}, leaves + {index}, value[{depth}], point[{ops}])"
                )
            }
            Operation::Close => {
                is_fresh.pop();
                format!("value[{depth}]")
            }
        };
        let operand = if instruction.has(NEGATE) {
            format!("negate_cutter(context, {operand})")
        } else {
            operand
        };
        let depth = is_fresh.len() - 1;
        let operands = format!("context, value[{depth}], {operand}");
        let joined = match (instruction.is_sharp(), instruction.is_minimum()) {
            _ if std::mem::take(&mut is_fresh[depth]) => operand,
            (true, true) => format!("sharp_min({operands})"),
            (true, false) => format!("sharp_max({operands})"),
            (false, _) => format!("join({operands}, width_of(tape[{position}]))"),
        };
        write(format!("value[{depth}] = {joined};"));
    }
    lines
}
