// Path tracing (Kajiya, 1986): at each bounce, one light sample and one BSDF sample.

#include "film/first_hit.cl"
#include "shading/absorption.cl"
#include "shading/bsdf.cl"
#include "shading/fog_shafts.cl"
#include "shading/light_sampling.cl"
#include "shading/spawn_ray.cl"
#include "shading/volume_march.cl"

// The sampler's dimensions. Each bounce has its own block of these.
#define DIMENSION_CHOICES 0u
#define DIMENSION_LIGHT 1u
#define DIMENSION_BSDF 2u
#define DIMENSION_ROULETTE 3u
#define DIMENSIONS_PER_BOUNCE 4u
#define DIMENSION_GLASS_POINTS 1003u

// Russian roulette starts after this many bounces.
#define SURE_BOUNCES 2u
// A ray that skims its surface takes hundreds of steps for little light. Below this cosine, few
// such rays are cast, and each counts for more.
#define SKIMMING 0.03f
// A bounce spread wider than about this many steradians blurs the surfaces after it.
#define DIFFUSING 0.25f

typedef struct {
    Ray ray;
    float3 throughput, radiance;
    float3 absorption; // of the glass that it has last met
    float glass_side;
    // The last bounce's position, the PDF of the ray's direction, and the lights' total importance
    // there.
    float3 from;
    float pdf, total_importance;
    float min_alpha;
    uint bounces;
} Path;

Path begin_path(Ray ray) {
    return (Path){ray, 1.0f, 0.0f, 0.0f, OUTSIDE, 0.0f, 0.0f, 0.0f, SMOOTHEST_ALPHA, 0};
}

// `bounces` is how often the light has been scattered.
void add_radiance(const SceneData* scene, Path* path, float3 light, uint bounces) {
    float3 arriving = path->throughput * light;
    float limit = scene->view.clamp, brightest = max_component(arriving);
    path->radiance += bounces > 1 && brightest > limit ? arriving * (limit / brightest) : arriving;
}

// What the camera's own ray finds. Only a medium can have come before it.
void add_camera_radiance(Path* path, float3 light) {
    path->radiance = MEDIUM_COUNT > 0 ? path->radiance + path->throughput * light : light;
}

float3 extinction_in(const SceneData* scene, const Path* path, float glass_side) {
    return HAS_GLASS && glass_side == INSIDE ? path->absorption : scene->lighting.fog;
}

// The side of glass that a ray from the surface is on.
float glass_side_towards(SurfaceInteraction si, float3 direction) {
    return dot(si.normal, direction) < 0.0f ? -si.glass_side : si.glass_side;
}

// Russian roulette for a grazing ray. Returns its weight, or 0 if it is not to be cast.
float skimming_weight(SurfaceInteraction si, float3 direction, float u) {
    float probability = min(fabs(dot(si.normal, direction)) / SKIMMING, 1.0f);
    return u < probability ? reciprocal(probability) : 0.0f;
}

float3 sample_direct_light(const SceneData* scene, Voxels voxels, Path* path, SurfaceInteraction si,
                           const Bsdf* bsdf, SampledLight chosen, float2 u, float u_roulette) {
    if (chosen.importance <= 0.0f) return 0.0f;
    LightSample ls = sample_li(scene, chosen, si.position, u);
    BsdfEval eval = bsdf_eval(bsdf, ls.direction);
    float weight =
        skimming_weight(si, ls.direction, u_roulette) * power_heuristic(ls.pdf, eval.pdf);
    if (!(ls.pdf > 0.0f && weight * max_component(eval.f_cos) > 0.0f)) return 0.0f;

    float side = glass_side_towards(si, ls.direction);
    Ray ray = spawn_ray_either_side(si, ls.direction);
    float3 light =
        trace_light_sample(scene, chosen, ls, ray, side, extinction_in(scene, path, side));
    if (MEDIUM_COUNT > 0 && max_component(light) > 0.0f) {
        float end = ls.kind == ENVIRONMENT_LIGHT
                        ? FAR_AWAY
                        : shadow_distance(scene, chosen.index, ls.cone, ray);
        light *= volume_shadow(scene, voxels, ray, end, u_roulette);
    }
    return light / ls.pdf * weight * eval.f_cos;
}

