// How a surface scatters light: a diffuse base under GGX microfacets, or glass with GGX
// microfacets, and over either a clear coat. No material gains light, and a white one loses none,
// however rough it is.

#include "shading/interaction.cl"
#include "shading/microfacet.cl"
#include "shading/phase.cl"

#define SMOOTHEST_ALPHA 1e-4f
// A clear coat gets at least this share of rays, since it shows bright lights.
#define LEAST_COAT_PMF 0.2f

typedef struct {
    float3 normal, wo;
    float cos_theta_o, alpha;
    float3 diffuse;
    float3 f0, f90;   // the opaque microfacets' reflectance
    float glass, eta; // the share that is glass; the far side's index over the eye's
    float diffuse_pmf, specular_pmf;
    float reflection_bias; // the share of glass's samples that are reflected whatever Fresnel says
    // The other lobes' weights and PMFs hold for what the clear coat lets through.
    float coat, coat_alpha, coat_albedo, coat_pmf;
    float subsurface, subsurface_pmf; // the share of light that goes beneath the surface
    float anisotropy; // in a medium, where there is no normal and `diffuse` is the albedo
} Bsdf;

bool is_in_medium(float3 normal) { return SCATTERS_IN_MEDIA && all(normal == 0.0f); }

// What perfectly reflecting microfacets return after one bounce, then the part of that which
// Schlick's term weights. src/render/ggx_albedo.rs makes the table.
float2 ggx_albedo(const SceneData* scene, float cosine, float alpha) {
    float2 place =
        (GGX_ALBEDO_STEPS - 1) * min((float2)(fast_sqrt(cosine), fast_sqrt(alpha)), 0.99999f);
    uint2 at = convert_uint2(place);
    float2 share = place - convert_float2(at);
    global const float2* entry = scene->ggx_albedos + at.y * GGX_ALBEDO_STEPS + at.x;
    return mix(mix(entry[0], entry[1], share.x),
               mix(entry[GGX_ALBEDO_STEPS], entry[GGX_ALBEDO_STEPS + 1], share.x), share.y);
}

// Further bounces among the microfacets are taken to scale the first (Turquin, "Practical Multiple
// Scattering Compensation for Microfacet Models", 2019).
float3 multiple_scattering_gain(float3 f0, float albedo) {
    return 1.0f + f0 * (reciprocal(albedo) - 1.0f);
}

// What lies under a coat gets the light that the coat does not reflect.
void add_coat(Bsdf* bsdf, const SceneData* scene, SurfaceParams material, float min_alpha) {
    bsdf->coat_alpha = max(square(rare_param(material, coat_roughness)), min_alpha);
    float2 albedo = ggx_albedo(scene, bsdf->cos_theta_o, bsdf->coat_alpha);
    bsdf->coat = rare_param(material, coat);
    bsdf->coat_albedo = bsdf->coat * (COAT_F0 * (albedo.x - albedo.y) + albedo.y);
    bool is_over_black = bsdf->diffuse_pmf + bsdf->specular_pmf + bsdf->glass +
                             (HAS_SUBSURFACE ? bsdf->subsurface_pmf : 0.0f) ==
                         0.0f;
    bsdf->coat_pmf =
        is_over_black ? bsdf->coat > 0.0f : max(bsdf->coat_albedo, LEAST_COAT_PMF * bsdf->coat);
}

