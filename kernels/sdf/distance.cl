// Signed distances with their Lipschitz bounds, and how two of them blend.
//
// Without HAS_LIPSCHITZ every bound is 1 and nothing reads it, so all of that compiles away.

#include "sdf/leaf.cl"
#if HAS_FORMULAS
#include "sdf/formula.cl"
#endif
#if HAS_HEIGHTMAPS
#include "sdf/heightmap.cl"
#endif

// At a distance d from the point, within the context's `valid_radius`, the SDF is within
// `lipschitz` * d of `value`.
typedef struct {
    float value, lipschitz;
} Distance;

// An empty union, and what stands for a part that is too far away to shape the surface.
#define EMPTY_DISTANCE ((Distance){FAR_AWAY, 1.0f})

// A point in a domain op's space. Its `w` is the Jacobian bound: how many times as fast as in the
// world it can move. As a struct it would have padding, and NVIDIA's compiler would keep it in
// memory.
typedef float4 LocalPoint;
#define point_jacobian_bound(point) ((point).w)

// What an evaluation has found of the instances in a tape.
typedef struct {
    float value;
    uint leaf;
    float cell_radius; // how far the cells of all their prototypes hold; no step goes further
    uint unused;       // in place of padding; see `LocalPoint`
} NearestInstance;

// What holds for a whole evaluation.
typedef struct {
    float radius;       // slopes must hold at least this far; 0 except when pruning
    float cut_epsilon;  // how much the cutters are grown
    float valid_radius; // comes back as the distance to which slopes do hold
    float cut_distance; // comes back as how near both operands of any maximum are to zero
#if HAS_INSTANCES
    NearestInstance instance;
#endif
} EvalContext;

EvalContext eval_context(float radius, float cut_epsilon) {
    EvalContext context = {radius, cut_epsilon, FAR_AWAY, FAR_AWAY};
#if HAS_INSTANCES
    context.instance = (NearestInstance){FAR_AWAY, 0, FAR_AWAY};
#endif
    return context;
}

// All that an evaluation finds.
typedef struct {
    float value, lipschitz, valid_radius, cut_distance;
#if HAS_INSTANCES
    NearestInstance instance;
#endif
} EvalResult;

EvalResult eval_result(Distance operand, const EvalContext* context) {
    EvalResult result = {operand.value, operand.lipschitz, context->valid_radius,
                         context->cut_distance};
#if HAS_INSTANCES
    result.instance = context->instance;
#endif
    return result;
}

void limit_valid_radius(EvalContext* context, LocalPoint point, float local_distance) {
    context->valid_radius =
        min(context->valid_radius, fast_divide(local_distance, point_jacobian_bound(point)));
}

bool is_formula(uint kind) {
    return HAS_FORMULAS && kind >= FIRST_FORMULA_KIND && kind < FIRST_COMPOUND_KIND;
}

// Stands for a slope that is not known as far as it is asked for.
#define ANY_SLOPE 1e15f

// The Lipschitz bound of a fractal or a formula, in its own space.
float estimate_slope(EvalContext* context, uint kind, global const Leaf* leaf, LocalPoint point,
                     float value) {
#if HAS_FORMULAS
    if (is_formula(kind)) {
        float radius = context->radius * point_jacobian_bound(point);
        if (!HAS_IMPLICIT || formula_has_grid(*leaf) == 0.0f)
            return value < radius ? formula_inner_lipschitz(*leaf) : formula_lipschitz(*leaf);
        float2 bound = local_lipschitz(leaf, point.xyz - leaf->origin.xyz, value, radius == 0.0f);
        if (radius > bound.y) return ANY_SLOPE;
        limit_valid_radius(context, point, bound.y);
        return bound.x;
    }
#endif
    return fractal_lipschitz(*leaf);
}

// A fractal or a formula only estimates the distance outside it, and says nothing of the inside.
// Where it has no number at all, space is empty and is crossed in short steps.
Distance estimate_distance(EvalContext* context, uint kind, global const Leaf* leaf,
                           LocalPoint point, float value) {
    float lipschitz =
        estimate_slope(context, kind, leaf, point, value) * point_jacobian_bound(point);
    bool is_blind = HAS_FORMULAS && isnan(value);
    if (context->radius > 0.0f) {
        value = is_blind ? 0.0f : value;
        return (Distance){value, 1.5f * lipschitz + max(-value, 0.0f) / context->radius};
    }
    if (is_blind) limit_valid_radius(context, point, formula_blind_step(*leaf));
    return is_blind ? EMPTY_DISTANCE : (Distance){value, lipschitz};
}

