// The albedo of one scattering that gives a thick medium a colour.

#include "common/maths.cl"

// Van de Hulst's relation, as Kulla and Conty invert it ("Revisiting Physically Based Shading at
// Imageworks", 2017). `g` is the mean cosine of the phase function.
float3 scattering_albedo(float3 color, float g) {
    float3 root =
        4.09712f + 4.20863f * color - sqrt(9.59217f + (41.6808f + 17.7126f * color) * color);
    return clamp((1.0f - root * root) / (1.0f - g * root * root), 0.0f, 1.0f);
}
