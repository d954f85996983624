// Small maths that every kernel uses.

// Beyond any scene, yet finite, so that arithmetic on it gives no NaN.
#define FAR_AWAY 1e30f

// The relative spacing of single-precision numbers.
#define ULP FLT_EPSILON

float square(float x) { return x * x; }

// The built-in `length` guards against overflow, at half as much again in time.
float norm2(float2 v) { return native_sqrt(v.x * v.x + v.y * v.y); }
float norm3(float3 v) { return native_sqrt(v.x * v.x + v.y * v.y + v.z * v.z); }

float3 unit(float3 v) { return v * native_rsqrt(dot(v, v)); }

float largest(float3 v) { return max(v.x, max(v.y, v.z)); }
float smallest(float3 v) { return min(v.x, min(v.y, v.z)); }

float saturated(float x) { return clamp(x, 0.0f, 1.0f); }

// The quadratic smooth minimum: the plain one wherever a and b are further apart than `width`.
float smooth_min(float a, float b, float width) {
    float overlap = max(width - fabs(a - b), 0.0f);
    return min(a, b) - native_divide(0.25f * overlap * overlap, width);
}

// From an offset in the world to the leaf's own axes.
float3 to_local(global const Leaf* leaf, float3 offset) {
    return (float3)(dot(leaf->x_axis.xyz, offset), dot(leaf->y_axis.xyz, offset),
                    dot(leaf->z_axis.xyz, offset));
}
