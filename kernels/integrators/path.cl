// Path tracing (Kajiya, 1986): at each bounce, one light sample and one BSDF sample.

#include "integrators/transport.cl"
#include "shading/bsdf.cl"
#include "shading/random_walk.cl"
#include "shading/scattering_albedo.cl"
#include "shading/spawn_ray.cl"

// The sampler's dimensions. Each bounce has its own block of these.
#define DIMENSION_CHOICES 0u
#define DIMENSION_LIGHT 1u
#define DIMENSION_BSDF 2u
#define DIMENSION_ROULETTE 3u
#define DIMENSIONS_PER_BOUNCE 4u
// The end of a random walk has a second set of blocks.
#define DIMENSION_WALK_EXITS 0x8000u

// Russian roulette starts after this many bounces.
#define SURE_BOUNCES 2u
// A ray that skims its surface takes hundreds of steps for little light. Below this cosine, few
// such rays are cast, and each counts for more.
#define SKIMMING 0.03f
// A bounce spread wider than about this many steradians blurs the surfaces after it.
#define DIFFUSING 0.25f
// Rays from a surface that is smoother than this show a sharp picture, so panes refract them.
#define SHARP_ALPHA 0.01f
#define DIMENSION_PANES 2000u
#define DIMENSION_COLLISIONS 0x1000000u
#define MAX_FREE_BOUNCES 160u
// Glass reflects a twentieth of a lamp, yet that outshines what lies behind it. So where glass that
// is smoother than GLINT_ALPHA mirrors a light, at least this share of rays is reflected.
#define GLINT_BIAS 0.5f
#define GLINT_ALPHA 0.03f

typedef struct {
    Transport transport;
    SurfacePoint point; // on the last surface
    float3 direction;   // of the ray that leaves it
    float pdf;          // of that direction, or 0 if the path ends there
    float total_importance, min_alpha;
    uint free_bounces; // in media, of which each run counts as one bounce
    uint passes_panes; // whether the rays from that surface do
    float eta_scale;   // undoes what refraction has done to the throughput
#if HAS_SUBSURFACE
    Walk walk;
#endif
} Path;

void begin_path(Path* path) {
    begin_transport(&path->transport), path->min_alpha = SMOOTHEST_ALPHA, path->eta_scale = 1.0f;
    path->free_bounces = 0;
#if HAS_SUBSURFACE
    path->walk.steps = 0;
#endif
}

// Russian roulette for a grazing ray. Returns its weight, or 0 if it is not to be cast.
float skimming_weight(SurfacePoint point, float3 direction, float u) {
    if (is_in_medium(point.normal)) return 1.0f;
    float probability = min(fabs(dot(point.normal, direction)) / SKIMMING, 1.0f);
    return u < probability ? reciprocal(probability) : 0.0f;
}

static ShadowRay sample_direct_light(const SceneData* scene, const Path* path, const Bsdf* bsdf,
                                     SampledLight chosen, float2 u, float u_roulette) {
    if (chosen.importance <= 0.0f) return NO_SHADOW_RAY;
    SurfacePoint point = path->point;
    LightSample ls = sample_li(scene, chosen, point.position, point.tolerance, u);
    if (!(ls.pdf > 0.0f)) return NO_SHADOW_RAY;
    BsdfEval eval = bsdf_eval(bsdf, ls.direction);
    float weight = skimming_weight(point, ls.direction, u_roulette) *
                   power_heuristic(ls.pdf, eval.pdf) * reciprocal(ls.pdf);
    return shadow_ray_to(scene, chosen, ls, spawn_ray_either_side(point, ls.direction),
                         glass_side_towards(point, ls.direction), path->passes_panes,
                         path->transport.throughput * weight * eval.f_cos);
}