Bsdf make_bsdf(const SceneData* scene, SurfaceInteraction si, float3 wo, float min_alpha) {
    // A ray can hit within its tolerance of an outline that it is passing.
    float3 normal = si.point.normal;
    wo = normalized(wo + max(1e-3f - dot(wo, normal), 0.0f) * normal);
    Bsdf bsdf = {normal, wo, dot(wo, normal), max(square(si.material.roughness), min_alpha)};
    float2 albedo = ggx_albedo(scene, bsdf.cos_theta_o, bsdf.alpha);

    float3 gloss = 0.08f * si.material.specular, metal = si.material.albedo;
    float3 gloss_gain = multiple_scattering_gain(gloss, albedo.x),
           metal_gain = multiple_scattering_gain(metal, albedo.x);
    float3 gloss_grazing = gloss_gain * fresnel_schlick(gloss, 0.0f);
    float3 gloss_albedo = gloss_gain * gloss * (albedo.x - albedo.y) + gloss_grazing * albedo.y;
    bsdf.glass =
        HAS_GLASS && si.is_glass ? si.material.transmission * (1.0f - si.material.metallic) : 0.0f;
    float dielectric = max(1.0f - si.material.metallic - bsdf.glass, 0.0f);
    bsdf.diffuse = dielectric * si.material.albedo * (1.0f - gloss_albedo);
    if (HAS_SUBSURFACE) {
        bsdf.subsurface =
            rare_param(si.material, subsurface) * dielectric * (1.0f - gloss_albedo.x);
        bsdf.diffuse *= 1.0f - rare_param(si.material, subsurface);
    }
    bsdf.f0 = dielectric * gloss_gain * gloss + si.material.metallic * metal_gain * metal;
    bsdf.f90 = dielectric * gloss_grazing +
               si.material.metallic * metal_gain * fresnel_schlick(metal, 0.0f);
    bsdf.eta = eta_of(si);

    float specular_albedo = max_component(bsdf.f0 * (albedo.x - albedo.y) + bsdf.f90 * albedo.y);
    float matt = max_component(bsdf.diffuse) + (HAS_SUBSURFACE ? bsdf.subsurface : 0.0f);
    // Faint gloss still shows bright lights, so it gets more than its share of rays.
    specular_albedo = specular_albedo > 0.0f ? max(specular_albedo, 0.15f * matt) : 0.0f;
    float normalization = (1.0f - bsdf.glass) * reciprocal(max(matt + specular_albedo, 1e-20f));
    bsdf.diffuse_pmf = normalization * max_component(bsdf.diffuse),
    bsdf.specular_pmf = normalization * specular_albedo;
    if (HAS_SUBSURFACE) bsdf.subsurface_pmf = normalization * bsdf.subsurface;
    if (HAS_COAT && !si.is_inside) add_coat(&bsdf, scene, si.material, min_alpha);
    return bsdf;
}

// The PDF of the microfacets that the eye sees, over their cosine with it.
float visible_normal_pdf(const Bsdf* bsdf, float3 wm) {
    if (dot(wm, bsdf->normal) <= 0.0f) return 0.0f;
    return ggx_d(bsdf->normal, wm, bsdf->alpha) * ggx_g1(bsdf->cos_theta_o, bsdf->alpha) /
           bsdf->cos_theta_o;
}

// How much one microfacet of glass reflects, or refracts, of `wo` into `wi`; then the PDF of that.
float2 glass_eval(const Bsdf* bsdf, float3 wi, bool is_reflected) {
    float3 sum = bsdf->wo + (is_reflected ? 1.0f : bsdf->eta) * wi;
    float squared = max(dot(sum, sum), 1e-20f);
    float3 wm = sum * copysign(fast_rsqrt(squared), dot(sum, bsdf->normal));
    float near = dot(bsdf->wo, wm), far = dot(wi, wm);
    if (near <= 0.0f || (far > 0.0f) != is_reflected) return 0.0f;
    float fresnel = fresnel_dielectric(near, bsdf->eta),
          stretch = -far * near * square(bsdf->eta) / squared;
    float2 reflected = (float2)(fresnel, mix(fresnel, 1.0f, bsdf->reflection_bias));
    return visible_normal_pdf(bsdf, wm) *
           (is_reflected ? 0.25f * reflected : (1.0f - reflected) * stretch);
}

// The clear coat's BSDF times the cosine of `wi`, then its share of the PDF.
float4 coat_eval(const Bsdf* bsdf, float3 wi, float cosine) {
    float3 wm = normalized(bsdf->wo + wi);
    float alpha = bsdf->coat_alpha;
    float pdf = 0.25f * ggx_d(bsdf->normal, wm, alpha) * ggx_g1(bsdf->cos_theta_o, alpha) /
                bsdf->cos_theta_o;
    float3 reflectance = bsdf->coat * fresnel_schlick(COAT_F0, dot(wi, wm));
    return pdf * (float4)(reflectance * ggx_g1(cosine, alpha), bsdf->coat_pmf);
}

typedef struct {
    float3 f_cos; // the BSDF times the cosine of `wi`
    float pdf;    // with which `bsdf_sample` draws `wi`
} BsdfEval;

