// Where a segment crosses the surface, with the normal and the colour there. Lengths are in the
// lattice's finest cells.

#include "mesh/point_class.cl"

// On a smooth surface, second differences are within this share of their step.
#define KINK 0.03f

// Where a segment crosses the surface.
typedef struct {
    float3 point, normal; // the normal is 0 at a crease
    float slope;          // of the body's value, for each cell
    float t;
    PointClass inner;
} Crossing;

PointClass class_at(const SdfData* sdf, const MeshLattice* lattice, float3 index) {
    return classify_point(sdf, lattice, point_at(lattice, index));
}

// The body's value and gradient, with lengths in cells.
typedef struct {
    float3 gradient;
    float value;
    float bend;     // the greatest second difference, over the step
    bool is_smooth; // across a crease, differences give a gradient that is neither face's
} Measure;

// Central differences, since any others tilt a cylinder's normal towards its axis. Without a tape,
// all is 0.
Measure measure_at(const SdfData* sdf, const MeshLattice* lattice, uint tape, float3 index,
                   float spacing) {
    if (tape == NO_TAPE) return (Measure){0.0f};
    float3 p = point_at(lattice, index), rise = 0.0f, bend = 0.0f;
    float cell = mesh_lattice_cell_size(*lattice), error = ULP * max_component(fabs(p)),
          centre = 0.0f;
    // Each step is exact in single precision.
    float3 steps = (p + max(spacing * cell, 16.0f * error)) - p;
#pragma unroll 1
    for (int tap = -1; tap < 6; tap++) {
        float3 way =
            select((float3)(0.0f), (float3)(tap & 1 ? 1.0f : -1.0f), (int3)(0, 1, 2) == tap >> 1);
        float value = clamp(eval_tape(sdf, tape, p + way * steps, 0.0f).value, -1e9f, 1e9f);
        if (tap < 0) centre = value;
        rise += way * (value - centre), bend += fabs(way) * (value - centre);
    }
    float3 gradient = 0.5f * rise / steps;
    float most = max_component(fabs(bend)) / steps.x;
    bool is_smooth = most <= length_3d(gradient) * (KINK + 4.0f * error / steps.x);
    return (Measure){cell * gradient, centre, cell * most, is_smooth};
}

// The gradient at a point of the surface, which stands for `span` cells of it. Where the surface
// has ripples below the tolerance, as a twisted polygon does, it is taken across them.
Measure measure_surface(const SdfData* sdf, const MeshLattice* lattice, uint tape, float3 point,
                        float span) {
    float wide_step = max(0.5f * span, 2.0f);
    Measure near = {0.0f}, wide;
    // The second round is for a point that is very near a crease.
#pragma unroll 1
    for (int round = 0; round < 3; round += round == 0 && near.is_smooth ? 2 : 1) {
        wide = measure_at(sdf, lattice, tape, point,
                          round == 0   ? 0.02f * span
                          : round == 1 ? 0.01f
                                       : wide_step);
        if (round < 2) near = wide;
    }
    // A crease nearby changes the wide gradient by half of its bend. Ripples change it by far more.
    bool differs =
        !near.is_smooth || max_component(fabs(wide.gradient - near.gradient)) > 0.75f * wide.bend;
    wide.is_smooth = wide.bend * wide_step < 2.0f * lattice->tolerance * length_3d(wide.gradient);
    return differs && wide.is_smooth ? wide : near;
}

// A longer segment lies where the surface is flatter, and gives a more exact normal.
Crossing find_crossing(const SdfData* sdf, const MeshLattice* lattice, float3 inside, float3 way) {
    float span = max(max_component(fabs(way)), 1.0f), inner = 0.0f, outer = 1.0f;
    PointClass found;
    // The last round looks at the inner end itself.
#pragma unroll 1
    for (int left = 11 + (int)log2(span); left >= 0; left--) {
        float t = left > 0 ? 0.5f * (inner + outer) : inner;
        found = class_at(sdf, lattice, inside + t * way);
        inner = found.is_inside ? t : inner, outer = found.is_inside ? outer : t;
    }
    float3 point = inside + inner * way, beyond = point_at(lattice, inside + outer * way);
    Measure measure = measure_surface(sdf, lattice, found.tape, point, span);
    float3 gradient = measure.is_smooth ? measure.gradient : 0.0f;
    float slope = length_3d(measure.gradient), cell = mesh_lattice_cell_size(*lattice);
    if (found.plane != NO_PLANE)
        gradient = sdf->leaves[plane_leaf(sdf, found.plane)].y_axis.xyz, slope = cell;

    float3 out = max(lattice->low.xyz - beyond, beyond - lattice->high.xyz);
    if (max_component(out) >= 0.0f) {
        float3 side = sign(beyond - 0.5f * (lattice->low.xyz + lattice->high.xyz));
        gradient = select((float3)(0.0f), side, out == max_component(out)), slope = cell;
    }
    float3 normal = gradient / length(gradient);
    bool is_sound = all(isfinite(normal)) && dot(normal, way) > -0.1f * span;
    return (Crossing){point, is_sound ? normal : 0.0f, slope, 0.5f * (inner + outer), found};
}

float3 albedo_at(const SdfData* sdf, const MeshLattice* lattice, PointClass found, float3 index) {
    float spacing = 0.02f * mesh_lattice_cell_size(*lattice);
    return surface_of(sdf, lattice, found, point_at(lattice, index), spacing).material.albedo;
}

// An edge is two words: its inner end, and the way from there to its outer end.
KERNEL void cross_edges(SDF_PARAMETERS(), MESH_PARAMETERS()) {
    const SdfData sdf = {SDF_VALUES()};
    uint item = get_global_id(0);
    if (item >= lattice.count) return;
    Crossing found = find_crossing(&sdf, &lattice, as_float4(inputs[2 * item]).xyz,
                                   as_float4(inputs[2 * item + 1]).xyz);
    ((global EdgeCrossing*)outputs)[item] =
        (EdgeCrossing){(float4)(found.normal, found.t),
                       (float4)(albedo_at(&sdf, &lattice, found.inner, found.point), 0.0f)};
}
