// Builds the pruned grid, after Barbier et al., "Lipschitz Pruning" (Eurographics 2025).
//
// Within a cell of half-diagonal R no value moves more than R from what it is at the centre. So
// where a blend's operands are more than its width plus 2R apart there, one of them is the result
// in the whole cell, and the other can be dropped without changing the field.

// Which operands of an instruction's blend matter in a cell.
#define BOTH_MATTER 0u
#define ONLY_ACCUMULATOR 1u
#define ONLY_OPERAND 2u

// A cell is far when the empty ball at its centre holds it with this much to spare, which
// bounds how short a step through it can be.
#define FAR_MARGIN 1.1f

// Verdicts take two bits each. The 64 children of a parent interleave their words.
uint verdict_at(global const uint* verdicts, uint position) {
    return verdicts[64 * (position / VERDICTS_PER_WORD)] >> 2 * (position % VERDICTS_PER_WORD) & 3u;
}

// Runs the tape at the cell's centre, notes a verdict on each blend, and returns the field there.
float judge(global const Leaf* leaves, global const Instruction* tape, uint length, float3 centre,
            float radius, global uint* verdicts) {
    Machine machine = {FAR_AWAY};
    uint word = 0;
    for (uint position = 0; position < length; position++) {
        Instruction instruction = fetch(tape + position);
        float operand = take_operand(&machine, instruction, leaves, centre);
        float lead = instruction.blend > 0.0f ? machine.value - operand : operand - machine.value;
        if (fabs(lead) > fabs(instruction.blend) + 2.0f * radius) {
            uint verdict = lead > 0.0f ? ONLY_OPERAND : ONLY_ACCUMULATOR;
            word |= verdict << 2 * (position % VERDICTS_PER_WORD);
        }
        machine.value = blend(machine.value, operand, instruction.blend);

        if ((position + 1) % VERDICTS_PER_WORD == 0 || position + 1 == length) {
            verdicts[64 * (position / VERDICTS_PER_WORD)] = word;
            word = 0;
        }
    }
    return machine.value;
}

// Walks back from the result and counts the instructions that it depends on. Unless `end` is
// null, also writes them, so that they finish there.
uint sift(global const Instruction* tape, uint length, global const uint* verdicts,
          global Instruction* end) {
    bool needed = true;      // whether the accumulator matters at this point
    uint needed_outside = 0; // the same for each enclosing bracket, a bit each
    uint count = 0;
    Instruction following = {0}; // the instruction kept last

    for (uint position = length; position-- > 0 && (needed || needed_outside);) {
        Instruction instruction = fetch(tape + position);
        uint verdict = verdict_at(verdicts, position);
        bool needs_operand = needed && verdict != ONLY_ACCUMULATOR;
        bool needs_accumulator = needed && verdict != ONLY_OPERAND;

        bool is_kept = needs_operand;
        needed = needs_accumulator;
        if (closes(instruction)) {
            is_kept = needs_operand && needs_accumulator;
            needed_outside = needed_outside << 1 | needs_accumulator;
            needed = needs_operand;
        } else if (opens(instruction)) {
            needed = needed_outside & 1u;
            needed_outside >>= 1;
        }
        if (!is_kept) continue;

        instruction.code &= ~(OPEN | LAST);
        if (!needs_accumulator && closes(following)) {
            // A bracket around one leaf is just that leaf, with the bracket's blend.
            instruction.blend = following.blend;
            count--;
        } else if (!needs_accumulator) {
            instruction.code |= OPEN;
            instruction.blend = SHARP;
        }
        if (count++ == 0) instruction.code |= LAST;
        if (end) *(end - count) = instruction;
        following = instruction;
    }
    return count;
}

// Gives a cell its own tape, unless nothing can be dropped or the pool is full. It then keeps its
// parent's, which is slower and as correct.
void shorten(Parent* cell, global Instruction* pool, uint capacity, global const uint* verdicts,
             global uint* counters) {
    uint length = sift(pool + cell->tape, cell->length, verdicts, 0);
    if (length == cell->length) return;

    uint start = atomic_add(counters + POOL_USED, length);
    if (start + length > capacity) {
        atomic_min(counters + POOL_USED, capacity + 1); // still over, but never wrapping round
        return;
    }
    sift(pool + cell->tape, cell->length, verdicts, pool + start + length);
    cell->tape = start;
    cell->length = length;
}

// Splits each parent into 4 x 4 x 4 cells, one work-item a cell.
kernel void prune(global const Leaf* restrict leaves, global Instruction* pool,
                  global const Parent* parents, global Parent* children, global uint* cells,
                  global uint* scratch, global uint* counters, Level level) {
    uint slot = get_global_id(0) / 64, child = get_global_id(0) % 64;
    uint parent_index = level.first_parent + slot;
    Parent own = parents[parent_index];
    uint3 cell = 4 * (uint3)(own.x, own.y, own.z) + ((uint3)(child, child >> 2, child >> 4) & 3u);
    if (any(cell >= level.cells.xyz)) return;

    float size = level.origin.w;
    float3 centre = level.origin.xyz + (convert_float3(cell) + 0.5f) * size;
    float radius = 0.5f * sqrt(3.0f) * size + level.rounding;
    global uint* verdicts = scratch + 64 * slot * level.verdict_words + child;
    float value = judge(leaves, pool + own.tape, own.length, centre, radius, verdicts);

    // The upper levels split every cell, so that each far cell gets a value of its own.
    bool is_stored = level.role != UPPER_LEVEL;
    uint place = level.role == BRICK_LEVEL ? 64 * parent_index + child
                                           : place_in_level(cell, level.cells.xyz);
    if (is_stored && fabs(value) > FAR_MARGIN * radius) {
        cells[place] = make_far_cell(value - copysign(level.rounding, value));
        return;
    }

    shorten(&own, pool, level.pool_capacity, verdicts, counters);
    if (is_stored && (level.role == BRICK_LEVEL || own.length == 1)) {
        cells[place] = make_cell(CELL_TAPE, own.tape);
        return;
    }

    uint index = atomic_inc(counters + CHILD_COUNT);
    atomic_max(counters + LONGEST_TAPE, own.length);
    children[index] = (Parent){cell.x, cell.y, cell.z, own.tape, own.length};
    if (is_stored) cells[place] = make_cell(CELL_BRICK, index);
}