// Chooses the direction that the path goes on in, unless Russian roulette ends it.
static void sample_bounce(const SceneData* scene, Path* path, const Bsdf* bsdf, float u_lobe,
                          float2 u, float u_roulette) {
    float3 direction = bsdf_sample(bsdf, u_lobe, u);
    BsdfEval eval = bsdf_eval(bsdf, direction);
    if (!(eval.pdf > 0.0f) || all(direction == 0.0f)) return;
    float3 throughput = path->transport.throughput * eval.f_cos * reciprocal(eval.pdf);
    if (HAS_GLASS && dot(direction, bsdf->normal) < 0.0f) path->eta_scale *= square(bsdf->eta);
    float strength = max_component(throughput) * path->eta_scale;
    float probability =
        path->transport.depth > SURE_BOUNCES ? min(strength, 1.0f) : strength > 0.0f;
    if (u_roulette >= probability) return;
    path->transport.throughput = throughput * reciprocal(probability);
    path->direction = direction, path->pdf = eval.pdf;

    // Light that comes to a matt surface by way of a smooth one is found too seldom to converge
    // (Kaplanyan and Dachsbacher, "Path Space Regularization", 2013).
    path->min_alpha =
        max(path->min_alpha, scene->view.caustic_alpha * saturate(1.0f - DIFFUSING * eval.pdf));
}

// Gathers the light on a ray's way from `start` to `si`, and at it.
static void gather_light(const SceneData* scene, Voxels voxels, Path* path, Ray ray, float start,
                         SurfaceInteraction si, Sampler sampler, FirstHit* first_hit) {
    Transport* transport = &path->transport;
    uint bounces = transport->depth, seeks_guide = transport->seeks_guide;
    float3 at_start = transport->throughput;
    Ray piece = ray;
    SurfaceInteraction end = si;
    if (HAS_PANES) piece.origin = point_on(ray, start), end.t -= start;
    cross_segment(scene, voxels, transport, piece, end, sampler, first_hit);
    if (bounces == 0) {
        float3 seen = is_inside_solid(si) ? interior_radiance(si, ray)
                      : si.found          ? emitted_radiance(si)
                                          : background_radiance(scene, ray.direction);
        transport->radiance += transport->throughput * seen;
        return;
    }
    BsdfOrigin origin = {path->point.position, path->pdf, path->total_importance,
                         path->point.tolerance};
    float3 extinction = extinction_in(scene, si.point.glass_side, transport->absorption);
    // A ray that could have scattered has got through the media already.
    MediaShadow shadow =
        SCATTERS_IN_MEDIA ? (MediaShadow){0.0f, 0.0f} : media_shadow(scene, transport, sampler);
    float3 on_the_way =
        lights_on_segment(scene, voxels, origin, ray, start, si, extinction, shadow);
#if HAS_GUIDES
    if (seeks_guide && bounces == 1)
        add_guide_color(first_hit->guides, at_start * on_the_way, false);
#endif
    float3 at_end = light_at_end(scene, origin, ray, si);
    add_radiance(scene, transport, at_start * on_the_way + transport->throughput * at_end, bounces);
}

#if SCATTERS_IN_MEDIA
// Ends a segment where it scatters in a medium, if it does before `si`.
static void collide(const SceneData* scene, Voxels voxels, Path* path, const Cast* cast,
                    SurfaceInteraction* si, Sampler sampler) {
    Transport* transport = &path->transport;
    Ray piece = cast->ray;
    piece.origin = point_on(cast->ray, cast->start);
    float2 u = sobol_2d(sampler, DIMENSION_COLLISIONS + transport->depth * MAX_PANES + cast->panes);
    VolumeResult volume =
        march_volumes(scene, voxels, piece, si->found ? si->t - cast->start : FAR_AWAY, u,
                      FINDS_COLLISION, media_density(scene, transport));
    if (volume_transmittance(volume) > 0.0f || !(volume.albedo.w > 0.0f)) {
        transport->collisions = 0;
        return;
    }
    path->free_bounces += transport->collisions++ > 0;
    float t = cast->start + volume_distance(volume), side = si->point.glass_side;
    si->point = (SurfacePoint){
        point_on(cast->ray, t), (float3)(0.0f), tolerance_at(cast->ray, t), 1.0f, side, side};
    si->material = (SurfaceParams){volume.albedo.xyz, .roughness = 1.0f};
    si->t = t, si->found = true, si->is_inside = si->is_glass = false,
    si->leaf = FIRST_MEDIUM + volume.medium;
}