// Takes the path to its next surface and gathers the light there. Returns whether it goes on.
bool extend_path(const SceneData* scene, Voxels voxels, Path* path, Sampler sampler,
                 FirstHit* first_hit) {
    const View* view = &scene->view;
    bool is_first = path->bounces == 0;
    Ray ray = path->ray;
    SurfaceInteraction si =
        intersect(scene, ray, (RayQuery){view->range, path->glass_side, is_first, true});
    if (HAS_GLASS) {
        float u = sobol_2d(sampler, DIMENSION_GLASS_POINTS + path->bounces).x;
        path->absorption = absorption_to(scene, ray, si, path->absorption, is_first, u);
    }
    float3 extinction = extinction_in(scene, path, si.glass_side);

    // Even an idle call costs some scenes a seventh of their time on NVIDIA.
    VolumeResult volume = NO_VOLUME;
    if (MEDIUM_COUNT > 0) volume = sample_volumes(scene, voxels, ray, si, sampler, path->bounces);
    bool is_in_air = !HAS_GLASS || si.glass_side == OUTSIDE;
    if (MEDIUM_COUNT > 0)
        volume.radiance.xyz = attenuate_volume(scene, volume, ray, extinction, is_in_air);
    if (is_first) write_aovs(first_hit, si, volume);
    if (MEDIUM_COUNT > 0) {
        add_radiance(scene, path, volume.radiance.xyz, path->bounces + 1);
        path->throughput *= volume_transmittance(volume);
        if (volume_transmittance(volume) == 0.0f) return false;
    }

    if (is_first) {
        if (is_inside_solid(si))
            return add_camera_radiance(path, interior_radiance(si, ray)), false;
        float3 seen = si.found ? emitted_radiance(si) * transmittance(extinction, si.t)
                               : background_radiance(scene, ray.direction);
        add_camera_radiance(path, HAS_SHAFTS ? seen + fog_shafts(scene, ray, si, sampler) : seen);
    } else {
        float3 found = radiance_from_bsdf_ray(scene, path->from, ray, si, path->pdf,
                                              path->total_importance, extinction);
        add_radiance(scene, path, found, path->bounces);
    }
    if (!si.found) return false;

    float3 segment_transmittance = transmittance(extinction, si.t);
    if (scene->lighting.fog > 0.0f && is_in_air) {
        path->radiance +=
            path->throughput * (1.0f - segment_transmittance) * fog_radiance(scene, ray.direction);
    }
    path->throughput *= segment_transmittance;
    if (path->bounces == view->bounces) return false;

    uint dimension = path->bounces++ * DIMENSIONS_PER_BOUNCE;
    float2 u_choice = sobol_2d(sampler, dimension + DIMENSION_CHOICES),
           u_roulette = sobol_2d(sampler, dimension + DIMENSION_ROULETTE);
    Bsdf bsdf = make_bsdf(scene, si, -ray.direction, path->min_alpha);
    SampledLight chosen = sample_light(scene, si.position, u_choice.x);
    float2 u = sobol_2d(sampler, dimension + DIMENSION_LIGHT);
    add_radiance(scene, path,
                 sample_direct_light(scene, voxels, path, si, &bsdf, chosen, u, u_roulette.x),
                 path->bounces);

    float3 direction =
        bsdf_sample(&bsdf, u_choice.y, sobol_2d(sampler, dimension + DIMENSION_BSDF));
    BsdfEval eval = bsdf_eval(&bsdf, direction);
    if (!(eval.pdf > 0.0f) || all(direction == 0.0f)) return false;
    path->throughput *= eval.f_cos / eval.pdf;
    float probability = path->bounces > SURE_BOUNCES ? min(max_component(path->throughput), 1.0f)
                                                     : max_component(path->throughput) > 0.0f;
    if (u_roulette.y >= probability) return false;
    path->throughput /= probability;

    // Light that comes to a matt surface by way of a smooth one is found too seldom to converge
    // (Kaplanyan and Dachsbacher, "Path Space Regularization", 2013).
    path->min_alpha =
        max(path->min_alpha, view->caustic_alpha * saturate(1.0f - DIFFUSING * eval.pdf));
    path->from = si.position, path->pdf = eval.pdf,
    path->total_importance = chosen.total_importance;
    path->glass_side = glass_side_towards(si, direction);
    path->ray = spawn_ray_either_side(si, direction);
    return true;
}

float3 li_path(const SceneData* scene, Voxels voxels, Ray ray, Sampler sampler,
               FirstHit* first_hit) {
    Path path = begin_path(ray);
    while (extend_path(scene, voxels, &path, sampler, first_hit)) {
    }
    return path.radiance;
}
