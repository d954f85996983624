// Finds where a ray first meets the field.

#define MAX_STEPS 4096

typedef struct {
    float3 origin, direction;
    // The ray hits what it passes within `tolerance + spread * t`.
    float tolerance, spread;
    // For a ray that leaves a surface: how far above it the origin is, and how fast that grows.
    float lift, climb;
} Ray;

typedef struct {
    bool found;
    float t;
    uint tape;  // gives the field at the hit
    uint plane; // the plane that was hit instead, or NO_PLANE
    uint steps;
} Hit;

float3 point_on(Ray ray, float t) { return ray.origin + t * ray.direction; }
float tolerance_at(Ray ray, float t) { return ray.tolerance + ray.spread * t; }

// Moves on by `distance`, and by enough to outgrow rounding.
float beyond(float t, float distance) { return t * (1.0f + 4.0f * ULP) + distance; }

// A steeper slope than this is not counted on, and a new one counts for this share.
#define STEEPEST_CLIMB 0.7f
#define ADAPTATION 0.4f

// How much further than the clearance a step could safely go if that kept its slope along the ray
// (Bán and Valasek, "Automatic Step Size Relaxation in Sphere Tracing", 2023).
float relaxation(float clearance, float slope) {
    return IS_PLAIN ? 0.0f : clearance * quotient(1.0f + slope, 1.0f - slope);
}

// Sphere tracing (Hart, 1996) from `start` to `end`, on one side of the surface.
//
// The ray is known to be clear up to `known`, and `t` may lie beyond that. What is found there
// counts only if it is clear all the way back, so nothing is skipped.
Hit march(const Field* field, Ray ray, float start, float end, float side) {
    Hit hit = {false, start, 0, NO_PLANE, 0};
    float known = start, t = start, slope = -1.0f;
    if (start < ray.lift) {
        known = ray.lift;
        slope = min(ray.climb, STEEPEST_CLIMB);
        t = min(known + relaxation(known, slope), end);
    }
    // At `hit.t`, if the last step started there: the clearance, and the value over its threshold.
    float clearance = 0.0f, excess = FAR_AWAY;

    // Giving empty cells a loop of their own takes half as long again: rays then wait for each
    // other.
    while (known <= end) {
        hit.steps++;
        Region region = region_at(field, point_on(ray, t), ray.direction, side);
        if (region.is_empty) {
            if (t == known || t - region.behind <= known) known = beyond(t, region.ahead);
            t = known, slope = -1.0f, excess = FAR_AWAY;
            continue;
        }

        Probe probe = probe_in(field, region, point_on(ray, t), side, tolerance_at(ray, t));
        if (!IS_PLAIN && t > known && t - min(probe.clearance, region.behind) > known) {
            t = known, slope = -1.0f;
            continue;
        }

        float last = hit.t;
        bool follows_a_value = excess < 0.5f * FAR_AWAY;
        hit.t = t;
        hit.tape = region.tape == NO_TAPE ? 0 : region.tape;
        if (probe.value < probe.threshold) {
            // A fractal's colour changes within the tolerance, and would show each step as a band.
            // So its hit is where the value crossed the threshold, however the ray came there.
            if (HAS_ESTIMATES && follows_a_value && probe.value > -probe.threshold) {
                hit.t = mix(last, t, quotient(excess, excess + probe.threshold - probe.value));
            }
            hit.found = true;
            break;
        }
        if (hit.steps >= MAX_STEPS) {
            // Only a ray that skims a surface takes this long.
            hit.found = follows_a_value && probe.clearance < clearance;
            break;
        }

        if (!IS_PLAIN && follows_a_value) {
            float recent = quotient(probe.clearance - clearance, t - last);
            slope = mix(slope, clamp(recent, -1.0f, STEEPEST_CLIMB), ADAPTATION);
        }
        clearance = probe.clearance, excess = probe.value - probe.threshold;
        float reach = min(clearance, region.ahead);
        known = beyond(t, reach);
        t = min(known + relaxation(reach, slope), end);
    }
    return hit;
}

// The stretch of a ray that lies in a box. It ends before it starts if there is none.
float2 clip_to_box(float3 origin, float3 way, float3 low, float3 high) {
    way = copysign(max(fabs(way), 1e-20f), way);
    float3 rates = reciprocals(way), to_low = (low - origin) * rates,
           to_high = (high - origin) * rates;
    float3 entry = select(to_low, to_high, signbit(way)),
           exit = select(to_high, to_low, signbit(way));
    return (float2)(max(largest(entry), 0.0f), smallest(exit));
}

// The same for the body's bounds.
float2 clip_to_bounds(const Field* field, Ray ray) {
    float2 stretch = clip_to_box(ray.origin, ray.direction, field->extent.bounds_min.xyz,
                                 field->extent.bounds_max.xyz);
    if (field->extent.ball.w == 0.0f) return stretch;

    // By the ray's nearest point to the centre, since the usual quadratic cancels from far away.
    float3 to_centre = field->extent.ball.xyz - ray.origin;
    float nearest = dot(to_centre, ray.direction);
    float3 aside = to_centre - nearest * ray.direction;
    float radius = field->extent.ball.w + 8.0f * ULP * fabs(nearest);
    float squared = square(radius) - dot(aside, aside), half_chord = root(max(squared, 0.0f));
    if (squared < 0.0f) return (float2)(1.0f, 0.0f);
    return (float2)(max(stretch.x, nearest - half_chord), min(stretch.y, nearest + half_chord));
}

Hit meet_planes(const Field* field, Ray ray, float end) {
    Hit hit = {false, end, 0, NO_PLANE, 0};
#pragma unroll 1
    for (uint index = 0; index < field->extent.plane_count; index++) {
        global const Leaf* leaf = field->leaves + index;
        float height = dot(leaf->y_axis.xyz, ray.origin - leaf->origin.xyz);
        float descent = -dot(leaf->y_axis.xyz, ray.direction);
        if (height * descent > 0.0f && fabs(height) < hit.t * fabs(descent)) {
            hit = (Hit){true, height / descent, 0, index, 0};
        }
    }
    return hit;
}

// The nearest surface within `end`, of the planes and the body.
Hit cast(const Field* field, Ray ray, float end, float side) {
    Hit plane = meet_planes(field, ray, end);
    float2 stretch = clip_to_bounds(field, ray);
    Hit body = march(field, ray, stretch.x, min(stretch.y, plane.t), side);
    plane.steps = body.steps;
    return body.found ? body : plane;
}
