// One medium, which is a volume with no level, along a ray. src/render/media.rs lays media out.
//
// Positions are in texels. A table has the integral of the transfer function, so that a step takes
// in all values between its ends (Engel et al., "Pre-Integrated Volume Rendering", 2001).

#include "common/ray.cl"
#include "shading/scene_data.cl"

constant sampler_t LINEAR =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

#define NO_ENTRY (-FAR_AWAY)

// A ray's way through one medium.
typedef struct {
    float4 start;
    float4 way;
    float4 integral; // of the transfer function, up to `entry`
    float4 unlit;    // weighted colour that waits to be lit
    float entry;     // of the table, at the last step's end; or the greatest so far
    float depths;    // how many of the medium's depths go into a unit of length
    float mark; // where it met the greatest value; or where it is past the face that it came in by
    float step;
} MediumSegment;

#define segment_enter(segment) ((segment).start.w)
#define segment_exit(segment) ((segment).way.w)
#define segment_unlit_weight(segment) ((segment).unlit.w)
// A medium that shows its maximum has no use for the integral.
#define segment_transmittance_to_maximum(segment) ((segment).integral.w)

MediumSegment clip_to_medium(constant const Medium* medium, Ray ray, float end) {
    float3 x = medium->to_x.xyz, y = medium->to_y.xyz, z = medium->to_z.xyz;
    float3 start = transform(x, y, z, ray.origin - medium->origin.xyz);
    float3 way = transform(x, y, z, ray.direction);
    float2 stretch = clip_to_box(start, way, medium->low.xyz, medium->high.xyz);

    // What a section takes away.
    float above = dot(medium->cut_normal.xyz, ray.origin) - medium_cut_offset(*medium);
    float rise = dot(medium->cut_normal.xyz, ray.direction);
    if (rise < 0.0f) stretch.x = max(stretch.x, -above / rise);
    if (rise > 0.0f) stretch.y = min(stretch.y, -above / rise);
    if (rise == 0.0f && above > 0.0f) end = 0.0f;

    float3 own =
        way.x * medium->x_depths.xyz + way.y * medium->y_depths.xyz + way.z * medium->z_depths.xyz;
    return (MediumSegment){(float4)(start, stretch.x),
                           (float4)(way, min(stretch.y, end)),
                           0.0f,
                           0.0f,
                           NO_ENTRY,
                           length_3d(own),
                           0.0f,
                           medium_step(*medium) / length_3d(way)};
}

// All media share one image, each above the last.
float voxel_at(constant const Medium* medium, Voxels voxels, float3 place) {
    if (MEDIUM_COUNT > 1) {
        place = clamp(place, 0.5f, medium->size.xyz - 0.5f);
        place.z += medium_first_slice(*medium);
    }
    return read_imagef(voxels, LINEAR, (float4)(place, 0.0f)).x;
}

float3 texel_on(const MediumSegment* segment, float t) {
    return segment->start.xyz + t * segment->way.xyz;
}

// A voxel value's place in the transfer function's table. It may lie beyond the table, whose ends
// then hold.
float entry_of(constant const Medium* medium, float value) {
    return (value - medium->table_start) * medium->table_scale;
}

uint index_of(float entry) { return clamp(entry, 0.0f, TABLE_ENTRIES - 1.0f); }

global const float4* table_of(const SceneData* scene, uint index) {
    return scene->tables + index * (TABLE_ENTRIES + 1);
}

// Whether the block that the ray is in at `t` can show. `until` is lowered to where that may
// change.
bool is_block_visible(const SceneData* scene, uint index, const MediumSegment* segment, float t,
                      float* until) {
    constant const Medium* medium = scene->media + index;
    if (t >= segment_exit(*segment) || segment_enter(*segment) >= segment_exit(*segment))
        return false;
    if (t < segment_enter(*segment)) return *until = min(*until, segment_enter(*segment)), false;

    // A little ahead, so that a ray on a face is in the block that it goes on into.
    float ahead = advance(t, 0.02f * segment->step);
    float3 block = clamp(floor(texel_on(segment, ahead) / BLOCK), 0.0f,
                         convert_float3(medium->blocks.xyz - 1));
    float exit =
        clip_to_box(segment->start.xyz, segment->way.xyz, BLOCK * block, BLOCK * (block + 1.0f)).y;
    *until = min(*until, min(max(exit, ahead), segment_exit(*segment)));

    uint3 at = convert_uint3(block);
    uint place =
        medium_first_range(*medium) + at.x + medium->blocks.x * (at.y + medium->blocks.y * at.z);
    float2 range = convert_float2(scene->ranges[place]) * (1.0f / 65535.0f);
    float least = entry_of(medium, range.x), most = entry_of(medium, range.y);
    if (IS_PLAIN) return true;
    if (medium->is_maximum) return most > segment->entry;
    global const float4* table = table_of(scene, index);
    return table[index_of(most) + 1].w > table[index_of(least)].w;
}

// Moves on to `entry`, and returns the transfer function's mean on the way.
float4 transfer_to(global const float4* table, MediumSegment* segment, float entry) {
    uint index = index_of(entry);
    float4 before = table[index], own = table[index + 1] - before;
    float4 integral = before + (entry - index) * own, gain = integral - segment->integral;
    float change = entry - segment->entry;
    segment->entry = entry, segment->integral = integral;
    // A small change is lost in the rounding of the integrals.
    return fabs(change) > 2.0f + 1e-3f * fabs(entry) ? gain * reciprocal(change) : own;
}

// The normal from a medium's gradient. It faces the ray, and is shorter than 1 where the values
// hardly change.
float3 medium_normal(constant const Medium* medium, Voxels voxels, float3 place, Ray ray) {
    float3 rise;
    const float3 x = (float3)(1.0f, 0.0f, 0.0f), y = x.zxy, z = x.yzx;
    rise.x = voxel_at(medium, voxels, place + x) - voxel_at(medium, voxels, place - x);
    rise.y = voxel_at(medium, voxels, place + y) - voxel_at(medium, voxels, place - y);
    rise.z = voxel_at(medium, voxels, place + z) - voxel_at(medium, voxels, place - z);
    float steepness = length_3d(rise);
    if (steepness < 1e-6f) return 0.0f;
    float3 way = normalized(
        (rise.x * medium->to_x.xyz + rise.y * medium->to_y.xyz + rise.z * medium->to_z.xyz) /
        steepness);
    float length = steepness / (steepness + 2.0f * medium->faint_gradient);
    return way * copysign(length, -dot(way, ray.direction));
}
