// Measures how steep a formula is in each cell of a grid, and whether its surface is there.
//
// A few random points of the cell each go towards the surface by Newton's method. Every slope that
// is recorded is that of a secant, so none is above the true Lipschitz constant. Each is the lesser
// of two secants on either side of a point, so that a jump in the value is not taken for a slope.

#include "common/kernel.cl"
#include "common/maths.cl"
#include "generated/calibrate_layout.h"

#define STARTS 4
#define NEWTON_STEPS 4
#define FLAT_TRIES 32
#define ROOM_TRIES 6
#define OVERSHOOTS 48
// Points are taken from this many cells' width, so that a jump at a cell's face is seen.
#define SPREAD 1.25f

typedef struct {
    global const float4* values;
    float3 half_sides, centre;
    float size;    // of the cell
    float spacing; // of differences
    float reach;
    CellSample found;
} Probe;

__attribute__((noinline)) float formula_at(float x, float y, float z, global const float4* values) {
    return FORMULA((float3)(x, y, z), values);
}

float value_at(Probe* probe, float3 p) {
    p = clamp(p, -probe->half_sides, probe->half_sides);
    float value = formula_at(p.x, p.y, p.z, probe->values);
    if (as_uint(value) >> 20 == ENDLESS_LOOP >> 20)
        probe->found.endless_loop = as_uint(value) - ENDLESS_LOOP;
    return value;
}

// Three numbers from -0.5 to 0.5.
float3 random_offset(uint seed) {
    uint bits = hash(seed);
    return convert_float3((uint3)(bits, bits >> 10, bits >> 20) & 1023u) / 1023.0f - 0.5f;
}

void record_slope(Probe* probe, float value, float slope) {
    if (!(slope < FAR_AWAY)) return;
    if (value < 0.0f)
        probe->found.slopes.y = max(probe->found.slopes.y, slope);
    else
        probe->found.slopes.x = max(probe->found.slopes.x, slope);
}

void record_value(Probe* probe, float value) {
    if (value < 0.0f)
        probe->found.least.y = min(probe->found.least.y, -value);
    else
        probe->found.least.x = min(probe->found.least.x, value);
}

// The way towards zero at a point.
typedef struct {
    float3 way;
    float slope, spacing;
    float length; // of Newton's step, which is not finite where there is no slope
} NewtonStep;

NewtonStep newton_step(Probe* probe, float3 p, float value) {
    float h = max(probe->spacing, 256.0f * ULP * max_component(fabs(p)));
    float3 rise = (float3)(value_at(probe, p + (float3)(h, 0.0f, 0.0f)),
                           value_at(probe, p + (float3)(0.0f, h, 0.0f)),
                           value_at(probe, p + (float3)(0.0f, 0.0f, h))) -
                  value;
    float3 up = normalized(rise / max_component(fabs(rise)));
    if (!all(isfinite(up))) return (NewtonStep){0.0f, 0.0f, h, NAN};
    float slope = fabs(value_at(probe, p - copysign(h, up.x + up.y + up.z) * up) - value) / h;
    return (NewtonStep){value < 0.0f ? up : -up, slope, h,
                        slope < FAR_AWAY ? fabs(value) / slope : NAN};
}

// A steep value may level off short of zero, as where `max` cuts it, or where a lower power takes
// over. This looks past the place where the surface is expected, which `step` leads to from `p`.
void look_past_surface(Probe* probe, float3 p, NewtonStep step) {
    float steep = step.slope, shortest = step.length;
#pragma unroll 1
    for (int round = 0; round < OVERSHOOTS; round++) {
        p += (1.5f * min(step.length, probe->size) + step.spacing) * step.way;
        float value = value_at(probe, p);
        if (!(value > 0.0f)) return;
        step = newton_step(probe, p, value);
        if (!isfinite(step.length) || step.length < step.spacing) return;
        shortest = min(shortest, step.length);
        if (step.slope < 0.1f * steep && step.length > 2.0f * shortest) {
            probe->found.has_levelled_off = true;
            return;
        }
    }
}

// Goes from `p`, which has this value, towards the surface.
void descend(Probe* probe, float3 p, float value) {
    NewtonStep nearest = {0.0f, 0.0f, 0.0f, FAR_AWAY};
    float3 nearest_start = p;
    bool has_been_inside = false;
#pragma unroll 1
    for (int round = 0; round < NEWTON_STEPS && isfinite(value); round++) {
        record_value(probe, value);
        NewtonStep step = newton_step(probe, p, value);
        if (!isfinite(step.length)) break;

        // Ripples matter only where they can reach a level that is read.
        float longest =
            fabs(value) < probe->reach ? 8.0f * step.spacing : max(probe->size, step.spacing);
        float stride = clamp(step.length, step.spacing, longest),
              ahead = value_at(probe, p + stride * step.way);
        float slope = min(step.slope, (value < 0.0f ? ahead - value : value - ahead) / stride);
        if (!(slope > 0.0f)) break;
        record_slope(probe, value, slope);
        if (probe->reach > 0.0f)
            probe->found.to_level = min(probe->found.to_level, (value - probe->reach) / step.slope);
        // A step that falls short of what the slope promised has met a ripple, and no surface.
        if (step.length < nearest.length && slope > 0.25f * step.slope)
            nearest = step, nearest.slope = slope, nearest_start = p;

        has_been_inside |= min(value, ahead) <= 0.0f;
        p += stride * step.way, value = ahead;
        if (step.length < step.spacing ||
            max_component(fabs(p - probe->centre)) > 0.5f * SPREAD * probe->size)
            break;
    }
    if (!has_been_inside && nearest.length < probe->size)
        look_past_surface(probe, nearest_start, nearest);
    if (nearest.length < probe->found.to_surface)
        probe->found.to_surface = nearest.length, probe->found.surface_slope = nearest.slope;
}

