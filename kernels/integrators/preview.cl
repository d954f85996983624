// Approximates path tracing in real time. Shadows, occlusion and reflections all come from rays and
// not from the SDF's values, so the grid's cells do not show.

#include "integrators/transport.cl"
#include "shading/ambient_probe.cl"
#include "shading/preview_lighting.cl"
#include "shading/spawn_ray.cl"

// What counts as a mirror: its least reflectance, and the most blur.
#define BRIGHT 0.25f
#define SHARP_ALPHA 0.2f
// The share of ambient light that an occluder is taken to pass on, before its albedo.
#define OCCLUDED_LIGHT 0.35f
// Indoors it is more, as the ambient light is itself a mean over walls that occlude each other.
#define OCCLUDED_LIGHT_INDOORS 0.8f
// With local lights, the occlusion ray goes this many times as far. What it meets is taken to be
// lit by them.
#define ROOM_RANGES 4.0f
// How many mean free paths light is taken to travel beneath a surface, on average.
#define SUBSURFACE_REACH 4.0f
#define MAX_GLASS_HITS 12u
// A glint with less than this share of its light's irradiance gets a shadow ray only now and then.
#define FAINT_GLINT 0.003f

// The dimensions of `sample_2d`. Each bounce has its own block of these.
#define DIMENSION_OCCLUSION 0u
#define DIMENSION_REFLECTION 1u
#define DIMENSION_CHOICE 2u
#define DIMENSION_FIRST_LIGHT 3u
#define DIMENSIONS_PER_BOUNCE 16u
// The dimensions of `sobol_2d`: three at each surface of glass.
#define DIMENSION_FIRST_GLASS_HIT 0u
#define DIMENSION_LAYERS 500u

typedef struct {
    Transport transport;
    uint bounces, glass_hits; // before the last surface
    float min_alpha;
    // The square of the index around the path, over that around the camera. It dims emitters alone:
    // other light has been made stronger by as much on its way into the glass.
    float eta_scale;

    // The last surface, and the lights that have yet to get a shadow ray from it.
    SurfacePoint point;
    PreviewBrdf brdf;
    uint next_light, end_light;
    bool heeds_glass;
    float subsurface_reach; // how much of a solid its shadow rays pass

    // The ray that leaves that surface, and the share of its reflection that the ray stands for.
    float3 direction;
    float traced;
    bool leaves_glass;
} Path;

void begin_path(Path* path) {
    begin_transport(&path->transport);
    path->bounces = path->glass_hits = path->next_light = path->end_light = 0;
    path->min_alpha = 1e-3f, path->eta_scale = 1.0f;
}

uint first_dimension(const Path* path) { return path->bounces * DIMENSIONS_PER_BOUNCE; }

float next_min_alpha(const Path* path) {
    if (HAS_GLASS && path->leaves_glass) return path->min_alpha;
    return max(path->min_alpha, min(6.0f * path->brdf.alpha, 0.35f));
}

// The throughput of the last surface's reflection.
float3 reflected_throughput(const Path* path) {
    const PreviewBrdf* brdf = &path->brdf;
    return gloss_of(brdf) * path->transport.throughput *
           mean_fresnel(brdf->f0, brdf->cos_theta_o, brdf->alpha);
}

// In a faint or a blurred reflection, the hue of a shadow goes unseen, so one light's ray stands
// for them all.
bool shares_shadow_ray(const Path* path) {
    return path->bounces > 0 &&
           (max_component(path->transport.throughput) < BRIGHT || path->min_alpha > SHARP_ALPHA);
}

// A sharp reflection shows an emitter itself, so its local light has that much less of a highlight.
float highlight_share(const SceneData* scene, uint index, float traced, float next_alpha) {
    bool is_shown =
        HAS_EMITTERS && light_kind(scene, index) == EMITTER_LIGHT && next_alpha <= SHARP_ALPHA;
    return is_shown ? 1.0f - traced : 1.0f;
}

// Picks one light in proportion to the irradiance that it gives a surface.
uint sample_light_by_irradiance(const SceneData* scene, SurfacePoint point, float u) {
    uint chosen = 0;
    float total = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < light_count(scene); index++) {
        LightCone cone = light_cone(scene, index, point.position);
        float light = max_component(cone.irradiance) * max(dot(point.normal, cone.axis), 1e-3f);
        total += light;
        float share = light / max(total, FLT_MIN);
        if (u < share) chosen = index;
        u = u < share ? u / share : (u - share) / (1.0f - share);
    }
    return chosen;
}

