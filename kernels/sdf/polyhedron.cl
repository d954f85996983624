// The distance to a closed surface of triangles, which src/sdf/boundary/soup.rs lays out in a BVH.

#include "sdf/boundary.cl"
#include "sdf/leaf.cl"

float squared_distance_to_edge(float3 from, float3 to) {
    float3 along = to - from;
    float3 nearest =
        from + saturate(fast_divide(-dot(from, along), max(dot(along, along), FLT_MIN))) * along;
    return dot(nearest, nearest);
}

// The normal comes from the host, since a sliver's own corners give it too roughly.
float distance_to_triangle(global const float4* corners, float3 p) {
    float3 normal = (float3)(corners[0].w, corners[1].w, corners[2].w);
    float3 a = corners[0].xyz - p, b = corners[1].xyz - p, c = corners[2].xyz - p;
    float3 within = (float3)(dot(cross(corners[1].xyz - corners[0].xyz, normal), a),
                             dot(cross(corners[2].xyz - corners[1].xyz, normal), b),
                             dot(cross(corners[0].xyz - corners[2].xyz, normal), c));
    float to_rim = min(squared_distance_to_edge(a, b),
                       min(squared_distance_to_edge(b, c), squared_distance_to_edge(c, a)));
    return all(within > 0.0f) ? fabs(dot(normal, a)) : fast_sqrt(to_rim);
}

// Twice the area that an edge sweeps about the origin, and never 0. Both triangles at an edge do
// the same arithmetic, so that no ray slips between them (compare Woop et al., "Watertight
// Ray/Triangle Intersection", 2013).
float swept_area(float2 from, float2 to) {
    bool is_reversed = to.x < from.x || (to.x == from.x && to.y < from.y);
    float2 a = is_reversed ? to : from, b = is_reversed ? from : to;
    float area = a.x * (b.y - a.y) - a.y * (b.x - a.x);
    area = area != 0.0f ? area : 1e-30f;
    return all(a == b) ? 0.0f : is_reversed ? -area : area;
}

// How often the surface winds around `p`, from the triangles that lie over it along Z.
int winding_number(global const PatchNode* nodes, global const float4* triangles, uint* stack,
                   float3 p) {
    int winding = 0;
    stack[0] = 0;
    for (uint count = 1; count > 0;) {
        uint index = stack[--count];
        float4 low = nodes[index].low, high = nodes[index].high;
        if (any(p.xy < low.xy) || any(p > high.xyz)) continue;
        if (patch_node_second(nodes[index])) {
            stack[count++] = patch_node_second(nodes[index]), stack[count++] = index + 1;
            continue;
        }
        global const float4* corners = triangles + 3 * patch_node_patch(nodes[index]);
        float3 a = corners[0].xyz - p, b = corners[1].xyz - p, c = corners[2].xyz - p,
               weights = 0.0f;
#pragma unroll 1
        for (int edge = 0; edge < 3; edge++) {
            float3 first = a;
            weights = (float3)(weights.yz, swept_area(b.xy, c.xy)), a = b, b = c, c = first;
        }
        int facing = all(weights > 0.0f) - all(weights < 0.0f);
        winding += facing * dot(weights, (float3)(a.z, b.z, c.z)) > 0.0f ? facing : 0;
    }
    return winding;
}

__attribute__((noinline)) float polyhedron_distance(global const Leaf* leaf, float3 offset) {
    global const float4* header = resident_of(words_of(leaf));
    global const PatchNode* nodes = (global const PatchNode*)(header + 1);
    global const float4* triangles = header + as_uint(header->x);
    float3 p = offset / polyhedron_scale(*leaf);
    float least = FAR_AWAY;
    PatchStack stack;
    stack.nodes[0] = 0, stack.distances[0] = 0.0f;
    for (uint count = 1, index; (index = next_patch(nodes, &stack, &count, p, least)) != NO_PATCH;)
        least = min(least, distance_to_triangle(triangles + 3 * index, p));
    bool is_inside = p.z >= nodes->low.z && winding_number(nodes, triangles, stack.nodes, p) != 0;
    return polyhedron_scale(*leaf) * (is_inside ? -least : least);
}
