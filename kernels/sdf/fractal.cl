// The steps of fractals, and the distance estimate of an orbit. src/sdf/source.rs strings the steps
// into one loop for each fractal.

#include "sdf/leaf.cl"
#include "sdf/primitives.cl"

typedef struct {
    float4 z;         // w is 0 but for quaternions
    float3 start;     // the point that the orbit began at
    float derivative; // how much faster than that point z moves
    float outside;    // the signed distance from the point to the fractal's container
    float trap;       // the square of the nearest that z has come to the trap
    float trap_round; // the round of that, if the trap measures it, or else -1
} Orbit;

// The distance to a cube of half side `size.x`, grown by `size.y`.
float cubeball(float3 p, float2 size) {
    return box(p, 2.0f * size.x, 2.0f * size.x, 2.0f * size.x, 0.0f) - size.y;
}

// An estimate overshoots far away, so outside the container the orbit starts on its surface.
Orbit begin_orbit(float3 p, float2 container) {
    bool is_ball = container.x == 0.0f;
    float3 core = is_ball ? 0.0f : clamp(p, -container.x, container.x), away = p - core;
    float squared = max(dot(away, away), 1e-30f), inverse = fast_rsqrt(squared);
    float3 start = core + away * min(1.0f, container.y * inverse);
    float depth = is_ball ? 0.0f : min(max_component(fabs(p)) - container.x, 0.0f);
    return (Orbit){(float4)(start, 0.0f),
                   start,
                   1.0f,
                   squared * inverse + depth - container.y,
                   FAR_AWAY,
                   -1.0f};
}

// `schedule` is the next round, the last, and the interval.
bool is_due(float4* schedule, float round) {
    if (round != schedule->x) return false;
    schedule->x += schedule->z;
    return round <= schedule->y;
}

// The same, from a schedule that still starts at its first round.
bool is_scheduled(float4 schedule, float round) {
    return round >= schedule.x && round <= schedule.y &&
           (uint)(round - schedule.x) % (uint)schedule.z == 0;
}

// The square of the distance from `z` to a trap, whose `w` is its measure.
float squared_trap_distance(float4 z, float4 trap) {
    float4 offset = z - (float4)(trap.xyz, 0.0f);
    float3 squares = offset.xyz * offset.xyz;
    if (!HAS_LAYERS) return dot(offset, offset);
    if (trap.w == TRAP_SPHERE) return square(fast_sqrt(dot(offset, offset)) - 1.0f);
    if (trap.w == TRAP_PLANES || trap.w == TRAP_ROUND) return min_component(squares);
    return trap.w == TRAP_AXES ? min_component(squares + squares.yzx) : dot(offset, offset);
}

// Returns whether the orbit goes on.
bool end_round(Orbit* orbit, float4 trap, float round, float escape) {
    float squared = squared_trap_distance(orbit->z, trap);
    if (HAS_LAYERS && trap.w == TRAP_ROUND && squared < orbit->trap) orbit->trap_round = round;
    orbit->trap = min(orbit->trap, squared);
    return dot(orbit->z, orbit->z) < square(escape) && orbit->derivative < 1e20f;
}

// The distance to the core, shrunk by all that the steps have magnified.
float linear_estimate(Orbit orbit, float2 core) {
    return fast_divide(cubeball(orbit.z.xyz, core), orbit.derivative);
}

// Douady and Hubbard's potential over its gradient. Near a critical point that gradient vanishes,
// and the estimate would leap.
float polynomial_estimate(Orbit orbit, float2 core) {
    float radius = fast_sqrt(clamp(dot(orbit.z, orbit.z), 1e-30f, 1e36f));
    float potential =
        0.5f * M_LN2_F * native_log2(fast_divide(radius, max(core.x + core.y, 1e-6f)));
    return potential * fast_divide(radius, max(orbit.derivative, 1.0f));
}

// The value, then the orbit's nearest approach to the trap. What overflowed counts as solid.
float2 end_orbit(Orbit orbit, float estimate, float scale) {
    float value = isnan(estimate) ? 0.0f : clamp(estimate, -1e6f, 1e6f);
    float position = orbit.trap_round >= 0.0f ? orbit.trap_round : fast_sqrt(orbit.trap);
    return (float2)(scale * contained(value, orbit.outside), position);
}

void magnify(Orbit* orbit, float factor) {
    orbit->z *= factor;
    orbit->derivative *= fabs(factor);
}

float3 descending(float3 v) {
    return (float3)(max_component(v), max(min(v.x, v.y), min(max(v.x, v.y), v.z)),
                    min_component(v));
}

void step_box_fold(Orbit* orbit, float4 limit) {
    float3 z = orbit->z.xyz;
    orbit->z.xyz = 2.0f * clamp(z, -fabs(limit.xyz), fabs(limit.xyz)) - z;
}

void step_sphere_fold(Orbit* orbit, float4 radii) {
    float squared = max(dot(orbit->z, orbit->z), square(radii.x));
    magnify(orbit, max(fast_divide(square(radii.y), squared), 1.0f));
}

