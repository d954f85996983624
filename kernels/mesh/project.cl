// The way from a point of a mesh to the surface. An SDF's value may be far below the distance, so
// only a way that ends on the other side counts. Lengths are in the lattice's finest cells.

#include "mesh/crossing.cl"

// Each of Newton's steps goes this much further, so that it passes the surface.
#define OVERSHOOT 0.01f
// No nearer point is sought once the way is within this factor of what it can be at best.
#define NEAR_ENOUGH 1.05f
// No wall or gap that is kept is thinner than this, so a step of this length skips none.
#define THINNEST_WALL 1.5f
// Where Newton's method stalls, signs are compared on growing spheres. Each is this many times as
// large as the last.
#define SPHERE_GROWTH 1.4f

// Newton's method. It finds a wall however thin, but can stall at a crease or a seam, and then
// returns a way of length FAR_AWAY in `w`.
float4 way_by_gradient(const SdfData* sdf, const MeshLattice* lattice, float3 p, PointClass start) {
    float3 way = 0.0f;
    PointClass found = start;
#pragma unroll 1
    for (int round = 0; round < 5; round++) {
        Measure measure = measure_at(sdf, lattice, found.tape, p + way, 0.01f);
        float slope = length_3d(measure.gradient);
        if (!(fabs(measure.value) < 1e4f * slope)) break;
        float rise = measure.value / slope + (start.is_inside ? -OVERSHOOT : OVERSHOOT);
        way -= rise / slope * measure.gradient;
        found = class_at(sdf, lattice, p + way);
        if (found.is_inside != start.is_inside) return (float4)(way, length_3d(way));
    }
    return (float4)(0.0f, 0.0f, 0.0f, FAR_AWAY);
}

// Looks both ways along the normal, and towards a cube's 26 neighbours, for a way under `radius`.
// Returns the shortest, or else `best`.
float4 way_within(const SdfData* sdf, const MeshLattice* lattice, float3 p, float3 normal,
                  bool is_inside, float radius, float4 best) {
#pragma unroll 1
    for (uint index = 0; index < 28; index++) {
        float3 towards = convert_float3((uint3)(index, index / 3, index / 9) % 3) - 1.0f;
        float3 direction = index == 13 ? normal : index == 27 ? -normal : normalized(towards);
        float inner = 0.0f, outer = min(radius, best.w / NEAR_ENOUGH), t = outer;
#pragma unroll 1
        for (int round = 0; round < 7 && inner < outer; round++, t = 0.5f * (inner + outer)) {
            bool is_across = class_at(sdf, lattice, p + t * direction).is_inside != is_inside;
            inner = is_across ? inner : t, outer = is_across ? t : outer;
            if (is_across) best = (float4)(t * direction, t);
        }
    }
    return best;
}

// A point is `near` enough if the two sides of its triangle differ in sign. Otherwise this gives
// the shortest way that it finds, or no way and the distance `far`.
Projection project(const SdfData* sdf, const MeshLattice* lattice, float3 p, float3 normal,
                   float near, float far) {
    PointClass found;
    uint inside = 0;
    float beside = fmin(near, THINNEST_WALL);
#pragma unroll 1
    for (int tap = 0; tap < 3; tap++) {
        found = class_at(sdf, lattice,
                         p + (tap == 0   ? -beside
                              : tap == 1 ? beside
                                         : 0.0f) *
                                 normal);
        inside += found.is_inside;
        if (tap == 1 && inside == 1)
            return (Projection){(float4)((found.is_inside ? -near : near) * normal, 0.0f)};
    }
    float4 best = way_by_gradient(sdf, lattice, p, found);
    if (best.w > far) best = (float4)(0.0f, 0.0f, 0.0f, far);
    float radius = fmax(1.25f * beside, found.clearance / mesh_lattice_cell_size(*lattice));
#pragma unroll 1
    while (NEAR_ENOUGH * fmax(radius, near) < best.w) {
        radius *= SPHERE_GROWTH;
        best = way_within(sdf, lattice, p, normal, found.is_inside, radius, best);
    }
    return (Projection){(float4)(best.xyz, found.is_inside ? -best.w : best.w)};
}

// A query is two words: a point and how near is near enough, then its normal and how far to look.
KERNEL void project_points(SDF_PARAMETERS(), MESH_PARAMETERS()) {
    const SdfData sdf = {SDF_VALUES()};
    uint item = get_global_id(0);
    if (item >= lattice.count) return;
    float4 point = as_float4(inputs[2 * item]), normal = as_float4(inputs[2 * item + 1]);
    ((global Projection*)outputs)[item] =
        project(&sdf, &lattice, point.xyz, normal.xyz, point.w, normal.w);
}
