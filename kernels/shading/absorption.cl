// Absorption inside glass, by Beer's law.

#include "shading/mixed_glass.cl"

// The absorption coefficient of glass, for each unit of length.
float3 absorption(SurfaceParams glass) {
    return -native_log(clamp(glass.albedo, 1e-6f, 1.0f)) * glass.inverse_depth;
}

// A ray's way through a solid of several colours takes them from this many points.
#define GLASS_POINTS 3

// The mean absorption on the way to `si` if that is through glass, else that of the glass last
// met, which so far is `known`.
float3 absorption_to(const SceneData* scene, Ray ray, SurfaceInteraction si, float3 known,
                     bool is_first, float u) {
    if (si.is_glass) known = absorption(si.material);
    if (!HAS_GLASS || si.point.glass_side == OUTSIDE) return known;
#if HAS_MIXED_GLASS
    if (si.solid != NO_SOLID) {
        float3 sum = 0.0f;
#pragma unroll 1
        for (int index = 0; index < GLASS_POINTS; index++) {
            float3 p = point_on(ray, si.t * (index + u) / GLASS_POINTS);
            sum += absorption(material_within(scene, si.solid, p));
        }
        return sum / GLASS_POINTS;
    }
#endif
    if (!is_first || si.is_glass) return known;
    // The camera is in glass, and its ray has met none.
    SdfData glass = sdf_of(scene, true);
    SurfaceParams within = material_at(&glass, ray.origin);
    return within.transmission > 0.0f ? absorption(within) : known;
}
