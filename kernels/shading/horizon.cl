// Curvature and occlusion, from how far the solid rises above a point's tangent plane (compare
// Bavoil et al., "Image-Space Horizon-Based Ambient Occlusion", 2008).
//
// Only signs are read, so they hold for any value and are the same with every evaluator.

#include "accel/evaluator.cl"
#include "common/directions.cl"

#define HORIZON_DIRECTIONS 9
#define HORIZON_HALVINGS 7

bool is_in_solid(const SdfData* sdf, float3 p) {
#pragma unroll 1
    for (uint index = 0; index < sdf->info.plane_count; index++) {
        global const Leaf* plane = sdf->leaves + index;
        if (dot(plane->y_axis.xyz, p - plane->origin.xyz) < 0.0f) return true;
    }
    if (any(p < sdf->info.bounds_min.xyz || p > sdf->info.bounds_max.xyz)) return false;
    CellLookup cell = lookup_cell(sdf, p, (float3)(1.0f, 0.0f, 0.0f), OUTSIDE);
    if (cell.is_empty || cell.tape == NO_TAPE) return !cell.is_empty;
    return eval_tape(sdf, cell.tape, p, cut_epsilon_at(p, 0.0f)).value <= 0.0f;
}

// Each direction's horizon is where a half circle from beneath `p` to above it leaves the solid.
float pattern_horizon(const SdfData* sdf, float3 p, float3 normal, float radius,
                      bool is_occlusion) {
    float sum = 0.0f;
#pragma unroll 1
    for (int index = 0; index < HORIZON_DIRECTIONS; index++) {
        float3 level = spherical_direction(normal, 0.0f, (index + 0.3f) / HORIZON_DIRECTIONS);
        // Occlusion deepens all the way into a crease.
        float own = is_occlusion ? radius * (1.0f - 0.33f * (index % 3)) : radius;
        float elevation = 0.0f, step = 0.25f * M_PI_F;
#pragma unroll 1
        for (int round = 0; round < HORIZON_HALVINGS; round++, step *= 0.5f) {
            float3 way = native_cos(elevation) * level + native_sin(elevation) * normal;
            elevation += is_in_solid(sdf, p + own * way) ? step : -step;
        }
        sum += is_occlusion ? max(elevation, 0.0f) : elevation;
    }
    // Right at a square edge, the mean elevation is 45 degrees.
    float share = sum * (4.0f * M_1_PI_F / HORIZON_DIRECTIONS);
    return saturate(is_occlusion ? share : 0.5f - 0.5f * share);
}
