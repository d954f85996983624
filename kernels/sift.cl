// Writes the shorter tape that a cell's verdicts leave.

#if STACK_SIZE < 32
typedef uint Bits;
#else
typedef ulong Bits;
#endif

// What sifting decides at a scope's end, and needs at its start.
typedef struct {
    bool is_kept, opens, needs_accumulator;
    uint count;
} ScopeEnd;

// Walks back from the result and counts the instructions that it depends on. Unless `end` is
// null, also writes them, so that they finish there.
uint sift(global const Instruction* tape, uint length, global uint* verdicts,
          global Instruction* end) {
    bool needed = true;      // whether the accumulator matters at this point
    Bits needed_outside = 0; // the same for each enclosing bracket, a bit each
    uint count = 0, depth = 0;
    Instruction following = {0}; // the instruction kept last
    ScopeEnd ends[SCOPE_DEPTH + 1];

    for (uint position = length; position-- > 0 && (needed || needed_outside || depth);) {
        uint word = *verdict_word(verdicts, position);
        if (SCOPE_DEPTH == 0) {
            // Most of a long tape has no verdict.
            uint rest = word << (30 - verdict_shift(position));
            position -= min(clz(rest) / 2, position % VERDICTS_PER_WORD);
            if (!rest) continue;
        }
        Instruction instruction = fetch(tape + position);
        uint verdict = word >> verdict_shift(position);
        bool needs_operand = needed && (verdict & OPERAND_MATTERS);
        bool needs_accumulator = needed && (verdict & ACCUMULATOR_MATTERS) && !opens(instruction);
        bool was_needed = needed, did_open = opens(instruction);

        bool is_kept = needs_operand;
        needed = needs_accumulator;
        if (closes(instruction)) {
            is_kept = needs_operand && (needs_accumulator || is_scope(instruction));
            needed_outside = needed_outside << 1 | needs_accumulator;
            needed = needs_operand;
        }
        for (int brackets = enters(instruction) + did_open; brackets > 0; brackets--) {
            needed = needed_outside & 1u;
            needed_outside >>= 1;
        }

        instruction.code &= ~(OPEN | LAST);
        bool will_open = false;
        if (enters(instruction)) {
            ScopeEnd scope = ends[--depth];
            is_kept = scope.is_kept;
            will_open = scope.opens || (did_open && scope.needs_accumulator);
            instruction.blend = count - scope.count;
            // Entering starts a new value, so the body's first instruction need not.
            if (end && is_kept && !was_needed && count > scope.count) (end - count)->code &= ~OPEN;
        } else if (is_kept && !needs_accumulator) {
            // A bracket around one operand is just that operand, with the bracket's blend.
            will_open = !closes(following) || is_scope(following);
            instruction.blend = will_open ? SHARP : following.blend;
            count -= !will_open;
        }
        if (is_scope(instruction) && closes(instruction)) {
            ends[depth++] = (ScopeEnd){is_kept, will_open, needs_accumulator, count + 1};
            will_open = false;
        }
        if (!is_kept) continue;

        instruction.code |= (will_open ? OPEN : 0) | (count++ == 0 ? LAST : 0);
        if (end) *(end - count) = instruction;
        following = instruction;
    }
    return count;
}

// Gives a cell its own tape, unless little can be dropped or the pool is full. It then keeps its
// parent's, which is slower and as correct.
void shorten(Parent* cell, global Instruction* pool, uint capacity, global uint* verdicts,
             global uint* counters) {
    uint length = sift(pool + cell->tape, cell->length, verdicts, 0);
    if (length + length / 8 >= cell->length) return;

    uint start = atomic_add(counters + POOL_USED, length);
    // The interpreter reads one instruction past a tape.
    if (start + length >= capacity) {
        atomic_min(counters + POOL_USED, capacity); // still full, but never wrapping round
        return;
    }
    sift(pool + cell->tape, cell->length, verdicts, pool + start + length);
    cell->tape = start;
    cell->length = length;
}
