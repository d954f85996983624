// Writes the shorter tape that a cell's choices leave.

#include "accel/classify.cl"
#include "common/warp.cl"

#if STACK_SIZE < 32
typedef uint Bits;
#else
typedef ulong Bits;
#endif

// What `emit_tape` decides at a domain op's end, and needs at its start.
typedef struct {
    bool is_kept, opens, needs_accumulator;
    uint count;
} OpEnd;

// Walks back from the result and counts the instructions that it depends on. Unless `end` is
// 0, also writes them, so that they finish there.
uint emit_tape(global Instruction* pool, uint start, uint length, global uint* choices, uint end) {
    bool needed = true;      // whether the accumulator matters at this point
    Bits needed_outside = 0; // the same for each enclosing bracket, a bit each
    uint count = 0, depth = 0;
    Instruction following = {0}; // the instruction kept last
    OpEnd ends[OP_DEPTH + 1];

    for (uint position = length; position-- > 0 && (needed || needed_outside || depth);) {
        uint word = *choice_word(choices, position);
        if (OP_DEPTH == 0) {
            // Most of a long tape has no choice.
            uint rest = word << (30 - choice_shift(position));
            position -= min(clz(rest) / 2, position % CHOICES_PER_WORD);
            if (!rest) continue;
        }
        Stored source = stored_at(pool, start + position);
        Instruction instruction = decode(pool, source);
        uint choice = word >> choice_shift(position);
        bool needs_operand = needed && (choice & OPERAND_MATTERS);
        bool needs_accumulator = needed && (choice & ACCUMULATOR_MATTERS) && !opens(instruction);
        bool was_needed = needed, did_open = opens(instruction);

        bool is_kept = needs_operand;
        needed = needs_accumulator;
        if (closes(instruction)) {
            is_kept = needs_operand && (needs_accumulator || is_op(instruction));
            needed_outside = needed_outside << 1 | needs_accumulator;
            needed = needs_operand;
        }
        for (int brackets = enters(instruction) + did_open; brackets > 0; brackets--) {
            needed = needed_outside & 1u;
            needed_outside >>= 1;
        }

        uint flags = instruction.blend & (NEGATE | CLOSE), blend = instruction.blend & ~FLAGS;
        bool will_open = false;
        if (enters(instruction)) {
            OpEnd op = ends[--depth];
            is_kept = op.is_kept;
            will_open = op.opens || (did_open && op.needs_accumulator);
            blend = (count - op.count) << LENGTH_SHIFT;
            // Entering starts a new value, so the body's first instruction need not.
            if (end && is_kept && !was_needed && count > op.count) pool[end - count].blend &= ~OPEN;
        } else if (is_kept && !needs_accumulator) {
            // A bracket around one operand is just that operand, with the bracket's blend.
            will_open = !closes(following) || is_op(following);
            blend = will_open ? as_uint(SHARP) : following.blend & ~FLAGS;
            count -= !will_open;
        }
        if (is_op(instruction) && closes(instruction)) {
            ends[depth++] = (OpEnd){is_kept, will_open, needs_accumulator, count + 1};
            will_open = false;
        }
        if (!is_kept) continue;

        instruction.blend = blend | flags | (will_open ? OPEN : 0) | (count++ == 0 ? LAST : 0);
        if (end) store(pool, end - count, instruction, source);
        following = instruction;
    }
    return count;
}

// The start of room for a tape that is to replace one of `old_length`. It is 0 if little would be
// gained or the pool is full: the old tape is slower, and as correct.
uint allocate_tape(uint length, uint old_length, uint capacity, global uint* counters) {
    if (length + length / 8 >= old_length) return 0;
    uint start = add_for_warp(counters + POOL_USED, length);
    // The interpreter reads one instruction past a tape.
    if (start + length < capacity) return start;
    atomic_min(counters + POOL_USED, capacity); // still full, but never wrapping round
    return 0;
}

// Gives a cell its own tape, if that gets room.
void simplify_tape(ParentCell* cell, global Instruction* pool, uint capacity, global uint* choices,
                   global uint* counters) {
    uint length = emit_tape(pool, cell->tape, cell->length, choices, 0);
    uint start = allocate_tape(length, cell->length, capacity, counters);
    if (start == 0) return;
    emit_tape(pool, cell->tape, cell->length, choices, start + length);
    cell->tape = start;
    cell->length = length;
}
