// What surrounds a user's distance function. `half_sides` is the box that it is cut to.

float3 formula_point(float3 p, float3 half_sides) { return clamp(p, -half_sides, half_sides); }

// A NaN is passed on, for `estimated` to deal with.
float formula_value(float value, float3 p, float3 half_sides) {
    if (isnan(value)) return value;
    return contained(clamp(value, -1e9f, 1e9f),
                     box(p, 2.0f * half_sides.x, 2.0f * half_sides.y, 2.0f * half_sides.z, 0.0f));
}
