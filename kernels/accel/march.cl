// Finds where a ray first meets an SDF.

#include "accel/evaluator.cl"
#include "common/ray.cl"

#define MAX_STEPS 4096

typedef struct {
    uint found; // a `bool` would leave padding; see `LocalPoint`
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

// Sphere tracing (Hart, 1996) on one side of the surface, in a form that can be paused.
//
// The ray is known to be clear up to `known`, and `t` may lie beyond that. What is found there
// counts only if it is clear all the way back, so nothing is skipped.
typedef struct {
    Hit body;
    uint plane; // the nearest that the ray meets, or NO_PLANE
    float plane_t;
    float side, known, t, end, slope;
    // At `body.t`, if the last step started there: the clearance, and the value over its threshold.
    float clearance, excess;
    float beyond; // a point of the ray that is known to be past the surface, or FAR_AWAY
} March;

// No surface lies before `from`. For a ray that `takes_any_hit`, a plane within `end` leaves
// nothing to march.
static March begin_march(const SdfData* sdf, Ray ray, float from, float end, float side,
                         bool takes_any_hit) {
    Hit plane = intersect_planes(sdf, ray, end);
    float2 stretch = clip_to_bounds(sdf, ray);
    float start = HAS_PANES ? max(stretch.x, from) : stretch.x;
    end = takes_any_hit && plane.found ? -1.0f : min(stretch.y, plane.t);
    March march = {{false, start, 0, NO_PLANE, 0},
                   plane.plane,
                   plane.t,
                   side,
                   start,
                   start,
                   end,
                   -1.0f,
                   0.0f,
                   FAR_AWAY,
                   FAR_AWAY};
    if (start < ray.surface_offset) {
        march.known = ray.surface_offset;
        march.slope = min(ray.offset_slope, STEEPEST_SLOPE);
        march.t = min(march.known + relaxation(march.known, march.slope), end);
    }
    return march;
}

// The nearest surface, of the body and the planes, once the march has ended.
Hit hit_of(const March* march) {
    Hit hit = march->body;
    if (!hit.found)
        hit = (Hit){march->plane != NO_PLANE, march->plane_t, 0, march->plane, hit.steps};
    return hit;
}

// Where the value is no measure of the distance, its secant along the ray says how far ahead the
// surface is, whatever its scale.
float ahead_by_secant(const March* march, SdfSample sample, float last, float t) {
    float fall = march->excess - sample.value;
    bool is_falling = march->excess < 0.5f * FAR_AWAY && fall > 0.0f && sample.value > -FAR_AWAY;
    return is_falling ? (t - last) * fast_divide(sample.value, fall) : FAR_AWAY;
}

// In an implicit SDF, the shortest step is the tolerance, and doubles after each so many steps. So
// a ray gets through where the Lipschitz bound is far steeper than the value.
#define STEPS_PER_DOUBLING 256u

// Crosses one empty cell, or evaluates the SDF once. Returns whether that has ended the march.
// Giving empty cells a loop of their own takes half as long again: rays then wait for each other.
static bool step_march(const SdfData* sdf, Ray ray, March* march) {
    Hit* hit = &march->body;
    float t = march->t;
    hit->steps++;
    CellLookup cell = lookup_cell(sdf, point_on(ray, t), ray.direction, march->side);
    if (cell.is_empty) {
        if (t == march->known || t - cell.behind <= march->known)
            march->known = advance(t, cell.ahead);
        march->t = march->known, march->slope = -1.0f, march->excess = FAR_AWAY;
        if (HAS_IMPLICIT) hit->t = march->known;
        return false;
    }

    SdfSample sample = eval_sdf(sdf, cell, point_on(ray, t), march->side, tolerance_at(ray, t));
    if (!IS_PLAIN && t > march->known && t - min(sample.clearance, cell.behind) > march->known) {
        march->t = march->known, march->slope = -1.0f;
        return false;
    }

    float last = hit->t, excess = march->excess;
    bool follows_a_value = excess < 0.5f * FAR_AWAY;
    // A sampled Lipschitz bound may be too low, so a step that has passed the surface is halved.
    bool has_passed = sample.value <= 0.0f && t - last > 2.0f * sample.tolerance;
    if (is_implicit(sdf) && has_passed && t < march->beyond && hit->steps < MAX_STEPS) {
        march->beyond = t, march->known = march->t = 0.5f * (last + t);
        return false;
    }
    hit->t = t;
    hit->tape = cell.tape == NO_TAPE ? 0 : cell.tape;
    float ahead = ahead_by_secant(march, sample, last, t);
    float near = sdf->info.secant_tolerance * sample.tolerance;
    if (is_implicit(sdf)) {
        // Where the sign will show the surface, a value that is not small yet is no hit.
        bool is_near = ahead < near && (near < sample.tolerance ? sample.value : sample.clearance) <
                                           sample.tolerance;
        if (is_near) hit->t = clamp(t + ahead - near, last, t);
        hit->found =
            is_near || sample.value <= 0.0f || march->beyond - t < 0.25f * sample.tolerance;
        if (hit->found) return true;
        sample.threshold = 0.0f;
    } else if (sample.value < sample.threshold) {
        // A fractal's colour changes within the tolerance, and would show each step as a band.
        // So its hit is where the value crossed the threshold, however the ray came there.
        if (HAS_ESTIMATES && follows_a_value && sample.value > -sample.threshold)
            hit->t = mix(last, t, fast_divide(excess, excess + sample.threshold - sample.value));
        hit->found = true;
        return true;
    }
    if (hit->steps >= MAX_STEPS) {
        // Only a ray that skims a surface takes this long.
        hit->found = follows_a_value && sample.clearance < march->clearance;
        return true;
    }

    if (!IS_PLAIN && follows_a_value) {
        float recent = fast_divide(sample.clearance - march->clearance, t - last);
        march->slope = mix(march->slope, clamp(recent, -1.0f, STEEPEST_SLOPE), ADAPTATION);
    }
    march->clearance = sample.clearance, march->excess = sample.value - sample.threshold;
    float reach = min(sample.clearance, cell.ahead);
    march->known = advance(t, reach);
    march->t = min(march->known + relaxation(reach, march->slope), march->end);
    if (is_implicit(sdf)) {
        float least =
            sample.tolerance * (follows_a_value ? 1 << hit->steps / STEPS_PER_DOUBLING : 0.125f);
        float halfway = 0.5f * (t + march->beyond);
        march->known =
            min(max(march->known, t + min(least, min(ahead + 0.25f * near, cell.ahead))), halfway);
        march->t = min(max(march->t, march->known), halfway);
    }
    return false;
}

// In the refilling schedule, a march pauses after this many steps, so that idle lanes can get work.
#define STEPS_PER_ROUND 16u

// Returns whether the march has ended.
static bool resume_march(const SdfData* sdf, Ray ray, March* march) {
#pragma unroll 1
    for (uint step = 0; march->known <= march->end; step++) {
        if (REFILLS && step == STEPS_PER_ROUND) return false;
        if (step_march(sdf, ray, march)) break;
    }
    return true;
}
