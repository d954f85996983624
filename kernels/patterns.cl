// Colours that vary over a surface. src/field/paint.rs lays out a ramp's words.

float pattern_checker(float3 p, float4 size) {
    int3 cell = convert_int3_sat(floor(p / size.x));
    return (cell.x ^ cell.y ^ cell.z) & 1;
}

float pattern_noise(float3 p, float4 numbers) {
    return 0.5f + 0.5f * fractal_noise(p / numbers.x, numbers.y, numbers.z);
}

float pattern_gradient(float3 p, float4 direction) { return dot(p, normalize(direction.xyz)); }

// The pattern, how many scopes lie around its space, the number of stops, and how far back they
// are.
uint4 ramp_header(global const float4* ramp) { return *(global const uint4*)ramp; }

// `p` is in the space at the ramp's depth. An orbit needs the leaf, and the offset from it.
// It is called from several places, and a copy for each would slow the compiler.
__attribute__((noinline)) float3 ramp_color(global const float4* ramp, float3 p, uint kind,
                                            global const Leaf* leaf, float3 offset) {
    float3 q = transform(ramp[2].xyz, ramp[3].xyz, ramp[4].xyz, p - ramp[1].xyz);
    uint pattern = ramp_header(ramp).x, stop_count = ramp_header(ramp).z;
    float4 numbers = ramp[5];
    float position = pattern == CHECKER    ? pattern_checker(q, numbers)
                     : pattern == NOISE    ? pattern_noise(q, numbers)
                     : pattern == GRADIENT ? pattern_gradient(q, numbers)
                                           : leaf_trap(kind, leaf, offset, numbers.xyz);

    global const float4* stops = ramp - ramp_header(ramp).w;
    float3 color = stops[0].xyz;
    for (uint index = 1; index < stop_count && position > stops[index - 1].w; index++) {
        float4 from = stops[index - 1], to = stops[index];
        color =
            mix(from.xyz, to.xyz, position < to.w ? (position - from.w) / (to.w - from.w) : 1.0f);
    }
    return color;
}