static Bsdf phase_function(const SceneData* scene, const Transport* transport, Ray ray,
                           SurfaceInteraction si) {
    float g = scene->media[si.leaf - FIRST_MEDIUM].anisotropy;
    // This keeps the product of the density and 1 - g as it was.
    g = 1.0f - (1.0f - g) / media_density(scene, transport);
    return (Bsdf){(float3)(0.0f), -ray.direction, .alpha = 1.0f,
                  .diffuse = scattering_albedo(si.material.albedo, g), .anisotropy = g};
}
#endif

// Scatters a ray at `si`, and returns the shadow ray from there.
static ShadowRay scatter(const SceneData* scene, Path* path, Ray ray, SurfaceInteraction si,
                         Sampler sampler, uint first_dimension) {
    uint bounces = path->transport.depth - 1;
    path->point = si.point, path->pdf = 0.0f;
    uint free_bounces = SCATTERS_IN_MEDIA ? path->free_bounces : 0;
    if (!si.found ||
        bounces - free_bounces >= scene->view.bounces + (path->transport.collisions > 1) ||
        free_bounces > MAX_FREE_BOUNCES || (bounces == 0 && is_inside_solid(si)) ||
        is_extinct(&path->transport))
        return NO_SHADOW_RAY;

    uint dimension = first_dimension + bounces * DIMENSIONS_PER_BOUNCE;
    float2 u_choice = sobol_2d(sampler, dimension + DIMENSION_CHOICES),
           u_roulette = sobol_2d(sampler, dimension + DIMENSION_ROULETTE);
    Bsdf bsdf = make_bsdf(scene, si, -ray.direction, path->min_alpha);
#if SCATTERS_IN_MEDIA
    if (is_in_medium(si.point.normal)) bsdf = phase_function(scene, &path->transport, ray, si);
#endif
    if (HAS_GLASS && bsdf.glass > 0.0f && bsdf.alpha < GLINT_ALPHA &&
        si.point.glass_side == OUTSIDE &&
        is_towards_light(scene, si.point.position, reflect(bsdf.wo, bsdf.normal)))
        bsdf.reflection_bias = GLINT_BIAS;
    SampledLight chosen = sample_light(scene, si.point.position, u_choice.x);
    path->total_importance = chosen.total_importance;
    path->passes_panes = HAS_PANES && (bsdf.diffuse_pmf > 0.0f || bsdf.alpha > SHARP_ALPHA);
    ShadowRay shadow = sample_direct_light(
        scene, path, &bsdf, chosen, sobol_2d(sampler, dimension + DIMENSION_LIGHT), u_roulette.x);
#if HAS_SUBSURFACE
    float weight = subsurface_weight(&bsdf, u_choice.y);
    if (weight > 0.0f) {
        path->walk = (Walk){scattering_albedo(si.material.albedo, 0.0f),
                            si.material.subsurface_depth, MAX_WALK_STEPS, is_plane(scene, si)};
        // Flights that are shorter than the tolerance could not tell the sides apart.
        if (path->walk.mean_free_path < 8.0f * si.point.tolerance || si.is_glass)
            path->walk.steps = 1, path->walk.albedo = 1.0f,
            path->transport.throughput *= si.material.albedo;
        path->transport.throughput *= weight;
        return shadow;
    }
#endif
    sample_bounce(scene, path, &bsdf, u_choice.y, sobol_2d(sampler, dimension + DIMENSION_BSDF),
                  u_roulette.y);
    return shadow;
}

