// The kernels that a mesh is made from. src/mesh/sampler.rs runs them. Only signs decide where the
// surface is, so an SDF that is no true distance gives as good a mesh.

#include "common/kernel.cl"
#include "generated/mesh_layout.h"
#include "shading/surface.cl"

// Halvings of a lattice's edge.
#define BISECTIONS 14

// A solid as one point sees it.
typedef struct {
    bool is_inside;
    float clearance; // no surface is nearer
    uint tape, plane;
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
                        NO_PLANE};
}

PointClass classify_in_bounds(const SdfData* sdf, float3 p, float cut_epsilon) {
    CellLookup cell = lookup_cell(sdf, p, 0.0f, OUTSIDE);
    if (cell.is_empty || cell.tape == NO_TAPE)
        return (PointClass){!cell.is_empty, cell.around, NO_TAPE, NO_PLANE};

    EvalResult result = eval_tape(sdf, cell.tape, p, cut_epsilon);
    // Shapes that only touch are 0 between them, and a flush cut leaves half the cut epsilon.
    float value = result.value - 0.25f * cut_epsilon * sdf->info.min_lipschitz,
          clearance = fabs(value);
    if (HAS_LIPSCHITZ) clearance = min(clearance / result.lipschitz, result.valid_radius);
    return (PointClass){value < 0.0f, min(clearance, cell.around), cell.tape, NO_PLANE};
}

PointClass classify_in_body(const SdfData* sdf, float3 p, float cut_epsilon) {
    float4 low = sdf->info.bounds_min, high = sdf->info.bounds_max;
    if (any(low.xyz > high.xyz)) return (PointClass){false, FAR_AWAY, NO_TAPE, NO_PLANE};
    float beyond = beyond_box(p, low, high);
    PointClass found = classify_in_bounds(sdf, clamp(p, low.xyz, high.xyz), cut_epsilon);
    return beyond > 0.0f ? outside_box(found, beyond) : found;
}

// The body and the planes, cut to the sampling's box.
PointClass classify_point(const SdfData* sdf, const MeshLattice* lattice, float3 p) {
    float beyond = beyond_box(p, lattice->low, lattice->high);
    p = clamp(p, lattice->low.xyz, lattice->high.xyz);

    PointClass found = classify_in_body(sdf, p, mesh_lattice_cut_epsilon(*lattice));
    float depth = found.is_inside ? found.clearance : -found.clearance;
    for (uint index = 0; index < sdf->info.plane_count; index++) {
        global const Leaf* leaf = sdf->leaves + index;
        float below = dot(leaf->y_axis.xyz, leaf->origin.xyz - p);
        if (below > 0.0f && !found.is_inside) found.is_inside = true, found.plane = index;
        depth = max(depth, below);
    }
    found.clearance = found.is_inside ? min(depth, -beyond) : -depth;
    return beyond >= 0.0f ? outside_box(found, beyond) : found;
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

// Goes from a point in each block to the surface, and looks a cell deep for the wall's other side.
KERNEL void wall_thickness(SDF_PARAMETERS(), MESH_PARAMETERS()) {
    const SdfData sdf = {SDF_VALUES()};
    global const uint4* blocks = inputs;
    global uint* walls = outputs;
    uint item = get_global_id(0), bits = hash(item + 1);
    if (item >= lattice.count) return;
    float3 within =
        convert_float3((uint3)(bits, bits >> 8, bits >> 16) & 255u) * ((POINTS - 1) / 256.0f);
    float3 p = point_at(&lattice, convert_float3(blocks[item].xyz) + within), outward = 0.0f;
    float cell = mesh_lattice_cell_size(lattice);
    uint wall = 0;
    // Two rounds to get there, one just beneath, and one a cell beneath.
#pragma unroll 1
    for (int round = 0; round < 4; round++) {
        float depth = round < 2 ? 0.0f : round == 2 ? 0.01f : 1.0f;
        PointClass found = classify_point(&sdf, &lattice, p - depth * cell * outward);
        if (round == 3) wall = found.is_inside ? THICK : THIN;
        if (round == 2 && !found.is_inside) break;
        if (round >= 2) continue;
        if (found.tape == NO_TAPE) break;
        Differential measure = finite_differences(&sdf, found.tape, p, 0.02f * cell);
        float slope = max(length_3d(measure.gradient), 0.01f);
        // On the surface a thin wall's two sides cancel, so the first gradient is kept.
        outward = round == 0 ? measure.gradient / slope : outward;
        p -= outward *
             clamp(measure.value / (round == 0 ? slope : 1.0f), -16.0f * cell, 16.0f * cell);
    }
    walls[item] = wall;
}

// A word for each row of each block's points, with a bit for each that is inside.
KERNEL void classify(SDF_PARAMETERS(), MESH_PARAMETERS()) {
    const SdfData sdf = {SDF_VALUES()};
    global const uint4* blocks = inputs;
    global uint* rows = outputs;
    uint item = get_global_id(0), bits = 0;
    if (item >= lattice.count) return;
    uint3 first = blocks[item / (POINTS * POINTS)].xyz + (uint3)(0, item, item / POINTS) % POINTS;
#pragma unroll 1
    for (uint x = 0; x < POINTS; x++) {
        float3 p = point_at(&lattice, convert_float3(first + (uint3)(x, 0, 0)));
        bits |= (uint)classify_point(&sdf, &lattice, p).is_inside << x;
    }
    rows[item] = bits;
}

// An edge is its lower point, then its axis, plus 4 if that point is the one inside.
KERNEL void locate(SDF_PARAMETERS(), MESH_PARAMETERS()) {
    const SdfData sdf = {SDF_VALUES()};
    global const uint4* edges = inputs;
    global EdgeCrossing* crossings = outputs;
    uint item = get_global_id(0);
    if (item >= lattice.count) return;
    uint4 edge = edges[item];
    float3 start = point_at(&lattice, convert_float3(edge.xyz));
    float3 along = select((float3)(0.0f), (float3)(1.0f), (int3)(0, 1, 2) == (int)(edge.w % 4));
    float3 step = mesh_lattice_cell_size(lattice) * along;

    float inner = edge.w < 4, outer = 1.0f - inner;
    PointClass found;
    // The last round looks at the inner end itself.
#pragma unroll 1
    for (int round = 0; round <= BISECTIONS; round++) {
        float share = round < BISECTIONS ? 0.5f * (inner + outer) : inner;
        found = classify_point(&sdf, &lattice, start + share * step);
        inner = found.is_inside ? share : inner, outer = found.is_inside ? outer : share;
    }

    float3 p = start + inner * step, outward = edge.w < 4 ? -along : along;
    float spacing = 0.02f * mesh_lattice_cell_size(lattice);
    // Deep inside a solid, a grid has no tape to say what is there.
    Surface surface = {0.0f, surface_params(materials + leaves[lattice.first_shape].material)};
    if (found.plane != NO_PLANE)
        surface = surface_of_plane(&sdf, found.plane, p, spacing);
    else if (found.tape != NO_TAPE)
        surface = surface_at(&sdf, found.tape, p, spacing);

    bool is_cut = beyond_box(start + outer * step, lattice.low, lattice.high) >= 0.0f;
    float3 normal = surface.gradient / length_3d(surface.gradient);
    bool is_sound = all(isfinite(normal)) && !is_cut;
    crossings[item] = (EdgeCrossing){(float4)(is_sound ? normal : outward, 0.5f * (inner + outer)),
                                     (float4)(surface.material.albedo, 0.0f)};
}
