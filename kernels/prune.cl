// The kernels that build the pruned grid; src/evaluate/grid.rs runs them.

// A cell is far when the empty ball at its centre holds it with this much to spare, which
// bounds how short a step through it can be.
#define FAR_MARGIN 1.1f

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
