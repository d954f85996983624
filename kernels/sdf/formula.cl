// Cuts a user's distance function to its box, and scales it.

#include "sdf/leaf.cl"
#include "sdf/primitives.cl"

float3 formula_half_sides(Leaf leaf) {
    return (float3)(formula_half_x(leaf), formula_half_y(leaf), formula_half_z(leaf));
}

// The point that the user's function is given.
float3 formula_point(Leaf leaf, float3 offset) {
    return clamp(offset / formula_scale(leaf), -formula_half_sides(leaf), formula_half_sides(leaf));
}

// `value` is what the user's function gave. A NaN is passed on, for `estimate_distance`.
float formula_distance(Leaf leaf, float3 offset, float value) {
    if (isnan(value)) return value;
    float3 sides = 2.0f * formula_half_sides(leaf);
    float outside = box(offset / formula_scale(leaf), sides.x, sides.y, sides.z, 0.0f);
    return formula_scale(leaf) * contained(clamp(value, -1e9f, 1e9f), outside);
}
