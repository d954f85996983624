// The GGX microfacet model (Walter et al., 2007). `alpha` is the square of a material's roughness.

// Schlick's approximation. The rise at grazing angles fades out for reflectances below any real
// material's, so that `specular=0` reflects nothing.
float3 fresnel(float3 head_on, float cosine) {
    float grazing = saturated(50.0f * largest(head_on));
    float rest = 1.0f - saturated(cosine);
    return head_on + (grazing - head_on) * rest * square(square(rest));
}

// The mean over a surface's facets, few of which are seen edge-on if it is rough.
float3 mean_fresnel(float3 head_on, float cosine, float alpha) {
    return mix(fresnel(head_on, cosine), head_on, root(alpha));
}

float ggx_density(float3 normal, float3 facet, float alpha) {
    // The cross product keeps the sine accurate where a smooth surface has its peak.
    float3 sine = cross(normal, facet);
    return M_1_PI_F * square(alpha / (dot(sine, sine) + square(alpha * dot(normal, facet))));
}

// The share of facets that are not hidden from a direction at this cosine (Smith).
float ggx_unmasked(float cosine, float alpha) {
    return 2.0f * cosine / (cosine + root(mix(square(cosine), 1.0f, square(alpha))));
}

// A facet's normal, drawn by how much of it `eye` sees (Dupuy and Benyoub, "Sampling Visible GGX
// Normals with Spherical Caps", 2023).
float3 ggx_visible_facet(float3 normal, float3 eye, float alpha, float2 u) {
    float3 stretched_eye = unit(mix(dot(eye, normal) * normal, eye, alpha));
    float3 facet = stretched_eye + within_cone(normal, -dot(stretched_eye, normal), u);
    return unit(mix(max(dot(facet, normal), 1e-6f) * normal, facet, alpha));
}

float3 mirrored(float3 eye, float3 normal) { return 2.0f * dot(eye, normal) * normal - eye; }

// The exact reflectance of glass. `index` is the far side's over the near side's.
float glass_fresnel(float cosine, float index) {
    float squared = square(index) - 1.0f + square(cosine);
    if (squared <= 0.0f) return 1.0f;
    float far = root(squared), along = square(index) * cosine;
    return 0.5f * (square((cosine - far) / (cosine + far)) + square((along - far) / (along + far)));
}

// Reflects or refracts at a facet, as `u` falls, and ends up on the right side of the surface.
float3 through_glass(float3 normal, float3 facet, float3 eye, float index, float u) {
    float cosine = saturated(dot(eye, facet));
    bool is_reflected = min(u, 1.0f - ULP) < glass_fresnel(cosine, index);
    float far = root(max(square(index) - 1.0f + square(cosine), 0.0f));
    float3 direction = unit(is_reflected ? mirrored(eye, facet) : (cosine - far) * facet - eye);
    float height = dot(direction, normal);
    return (height > 0.0f) == is_reflected ? direction : direction - 2.0f * height * normal;
}
