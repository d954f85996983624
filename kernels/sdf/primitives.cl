// Distances to the primitives, each centred on the origin with its axis along Y. All but the
// lattices' are exact. Their parameters are declared in src/scene/schema/shapes.rs.

#include "common/maths.cl"

// The distance to the quadrant where u and v are negative, with its corner rounded off.
float rounded_corner(float u, float v, float radius) {
    float2 beyond = (float2)(u, v) + radius;
    return length_2d(max(beyond, 0.0f)) + min(max(beyond.x, beyond.y), 0.0f) - radius;
}

// The shortest way to p from the segment that runs from the origin to `end`.
float2 from_segment(float2 p, float2 end) {
    return p - saturate(fast_divide(dot(p, end), max(dot(end, end), FLT_MIN))) * end;
}

float sphere(float3 p, float radius) { return length_3d(p) - radius; }

float box(float3 p, float x, float y, float z, float rounding) {
    float3 beyond = fabs(p) - 0.5f * (float3)(x, y, z) + rounding;
    return length_3d(max(beyond, 0.0f)) + min(max_component(beyond), 0.0f) - rounding;
}

float cylinder(float3 p, float radius, float height, float rounding) {
    return rounded_corner(length_2d(p.xz) - radius, fabs(p.y) - 0.5f * height, rounding);
}

float cone(float3 p, float radius, float height, float top) {
    float2 profile = (float2)(length_2d(p.xz), p.y);
    float2 to_cap =
        (float2)(max(profile.x - (p.y < 0.0f ? radius : top), 0.0f), fabs(p.y) - 0.5f * height);

    float2 to_side =
        from_segment(profile - (float2)(radius, -0.5f * height), (float2)(top - radius, height));

    float nearest = fast_sqrt(min(dot(to_cap, to_cap), dot(to_side, to_side)));
    return to_cap.y < 0.0f && to_side.x < 0.0f ? -nearest : nearest;
}

float capsule(float3 p, float radius, float height) {
    return length_3d((float3)(p.x, max(fabs(p.y) - 0.5f * height, 0.0f), p.z)) - radius;
}

float torus(float3 p, float ring, float tube) {
    return length_2d((float2)(length_2d(p.xz) - ring, p.y)) - tube;
}

float plane(float3 p) { return p.y; }

// The distance to a tangent plane is never more than that to a convex shape, and equals it for the
// plane at the nearest point. Newton's method finds that point's Lagrange multiplier, from below.
float ellipsoid(float3 p, float x, float y, float z) {
    float size = max(x, max(y, z));
    float3 radii = (float3)(x, y, z) / size, q = max(fabs(p) / size, 1e-6f * radii);
    float3 excess = radii * radii - square(min_component(radii));
    float multiplier = max_component(radii * q - excess);
    for (int round = 0; round < 6; round++) {
        float3 share = reciprocals(multiplier + excess), on_sphere = radii * q * share;
        float squared = dot(on_sphere, on_sphere);
        multiplier += max(fast_sqrt(squared) - 1.0f, 0.0f) *
                      fast_divide(squared, dot(on_sphere * on_sphere, share));
    }
    float3 normal =
        normalized(q * (multiplier * reciprocals(multiplier + excess)) / max_component(q));
    return size * (dot(q, normal) - length_3d(radii * normal));
}

// Folds p into the wedge between a tip, on +Y, and the next notch.
float star(float3 p, float points, float radius, float inner) {
    float wedge = M_PI_F / points, turns = fast_divide(atan2(p.x, p.y), 2.0f * wedge);
    float angle = 2.0f * wedge * fabs(turns - rint(turns));
    float2 from_tip =
        length_2d(p.xy) * (float2)(native_sin(angle), native_cos(angle)) - (float2)(0.0f, radius);
    float2 edge = inner * (float2)(native_sin(wedge), native_cos(wedge)) - (float2)(0.0f, radius);
    return copysign(length_2d(from_segment(from_tip, edge)),
                    edge.x * from_tip.y - edge.y * from_tip.x);
}

float regular_polygon(float3 p, float sides, float radius) {
    return star(p, sides, radius, radius * native_cos(M_PI_F / sides));
}

float circle(float3 p, float radius) { return length_2d(p.xy) - radius; }

float rectangle(float3 p, float x, float y, float rounding) {
    return rounded_corner(fabs(p.x) - 0.5f * x, fabs(p.y) - 0.5f * y, rounding);
}

