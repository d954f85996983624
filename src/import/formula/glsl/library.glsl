// What a shader can use without declaring it, and what is easier to write in GLSL than to generate.

// Shadertoy's uniforms. A shape does not depend on the picture's size, or on the pointer.
uniform float iTime = isolume_time, iGlobalTime = iTime, iFrameRate = 60.0, iTimeDelta = 1.0 / 60.0;
uniform int iFrame = int(iFrameRate * iTime);
uniform vec3 iResolution = vec3(1920, 1080, 1);
uniform vec4 iMouse = vec4(0), iDate = vec4(2000, 0, 1, iTime);
uniform float iSampleRate = 44100.0, iChannelTime[4] = float[](iTime, iTime, iTime, iTime);

// The same, as other editors call them.
uniform float time = iTime, u_time = iTime, uTime = iTime;
uniform vec3 resolution = iResolution, u_resolution = iResolution, uResolution = iResolution;
uniform vec4 mouse = iMouse, u_mouse = iMouse, uMouse = iMouse;

float modf(float x, out float whole) { return x - (whole = trunc(x)); }
vec2 modf(vec2 x, out vec2 whole) { return x - (whole = trunc(x)); }
vec3 modf(vec3 x, out vec3 whole) { return x - (whole = trunc(x)); }
vec4 modf(vec4 x, out vec4 whole) { return x - (whole = trunc(x)); }

float determinant(mat2 m) { return m[0].x * m[1].y - m[1].x * m[0].y; }
float determinant(mat3 m) { return dot(m[0], cross(m[1], m[2])); }

mat2 inverse(mat2 m) { return mat2(m[1].y, -m[0].y, -m[1].x, m[0].x) / determinant(m); }

mat3 inverse(mat3 m) {
    mat3 cofactors = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    return transpose(cofactors) / determinant(m);
}

// The cross product of four dimensions.
vec4 isolume_cross(vec4 a, vec4 b, vec4 c) {
    return vec4(determinant(mat3(a.yzw, b.yzw, c.yzw)), -determinant(mat3(a.xzw, b.xzw, c.xzw)),
                determinant(mat3(a.xyw, b.xyw, c.xyw)), -determinant(mat3(a.xyz, b.xyz, c.xyz)));
}

float determinant(mat4 m) { return dot(m[0], isolume_cross(m[1], m[2], m[3])); }

mat4 inverse(mat4 m) {
    mat4 cofactors = mat4(isolume_cross(m[1], m[2], m[3]), -isolume_cross(m[0], m[2], m[3]),
                          isolume_cross(m[0], m[1], m[3]), -isolume_cross(m[0], m[1], m[2]));
    return transpose(cofactors) / determinant(m);
}
