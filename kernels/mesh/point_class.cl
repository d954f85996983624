// Whether a point is in the solid that is to be meshed, and how far it is from the surface.

#include "common/kernel.cl"
#include "generated/mesh_layout.h"
#include "shading/surface.cl"

// A solid as one point sees it.
typedef struct {
    bool is_inside;
    float clearance; // no surface is nearer
    uint tape, plane;
    float value; // the size of the body's value, or FAR_AWAY where that says nothing of the surface
} PointClass;

float3 point_at(const MeshLattice* lattice, float3 index) {
    return lattice->origin.xyz + mesh_lattice_cell_size(*lattice) * index;
}

// Negative inside the box, and never more than the distance.
float beyond_box(float3 p, float4 low, float4 high) {
    return max_component(max(low.xyz - p, p - high.xyz));
}

// A solid that lies in a box is no nearer to a point outside than to the box's nearest point.
PointClass outside_box(PointClass at_box, float beyond) {
    return (PointClass){false, max(beyond, at_box.is_inside ? 0.0f : at_box.clearance), NO_TAPE,
                        NO_PLANE, FAR_AWAY};
}

PointClass classify_in_bounds(const SdfData* sdf, const MeshLattice* lattice, float3 p) {
    float cut_epsilon = mesh_lattice_cut_epsilon(*lattice);
    CellLookup cell = lookup_cell(sdf, p, 0.0f, OUTSIDE);
    if (cell.is_empty || cell.tape == NO_TAPE)
        return (PointClass){!cell.is_empty, cell.around, NO_TAPE, NO_PLANE, FAR_AWAY};

    EvalResult result = eval_tape(sdf, cell.tape, p, cut_epsilon);
    // Shapes that only touch are 0 between them, and a flush cut leaves half the cut epsilon.
    float slope = sdf->info.min_lipschitz * (is_implicit(sdf) ? min(result.lipschitz, 1.0f) : 1.0f);
    float value = result.value - 0.25f * cut_epsilon * slope, clearance = fabs(value);
    if (HAS_LIPSCHITZ)
        clearance =
            min(clearance / min(result.lipschitz, lattice->max_lipschitz), result.valid_radius);
    return (PointClass){value < 0.0f, min(clearance, cell.around), cell.tape, NO_PLANE,
                        fabs(value)};
}

PointClass classify_in_body(const SdfData* sdf, const MeshLattice* lattice, float3 p) {
    float4 low = sdf->info.bounds_min, high = sdf->info.bounds_max;
    if (any(low.xyz > high.xyz)) return (PointClass){false, FAR_AWAY, NO_TAPE, NO_PLANE, FAR_AWAY};
    float beyond = beyond_box(p, low, high);
    PointClass found = classify_in_bounds(sdf, lattice, clamp(p, low.xyz, high.xyz));
    return beyond > 0.0f ? outside_box(found, beyond) : found;
}

// The body and the planes, cut to the sampling's box.
PointClass classify_point(const SdfData* sdf, const MeshLattice* lattice, float3 p) {
    float beyond = beyond_box(p, lattice->low, lattice->high);
    p = clamp(p, lattice->low.xyz, lattice->high.xyz);

    PointClass found = classify_in_body(sdf, lattice, p);
    float depth = found.is_inside ? found.clearance : -found.clearance;
    for (uint index = 0; index < sdf->info.plane_count; index++) {
        global const Leaf* leaf = sdf->leaves + index;
        float below = dot(leaf->y_axis.xyz, leaf->origin.xyz - p);
        if (below > 0.0f && !found.is_inside)
            found.is_inside = true, found.plane = index, found.value = FAR_AWAY;
        depth = max(depth, below);
    }
    found.clearance = found.is_inside ? min(depth, -beyond) : -depth;
    return beyond >= 0.0f ? outside_box(found, beyond) : found;
}

// The surface at a point just inside it. Deep inside a solid, a grid has no tape to say what is
// there.
Surface surface_of(const SdfData* sdf, const MeshLattice* lattice, PointClass found, float3 p,
                   float spacing) {
    if (found.plane != NO_PLANE || found.tape != NO_TAPE)
        return surface_at(sdf, found.tape, found.plane, p, spacing);
    return (Surface){0.0f,
                     surface_params(sdf->materials + sdf->leaves[lattice->first_shape].material)};
}

// Whether the surface may pass through each cube: a lattice point, then a side in cells.
KERNEL void cull(SDF_PARAMETERS(), MESH_PARAMETERS()) {
    const SdfData sdf = {SDF_VALUES()};
    global const uint4* cubes = inputs;
    global uint* are_near = outputs;
    uint item = get_global_id(0);
    if (item >= lattice.count) return;
    float4 cube = convert_float4(cubes[item]);
    PointClass found = classify_point(&sdf, &lattice, point_at(&lattice, cube.xyz + 0.5f * cube.w));
    are_near[item] = !(found.clearance > 0.9f * cube.w * mesh_lattice_cell_size(lattice));
}
