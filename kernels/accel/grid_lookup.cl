// Finds a point's cell in the pruned grid.

#include "accel/cell.cl"
#include "accel/sdf_data.cl"

// How far a point in a ball is from its surface: against the direction, then along it.
float2 chord(float3 from_centre, float radius, float3 direction) {
    float along = dot(from_centre, direction);
    float half_chord =
        fast_sqrt(max(square(radius) + square(along) - dot(from_centre, from_centre), 0.0f));
    return (float2)(half_chord + along, half_chord - along);
}

bool has_grid(const SdfData* sdf) {
    if (HAS_MIXED_GLASS && sdf->is_one_solid) return false;
    if (IS_GENERAL) return sdf->info.has_grid;
    return HAS_GLASS && sdf->is_glass ? HAS_GLASS_GRID : HAS_GRID;
}

CellLookup lookup_cell(const SdfData* sdf, float3 p, float3 direction, float side) {
    const SdfInfo* info = &sdf->info;
    if (!has_grid(sdf)) return EVERYWHERE;
    float size = sdf_info_cell_size(*info);
    if (HAS_FAR_FIELD && (!(HAS_GLASS_GRID || IS_GENERAL) || info->has_far_field)) {
        float beyond = max_component(max(info->grid_min.xyz - p, p - info->grid_max.xyz));
        // The far field knows nothing of the shapes, which start half a coarse cell further in.
        float known = beyond + 0.5f * size;
        if (beyond > 0.0f)
            return (CellLookup){false, info->far_field_tape, known, known, known, FAR_AWAY};
    }

    // The position is in cells, whose centres are at the whole numbers.
    float3 place = p * sdf_info_cells_per_unit(*info) - 0.5f,
           rounder = ROUNDER - info->grid_first.xyz;
    float3 rounded = place + rounder, from_centre = place - (rounded - rounder);
    uint index = place_in_level(as_uint3(rounded), info->grid_cells.xyz) -
                 place_in_level((uint3)(as_uint(ROUNDER)), info->grid_cells.xyz);
    uint cell = smallest_cell(sdf->cells[min(index, sdf_info_last_cell(*info))], sdf->bricks,
                              &from_centre, &size);

    bool is_far = cell_tag(cell) == CELL_FAR;
    float radius = is_far ? side * as_float(cell) : VALID_RADIUS_SHARE * HALF_DIAGONAL;
    bool is_empty = is_far && radius > 0.0f;
    float2 ways =
        is_empty || HAS_LIPSCHITZ ? size * chord(from_centre, radius, direction) : FAR_AWAY;
    float around =
        is_far || HAS_LIPSCHITZ ? size * (fabs(radius) - length_3d(from_centre)) : FAR_AWAY;
    return (CellLookup){is_empty, is_far ? NO_TAPE : cell_index(cell), ways.x, ways.y,
                        around,   CUT_TOLERANCE_SHARE * size};
}