// A value may overrate the room around `p`, as where a repeat hides a taller neighbour. Each point
// of the solid that is found in that room raises the slope, until a step would stop short of it.
void check_room(Probe* probe, float3 p, float value, uint seed) {
#pragma unroll 1
    for (uint attempt = 0; attempt < ROOM_TRIES; attempt++) {
        float3 way = normalized(random_offset(~(seed + attempt)));
        float room = min(0.9f * value / probe->found.slopes.x, 4.0f * probe->size);
        for (; room > 0.0625f * probe->size && value_at(probe, p + room * way) < 0.0f; room *= 0.7f)
            record_slope(probe, value, value / room);
    }
}

// The job that has the cell with this index.
uint job_of(global const Sampling* samplings, uint count, uint cell) {
    uint low = 0, high = count;
    while (high - low > 1) {
        uint middle = (low + high) / 2;
        if (samplings[middle].first_cell <= cell)
            low = middle;
        else
            high = middle;
    }
    return low;
}

KERNEL void calibrate(global const float4* words, global const Sampling* samplings,
                      global const CellLayout* layouts, uint job_count, uint first, uint end,
                      global CellSample* samples) {
    uint cell = first + get_global_id(0);
    if (cell >= end) return;
    uint job = job_of(samplings, job_count, cell);
    Sampling sampling = samplings[job];
    CellLayout layout = layouts[job];
    uint index = cell - sampling.first_cell;
    uint3 counts = layout.counts.xyz;
    uint3 place = (uint3)(index, index / counts.x, index / (counts.x * counts.y)) % counts;
    float size = cell_layout_cell_size(layout) * (1u << index / (counts.x * counts.y * counts.z));
    // The coarse levels of an endless formula must still resolve its details.
    float spacing = (cell_layout_levels(layout) > 1 ? min(size, sqrt(size)) : size) / 128.0f;
    Probe probe = {words + sampling.values,
                   sampling.half_sides.xyz,
                   layout.centre.xyz +
                       size * (convert_float3(place) + 0.5f - 0.5f * convert_float3(counts)),
                   size,
                   spacing,
                   sampling_reach(sampling),
                   {(float2)(0.0f), (float2)(FAR_AWAY), FAR_AWAY, FAR_AWAY, 0.0f, 0, false, 0.0f}};

    float3 last = 0.0f;
    float last_value = NAN;
#pragma unroll 1
    for (uint start = 0; start < STARTS; start++) {
        uint seed = (FLAT_TRIES + 1) * (STARTS * index + start);
        float3 p;
        float value;
        // Where the value is flat, nothing leads to the surface, so more points are tried.
#pragma unroll 1
        for (uint attempt = 1; attempt <= FLAT_TRIES; attempt++) {
            p = probe.centre + SPREAD * size * random_offset(seed + attempt);
            p = clamp(p, -probe.half_sides, probe.half_sides);
            value = value_at(&probe, p);
            if (value != last_value) break;
            if (attempt == FLAT_TRIES && value > 0.0f) probe.found.flat_value = value;
        }
        descend(&probe, p, value);

        // A value that jumps across zero needs a slope too.
        if ((value < 0.0f) != (last_value < 0.0f) && !isnan(value + last_value)) {
            float apart = max(distance(p, last), 0.5f * size);
            record_slope(&probe, value, fabs(value) / apart);
            record_slope(&probe, last_value, fabs(last_value) / apart);
        }
        if (value > 0.0f) check_room(&probe, p, value, seed);
        last = p, last_value = value;
    }
    samples[cell] = probe.found;
}

#define CAST_STEPS 128
// A ray hits where the value is this share of the way that it has come.
#define CAST_TOLERANCE 0.002f

// Finds rough depths, which are good enough to compare views by.
KERNEL void cast(global const float4* words, global const ViewRay* rays, uint values, uint first,
                 uint end, global float* depths) {
    uint index = first + get_global_id(0);
    if (index >= end) return;
    ViewRay ray = rays[index];
    float t = 0.0f, far = view_ray_far(ray);
#pragma unroll 1
    for (int step = 0; step < CAST_STEPS && t < far; step++) {
        float3 p = ray.origin.xyz + t * ray.direction.xyz;
        float value = view_ray_gain(ray) * formula_at(p.x, p.y, p.z, words + values);
        if (!(value > CAST_TOLERANCE * t)) break;
        // The value may overrate the distance.
        t += clamp(0.8f * value, 0.01f * t, 0.25f * t + 0.01f * far);
    }
    depths[index] = t < far ? t : INFINITY;
}
