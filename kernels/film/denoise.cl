// An edge-avoiding à-trous filter (Dammertz et al., 2010), led by each pixel's variance as in
// Schied et al., "Spatiotemporal Variance-Guided Filtering" (2017). It filters the radiance over
// the albedo, so that patterns stay sharp.
//
// A pixel depends only on those near it, so a tile with a margin gives what a whole picture does.

#include "common/kernel.cl"
#include "common/maths.cl"
#include "generated/film_layout.h"

// Differences of this size cut a neighbour's weight to 1/e. Brightness is in standard deviations.
#define NORMAL_SCALE 0.25f
#define ALBEDO_SCALE 0.15f
#define BRIGHTNESS_SCALE 2.5f

typedef struct {
    float3 albedo, normal;
    float depth, coverage;
} Aovs;

#define filtered_variance(pixel) ((pixel).w)

float brightness(float3 irradiance) { return dot(irradiance, (float3)(1.0f / 3.0f)); }

int index_of(int2 at, int2 size) { return at.y * size.x + at.x; }

bool is_in_tile(int2 at, int2 size) { return all(at >= 0 && at < size); }

Aovs aovs_at(global const Accumulator* accumulators, int index, float samples) {
    Accumulator sum = accumulators[index];
    float coverage = accumulator_coverage(sum);
    return (Aovs){sum.albedo.xyz / samples, sum.normal.xyz / samples,
                  accumulator_depth(sum) / max(coverage, 1e-4f), coverage / samples};
}

// What the light is divided by. A dark surface still has highlights.
float3 demodulation(Aovs aovs) { return aovs.albedo + 0.05f + (1.0f - aovs.coverage); }

float aov_weight(Aovs own, Aovs other) {
    float3 turn = (own.normal - other.normal) / NORMAL_SCALE,
           hue = (own.albedo - other.albedo) / ALBEDO_SCALE;
    return native_exp(-dot(turn, turn) - dot(hue, hue) -
                      8.0f * fabs(own.coverage - other.coverage));
}

// The variance of a pixel's samples, whose brightness over `scale` has this mean.
float sample_variance(global const Accumulator* accumulators, int index, float samples, float mean,
                      float scale) {
    return max(accumulator_squared_brightness(accumulators[index]) / samples / (scale * scale) -
                   mean * mean,
               0.0f);
}

// Writes the light, then the variance of its brightness. Few samples say little of that, so the
// neighbours' count too.
KERNEL void demodulate(DENOISE_PARAMETERS()) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (!is_in_tile(at, size)) return;
    Aovs own = aovs_at(accumulators, index_of(at, size), samples);
    float3 moments = 0.0f;
    float within = 0.0f;
    for (int tap = 0; tap < 25; tap++) {
        int2 other = at + (int2)(tap % 5, tap / 5) - 2;
        if (!is_in_tile(other, size)) continue;
        int index = index_of(other, size);
        Aovs aovs = aovs_at(accumulators, index, samples);
        float weight = aov_weight(own, aovs), scale = brightness(demodulation(aovs));
        float mean = brightness(accumulators[index].radiance.xyz) / samples / scale;
        moments += weight * (float3)(1.0f, mean, mean * mean);
        within += weight * sample_variance(accumulators, index, samples, mean, scale);
    }
    // Each is too high: that among samples ignores their stratification, and that among pixels
    // takes detail for noise.
    float across = max(moments.z / moments.x - pown(moments.y / moments.x, 2), 0.0f);
    float variance =
        samples > 1.0f ? min(within / moments.x / (samples - 1.0f), 2.0f * across) : across;

    // A speck stands out from its neighbours and from its own other samples. A glint does only the
    // first.
    int index = index_of(at, size);
    float scale = brightness(demodulation(own)),
          mean = brightness(accumulators[index].radiance.xyz) / samples / scale;
    float speck = pown(mean - moments.y / moments.x, 2);
    if (samples > 1.0f)
        speck = min(speck,
                    sample_variance(accumulators, index, samples, mean, scale) / (samples - 1.0f));
    to[index] = (float4)(accumulators[index].radiance.xyz / samples / demodulation(own),
                         max(variance, speck));
}

// How fast depth changes along an axis, on the side where there is no edge.
float depth_slope(global const Accumulator* accumulators, int2 at, int2 axis, int2 size,
                  float samples, float depth) {
    float slope = FAR_AWAY;
    for (int side = -1; side <= 1; side += 2) {
        if (!is_in_tile(at + side * axis, size)) continue;
        slope =
            min(slope, fabs(aovs_at(accumulators, index_of(at + side * axis, size), samples).depth -
                            depth));
    }
    return slope == FAR_AWAY ? 0.0f : slope;
}

// One level of the filter, with 5 x 5 taps that are `spacing` apart.
KERNEL void atrous_level(DENOISE_PARAMETERS()) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (!is_in_tile(at, size)) return;
    Aovs own = aovs_at(accumulators, index_of(at, size), samples);
    float4 centre = from[index_of(at, size)], sum = 0.0f;
    float2 slopes = (float2)(depth_slope(accumulators, at, (int2)(1, 0), size, samples, own.depth),
                             depth_slope(accumulators, at, (int2)(0, 1), size, samples, own.depth));
    float total = 0.0f;
    for (int tap = 0; tap < 25; tap++) {
        int2 offset = (int2)(tap % 5, tap / 5) - 2, other = at + spacing * offset;
        if (!is_in_tile(other, size)) continue;
        Aovs aovs = aovs_at(accumulators, index_of(other, size), samples);
        float4 irradiance = from[index_of(other, size)];
        float2 way = fabs(convert_float2(offset)), spline = 6.0f - way * (0.5f * way + 1.5f);
        float depth_scale = 2.0f * spacing * dot(slopes, way) + 0.01f * own.depth + 1e-20f;
        // Both variances count, so that a bright speck gives as much as it takes.
        float noise =
            BRIGHTNESS_SCALE * sqrt(filtered_variance(centre) + filtered_variance(irradiance)) +
            1e-20f;
        float unlike = fabs(aovs.depth - own.depth) / depth_scale +
                       fast_length(irradiance.xyz - centre.xyz) / noise;
        float weight =
            spline.x * spline.y * aov_weight(own, aovs) * native_exp(-min(unlike, 80.0f));
        sum += weight * (float4)(irradiance.xyz, weight * filtered_variance(irradiance)),
            total += weight;
    }
    to[index_of(at, size)] = sum / (float4)((float3)(total), total * total);
}

KERNEL void remodulate(DENOISE_PARAMETERS()) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (!is_in_tile(at, size)) return;
    int index = index_of(at, size);
    accumulators[index].radiance.xyz =
        samples * from[index].xyz * demodulation(aovs_at(accumulators, index, samples));
}
