// A picture that is projected along all three axes.
//
// Its first word has its width, its height and the number of its mip levels. The levels follow,
// each from its bottom row up.

#include "common/maths.cl"

float4 sample_level(global const ushort4* texels, int2 size, float2 uv) {
    float2 at = (uv - floor(uv)) * convert_float2(size) - 0.5f, share = at - floor(at);
    int2 low = (convert_int2_sat(floor(at)) + size) % size, high = (low + 1) % size;
    global const ushort4 *lower = texels + low.y * size.x, *upper = texels + high.y * size.x;
    return mix(mix(convert_float4(lower[low.x]), convert_float4(lower[high.x]), share.x),
               mix(convert_float4(upper[low.x]), convert_float4(upper[high.x]), share.x), share.y);
}

// `p` and the filter's `width` are in widths of the picture.
float4 pattern_image(global const int4* picture, float3 p, float3 normal, float width) {
    int2 size = picture->xy;
    float aspect = fast_divide(size.x, size.y);
    float level = clamp(native_log2(fmax(width * size.x, 1.0f)), 0.0f, picture->z - 1.0f);
    global const ushort4* texels = (global const ushort4*)(picture + 1);
    for (int finer = 0; finer < (int)level; finer++)
        texels += size.x * size.y, size = max(size / 2, 1);

    // A face that is within 25 degrees of an axis takes that projection alone.
    float3 weights = max(normal * normal - 0.18f, 0.0f), sides = copysign(1.0f, normal);
    weights *= weights;
    float4 sum = 0.0f;
#pragma unroll 1
    for (int tap = 0; tap < 6; tap++) {
        if (tap == 3 && level == floor(level)) break;
        if (tap == 3) texels += size.x * size.y, size = max(size / 2, 1);
        float3 view = tap % 3 == 0   ? (float3)(-sides.x * p.z, p.y, weights.x)
                      : tap % 3 == 1 ? (float3)(p.x, -sides.y * p.z, weights.y)
                                     : (float3)(sides.z * p.x, p.y, weights.z);
        float share = tap < 3 ? 1.0f - (level - floor(level)) : level - floor(level);
        if (view.z > 0.0f)
            sum += share * view.z *
                   sample_level(texels, size, view.xy * (float2)(1.0f, aspect) + 0.5f);
    }
    return sum * reciprocal(65535.0f * fmax(dot(weights, 1.0f), FLT_MIN));
}
