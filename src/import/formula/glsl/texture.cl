// Reads a picture as Shadertoy does by default: filtered, and repeating.
//
// Its first word has its width, its height and the number of its mip levels. The levels follow,
// each from its bottom row up.

static int2 $level_size(global const int4* picture, int level) {
    return max(picture->xy >> clamp(level, 0, picture->z - 1), 1);
}

static float4 $texel(global const int4* picture, int2 at, int level) {
    global const ushort4* texels = (global const ushort4*)(picture + 1);
    for (int finer = 0; finer < min(level, picture->z - 1); finer++)
        texels += $level_size(picture, finer).x * $level_size(picture, finer).y;
    int2 size = $level_size(picture, level);
    at = clamp(at, (int2)(0), size - 1);
    return convert_float4(texels[at.y * size.x + at.x]) * (1.0f / 65535.0f);
}

static float4 $bilinear(global const int4* picture, float2 uv, int level) {
    int2 size = $level_size(picture, level);
    float2 at = (uv - floor(uv)) * convert_float2(size) - 0.5f, share = at - floor(at);
    int2 low = convert_int2_sat(floor(at)), high = select(low + 1, (int2)(0), low + 1 >= size);
    low = select(low, size - 1, low < 0);
    return mix(
        mix($texel(picture, low, level), $texel(picture, (int2)(high.x, low.y), level), share.x),
        mix($texel(picture, (int2)(low.x, high.y), level), $texel(picture, high, level), share.x),
        share.y);
}

static float4 $trilinear(global const int4* picture, float2 uv, float level) {
    if (!(level > 0.0f)) return $bilinear(picture, uv, 0);
    int finer = (int)fmin(level, 16.0f);
    return mix($bilinear(picture, uv, finer), $bilinear(picture, uv, finer + 1),
               level - floor(level));
}
