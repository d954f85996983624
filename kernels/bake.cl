// Fills a lattice's bricks with signed distances to triangles; src/evaluate/bake/ runs it. Lengths
// are in the finest cells.

// A thinner wall could slip between the lattice's points, and is grown to this.
#define THINNEST 1.2f

// A hole is closed where the winding number passes a half. It is a half beside a sheet too, which
// has no inside, and so is grown.
float open_value(const Tree* tree, float3 p, float distance, float growth) {
    float4 wound = winding(tree, p);
    float excess = fabs(wound.w) - 0.5f;
    float to_lid = quotient(fabs(excess), max(norm3(wound.xyz), 1e-12f));
    float value = copysign(fmin(distance, to_lid), -excess);
    float to_all = root(to_box(tree, 1, p));
    return (to_all > 0.0f ? max(value, to_all) : value) -
           growth * saturated(2.0f - 8.0f * fabs(excess));
}

// Whether the winding number stays near a whole one within `radius`, and the surface is nearer than
// any lid. It changes smoothly but for whole steps, and slowly where the open edges are far away.
bool is_as_if_closed(const Tree* skin, const Tree* rim, float3 p, float radius) {
    float needed = 2.0f * nearest(skin, p, 1e9f).w + 4.0f * radius;
    if (nearest(rim, p, 1.01f * needed).w < needed) return false;
    return fabs(fabs(winding(skin, p).w) - 0.5f) > 0.35f;
}

bool is_inside(const Tree* skin, float3 p) { return fabs(winding(skin, p).w) > 0.5f; }

// What each face must grow by, of the wall that is `way` from a point on this `side` of it.
float thinness(const Tree* skin, float3 p, float4 way, float side) {
    float share = saturated(2.5f - way.w);
    if (share == 0.0f || way.w < 1e-3f) return 0.0f;
    float3 behind = p + way.xyz * (1.0f + side * THINNEST / way.w);
    float lack = nearest(skin, behind, THINNEST).w;
    return lack < THINNEST - 2e-3f && !is_inside(skin, behind) ? 0.5f * lack * share : 0.0f;
}

// A point has the sign of a neighbour `step` away, unless there is room for a surface between them.
float sign_from(float neighbour, float distance, float step) {
    return fabs(neighbour) + distance > 1.02f * step ? sign(neighbour) : 0.0f;
}

// A work-item takes 5 x 5 of a brick's points. Those that are a band or more from the surface keep
// the parent's value, and the nearer ones fade into it. So the field has no jump where bricks end.
kernel void bake(global const Cluster* clusters, global const float* corners,
                 global const Cluster* rim_clusters, global const float* rim_corners, Baking baking,
                 global const Seed* seeds, global short* values) {
    uint brick = get_global_id(0) / 5, slice = get_global_id(0) % 5;
    if (brick >= baking.brick_count) return;
    const Tree skin = {clusters, corners, baking.skin.x, baking.skin.y};
    const Tree rim = {rim_clusters, rim_corners, baking.rim.x, baking.rim.y};
    Seed seed = seeds[brick];
    float step = baking.step;
    float3 first = seed.corner.xyz + (float3)(0.0f, 0.0f, step * slice);
    float4 around = mix(seed.lower, seed.upper, 0.25f * slice);
    // How far off the parent's value can be.
    float doubt = baking.band > 0.0f && !IS_OPEN ? 3.6f * step : 1e9f;
    bool is_closed =
        !IS_OPEN ||
        is_as_if_closed(&skin, &rim, first + (float3)(2.0f * step, 2.0f * step, 0.0f), 3.0f * step);

    float above[5] = {0.0f}, before = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < 25; index++) {
        uint x = index % 5, y = index / 5;
        float3 p = first + step * (float3)(x, y, 0.0f);
        float2 ends = mix(around.xz, around.yw, 0.25f * x);
        float coarse = mix(ends.x, ends.y, 0.25f * y), value = coarse, exact = 0.0f;
        if (baking.band == 0.0f || fabs(coarse) < baking.band) {
            float4 way = nearest(&skin, p, fabs(coarse) + doubt);
            float distance = way.w;
            float side = fabs(coarse) + distance > doubt ? sign(coarse) : 0.0f;
            if (side == 0.0f) side = sign_from(above[x], distance, step);
            if (side == 0.0f && x > 0) side = sign_from(before, distance, step);
            if (is_closed && side == 0.0f && distance > 1e-3f)
                side = is_inside(&skin, p) ? -1.0f : 1.0f;
            value = exact = side * distance;
            if (!is_closed)
                value = open_value(&skin, p, distance, baking.growth);
            else if (baking.growth > 0.0f && step == 1.0f)
                value -= thinness(&skin, p, way, side);
            if (baking.band > 0.0f)
                value = mix(value, coarse, smoothstep(0.35f, 0.8f, fabs(value) / baking.band));
        }
        above[x] = before = exact;
        values[brick * BRICK_VALUES + 25 * slice + index] =
            convert_short_sat_rte(value * baking.density);
    }
}
