// Roberts's R2 low-discrepancy sequence, and a dither made from it.

// 1/g and 1/g^2 in 32-bit fixed point, where g^3 = g + 1. Their multiples are Roberts's R2
// sequence, which covers the square evenly at every length.
#define R2 ((uint2)(0xc13fa9a9u, 0x91e10da5u))

float2 to_unit_square(uint2 fixed_point) { return convert_float2(fixed_point >> 8) * 0x1p-24f; }

// A dither offset from -0.5 to 0.5, which is evenly spread among any few pixels.
float dither(uint2 pixel) {
    return to_unit_square((uint2)(pixel.x * R2.x + pixel.y * R2.y)).x - 0.5f;
}
