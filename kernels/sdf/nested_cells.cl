// Grids of cubic cells around one centre. Each level's cells are twice the size of the last one's.

#include "common/maths.cl"
#include "generated/sdf_layout.h"

// The index of the cell that holds `p`, at the finest level which has a further cell all around.
// `beyond` is how far `p` lies outside the coarsest.
uint nested_cell_at(CellLayout layout, float3 p, float* beyond) {
    uint3 counts = layout.counts.xyz;
    float3 middle = 0.5f * convert_float3(counts);
    float3 at = (p - layout.centre.xyz) * reciprocal(cell_layout_cell_size(layout));
    int exponent =
        (as_int(fast_divide(max_component(fabs(at)), middle.x - 1.0f)) >> 23 & 255) - 126;
    int level = clamp(exponent, 0, (int)cell_layout_levels(layout) - 1);
    float size = as_float((127 + level) << 23);
    *beyond = cell_layout_cell_size(layout) * max_component(fabs(at) - size * middle);
    uint3 place =
        convert_uint3(fmin(fmax(at * reciprocal(size) + middle, 0.0f), 2.0f * middle - 1.0f));
    return place.x + counts.x * (place.y + counts.y * (place.z + counts.z * level));
}
