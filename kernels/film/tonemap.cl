// The kernel that turns the accumulation buffer into an image.

#include "common/kernel.cl"
#include "common/r2_sequence.cl"
#include "film/display_transform.cl"
#include "film/launch.cl"

float3 glow_at(global const float4* glow, const Display* display, uint2 pixel) {
    float2 size = convert_float2(display->glow_size);
    float2 at =
        (convert_float2(pixel) + 0.5f) * size / convert_float2(display->picture_size) - 0.5f;
    at = clamp(at, (float2)(0.0f), size - 1.0f);
    uint2 low = convert_uint2(at), high = min(low + 1, display->glow_size - 1);
    float2 share = at - convert_float2(low);
    global const float4* upper = glow + low.y * display->glow_size.x;
    global const float4* lower = glow + high.y * display->glow_size.x;
    return mix(mix(upper[low.x], upper[high.x], share.x), mix(lower[low.x], lower[high.x], share.x),
               share.y)
        .xyz;
}

KERNEL void tonemap(TONEMAP_PARAMETERS()) {
    uint2 pixel;
    if (!find_pixel(&launch, (uint2)(get_global_id(0), get_global_id(1)), launch.strip_height,
                    &pixel))
        return;
    global Accumulator* own = accumulator_at(accumulators, &launch, pixel, display.words);
    float4 sum = own->radiance;
    float count = launch.end_sample;
    bool has_coverage = display.is_transparent || display.has_backdrop;
    float3 glow_light = 0.0f;
    if (display_bloom(display) > 0.0f) {
        glow_light = display_bloom(display) * glow_at(glow, &display, launch.tile_origin + pixel);
        sum.xyz =
            (1.0f - display_bloom(display)) * sum.xyz + (has_coverage ? sum.w : count) * glow_light;
    }
    float4 color = display_color(sum, count, display.transform, display.exposure, has_coverage);
    float dither_step = display.dither;
    if (display.has_backdrop) {
        float3 behind = display.backdrop.xyz + display.exposure * glow_light;
        sum.xyz += (count - sum.w) * behind / display.exposure;
        if (color.w == 0.0f && display_bloom(display) == 0.0f) dither_step = 0.0f;
        color = (float4)(encode_srgb(mix(behind, decode_srgb(color.xyz), color.w)), 1.0f);
    }
    if (display.writes_back != WRITES_NOTHING)
        own->radiance = display.writes_back == WRITES_COLOR ? color : sum;
    color.xyz += dither_step * dither(launch.tile_origin + pixel);
    write_imagef(image, convert_int2(pixel), color);
}
