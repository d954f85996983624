// A sun or a lamp as one point sees it. They are numbered together, the suns first.

// A cone of light.
typedef struct {
    float3 axis; // towards the light
    // 1 minus the cosine of its half angle, which keeps its precision when that is small.
    float versine;
    float3 irradiance;
    float distance; // to its near side
} Beam;

// Narrower than this is as good as a point.
#define LEAST_VERSINE 1e-9f

uint sun_count(const Stage* stage) { return HAS_PANELS_ONLY ? 0 : stage->sky.sun_count; }

uint light_count(const Stage* stage) {
    return sun_count(stage) + (HAS_LAMPS ? stage->sky.lamp_count : 0);
}

// SUN, BALL, PANEL, or GLOW for a ball around shapes that give light.
uint kind_of_light(const Stage* stage, uint index) {
    if (HAS_PANELS_ONLY) return PANEL;
    bool is_sun = !HAS_LAMPS || index < sun_count(stage);
    return is_sun ? SUN : stage->lamps[index - sun_count(stage)].light.w;
}

Lamp lamp_of(const Stage* stage, uint index) { return stage->lamps[index - sun_count(stage)]; }

float squared_sine(Beam beam) { return beam.versine * (2.0f - beam.versine); }

// A panel's is that of a disc of the same area.
Beam beam_at(const Stage* stage, uint index, float3 p) {
    uint kind = kind_of_light(stage, index);
    if (kind == SUN) {
        Sun sun = stage->suns[index];
        return (Beam){sun.direction.xyz, sun.direction.w, sun.irradiance.xyz, stage->view.range};
    }
    Lamp lamp = lamp_of(stage, index);
    float3 offset = lamp.centre.xyz - p;
    float squared = max(dot(offset, offset), 1e-30f), radius = lamp.centre.w;
    float3 axis = offset * reciprocal_root(squared), irradiance;
    float spread;
    if (kind == PANEL) {
        float area = max(-dot(cross(lamp.width.xyz, lamp.height.xyz), axis), 0.0f);
        spread = area / (area + M_PI_F * squared);
        irradiance = M_PI_F * spread * lamp.light.xyz;
    } else {
        spread = min(square(radius) / squared, 1.0f);
        irradiance = lamp.light.xyz / max(squared, square(radius));
    }
    float versine = max(spread / (1.0f + root(1.0f - spread)), LEAST_VERSINE);
    return (Beam){axis, versine, irradiance, max(root(squared) - radius, 0.0f)};
}

float3 within_beam(Beam beam, float2 u) {
    float versine = beam.versine * u.x, sine = root(versine * (2.0f - versine));
    float angle = 2.0f * M_PI_F * u.y;
    return around(beam.axis,
                  (float3)(sine * native_cos(angle), sine * native_sin(angle), 1.0f - versine));
}

// How far a ray goes to a panel's plane, and that less what it may take for a surface that the
// panel lies on. Both are negative unless it comes from the front.
float2 way_to_panel(Lamp panel, Ray ray) {
    float3 normal = unit(cross(panel.width.xyz, panel.height.xyz));
    float height = dot(ray.origin - panel.centre.xyz, normal),
          descent = -dot(ray.direction, normal);
    if (height <= 0.0f || descent <= 1e-6f) return -1.0f;
    return (float2)(height, max(height - 4.0f * tolerance_at(ray, height / descent), 0.0f)) /
           descent;
}

// How far a ray towards a light must be clear.
float way_to_light(const Stage* stage, uint index, Beam beam, Ray ray) {
    uint kind = kind_of_light(stage, index);
    if (kind == PANEL) return max(way_to_panel(lamp_of(stage, index), ray).y, 0.0f);
    if (kind == SUN) return beam.distance;
    // A ray towards a ball's rim meets it further away. A glowing shape must not shade itself.
    float radius = lamp_of(stage, index).centre.w, centre = beam.distance + radius;
    float3 aside = centre * cross(beam.axis, ray.direction);
    float to_ball = centre * dot(beam.axis, ray.direction) -
                    root(max(square(radius) - dot(aside, aside), 0.0f));
    return max((kind == BALL ? to_ball : beam.distance) - 8.0f * ray.tolerance, 0.0f);
}
