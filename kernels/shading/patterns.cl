// The patterns that are functions of a point alone.

#include "common/noise.cl"
#include "generated/sdf_layout.h"

float pattern_checker(float3 p, float4 size) {
    int3 cell = convert_int3_sat(floor(p / size.x));
    return (cell.x ^ cell.y ^ cell.z) & 1;
}

float pattern_noise(float3 p, float4 numbers) {
    return 0.5f + 0.5f * fractal_noise(p / numbers.x, numbers.y, numbers.z);
}

float pattern_gradient(float3 p, float4 direction) { return dot(p, normalize(direction.xyz)); }

#if HAS_LAYERS

// Three numbers from 0 to 1 for a cell of the integer lattice.
float3 cell_random(float3 cell, uint seed) {
    uint3 at = as_uint3(convert_int3_sat(cell));
    uint bits = hash(at.x + hash(at.y + hash(at.z + seed)));
    return convert_float3((uint3)(bits, bits >> 10, bits >> 20) & 1023u) * (1.0f / 1023.0f);
}

// Voronoi cells (Worley, "A Cellular Texture Basis Function", 1996). A second sweep finds the
// nearest of the planes between the point's own cell and the others.
float pattern_cells(float3 p, float4 numbers) {
    p /= numbers.x;
    uint seed = hash((uint)numbers.z + 1);
    float3 own = FAR_AWAY * 1e-15f, own_cell = 0.0f;
    float to_edge = 1.0f;
#pragma unroll 1
    for (int index = 0; index < (numbers.w == CELLS_EDGE ? 54 : 27); index++) {
        float3 cell = floor(p) + convert_float3((int3)(index, index / 3, index / 9) % 3 - 1);
        float3 offset = cell - p + mix((float3)(0.5f), cell_random(cell, seed), numbers.y);
        if (index < 27 && dot(offset, offset) < dot(own, own)) own = offset, own_cell = cell;
        if (index >= 27 && any(cell != own_cell))
            to_edge = min(to_edge, dot(offset + own, normalized(offset - own)));
    }
    if (numbers.w == CELLS_RANDOM) return cell_random(own_cell, ~seed).x;
    return numbers.w == CELLS_EDGE ? to_edge : min(length_3d(own), 1.0f);
}

// Growth rings around Y, which darken slowly and end sharply, and pores along the grain.
float pattern_wood(float3 p, float4 numbers) {
    p /= numbers.x;
    float wander = fractal_noise(p * (float3)(0.2f, 0.035f, 0.2f), 4.0f, numbers.z);
    float radius = length_2d(p.xz) + 2.2f * numbers.y * wander;
    float year = radius + 0.5f * lattice_noise((float3)(0.6f * radius, 0.0f, 0.0f), numbers.z);
    float season = year - floor(year);
    float late = smoothstep(0.15f, 0.85f, season) * season - 0.9f * smoothstep(0.86f, 1.0f, season);
    float pores = fractal_noise(p * (float3)(7.0f, 0.22f, 7.0f), 3.0f, numbers.z + 1.0f);
    return saturate(0.88f - 0.85f * late + 0.36f * pores);
}

// Veins where a wave that noise has folded is zero (Perlin, "An Image Synthesizer", 1985).
float pattern_marble(float3 p, float4 numbers) {
    p /= numbers.x;
    float phase =
        dot(p, (float3)(0.8f, 0.5f, 0.33f)) + 1.6f * numbers.y * fractal_noise(p, 7.0f, numbers.z);
    // A vein swells and fades along its way.
    float width = 0.55f + 0.9f * fractal_noise(1.7f * p, 2.0f, numbers.z + 1.0f);
    return 1.0f - native_exp(-3.0f * fabs(sinpi(phase)) / max(width, 0.03f));
}

#endif
