// Path tracing (Kajiya, 1986): at each bounce, one ray to a light and one to go on with.

// What `sobol` is asked for. Each bounce has its own block of these.
#define FOR_PICKS 0u
#define FOR_LIGHT 1u
#define FOR_SCATTER 2u
#define FOR_SURVIVAL 3u
#define PURPOSES_PER_BOUNCE 4u
#define FOR_GLASS_POINTS 1003u

// Russian roulette starts after this many bounces.
#define SURE_BOUNCES 2u
// A ray that skims its surface takes hundreds of steps for little light. Below this cosine, few
// such rays are cast, and each counts for more.
#define SKIMMING 0.03f
// A bounce spread wider than about this many steradians blurs the surfaces after it.
#define DIFFUSING 0.25f

typedef struct {
    Ray ray;
    float3 weight, radiance;
    float3 absorption; // of the glass that it has last met
    float glass_side;
    // Of the last bounce: its place, the density of the ray's direction, and the lights' total
    // importance.
    float3 from;
    float density, total;
    float min_alpha;
    uint bounces;
} Path;

Path path_along(Ray ray) {
    return (Path){ray, 1.0f, 0.0f, 0.0f, OUTSIDE, 0.0f, 0.0f, 0.0f, SMOOTHEST_ALPHA, 0};
}

// `bounces` is how often the light has been scattered.
void gather(const Stage* stage, Path* path, float3 light, uint bounces) {
    float3 arriving = path->weight * light;
    float limit = stage->view.clamp, brightest = largest(arriving);
    path->radiance += bounces > 1 && brightest > limit ? arriving * (limit / brightest) : arriving;
}

// What the camera's own ray finds. Only a medium can have come before it.
void gather_first(Path* path, float3 light) {
    path->radiance = MEDIUM_COUNT > 0 ? path->radiance + path->weight * light : light;
}

float3 extinction_in(const Stage* stage, const Path* path, float glass_side) {
    return HAS_GLASS && glass_side == INSIDE ? path->absorption : stage->sky.fog;
}

// The side of glass that a ray from the surface is on.
float glass_side_towards(Sight sight, float3 direction) {
    return dot(sight.normal, direction) < 0.0f ? -sight.glass_side : sight.glass_side;
}

// What a ray that is `u` in a draw counts for; 0 if it is not to be cast.
float skimming_weight(Sight sight, float3 direction, float u) {
    float odds = min(fabs(dot(sight.normal, direction)) / SKIMMING, 1.0f);
    return u < odds ? reciprocal(odds) : 0.0f;
}

float3 direct_light(const Stage* stage, Voxels voxels, Path* path, Sight sight, const Bsdf* bsdf,
                    Choice choice, float2 u, float survival) {
    if (choice.importance <= 0.0f) return 0.0f;
    Aim aim = aim_at(stage, choice, sight.position, u);
    float4 scattered = scattering(bsdf, aim.direction);
    float weight =
        skimming_weight(sight, aim.direction, survival) * share_against(aim.density, scattered.w);
    if (!(aim.density > 0.0f && weight * largest(scattered.xyz) > 0.0f)) return 0.0f;

    float side = glass_side_towards(sight, aim.direction);
    Ray ray = cross_or_leave(sight, aim.direction);
    float3 light = light_arriving(stage, choice, aim, ray, side, extinction_in(stage, path, side));
    if (MEDIUM_COUNT > 0 && largest(light) > 0.0f) {
        float end = aim.kind == DOME ? FAR_AWAY : way_to_light(stage, choice.index, aim.beam, ray);
        light *= clearness(stage, voxels, ray, end, survival);
    }
    return light / aim.density * weight * scattered.xyz;
}

