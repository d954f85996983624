// The light that the preview integrator takes for granted, and casts no ray for.

#include "shading/environment.cl"
#include "shading/preview_brdf.cl"

// What a surface near a local light is taken to send on of it.
#define BOUNCED_LIGHT 0.7f

float3 sky_radiance(const SceneData* scene, float3 direction) {
    return capped_radiance(scene, environment_radiance(scene, direction));
}

// What an unobstructed ray brings back: the sky, or a plane as the sky and the lights fall on it.
float3 unoccluded_radiance(const SceneData* scene, Ray ray) {
    Hit hit = intersect_planes(&scene->sdf, ray, scene->view.range);
    if (!hit.found) return sky_radiance(scene, ray.direction);

    Surface plane = surface_of_plane(&scene->sdf, hit.plane, point_on(ray, hit.t), ray.tolerance);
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
