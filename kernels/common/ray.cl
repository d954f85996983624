// Rays with a hit tolerance.

#include "common/maths.cl"

typedef struct {
    float3 origin, direction;
    // The ray hits what it passes within `tolerance + spread * t`.
    float tolerance, spread;
    // For a ray that leaves a surface: how far above it the origin is, and how fast that grows.
    float surface_offset, offset_slope;
} Ray;

float3 point_on(Ray ray, float t) { return ray.origin + t * ray.direction; }
float tolerance_at(Ray ray, float t) { return ray.tolerance + ray.spread * t; }

// Moves on by `distance`, and by enough to outgrow rounding.
float advance(float t, float distance) { return t * (1.0f + 4.0f * ULP) + distance; }

// The stretch of a ray that lies in a box. It ends before it starts if there is none.
float2 clip_to_box(float3 origin, float3 way, float3 low, float3 high) {
    way = copysign(max(fabs(way), 1e-20f), way);
    float3 rates = reciprocals(way), to_low = (low - origin) * rates,
           to_high = (high - origin) * rates;
    float3 entry = select(to_low, to_high, signbit(way)),
           exit = select(to_high, to_low, signbit(way));
    return (float2)(max(max_component(entry), 0.0f), min_component(exit));
}

// What is left of light after a distance. That from beyond the scene is not dimmed.
float3 transmittance(float3 extinction, float distance) {
    return native_exp(-extinction * distance);
}
