// What a mesh is made from; src/mesher/probe.rs runs these. Only signs decide where the surface is,
// so a field that is no true distance gives as good a mesh.

// Halvings of a lattice's edge.
#define BISECTIONS 14

// A solid as one point sees it.
typedef struct {
    bool is_inside;
    float clearance; // no surface is nearer
    uint tape, plane;
} Finding;

float3 point_at(const Sampling* sampling, float3 index) {
    return sampling->origin.xyz + sampling->origin.w * index;
}

// Negative inside the box, and never more than the distance.
float beyond_box(float3 p, float4 low, float4 high) {
    return largest(max(low.xyz - p, p - high.xyz));
}

// A solid that lies in a box is no nearer to a point outside than to the box's nearest point.
Finding from_beyond(Finding at_box, float beyond) {
    return (Finding){false, max(beyond, at_box.is_inside ? 0.0f : at_box.clearance), NO_TAPE,
                     NO_PLANE};
}

Finding find_in_bounds(const Field* field, float3 p, float kerf) {
    Region region = region_at(field, p, 0.0f, OUTSIDE);
    if (region.is_empty || region.tape == NO_TAPE)
        return (Finding){!region.is_empty, region.around, NO_TAPE, NO_PLANE};

    Reading reading = read_field(field, region.tape, p, kerf);
    // Shapes that only touch are 0 between them, and a flush cut leaves half the kerf.
    float value = reading.value - 0.25f * kerf * field->extent.shallowest, clearance = fabs(value);
    if (HAS_SLOPES) clearance = min(clearance / reading.slope, reading.limit);
    return (Finding){value < 0.0f, min(clearance, region.around), region.tape, NO_PLANE};
}

Finding find_body(const Field* field, float3 p, float kerf) {
    float4 low = field->extent.bounds_min, high = field->extent.bounds_max;
    if (any(low.xyz > high.xyz)) return (Finding){false, FAR_AWAY, NO_TAPE, NO_PLANE};
    float beyond = beyond_box(p, low, high);
    Finding found = find_in_bounds(field, clamp(p, low.xyz, high.xyz), kerf);
    return beyond > 0.0f ? from_beyond(found, beyond) : found;
}

// The body and the planes, cut to the sampling's box.
Finding find(const Field* field, const Sampling* sampling, float3 p) {
    float beyond = beyond_box(p, sampling->low, sampling->high);
    p = clamp(p, sampling->low.xyz, sampling->high.xyz);

    Finding found = find_body(field, p, sampling->low.w);
    float depth = found.is_inside ? found.clearance : -found.clearance;
    for (uint index = 0; index < field->extent.plane_count; index++) {
        global const Leaf* leaf = field->leaves + index;
        float below = dot(leaf->y_axis.xyz, leaf->origin.xyz - p);
        if (below > 0.0f && !found.is_inside) found.is_inside = true, found.plane = index;
        depth = max(depth, below);
    }
    found.clearance = found.is_inside ? min(depth, -beyond) : -depth;
    return beyond >= 0.0f ? from_beyond(found, beyond) : found;
}

// Whether the surface may pass through each cube: a lattice point, then a side in cells.
kernel void cull(FIELD_PARAMETERS, Sampling sampling, global const uint4* cubes,
                 global uint* are_near) {
    const Field field = FIELD_FROM_PARAMETERS;
    uint item = get_global_id(0);
    if (item >= sampling.count) return;
    float4 cube = convert_float4(cubes[item]);
    Finding found = find(&field, &sampling, point_at(&sampling, cube.xyz + 0.5f * cube.w));
    are_near[item] = !(found.clearance > 0.9f * cube.w * sampling.origin.w);
}

