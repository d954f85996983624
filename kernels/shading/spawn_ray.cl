// Starts rays from a surface so that they do not hit it again.

#include "shading/interaction.cl"

// A ray from `tolerances` above the surface. Its own tolerance is half the SDF's value there, so it
// does not hit the surface that it leaves.
Ray spawn_ray_from(SurfacePoint point, float3 direction, float tolerances) {
    // An estimate is shallow, so the surface that rays see lies further out.
    float surface_offset = fast_divide(tolerances * point.tolerance,
                                       HAS_ESTIMATES ? max(point.gradient_length, 0.25f) : 1.0f);
    surface_offset = max(surface_offset, 16.0f * ULP * max_component(fabs(point.position)));
    // A little short of the cosine, so that a first step over a flat face is sure to stand.
    float height = surface_offset * point.gradient_length,
          offset_slope = 0.85f * dot(point.normal, direction);
    return (Ray){point.position + surface_offset * point.normal,
                 direction,
                 0.5f * height,
                 4.0f * ULP,
                 height,
                 offset_slope};
}

Ray spawn_ray(SurfacePoint point, float3 direction) {
    return spawn_ray_from(point, direction, 2.0f);
}

// Like `spawn_ray`, for a direction on either side of the surface.
Ray spawn_ray_either_side(SurfacePoint point, float3 direction) {
    if (HAS_GLASS && dot(point.normal, direction) < 0.0f) point.normal = -point.normal;
    return spawn_ray(point, direction);
}

// Lets a ray hit what it passes within an angle, as long as it can still get away from its surface.
Ray widen_ray(Ray ray, SurfacePoint point, float angle) {
    ray.spread = max(ray.spread, min(angle, 0.5f * ray.offset_slope * point.gradient_length));
    return ray;
}

// A ray that is one of many, spread over about `blur` radians, need not be exact. This one starts a
// pixel up, and does not skim its surface: one that did would take thousands of steps, and hold up
// the whole frame.
Ray spawn_loose_ray(SurfacePoint point, float3 direction, float blur) {
    float shortfall = max(min(0.5f * blur, 0.05f) - dot(point.normal, direction), 0.0f);
    Ray ray = spawn_ray_from(point, normalized(direction + shortfall * point.normal), 4.0f);
    // Widening darkens the shadows of thin things, and pays only among a fractal's dust.
    return HAS_ESTIMATES ? widen_ray(ray, point, min(0.1f * blur, 0.003f)) : ray;
}
