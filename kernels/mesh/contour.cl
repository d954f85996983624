// The kernels of dual contouring. src/mesh/dual_contouring/ runs them. Only signs decide where the
// surface is, so an SDF that is no true distance gives as good a mesh.

#include "mesh/point_class.cl"

// Halvings of a lattice's edge.
#define BISECTIONS 14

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
    Surface surface = surface_of(&sdf, &lattice, found, p, 0.02f * mesh_lattice_cell_size(lattice));

    bool is_cut = beyond_box(start + outer * step, lattice.low, lattice.high) >= 0.0f;
    float3 normal = surface.gradient / length_3d(surface.gradient);
    bool is_sound = all(isfinite(normal)) && !is_cut;
    crossings[item] = (EdgeCrossing){(float4)(is_sound ? normal : outward, 0.5f * (inner + outer)),
                                     (float4)(surface.material.albedo, 0.0f)};
}
