// Approximates path tracing in real time. Shadows, occlusion and reflections all come from rays and
// not from the SDF's values, so the grid's cells do not show.

#include "film/first_hit.cl"
#include "shading/absorption.cl"
#include "shading/fog_shafts.cl"
#include "shading/preview_brdf.cl"
#include "shading/spawn_ray.cl"
#include "shading/volume_march.cl"

// What counts as a mirror: its least reflectance, and the most blur.
#define BRIGHT 0.25f
#define SHARP_ALPHA 0.2f
// The share of ambient light that an occluder is taken to pass on, before its albedo.
#define OCCLUDED_LIGHT 0.35f
// With local lights, the occlusion ray goes this many times as far. What it meets is taken to be
// lit by them, and to send on this share.
#define ROOM_RANGES 4.0f
#define BOUNCED_LIGHT 0.7f
// The share of light that glass is taken to keep from its shadow.
#define GLASS_SHADOW 0.4f
#define MAX_GLASS_HITS 12u

// The dimensions of `sample_2d`. Each bounce has its own block of these.
#define DIMENSION_OCCLUSION 0u
#define DIMENSION_REFLECTION 1u
#define DIMENSION_CHOICE 2u
#define DIMENSION_FIRST_LIGHT 3u
#define DIMENSIONS_PER_BOUNCE 16u
// The dimensions of `sobol_2d`: three at each surface of glass.
#define DIMENSION_FIRST_GLASS_HIT 0u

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

// A scene has at most 32 local lights, besides its suns and emitters.
#if HAS_LOCAL_LIGHTS && !HAS_AREA_LIGHTS_ONLY
typedef ulong LightSet;
#else
typedef uint LightSet;
#endif

typedef struct {
    LightSet lights; // a bit for each that shines on the point
    float openness;  // to ambient light, from 0 to 1
    bool is_enclosed;
} Visibility;

// A sharp reflection shows an emitter itself, so its local light has that much less of a highlight.
float highlight_share(const SceneData* scene, uint index, float traced, float next_alpha) {
    bool is_shown =
        HAS_EMITTERS && light_kind(scene, index) == EMITTER_LIGHT && next_alpha <= SHARP_ALPHA;
    return is_shown ? 1.0f - traced : 1.0f;
}

// Picks one light in proportion to the irradiance that it gives a surface.
uint sample_light_by_irradiance(const SceneData* scene, SurfaceInteraction si, float u) {
    uint chosen = 0;
    float total = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < light_count(scene); index++) {
        LightCone cone = light_cone(scene, index, si.position);
        float light = max_component(cone.irradiance) * max(dot(si.normal, cone.axis), 1e-3f);
        total += light;
        float share = light / max(total, FLT_MIN);
        if (u < share) chosen = index;
        u = u < share ? u / share : (u - share) / (1.0f - share);
    }
    return chosen;
}