// Goes from a point in each block to the surface, and looks a cell deep for the wall's other side.
kernel void gauge(FIELD_PARAMETERS, Sampling sampling, global const uint4* blocks,
                  global uint* walls) {
    const Field field = FIELD_FROM_PARAMETERS;
    uint item = get_global_id(0), hash = scramble(item + 1);
    if (item >= sampling.count) return;
    float3 within =
        convert_float3((uint3)(hash, hash >> 8, hash >> 16) & 255u) * ((POINTS - 1) / 256.0f);
    float3 p = point_at(&sampling, convert_float3(blocks[item].xyz) + within), outward = 0.0f;
    float cell = sampling.origin.w;
    uint wall = 0;
    // Two rounds to get there, one just beneath, and one a cell beneath.
#pragma unroll 1
    for (int round = 0; round < 4; round++) {
        float depth = round < 2 ? 0.0f : round == 2 ? 0.01f : 1.0f;
        Finding found = find(&field, &sampling, p - depth * cell * outward);
        if (round == 3) wall = found.is_inside ? THICK : THIN;
        if (round == 2 && !found.is_inside) break;
        if (round >= 2) continue;
        if (found.tape == NO_TAPE) break;
        float4 measure = differences(&field, found.tape, p, 0.02f * cell);
        float slope = max(norm3(measure.xyz), 0.01f);
        // On the surface, a thin wall's two sides cancel, so the first way there stays.
        outward = round == 0 ? measure.xyz / slope : outward;
        p -= outward * clamp(measure.w / (round == 0 ? slope : 1.0f), -16.0f * cell, 16.0f * cell);
    }
    walls[item] = wall;
}

// A word for each row of each block's points, with a bit for each that is inside.
kernel void classify(FIELD_PARAMETERS, Sampling sampling, global const uint4* blocks,
                     global uint* rows) {
    const Field field = FIELD_FROM_PARAMETERS;
    uint item = get_global_id(0), bits = 0;
    if (item >= sampling.count) return;
    uint3 first = blocks[item / (POINTS * POINTS)].xyz + (uint3)(0, item, item / POINTS) % POINTS;
#pragma unroll 1
    for (uint x = 0; x < POINTS; x++) {
        float3 p = point_at(&sampling, convert_float3(first + (uint3)(x, 0, 0)));
        bits |= (uint)find(&field, &sampling, p).is_inside << x;
    }
    rows[item] = bits;
}

// An edge is its lower point, then its axis, plus 4 if that point is the one inside.
kernel void locate(FIELD_PARAMETERS, Sampling sampling, global const uint4* edges,
                   global Crossing* crossings) {
    const Field field = FIELD_FROM_PARAMETERS;
    uint item = get_global_id(0);
    if (item >= sampling.count) return;
    uint4 edge = edges[item];
    float3 start = point_at(&sampling, convert_float3(edge.xyz));
    float3 along = select((float3)(0.0f), (float3)(1.0f), (int3)(0, 1, 2) == (int)(edge.w % 4));
    float3 step = sampling.origin.w * along;

    float inner = edge.w < 4, outer = 1.0f - inner;
    Finding found;
    // The last round looks at the inner end itself.
#pragma unroll 1
    for (int round = 0; round <= BISECTIONS; round++) {
        float share = round < BISECTIONS ? 0.5f * (inner + outer) : inner;
        found = find(&field, &sampling, start + share * step);
        inner = found.is_inside ? share : inner, outer = found.is_inside ? outer : share;
    }

    float3 p = start + inner * step, outward = edge.w < 4 ? -along : along;
    float spacing = 0.02f * sampling.origin.w;
    // Deep inside a solid, a grid has no tape to say what is there.
    Surface surface = {0.0f, materials[leaves[sampling.first_shape].material].color};
    if (found.plane != NO_PLANE)
        surface = surface_of_plane(&field, found.plane, p, spacing);
    else if (found.tape != NO_TAPE)
        surface = surface_at(&field, found.tape, p, spacing);

    bool is_cut = beyond_box(start + outer * step, sampling.low, sampling.high) >= 0.0f;
    float3 normal = surface.gradient / norm3(surface.gradient);
    bool is_sound = all(isfinite(normal)) && !is_cut;
    crossings[item] =
        (Crossing){(float4)(is_sound ? normal : outward, 0.5f * (inner + outer)), surface.color};
}
