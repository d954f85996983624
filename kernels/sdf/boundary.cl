// True distances to a boundary of quadratic patches. src/sdf/boundary/ makes it, and has the
// host's versions of these functions.

#include "sdf/distance.cl"

#define NEWTON_STEPS 2
// An estimate stands within this share of `crease_tolerance`. More would bend normals where it
// gives way.
#define SLACK_SHARE 0.0625f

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

// The signed distance to a boundary, or beyond `limit` something less. `estimate` is a signed lower
// bound, and stands if a patch is within `slack` of that far. So the search ends early wherever the
// children's value is right. If the estimate `is_in_doubt`, the patch that faces the point most
// squarely gives the sign.
__attribute__((noinline)) float boundary_distance(global const IsolevelHeader* header, float3 p,
                                                  float estimate, float slack, float limit,
                                                  bool is_in_doubt) {
    global const PatchNode* nodes =
        (global const PatchNode*)((global const float4*)header - header->nodes);
    global const Patch* patches =
        (global const Patch*)((global const float4*)header - header->patches);
    float crease_tolerance = is_in_doubt ? header->crease_tolerance : 0.0f,
          bound = is_in_doubt ? FAR_AWAY : limit;
    float least = FAR_AWAY, best_score = FAR_AWAY, best_cosine = 1.0f;
    uint stack[32], count = 1;
    stack[0] = 0;
    while (count > 0) {
        uint node = stack[--count];
        float away = distance_to_patch_node(nodes + node, p);
        for (uint second; away < bound && (second = patch_node_second(nodes[node]));) {
            float2 ways = (float2)(distance_to_patch_node(nodes + node + 1, p),
                                   distance_to_patch_node(nodes + second, p));
            uint other = ways.y < ways.x ? node + 1 : second;
            if (max(ways.x, ways.y) < bound)
                stack[count++] = other;
            else
                least = min(least, max(ways.x, ways.y));
            node += 1 + second - other, away = min(ways.x, ways.y);
        }
        if (away >= bound) {
            least = min(least, away);
            continue;
        }
        global const Patch* patch = patches + patch_node_patch(nodes[node]);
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

// The ratio of the true distance to the children's value, and how far to trust it, from 0 to 1.
float2 distance_ratio(global const IsolevelHeader* header, float3 p) {
    float3 at = (p - header->grid_origin.xyz) * isolevel_header_cells_per_unit(*header);
    uint3 counts = header->grid_counts.xyz;
    // A flat grid has one layer, which serves as both.
    float3 ends = convert_float3(counts) - (float3)(1.0f, 1.0f, header->z_scale);
    if (!(min_component(at) >= 0.0f && min_component(ends - at) > 0.0f)) return 0.0f;
    uint3 cell = convert_uint3(at);
    float3 share = at - convert_float3(cell);
    global const float* ratios =
        (global const float*)((global const float4*)header - isolevel_header_ratios(*header)) +
        cell.x + counts.x * (cell.y + counts.y * cell.z);
    uint layer = counts.z > 1 ? counts.x * counts.y : 0;
    float4 lower = (float4)(vload2(0, ratios), vload2(0, ratios + counts.x));
    float4 upper = (float4)(vload2(0, ratios + layer), vload2(0, ratios + layer + counts.x));
    float4 weights = (float4)(1.0f - share.x, share.x, 1.0f - share.x, share.x) *
                     (float4)((float2)(1.0f - share.y), (float2)(share.y));
    float ratio = dot(weights, mix(fabs(lower), fabs(upper), share.z));
    return (float2)(ratio, 1.0f - dot(weights, mix(step(lower, (float4)(0.0f)),
                                                   step(upper, (float4)(0.0f)), share.z)));
}

// Measures the children's value afresh from each of a domain op's isolevels.
Distance measure_from_isolevels(const EvalContext* context, global const Leaf* op, Distance child,
                                LocalPoint point) {
    float jacobian_bound = point_jacobian_bound(point);
#pragma unroll 1
    for (int left = op_isolevels(*op); left > 0; left--) {
        global const IsolevelHeader* header = (global const IsolevelHeader*)words_of(op) - left;
        float height = child.value - header->level;
        float estimate = height * fast_divide(jacobian_bound, child.lipschitz);
        float sign_tolerance = header->sign_tolerance + context->cut_epsilon;
        float band = height > 0.0f ? header->high - header->level : header->level - header->low;
        float limit = sign_tolerance +
                      max(band + header->margin + 2.0f * context->radius * jacobian_bound, 0.0f);
        // Beyond the band the value stays, since a bound could pass for a hit from afar. Its slope
        // keeps a step short of the band.
        if (fabs(estimate) > limit) {
            float slope =
                band > 0.0f ? fast_divide(fabs(height) - band, fabs(estimate) - band) : 0.0f;
            return (Distance){child.value, max(child.lipschitz, jacobian_bound * slope)};
        }

        float3 p = (float3)(point.xy, header->z_scale * point.z);
        float2 ratio = distance_ratio(header, p);
        float distance = ratio.x * height;
        if (ratio.y < 1.0f) {
            // Only the value that a ball rolls on is a true distance already, and not even that in
            // a warp.
            bool is_exact = header->level != 0.0f && child.lipschitz == jacobian_bound;
            float slack = is_exact ? SLACK_SHARE * header->crease_tolerance : 0.0f;
            float found =
                boundary_distance(header, p, estimate, slack, 2.0f * limit + header->margin,
                                  fabs(estimate) <= sign_tolerance);
            distance = mix(found, distance, ratio.y);
        }
        child = (Distance){header->level + distance, jacobian_bound};
    }
    return child;
}
