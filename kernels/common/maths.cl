// Small maths that every kernel uses.

// A distance that is beyond any scene, yet finite, so that arithmetic on it gives no NaN. OpenCL
// also leaves `min` and `max` of an infinity undefined.
#define FAR_AWAY 1e30f

// The relative spacing of single-precision numbers.
#define ULP FLT_EPSILON
// Adding this rounds a float to a whole number, which is then in its low bits. GPUs add twice as
// fast as they shift and mask, and eight times as fast as they convert.
#define ROUNDER 0x1.8p23f

float square(float x) { return x * x; }

// NVIDIA's `native_` functions spend three more instructions each on denormals, whatever the
// options.
#ifdef NVIDIA
#define APPROXIMATE(name, instruction, standard, exact)                                            \
    float name(float x) {                                                                          \
        asm(#instruction ".approx.ftz.f32 %0, %0;" : "+f"(x));                                     \
        return x;                                                                                  \
    }
#elif defined(CPU)
// A CPU's own approximations have only 12 bits, which darken a fractal's creases.
#define APPROXIMATE(name, instruction, standard, exact)                                            \
    float name(float x) { return exact; }
#else
#define APPROXIMATE(name, instruction, standard, exact)                                            \
    float name(float x) { return standard(x); }
#endif
APPROXIMATE(fast_sqrt, sqrt, native_sqrt, sqrt(x))
APPROXIMATE(reciprocal, rcp, native_recip, 1.0f / x)
APPROXIMATE(fast_rsqrt, rsqrt, native_rsqrt, 1.0f / sqrt(x))

float3 reciprocals(float3 v) { return (float3)(reciprocal(v.x), reciprocal(v.y), reciprocal(v.z)); }
float fast_divide(float a, float b) { return a * reciprocal(b); }

// The built-in `length` guards against overflow, at half as much again in time.
float length_2d(float2 v) { return fast_sqrt(v.x * v.x + v.y * v.y); }
float length_3d(float3 v) { return fast_sqrt(v.x * v.x + v.y * v.y + v.z * v.z); }

float3 normalized(float3 v) { return v * fast_rsqrt(dot(v, v)); }

float max_component(float3 v) { return max(v.x, max(v.y, v.z)); }
float min_component(float3 v) { return min(v.x, min(v.y, v.z)); }

float saturate(float x) { return clamp(x, 0.0f, 1.0f); }

float3 transform(float3 row0, float3 row1, float3 row2, float3 v) {
    return (float3)(dot(row0, v), dot(row1, v), dot(row2, v));
}

uint hash(uint bits) {
    bits = (bits ^ bits >> 16) * 0x7feb352du;
    bits = (bits ^ bits >> 15) * 0x846ca68bu;
    return bits ^ bits >> 16;
}