BsdfEval bsdf_eval(const Bsdf* bsdf, float3 wi) {
    if (is_in_medium(bsdf->normal)) {
        float phase = henyey_greenstein(-dot(bsdf->wo, wi), bsdf->anisotropy);
        return (BsdfEval){phase * bsdf->diffuse, phase};
    }
    float cosine = dot(bsdf->normal, wi);
    float4 sum = 0.0f;
    if (cosine > 0.0f) {
        float3 wm = normalized(bsdf->wo + wi);
        float pdf = 0.25f * visible_normal_pdf(bsdf, wm), rest = 1.0f - saturate(dot(wi, wm));
        float3 reflectance = mix(bsdf->f0, bsdf->f90, rest * square(square(rest)));
        sum = M_1_PI_F * cosine * (float4)(bsdf->diffuse, bsdf->diffuse_pmf) +
              pdf * (float4)(reflectance * ggx_g1(cosine, bsdf->alpha), bsdf->specular_pmf);
    }
    if (HAS_GLASS && bsdf->glass > 0.0f) {
        // What a microfacet sends to the wrong side of the surface comes back from another,
        // mirrored.
        float3 mirrored_wi = wi - 2.0f * cosine * bsdf->normal;
        float2 own =
            glass_eval(bsdf, wi, cosine > 0.0f) + glass_eval(bsdf, mirrored_wi, cosine > 0.0f);
        // Radiance in glass is greater by the square of its index, as its rays are closer together.
        float scale = cosine > 0.0f ? 1.0f : reciprocal(square(bsdf->eta));
        sum += bsdf->glass * (float4)((float3)(scale * own.x), own.y);
    }
    if (HAS_COAT && bsdf->coat > 0.0f) {
        sum *= 1.0f - (float4)((float3)(bsdf->coat_albedo), bsdf->coat_pmf);
        if (cosine > 0.0f) sum += coat_eval(bsdf, wi, cosine);
    }
    return (BsdfEval){sum.xyz, sum.w};
}

// `u_lobe` among the lobes under the coat. It is negative if it has chosen the coat.
float under_coat(const Bsdf* bsdf, float u_lobe) {
    return HAS_COAT ? (u_lobe - bsdf->coat_pmf) / max(1.0f - bsdf->coat_pmf, FLT_MIN) : u_lobe;
}

// The factor on a path's throughput if `u_lobe` takes it beneath the surface, or else 0.
float subsurface_weight(const Bsdf* bsdf, float u_lobe) {
    float within = under_coat(bsdf, u_lobe) - bsdf->diffuse_pmf;
    if (!(within >= 0.0f && within < bsdf->subsurface_pmf)) return 0.0f;
    return bsdf->subsurface * (1.0f - bsdf->coat_albedo) /
           (bsdf->subsurface_pmf * (1.0f - bsdf->coat_pmf));
}

// A direction for the path to go on in. `u_lobe` chooses the lobe.
float3 bsdf_sample(const Bsdf* bsdf, float u_lobe, float2 u) {
    if (is_in_medium(bsdf->normal))
        return spherical_direction(-bsdf->wo, sample_henyey_greenstein(u.x, bsdf->anisotropy), u.y);
    u_lobe = under_coat(bsdf, u_lobe);
    bool is_coat = HAS_COAT && u_lobe < 0.0f;
    if (u_lobe < bsdf->diffuse_pmf && !is_coat) return sample_cosine_hemisphere(bsdf->normal, u);
    float3 wm =
        sample_visible_normal(bsdf->normal, bsdf->wo, is_coat ? bsdf->coat_alpha : bsdf->alpha, u);
    float within_glass = (u_lobe - (1.0f - bsdf->glass)) / max(bsdf->glass, FLT_MIN);
    if (HAS_GLASS && within_glass >= 0.0f) {
        float u_fresnel = (within_glass - bsdf->reflection_bias) / (1.0f - bsdf->reflection_bias);
        return sample_dielectric(bsdf->normal, wm, bsdf->wo, bsdf->eta, u_fresnel);
    }
    float3 direction = normalized(reflect(bsdf->wo, wm));
    // The compensation stands for light that goes into the surface.
    return dot(direction, bsdf->normal) > 0.0f ? direction : 0.0f;
}
