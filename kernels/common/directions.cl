// Warps sample points to directions.

#include "common/maths.cl"

// `local`, from a frame whose Z is `axis`, in the world (Duff et al., 2017).
float3 from_local_frame(float3 axis, float3 local_direction) {
    float s = copysign(1.0f, axis.z);
    float a = -reciprocal(s + axis.z);
    float b = axis.x * axis.y * a;
    float3 tangent = (float3)(1.0f + s * a * square(axis.x), s * b, -s * axis.x);
    float3 bitangent = (float3)(b, s + a * square(axis.y), -axis.y);
    return local_direction.x * tangent + local_direction.y * bitangent + local_direction.z * axis;
}

// The unit vector at an angle of acos(cosine) from `axis`, a share `turn` of the way round it.
float3 spherical_direction(float3 axis, float cosine, float turn) {
    float sine = fast_sqrt(max(1.0f - square(cosine), 0.0f));
    float angle = 2.0f * M_PI_F * turn;
    return from_local_frame(axis,
                            (float3)(sine * native_cos(angle), sine * native_sin(angle), cosine));
}

float3 sample_cosine_hemisphere(float3 normal, float2 u) {
    return spherical_direction(normal, fast_sqrt(1.0f - u.x), u.y);
}

float3 sample_uniform_cone(float3 axis, float edge_cosine, float2 u) {
    return spherical_direction(axis, mix(1.0f, edge_cosine, u.x), u.y);
}

// The Fibonacci lattice on a sphere.
float3 fibonacci_direction(uint index, uint count) {
    float turn = 0.618034f * index;
    return spherical_direction((float3)(0.0f, 1.0f, 0.0f), 1.0f - (2.0f * index + 1.0f) / count,
                               turn - floor(turn));
}
