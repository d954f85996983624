// Chooses a light for a path to aim at, and weighs that against finding it by chance (Veach and
// Guibas, "Optimally Combining Sampling Techniques", 1995). A dome's picture is the last light.

// The power heuristic.
float share_against(float own_density, float other_density) {
    return reciprocal(1.0f + square(min(quotient(other_density, own_density), 1e18f)));
}

float beam_density(Beam beam) { return 0.5f * M_1_PI_F * reciprocal(beam.versine); }

float3 beam_radiance(Beam beam) {
    return beam.irradiance * (M_1_PI_F * reciprocal(squared_sine(beam)));
}

bool is_in_beam(Beam beam, float3 direction) {
    float3 aside = direction - beam.axis;
    return 0.5f * dot(aside, aside) < beam.versine;
}

// A ball around shapes gives no aim from within.
bool is_aimless(const Stage* stage, uint index, Beam beam) {
    return HAS_GLOW && kind_of_light(stage, index) == GLOW && beam.distance == 0.0f;
}

// Lights are chosen in proportion to this.
float importance(const Stage* stage, uint index, Beam beam) {
    return is_aimless(stage, index, beam) ? 0.0f : largest(beam.irradiance);
}

typedef struct {
    uint index;
    float importance, total;
} Choice;

Choice choose_light(const Stage* stage, float3 p, float u) {
    float of_dome = HAS_PICTURE ? stage->sky.tint.w : 0.0f;
    Choice choice = {light_count(stage), of_dome, of_dome};
#pragma unroll 1
    for (uint index = 0; index < light_count(stage); index++) {
        float own = importance(stage, index, beam_at(stage, index, p));
        choice.total += own;
        float share = own > 0.0f ? own / choice.total : 0.0f;
        if (u < share) choice.index = index, choice.importance = own;
        u = min(u < share ? u / share : (u - share) / (1.0f - share), 1.0f - ULP);
    }
    return choice;
}

// For a path to aim at.
typedef struct {
    float3 direction;
    float3 radiance; // unless it is for shapes to say
    float density;   // for each steradian, with the odds of the choice
    uint kind;
    Beam beam;
} Aim;

// The balls around glowing shapes may overlap, so all of them count towards a direction.
float glow_density(const Stage* stage, float3 p, float3 direction, float total) {
    float sum = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < light_count(stage); index++) {
        if (kind_of_light(stage, index) != GLOW) continue;
        Beam beam = beam_at(stage, index, p);
        // A direction from the very rim must not fall outside by rounding.
        Beam wider = {beam.axis, 1.001f * beam.versine + LEAST_VERSINE};
        if (is_in_beam(wider, direction))
            sum += importance(stage, index, beam) * beam_density(beam);
    }
    return sum > 0.0f ? sum / total : 0.0f;
}

float panel_density(Lamp panel, float3 direction, float distance) {
    return square(distance) /
           max(-dot(cross(panel.width.xyz, panel.height.xyz), direction), 1e-30f);
}

Aim aim_at(const Stage* stage, Choice choice, float3 p, float2 u) {
    float odds = choice.importance / choice.total;
    if (HAS_PICTURE && choice.index == light_count(stage)) {
        float3 direction = draw_from_dome(stage, u);
        float density = odds * dome_density(stage, direction);
        return (Aim){direction, dome_radiance(stage, direction), density, DOME};
    }
    Beam beam = beam_at(stage, choice.index, p);
    uint kind = kind_of_light(stage, choice.index);
    if (kind == PANEL) {
        Lamp panel = lamp_of(stage, choice.index);
        float3 offset =
            panel.centre.xyz + (u.x - 0.5f) * panel.width.xyz + (u.y - 0.5f) * panel.height.xyz - p;
        float density = odds * panel_density(panel, unit(offset), norm3(offset));
        return (Aim){unit(offset), panel.light.xyz, density, kind, beam};
    }
    float3 direction = within_beam(beam, u);
    bool is_glow = HAS_GLOW && kind == GLOW;
    float density =
        is_glow ? glow_density(stage, p, direction, choice.total) : odds * beam_density(beam);
    return (Aim){direction, beam_radiance(beam), density, kind, beam};
}

// What is left of light after a distance. That from beyond the scene is not dimmed.
float3 transmittance(float3 extinction, float distance) {
    return native_exp(-extinction * distance);
}

// The light that a ray from `p` has found by chance on its way to `sight`, or at it. It was drawn
// with this density, and the importances at `p` came to `total`.
float3 lights_along(const Stage* stage, float3 p, Ray ray, Sight sight, float density, float total,
                    float3 extinction) {
    float3 sum = 0.0f;
    float per_importance = total > 0.0f ? reciprocal(total) : 0.0f;
#pragma unroll 1
    for (uint index = 0; index < light_count(stage); index++) {
        uint kind = kind_of_light(stage, index);
        if (kind == GLOW || (kind == SUN && sight.found)) continue;
        Beam beam = beam_at(stage, index, p);
        float3 radiance = beam_radiance(beam);
        float own = beam_density(beam), distance = beam.distance;
        if (kind == PANEL) {
            Lamp panel = lamp_of(stage, index);
            distance = way_to_panel(panel, ray).x;
            float3 offset = point_on(ray, distance) - panel.centre.xyz, a = panel.width.xyz,
                   b = panel.height.xyz;
            bool is_on_it =
                fabs(dot(offset, a)) < 0.5f * dot(a, a) && fabs(dot(offset, b)) < 0.5f * dot(b, b);
            if (distance < 0.0f || !is_on_it) continue;
            radiance = panel.light.xyz, own = panel_density(panel, ray.direction, distance);
        } else if (!is_in_beam(beam, ray.direction)) {
            continue;
        }
        if (sight.found && sight.t < way_to_light(stage, index, beam, ray)) continue;
        if (kind != SUN) radiance *= transmittance(extinction, distance);
        sum += radiance *
               share_against(density, own * importance(stage, index, beam) * per_importance);
    }

    if (!sight.found) {
        float own = HAS_PICTURE
                        ? stage->sky.tint.w * per_importance * dome_density(stage, ray.direction)
                        : 0.0f;
        sum += dome_radiance(stage, ray.direction) * share_against(density, own);
    } else if (HAS_GLOW && sight.emission > 0.0f) {
        float share = share_against(density, glow_density(stage, p, ray.direction, total));
        sum += emitted(sight) * transmittance(extinction, sight.t) * share;
    }
    return sum;
}

// What arrives along `ray`, which goes where `aim` says.
float3 light_arriving(const Stage* stage, Choice choice, Aim aim, Ray ray, float glass_side,
                      float3 extinction) {
    bool is_glow = HAS_GLOW && aim.kind == GLOW, is_near = aim.kind == BALL || aim.kind == PANEL;
    float end = is_near ? way_to_light(stage, choice.index, aim.beam, ray) : stage->view.range;
    Sight sight = look_along(stage, ray, (Gaze){end, glass_side, false, is_glow});
    if (is_glow) return sight.found ? emitted(sight) * transmittance(extinction, sight.t) : 0.0f;
    if (sight.found) return 0.0f;
    return is_near ? aim.radiance * transmittance(extinction, end) : aim.radiance;
}
