// Finds where a ray first meets the field.

#define MAX_STEPS 4096
#define NO_PLANE UINT_MAX

typedef struct {
    float3 origin, direction;
    // The ray hits what it passes within `tolerance + spread * t`.
    float tolerance, spread;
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

// Sphere tracing (Hart, 1996) from `start` to `end`, on one side of the surface.
//
// With RELAX, each step is as long as would be safe if the field kept its recent slope (Bán and
// Valasek, "Automatic Step Size Relaxation in Sphere Tracing", 2023). The step stands only if the
// empty ball at its end reaches back to what was known to be empty, so nothing is skipped.
Hit march(const Field* field, Ray ray, float start, float end, float side) {
    Hit hit = {false, start, 0, NO_PLANE, 0};
    float t = start, stride = 0.0f, reach = 0.0f, clearance = 0.0f, slope = -1.0f;
    float excess = FAR_AWAY; // of the last value over its threshold
    bool is_closing_in = false;

    while (t + reach <= end) {
        if (hit.steps++ == MAX_STEPS) {
            // Only a ray that skims a surface takes this long.
            hit.found = is_closing_in;
            break;
        }
        float next = min(t + stride, end);
        Probe probe =
            probe_field(field, point_on(ray, next), ray.direction, side, tolerance_at(ray, next));
        if (RELAX && stride > reach && next - t > reach + probe.clearance) {
            stride = reach;
            slope = -1.0f;
            continue;
        }

        hit.t = next;
        hit.tape = probe.tape;
        if (probe.value < probe.threshold) {
            // A fractal's colour changes within the tolerance, and would show each step as a band.
            // So its hit is where the value crossed the threshold, however the ray came there.
            if (HAS_ESTIMATES && excess < 0.5f * FAR_AWAY && probe.value > -probe.threshold) {
                hit.t = mix(t, next, native_divide(excess, excess + probe.threshold - probe.value));
            }
            hit.found = true;
            break;
        }

        bool is_exact = probe.value != FAR_AWAY;
        is_closing_in = is_exact && probe.clearance < clearance;
        if (RELAX && is_exact && next > t) {
            float recent = native_divide(probe.clearance - clearance, next - t);
            slope = mix(slope, clamp(recent, -1.0f, 0.8f), 0.3f);
        }
        t = next;
        clearance = probe.clearance;
        excess = probe.value - probe.threshold;
        reach = max(probe.reach, 4.0f * ULP * t);
        stride = RELAX && is_exact ? max(reach, native_divide(2.0f * reach, 1.0f - slope)) : reach;
    }
    return hit;
}

// The stretch of the ray that lies in the body's bounds.
float2 clip_to_bounds(const Field* field, Ray ray) {
    float3 direction = copysign(max(fabs(ray.direction), 1e-20f), ray.direction);
    float3 to_min = native_divide(field->extent.bounds_min.xyz - ray.origin, direction);
    float3 to_max = native_divide(field->extent.bounds_max.xyz - ray.origin, direction);
    float3 entry = select(to_min, to_max, signbit(direction));
    float3 exit = select(to_max, to_min, signbit(direction));
    return (float2)(max(largest(entry), 0.0f), smallest(exit));
}

Hit meet_planes(const Field* field, Ray ray, float end) {
    Hit hit = {false, end, 0, NO_PLANE, 0};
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
