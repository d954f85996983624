// Validates a route to OpenGL: every pixel has a value of its own, which the host can predict.

#include "common/kernel.cl"

// A seed of 0 gives transparent black.
uint4 pattern(uint2 at, uint seed) {
    uint word = ((at.y << 16 | at.x) + 1) * 0x9e3779b1u * seed;
    return (uint4)(word, word >> 8, word >> 16, word >> 24) & 255u;
}

KERNEL void write_pattern(write_only image2d_t image, uint seed) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (any(at >= get_image_dim(image))) return;

    write_imagef(image, at, convert_float4(pattern(as_uint2(at), seed)) / 255.0f);
}

KERNEL void count_wrong(read_only image2d_t image, uint seed, volatile global uint* wrong) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    if (any(at >= get_image_dim(image))) return;

    uint4 found = convert_uint4_rte(255.0f * read_imagef(image, at));
    if (any(found != pattern(as_uint2(at), seed))) atomic_inc(wrong);
}
