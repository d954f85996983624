// Keeps the far cells of a grid right when a few shapes have moved. src/accel/grid/revise.rs runs
// it.

#include "accel/cell.cl"
#include "common/kernel.cl"
#include "generated/shrink_layout.h"

// Shrinks each empty ball until it touches none of the boxes. Those are pairs of corners, in cells
// from the centre of the grid's first.
KERNEL void shrink_far_cells(SHRINK_PARAMETERS()) {
    uint3 at = (uint3)(get_global_id(0), get_global_id(1), get_global_id(2));
    if (any(at >= counts.xyz)) return;
    global uint* cell = cells + place_in_level(at, counts.xyz);
    if (cell_tag(*cell) != CELL_FAR) return;
    float3 centre = convert_float3(at);
    float radius = fabs(as_float(*cell));
    for (uint box = 0; box < box_count; box++) {
        float3 outside = max(corners[2 * box].xyz - centre, centre - corners[2 * box + 1].xyz);
        radius = min(radius, length_3d(max(outside, 0.0f)));
    }
    *cell = make_far_cell(copysign(radius, as_float(*cell)));
}
