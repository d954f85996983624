// Absorption inside glass, by Beer's law.

#include "shading/interaction.cl"

// The absorption coefficient of glass, for each unit of length.
float3 absorption(float3 color, float inverse_depth) {
    return -native_log(clamp(color, 1e-6f, 1.0f)) * inverse_depth;
}

// A ray's way through glass takes its colour from this many points.
#define GLASS_POINTS 3

// The mean absorption on the way to `si` if that is through glass, else that of the glass last
// met, which so far is `known`. Only the camera's ray looks, once, if no colours meet, or if the
// glass has a grid, which has no short tapes inside a solid.
float3 absorption_to(const SceneData* scene, Ray ray, SurfaceInteraction si, float3 known,
                     bool is_first, float u) {
    if (si.is_glass) known = absorption(si.material.albedo, si.material.inverse_depth);
    if (!HAS_GLASS || si.point.glass_side == OUTSIDE) return known;

    SdfData glass = sdf_of(scene, true);
    int count = scene->lighting.has_mixed_glass && !has_grid(&glass) ? GLASS_POINTS : is_first;
    float4 sum = 0.0f;
#pragma unroll 1
    for (int index = 0; index < count; index++) {
        Surface within = blended_surface(&glass, 0, point_on(ray, si.t * (index + u) / count), 0);
        // The nearest shape may be a cutter of another material.
        if (within.material.transmission > 0.0f)
            sum +=
                (float4)(absorption(within.material.albedo, within.material.inverse_depth), 1.0f);
    }
    return sum.w > 0.0f ? sum.xyz / sum.w : known;
}
