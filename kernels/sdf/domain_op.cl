// Enters a domain op: its own axes, its guard box, and the copies of a repeat.

#include "sdf/distance.cl"

// The point that a modifier's children see. Within `valid_radius`, it moves at most
// `jacobian_bound` times as fast.
typedef struct {
    float3 p;
    float jacobian_bound, valid_radius;
} Warp;

LocalPoint to_op_space(global const Leaf* op, LocalPoint outer) {
    return (LocalPoint)(to_local(op, outer.xyz - op->origin.xyz), point_jacobian_bound(outer));
}

LocalPoint apply_warp(EvalContext* context, LocalPoint point, Warp warp) {
    limit_valid_radius(context, point, warp.valid_radius);
    return (LocalPoint)(warp.p, point_jacobian_bound(point) * warp.jacobian_bound);
}

// Outside its box a domain op cannot shape the surface, and need only stop a step from passing it.
bool is_outside_guard(EvalContext* context, global const Leaf* op, LocalPoint point) {
    GuardBox guard = *(global const GuardBox*)words_of(op);
    float outside =
        length_3d(max(max(guard.low.xyz - point.xyz, point.xyz - guard.high.xyz), 0.0f));
    bool is_clear =
        outside > guard_box_margin(guard) + context->radius * point_jacobian_bound(point);
    if (is_clear) limit_valid_radius(context, point, outside);
    return is_clear;
}

global const RepeatGrid* repeat_grid(global const Leaf* op) {
    return (global const RepeatGrid*)((global const GuardBox*)words_of(op) + 1);
}

// A walk over the block of copies that reach a point.
typedef struct {
    float3 in_first; // the point, as the block's first copy sees it
    int3 index, last;
    uint start;           // where the body starts in the tape
    uint leaves_some_out; // whether other copies reach into the context's radius
    uint2 unused;         // in place of padding; see `LocalPoint`
} RepeatCursor;

#define NO_COPIES ((RepeatCursor){0.0f, 0, -1})

bool is_on_a_copy(const RepeatCursor* copies) { return copies->index.z <= copies->last.z; }

void next_copy(RepeatCursor* copies) {
    if (++copies->index.x <= copies->last.x) return;
    copies->index.x = 0;
    if (++copies->index.y <= copies->last.y) return;
    copies->index.y = 0;
    copies->index.z++;
}

float3 point_in_copy(global const Leaf* op, const RepeatCursor* copies) {
    return copies->in_first - convert_float3(copies->index) * repeat_grid(op)->spacing.xyz;
}

RepeatCursor copies_near(EvalContext* context, global const Leaf* op, LocalPoint point) {
    global const RepeatGrid* grid = repeat_grid(op);
    float3 spacing = grid->spacing.xyz, cells_per_unit = grid->cells_per_unit.xyz,
           start = grid->start.xyz;
    float3 low = grid->window_low.xyz, high = grid->window_high.xyz, least = grid->first_index.xyz,
           most = grid->last_index.xyz;

    // The nearest point of all the copies is never more than half a cell away along an axis.
    float3 ball = context->radius * point_jacobian_bound(point) * cells_per_unit;
    float3 cell = (point.xyz - start) * cells_per_unit, margin = COPY_MARGIN + min(ball, 0.5f);
    float3 first = clamp(ceil(cell - high - margin), least, most);
    float3 last = clamp(floor(cell - low + margin), least, most);

    float3 ahead = select((float3)(FAR_AWAY), (last + 1.0f + low - cell) * spacing, last < most);
    float3 behind =
        select((float3)(FAR_AWAY), (cell - first + 1.0f - high) * spacing, first > least);
    float3 to_others = min(ahead, behind);
    if (any(last < first)) {
        limit_valid_radius(context, point,
                           length_3d(select((float3)(0.0f), to_others, last < first)));
        return NO_COPIES;
    }
    limit_valid_radius(context, point, min_component(to_others));
    return (RepeatCursor){point.xyz - start - first * spacing, 0, convert_int3_sat(last - first), 0,
                          any(ball > 0.5f)};
}
