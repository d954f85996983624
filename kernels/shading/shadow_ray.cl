// Rays towards lights, and how much of a light crosses a stretch of ray.

#include "shading/volume_march.cl"

// `absorption` is that of the glass that a ray is in, if it is in any.
float3 extinction_in(const SceneData* scene, float glass_side, float3 absorption) {
    if (!IS_LIT) return 0.0f;
    return HAS_GLASS && glass_side == INSIDE ? absorption : scene->lighting.fog;
}

// The share of a light at `distance` that comes through fog or glass, and through media. Only media
// dim a light from beyond the scene.
float3 transmittance_along(const SceneData* scene, Voxels voxels, Ray ray, float distance,
                           float3 extinction, float u) {
    bool is_near = HAS_LOCAL_LIGHTS && distance < scene->view.range;
    float3 share = is_near ? transmittance(extinction, distance) : 1.0f;
    return MEDIUM_COUNT > 0 ? share * volume_shadow(scene, voxels, ray, distance, u) : share;
}

typedef struct {
    Ray ray;
    // One that wants a surface looks for an emitter. Any other brings its light if it hits nothing.
    RayQuery query;
    // What it adds to its pixel, before any transmittance and any emitter's radiance.
    float3 weight;
} ShadowRay;

#define NO_SHADOW_RAY ((ShadowRay){.query.end = -1.0f})

// A ray of no length and no weight, for a surface that faces away from its light. Its lane then
// starts its next bounce together with the others of its warp, which is up to a tenth faster.
#define IDLE_SHADOW_RAY                                                                            \
    ((ShadowRay){.ray = {.direction = (float3)(1.0f, 0.0f, 0.0f),                                  \
                         .tolerance = 1.0f,                                                        \
                         .surface_offset = 1.0f}})

bool is_to_be_cast(ShadowRay shadow) { return shadow.query.end >= 0.0f; }

ShadowRay make_shadow_ray(Ray ray, RayQuery query, float3 weight) {
    if (!(max_component(weight) > 0.0f)) query.end = -1.0f;
    return (ShadowRay){ray, query, weight};
}
