// An edge-avoiding à-trous filter (Dammertz et al., 2010), led by each pixel's variance as in
// Schied et al., "Spatiotemporal Variance-Guided Filtering" (2017).
//
// It filters the radiance over the guide colour, so that patterns stay sharp. That colour is noisy
// too where the lens blurs it, so it is filtered by a variance of its own (Rousselle et al.,
// "Robust Denoising using Feature and Color Information", 2013). Last, the raw pixel comes back
// wherever the filter has changed it by more than noise can explain.
//
// A variance here is that of a pixel's mean, summed over the channels. The constants were fitted to
// the example scenes. A pixel depends only on those near it, so a tile with a margin gives what a
// whole picture does.

#include "film/filter_launch.cl"

// Differences of this size cut a neighbour's weight to 1/e.
#define COLOR_SCALE 0.15f
#define NORMAL_SCALE 0.35f
#define DEPTH_SCALE 0.03f
// The guide colour is filtered only at spacings up to this.
#define MAX_COLOR_SPACING 4u
// Below this many samples, a pixel cannot measure its own variance.
#define FEW_SAMPLES 1.5f
// Above this many, its neighbours' variances count less and less towards its own.
#define TRUSTED_SAMPLES 32.0f

// What the radiance is divided by. A dark surface still has highlights.
float3 demodulation(float3 color) { return color + 0.12f + 0.4f * brightness(color); }

float3 mean_radiance(const FilterLaunch* launch, global const float4* radiance,
                     global const Guides* guides, int index) {
    return radiance[index * launch->words].xyz * reciprocal(guides[index].samples);
}

float variance_of_mean(float3 mean, float sum_of_squares, float samples) {
    if (samples < FEW_SAMPLES) return 0.0f;
    return max(sum_of_squares - samples * squared_length(mean), 0.0f) *
           reciprocal(samples * (samples - 1.0f));
}

// How unlike two pixels' guide colours and normals are, beyond their noise. A mean of normals is
// the shorter the more they vary.
float guide_distance(FilterPixel own, float3 normal, FilterPixel other, float3 other_normal,
                     float normal_slack) {
    float scale = COLOR_SCALE * (brightness(own.color.xyz + other.color.xyz) + 0.8f);
    float color_noise = filter_pixel_color_variance(own) + filter_pixel_color_variance(other);
    float normal_noise = max(2.0f - squared_length(normal) - squared_length(other_normal), 0.0f);
    return fast_divide(squared_length(own.color.xyz - other.color.xyz),
                       square(scale) + color_noise) +
           fast_divide(squared_length(normal - other_normal),
                       square(NORMAL_SCALE) + (3.4f * normal_slack + 0.15f) * normal_noise);
}

// In place of each variance it writes the pixel's roughness: the least squared second difference
// along a line through it. Noise has that in every direction, and an edge has none along itself.
KERNEL void demodulate(DENOISE_PARAMETERS()) {
    int2 at, size;
    if (!find_filtered_pixel(&launch, &at, &size)) return;
    float3 irradiances[9], colors[9];
    for (int tap = 0; tap < 9; tap++) {
        // Beyond the picture, its mirror image stands in.
        int2 other = convert_int2(abs(at + (int2)(tap % 3, tap / 3) - 1));
        int index = index_of(max(min(other, 2 * size - 2 - other), (int2)(0)), size);
        colors[tap] = guides[index].color.xyz * reciprocal(guides[index].samples);
        irradiances[tap] = mean_radiance(&launch, radiance, guides, index) *
                           reciprocals(demodulation(colors[tap]));
    }
    float least = FAR_AWAY, sum = 0.0f, least_of_color = FAR_AWAY;
    for (int tap = 0; tap < 4; tap++) {
        float own =
            squared_length(irradiances[4] - 0.5f * (irradiances[tap] + irradiances[8 - tap]));
        least = min(least, own), sum += own;
        least_of_color =
            min(least_of_color, squared_length(colors[4] - 0.5f * (colors[tap] + colors[8 - tap])));
    }
    int index = index_of(at, size);
    to[index] = (FilterPixel){(float4)(irradiances[4], least + 0.02f * sum),
                              (float4)(colors[4], least_of_color)};
    features[index] = guides[index].normal * reciprocal(guides[index].samples);
}

