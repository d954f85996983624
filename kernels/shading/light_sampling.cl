// Samples lights, and weighs that against BSDF sampling by multiple importance sampling (Veach and
// Guibas, "Optimally Combining Sampling Techniques", 1995). An environment map is the last light.

#include "shading/emitter.cl"
#include "shading/environment.cl"
#include "shading/light_cone.cl"
#include "shading/shadow_ray.cl"

// Veach's power heuristic, with the exponent 2.
float power_heuristic(float pdf, float other_pdf) {
    return reciprocal(1.0f + square(fmin(fast_divide(other_pdf, pdf), 1e18f)));
}

float3 cone_radiance(LightCone cone) {
    return cone.irradiance * (M_1_PI_F * reciprocal(squared_sine(cone)));
}

// Lights are chosen in proportion to this.
float importance(LightCone cone) { return max_component(cone.irradiance); }

typedef struct {
    uint index;
    float importance, total_importance;
} SampledLight;

SampledLight sample_light(const SceneData* scene, float3 p, float u) {
    float of_environment = HAS_ENVIRONMENT_MAP ? lighting_map_importance(scene->lighting) : 0.0f;
    SampledLight chosen = {light_count(scene), of_environment, of_environment};
#pragma unroll 1
    for (uint index = 0; index < light_count(scene); index++) {
        float own = importance(light_cone(scene, index, p));
        chosen.total_importance += own;
        float share = own > 0.0f ? own / chosen.total_importance : 0.0f;
        if (u < share) chosen.index = index, chosen.importance = own;
        u = min(u < share ? u / share : (u - share) / (1.0f - share), 1.0f - ULP);
    }
    return chosen;
}

// Whether a direction from `p` leads to a light, or near one.
bool is_towards_light(const SceneData* scene, float3 p, float3 direction) {
#pragma unroll 1
    for (uint index = 0; index < light_count(scene); index++) {
        LightCone cone = light_cone(scene, index, p);
        // An area light's corners reach beyond its disc.
        cone.versine *= 3.0f;
        if (importance(cone) > 0.0f && is_in_cone(cone, direction)) return true;
    }
    return false;
}

// A direction towards a light, and what arrives from there.
typedef struct {
    float3 direction;
    float3 radiance; // unless the light is an emitter, whose shapes decide it
    float pdf;       // for each steradian, times the PMF of the light's choice
    uint kind;
    LightCone cone;
} LightSample;

// Emitters may lie behind each other, so all of them count towards a direction.
float emitters_pdf(const SceneData* scene, float3 p, float tolerance, float3 direction,
                   float total) {
    float sum = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < light_count(scene); index++) {
        if (light_kind(scene, index) != EMITTER_LIGHT) continue;
        float pdf = emitter_pdf(scene, index, p, tolerance, direction);
        if (pdf > 0.0f) sum += importance(light_cone(scene, index, p)) * pdf;
    }
    return sum > 0.0f ? sum / total : 0.0f;
}

float area_light_pdf(LocalLight light, float3 direction, float distance) {
    return square(distance) /
           max(-dot(cross(light.width.xyz, light.height.xyz), direction), 1e-30f);
}

// `tolerance` is that of the rays from `p`.
LightSample sample_li(const SceneData* scene, SampledLight chosen, float3 p, float tolerance,
                      float2 u) {
    float pmf = chosen.importance / chosen.total_importance;
    if (HAS_ENVIRONMENT_MAP && chosen.index == light_count(scene)) {
        float3 direction = sample_environment(scene, u);
        float pdf = pmf * environment_pdf(scene, direction);
        return (LightSample){direction, environment_radiance(scene, direction), pdf,
                             ENVIRONMENT_LIGHT};
    }
    LightCone cone = light_cone(scene, chosen.index, p);
    uint kind = light_kind(scene, chosen.index);
    if (kind == AREA_LIGHT) {
        LocalLight light = local_light(scene, chosen.index);
        float3 offset =
            light.centre.xyz + (u.x - 0.5f) * light.width.xyz + (u.y - 0.5f) * light.height.xyz - p;
        float pdf = pmf * area_light_pdf(light, normalized(offset), length_3d(offset));
        return (LightSample){normalized(offset), light.emission.xyz, pdf, kind, cone};
    }
    if (HAS_EMITTERS && kind == EMITTER_LIGHT) {
        float3 direction = sample_emitter(scene, chosen.index, p, tolerance, u);
        float pdf = emitters_pdf(scene, p, tolerance, direction, chosen.total_importance);
        return (LightSample){direction, 0.0f, pdf, kind, cone};
    }
    return (LightSample){sample_cone(cone, u), cone_radiance(cone), pmf * cone_pdf(cone), kind,
                         cone};
}

