// Decodes a tape's instructions. docs/architecture.md has their bit diagram.

#include "generated/sdf_layout.h"

// Reads an instruction with one load instead of two.
Instruction fetch(global const Instruction* tape) {
    uint2 words = *(global const uint2*)tape;
    return (Instruction){words.x, words.y};
}

uint kind_of(Instruction instruction) { return instruction.code >> KIND_SHIFT; }
uint leaf_index(Instruction instruction) { return instruction.code & LEAF_MASK; }
float width_of(Instruction instruction) { return as_float(instruction.blend & ~FLAGS); }
bool is_last(Instruction instruction) { return instruction.blend & LAST; }

// In an SDF that has no use for one of these flags, its test compiles away.
bool opens(Instruction instruction) { return STACK_SIZE > 0 && (instruction.blend & OPEN); }
bool closes(Instruction instruction) { return STACK_SIZE > 0 && (instruction.blend & CLOSE); }
bool cuts(Instruction instruction) { return HAS_CUTS && (instruction.blend & NEGATE); }
bool is_op(Instruction instruction) {
    return OP_DEPTH > 0 && kind_of(instruction) >= FIRST_OP_KIND;
}
bool enters(Instruction instruction) { return is_op(instruction) && !closes(instruction); }
bool repeats(Instruction instruction) {
    return LOOP_DEPTH > 0 && kind_of(instruction) == REPEAT_KIND;
}

uint body_length(Instruction entry) { return entry.blend >> LENGTH_SHIFT; }

global const Leaf* leaf_of(global const Leaf* leaves, Instruction instruction) {
    return leaves + leaf_index(instruction);
}
