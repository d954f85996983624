// Finds where a ray first meets an SDF.

#include "accel/evaluator.cl"
#include "common/ray.cl"

#define MAX_STEPS 4096

typedef struct {
    bool found;
    float t;
    uint tape;  // the tape that gives the SDF at the hit
    uint plane; // the plane that was hit instead, or NO_PLANE
    uint steps;
} Hit;

// A steeper slope than this is not counted on, and a new one counts for this share.
#define STEEPEST_SLOPE 0.7f
#define ADAPTATION 0.4f

// How much further than the clearance a step could safely go if that kept its slope along the ray
// (Bán and Valasek, "Automatic Step Size Relaxation in Sphere Tracing", 2023).
float relaxation(float clearance, float slope) {
    return IS_PLAIN ? 0.0f : clearance * fast_divide(1.0f + slope, 1.0f - slope);
}

// Sphere tracing (Hart, 1996) from `start` to `end`, on one side of the surface.
//
// The ray is known to be clear up to `known`, and `t` may lie beyond that. What is found there
// counts only if it is clear all the way back, so nothing is skipped.
Hit march(const SdfData* sdf, Ray ray, float start, float end, float side) {
    Hit hit = {false, start, 0, NO_PLANE, 0};
    float known = start, t = start, slope = -1.0f;
    if (start < ray.surface_offset) {
        known = ray.surface_offset;
        slope = min(ray.offset_slope, STEEPEST_SLOPE);
        t = min(known + relaxation(known, slope), end);
    }
    // At `hit.t`, if the last step started there: the clearance, and the value over its threshold.
    float clearance = 0.0f, excess = FAR_AWAY;

    // Giving empty cells a loop of their own takes half as long again: rays then wait for each
    // other.
    while (known <= end) {
        hit.steps++;
        CellLookup cell = lookup_cell(sdf, point_on(ray, t), ray.direction, side);
        if (cell.is_empty) {
            if (t == known || t - cell.behind <= known) known = advance(t, cell.ahead);
            t = known, slope = -1.0f, excess = FAR_AWAY;
            continue;
        }

        SdfSample sample = eval_sdf(sdf, cell, point_on(ray, t), side, tolerance_at(ray, t));
        if (!IS_PLAIN && t > known && t - min(sample.clearance, cell.behind) > known) {
            t = known, slope = -1.0f;
            continue;
        }

        float last = hit.t;
        bool follows_a_value = excess < 0.5f * FAR_AWAY;
        hit.t = t;
        hit.tape = cell.tape == NO_TAPE ? 0 : cell.tape;
        if (sample.value < sample.threshold) {
            // A fractal's colour changes within the tolerance, and would show each step as a band.
            // So its hit is where the value crossed the threshold, however the ray came there.
            if (HAS_ESTIMATES && follows_a_value && sample.value > -sample.threshold) {
                hit.t = mix(last, t, fast_divide(excess, excess + sample.threshold - sample.value));
            }
            hit.found = true;
            break;
        }
        if (hit.steps >= MAX_STEPS) {
            // Only a ray that skims a surface takes this long.
            hit.found = follows_a_value && sample.clearance < clearance;
            break;
        }

        if (!IS_PLAIN && follows_a_value) {
            float recent = fast_divide(sample.clearance - clearance, t - last);
            slope = mix(slope, clamp(recent, -1.0f, STEEPEST_SLOPE), ADAPTATION);
        }
        clearance = sample.clearance, excess = sample.value - sample.threshold;
        float reach = min(clearance, cell.ahead);
        known = advance(t, reach);
        t = min(known + relaxation(reach, slope), end);
    }
    return hit;
}

// The interval of a ray that lies in the SDF's bounding box and sphere.
float2 clip_to_bounds(const SdfData* sdf, Ray ray) {
    float2 stretch =
        clip_to_box(ray.origin, ray.direction, sdf->info.bounds_min.xyz, sdf->info.bounds_max.xyz);
    if (sdf_info_ball_radius(sdf->info) == 0.0f) return stretch;

    // The sphere is intersected from the ray's nearest point to its centre, since the usual
    // quadratic cancels from far away.
    float3 to_centre = sdf->info.ball_centre.xyz - ray.origin;
    float nearest = dot(to_centre, ray.direction);
    float3 aside = to_centre - nearest * ray.direction;
    float radius = sdf_info_ball_radius(sdf->info) + 8.0f * ULP * fabs(nearest);
    float squared = square(radius) - dot(aside, aside), half_chord = fast_sqrt(max(squared, 0.0f));
    if (squared < 0.0f) return (float2)(1.0f, 0.0f);
    return (float2)(max(stretch.x, nearest - half_chord), min(stretch.y, nearest + half_chord));
}

Hit intersect_planes(const SdfData* sdf, Ray ray, float end) {
    Hit hit = {false, end, 0, NO_PLANE, 0};
#pragma unroll 1
    for (uint index = 0; index < sdf->info.plane_count; index++) {
        global const Leaf* leaf = sdf->leaves + index;
        float height = dot(leaf->y_axis.xyz, ray.origin - leaf->origin.xyz);
        float descent = -dot(leaf->y_axis.xyz, ray.direction);
        if (height * descent > 0.0f && fabs(height) < hit.t * fabs(descent)) {
            hit = (Hit){true, height / descent, 0, index, 0};
        }
    }
    return hit;
}

// The nearest surface within `end`, of the planes and the body.
Hit intersect_sdf(const SdfData* sdf, Ray ray, float end, float side) {
    Hit plane = intersect_planes(sdf, ray, end);
    float2 stretch = clip_to_bounds(sdf, ray);
    Hit body = march(sdf, ray, stretch.x, min(stretch.y, plane.t), side);
    plane.steps = body.steps;
    return body.found ? body : plane;
}
