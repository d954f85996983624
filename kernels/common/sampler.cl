// Sample points. Each depends only on the pixel, the sample's index and the dimension, so a picture
// is the same however its work is divided.

#include "common/maths.cl"
#include "common/r2_sequence.cl"

typedef struct {
    uint2 pixel;
    uint index, seed;
} Sampler;

// Point `index` of the sequence, shifted by an amount of its own for each pixel and `dimension`.
//
// The pixels of each STRATA x STRATA square share the unit square out among them. That evens out
// the noise, and it lets `trace` run pixels together whose rays go much the same way.
float2 sample_2d(Sampler sampler, uint dimension) {
    uint key = hash(dimension + 1) + sampler.seed;
    uint jitter = hash(sampler.pixel.x + hash(sampler.pixel.y + key));
    // Neighbours get strata that lie far apart.
    uint2 at = sampler.pixel + (uint2)(key, key >> 8);
    uint2 stratum = (uint2)(at.x + 2 * at.y, 3 * at.y + 2 * at.x) % STRATA;
    uint2 shift = stratum * (UINT_MAX / STRATA) + (uint2)(jitter, hash(jitter)) / STRATA;
    return to_unit_square(shift + sampler.index * R2);
}

uint reverse_bits(uint bits) {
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
uint laine_karras_permutation(uint bits, uint key) {
    bits = ((bits ^ bits * 0x3d20adeau) + key) * (key >> 16 | 1u);
    bits ^= bits * 0x05526c56u;
    return bits ^ bits * 0x53a22864u;
}

// A point of Sobol's first two dimensions, shuffled and scrambled anew for each pixel and
// `dimension` (Burley, "Practical Hash-based Owen Scrambling", 2020). Unlike `sample_2d`,
// dimensions are independent.
float2 sobol_2d(Sampler sampler, uint dimension) {
    uint key =
        hash(hash(sampler.pixel.x + (sampler.pixel.y << 16)) + sampler.seed + dimension * R2.x);
    uint index = reverse_bits(laine_karras_permutation(reverse_bits(sampler.index), key));
    // The second dimension's matrix is Pascal's triangle, modulo 2.
    uint second = index ^ (index >> 1 & 0x55555555u);
    second ^= second >> 2 & 0x33333333u, second ^= second >> 4 & 0x0f0f0f0fu;
    second ^= second >> 8 & 0x00ff00ffu, second ^= second >> 16;
    uint2 keys = (uint2)(hash(key + 1), hash(key + 2));
    return to_unit_square((uint2)(reverse_bits(laine_karras_permutation(index, keys.x)),
                                  reverse_bits(laine_karras_permutation(second, keys.y))));
}

#define DIMENSION_FILM 999u

// Sample 0 is at the pixel's centre, unless it has a `jitter`. In `path` each pixel has points of
// its own instead, which turns aliasing into noise that a denoiser can remove.
float2 place_in_pixel(Sampler sampler, uint2 jitter) {
    return IS_PATH ? sobol_2d(sampler, DIMENSION_FILM)
                   : to_unit_square(0x80000000u + jitter + sampler.index * R2);
}
