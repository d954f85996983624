// Light from all around: a gradient, or a picture in latitude and longitude.

// A picture has such a gradient too, of its mean colours.
float3 gradient_radiance(const Stage* stage, float3 direction) {
    float height = dot(direction, stage->sky.up.xyz);
    float3 pole = height > 0.0f ? stage->sky.zenith.xyz : stage->sky.nadir.xyz;
    return mix(pole, stage->sky.horizon.xyz, square(1.0f - fabs(height)));
}

// From 0 to 1: rightwards from behind, and down from the zenith.
float2 place_on_dome(const Sky* sky, float3 direction) {
    float3 own = transform(sky->east.xyz, sky->north.xyz, sky->up.xyz, direction);
    return (float2)(0.5f + 0.5f * atan2pi(own.x, own.y), atan2pi(norm2(own.xy), own.z));
}

float3 dome_radiance(const Stage* stage, float3 direction) {
    if (!HAS_PICTURE) return gradient_radiance(stage, direction);

    int2 size = convert_int2(stage->sky.picture_size);
    float2 place = place_on_dome(&stage->sky, direction) * convert_float2(size) - 0.5f;
    float2 corner = floor(place), share = place - corner;
    int2 at = clamp(convert_int2_sat(corner), (int2)(-1), size - 1);
    int2 columns = (at.x + size.x + (int2)(0, 1)) % size.x;
    int2 rows = clamp(at.y + (int2)(0, 1), 0, size.y - 1) * size.x;
    global const float4* texels = stage->texels;
    float4 upper = mix(texels[rows.x + columns.x], texels[rows.x + columns.y], share.x);
    float4 lower = mix(texels[rows.y + columns.x], texels[rows.y + columns.y], share.x);
    return stage->sky.tint.xyz * mix(upper, lower, share.y).xyz;
}

// What is brighter than this in a picture makes shafts, and in `preview` suns stand in for it.
float3 below_cap(const Stage* stage, float3 radiance) {
    if (!HAS_PICTURE) return radiance;
    return radiance * min(stage->sky.cap / max(largest(radiance), FLT_MIN), 1.0f);
}

// What fog fades to along a ray. A sky is smooth enough to be met in that very direction.
float3 fog_radiance(const Stage* stage, float3 direction) {
    if (!HAS_PICTURE || !stage->sky.is_air) return stage->sky.horizon.xyz;
    return dome_radiance(stage, direction - min(dot(direction, stage->sky.up.xyz), 0.0f) *
                                                stage->sky.up.xyz);
}

// The dome as the camera sees it. Lights are hidden from the camera, but for a sky's own sun.
float3 backdrop(const Stage* stage, float3 direction) {
    float3 radiance = dome_radiance(stage, direction);
    if (!HAS_PICTURE || !stage->sky.is_air) return radiance;
    Sun sun = stage->suns[0];
    float3 aside = direction - sun.direction.xyz;
    float versine = max(sun.direction.w, 1e-5f);
    bool is_on_sun = 0.5f * dot(aside, aside) < versine && dot(direction, stage->sky.up.xyz) > 0.0f;
    return is_on_sun ? radiance + sun.irradiance.xyz / (2.0f * M_PI_F * versine) : radiance;
}

// Where `u` falls among `count` + 1 running shares, as an index with a fraction.
float find_share(global const float* shares, uint count, float u) {
    uint low = 0;
    for (uint high = count; high - low > 1;) {
        uint middle = (low + high) / 2;
        if (shares[middle] <= u)
            low = middle;
        else
            high = middle;
    }
    return low +
           min(quotient(u - shares[low], max(shares[low + 1] - shares[low], FLT_MIN)), 0.999f);
}

global const float* shares_in_row(const Stage* stage, uint row) {
    uint2 cells = stage->sky.cell_counts;
    return stage->shares + (cells.y + 1) + row * (cells.x + 1);
}

// A direction, drawn by how bright the picture is there.
float3 draw_from_dome(const Stage* stage, float2 u) {
    uint2 cells = stage->sky.cell_counts;
    float row = find_share(stage->shares, cells.y, u.y);
    float column = find_share(shares_in_row(stage, row), cells.x, u.x);
    float turn = 2.0f * column / cells.x - 1.0f, tilt = row / cells.y;
    float3 level = cospi(turn) * stage->sky.north.xyz + sinpi(turn) * stage->sky.east.xyz;
    return unit(cospi(tilt) * stage->sky.up.xyz + sinpi(tilt) * level);
}

// How densely that draws this direction, for each steradian.
float dome_density(const Stage* stage, float3 direction) {
    uint2 cells = stage->sky.cell_counts;
    float2 place = place_on_dome(&stage->sky, direction);
    uint2 at = min(convert_uint2_sat(place * convert_float2(cells)), cells - 1);
    global const float *rows = stage->shares + at.y, *columns = shares_in_row(stage, at.y) + at.x;
    float share = (rows[1] - rows[0]) * (columns[1] - columns[0]);
    return share * (cells.x * cells.y) / (2.0f * square(M_PI_F) * max(sinpi(place.y), 1e-6f));
}
