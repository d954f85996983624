//! The OpenCL C that evaluates a field. It depends on the field's structure and on none of its
//! numbers, and no text from a scene ever enters it.

use super::leaf::{LeafKind, NUMBER_FIELDS};
use super::{Field, Instruction, Leaf, Tape};
use crate::layout::{DeviceStruct, kernel_file};

/// Everything up to `run_tape`, which interprets `field`'s tapes.
pub(crate) fn interpreter(field: &Field) -> String {
    let stack_size = field.body.stack_size.max(field.outskirts.stack_size);
    [
        &format!("#define STACK_SIZE {stack_size}\n"),
        &Instruction::defines(),
        &Instruction::typedef(),
        &Leaf::typedef(),
        kernel_file!("common.cl"),
        kernel_file!("primitives.cl"),
        &leaf_functions(&field.kinds),
        kernel_file!("tape.cl"),
    ]
    .concat()
}

/// `leaf_N` for each kind, and `leaf_value` to choose among them.
fn leaf_functions(kinds: &[LeafKind]) -> String {
    let mut source = String::from("#line 1 \"generated leaves\"\n");
    let mut cases = String::new();
    for (index, kind) in kinds.iter().enumerate() {
        let declaration = kind.primitive.declaration();
        let place = if kind.uses_axes { "to_local(leaf, offset)" } else { "offset" };
        let numbers: String = NUMBER_FIELDS[..declaration.parameters.len()]
            .iter()
            .map(|field| format!(", copy.{field}"))
            .collect();
        source += &format!(
            "float leaf_{index}(global const Leaf* leaf, float3 offset) {{\n    \
                 const Leaf copy = *leaf;\n    \
                 return {}({place}{numbers});\n\
             }}\n",
            declaration.name
        );
        if index > 0 {
            cases += &format!("    if (kind == {index}) return leaf_{index}(leaf, offset);\n");
        }
    }
    let first = if kinds.is_empty() { "FAR_AWAY" } else { "leaf_0(leaf, offset)" };
    format!(
        "{source}float leaf_value(uint kind, global const Leaf* leaf, float3 offset) {{\n\
         {cases}    return {first};\n}}\n"
    )
}

/// `run_unrolled`, which does what `run_tape` does for this one tape, in straight-line code.
pub(crate) fn unrolled(tape: &Tape) -> String {
    let mut lines = String::new();
    let mut depth = 0;
    for (position, instruction) in tape.instructions.iter().enumerate() {
        let operand = match instruction.leaf() {
            Some((kind, leaf, negated)) => {
                let sign = if negated { "-" } else { "" };
                depth += usize::from(instruction.opens());
                format!("{sign}leaf_{kind}(leaves + {leaf}, p - leaves[{leaf}].origin.xyz)")
            }
            None => {
                depth -= 1;
                format!("value[{}]", depth + 1)
            }
        };
        let value = match instruction.blend > 0.0 {
            _ if position == 0 || instruction.opens() => operand,
            true if instruction.is_sharp() => format!("min(value[{depth}], {operand})"),
            false if instruction.is_sharp() => format!("max(value[{depth}], {operand})"),
            true => format!("smooth_min(value[{depth}], {operand}, tape[{position}].blend)"),
            false => format!("-smooth_min(-value[{depth}], -({operand}), -tape[{position}].blend)"),
        };
        lines += &format!("    value[{depth}] = {value};\n");
    }
    format!(
        "#line 1 \"generated field\"\n\
         float run_unrolled(global const Leaf* leaves, global const Instruction* tape, float3 p) {{\n    \
             float value[STACK_SIZE + 1] = {{FAR_AWAY}};\n\
             {lines}    return value[0];\n\
         }}\n"
    )
}
