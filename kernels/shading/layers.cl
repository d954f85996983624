// Evaluates a material with layers of patterns. src/sdf/layers.rs lays it out.
//
// Every layer mixes linearly, so they are taken from the top down, with a weight for each value of
// what lies beneath. A material that a stop mixes in waits with such weights of its own.

#include "accel/evaluator.cl"
#include "shading/image.cl"
#include "shading/patterns.cl"
#if READS_SHAPE
#include "shading/horizon.cl"
#endif

// A leaf whose material has layers, and its share of a surface.
typedef struct {
    float4 point;  // in the space of the domain op that its patterns lie in; w: the share
    float4 offset; // from the leaf; w: a formula's orbit
    uint material; // the word at which its `LayeredMaterial` starts
    uint kind, leaf;
    uint gives_albedo;
} LayeredPart;

#define part_share(part) ((part).point.w)

// A point of a surface, and two short steps along it in the space of a part.
typedef struct {
    float3 position, normal; // in the world; the normal is 0 within a solid
    float3 steps[2];
} SurfaceFrame;

// The value of a pattern that does not look at the shapes. Only a picture's lanes differ.
__attribute__((noinline)) float4 pattern_value(global const float4* words,
                                               global const PatternTerm* term, float3 p,
                                               float3 normal, float width) {
    float4 numbers = term->numbers, warp = term->warp;
    if (warp.x != 0.0f) {
        float3 shift = 0.0f;
#pragma unroll 1
        for (int axis = 0; axis < 3; axis++)
            shift =
                (float3)(shift.yz, fractal_noise(p / warp.y, 3.0f, 3.0f * warp.z + axis + 7.0f));
        p += warp.x * shift;
    }
    uint pattern = term->pattern;
    // A checker's squares often end just at a face.
    if (pattern == CHECKER) return pattern_checker(p - width * normal, numbers);
    if (pattern == NOISE) return pattern_noise(p, numbers);
    if (pattern == CELLS) return pattern_cells(p, numbers);
    if (pattern == WOOD) return pattern_wood(p, numbers);
    if (pattern == MARBLE) return pattern_marble(p, numbers);
    if (pattern == GRADIENT) return pattern_gradient(p, numbers);
    return pattern_image((global const int4*)resident_of(words + term->texture), p / numbers.x,
                         any(normal != 0.0f) ? normal : 0.57735f, width / numbers.x);
}

// A term's value at the point and, with `has_bump`, after each step. `color` gets a picture's.
static float3 term_values(const SdfData* sdf, global const PatternTerm* term,
                          const LayeredPart* part, const SurfaceFrame* frame, bool has_bump,
                          float4* color) {
    uint pattern = term->pattern;
    if (pattern == ORBIT || pattern == TRAP) {
        if (is_formula(part->kind)) return part->offset.w;
        return leaf_trap(part->kind, sdf->leaves + part->leaf, part->offset.xyz, term->numbers);
    }
#if READS_SHAPE
    if (pattern == CURVATURE || pattern == OCCLUSION) {
        if (all(frame->normal == 0.0f)) return pattern == CURVATURE ? 0.5f : 0.0f;
        return pattern_horizon(sdf, frame->position, frame->normal,
                               term->numbers.x * pattern_term_scale(*term), pattern == OCCLUSION);
    }
#endif
    float3 x = term->x_axis.xyz, y = term->y_axis.xyz, z = term->z_axis.xyz;
    float3 p = transform(x, y, z, part->point.xyz - term->origin.xyz);
    float3 a = transform(x, y, z, frame->steps[0]), b = transform(x, y, z, frame->steps[1]);
    float width = length_3d(a) + length_3d(b);
    float3 normal = width > 0.0f ? normalized(cross(a / width, b / width)) : 0.0f, values = 0.0f;
#pragma unroll 1
    for (int tap = has_bump ? 2 : 0; tap >= 0; tap--) {
        float3 step = tap == 0 ? 0.0f : tap == 1 ? a : b;
        *color = pattern_value((global const float4*)sdf->leaves, term, p + step, normal, width);
        values = (float3)(pattern == IMAGE ? dot(color->xyz, 1.0f / 3.0f) : color->x, values.xy);
    }
    return values;
}

