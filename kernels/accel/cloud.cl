// The density of a cloud: noise that wears its shapes away, the more the nearer their surface
// (compare Schneider, "The Real-Time Volumetric Cloudscapes of Horizon Zero Dawn", 2015).

#include "accel/evaluator.cl"
#include "common/kernel.cl"
#include "common/noise.cl"
#include "generated/cloud_layout.h"

#define BILLOW_OCTAVES 5
// The noise reaches this far into the shapes, in sizes of a billow.
#define WORN_DEPTH 0.5f
// The density rises from nothing to its most over this share of the noise's range.
#define EDGE_WIDTH 0.12f

// The distance to the nearest of one random point in each cell. Only the eight nearest cells are
// looked at, which points that keep near their middles allow.
float cell_distance(float3 p, uint seed) {
    float3 first = floor(p - 0.5f);
    float least = 1.0f;
    for (uint corner = 0; corner < 8; corner++) {
        float3 cell = first + convert_float3((uint3)(corner, corner >> 1, corner >> 2) & 1u);
        uint3 at = as_uint3(convert_int3_sat(cell));
        uint bits = hash(at.x * 0x9e3779b1u + at.y * 0x85ebca77u + at.z * 0xc2b2ae3du + seed);
        float3 offset =
            cell - p + 0.2f +
            convert_float3((uint3)(bits, bits >> 10, bits >> 20) & 1023u) * (0.6f / 1023.0f);
        least = min(least, dot(offset, offset));
    }
    return fast_sqrt(least);
}

// From about 0 to 1, and low within round billows of every size.
float billows(float3 p, uint seed) {
    float sum = 0.5f + 0.75f * fractal_noise(0.6f * p, 2.0f, seed), strength = 0.62f;
#pragma unroll 1
    for (uint octave = 0; octave < BILLOW_OCTAVES; octave++, strength *= 0.52f) {
        p = transform((float3)(1, 4, 8), (float3)(4, 7, -4), (float3)(-8, 4, -1),
                      p * (octave ? 2.2f / 9.0f : 1.2f / 9.0f));
        sum += strength * (cell_distance(p, hash(seed + octave)) - 0.5f);
    }
    return sum;
}

// The density at a point that is so far inside the shapes.
float cloud_density(CloudLattice lattice, float3 p, float distance_inside) {
    float depth = distance_inside / (WORN_DEPTH * lattice.billow_size);
    // The cover runs beyond the noise's usual range, so that 1 leaves no holes.
    float level = min(depth, 1.0f) * (1.3f * lattice.cover - 0.1f);
    float noise = billows(p / lattice.billow_size, cloud_lattice_seed(lattice));
    return saturate(min((level - noise) / EDGE_WIDTH, 8.0f * depth));
}

// A work-item fills a span of voxels, from span `first` up to `end`. Most of a sky is clear, so the
// shapes are not evaluated within the last empty ball.
KERNEL void fill_cloud(SDF_PARAMETERS(), CloudLattice lattice, uint first, uint end,
                       global ushort* codes) {
    uint span = first + get_global_id(0);
    if (span >= end) return;
    SdfData sdf = {SDF_VALUES()};
    uint3 counts = lattice.counts.xyz;
    uint stop = min((span + 1) * SPAN, counts.x * counts.y * counts.z);
    float3 centre = 0.0f;
    float clearance = 0.0f;
#pragma unroll 1
    for (uint index = span * SPAN; index < stop; index++) {
        uint3 place = (uint3)(index, index / counts.x, index / (counts.x * counts.y)) % counts;
        float3 p = lattice.origin.xyz + cloud_lattice_spacing(lattice) * convert_float3(place);
        codes[index] = 0;
        if (length_3d(p - centre) < clearance) continue;
        EvalResult result = eval_tape(&sdf, 0, p, 0.0f);
        // A formula's sampled slope may be too low to leap by.
        centre = p, clearance = is_implicit(&sdf) ? 0.0f : result.value;
        if (HAS_LIPSCHITZ)
            clearance = min(fast_divide(clearance, result.lipschitz), result.valid_radius);
        if (result.value < 0.0f)
            codes[index] = THICKEST * cloud_density(lattice, p, -result.value) + 0.5f;
    }
}