// Lets a ray go on through a pane, which counts as no bounce, and returns whether it does.
// Otherwise it makes a mirror of the pane.
static bool pass_pane(Transport* transport, Cast* cast, PaneCrossing pane, SurfaceInteraction* si,
                      Sampler sampler) {
    if (!HAS_PANES || pane.exit == 0.0f) return false;
    float through = max_component(pane.transmittance);
    float probability = through / (through + max_component(pane.reflectance));
    uint dimension = DIMENSION_PANES + transport->depth * MAX_PANES + cast->panes;
    if (sobol_2d(sampler, dimension).x < probability) {
        transport->throughput *= pane.transmittance / probability, transport->depth--;
        continue_cast(cast, pane.exit);
        return true;
    }
    transport->throughput *= pane.reflectance / (1.0f - probability);
    si->is_glass = false, si->material.albedo = 1.0f, si->material.metallic = 1.0f;
    return false;
}

#define WALK_GOES_ON 0u
#define WALK_IS_ABSORBED 1u
#define WALK_HAS_LEFT 2u

#if HAS_SUBSURFACE
// Takes in the end of a flight. A walk that has left the solid sets `si` to where it has.
static uint continue_walk(Path* path, Cast* cast, SurfaceInteraction* si, Sampler sampler) {
    Transport* transport = &path->transport;
    if (!si->found && --path->walk.steps > 0) {
        bool survives =
            scatter_walk(&path->walk, cast, &transport->throughput, sampler, transport->depth);
        return survives ? WALK_GOES_ON : WALK_IS_ABSORBED;
    }
    SurfacePoint point = path->point;
    if (!si->found) transport->throughput *= return_from_the_deep(path->walk.albedo);
    // A surface that is met from outside belongs to something else, which is sunk in the solid.
    if (si->found && si->is_inside)
        point.position = si->point.position, point.normal = -si->point.normal;
    path->walk.steps = 0, *si = walk_exit(point);
    return WALK_HAS_LEFT;
}
#endif

bool continue_path(const SceneData* scene, Voxels voxels, Path* path, Cast* cast, Sampler sampler,
                   FirstHit* first_hit) {
    SurfaceInteraction si = interaction_in_glass(scene, cast);
    ShadowRay shadow = NO_SHADOW_RAY;
#if SCATTERS_IN_MEDIA
    // A walk's flights ignore glass, and are in no medium.
    if (!path->transport.is_casting_shadow && cast->query.glass_side != IGNORES_GLASS)
        collide(scene, voxels, path, cast, &si, sampler);
#endif
    PaneCrossing pane = cross_pane(scene, cast, si);
    if (path->transport.is_casting_shadow) {
        if (pass_shadow_ray(&path->transport, cast, pane)) return true;
        receive_shadow_ray(scene, voxels, &path->transport, cast, si, sampler, first_hit);
    } else {
        Ray ray = cast->ray;
        bool has_walked = false;
#if HAS_SUBSURFACE
        has_walked = path->walk.steps > 0;
        uint outcome = has_walked ? continue_walk(path, cast, &si, sampler) : WALK_HAS_LEFT;
        if (outcome != WALK_HAS_LEFT) return outcome == WALK_GOES_ON;
        if (has_walked) ray.direction = -si.point.normal;
#endif
        if (!has_walked) {
            gather_light(scene, voxels, path, ray, cast->start, si, sampler, first_hit);
            if (pass_pane(&path->transport, cast, pane, &si, sampler)) return true;
        }
        shadow = scatter(scene, path, ray, si, sampler, has_walked ? DIMENSION_WALK_EXITS : 0);
        if (!REFILLS && !is_to_be_cast(shadow) && path->pdf != 0.0f) shadow = IDLE_SHADOW_RAY;
    }
    if (cast_shadow_ray(&path->transport, cast, shadow)) return true;
#if HAS_SUBSURFACE
    if (path->walk.steps > 0)
        return begin_walk(&path->walk, cast, path->point, sampler, path->transport.depth), true;
#endif
    if (path->pdf == 0.0f) return false;

    float glass_side = glass_side_towards(path->point, path->direction);
    begin_cast(cast, spawn_ray_either_side(path->point, path->direction),
               (RayQuery){scene->view.range, glass_side, WANTS_SURFACE, path->passes_panes});
    return true;
}
