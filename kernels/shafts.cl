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

bool is_among_glow(const Stage* stage, float3 p) {
    for (uint index = 0; HAS_GLOW && index < light_count(stage); index++) {
        if (is_aimless(stage, index, beam_at(stage, index, p))) return true;
    }
    return false;
}

float3 shafts(const Stage* stage, Ray ray, Sight sight, Sampler sampler) {
    float2 u = sobol(sampler, FOR_SHAFT_POINT), towards = sobol(sampler, FOR_SHAFT_LIGHT);
    float fog = stage->sky.fog, scattered = sight.found ? -expm1(-fog * sight.t) : 1.0f;
    float t = -log1p(-u.x * scattered) / fog;
    float3 p = point_on(ray, t);

    // Where glowing shapes give no aim, this share of rays looks for them in any direction.
    float blind = is_among_glow(stage, p) ? 0.5f : 0.0f;
    Choice choice = choose_light(stage, p, max(u.y - blind, 0.0f) / (1.0f - blind));
    if (u.y >= blind && choice.importance <= 0.0f) return 0.0f;
    Aim aim = {within_cone(ray.direction, -1.0f, towards), 0.0f, 0.0f, GLOW};
    if (u.y >= blind) aim = aim_at(stage, choice, p, towards);
    if (u.y < blind) aim.density = glow_density(stage, p, aim.direction, choice.total);
    aim.density = mix(aim.density, aim.kind == GLOW ? 0.25f * M_1_PI_F : 0.0f, blind);
    // Fog has the rest of a picture's light in its own colour, and `preview` has suns for this.
    if (aim.kind == DOME)
        aim.radiance = IS_PATH ? aim.radiance - below_cap(stage, aim.radiance) : 0.0f;
    if (aim.kind == DOME && !(aim.density * largest(aim.radiance) > 0.0f)) return 0.0f;

    Ray to_light = {p, aim.direction, tolerance_at(ray, t), 4.0f * ULP};
    float share = stage->sky.shafts * scattered * phase(dot(ray.direction, aim.direction));
    return light_arriving(stage, choice, aim, to_light, OUTSIDE, fog) * (share / aim.density);
}