// The variances of a pixel's irradiance and guide colour, as its own samples show them. With too
// few of those, its roughness has to do.
float2 sample_variances(const FilterLaunch* launch, global const float4* radiance,
                        global const Guides* guides, int index, FilterPixel pixel) {
    float samples = guides[index].samples;
    if (samples < FEW_SAMPLES)
        return (float2)(3.0f * filter_pixel_variance(pixel), filter_pixel_color_variance(pixel));
    float of_radiance = variance_of_mean(mean_radiance(launch, radiance, guides, index),
                                         guides[index].squared_radiance, samples);
    return (
        float2)(3.0f * fast_divide(of_radiance, squared_length(demodulation(pixel.color.xyz))),
                variance_of_mean(pixel.color.xyz, guides_squared_color(guides[index]), samples));
}

// Few samples say little of a variance, so like neighbours count too. The samples' variance ignores
// their stratification, and the roughness takes detail for noise, so each limits the other.
KERNEL void estimate_variance(DENOISE_PARAMETERS()) {
    int2 at, size;
    if (!find_filtered_pixel(&launch, &at, &size)) return;
    int index = index_of(at, size);
    FilterPixel own = from[index];
    float per_sample = reciprocal(guides[index].samples);
    float per_brightness = reciprocal(brightness(own.color.xyz) + 0.05f);
    // Each is for the irradiance, then for the guide colour.
    float2 total = 0.0f, roughness = 0.0f, variance = 0.0f;
    for (int tap = 0; tap < 25; tap++) {
        int2 offset = (int2)(tap % 5, tap / 5) - 2;
        if (!is_in_picture(at + offset, size)) continue;
        int near = index_of(at + offset, size);
        FilterPixel other = from[near];
        float unlike =
            guide_distance(own, features[index].xyz, other, features[near].xyz, per_sample);
        float brighter = brightness(other.color.xyz) * per_brightness;
        float2 weight =
            (float2)(falloff(0.7f * unlike), reciprocal(1.0f + 1.6f * square(brighter)));
        total += weight;
        roughness +=
            weight * (float2)(filter_pixel_variance(other), filter_pixel_color_variance(other));
        variance += weight * sample_variances(&launch, radiance, guides, near, other);
    }
    float2 around = min(variance, (float2)(16.0f, 8.0f) * roughness) / total;

    // A speck stands out from its neighbours and from its own other samples. A glint does only the
    // first.
    float2 speck =
        min(32.0f * (float2)(filter_pixel_variance(own), filter_pixel_color_variance(own)),
            sample_variances(&launch, radiance, guides, index, own));
    float2 result = max(around, (float2)(1.0f, 0.25f) * speck);
    to[index] =
        (FilterPixel){(float4)(own.irradiance.xyz, result.x), (float4)(own.color.xyz, result.y)};
}

// How fast the inverse depth changes along an axis, on the side where there is no edge.
float depth_slope(global const float4* features, int2 at, int2 axis, int2 size) {
    float slope = FAR_AWAY, own = features[index_of(at, size)].w;
    for (int side = -1; side <= 1; side += 2) {
        if (is_in_picture(at + side * axis, size))
            slope = min(slope, fabs(features[index_of(at + side * axis, size)].w - own));
    }
    return slope == FAR_AWAY ? 0.0f : slope;
}

// How unlike two noisy values are, whose variances are in `w`. Both count, so that a bright speck
// gives as much as it takes.
float noisy_distance(float4 own, float4 other, float scale) {
    float squared =
        fast_divide(squared_length(own.xyz - other.xyz), scale * (own.w + other.w) + 1e-30f);
    return 0.5f * (fast_sqrt(squared) + squared);
}

// Keeps a light in the guide colour from spreading into what lies around it.
float glare_distance(float3 color, float3 other) {
    float a = max(brightness(color), 1.0f), b = max(brightness(other), 1.0f);
    return square(fast_divide(2.0f * (a - b), min(a, b)));
}

// The weighted mean of values, and of their variances by the weights' squares.
float4 weighted(float4 value, float weight) {
    return weight * (float4)(value.xyz, weight * value.w);
}
float4 weighted_mean(float4 sum, float total) { return weighted(sum, reciprocal(total)); }

