// What every kind of leaf uses.

#include "common/maths.cl"
#include "generated/sdf_layout.h"

// Transforms from an offset in the world to the leaf's own axes.
float3 to_local(global const Leaf* leaf, float3 offset) {
    return transform(leaf->x_axis.xyz, leaf->y_axis.xyz, leaf->z_axis.xyz, offset);
}

// The numbers that did not fit into the leaf.
global const float4* words_of(global const Leaf* leaf) {
    return (global const float4*)leaf + leaf->words;
}

// The picture or the heightmap whose place a word of the records gives.
global const float4* resident_of(global const float4* word) { return word + as_uint(word->x); }

// A shape cut to a convex container. `outside` is the signed distance to that, and `value` is the
// shape's at the container's nearest point, so it is never asked about a point beyond.
float contained(float value, float outside) {
    return outside > 0.0f ? length_2d((float2)(max(value, 0.0f), outside)) : max(value, outside);
}