// Takes the path to its next surface and gathers the light there. Returns whether it goes on.
bool extend(const Stage* stage, Voxels voxels, Path* path, Sampler sampler, Film* film) {
    const View* view = &stage->view;
    bool is_first = path->bounces == 0;
    Ray ray = path->ray;
    Sight sight = look_along(stage, ray, (Gaze){view->range, path->glass_side, is_first, true});
    if (HAS_GLASS) {
        float u = sobol(sampler, FOR_GLASS_POINTS + path->bounces).x;
        path->absorption = absorption_to(stage, ray, sight, path->absorption, is_first, u);
    }
    float3 extinction = extinction_in(stage, path, sight.glass_side);

    // Even an idle call costs some scenes a seventh of their time on NVIDIA.
    Veil veil = NO_VEIL;
    if (MEDIUM_COUNT > 0) veil = veil_before(stage, voxels, ray, sight, sampler, path->bounces);
    bool is_in_air = !HAS_GLASS || sight.glass_side == OUTSIDE;
    if (MEDIUM_COUNT > 0) veil.light.xyz = dimmed(stage, veil, ray, extinction, is_in_air);
    if (is_first) expose(film, sight, veil);
    if (MEDIUM_COUNT > 0) {
        gather(stage, path, veil.light.xyz, path->bounces + 1);
        path->weight *= veil.light.w;
        if (veil.light.w == 0.0f) return false;
    }

    if (is_first) {
        if (is_walled_in(sight)) return gather_first(path, inner_wall(sight, ray)), false;
        float3 seen = sight.found ? emitted(sight) * transmittance(extinction, sight.t)
                                  : backdrop(stage, ray.direction);
        gather_first(path, HAS_SHAFTS ? seen + shafts(stage, ray, sight, sampler) : seen);
    } else {
        float3 found =
            lights_along(stage, path->from, ray, sight, path->density, path->total, extinction);
        gather(stage, path, found, path->bounces);
    }
    if (!sight.found) return false;

    float3 clear = transmittance(extinction, sight.t);
    if (stage->sky.fog > 0.0f && is_in_air) {
        path->radiance += path->weight * (1.0f - clear) * fog_radiance(stage, ray.direction);
    }
    path->weight *= clear;
    if (path->bounces == view->bounces) return false;

    uint purposes = path->bounces++ * PURPOSES_PER_BOUNCE;
    float2 picks = sobol(sampler, purposes + FOR_PICKS),
           survivals = sobol(sampler, purposes + FOR_SURVIVAL);
    Bsdf bsdf = bsdf_of(stage, sight, -ray.direction, path->min_alpha);
    Choice choice = choose_light(stage, sight.position, picks.x);
    float2 u = sobol(sampler, purposes + FOR_LIGHT);
    gather(stage, path, direct_light(stage, voxels, path, sight, &bsdf, choice, u, survivals.x),
           path->bounces);

    float3 direction = scatter(&bsdf, picks.y, sobol(sampler, purposes + FOR_SCATTER));
    float4 scattered = scattering(&bsdf, direction);
    if (!(scattered.w > 0.0f) || all(direction == 0.0f)) return false;
    path->weight *= scattered.xyz / scattered.w;
    float odds = path->bounces > SURE_BOUNCES ? min(largest(path->weight), 1.0f)
                                              : largest(path->weight) > 0.0f;
    if (survivals.y >= odds) return false;
    path->weight /= odds;

    // Light that comes to a matt surface by way of a smooth one is found too seldom to converge
    // (Kaplanyan and Dachsbacher, "Path Space Regularization", 2013).
    path->min_alpha =
        max(path->min_alpha, view->caustic_alpha * saturated(1.0f - DIFFUSING * scattered.w));
    path->from = sight.position, path->density = scattered.w, path->total = choice.total;
    path->glass_side = glass_side_towards(sight, direction);
    path->ray = cross_or_leave(sight, direction);
    return true;
}

float3 shade_path(const Stage* stage, Voxels voxels, Ray ray, Sampler sampler, Film* film) {
    Path path = path_along(ray);
    while (extend(stage, voxels, &path, sampler, film)) {
    }
    return path.radiance;
}