// Russian roulette for a shadow ray from glass, most of which shows no glint. Returns the factor on
// the ray's weight, or 0.
float glint_roulette(const Path* path, float3 glint, float3 irradiance, Sampler sampler) {
    float survival = fast_divide(max_component(glint), FAINT_GLINT * max_component(irradiance));
    float u = sample_2d(sampler, first_dimension(path) + DIMENSION_CHOICE).y;
    return u < survival ? reciprocal(min(survival, 1.0f)) : 0.0f;
}

// The ray from the last surface to the next light, if any is left.
static ShadowRay next_shadow_ray(const SceneData* scene, Path* path, Sampler sampler) {
    if (path->next_light >= path->end_light) return NO_SHADOW_RAY;
    SurfacePoint point = path->point;
    uint dimension = first_dimension(path) + DIMENSION_FIRST_LIGHT, index = path->next_light++;
    if (is_probing(scene) && is_traced_from_light(scene, index, point.position))
        return IDLE_SHADOW_RAY;
    bool is_shared = shares_shadow_ray(path);
    uint end = is_shared ? light_count(scene) : index + 1;
    PreviewLight light;
    float3 sum = 0.0f, irradiance = 0.0f;
#pragma unroll 1
    for (uint own = is_shared ? 0 : index; own < end; own++) {
        PreviewLight each = sample_preview_light(scene, own, point, sampler, dimension + own);
        float gloss = highlight_share(scene, own, path->traced, next_min_alpha(path));
        sum += direct_radiance(scene, own, each, point, &path->brdf, gloss);
        irradiance += each.cone.irradiance;
        if (own == index) light = each;
    }
    if (HAS_GLASS && path->leaves_glass) sum *= glint_roulette(path, sum, irradiance, sampler);
    bool is_from_behind = dot(point.normal, light.direction) <= 0.0f;
    bool is_translucent = HAS_SUBSURFACE && path->brdf.subsurface > 0.0f;
    if ((is_from_behind && !is_translucent) || !(max_component(sum) > 0.0f)) return IDLE_SHADOW_RAY;

    Ray ray = spawn_loose_ray(point, light.direction, disc_radius(light.cone));
    // Light gets through the solid if that is thinner than the reach.
    if (is_translucent && is_from_behind)
        ray = (Ray){point.position + path->subsurface_reach * light.direction, light.direction,
                    point.tolerance, 4.0f * ULP};
    float glass_side = path->heeds_glass ? OUTSIDE : IGNORES_GLASS;
    RayQuery query = {shadow_distance(scene, index, light.cone, ray), glass_side, WANTS_ANY_HIT};
    return (ShadowRay){ray, query, path->transport.throughput * sum};
}

// Sends a ray on from glass, one way or the other. `path->brdf` is that of its glints.
static void scatter_at_glass(Path* path, SurfaceInteraction si, Sampler sampler, uint dimension) {
    float3 normal = si.point.normal, wo = path->brdf.wo;
    float3 wm = sample_visible_normal(normal, wo, path->brdf.alpha, sobol_2d(sampler, dimension));
    float u = sobol_2d(sampler, dimension + 1).x;
    path->direction = sample_dielectric(normal, wm, wo, eta_of(si), u);
    if (dot(path->direction, normal) < 0.0f) path->eta_scale *= square(eta_of(si));
    path->traced = 1.0f, path->leaves_glass = true, path->heeds_glass = false;
    if (si.is_inside) path->end_light = 0;
}

// Chooses the reflection's direction, and how much of the reflection is traced.
static void sample_reflection(Path* path, Sampler sampler) {
    const PreviewBrdf* brdf = &path->brdf;
    float3 normal = path->point.normal;
    // Only a mirror seen in a mirror is bright and sharp enough for a second bounce.
    bool is_bright_mirror =
        max_component(reflected_throughput(path)) >= BRIGHT && brdf->alpha <= SHARP_ALPHA;
    path->traced =
        path->bounces == 0 || (path->bounces == 1 && is_bright_mirror) ? traced_share(brdf) : 0.0f;

    float2 u = sample_2d(sampler, first_dimension(path) + DIMENSION_REFLECTION);
    float3 direction = reflect(brdf->wo, sample_visible_normal(normal, brdf->wo, brdf->alpha, u));
    // Light that a microfacet sends into the surface comes out again from another.
    path->direction = normalized(direction - 2.0f * min(dot(direction, normal), 0.0f) * normal);
}

static void choose_lights(const SceneData* scene, Path* path, Sampler sampler) {
    float2 u = sample_2d(sampler, first_dimension(path) + DIMENSION_CHOICE);
    bool is_shared = shares_shadow_ray(path);
    path->next_light = is_shared ? sample_light_by_irradiance(scene, path->point, u.x) : 0;
    path->end_light = min(is_shared ? path->next_light + 1 : UINT_MAX, light_count(scene));
    path->heeds_glass = HAS_GLASS && path->point.glass_side == OUTSIDE && u.y < GLASS_SHADOW;
}

