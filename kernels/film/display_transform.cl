// From the mean of a pixel's samples to the colour that is shown: tone maps and encodings.

#include "common/maths.cl"
#include "generated/film_layout.h"

float3 encode_srgb(float3 mean) {
    float3 x = clamp(mean, 0.0f, 1.0f);
    float3 curve = 1.055f * native_powr(max(x, 1e-6f), (float3)(1.0f / 2.4f)) - 0.055f;
    return select(curve, 12.92f * x, x <= 0.0031308f);
}

float3 decode_srgb(float3 color) {
    float3 x = clamp(color, 0.0f, 1.0f);
    return select(native_powr((x + 0.055f) / 1.055f, (float3)(2.4f)), x / 12.92f, x <= 0.04045f);
}

// Troy Sobotka's AgX, with Benjamin Wrensch's polynomial for its curve. Bright colours bleach
// towards white instead of shifting hue. The curve's output is already encoded for display.
float3 tonemap_agx(float3 mean) {
    const float darkest_stop = -12.47393f, brightest_stop = 4.026069f;
    float3 inset = transform((float3)(0.842479f, 0.078434f, 0.079224f),
                             (float3)(0.042328f, 0.878469f, 0.079166f),
                             (float3)(0.042376f, 0.078434f, 0.879143f), mean);
    float3 stops = clamp(native_log2(max(inset, 1e-10f)), darkest_stop, brightest_stop);
    float3 x = (stops - darkest_stop) / (brightest_stop - darkest_stop);
    float3 curve =
        (((((15.5f * x - 40.14f) * x + 31.96f) * x - 6.868f) * x + 0.4298f) * x + 0.1191f) * x -
        0.00232f;
    return transform((float3)(1.196879f, -0.098021f, -0.099030f),
                     (float3)(-0.052897f, 1.151903f, -0.098961f),
                     (float3)(-0.052972f, -0.098043f, 1.151074f), curve);
}

// Stephen Hill's fit of the ACES reference and sRGB output transforms.
float3 tonemap_aces(float3 mean) {
    float3 x =
        transform((float3)(0.59719f, 0.35458f, 0.04823f), (float3)(0.07600f, 0.90834f, 0.01566f),
                  (float3)(0.02840f, 0.13383f, 0.83777f), min(mean, 1e6f));
    float3 curve =
        (x * (x + 0.0245786f) - 0.000090537f) / (x * (0.983729f * x + 0.432951f) + 0.238081f);
    return encode_srgb(transform((float3)(1.60475f, -0.53108f, -0.07367f),
                                 (float3)(-0.10208f, 1.10813f, -0.00605f),
                                 (float3)(-0.00327f, -0.07276f, 1.07602f), curve));
}

// Black for no steps, then blue at 3, red at 15, yellow at 63 and white from 255.
float3 heat_map(float3 mean_steps) {
    float heat = 0.5f * native_log2(1.0f + mean_steps.x);
    float3 color = mix((float3)(0.0f), (float3)(0.1f, 0.15f, 0.6f), saturate(heat));
    color = mix(color, (float3)(0.85f, 0.15f, 0.25f), saturate(heat - 1.0f));
    color = mix(color, (float3)(1.0f, 0.85f, 0.1f), saturate(heat - 2.0f));
    return mix(color, (float3)(1.0f), saturate(heat - 3.0f));
}

float3 apply_transform(uint transform, float3 mean) {
    if (transform == DISPLAY_AGX) return tonemap_agx(mean);
    if (transform == DISPLAY_ACES) return tonemap_aces(mean);
    if (transform == DISPLAY_SRGB) return encode_srgb(mean);
    return transform == DISPLAY_HEAT ? heat_map(mean) : mean;
}

// Turns the sum of `count` samples, which has their coverage in `w`, into a colour with straight
// alpha.
float4 display_color(float4 sum, float count, uint transform, float exposure, bool is_transparent) {
    float3 mean = sum.xyz / (is_transparent ? max(sum.w, 1e-4f) : count);
    return (float4)(apply_transform(transform, exposure * mean),
                    is_transparent ? sum.w / count : 1.0f);
}
