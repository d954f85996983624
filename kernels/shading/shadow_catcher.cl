// The ray by which a shadow catcher tells whether it is in shadow.
//
// Its direction is chosen in proportion to the light that would come from there (Talbot et al.,
// "Importance Resampling for Global Illumination", 2005). So the share of rays that are stopped is
// the share of light that is lost, and is exactly 0 in the open.

#include "common/sampler.cl"
#include "shading/light_sampling.cl"
#include "shading/spawn_ray.cl"

#define DIMENSION_CATCHER 4000u
#define SKY_CANDIDATES 8u

bool catches_shadows(SurfaceInteraction si) {
    return HAS_SHADOW_CATCHER && si.found && rare_param(si.material, shadow_catcher) > 0.5f;
}

// A direction towards the environment, then the irradiance that it stands for.
float4 sky_candidate(const SceneData* scene, float3 normal, uint index, float2 u) {
    bool samples_map = HAS_ENVIRONMENT_MAP && IS_PATH;
    float3 way = samples_map && index % 2 ? sample_environment(scene, u)
                                          : sample_cosine_hemisphere(normal, u);
    float cosine = max(dot(way, normal), 0.0f), pdf = M_1_PI_F * cosine;
    if (samples_map) pdf = 0.5f * (pdf + environment_pdf(scene, way));
    float3 radiance = environment_radiance(scene, way);
    if (!IS_PATH) radiance = capped_radiance(scene, radiance);
    return (float4)(way, dot(radiance, 1.0f) * cosine / max(SKY_CANDIDATES * pdf, FLT_MIN));
}

ShadowRay sample_catcher_ray(const SceneData* scene, SurfacePoint point, Sampler sampler) {
    float u = sobol_2d(sampler, DIMENSION_CATCHER).x, total = 0.0f;
    float2 towards = sobol_2d(sampler, DIMENSION_CATCHER + 1);
    ShadowRay chosen = NO_SHADOW_RAY;
#pragma unroll 1
    for (uint index = 0; index < light_count(scene) + SKY_CANDIDATES; index++) {
        bool is_sky = index < SKY_CANDIDATES;
        LightCone cone;
        float4 own;
        if (is_sky) {
            float2 shifted = towards + index * (float2)(1.0f / SKY_CANDIDATES, 0.375f);
            own = sky_candidate(scene, point.normal, index, shifted - floor(shifted));
        } else {
            cone = light_cone(scene, index - SKY_CANDIDATES, point.position);
            own.xyz = sample_cone(cone, towards);
            own.w = dot(cone.irradiance, 1.0f) * max(dot(own.xyz, point.normal), 0.0f);
        }
        total += own.w;
        float share = own.w / max(total, FLT_MIN);
        if (u < share) {
            chosen.ray = spawn_ray(point, own.xyz);
            float end = is_sky ? scene->view.range
                               : shadow_distance(scene, index - SKY_CANDIDATES, cone, chosen.ray);
            chosen.query = (RayQuery){end, OUTSIDE, WANTS_SURFACE};
        }
        u = min(u < share ? u / share : (u - share) / (1.0f - share), 1.0f - ULP);
    }
    return chosen;
}

// Whether that ray has met something that casts a shadow. A backdrop casts none on itself.
bool is_catcher_shadowed(SurfaceInteraction si, Sampler sampler) {
    if (!si.found || catches_shadows(si) || si.material.emission > 0.0f) return false;
    return !si.is_glass || sobol_2d(sampler, DIMENSION_CATCHER + 2).x < GLASS_SHADOW;
}
