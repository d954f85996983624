// What modifiers do to the point on the way in and to the distance on the way out. A warp's
// Jacobian bound must hold within `radius`. Their parameters are declared in
// src/scene/schema/operators.rs.

#include "common/noise.cl"
#include "sdf/domain_op.cl"
#include "sdf/primitives.cl"

// The most that a vector is lengthened by (x, y) -> (across * x + shear * y, y).
float shear_jacobian_bound(float across, float shear) {
    return 0.5f *
           (length_2d((float2)(across + 1.0f, shear)) + length_2d((float2)(across - 1.0f, shear)));
}

Distance finish_offset(Distance child, LocalPoint point, float amount) {
    return (Distance){child.value - amount, child.lipschitz};
}

Distance finish_shell(Distance child, LocalPoint point, float thickness) {
    return (Distance){fabs(child.value) - 0.5f * thickness, child.lipschitz};
}

Distance finish_hollow(Distance child, LocalPoint point, float wall) {
    return (Distance){fabs(child.value + 0.5f * wall) - 0.5f * wall, child.lipschitz};
}

// The isolevel of a ball's centre has done all the work of these two.
Distance finish_fillet(Distance child, LocalPoint point, float radius) { return child; }
Distance finish_round(Distance child, LocalPoint point, float radius) { return child; }

Distance finish_displace(Distance child, LocalPoint point, float amount, float size, float octaves,
                         float seed) {
    float lipschitz = fabs(amount) / size * NOISE_SLOPE * octaves / octaves_total(octaves);
    return (Distance){child.value - amount * fractal_noise(point.xyz / size, octaves, seed),
                      child.lipschitz + point_jacobian_bound(point) * lipschitz};
}

Warp warp_elongate(float3 p, float radius, float x, float y, float z) {
    float3 half_length = 0.5f * (float3)(x, y, z);
    return (Warp){p - clamp(p, -half_length, half_length), 1.0f, FAR_AWAY};
}

// Between this point and any other, turning this one is enough, so its own radius sets the Jacobian
// bound.
Warp warp_twist(float3 p, float radius, float degrees_a_unit) {
    float turns = degrees_a_unit * p.y * (1.0f / 360.0f);
    float angle = 2.0f * M_PI_F * (turns - rint(turns));
    float s = native_sin(angle), c = native_cos(angle);
    return (Warp){(float3)(c * p.x - s * p.z, p.y, s * p.x + c * p.z),
                  shear_jacobian_bound(1.0f, radians(degrees_a_unit) * length_2d(p.xz)), FAR_AWAY};
}

// Polar coordinates about the bend's centre, in a form that stays accurate as it straightens.
Warp warp_bend(float3 p, float radius, float degrees_a_unit) {
    float curvature = radians(degrees_a_unit);
    float2 from_centre = (float2)(1.0f - curvature * p.x, curvature * p.y);
    float out = max(length_2d(from_centre),
                    1e-6f); // the distance from the bend's centre, which is 1 on the bent axis
    float3 q = (float3)((2.0f * p.x - curvature * dot(p.xy, p.xy)) / (1.0f + out),
                        atan2(from_centre.y, from_centre.x) / curvature, p.z);

    float reach = max(radius * fabs(curvature), 0.25f * out);
    if (reach > 0.5f * out) return (Warp){q, 1.0f + M_PI_F / out, FAR_AWAY};
    return (Warp){q, max(1.0f, reciprocal(out - reach)), reach / fabs(curvature)};
}

Warp warp_taper(float3 p, float radius, float rate) {
    float unclamped = 1.0f - rate * p.y, width = max(unclamped, NARROWEST);
    float change = max(radius * fabs(rate), 0.25f * max(fabs(unclamped), NARROWEST));
    float narrowest = max(unclamped - change, NARROWEST);
    float shear =
        unclamped + change > NARROWEST ? length_2d(p.xz) * rate / (width * narrowest) : 0.0f;
    return (Warp){(float3)(p.x / width, p.y, p.z / width),
                  shear_jacobian_bound(reciprocal(narrowest), shear),
                  change / max(fabs(rate), 1e-20f)};
}

Warp warp_extrude(float3 p, float radius, float depth, float rounding) {
    return (Warp){(float3)(p.xy, 0.0f), 1.0f, FAR_AWAY};
}

Distance finish_extrude(Distance child, LocalPoint point, float depth, float rounding) {
    return (Distance){rounded_corner(child.value, fabs(point.z) - 0.5f * depth, rounding),
                      max(child.lipschitz, point_jacobian_bound(point))};
}

Warp warp_revolve(float3 p, float radius, float ring) {
    return (Warp){(float3)(length_2d(p.xz) - ring, p.y, 0.0f), 1.0f, FAR_AWAY};
}
