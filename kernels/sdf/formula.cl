// Cuts a user's function to its box, scales it, and looks up how steep it is.

#include "sdf/leaf.cl"
#include "sdf/nested_cells.cl"
#include "sdf/primitives.cl"

// Squares of values must stay finite.
#define LARGEST_VALUE 1e9f

float3 formula_half_sides(Leaf leaf) {
    return (float3)(formula_half_x(leaf), formula_half_y(leaf), formula_half_z(leaf));
}

// The point that the user's function is given.
float3 formula_point(Leaf leaf, float3 offset) {
    return clamp(offset / formula_scale(leaf), -formula_half_sides(leaf), formula_half_sides(leaf));
}

global const FormulaHeader* formula_header(global const Leaf* leaf) {
    return (global const FormulaHeader*)words_of(leaf);
}

global const float4* formula_values(global const Leaf* leaf) { return words_of(leaf) + 1; }

// The signed distance to the formula's box, in its own units.
float beyond_formula_box(Leaf leaf, float3 offset) {
    float3 sides = 2.0f * formula_half_sides(leaf);
    return box(offset / formula_scale(leaf), sides.x, sides.y, sides.z, 0.0f);
}

// `value` is what the user's function gave. A NaN is passed on, for `estimate_distance`.
float formula_distance(Leaf leaf, float3 offset, float value) {
    if (isnan(value)) return value;
    value = clamp(formula_gain(leaf) * value, -LARGEST_VALUE, LARGEST_VALUE);
    return formula_scale(leaf) * contained(value, beyond_formula_box(leaf, offset));
}

// A Lipschitz bound of the leaf's `value`, and how far from `offset` it holds. For one that is only
// `to_step` by, it is enough that the value over the bound reaches no surface.
float2 local_lipschitz(global const Leaf* leaf, float3 offset, float value, bool to_step) {
    global const FormulaHeader* header = formula_header(leaf);
    global const CellLayout* layout = (global const CellLayout*)(words_of(leaf) - header->grid);
    float beyond_grid, beyond_box = beyond_formula_box(*leaf, offset), scale = formula_scale(*leaf);
    uint index = nested_cell_at(*layout, formula_point(*leaf, offset), &beyond_grid);
    float4 cell = ((global const float4*)(layout + 1))[index];
    float2 bound = !to_step       ? (float2)(max(cell.x, cell.z), min(cell.y, cell.w))
                   : value < 0.0f ? cell.zw
                                  : cell.xy;
    // The box's own distance has a slope of 1.
    if (value < 0.0f || beyond_box > 0.0f || !to_step) bound.x = max(bound.x, 1.0f);
    if (to_step && beyond_box > 0.0f && header->is_sign_enough)
        bound.x = min(bound.x, fast_divide(value, scale * beyond_box));
    bound.y = max(bound.y, max(beyond_box, beyond_grid));
    // A value that has been clamped is no longer as steep as it was measured.
    if (to_step && fabs(value) > 0.99f * LARGEST_VALUE * scale)
        bound.x = min(bound.x, 2.0f * LARGEST_VALUE / bound.y);
    return (float2)(bound.x, scale * bound.y);
}

// The material that this id stands for, or the leaf's own if none is within a half of it.
uint picked_material(global const Leaf* leaf, float id) {
    global const PickedMaterial* picked = (global const PickedMaterial*)words_of(leaf);
    uint material = leaf->material;
    float least = 0.5f;
    for (uint count = formula_header(leaf)->material_count; count > 0; count--) {
        float miss = fabs((--picked)->id - id);
        if (miss <= least) least = miss, material = picked->material;
    }
    return material;
}
