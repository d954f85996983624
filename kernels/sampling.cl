// Sample points. They depend only on the pixel, the sample's index and what they are for, so a
// picture is the same however its work is divided.

typedef struct {
    uint2 pixel;
    uint index, seed;
} Sampler;

// 1/g and 1/g^2 in 32-bit fixed point, where g^3 = g + 1. Their multiples are Roberts's R2
// sequence, which covers the square evenly at every length.
#define R2 ((uint2)(0xc13fa9a9u, 0x91e10da5u))

float2 to_unit_square(uint2 fixed_point) { return convert_float2(fixed_point >> 8) * 0x1p-24f; }

// In the picture. Sample 0 is at the pixel's centre.
float2 place_of(Sampler sampler) {
    float2 within = to_unit_square(0x80000000u + sampler.index * R2);
    return convert_float2(sampler.pixel) + within;
}

// From -0.5 to 0.5, and evenly spread among any few pixels.
float dither(uint2 pixel) {
    return to_unit_square((uint2)(pixel.x * R2.x + pixel.y * R2.y)).x - 0.5f;
}

// Point `index` of the sequence, shifted by an amount of its own for each pixel and `purpose`.
//
// The pixels of each STRATA x STRATA square share the unit square out among them. That evens out
// the noise, and it lets `trace` run pixels together whose rays go much the same way.
float2 draw(Sampler sampler, uint purpose) {
    uint key = scramble(purpose + 1) + sampler.seed;
    uint jitter = scramble(sampler.pixel.x + scramble(sampler.pixel.y + key));
    // Neighbours get strata that lie far apart.
    uint2 at = sampler.pixel + (uint2)(key, key >> 8);
    uint2 stratum = (uint2)(at.x + 2 * at.y, 3 * at.y + 2 * at.x) % STRATA;
    uint2 shift = stratum * (UINT_MAX / STRATA) + (uint2)(jitter, scramble(jitter)) / STRATA;
    return to_unit_square(shift + sampler.index * R2);
}

uint reversed(uint bits) {
#ifdef NVIDIA
    asm("brev.b32 %0, %0;" : "+r"(bits));
    return bits;
#else
    bits = (bits & 0x55555555u) << 1 | (bits >> 1 & 0x55555555u);
    bits = (bits & 0x33333333u) << 2 | (bits >> 2 & 0x33333333u);
    bits = (bits & 0x0f0f0f0fu) << 4 | (bits >> 4 & 0x0f0f0f0fu);
    return rotate(bits & 0x00ff00ffu, 24u) | rotate(bits & 0xff00ff00u, 8u);
#endif
}

// Flips each bit by a hash of those below it (Laine and Karras, 2011; Vegdahl's constants).
uint permuted(uint bits, uint key) {
    bits = ((bits ^ bits * 0x3d20adeau) + key) * (key >> 16 | 1u);
    bits ^= bits * 0x05526c56u;
    return bits ^ bits * 0x53a22864u;
}

// A point of Sobol's first two dimensions, shuffled and scrambled anew for each pixel and `purpose`
// (Burley, "Practical Hash-based Owen Scrambling", 2020). Unlike `draw`, purposes are independent.
float2 sobol(Sampler sampler, uint purpose) {
    uint key = scramble(scramble(sampler.pixel.x + (sampler.pixel.y << 16)) + sampler.seed +
                        purpose * R2.x);
    uint index = reversed(permuted(reversed(sampler.index), key));
    // The second dimension's matrix is Pascal's triangle, modulo 2.
    uint second = index ^ (index >> 1 & 0x55555555u);
    second ^= second >> 2 & 0x33333333u, second ^= second >> 4 & 0x0f0f0f0fu;
    second ^= second >> 8 & 0x00ff00ffu, second ^= second >> 16;
    uint2 keys = (uint2)(scramble(key + 1), scramble(key + 2));
    return to_unit_square(
        (uint2)(reversed(permuted(index, keys.x)), reversed(permuted(second, keys.y))));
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
