// Classic shading, and the passes that show one property of the first hit.

// For a camera ray, where glass is as opaque as the rest.
Sight look(const Stage* stage, Ray ray) {
    return look_along(stage, ray, (Gaze){stage->view.range, OUTSIDE, true, true});
}

// A medium is a surface here, or is not there.
Sight first_hit(const Stage* stage, Voxels voxels, Ray ray, Sampler sampler, Film* film) {
    Sight sight = look(stage, ray);
    sight = veiled(sight, veil_before(stage, voxels, ray, sight, sampler, 0), ray);
    expose(film, sight, NO_VEIL);
    return sight;
}

float3 classic_light(const Stage* stage, Voxels voxels, Ray ray, Sight sight) {
    if (!sight.found) return 1.0f;
    if (sight.is_within) return inner_wall(sight, ray);

    float3 light = rsqrt(3.0f);
    float cosine = dot(sight.normal, light);
    float lit = cosine > 0.0f && !is_blocked(stage, leave(sight, light)) ? cosine : 0.0f;
    if (MEDIUM_COUNT > 0 && lit > 0.0f)
        lit *= clearness(stage, voxels, leave(sight, light), FAR_AWAY, 0.5f);
    return min(sight.albedo * (0.4f + lit), 1.0f);
}

float3 shade_classic(const Stage* stage, Voxels voxels, Ray ray, Sampler sampler, Film* film) {
    Sight sight = look(stage, ray);
    Veil veil = veil_before(stage, voxels, ray, sight, sampler, 0);
    expose(film, sight, veil);
    return veil.light.xyz + veil.light.w * classic_light(stage, voxels, ray, sight);
}

float3 shade_mask(const Stage* stage, Voxels voxels, Ray ray, Sampler sampler, Film* film) {
    return first_hit(stage, voxels, ray, sampler, film).found ? 1.0f : 0.0f;
}

// As a share of the view's far distance.
float3 shade_depth(const Stage* stage, Voxels voxels, Ray ray, Sampler sampler, Film* film) {
    Sight sight = first_hit(stage, voxels, ray, sampler, film);
    return sight.found ? min(sight.t / stage->view.far, 1.0f) : 1.0f;
}

float3 shade_normal(const Stage* stage, Voxels voxels, Ray ray, Sampler sampler, Film* film) {
    Sight sight = first_hit(stage, voxels, ray, sampler, film);
    return sight.found ? 0.5f + 0.5f * sight.normal : 0.0f;
}

float3 shade_albedo(const Stage* stage, Voxels voxels, Ray ray, Sampler sampler, Film* film) {
    Sight sight = look(stage, ray);
    Veil veil = veil_before(stage, voxels, ray, sight, sampler, 0);
    veil.light.xyz = veil.albedo.xyz;
    expose(film, sight, veil);
    return veil.albedo.xyz + veil.light.w * sight.albedo;
}

float3 shade_steps(const Stage* stage, Voxels voxels, Ray ray, Sampler sampler, Film* film) {
    return (float)first_hit(stage, voxels, ray, sampler, film).steps;
}
