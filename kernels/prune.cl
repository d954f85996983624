// Builds the pruned grid, after Barbier et al., "Lipschitz Pruning" (Eurographics 2025).
//
// Within a ball of radius R no value moves more than its slope times R from what it is at the
// centre. So where a blend's operands are further apart than its width and those two amounts, one
// of them is the result in the whole ball, and the other can be dropped without changing the field.

// Which operands of an instruction's blend matter in a cell.
#define ACCUMULATOR_MATTERS 1u
#define OPERAND_MATTERS 2u
#define BOTH_MATTER 3u

// A cell is far when the empty ball at its centre holds it with this much to spare, which
// bounds how short a step through it can be.
#define FAR_MARGIN 1.1f

// Verdicts take two bits each. The 64 children of a parent interleave their words.
global uint* verdict_word(global uint* verdicts, uint position) {
    return verdicts + 64 * (position / VERDICTS_PER_WORD);
}
uint verdict_shift(uint position) { return 2 * (position % VERDICTS_PER_WORD); }

// A value above `levels.y` or below `levels.x` cannot shape the field in the ball, whatever it is
// blended with. Without that test, shapes in a row would each be kept for being near the next.
uint verdict_on(Sample accumulator, Sample operand, float width, float radius, float2 levels) {
    if (style_of(width) >= MORPH) return BOTH_MATTER;
    // As for a minimum.
    float a = width > 0.0f ? accumulator.value : -accumulator.value;
    float b = width > 0.0f ? operand.value : -operand.value;
    float ceiling = width > 0.0f ? levels.y : -levels.x;
    float a_drift = HAS_SCOPES ? accumulator.slope * radius : radius;
    float b_drift = HAS_SCOPES ? operand.slope * radius : radius;

    if (fabs(a - b) > fabs(width) + a_drift + b_drift)
        return a > b ? OPERAND_MATTERS : ACCUMULATOR_MATTERS;
    if (a - a_drift > ceiling) return OPERAND_MATTERS;
    return b - b_drift > ceiling ? ACCUMULATOR_MATTERS : BOTH_MATTER;
}

// Runs the tape at the ball's centre, notes a verdict on each blend, and returns the field there.
// What a repeat runs several times matters if it does in any copy, and what is skipped does not.
Sample judge(global const Leaf* leaves, global const Instruction* tape, uint length, float3 centre,
             float2 levels, Survey* survey, global uint* verdicts) {
    for (uint position = 0; HAS_SCOPES && position < length; position += VERDICTS_PER_WORD) {
        *verdict_word(verdicts, position) = 0;
    }
    Machine machine;
    begin(&machine, centre);
    uint word = 0;
    while (machine.position < length) {
        uint position = machine.position++;
        Instruction instruction = fetch(tape + position);
        if (steers(&machine, survey, instruction, leaves)) {
            bool is_blind =
                enters(instruction) && repeats(instruction) && machine.loops[0].leaves_some_out;
            for (uint inner = position + 1;
                 is_blind && inner <= position + body_length(instruction); inner++) {
                *verdict_word(verdicts, inner) |= BOTH_MATTER << verdict_shift(inner);
            }
            continue;
        }

        Sample operand = take_operand(&machine, survey, instruction, leaves);
        uint verdict =
            verdict_on(machine.sample, operand, instruction.blend, survey->radius, levels);
        machine.sample = join(survey, machine.sample, operand, instruction.blend);
        if (HAS_SCOPES) {
            *verdict_word(verdicts, position) |= verdict << verdict_shift(position);
            continue;
        }
        // A tape without scopes runs straight through, so whole words can be written.
        word |= verdict << verdict_shift(position);
        if ((position + 1) % VERDICTS_PER_WORD == 0 || position + 1 == length) {
            *verdict_word(verdicts, position) = word;
            word = 0;
        }
    }
    return machine.sample;
}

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
        Instruction instruction = fetch(tape + position);
        uint verdict = *verdict_word(verdicts, position) >> verdict_shift(position);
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

// Gives a cell its own tape, unless nothing can be dropped or the pool is full. It then keeps its
// parent's, which is slower and as correct.
void shorten(Parent* cell, global Instruction* pool, uint capacity, global uint* verdicts,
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
    float radius = half_diagonal(size) + level.rounding;
    global uint* verdicts = scratch + 64 * slot * level.verdict_words + child;
    Survey survey = survey_with(JUDGED_SHARE * radius, 0.0f);
    float off_centre = size * norm3(convert_float3(cell & 3u) - 1.5f);
    // With scopes only the surface is kept right, and without them every value.
    float2 spread = (float2)(-1.0f, 1.0f);
    float2 levels = HAS_SCOPES ? level.reach * spread
                               : own.value + (level.reach + off_centre + radius) * spread;
    Sample sample = judge(leaves, pool + own.tape, own.length, centre, levels, &survey, verdicts);
    float clearance = fabs(sample.value);
    if (HAS_SCOPES) {

        float within_parent = JUDGED_SHARE * half_diagonal(4.0f * size) - off_centre;
        clearance = min(clearance / sample.slope, min(survey.limit, within_parent));
        // The parent's empty ball may well be larger.
        clearance = max(clearance, own.clearance - off_centre);
    }

    // The upper levels split every cell, so that each far cell gets a value of its own.
    bool is_stored = level.role != UPPER_LEVEL;
    uint place = level.role == BRICK_LEVEL ? 64 * parent_index + child
                                           : place_in_level(cell, level.cells.xyz);
    if (is_stored && clearance > FAR_MARGIN * radius) {
        cells[place] = make_far_cell(copysign(clearance - level.rounding, sample.value));
        return;
    }

    shorten(&own, pool, level.pool_capacity, verdicts, counters);
    if (is_stored && (level.role == BRICK_LEVEL || own.length == 1)) {
        cells[place] = make_cell(CELL_TAPE, own.tape);
        return;
    }

    uint index = atomic_inc(counters + CHILD_COUNT);
    atomic_max(counters + LONGEST_TAPE, own.length);
    children[index] =
        (Parent){cell.x, cell.y, cell.z, own.tape, own.length, sample.value, clearance};
    if (is_stored) cells[place] = make_cell(CELL_BRICK, index);
}
