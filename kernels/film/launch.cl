// Which pixels a launch covers, and where their sums go.

#include "generated/film_layout.h"

// A launch takes strips of rows from all over its tile, so that it costs what the last one did.
uint scattered_row(const Launch* launch, uint row, uint strip_height) {
    uint strip = row / strip_height;
    if (strip >= launch->strip_count) return row;
    return strip * launch->strip_stride % launch->strip_count * strip_height + row % strip_height;
}

// Returns whether the work-item has a pixel, and if so sets `pixel` to its place in the tile.
bool find_pixel(const Launch* launch, uint2 item, uint strip_height, uint2* pixel) {
    *pixel = launch->start + item;
    if (any(*pixel >= launch->end)) return false;
    pixel->y = scattered_row(launch, pixel->y, strip_height);
    return true;
}

// `words` is 3 if a pixel has AOVs, and 1 if it has only the radiance and the coverage.
global Accumulator* accumulator_at(global float4* accumulators, const Launch* launch, uint2 pixel,
                                   uint words) {
    return (global Accumulator*)(accumulators + (pixel.y * launch->end.x + pixel.x) * words);
}
