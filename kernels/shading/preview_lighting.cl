// The lights as the preview integrator sees them, and the light that it casts no ray for.

#include "common/sampler.cl"
#include "shading/environment.cl"
#include "shading/preview_brdf.cl"
#include "shading/preview_emitter.cl"

// What a surface near a local light is taken to send on of it.
#define BOUNCED_LIGHT 0.7f
// The share of subsurface light that is taken to come out evenly on all sides.
#define WRAPPED_LIGHT 0.35f
#define DIMENSION_EMITTERS 3000u

typedef struct {
    LightCone cone;   // of the light, or of the part of an emitter that stands for all of it
    float3 direction; // a sample of that
} PreviewLight;

PreviewLight sample_preview_light(const SceneData* scene, uint index, SurfacePoint point,
                                  Sampler sampler, uint dimension) {
    LightCone cone = light_cone(scene, index, point.position);
    float2 u = sample_2d(sampler, dimension);
    if (HAS_EMITTERS && light_kind(scene, index) == EMITTER_LIGHT) {
        // A few of those points bunch along one axis, which a long strip would show as noise.
        if (!emitter_root(scene, index)->is_ball)
            u = sobol_2d(sampler, DIMENSION_EMITTERS + dimension);
        cone = sample_emitter_cone(scene, index, point, &u);
    }
    return (PreviewLight){cone, sample_cone(cone, u)};
}

// What a point reflects of a light that shines on it. `gloss` is the share of the highlight.
float3 direct_radiance(const SceneData* scene, uint index, PreviewLight light, SurfacePoint point,
                       const PreviewBrdf* brdf, float gloss) {
    // Away from the terminator the disc's centre gives the mean cosine, with no noise.
    float cosine = dot(point.normal, light.cone.axis);
    if (cosine < disc_radius(light.cone)) cosine = max(dot(point.normal, light.direction), 0.0f);
    // The highlight of a sampled part would speckle.
    LightCone whole = HAS_EMITTERS ? light_cone(scene, index, point.position) : light.cone;
    float3 share = cosine;
    // Light from beneath the surface hardly depends on the cosine, and is deeper in colour.
    if (HAS_SUBSURFACE)
        share = mix(share, (1.0f - WRAPPED_LIGHT) * cosine + WRAPPED_LIGHT * brdf->diffuse,
                    brdf->subsurface);
    return M_1_PI_F * share * light.cone.irradiance * brdf->diffuse +
           gloss * whole.irradiance * highlight(whole, point.normal, brdf);
}

// Whether a surface is a plane, or lies outside every emitter's ball.
bool is_endless(const SceneData* scene, SurfaceInteraction si) {
    if (is_plane(scene, si)) return true;
#pragma unroll 1
    for (uint index = 0; index < scene->lighting.local_light_count; index++) {
        LocalLight light = scene->local_lights[index];
        float reach = 1.01f * local_light_radius(light) + 2.0f * si.point.tolerance;
        bool is_in_ball = length_3d(light.centre.xyz - si.point.position) < reach;
        if (local_light_kind(light) == EMITTER_LIGHT && is_in_ball) return false;
    }
    return true;
}

float3 sky_radiance(const SceneData* scene, float3 direction) {
    return capped_radiance(scene, environment_radiance(scene, direction));
}

// What an unobstructed ray brings back: the sky, or a plane as the sky and the lights fall on it.
float3 unoccluded_radiance(const SceneData* scene, Ray ray) {
    Hit hit = intersect_planes(&scene->sdf, ray, scene->view.range);
    if (!hit.found) return sky_radiance(scene, ray.direction);

    Surface plane =
        bare_surface_of_plane(&scene->sdf, hit.plane, point_on(ray, hit.t), ray.tolerance);
    apply_layers(&plane, &scene->sdf, NO_TAPE, point_on(ray, hit.t), 0.0f);
    float3 normal = normalized(plane.gradient);
    float3 light = gradient_radiance(scene, 0.6f * normal);
    for (uint index = 0; index < light_count(scene); index++) {
        LightCone cone = light_cone(scene, index, point_on(ray, hit.t));
        light += M_1_PI_F * cone.irradiance * max(dot(normal, cone.axis), 0.0f);
    }
    return plane.material.albedo * (light + (HAS_EMITTERS ? plane.material.emission : 0.0f));
}

// The radiance of surfaces around `p`, as if each local light shone all ways.
float3 bounced_light(const SceneData* scene, float3 p) {
    float3 sum = 0.0f;
    for (uint index = 0; index < scene->lighting.local_light_count; index++) {
        LocalLight light = scene->local_lights[index];
        float3 offset = light.centre.xyz - p;
        float size = local_light_kind(light) == AREA_LIGHT
                         ? 0.25f * length_3d(cross(light.width.xyz, light.height.xyz))
                         : 1.0f;
        sum +=
            light.emission.xyz * size / (dot(offset, offset) + square(scene->view.occlusion_range));
    }
    return BOUNCED_LIGHT * M_1_PI_F * sum;
}
