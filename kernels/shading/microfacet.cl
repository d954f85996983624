// The GGX microfacet model (Walter et al., 2007). `alpha` is the square of a material's roughness.
// As in pbrt, `wo` points to the viewer, `wi` to the light, and `wm` is a microfacet's normal.

#include "common/directions.cl"

// A clear coat's reflectance head-on, for an index of 1.5.
#define COAT_F0 0.04f

// Schlick's approximation. The rise at grazing angles fades out for reflectances below any real
// material's, so that `specular=0` reflects nothing.
float3 fresnel_schlick(float3 f0, float cosine) {
    float f90 = saturate(50.0f * max_component(f0));
    float rest = 1.0f - saturate(cosine);
    return f0 + (f90 - f0) * rest * square(square(rest));
}

// The mean over a surface's microfacets, few of which are seen edge-on if it is rough.
float3 mean_fresnel(float3 f0, float cosine, float alpha) {
    return mix(fresnel_schlick(f0, cosine), f0, fast_sqrt(alpha));
}

float ggx_d(float3 normal, float3 wm, float alpha) {
    // The cross product keeps the sine accurate where a smooth surface has its peak.
    float3 sine = cross(normal, wm);
    return M_1_PI_F * square(alpha / (dot(sine, sine) + square(alpha * dot(normal, wm))));
}

// The share of microfacets that are not hidden from a direction at this cosine (Smith).
float ggx_g1(float cosine, float alpha) {
    return 2.0f * cosine / (cosine + fast_sqrt(mix(square(cosine), 1.0f, square(alpha))));
}

// A microfacet's normal, sampled by how much of it `wo` sees (Dupuy and Benyoub, "Sampling Visible
// GGX Normals with Spherical Caps", 2023).
float3 sample_visible_normal(float3 normal, float3 wo, float alpha, float2 u) {
    float3 stretched_wo = normalized(mix(dot(wo, normal) * normal, wo, alpha));
    float3 wm = stretched_wo + sample_uniform_cone(normal, -dot(stretched_wo, normal), u);
    return normalized(mix(max(dot(wm, normal), 1e-6f) * normal, wm, alpha));
}

float3 reflect(float3 wo, float3 normal) { return 2.0f * dot(wo, normal) * normal - wo; }

// The exact reflectance of glass. `eta` is the far side's over the near side's.
float fresnel_dielectric(float cosine, float eta) {
    float squared = square(eta) - 1.0f + square(cosine);
    if (squared <= 0.0f) return 1.0f;
    float far = fast_sqrt(squared), along = square(eta) * cosine;
    return 0.5f * (square((cosine - far) / (cosine + far)) + square((along - far) / (along + far)));
}

// Reflects or refracts at a microfacet, as `u` falls, and ends up on the right side of the surface.
float3 sample_dielectric(float3 normal, float3 wm, float3 wo, float eta, float u) {
    float cosine = saturate(dot(wo, wm));
    bool is_reflected = min(u, 1.0f - ULP) < fresnel_dielectric(cosine, eta);
    float far = fast_sqrt(max(square(eta) - 1.0f + square(cosine), 0.0f));
    float3 direction = normalized(is_reflected ? reflect(wo, wm) : (cosine - far) * wm - wo);
    float height = dot(direction, normal);
    return (height > 0.0f) == is_reflected ? direction : direction - 2.0f * height * normal;
}
