// Closest points and winding numbers, over a BVH of triangles.
//
// The BVH is a complete binary tree: node i has the children 2i and 2i + 1.

#include "common/maths.cl"
#include "generated/bake_layout.h"

// After this many nodes, a search accepts a less exact point. From a ball's centre, every triangle
// is as near.
#define EXACT_VISITS 600.0f
#define SLACK_PER_VISIT 1e-5f
// A node counts as a dipole from this many of its radii away.
#define FAR_RADII (IS_MESH_OPEN ? 3.0f : 2.0f)

typedef struct {
    global const BvhNode* nodes;
    global const float* corners;
    uint depth, count;
} Bvh;

bool is_leaf(const Bvh* bvh, uint node) { return node >> bvh->depth; }

// The index of a leaf's first triangle. For the leaf after the last, it is the number of triangles.
uint first_triangle(const Bvh* bvh, uint leaf) {
    return (ulong)(leaf - (1u << bvh->depth)) * bvh->count >> bvh->depth;
}

float3 corner(const Bvh* bvh, uint triangle, uint index) {
    return vload3(3 * triangle + index, bvh->corners);
}

// Each `to_` function returns the offset from the origin to the nearest point, with its squared
// length in `w`.
float4 to_segment(float3 a, float3 b) {
    float3 along = b - a;
    float3 way = a + along * saturate(fast_divide(-dot(a, along), max(dot(along, along), FLT_MIN)));
    return (float4)(way, dot(way, way));
}

float4 shorter(float4 a, float4 b) { return b.w < a.w ? b : a; }

float4 to_triangle(float3 a, float3 b, float3 c) {
    float3 normal = cross(b - a, c - a);
    float3 sides = (float3)(dot(cross(a, b - a), normal), dot(cross(b, c - b), normal),
                            dot(cross(c, a - c), normal));
    // Rounding decides the normal of a sliver, whose edges are as good as all of it.
    float longest = max(dot(b - a, b - a), dot(c - a, c - a)), area = dot(normal, normal);
    if (min_component(sides) > 0.0f && area > 1e-9f * square(longest) + 1e-30f)
        return fast_divide(dot(a, normal), area) * (float4)(normal, dot(a, normal));
    return shorter(to_segment(a, b), shorter(to_segment(b, c), to_segment(c, a)));
}

float squared_distance_to_node(const Bvh* bvh, uint node, float3 p) {
    global const BvhNode* own = bvh->nodes + node;
    float3 beyond = max(max(own->low.xyz - p, p - own->high.xyz), 0.0f);
    return dot(beyond, beyond);
}

typedef struct {
    float3 offset;
    float distance;
} ClosestPoint;

// The closest point of any triangle. If none is nearer than `bound`, the offset is zero.
ClosestPoint closest_point(const Bvh* bvh, float3 p, float bound) {
    uint stack[32], count = 1;
    float4 best = (float4)(0.0f, 0.0f, 0.0f, square(bound));
    float visits = 0.0f;
    stack[0] = 1;
    while (count > 0) {
        uint node = stack[--count];
        float reach = best.w * square(1.0f - SLACK_PER_VISIT * max(visits - EXACT_VISITS, 0.0f));
        float away = squared_distance_to_node(bvh, node, p);
        for (; away < reach && !is_leaf(bvh, node); visits++) {
            float2 ways = (float2)(squared_distance_to_node(bvh, 2 * node, p),
                                   squared_distance_to_node(bvh, 2 * node + 1, p));
            node = 2 * node + (ways.y < ways.x), away = min(ways.x, ways.y);
            if (max(ways.x, ways.y) < reach) stack[count++] = node ^ 1;
        }
        if (away >= reach) continue;
        for (uint at = first_triangle(bvh, node); at < first_triangle(bvh, node + 1); at++) {
            best = shorter(best, to_triangle(corner(bvh, at, 0) - p, corner(bvh, at, 1) - p,
                                             corner(bvh, at, 2) - p));
        }
    }
    return (ClosestPoint){best.xyz, fast_sqrt(best.w)};
}

// An edge's part in the gradient of a solid angle, by the law of Biot and Savart.
float3 edge_gradient(float3 a, float3 b, float2 lengths) {
    float product = lengths.x * lengths.y;
    return cross(a, b) *
           fast_divide(lengths.x + lengths.y, max(product * (product + dot(a, b)), 1e-12f));
}

// The gradient, then the solid angle at the origin (Van Oosterom and Strackee, 1983).
float4 solid_angle(float3 a, float3 b, float3 c) {
    float3 lengths = (float3)(length_3d(a), length_3d(b), length_3d(c));
    float spread =
        lengths.x * lengths.y * lengths.z + dot(lengths, (float3)(dot(b, c), dot(c, a), dot(a, b)));
    float3 gradient = 0.0f;
    if (IS_MESH_OPEN)
        gradient = edge_gradient(a, b, lengths.xy) + edge_gradient(b, c, lengths.yz) +
                   edge_gradient(c, a, lengths.zx);
    return (float4)(gradient, 2.0f * atan2(dot(a, cross(b - a, c - a)), spread));
}

typedef struct {
    float3 gradient;
    float number;
} Winding;

// How often the triangles wind around `p` (Barill et al., "Fast Winding Numbers
// for Soups and Clouds", 2018).
Winding winding(const Bvh* bvh, float3 p) {
    float4 sum = 0.0f;
    uint node = 1;
    do {
        float3 way = bvh->nodes[node].centre.xyz - p;
        if (dot(way, way) > square(FAR_RADII * bvh_node_radius(bvh->nodes[node]))) {
            float3 area = bvh->nodes[node].area.xyz;
            float near = fast_rsqrt(dot(way, way)), facing = dot(area, way);
            sum += near * near * near * (float4)(3.0f * facing * near * near * way - area, facing);
        } else if (!is_leaf(bvh, node)) {
            node *= 2;
            continue;
        } else {
            for (uint at = first_triangle(bvh, node); at < first_triangle(bvh, node + 1); at++) {
                sum += solid_angle(corner(bvh, at, 0) - p, corner(bvh, at, 1) - p,
                                   corner(bvh, at, 2) - p);
            }
        }
        // On to the next sibling, of this node or of the nearest above it that has one.
        node++;
        node >>= 31 - clz(node & -node);
        if (node == 1) break;
    } while (true);
    sum = 0.25f * M_1_PI_F * sum;
    return (Winding){sum.xyz, sum.w};
}
