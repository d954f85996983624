// An edge-avoiding à-trous filter (Dammertz et al., 2010), led by each pixel's variance as in
// Schied et al., "Spatiotemporal Variance-Guided Filtering" (2017). It filters the light over the
// albedo, so that patterns stay sharp.
//
// `sums` has three words for each pixel, as `trace` leaves them. A pixel depends only on those near
// it, so a tile with a margin gives what a whole picture does.

// Differences of this size cut a neighbour's weight to 1/e. Brightness is in standard deviations.
#define NORMAL_SCALE 0.25f
#define ALBEDO_SCALE 0.15f
#define BRIGHTNESS_SCALE 2.5f

typedef struct {
    float3 albedo, normal;
    float depth, coverage;
} Guide;

float brightness(float3 light) { return dot(light, (float3)(1.0f / 3.0f)); }

int place_of(int2 at, int2 size) { return at.y * size.x + at.x; }

bool is_within(int2 at, int2 size) { return all(at >= 0 && at < size); }

Guide guide_at(global const float4* sums, int place, float count) {
    float4 light = sums[3 * place], albedo = sums[3 * place + 1], normal = sums[3 * place + 2];
    return (Guide){albedo.xyz / count, normal.xyz / count, normal.w / max(light.w, 1e-4f),
                   light.w / count};
}

// What the light is divided by. A dark surface still has highlights.
float3 tint(Guide guide) { return guide.albedo + 0.05f + (1.0f - guide.coverage); }

float likeness(Guide own, Guide other) {
    float3 turn = (own.normal - other.normal) / NORMAL_SCALE,
           hue = (own.albedo - other.albedo) / ALBEDO_SCALE;
    return native_exp(-dot(turn, turn) - dot(hue, hue) -
                      8.0f * fabs(own.coverage - other.coverage));
}

// The variance of a pixel's samples, whose brightness over `scale` has this mean.
float spread(global const float4* sums, int place, float count, float mean, float scale) {
    return max(sums[3 * place + 1].w / count / (scale * scale) - mean * mean, 0.0f);
}

// Writes the light, then the variance of its brightness. Few samples say little of that, so the
// neighbours' count too.
kernel void separate(global const float4* sums, int2 size, float count, global float4* light) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (!is_within(at, size)) return;
    Guide own = guide_at(sums, place_of(at, size), count);
    float3 moments = 0.0f;
    float within = 0.0f;
    for (int tap = 0; tap < 25; tap++) {
        int2 other = at + (int2)(tap % 5, tap / 5) - 2;
        if (!is_within(other, size)) continue;
        int place = place_of(other, size);
        Guide guide = guide_at(sums, place, count);
        float weight = likeness(own, guide), scale = brightness(tint(guide));
        float mean = brightness(sums[3 * place].xyz) / count / scale;
        moments += weight * (float3)(1.0f, mean, mean * mean);
        within += weight * spread(sums, place, count, mean, scale);
    }
    // Each is too high: that among samples ignores their stratification, and that among pixels
    // takes detail for noise.
    float across = max(moments.z / moments.x - pown(moments.y / moments.x, 2), 0.0f);
    float variance =
        count > 1.0f ? min(within / moments.x / (count - 1.0f), 2.0f * across) : across;

    // A speck stands out from its neighbours and from its own other samples. A glint does only the
    // first.
    int place = place_of(at, size);
    float scale = brightness(tint(own)), mean = brightness(sums[3 * place].xyz) / count / scale;
    float speck = pown(mean - moments.y / moments.x, 2);
    if (count > 1.0f) speck = min(speck, spread(sums, place, count, mean, scale) / (count - 1.0f));
    light[place] = (float4)(sums[3 * place].xyz / count / tint(own), max(variance, speck));
}

// How fast depth changes along an axis, on the side where there is no edge.
float depth_slope(global const float4* sums, int2 at, int2 axis, int2 size, float count,
                  float depth) {
    float slope = INFINITY;
    for (int side = -1; side <= 1; side += 2) {
        if (!is_within(at + side * axis, size)) continue;
        slope =
            min(slope, fabs(guide_at(sums, place_of(at + side * axis, size), count).depth - depth));
    }
    return isinf(slope) ? 0.0f : slope;
}

// One level, with 5 x 5 taps that are `spacing` apart.
kernel void smooth(global const float4* sums, int2 size, float count, int spacing,
                   global const float4* from, global float4* to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (!is_within(at, size)) return;
    Guide own = guide_at(sums, place_of(at, size), count);
    float4 centre = from[place_of(at, size)], sum = 0.0f;
    float2 slopes = (float2)(depth_slope(sums, at, (int2)(1, 0), size, count, own.depth),
                             depth_slope(sums, at, (int2)(0, 1), size, count, own.depth));
    float total = 0.0f;
    for (int tap = 0; tap < 25; tap++) {
        int2 offset = (int2)(tap % 5, tap / 5) - 2, other = at + spacing * offset;
        if (!is_within(other, size)) continue;
        Guide guide = guide_at(sums, place_of(other, size), count);
        float4 light = from[place_of(other, size)];
        float2 way = fabs(convert_float2(offset)), spline = 6.0f - way * (0.5f * way + 1.5f);
        float depth_scale = 2.0f * spacing * dot(slopes, way) + 0.01f * own.depth + 1e-20f;
        // Both variances count, so that a bright speck gives as much as it takes.
        float noise = BRIGHTNESS_SCALE * sqrt(centre.w + light.w) + 1e-20f;
        float unlike = fabs(guide.depth - own.depth) / depth_scale +
                       fast_length(light.xyz - centre.xyz) / noise;
        float weight = spline.x * spline.y * likeness(own, guide) * native_exp(-min(unlike, 80.0f));
        sum += weight * (float4)(light.xyz, weight * light.w), total += weight;
    }
    to[place_of(at, size)] = sum / (float4)((float3)(total), total * total);
}

kernel void combine(global float4* sums, int2 size, float count, global const float4* light) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (!is_within(at, size)) return;
    int place = place_of(at, size);
    sums[3 * place].xyz = count * light[place].xyz * tint(guide_at(sums, place, count));
}
