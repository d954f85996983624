// The Henyey-Greenstein phase function. `g` is the mean cosine of the angle that light is turned
// by.

#include "common/maths.cl"

float henyey_greenstein(float cosine, float g) {
    float base = 1.0f + square(g) - 2.0f * g * cosine;
    return 0.25f * M_1_PI_F * (1.0f - square(g)) / (base * fast_sqrt(base));
}

// A cosine with that distribution.
float sample_henyey_greenstein(float u, float g) {
    if (fabs(g) < 1e-3f) return 1.0f - 2.0f * u;
    return (1.0f + square(g) - square((1.0f - square(g)) / (1.0f + g - 2.0f * g * u))) / (2.0f * g);
}
