// What surrounds a user's distance function. `half_sides` is the box that it is cut to.

float3 formula_point(float3 p, float3 half_sides) { return clamp(p, -half_sides, half_sides); }

// Where the function has no number, space is empty and is crossed in steps of `blind_step`.
float formula_value(float value, float3 p, float3 half_sides, float blind_step) {
    value = isnan(value) ? blind_step : clamp(value, -1e9f, 1e9f);
    return contained(value, box(p, 2.0f * half_sides.x, 2.0f * half_sides.y, 2.0f * half_sides.z, 0.0f));
}
