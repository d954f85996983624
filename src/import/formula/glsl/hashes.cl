// Operations that round as IEEE 754 says, and that no compiler fuses with the next.

static float $product(float a, float b) {
#ifdef NVIDIA
    asm("mul.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    return a * b;
#endif
}

static float $quotient(float a, float b) {
#ifdef NVIDIA
    asm("div.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#elif defined CPU
    return a / b;
#else
    // One step of Newton's method mends the last bits of a GPU's quotient.
    float first = a / b, mended = fma(fma(-first, b, a), 1.0f / b, first);
    return isfinite(mended) ? mended : first;
#endif
}

static float $modulus(float a, float b) {
    return b == 0.0f ? a : a - $product(b, floor($quotient(a, b)));
}

// The sine of `x` plus so many right angles, with the reduction and the coefficients of Moshier's
// Cephes library. Mesa uses those too.
static float $sine(float x, uint right_angles) {
    uint octant = convert_uint_sat($product(fabs(x), 1.27323954473516f)) + 1 & ~1u;
    float turned = octant;
    float r = fma(turned, -0.78515625f, fabs(x));
    r = fma(turned, -3.77489497744594108e-8f, fma(turned, -2.4187564849853515625e-4f, r));
    float s = $product(r, r);
    float odd = fma(fma(s, -1.9515295891e-4f, 8.3321608736e-3f), s, -1.6666654611e-1f);
    float even =
        fma(fma(s, 2.443315711809948e-5f, -1.388731625493765e-3f), s, 4.166664568298827e-2f);
    uint quadrant = octant / 2 + right_angles;
    float value = quadrant & 1 ? $product($product(even, s), s) - 0.5f * s + 1.0f
                               : fma($product(odd, s), r, r);
    bool is_negated = (quadrant >> 1 & 1) != (right_angles == 0 && x < 0.0f);
    return fmin(fmax(is_negated ? -value : value, -1.0f), 1.0f);
}
