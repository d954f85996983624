// The kernel that builds the pruned grid. src/accel/grid/level.rs runs it.

#include "accel/cell.cl"
#include "accel/simplify.cl"
#include "common/kernel.cl"

// A cell is far when the empty ball at its centre holds it with this much to spare, which
// bounds how short a step through it can be.
#define FAR_MARGIN 1.1f

// An upper cell that is this far, and has such a long tape, hands down only its empty ball. Far
// from a large scene's surface, thousands of shapes are about as near as the nearest.
#define UPPER_FAR_MARGIN 1.5f
#define LONG_TAPE 256

// With so many blends that a smaller ball could drop, a second pass over a tape pays.
#define MANY_UNDECIDED 2

// A parent has 4 x 4 x 4 children, or at the first level maybe 2 x 2 x 2.
uint parent_of_item(PruneLevel level) {
    return (64 * level.first_group + get_global_id(0)) >> 3 * level.side_bits;
}

// A work-item's cell, among the children of its parent.
typedef struct {
    float3 centre;
    float off_centre; // the distance from its parent's centre
    float rounding;   // how far that can move a point or a value there
    float radius;
    float unused; // in place of padding; see `LocalPoint`
} CellBall;

CellBall ball_in(ParentCell parent, PruneLevel level) {
    uint last = (1 << level.side_bits) - 1;
    uint3 child = (uint3)((uint)get_global_id(0)) >> (uint3)(0, 1, 2) * level.side_bits & last;
    float3 offset = level.size * (convert_float3(child) - 0.5f * last);
    float3 centre = parent.centre.xyz + offset;
    float rounding = ROUNDING * (max_component(fabs(centre)) + prune_level_coarse_size(level)) +
                     1e-4f * level.size;
    return (CellBall){centre, length_3d(offset), rounding, HALF_DIAGONAL * level.size + rounding};
}

global uint* choices_in(global uint* scratch, PruneLevel level) {
    return scratch + get_global_id(0) / 64 * 64 * level.choice_words + get_global_id(0) % 64;
}

// Splits each parent into cells, one work-item a cell.
KERNEL void prune(PRUNE_PARAMETERS()) {
    // A launch with no cells only makes the driver finish compiling.
    if (level.size == 0.0f) return;
    ParentCell own = parents[parent_of_item(level)];
    CellBall ball = ball_in(own, level);
    float3 centre = ball.centre;
    float size = level.size, radius = ball.radius, rounding = ball.rounding,
          off_centre = ball.off_centre;
    global uint* choices = choices_in(scratch, level);
    EvalContext context = eval_context(VALID_RADIUS_SHARE * radius, 0.0f);

    // With guards only the surface is kept right, and without them every value. A cell goes by its
    // parent's value, if that has one, and then over what is left again with its own.
    float2 spread = (float2)(-1.0f, 1.0f);
    PruneInput input = {leaves, pool, choices, own.tape, own.length};
    input.levels = HAS_LIPSCHITZ    ? level.reach * spread
                   : level.is_first ? INFINITY * spread
                                    : own.value + (level.reach + off_centre + radius) * spread;
    PruneResult found;
#pragma unroll 1
    for (uint pass = 0;; pass++) {
        found = OP_DEPTH > 0 ? classify_with_ops(&input, centre, &context)
                             : classify_straight(&input, centre, &context, pass > 0);
        bool is_far = level.role != UPPER_LEVEL && fabs(found.distance.value) > FAR_MARGIN * radius;
        if (HAS_LIPSCHITZ || pass > 0 || is_far || found.undecided < MANY_UNDECIDED) break;
        input.levels = found.distance.value + (level.reach + radius) * spread;
    }
    float value = own.length > 0 ? found.distance.value : copysign(FAR_AWAY, own.value);
    float within_parent = parent_cell_valid_radius(own) - off_centre,
          clearance = min(fabs(value), within_parent);
    if (HAS_LIPSCHITZ) {
        clearance =
            min(fabs(value) / found.distance.lipschitz, min(context.valid_radius, within_parent));
        // The parent's empty ball may well be larger.
        clearance = max(clearance, own.clearance - off_centre);
    }

    uint place = 64 * (level.first_brick + level.first_group) + get_global_id(0);
    if (level.role != BRICK_LEVEL) {
        uint3 cell = convert_uint3((centre - level.origin.xyz) / size);
        if (any(cell >= level.cells.xyz)) return;
        place = place_in_level(cell, level.cells.xyz);
    }
    // The upper levels split every cell, so that each far cell gets a ball of its own.
    bool is_stored = level.role != UPPER_LEVEL;
    if (is_stored && clearance > FAR_MARGIN * radius) {
        cells[place] = make_far_cell(copysign(clearance - rounding, value) / size);
        return;
    }

    float valid_radius = HAS_LIPSCHITZ ? VALID_RADIUS_SHARE * HALF_DIAGONAL * size : within_parent;
    if (own.length == 0 || (own.length > LONG_TAPE && clearance > UPPER_FAR_MARGIN * radius)) {
        own.length = 0, valid_radius = clearance;
    } else {
        simplify_tape(&own, pool, level.pool_capacity, choices, counters);
    }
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
    children[index] =
        (ParentCell){(float4)(centre, valid_radius), own.tape, own.length, value, clearance};
    if (is_stored) cells[place] = make_cell(CELL_BRICK, level.next_brick + index);
}
