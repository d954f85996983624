// Decodes a tape's instructions. docs/architecture.md has their bit diagram.

#include "generated/sdf_layout.h"

// An instruction as a buffer of tapes holds it; see src/sdf/encoding.rs.
#if HAS_SHORT_TAPES
typedef uint Stored;
#define FIRST_STORED TABLE_WORDS

Instruction decode(global const Instruction* tapes, Stored word) {
    uint2 form = ((global const uint2*)tapes)[word >> FORM_SHIFT];
    return (Instruction){form.x | (word & LEAF_MASK), form.y | (word & SHORT_LAST ? LAST : 0)};
}

// In a row of united leaves, pruning changes nothing of an instruction but whether it is the last.
Stored encode(Instruction instruction, Stored source) {
    return (source & ~SHORT_LAST) | (instruction.blend & LAST ? SHORT_LAST : 0);
}
#else
// As a vector, it takes one load instead of two.
typedef uint2 Stored;
#define FIRST_STORED 0

Instruction decode(global const Instruction* tapes, Stored words) {
    return (Instruction){words.x, words.y};
}

Stored encode(Instruction instruction, Stored source) {
    return (uint2)(instruction.code, instruction.blend);
}
#endif

Stored stored_at(global const Instruction* tapes, uint index) {
    return ((global const Stored*)tapes + FIRST_STORED)[index];
}

Instruction fetch(global const Instruction* tapes, uint index) {
    return decode(tapes, stored_at(tapes, index));
}

// Writes an instruction that has been made from `source`.
void store(global Instruction* tapes, uint index, Instruction instruction, Stored source) {
    ((global Stored*)tapes + FIRST_STORED)[index] = encode(instruction, source);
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
