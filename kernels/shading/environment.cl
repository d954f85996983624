// Light from all around: a gradient, or an environment map in latitude and longitude.

#include "shading/scene_data.cl"

// The gradient environment. An environment map has one too, of its mean colours.
float3 gradient_radiance(const SceneData* scene, float3 direction) {
    float height = dot(direction, scene->lighting.up.xyz);
    float3 pole = height > 0.0f ? scene->lighting.zenith.xyz : scene->lighting.nadir.xyz;
    return mix(pole, scene->lighting.horizon.xyz, square(1.0f - fabs(height)));
}

// A direction's place in the map, from 0 to 1: rightwards from behind, and down from the zenith.
float2 environment_uv(const Lighting* lighting, float3 direction) {
    float3 own = transform(lighting->east.xyz, lighting->north.xyz, lighting->up.xyz, direction);
    return (float2)(0.5f + 0.5f * atan2pi(own.x, own.y), atan2pi(length_2d(own.xy), own.z));
}

float3 environment_radiance(const SceneData* scene, float3 direction) {
    if (!HAS_ENVIRONMENT_MAP) return gradient_radiance(scene, direction);

    int2 size = convert_int2(scene->lighting.map_size);
    float2 place = environment_uv(&scene->lighting, direction) * convert_float2(size) - 0.5f;
    float2 corner = floor(place), weight = place - corner;
    int2 at = clamp(convert_int2_sat(corner), (int2)(-1), size - 1);
    int2 columns = (at.x + size.x + (int2)(0, 1)) % size.x;
    int2 rows = clamp(at.y + (int2)(0, 1), 0, size.y - 1) * size.x;
    global const float4* texels = scene->texels;
    float4 upper = mix(texels[rows.x + columns.x], texels[rows.x + columns.y], weight.x);
    float4 lower = mix(texels[rows.y + columns.x], texels[rows.y + columns.y], weight.x);
    return scene->lighting.tint.xyz * mix(upper, lower, weight.y).xyz;
}

// Limits an environment map's radiance. The rest makes shafts, and in `preview` suns stand in for
// it.
float3 capped_radiance(const SceneData* scene, float3 radiance) {
    if (!HAS_ENVIRONMENT_MAP) return radiance;
    return radiance *
           min(scene->lighting.radiance_cap / max(max_component(radiance), FLT_MIN), 1.0f);
}

// What fog fades to along a ray. A sky is smooth enough to be met in that very direction.
float3 fog_radiance(const SceneData* scene, float3 direction) {
    if (!HAS_ENVIRONMENT_MAP || !scene->lighting.is_sky) return scene->lighting.horizon.xyz;
    return environment_radiance(scene,
                                direction - min(dot(direction, scene->lighting.up.xyz), 0.0f) *
                                                scene->lighting.up.xyz);
}

// The environment as the camera sees it. Lights are hidden from the camera, but for a sky's own
// sun.
float3 background_radiance(const SceneData* scene, float3 direction) {
    float3 radiance = environment_radiance(scene, direction);
    if (!HAS_ENVIRONMENT_MAP || !scene->lighting.is_sky) return radiance;
    SunLight sun = scene->suns[0];
    float3 aside = direction - sun.direction.xyz;
    float versine = max(sun_light_versine(sun), 1e-5f);
    bool is_on_sun =
        0.5f * dot(aside, aside) < versine && dot(direction, scene->lighting.up.xyz) > 0.0f;
    return is_on_sun ? radiance + sun.irradiance.xyz / (2.0f * M_PI_F * versine) : radiance;
}

// Inverts a CDF of `count` + 1 entries. Returns an index with a fraction.
float sample_cdf(global const float* cdf, uint count, float u) {
    uint low = 0;
    for (uint high = count; high - low > 1;) {
        uint middle = (low + high) / 2;
        if (cdf[middle] <= u)
            low = middle;
        else
            high = middle;
    }
    return low + min(fast_divide(u - cdf[low], max(cdf[low + 1] - cdf[low], FLT_MIN)), 0.999f);
}

global const float* row_cdf(const SceneData* scene, uint row) {
    uint2 cells = scene->lighting.cdf_size;
    return scene->cdf + (cells.y + 1) + row * (cells.x + 1);
}

// Samples a direction in proportion to the map's brightness.
float3 sample_environment(const SceneData* scene, float2 u) {
    uint2 cells = scene->lighting.cdf_size;
    float row = sample_cdf(scene->cdf, cells.y, u.y);
    float column = sample_cdf(row_cdf(scene, row), cells.x, u.x);
    float turn = 2.0f * column / cells.x - 1.0f, tilt = row / cells.y;
    float3 level = cospi(turn) * scene->lighting.north.xyz + sinpi(turn) * scene->lighting.east.xyz;
    return normalized(cospi(tilt) * scene->lighting.up.xyz + sinpi(tilt) * level);
}

// The PDF of `sample_environment` for this direction, for each steradian.
float environment_pdf(const SceneData* scene, float3 direction) {
    uint2 cells = scene->lighting.cdf_size;
    float2 place = environment_uv(&scene->lighting, direction);
    uint2 at = min(convert_uint2_sat(place * convert_float2(cells)), cells - 1);
    global const float *rows = scene->cdf + at.y, *columns = row_cdf(scene, at.y) + at.x;
    float weight = (rows[1] - rows[0]) * (columns[1] - columns[0]);
    return weight * (cells.x * cells.y) / (2.0f * square(M_PI_F) * max(sinpi(place.y), 1e-6f));
}
