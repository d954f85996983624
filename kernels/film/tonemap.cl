// The kernel that turns the accumulation buffer into an image.

#include "common/kernel.cl"
#include "common/r2_sequence.cl"
#include "film/display_transform.cl"
#include "film/launch.cl"

KERNEL void tonemap(TONEMAP_PARAMETERS()) {
    uint2 pixel;
    if (!find_pixel(&launch, (uint2)(get_global_id(0), get_global_id(1)), launch.strip_height,
                    &pixel))
        return;
    global Accumulator* own = accumulator_at(accumulators, &launch, pixel, display.words);
    float4 color = display_color(own->radiance, launch.end_sample, display.transform,
                                 display.exposure, display.is_transparent);
    if (display.writes_back) own->radiance = color;
    color.xyz += display.dither * dither(launch.tile_origin + pixel);
    write_imagef(image, convert_int2(pixel), color);
}