// A leaf's value, with its slope in the world.
Distance leaf_distance(EvalContext* context, uint kind, global const Leaf* leaf, LocalPoint point,
                       float value) {
    // Interpolation is steeper than the distance in a few cells. A step need not allow for the
    // worst.
    if (HAS_BAKED && kind == BAKED_KIND)
        return (Distance){value,
                          point_jacobian_bound(point) * (context->radius > 0.0f ? 2.0f : 1.2f)};
#if HAS_HEIGHTMAPS
    if (kind == HEIGHTMAP_KIND) {
        float2 bound = heightmap_lipschitz(leaf, point.xyz - leaf->origin.xyz, value,
                                           context->radius * point_jacobian_bound(point));
        limit_valid_radius(context, point, bound.y);
        return (Distance){value, bound.x * point_jacobian_bound(point)};
    }
#endif
    bool is_estimate = HAS_ESTIMATES && kind >= FIRST_ESTIMATE_KIND;
    return is_estimate ? estimate_distance(context, kind, leaf, point, value)
                       : (Distance){value, point_jacobian_bound(point)};
}

Distance negate_cutter(const EvalContext* context, Distance operand) {
    return (Distance){context->cut_epsilon - operand.value, operand.lipschitz};
}

void record_cut(EvalContext* context, Distance a, Distance b) {
    float a_away = HAS_LIPSCHITZ ? fast_divide(a.value, a.lipschitz) : a.value;
    float b_away = HAS_LIPSCHITZ ? fast_divide(b.value, b.lipschitz) : b.value;
    context->cut_distance = min(context->cut_distance, max(fabs(a_away), fabs(b_away)));
}

// A blend is one float. Its magnitude is a width, its sign tells a minimum from a maximum, and its
// lowest bits are a style.
uint style_of(float width) { return HAS_STYLES ? as_uint(width) & STYLE_MASK : SMOOTH; }

bool is_minimum(float width) { return !HAS_MAXIMA || width > 0.0f; }

float morph_share(float width) { return saturate(width - 1.0f); }

// The plain minimum or maximum wherever a and b are further apart than the width.
float blend(float a, float b, float width) {
    // `mix` would lose b beside an a that is FAR_AWAY.
    if (style_of(width) == MORPH) return (1.0f - morph_share(width)) * a + morph_share(width) * b;
    float overlap = max(fabs(width) - fabs(a - b), 0.0f);
    float bulge = style_of(width) == CHAMFER ? copysign(0.5f * overlap, width)
                                             : fast_divide(0.25f * overlap * overlap, width);
    return (is_minimum(width) ? min(a, b) : max(a, b)) - bulge;
}

// The slope of a blend. A steep loser needs some distance to catch up, so the winner's own slope
// will do for that far. Otherwise one twist would shorten the steps to every other shape.
float blend_lipschitz(EvalContext* context, Distance a, Distance b, float width) {
    if (!HAS_LIPSCHITZ) return 1.0f;
    if (a.lipschitz == b.lipschitz) return a.lipschitz;
    if (style_of(width) == MORPH) return mix(a.lipschitz, b.lipschitz, morph_share(width));

    bool b_wins = (b.value < a.value) == is_minimum(width);
    Distance winner = b_wins ? b : a, loser = b_wins ? a : b;
    float lead = fabs(a.value - b.value) - fabs(width);
    if (lead <= 0.0f || loser.lipschitz <= winner.lipschitz) return max(a.lipschitz, b.lipschitz);

    float wanted = max(context->radius, fast_divide(fabs(winner.value) + lead, loser.lipschitz));
    float spare = min(loser.lipschitz - winner.lipschitz, fast_divide(lead, wanted));
    context->valid_radius = min(context->valid_radius, fast_divide(lead, spare));
    return max(winner.lipschitz, loser.lipschitz - spare);
}

Distance join(EvalContext* context, Distance a, Distance b, float width) {
    if (HAS_CUTS && !is_minimum(width)) record_cut(context, a, b);
    return (Distance){blend(a.value, b.value, width), blend_lipschitz(context, a, b, width)};
}

Distance sharp_min(EvalContext* context, Distance a, Distance b) {
    return (Distance){min(a.value, b.value), blend_lipschitz(context, a, b, SHARP)};
}

Distance sharp_max(EvalContext* context, Distance a, Distance b) {
    if (HAS_CUTS) record_cut(context, a, b);
    return (Distance){max(a.value, b.value), blend_lipschitz(context, a, b, -SHARP)};
}
