// How a surface scatters light: a diffuse base under GGX facets, or glass with GGX facets.
// No material gains light, and a white one loses none, however rough it is.

#define SMOOTHEST_ALPHA 1e-4f

typedef struct {
    float3 normal, eye;
    float eye_cosine, alpha;
    float3 diffuse;
    float3 head_on, grazing; // the opaque facets' reflectance
    float glass, index;      // the share that is glass; the far side's index over the eye's
    float diffuse_odds, facet_odds;
} Bsdf;

// What perfectly reflecting facets return after one bounce, then the part of that which Schlick's
// term weights. src/render/facets.rs makes the table.
float2 facet_albedo(const Stage* stage, float cosine, float alpha) {
    float2 place = (FACET_STEPS - 1) * min((float2)(root(cosine), root(alpha)), 0.99999f);
    uint2 at = convert_uint2(place);
    float2 share = place - convert_float2(at);
    global const float2* entry = stage->reflectances + at.y * FACET_STEPS + at.x;
    return mix(mix(entry[0], entry[1], share.x),
               mix(entry[FACET_STEPS], entry[FACET_STEPS + 1], share.x), share.y);
}

// Further bounces among the facets are taken to scale the first (Turquin, "Practical Multiple
// Scattering Compensation for Microfacet Models", 2019).
float3 with_further_bounces(float3 head_on, float albedo) {
    return 1.0f + head_on * (reciprocal(albedo) - 1.0f);
}

Bsdf bsdf_of(const Stage* stage, Sight sight, float3 eye, float min_alpha) {
    // A ray can hit within its tolerance of an outline that it is passing.
    float3 normal = sight.normal;
    eye = unit(eye + max(1e-3f - dot(eye, normal), 0.0f) * normal);
    Bsdf bsdf = {normal, eye, dot(eye, normal), max(square(sight.roughness), min_alpha)};
    float2 albedo = facet_albedo(stage, bsdf.eye_cosine, bsdf.alpha);

    float3 coat = 0.08f * sight.specular, metal = sight.albedo;
    float3 coat_gain = with_further_bounces(coat, albedo.x),
           metal_gain = with_further_bounces(metal, albedo.x);
    float3 coat_grazing = coat_gain * fresnel(coat, 0.0f);
    float3 coat_albedo = coat_gain * coat * (albedo.x - albedo.y) + coat_grazing * albedo.y;
    bsdf.glass = HAS_GLASS && sight.is_glass ? sight.transmission * (1.0f - sight.metallic) : 0.0f;
    float painted = max(1.0f - sight.metallic - bsdf.glass, 0.0f);
    bsdf.diffuse = painted * sight.albedo * (1.0f - coat_albedo);
    bsdf.head_on = painted * coat_gain * coat + sight.metallic * metal_gain * metal;
    bsdf.grazing = painted * coat_grazing + sight.metallic * metal_gain * fresnel(metal, 0.0f);
    bsdf.index = sight.is_within ? reciprocal(sight.ior) : sight.ior;

    float of_facets = largest(bsdf.head_on * (albedo.x - albedo.y) + bsdf.grazing * albedo.y);
    // A faint coat still shows bright lights, so it gets more than its share of rays.
    of_facets = of_facets > 0.0f ? max(of_facets, 0.15f * largest(bsdf.diffuse)) : 0.0f;
    float per_light =
        (1.0f - bsdf.glass) * reciprocal(max(largest(bsdf.diffuse) + of_facets, 1e-20f));
    bsdf.diffuse_odds = per_light * largest(bsdf.diffuse), bsdf.facet_odds = per_light * of_facets;
    return bsdf;
}

// The density of the facets that the eye sees, over their cosine with it.
float seen_facets(const Bsdf* bsdf, float3 facet) {
    if (dot(facet, bsdf->normal) <= 0.0f) return 0.0f;
    return ggx_density(bsdf->normal, facet, bsdf->alpha) *
           ggx_unmasked(bsdf->eye_cosine, bsdf->alpha) / bsdf->eye_cosine;
}

// How densely one facet of glass reflects, or refracts, the eye into `light`.
float glass_density(const Bsdf* bsdf, float3 light, bool is_reflected) {
    float3 sum = bsdf->eye + (is_reflected ? 1.0f : bsdf->index) * light;
    float squared = max(dot(sum, sum), 1e-20f);
    float3 facet = sum * copysign(reciprocal_root(squared), dot(sum, bsdf->normal));
    float near = dot(bsdf->eye, facet), far = dot(light, facet);
    if (near <= 0.0f || (far > 0.0f) != is_reflected) return 0.0f;
    float reflected = glass_fresnel(near, bsdf->index),
          stretch = -far * near * square(bsdf->index) / squared;
    return seen_facets(bsdf, facet) *
           (is_reflected ? 0.25f * reflected : (1.0f - reflected) * stretch);
}

// The BSDF times the cosine, then the density with which `scatter` draws that direction.
float4 scattering(const Bsdf* bsdf, float3 light) {
    float cosine = dot(bsdf->normal, light);
    float4 sum = 0.0f;
    if (cosine > 0.0f) {
        float3 facet = unit(bsdf->eye + light);
        float density = 0.25f * seen_facets(bsdf, facet),
              rest = 1.0f - saturated(dot(light, facet));
        float3 reflectance = mix(bsdf->head_on, bsdf->grazing, rest * square(square(rest)));
        sum = M_1_PI_F * cosine * (float4)(bsdf->diffuse, bsdf->diffuse_odds) +
              density * (float4)(reflectance * ggx_unmasked(cosine, bsdf->alpha), bsdf->facet_odds);
    }
    if (HAS_GLASS && bsdf->glass > 0.0f) {
        // What a facet sends to the wrong side of the surface comes back from another, mirrored.
        float3 twin = light - 2.0f * cosine * bsdf->normal;
        sum += bsdf->glass * (glass_density(bsdf, light, cosine > 0.0f) +
                              glass_density(bsdf, twin, cosine > 0.0f));
    }
    return sum;
}

// A direction for the path to go on in. `pick` chooses the lobe.
float3 scatter(const Bsdf* bsdf, float pick, float2 u) {
    if (pick < bsdf->diffuse_odds) return cosine_weighted(bsdf->normal, u);
    float3 facet = ggx_visible_facet(bsdf->normal, bsdf->eye, bsdf->alpha, u);
    float within_glass = (pick - (1.0f - bsdf->glass)) / max(bsdf->glass, FLT_MIN);
    if (HAS_GLASS && within_glass >= 0.0f) {
        return through_glass(bsdf->normal, facet, bsdf->eye, bsdf->index, within_glass);
    }
    float3 direction = unit(mirrored(bsdf->eye, facet));
    // The compensation stands for light that goes into the surface.
    return dot(direction, bsdf->normal) > 0.0f ? direction : 0.0f;
}