// Casts a ray to each light, and one along `ambient` if the point `wants_occlusion`. Occluders on
// that one count for less the further they are, and for nothing beyond the view's range. Where the
// point `shares_shadow_ray`, one light's ray stands for them all. One loop does it all, so that the
// marcher is compiled once.
Visibility visibility(const SceneData* scene, Voxels voxels, SurfaceInteraction si, float3 ambient,
                      bool wants_occlusion, bool shares_shadow_ray, Sampler sampler,
                      uint dimension) {
    uint count = light_count(scene);
    uint first = shares_shadow_ray
                     ? sample_light_by_irradiance(
                           scene, si, sample_2d(sampler, dimension + DIMENSION_CHOICE).x)
                     : 0;
    uint end = shares_shadow_ray ? min(first + 1, count) : count + wants_occlusion;
    bool heeds_glass = HAS_GLASS && si.glass_side == OUTSIDE &&
                       sample_2d(sampler, dimension + DIMENSION_CHOICE).y < GLASS_SHADOW;
    Visibility visible = {0, 1.0f};
#pragma unroll 1
    for (uint index = first; index < end; index++) {
        bool is_light = index < count;
        LightCone cone =
            is_light ? light_cone(scene, index, si.position) : (LightCone){ambient, 1.0f};
        float3 direction =
            is_light
                ? sample_cone(cone, sample_2d(sampler, dimension + DIMENSION_FIRST_LIGHT + index))
                : ambient;
        if (dot(si.normal, direction) <= 0.0f) continue;

        Ray ray = spawn_loose_ray(si, direction, disc_radius(cone));
        float near = scene->view.occlusion_range;
        float range = is_light ? shadow_distance(scene, index, cone, ray)
                               : (HAS_LOCAL_LIGHTS ? ROOM_RANGES : 1.0f) * near;
        Hit hit = {false};
#pragma unroll 1
        for (int part = 0; part <= (is_light && heeds_glass) && !hit.found; part++) {
            hit = intersect_sdf(sdf_of(scene, part), ray, range, OUTSIDE);
        }
        if (MEDIUM_COUNT > 0 && is_light && !hit.found) {
            float2 u = sample_2d(sampler, DIMENSION_MEDIA - 1 - dimension - index);
            hit.found = u.x >= volume_shadow(scene, voxels, ray, range, u.y);
        }
        if (is_light && !hit.found)
            visible.lights |= shares_shadow_ray ? ~(LightSet)0 : (LightSet)1 << index;
        if (!is_light && hit.found)
            visible.openness = min(square(hit.t / near), 1.0f), visible.is_enclosed = true;
    }
    return visible;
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

// Sends a ray on from glass, one way or the other, and returns the glints there.
float3 scatter_at_glass(const SceneData* scene, SurfaceInteraction si, Ray* ray, float min_alpha,
                        Sampler sampler, uint dimension) {
    si.material.albedo = 0.0f,
    si.material.specular = square((si.material.ior - 1.0f) / (si.material.ior + 1.0f)) / 0.08f;
    PreviewBrdf brdf = preview_brdf(si, *ray, min_alpha);
    float3 glints = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < light_count(scene) && !si.is_inside; index++) {
        LightCone cone = light_cone(scene, index, si.position);
        glints += highlight_share(scene, index, 1.0f, min_alpha) * cone.irradiance *
                  highlight(cone, si.normal, brdf);
    }
    float3 wm = sample_visible_normal(si.normal, brdf.wo, brdf.alpha, sobol_2d(sampler, dimension));
    float index = si.is_inside ? reciprocal(si.material.ior) : si.material.ior,
          u = sobol_2d(sampler, dimension + 1).x;
    *ray = spawn_ray_either_side(si, sample_dielectric(si.normal, wm, brdf.wo, index, u));
    return glints;
}

