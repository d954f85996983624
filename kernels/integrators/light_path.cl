// The ambient probe's paths from local lights. Rays from the eye seldom meet the bright patch
// beside a lamp, and never one that is hidden. A light path bounces once, and counts if the eye
// sees where it lands. This is light tracing (Dutré et al., 1993), with all the walls in view as
// one pixel.

#include "common/kernel.cl"
#include "common/sampler.cl"
#include "shading/ambient_probe.cl"
#include "shading/emitter.cl"
#include "shading/shadow_ray.cl"
#include "shading/spawn_ray.cl"

// A light path's tolerance, as a share of its light's distance and as an angle. It does not follow
// the pixels, since a lamp may be nearer to its wall than one of those is wide.
#define LIGHT_PATH_TOLERANCE 3e-4f
#define LIGHT_PATH_SPREAD 1e-3f
// From so many radii away, all of an emitter's proxies are seen from one direction.
#define VIEWER_RADII 1e3f

#define DIMENSION_LIGHT_POINT 0u
#define DIMENSION_LIGHT_BOUNCE 1u
#define DIMENSION_LIGHT_MEDIA 2u

typedef struct {
    float3 origin;
    float3 intensity; // of the whole light, on average
} LightEmission;

// A point from which a light shines in a direction, `margin` clear of it.
LightEmission sample_le(const SceneData* scene, uint index, float3 direction, float margin,
                        float2 u) {
    LocalLight light = local_light(scene, index);
    float3 centre = light.centre.xyz, intensity = light.emission.xyz;
    float radius = local_light_radius(light);
    if (light_kind(scene, index) == AREA_LIGHT) {
        float3 area = cross(light.width.xyz, light.height.xyz);
        centre += (u.x - 0.5f) * light.width.xyz + (u.y - 0.5f) * light.height.xyz;
        return (LightEmission){centre + margin * normalized(area),
                               intensity * max(dot(area, direction), 0.0f)};
    }
    if (HAS_EMITTERS && light_kind(scene, index) == EMITTER_LIGHT) {
        float pmf;
        float3 viewer = centre + VIEWER_RADII * radius * direction;
        global const EmitterNode* root = emitter_root(scene, index);
        global const EmitterNode* proxy = choose_proxy(root, viewer, &u, &pmf);
        intensity *= fast_divide(proxy->intensity, max(pmf * root->intensity, FLT_MIN));
        centre = proxy->centre.xyz, radius = emitter_node_radius(*proxy);
        if (!proxy->is_ball) {
            BoxView box = view_box(proxy, viewer, margin);
            float3 sides = box.half_sides, on_face = sample_box_face(box, u) * sides;
            float silhouette = dot(box.weights, (float3)(1.0f)) / length_3d(box.point);
            return (LightEmission){centre + from_box_axes(proxy, on_face),
                                   intensity * silhouette / (2.0f * dot(sides, sides.yzx))};
        }
    }
    return (LightEmission){centre + (radius + margin) * direction, intensity};
}

// The first ray of a path, with its power.
ShadowRay begin_light_path(const SceneData* scene, uint index, Sampler sampler) {
    uint path = sampler.index, lights = scene->lighting.local_light_count;
    uint paths = (PROBE_RAYS - 1 - path % lights) / lights + 1;
    float3 direction = fibonacci_direction(path / lights, paths);
    float distance = length_3d(local_light(scene, index).centre.xyz - scene->view.eye.xyz);
    float tolerance = LIGHT_PATH_TOLERANCE * distance + view_eye_error(scene->view);
    LightEmission emission = sample_le(scene, index, direction, PROXY_MARGIN * tolerance,
                                       sobol_2d(sampler, DIMENSION_LIGHT_POINT));
    return (ShadowRay){{emission.origin, direction, tolerance, LIGHT_PATH_SPREAD},
                       {scene->view.range, IGNORES_GLASS, WANTS_SURFACE},
                       4.0f * M_PI_F / paths * emission.intensity};
}

// The ray from a wall to the eye. Its weight is the radiance that `power` there gives all the walls
// in view, times their area as the probe counts it.
ShadowRay connect_to_eye(const SceneData* scene, SurfacePoint point, float3 power) {
    float distance = max(length_3d(scene->view.eye.xyz - point.position), 1e-15f);
    float3 direction = (scene->view.eye.xyz - point.position) / distance;
    float cosine = dot(point.normal, direction);
    float rays_per_area = PROBE_RAYS * cosine / (4.0f * M_PI_F * square(distance));
    return make_shadow_ray(
        spawn_loose_ray(point, direction, 0.1f), (RayQuery){distance, IGNORES_GLASS, WANTS_ANY_HIT},
        M_1_PI_F * rays_per_area * counted_area(scene, distance, cosine) * power);
}

// Adds one path to each of the probe's samples.
KERNEL void trace_light_paths(SCENE_PARAMETERS, View view) {
    const SceneData scene = SCENE_DATA;
    Sampler sampler = {(uint2)(0), get_global_id(0)};
    if (!is_probing(&scene) || lighting.local_light_count == 0 || sampler.index >= PROBE_RAYS)
        return;
    // The local lights take turns among the paths.
    uint index = sun_count(&scene) + sampler.index % lighting.local_light_count;
    ShadowRay next = begin_light_path(&scene, index, sampler);
#pragma unroll 1
    for (uint depth = 0; is_to_be_cast(next); depth++) {
        Cast cast;
        begin_cast(&cast, next.ray, next.query);
        finish_cast(&scene, &cast);
        SurfaceInteraction si = interaction_of(&scene, &cast);
        if (depth == 2 && !si.found && all(next.weight < 1e16f))
            probe_samples[sampler.index].incoming.xyz += next.weight;
        // A hit at the very start is in the wall that a lamp is sunk into.
        if (depth == 2 || !si.found || si.t <= 0.0f) return;

        MediaShadow media = {sobol_2d(sampler, DIMENSION_LIGHT_MEDIA + depth).x, 1.0f};
        next.weight *=
            transmittance_along(&scene, voxels, next.ray, si.t, OUTSIDE, lighting.fog, media);
        if (depth == 1) {
            next = connect_to_eye(&scene, si.point, next.weight);
        } else if (is_traced_from_light(&scene, index, si.point.position)) {
            float2 u = sobol_2d(sampler, DIMENSION_LIGHT_BOUNCE);
            next.ray =
                spawn_loose_ray(si.point, sample_cosine_hemisphere(si.point.normal, u), 1.0f);
            next.weight *= si.material.albedo;
        } else {
            return;
        }
    }
}
