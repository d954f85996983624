// The distance to spheres swept along a short cubic Bézier curve. Each control point has a radius
// as its fourth coordinate.

#include "common/maths.cl"

// The curve is gentle, so Newton's method finds the nearest sphere from that of the chord.
float curve(float3 p, global const float4* points) {
    float4 a = points[0], b = points[1], c = points[2], d = points[3];
    float4 linear = 3.0f * (b - a), quadratic = 3.0f * ((c - b) - (b - a));
    float4 cubic = (d - a) - 3.0f * (c - b);
    float3 from_start = p - a.xyz, chord = d.xyz - a.xyz;

    float nearest = min(length_3d(from_start) - a.w, length_3d(p - d.xyz) - d.w);
    float t = saturate(fast_divide(dot(from_start, chord), max(dot(chord, chord), FLT_MIN)));
    for (int round = 0; round < 4; round++) {
        float4 way = t * (linear + t * (quadratic + t * cubic));
        float4 velocity = linear + t * (2.0f * quadratic + 3.0f * t * cubic);
        float3 acceleration = (2.0f * quadratic + 6.0f * t * cubic).xyz,
               away = from_start - way.xyz;
        float apart = length_3d(away), closing = dot(away, velocity.xyz);
        nearest = min(nearest, apart - a.w - way.w);

        float speed_squared = dot(velocity.xyz, velocity.xyz);
        float firmness = speed_squared - dot(away, acceleration) +
                         velocity.w * fast_divide(closing, max(apart, 1e-20f));
        firmness = max(firmness, 0.05f * speed_squared + FLT_MIN);
        t = saturate(t + fast_divide(closing + velocity.w * apart, firmness));
    }
    return nearest;
}
