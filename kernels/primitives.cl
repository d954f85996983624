// Exact distances to the primitives, each centred on the origin with its axis along Y.
// Their parameters are declared in src/scene/catalog.rs.

// The distance to the quadrant where u and v are negative, with its corner rounded off.
float rounded_corner(float u, float v, float radius) {
    float2 beyond = (float2)(u, v) + radius;
    return norm2(max(beyond, 0.0f)) + min(max(beyond.x, beyond.y), 0.0f) - radius;
}

float sphere(float3 p, float radius) { return norm3(p) - radius; }

float box(float3 p, float x, float y, float z, float rounding) {
    float3 beyond = fabs(p) - 0.5f * (float3)(x, y, z) + rounding;
    return norm3(max(beyond, 0.0f)) + min(largest(beyond), 0.0f) - rounding;
}

float cylinder(float3 p, float radius, float height, float rounding) {
    return rounded_corner(norm2(p.xz) - radius, fabs(p.y) - 0.5f * height, rounding);
}

float cone(float3 p, float radius, float height, float top) {
    float2 profile = (float2)(norm2(p.xz), p.y);
    float2 to_cap =
        (float2)(max(profile.x - (p.y < 0.0f ? radius : top), 0.0f), fabs(p.y) - 0.5f * height);

    float2 slant = (float2)(top - radius, height);
    float2 from_rim = profile - (float2)(radius, -0.5f * height);
    float along = saturated(native_divide(dot(from_rim, slant), dot(slant, slant)));
    float2 to_side = from_rim - along * slant;

    float nearest = native_sqrt(min(dot(to_cap, to_cap), dot(to_side, to_side)));
    return to_cap.y < 0.0f && to_side.x < 0.0f ? -nearest : nearest;
}

float capsule(float3 p, float radius, float height) {
    return norm3((float3)(p.x, max(fabs(p.y) - 0.5f * height, 0.0f), p.z)) - radius;
}

float torus(float3 p, float ring, float tube) {
    return norm2((float2)(norm2(p.xz) - ring, p.y)) - tube;
}

float plane(float3 p) { return p.y; }

// Each upright edge has its own radius, and so have the upper and the lower rim.
float bevelled_box(float3 p, float x, float y, float z, float right_front, float right_back,
                   float left_front, float left_back, float upper, float lower) {
    float3 beyond = fabs(p) - 0.5f * (float3)(x, y, z);
    float front = p.x > 0.0f ? right_front : left_front;
    float back = p.x > 0.0f ? right_back : left_back;
    float outline = rounded_corner(beyond.x, beyond.z, p.z > 0.0f ? front : back);
    return rounded_corner(outline, beyond.y, p.y > 0.0f ? upper : lower);
}
