// Fills a lattice's bricks with signed distances to triangles. src/accel/bake/ runs it. Lengths are
// in the finest cells.

#include "accel/bvh.cl"
#include "common/kernel.cl"

// A thinner wall could slip between the lattice's points, and is grown to this.
#define THINNEST 1.2f

// A hole is closed where the winding number passes a half. It is a half beside a sheet too, which
// has no inside, and so is grown.
float open_value(const Bvh* bvh, float3 p, float distance, float growth) {
    Winding wound = winding(bvh, p);
    float excess = fabs(wound.number) - 0.5f;
    float to_lid = fast_divide(fabs(excess), max(length_3d(wound.gradient), 1e-12f));
    float value = copysign(fmin(distance, to_lid), -excess);
    float to_all = fast_sqrt(squared_distance_to_node(bvh, 1, p));
    return (to_all > 0.0f ? max(value, to_all) : value) -
           growth * saturate(2.0f - 8.0f * fabs(excess));
}

// Whether the winding number stays near a whole one within `radius`, and the surface is nearer than
// any lid. It changes smoothly but for whole steps, and slowly where the open edges are far away.
bool is_as_if_closed(const Bvh* surface, const Bvh* rim, float3 p, float radius) {
    float needed = 2.0f * closest_point(surface, p, 1e9f).distance + 4.0f * radius;
    if (closest_point(rim, p, 1.01f * needed).distance < needed) return false;
    return fabs(fabs(winding(surface, p).number) - 0.5f) > 0.35f;
}

bool is_inside(const Bvh* surface, float3 p) { return fabs(winding(surface, p).number) > 0.5f; }

// What each face must grow by, of the wall that is `way` from a point on this `side` of it.
float wall_growth(const Bvh* surface, float3 p, ClosestPoint closest, float side) {
    float share = saturate(2.5f - closest.distance);
    if (share == 0.0f || closest.distance < 1e-3f) return 0.0f;
    float3 behind = p + closest.offset * (1.0f + side * THINNEST / closest.distance);
    float lack = closest_point(surface, behind, THINNEST).distance;
    return lack < THINNEST - 2e-3f && !is_inside(surface, behind) ? 0.5f * lack * share : 0.0f;
}

// A point has the sign of a neighbour `step` away, unless there is room for a surface between them.
float sign_from(float neighbour, float distance, float step) {
    return fabs(neighbour) + distance > 1.02f * step ? sign(neighbour) : 0.0f;
}

// A work-item takes 5 x 5 of a brick's points. Those that are a band or more from the surface keep
// the parent's value, and the nearer ones fade into it. So the SDF has no jump where bricks end.
KERNEL void bake(BAKE_PARAMETERS()) {
    uint brick = get_global_id(0) / 5, slice = get_global_id(0) % 5;
    if (brick >= level.brick_count) return;
    const Bvh surface = {nodes, corners, level.surface_depth, level.surface_count};
    const Bvh rim = {rim_nodes, rim_corners, level.rim_depth, level.rim_count};
    BrickSeed seed = seeds[brick];
    float step = level.step;
    float3 first = seed.corner.xyz + (float3)(0.0f, 0.0f, step * slice);
    float4 around = mix(seed.lower, seed.upper, 0.25f * slice);
    // How far off the parent's value can be.
    float coarse_error = level.band > 0.0f && !IS_MESH_OPEN ? 3.6f * step : 1e9f;
    bool is_closed = !IS_MESH_OPEN ||
                     is_as_if_closed(&surface, &rim,
                                     first + (float3)(2.0f * step, 2.0f * step, 0.0f), 3.0f * step);

    float above[5] = {0.0f}, before = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < 25; index++) {
        uint x = index % 5, y = index / 5;
        float3 p = first + step * (float3)(x, y, 0.0f);
        float2 ends = mix(around.xz, around.yw, 0.25f * x);
        float coarse = mix(ends.x, ends.y, 0.25f * y), value = coarse, exact = 0.0f;
        if (level.band == 0.0f || fabs(coarse) < level.band) {
            ClosestPoint closest = closest_point(&surface, p, fabs(coarse) + coarse_error);
            float distance = closest.distance;
            float side = fabs(coarse) + distance > coarse_error ? sign(coarse) : 0.0f;
            if (side == 0.0f) side = sign_from(above[x], distance, step);
            if (side == 0.0f && x > 0) side = sign_from(before, distance, step);
            if (is_closed && side == 0.0f && distance > 1e-3f)
                side = is_inside(&surface, p) ? -1.0f : 1.0f;
            value = exact = side * distance;
            if (!is_closed)
                value = open_value(&surface, p, distance, level.growth);
            else if (level.growth > 0.0f && step == 1.0f)
                value -= wall_growth(&surface, p, closest, side);
            if (level.band > 0.0f)
                value = mix(value, coarse, smoothstep(0.35f, 0.8f, fabs(value) / level.band));
        }
        above[x] = before = exact;
        values[brick * BRICK_VALUES + 25 * slice + index] =
            convert_short_sat_rte(value * level.steps_per_cell);
    }
}