static float3 layer_positions(const SdfData* sdf, Layer layer, const LayeredPart* part,
                              const SurfaceFrame* frame, float4* color) {
    global const PatternTerm* term =
        (global const PatternTerm*)((global const float4*)sdf->leaves + layer.terms);
    float3 positions = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < layer.term_count; index++, term++) {
        float3 own = term_values(sdf, term, part, frame, layer.bump != 0.0f, color);
        own = pattern_term_gain(*term) * (own - pattern_term_low(*term));
        own = pattern_term_weight(*term) * (term->is_clamped ? clamp(own, 0.0f, 1.0f) : own);
        positions = term->combiner == COMBINER_ADD        ? positions + own
                    : term->combiner == COMBINER_MULTIPLY ? positions * own
                    : term->combiner == COMBINER_MIN      ? min(positions, own)
                                                          : max(positions, own);
    }
    return positions;
}

// The part's values, times its share. `rises` gains how far its bumps rise over the frame's steps.
static float16 layered_values(const SdfData* sdf, const LayeredPart* part,
                              const SurfaceFrame* frame, float2* rises) {
    global const float4* words = (global const float4*)sdf->leaves;
    uint waiting[MAX_MIXED_MATERIALS] = {part->material}, count = 1;
    float16 waiting_weights[MAX_MIXED_MATERIALS], sum = 0.0f;
    waiting_weights[0] = part_share(*part);
    while (count > 0) {
        global const LayeredMaterial* material =
            (global const LayeredMaterial*)(words + waiting[--count]);
        float16 weights = waiting_weights[count];
#pragma unroll 1
        for (uint index = material->layer_count; index-- > 0 && any(weights > 0.0f);) {
            Layer layer = ((global const Layer*)(material + 1))[index];
            float4 color = 0.0f;
            float3 positions = layer_positions(sdf, layer, part, frame, &color);
            if (layer.bump != 0.0f)
                *rises += weights.sf * layer.bump * (positions.yz - positions.x);
            if (layer.stop_count == 0) {
                sum.s012 += weights.s012 * color.xyz, weights.s012 *= saturate(1.0f - color.w);
                continue;
            }

            global const LayerStop *from = (global const LayerStop*)(words + layer.stops),
                                   *to = from;
            for (uint at = 1; at < layer.stop_count && positions.x > to->position; at++)
                from = to++;
            float share = positions.x < to->position && to > from
                              ? (positions.x - from->position) / (to->position - from->position)
                              : 1.0f;
            float16 beneath = 0.0f;
#pragma unroll 1
            for (int side = 0; side < 2; side++) {
                global const LayerStop* stop = side ? to : from;
                float own = side ? share : 1.0f - share;
                float16 values = vload16(0, stop->values),
                        rest = select((float16)(0.0f), own * weights, isnan(values));
                sum += select(own * weights * values, (float16)(0.0f), isnan(values));
                if (!stop->material) beneath += rest;
                if (stop->material && own > 0.0f)
                    waiting[count] = stop->material, waiting_weights[count++] = rest;
            }
            weights = beneath;
        }
        sum += weights * vload16(0, material->values);
    }
    if (!part->gives_albedo) sum.s012 = 0.0f;
    return sum;
}

// Adds a part to the two that have the greatest shares, the greater first. That one gets the share
// of any third.
void add_part(LayeredPart* parts, LayeredPart part, float weight) {
    part_share(part) *= weight;
    if (!(part_share(part) > 0.0f)) return;
    bool is_second =
        part.material == parts[1].material && all(part.point.xyz == parts[1].point.xyz);
    bool is_first = part.material == parts[0].material && all(part.point.xyz == parts[0].point.xyz);
    if (is_first || is_second) {
        LayeredPart same = is_first ? parts[0] : parts[1];
        float total = part_share(part) + part_share(same);
        if (part_share(same) > part_share(part)) part = same;
        part_share(part) = total;
        if (is_first) parts[0] = parts[1];
        parts[1] = (LayeredPart){(float4)(0.0f)};
    }
    float dropped = min(part_share(part), part_share(parts[1]));
    if (part_share(part) > part_share(parts[0]))
        parts[1] = parts[0], parts[0] = part;
    else if (part_share(part) > part_share(parts[1]))
        parts[1] = part;
    part_share(parts[0]) += dropped;
}
