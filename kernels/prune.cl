// Builds the pruned grid, after Barbier et al., "Lipschitz Pruning" (Eurographics 2025).
//
// Within a ball of radius R no value moves more than its slope times R from what it is at the
// centre. So where a blend's operands are further apart than its width and those two amounts, one
// of them is the result in the whole ball, and the other can be dropped without changing the field.
// Where there are guards, that holds near the surface only.

// Which operands of an instruction's blend matter in a cell. With no verdict it is dropped, and
// what came before stands.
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
    float a = is_minimum(width) ? accumulator.value : -accumulator.value;
    float b = is_minimum(width) ? operand.value : -operand.value;
    float ceiling = is_minimum(width) ? levels.y : -levels.x;
    float a_drift = HAS_SLOPES ? accumulator.slope * radius : radius;
    float b_drift = HAS_SLOPES ? operand.slope * radius : radius;

    if (fabs(a - b) > fabs(width) + a_drift + b_drift)
        return a > b ? OPERAND_MATTERS : ACCUMULATOR_MATTERS;
    if (a - a_drift > ceiling) return OPERAND_MATTERS;
    return b - b_drift > ceiling ? ACCUMULATOR_MATTERS : BOTH_MATTER;
}

typedef struct {
    Sample sample;  // the field at the centre
    uint undecided; // blends that a smaller ball could still drop
} Judgement;

// What a cell is judged by.
typedef struct {
    global const Leaf* leaves;
    global const Instruction* tape;
    global uint* verdicts;
    uint length;
    float2 levels;
} Trial;

// Carries out an instruction that blends an operand in, and returns its verdict.
uint hear(const Trial* trial, Machine* machine, Survey* survey, Instruction instruction,
          uint* undecided) {
    Sample operand = take_operand(machine, survey, instruction, trial->leaves),
           before = machine->sample;
    uint verdict = verdict_on(before, operand, instruction.blend, survey->radius, trial->levels);
    bool is_apart = fabs(before.value - operand.value) > fabs(instruction.blend);
    *undecided += verdict == BOTH_MATTER && is_apart && style_of(instruction.blend) < MORPH;
    machine->sample = join(survey, before, operand, instruction.blend);
    return verdict;
}

// Runs a tape without scopes at the ball's centre, and notes a verdict on each blend. If it
// `is_thinned`, only the instructions that have a verdict already are run.
Judgement judge_straight(const Trial* trial, float3 centre, Survey* survey, bool is_thinned) {
    Stacks stacks;
    Machine machine = machine_at(centre, 0, &stacks);
    uint undecided = 0;
    for (uint first = 0; first < trial->length; first += VERDICTS_PER_WORD) {
        global uint* word = verdict_word(trial->verdicts, first);
        uint left = min(trial->length - first, VERDICTS_PER_WORD), verdicts = 0;
        for (uint due = is_thinned ? *word : UINT_MAX >> (32 - 2 * left); due;) {
            uint shift = (31 - clz(due & -due)) & ~1u;
            due &= ~(BOTH_MATTER << shift);
            Instruction instruction = fetch(trial->tape + first + shift / 2);
            uint verdict = hear(trial, &machine, survey, instruction, &undecided);
            bool is_idle =
                verdict == ACCUMULATOR_MATTERS && !opens(instruction) && !closes(instruction);
            verdicts |= (is_idle ? 0 : verdict) << shift;
        }
        *word = verdicts;
    }
    return (Judgement){machine.sample, undecided};
}