float occluder_range(const SceneData* scene) {
    return (HAS_LOCAL_LIGHTS ? ROOM_RANGES : 1.0f) * scene->view.occlusion_range;
}

// An endless emitter has no local light, so the occlusion ray goes on until it finds a surface.
bool seeks_endless_emitters(const SceneData* scene) {
    return HAS_EMITTERS && scene->lighting.has_endless_emitters;
}

// A ray from fog to an emitter wants a surface too, but it heeds glass.
bool is_occlusion_ray(RayQuery query) {
    return query.wants == WANTS_DISTANCE ||
           (HAS_EMITTERS && query.wants == WANTS_SURFACE && query.glass_side == IGNORES_GLASS);
}

// Adds the ambient light that the surface is sure of. Returns the occlusion ray for the rest.
static ShadowRay sample_ambient_light(const SceneData* scene, Path* path, float3 albedo,
                                      Sampler sampler) {
    SurfacePoint point = path->point;
    float2 u = sample_2d(sampler, first_dimension(path) + DIMENSION_OCCLUSION);
    float3 direction = sample_cosine_hemisphere(point.normal, u), light = 0.0f;
    float4 indoors = indoor_ambient(scene);
#pragma unroll 1
    for (int lobe = 0; lobe < 1 + (path->traced < 1.0f); lobe++) {
        float3 share = lobe ? (1.0f - path->traced) * reflected_throughput(path)
                            : path->transport.throughput * path->brdf.diffuse;
        Ray ray = spawn_ray(point, lobe ? path->direction : direction);
        light += share * mix(unoccluded_radiance(scene, ray), indoors.xyz, indoors.w);
    }
    bool casts = path->bounces == 0 && max_component(path->brdf.diffuse) > 0.0f;
    float3 sure =
        casts ? mix(OCCLUDED_LIGHT, OCCLUDED_LIGHT_INDOORS, indoors.w) * albedo * light : light;
    path->transport.radiance += sure;

    bool seeks_emitter = seeks_endless_emitters(scene);
    float range = seeks_emitter ? scene->view.range : occluder_range(scene);
    RayQuery query = {casts ? range : -1.0f, IGNORES_GLASS,
                      seeks_emitter ? WANTS_SURFACE : WANTS_DISTANCE};
    return (ShadowRay){spawn_loose_ray(point, direction, 1.0f), query, light - sure};
}

// Records a wall that the probe has met, and returns the ray that looks for the sky from there. The
// probe takes all that a wall reflects to be diffuse.
static ShadowRay probe_wall(const SceneData* scene, Path* path, Sampler sampler) {
    PreviewBrdf* brdf = &path->brdf;
    brdf->diffuse += brdf->f0, brdf->f0 = 0.0f, brdf->alpha = 1.0f;
    record_wall(scene, sampler.pixel, path->point.position, brdf->cos_theta_o, brdf->diffuse);
    float2 u = sample_2d(sampler, DIMENSION_OCCLUSION);
    Ray ray = spawn_loose_ray(path->point, sample_cosine_hemisphere(path->point.normal, u), 1.0f);
    RayQuery query = {scene->view.range, IGNORES_GLASS, WANTS_DISTANCE};
    return (ShadowRay){ray, query, sky_radiance(scene, ray.direction)};
}

// Occluders count for less the further they are, and for nothing beyond the view's range.
static void receive_occlusion_ray(const SceneData* scene, Path* path, Ray ray,
                                  SurfaceInteraction occluder, Sampler sampler) {
    Transport* transport = &path->transport;
    if (is_probing(scene)) {
        record_sky(scene, sampler.pixel, occluder.found, transport->weight);
        return;
    }
    float distance = fast_divide(occluder.t, scene->view.occlusion_range);
    transport->radiance +=
        transport->weight * (occluder.found ? min(square(distance), 1.0f) : 1.0f);
    if (!HAS_LOCAL_LIGHTS || !occluder.found) return;
    float3 light = 0.0f;
    if (occluder.t <= occluder_range(scene)) light = bounced_light(scene, path->point.position);
    // A plane's light is in the ambient light already.
    if (seeks_endless_emitters(scene) && !is_plane(scene, occluder) && is_endless(scene, occluder))
        light +=
            native_exp(-scene->lighting.fog * optical_length(scene, ray, occluder.t, OUTSIDE)) *
            emitted_radiance(occluder);
    transport->radiance +=
        transport->throughput * path->brdf.diffuse * (1.0f - indoor_ambient(scene).w) * light;
}

