// Single scattering in fog: what one point of a camera ray scatters of one light.

#include "common/sampler.cl"
#include "shading/light_sampling.cl"
#include "shading/phase.cl"

#define DIMENSION_SHAFT_POINT 1001u
#define DIMENSION_SHAFT_LIGHT 1002u
// The mean cosine of scattering. Fog is brightest against the light.
#define PHASE_G 0.5f

ShadowRay sample_fog_shafts(const SceneData* scene, Ray ray, SurfaceInteraction si,
                            Sampler sampler) {
    float2 u = sobol_2d(sampler, DIMENSION_SHAFT_POINT),
           towards = sobol_2d(sampler, DIMENSION_SHAFT_LIGHT);
    float fog = scene->lighting.fog, length = optical_length(scene, ray, si.t, OUTSIDE);
    float scattered = si.found || HAS_FOG_HEIGHT ? -expm1(-fog * length) : 1.0f;
    float t = -log1p(-u.x * scattered) / fog;
    if (HAS_FOG_HEIGHT) {
        float2 exponent = fog_exponent(scene, ray);
        t *= native_exp(exponent.x);
        if (fabs(exponent.y * t) > 1e-4f) t = fmin(-log1p(-exponent.y * t) / exponent.y, si.t);
    }
    float3 p = point_on(ray, t);

    SampledLight chosen = sample_light(scene, p, u.y);
    if (chosen.importance <= 0.0f) return NO_SHADOW_RAY;
    LightSample ls = sample_li(scene, chosen, p, tolerance_at(ray, t), towards);
    if (!(ls.pdf > 0.0f)) return NO_SHADOW_RAY;
    // Fog has the rest of a picture's light in its own colour, and `preview` has suns for this.
    if (ls.kind == ENVIRONMENT_LIGHT)
        ls.radiance = IS_PATH ? ls.radiance - capped_radiance(scene, ls.radiance) : 0.0f;
    if (ls.kind == ENVIRONMENT_LIGHT && !(max_component(ls.radiance) > 0.0f)) return NO_SHADOW_RAY;

    Ray to_light = {p, ls.direction, tolerance_at(ray, t), 4.0f * ULP};
    float share = scene->lighting.shafts * scattered *
                  henyey_greenstein(dot(ray.direction, ls.direction), PHASE_G);
    return shadow_ray_to(scene, chosen, ls, to_light, OUTSIDE, true, share / ls.pdf);
}