// The same with scopes. What a repeat runs several times matters if it does in any copy, and what
// is skipped does not.
Judgement judge_scoped(const Trial* trial, float3 centre, Survey* survey) {
    for (uint position = 0; position < trial->length; position += VERDICTS_PER_WORD) {
        *verdict_word(trial->verdicts, position) = 0;
    }
    Stacks stacks;
    Machine machine = machine_at(centre, 0, &stacks);
    uint undecided = 0;
    while (machine.position < trial->length) {
        uint position = machine.position++;
        Instruction instruction = fetch(trial->tape + position);
        if (!steers(&machine, survey, instruction, trial->leaves)) {
            uint verdict = hear(trial, &machine, survey, instruction, &undecided);
            *verdict_word(trial->verdicts, position) |= verdict << verdict_shift(position);
        } else if (enters(instruction) && repeats(instruction) &&
                   innermost_loop(&machine)->leaves_some_out) {
            for (uint inner = position + 1; inner <= position + body_length(instruction); inner++) {
                *verdict_word(trial->verdicts, inner) |= BOTH_MATTER << verdict_shift(inner);
            }
        }
    }
    return (Judgement){machine.sample, undecided};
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

// A work-item's cell, among the 4 x 4 x 4 of its group's parent.
typedef struct {
    float3 centre;
    float off_centre; // from its parent's
    float rounding;   // how far that can move a point or a value there
    float radius;
    float unused; // in place of padding; see `Place`
} Ball;

Ball ball_in(Parent parent, Level level) {
    uint child = get_local_id(0);
    float3 offset =
        level.size * (convert_float3((uint3)(child, child >> 2, child >> 4) & 3u) - 1.5f);
    float3 centre = parent.centre.xyz + offset;
    float rounding = ROUNDING * (largest(fabs(centre)) + level.origin.w) + 1e-4f * level.size;
    return (Ball){centre, norm3(offset), rounding, HALF_DIAGONAL * level.size + rounding};
}

global uint* verdicts_in(global uint* scratch, Level level) {
    return scratch + 64 * get_group_id(0) * level.verdict_words + get_local_id(0);
}

// A long tape without slopes would keep a few work-items busy for long, so first many share it
// out. In a run of leaves that all take the minimum, or all the maximum, any leaf limits the
// result, whatever came before. Each work-item leaves a verdict only on those that no such limit
// rules out.
kernel void thin(global const Leaf* restrict leaves, global const Instruction* restrict pool,
                 global const Parent* parents, global uint* scratch, Level level) {
    Parent own = parents[level.first_parent + get_group_id(0)];
    Ball ball = ball_in(own, level);
    Survey survey = survey_with(0.0f, 0.0f);
    uint first = get_global_id(1) * level.part_length,
         end = min(first + level.part_length, own.length);
    float best = FAR_AWAY, sense = 0.0f; // as for a minimum, and the sign of the run's widths
    for (uint position = first, word = 0; position < end; position++) {
        Instruction instruction = fetch(pool + own.tape + position);
        float own_sense =
            opens(instruction) || closes(instruction) ? 0.0f : sign(instruction.blend);
        if (own_sense != sense) best = FAR_AWAY;
        sense = own_sense;

        float value = -FAR_AWAY;
        if (sense != 0.0f) {
            global const Leaf* leaf = leaf_of(leaves, instruction);
            value =
                leaf_sample(&survey, kind_of(instruction), leaf, (Place)(ball.centre, 1.0f)).value;
            value *= cuts(instruction) ? -sense : sense;
        }
        bool is_idle = value - best > fabs(instruction.blend) + 2.0f * ball.radius;
        best = min(best, value);
        word |= (is_idle ? 0 : BOTH_MATTER) << verdict_shift(position);
        if ((position + 1) % VERDICTS_PER_WORD == 0 || position + 1 == end) {
            *verdict_word(verdicts_in(scratch, level), position) = word;
            word = 0;
        }
    }
}

// Splits each parent into 4 x 4 x 4 cells, one work-item a cell.
kernel void prune(global const Leaf* restrict leaves, global Instruction* pool,
                  global const Parent* parents, global Parent* children, global uint* cells,
                  global uint* scratch, global uint* counters, Level level) {
    uint parent_index = level.first_parent + get_group_id(0), child = get_local_id(0);
    Parent own = parents[parent_index];
    Ball ball = ball_in(own, level);
    float3 centre = ball.centre;
    float size = level.size, radius = ball.radius, rounding = ball.rounding,
          off_centre = ball.off_centre;
    global uint* verdicts = verdicts_in(scratch, level);
    Survey survey = survey_with(JUDGED_SHARE * radius, 0.0f);

    // With guards only the surface is kept right, and without them every value. The first level has
    // no parent's value to go by, so it goes over its tape again with its own.
    float2 spread = (float2)(-1.0f, 1.0f);
    Trial trial = {leaves, pool + own.tape, verdicts, own.length};
    trial.levels = HAS_SLOPES       ? level.reach * spread
                   : level.is_first ? INFINITY * spread
                                    : own.value + (level.reach + off_centre + radius) * spread;
    Judgement found;
#pragma unroll 1
    for (uint pass = 0;; pass++) {
        found = SCOPE_DEPTH > 0
                    ? judge_scoped(&trial, centre, &survey)
                    : judge_straight(&trial, centre, &survey, level.part_length || pass > 0);
        if (HAS_SLOPES || !level.is_first || pass > 0 || found.undecided < max(own.length / 8, 64u))
            break;
        trial.levels = found.sample.value + (level.reach + radius) * spread;
    }
    float value = found.sample.value, clearance = fabs(value);
    if (HAS_SLOPES) {
        float within_parent = JUDGED_SHARE * HALF_DIAGONAL * 4.0f * size - off_centre;
        clearance = min(clearance / found.sample.slope, min(survey.limit, within_parent));
        // The parent's empty ball may well be larger.
        clearance = max(clearance, own.clearance - off_centre);
    }

    uint place = 64 * (level.first_brick + parent_index) + child;
    if (level.role != BRICK_LEVEL) {
        uint3 cell = convert_uint3((centre - level.origin.xyz) / size);
        if (any(cell >= level.cells.xyz)) return;
        place = place_in_level(cell, level.cells.xyz);
    }
    // The upper levels split every cell, so that each far cell gets a value of its own.
    bool is_stored = level.role != UPPER_LEVEL;
    if (is_stored && clearance > FAR_MARGIN * radius) {
        cells[place] = make_far_cell(copysign(clearance - rounding, value) / size);
        return;
    }

    shorten(&own, pool, level.pool_capacity, verdicts, counters);
    bool is_split =
        level.role == BRICK_LEVEL
            ? min(found.undecided, own.length - 1) >= level.crowded && size > 64.0f * rounding
            : own.length > 1;
    if (is_stored && !is_split) {
        cells[place] = make_cell(CELL_TAPE, own.tape);
        return;
    }

    uint index = atomic_inc(counters + CHILD_COUNT);
    if (index >= level.child_capacity) return;
    atomic_max(counters + LONGEST_TAPE, own.length);
    children[index] = (Parent){(float4)(centre, 0.0f), own.tape, own.length, value, clearance};
    if (is_stored) cells[place] = make_cell(CELL_BRICK, level.next_brick + index);
}
