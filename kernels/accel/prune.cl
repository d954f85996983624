// The kernels that build the pruned grid. src/accel/grid/level.rs runs them.

#include "accel/cell.cl"
#include "accel/simplify.cl"
#include "common/kernel.cl"

// A cell is far when the empty ball at its centre holds it with this much to spare, which
// bounds how short a step through it can be.
#define FAR_MARGIN 1.1f

uint parent_of_item(void) { return get_global_id(0) / 64; }
uint child_of_item(void) { return get_global_id(0) % 64; }

// A work-item's cell, among the 4 x 4 x 4 of its parent.
typedef struct {
    float3 centre;
    float off_centre; // the distance from its parent's centre
    float rounding;   // how far that can move a point or a value there
    float radius;
    float unused; // in place of padding; see `LocalPoint`
} CellBall;

CellBall ball_in(ParentCell parent, PruneLevel level) {
    uint child = child_of_item();
    float3 offset =
        level.size * (convert_float3((uint3)(child, child >> 2, child >> 4) & 3u) - 1.5f);
    float3 centre = parent.centre.xyz + offset;
    float rounding = ROUNDING * (max_component(fabs(centre)) + prune_level_coarse_size(level)) +
                     1e-4f * level.size;
    return (CellBall){centre, length_3d(offset), rounding, HALF_DIAGONAL * level.size + rounding};
}

global uint* choices_in(global uint* scratch, PruneLevel level) {
    return scratch + 64 * parent_of_item() * level.choice_words + child_of_item();
}

// A long tape without slopes would keep a few work-items busy for long, so first many share it out.
// In a run of leaves that all take the minimum, or all the maximum, any leaf limits the result,
// whatever came before. Each work-item leaves a choice only on those that no such limit rules out.
KERNEL void precull(PRECULL_PARAMETERS()) {
    ParentCell own = parents[level.first_parent + parent_of_item()];
    CellBall ball = ball_in(own, level);
    EvalContext context = eval_context(0.0f, 0.0f);
    uint first = get_global_id(1) * level.part_length,
         end = min(first + level.part_length, own.length);
    float best = FAR_AWAY, sense = 0.0f; // as for a minimum, and the sign of the run's widths
    for (uint position = first, word = 0; position < end; position++) {
        Instruction instruction = fetch(pool + own.tape + position);
        float own_sense =
            opens(instruction) || closes(instruction) ? 0.0f : sign(width_of(instruction));
        if (own_sense != sense) best = FAR_AWAY;
        sense = own_sense;

        float value = -FAR_AWAY;
        if (sense != 0.0f) {
            global const Leaf* leaf = leaf_of(leaves, instruction);
            value = eval_leaf(&context, kind_of(instruction), leaf, (LocalPoint)(ball.centre, 1.0f))
                        .value;
            value *= cuts(instruction) ? -sense : sense;
        }
        bool is_idle = value - best > fabs(width_of(instruction)) + 2.0f * ball.radius;
        best = min(best, value);
        word |= (is_idle ? 0 : BOTH_MATTER) << choice_shift(position);
        if ((position + 1) % CHOICES_PER_WORD == 0 || position + 1 == end) {
            *choice_word(choices_in(scratch, level), position) = word;
            word = 0;
        }
    }
}

// Splits each parent into 4 x 4 x 4 cells, one work-item a cell.
KERNEL void prune(PRUNE_PARAMETERS()) {
    // A launch with no cells only makes the driver finish compiling.
    if (level.size == 0.0f) return;
    uint parent_index = level.first_parent + parent_of_item(), child = child_of_item();
    ParentCell own = parents[parent_index];
    CellBall ball = ball_in(own, level);
    float3 centre = ball.centre;
    float size = level.size, radius = ball.radius, rounding = ball.rounding,
          off_centre = ball.off_centre;
    global uint* choices = choices_in(scratch, level);
    EvalContext context = eval_context(VALID_RADIUS_SHARE * radius, 0.0f);

    // With guards only the surface is kept right, and without them every value. The first level has
    // no parent's value to go by, so it goes over its tape again with its own.
    float2 spread = (float2)(-1.0f, 1.0f);
    PruneInput input = {leaves, pool + own.tape, choices, own.length};
    input.levels = HAS_LIPSCHITZ    ? level.reach * spread
                   : level.is_first ? INFINITY * spread
                                    : own.value + (level.reach + off_centre + radius) * spread;
    PruneResult found;
#pragma unroll 1
    for (uint pass = 0;; pass++) {
        found = OP_DEPTH > 0
                    ? classify_with_ops(&input, centre, &context)
                    : classify_straight(&input, centre, &context, level.part_length || pass > 0);
        if (HAS_LIPSCHITZ || !level.is_first || pass > 0 ||
            found.undecided < max(own.length / 8, 64u))
            break;
        input.levels = found.distance.value + (level.reach + radius) * spread;
    }
    float value = found.distance.value, clearance = fabs(value);
    if (HAS_LIPSCHITZ) {
        float within_parent = VALID_RADIUS_SHARE * HALF_DIAGONAL * 4.0f * size - off_centre;
        clearance =
            min(clearance / found.distance.lipschitz, min(context.valid_radius, within_parent));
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

    simplify_tape(&own, pool, level.pool_capacity, choices, counters);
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
    children[index] = (ParentCell){(float4)(centre, 0.0f), own.tape, own.length, value, clearance};
    if (is_stored) cells[place] = make_cell(CELL_BRICK, level.next_brick + index);
}
