// The normal of a surface across which the value jumps, from signs alone.

#include "accel/evaluator.cl"

#define JUMP_DIRECTIONS 14
#define JUMP_HALVINGS 10

bool is_outside(const SdfData* sdf, uint tape, float3 p) {
    return eval_tape(sdf, tape, p, 0.0f).value > 0.0f;
}

// The mean of the directions to a cube's faces and corners in which the solid is left.
float3 rough_normal(const SdfData* sdf, uint tape, float3 p, float radius) {
    float3 sum = 0.0f;
#pragma unroll 1
    for (int index = 0; index < JUMP_DIRECTIONS; index++) {
        float3 signs = convert_float3((int3)(index, index >> 1, index >> 2) & 1) * 2.0f - 1.0f;
        float3 way = index < 8 ? 0.57735f * signs
                               : select((float3)(0.0f), signs.xxx, (int3)(4, 5, 6) == index / 2);
        sum += is_outside(sdf, tape, p + radius * way) ? way : -way;
    }
    return sum;
}

// xyz: the normal, or zero if the solid does not end near `p`. w: the height of `p` above the
// surface. That is found by bisection, on four lines around `p`.
float4 plane_of_jump(const SdfData* sdf, uint tape, float3 p, float spacing) {
    float radius = max(spacing, 256.0f * ULP * max_component(fabs(p)));
    float3 up = rough_normal(sdf, tape, p, 4.0f * radius);
    if (dot(up, up) < 1.0f) return 0.0f;
    up = normalized(up);
    float3 right = normalized(cross(up, fabs(up.x) < 0.6f ? (float3)(1, 0, 0) : (float3)(0, 1, 0)));
    float3 ahead = cross(up, right), sums = 0.0f;
#pragma unroll 1
    for (int line = 0; line < 4; line++) {
        float2 side = (float2)(line & 1 ? 0.5f : -0.5f, line & 2 ? 0.5f : -0.5f);
        float height = 0.0f, step = 2.0f;
#pragma unroll 1
        for (int round = 0; round < JUMP_HALVINGS; round++, step *= 0.5f) {
            float3 offset = side.x * right + side.y * ahead + height * up;
            height += is_outside(sdf, tape, p + radius * offset) ? -step : step;
        }
        sums += height * (float3)(side, 0.25f);
    }
    float3 normal = normalized(up - sums.x * right - sums.y * ahead);
    return (float4)(normal, -radius * sums.z * dot(normal, up));
}