float prism(float3 p, float sides, float radius, float height) {
    return rounded_corner(regular_polygon(p.xzy, sides, radius), fabs(p.y) - 0.5f * height, 0.0f);
}

// The sloping faces of a pyramid that stands on y = 0. Negative behind them.
float roof(float3 p, float half_base, float height) {
    float2 plan = (float2)(max(fabs(p.x), fabs(p.z)) - half_base, min(fabs(p.x), fabs(p.z)));
    float slant = length_2d((float2)(half_base, height));
    float above = fast_divide(plan.x * height + p.y * half_base, slant);
    // In the face: along its foot from the corner, then up it.
    float2 q = (float2)(half_base - plan.y, fast_divide(p.y * height - plan.x * half_base, slant));
    float aside = q.y >= 0.0f && q.x * slant >= q.y * half_base
                      ? 0.0f
                      : min(length_2d(from_segment(q, (float2)(half_base, 0.0f))),
                            length_2d(from_segment(q, (float2)(half_base, slant))));
    return copysign(length_2d((float2)(above, aside)), above);
}

float pyramid(float3 p, float base, float height) {
    p.y += 0.5f * height;
    if (p.y > 0.0f) return max(roof(p, 0.5f * base, height), -p.y);
    float beneath = length_3d((float3)(max(fabs(p.xz) - 0.5f * base, 0.0f), p.y));
    return min(beneath, fabs(roof(p, 0.5f * base, height)));
}

float octahedron(float3 p, float radius) {
    float3 turned = (float3)(M_SQRT1_2_F * (p.x + p.z), fabs(p.y), M_SQRT1_2_F * (p.x - p.z));
    return roof(turned, M_SQRT1_2_F * radius, radius);
}

// The nearest of the spheres that lie between the two at its ends.
float round_cone(float3 p, float radius, float height, float top) {
    float across = length_2d(p.xz), growth = fast_divide(top - radius, height);
    float lean = growth * fast_rsqrt(max(1.0f - square(growth), 1e-12f));
    float y = fabs(growth) < 1.0f ? p.y + across * lean : growth * height;
    y = clamp(y, -0.5f * height, 0.5f * height);
    return length_2d((float2)(across, p.y - y)) - (0.5f * (radius + top) + growth * y);
}

float link(float3 p, float ring, float tube, float height) {
    return torus((float3)(p.x, p.z, max(fabs(p.y) - 0.5f * height, 0.0f)), ring, tube);
}

// The phases of a lattice, kept small, where the native sine is accurate.
float3 phases(float3 p, float period) {
    float3 cells = p / period;
    return 2.0f * M_PI_F * (cells - rint(cells));
}

// A sheet around the zeros of a wave. None of the three waves is steeper than the root of 3.
float sheet(float wave, float period, float thickness) {
    return fabs(wave) * period / (2.0f * M_PI_F * sqrt(3.0f)) - 0.5f * thickness;
}

float gyroid(float3 p, float period, float thickness) {
    float3 at = phases(p, period);
    return sheet(dot(native_sin(at), native_cos(at.yzx)), period, thickness);
}

float schwarz_p(float3 p, float period, float thickness) {
    return sheet(dot(native_cos(phases(p, period)), (float3)(1.0f)), period, thickness);
}

float schwarz_d(float3 p, float period, float thickness) {
    float3 s = native_sin(phases(p, period)), c = native_cos(phases(p, period));
    return sheet(s.x * s.y * s.z + dot(s, c.yzx * c.zxy), period, thickness);
}

float slab(float3 p, float x, float y, float z) {
    float3 sides = (float3)(x, y, z);
    return max_component(select((float3)(-FAR_AWAY), fabs(p) - 0.5f * sides, sides > 0.0f));
}

// Each upright edge has its own radius, and so have the upper and the lower rim.
float bevelled_box(float3 p, float x, float y, float z, float right_front, float right_back,
                   float left_front, float left_back, float upper, float lower) {
    float3 beyond = fabs(p) - 0.5f * (float3)(x, y, z);
    float front = p.x > 0.0f ? right_front : left_front;
    float back = p.x > 0.0f ? right_back : left_back;
    float outline = rounded_corner(beyond.x, beyond.z, p.z > 0.0f ? front : back);
    return rounded_corner(outline, beyond.y, p.y > 0.0f ? upper : lower);
}
