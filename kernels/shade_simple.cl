// Classic shading, and the passes that show one property of the first hit.

float3 shade_classic(const Stage* stage, Ray ray, Sampler sampler, Film* film) {
    Sight sight = look(stage, ray, film);
    if (!sight.found) return 1.0f;
    if (sight.is_within) return inner_wall(sight, ray);

    float3 light = rsqrt(3.0f);
    float cosine = dot(sight.normal, light);
    float lit = cosine > 0.0f && !is_blocked(stage, leave(sight, light)) ? cosine : 0.0f;
    return min(sight.albedo * (0.4f + lit), 1.0f);
}

float3 shade_mask(const Stage* stage, Ray ray, Sampler sampler, Film* film) {
    return look(stage, ray, film).found ? 1.0f : 0.0f;
}

// As a share of the view's far distance.
float3 shade_depth(const Stage* stage, Ray ray, Sampler sampler, Film* film) {
    Sight sight = look(stage, ray, film);
    return sight.found ? min(sight.t / stage->view.far, 1.0f) : 1.0f;
}

float3 shade_normal(const Stage* stage, Ray ray, Sampler sampler, Film* film) {
    Sight sight = look(stage, ray, film);
    return sight.found ? 0.5f + 0.5f * sight.normal : 0.0f;
}

float3 shade_albedo(const Stage* stage, Ray ray, Sampler sampler, Film* film) {
    return look(stage, ray, film).albedo;
}

float3 shade_steps(const Stage* stage, Ray ray, Sampler sampler, Film* film) {
    return (float)look(stage, ray, film).steps;
}