// Takes in the end of a camera ray or a reflection, and returns the occlusion ray from there.
static ShadowRay scatter(const SceneData* scene, Path* path, Ray ray, SurfaceInteraction si,
                         Sampler sampler) {
    Transport* transport = &path->transport;
    path->point = si.point, path->traced = 0.0f, path->leaves_glass = false;
    if (is_extinct(transport)) return NO_SHADOW_RAY;

    uint glass_dimension = DIMENSION_FIRST_GLASS_HIT + 3 * path->glass_hits;
    float glass_share = si.material.transmission * (1.0f - si.material.metallic);
    bool is_glass = si.is_glass && sobol_2d(sampler, glass_dimension + 2).x < glass_share;
    if (!si.found || (is_glass && path->glass_hits == MAX_GLASS_HITS)) {
        bool is_direct = HAS_ENVIRONMENT_MAP && transport->depth == 1;
        float3 sky = is_direct ? background_radiance(scene, ray.direction)
                               : sky_radiance(scene, ray.direction);
        return transport->radiance += transport->throughput * sky, NO_SHADOW_RAY;
    }
    if (is_inside_solid(si)) {
        transport->radiance += transport->throughput * interior_radiance(si, ray);
        return NO_SHADOW_RAY;
    }
    // An emitter's local light gives its highlight in a blurred reflection, and all its light to
    // the probe. An endless shape has no local light.
    if (HAS_EMITTERS &&
        (is_probing(scene) ? is_endless(scene, si) : path->min_alpha <= SHARP_ALPHA))
        transport->radiance += transport->throughput * emitted_radiance(si) / path->eta_scale;

    if (is_glass) {
        si.material.albedo = 0.0f;
        si.material.specular = square((si.material.ior - 1.0f) / (si.material.ior + 1.0f)) / 0.08f;
    }
    float2 u =
        HAS_COAT || HAS_SUBSURFACE ? sobol_2d(sampler, DIMENSION_LAYERS + path->bounces) : 0.0f;
    path->brdf = preview_brdf(si, ray, path->min_alpha, u.x);
    if (HAS_SUBSURFACE)
        path->subsurface_reach =
            -SUBSURFACE_REACH * rare_param(si.material, subsurface_depth) * native_log(1.0f - u.y);
    choose_lights(scene, path, sampler);
    if (is_glass) return scatter_at_glass(path, si, sampler, glass_dimension), NO_SHADOW_RAY;
    if (is_probing(scene)) return probe_wall(scene, path, sampler);
    sample_reflection(path, sampler);
    return sample_ambient_light(scene, path, si.material.albedo, sampler);
}

// Starts the ray that leaves the last surface, and returns whether there is one.
static bool cast_next_ray(const SceneData* scene, Path* path, Cast* cast) {
    if (path->traced == 0.0f) return false;
    SurfacePoint point = path->point;
    RayQuery query = {scene->view.range, point.glass_side, WANTS_INTERIOR};
    Ray ray;
    if (HAS_GLASS && path->leaves_glass) {
        ray = spawn_ray_either_side(point, path->direction);
        query.glass_side = glass_side_towards(point, path->direction);
        path->glass_hits++;
    } else {
        // A blurred reflection needs no exact hits.
        float alpha = path->brdf.alpha, angle = max(scene->view.pixel_tolerance, 0.02f * alpha);
        ray = widen_ray(spawn_loose_ray(point, path->direction, alpha), point, angle);
        path->transport.throughput = path->traced * reflected_throughput(path);
        path->min_alpha = next_min_alpha(path);
        path->bounces++;
    }
    begin_cast(cast, ray, query);
    return max_component(path->transport.throughput) > 0.0f;
}

bool continue_path(const SceneData* scene, Voxels voxels, Path* path, Cast* cast, Sampler sampler,
                   FirstHit* first_hit) {
    SurfaceInteraction si = interaction_in_glass(scene, cast);
    ShadowRay shadow = NO_SHADOW_RAY;
    if (!path->transport.is_casting_shadow) {
        cross_segment(scene, voxels, &path->transport, cast->ray, si, sampler, first_hit);
        shadow = scatter(scene, path, cast->ray, si, sampler);
    } else if (is_occlusion_ray(cast->query)) {
        receive_occlusion_ray(scene, path, cast->ray, si, sampler);
    } else {
        if (pass_shadow_ray(&path->transport, cast, cross_pane(scene, cast, si))) return true;
        receive_shadow_ray(scene, voxels, &path->transport, cast, si, sampler, first_hit);
    }
    if (!is_to_be_cast(shadow)) shadow = next_shadow_ray(scene, path, sampler);
    if (cast_shadow_ray(&path->transport, cast, shadow) || cast_next_ray(scene, path, cast))
        return true;
    if (is_probing(scene)) record_direct_light(scene, sampler.pixel, path->transport.radiance);
    return false;
}
