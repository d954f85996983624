// Smooth noise from -1 to 1. Stored scenes depend on these very values.

#include "common/maths.cl"

// Random values on the integer lattice, eased by a quintic. Their variance is at most 1, which
// bounds the slope by twice the quintic's steepest.
#define NOISE_SLOPE 3.75f

float lattice_noise(float3 p, uint seed) {
    const uint3 strides = (uint3)(0x9e3779b1u, 0x85ebca77u, 0xc2b2ae3du);
    float3 cell = floor(p), t = p - cell;
    float3 ease = t * t * t * (t * (6.0f * t - 15.0f) + 10.0f);
    uint3 keys = as_uint3(convert_int3_sat(cell)) * strides;
    uint key = keys.x + keys.y + keys.z + seed;

    float sum = 0.0f;
    for (uint corner = 0; corner < 8; corner++) {
        uint3 side = (uint3)(corner, corner >> 1, corner >> 2) & 1u, step = side * strides;
        float3 weights = select(1.0f - ease, ease, side > 0);
        sum += weights.x * weights.y * weights.z * (hash(key + step.x + step.y + step.z) >> 8);
    }
    return sum * 0x1p-23f - 1.0f;
}

float octaves_total(float octaves) { return 2.0f - exp2(1.0f - octaves); }

// Each octave is half as large, half as strong and turned, which hides the lattice.
float fractal_noise(float3 p, float octaves, float seed) {
    float sum = 0.0f, strength = 1.0f;
#pragma unroll 1
    for (uint octave = 0; octave < (uint)octaves; octave++) {
        p = transform((float3)(1, 4, 8), (float3)(4, 7, -4), (float3)(-8, 4, -1),
                      p * (1.0f / 9.0f));
        sum += strength * lattice_noise(p + 0.5f, hash(16 * (uint)seed + octave + 1));
        p *= 2.0f;
        strength *= 0.5f;
    }
    return sum / octaves_total(octaves);
}