// One level of the filter, with 5 x 5 taps that are `spacing` apart.
KERNEL void atrous_level(DENOISE_PARAMETERS()) {
    int2 at, size;
    if (!find_filtered_pixel(&launch, &at, &size)) return;
    int index = index_of(at, size), spacing = launch.spacing;
    FilterPixel own = from[index], sum = {(float4)(0.0f), (float4)(0.0f)};
    float4 feature = features[index];
    float slope = depth_slope(features, at, (int2)(1, 0), size) +
                  depth_slope(features, at, (int2)(0, 1), size);
    float per_depth = reciprocal(1.5f * spacing * slope + DEPTH_SCALE * feature.w + 1e-30f);
    float per_sample = reciprocal(guides[index].samples);
    // Wide taps must be more alike, as they blur more. On a flat, matt wall whose noise still shows
    // they need not, or they would leave it mottled.
    float scale = 2.0f * reciprocal(spacing);
    float noise = fast_divide(fast_sqrt(filter_pixel_variance(own)),
                              fabs(brightness(own.irradiance.xyz)) + 1e-20f);
    float extra =
        2.0f * saturate(40.0f * noise) * (1.0f - saturate(per_sample * guides[index].mirrored));
    // A speck in a crease has no neighbour with its normal, and takes those of either side.
    float normal_slack = per_sample + 0.25f * saturate(square(noise));
    float2 total = 0.0f;
    bool filters_color = launch.spacing <= MAX_COLOR_SPACING;
    for (int tap = 0; tap < 25; tap++) {
        int2 offset = (int2)(tap % 5, tap / 5) - 2;
        if (!is_in_picture(at + spacing * offset, size)) continue;
        int near = index_of(at + spacing * offset, size);
        FilterPixel other = from[near];
        float apart = offset.x * offset.x + offset.y * offset.y;
        float flat =
            square(saturate(1.0f - 8.0f * squared_length(feature.xyz - features[near].xyz)));
        float weight =
            falloff(0.5f * apart + fabs(features[near].w - feature.w) * per_depth +
                    guide_distance(own, feature.xyz, other, features[near].xyz, normal_slack) +
                    noisy_distance(own.irradiance, other.irradiance, scale + flat * extra));
        sum.irradiance += weighted(other.irradiance, weight), total.x += weight;
        if (!filters_color) continue;
        weight = falloff(1.2f * apart + glare_distance(own.color.xyz, other.color.xyz) +
                         noisy_distance(own.color, other.color, 2.0f * scale));
        sum.color += weighted(other.color, weight), total.y += weight;
    }
    to[index] = (FilterPixel){weighted_mean(sum.irradiance, total.x),
                              filters_color ? weighted_mean(sum.color, total.y) : own.color};
}

// Writes the filtered radiance in place of the irradiance. In place of the two variances it writes
// the raw pixel's, and the square of what the filter has changed, both relative to the brightness.
KERNEL void remodulate(DENOISE_PARAMETERS()) {
    int2 at, size;
    if (!find_filtered_pixel(&launch, &at, &size)) return;
    int index = index_of(at, size);
    float3 raw = mean_radiance(&launch, radiance, guides, index);
    float3 filtered = from[index].irradiance.xyz * demodulation(from[index].color.xyz);
    float per_brightness = reciprocal(fabs(brightness(raw + filtered)) + 1e-4f);
    float samples = guides[index].samples,
          change = squared_length((raw - filtered) * per_brightness);
    float variance = variance_of_mean(raw, guides[index].squared_radiance, samples) *
                     per_brightness * per_brightness;
    to[index] = (FilterPixel){(float4)(filtered, samples < FEW_SAMPLES ? change : variance),
                              (float4)(0.0f, 0.0f, 0.0f, change)};
}

// The James-Stein estimator: the raw pixel, drawn towards the filtered one by the share of their
// difference that is noise. Few samples miss rare light, so their variance counts for more. Many
// are better stratified than it says, so the filter fades out.
KERNEL void blend_with_raw(DENOISE_PARAMETERS()) {
    int2 at, size;
    if (!find_filtered_pixel(&launch, &at, &size)) return;
    int index = index_of(at, size);
    float samples = guides[index].samples, doubt = min(TRUSTED_SAMPLES * reciprocal(samples), 1.0f);
    float variance = 0.0f, change = 1e-30f;
    for (int tap = 0; tap < 25; tap++) {
        int2 other = at + (int2)(tap % 5, tap / 5) - 2;
        if (!is_in_picture(other, size)) continue;
        float weight = tap == 12 ? 1.0f : square(doubt);
        variance += weight * filter_pixel_variance(from[index_of(other, size)]);
        change += weight * filter_pixel_color_variance(from[index_of(other, size)]);
    }
    variance *= min(24.0f * fast_rsqrt(samples), 4.0f) * max(doubt, 0.6f);
    float share = launch.strength * min(variance / change, 1.0f);
    float3 mean =
        mix(mean_radiance(&launch, radiance, guides, index), from[index].irradiance.xyz, share);
    if (launch.writes_back)
        radiance[index * launch.words].xyz = samples * mean;
    else
        features[index] = (float4)(mean, radiance[index * launch.words].w / samples);
}