float3 li_preview(const SceneData* scene, Voxels voxels, Ray ray, Sampler sampler,
                  FirstHit* first_hit) {
    float3 radiance = 0.0f, throughput = 1.0f, sigma_a = 0.0f;
    float min_alpha = 1e-3f, glass_side = OUTSIDE;
#pragma unroll 1
    for (uint bounce = 0, glass_hits = 0;; bounce++) {
        SurfaceInteraction si =
            intersect(scene, ray, (RayQuery){scene->view.range, glass_side, true, true});
        VolumeResult volume = sample_volumes(scene, voxels, ray, si, sampler, bounce + glass_hits);
        if (MEDIUM_COUNT > 0) {
            bool is_in_air = !HAS_GLASS || si.glass_side == OUTSIDE;
            float3 extinction = is_in_air ? scene->lighting.fog : sigma_a;
            volume.radiance.xyz = attenuate_volume(scene, volume, ray, extinction, is_in_air);
        }
        if (bounce + glass_hits == 0) write_aovs(first_hit, si, volume);
        if (MEDIUM_COUNT > 0) {
            radiance += throughput * volume.radiance.xyz,
                throughput *= volume_transmittance(volume);
            if (volume_transmittance(volume) == 0.0f) return radiance;
        }
        if (HAS_SHAFTS && bounce + glass_hits == 0)
            radiance += throughput * fog_shafts(scene, ray, si, sampler);
        if (!si.found) {
            bool is_direct = HAS_ENVIRONMENT_MAP && bounce + glass_hits == 0;
            return radiance + throughput * (is_direct ? background_radiance(scene, ray.direction)
                                                      : sky_radiance(scene, ray.direction));
        }
        if (is_inside_solid(si)) return radiance + throughput * interior_radiance(si, ray);

        uint glass_dimension = DIMENSION_FIRST_GLASS_HIT + 3 * glass_hits;
        float2 u_glass = sobol_2d(sampler, glass_dimension + 2);
        sigma_a = absorption_to(scene, ray, si, sigma_a, bounce + glass_hits == 0, u_glass.y);
        glass_side = si.glass_side;
        if (HAS_GLASS && glass_side == INSIDE) {
            throughput *= transmittance(sigma_a, si.t);
        } else {
            float fog_transmittance = native_exp(-scene->lighting.fog * si.t);
            radiance +=
                throughput * (1.0f - fog_transmittance) * fog_radiance(scene, ray.direction);
            throughput *= fog_transmittance;
        }
        // In a blurred reflection, an emitter's local light gives its highlight.
        if (HAS_EMITTERS && min_alpha <= SHARP_ALPHA) radiance += throughput * emitted_radiance(si);

        if (si.is_glass && u_glass.x < si.material.transmission * (1.0f - si.material.metallic)) {
            if (glass_hits++ == MAX_GLASS_HITS)
                return radiance + throughput * sky_radiance(scene, ray.direction);
            radiance +=
                throughput * scatter_at_glass(scene, si, &ray, min_alpha, sampler, glass_dimension);
            if (dot(ray.direction, si.normal) < 0.0f) glass_side = -glass_side;
            bounce--;
            continue;
        }

        PreviewBrdf brdf = preview_brdf(si, ray, min_alpha);
        uint dimension = bounce * DIMENSIONS_PER_BOUNCE;
        // Only a mirror seen in a mirror is bright and sharp enough for a second bounce.
        float3 reflected = throughput * mean_fresnel(brdf.f0, brdf.cos_theta_o, brdf.alpha);
        bool may_bounce = bounce == 0 || (bounce == 1 && max_component(reflected) >= BRIGHT &&
                                          brdf.alpha <= SHARP_ALPHA);
        float traced = may_bounce ? traced_share(brdf) : 0.0f;
        float next_alpha = max(min_alpha, min(6.0f * brdf.alpha, 0.35f));

        float3 ambient = sample_cosine_hemisphere(
            si.normal, sample_2d(sampler, dimension + DIMENSION_OCCLUSION));
        bool wants_occlusion = bounce == 0 && max_component(brdf.diffuse) > 0.0f;
        // In a faint or a blurred reflection, the hue of a shadow goes unseen.
        bool shares_shadow_ray =
            bounce > 0 && (max_component(throughput) < BRIGHT || min_alpha > SHARP_ALPHA);
        Visibility visible = visibility(scene, voxels, si, ambient, wants_occlusion,
                                        shares_shadow_ray, sampler, dimension);
#pragma unroll 1
        for (uint index = 0; index < light_count(scene); index++) {
            if (!(visible.lights >> index & 1u)) continue;
            float2 u = sample_2d(sampler, dimension + DIMENSION_FIRST_LIGHT + index);
            float gloss = highlight_share(scene, index, traced, next_alpha);
            radiance += throughput * direct_radiance(light_cone(scene, index, si.position),
                                                     si.normal, brdf, gloss, u);
        }
        if (HAS_LOCAL_LIGHTS && visible.is_enclosed)
            radiance += throughput * brdf.diffuse * bounced_light(scene, si.position);

        float2 u = sample_2d(sampler, dimension + DIMENSION_REFLECTION);
        float3 direction =
            reflect(brdf.wo, sample_visible_normal(si.normal, brdf.wo, brdf.alpha, u));
        // Light that a microfacet sends into the surface comes out again from another.
        direction = normalized(direction - 2.0f * min(dot(direction, si.normal), 0.0f) * si.normal);

        float3 ambient_factor =
            mix(OCCLUDED_LIGHT * si.material.albedo, (float3)(1.0f), visible.openness);
#pragma unroll 1
        for (int lobe = 0; lobe < 1 + (traced < 1.0f); lobe++) {
            float3 share = lobe ? (1.0f - traced) * reflected : throughput * brdf.diffuse;
            radiance += share * ambient_factor *
                        unoccluded_radiance(scene, spawn_ray(si, lobe ? direction : ambient));
        }

        throughput = traced * reflected;
        if (max_component(throughput) <= 0.0f) return radiance;
        min_alpha = next_alpha;
        // A blurred reflection needs no exact hits.
        float angle = max(scene->view.pixel_tolerance, 0.02f * brdf.alpha);
        ray = widen_ray(spawn_loose_ray(si, direction, brdf.alpha), si, angle);
    }
}
