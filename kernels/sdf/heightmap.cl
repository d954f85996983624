// A solid under a lattice of heights. src/sdf/resident.rs lays it out.
//
// Its value is the height above the ground, which is smooth but can be far more than the distance.
// So a pyramid says how steep and how high the ground is around each point.

#include "sdf/leaf.cl"
#include "sdf/primitives.cl"

#define HEIGHTMAP_HEADER_WORDS 5

float3 heightmap_half_sides(Leaf leaf) {
    return (float3)(heightmap_half_x(leaf), heightmap_half_y(leaf), heightmap_half_z(leaf));
}

// The nearest point of its box, counted in steps between heights along X and Z, and from the
// bottom along Y. `w` is the signed distance to the box.
float4 heightmap_place(Leaf leaf, uint2 size, float3 offset) {
    float3 half_sides = heightmap_half_sides(leaf);
    float3 within = fmin(fmax(offset, -half_sides), half_sides) + half_sides;
    within.xz *= 0.5f * convert_float2(size - 1) / half_sides.xz;
    return (float4)(within, box(offset, 2.0f * half_sides.x, 2.0f * half_sides.y,
                                2.0f * half_sides.z, 0.0f));
}

float heightmap_distance(global const Leaf* leaf, float3 offset) {
    global const uint4* header = (global const uint4*)resident_of(words_of(leaf));
    uint2 size = header->xy;
    float4 place = heightmap_place(*leaf, size, offset);
    uint2 cell = min(convert_uint2(place.xz), size - 2);
    float2 share = place.xz - convert_float2(cell);
    global const ushort* near =
        (global const ushort*)(header + HEIGHTMAP_HEADER_WORDS) + cell.y * size.x + cell.x;
    float height = mix(mix((float)near[0], (float)near[1], share.x),
                       mix((float)near[size.x], (float)near[size.x + 1], share.x), share.y);
    return contained(place.y - height * heightmap_half_y(*leaf) * (2.0f / 65535.0f), place.w);
}

// What holds within `radius` of a place.
typedef struct {
    float lipschitz, highest, radius;
} HeightBounds;

// `radius` is the least that is wanted.
HeightBounds height_bounds(global const Leaf* leaf, global const uint4* header, float2 place,
                           float radius) {
    float2 spacing = 2.0f * heightmap_half_sides(*leaf).xz / convert_float2(header->xy - 1);
    float finest = FINEST_HEIGHT_CELL * min(spacing.x, spacing.y);
    uint level = clamp((as_int(fast_divide(radius, finest)) >> 23) - 126, 0, (int)header->z - 1);
    uint2 last = (header->xy - 2) / FINEST_HEIGHT_CELL >> level;
    uint2 cell = min(convert_uint2(place) / FINEST_HEIGHT_CELL >> level, last);
    global const ushort4* cells =
        (global const ushort4*)(header + ((global const uint*)(header + 1))[level]);
    float3 own = convert_float4(cells[cell.y * (last.x + 1) + cell.x]).xyz *
                 heightmap_half_y(*leaf) * (2.0f / 65535.0f);
    return (HeightBounds){length_3d((float3)(own.xy / spacing, 1.0f)), own.z,
                          level + 1 == header->z ? FAR_AWAY : finest * (1u << level)};
}

// A Lipschitz bound of the leaf's `value`, and how far it holds, which is at least `radius`. With a
// radius of 0, it is enough that the value over the bound reaches no surface.
float2 heightmap_lipschitz(global const Leaf* leaf, float3 offset, float value, float radius) {
    global const uint4* header = (global const uint4*)resident_of(words_of(leaf));
    float4 place = heightmap_place(*leaf, header->xy, offset);
    HeightBounds wide = height_bounds(leaf, header, place.xz, radius > 0.0f ? radius : fabs(value));
    if (radius > 0.0f || value <= 0.0f || heightmap_is_sign_enough(*leaf) == 0.0f)
        return (float2)(wide.lipschitz, wide.radius);

    // Steep ground keeps a ray to a step that is far shorter than its height, so a narrower
    // neighbourhood may promise more.
    float outside = max(place.w, 0.0f),
          above = fast_sqrt(max(square(value) - square(outside), 0.0f));
    HeightBounds narrow = height_bounds(leaf, header, place.xz, 0.25f * value);
    float clearance = max(
        min(max(fast_divide(above, wide.lipschitz), place.y - wide.highest), wide.radius),
        min(max(fast_divide(above, narrow.lipschitz), place.y - narrow.highest), narrow.radius));
    return (float2)(max(fast_divide(value, max(length_2d((float2)(clearance, outside)), FLT_MIN)),
                        1.0f),
                    wide.radius);
}
