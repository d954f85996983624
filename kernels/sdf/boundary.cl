// True distances to a boundary of quadratic patches. src/sdf/boundary/ makes it, and has the
// host's versions of these functions.

#include "sdf/distance.cl"

#define NEWTON_STEPS 2

// A quadratic over a triangle's weights has the Hessian (uu, uv, vv).
float2 hessian_times(float3 hessian, float2 step) {
    return (float2)(dot(hessian.xy, step), dot(hessian.yz, step));
}

// The weights on an edge at which the quadratic is least, and its value there.
float3 least_on_edge(float3 hessian, float2 gradient, float2 from, float2 start, float2 along) {
    float slope = dot(gradient + hessian_times(hessian, start - from), along);
    float convexity = dot(along, hessian_times(hessian, along));
    float share = convexity > 1e-30f ? saturate(fast_divide(-slope, convexity))
                                     : slope + 0.5f * convexity < 0.0f;
    float2 step = start + share * along - from;
    return (float3)(from + step, dot(step, gradient + 0.5f * hessian_times(hessian, step)));
}

// The weights within the triangle at which the quadratic is least. It has this `gradient` at
// `from`.
float2 least_on_triangle(float3 hessian, float2 gradient, float2 from) {
    // The determinant has the fourth power of a length, which could leave a float's range.
    float scale = reciprocal(fabs(hessian.x) + fabs(hessian.z) + 1e-30f);
    hessian *= scale, gradient *= scale;
    float determinant = hessian.x * hessian.z - square(hessian.y);
    if (hessian.x > 0.0f && determinant > 1e-6f * hessian.x * hessian.z + 1e-20f) {
        float2 least = from - (hessian.zx * gradient - hessian.y * gradient.yx) / determinant;
        if (min(least.x, least.y) >= 0.0f && least.x + least.y <= 1.0f) return least;
    }
    float2 u = (float2)(1.0f, 0.0f), v = u.yx;
    float3 ab = least_on_edge(hessian, gradient, from, 0.0f, u);
    float3 bc = least_on_edge(hessian, gradient, from, u, v - u);
    float3 ca = least_on_edge(hessian, gradient, from, 0.0f, v);
    float3 best = bc.z < ab.z ? bc : ab;
    return ca.z < best.z ? ca.xy : best.xy;
}

// The offset to `p` from the closest point of a patch. If that is longer than `bound`, so is the
// result.
float3 offset_from_patch(global const Patch* patch, float3 p, float bound) {
    float3 a = patch->a.xyz - p, to_b = patch->b.xyz - patch->a.xyz,
           to_c = patch->c.xyz - patch->a.xyz;
    float2 weights = least_on_triangle((float3)(dot(to_b, to_b), dot(to_b, to_c), dot(to_c, to_c)),
                                       (float2)(dot(to_b, a), dot(to_c, a)), 0.0f);
    float3 away = a + weights.x * to_b + weights.y * to_c;
    float height = patch_height(*patch);
    if (height == 0.0f) return -away;
    float least = length_3d(away) - height;
    if (least >= bound) return -away * fast_divide(least, least + height);

    float3 ab = 4.0f * patch->bulge_ab.xyz, bc = 4.0f * patch->bulge_bc.xyz,
           ca = 4.0f * patch->bulge_ca.xyz;
#pragma unroll 1
    for (int round = 0;; round++) {
        float u = weights.x, v = weights.y, w = 1.0f - u - v;
        away = a + u * to_b + v * to_c + (w * u * ab + u * v * bc + v * w * ca);
        if (round == NEWTON_STEPS) return -away;
        float3 by_u = to_b + (w - u) * ab + v * (bc - ca),
               by_v = to_c + (w - v) * ca + u * (bc - ab);
        float3 hessian = (float3)(dot(by_u, by_u) - 2.0f * dot(ab, away),
                                  dot(by_u, by_v) + dot(bc - ab - ca, away),
                                  dot(by_v, by_v) - 2.0f * dot(ca, away));
        weights = least_on_triangle(hessian, (float2)(dot(by_u, away), dot(by_v, away)), weights);
    }
}

