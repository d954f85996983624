// Sample points. They depend only on the pixel, the sample's index and what they are for, so a
// picture is the same however its work is divided.

typedef struct {
    uint2 pixel;
    uint index;
} Sampler;

// 1/g and 1/g^2 in 32-bit fixed point, where g^3 = g + 1. Their multiples are Roberts's R2
// sequence, which covers the square evenly at every length.
#define R2 ((uint2)(0xc13fa9a9u, 0x91e10da5u))

float2 to_unit_square(uint2 fixed_point) { return convert_float2(fixed_point >> 8) * 0x1p-24f; }

// Sample 0 is the pixel's centre.
float2 place_in_pixel(Sampler sampler) { return to_unit_square(0x80000000u + sampler.index * R2); }

// Point `index` of the sequence, shifted by an amount of its own for each pixel and `purpose`.
//
// The pixels of each STRATA x STRATA square share the unit square out among them. That evens out
// the noise, and it lets `trace` run pixels together whose rays go much the same way.
float2 draw(Sampler sampler, uint purpose) {
    uint key = scramble(purpose + 1);
    uint jitter = scramble(sampler.pixel.x + scramble(sampler.pixel.y + key));
    // Neighbours get strata that lie far apart.
    uint2 at = sampler.pixel + (uint2)(key, key >> 8);
    uint2 stratum = (uint2)(at.x + 2 * at.y, 3 * at.y + 2 * at.x) % STRATA;
    uint2 shift = stratum * (UINT_MAX / STRATA) + (uint2)(jitter, scramble(jitter)) / STRATA;
    return to_unit_square(shift + sampler.index * R2);
}

// `local`, from a frame whose Z is `axis`, in the world (Duff et al., 2017).
float3 around(float3 axis, float3 local_direction) {
    float s = copysign(1.0f, axis.z);
    float a = -reciprocal(s + axis.z);
    float b = axis.x * axis.y * a;
    float3 tangent = (float3)(1.0f + s * a * square(axis.x), s * b, -s * axis.x);
    float3 bitangent = (float3)(b, s + a * square(axis.y), -axis.y);
    return local_direction.x * tangent + local_direction.y * bitangent + local_direction.z * axis;
}

// The unit vector at an angle of acos(cosine) from `axis`, a share `turn` of the way round it.
float3 tilted(float3 axis, float cosine, float turn) {
    float sine = root(max(1.0f - square(cosine), 0.0f));
    float angle = 2.0f * M_PI_F * turn;
    return around(axis, (float3)(sine * native_cos(angle), sine * native_sin(angle), cosine));
}

float3 cosine_weighted(float3 normal, float2 u) { return tilted(normal, root(1.0f - u.x), u.y); }

float3 within_cone(float3 axis, float edge_cosine, float2 u) {
    return tilted(axis, mix(1.0f, edge_cosine, u.x), u.y);
}
