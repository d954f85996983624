// Going into a scope: its own axes, its guard, and the copies of a repeat.
// src/field/scope.rs lays out a scope's words.

// The point that a modifier's children see. Within `trust`, it moves at most `gain` times as fast.
typedef struct {
    float3 p;
    float gain, trust;
} Warp;

Place place_in(global const Leaf* scope, Place outer) {
    return (Place)(to_local(scope, outer.xyz - scope->origin.xyz), outer.w);
}

Place warped_by(Survey* survey, Place place, Warp warp) {
    limit_to(survey, place, warp.trust);
    return (Place)(warp.p, place.w * warp.gain);
}

// Outside its box a scope cannot shape the surface, and need only stop a step from passing it.
bool is_guarded(Survey* survey, global const Leaf* scope, Place place) {
    float4 low = words_of(scope)[0], high = words_of(scope)[1];
    float outside = norm3(max(max(low.xyz - place.xyz, place.xyz - high.xyz), 0.0f));
    bool is_clear = outside > low.w + survey->radius * place.w;
    if (is_clear) limit_to(survey, place, outside);
    return is_clear;
}

// A walk over the block of copies that reach a point.
typedef struct {
    float3 in_first; // the point, as the block's first copy sees it
    int3 index, last;
    uint start;           // of the body, in the tape
    uint leaves_some_out; // whether other copies reach into the survey's ball
    uint2 unused;         // in place of padding; see `Place`
} Copies;

#define NO_COPIES ((Copies){0.0f, 0, -1})

bool is_on_a_copy(const Copies* copies) { return copies->index.z <= copies->last.z; }

void next_copy(Copies* copies) {
    if (++copies->index.x <= copies->last.x) return;
    copies->index.x = 0;
    if (++copies->index.y <= copies->last.y) return;
    copies->index.y = 0;
    copies->index.z++;
}

float3 point_in_copy(global const Leaf* scope, const Copies* copies) {
    return copies->in_first - convert_float3(copies->index) * words_of(scope)[2].xyz;
}

Copies copies_near(Survey* survey, global const Leaf* scope, Place place) {
    global const float4* words = words_of(scope);
    float3 spacing = words[2].xyz, density = words[3].xyz, start = words[4].xyz;
    float3 low = words[5].xyz, high = words[6].xyz, least = words[7].xyz, most = words[8].xyz;

    // The nearest point of all the copies is never more than half a cell away along an axis.
    float3 ball = survey->radius * place.w * density;
    float3 cell = (place.xyz - start) * density, margin = COPY_MARGIN + min(ball, 0.5f);
    float3 first = clamp(ceil(cell - high - margin), least, most);
    float3 last = clamp(floor(cell - low + margin), least, most);

    float3 ahead = select((float3)(FAR_AWAY), (last + 1.0f + low - cell) * spacing, last < most);
    float3 behind =
        select((float3)(FAR_AWAY), (cell - first + 1.0f - high) * spacing, first > least);
    float3 to_others = min(ahead, behind);
    if (any(last < first)) {
        limit_to(survey, place, norm3(select((float3)(0.0f), to_others, last < first)));
        return NO_COPIES;
    }
    limit_to(survey, place, smallest(to_others));
    return (Copies){place.xyz - start - first * spacing, 0, convert_int3_sat(last - first), 0,
                    any(ball > 0.5f)};
}