// The surface that a ray has left, for weighing the light that it finds.
typedef struct {
    float3 position;
    float pdf;              // of the ray's direction
    float total_importance; // of the lights there
    float tolerance;
} BsdfOrigin;

float per_importance(BsdfOrigin origin) {
    return origin.total_importance > 0.0f ? reciprocal(origin.total_importance) : 0.0f;
}

// The suns and local lights that a ray has found by chance on its way from `start` to `si`. They
// stop no ray.
float3 lights_on_segment(const SceneData* scene, Voxels voxels, BsdfOrigin origin, Ray ray,
                         float start, SurfaceInteraction si, float3 extinction,
                         MediaShadow shadow) {
    float3 sum = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < light_count(scene); index++) {
        uint kind = light_kind(scene, index);
        if (kind == EMITTER_LIGHT || (kind == SUN_LIGHT && si.found)) continue;
        LightCone cone = light_cone(scene, index, origin.position);
        float3 radiance = cone_radiance(cone);
        float own = cone_pdf(cone), distance = cone.distance;
        if (kind == AREA_LIGHT) {
            LocalLight light = local_light(scene, index);
            distance = intersect_area_light(light, ray).x;
            float3 offset = point_on(ray, distance) - light.centre.xyz, a = light.width.xyz,
                   b = light.height.xyz;
            bool is_on_it =
                fabs(dot(offset, a)) < 0.5f * dot(a, a) && fabs(dot(offset, b)) < 0.5f * dot(b, b);
            if (distance < 0.0f || !is_on_it) continue;
            radiance = light.emission.xyz, own = area_light_pdf(light, ray.direction, distance);
        } else if (!is_in_cone(cone, ray.direction)) {
            continue;
        }
        float clear = shadow_distance(scene, index, cone, ray);
        if ((si.found && si.t < clear) || (HAS_PANES && start > clear)) continue;
        Ray piece = ray;
        if (HAS_PANES)
            piece.origin = point_on(ray, start), distance -= kind == SUN_LIGHT ? 0.0f : start;
        own *= importance(cone) * per_importance(origin);
        sum += radiance * power_heuristic(origin.pdf, own) *
               transmittance_along(scene, voxels, piece, distance, si.point.glass_side, extinction,
                                   shadow);
    }
    return sum;
}

// The environment or the emitter that a ray has found by chance at its end.
float3 light_at_end(const SceneData* scene, BsdfOrigin origin, Ray ray, SurfaceInteraction si) {
    if (!si.found) {
        float own = HAS_ENVIRONMENT_MAP
                        ? lighting_map_importance(scene->lighting) * per_importance(origin) *
                              environment_pdf(scene, ray.direction)
                        : 0.0f;
        return environment_radiance(scene, ray.direction) * power_heuristic(origin.pdf, own);
    }
    if (!HAS_EMITTERS || !(si.material.emission > 0.0f)) return 0.0f;
    float own = emitters_pdf(scene, origin.position, origin.tolerance, ray.direction,
                             origin.total_importance);
    return emitted_radiance(si) * power_heuristic(origin.pdf, own);
}

// The shadow ray for a light sample. `ray` goes where `ls` says, and `weight` is for each unit of
// radiance that arrives.
ShadowRay shadow_ray_to(const SceneData* scene, SampledLight chosen, LightSample ls, Ray ray,
                        float glass_side, bool passes_panes, float3 weight) {
    bool is_emitter = HAS_EMITTERS && ls.kind == EMITTER_LIGHT,
         is_near = ls.kind == POINT_LIGHT || ls.kind == AREA_LIGHT;
    float end = is_near ? shadow_distance(scene, chosen.index, ls.cone, ray) : scene->view.range;
    RayQuery query = {end, glass_side, is_emitter ? WANTS_SURFACE : WANTS_ANY_HIT, passes_panes};
    return make_shadow_ray(ray, query, is_emitter ? weight : weight * ls.radiance);
}
