// Which pixel a filter's work-item has.

#include "common/kernel.cl"
#include "common/maths.cl"
#include "generated/filter_layout.h"

int index_of(int2 at, int2 size) { return at.y * size.x + at.x; }

bool is_in_picture(int2 at, int2 size) {
    return at.x >= 0 && at.y >= 0 && at.x < size.x && at.y < size.y;
}

// Returns whether the work-item has a pixel.
bool find_filtered_pixel(const FilterLaunch* launch, int2* at, int2* size) {
    *at = (int2)(get_global_id(0), get_global_id(1) + launch->first_row);
    *size = convert_int2(launch->size);
    return at->x < size->x && at->y < (int)launch->end_row;
}

float brightness(float3 color) { return (color.x + color.y + color.z) * (1.0f / 3.0f); }

float squared_length(float3 v) { return v.x * v.x + v.y * v.y + v.z * v.z; }

float falloff(float exponent) { return native_exp(-fmin(exponent, 80.0f)); }
