// Rays towards lights, and how much of a light crosses a stretch of ray.

#include "shading/volume_march.cl"

// The share of light that glass is taken to keep from its shadow, where it is not traced through.
#define GLASS_SHADOW 0.4f

// `absorption` is that of the glass that a ray is in, if it is in any.
float3 extinction_in(const SceneData* scene, float glass_side, float3 absorption) {
    if (!IS_LIT) return 0.0f;
    return HAS_GLASS && glass_side == INSIDE ? absorption : scene->lighting.fog;
}

// Fog's density falls by e with each unit of this along a ray: at its origin, and for each unit of
// its length.
float2 fog_exponent(const SceneData* scene, Ray ray) {
    float4 plane = scene->lighting.fog_plane;
    return (float2)(clamp(dot(plane.xyz, ray.origin) + plane.w, -30.0f, 60.0f),
                    dot(plane.xyz, ray.direction));
}

// The length at the extinction of `extinction_in` that dims as much as a ray does up to `t`.
float optical_length(const SceneData* scene, Ray ray, float t, float glass_side) {
    if (!HAS_FOG_HEIGHT || glass_side == INSIDE) return t;
    float2 exponent = fog_exponent(scene, ray);
    float fall = exponent.y * t;
    if (fabs(fall) < 1e-3f) return t * native_exp(-exponent.x);
    return min((native_exp(-exponent.x) - native_exp(min(-exponent.x - fall, 60.0f))) / exponent.y,
               1e20f);
}

// How a shadow ray crosses media: the random number that shifts its steps, and the share of their
// density that it sees.
typedef struct {
    float u, density;
} MediaShadow;

// The share of a light at `distance` that comes through fog or glass, and through media. Only media
// dim a light from beyond the scene.
float3 transmittance_along(const SceneData* scene, Voxels voxels, Ray ray, float distance,
                           float glass_side, float3 extinction, MediaShadow shadow) {
    bool is_near = HAS_LOCAL_LIGHTS && distance < scene->view.range;
    float3 share = is_near
                       ? transmittance(extinction, optical_length(scene, ray, distance, glass_side))
                       : 1.0f;
    if (MEDIUM_COUNT == 0 || shadow.density == 0.0f) return share;
    return share * volume_transmittance(march_volumes(scene, voxels, ray, distance, shadow.u,
                                                      FINDS_SHADOW, shadow.density));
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