void step_ball_fold(Orbit* orbit, float4 ball) {
    float3 offset = orbit->z.xyz - ball.xyz;
    float factor = fast_divide(square(ball.w), max(dot(offset, offset), 1e-12f * square(ball.w)));
    if (factor <= 1.0f) return;
    orbit->z.xyz = ball.xyz + factor * offset;
    orbit->derivative *= factor;
}

void step_plane_fold(Orbit* orbit, float4 plane) {
    orbit->z.xyz -= 2.0f * min(dot(orbit->z.xyz, plane.xyz) - plane.w, 0.0f) * plane.xyz;
}

void step_octa_fold(Orbit* orbit, float4 unused) { orbit->z.xyz = descending(fabs(orbit->z.xyz)); }

// A tetrahedron's mirrors swap coordinates, and negate them only in pairs.
void step_tetra_fold(Orbit* orbit, float4 unused) {
    bool is_odd = (orbit->z.x < 0.0f) ^ (orbit->z.y < 0.0f) ^ (orbit->z.z < 0.0f);
    step_octa_fold(orbit, unused);
    if (is_odd) orbit->z.z = -orbit->z.z;
}

// Three mirrors make the other twelve, and five turns among them bring any point home.
void step_icosa_fold(Orbit* orbit, float4 unused) {
    for (int turn = 0; turn < 5; turn++) {
        orbit->z.yz = fabs(orbit->z.yz);
        step_plane_fold(orbit, (float4)(0.309016994f, -0.5f, -0.809016994f, 0.0f));
    }
}

float2 complex_product(float2 a, float2 b) {
    return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

float2 complex_square(float2 a) { return (float2)(a.x * a.x - a.y * a.y, 2.0f * (a.x * a.y)); }

// The usual power is three squarings, and needs no angle.
void step_power_8(Orbit* orbit, float min_stretch) {
    float3 z = orbit->z.xyz;
    float across_squared = max(z.x * z.x + z.z * z.z, 1e-36f), squared = across_squared + z.y * z.y;
    float inverse = fast_rsqrt(across_squared);
    float2 polar = (float2)(z.y, across_squared * inverse), around = z.zx * inverse;
    for (int squaring = 0; squaring < 3; squaring++) {
        polar = complex_square(polar);
        // This one has length 1.
        around = 2.0f * around.x * around - (float2)(1.0f, 0.0f);
    }
    orbit->z.xyz = (float3)(polar.y * around.y, polar.x, polar.y * around.x);
    orbit->derivative *= max(8.0f * squared * square(squared) * fast_sqrt(squared), min_stretch);
}

// Raises the length to the power, and multiplies both spherical angles by it. The pole is on Y.
// Each angle is a unit complex number, so a whole power takes only a few products.
// `numbers` has the exponent, and in `w` the least factor on the derivative.
void step_power(Orbit* orbit, float4 numbers) {
    float exponent = numbers.x;
    if (exponent == 8.0f) {
        step_power_8(orbit, numbers.w);
        return;
    }
    float3 z = orbit->z.xyz;
    float radius = max(length_3d(z), 1e-18f), across = max(length_2d(z.xz), 1e-18f),
          raised = radius;
    float2 polar = (float2)(z.y, across) * reciprocal(radius), around = z.zx * reciprocal(across);
    uint whole = exponent;
    if (exponent == whole) {
        float2 polar_base = polar, around_base = around;
        for (uint bit = 0x40000000u >> clz(whole); bit; bit >>= 1) {
            raised *= raised;
            polar = complex_product(polar, polar);
            around = complex_product(around, around);
            if (whole & bit) {
                raised *= radius;
                polar = complex_product(polar, polar_base);
                around = complex_product(around, around_base);
            }
        }
    } else {
        float2 angles = exponent * (float2)(atan2(across, z.y), atan2(z.x, z.z));
        raised = native_powr(radius, exponent);
        polar = (float2)(native_cos(angles.x), native_sin(angles.x));
        around = (float2)(native_cos(angles.y), native_sin(angles.y));
    }
    orbit->z.xyz = raised * (float3)(polar.y * around.y, polar.x, polar.y * around.x);
    orbit->derivative *= max(exponent * fast_divide(raised, radius), numbers.w);
}

// Squares the quaternion whose real part is x. `numbers.w` is as for `step_power`.
void step_square(Orbit* orbit, float4 numbers) {
    float4 z = orbit->z;
    orbit->derivative *= max(2.0f * fast_sqrt(dot(z, z)), numbers.w);
    orbit->z = (float4)(square(z.x) - dot(z.yzw, z.yzw), 2.0f * z.x * z.yzw);
}

void step_scale(Orbit* orbit, float4 factor) { magnify(orbit, factor.x); }

void step_move(Orbit* orbit, float4 offset) { orbit->z += offset; }

void step_rotate(Orbit* orbit, float4 quaternion) {
    float3 z = orbit->z.xyz;
    orbit->z.xyz = z + 2.0f * cross(quaternion.xyz, cross(quaternion.xyz, z) + quaternion.w * z);
}

void step_add_point(Orbit* orbit, float4 unused) {
    orbit->z.xyz += orbit->start;
    orbit->derivative += 1.0f;
}
