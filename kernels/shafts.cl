// Shafts of light in fog: what one point of a camera ray scatters of one light.

#define FOR_SHAFT_POINT 1001u
#define FOR_SHAFT_LIGHT 1002u
// The mean cosine of scattering. Fog is brightest against the light.
#define FORWARDNESS 0.5f

// Henyey and Greenstein's.
float phase(float cosine) {
    float base = 1.0f + square(FORWARDNESS) - 2.0f * FORWARDNESS * cosine;
    return 0.25f * M_1_PI_F * (1.0f - square(FORWARDNESS)) / (base * root(base));
}

float3 shafts(const Stage* stage, Ray ray, Sight sight, Sampler sampler) {
    float2 u = sobol(sampler, FOR_SHAFT_POINT);
    float fog = stage->sky.fog, scattered = sight.found ? -expm1(-fog * sight.t) : 1.0f;
    float t = -log1p(-u.x * scattered) / fog;
    float3 p = point_on(ray, t);
    Choice choice = choose_light(stage, p, u.y);
    if (choice.importance <= 0.0f || choice.index == light_count(stage)) return 0.0f;

    Aim aim = aim_at(stage, choice, p, sobol(sampler, FOR_SHAFT_LIGHT));
    Ray towards = {p, aim.direction, tolerance_at(ray, t), 4.0f * ULP};
    float share = stage->sky.shafts * scattered * phase(dot(ray.direction, aim.direction));
    return light_arriving(stage, choice, aim, towards, OUTSIDE, fog) * (share / aim.density);
}
