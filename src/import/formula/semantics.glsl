// Checks of what GLSL means. The distance is the line of the first that fails, or 0.

int failed;
void expect(bool holds, int line) { if (!holds && failed == 0) failed = line; }
#define HOLDS(x) expect(x, int(__LINE__))
#define NEAR(a, b) expect(length((a) - (b)) < 1e-3, int(__LINE__))

uniform float patch = 7.0, unset = 3.0;
uniform ivec2 cells = ivec2(0);
const int COUNT = 2 * 2 - 1;
const vec2 TABLE[COUNT] = vec2[](vec2(1, 2), vec2(3, 4), vec2(-5));
float later = 2.0 * iTime, counter;
struct Ball { vec3 centre; float sizes[2]; };

float tick() { return ++counter; }
float seed;
float next() { return ++seed; }
float first = next(), second = next();
int which(int x) { return 1; }
int which(float x) { return 2; }
int which(vec2 x) { return 3; }
void swap(inout float a, inout float b) { float c = a; a = b; b = c; }
void halve(inout vec2 v, out float before) { before = v.x; v /= 2.0; }
float bumped(inout float a, float b) { a += 1.0; return b; }
float spoil(float values[2]) { return values[0] = 9.0; }

void check_functions() {
    NEAR(mod(vec2(-1), vec2(3, 0)), vec2(2, -1));
    NEAR(mod(vec2(4, -4), -3.0), vec2(-2, -1));
    NEAR(fract(-0.25), 0.75);
    NEAR(atan(1.0, -1.0), 2.35619);
    NEAR(pow(vec3(-2, -2, 9), vec3(3, 4, 0.5)), vec3(-8, 16, 3));
    NEAR(smoothstep(1.0, 0.0, vec2(0.25, 2)), vec2(0.84375, 0));
    NEAR(mix(1.0, 3.0, 2.0), 5.0);
    NEAR(mix(vec2(1), vec2(2), lessThan(vec2(0, 5), vec2(3))), vec2(2, 1));
    NEAR(step(1.0, vec3(0, 1, 2)), vec3(0, 1, 1));
    NEAR(refract(normalize(vec2(1, -1)), vec2(0, 1), 0.5), vec2(0.35355, -0.93541));
    NEAR(reflect(vec2(1, -1), vec2(0, 1)), vec2(1));
    HOLDS(abs(-3) == 3 && sign(ivec2(-4, 0)) == ivec2(-1, 0) && max(2, 2.5) == 2.5);
    HOLDS(any(not(bvec2(true, false))) && !all(equal(ivec2(1, 2), ivec2(1))));
    HOLDS(floatBitsToUint(1.0) == 0x3f800000u && unpackHalf2x16(packHalf2x16(vec2(1, -2))).y == -2.0);
    float whole;
    NEAR(modf(-1.5, whole) + 10.0 * whole, -10.5);
}

void check_matrices() {
    mat2 m = mat2(1, 2, 3, 4);
    NEAR(m * vec2(1, 10), vec2(31, 42));
    NEAR(vec2(1, 10) * m, vec2(21, 43));
    HOLDS(m * m == mat2(7, 10, 15, 22) && -m + 1.0 != m && transpose(m)[0] == vec2(1, 3));
    HOLDS(mat2(vec4(1, 2, 3, 4)) == m && mat3(m)[2] == vec3(0, 0, 1) && mat2(3.0)[1] == vec2(0, 3));
    HOLDS(outerProduct(vec2(1, 2), vec3(1, 10, 100)) * vec3(1) == vec2(111, 222));
    mat4 big = mat4(2, 1, 0, 3, 0, 1, 4, 1, 5, 0, 1, 2, 1, 1, 1, 0);
    NEAR(inverse(big) * (big * vec4(1, 2, 3, 4)), vec4(1, 2, 3, 4));
    NEAR(inverse(mat3(big)) * mat3(big)[1], vec3(0, 1, 0));
    NEAR(inverse(m)[0], vec2(-2, 1));
    NEAR(determinant(mat4(2.0)), 16.0);
    vec3 p = vec3(1, 5, 10);
    p.xz *= m;
    NEAR(p, vec3(21, 5, 43));
}

void check_variables() {
    float kernel = 1.0, global = 2.0, float3, M_PI = 3.0;
    swap(kernel, global);
    HOLDS(kernel == 2.0 && global == 1.0 && float3 == 0.0 && bumped(M_PI, M_PI) == 3.0);
    { float kernel = kernel + 1.0; NEAR(kernel, 3.0); }
    vec4 v = vec4(vec3(2, 4, 6), 8);
    halve(v.wx, v.y);
    NEAR(v.stpq, vec4(1, 8, 6, 4));
    Ball a = Ball(vec3(1), float[](2.0, 3.0)), b = a;
    b.sizes[1]++;
    HOLDS(a != b && spoil(a.sizes) == 9.0 && a.sizes[0] == 2.0 && TABLE.length() == 3);
    HOLDS(which(1) + 10 * which(1.0) + 100 * which(vec2(1)) == 321);
    HOLDS(!(false && tick() > 0.0) && (true || tick() > 0.0) && (true ? tick() : tick()) == 1.0);
    HOLDS(second == 2.0 && first == 1.0);
    int at = 0;
    v[at++] += 1.0;
    HOLDS(at == 1 && v.x == 2.0 && (true ^^ false) && ivec2(vec3(-1.7, 1.7, 0)) == ivec2(-1, 1));
}

void check_statements() {
    int sum = 0;
    for (int i = 0, j = 10; i < 5; i++, j--) {
        if (i == 1) continue;
        switch (i) {
        case 0: sum += j;
        case COUNT: sum += 100; break;
        default: sum += 1000;
        }
    }
    do sum++; while (false);
    while (true) if (++sum % 10 == 5) break;
    HOLDS(sum == 2215);
}

// `far` is only known when the code runs.
void check_safety(int far) {
    float values[2] = float[2](1.0, 2.0);
    values[far] = 5.0;
    vec3 v = vec3(1, 2, 3);
    v[-far] = 7.0;
    HOLDS(values[-far] == 1.0 && values[1] == 5.0 && TABLE[far].x == -5.0 && v[far] + v.x == 10.0);
    HOLDS(far * far * 4 == 0 && 0x7fffffff + far < 0 && 7 / (far - far) == 7 && 0xffffffff == -1);
    switch (far) { case 0: int skipped = 5; break; default: HOLDS(skipped == 0); }
    HOLDS(int(1e30 * float(far)) > 0 && uint(-1.0) == 0xffffffffu && (-far >> 20) == -1);
}

// The picture is black above white at the left, and white at the right.
void check_pictures() {
    HOLDS(textureSize(iChannel2, 0) == ivec2(2) && iChannelResolution[2].x == 2.0);
    NEAR(texture(iChannel2, vec2(0.25, 0.75)), vec4(0, 0, 0, 1));
    NEAR(texture(iChannel2, vec2(-3.0, 0.75)).r, 0.5);
    NEAR(texelFetch(iChannel2, ivec2(-9, 0), 0).g, 1.0);
    NEAR(textureLod(iChannel2, vec2(0.25, 0.75), 0.5).b, 0.375);
    HOLDS(patch == 0.5 && unset == 3.0 && cells == ivec2(4, 5) && later == 3.0 && iFrame == 90);
}

float map(vec3 p) {
    check_functions();
    check_matrices();
    check_variables();
    check_statements();
    check_safety(int(p.x));
    check_pictures();
    return float(failed);
}
