// The BRDF of the preview integrator, lit analytically by each light's cone.

#include "shading/interaction.cl"
#include "shading/light_cone.cl"
#include "shading/microfacet.cl"

typedef struct {
    float3 wo; // towards the viewer
    float3 diffuse, f0;
    float cos_theta_o, alpha;
    float gloss; // a factor on the microfacets, where they stand for one of two layers
    float subsurface;
} PreviewBrdf;

// Seen in a rough surface, nothing is smoother than `min_alpha`. A sharp highlight there would be
// found by so few rays that it showed as specks (Kaplanyan and Dachsbacher, 2013).
// `u` chooses between a clear coat's microfacets and those beneath it.
PreviewBrdf preview_brdf(SurfaceInteraction si, Ray ray, float min_alpha, float u) {
    float3 wo = -ray.direction;
    float cos_theta_o = max(dot(si.point.normal, wo), 1e-3f);
    float3 f0 = 0.08f * si.material.specular;
    float3 diffuse = si.material.albedo * (1.0f - si.material.metallic) * (1.0f - f0);
    PreviewBrdf brdf = {wo,
                        diffuse,
                        mix(f0, si.material.albedo, si.material.metallic),
                        cos_theta_o,
                        max(square(si.material.roughness), min_alpha),
                        1.0f,
                        rare_param(si.material, subsurface)};
    float coat = rare_param(si.material, coat);
    if (!HAS_COAT || coat == 0.0f) return brdf;

    float alpha = max(square(rare_param(si.material, coat_roughness)), min_alpha);
    float reflected = coat * mean_fresnel(COAT_F0, cos_theta_o, alpha).x;
    float beneath = (1.0f - reflected) * max_component(brdf.f0);
    // Whole sixteenths fall evenly on the default number of samples.
    float pmf = beneath > 0.0f
                    ? clamp(rint(16.0f * reflected / (reflected + beneath)), 4.0f, 12.0f) / 16.0f
                    : 1.0f;
    brdf.diffuse *= 1.0f - reflected;
    brdf.gloss = u < pmf ? coat / pmf : (1.0f - reflected) / (1.0f - pmf);
    if (u < pmf) brdf.f0 = COAT_F0, brdf.alpha = alpha;
    return brdf;
}

float gloss_of(const PreviewBrdf* brdf) { return HAS_COAT ? brdf->gloss : 1.0f; }

float disc_radius(LightCone cone) { return fast_sqrt(squared_sine(cone)); }

// A light's highlight, from the point of its disc that is nearest the mirror direction (Karis,
// "Real Shading in Unreal Engine 4", 2013). Sampling the disc instead would speckle.
float3 highlight(LightCone cone, float3 normal, const PreviewBrdf* brdf) {
    float3 axis = cone.axis;
    float disc = disc_radius(cone);
    float3 aside = reflect(brdf->wo, normal) - axis;
    float3 wi = normalized(axis + aside * min(disc / max(length_3d(aside), 1e-6f), 1.0f));
    float3 wm = normalized(wi + brdf->wo + 1e-6f * normal);

    float spreading = square(brdf->alpha / min(brdf->alpha + 0.5f * disc, 1.0f));
    float visible =
        ggx_g1(max(dot(normal, axis), 0.0f), brdf->alpha) * ggx_g1(brdf->cos_theta_o, brdf->alpha);
    return gloss_of(brdf) * fresnel_schlick(brdf->f0, dot(brdf->wo, wm)) * spreading * visible *
           ggx_d(normal, wm, brdf->alpha) / (4.0f * brdf->cos_theta_o);
}

// How much of a reflection is traced. One that is both faint and blurred shows no shapes, so it
// takes the surroundings instead, dimmed like ambient light.
float traced_share(const PreviewBrdf* brdf) {
    return saturate(4.0f * max_component(brdf->f0) / brdf->alpha - 1.0f);
}
