// Path tracing (Kajiya, 1986): at each bounce, one light sample and one BSDF sample.

#include "integrators/transport.cl"
#include "shading/bsdf.cl"
#include "shading/spawn_ray.cl"

// The sampler's dimensions. Each bounce has its own block of these.
#define DIMENSION_CHOICES 0u
#define DIMENSION_LIGHT 1u
#define DIMENSION_BSDF 2u
#define DIMENSION_ROULETTE 3u
#define DIMENSIONS_PER_BOUNCE 4u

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
    uint passes_panes; // whether the rays from that surface do
    float eta_scale;   // undoes what refraction has done to the throughput
} Path;

void begin_path(Path* path) {
    begin_transport(&path->transport), path->min_alpha = SMOOTHEST_ALPHA, path->eta_scale = 1.0f;
}

// Russian roulette for a grazing ray. Returns its weight, or 0 if it is not to be cast.
float skimming_weight(SurfacePoint point, float3 direction, float u) {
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
    float3 on_the_way = lights_on_segment(scene, voxels, origin, ray, start, si, extinction,
                                          media_shadow_u(transport, sampler));
#if HAS_GUIDES
    if (seeks_guide && bounces == 1)
        add_guide_color(first_hit->guides, at_start * on_the_way, false);
#endif
    float3 at_end = light_at_end(scene, origin, ray, si);
    add_radiance(scene, transport, at_start * on_the_way + transport->throughput * at_end, bounces);
}

// Scatters a ray at `si`, and returns the shadow ray from there.
static ShadowRay scatter(const SceneData* scene, Path* path, Ray ray, SurfaceInteraction si,
                         Sampler sampler) {
    uint bounces = path->transport.depth - 1;
    path->point = si.point, path->pdf = 0.0f;
    if (!si.found || bounces == scene->view.bounces || (bounces == 0 && is_inside_solid(si)) ||
        (MEDIUM_COUNT > 0 && max_component(path->transport.throughput) == 0.0f))
        return NO_SHADOW_RAY;

    uint dimension = bounces * DIMENSIONS_PER_BOUNCE;
    float2 u_choice = sobol_2d(sampler, dimension + DIMENSION_CHOICES),
           u_roulette = sobol_2d(sampler, dimension + DIMENSION_ROULETTE);
    Bsdf bsdf = make_bsdf(scene, si, -ray.direction, path->min_alpha);
    if (HAS_GLASS && bsdf.glass > 0.0f && bsdf.alpha < GLINT_ALPHA &&
        si.point.glass_side == OUTSIDE &&
        is_towards_light(scene, si.point.position, reflect(bsdf.wo, bsdf.normal)))
        bsdf.reflection_bias = GLINT_BIAS;
    SampledLight chosen = sample_light(scene, si.point.position, u_choice.x);
    path->total_importance = chosen.total_importance;
    path->passes_panes = HAS_PANES && (bsdf.diffuse_pmf > 0.0f || bsdf.alpha > SHARP_ALPHA);
    ShadowRay shadow = sample_direct_light(
        scene, path, &bsdf, chosen, sobol_2d(sampler, dimension + DIMENSION_LIGHT), u_roulette.x);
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

bool continue_path(const SceneData* scene, Voxels voxels, Path* path, Cast* cast, Sampler sampler,
                   FirstHit* first_hit) {
    SurfaceInteraction si = interaction_in_glass(scene, cast);
    ShadowRay shadow = NO_SHADOW_RAY;
    PaneCrossing pane = cross_pane(scene, cast, si);
    if (path->transport.is_casting_shadow) {
        if (pass_shadow_ray(&path->transport, cast, pane)) return true;
        receive_shadow_ray(scene, voxels, &path->transport, cast, si, sampler);
    } else {
        gather_light(scene, voxels, path, cast->ray, cast->start, si, sampler, first_hit);
        if (pass_pane(&path->transport, cast, pane, &si, sampler)) return true;
        shadow = scatter(scene, path, cast->ray, si, sampler);
        if (!REFILLS && !is_to_be_cast(shadow) && path->pdf != 0.0f) shadow = IDLE_SHADOW_RAY;
    }
    if (cast_shadow_ray(&path->transport, cast, shadow)) return true;
    if (path->pdf == 0.0f) return false;

    float glass_side = glass_side_towards(path->point, path->direction);
    begin_cast(cast, spawn_ray_either_side(path->point, path->direction),
               (RayQuery){scene->view.range, glass_side, WANTS_SURFACE, path->passes_panes});
    return true;
}