float distance_to_patch_node(global const PatchNode* pointer, float3 p) {
    const PatchNode node = *pointer;
    float3 beyond = max(max(node.low.xyz - p, p - node.high.xyz), 0.0f),
           offset = p - node.centre.xyz;
    float height = dot(offset, node.axis.xyz);
    float2 to_disc =
        max((float2)(length_3d(offset - height * node.axis.xyz) - patch_node_radius(node),
                     fabs(height) - patch_node_half_height(node)),
            0.0f);
    return fast_sqrt(max(dot(beyond, beyond), dot(to_disc, to_disc)));
}

// The nodes that a search has left for later.
typedef struct {
    uint nodes[32];
    float distances[32];
} PatchStack;

#define NO_PATCH UINT_MAX

// The index of the next patch that may be within `bound`. Culling has a loop of its own here, so
// that a warp's lanes test their patches together.
uint next_patch(global const PatchNode* nodes, PatchStack* stack, uint* count, float3 p,
                float bound) {
    uint node = 0;
    for (float away = bound;;) {
        for (; !(away < bound); node = stack->nodes[*count]) {
            if (*count == 0) return NO_PATCH;
            away = stack->distances[--*count];
        }
        uint second = patch_node_second(nodes[node]);
        if (second == 0) return patch_node_patch(nodes[node]);
        float2 ways = (float2)(distance_to_patch_node(nodes + node + 1, p),
                               distance_to_patch_node(nodes + second, p));
        uint other = ways.y < ways.x ? node + 1 : second;
        if (max(ways.x, ways.y) < bound)
            stack->nodes[*count] = other, stack->distances[(*count)++] = max(ways.x, ways.y);
        node += 1 + second - other, away = min(ways.x, ways.y);
    }
}

// The signed distance to a boundary, up to `limit`. `estimate` is a signed lower bound, and stands
// if a patch is within `slack` of that far. So the search ends early wherever the children's value
// is right. If the estimate `is_in_doubt`, the patch that faces the point most squarely gives the
// sign.
float boundary_distance(global const IsolevelHeader* header, float3 p, float estimate, float slack,
                        float limit, bool is_in_doubt) {
    global const PatchNode* nodes =
        (global const PatchNode*)((global const float4*)header - header->nodes);
    global const Patch* patches =
        (global const Patch*)((global const float4*)header - header->patches);
    float crease_tolerance = is_in_doubt ? header->crease_tolerance : 0.0f, bound = limit;
    float least = limit, best_score = FAR_AWAY, best_cosine = 1.0f;
    PatchStack stack;
    stack.nodes[0] = 0, stack.distances[0] = 0.0f;
    for (uint count = 1, index;
         (index = next_patch(nodes, &stack, &count, p, bound)) != NO_PATCH;) {
        global const Patch* patch = patches + index;
        float3 offset = offset_from_patch(patch, p, bound);
        float distance = length_3d(offset);
        if (slack > 0.0f && distance <= fabs(estimate) + slack) return estimate;
        least = min(least, distance), bound = min(bound, distance + crease_tolerance);
        if (!is_in_doubt) continue;
        float3 normal =
            (float3)(patch_normal_x(*patch), patch_normal_y(*patch), patch_normal_z(*patch));
        float cosine = fast_divide(dot(offset, normal), max(distance, 1e-30f));
        float score = distance - crease_tolerance * fabs(cosine);
        if (score < best_score) best_score = score, best_cosine = cosine;
    }
    // A normal's plane goes on over the cracks between patches.
    bool is_in_crack = least < crease_tolerance && fabs(best_cosine) < 0.7f;
    float distance =
        is_in_crack ? least * best_cosine : copysign(least, is_in_doubt ? best_cosine : estimate);
    // The estimate gives way smoothly, so that normals show no seam.
    float share = slack > 0.0f ? smoothstep(slack, 3.0f * slack, least - fabs(estimate)) : 1.0f;
    return distance + (1.0f - share) * (estimate - distance);
}
