// The distance to a mesh or an isosurface, from the sparse lattice that accel/bake.cl fills.
//
// A brick has 5 x 5 x 5 distances around its 4 x 4 x 4 cells. The top bricks form a dense array,
// and a cell near the surface has a brick of its own, two levels deep. Lengths are in the finest
// cells.

#include "sdf/leaf.cl"

uint place_among(uint3 at, uint3 sides) { return at.x + sides.x * (at.y + sides.y * at.z); }

float to_float(short value) { return as_float(as_int(ROUNDER) + value) - ROUNDER; }

float bilinear(global const short* values, float2 share) {
    return mix(mix(to_float(values[0]), to_float(values[1]), share.x),
               mix(to_float(values[5]), to_float(values[6]), share.x), share.y);
}

float baked_distance(global const Leaf* leaf, float3 offset) {
    // The leaf's one word says how many words on the bricks' children start, and their values.
    BakedHeader header = *(global const BakedHeader*)words_of(leaf);
    global const uint* children = (global const uint*)(words_of(leaf) + header.children);
    global const short* values = (global const short*)(words_of(leaf) + header.values);

    float cell = baked_cell_size(*leaf), margin = baked_margin(*leaf);
    float3 roots = (float3)(baked_roots_x(*leaf), baked_roots_y(*leaf), baked_roots_z(*leaf));
    float3 p =
        (offset - (float3)(baked_origin_x(*leaf), baked_origin_y(*leaf), baked_origin_z(*leaf))) *
        reciprocal(cell);
    float3 within = fmin(fmax(p, 0.0f), ROOT_CELLS * roots - 0.001f);
    uint3 at = convert_uint3(within);
    uint brick = place_among(at / ROOT_CELLS, convert_uint3(roots)), shift = 4;
    float side = 16.0f, step = side / ROOT_STEPS;
    while (shift > 0) {
        uint child = children[64 * brick + place_among(at >> shift & 3u, (uint3)(4))];
        if (!child) break;
        brick = child, shift -= 2, side *= 0.25f, step = side / STEPS;
    }
    values += (size_t)brick * BRICK_VALUES + place_among(at >> shift & 3u, (uint3)(5));
    float3 share = within * reciprocal(side) - convert_float3(at >> shift);
    float value = step * mix(bilinear(values, share.xy), bilinear(values + 25, share.xy), share.z);

    // Beyond the lattice, the surface is at least the margin further on along each such axis.
    float3 beyond = fabs(p - within);
    if (max_component(beyond) == 0.0f) return cell * value;
    return cell * fast_sqrt(square(value) + dot(beyond, beyond + 2.0f * margin));
}
