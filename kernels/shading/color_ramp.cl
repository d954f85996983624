// A colour that runs along one pattern, for a scene whose materials need no more.

#include "sdf/leaves.cl"
#include "shading/patterns.cl"

// `p` is in the space at the ramp's depth. A fractal's orbit needs the leaf, and the offset
// from it. A formula's has been found already, and is in `offset.w`.
// It is called from several places, and a copy for each would slow the compiler.
__attribute__((noinline)) float3 ramp_color(global const ColorRamp* ramp, float3 p, uint kind,
                                            global const Leaf* leaf, float4 offset) {
    float3 q =
        transform(ramp->x_axis.xyz, ramp->y_axis.xyz, ramp->z_axis.xyz, p - ramp->origin.xyz);
    uint pattern = ramp->pattern, stop_count = ramp->stop_count;
    float4 numbers = ramp->numbers;
    float position = pattern == CHECKER    ? pattern_checker(q, numbers)
                     : pattern == NOISE    ? pattern_noise(q, numbers)
                     : pattern == GRADIENT ? pattern_gradient(q, numbers)
                     : is_formula(kind)    ? offset.w
                                           : leaf_trap(kind, leaf, offset.xyz, numbers);

    global const ColorStop* stops = (global const ColorStop*)ramp - ramp->words_to_stops;
    float3 color = stops[0].color.xyz;
    for (uint index = 1; index < stop_count && position > color_stop_position(stops[index - 1]);
         index++) {
        ColorStop from = stops[index - 1], to = stops[index];
        float low = color_stop_position(from), high = color_stop_position(to);
        color = mix(from.color.xyz, to.color.xyz,
                    position < high ? (position - low) / (high - low) : 1.0f);
    }
    return color;
}
